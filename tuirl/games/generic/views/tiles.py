"""Tile rendering of an MDP, using one of its grids or a row-major layout of its states."""

import math

import numpy as np
from textual.geometry import Size

from tuirl.environments.finite.grid import WALL, Grid
from tuirl.environments.finite.mdp import MdpEnvironment
from tuirl.formatting import format_compact_number
from tuirl.gameplay.policy_view import NO_PREFERRED_ACTION
from tuirl.games.generic.controllers.mdp import Scene
from tuirl.ui.widgets.canvas import CellGrid, StyledLine

MIN_TILE_WIDTH, MIN_VALUE_TILE_WIDTH, MAX_TILE_WIDTH = 2, 4, 13
"""Tile widths in character cells. A value is drawn only from `MIN_VALUE_TILE_WIDTH` up."""
MARKER_GLYPHS = {
    "G": ("★", "bold $text-warning"),
    "H": ("◯", "bold $text-error"),
    "C": ("▒", "$text-error"),
}
MUTED_STYLE = "$text-muted"


def get_grids(environment: MdpEnvironment) -> list[Grid]:
    state_count = environment.mdp.state_count
    column_count = math.isqrt(state_count - 1) + 1
    indices = np.arange(math.ceil(state_count / column_count) * column_count).reshape(
        -1, column_count
    )
    return environment.grids or [Grid(np.where(indices < state_count, indices, -1))]


def render_tiles(scene: Scene, grids: list[Grid], size: Size) -> list[StyledLine]:
    """Render the grid in `grids` that contains `scene.state`, cropped to the page that fits
    `size`.
    """
    grid = next((candidate for candidate in grids if scene.state in candidate.states), grids[0])
    cells, (row_count, column_count) = CellGrid(*size), grid.states.shape
    margin = max(map(len, grid.row_labels), default=-1) + 1
    top = bool(grid.title) + bool(grid.column_labels)
    available_width, available_height = size.width - margin, size.height - top
    width = max(MIN_TILE_WIDTH, min(MAX_TILE_WIDTH, available_width // column_count))
    height = max(1, min(width // 2, available_height // row_count))
    current_cell = [*np.argwhere(grid.states == scene.state).tolist(), (0, 0)][0]
    rows = _get_page_range(current_cell[0], available_height // height, row_count)
    columns = _get_page_range(current_cell[1], available_width // width, column_count)
    left = margin + max(0, available_width - len(columns) * width) // 2
    top += max(0, available_height - len(rows) * height) // 2

    states = grid.states[np.ix_(rows, columns)]
    actions, values = np.full(states.shape, NO_PREFERRED_ACTION), np.full(states.shape, np.nan)
    if scene.policy:
        actions = np.where(states < 0, NO_PREFERRED_ACTION, scene.policy.get_best_actions(states))
        values = np.where(states < 0, np.nan, scene.policy.get_state_values(states))
    defined_values = values[~np.isnan(values)]
    low, span = (
        (defined_values.min(), np.ptp(defined_values) or 1.0) if defined_values.size else (0.0, 1.0)
    )

    cells.write_centered(top - 1 - bool(grid.column_labels), grid.title, "bold")
    for x, column in enumerate(columns) if grid.column_labels else ():
        cells.write_text(
            left + x * width, top - 1, f"{grid.column_labels[column]:^{width}}", MUTED_STYLE
        )
    for y, row in enumerate(rows):
        text_y = top + y * height + (height - 1) // 2
        if grid.row_labels:
            cells.write_text(
                left - margin, text_y, grid.row_labels[row].rjust(margin - 1), MUTED_STYLE
            )
        for x, column in enumerate(columns):
            state, value, tile_x = states[y, x], values[y, x], left + x * width
            marker = grid.markers[row][column].strip() if grid.markers else ""
            if state < 0 and not marker:
                continue
            intensity = 0 if np.isnan(value) else 8 + 6 * round(7 * (value - low) / span)
            background = (
                f"on $primary {intensity}%"
                if intensity
                else f"on $foreground {4 + 3 * ((x + y) % 2)}%"
            )
            fill = ("█" * width, "$foreground 45%") if marker == WALL else (" " * width, background)
            for y_offset in range(height):
                cells.write_text(tile_x, top + y * height + y_offset, *fill)
            if marker == WALL:
                continue
            glyph, style = MARKER_GLYPHS.get(marker, (marker, "bold"))
            if actions[y, x] != NO_PREFERRED_ACTION:
                glyph += scene.environment.action_symbols[actions[y, x]]
            if state == scene.state:
                glyph, style = f"@{glyph[-1:]}", "bold reverse $text-accent"
            centre_x = tile_x + width // 2
            cells.write_centered(
                text_y,
                glyph[:width] or "·",
                f"{style if glyph else MUTED_STYLE} {background}",
                centre_x,
            )
            if intensity and height > 1 and width >= MIN_VALUE_TILE_WIDTH:
                cells.write_centered(
                    text_y + 1, format_compact_number(value, width - 1), background, centre_x
                )
    return cells.to_lines()


def _get_page_range(index: int, page_size: int, total_count: int) -> range:
    length = max(1, min(page_size, total_count))
    start = min(index // length * length, total_count - length)
    return range(start, start + length)
