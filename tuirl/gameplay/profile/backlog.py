"""Consume an agent's queue of finished games, so that each is learned exactly once.

The process that holds the agent's save lock trains on an entry, calls `mark_learned`, saves the
agent, and then calls `acknowledge_save`. The save lists the learned entries, so a kill before the
save repeats the update on the old weights, and a kill after it repeats nothing.
"""

from tuirl.agents.serialization.header import SaveHeader
from tuirl.agents.state import AgentState
from tuirl.gameplay.profile.store import BacklogEntry, PlayerStore


def get_unlearned_entries(store: PlayerStore, agent: AgentState) -> list[BacklogEntry]:
    entries = store.get_backlog(agent.id)
    return [entry for entry in entries if entry.id not in agent.learned_entry_ids]


def mark_learned(store: PlayerStore, agent: AgentState, entry: BacklogEntry) -> None:
    """Record `entry` in `agent`, and drop the ids of entries that are no longer queued."""
    queued_ids = {queued_entry.id for queued_entry in store.get_backlog(agent.id)}
    agent.learned_entry_ids = (
        *(entry_id for entry_id in agent.learned_entry_ids if entry_id in queued_ids),
        entry.id,
    )


def acknowledge_save(store: PlayerStore, header: SaveHeader) -> None:
    """Dequeue the entries that `header` lists as learned. Its save must already be on disk."""
    queued_ids = [entry.id for entry in store.get_backlog(header.id)]
    store.delete_backlog_entries(
        entry_id for entry_id in queued_ids if entry_id in header.learned_entry_ids
    )
