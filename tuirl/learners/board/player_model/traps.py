"""Traps: of the moves with about equal value, prefer one that invites the human's mistake."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tuirl.environments.board.two_player import GameState
from tuirl.learners.board.base import BoardLearner
from tuirl.learners.board.player_model.model import (
    count_remembered_games,
    get_player_model,
)
from tuirl.learners.board.player_model.search import BeamSearch, Branches

MAX_LOGIT_LOSS = 0.4
"""The largest gap from a candidate to the best move. The gap in score is at most half of it."""
MAX_SCORE_LOSS = 0.25
"""The largest gap from the selected move's worst searched reply to that of any candidate."""
MIN_MISTAKE_SIZE, MIN_EXPECTED_GAIN = 0.25, 0.02
"""The score that a trap's likely reply must lose, and the trap's lead over another candidate."""
MIN_GAME_COUNT = 15
"""The remembered games before the model affects any move."""
MAX_CANDIDATES = 4


class Trap(NamedTuple):
    """A position in which the human's most probable reply is a mistake, by the learner's search."""

    likely_reply: int
    best_reply: int


class ModelChoice(NamedTuple):
    move: int
    trap: Trap | None = None
    has_searched: bool = False


def choose_with_model(
    learner: BoardLearner[Any], game: GameState[Any], search_seconds: float = 0.0
) -> ModelChoice:
    """Return the learner's move in `game` against the human whose games it remembers."""
    if (
        count_remembered_games(learner) < MIN_GAME_COUNT
        or not game.moves
        or learner.is_replaying_win(game)
        or not (model := get_player_model(learner))
    ):
        return ModelChoice(learner.choose_move(game, search_seconds=search_seconds).action)
    moves = list_candidate_moves(learner, game, search_seconds)
    if len(moves) == 1:
        return ModelChoice(moves[0])
    return select_candidate(moves, BeamSearch(learner, model).search_replies(game, moves))


def list_candidate_moves(
    learner: BoardLearner[Any], game: GameState[Any], search_seconds: float = 0.0
) -> list[int]:
    """Return the moves to search, best first. If any ends `game`, return only the best."""
    moves = learner.list_near_best_moves(game, search_seconds, MAX_LOGIT_LOSS)[:MAX_CANDIDATES]
    return moves[:1] if any(game.copy_with_moves(move).is_terminal for move in moves) else moves


def select_candidate(moves: Sequence[int], replies: Branches) -> ModelChoice:
    """Return the best expected score among the `moves` whose worst reply is within the bound.

    The choice is a trap only if the model separated it from another such move.
    """
    worst_scores = np.nanmin(replies.scores, axis=1)
    expected_scores = np.nansum(replies.weights * replies.scores, axis=1)
    is_allowed = worst_scores >= worst_scores.max() - MAX_SCORE_LOSS
    index = int(np.where(is_allowed, expected_scores, -1).argmax())
    scores, likely_index = replies.scores[index], replies.weights[index].argmax()
    is_trap = (
        expected_scores[index] > expected_scores[is_allowed].min() + MIN_EXPECTED_GAIN
        and scores[likely_index] >= worst_scores[index] + MIN_MISTAKE_SIZE
    )
    trap = Trap(*replies.moves[index, [likely_index, np.nanargmin(scores)]].tolist())
    return ModelChoice(moves[index], trap if is_trap else None, has_searched=True)
