"""The base view of fog mazes: the framed maze, pointer handling and shared panel sections."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from textwrap import wrap

from textual.content import Content
from textual.geometry import Size

from tuirl.environments.maze.fog import ground as g
from tuirl.environments.maze.fog.runner import GRIP_COUNT
from tuirl.environments.maze.maze import DIRECTIONS
from tuirl.gameplay.controller import GameController
from tuirl.games.maze.controllers.fog.commentary import Commentary
from tuirl.games.maze.controllers.fog.moves import Move
from tuirl.games.maze.controllers.fog.scene import FogScene
from tuirl.games.maze.controllers.levels import format_stars
from tuirl.games.maze.views.fog.layout import fit_scene, render_scene
from tuirl.games.maze.views.fog.tiles import APPEARANCES
from tuirl.games.maze.views.status_text import MUTED_STYLE
from tuirl.learners.maze.descriptions import describe_ground
from tuirl.learners.maze.model import GroundModel
from tuirl.ui.screens.game.agent_panel import render_section_heading
from tuirl.ui.screens.game.view import View
from tuirl.ui.widgets.canvas import PointerEvent, StyledLine
from tuirl.ui.widgets.text import Renderable


class FogView[C: GameController](View[C]):
    help_markdown = Path(__file__).with_name("help.md").read_text("utf-8")
    _canvas_size = Size(1, 1)

    def render_canvas(self, size: Size) -> Sequence[StyledLine]:
        self._canvas_size = size
        return render_scene(self.controller.build_scene(), size, self.has_limited_colors)

    def handle_pointer(self, pointer: PointerEvent) -> None:
        """On a click, move the first sprite one step toward the clicked cell."""
        if pointer.is_pressed:
            scene: FogScene = self.controller.build_scene()
            row, column = divmod(scene.sprites[0].state, scene.layout.width)
            origin, tile_size = fit_scene(scene, self._canvas_size)
            row_offset = (pointer.y - origin.y) // tile_size.height - row
            column_offset = (pointer.x - origin.x) // tile_size.width - column
            offsets = -row_offset, column_offset, row_offset, -column_offset
            if max(offsets):
                self.handle_direction(DIRECTIONS[offsets.index(max(offsets))])


def render_ground_name(ground: int) -> Content:
    appearance = APPEARANCES[ground]
    return Content.assemble(
        (appearance.glyph, f"bold {appearance.colour}"), f" {g.GROUNDS[ground].name:<7}"
    )


def render_rules(grounds: Iterable[int]) -> list[Renderable]:
    return [
        render_ground_name(ground) + Content.styled(APPEARANCES[ground].rule_text, MUTED_STYLE)
        for ground in grounds
    ]


def render_counts(model: GroundModel, grounds: Iterable[int], width: int) -> list[Renderable]:
    """Return the observations in `model` of each of `grounds`, wrapped beside the ground's name."""
    lines: list[Renderable] = []
    for ground in grounds:
        name = render_ground_name(ground)
        indent = name.cell_length
        first_line, *other_lines = wrap(describe_ground(model, ground), max(1, width - indent))
        lines += [name + first_line, *(" " * indent + line for line in other_lines)]
    return lines


def render_levels(star_counts: Sequence[int], current_level: int, width: int) -> list[Renderable]:
    """Return a section with each level's new ground and stars, in two columns."""
    cells = [
        (render_ground_name(ground) + f"{level} {format_stars(star_counts[level - 1])}")
        .stylize("bold" if level == current_level else "")
        .truncate(width // 2, pad=True)
        for level, ground in g.NEW_GROUND_BY_LEVEL.items()
    ]
    row_count = len(cells) // 2
    rows = (cells[row] + cells[row + row_count] for row in range(row_count))
    return [render_section_heading("Levels", width), *rows]


def render_remark(commentary: Commentary) -> Content:
    style = "bold $text-warning" if commentary.is_surprised else "italic"
    return Content.styled(f"“{commentary.remark}”", style)


def render_move(subject: str, move: Move) -> Content:
    return Content.styled(f"{subject} {move.describe()}", "bold $text-warning" * move.is_setback)


def format_grips(grip_count: int) -> str:
    return ("◆" * grip_count).ljust(GRIP_COUNT, "◇")


def list_special_grounds(grounds: Iterable[int]) -> list[int]:
    return sorted({int(ground) for ground in grounds} - {g.FLOOR, g.WALL, g.UNSEEN})
