"""Routes through a dungeon: the route of a policy, and the best route over explored doors."""

from functools import cache
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np

from tuirl.array_types import Bools
from tuirl.environments.dungeon.dungeon import ENTRANCE, Dungeon
from tuirl.environments.finite.mdp import Transition
from tuirl.games.dungeon.controllers.floor_plan import (
    DungeonMap,
    Edges,
    collect_edges,
    enumerate_transitions,
)


class Route(NamedTuple):
    edges: Edges
    gold: float

    @classmethod
    def from_policy(cls, dungeon: Dungeon, policy: Bools) -> Self:
        """Follow the first action of `policy` in each state, averaging gold over both branches of a
        fork.
        """

        @cache
        def build_route_from(state: int) -> Route:
            steps = enumerate_transitions(dungeon, state, int(policy[state].argmax()))
            suffixes = [
                Route(frozenset(), 0) if step.terminated else build_route_from(step.next_state)
                for step in steps
            ]
            gold = fmean(
                step.reward + suffix.gold for step, suffix in zip(steps, suffixes, strict=True)
            )
            return Route(
                collect_edges(dungeon, steps).union(*(suffix.edges for suffix in suffixes)), gold
            )

        return cls(*build_route_from(ENTRANCE))

    @classmethod
    def from_best_episode(cls, dungeon: Dungeon, episodes: list[list[Transition]]) -> Self:
        returns = [sum(step.reward for step in episode) for episode in episodes]
        return cls(collect_edges(dungeon, episodes[int(np.argmax(returns))]), max(returns))

    @property
    def has_fork(self) -> bool:
        return len({edge.room for edge in self.edges}) < len(self.edges)


class RoutePlan(NamedTuple):
    success_probability: float
    """The probability of reaching the goal, which a fork can reduce."""
    gold: float
    door: int | None


def plan_best_route(explored_map: DungeonMap, state: int, goal_room: int | None) -> RoutePlan:
    """Return the plan from `state` to `goal_room` (a terminal room if None) on `explored_map`.

    Plans are ranked by success probability, then by gold.
    """
    dungeon = explored_map.dungeon

    @cache
    def plan_from_state(state: int) -> RoutePlan:
        room = dungeon.get_room_index(state)
        if room == goal_room or not dungeon.get_room(state).doors:
            return RoutePlan(float(goal_room in (room, None)), 0.0, None)
        plans = [RoutePlan(0.0, 0.0, None)]
        for door in range(len(dungeon.get_room(state).doors)):
            steps = enumerate_transitions(dungeon, state, door)
            observed_steps = [
                step for step in steps if collect_edges(dungeon, [step]) <= explored_map.edges
            ]
            if observed_steps:
                suffixes = [plan_from_state(step.next_state) for step in observed_steps]
                probability = sum(suffix.success_probability for suffix in suffixes) / len(
                    steps if goal_room else observed_steps
                )
                gold = fmean(map(explored_map.get_observed_reward, observed_steps)) + fmean(
                    suffix.gold for suffix in suffixes
                )
                plans += [RoutePlan(probability, gold, door)] * (probability > 0)
        return max(plans, key=lambda plan: plan[:2])

    return plan_from_state(state)
