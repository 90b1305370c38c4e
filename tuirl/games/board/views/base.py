"""The base view shared by all two-player controllers."""

import re
from collections.abc import Sequence
from typing import cast

from textual.content import Content
from textual.geometry import Size

from tuirl.environments.board.two_player import TwoPlayerGame
from tuirl.formatting import sanitize_text
from tuirl.gameplay.controller import GameController
from tuirl.games.board.controllers.commentary import create_commentary
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.games.board.views.cell_buffer import MUTED_STYLE, BoardBuffer
from tuirl.games.board.views.pieces import SIDE_COLOURS
from tuirl.games.board.views.renderer import create_renderer
from tuirl.ui.screens.game.agent_panel import render_section_heading
from tuirl.ui.screens.game.view import View
from tuirl.ui.widgets.canvas import Canvas, StyledLine
from tuirl.ui.widgets.text import Renderable


class BoardView[M: GameController](View[M]):
    def __init__(self, controller: M, canvas: Canvas) -> None:
        super().__init__(controller, canvas)
        self.environment = cast(TwoPlayerGame, controller.agent.world)
        self.renderer = create_renderer(self.environment)
        self.buffer = BoardBuffer(0, 0)

    def get_view_model(self) -> BoardViewModel:
        return cast(BoardViewModel, self.controller.build_scene())

    def render_canvas(self, size: Size) -> Sequence[StyledLine]:
        self.buffer = self.renderer.draw_board(self.get_view_model(), size.width, size.height)
        if self.has_limited_colors:
            self.buffer.brighten_dim_styles()
        return self.buffer.to_lines()

    def get_help_text(self) -> str:
        rules_markdown = create_commentary(self.environment).help_markdown
        if description := self.environment.description:
            lines = map(sanitize_text, _escape_markdown(description).splitlines())
            rules_markdown = "\n".join([f"# {self.environment.title}", *lines, ""])
        return rules_markdown + self.help_markdown

    def format_player(self, name: str, player_index: int, side: int) -> Content:
        """Return `name` and the player's piece symbol in the colour of `side`."""
        return Content.styled(
            f"{name} {self.renderer.get_piece_symbol(player_index, side)}".strip(),
            f"bold {SIDE_COLOURS[side]}",
        )

    def format_pairing(self, primary_name: str, primary_index: int, opponent_name: str) -> Content:
        players = (
            self.format_player(primary_name, primary_index, 0),
            " v ",
            self.format_player(opponent_name, 1 - primary_index, 1),
        )
        return Content.assemble(f"{self.environment.title} · ", *players)


def render_description(environment: TwoPlayerGame, width: int) -> list[Renderable]:
    """Render the first paragraph of `environment.description` as a panel section, if it has one."""
    if not (words := environment.description.partition("\n\n")[0].split()):
        return []
    return [render_section_heading("Rules", width), Content(sanitize_text(" ".join(words)))]


def _escape_markdown(text: str) -> str:
    """Escape inline markup in `text`, but keep its paragraphs and lists."""
    return re.sub(r"[\\`*_\[\]<>&#~|]", r"\\\g<0>", text)


def style_muted(text: str) -> Content:
    return Content.styled(text, MUTED_STYLE)
