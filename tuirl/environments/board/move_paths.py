"""Identify the moves of any game with a grid by the cells that they change."""

from collections import Counter
from string import ascii_lowercase
from typing import Any

import numpy as np

from tuirl.array_types import Ints
from tuirl.environments.board.two_player import GameState, TwoPlayerGame

type CellPath = tuple[int, ...]


def format_column(column: int) -> str:
    """Return the letter of `column`: `a` to `z`, and then `aa`, `ab`..."""
    quotient, remainder = divmod(column, len(ascii_lowercase))
    return (format_column(quotient - 1) if quotient else "") + ascii_lowercase[remainder]


def list_changed_cells(before: Ints, after: Ints, player_index: int) -> CellPath:
    """Return the cells that a move of `player_index` changed, in the order of selection.

    The order is: the cell that a piece left, cells that were filled, and then captures.
    """
    was_own, is_own, was_empty = before == player_index + 1, after == player_index + 1, before == 0
    ranks = np.select([was_own, was_empty & is_own, was_empty, is_own], [0, 1, 2, 3], 4)
    cells = np.flatnonzero(before != after)
    return tuple(cells[ranks[cells].argsort(kind="stable")].tolist())


def count_required_cells(cells: Ints, changed_cells: CellPath, player_index: int) -> int:
    """Return 2 for a move from one of `cells` to another, and otherwise 1."""
    return 2 if changed_cells and cells[changed_cells[0]] == player_index + 1 else 1


def find_target_cell(
    environment: TwoPlayerGame, state: Ints, player_index: int, move: int
) -> int | None:
    """Return the cell that the legal `move` fills or moves to, or None if it changes no cell."""
    cells = environment.get_cells(state)
    next_cells = environment.get_cells(environment.apply_action(state, move, player_index))
    path = list_changed_cells(cells, next_cells, player_index)
    return path[: count_required_cells(cells, path, player_index)][-1] if path else None


def compute_move_changes(game: GameState[Any]) -> dict[int, CellPath]:
    """Return `list_changed_cells` for each legal move of `game`."""
    environment, player_index = game.environment, game.current_player
    before = environment.get_cells(game.state)
    return {
        move: list_changed_cells(
            before,
            environment.get_cells(environment.apply_action(game.state, move, player_index)),
            player_index,
        )
        for move in game.get_legal_actions()
    }


def compute_move_paths(game: GameState[Any], changes: dict[int, CellPath]) -> dict[int, CellPath]:
    """Return, for each legal move, the shortest prefix of its `changes` that no other move shares.

    The path of a piece that moves includes its destination. A move without such a prefix keeps all
    its changes, so the path of a pass is empty.
    """
    cells = game.environment.get_cells(game.state)
    prefix_counts = Counter(
        path[:length] for path in changes.values() for length in range(1, len(path) + 1)
    )

    def shorten_path(path: CellPath) -> CellPath:
        min_length = count_required_cells(cells, path, game.current_player)
        prefixes = (path[:length] for length in range(min_length, len(path)))
        return next((prefix for prefix in prefixes if prefix_counts[prefix] == 1), path)

    return {move: shorten_path(path) for move, path in changes.items()}
