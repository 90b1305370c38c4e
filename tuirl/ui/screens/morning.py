"""The morning report: one page for each refuted win, and one for each other trained rival."""

import asyncio
import time
from collections.abc import Iterable
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from tuirl.agents.history import CurvePoint
from tuirl.errors import TuirlError
from tuirl.formatting import format_quantity, sanitize_text
from tuirl.gameplay.commands import OpenRequest
from tuirl.gameplay.puzzles.collection import SET_SIZE, count_due_puzzles
from tuirl.night.morning import (
    Morning,
    MorningPage,
    load_morning,
    load_page_preview,
    mark_page_read,
)
from tuirl.registry.board_screens import PUZZLE_SCREEN_REFERENCE
from tuirl.training.report import format_run_details
from tuirl.ui.screens.base import BaseScreen
from tuirl.ui.widgets.preview import PreviewCanvas
from tuirl.ui.widgets.text import (
    DIRECTION_KEYS,
    KeyHint,
    Panel,
    Renderable,
    fit_paragraphs,
    join_lines,
    measure_wrapped_height,
)

MIN_CONTENTS_HEIGHT = 3
MIN_MOVE_LIST_HEIGHT = 4
MORNING_HOURS = range(4, 12)


class MorningScreen(BaseScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "retry_position", "retry", key_display="⏎"),
        Binding(",".join(DIRECTION_KEYS["right"]), "show_next_page", "next", key_display="→"),
        Binding(",".join(DIRECTION_KEYS["right"]), "finish_report", "done", key_display="→"),
        Binding(
            ",".join(DIRECTION_KEYS["left"]), "show_previous_page", "previous", key_display="←"
        ),
        Binding("p", "open_puzzles", "puzzles", tooltip="puzzles from your games"),
        Binding("n", "play_rival", "new game", tooltip="play a whole game with this rival"),
        Binding("v", "toggle_details", "numbers", tooltip="episodes, steps and the learning curve"),
    ]
    HELP = """
# The morning report

Each page shows a win of yours that no longer works: `✗` is the move that lost the game, and `★` is
the move that the rival plays now. A retry is unrated, and the rival plays it at full strength. On a
small board, its goal is the best result that perfect play can force.

A rival with no such win has one page. A change within the margin of error is not called a gain.

The report stays on the home screen until you have read every page. `m` there opens it again.
"""

    def __init__(self) -> None:
        super().__init__()
        self.morning: Morning | None = None
        self.page_index = 0
        self.puzzle_count = 0
        """The number of puzzles on offer."""
        self.should_show_details = False
        self._history: list[CurvePoint] = []
        self._outcome_text = Content()
        """The outcome of the retry from which the user has just returned."""
        self._canvas, self._preview_pane = PreviewCanvas(), Vertical(id="game-pane")
        self._details_panel = Panel(self._render_details, id="run-details")

    @property
    def page(self) -> MorningPage | None:
        return self.morning.pages[self.page_index] if self.morning else None

    def get_heading(self) -> tuple[Renderable, Renderable]:
        if not self.morning:
            return "", ""
        greeting = "Good morning." if time.localtime().tm_hour in MORNING_HOURS else "Welcome back."
        return (
            f"{greeting} {self.morning.describe_training()}",
            f"{self.page_index + 1} of {len(self.morning.pages)}",
        )

    def compose_body(self) -> Iterable[Widget]:
        with Horizontal(id="panes"):
            with self._preview_pane:
                yield self._canvas
            with Vertical(id="agent-pane"):
                yield Panel(self._render_text, id="agent-panel")
        yield self._details_panel

    def on_screen_resume(self) -> None:
        self.spawn_worker(self._load_report, exclusive_group="report")

    async def _load_report(self) -> None:
        previous_page = self.page
        try:
            await asyncio.to_thread(self.tuirl_app.player.load_played_games)
            morning = await asyncio.to_thread(load_morning, self.tuirl_app.player)
            due_count = await asyncio.to_thread(count_due_puzzles, self.tuirl_app.player.store)
            self.puzzle_count = min(SET_SIZE, due_count)
        except TuirlError as error:
            self.tuirl_app.show_message(str(error))
            morning = None
        if not self.morning:
            if not morning:
                await self.action_go_back()
                return
            self.morning, self.page_index = morning, morning.first_unread_index
        elif previous_page and morning:
            self._apply_retry_outcome(previous_page, morning)
        self._show_page()

    def _apply_retry_outcome(self, page: MorningPage, morning: Morning) -> None:
        """If `morning` has a new retry of `page`, show its outcome and go to the next page."""
        wins = (other.win for other in morning.pages if other.info.header.id == page.info.header.id)
        win = next((win for win in wins if win and win.game_number == page.key), None)
        if not (self.morning and page.win and win and win.outcomes != page.win.outcomes):
            return
        page.win = win
        mark_page_read(self.tuirl_app.player.store, page)
        self._outcome_text = Content.styled(
            f"{win.game_label.capitalize()}: goal {'met' if win.outcomes[-1] else 'not met'}.",
            "bold $text-success" if win.outcomes[-1] else "bold $text-error",
        )
        self.page_index = min(self.page_index + 1, len(self.morning.pages) - 1)

    def _show_page(self) -> None:
        if page := self.page:
            self._history = []
            self._preview_pane.border_title = Content(page.title)
            self._details_panel.border_title = Content(page.info.entry.name)
            self.set_class(self.should_show_details and page.has_run, "-details")
            self.query(Panel).refresh()
            self.refresh_bindings()
            self.spawn_worker(self._load_page, page, exclusive_group="page")

    async def _load_page(self, page: MorningPage) -> None:
        player = self.tuirl_app.player
        preview = await asyncio.to_thread(load_page_preview, player, page)
        await self._canvas.show_preview(preview)
        self._preview_pane.border_subtitle = Content(preview.caption)
        if self.should_show_details:
            try:
                self._history = await asyncio.to_thread(
                    player.repository.read_history, page.info.entry.name
                )
            except TuirlError as error:
                self.tuirl_app.show_message(str(error))
            self._details_panel.refresh()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("show_help", "go_back"):
            return True
        if not (self.morning and (page := self.page)):
            return False
        is_last_page = self.page_index == len(self.morning.pages) - 1
        return {
            "retry_position": page.win is not None,
            "show_next_page": not is_last_page,
            "finish_report": is_last_page,
            "show_previous_page": self.page_index > 0,
            "open_puzzles": self.puzzle_count > 0,
            "toggle_details": page.has_run,
        }.get(action, True)

    def get_key_hints(self, *, verbose: bool = False) -> list[KeyHint]:
        label = format_quantity(self.puzzle_count, "puzzle")
        return [
            hint._replace(description=label) if hint.name == "p" and not verbose else hint
            for hint in super().get_key_hints(verbose=verbose)
        ]

    async def action_open_puzzles(self) -> None:
        await self.tuirl_app.open_screen(PUZZLE_SCREEN_REFERENCE)

    def action_show_next_page(self) -> None:
        self._mark_page_read()
        self._change_page(1)

    def action_show_previous_page(self) -> None:
        self._change_page(-1)

    async def action_finish_report(self) -> None:
        self._mark_page_read()
        await self.action_go_back()

    async def action_retry_position(self) -> None:
        if win := self.page and self.page.win:
            await self.tuirl_app.open_game(lambda: win.request)

    async def action_play_rival(self) -> None:
        if page := self.page:
            self._mark_page_read()
            request = OpenRequest(mode="play", agent_name=page.info.entry.name)
            await self.tuirl_app.open_game(lambda: request)

    def action_toggle_details(self) -> None:
        self.should_show_details = not self.should_show_details
        self._show_page()

    def _mark_page_read(self) -> None:
        if page := self.page:
            mark_page_read(self.tuirl_app.player.store, page)

    def _change_page(self, step: int) -> None:
        self.page_index, self._outcome_text = self.page_index + step, Content()
        self._show_page()

    def _render_text(self, size: Size) -> Renderable:
        if not (page := self.page):
            return "Reading your games…"
        paragraphs: list[Renderable] = [self._outcome_text, Content.styled(page.headline, "bold")]
        if win := page.win:
            met_text = " ✓ Met." * any(win.outcomes)
            goal = Content.assemble(("Your goal: ", "bold $text-accent"), f"{win.goal}.{met_text}")
            paragraphs += [win.text, goal]
        paragraphs += [page.result_text, Content.styled(page.stop_text, "$text-muted")]
        if self.puzzle_count:
            offer = f" {format_quantity(self.puzzle_count, 'puzzle')} from your games"
            paragraphs.append(Content.assemble(("p", "bold $text-accent"), offer))
        text = fit_paragraphs(paragraphs, size)
        free_height = size.height - measure_wrapped_height(text, size.width) - 1
        contents = self._render_contents(size.width, free_height)
        contents += [Content()] * (0 < len(contents) < free_height)
        moves = _render_move_list(page, size.width, free_height - len(contents))
        return join_lines(text, "", *contents, *moves)

    def _render_contents(self, width: int, height: int) -> list[Content]:
        """Return the titles of the pages around the current one, if at least a few fit."""
        pages = self.morning.pages if self.morning else []
        if height < MIN_CONTENTS_HEIGHT or len(pages) < 2:
            return []
        start = max(0, min(self.page_index - height // 2, len(pages) - height))
        return [
            Content.styled(
                f"{'▶' if index == self.page_index else '✓' if page.is_read else ' '} "
                + page.short_title,
                "bold $text-accent" if index == self.page_index else "$text-muted",
            ).truncate(width, ellipsis=True)
            for index, page in enumerate(pages[start : start + height], start)
        ]

    def _render_details(self, size: Size) -> Renderable:
        if not (page := self.page):
            return ""
        lines = format_run_details(page.info.header, self._history, *size)
        return join_lines(*map(sanitize_text, lines))


def _render_move_list(page: MorningPage, width: int, height: int) -> list[Content]:
    """Return a title and the last moves of `page.win` that fit in `height` lines."""
    if not page.win or height < MIN_MOVE_LIST_HEIGHT:
        return []
    *earlier_lines, old_move_line = page.win.move_lines[1 - height :]
    lines = [
        Content.styled("How the game went", "bold"),
        *map(Content, earlier_lines),
        Content.styled(f"{old_move_line} (old move)", "$text-error"),
    ]
    return [line.truncate(width, ellipsis=True) for line in lines]
