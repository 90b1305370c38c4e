"""Refutations of a human's past wins: the moves that the agent now plays instead."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tuirl.environments.board.positions import enumerate_positions
from tuirl.environments.board.two_player import LOSS, GameState
from tuirl.formatting import format_quantity
from tuirl.learners.base import Learner
from tuirl.learners.board.base import BoardLearner
from tuirl.solvers.games.minimax import compute_minimax_values

MAX_REVIEWED_WINS = 30
MAX_REVIEWED_TURNS = 10
"""On a large k-in-a-row board, the number of the agent's final turns that are re-evaluated."""
MIN_VALUE_GAIN = 0.05
MIN_REFUTATION_VALUE = 0.15
"""On a large board, a refutation needs this estimated value and a gain of `MIN_VALUE_GAIN`."""


@dataclass(frozen=True)
class Refutation:
    """The move `now` that replaces the move `was` of a lost game.

    The field names are stored keys.
    """

    opening: list[int]
    """The moves that precede the replaced move."""
    was: int
    now: int


@dataclass(frozen=True)
class ReviewedWin:
    game: int
    """The game's number in the agent's replay buffer, which also counts retries."""
    answer: Refutation | None
    words: str
    """A sentence that describes the refutation or its absence."""


def find_refutation(learner: BoardLearner[Any], lost_game: GameState[Any]) -> Refutation | None:
    """Return a move that `learner` now prefers to one in `lost_game` and that avoids the same loss.

    In an enumerable game, the old move must be a forced loss and none of the greedy moves may be.
    Failing that, it suffices that every greedy move blocks the winning move. On a large board,
    the new move must be the only greedy move.
    """
    assert lost_game.winner is not None
    states = lost_game.get_state_history()[1 - lost_game.winner : -1 : 2]
    if states and lost_game.environment.is_enumerable:
        exact_refutations = filter(
            None, (_find_exact_refutation(learner, lost_game, state) for state in reversed(states))
        )
        return next(exact_refutations, None) or _find_blocking_refutation(
            learner, lost_game, states[-1]
        )
    regrets = []
    # Without threats to block, a game is usually decided long before its end.
    for state in states[-MAX_REVIEWED_TURNS * lost_game.environment.has_threats :]:
        values, old_move = learner.get_move_values(state), lost_game.moves[len(state.moves)]
        if (best_value := max(values.values())) >= MIN_REFUTATION_VALUE and best_value - values[
            old_move
        ] >= MIN_VALUE_GAIN:
            regrets.append((best_value - values[old_move], state, old_move))
    for _, state, old_move in sorted(regrets, key=lambda regret: -regret[0]):
        new_move, *tied_moves = learner.get_best_moves(state)
        if tied_moves or new_move == old_move:
            continue
        if not _can_win_by_replay(
            learner, state.copy_with_moves(new_move), lost_game.moves[len(state.moves) + 1 :: 2]
        ):
            return Refutation(state.moves, old_move, new_move)
    return None


def _find_exact_refutation(
    learner: BoardLearner[Any], lost_game: GameState[Any], state: GameState[Any]
) -> Refutation | None:
    table = enumerate_positions(lost_game.environment)
    results = compute_minimax_values(lost_game.environment)[
        table.next_positions[table.get_position_index(state.moves)]
    ]
    old_move, greedy_moves = lost_game.moves[len(state.moves)], learner.get_best_moves(state)
    is_refuted = results[old_move] == LOSS < results[greedy_moves].min()
    return Refutation(state.moves, old_move, greedy_moves[0]) if is_refuted else None


def _find_blocking_refutation(
    learner: BoardLearner[Any], lost_game: GameState[Any], state: GameState[Any]
) -> Refutation | None:
    old_move, greedy_moves = lost_game.moves[len(state.moves)], learner.get_best_moves(state)
    is_blocked = not any(map(state.is_losing_move, greedy_moves))
    return Refutation(state.moves, old_move, greedy_moves[0]) if is_blocked else None


def _can_win_by_replay(learner: BoardLearner[Any], game: GameState[Any], moves: list[int]) -> bool:
    """Return whether the player to move can win by replaying `moves` against `learner`."""
    player_index = game.current_player
    for move in moves:
        if game.is_terminal or game.get_winning_moves() or move not in game.get_legal_actions():
            break
        if not (game := game.copy_with_moves(move)).is_terminal:
            game.apply_action(learner.get_best_moves(game)[0])
    return game.winner == player_index or bool(game.get_winning_moves())


def review_human_wins(learner: Learner[Any]) -> list[ReviewedWin]:
    """Return the latest human wins in the replay buffer of `learner`, newest first."""
    if not (isinstance(learner, BoardLearner) and learner.replay_buffer):
        return []
    wins, format_move = [], learner.environment.format_move
    for game in [
        stored_game
        for stored_game in learner.replay_buffer.get_games()
        if stored_game.points == LOSS
    ][-MAX_REVIEWED_WINS:]:
        description = "it has found no answer yet"
        if refutation := find_refutation(learner, GameState(learner.environment, game.moves)):
            move_number = len(refutation.opening) + 1
            description = (
                f"on move {move_number} it now takes {format_move(refutation.now)}, "
                f"not {format_move(refutation.was)}"
            )
        wins.append(ReviewedWin(game.number, refutation, description))
    return wins[::-1]


def format_refutation_summary(wins: list[ReviewedWin]) -> str:
    """Return a summary such as `9 of your 11 wins no longer work`, or "" if `wins` is empty."""
    refuted_count = sum(win.answer is not None for win in wins)
    if len(wins) < 2:
        return ("Your win no longer works" if refuted_count else "Your win may still work") * len(
            wins
        )
    wins_text = (
        f"your {'last ' * (len(wins) == MAX_REVIEWED_WINS)}{format_quantity(len(wins), 'win')}"
    )
    if not refuted_count:
        return f"It has no answer yet to {wins_text}"
    return f"{refuted_count} of {wins_text} no longer work{'s' * (refuted_count == 1)}"


def format_refutation_report(
    wins: list[ReviewedWin], max_refutations: int, game_labels: Mapping[int, str] | None = None
) -> list[str]:
    """Return the summary line and one line for each of the newest `max_refutations` refutations.

    `game_labels` maps `ReviewedWin.game` to the game's name on the screen.
    """
    labels = {win.game: f"game {win.game}" for win in wins} | {**(game_labels or {})}
    refutation_lines = [
        f"  {labels[win.game].capitalize()}: {win.words}." for win in wins if win.answer
    ]
    overflow_lines = [f"  And {len(refutation_lines) - max_refutations} more."] * (
        len(refutation_lines) > max_refutations
    )
    return (
        [
            f"{format_refutation_summary(wins)}.",
            *refutation_lines[:max_refutations],
            *overflow_lines,
        ]
        if wins
        else []
    )
