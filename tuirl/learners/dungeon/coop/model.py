"""What the companion learns: the gold behind signs, twists, the vault and its partner's habits.

Every table starts at zero, and changes only with what the party has observed.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from tuirl.array_types import Floats
from tuirl.environments.dungeon.coop.floor import MAX_DEPTH, SENSE_COUNT
from tuirl.jit.decorators import jitable

TOTAL, WEIGHT = range(2)
"""The last axis of a table of running means."""
SOUND, SMELL = range(2)
SIGN_PRIOR_COUNT, PAIR_PRIOR_COUNT = 12.0, 1.5
"""Pseudo-counts that shrink a sign's effect toward 0, and a pair's toward the sum of its signs."""
EVIDENCE_THRESHOLDS = (-0.6, -0.2, 0.2, 0.6)
"""The boundaries between levels of evidence that signs are true beside a stain on this floor."""
TRUST_PRIOR_WEIGHT = 4.0
HABITS = ("coins", "known gold", "reports", "unopened rooms", "right door", "company", "vault")
"""The features of a door from which the partner's choice is predicted."""
HABIT_COUNT = len(HABITS)

type HabitFeatures = tuple[float, float, float, float, float, float, float]


class Model(NamedTuple):
    depth_gold: Floats
    """By depth, the mean gold of a room."""
    depth_scales: Floats
    """By depth, the mean absolute gold of a room. A score is gold divided by this."""
    sign_scores: Floats
    """By `SOUND` or `SMELL` and sign, the mean score."""
    pair_scores: Floats
    """By sound and smell, the mean score."""
    trust: Floats
    """By evidence level, the least-squares slope of the actual score on the predicted score."""
    vault_rates: Floats
    """By key possession, the mean fraction of its gold that the vault paid."""
    habit_weights: Floats
    """A logistic regression of the partner's door on `HABITS`."""

    @classmethod
    def create_empty(cls) -> Self:
        return cls(
            np.zeros((MAX_DEPTH + 1, 2)),
            np.zeros((MAX_DEPTH + 1, 2)),
            np.zeros((2, SENSE_COUNT, 2)),
            np.zeros((SENSE_COUNT, SENSE_COUNT, 2)),
            np.zeros((len(EVIDENCE_THRESHOLDS) + 1, 2)),
            np.zeros((2, 2)),
            np.zeros(HABIT_COUNT),
        )

    def copy(self) -> Self:
        return type(self)(*(array.copy() for array in self))

    @jitable
    def update_room(
        self, depth: int, sound: int, smell: int, gold: int, predicted_score: float, level: int
    ) -> None:
        """Learn from a room with `gold`, for which `predicted_score` had evidence `level`."""
        add_sample(self.depth_gold[depth], gold, 1.0)
        add_sample(self.depth_scales[depth], abs(gold), 1.0)
        score = gold / self.get_scale(depth)
        add_sample(self.sign_scores[SOUND, sound], score, 1.0)
        add_sample(self.sign_scores[SMELL, smell], score, 1.0)
        add_sample(self.pair_scores[sound, smell], score, 1.0)
        add_sample(self.trust[level], predicted_score * score, predicted_score * predicted_score)

    @jitable
    def update_habits(self, features: HabitFeatures, door: int, step_size: float) -> None:
        """Take a gradient step on the log-likelihood of the partner's `door`."""
        error = door - self.predict_right_door(features)
        for index in range(HABIT_COUNT):
            self.habit_weights[index] += step_size * error * features[index]

    @jitable
    def predict_right_door(self, features: HabitFeatures) -> float:
        """Return the probability that the partner takes the right door."""
        logit = 0.0
        for index in range(HABIT_COUNT):
            logit += self.habit_weights[index] * features[index]
        return 1 / (1 + math.exp(min(-logit, 50.0)))

    @jitable
    def predict_score(self, sound: int, smell: int) -> float:
        sign_sum = self.get_sign_score(SOUND, sound) + self.get_sign_score(SMELL, smell)
        return get_mean(self.pair_scores[sound, smell], sign_sum, PAIR_PRIOR_COUNT)

    @jitable
    def get_sign_score(self, sense: int, sign: int) -> float:
        return get_mean(self.sign_scores[sense, sign], 0.0, SIGN_PRIOR_COUNT)

    @jitable
    def get_scale(self, depth: int) -> float:
        return max(1.0, get_mean(self.depth_scales[depth], 1.0, 0.01))

    @jitable
    def get_trust(self, level: int) -> float:
        return get_mean(self.trust[level], 1.0, TRUST_PRIOR_WEIGHT)

    @jitable
    def get_vault_rate(self, has_key: int) -> float:
        return get_mean(self.vault_rates[has_key], 0.5, 0.5)


@jitable
def add_sample(statistics: Floats, total: float, weight: float) -> None:
    statistics[TOTAL] += total
    statistics[WEIGHT] += weight


@jitable
def get_mean(statistics: Floats, prior: float, prior_weight: float) -> float:
    """Return the mean in `statistics`, shrunk toward `prior` by `prior_weight` pseudo-counts."""
    return float((statistics[TOTAL] + prior * prior_weight) / (statistics[WEIGHT] + prior_weight))
