"""An explorer whose prior for each unopened door is predicted from the door's signs."""

import numpy as np
from numpy.random import Generator

from tuirl.array_types import Floats
from tuirl.environments.dungeon.dungeon import Dungeon
from tuirl.environments.dungeon.signs import FEATURES, SIGNS, Signs, compute_feature_distances
from tuirl.learners.dungeon.explorer import Explorer
from tuirl.learners.dungeon.sign_regression import (
    FEATURE_COUNT,
    FEATURE_LABELS,
    SignRegression,
    compute_door_features,
)
from tuirl.settings import Settings

EXPEDITION_SETTINGS = {"gamma": 1.0, "epsilon": 0.0, "step_limit": 100, "start": "start"}
"""Every life counts toward the score, so there is no random exploration and no discount."""
PREDICTION_BONUS_FRACTION = 0.3
"""Fraction of a door's predicted gold added to its bonus, since larger predictions vary more."""
MIN_OPTIMISM_FRACTION, OPTIMISM_HALF_LIFE_DOORS = 0.07, 20
"""Uninformed optimism decays with the observed door count, down to `MIN_OPTIMISM_FRACTION`."""


class SignExplorer(Explorer):
    def __init__(
        self,
        dungeon: Dungeon,
        signs: Signs,
        regression: SignRegression,
        settings: Settings,
        rng: Generator,
    ) -> None:
        super().__init__(dungeon, EXPEDITION_SETTINGS | settings, rng)
        self.signs, self.regression = signs, regression
        self.features = compute_door_features(dungeon, signs)
        coins = [([door.coins for door in room.doors] * 2 or [0, 0])[:2] for room in dungeon.rooms]
        self.coins: Floats = np.repeat(coins, 2, axis=0).astype(float)
        self.depth_scale: Floats = np.sqrt(1 - np.repeat(dungeon.depths, 2) / max(dungeon.depths))
        """Bonus scale by state; it grows with the number of rooms remaining."""

    def predict_gold(self) -> Floats:
        """Return the gold that `regression` predicts behind each door.

        Planning reaches only the rooms in the learned model, so unobserved signs never affect an
        action.
        """
        return self.features @ self.regression.compute_weights()

    def compute_sign_contributions(self, state: int, action: int) -> dict[str, float]:
        """Return each sign's contribution to the prediction for door `action` in `state`."""
        terms = (self.features[state, action] * self.regression.compute_weights()).reshape(
            len(FEATURE_LABELS), -1
        )
        by_sign = terms.sum(axis=1)[1:].reshape(2, -1).sum(axis=0).tolist()
        door_signs = self.signs[self.environment.get_room_index(state), action]
        return {
            sign: value for sign, value in zip(SIGNS, by_sign, strict=True) if sign in door_signs
        }

    def compute_prior_and_bonus(self) -> tuple[Floats, Floats]:
        predictions, optimism_fraction = (
            self.predict_gold(),
            OPTIMISM_HALF_LIFE_DOORS / (OPTIMISM_HALF_LIFE_DOORS + self.regression.door_count),
        )
        optimism = self.settings["optimism"] * max(optimism_fraction, MIN_OPTIMISM_FRACTION)
        bonus = optimism * self.depth_scale[:, None] + PREDICTION_BONUS_FRACTION * np.maximum(
            predictions, 0
        )
        return self.coins + predictions, bonus

    def compute_dungeon_statistics(self) -> SignRegression:
        """Return the regression statistics of the doors opened in this dungeon.

        A door's target is its planned value, with predictions substituted for unopened doors beyond
        it.
        """
        update_rule, dungeon, statistics = (
            self.create_update_rule(),
            self.environment,
            SignRegression.create_empty(),
        )
        update_rule.plan_values(update_rule.optimistic_q, 1.0, 0.0)
        opened_mask = self.visits > 0
        opened_features = self.features[opened_mask].reshape(-1, FEATURE_COUNT)
        statistics.gram_matrix[:] = opened_features.T @ opened_features
        statistics.reward_moments[:] = (
            opened_features.T @ (update_rule.optimistic_q.table - self.coins)[opened_mask]
        )
        next_rooms: dict[tuple[int, int], set[int]] = {}
        for state, action, outcome in np.argwhere(self.arrays["times"]).tolist():
            room = dungeon.get_room_index(int(self.arrays["successor"][state, action, outcome]))
            next_rooms.setdefault((dungeon.get_room_index(state), action), set()).add(room)
        reachable_finds = compute_feature_distances(
            dungeon, lambda room, door: next_rooms.get((room, door), ())
        )
        for door in next_rooms:
            rows = [0, *(1 + SIGNS.index(sign) for sign in self.signs[door])]
            statistics.door_counts[rows] += 1
            statistics.find_counts[rows] += [find in reachable_finds[door] for find in FEATURES]
        return statistics
