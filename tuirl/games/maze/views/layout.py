"""Render a scene as lines of text, either as a close-up or as an overview of a large maze."""

from collections.abc import Iterator
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import numpy as np

from tuirl.array_types import Floats, Ints
from tuirl.environments.maze.maze import GOAL, PIT, START, WALL
from tuirl.formatting import format_compact_number
from tuirl.gameplay.policy_view import NO_PREFERRED_ACTION
from tuirl.games.maze.controllers.scene import Mark, Scene
from tuirl.games.maze.views.camera import Camera
from tuirl.games.maze.views.tiles import (
    CELL_COLOURS,
    GLYPHS,
    HEAT_LEVEL_COUNT,
    NO_HEAT,
    PALETTE,
    Tile,
    get_heat_colour,
    render_tile,
)
from tuirl.ui.widgets.canvas import CellGrid, StyledLine

ValueRange = tuple[float, float] | None
"""The minimum and maximum state value in the heat map."""
COIN_MARK, PENALTY_MARK = Mark("$", "goal"), Mark("!", "danger")
HEAT_COLOURS = [get_heat_colour(heat) for heat in range(HEAT_LEVEL_COUNT)]


def _format_value(value: float, max_width: int) -> str:
    """Format `value` with at most two decimals, or return "" if it does not fit in `max_width`."""
    preferred_width = len(f"{value:.2f}") - (abs(value) < 1)
    return (
        format_compact_number(value, min(max_width, preferred_width)).replace("…", "")
        if value
        else "0"
    )


def render_close_up(
    scene: Scene, camera: Camera, *, should_show_action_values: bool, is_plain: bool
) -> tuple[list[StyledLine], ValueRange]:
    grid, value_range = _build_tiles(scene, camera, should_show_action_values)

    def update_tile(state: int, **fields: Any) -> None:
        if position := camera.get_tile_position(scene.maze, state):
            grid[position[0]][position[1]] = grid[position[0]][position[1]]._replace(**fields)

    for state in scene.route:
        update_tile(state, on_route=True)
    for state, mark in scene.marks.items():
        update_tile(state, mark=mark)
    for sprite in scene.sprites:
        cell_sprites = tuple(other[1:] for other in scene.sprites if other.state == sprite.state)
        update_tile(sprite.state, figures=cell_sprites)
    if scene.cursor is not None:
        update_tile(scene.cursor, cursor=True)
    return [line for row in grid for line in _render_row(row, camera, is_plain)], value_range


def _build_tiles(
    scene: Scene, camera: Camera, should_show_action_values: bool
) -> tuple[list[list[Tile]], ValueRange]:
    maze, states, policy_view = scene.maze, camera.get_visible_states(scene.maze), scene.policy_view
    values, arrows = np.full(states.shape, np.nan), np.full(states.shape, NO_PREFERRED_ACTION)
    if policy_view:
        values, arrows = policy_view.get_state_values(states), policy_view.get_best_actions(states)
    heat_levels, value_range = _compute_heat_levels(values)
    cells, wind, wall_tile = scene.cells, maze.wind or (0,) * maze.width, Tile(WALL)
    max_label_width = (
        camera.tile_size.width - 1
        if camera.tile_size.height > 1 and camera.tile_size.width > 3
        else 0
    )
    prizes = dict(maze.prizes)

    def build_tile(state: int, heat_level: int, arrow: int, value: float) -> Tile:
        if (cell := cells[state]) == WALL:
            return wall_tile
        row, column = divmod(state, maze.width)
        prize, label = (
            None,
            _format_value(value, max_label_width)
            if max_label_width and heat_level != NO_HEAT
            else "",
        )
        if cell in (GOAL, PIT) or state in prizes:
            reward = prizes.get(state, maze.goal if cell == GOAL else maze.pit)
            prize = (
                None if cell in (GOAL, PIT) else COIN_MARK if reward > maze.step else PENALTY_MARK
            )
            label = (
                f"{reward:+g}"
                if reward not in (maze.step, 0) and len(f"{reward:+g}") <= max_label_width
                else ""
            )
        action_labels: tuple[str, ...] = ()
        if should_show_action_values and policy_view and maze.mdp.decision_state_mask[state]:
            max_width = (camera.tile_size.width - 2) // 2
            action_labels = tuple(
                _format_value(action_value, max_width)
                for action_value in policy_view.get_action_values(state).values()
            )
        elif cell in (GOAL, PIT):
            heat_level = NO_HEAT
        return Tile(
            cell,
            (row + column) % 2 == 1,
            heat_level,
            arrow,
            label,
            wind[column],
            prize,
            action_labels,
        )

    columns = (array.tolist() for array in (states, heat_levels, arrows, values))
    return [
        [*map(build_tile, *line, strict=True)] for line in zip(*columns, strict=True)
    ], value_range


def _render_row(row: list[Tile], camera: Camera, is_plain: bool) -> Iterator[StyledLine]:
    for tile_lines in zip(
        *(render_tile(tile, *camera.tile_size, is_plain) for tile in row), strict=True
    ):
        runs = groupby(chain(*tile_lines), itemgetter(1))
        yield [("".join(map(itemgetter(0), run)), style) for style, run in runs]


def render_overview(
    scene: Scene, camera: Camera, *, is_plain: bool
) -> tuple[list[StyledLine], ValueRange]:
    """Render `scene` with one half-character pixel per block of cells.

    A pixel shows a decision state of its block if the block has one.
    """
    maze, zoom, width = scene.maze, camera.zoom, camera.column_count

    def get_pixel_index(state: Any) -> Any:
        return state // maze.width // zoom * width + state % maze.width // zoom

    sample_states, decision_states = (
        np.full(2 * camera.row_count * width, -1),
        np.flatnonzero(maze.mdp.decision_state_mask),
    )
    sample_states[get_pixel_index(decision_states)] = decision_states
    values = (
        scene.policy_view.get_state_values(sample_states)
        if scene.policy_view
        else np.full(sample_states.shape, np.nan)
    )
    heat_levels, value_range = _compute_heat_levels(np.where(sample_states < 0, np.nan, values))
    colours = [
        PALETTE["wall"]
        if state < 0
        else PALETTE["floor"]
        if heat_level == NO_HEAT
        else HEAT_COLOURS[heat_level]
        for state, heat_level in zip(sample_states.tolist(), heat_levels.tolist(), strict=True)
    ]
    path_colours = dict.fromkeys(scene.route, "text") | {
        state: mark.colour for state, mark in scene.marks.items()
    }
    pixel_colours = {
        get_pixel_index(state): PALETTE[colour] for state, colour in path_colours.items()
    }
    cells = CellGrid(width, camera.row_count)
    for y, x in np.ndindex(camera.row_count, width):
        upper, lower = 2 * y * width + x, (2 * y + 1) * width + x
        if is_plain:
            wall_bits = (sample_states[upper] < 0) + 2 * (sample_states[lower] < 0)
            glyph = "•" if upper in pixel_colours or lower in pixel_colours else " ▀▄█"[wall_bits]
            cells.rows[y][x] = glyph, ""
        else:
            upper_colour, lower_colour = (
                pixel_colours.get(pixel_index, colours[pixel_index])
                for pixel_index in (upper, lower)
            )
            cells.rows[y][x] = "▀", f"{upper_colour} on {lower_colour}"
    symbols = [
        (scene.cells.index(cell), GLYPHS[cell], CELL_COLOURS.get(cell, "text"))
        for cell in (START, GOAL)
    ]
    symbols += [
        (sprite.state, "@" if sprite.side == "you" else "●", sprite.side)
        for sprite in scene.sprites[::-1]
    ]
    symbols += [] if scene.cursor is None else [(scene.cursor, "+", "text")]
    for state, glyph, colour in symbols:
        if position := camera.get_tile_position(maze, state):
            cells.write_text(position[1], position[0], glyph, f"bold reverse {PALETTE[colour]}")
    return cells.to_lines(), value_range


def _compute_heat_levels(values: Floats) -> tuple[Ints, ValueRange]:
    has_value = ~np.isnan(values)
    heat_levels = np.full(values.shape, NO_HEAT)
    if not has_value.any():
        return heat_levels, None
    min_value, max_value = float(values[has_value].min()), float(values[has_value].max())
    heat_levels[has_value] = np.rint(
        (values[has_value] - min_value) / (max_value - min_value or 1) * (HEAT_LEVEL_COUNT - 1)
    )
    return heat_levels, (min_value, max_value)
