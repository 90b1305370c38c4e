"""Draws a whole maze outside a game."""

from textual.geometry import Size

from tuirl.games.maze.controllers.scene import Scene
from tuirl.games.maze.views.camera import Camera
from tuirl.games.maze.views.layout import render_close_up, render_overview
from tuirl.games.maze.views.tiles import TILE_SIZES, TileStyler
from tuirl.ui.widgets.canvas import StyledLine


def render_preview(scene: Scene, size: Size, is_plain: bool) -> list[StyledLine]:
    inner_size = Size(max(1, size.width - 2), max(1, size.height - 2))
    camera = Camera.fit_maze(scene.maze, inner_size, TILE_SIZES)
    if camera.is_maze_fully_visible(scene.maze):
        lines, _ = render_close_up(
            scene, camera, should_show_action_values=False, is_plain=is_plain
        )
    else:
        camera = Camera.create_overview(scene.maze, inner_size)
        lines, _ = render_overview(scene, camera, is_plain=is_plain)
    width, style = camera.column_count * camera.tile_size.width, TileStyler("", is_plain)("wall")
    margin = " " * ((inner_size.width - width) // 2)
    return [
        *([] for _ in range((inner_size.height - len(lines)) // 2)),
        [(f"{margin}▗{'▄' * width}▖", style)],
        *([(f"{margin}▐", style), *line, ("▌", style)] for line in lines),
        [(f"{margin}▝{'▀' * width}▘", style)],
    ]
