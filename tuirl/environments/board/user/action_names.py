"""Name the actions of a game with a grid, by recognising how its rules number them.

A numbering is accepted only if it agrees with every move of a sample of random games.
"""

import math
from collections.abc import Iterator, Sequence

from tuirl.environments.board.game import Game
from tuirl.environments.board.move_paths import (
    CellPath,
    count_required_cells,
    format_column,
    list_changed_cells,
)
from tuirl.environments.board.user.playouts import play_random_games

SAMPLE_GAME_COUNT = 40
COLUMN_STEP_NAMES = {-1: "left", 0: "straight", 1: "right"}

type Sample = set[tuple[int, CellPath]]
"""Actions, each with the cell that it filled, or the cells between which it moved a piece."""


def infer_action_names(rules: Game, shape: tuple[int, int]) -> dict[int, str]:
    """Return names such as `d3`, `column c`, `a2-a3` or `pass` for the recognised actions."""
    sample = _sample_paths(rules, math.prod(shape))
    changes = {(action, path) for action, path in sample if path}
    passes = {action for action, _ in sample} - {action for action, _ in changes}
    pass_names = dict.fromkeys(passes, "pass") if len(passes) == 1 else {}
    for offset in (0, 1):  # A pass may be the first action.
        shifted_changes = {(action - offset, path) for action, path in changes}
        for names in _iter_numberings(shifted_changes, shape, rules.action_count - offset):
            return dict(zip(range(offset, rules.action_count), names, strict=False)) | pass_names
    return pass_names


def _sample_paths(rules: Game, cell_count: int) -> Sample:
    moves = play_random_games(rules, SAMPLE_GAME_COUNT, seed=0)
    sample: Sample = set()
    for state, action, next_state in zip(
        moves.states, moves.actions, moves.next_states, strict=True
    ):
        cells, player_index = state[:cell_count], int(state[-1]) % 2
        path = list_changed_cells(cells, next_state[:cell_count], player_index)
        sample.add((int(action), path[: count_required_cells(cells, path, player_index)]))
    return sample


def _iter_numberings(
    sample: Sample, shape: tuple[int, int], action_count: int
) -> Iterator[Sequence[str]]:
    """Yield the names of actions 0, 1, 2... under each numbering that agrees with `sample`."""
    (row_count, column_count), cell_count = shape, math.prod(shape)
    cell_names = [
        f"{format_column(column)}{row_count - row}"
        for row in range(row_count)
        for column in range(column_count)
    ]
    if not sample:
        return
    if all(path[0] == action for action, path in sample):
        yield cell_names
    if all(path[0] % column_count == action for action, path in sample):
        yield [f"column {format_column(column)}" for column in range(column_count)]
    if all(path[0] // column_count == action for action, path in sample):
        yield [f"row {row_count - row}" for row in range(row_count)]
    if all(path == divmod(action, cell_count) for action, path in sample):
        yield [f"{source}-{target}" for source in cell_names for target in cell_names]
    variant_count = action_count // cell_count
    actions = range(variant_count * cell_count)
    for parts in (
        [divmod(action, variant_count) for action in actions],
        [divmod(action, cell_count)[::-1] for action in actions],
    ):
        if all(action in actions and path[0] == parts[action][0] for action, path in sample):
            steps: list[set[tuple[int, int]]] = [set() for _ in range(variant_count)]
            for action, path in sample:
                (row, column), (last_row, last_column) = (
                    divmod(path[index], column_count) for index in (0, -1)
                )
                steps[parts[action][1]].add((last_row - row, last_column - column))
            yield [
                _format_variant(cell, variant, steps, shape, cell_names) for cell, variant in parts
            ]


def _format_variant(
    cell: int,
    variant: int,
    steps: list[set[tuple[int, int]]],
    shape: tuple[int, int],
    cell_names: list[str],
) -> str:
    """Name an action of `cell`. `steps` has the row and column steps seen for each variant."""
    if all(len(options) == 1 for options in steps) and len(set().union(*steps)) == len(steps):
        ((row_step, column_step),) = steps[variant]
        row, column = cell // shape[1] + row_step, cell % shape[1] + column_step
        if 0 <= row < shape[0] and 0 <= column < shape[1]:
            return f"{cell_names[cell]}-{cell_names[row * shape[1] + column]}"
    # The row step may depend on the player, as for a pawn.
    column_steps = [sorted({column for _, column in options}) for options in steps]
    if sorted(column_steps) == [[step] for step in COLUMN_STEP_NAMES]:
        return f"{cell_names[cell]} {COLUMN_STEP_NAMES[column_steps[variant][0]]}"
    return f"{cell_names[cell]} option {variant + 1}"
