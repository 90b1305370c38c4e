"""Train an agent on a finished game, and find what it changed that explains the result."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from tuirl.environments.board.tactics import create_tactics
from tuirl.environments.board.two_player import LOSS, GameState
from tuirl.evaluation.refutations import MAX_REVIEWED_TURNS, Refutation
from tuirl.games.board.controllers.analysis import get_exact_move_values
from tuirl.learners.base import UpdateDescription
from tuirl.learners.board.base import BoardLearner

MIN_REPORTED_VALUE_CHANGE = 0.01


class ValueChange(NamedTuple):
    ply: int
    before: float
    after: float


@dataclass(frozen=True)
class LearningResult:
    game: GameState[Any]
    player_index: int
    """The agent's player index."""
    value_change: ValueChange | None = None
    """The change toward the result in the refuted move's value, or else the largest such change."""
    refutation: Refutation | None = None
    """The latest losing move that this update replaced with a provably better one."""
    has_tied_moves: bool = False
    """Whether `refutation.now` is one of several greedy moves."""
    self_play_game_count: int = 0
    """The self-play games of this update, which are included in the agent's episode count."""
    update: UpdateDescription | None = None


def learn_from_game(
    learner: BoardLearner[Any], game: GameState[Any], player_index: int
) -> LearningResult:
    """Train `learner` on the finished `game`, in which it was `player_index`."""
    positions = game.get_state_history()[player_index:-1:2][-MAX_REVIEWED_TURNS:]
    plies, score = [len(position.moves) for position in positions], game.get_score(player_index)

    def get_played_move_values() -> list[float]:
        return [
            learner.get_move_values(position)[game.moves[ply]]
            for ply, position in zip(plies, positions, strict=True)
        ]

    previous_values, previous_episode_count = get_played_move_values(), learner.episodes
    # A move from a search or a handicap may not have been greedy, so there is nothing to unlearn.
    greedy_positions = [
        position
        for ply, position in zip(plies, positions, strict=True)
        if score == LOSS and game.moves[ply] in learner.get_best_moves(position)
    ]
    update = learner.learn_from_game(game, player_index, ())
    refutation, has_tied_moves = None, False
    for position in reversed(greedy_positions):
        old_move, new_moves = game.moves[len(position.moves)], learner.get_best_moves(position)
        if _is_improvement(position, old_move, new_moves):
            refutation = Refutation(position.moves, old_move, new_moves[0])
            has_tied_moves = len(new_moves) > 1
            break
    changes = [
        change
        for change in map(
            ValueChange, plies, previous_values, get_played_move_values(), strict=True
        )
        if abs(score - change.before) - abs(score - change.after) >= MIN_REPORTED_VALUE_CHANGE
    ]
    refuted_ply = len(refutation.opening) if refutation else None
    value_change = max(
        changes,
        key=lambda change: (
            change.ply == refuted_ply,
            abs(change.after - change.before),
            change.ply,
        ),
        default=None,
    )
    self_play_game_count = max(0, learner.episodes - previous_episode_count - 1)
    return LearningResult(
        game, player_index, value_change, refutation, has_tied_moves, self_play_game_count, update
    )


def _is_improvement(position: GameState[Any], old_move: int, new_moves: list[int]) -> bool:
    """Return whether `old_move` loses by force in `position`, and none of `new_moves` does.

    On a large board, only losses to an immediate win or to a fork are detected.
    """
    exact_values = get_exact_move_values(position)

    def is_losing(move: int) -> bool:
        if exact_values:
            return exact_values[move] == LOSS
        game = position.copy_with_moves(move)
        return position.is_losing_move(move) or bool(
            create_tactics(game).list_fork_moves(game.current_player)
        )

    return is_losing(old_move) and not any(map(is_losing, new_moves))
