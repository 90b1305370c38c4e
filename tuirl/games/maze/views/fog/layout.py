"""Render a fog scene as framed lines of text, at the largest tile size that fits."""

from itertools import chain

from textual.geometry import Offset, Size

from tuirl.games.maze.controllers.fog.scene import FogScene
from tuirl.games.maze.views.fog.tiles import APPEARANCES, GOAL_APPEARANCE, FogTile, render_tile
from tuirl.games.maze.views.tiles import TileStyler
from tuirl.ui.widgets.canvas import StyledLine


def fit_scene(scene: FogScene, size: Size) -> tuple[Offset, Size]:
    """Return the first tile's position and the tile size that center `scene` in `size`."""
    column_count = scene.layout.width
    row_count = len(scene.grounds) // column_count
    max_width = max(1, (size.width - 2) // column_count)
    height = max(1, min((size.height - 2) // row_count, (2 * max_width + 1) // 3))
    width = min(max_width, 2 * height + 1)
    x, y = (size.width - width * column_count) // 2, (size.height - height * row_count) // 2
    return Offset(max(1, x), max(1, y)), Size(width, height)


def render_scene(scene: FogScene, size: Size, is_plain: bool) -> list[StyledLine]:
    (origin, tile_size), column_count = fit_scene(scene, size), scene.layout.width
    tiles = [
        render_tile(_build_tile(scene, cell), *tile_size, is_plain)
        for cell in range(len(scene.grounds))
    ]
    margin, style = " " * (origin.x - 1), TileStyler("", is_plain)("wall")
    inner_width = tile_size.width * column_count
    return [
        *([] for _ in range(origin.y - 1)),
        [(f"{margin}▗{'▄' * inner_width}▖", style)],
        *(
            [(f"{margin}▐", style), *chain(*tile_lines), ("▌", style)]
            for offset in range(0, len(tiles), column_count)
            for tile_lines in zip(*tiles[offset : offset + column_count], strict=True)
        ),
        [(f"{margin}▝{'▀' * inner_width}▘", style)],
    ]


def _build_tile(scene: FogScene, cell: int) -> FogTile:
    return FogTile(
        GOAL_APPEARANCE if cell == scene.layout.goal else APPEARANCES[scene.grounds[cell]],
        cell == scene.layout.start,
        cell in scene.dimmed_cells,
        scene.marks.get(cell),
        scene.labels.get(cell, ""),
        tuple(sprite._replace(state=0) for sprite in scene.sprites if sprite.state == cell),
    )
