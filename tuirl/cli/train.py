"""`tuirl train` and `tuirl resume`."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

from tuirl.agents.budget import Budget
from tuirl.cli.night import run_night
from tuirl.cli.options import (
    NameArgumentCommand,
    add_headless_options,
    add_setting_options,
    create_parser_callback,
    get_setting_overrides,
    load_environment,
    open_player,
)
from tuirl.errors import UsageError
from tuirl.formatting import parse_count, parse_duration
from tuirl.settings import PRESET_STEPS
lazy from tuirl.agents.agent import Agent
lazy from tuirl.agents.serialization.savefile import create_snapshot
lazy from tuirl.cli.monitor import monitor_training
lazy from tuirl.gameplay.agent_names import (
    get_unambiguous_name,
    resolve_save_name,
    resolve_world_argument,
    select_training_target,
)
lazy from tuirl.gameplay.profile.player import PlayerProfile
lazy from tuirl.night.control import create_agent_request, create_rivals_request, read_night
lazy from tuirl.night.state import NightRequest
lazy from tuirl.night.trainers import RivalTrainer
lazy from tuirl.repository.locks import PURPOSE_TRAINING
lazy from tuirl.repository.repository import SaveLock
lazy from tuirl.training.load_or_create import (
    apply_setting_overrides,
    find_resumable_agent,
    load_agent,
    load_or_create_agent,
)


class TrainingCommand(NameArgumentCommand):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Join the arguments after `--for`, so that `--for 90 min` needs no quotes."""
        if "--for" in args:
            start_index = args.index("--for") + 1
            for end_index in range(len(args), start_index + 1, -1):
                with suppress(UsageError):
                    parse_duration(joined := " ".join(args[start_index:end_index]))
                    return super().parse_args(ctx, [*args[:start_index], joined, *args[end_index:]])
        return super().parse_args(ctx, args)


def _parse_checkpoint_interval(text: str) -> float:
    seconds = parse_duration(text if text[-1:].isalpha() else f"{text}s")
    if not seconds:
        raise UsageError(f"the interval must be above 0, not {text!r}")
    return seconds


def add_training_options[F: Callable[..., Any]](command: F) -> F:
    count_kwargs = {"metavar": "N", "callback": create_parser_callback(parse_count)}
    options: list[tuple[list[str], str, dict[str, Any]]] = [
        (
            ["--for", "seconds"],
            "Train this long, as in 8h, 1h30m or 90 min.",
            {"metavar": "TIME", "callback": create_parser_callback(parse_duration)},
        ),
        (["--episodes"], "Train this many more episodes or games.", count_kwargs),
        (["--steps"], "Train this many more steps or moves.", count_kwargs),
        (
            ["--until-solved"],
            "Stop once the world has stayed solved for a while.",
            {"is_flag": True},
        ),
        (
            ["--checkpoint-every", "every"],
            "Time between saves (default: 30, or longer for large tables).",
            {"metavar": "SECONDS", "callback": create_parser_callback(_parse_checkpoint_interval)},
        ),
        (["--detach"], "Train in the background, until done or `tuirl stop`.", {"is_flag": True}),
        (["--threads"], "Cores for large boards (default: all; one with --seed).", count_kwargs),
    ]
    command = add_headless_options(add_setting_options(command))
    for names, help_text, kwargs in reversed(options):
        command = click.option(*names, help=help_text, **kwargs)(command)
    return command


@click.command("train", cls=TrainingCommand)
@click.argument("world", required=False)
@click.option(
    "--agent", "name", metavar="NAME", help="The agent (default: your rival, or WORLD-LEARNER)."
)
@click.option(
    "--learner", metavar="NAME|FILE.py", help="The learning algorithm; see `tuirl worlds`."
)
@click.option("--seed", type=int, metavar="N", help="Make the run reproducible.")
@add_training_options
def train_agent(
    world: str | None, name: str | None, learner: str | None, seed: int | None, **options: Any
) -> None:
    """Train your rivals, or one agent, without a screen.

    With no WORLD, the time of --for is divided among all the rivals that you have played. With a
    WORLD, the agent is created, or loaded if it exists. An agent's name in place of WORLD continues
    that agent. With no budget, training runs until the world is solved, or until Ctrl-C if no exact
    solution exists.
    """
    player, settings = open_player(), get_setting_overrides(options)
    budget = _parse_budget(options) or Budget(steps=PRESET_STEPS.get(options["preset"]))
    world, name = resolve_world_argument(player, world, name)
    if world is None:
        if seed is not None or (name is None and (learner or settings)):
            raise UsageError("--seed, --learner and settings need a WORLD")
        if name is not None:
            _continue_agent(player, resolve_save_name(player, name), budget, learner, options)
        elif budget.seconds is None or budget != Budget(budget.seconds):
            raise UsageError("name a WORLD, or give only --for TIME to train all your rivals")
        else:
            run_night(player, create_rivals_request(player, budget.seconds), options)
        return
    is_customized = bool(learner or seed is not None or settings)
    target = select_training_target(player, load_environment(world), name, learner, is_customized)
    if options["detach"] and not is_customized and target.is_saved_rival:
        run_night(player, create_agent_request(player, target.save_name, budget), options)
        return
    with player.repository.request_lock(target.save_name, PURPOSE_TRAINING) as lock:
        agent = load_or_create_agent(lock, target.environment, learner, seed, settings)
        if target.new_role:
            player.store.set_role(agent.id, target.new_role)
        _run_training(player, lock, agent, budget, learner, options)


@click.command("resume", cls=TrainingCommand)
@click.argument("name", required=False)
@click.option("--learner", metavar="FILE.py", help="The learner's file, if you wrote the learner.")
@add_training_options
def resume_training(name: str | None, learner: str | None, **options: Any) -> None:
    """Finish an interrupted night, or continue training a saved agent.

    Without such a night, NAME defaults to an agent whose run was interrupted, or else the last one
    trained. With no budget, an interrupted run is finished.
    """
    player, budget = open_player(), _parse_budget(options)
    if name is not None:
        _continue_agent(player, resolve_save_name(player, name), budget, learner, options)
        return
    night = read_night(player.repository.directory)
    if night and night.is_running:
        raise UsageError("the night is still running; see tuirl status, or name an agent")
    if night and night.active_runs and not (learner or get_setting_overrides(options)):
        seconds = budget.seconds if budget else None
        if budget is None or (night.shared_seconds and budget == Budget(seconds)):
            run_night(player, NightRequest(shared_seconds=seconds, should_resume=True), options)
            return
    _continue_agent(player, find_resumable_agent(player.repository), budget, learner, options)


def _continue_agent(
    player: PlayerProfile,
    save_name: str,
    budget: Budget | None,
    learner: str | None,
    options: dict[str, Any],
) -> None:
    with player.repository.request_lock(save_name, PURPOSE_TRAINING) as lock:
        agent = load_agent(lock, learner)
        apply_setting_overrides(lock, agent, learner, get_setting_overrides(options))
        _run_training(player, lock, agent, budget, learner, options)


def _parse_budget(options: dict[str, Any]) -> Budget | None:
    budget = Budget(*(options[name] for name in ("seconds", "steps", "episodes", "until_solved")))
    return None if budget == Budget() else budget


def _run_training(
    player: PlayerProfile,
    lock: SaveLock,
    agent: Agent,
    budget: Budget | None,
    learner: str | None,
    options: dict[str, Any],
) -> None:
    agent.set_thread_count(options["threads"])
    interrupted_log = (
        None if budget or not agent.run_log or agent.run_log.finished else agent.run_log
    )
    budget = (
        interrupted_log.remaining_budget
        if interrupted_log
        else agent.resolve_budget(budget or Budget())
    )
    if options["detach"]:
        if agent.is_student:
            raise UsageError("--detach needs a built-in learner, as a save contains no code")
        lock.save(create_snapshot(agent))
        lock.release()
        run_night(player, create_agent_request(player, lock.name, budget), options)
        return
    monitor_training(
        RivalTrainer(player, agent, None if interrupted_log else budget, lock, options["every"]),
        lock,
        get_unambiguous_name(player, lock.name),
        learner if agent.is_student else None,
    )
