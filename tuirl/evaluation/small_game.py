"""Exact evaluation of a policy in an enumerable game, over its whole game tree."""

from statistics import fmean

from tuirl.array_types import Bools
from tuirl.environments.board.two_player import DRAW, LOSS, PLAYER_INDICES
from tuirl.evaluation.base import Evaluation, EvaluationSummary, Evaluator
from tuirl.formatting import format_long_quantity
from tuirl.learners.board.tabular.learner import EnumerableGameLearner
from tuirl.solvers.games.minimax import (
    compute_max_score_against_random,
    compute_outcome_probabilities,
    compute_score_against_random,
    count_losing_lines,
    count_total_losing_lines,
    get_minimax_result,
)
from tuirl.solvers.games.opponents import BASELINE_DESCRIPTIONS, get_baseline_policy


class EnumerableGameEvaluator(Evaluator[EnumerableGameLearner]):
    """A policy is solved if it never loses a game that perfect play would not lose."""

    metric_name = "result v random"

    @property
    def min_interval_steps(self) -> int:
        return 1_000

    @property
    def is_fast(self) -> bool:
        return True

    def compute_score(self) -> tuple[float, bool]:
        environment, policy = self.learner.environment, self.learner.get_policy()
        return compute_score_against_random(environment, policy), False

    def compute_summary(self) -> EvaluationSummary:
        environment, policy = self.learner.environment, self.learner.get_policy()
        losing_line_count = count_total_losing_lines(environment, policy)
        return EvaluationSummary(
            compute_score_against_random(environment, policy),
            f"{format_long_quantity(losing_line_count, 'way')} to beat it"
            if losing_line_count
            else self._format_solved_summary(policy),
            solved=losing_line_count == 0,
            best=fmean(
                compute_max_score_against_random(environment, player_index)
                for player_index in PLAYER_INDICES
            ),
        )

    def _format_solved_summary(self, policy: Bools) -> str:
        """Return the summary of a solved `policy`: "unbeatable" only if perfect play is a draw."""
        environment = self.learner.environment
        win_rate = fmean(
            compute_outcome_probabilities(
                environment, policy, player_index, get_baseline_policy(environment, "random")
            ).wins
            for player_index in PLAYER_INDICES
        )
        label = "unbeatable" if get_minimax_result(environment, 0) == DRAW else "flawless"
        return f"{label}; {win_rate:.0%} v random"

    def evaluate(self) -> Evaluation:
        environment, policy = self.learner.environment, self.learner.get_policy()
        evaluation = Evaluation(
            self.compute_summary(), {"losing_lines": count_total_losing_lines(environment, policy)}
        )
        for player_index, player_name in enumerate(environment.player_names):
            losing_line_count = count_losing_lines(environment, policy, player_index)
            metrics = evaluation.facts[f"as_{player_name.lower()}"] = {
                "losing_lines": losing_line_count
            }
            is_forced_loss = get_minimax_result(environment, player_index) == LOSS
            qualifier = ", apart from those in which its opponent plays perfectly" * is_forced_loss
            count_text = format_long_quantity(losing_line_count, "losing line")
            evaluation.lines.append(f"As {player_name}: {count_text}{qualifier}")
            for opponent_name in BASELINE_DESCRIPTIONS:
                win_rate, loss_rate = probabilities = compute_outcome_probabilities(
                    environment,
                    policy,
                    player_index,
                    get_baseline_policy(environment, opponent_name),
                )
                metrics[opponent_name] = probabilities._asdict()
                evaluation.lines.append(
                    f"  against {opponent_name:<14} wins {win_rate:6.1%}  "
                    f" draws {abs(1 - win_rate - loss_rate):6.1%}"
                    f"   loses {loss_rate:6.1%}"
                )
        return evaluation
