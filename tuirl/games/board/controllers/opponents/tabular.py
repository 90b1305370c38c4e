"""The opponent in an enumerable game, where ratings, hints and statistics are computed exactly."""

from collections.abc import Callable
from functools import cached_property, partial
from statistics import fmean
from typing import Any

import numpy as np

from tuirl.agents.agent import Agent
from tuirl.array_types import Bools, Floats
from tuirl.environments.board.two_player import DRAW, LOSS, PLAYER_INDICES, WIN, GameState
from tuirl.evaluation.elo import compute_performance_rating
from tuirl.formatting import format_quantity
from tuirl.gameplay.commands import MenuOption
from tuirl.gameplay.profile.store import PlayerStore
from tuirl.games.board.controllers.analysis import get_exact_move_values
from tuirl.games.board.controllers.opponents.base import (
    PAST_GENERATION_KEY,
    Hint,
    Opponent,
    OpponentRating,
    OpponentTrainer,
    TrainingProgress,
    WinningOpening,
)
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.board.tabular.learner import EnumerableGameLearner
from tuirl.solvers.games.minimax import (
    compute_best_response_values,
    compute_minimax_values,
    compute_outcome_probabilities,
    count_losing_lines,
    count_total_losing_lines,
)
from tuirl.solvers.games.opponents import BASELINE_DESCRIPTIONS, get_baseline_policy

MAX_LINES_FOR_OPENINGS = 60
"""Winning openings are suggested only when at most this many losing lines remain."""
SHORT_SIGHTED_RATING = 600
"""The rating assigned to the fixed player that takes immediate wins and blocks immediate
threats.
"""
CALIBRATION_ITERATION_COUNT = 10
"""The bisection steps that find the mistake probability for a rating."""
SELF_PLAY_BATCH_SIZE = 50
LEVEL_GAME_COUNTS = {"Beginner": 50, "Casual": 200, "Sharp": 800, "Unbeatable": 50_000}
"""The total training games that define each level in an enumerable game."""


class EnumerableOpponent(Opponent):
    """An opponent whose generation is the number of games that the human has won against it.

    Wins against the rating of an earlier generation are excluded.
    """

    is_synchronous = is_exact = True
    random_opening_plies = 0
    fixed_player_descriptions = BASELINE_DESCRIPTIONS
    learner: EnumerableGameLearner

    def __init__(self, agent: Agent, store: PlayerStore) -> None:
        super().__init__(agent, store)
        self._generation = self._count_losses()
        self._mistake_probability = 0.0
        """The probability of a move by `_untrained_policy` instead of a greedy one."""
        self.untrained_rating = self._compute_rating(self._untrained_policy)
        self._progress: TrainingProgress | None = None
        self._is_cancelled = False

    @property
    def generation(self) -> int:
        return self._generation

    @property
    def can_set_traps(self) -> bool:
        """Whether the game is solved. Until then, ratings and clues assume random tie-breaking."""
        return self.losing_line_count == 0 and self.past_generation is None

    @property
    def progress(self) -> TrainingProgress | None:
        return self._progress

    def get_level_options(self, trainer: OpponentTrainer) -> list[MenuOption]:
        remaining_counts = {
            name: game_count - self.agent.episodes for name, game_count in LEVEL_GAME_COUNTS.items()
        }
        return [
            MenuOption(
                f"Skip ahead to {name}",
                f"it plays itself {format_quantity(game_count, 'time')} first",
                partial(trainer.start_self_play, partial(self.run_self_play, game_count)),
            )
            for name, game_count in remaining_counts.items()
            if game_count > 0 and self.losing_line_count
        ] + self.get_past_generation_options(trainer)

    def measure_rating(self, human_rating: float) -> Callable[[], None]:
        environment, policy = self.learner.environment, self.learner.get_policy()
        rating = full_strength_rating = self._compute_rating(policy)
        past_generation, mistake_probability = self.requested_past_generation, 0.0
        if past_generation is not None:
            past_rating = self.get_past_rating(past_generation).rating
            mistake_probability = self._calibrate_mistakes(policy, past_rating)
            rating = self._compute_rating(self._mix_policy(policy, mistake_probability))
        legal_mask = self.learner.position_table.legal_mask
        win_probabilities = [
            compute_best_response_values(environment, legal_mask, player_index, policy, LOSS)
            for player_index in PLAYER_INDICES
        ]
        losing_line_count = count_total_losing_lines(environment, policy)
        openings = (
            [self._find_best_opening(player_index) for player_index in PLAYER_INDICES]
            if 0 < losing_line_count <= MAX_LINES_FOR_OPENINGS
            else []
        )

        def apply_rating() -> None:
            self.current_rating, self.losing_line_count = (
                OpponentRating(rating, rating, past_generation is not None),
                losing_line_count,
            )
            self.winning_openings = sorted(
                (opening for opening in openings if opening.line_count),
                key=lambda opening: -opening.line_count,
            )
            self.past_generation, self._mistake_probability = past_generation, mistake_probability
            self.human_win_probabilities, self._generation = win_probabilities, self._count_losses()
            self.record_rating(self._generation, full_strength_rating)

        return apply_rating

    def choose_move(self, game: GameState[Any], is_full_strength: bool) -> int:
        rng, mistake_probability = self.learner.rng, self._mistake_probability
        if mistake_probability and not is_full_strength and rng.random() < mistake_probability:
            position = self.learner.position_table.get_position_index(game.moves)
            return int(rng.choice(np.flatnonzero(self._untrained_policy[position])))
        return super().choose_move(game, is_full_strength)

    def _count_losses(self) -> int:
        logs = self.store.list_games(agent_id=self.agent.id, result=1)
        practice_count = sum(PAST_GENERATION_KEY in log.setup for log in logs)
        return self.store.get_tally(agent_id=self.agent.id).won - practice_count

    @cached_property
    def _untrained_policy(self) -> Bools:
        """The policy that takes an immediate win, and otherwise moves at random."""
        table = self.learner.position_table
        return table.get_greedy_mask((table.results == WIN).astype(float))

    def _mix_policy(self, policy: Bools, mistake_probability: float) -> Floats:
        """Return the move probabilities of `policy` mixed with `_untrained_policy`."""
        greedy, untrained = (
            mask / np.maximum(1, mask.sum(axis=1, keepdims=True))
            for mask in (policy, self._untrained_policy)
        )
        probabilities: Floats = greedy + mistake_probability * (untrained - greedy)
        return probabilities

    def _calibrate_mistakes(self, policy: Bools, rating: int) -> float:
        """Return the mistake probability that brings `policy` nearest to `rating`."""
        low, high = 0.0, 1.0
        for _ in range(CALIBRATION_ITERATION_COUNT):
            middle = (low + high) / 2
            is_stronger = self._compute_rating(self._mix_policy(policy, middle)) > rating
            low, high = (middle, high) if is_stronger else (low, middle)
        return low

    def _compute_rating(self, policy: Bools | Floats) -> int:
        environment = self.learner.environment
        baseline = get_baseline_policy(environment, "short-sighted")
        score = fmean(
            compute_outcome_probabilities(
                environment, policy, player_index, baseline
            ).expected_score
            for player_index in PLAYER_INDICES
        )
        return compute_performance_rating(score, SHORT_SIGHTED_RATING)

    def _find_best_opening(self, player_index: int) -> WinningOpening:
        """Return the opening with the most winning lines for a human who plays as
        `player_index`.
        """
        environment, policy = self.learner.environment, self.learner.get_policy()
        prefixes = (
            [[move] for move in self.learner.get_best_moves(GameState(environment))]
            if player_index
            else [[]]
        )
        openings = [
            [*prefix, move]
            for prefix in prefixes
            for move in GameState(environment, prefix).get_legal_actions()
        ]
        candidates = (
            WinningOpening(
                player_index,
                opening,
                count_losing_lines(environment, policy, 1 - player_index, opening),
            )
            for opening in openings
        )
        return max(candidates, key=lambda candidate: candidate.line_count)

    def compute_hint(self, game: GameState[Any]) -> Hint:
        """Return the move that best exploits the opponent's policy, preferring a non-losing move
        that can win.
        """
        table = self.learner.position_table
        move, result = self._find_best_response(
            game, table.get_greedy_mask(compute_minimax_values(game.environment).clip(0, DRAW))
        )
        if result > DRAW:
            return Hint(move, "from there you can beat your rival")
        risky_move, risky_result = self._find_best_response(game, table.legal_mask)
        if risky_result > DRAW:
            return Hint(risky_move, "it is risky, but your rival may go wrong")
        return Hint(move, "it holds the draw" if result == DRAW else "it is your best chance")

    def _find_best_response(self, game: GameState[Any], allowed_mask: Bools) -> tuple[int, float]:
        """Return the move in `allowed_mask` with the best expected result against the opponent, and
        that result.
        """
        table, policy = self.learner.position_table, self.learner.get_policy()
        position = table.get_position_index(game.moves)
        results = compute_best_response_values(
            game.environment, allowed_mask, game.current_player, policy
        )[table.next_positions[position]]
        move = int(np.where(allowed_mask[position], results, -1).argmax())
        return move, round(float(results[move]), 9)

    def search_move_values(self, game: GameState[Any], seconds: float) -> dict[int, float]:
        return get_exact_move_values(game)

    def run_self_play(self, game_count: int) -> int:
        """Train on up to `game_count` self-play games and return the number played.

        The loop runs in pure Python to avoid the compilation delay.
        """
        played_count, self._is_cancelled = 0, False
        try:
            while played_count < game_count and not self._is_cancelled:
                self._progress = TrainingProgress(played_count / game_count, played_count)
                self.learner.run(
                    NO_LIMIT, min(SELF_PLAY_BATCH_SIZE, game_count - played_count), compiled=False
                )
                played_count = min(game_count, played_count + SELF_PLAY_BATCH_SIZE)
        finally:
            self._progress = None
        return played_count

    def cancel_training(self) -> None:
        self._is_cancelled = True
