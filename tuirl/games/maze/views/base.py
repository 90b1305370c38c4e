"""The base view of all maze modes: the framed maze, its camera, and pointer handling."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from textual.content import Content
from textual.geometry import Offset, Size

from tuirl.environments.maze.maze import DIRECTIONS
from tuirl.formatting import format_signed
from tuirl.gameplay.commands import Command, Request
from tuirl.gameplay.controller import GameController
from tuirl.games.maze.controllers import levels
from tuirl.games.maze.controllers.scene import Scene
from tuirl.games.maze.views import status_text
from tuirl.games.maze.views.camera import Camera
from tuirl.games.maze.views.layout import ValueRange, render_close_up, render_overview
from tuirl.games.maze.views.tiles import (
    ACTION_VALUE_TILE_SIZES,
    HEAT_LEVEL_COUNT,
    TILE_SIZES,
    TileStyler,
    get_heat_colour,
)
from tuirl.ui.screens.game import agent_panel
from tuirl.ui.screens.game.view import View
from tuirl.ui.widgets.canvas import Canvas, PointerEvent, StyledLine
from tuirl.ui.widgets.text import Renderable

CELLS_PER_WHEEL_EVENT = 3


class MazeView[M: GameController](View[M]):
    help_markdown = Path(__file__).with_name("help.md").read_text("utf-8")
    should_show_action_values = False
    """Whether each cell displays all four action values."""

    def __init__(self, controller: M, canvas: Canvas) -> None:
        super().__init__(controller, canvas)
        self.scene: Scene = controller.build_scene()
        """The most recently rendered scene."""
        self.camera = Camera(Size(1, 1), 0, 0)
        self.is_zoomed_out = self.is_maze_clipped = False
        self.value_range: ValueRange = None
        self._origin = Offset(0, 0)
        self._last_pointer_state: int | None = None

    def format_title(self) -> str:
        return f"{self.controller.title} · {levels.get_maze_title(self.scene.maze)}"

    def render_canvas(self, size: Size) -> Sequence[StyledLine]:
        scene = self.scene = self.controller.build_scene()
        maze, available_size = scene.maze, Size(max(1, size.width - 2), max(1, size.height - 2))
        should_show_action_values = self.should_show_action_values and bool(
            scene.policy_view and scene.policy_view.has_values
        )
        fitted_camera = Camera.fit_maze(
            maze,
            available_size,
            ACTION_VALUE_TILE_SIZES if should_show_action_values else TILE_SIZES,
        )
        self.camera = fitted_camera.scroll_to_state(maze, scene.focus_state, self.camera)
        self.is_maze_clipped = not self.camera.is_maze_fully_visible(maze)
        if self.is_maze_clipped and self.is_zoomed_out:
            self.camera = Camera.create_overview(maze, available_size)
            lines, self.value_range = render_overview(
                scene, self.camera, is_plain=self.has_limited_colors
            )
        else:
            lines, self.value_range = render_close_up(
                scene,
                self.camera,
                should_show_action_values=should_show_action_values,
                is_plain=self.has_limited_colors,
            )
        return self._add_frame(lines, size)

    def _add_frame(self, lines: list[StyledLine], size: Size) -> list[StyledLine]:
        """Return `lines` centred in `size` and framed, with scroll indicators on the
        clipped edges.
        """
        camera, maze, style = (
            self.camera,
            self.scene.maze,
            TileStyler("", self.has_limited_colors)("wall"),
        )
        width = camera.column_count * camera.tile_size.width
        self._origin = Offset(
            max(1, (size.width - width) // 2), max(1, (size.height - len(lines)) // 2)
        )
        margin = " " * (self._origin.x - 1)
        is_clipped_below = not camera.zoom and camera.top + camera.row_count < maze.height
        is_clipped_right = not camera.zoom and camera.left + camera.column_count < maze.width
        left, right = (
            (margin + ("‹" if camera.left else "▐"), style),
            ("›" if is_clipped_right else "▌", style),
        )
        return [
            *([] for _ in range(self._origin.y - 1)),
            [(f"{margin}▗{(('˄ ' if camera.top else '▄') * width)[:width]}▖", style)],
            *([left, *line, right] for line in lines),
            [(f"{margin}▝{(('˅ ' if is_clipped_below else '▀') * width)[:width]}▘", style)],
        ]

    def get_commands(self) -> Iterator[Command]:
        yield from super().get_commands()
        if self.is_maze_clipped:
            yield Command(
                "z", "zoom", self._toggle_zoom, "see all of a large maze, or close up again"
            )
        yield Command(
            "x", "", self._toggle_action_values, "show the values of all four moves in every cell"
        )

    def _toggle_zoom(self) -> None:
        self.is_zoomed_out = not self.is_zoomed_out

    def _toggle_action_values(self) -> None:
        self.should_show_action_values = not (
            self.should_show_action_values and self.controller.should_show_values
        )
        self.controller.should_show_values = True

    def handle_pointer(self, pointer: PointerEvent) -> Request:
        if pointer.wheel_direction and self.controller.is_watch_mode:
            for _ in range(CELLS_PER_WHEEL_EVENT):
                self.handle_direction(pointer.wheel_direction)
        x, y = Offset(pointer.x, pointer.y) - self._origin
        state = self.camera.get_state_at(self.scene.maze, x, y)
        if state is not None and (
            pointer.is_pressed or (pointer.is_dragged and state != self._last_pointer_state)
        ):
            self._last_pointer_state = state
            self.handle_click(state, pointer)
        return None

    def handle_click(self, state: int, pointer: PointerEvent) -> None:
        """Handle a click on `state`. The default is one move toward that cell."""
        width = self.scene.maze.width
        target, origin = divmod(state, width), divmod(self.scene.focus_state, width)
        row_offset, column_offset = target[0] - origin[0], target[1] - origin[1]
        if pointer.is_pressed and (row_offset or column_offset):
            self.handle_direction(
                DIRECTIONS[
                    (-row_offset, column_offset, row_offset, -column_offset).index(
                        max(abs(row_offset), abs(column_offset))
                    )
                ]
            )

    def render_heat_legend(self, width: int) -> list[Renderable]:
        if self.value_range is None:
            return []
        min_label, max_label = (format_signed(value) for value in self.value_range)
        if self.has_limited_colors:
            return [
                agent_panel.render_labeled_value("values", f"{min_label} to {max_label}", width)
            ]
        bar_width = max(2, width - len(f"value {min_label}  {max_label}"))
        bar = (
            ("█", get_heat_colour(index * (HEAT_LEVEL_COUNT - 1) // (bar_width - 1)))
            for index in range(bar_width)
        )
        return [
            Content.assemble(
                ("value ", status_text.MUTED_STYLE), f"{min_label} ", *bar, f" {max_label}"
            )
        ]

    def render_goal_offset(self, state: int, width: int) -> list[Renderable]:
        """Return a line with the offset from `state` to the goal, if the maze is clipped."""
        text = status_text.format_goal_offset(self.scene.maze, state)
        return (
            [agent_panel.render_labeled_value("★ lies", text, width)]
            if self.is_maze_clipped
            else []
        )
