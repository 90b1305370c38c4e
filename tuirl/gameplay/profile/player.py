"""The user's profile in the save directory: the player store and the saved agents' roles."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import replace
from typing import NamedTuple

from tuirl.agents.serialization.header import SaveHeader
from tuirl.errors import TuirlError
from tuirl.gameplay.profile.store import PlayerStore, Role
from tuirl.registry.user_games import is_user_game_name
from tuirl.repository import operations
from tuirl.repository.repository import AgentEntry, AgentRepository

NICKNAMES = ("Pip", "Moss", "Wren", "Bolt", "Fig", "Juno", "Tock", "Nib", "Clove", "Zed", "Quill")


class AgentInfo(NamedTuple):
    """A saved agent's repository entry, with its role and last play time."""

    entry: AgentEntry
    role: Role | None
    last_played_at: float
    """The Unix time of the user's last game with the agent; 0 if there was none."""

    @property
    def header(self) -> SaveHeader:
        return self.entry.header

    @property
    def name(self) -> str:
        return get_display_name(self.entry.name, self.role)


def get_display_name(save_name: str, role: Role | None) -> str:
    """Return the rival's name for a `save_name` such as `Pip (gomoku)`, otherwise `save_name`."""
    return role.rival if role and save_name.startswith(f"{role.rival} (") else save_name


class PlayerProfile:
    def __init__(self, repository: AgentRepository) -> None:
        self.repository = repository
        self.store = PlayerStore(repository.directory, lambda message: repository.notify(message))
        self._thread_cache = threading.local()

    def load_played_games(self) -> None:
        """Run the files of the user's games that were played here, for puzzles and reports.

        A file that has since changed or gone is skipped. This is slow, and home does not call it.
        """
        for world in filter(is_user_game_name, self.store.list_played_worlds()):
            with suppress(TuirlError):
                self.repository.game_files.reopen_environment(world)

    @contextmanager
    def cache_agent_list(self) -> Iterator[None]:
        """Within the block, cache `list_agents` and batch the store's reads, for this thread."""
        self._thread_cache.agents = self.list_agents()
        try:
            with self.store.batch_reads():
                yield
        finally:
            del self._thread_cache.agents

    def list_agents(self, environment_name: str | None = None) -> list[AgentInfo]:
        """Return the saved agents, most recently saved first, optionally of `environment_name`
        only.

        Also imports legacy records from the saves, including deleted ones.
        """
        agent_infos: list[AgentInfo] = (
            self._thread_cache.agents if vars(self._thread_cache) else self._read_agent_infos()
        )
        return [info for info in agent_infos if environment_name in (None, info.header.world)]

    def _read_agent_infos(self) -> list[AgentInfo]:
        entries = self._separate_duplicates(self.repository.list_agents().entries)
        self.store.import_legacy_records(
            [*(entry.header for entry in entries), *self._read_deleted_headers()]
        )
        roles, last_played_times = self.store.get_roles(), self.store.get_last_played_times()
        return [
            AgentInfo(
                entry, roles.get(entry.header.id), last_played_times.get(entry.header.id, 0.0)
            )
            for entry in sorted(entries, key=lambda entry: -entry.header.saved_at)
        ]

    def read_load_errors(self, agent_infos: list[AgentInfo]) -> dict[str, str]:
        """Return, by name, the error of each save that the full list `agent_infos` omits."""
        listed_names = {info.entry.name for info in agent_infos}
        return self.repository.list_agents({*self.repository.list_names()} - listed_names).errors

    def resolve_agent_id(self, save_name: str, saved_id: str) -> str:
        """Return the id of `save_name` in the store: `saved_id`, unless the file is a duplicate."""
        agent_ids = {info.entry.name: info.header.id for info in self.list_agents()}
        return agent_ids.get(save_name, saved_id)

    def _separate_duplicates(self, entries: list[AgentEntry]) -> list[AgentEntry]:
        """Give a derived id to each entry that shares its id with an original, as after `cp`.

        The original is the last played, else the latest save, else the older file.
        """

        def rank_entry(entry: AgentEntry) -> tuple[bool, float, float, int]:
            is_last_played = entry.name == self.store.get_last_save_name(entry.header.id)
            modified_at = 0.0
            with suppress(OSError):
                modified_at = entry.path.stat().st_mtime
            return not is_last_played, -entry.header.saved_at, modified_at, len(entry.name)

        groups: dict[str, list[AgentEntry]] = {}
        for entry in entries:
            groups.setdefault(entry.header.id, []).append(entry)
        separated = []
        for agent_id, group in groups.items():
            original, *duplicates = sorted(group, key=rank_entry) if len(group) > 1 else group
            separated.append(original)
            for entry in duplicates:
                derived_id = hashlib.sha256(f"{agent_id}/{entry.name!a}".encode()).hexdigest()[:32]
                header = replace(entry.header, id=derived_id, legacy_record=None)
                separated.append(replace(entry, header=header))
        return separated

    def list_rivals(self, environment_name: str | None = None) -> list[AgentInfo]:
        """Return the agents that the user has played, most recently played first."""
        rivals = (info for info in self.list_agents(environment_name) if info.last_played_at)
        return sorted(rivals, key=lambda info: -info.last_played_at)

    def list_opponents(self) -> list[AgentInfo]:
        """Return `list_rivals`, followed by the rivals' agents that have not been played yet."""
        infos = (info for info in self.list_agents() if info.last_played_at or info.role)
        return sorted(infos, key=lambda info: -info.last_played_at)

    def get_rival_name(self, environment_types: tuple[str, ...], default_name: str) -> str:
        """Return the name of the rival for `environment_types`, or an unused name if there
        is none.
        """
        agent_infos = self.list_agents()
        game_infos = [
            info for info in agent_infos if info.header.environment_type in environment_types
        ]
        if info_with_role := next((info for info in game_infos if info.role), None):
            return info_with_role.name
        if last_played_info := max(
            (info for info in game_infos if info.last_played_at),
            key=lambda info: info.last_played_at,
            default=None,
        ):
            return last_played_info.name
        used_names = {info.name for info in agent_infos}
        return next(
            (name for name in (default_name, *NICKNAMES) if name not in used_names), default_name
        )

    def _read_deleted_headers(self) -> Iterator[SaveHeader]:
        try:
            deleted_agents = operations.list_deleted_agents(self.repository)
        except TuirlError as error:  # An unreadable trash directory must not prevent play.
            self.repository.notify(str(error))
            return
        for deleted_agent in deleted_agents:
            with suppress(TuirlError):
                yield self.repository.read_header(deleted_agent.path)
