"""The views of the watch and sabotage modes."""

from textual.content import Content
from textual.geometry import Size

from tuirl.environments.maze.maze import GOAL, PIT
from tuirl.formatting import format_quantity
from tuirl.gameplay.policy_view import PolicyView
from tuirl.games.maze.controllers.sabotage import BRUSHES, SabotageController
from tuirl.games.maze.controllers.watch import MazeWatchController
from tuirl.games.maze.views import status_text
from tuirl.games.maze.views.base import MazeView
from tuirl.games.maze.views.status_text import MUTED_STYLE, highlight_keys, render_step
from tuirl.games.maze.views.tiles import GLYPHS
from tuirl.ui.screens.game import agent_panel
from tuirl.ui.widgets.canvas import PointerEvent
from tuirl.ui.widgets.text import Renderable, join_lines, measure_wrapped_height


class WatchView[W: MazeWatchController](MazeView[W]):
    def get_heading(self) -> tuple[Renderable, Renderable]:
        return self.format_title(), self.controller.agent.learner.training_summary

    def handle_click(self, state: int, pointer: PointerEvent) -> None:
        if self.camera.zoom:
            self.controller.cursor, self.is_zoomed_out = state, False
        else:
            self.controller.select_cell(
                state, is_drag=pointer.is_dragged, is_erasing=pointer.is_right_button
            )

    def render_prompt(self) -> Renderable:
        controller = self.controller
        message: Renderable = "It trains by trial and error."
        if controller.is_testing:
            message = controller.learner.labels.no_step_message
        elif controller.last_transition:
            verb = (
                "tried"
                if controller.last_update and controller.last_update.is_exploratory
                else "chose"
            )
            message = render_step(controller.maze, controller.last_transition, "It", verb).plain
        speed_hint = "`-` slower" if controller.trainer else "`+` faster"
        return join_lines(message, highlight_keys(f"{speed_hint} · `←↑↓→` look at a cell"))

    def render_agent_panel(self, size: Size) -> Renderable:
        """Return the agent panel with as many sections as fit in `size`."""
        warning = self.controller.warning
        visible_sections = [Content.styled(warning, "$text-warning")] if warning else []
        first_section, *optional_sections = self.build_sections(size.width)
        visible_sections += [
            join_lines(self._describe_route(), *self.render_heat_legend(size.width), *first_section)
        ]
        for section in filter(None, optional_sections):
            if (
                measure_wrapped_height(join_lines(*visible_sections, *section), size.width)
                <= size.height
            ):
                visible_sections.append(join_lines(*section))
        return join_lines(*visible_sections)

    def build_sections(self, width: int) -> list[list[Renderable]]:
        policy_view = self.scene.policy_view or PolicyView(self.controller.learner)
        action_value_lines = status_text.render_action_values(
            policy_view, self.scene.focus_state, width
        )
        return [
            [],
            action_value_lines,
            ["", *status_text.render_reward_legend(self.scene.maze, width)],
        ]

    def _describe_route(self) -> Renderable:
        route, cells = self.scene.route, self.scene.maze.cells
        if cells[route[-1]] == GOAL:
            return f"▶ My route takes {format_quantity(len(route) - 1, 'move')}."
        if cells[route[-1]] == PIT:
            return "▶ A pit looks cheaper to me."
        return "I have no route to the ★ yet."


class SabotageView(WatchView[SabotageController]):
    def render_prompt(self) -> Renderable:
        if self.controller.rejection_message:
            message = Content.styled(self.controller.rejection_message, "bold $text-error")
        elif self.controller.path:
            message = Content.styled(f"Saved as mazes/{self.controller.path.name}", MUTED_STYLE)
        else:
            message = Content("Block its route (▶), or move the ★.")
        return join_lines(message, highlight_keys("`←↑↓→` aim · `1`-`6` paint · or use the mouse"))

    def build_sections(self, width: int) -> list[list[Renderable]]:
        brushes = [
            (
                highlight_keys(f"`{number}` {GLYPHS[cell]} ")
                + Content.styled(label, "bold underline" if cell == self.controller.brush else "")
            ).truncate(width // 3 + 1, pad=number % 3 > 0)
            for number, (cell, label) in enumerate(BRUSHES.items(), 1)
        ]
        tool_lines: list[Renderable] = [
            "",
            agent_panel.render_section_heading("Your brushes", width),
            Content("").join(brushes[:3]),
            Content("").join(brushes[3:]),
            highlight_keys(
                f"`[` `]` slip {self.controller.drafts[-1].slip:.0%}".ljust(26) + "`u` undo"
            ),
            Content.styled("Paint twice to wipe out.", MUTED_STYLE),
        ]
        _, action_values, legend = super().build_sections(width)
        return [tool_lines, action_values * self.controller.should_show_values, legend]
