"""Door values and recommendations, derived from any MDP learner."""

from typing import NamedTuple

import numpy as np

from tuirl.array_types import Bools, Floats
from tuirl.environments.dungeon.dungeon import Dungeon
from tuirl.environments.dungeon.signs import Signs, generate_signs
from tuirl.gameplay.policy_view import PolicyView
from tuirl.games.dungeon.controllers.floor_plan import DungeonMap
from tuirl.learners.dungeon.explorer import Explorer
from tuirl.learners.dungeon.sign_reader import SignExplorer
from tuirl.learners.tabular.learner import MdpLearner

MIN_SIGN_EFFECT = 10
"""The minimum effect of a sign, in gold, for it to be cited as a reason."""


class Advice(NamedTuple):
    door: int
    reason: str


class DoorPolicyView(PolicyView):
    """A per-frame view of a learner's policy and values in a dungeon."""

    def __init__(self, learner: MdpLearner) -> None:
        super().__init__(learner)
        assert isinstance(learner.environment, Dungeon)
        self.dungeon = learner.environment
        self.tried_mask: Bools = (learner.visits > 0) | (learner.is_planner and learner.steps > 0)
        """By [state, action], whether the learner has a value estimate from a visit or a plan."""

    @property
    def signs(self) -> Signs:
        return generate_signs(self.dungeon)

    @property
    def explored_map(self) -> DungeonMap:
        """The map of doors that the learner has opened; the complete map for a planner."""
        return DungeonMap.from_door_mask(self.dungeon, self.tried_mask | self.learner.is_planner)

    def get_door_values(self, state: int) -> list[float | None]:
        """Return the value of each door in `state`, or None for a door without an estimate."""
        action_values = self.get_action_values(state)
        values = [
            action_values.get(door) if self.tried_mask[state, door] else None for door in (0, 1)
        ]
        door_count = len(self.dungeon.get_room(state).doors)
        if door_count == 1:
            return [max((value for value in values if value is not None), default=None)]
        return values[:door_count]

    def get_room_values(self) -> dict[int, float]:
        """Return the maximum estimated return from each room, over its states with and without the
        key.
        """
        if not self.has_values:
            return {}
        values = np.where(
            self.tried_mask & self.mdp.decision_state_mask[:, None], self.learner.q, -np.inf
        )
        max_values = values.reshape(len(self.dungeon.rooms), -1).max(axis=1).tolist()
        return {room: value for room, value in enumerate(max_values) if value > -np.inf}

    def get_advice(self, state: int) -> Advice | None:
        """Return the learner's preferred door in `state` with a reason, or None if it has no
        preference.
        """
        first_score, second_score = self._compute_door_scores()[state]
        if (
            len(self.dungeon.get_room(state).doors) < 2
            or not self._has_information(state)
            or first_score == second_score
        ):
            return None
        door = int(second_score > first_score)
        return Advice(door, self._explain_choice(state, door))

    def _compute_door_scores(self) -> Bools | Floats:
        """Return, by [state, action], the scores whose maximum is the preferred door."""
        return self.policy

    def _has_information(self, state: int) -> bool:
        return bool(self.tried_mask[state].any())

    def _explain_choice(self, state: int, door: int) -> str:
        if not self.learner.can_learn_from_transitions:
            return f"It is the one in my {'plan' if self.learner.is_planner else 'policy'}."
        values = self.get_door_values(state)
        door_value, other_value = values[door], values[1 - door]
        if door_value is None or (other_value is not None and door_value < other_value):
            return "There is more to explore that way, and a find would still pay."
        is_other_unseen = not self.tried_mask[[state, state ^ 1], 1 - door].any()
        caveat = f" I have never seen behind door {2 - door}." * is_other_unseen
        return f"It is worth {door_value:,.0f}, as far as I know.{caveat}"


class ExplorerPolicyView(DoorPolicyView):
    """Ranks doors by their optimistic values."""

    learner: Explorer

    def _compute_door_scores(self) -> Floats:
        return self.learner.compute_optimistic_values()


class SignPolicyView(ExplorerPolicyView):
    """Also gives advice on untried doors, from their signs."""

    learner: SignExplorer

    @property
    def signs(self) -> Signs:
        return self.learner.signs

    def _has_information(self, state: int) -> bool:
        return True

    def _explain_choice(self, state: int, door: int) -> str:
        values = self.get_door_values(state)
        if values[door] is None:
            return _explain_untried_door(self.learner, state, door, values[1 - door])
        return super()._explain_choice(state, door)


def _explain_untried_door(
    reader: SignExplorer, state: int, door: int, other_value: float | None
) -> str:
    """Explain choosing the untried `door` by the sign that most favours it over the other door."""
    # A room has separate visit counts for its states with and without the key.
    key_clause = f" {('without', 'with')[state % 2]} the key" * bool(reader.visits[state ^ 1, door])
    if not reader.regression.door_count:
        explanation = (
            f"I have not tried it{key_clause}" if other_value is not None else "It has more coins"
        )
        return f"{explanation}. I will trust signs from our next dungeon on."
    sign_values = reader.compute_sign_contributions(state, door)
    other_sign_values = (
        {} if other_value is not None else reader.compute_sign_contributions(state, 1 - door)
    )
    reasons = [
        (value, f"I count its {sign} as {value:+,.0f} gold.")
        for sign, value in sign_values.items()
        if sign not in other_sign_values
    ] + [
        (-value, f"I count door {2 - door}'s {sign} as {value:+,.0f} gold.")
        for sign, value in other_sign_values.items()
        if sign not in sign_values
    ]
    weight, reason = max(reasons, default=(0.0, ""))
    if weight >= MIN_SIGN_EFFECT:
        expected = reader.compute_prior_and_bonus()[0][state, door]
        return f"{reason} I expect {expected:,.0f} in all."
    # No sign favours `door`, so account for those on the other door.
    door_values = reader.compute_optimistic_values()[state]
    comparison = f"I rate it {door_values[door]:,.0f} to {door_values[1 - door]:,.0f}"
    if other_value is not None:
        return f"I have not tried it{key_clause}. Hoping for a find, {comparison}."
    if other_sign_values:
        sign, value = max(other_sign_values.items(), key=lambda item: item[1])
        return f"Door {2 - door}'s {sign} counts {value:+z,.0f} here. In all, {comparison}."
    return f"With its coins, {comparison}."
