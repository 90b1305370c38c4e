"""List the saved agents with the user's results, grouped by rival."""

from typing import NamedTuple

from tuirl.gameplay.profile.player import AgentInfo, PlayerProfile
from tuirl.gameplay.profile.store import Tally
from tuirl.repository import names, operations
from tuirl.repository.repository import AgentEntry


class RosterRow(NamedTuple):
    entry: AgentEntry
    label: str
    """The display name, with a tree prefix if the agent belongs to the rival in the row above."""
    tally: Tally

    @property
    def results_text(self) -> str:
        return str(self.tally) if self.tally.game_count else ""


class Roster(NamedTuple):
    rows: list[RosterRow]
    load_errors: dict[str, str]
    """The error message for each unreadable save, by agent name."""

    @property
    def names(self) -> list[str]:
        return [*(row.entry.name for row in self.rows), *self.load_errors]


def build_roster(player: PlayerProfile) -> Roster:
    groups: dict[str, list[AgentInfo]] = {}
    agent_infos = player.list_agents()
    for info in agent_infos:
        is_grouped = info.role and info.name == info.role.rival
        name = info.role.rival if info.role and is_grouped else info.entry.name
        groups.setdefault(names.normalize_name(name), []).append(info)
    with player.store.batch_reads():
        agent_ids = (info.header.id for info in agent_infos)
        tallies = {agent_id: player.store.get_tally(agent_id=agent_id) for agent_id in agent_ids}
    rows = []
    for _, group in sorted(groups.items()):
        group.sort(key=lambda info: (info.name != info.entry.name, info.entry.name))
        tree_prefixes = ["", *["├ "] * (len(group) - 2), "└ "]
        for info, tree_prefix in zip(group, tree_prefixes, strict=False):
            rows.append(RosterRow(info.entry, tree_prefix + info.name, tallies[info.header.id]))
    return Roster(rows, player.read_load_errors(agent_infos))


def empty_trash(player: PlayerProfile) -> tuple[int, int]:
    """Import legacy records from deleted saves into the store, then empty the trash."""
    player.list_agents()
    return operations.empty_trash(player.repository)
