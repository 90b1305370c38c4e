"""Render an environment's text frame above a heat map of the agent's values over two dimensions."""

from collections.abc import Sequence

import numpy as np
from rich.console import Console
from rich.text import Text
from textual.content import Content
from textual.geometry import Size

from tuirl.array_types import Floats
from tuirl.environments.finite.grid import ARROWS
from tuirl.formatting import format_compact_number, format_number
from tuirl.games.gymnasium.controllers.watch import SampledWatchController
from tuirl.ui.screens.game.agent_panel import render_labeled_value
from tuirl.ui.screens.game.view import View
from tuirl.ui.widgets.canvas import CellGrid, StyledLine
from tuirl.ui.widgets.text import Renderable, join_lines

AXIS_LABEL_WIDTH, MIN_MAP_HEIGHT, MAX_CELL_WIDTH = 7, 7, 6
SHADE_CHARACTERS = "·░▒▓█"
"""Shades from low to high values, for terminals without colour."""
MUTED_STYLE = "$text-muted"


class SampledView(View[SampledWatchController]):
    help_markdown = """
# Watch it learn

The agent steps the real environment. The map shows two dimensions of its observations, with the
others held where they are now. `@` is where it stands. A brighter cell has a higher value, and its
mark is the action that the agent prefers there. It has never been near the blank cells.

Its curve comes from a few sampled episodes at a time, so it is an estimate.
"""

    def get_heading(self) -> tuple[Renderable, Renderable]:
        controller = self.controller
        title = f"{controller.learner.sampled_environment.title} · watching {controller.agent_name}"
        return title, controller.agent.learner.training_summary

    def render_canvas(self, size: Size) -> Sequence[StyledLine]:
        if not (snapshot := self.controller.build_scene()):
            return []
        frame_lines = _parse_ansi_frame(snapshot.text, size.width)[: size.height]
        available_size = Size(size.width, size.height - len(frame_lines))
        if (
            not self.controller.should_show_values
            or available_size.height < MIN_MAP_HEIGHT
            or available_size.width < 2 * AXIS_LABEL_WIDTH
        ):
            return frame_lines
        return frame_lines + self._render_value_map(snapshot.observation, available_size).to_lines()

    def render_prompt(self) -> Renderable:
        controller = self.controller
        if not controller.trainer:
            action_name = (
                controller.action is not None
                and controller.learner.sampled_environment.action_names[controller.action]
            )
            return f"It chose {action_name}." if action_name else "+ speeds it up."
        last_return_text = (
            ""
            if controller.last_return is None
            else f"The last one earned {format_number(controller.last_return)}."
        )
        return join_lines("Too fast to show. Here is a test run.", last_return_text)

    def render_agent_panel(self, size: Size) -> Renderable:
        if not (snapshot := self.controller.build_scene()):
            return ""
        learner, width = self.controller.learner, size.width
        values = learner.compute_action_values(snapshot.observation, snapshot.mask).tolist()
        action_lines = [
            render_labeled_value(
                f"{' ▸'[value == max(values)]}{symbol} {name}",
                format_compact_number(value, 7),
                width,
            )
            for symbol, name, value in zip(
                self._action_symbols, learner.sampled_environment.action_names, values, strict=True
            )
            if value > -np.inf
        ]
        named_components = zip(
            learner.sampled_environment.dimension_names, snapshot.observation.tolist(), strict=True
        )
        observation_lines: list[Content] = [
            render_labeled_value(name, f"{component:.3g}", width)
            for name, component in named_components
        ]
        return join_lines(*[*action_lines, *observation_lines][: size.height])

    @property
    def _action_symbols(self) -> list[str]:
        """Arrows or initials if they are unique, or else the action indices."""
        names = self.controller.learner.sampled_environment.action_names
        symbols = [ARROWS.get(name, name[:1]) for name in names]
        return (
            symbols
            if len({*symbols}) == len(symbols)
            else [str(action) for action in range(len(names))]
        )

    def _render_value_map(self, observation: Floats, size: Size) -> CellGrid:
        controller, cells, (x, y) = self.controller, CellGrid(*size), self.controller.axes
        plot_size, names = (
            Size(size.width - AXIS_LABEL_WIDTH, size.height - 3),
            controller.learner.sampled_environment.dimension_names,
        )
        x_values, y_values, values, actions = controller.compute_value_map(
            observation, plot_size.width // 2, plot_size.height
        )
        width, height = (
            min(MAX_CELL_WIDTH, plot_size.width // len(x_values)),
            min(2, plot_size.height // len(y_values)),
        )
        visited_values = values[~np.isnan(values)]
        low, span = (
            (visited_values.min(), np.ptp(visited_values) or 1.0)
            if visited_values.size
            else (0.0, 1.0)
        )
        is_one_dimensional, symbols = len(observation) == 1, self._action_symbols
        current_cell = (
            0 if is_one_dimensional else abs(y_values - observation[y]).argmin(),
            abs(x_values - observation[x]).argmin(),
        )
        for (row, column), value in np.ndenumerate(values):
            text, style = "", "on $foreground 4%"
            if not np.isnan(value):
                intensity = (value - low) / span
                shade = (
                    SHADE_CHARACTERS[round(intensity * (len(SHADE_CHARACTERS) - 1))]
                    * self.has_limited_colors
                    * (width - 1)
                )
                text, style = (
                    symbols[actions[row, column]] + shade,
                    f"on $primary {8 + 6 * round(9 * intensity)}%",
                )
            if (row, column) == current_cell:
                text, style = "@", "bold reverse $text-accent"
            for line in range(height):
                cell_text = "" if line else text[:width]
                cells.write_text(
                    AXIS_LABEL_WIDTH + column * width,
                    1 + row * height + line,
                    f"{cell_text:^{width}}",
                    style,
                )
        bottom, right = len(y_values) * height, AXIS_LABEL_WIDTH + len(x_values) * width
        if not is_one_dimensional:
            cells.write_text(0, 0, f"↑ {names[y]}", "bold")
            cells.write_text(0, 1, f"{y_values[0]:.2g}".rjust(AXIS_LABEL_WIDTH - 1), MUTED_STYLE)
            cells.write_text(
                0, bottom, f"{y_values[-1]:.2g}".rjust(AXIS_LABEL_WIDTH - 1), MUTED_STYLE
            )
        cells.write_text(AXIS_LABEL_WIDTH, bottom + 1, f"{x_values[0]:.3g}", MUTED_STYLE)
        cells.write_text(
            right - len(f"{x_values[-1]:.3g}"), bottom + 1, f"{x_values[-1]:.3g}", MUTED_STYLE
        )
        cells.write_centered(bottom + 1, f"{names[x]} →", "bold", (AXIS_LABEL_WIDTH + right) // 2)
        if visited_values.size:
            cells.write_centered(
                bottom + 2,
                f"values from {format_number(low)} to {format_number(visited_values.max())}",
                MUTED_STYLE,
            )
        return cells


def _parse_ansi_frame(text: str, width: int) -> list[StyledLine]:
    """Convert ANSI `text` to lines centred as one block in `width` columns.

    Background colours become reverse video, so that they remain visible without colour.
    """
    rows, console = [*Text.from_ansi(text).split()] if text else [], Console(color_system=None)
    indent = " " * (max(0, width - max((row.cell_len for row in rows), default=0)) // 2)
    return [
        [(indent, "")]
        + [
            (
                segment.text,
                "bold reverse" if segment.style and segment.style.bgcolor else segment.style or "",
            )
            for segment in row.render(console)
        ]
        for row in rows
    ]
