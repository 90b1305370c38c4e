"""Evaluation of a co-op companion by the team's gold in held-out runs."""

from collections.abc import Iterable

import numpy as np

from tuirl.array_types import Floats
from tuirl.environments.dungeon.coop.floor import MAX_DEPTH
from tuirl.environments.dungeon.coop.partner import Partner, PlanningPartner
from tuirl.environments.dungeon.coop.run import FLOOR_COUNT, LIVES_PER_FLOOR, TIERS, Run
from tuirl.evaluation.base import Evaluation, EvaluationSummary, Evaluator
from tuirl.evaluation.statistics import compute_margin_of_error
from tuirl.learners.dungeon.coop.learner import TRAINING_SEEDS, Teammate
from tuirl.learners.dungeon.coop.model import Model

HELD_OUT_SEEDS = range(TRAINING_SEEDS.stop, TRAINING_SEEDS.stop + 200)


def compute_team_gold(
    learner: Teammate,
    model: Model,
    partner: Partner,
    seeds: Iterable[int] = HELD_OUT_SEEDS,
    tier: int = 1,
) -> Floats:
    """Return the final gold of the run with each of `seeds`. Each starts from a copy of `model`."""
    gold = []
    for seed in seeds:
        team = learner.create_team(Run(seed, tier), model.copy())
        team.play(partner)
        gold.append(team.run.gold)
    return np.array(gold, float)


class TeamGoldEvaluator(Evaluator[Teammate]):
    metric_name = "team gold"
    is_exact = False

    @property
    def min_interval_steps(self) -> int:
        return 10 * FLOOR_COUNT * LIVES_PER_FLOOR * MAX_DEPTH

    def compute_summary(self) -> EvaluationSummary:
        return self.evaluate().strength

    def evaluate(self) -> Evaluation:
        gold = compute_team_gold(self.learner, self.learner.model, PlanningPartner.create())
        mean_gold, margin_of_error = float(gold.mean()), compute_margin_of_error(gold)
        win_rate = float((gold >= TIERS[1].goal).mean())
        metrics = {
            "team_gold": mean_gold,
            "interval": [mean_gold - margin_of_error, mean_gold + margin_of_error],
            "win_rate": win_rate,
            "runs": len(gold),
        }
        lines = [
            f"With a scripted partner, the team earns {mean_gold:,.0f} ± {margin_of_error:,.0f} "
            f"gold a run (95% interval, over {len(gold)} runs that it has never seen).",
            f"It wins {win_rate:.0%} of them at tier 1.",
        ]
        summary = EvaluationSummary(
            mean_gold, f"team gold: {mean_gold:,.0f} a run", margin=float(margin_of_error)
        )
        return Evaluation(summary, metrics, lines)
