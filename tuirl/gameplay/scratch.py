"""Scratch agents: automatic copies that a game mode trains instead of a listed agent.

They are stored in a separate `AgentRepository` in a subdirectory of the saves, so replacing or
removing one cannot affect a listed agent. Only `save_scratch_as` writes to the main repository, and
it requires an unused name.
"""

import hashlib
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace

from tuirl.agents.agent import Agent
from tuirl.agents.serialization.migrations import create_save_directory, migrate_mazes
from tuirl.errors import TuirlError
from tuirl.gameplay.profile.player import PlayerProfile
from tuirl.gameplay.profile.store import Role
from tuirl.gameplay.session import Session
from tuirl.repository import operations
from tuirl.repository.locks import PURPOSE_FILE_OPERATION, PURPOSE_PLAYING
from tuirl.repository.repository import AgentRepository, SaveLock

SCRATCH_DIRECTORY = "scratch"
PLAY, WATCH = "play", "watch"
"""Values of `ScratchKey.purpose`. A `GameController.scratch_purpose` may define others."""
UNOWNED = "unowned"
MAX_UNOWNED_COUNT = 20
"""The limit on unowned scratch agents per environment type. The oldest saves are removed first."""


@dataclass(frozen=True)
class ScratchKey:
    purpose: str
    owner_id: str | None = None
    """The id of the listed agent that owns the scratch agent; None if there is none."""
    variant: str = ""
    """The fixed settings that differ from the owner's, such as `gamma 0.5`."""

    def get_save_name(self, source: Agent) -> str:
        """Return the save name.

        Without an owner, it depends on the environment and learner of `source`.
        """
        scope = () if self.owner_id else (source.world.name, source.entry.name)
        digest = hashlib.sha256(repr((self.purpose, self.variant, *scope)).encode()).hexdigest()
        return f"{self.owner_id or UNOWNED}-{digest[:16]}"


class ScratchSession(Session):
    """A session whose `save_lock` is in the scratch repository.

    `save_name` is the owner's, if any.
    """

    def __init__(
        self,
        player: PlayerProfile,
        agent: Agent,
        save_lock: SaveLock | None,
        key: ScratchKey,
        display_name: str,
    ) -> None:
        owner_name = find_owner_name(player, key)
        super().__init__(player, agent, owner_name or display_name, save_lock)
        self.key, self._display_name = key, display_name
        self.scratch_purpose, self.is_closed = key.purpose, False
        if key.purpose == PLAY and key.owner_id:
            self.store.set_role(agent.id, Role(display_name, PLAY, key.owner_id))

    @property
    def name(self) -> str:
        return self._display_name

    def find_source_name(self) -> str | None:
        return find_owner_name(self.player, self.key)

    def find_owner_id(self) -> str | None:
        return self.key.owner_id

    def close(self) -> None:
        self.is_closed = True
        super().close()


def get_scratch_repository(player: PlayerProfile) -> AgentRepository:
    return AgentRepository(player.repository.directory / SCRATCH_DIRECTORY)


def find_owner_name(player: PlayerProfile, key: ScratchKey) -> str | None:
    owner_names = (
        info.entry.name for info in player.list_agents() if info.header.id == key.owner_id
    )
    return next(owner_names, None)


def open_scratch(
    player: PlayerProfile,
    source: Agent,
    key: ScratchKey,
    display_name: str,
    notice: str = "",
    *,
    should_reset: bool = False,
) -> ScratchSession:
    """Resume the scratch agent at `key`; copy `source` if it is missing, stale or
    `should_reset`.
    """
    repository, name = get_scratch_repository(player), key.get_save_name(source)
    try:
        create_save_directory(player.repository.directory)
        migrate_mazes(player.repository.directory)
        _remove_orphans(player, repository)
        if not repository.find_name(name) and key.owner_id in player.store.get_last_played_times():
            # The rival inherits an earlier unowned scratch agent.
            with suppress(TuirlError):
                unowned_name = replace(key, owner_id=None).get_save_name(source)
                operations.rename_agent(repository, unowned_name, name)
        save_lock = repository.acquire_lock(name, PURPOSE_PLAYING)
    except TuirlError as error:
        session = ScratchSession(player, source.copy(), None, key, display_name)
        session.notice = f"Nothing will be saved: {str(error).replace(repr(name), 'this copy')}."
        return session
    try:
        resumed_agent = None if should_reset else _load_if_current(player, save_lock, source, key)
        session = ScratchSession(
            player, resumed_agent or source.copy(), save_lock, key, display_name
        )
    except BaseException:
        save_lock.release()
        raise
    session.notice = notice
    if save_lock.has_save and not resumed_agent:
        session.save(force=True)
    return session


def save_scratch_as(session: Session, name: str) -> str:
    """Save a copy of the scratch agent as a listed agent.

    Raise `UsageError` if `name` is in use.
    """
    return operations.add_agent(session.repository, session.agent.copy(), name, name)


def _load_if_current(
    player: PlayerProfile, save_lock: SaveLock, source: Agent, key: ScratchKey
) -> Agent | None:
    """Load the scratch agent; return None if it is unreadable or stale.

    It is stale if its environment differs from that of `source`, or if its owner has a later save
    with more steps. A student agent is never resumed, because the learner's code may have changed.
    """
    if not save_lock.has_save or source.is_student:
        return None
    try:
        agent = player.repository.load_file(save_lock.path)
        saved_at = save_lock.repository.read_entry(save_lock.name).header.saved_at
    except TuirlError as error:
        player.repository.notify(f"{error}; this scratch table starts again")
        return None
    is_seed_dependent = not key.owner_id and source.world.resolve_for_seed(0) is not source.world
    if agent.world != source.world and not is_seed_dependent:
        return None
    is_owner_ahead = any(
        info.header.id == key.owner_id
        and info.header.steps > agent.steps
        and info.header.saved_at > saved_at
        for info in player.list_agents()
    )
    return None if is_owner_ahead else agent


def _remove_orphans(player: PlayerProfile, repository: AgentRepository) -> None:
    """Remove scratch agents whose owner is deleted, and unowned ones above `MAX_UNOWNED_COUNT`."""
    agent_ids = {info.header.id for info in player.list_agents()}
    listing = repository.list_agents()
    orphans = [name for name in listing.errors if name.partition("-")[0] not in agent_ids]
    unowned_counts = Counter[str]()
    for entry in sorted(listing.entries, key=lambda entry: -entry.header.saved_at):
        owner_id = entry.name.partition("-")[0]
        if owner_id == UNOWNED:
            unowned_counts[entry.header.environment_type] += 1
            if unowned_counts[entry.header.environment_type] > MAX_UNOWNED_COUNT:
                orphans.append(entry.name)
        elif owner_id not in agent_ids:
            orphans.append(entry.name)
    for name in orphans:
        with (
            suppress(TuirlError, OSError),
            repository.acquire_lock(name, PURPOSE_FILE_OPERATION) as save_lock,
        ):
            save_lock.backup_path.unlink(missing_ok=True)
            save_lock.path.unlink()
