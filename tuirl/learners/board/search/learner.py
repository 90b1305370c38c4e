"""The base class of learners that play by searching over a `ValueFunction`."""

import math

import numpy as np

from tuirl.array_types import Floats, Ints
from tuirl.environments.board.two_player import GameState, TwoPlayerGame
from tuirl.learners.base import ActionChoice
from tuirl.learners.board.exploits import update_position
from tuirl.learners.board.handicap import DifficultyLevel, sample_moves
from tuirl.learners.board.search.iterative_deepening import (
    ALL_MOVES_MARGIN,
    BEST_MOVE_MARGIN,
    compute_static_logits,
    extract_principal_variation,
    run_timed_search,
)
from tuirl.learners.board.search.training import SelfPlayLearner
from tuirl.learners.board.search.value_function import MASKED_LOGIT, MAX_LOGIT

MAX_VARIATION_LENGTH = 6


class SearchLearner[W: TwoPlayerGame](SelfPlayLearner[W]):
    """Adds timed search and difficulty levels to a learner that trains by self-play."""

    def compile_kernels(self) -> None:
        """Compile the evaluation, training and search kernels without modifying this learner."""
        learner = type(self)(self.environment, self.settings, np.random.default_rng(0))
        compute_static_logits(learner.create_value_function(), np.zeros((1, 0), np.int64))
        learner.run(0, 0)
        update_position(compiled=True)(
            learner.create_value_function(), np.zeros(1, np.int64), 0.0, 0.0
        )
        learner.search_best_moves(GameState(self.environment), math.ulp(0.0))

    def get_move_values(self, game: GameState[W]) -> dict[int, float]:
        return self.search_move_values(game, 0.0)

    def evaluate_sequences(self, sequences: Ints) -> Floats:
        return compute_static_logits(self.create_value_function(), sequences)

    def get_best_moves(self, game: GameState[W]) -> list[int]:
        return self.search_best_moves(game, 0.0)

    def search_move_values(self, game: GameState[W], search_seconds: float) -> dict[int, float]:
        logits = self._compute_move_logits(game, search_seconds, ALL_MOVES_MARGIN)
        return {
            move: convert_logit_to_score(logit)
            for move, logit in enumerate(logits)
            if logit > MASKED_LOGIT
        }

    def search_best_moves(self, game: GameState[W], search_seconds: float) -> list[int]:
        logits = self._compute_move_logits(game, search_seconds, BEST_MOVE_MARGIN)
        # Compare logits, because values near 0 or 1 round to false ties.
        return np.flatnonzero(logits == logits.max()).tolist()

    def list_near_best_moves(
        self, game: GameState[W], search_seconds: float, logit_margin: float
    ) -> list[int]:
        logits = self._compute_move_logits(game, search_seconds, logit_margin + BEST_MOVE_MARGIN)
        moves = np.lexsort((self.rng.random(len(logits)), -logits))
        if abs(logits.max()) > MAX_LOGIT:  # The search has proved the result.
            return [int(moves[0])]
        return [int(move) for move in moves[logits[moves] >= logits.max() - logit_margin]]

    def choose_move_at_level(self, game: GameState[W], level: DifficultyLevel) -> ActionChoice:
        logits = self._compute_move_logits(game, level.search_seconds, BEST_MOVE_MARGIN)
        return ActionChoice(int(sample_moves(logits[None], level.temperature, self.rng)[0]), False)

    def get_principal_variation(self, game: GameState[W], search_seconds: float = 0.0) -> list[int]:
        """Return up to MAX_VARIATION_LENGTH moves in which both players play the best move."""
        variation: list[int] = []
        if search_seconds > 0 and not game.is_terminal:
            moves = np.array(game.moves, np.int64)
            search = run_timed_search(
                self.create_value_function(), moves, search_seconds, BEST_MOVE_MARGIN
            )
            variation = extract_principal_variation(search, MAX_VARIATION_LENGTH)
        while (
            len(variation) < MAX_VARIATION_LENGTH
            and not game.copy_with_moves(*variation).is_terminal
        ):
            variation.append(self.get_best_moves(game.copy_with_moves(*variation))[0])
        return variation

    def _compute_move_logits(
        self, game: GameState[W], search_seconds: float, root_margin: float
    ) -> Floats:
        value_function, moves = self.create_value_function(), np.array(game.moves, np.int64)
        if search_seconds > 0:
            search = run_timed_search(value_function, moves, search_seconds, root_margin)
            return search.completed_root_values
        logits: Floats = compute_static_logits(value_function, moves[None], should_compile=False)[0]
        return logits


def convert_logit_to_score(logit: float) -> float:
    return (1 + math.tanh(logit)) / 2
