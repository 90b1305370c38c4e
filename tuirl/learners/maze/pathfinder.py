"""The pathfinder: a ground model that persists across mazes, and a plan for the current one.

An episode is all heats of one maze. The reward is minus the time in seconds.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn, TypedDict

import numpy as np

from tuirl.array_types import Array
from tuirl.environments.maze.fog import ground as g
from tuirl.environments.maze.fog.course import Course
from tuirl.environments.maze.fog.environment import AnyMaze
from tuirl.environments.maze.fog.generator import HEIGHT, WIDTH, generate_level_course
from tuirl.environments.maze.fog.runner import GRIP_COUNT, LAST_HEAT, MAX_HEAT_SECONDS, Runner
from tuirl.errors import UsageError
from tuirl.formatting import format_short_quantity
from tuirl.jit.records import view_as_record
from tuirl.learners.base import NO_LIMIT, Learner, validate_range
from tuirl.learners.maze.model import GroundModel
from tuirl.learners.maze.navigator import Navigator, record_steps, take_step
from tuirl.learners.maze.planner import MAX_VALUE, Planner

TRAINING_SEEDS = range(10**9, 10**15)
"""Disjoint from the seeds of races and of evaluation."""
CELL_COUNT = WIDTH * HEIGHT
STUDY_MAZE_COUNT = 3
"""The number of mazes in which the learner trains after losing a race."""


class Curriculum(TypedDict):
    level: int
    seed: int
    """With `level`, the current training maze. `level` is 0 before the first."""
    max_raced_level: int
    """Training stays at or below this level, so that later ground is new; 0 before any race."""


class RaceRecord(NamedTuple):
    """The learner's side of a race against a human, as JSON values."""

    level: int
    seed: int
    heat_actions: Sequence[Sequence[int]]
    is_lost: bool


class Pathfinder(Learner[AnyMaze]):
    _cached_course: tuple[tuple[int, int], Course] | None = None

    def create_arrays(self) -> dict[str, Array]:
        return {
            "curriculum": np.zeros(3, np.int64),
            **GroundModel.create_empty()._asdict(),
            **Runner.create_arrays(CELL_COUNT),
            **Planner.create_arrays(CELL_COUNT),
        }

    def validate_arrays(self) -> None:
        super().validate_arrays()
        curriculum, state = self.curriculum, self.create_navigator().planner.runner.state
        for name, values, maximum in (
            ("model", np.concatenate([array.ravel() for array in self.model]), 2**56),
            ("curriculum", [curriculum["level"], curriculum["max_raced_level"]], g.LEVEL_COUNT),
            ("grounds", self.arrays["grounds"], g.UNSEEN),
            ("roll_counts", self.arrays["roll_counts"], 2**32),
            ("entries", self.arrays["entries"], CELL_COUNT - 1),
            ("values", np.abs(self.arrays["values"]), 10 * MAX_VALUE),
            ("state", self.arrays["state"], 2**32),
            ("state", [state["cell"], state["origin"], state["entry_count"]], CELL_COUNT - 1),
            ("state", state["grip_count"], GRIP_COUNT),
            ("state", state["heat"], LAST_HEAT),
        ):
            validate_range(name, values, 0, maximum)

    @property
    def model(self) -> GroundModel:
        return GroundModel(*(self.arrays[name] for name in GroundModel._fields))

    @property
    def curriculum(self) -> Curriculum:
        return view_as_record(Curriculum, self.arrays["curriculum"])

    @property
    def max_training_level(self) -> int:
        return int(self.curriculum["max_raced_level"]) or g.LEVEL_COUNT

    @property
    def course(self) -> Course:
        """The current training maze."""
        key = int(np.clip(self.curriculum["level"], 1, g.LEVEL_COUNT)), int(self.curriculum["seed"])
        cached_course = self._cached_course
        if not cached_course or cached_course[0] != key:
            cached_course = self._cached_course = key, generate_level_course(*key)
        return cached_course[1]

    def create_navigator(self) -> Navigator:
        """Return a navigator for the training maze that views this learner's arrays."""
        runner = Runner.from_arrays(self.course.layout, self.arrays)
        navigator = Navigator.create(
            self.model, runner, self.settings["curiosity"], self.curriculum["seed"]
        )
        planner = navigator.planner._replace(
            values=self.arrays["values"], arrival_values=self.arrays["arrival_values"]
        )
        return navigator._replace(planner=planner)

    def start_heat_if_due(self) -> Navigator:
        """Start the next heat or maze if the current heat is over, and return the navigator."""
        navigator = self.create_navigator()
        runner = navigator.planner.runner
        is_maze_over = runner.is_heat_over() and runner.state["heat"] == LAST_HEAT
        if is_maze_over or not self.curriculum["level"]:
            return self._enter_maze(int(self.rng.integers(1, self.max_training_level + 1)))
        if runner.is_heat_over():
            self.course.start_heat(runner, runner.state["heat"] + 1)
        return navigator

    def run(self, max_steps: int, max_episodes: int, *, compiled: bool = True) -> None:
        stop_step, stop_episode = self.steps + max_steps, self.episodes + max_episodes
        record_steps(self.course, self.create_navigator(), 0, compiled=compiled)
        while self.steps < stop_step and self.episodes < stop_episode:
            navigator = self.start_heat_if_due()
            runner, step_limit = navigator.planner.runner, stop_step - self.steps
            self.total_reward += runner.state["seconds"]
            steps = record_steps(
                self.course, navigator, min(step_limit, MAX_HEAT_SECONDS), compiled=compiled
            )
            self.total_reward -= runner.state["seconds"]
            is_maze_over = runner.is_heat_over() and runner.state["heat"] == LAST_HEAT
            self.counters += len(steps), int(is_maze_over)

    def learn_from_race(self, record: RaceRecord, *, compiled: bool = True) -> None:
        """Update the model from the learner's own steps in `record`; if it lost, also train."""
        course = generate_level_course(record.level, record.seed)
        navigator = Navigator.create(self.model, runner := course.create_runner(), 0, 0)
        for heat, actions in enumerate(record.heat_actions):
            course.start_heat(runner, heat)
            for action in actions:
                take_step(course, navigator, action)
            self.total_reward -= runner.state["seconds"]
        self.counters += runner.state["move_count"], 1
        self.curriculum["max_raced_level"] = max(self.curriculum["max_raced_level"], record.level)
        for _ in range(STUDY_MAZE_COUNT if record.is_lost else 0):
            self._enter_maze(record.level)
            self.run(NO_LIMIT, 1, compiled=compiled)

    @property
    def training_summary(self) -> str:
        return (
            f"{format_short_quantity(self.episodes, 'maze')} · "
            f"{format_short_quantity(self.steps, 'step')}"
        )

    def export_table(self) -> dict[str, list[object]]:
        rules, grounds = g.Rules.create_plain(), [*g.GROUNDS]
        self.model.estimate_rules(rules, 0.0)
        columns = {
            "visits": self.model.effect_counts.sum(axis=1),
            "delay": rules.delays,
            "slip": rules.slip_probabilities,
            **dict(zip(g.EFFECT_NAMES, rules.effect_probabilities.T, strict=True)),
        }
        return {
            "ground": [ground.name for ground in g.GROUNDS.values()],
            **{name: column[grounds].tolist() for name, column in columns.items()},
        }

    def get_greedy_actions(self, *_: Any) -> NoReturn:
        raise UsageError("maze:any has no fixed states; use train, evaluate or tuirl watch")

    apply_one_step_update = get_greedy_actions

    def _enter_maze(self, level: int) -> Navigator:
        self.curriculum["level"] = level
        self.curriculum["seed"] = int(self.rng.integers(TRAINING_SEEDS.start, TRAINING_SEEDS.stop))
        for name, array in (
            Runner.create_arrays(CELL_COUNT) | Planner.create_arrays(CELL_COUNT)
        ).items():
            self.arrays[name][...] = array
        navigator = self.create_navigator()
        self.course.start_race(navigator.planner.runner)
        return navigator
