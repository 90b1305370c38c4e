"""Views for any MDP, built from the environment's state descriptions and grids."""

from collections.abc import Sequence
from functools import cached_property

from textual.content import Content
from textual.geometry import Size

from tuirl.environments.finite.grid import Grid
from tuirl.formatting import format_number
from tuirl.gameplay.commands import Request
from tuirl.gameplay.policy_view import PolicyView
from tuirl.games.generic.controllers.mdp import GenericRaceController, GenericWatchController
from tuirl.games.generic.views.tiles import get_grids, render_tiles
from tuirl.ui.screens.game import agent_panel
from tuirl.ui.screens.game.view import View
from tuirl.ui.widgets.canvas import CellGrid, PointerEvent, StyledLine
from tuirl.ui.widgets.text import Renderable, join_lines

MUTED_STYLE = "$text-muted"
LEGEND = """
Each tile is a state. It shows the action that the agent rates best there and, with room, what it
expects to earn from there; brighter is better. `@` is the present state.
"""


class GenericRaceView(View[GenericRaceController]):
    help_markdown = f"""
# You against the agent

You both play the same few episodes with the same luck, and the larger total wins. Choose an action
by its number, or with the arrows and `⏎`. It learns from its own steps, and practises after each
round. `v` shows what it has learned.
{LEGEND}"""

    _buttons: Sequence[tuple[int, range, int]] = ()

    @cached_property
    def grids(self) -> list[Grid]:
        return get_grids(self.controller.environment)

    def get_heading(self) -> tuple[Renderable, Renderable]:
        race = self.controller
        episode = f"{len(race.human_runner.episodes)} of {race.episode_count}"
        return f"{race.environment.title} · you v {race.agent_name} · {episode}", str(race.tally)

    def render_canvas(self, size: Size) -> Sequence[StyledLine]:
        race = self.controller
        has_map = race.should_show_values or any(grid.markers for grid in self.grids)
        messages = (
            []
            if race.is_episode_over(race.human_runner)
            else race.environment.describe_state(race.human_runner.state)
        )
        if race.is_episode_over(race.human_runner):
            messages = [
                race.environment.describe_transition(step) for step in race.human_runner.steps[-4:]
            ] * (not has_map)
        rows = [
            part.plain for line in messages for part in Content(line).wrap(max(1, size.width - 2))
        ][: size.height // 2]
        height = len(rows) + 2 if has_map else size.height
        top = max(0, size.height - height)
        tile_lines = (
            render_tiles(race.build_scene(), self.grids, Size(size.width, top)) if top else []
        )
        text_cells, first_row = (
            CellGrid(size.width, height),
            0 if has_map else (height - len(rows) - 2) // 2,
        )
        for y, row in enumerate(rows, first_row):
            text_cells.write_centered(y, row, "bold")
        self._draw_buttons(text_cells, first_row + len(rows) + 1, top)
        return [*tile_lines, *text_cells.to_lines()]

    def _draw_buttons(self, cells: CellGrid, y: int, top: int) -> None:
        race, self._buttons = self.controller, []
        labels = [
            f" {f'{index + 1} ' * (index < 9)}{race.environment.action_names[action]} "
            for index, action in enumerate(race.legal_actions)
        ]
        start, stop = 0, len(labels)
        while stop - start > 1 and len(" ".join(labels[start:stop])) > cells.width - 4:
            is_cursor_near_start = race.cursor_index - start < stop - 1 - race.cursor_index
            start, stop = (start, stop - 1) if is_cursor_near_start else (start + 1, stop)
        x = (cells.width - len(" ".join(labels[start:stop]))) // 2
        cells.write_text(x - 2, y, "‹" * (start > 0), MUTED_STYLE)
        for index in range(start, stop):
            style = (
                "bold reverse $text-accent" if index == race.cursor_index else "on $foreground 12%"
            )
            cells.write_text(x, y, labels[index], style)
            self._buttons.append(
                (top + y, range(x, x + len(labels[index])), race.legal_actions[index])
            )
            x += len(labels[index]) + 1
        cells.write_text(x, y, "›" * (stop < len(labels)), MUTED_STYLE)

    def handle_pointer(self, pointer: PointerEvent) -> Request:
        for y, columns, action in self._buttons:
            is_hit = pointer.is_pressed and pointer.y == y and pointer.x in columns
            if is_hit and action in self.controller.legal_actions:
                self.controller.move_human(action)
        return None

    def render_prompt(self) -> Renderable:
        race = self.controller
        if race.log.finished:
            result_messages = {
                1: "You win the round!",
                0: "A tie.",
                -1: f"{race.agent_name} wins the round.",
            }
            best_note = " A new best." * bool(race.new_best_names and race.tally.game_count > 1)
            return join_lines(
                Content.styled(result_messages[race.log.result or 0] + best_note, "bold"),
                "⏎ next round",
            )
        if race.is_between_episodes:
            human_return, agent_return = (
                format_number(runner.returns[-1])
                for runner in (race.human_runner, race.rival_runner)
            )
            return join_lines(
                f"You earned {human_return}, and {race.agent_name} {agent_return}.", "⏎ go on"
            )
        return (
            race.environment.describe_transition(race.human_runner.steps[-1])
            if race.human_runner.steps
            else "Your move."
        )

    def render_agent_panel(self, size: Size) -> Renderable:
        race, width = self.controller, size.width
        # Exclude the current episode: the agent's return would disclose random outcomes that the
        # human has not reached.
        episode_limit = None if race.is_between_episodes else -1
        rows: list[Renderable] = [
            agent_panel.render_labeled_value(
                "You", format_number(sum(race.human_runner.returns[:episode_limit])), width
            ),
            agent_panel.render_labeled_value(
                race.agent_name,
                format_number(sum(race.rival_runner.returns[:episode_limit])),
                width,
            ),
            "",
        ]
        if race.log.finished:
            verb = "am practising" if race.jobs.is_learning else "have practised"
            rows += [
                f"I {verb} for {race.training_step_count:,} more {race.learner.labels.step_unit}s.",
                "",
            ]
        if race.is_between_episodes:
            moves = ", ".join(
                race.environment.action_names[step.action] for step in race.rival_runner.steps[:12]
            )
            return join_lines(*rows, f"With the same luck, I chose: {moves}")
        if not race.should_show_values:
            return join_lines(*rows, "Press v to see what I would do in your place.")
        available_size = Size(width, size.height - len(rows))
        return join_lines(
            *rows,
            agent_panel.render_action_values(
                PolicyView(race.learner), race.human_runner.state, available_size
            ),
        )


class GenericWatchView(View[GenericWatchController]):
    help_markdown = f"# Watch it learn\n{LEGEND}"

    @cached_property
    def grids(self) -> list[Grid]:
        return get_grids(self.controller.environment)

    def get_heading(self) -> tuple[Renderable, Renderable]:
        watch = self.controller
        return (
            f"{watch.environment.title} · watching {watch.agent_name}",
            watch.agent.learner.training_summary,
        )

    def render_canvas(self, size: Size) -> Sequence[StyledLine]:
        return render_tiles(self.controller.build_scene(), self.grids, size)

    def render_prompt(self) -> Renderable:
        watch = self.controller
        if watch.is_testing:
            return watch.learner.labels.no_step_message
        return (
            watch.environment.describe_transition(watch.last_transition)
            if watch.last_transition
            else "+ speeds it up."
        )

    def render_agent_panel(self, size: Size) -> Renderable:
        return agent_panel.render_action_values(
            PolicyView(self.controller.learner), self.controller.state, size
        )
