"""Evaluation of a pathfinder by the regret of a first run in held-out mazes."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from tuirl.array_types import Floats
from tuirl.environments.maze.fog.course import Course
from tuirl.environments.maze.fog.generator import generate_level_course
from tuirl.environments.maze.fog.ground import LEVEL_COUNT
from tuirl.environments.maze.fog.runner import LAST_HEAT
from tuirl.evaluation.base import Evaluation, EvaluationSummary, Evaluator
from tuirl.evaluation.statistics import compute_margin_of_error
from tuirl.learners.maze.descriptions import describe_model
from tuirl.learners.maze.model import GroundModel
from tuirl.learners.maze.navigator import Navigator, record_steps
from tuirl.learners.maze.pathfinder import TRAINING_SEEDS, Pathfinder
from tuirl.learners.maze.planner import Planner, plan_action

HELD_OUT_SEEDS = range(TRAINING_SEEDS.stop, TRAINING_SEEDS.stop + 200)
SOLUTION_TOLERANCE = 1e-6


class SolvedCourse(NamedTuple):
    """A maze with its optimal values, under the true rules and without fog."""

    course: Course
    planner: Planner

    @classmethod
    def solve(cls, course: Course, first_heat: int = LAST_HEAT) -> Self:
        planner = Planner.create(course.create_runner(first_heat, has_fog=False), course.rules)
        plan_action(compiled=True)(planner, SOLUTION_TOLERANCE, 0.0)
        return cls(course, planner)

    @property
    def optimal_seconds(self) -> float:
        """The expected total time of the solved heats under the optimal policy."""
        runner, start_values = self.planner.runner, self.planner.values[:, self.course.layout.start]
        later_heat_count = LAST_HEAT - runner.state["heat"]
        return float(start_values[runner.get_stage()] + later_heat_count * start_values[0])

    def compute_regrets(self, steps: Iterable[Iterable[int]]) -> list[float]:
        """Return the expected seconds lost by each of `steps`: a cell, a stage and an action.

        Their sum estimates the shortfall from the optimal return, without the noise of the rolls.
        """
        planner = self.planner
        return [
            float(planner.get_action_value(stage, cell, action) - planner.values[stage, cell])
            for cell, stage, action in steps
        ]


@cache
def generate_held_out_courses() -> list[SolvedCourse]:
    return [
        SolvedCourse.solve(generate_level_course(1 + seed % LEVEL_COUNT, seed))
        for seed in HELD_OUT_SEEDS
    ]


def compute_first_run_regrets(model: GroundModel, courses: Iterable[SolvedCourse]) -> Floats:
    """Return the regret of a single run in each of `courses`, each with a new copy of `model`."""
    regrets = []
    for index, solved in enumerate(courses):
        navigator = Navigator.create(model.copy(), solved.course.create_runner(LAST_HEAT), 0, index)
        steps = record_steps(solved.course, navigator)
        regrets.append(sum(solved.compute_regrets(steps.tolist())))
    return np.array(regrets)


class FirstRunEvaluator(Evaluator[Pathfinder]):
    metric_name = "first-run return above optimal"
    is_exact = False

    @property
    def min_interval_steps(self) -> int:
        return 200  # About three mazes.

    def compute_summary(self) -> EvaluationSummary:
        return self.evaluate().strength

    def evaluate(self) -> Evaluation:
        courses, model = generate_held_out_courses(), self.learner.model.copy()
        regrets = compute_first_run_regrets(model, courses)
        regret, margin_of_error = float(regrets.mean()), compute_margin_of_error(regrets)
        optimal_seconds = float(np.mean([solved.optimal_seconds for solved in courses]))
        metrics = {
            "first_run_regret": regret,
            "interval": [regret - margin_of_error, regret + margin_of_error],
            "optimal_return": -optimal_seconds,
            "mazes": len(regrets),
        }
        lines = [
            f"On a first run under fog it loses {regret:.1f} ± {margin_of_error:.1f} s to the "
            f"optimal policy, which sees the whole maze and takes {optimal_seconds:.1f} s "
            f"(95% interval, over {len(regrets)} mazes that it has never seen).",
            "",
            *describe_model(model),
        ]
        summary = EvaluationSummary(-regret, f"first run: loses {regret:.1f} s", best=0.0)
        return Evaluation(summary, metrics, lines)
