"""The co-op companion's learner. A step is one door for each member, and an episode is a run."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from tuirl.array_types import Array
from tuirl.environments.dungeon.coop.environment import CoopDungeon
from tuirl.environments.dungeon.coop.floor import (
    MAX_DEPTH,
    ROOM_COUNT,
    ROOM_DEPTHS,
    SENSE_COUNT,
    SMELLS,
    SOUNDS,
)
from tuirl.environments.dungeon.coop.partner import PlanningPartner
from tuirl.environments.dungeon.coop.run import FLOOR_COUNT, LIVES_PER_FLOOR, TIERS, Run, RunArrays
from tuirl.learners.base import NO_LIMIT, Learner, validate_range
from tuirl.learners.dungeon.coop.model import HABIT_COUNT, WEIGHT, Model
from tuirl.learners.dungeon.coop.planner import Plan
from tuirl.learners.dungeon.coop.team import Move, Team

TRAINING_SEEDS = range(10**9, 10**15)
"""Disjoint from the seeds of random runs, daily runs and evaluation."""


class Teammate(Learner[CoopDungeon]):
    """Has one model of the dungeon, and separate habit weights for the human and for the scripted
    partner, so that training does not overwrite what it has learned about the human.
    """

    def create_arrays(self) -> dict[str, Array]:
        run = Run(self._sample_training_seed())
        return Model.create_empty()._asdict() | {
            "human_habit_weights": np.zeros(HABIT_COUNT),
            "human_sign_counts": np.zeros((2, SENSE_COUNT)),
            "run_seed": np.array([run.seed], np.int64),
            "run_party": run.arrays.party,
            "run_rooms": run.arrays.rooms,
            "run_scores": np.zeros(ROOM_COUNT),
        }

    def validate_arrays(self) -> None:
        super().validate_arrays()
        for name in Model._fields:
            if name != "habit_weights":
                validate_range(name, self.arrays[name][..., WEIGHT], 0, NO_LIMIT)
        run = self.create_training_team().run
        party, shared_map = run.party, run.shared_map
        member_rooms = [party["player_room"], party["companion_room"]]
        validate_range("run_party", member_rooms, 0, ROOM_DEPTHS.index(MAX_DEPTH) - 1)
        validate_range("run_party", [party["key_room"], party["vault_room"]], 0, ROOM_COUNT - 1)
        validate_range("run_party", party["floor_index"], 0, FLOOR_COUNT - 1)
        validate_range("run_party", party["lives"], 1, LIVES_PER_FLOOR)
        validate_range("run_party", party["orders"], 0, TIERS[1].orders_per_floor)
        validate_range("run_party", party["turn"], 0, LIVES_PER_FLOOR * MAX_DEPTH)
        validate_range("run_party", party["has_key"], 0, 1)
        validate_range("run_rooms", [shared_map.sounds, shared_map.smells], 0, SENSE_COUNT - 1)
        validate_range("run_rooms", shared_map.loot_counts, 0, LIVES_PER_FLOOR)
        if ROOM_DEPTHS[member_rooms[0]] != ROOM_DEPTHS[member_rooms[1]]:
            raise ValueError("run_party has its members at different depths")

    @property
    def model(self) -> Model:
        """A view of the model for play with the scripted partner."""
        return Model._make(self.arrays[name] for name in Model._fields)

    @property
    def human_model(self) -> Model:
        """A view of the model for play with the human."""
        return self.model._replace(habit_weights=self.arrays["human_habit_weights"])

    def create_team(self, run: Run, model: Model) -> Team:
        return Team(run, model, self.settings["habit_rate"])

    def create_training_team(self) -> Team:
        """Return the current training run, backed by this learner's arrays."""
        arrays = self.arrays
        run = Run(
            int(arrays["run_seed"][0]), 1, RunArrays(arrays["run_party"], arrays["run_rooms"])
        )
        plan = Plan.create_empty()._replace(scores=arrays["run_scores"])
        return Team(run, self.model, self.settings["habit_rate"], plan)

    def run(self, max_steps: int, max_episodes: int, *, compiled: bool = True) -> None:
        team, partner = self.create_training_team(), PlanningPartner.create()
        stop_step, stop_episode = self.steps + max_steps, self.episodes + max_episodes
        team.play(partner, 0, compiled=compiled)
        while self.steps < stop_step and self.episodes < stop_episode:
            step_count = team.play(partner, stop_step - self.steps, compiled=compiled)
            self.counters += step_count, team.run.is_over
            if team.run.is_over:
                self.total_reward += team.run.gold
                self.arrays["run_seed"][0] = team.run.seed = self._sample_training_seed()
                team.run.party["gold"] = 0
                team.run.enter_floor(0)

    def learn_from_run(self, run: Run, moves: Iterable[Move]) -> None:
        """Learn from the `moves` that were played with the human, from the start of `run`."""
        team = self.create_team(run, self.human_model)
        previous_sign_counts = team.model.sign_scores[..., WEIGHT].copy()
        step_count = sum(team.apply_move(move) is not None for move in moves)
        self.arrays["human_sign_counts"] += (
            team.model.sign_scores[..., WEIGHT] - previous_sign_counts
        )
        self.counters += step_count, 1
        self.total_reward += team.run.gold

    def export_table(self) -> dict[str, list[object]]:
        model, pairs = self.model, [*product(range(SENSE_COUNT), range(SENSE_COUNT))]
        return {
            "sound": [SOUNDS[sound] for sound, _ in pairs],
            "smell": [SMELLS[smell] for _, smell in pairs],
            "value": [model.predict_score(*pair) for pair in pairs],
            "visits": [*model.pair_scores[..., WEIGHT].astype(int).ravel().tolist()],
        }

    def _sample_training_seed(self) -> int:
        return int(self.rng.integers(TRAINING_SEEDS.start, TRAINING_SEEDS.stop))
