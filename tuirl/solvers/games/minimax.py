"""Exact evaluation of enumerable games by backward induction.

A policy is a boolean mask of the moves that a player may select, indexed by position and move.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from tuirl.array_types import Bools, Floats
from tuirl.environments.board.positions import PositionTable, enumerate_positions
from tuirl.environments.board.two_player import DRAW, LOSS, PLAYER_INDICES, WIN, TwoPlayerGame

MAX_PATH_COUNT = 1e300
"""Counts of games saturate here. In a game that can repeat positions, they would overflow."""


def _iterate_plies_backward(table: PositionTable) -> Iterator[tuple[int, slice]]:
    """Yield the player to move and the slice of positions for each ply, from the last to ply 0."""
    for ply in reversed(range(len(table.ply_offsets) - 2)):
        yield ply % 2, slice(table.ply_offsets[ply], table.ply_offsets[ply + 1])


@cache
def _get_win_mask(environment: TwoPlayerGame, player_index: int) -> Bools:
    table = enumerate_positions(environment)
    return np.equal(table.results, np.where(table.last_player == player_index, WIN, LOSS))


@cache
def compute_minimax_values(environment: TwoPlayerGame) -> Floats:
    """Return each position's minimax value (1, 0.5 or 0) for the player who moved last."""
    table = enumerate_positions(environment)
    values = table.results.copy()
    for _, layer in _iterate_plies_backward(table):
        best_reply_values = np.where(
            table.legal_mask[layer], values[table.next_positions[layer]], 0
        ).max(axis=1)
        values[layer] = np.where(table.is_terminal[layer], values[layer], 1 - best_reply_values)
    return values


def get_minimax_result(environment: TwoPlayerGame, player_index: int) -> float:
    """Return the result for `player_index` when both players play optimally."""
    second_player_value = float(compute_minimax_values(environment)[0])
    return second_player_value if player_index else 1 - second_player_value


def _sum_winning_path_weights(
    environment: TwoPlayerGame,
    player_index: int,
    player_weights: Floats | Bools,
    opponent_weights: Floats | Bools,
    winner: int,
) -> Floats:
    """Return, per position, the sum over paths that `winner` wins of their move weights'
    product.
    """
    table, totals = (
        enumerate_positions(environment),
        _get_win_mask(environment, winner).astype(np.float64),
    )
    for current_player, layer in _iterate_plies_backward(table):
        weights = player_weights if current_player == player_index else opponent_weights
        totals[layer] += np.einsum("ij,ij->i", weights[layer], totals[table.next_positions[layer]])
        totals[layer] = np.minimum(totals[layer], MAX_PATH_COUNT)
    return totals


def count_losing_lines(
    environment: TwoPlayerGame, policy: Bools, player_index: int, opening: Sequence[int] = ()
) -> int:
    """Count the avoidable losses of `policy` as `player_index` in games that begin with `opening`.

    The count covers every opponent move and every tied move of `policy`. If the minimax result for
    `player_index` is a loss, games in which the opponent plays optimally are excluded.
    """
    table = enumerate_positions(environment)
    *opening_positions, start_position = table.get_trajectory(opening)

    opening_moves = [*zip(opening_positions, opening, strict=True)]
    if not all(policy[move] for move in opening_moves[player_index::2]):
        return 0
    counts = _sum_winning_path_weights(
        environment, player_index, policy, table.legal_mask, 1 - player_index
    )
    is_mistake = table.legal_mask & (
        compute_minimax_values(environment)[table.next_positions] != WIN
    )
    if get_minimax_result(environment, player_index) != LOSS or any(
        is_mistake[move] for move in opening_moves[1 - player_index :: 2]
    ):
        return int(counts[start_position])
    # Subtracting the games without a mistake from `counts` would cancel in floating point.
    avoidable_counts = np.zeros_like(counts)
    for current_player, layer in _iterate_plies_backward(table):
        successors = table.next_positions[layer]
        if current_player == player_index:
            terms = policy[layer] * avoidable_counts[successors]
        else:
            terms = np.where(
                is_mistake[layer],
                counts[successors],
                table.legal_mask[layer] * avoidable_counts[successors],
            )
        avoidable_counts[layer] = np.minimum(terms.sum(axis=1), MAX_PATH_COUNT)
    return int(avoidable_counts[start_position])


def count_total_losing_lines(environment: TwoPlayerGame, policy: Bools) -> int:
    """Count the losing lines of `policy` as both players. Zero means that it solves the game."""
    return sum(
        count_losing_lines(environment, policy, player_index) for player_index in PLAYER_INDICES
    )


class OutcomeProbabilities(NamedTuple):
    wins: float
    loses: float

    @property
    def expected_score(self) -> float:
        """The expected result, where a win counts 1 and a draw 0.5."""
        return (1 + self.wins - self.loses) / 2


def compute_outcome_probabilities(
    environment: TwoPlayerGame, policy: Bools | Floats, player_index: int, opponent: Bools
) -> OutcomeProbabilities:
    """Return the win and loss probabilities of `policy` as `player_index` against `opponent`.

    Both players sample uniformly from the moves in their masks. `policy` may instead hold move
    probabilities.
    """
    ones = np.ones(environment.action_count)
    player_weights, opponent_weights = (
        mask / np.maximum(1, mask @ ones)[:, None] for mask in (policy, opponent)
    )
    return OutcomeProbabilities(
        *(
            float(
                _sum_winning_path_weights(
                    environment, player_index, player_weights, opponent_weights, winner
                )[0]
            )
            for winner in (player_index, 1 - player_index)
        )
    )


def compute_score_against_random(environment: TwoPlayerGame, policy: Bools) -> float:
    """Return the expected score of `policy` against a random opponent, averaged over both sides.

    Learning curves call this too often to use the slower `compute_outcome_probabilities`.
    """
    table, ones = enumerate_positions(environment), np.ones(environment.action_count)
    first_player_values = (
        np.where(table.last_player == 0, table.results, 1 - table.results) * table.is_terminal
    )
    values = (
        first_player_values,
        first_player_values.copy(),
    )  # Player 0's values, for each side of `policy`.
    for current_player, layer in _iterate_plies_backward(table):
        for player_index, value in enumerate(values):
            move_weights = (policy if current_player == player_index else table.legal_mask)[
                layer
            ].astype(float)
            total = np.einsum("ij,ij->i", move_weights, value[table.next_positions[layer]])
            value[layer] += total / np.maximum(1, move_weights @ ones)
    return float(values[0][0] + 1 - values[1][0]) / 2


def compute_best_response_values(
    environment: TwoPlayerGame,
    allowed_mask: Bools,
    player_index: int,
    opponent: Bools,
    draw_value: float = DRAW,
) -> Floats:
    """Return, per position, the best expected score against `opponent` within `allowed_mask`.

    With a `draw_value` of 0, the score is the probability of a win.
    """
    table = enumerate_positions(environment)
    values = np.select(
        [_get_win_mask(environment, player_index), _get_win_mask(environment, 1 - player_index)],
        [WIN, LOSS],
        draw_value,
    )
    for current_player, layer in _iterate_plies_backward(table):
        move_mask = (allowed_mask if current_player == player_index else opponent)[layer]
        move_values = np.where(move_mask, values[table.next_positions[layer]], 0)
        average = move_values.sum(axis=1) / np.maximum(1, move_mask.sum(axis=1))
        backed_up_values = move_values.max(axis=1) if current_player == player_index else average
        values[layer] = np.where(table.is_terminal[layer], values[layer], backed_up_values)
    return values


@cache
def compute_max_score_against_random(environment: TwoPlayerGame, player_index: int) -> float:
    legal_mask = enumerate_positions(environment).legal_mask
    return float(compute_best_response_values(environment, legal_mask, player_index, legal_mask)[0])


def compute_opening_values(environment: TwoPlayerGame) -> dict[int, float]:
    """Return the minimax value of each legal first move."""
    table = enumerate_positions(environment)
    moves = np.flatnonzero(table.legal_mask[0]).tolist()
    return {
        move: float(compute_minimax_values(environment)[table.next_positions[0, move]])
        for move in moves
    }
