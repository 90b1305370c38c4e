"""Scripted tic-tac-toe players that simulate humans. They share no code with the learners."""

import random
from collections.abc import Callable

from tuirl import Agent

LINES = [{0, 1, 2}, {3, 4, 5}, {6, 7, 8}, {0, 3, 6}, {1, 4, 7}, {2, 5, 8}, {0, 4, 8}, {2, 4, 6}]
Player = Callable[[list[int]], int]


def _find_winning_cells(player_cells: set[int], free_cells: list[int]) -> list[int]:
    return [cell for cell in free_cells if any(line <= player_cells | {cell} for line in LINES)]


def _get_candidate_moves(moves: list[int], *, should_fork: bool) -> list[int]:
    free_cells = [cell for cell in range(9) if cell not in moves]
    player_cells, opponent_cells = (
        set(moves[len(moves) % 2 :: 2]),
        set(moves[1 - len(moves) % 2 :: 2]),
    )
    forking_cells = [
        cell
        for cell in free_cells
        if should_fork
        and len(
            _find_winning_cells(
                player_cells | {cell},
                [other_cell for other_cell in free_cells if other_cell != cell],
            )
        )
        > 1
    ]
    return (
        _find_winning_cells(player_cells, free_cells)
        or _find_winning_cells(opponent_cells, free_cells)
        or forking_cells
        or free_cells
    )


def create_blocking_player(seed: int) -> Player:
    rng = random.Random(seed)
    return lambda moves: rng.choice(_get_candidate_moves(moves, should_fork=False))


def create_forking_player(seed: int) -> Player:
    rng = random.Random(seed)
    return lambda moves: rng.choice(_get_candidate_moves(moves, should_fork=True))


def create_habitual_player(seed: int) -> Player:
    """Return a player that wins, blocks and forks, and otherwise follows a fixed cell
    preference.
    """
    cell_preferences = random.Random(seed).sample(range(9), 9)
    return lambda moves: min(
        _get_candidate_moves(moves, should_fork=True), key=cell_preferences.index
    )


PLAYER_FACTORIES = {
    "wins and blocks": create_blocking_player,
    "also forks": create_forking_player,
    "same habits": create_habitual_player,
}


def play_untrained_rival(
    player: Player, seed: int, game_count: int, *, should_learn: bool = True
) -> list[bool]:
    """Play `game_count` games against an untrained rival, and return whether it lost each one."""
    return play_games(
        Agent.create("tictactoe", seed=seed), player, game_count, should_learn=should_learn
    )


def play_games(
    rival: Agent, player: Player, game_count: int, *, should_learn: bool = True
) -> list[bool]:
    """Play `game_count` games with alternating first player, and return whether `rival`
    lost each.
    """
    losses = []
    for game_index in range(game_count):
        rival_index, moves, has_winner = 1 - game_index % 2, [], False
        while len(moves) < 9 and not has_winner:
            current_player = len(moves) % 2
            moves.append(rival.choose(moves) if current_player == rival_index else player(moves))
            has_winner = any(line <= set(moves[current_player::2]) for line in LINES)
        losses.append(has_winner and current_player != rival_index)
        if should_learn:
            rival.learn_from(moves, seat=rival_index)
    return losses
