"""Resolve an `OpenRequest`: select or create the agent, open its session, and start the controller.

A mode that must not train the selected agent runs on a scratch copy of it.
"""

from typing import Any

from numpy.random import Generator

from tuirl import registry
from tuirl.agents.agent import Agent
from tuirl.environments.base import Environment, resolve_environment
from tuirl.errors import TuirlError, UsageError
from tuirl.gameplay.commands import OpenRequest
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.plugin import load_plugin
from tuirl.gameplay.profile.player import AgentInfo, PlayerProfile
from tuirl.gameplay.profile.store import Role
from tuirl.gameplay.scratch import (
    PLAY,
    WATCH,
    ScratchKey,
    ScratchSession,
    open_scratch,
)
from tuirl.gameplay.session import Session
from tuirl.repository import names
from tuirl.repository.locks import AgentLockedError

DEFAULT_ENVIRONMENT, DEFAULT_STUDENT_ENVIRONMENT = "tictactoe", "maze"


def select_agent(
    player: PlayerProfile,
    request: OpenRequest,
    environment: Environment | None,
    mode: str,
    rng: Generator,
) -> Session:
    learner = request.learner
    if request.agent_name and player.repository.find_name(request.agent_name):
        return _open_requested_agent(player, request.agent_name, environment, mode, learner)
    if environment is None:
        latest_info = next(
            iter(_list_candidates(player, learner, is_watching=mode == "watch")), None
        )
        if latest_info and not request.agent_name:
            return _open_requested_agent(player, latest_info.entry.name, None, mode, learner)
        environment = (
            _get_play_environment(player, latest_info)
            if latest_info
            else _open_default_environment(learner)
        )
    is_watching = (
        load_plugin(environment.type_name).select_controller_class(environment, mode).is_watch_mode
    )
    recent_session = (
        None
        if request.agent_name or request.should_create_agent
        else _open_recent_agent(player, environment, learner, is_watching)
    )
    return (
        recent_session or _create_agent_session(player, request, environment, rng)
    ).set_environment(environment)


def open_named_agent(
    player: PlayerProfile, name: str, *, is_watching: bool, student_code: Any = None
) -> Session:
    """Open a session for the saved agent `name`.

    If another process holds its lock, follow its checkpoints. Watching one that is not training
    uses a scratch copy instead.
    """
    player.list_agents()  # Import legacy records before a game can add results.
    repository, name = player.repository, player.repository.resolve_name(name)
    try:
        return Session.load(player, name, student_code)
    except AgentLockedError as busy_error:
        session = Session.follow(player, name, student_code)
        is_training = repository.read_entry(name).is_training
        if not is_watching:
            activity = "training" if is_training else "open elsewhere"
            session.notice = f"{session.name} is {activity}. You play its latest checkpoint."
        elif is_training:
            session.notice = f"{name} is training. You are following its checkpoints live."
        else:
            key, notice = ScratchKey(WATCH, session.agent.id), f"This is a copy, as {busy_error}."
            return open_scratch(player, session.agent, key, session.name, notice)
        return session


def _is_student_code(learner: Any) -> bool:
    """Return whether `learner` is a student's file or class rather than a built-in
    learner's name.
    """
    return learner is not None and (not isinstance(learner, str) or ".py" in learner)


def _matches_environment(agent: Agent, *environments: Environment) -> bool:
    """Return whether the environment of `agent` is one of `environments`.

    Only environments generated per seed are compared by name, because a source file may have
    changed.
    """
    seed_dependent_names = (
        environment.name
        for environment in environments
        if environment.resolve_for_seed(0) is not environment
    )
    return agent.world in environments or agent.world.name in seed_dependent_names


def _list_candidates(player: PlayerProfile, learner: Any, *, is_watching: bool) -> list[AgentInfo]:
    """Return the agents eligible for automatic selection.

    Student agents are opened only by name.
    """
    agent_infos = player.list_agents() if is_watching else player.list_opponents()
    return [
        info
        for info in agent_infos
        if learner in (None, info.header.learner) and not info.header.student
    ]


def _open_requested_agent(
    player: PlayerProfile, name: str, environment: Environment | None, mode: str, learner: Any
) -> Session:
    student_code = learner if _is_student_code(learner) else None
    session = open_named_agent(player, name, is_watching=mode == "watch", student_code=student_code)
    agent, plugin = session.agent, load_plugin(session.agent.world.type_name)
    environment = environment or (
        agent.world if mode == "watch" else plugin.get_play_environment(agent.world, player)
    )
    is_compatible = _matches_environment(
        agent, environment, load_plugin(environment.type_name).get_agent_environment(environment)
    )
    if not is_compatible or (student_code is None and learner not in (None, agent.entry.name)):
        session.close()
        raise UsageError(
            f"{name!r} is a {agent.entry.name} agent in {agent.world.name}; "
            "for another world or learner, give --agent NEW"
        )
    return session.set_environment(environment)


def _open_recent_agent(
    player: PlayerProfile, environment: Environment, learner: Any, is_watching: bool
) -> Session | None:
    agent_environment = load_plugin(environment.type_name).get_agent_environment(environment)
    environments = (
        (agent_environment, environment) if learner or is_watching else (agent_environment,)
    )
    for info in _list_candidates(player, learner, is_watching=is_watching):
        if info.header.world not in (candidate.name for candidate in environments):
            continue
        try:
            session = open_named_agent(player, info.entry.name, is_watching=is_watching)
        except TuirlError as error:
            player.repository.notify(str(error))
            continue
        if _matches_environment(session.agent, *environments):
            return session
        session.close()
    return None


def _create_agent_session(
    player: PlayerProfile, request: OpenRequest, environment: Environment, rng: Generator
) -> Session:
    plugin, learner = load_plugin(environment.type_name), request.learner
    agent_environment = plugin.get_agent_environment(environment)
    if learner not in (None, *registry.list_learner_names(agent_environment.family)):
        agent_environment = environment
    agent = Agent.create(agent_environment, learner, int(rng.integers(2**62)), **request.settings)
    agent.seed = None  # Seeded from `rng`, but still allowed to train on every core.
    if request.agent_name:
        return Session.create(player, agent, names.validate_name(request.agent_name))
    if _is_student_code(learner):
        notice = "To save your own learner, give it a name with --agent."
        return Session(player, agent, agent.entry.name, None, notice)
    return Session.create(player, agent, Role(plugin.get_rival_name(player)))


def _get_play_environment(player: PlayerProfile, info: AgentInfo) -> Environment:
    agent_environment = player.repository.load(info.entry.name).world
    return load_plugin(agent_environment.type_name).get_play_environment(agent_environment, player)


def _open_default_environment(learner: Any) -> Environment:
    """Open tic-tac-toe, or the first environment that `learner` supports if it cannot play that."""
    if _is_student_code(learner):
        return resolve_environment(DEFAULT_STUDENT_ENVIRONMENT)
    fixed_entries = [entry for entry in registry.WORLDS if not entry.pattern]
    supported_names = [
        entry.name
        for entry in fixed_entries
        if learner in registry.list_learner_names(entry.family)
    ]
    return resolve_environment(
        supported_names[0]
        if supported_names and DEFAULT_ENVIRONMENT not in supported_names
        else DEFAULT_ENVIRONMENT
    )


def create_controller(
    player: PlayerProfile,
    request: OpenRequest,
    rng: Generator,
    previous: GameController | None = None,
) -> GameController:
    """Return a started controller for `request`.

    `previous` is the closed controller that it replaces, whose session is reused or closed.
    """
    mode = request.mode or (previous.name if previous else "play")
    if previous:
        session = _open_next_session(previous, request, mode, rng)
    else:
        environment = (
            None
            if request.environment is None
            else player.repository.game_files.reopen_environment(request.environment)
        )
        session = select_agent(player, request, environment, mode, rng)
    try:
        if notice := session.environment.parse_summary:
            player.repository.notify(notice)
        controller_class = load_plugin(session.environment.type_name).select_controller_class(
            session.environment, mode
        )
        if _needs_scratch(session, controller_class, request, previous):
            session = _switch_to_scratch(
                session, controller_class.scratch_purpose, request, previous
            )
        if controller_class.learns_from_log and not session.scratch_purpose:
            load_plugin(session.agent.world.type_name).learn_backlog(player, session.agent)
            session.save()
        controller = controller_class(session, rng)
        controller.run_guarded(lambda: controller.start(**request.setup))
        if request.notice:
            player.repository.notify(request.notice)
    except BaseException:
        session.close()
        raise
    return controller


def find_more_trained_agent(session: Session) -> AgentInfo | None:
    """Return an agent of the same environment with more steps, saved since the last game,
    or None.
    """
    agent, last_played_at = (
        session.agent,
        session.store.get_last_played_times().get(session.agent.id, 0.0),
    )
    for info in session.player.list_agents(agent.world.name):
        header = info.header
        is_more_trained = (
            header.saved_at > last_played_at
            and header.steps > agent.steps
            and header.id != agent.id
        )
        if is_more_trained and (header.run or not info.last_played_at):
            return info
    return None


def _open_next_session(
    previous: GameController, request: OpenRequest, mode: str, rng: Generator
) -> Session:
    previous_session, player = previous.session, previous.session.player
    environment = (
        previous_session.environment
        if request.environment is None
        else player.repository.game_files.reopen_environment(request.environment)
    )
    controller_class = load_plugin(environment.type_name).select_controller_class(environment, mode)
    is_same_agent = request == OpenRequest(mode=request.mode, setup=request.setup)
    if is_same_agent and isinstance(previous_session, ScratchSession):
        if previous_session.key.purpose == controller_class.scratch_purpose:
            return _reopen_if_closed(previous_session)
    elif is_same_agent and not previous_session.is_following:
        return previous_session
    previous_session.close()
    if request.settings and not request.should_create_agent:
        return _open_scratch_with_settings(
            previous_session, request, controller_class.scratch_purpose
        )
    if is_same_agent and (source_name := previous_session.find_source_name()):
        return open_named_agent(
            player, source_name, is_watching=controller_class.is_watch_mode
        ).set_environment(environment)
    return select_agent(player, request, environment, mode, rng)


def _is_rival(session: Session) -> bool:
    return session.role is not None or session.agent.id in session.store.get_last_played_times()


def _needs_scratch(
    session: Session,
    controller_class: type[GameController],
    request: OpenRequest,
    previous: GameController | None,
) -> bool:
    """Return whether `controller_class` must run on a scratch copy of the agent in `session`.

    Apart from play, only watch mode trains a listed agent, and only a selected one that was never
    played.
    """
    if session.scratch_purpose:
        return session.scratch_purpose != controller_class.scratch_purpose
    if controller_class.scratch_purpose == PLAY:
        return False
    if session.is_following:
        is_training = session.repository.read_entry(session.save_name).is_training
        return not (controller_class.name == WATCH and is_training)
    if not session.save_lock:
        return False
    is_selected = bool(request.agent_name) or (previous is not None and previous.session is session)
    return controller_class.name != WATCH or not is_selected or _is_rival(session)


def _switch_to_scratch(
    source: Session, purpose: str, request: OpenRequest, previous: GameController | None
) -> Session:
    """Close `source` and open its scratch copy for `purpose`.

    Without a learner, `request.should_create_agent` resets the scratch agent of `previous`.
    """
    source.close()
    owner = (
        previous.session
        if previous and request.should_create_agent and not request.learner
        else source
    )
    key = ScratchKey(purpose, owner.find_owner_id())
    notice = f"This is a copy, so that {owner.name} stays as you left it." * bool(
        source.agent.steps
    )
    scratch = open_scratch(
        source.player,
        source.agent,
        key,
        owner.name,
        notice,
        should_reset=request.should_create_agent,
    )
    return scratch.set_environment(source.environment)


def _reopen_if_closed(session: ScratchSession) -> Session:
    """Return `session`, reopened if a failed request has already closed it."""
    if not session.is_closed:
        return session
    reopened = open_scratch(
        session.player, session.agent, session.key, session.name, session.notice
    )
    return reopened.set_environment(session.environment)


def _open_scratch_with_settings(
    previous_session: Session, request: OpenRequest, purpose: str
) -> Session:
    fixed_names = [
        name
        for name in request.settings
        if previous_session.agent.entry.settings[name].is_immutable
    ]
    changes = " ".join(f"{name} {request.settings[name]:g}" for name in fixed_names)
    notice = f"This is a copy of {previous_session.name} at {changes}."
    key = ScratchKey(purpose, previous_session.find_owner_id(), changes)
    scratch = open_scratch(
        previous_session.player,
        previous_session.agent.copy(**request.settings),
        key,
        previous_session.name,
        notice,
    )
    scratch.agent.configure(**request.settings)
    return scratch.set_environment(previous_session.environment)
