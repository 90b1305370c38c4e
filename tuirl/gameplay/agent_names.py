"""Resolve the name that a user types to a save.

A rival has one name on the screen and one save per environment: `Pip`, `Pip (Gomoku)` and so on.
"""

from contextlib import suppress
from typing import NamedTuple

from tuirl import registry
from tuirl.environments.base import Environment, resolve_environment
from tuirl.errors import TuirlError, UsageError
from tuirl.fileio.filesystem import is_regular_file
from tuirl.gameplay.profile.player import AgentInfo, PlayerProfile
from tuirl.gameplay.profile.store import Role
from tuirl.registry.user_games import is_game_file_name, remove_digest
from tuirl.repository.locks import PURPOSE_TRAINING
from tuirl.repository.names import normalize_name, sanitize_name
lazy from tuirl.gameplay.plugin import load_plugin
lazy from tuirl.training.load_or_create import get_default_agent_name


class TrainingTarget(NamedTuple):
    save_name: str
    environment: Environment
    """The agent's environment, which a game's plugin may derive from the played one."""
    is_saved_rival: bool = False
    new_role: Role | None = None
    """The role to store if the agent is a rival's new save."""


def find_save_name(
    player: PlayerProfile, name: str, environment: Environment | None = None
) -> str | None:
    """Return the save that `name` refers to, or None, and notify the user of a rival's choice.

    A rival's name means its save for `environment`. Without one it means the most recently played
    save, other than a tutorial's.
    """
    infos = _list_rival_saves(player, name)
    if not infos:
        return _find_exact_name(player, name)
    if environment:
        info = _select_for_environment(infos, environment)
        if not info and is_rival_name(player, name, environment):
            return None
        info = info or infos[0]
    else:
        info = next((info for info in infos if not _is_tutorial(info)), infos[0])
    if len(infos) > 1 or info.entry.name != info.name:
        _notify_selection(player, info)
    return info.entry.name


def resolve_save_name(player: PlayerProfile, name: str) -> str:
    """Return the save that `name` refers to, or raise `UsageError`.

    If no agent has `name`, a world's name means the rival that was last played there.
    """
    return (
        find_save_name(player, name)
        or _find_world_rival(player, name)
        or player.repository.resolve_name(name)
    )


def resolve_world_argument(
    player: PlayerProfile, world: str | None, name: str | None
) -> tuple[str | None, str | None]:
    """Return `(world, name)`, or `(None, world)` if `world` names an agent and no environment."""
    if world is None or name is not None or registry.find_environment(world):
        return world, name
    if _is_game_file(world):
        return world, name
    if _list_rival_saves(player, world) or _find_exact_name(player, world):
        try:
            resolve_environment(world)
        except UsageError:
            return None, world
    return world, name


def _is_game_file(name: str) -> bool:
    return is_game_file_name(name) and is_regular_file(name)


def _find_game_file_agent(player: PlayerProfile, path: str) -> str:
    """Return the save for the game in `path`: its last played rival, or else the latest."""
    name = player.repository.game_files.open_environment(path).name
    for info in (*player.list_rivals(name), *player.list_agents(name)):
        _notify_selection(player, info)
        return info.entry.name
    raise UsageError(f"no agent plays the present rules of {path}; start with tuirl train {path}")


def _find_world_rival(player: PlayerProfile, world: str) -> str | None:
    if _is_game_file(world):
        return _find_game_file_agent(player, world)
    if world.startswith("gym:") or not registry.find_environment(world):
        return None
    if not (info := _select_for_environment(player.list_opponents(), resolve_environment(world))):
        return None
    _notify_selection(player, info)
    return info.entry.name


def _notify_selection(player: PlayerProfile, info: AgentInfo) -> None:
    player.repository.notify(
        f"Using {info.name} in {info.header.world}, which is saved as {info.entry.name!r}."
    )


def resolve_exact_name(player: PlayerProfile, name: str) -> str:
    """Return the save whose full name is `name`, for operations that must not select one."""
    if save_name := _find_exact_name(player, name):
        return save_name
    if infos := _list_rival_saves(player, name):
        choices = " or ".join(repr(info.entry.name) for info in infos)
        raise UsageError(f"{name!r} is a rival's name; give the save's full name: {choices}")
    return player.repository.resolve_name(name)


def get_unambiguous_name(player: PlayerProfile, save_name: str) -> str:
    """Return a name that resolves to `save_name`, whichever game is played next."""
    infos = _list_rival_saves(player, save_name)
    info = next((info for info in infos if info.entry.name == save_name), None)
    return f"{save_name} ({info.header.world})" if info and len(infos) > 1 else save_name


def select_training_target(
    player: PlayerProfile,
    environment: Environment,
    name: str | None,
    learner: str | None,
    is_customized: bool,
) -> TrainingTarget:
    """Return the agent for `tuirl train WORLD`.

    With no `name`, it is the rival in `environment`, unless there is none or `is_customized` says
    that a learner, a seed or a setting was given.
    """
    if not player.repository.list_names():
        return TrainingTarget(
            get_default_agent_name(environment, learner) if name is None else name, environment
        )
    if name is None:
        opponents = [info for info in player.list_opponents() if not info.header.student]
        rival = None if is_customized else _select_for_environment(opponents, environment)
        if rival and (target := _get_rival_target(player, rival, environment)):
            return target
        return TrainingTarget(_select_default_name(player, environment, learner), environment)
    if save_name := find_save_name(player, name, environment):
        saves = [info for info in player.list_opponents() if info.entry.name == save_name]
        rival = _select_for_environment(saves, environment)
        target = rival and _get_rival_target(player, rival, environment)
        return target or TrainingTarget(save_name, environment)
    if not is_rival_name(player, name, environment):
        return TrainingTarget(name, environment)
    plugin = load_plugin(environment.type_name)
    role, environment = (
        Role(plugin.get_rival_name(player)),
        plugin.get_agent_environment(environment),
    )
    with player.repository.acquire_unique_lock(
        f"{role.rival} ({environment.title})", PURPOSE_TRAINING
    ) as save_lock:
        return TrainingTarget(save_lock.name, environment, new_role=role)


def _select_default_name(
    player: PlayerProfile, environment: Environment, learner: str | None
) -> str:
    """Return the default name, with the digest if another version of the game has that name."""
    name, stem = get_default_agent_name(environment, learner), remove_digest(environment.name)
    if stem == environment.name:
        return name
    worlds = {info.entry.name: info.header.world for info in player.list_agents()}
    versioned_name = sanitize_name(name.replace(stem, environment.name, 1))
    is_taken = worlds.get(name, environment.name) != environment.name
    return versioned_name if is_taken or versioned_name in worlds else name


def _get_rival_target(
    player: PlayerProfile, rival: AgentInfo, environment: Environment
) -> TrainingTarget | None:
    """Return None if `rival` plays another version of `environment`, whose file has changed."""
    saved_environment = player.repository.load(rival.entry.name).world
    is_seeded = environment.resolve_for_seed(0) is not environment
    if (
        saved_environment.name == environment.name
        and saved_environment != environment
        and not is_seeded
    ):
        return None
    return TrainingTarget(rival.entry.name, saved_environment, is_saved_rival=True)


def is_rival_name(player: PlayerProfile, name: str, environment: Environment) -> bool:
    """Return whether `name` is an existing rival that the game of `environment` plays with."""
    return bool(_list_rival_saves(player, name)) and normalize_name(name) == normalize_name(
        load_plugin(environment.type_name).get_rival_name(player)
    )


def _list_rival_saves(player: PlayerProfile, name: str) -> list[AgentInfo]:
    """Return the saves that the screens call `name`, most recently played first."""
    key = normalize_name(name)
    infos = [info for info in player.list_agents() if normalize_name(info.name) == key]
    if not any(info.role for info in infos):
        return []
    # An ordinary agent that was never played comes first, as it has no other name.
    return sorted(
        infos, key=lambda info: (bool(info.role or info.last_played_at), -info.last_played_at)
    )


def _find_exact_name(player: PlayerProfile, name: str) -> str | None:
    """Return the save called `name`. The save `Pip` is also called `Pip (WORLD)`."""
    if save_name := player.repository.find_name(name):
        return save_name
    rival_name, _, qualifier = name.strip().removesuffix(")").partition(" (")
    for info in _list_rival_saves(player, rival_name) if qualifier else ():
        qualifiers = [info.header.world]
        with suppress(TuirlError):
            qualifiers.append(resolve_environment(info.header.world).title)
        if normalize_name(qualifier) in map(normalize_name, qualifiers):
            return info.entry.name
    return None


def _select_for_environment(infos: list[AgentInfo], environment: Environment) -> AgentInfo | None:
    if not infos:  # Avoids importing the game.
        return None
    agent_environment = load_plugin(environment.type_name).get_agent_environment(environment)
    matches = (
        info
        for environment_name in (agent_environment.name, environment.name)
        for info in infos
        if info.header.world == environment_name
    )
    return next(matches, None)


def _is_tutorial(info: AgentInfo) -> bool:
    return load_plugin(info.header.environment_type).is_tutorial(info.header.world)
