"""The agent's analysis of one of its moves."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tuirl.environments.board.positions import enumerate_positions
from tuirl.environments.board.two_player import GameState
from tuirl.learners.board.base import BoardLearner
from tuirl.solvers.games.minimax import compute_minimax_values

MIN_VALUE_SPREAD = 0.02
"""Move values that differ by less than this are treated as tied."""


@dataclass(frozen=True)
class MoveAnalysis:
    previous_position: GameState[Any]
    """The game before `move`."""
    move: int
    move_values: dict[int, float]
    """The value of each legal move in `previous_position`, without search."""
    best_moves: list[int]
    reply_values: dict[int, float]
    """The agent's estimate of each human reply's value, from the human's perspective."""
    expected_line: list[int]
    """The expected continuation. Empty if `reply_values` differ by less than `MIN_VALUE_SPREAD`."""

    @classmethod
    def from_game(cls, learner: BoardLearner[Any], game: GameState[Any]) -> MoveAnalysis:
        """Analyse the last move of the unfinished `game` with `learner`."""
        previous_position, reply_values = (
            game.copy_at_ply(len(game.moves) - 1),
            learner.get_move_values(game),
        )
        has_preference = max(reply_values.values()) - min(reply_values.values()) >= MIN_VALUE_SPREAD
        expected_line = (
            learner.get_principal_variation(game)
            if has_preference or len(reply_values) == 1
            else []
        )
        move_values, best_moves = (
            learner.get_move_values(previous_position),
            learner.get_best_moves(previous_position),
        )
        return cls(
            previous_position, game.moves[-1], move_values, best_moves, reply_values, expected_line
        )

    @property
    def game(self) -> GameState[Any]:
        return self.previous_position.copy_with_moves(self.move)

    @property
    def expected_score(self) -> float:
        """The agent's expected score after the human's best reply."""
        return 1 - max(self.reply_values.values())


def find_preferred_move(values: Mapping[int, float]) -> int | None:
    """Return the move whose value leads by at least `MIN_VALUE_SPREAD`, or None for a tie."""
    best_value = max(values.values())
    moves = [move for move, value in values.items() if value > best_value - MIN_VALUE_SPREAD]
    return moves[0] if len(moves) == 1 else None


def get_exact_move_values(game: GameState[Any]) -> dict[int, float]:
    """Return each legal move's minimax value, or no values if `game` is not enumerable."""
    if not game.environment.is_enumerable:
        return {}
    table = enumerate_positions(game.environment)
    next_positions = table.next_positions[table.get_position_index(game.moves)]
    values = compute_minimax_values(game.environment)[next_positions]
    return {move: float(values[move]) for move in game.get_legal_actions()}
