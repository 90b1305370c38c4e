"""The explored part of a dungeon, for a human or an agent."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from tuirl.array_types import Bools
from tuirl.environments.dungeon.dungeon import ENTRANCE, Dungeon
from tuirl.environments.finite.mdp import Transition


class Edge(NamedTuple):
    """A connection from a room through a door to a destination room, as indices."""

    room: int
    door: int
    destination: int


Edges = frozenset[Edge]


def collect_edges(dungeon: Dungeon, transitions: Iterable[Transition]) -> Edges:
    return frozenset(
        Edge(
            dungeon.get_room_index(transition.state),
            transition.action % len(dungeon.get_room(transition.state).doors),
            dungeon.get_room_index(transition.next_state),
        )
        for transition in transitions
    )


@dataclass(frozen=True)
class DungeonMap:
    dungeon: Dungeon
    edges: Edges
    unlocked_rooms: frozenset[int]
    """The indices of vaults that have been observed open."""

    @classmethod
    def from_transitions(cls, dungeon: Dungeon, transitions: list[Transition]) -> Self:
        unlocked_rooms = frozenset(
            dungeon.get_room_index(transition.next_state)
            for transition in transitions
            if dungeon.get_room(transition.next_state).locked and dungeon.get_room_gold(transition)
        )
        return cls(dungeon, collect_edges(dungeon, transitions), unlocked_rooms)

    @classmethod
    def from_door_mask(cls, dungeon: Dungeon, door_mask: Bools) -> Self:
        """Build the map of all outcomes of the doors that are True in `door_mask[state,
        action]`.
        """
        pairs = np.argwhere(door_mask & dungeon.mdp.decision_state_mask[:, None]).tolist()
        transitions = [
            transition for pair in pairs for transition in enumerate_transitions(dungeon, *pair)
        ]
        return cls.from_transitions(dungeon, transitions)

    @classmethod
    def create_complete(cls, dungeon: Dungeon) -> Self:
        return cls.from_door_mask(dungeon, np.ones((dungeon.mdp.state_count, 2), bool))

    @cached_property
    def rooms(self) -> set[int]:
        return {ENTRANCE} | {
            room_index for edge in self.edges for room_index in (edge.room, edge.destination)
        }

    @property
    def has_unopened_doors(self) -> bool:
        """Whether any room on this map has an unopened door."""
        return any(map(self.count_unopened_doors, self.rooms))

    def get_destinations(self, room: int, door: int) -> list[int]:
        """Return the observed destinations of `door` in `room`."""
        destinations = self.dungeon.rooms[room].doors[door].leads
        return [
            destination for destination in destinations if (room, door, destination) in self.edges
        ]

    def get_observed_reward(self, transition: Transition) -> float:
        """Return the reward of `transition`, excluding the gold of a vault not in
        `unlocked_rooms`.
        """
        room = self.dungeon.get_room_index(transition.next_state)
        is_hidden = self.dungeon.rooms[room].locked and room not in self.unlocked_rooms
        return transition.reward - is_hidden * self.dungeon.get_room_gold(transition)

    def count_unopened_doors(self, room: int) -> int:
        """Return the number of doors in `room` with no observed destination."""
        doors = range(len(self.dungeon.rooms[room].doors))
        return sum(not self.get_destinations(room, door) for door in doors)


def enumerate_transitions(dungeon: Dungeon, state: int, action: int) -> list[Transition]:
    """Return one transition per destination of the door that `action` selects in `state`."""
    outcome_count = len(dungeon.get_door(state, action).leads)
    return [
        dungeon.mdp.dynamics.sample_transition(state, action, (outcome + 0.5) / outcome_count)
        for outcome in range(outcome_count)
    ]
