"""The companion: a sign regression that persists across dungeons, and a model of the current one.

An episode is a whole expedition. The model is merged into the regression on entering another
dungeon.
"""

from typing import Self, TypedDict

import numpy as np

from tuirl.array_types import Array
from tuirl.environments.dungeon.dungeon import DEFAULT_SIZE, MAX_ROOMS, AnyDungeon, Dungeon
from tuirl.environments.dungeon.generator import SIZES, generate_dungeon
from tuirl.environments.dungeon.signs import Signs, generate_signs
from tuirl.jit.records import view_as_record
from tuirl.learners.base import NO_LIMIT, Counters, Learner, validate_range
from tuirl.learners.dungeon.sign_reader import SignExplorer
from tuirl.learners.dungeon.sign_regression import (
    DISTANCE_LABELS,
    FEATURE_COUNT,
    FEATURE_LABELS,
    SignRegression,
)
from tuirl.learners.tabular.model import MODEL_ARRAY_DTYPES
from tuirl.settings import Settings

TRAINING_SEEDS = range(10**9, 10**15)
"""Disjoint from the seeds used for interactive play and for evaluation."""
MAX_OUTCOME_COUNT = 8 * MAX_ROOMS
"""Per room: 2 key states × 2 doors × 2 fork outcomes."""
EXPLORER_ARRAY_DTYPES = (
    MODEL_ARRAY_DTYPES
    | {"q": np.float64}
    | dict.fromkeys(("visits", "lives_left", "place"), np.int64)
)
REGRESSION_ARRAY_KEYS = {
    "gram_matrix": "lore_products",
    "reward_moments": "lore_gold",
    "door_counts": "lore_seen",
    "find_counts": "lore_finds",
}
"""The stored array key of each `SignRegression` field."""


class DungeonId(TypedDict):
    seed: int
    size: int
    """Index of the dungeon's size preset."""


class Companion(Learner[AnyDungeon]):
    _explorer: SignExplorer | None = None

    @classmethod
    def get_default_settings(cls, environment: AnyDungeon) -> Settings:
        """Return the optimism that maximizes an untrained companion's reward."""
        return {"optimism": 450.0}

    def create_arrays(self) -> dict[str, Array]:
        arrays: dict[str, Array] = {
            "dungeon": np.array(
                [self._sample_training_seed(), [*SIZES].index(DEFAULT_SIZE)], np.int64
            ),
            "notes_clock": np.zeros(2, np.int64),
        }
        arrays |= {
            f"notes_{key}": np.zeros(MAX_OUTCOME_COUNT, dtype)
            for key, dtype in EXPLORER_ARRAY_DTYPES.items()
        }
        arrays["notes_lives_left"][0] = SIZES[DEFAULT_SIZE].life_count
        return arrays | {
            REGRESSION_ARRAY_KEYS[field]: array
            for field, array in SignRegression.create_empty()._asdict().items()
        }

    def validate_arrays(self) -> None:
        super().validate_arrays()
        validate_range("dungeon", self._dungeon_id["seed"], 0, NO_LIMIT)
        validate_range("dungeon", self._dungeon_id["size"], 0, len(SIZES) - 1)
        validate_range(
            "lore", [*self.regression.door_counts, *self.regression.find_counts.flat], 0, NO_LIMIT
        )
        np.linalg.cholesky(self.regression.gram_matrix + np.eye(FEATURE_COUNT))
        self.explorer.validate_arrays()
        states, _, _ = observed_indices = np.nonzero(self.explorer.arrays["times"])
        if (self.explorer.arrays["successor"][observed_indices] // 2 <= states // 2).any():
            raise ValueError("successor contains a transition to an earlier room")
        if not self.explorer.environment.mdp.decision_state_mask[states].all():
            raise ValueError("times counts doors that do not exist")

    def copy_state_from(self, other: Self) -> None:
        super().copy_state_from(other)
        self._explorer = None

    def __getstate__(self) -> dict[str, object]:
        """Omit the cached explorer, because pickling would turn its array views into copies."""
        return vars(self) | {"_explorer": None}

    @property
    def regression(self) -> SignRegression:
        """The regression used for acting, fitted on the dungeons before the current one."""
        return SignRegression(
            **{field: self.arrays[key] for field, key in REGRESSION_ARRAY_KEYS.items()}
        )

    def compute_combined_regression(self) -> SignRegression:
        return self.regression.add_statistics(self.explorer.compute_dungeon_statistics())

    @property
    def explorer(self) -> SignExplorer:
        """The MDP learner for the current dungeon, backed by this learner's arrays."""
        explorer, (seed, size_index) = self._explorer, self.arrays["dungeon"].tolist()
        if not explorer or (explorer.environment.seed, explorer.environment.size) != (
            seed,
            [*SIZES][size_index],
        ):
            dungeon = generate_dungeon(seed, [*SIZES][size_index])
            explorer = self._explorer = self._create_explorer(dungeon, generate_signs(dungeon))
        explorer.settings.update(self.settings)
        return explorer

    def enter_dungeon(self, dungeon: Dungeon, signs: Signs | None = None) -> None:
        """Merge the current model into the regression and start a new one, unless `dungeon` is the
        current dungeon.
        """
        previous_explorer = self.explorer
        if (previous_explorer.environment.seed, previous_explorer.environment.size) == (
            dungeon.seed,
            dungeon.size,
        ):
            return
        for array, total in zip(self.regression, self.compute_combined_regression(), strict=True):
            array[...] = total
        self.counters[:] = self.steps, self.episodes
        for name in ("clock", *EXPLORER_ARRAY_DTYPES):
            self.arrays[f"notes_{name}"][:] = 0
        self.arrays["notes_lives_left"][0] = dungeon.lives
        self._explorer = self._create_explorer(dungeon, signs or generate_signs(dungeon))
        self.arrays["dungeon"][:] = dungeon.seed, [*SIZES].index(dungeon.size)

    def advance_dungeon_if_finished(self) -> SignExplorer:
        """Enter a new dungeon if no lives remain in the current one, and return the explorer."""
        if self.explorer.episodes >= self.explorer.environment.lives:
            self.enter_dungeon(generate_dungeon(self._sample_training_seed()))
        return self.explorer

    def run(self, max_steps: int, max_episodes: int, *, compiled: bool = True) -> None:
        stop_step, stop_episode = self.steps + max_steps, self.episodes + max_episodes
        self.explorer.run(0, 0, compiled=compiled)
        while self.steps < stop_step and self.episodes < stop_episode:
            explorer = self.advance_dungeon_if_finished()
            remaining_lives = explorer.environment.lives - explorer.episodes
            explorer.run(stop_step - self.steps, remaining_lives, compiled=compiled)

    @property
    def steps(self) -> int:
        return super().steps + int(self._explorer_counters["steps"])

    @property
    def episodes(self) -> int:
        life_count = [*SIZES.values()][self._dungeon_id["size"]].life_count
        return super().episodes + int(self._explorer_counters["episodes"]) // life_count

    def export_table(self) -> dict[str, list[object]]:
        regression = self.compute_combined_regression()
        return {
            "sign": [cue for cue in FEATURE_LABELS for _ in DISTANCE_LABELS],
            "where": [*DISTANCE_LABELS] * len(FEATURE_LABELS),
            "value": [*regression.compute_weights().tolist()],
            "visits": [*regression.gram_matrix.diagonal().astype(int).tolist()],
        }

    @property
    def _dungeon_id(self) -> DungeonId:
        return view_as_record(DungeonId, self.arrays["dungeon"])

    @property
    def _explorer_counters(self) -> Counters:
        return view_as_record(Counters, self.arrays["notes_clock"])

    def _sample_training_seed(self) -> int:
        return int(self.rng.integers(TRAINING_SEEDS.start, TRAINING_SEEDS.stop))

    def _create_explorer(self, dungeon: Dungeon, signs: Signs) -> SignExplorer:
        """Return an explorer for `dungeon` whose arrays are views of this learner's, which fit any
        dungeon.
        """
        explorer = SignExplorer(dungeon, signs, self.regression, self.settings, self.rng)
        for name in ("clock", *EXPLORER_ARRAY_DTYPES):
            initial_array = explorer.arrays[name]
            explorer.arrays[name] = self.arrays[f"notes_{name}"][: initial_array.size].reshape(
                initial_array.shape
            )
        explorer.counters, explorer.total_reward = explorer.arrays["clock"], self.total_reward
        return explorer
