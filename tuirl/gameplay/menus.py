"""Commands common to all games: change the mode, the agent or the settings."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tuirl import registry
from tuirl.formatting import format_short_quantity
from tuirl.gameplay.commands import (
    Command,
    MenuOption,
    MenuRequest,
    NotifyRequest,
    OpenRequest,
    PromptRequest,
    Request,
)
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.plugin import load_plugin
from tuirl.gameplay.scratch import save_scratch_as
from tuirl.gameplay.session import Session
from tuirl.repository.repository import AgentEntry
from tuirl.settings import Settings, preserve_schedules


def get_menu_commands(controller: GameController) -> Iterator[Command]:
    session = controller.session
    modes = load_plugin(session.environment.type_name).list_modes(session.environment)
    controller_classes = [controller_class for controller_class, _ in modes]
    if len(modes) > 2:
        mode_options = [
            MenuOption(
                controller_class.title,
                controller_class.description,
                partial(replace, request),
                controller_class is type(controller),
            )
            for controller_class, request in modes
        ]
        help_text = ", ".join(
            controller_class.title.lower() for controller_class in controller_classes
        )
        yield Command("m", "mode", lambda: MenuRequest("Mode", lambda: mode_options), help_text)
    if any(
        controller_class.is_watch_mode != controller.is_watch_mode
        for controller_class in controller_classes
    ):
        other_mode = "play" if controller.is_watch_mode else "watch"
        help_text = "play yourself" if controller.is_watch_mode else "watch it play by itself"
        yield Command("tab", other_mode, partial(OpenRequest, mode=other_mode), help_text)
    create_agent_menu = partial(
        MenuRequest,
        f"Agents for {session.environment.title}",
        partial(_build_agent_options, session),
    )
    if controller.agent is session.agent:
        yield Command("p", "", create_agent_menu, "pick another agent, or a new one")


def get_scratch_commands(controller: GameController) -> Iterator[Command]:
    session = controller.session
    if not (session.scratch_purpose and controller.agent is session.agent):
        return

    def save_copy_as(name: str) -> NotifyRequest:
        return NotifyRequest(f"Kept as {save_scratch_as(session, name)}. Press p to pick it.")

    intro = "Type a name. What it has learned so far is saved as a new agent."
    create_prompt = partial(PromptRequest, "Keep this copy", intro, "", save_copy_as)
    yield Command("e", "keep", create_prompt, "keep this copy as an agent, under a name")


def describe_entry(entry: AgentEntry) -> str:
    header = entry.header
    parts = [header.learner, format_short_quantity(header.episodes, "episode")]
    if header.evaluation:
        parts.append(header.evaluation.summary)
    if entry.is_training:
        parts.append("training now")
    return " · ".join(parts)


def apply_settings(controller: GameController, overrides: Settings) -> Request:
    """Apply `overrides` to the agent, or request a scratch copy if one of them is a fixed
    setting.
    """
    agent = controller.agent
    overrides = preserve_schedules(overrides, agent.settings)
    if any(agent.entry.settings[name].is_immutable for name in overrides):
        return OpenRequest(settings=overrides)
    return NotifyRequest("; ".join(agent.configure(**overrides))) if overrides else None


def _build_agent_options(session: Session) -> list[MenuOption]:
    environment = session.environment
    agent_environment = load_plugin(environment.type_name).get_agent_environment(environment)
    saved_options = [
        MenuOption(
            info.entry.name + " (this one)" * (info.header.id == session.agent.id),
            describe_entry(info.entry),
            partial(OpenRequest, agent_name=info.entry.name),
        )
        for info in session.player.list_agents()
        if info.header.world in (environment.name, agent_environment.name)
    ]
    learner_names = dict.fromkeys(
        registry.list_learner_names(agent_environment.family)
        + registry.list_learner_names(environment.family)
    )
    request_new_agent = partial(OpenRequest, should_create_agent=True)
    return saved_options + [
        MenuOption(
            f"New: {name}",
            registry.LEARNERS[name].summary,
            partial(request_new_agent, learner=name),
        )
        for name in learner_names
    ]
