"""Draws a two-player position outside a game."""

from textual.geometry import Size

from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.games.board.views.renderer import create_renderer
from tuirl.ui.widgets.canvas import StyledLine


def render_preview(model: BoardViewModel, size: Size, is_plain: bool) -> list[StyledLine]:
    buffer = create_renderer(model.game.environment).draw_board(model, *size)
    if is_plain:
        buffer.brighten_dim_styles()
    return buffer.to_lines()
