"""The profile screen: the rating history of one game beside the sections of the profile."""

import asyncio
from collections.abc import Iterable
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget
from textual.widgets import Static

from tuirl.errors import TuirlError
from tuirl.formatting import format_quantity
from tuirl.gameplay.plugin import HabitReport
from tuirl.gameplay.profile import report
from tuirl.gameplay.profile.statistics import GameRecord, PlayerStatistics, load_statistics
from tuirl.ui.screens.base import BaseScreen
from tuirl.ui.widgets.chart import CURVE_COLORS, render_curves
from tuirl.ui.widgets.preview import PreviewCanvas
from tuirl.ui.widgets.text import (
    DIRECTION_KEYS,
    Panel,
    Renderable,
    join_lines,
    measure_wrapped_height,
)

NO_RATING_TEXT = "Finish a board game without a hint or an undo to begin your rating history."


class ProfileScreen(BaseScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(",".join(DIRECTION_KEYS["right"]), "select_page(1)", "page", key_display="←→"),
        Binding(",".join(DIRECTION_KEYS["left"]), "select_page(-1)", show=False),
        Binding(",".join(DIRECTION_KEYS["down"]), "scroll_sections(1)", "scroll", key_display="↑↓"),
        Binding(",".join(DIRECTION_KEYS["up"]), "scroll_sections(-1)", show=False),
    ]
    HELP = """
# Your profile

- **Ratings** are Elo ratings, one for each board. A lead of 200 points scores about 76%. The chart
  shows yours after each rated game, and the rival's at the level at which it played that game.
- **The streak** counts consecutive days on which you played. It ends when you miss a whole day.
- **Habits** are listed only when a statistical test supports them. `←` and `→` show an example
  of each.
- **The record** counts every finished game and race, with or without hints. Retries do not count.

`tuirl profile` prints the same, and `tuirl profile --json` gives the numbers.
"""

    def __init__(self) -> None:
        super().__init__()
        self.statistics: PlayerStatistics | None = None
        self.pages: list[tuple[GameRecord, HabitReport | None]] = []
        """The left pane's pages: a game's rating history, or one of its habits."""
        self.selected_index = 0
        self._chart_panel = Panel(self._render_chart, id="rating-chart")
        self._habit_pane, self._habit_canvas = Vertical(id="habit-example"), PreviewCanvas()
        self._habit_text, self._habit_caption = Static(id="habit-text"), Static(id="habit-caption")
        self._sections_text = Static()

    def get_heading(self) -> tuple[Renderable, Renderable]:
        records = self.statistics.records if self.statistics else []
        game_count = sum(record.tally.game_count for record in records)
        return "Your profile", format_quantity(game_count, "game") * bool(game_count)

    def compose_body(self) -> Iterable[Widget]:
        with Horizontal(id="panes"):
            yield self._chart_panel
            with self._habit_pane:
                yield from (self._habit_text, self._habit_canvas, self._habit_caption)
            with VerticalScroll(id="profile-sections", can_focus=False):
                yield self._sections_text

    def on_mount(self) -> None:
        self.spawn_worker(self._load_statistics)

    async def _load_statistics(self) -> None:
        try:
            await asyncio.to_thread(self.tuirl_app.player.load_played_games)
            statistics = await asyncio.to_thread(load_statistics, self.tuirl_app.player)
        except TuirlError as error:
            self.tuirl_app.show_message(str(error))
            return
        self.statistics = statistics
        for record in statistics.records:
            self.pages += [(record, None)] * bool(record.rating_history)
            self.pages += [(record, habit) for habit in record.habits]
        lines: list[Renderable] = []
        for section in report.build_sections(statistics):
            lines += [Content.styled(section.title, "bold $text-accent"), *section.lines, ""]
        lines += [report.NO_GAMES_TEXT] * (not statistics.records)
        self._sections_text.update(join_lines(*lines))
        await self.action_select_page(0)
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "select_page" or len(self.pages) > 1

    async def action_select_page(self, step: int) -> None:
        title, habit = "Rating", None
        if pages := self.pages:
            self.selected_index = (self.selected_index + step) % len(pages)
            record, habit = pages[self.selected_index]
            title = f"{'A habit' if habit else 'Rating'} in {record.title}"
            title += f" · {self.selected_index + 1} of {len(pages)}" * (len(pages) > 1)
        chart, example = self._chart_panel, self._habit_pane
        chart.border_title = example.border_title = Content(title)
        chart.display, example.display = habit is None, habit is not None
        if habit:
            self._habit_text.update(Content(habit.habit.text))
            self._habit_caption.update(Content(habit.preview.caption))
            await self._habit_canvas.show_preview(habit.preview)
        chart.refresh()

    def action_scroll_sections(self, step: int) -> None:
        self.query_one("#profile-sections").scroll_relative(y=step, animate=False)

    def _render_chart(self, size: Size) -> Renderable:
        if not self.pages or self.pages[self.selected_index][1]:
            return NO_RATING_TEXT if self.statistics else ""
        record = self.pages[self.selected_index][0]
        last_point = record.rating_history[-1]
        legend = Content.assemble(
            (f"A you {record.rating.rating:.0f}", f"bold {CURVE_COLORS[0]}"),
            "  ",
            (f"B {record.rival_name} {last_point.rival_rating:.0f}", f"bold {CURVE_COLORS[1]}"),
            (" as it played", "$text-muted"),
        )
        if note := report.describe_estimate(record):
            legend = join_lines(legend, Content.styled(note, "$text-muted"))
        chart_size = Size(size.width, size.height - measure_wrapped_height(legend, size.width))
        plot = report.build_rating_plot(record)
        return join_lines(legend, render_curves(plot, chart_size, can_tint=False))
