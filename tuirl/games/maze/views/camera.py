"""The visible region of a maze and the size of its tiles."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from textual.geometry import Size

from tuirl.array_types import Ints
from tuirl.environments.maze.maze import Maze


class Camera(NamedTuple):
    """A viewport, measured in tiles.

    A tile is one cell, or in the overview a block of `zoom` by 2 × `zoom` cells.
    """

    tile_size: Size
    column_count: int
    row_count: int
    left: int = 0
    top: int = 0
    zoom: int = 0

    @classmethod
    def fit_maze(
        cls, maze: Maze, available_size: Size, tile_sizes: Sequence[tuple[int, int]]
    ) -> Camera:
        """Return a camera with the first of `tile_sizes` at which `maze` fits in `available_size`.

        If none fits, use the last size and show part of the maze.
        """
        for width, height in tile_sizes:
            if (
                maze.width * width <= available_size.width
                and maze.height * height <= available_size.height
            ):
                break
        column_count, row_count = (
            min(maze.width, available_size.width // width),
            min(maze.height, available_size.height // height),
        )
        return cls(Size(width, height), max(1, column_count), max(1, row_count))

    @classmethod
    def create_overview(cls, maze: Maze, available_size: Size) -> Camera:
        zoom = math.ceil(
            max(maze.width / available_size.width, maze.height / (2 * available_size.height))
        )
        column_count, row_count = math.ceil(maze.width / zoom), math.ceil(maze.height / (2 * zoom))
        return cls(Size(1, 1), column_count, row_count, zoom=zoom)

    def is_maze_fully_visible(self, maze: Maze) -> bool:
        return bool(self.zoom) or (self.column_count, self.row_count) == (maze.width, maze.height)

    def scroll_to_state(self, maze: Maze, state: int, previous_camera: Camera) -> Camera:
        """Return a camera scrolled minimally from `previous_camera` to show `state` with a
        margin.
        """
        row, column = divmod(state, maze.width)
        return self._replace(
            left=_compute_scroll_offset(
                previous_camera.left, self.column_count, maze.width, column
            ),
            top=_compute_scroll_offset(previous_camera.top, self.row_count, maze.height, row),
        )

    def get_visible_states(self, maze: Maze) -> Ints:
        """Return the visible states as an array indexed by row and column."""
        rows = np.arange(self.top, self.top + self.row_count)[:, None]
        return rows * maze.width + np.arange(self.left, self.left + self.column_count)

    def get_tile_position(self, maze: Maze, state: int) -> tuple[int, int] | None:
        row, column = divmod(state, maze.width)
        if self.zoom:
            return row // (2 * self.zoom), column // self.zoom
        row, column = row - self.top, column - self.left
        return (
            (row, column) if 0 <= row < self.row_count and 0 <= column < self.column_count else None
        )

    def get_state_at(self, maze: Maze, x: int, y: int) -> int | None:
        """Return the state at offset (`x`, `y`) from the viewport's top-left corner, or None if
        outside.
        """
        row, column = y // self.tile_size.height, x // self.tile_size.width
        if not (0 <= row < self.row_count and 0 <= column < self.column_count):
            return None
        if self.zoom:
            return 2 * row * self.zoom * maze.width + column * self.zoom
        return (row + self.top) * maze.width + column + self.left


def _compute_scroll_offset(
    offset: int, visible_count: int, total_count: int, focus_index: int
) -> int:
    margin = visible_count // 3
    offset = min(max(offset, focus_index + margin + 1 - visible_count), focus_index - margin)
    return max(0, min(offset, total_count - visible_count))
