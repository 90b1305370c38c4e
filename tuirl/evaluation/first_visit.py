"""Evaluation of a companion by its return in held-out dungeons."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from tuirl.array_types import Floats
from tuirl.environments.dungeon.dungeon import Dungeon
from tuirl.environments.dungeon.generator import generate_dungeon
from tuirl.environments.dungeon.signs import Signs, generate_signs
from tuirl.evaluation.base import Evaluation, EvaluationSummary, Evaluator
from tuirl.evaluation.statistics import compute_margin_of_error
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.dungeon.companion import TRAINING_SEEDS, Companion
from tuirl.learners.dungeon.sign_reader import SignExplorer
from tuirl.solvers.mdp.dp import solve_mdp

HELD_OUT_SEEDS = range(TRAINING_SEEDS.stop, TRAINING_SEEDS.stop + 200)


class EvaluationDungeon(NamedTuple):
    dungeon: Dungeon
    signs: Signs
    optimal_return: float
    """The expected return of the optimal policy in one episode."""

    @classmethod
    def from_dungeon(cls, dungeon: Dungeon) -> Self:
        return cls(dungeon, generate_signs(dungeon), solve_mdp(dungeon.mdp, gamma=1).start_value)


@cache
def generate_held_out_dungeons() -> list[EvaluationDungeon]:
    return [EvaluationDungeon.from_dungeon(generate_dungeon(seed)) for seed in HELD_OUT_SEEDS]


def compute_first_visit_ratios(
    companion: Companion, dungeons: Iterable[EvaluationDungeon]
) -> Floats:
    """Return the ratio of one expedition's return to the optimum for each of `dungeons`.

    `companion` is not modified.
    """
    regression, rng = (
        companion.compute_combined_regression(),
        np.random.Generator(np.random.SFC64(0)),
    )
    ratios = []
    for dungeon, signs, optimal_return in dungeons:
        reader = SignExplorer(dungeon, signs, regression, companion.settings, rng)
        reader.run(NO_LIMIT, dungeon.lives)
        ratios.append(reader.total_reward[0] / (optimal_return * dungeon.lives))
    return np.array(ratios)


class FirstVisitEvaluator(Evaluator[Companion]):
    metric_name = "first-visit share"
    is_exact = False
    max_curve_points = 10

    @property
    def min_interval_steps(self) -> int:
        return 72  # One expedition.

    def compute_summary(self) -> EvaluationSummary:
        return self.evaluate().strength

    def evaluate(self) -> Evaluation:
        ratios = compute_first_visit_ratios(self.learner, generate_held_out_dungeons())
        mean_ratio, margin_of_error = float(ratios.mean()), compute_margin_of_error(ratios)
        metrics = {
            "first_visit_share": mean_ratio,
            "interval": [mean_ratio - margin_of_error, mean_ratio + margin_of_error],
            "dungeons": len(ratios),
        }
        lines = [
            f"On a first visit it earns {mean_ratio:.1%} ± "
            f"{margin_of_error:.1%} of the best route's gold "
            f"(95% interval, over {len(ratios)} dungeons that it has never seen).",
            "",
            *map(str, self.learner.compute_combined_regression().compute_associations()),
        ]
        return Evaluation(
            EvaluationSummary(
                mean_ratio,
                f"first visit: {mean_ratio:.0%} of the best",
                margin=float(margin_of_error),
            ),
            metrics,
            lines,
        )
