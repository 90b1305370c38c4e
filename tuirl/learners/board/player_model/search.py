"""Opponent-model beam search (Carmel and Markovitch, 1995), one batch of positions per ply.

With a model it is expectimax over the human's most probable moves. Without one it is minimax over
the moves that the learner rates highest, in a tree of the same shape.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tuirl.array_types import Array, Floats, Ints
from tuirl.environments.board.two_player import DRAW, GameState
from tuirl.learners.board.base import BoardLearner
from tuirl.learners.board.player_model.model import PlayerModel
from tuirl.learners.board.player_model.positions import Positions, get_positions
from tuirl.learners.board.search.value_function import MASKED_LOGIT, MAX_LOGIT, WIN_LOGIT

BEAM_WIDTHS = (4, 2, 2, 1, 1, 1, 1)
"""The moves searched at each ply after a candidate, beginning with the human's replies."""


class Branches(NamedTuple):
    """The searched moves of a batch of positions. Each array is by position and branch."""

    moves: Ints
    weights: Array
    """The probability of each move among the branches, if the model chose them."""
    scores: Floats
    """The learner's score after each move, or NaN where a position has fewer legal moves."""


class BeamSearch(NamedTuple):
    learner: BoardLearner[Any]
    model: PlayerModel | None

    def search_replies(self, game: GameState[Any], moves: Sequence[int]) -> Branches:
        """Return the human's replies to each of `moves`, none of which may end `game`."""
        histories = get_positions(game.environment, game.moves, [len(game.moves)]).histories
        sequences: Ints = np.array([game.moves], np.int64)
        rows = np.zeros(len(moves), np.int64)
        sequences, histories = self._apply_moves(sequences[rows], histories[rows], np.array(moves))
        return self._expand(sequences, histories, self.learner.evaluate_sequences(sequences), 0)

    def reduce_branches(self, branches: Branches, *, is_human_turn: bool) -> Floats:
        """Return the learner's score in each position of `branches`."""
        if is_human_turn and self.model:
            return np.asarray(np.nansum(branches.weights * branches.scores, axis=1))
        return np.asarray((np.fmin if is_human_turn else np.fmax).reduce(branches.scores, axis=1))

    def _evaluate(self, sequences: Ints, histories: Ints, depth: int) -> Floats:
        logits, is_human_turn = self.learner.evaluate_sequences(sequences), depth % 2 == 0
        best_logits = logits.max(axis=1)
        scores = _convert_logits(best_logits, is_human_turn)
        scores[best_logits == MASKED_LOGIT] = DRAW
        # The human may overlook an immediate win, but the learner does not.
        is_open = (best_logits > MASKED_LOGIT) & (is_human_turn | (best_logits < MAX_LOGIT))
        if depth < len(BEAM_WIDTHS) and is_open.any():
            branches = self._expand(sequences[is_open], histories[is_open], logits[is_open], depth)
            scores[is_open] = self.reduce_branches(branches, is_human_turn=is_human_turn)
        return scores

    def _expand(self, sequences: Ints, histories: Ints, logits: Floats, depth: int) -> Branches:
        is_human_turn, width = depth % 2 == 0, BEAM_WIDTHS[depth]
        probabilities, priorities = np.ones_like(logits), logits
        if is_human_turn and self.model:
            positions = Positions(histories, np.full(len(sequences), sequences.shape[1]))
            priorities = probabilities = self.model.predict(positions, logits)
            if depth == 0:  # The last branch is the strongest reply that the others omit.
                is_likely = (-probabilities).argsort().argsort() < width - 1
                is_likely &= logits > MASKED_LOGIT
                priorities = np.where(is_likely, 2 * WIN_LOGIT + probabilities, logits)
        moves = np.argsort(-priorities, kind="stable")[:, :width]
        move_logits = np.take_along_axis(logits, moves, axis=1)
        scores = np.where(
            move_logits > MASKED_LOGIT, _convert_logits(move_logits, is_human_turn), np.nan
        )
        rows, columns = np.nonzero(abs(move_logits) <= MAX_LOGIT)
        if len(rows):
            children = self._apply_moves(sequences[rows], histories[rows], moves[rows, columns])
            scores[rows, columns] = self._evaluate(*children, depth + 1)
        weights = np.take_along_axis(probabilities, moves, axis=1)
        return Branches(moves, weights / weights.sum(axis=1, keepdims=True), scores)

    def _apply_moves(self, sequences: Ints, histories: Ints, moves: Ints) -> tuple[Ints, Ints]:
        apply_action, player_index = self.learner.environment.apply_action, sequences.shape[1] % 2
        next_histories = np.roll(histories, 1, axis=1)
        for row, move in enumerate(moves.tolist()):
            next_histories[row, 0] = apply_action(histories[row, 0], move, player_index)
        return np.column_stack([sequences, moves]), next_histories


def _convert_logits(logits: Floats, is_human_turn: bool) -> Floats:
    """Return the learner's scores for the `logits` of the player to move."""
    scores: Floats = (1 + np.tanh(-logits if is_human_turn else logits)) / 2
    return scores
