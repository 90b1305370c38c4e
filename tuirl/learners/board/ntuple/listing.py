"""Export of a network's weights as human-readable table rows."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from tuirl.array_types import Array
from tuirl.environments.board.k_in_a_row import PLAYER_SYMBOLS, Board
from tuirl.learners.board.ntuple.features.threat_patterns import (
    COARSE_FIELD_COUNT,
    LEVEL_LABELS,
    STAGE_COUNT,
    build_threat_patterns,
    list_threat_types,
)
from tuirl.learners.board.ntuple.features.tuples import create_layout
from tuirl.learners.board.ntuple.network import build_tuple_index

MAX_ROWS = 20_000
COLUMNS = ("table", "cells", "pattern", "just_moved", "weight", "errors")


class WeightSection(NamedTuple):
    """The range of weights of one table, for one player or both."""

    offset: int
    size: int
    cells: str
    last_player: str
    format_pattern: Callable[[int], str]


def export_weight_table(board: Board, weights: Array, error_sums: Array) -> dict[str, list[object]]:
    """Return up to MAX_ROWS value weights with the largest `error_sums` as columns, by table."""
    updated_indices = np.flatnonzero(error_sums[: build_tuple_index(board)[1].end])
    selected_indices = np.sort(
        updated_indices[np.argsort(-error_sums[updated_indices], kind="stable")[:MAX_ROWS]]
    )
    rows = []
    for table_index, (offset, size, cells, last_player, format_pattern) in iterate_sections(board):
        for weight_index in selected_indices[
            (offset <= selected_indices) & (selected_indices < offset + size)
        ].tolist():
            rounded_values = (
                round(float(array[weight_index]), 5) for array in (weights, error_sums)
            )
            rows.append(
                (
                    table_index,
                    cells,
                    format_pattern(weight_index - offset),
                    last_player,
                    *rounded_values,
                )
            )
    return {name: [row[column_index] for row in rows] for column_index, name in enumerate(COLUMNS)}


def iterate_sections(board: Board) -> Iterator[tuple[int, WeightSection]]:
    (tuple_index, offsets), patterns, tables, offset = (
        build_tuple_index(board),
        build_threat_patterns(board),
        create_layout(board),
        0,
    )
    for table_index, table in enumerate(tables):
        cells = table.format_cells()
        for player_index, symbol in enumerate(PLAYER_SYMBOLS):
            yield (
                table_index,
                WeightSection(
                    player_index * tuple_index.weight_count + offset,
                    table.size,
                    cells,
                    symbol,
                    table.format_pattern,
                ),
            )
        offset += table.size

    type_names = [
        "+".join(LEVEL_LABELS[level] for level in threat_type)
        for threat_type in list_threat_types(board)
    ]
    count_labels = ["".join(map(str, counts)) for counts in np.ndindex(*patterns.count_caps + 1)]
    coarse_labels = sorted({label[:COARSE_FIELD_COUNT] for label in count_labels})
    pair_table_size = len(count_labels) * (len(count_labels) + 2)
    groups = (
        (
            "empty cell",
            offsets.cell,
            len(type_names) * (len(type_names) + 2),
            partial(format_pair_entry, type_names),
        ),
        (
            "column",
            offsets.column,
            len(patterns.column_increments),
            partial(format_column_entry, board.height),
        ),
        (
            "census",
            offsets.threat_counts[:, None],
            pair_table_size,
            partial(format_pair_entry, count_labels),
        ),
        (
            "census",
            offsets.threat_counts[:, None] + pair_table_size,
            len(coarse_labels) ** 2,
            partial(format_joint_entry, coarse_labels),
        ),
        (
            "empty cell",
            offsets.stage[:, None],
            2 * len(type_names) * STAGE_COUNT**2,
            partial(format_stage_entry, type_names),
        ),
    )
    for table_index, (name, group_offsets, size, format_pattern) in enumerate(groups, len(tables)):
        for offset in np.unique(group_offsets).tolist():
            player_indices, member_indices = np.nonzero(group_offsets == offset)
            location = (
                " ".join(map(str, member_indices))
                if board.has_gravity and group_offsets.shape[1] > 1
                else ""
            )
            symbol = PLAYER_SYMBOLS[player_indices[0]] if board.has_gravity else "either"
            yield (
                table_index,
                WeightSection(offset, size, f"{name} {location}".strip(), symbol, format_pattern),
            )


def format_pair_entry(names: list[str], index: int) -> str:
    """Format `index` into three consecutive tables: the mover's, the opponent's and the
    joint one.
    """
    section_index, name_index = divmod(index, len(names))
    if section_index < 2:
        return f"{('mover', 'other')[section_index]} {names[name_index]}"
    return format_joint_entry(names, index - 2 * len(names))


def format_joint_entry(names: list[str], index: int) -> str:
    return f"mover {names[index // len(names)]}, other {names[index % len(names)]}"


def format_stage_entry(names: list[str], index: int) -> str:
    stage, pair_index = divmod(index, 2 * len(names))
    return (
        f"{format_pair_entry(names, pair_index)} at stage "
        f"{stage // STAGE_COUNT}{stage % STAGE_COUNT}"
    )


def format_column_entry(height: int, index: int) -> str:
    """Format the column pattern `index` from the bottom up.

    `#` is a filled cell; `m`, `o` and `b` complete a line for the mover, the opponent or both.
    """
    symbols = (
        ".omb"[2 * (index >> height + row & 1) + (index >> row & 1)] for row in range(height)
    )
    return "".join(
        "#" if row < index >> 2 * height else symbol for row, symbol in enumerate(symbols)
    )
