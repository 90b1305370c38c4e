"""Linear regression of the gold behind a door on its signs, fitted on the opened doors.

The estimate is the sum of an intercept and one weight per sign on the door. The weights are fitted
by least squares (linear function approximation; Sutton and Barto, section 9.4). The learner
observes neither the dungeon's identity nor the meaning of a sign.
"""

from typing import NamedTuple, Self

import numpy as np

from tuirl.array_types import Floats, Ints
from tuirl.environments.dungeon.dungeon import Dungeon
from tuirl.environments.dungeon.signs import FEATURES, SIGNS, Signs
from tuirl.formatting import format_count

FEATURE_LABELS = ("any door", *SIGNS, *(f"{sign}, key in hand" for sign in SIGNS))
"""Row labels of the weight table."""
DISTANCE_LABELS = ("last door", "2 or 3 rooms to go", "4 or more to go")
"""Column labels of the weight table. A sign is less informative when more rooms remain."""
FEATURE_COUNT = len(FEATURE_LABELS) * len(DISTANCE_LABELS)
RIDGE_PENALTY = 6.0
"""Shrinks each weight toward 0, equivalent to this many observations of 0."""
MIN_OBSERVATION_COUNT, MIN_LIFT = 5, 0.2
"""An association is reported from this observation count and this frequency excess over other
doors.
"""
FIND_PLURALS = dict(zip(FEATURES, ("big hoards", "hoards", "vaults", "traps", "bare"), strict=True))


def compute_door_features(dungeon: Dungeon, signs: Signs) -> Floats:
    """Return the binary feature vector of each door, indexed by state and action."""
    shape = len(dungeon.rooms), 2, 2, len(FEATURE_LABELS), len(DISTANCE_LABELS)
    features, max_depth = np.zeros(shape), max(dungeon.depths)
    for (room, door), door_signs in signs.items():
        distance_index = min((max_depth - dungeon.depths[room]) // 2, len(DISTANCE_LABELS) - 1)
        rows = [FEATURE_LABELS.index(sign) for sign in door_signs]
        features[room, :, door, [0, *rows], distance_index] = 1
        features[room, 1, door, [row + len(SIGNS) for row in rows], distance_index] = 1
    return features.reshape(-1, 2, FEATURE_COUNT)


class SignAssociation(NamedTuple):
    """The observed association between a sign and the finds behind its doors."""

    sign: str
    observation_count: int
    find: str | None
    """The find with the highest lift over other doors, or None below the reporting thresholds."""
    find_count: int

    def __str__(self) -> str:
        return f"{self.sign}: {self.summary}"

    @property
    def summary(self) -> str:
        if not self.observation_count:
            return "none seen"
        frequency_label = "mostly" if 2 * self.find_count > self.observation_count else "often"
        pattern = f"{frequency_label} {FIND_PLURALS[self.find]}" if self.find else "unclear"
        return f"{format_count(self.observation_count)} seen, {pattern}"


class SignRegression(NamedTuple):
    """Sufficient statistics over opened doors, which are additive across dungeons."""

    gram_matrix: Floats
    """Σ x xᵀ, where x is a door's feature vector."""
    reward_moments: Floats
    """Σ x times the gold behind the door."""
    door_counts: Ints
    """The total door count, followed by the door count of each sign."""
    find_counts: Ints
    """For each element of `door_counts`, the count of doors followed by each find.

    Used only for display.
    """

    @classmethod
    def create_empty(cls) -> Self:
        door_counts, find_counts = (
            np.zeros(1 + len(SIGNS), np.int64),
            np.zeros(len(FEATURES), np.int64),
        )
        return cls(
            np.zeros((FEATURE_COUNT, FEATURE_COUNT)),
            np.zeros(FEATURE_COUNT),
            door_counts,
            np.outer(door_counts, find_counts),
        )

    def add_statistics(self, other: SignRegression) -> SignRegression:
        return SignRegression(*map(np.add, self, other, strict=True))

    @property
    def door_count(self) -> int:
        return int(self.door_counts[0])

    def compute_weights(self) -> Floats:
        """Return the ridge regression weights as a flat array."""
        return np.linalg.solve(
            self.gram_matrix + RIDGE_PENALTY * np.eye(FEATURE_COUNT), self.reward_moments
        )

    def compute_associations(self) -> list[SignAssociation]:
        associations = []
        for row, sign in enumerate(SIGNS, 1):
            observation_count = int(self.door_counts[row])
            baseline_frequency = (self.find_counts[0] - self.find_counts[row]) / max(
                1, self.door_count - observation_count
            )
            lift = self.find_counts[row] / max(1, observation_count) - baseline_frequency
            find_index = int(lift.argmax())
            associated_find = (
                FEATURES[find_index]
                if observation_count >= MIN_OBSERVATION_COUNT and lift[find_index] >= MIN_LIFT
                else None
            )
            associations.append(
                SignAssociation(
                    sign, observation_count, associated_find, int(self.find_counts[row, find_index])
                )
            )
        return associations
