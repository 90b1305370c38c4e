"""The home screen. It is rendered immediately, and populated after the saves have been read."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.events import Click, Paste
from textual.geometry import Size
from textual.widget import Widget

from tuirl.errors import TuirlError
from tuirl.formatting import format_duration, format_progress_bar, format_quantity
from tuirl.gameplay.commands import NIGHT_KEY, PUZZLES_KEY, OpenRequest
from tuirl.ui.night_monitor import POLL_INTERVAL_SECONDS
from tuirl.ui.screens.base import BaseScreen
from tuirl.ui.screens.home.actions import (
    GAME_ENTRIES,
    GAME_ENVIRONMENTS,
    MORNING_ENTRY,
    PROFILE_ENTRY,
    PUZZLES_ENTRY,
    SCREEN_ENTRIES,
    USER_GAMES_ENTRY,
    MenuEntry,
)
from tuirl.ui.screens.home.menu import MenuLine, Selection, lay_out_menu
from tuirl.ui.widgets.preview import PreviewCanvas
from tuirl.ui.widgets.text import DIRECTION_KEYS, Panel, Renderable, join_lines
lazy from tuirl.environments.base import resolve_environment
lazy from tuirl.gameplay import shared_games
lazy from tuirl.gameplay.plugin import MenuAction
lazy from tuirl.night.control import create_rivals_request
lazy from tuirl.night.state import DEFAULT_NIGHT_SECONDS
lazy from tuirl.ui.screens.home import overview

WELCOME_TEXT = "Press ⏎ to meet your first rival."
PROGRESS_BAR_WIDTH = 10


class HomeScreen(BaseScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open_selection", "open", key_display="↑↓←→ ⏎"),
        Binding(",".join(DIRECTION_KEYS["up"]), "move_row(-1)", show=False),
        Binding(",".join(DIRECTION_KEYS["down"]), "move_row(1)", show=False),
        Binding(",".join(DIRECTION_KEYS["left"]), "move_column(-1)", show=False),
        Binding(",".join(DIRECTION_KEYS["right"]), "move_column(1)", show=False),
        Binding(NIGHT_KEY, "start_night", "night", tooltip="train your rivals in the background"),
        Binding("x", "stop_night", "stop night", tooltip="save and stop the background training"),
        Binding("m", "open_morning", "morning", tooltip="the report on the latest training"),
        Binding("tab", "watch_agent", "watch", tooltip="watch an agent play and learn"),
        Binding("p", "open_profile", "profile", tooltip="your ratings, streak and record"),
        Binding(PUZZLES_KEY, "open_puzzles", "puzzles", tooltip="puzzles from your games"),
        Binding("c", "continue_game", show=False, tooltip="continue the last game"),
        Binding("q", "app.quit", "quit"),
    ]
    HELP = """
# tuirl

Each game has one rival. It starts out knowing nothing, learns from every game with you, and is
saved as it goes. So is your game: leave at any move, and it reopens where it stood.

- **Play** against it or beside it. `v` shows what it thinks each move is worth.
- **Watch** a copy of it learn by itself, from one move a second up to millions.
- **Give it a night** with `e`: your rivals train for up to 8 hours, even after you close the
  terminal. The morning report then shows which of your wins no longer work.
"""

    def __init__(self, *, is_behind_game: bool) -> None:
        super().__init__()
        self._is_compose_deferred = is_behind_game
        """True until the screen is first shown.

        Composing it earlier would delay the game's first frame.
        """
        self.model: overview.HomeModel | None = None
        self.details: overview.SelectionDetails | None = None
        self.selected_entry: MenuEntry = GAME_ENTRIES[0]
        self.selected_column = 0
        self._has_user_selection = False
        self._menu_lines: list[MenuLine] = []
        # A worker can resume after the widgets are removed, when a query for them would fail.
        self._canvas, self._preview_pane = PreviewCanvas(), Vertical(id="game-pane")
        self._details_panel = Panel(self._render_details, id="selection-details")
        self._status_panel = Panel(self._render_status_line, id="status-line")

    @property
    def entries(self) -> list[MenuEntry]:
        has_unread_pages = bool(
            self.model and self.model.morning and self.model.morning.unread_count
        )
        user_entries = [USER_GAMES_ENTRY] * bool(self.model and self.model.game_paths)
        return [*[MORNING_ENTRY] * has_unread_pages, *GAME_ENTRIES, *user_entries, *SCREEN_ENTRIES]

    def get_heading(self) -> tuple[Renderable, Renderable]:
        day_count = self.model.streak.current if self.model else 0
        title = Content.assemble(("tuirl", "$text-accent"), " · Games with opponents that learn.")
        return title, f"{format_quantity(day_count, 'day')} in a row" * (day_count > 1)

    def compose(self) -> ComposeResult:
        return () if self._is_compose_deferred else super().compose()

    def compose_body(self) -> Iterable[Widget]:
        with Horizontal(id="panes"):
            with Vertical(id="menu-pane"):
                yield Panel(self._render_continue_line, id="continue-line")
                yield Panel(self._render_menu, id="menu")
            with self._preview_pane:
                yield self._canvas
                yield self._details_panel
        yield self._status_panel

    def on_mount(self) -> None:
        self.set_interval(POLL_INTERVAL_SECONDS / 2, self._refresh_status_line)

    async def on_screen_resume(self) -> None:
        if self._is_compose_deferred and self.is_active:
            self._is_compose_deferred = False
            await self.recompose()
        self.call_after_refresh(self.reload)

    # Loading

    def reload(self) -> None:
        if self.is_active:
            self.spawn_worker(self._read_saves, exclusive_group="saves")

    async def _run_in_thread[T](self, function: Callable[[], T]) -> T | None:
        """Return the result of `function`, or None after showing its `TuirlError`."""
        try:
            return await asyncio.to_thread(function)
        except TuirlError as error:
            self.tuirl_app.show_message(str(error))
            return None

    async def _read_saves(self) -> None:
        if not (model := await self._run_in_thread(self._load_model)):
            return
        self.model = model
        if self.selected_column >= len(self._get_menu_actions(self.selected_entry)):
            self.selected_column = 0
        if self.selected_entry not in self.entries or not self._has_user_selection:
            self.selected_entry = self._get_default_entry(model)
        self._refresh_selection()

    def _get_default_entry(self, model: overview.HomeModel) -> MenuEntry:
        """Return an unread morning report, a recommended game, the last game or the first entry."""
        preferred_entries = (
            entry
            for entry in self.entries
            if entry is MORNING_ENTRY
            or (entry in GAME_ENTRIES and model.rows[entry.title].is_recommended)
        )
        last_played = (entry for entry in GAME_ENTRIES if entry.title == model.last_played_title)
        return next(chain(preferred_entries, last_played), self.entries[0])

    def _load_model(self) -> overview.HomeModel:
        return overview.load_home_model(self.tuirl_app.player, GAME_ENVIRONMENTS)

    def _refresh_selection(self) -> None:
        self.query(Panel).refresh()
        self.refresh_bindings()
        if self.model:
            self.spawn_worker(self._show_details, self.model, exclusive_group="details")

    async def _show_details(self, model: overview.HomeModel) -> None:
        entry, player, column = self.selected_entry, self.tuirl_app.player, self.selected_column
        details = await self._run_in_thread(partial(entry.load_details, player, model, column))
        if not details:
            return
        await self._canvas.show_preview(details.preview)
        self.details, pane = details, self._preview_pane
        pane.border_title = Content(details.title)
        pane.border_subtitle = Content(details.preview.caption)
        self._details_panel.refresh(layout=True)

    def _refresh_status_line(self) -> None:
        if self.is_active and not self._is_compose_deferred:
            self._status_panel.refresh_if_changed()

    # Actions

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        model, is_idle = self.model, not self.tuirl_app.night_monitor.pending_text
        night = self.tuirl_app.night_monitor.night
        return {
            "go_back": False,
            "continue_game": bool(model and model.continue_action),
            "watch_agent": bool(self.selected_entry.environment_names),
            "open_morning": bool(model and model.morning),
            "start_night": bool(model and not model.is_new_player and not night and is_idle),
            "stop_night": bool(night and is_idle),
        }.get(action, True)

    def action_move_row(self, step: int) -> None:
        row = self.entries.index(self.selected_entry) + step
        self._select_item(Selection(row % len(self.entries)))

    def action_move_column(self, step: int) -> None:
        column_count = max(1, len(self._get_menu_actions(self.selected_entry)))
        column = (self.selected_column + step) % column_count
        self._select_item(Selection(self.entries.index(self.selected_entry), column))

    def _select_item(self, selection: Selection) -> None:
        self.selected_entry, self.selected_column = self.entries[selection.row], selection.column
        self._has_user_selection = True
        self._refresh_selection()

    async def on_click(self, click: Click) -> None:
        if click.get_content_offset(self.query_one("#continue-line")) is not None:
            await self.action_continue_game()
        offset = click.get_content_offset(self.query_one("#menu"))
        if offset is None or offset.y >= len(self._menu_lines):
            return
        for columns, selection in self._menu_lines[offset.y].click_targets:
            if offset.x in columns:
                self._select_item(selection)
                await self.action_open_selection()
                return

    async def on_paste(self, event: Paste) -> None:
        """Open a copied game. Text that names no game is read as moves in the selected one."""

        def create_request(default_name: str) -> OpenRequest:
            world = shared_games.split_shared_line(event.text).world
            if default_name and not world:
                selected = self._get_selected_request().environment or default_name
                environment = resolve_environment(selected)
                request = shared_games.read_shared_game(event.text, environment)
                return replace(request, environment=environment)
            return shared_games.read_shared_game(event.text, None)

        if self.is_active and event.text.strip():
            default_name = next(iter(self.selected_entry.environment_names), "")
            await self.tuirl_app.open_game(partial(create_request, default_name))

    async def action_open_selection(self) -> None:
        await self.selected_entry.open_target(self.tuirl_app, self._get_selected_request)

    async def action_open_morning(self) -> None:
        await self.tuirl_app.open_screen(MORNING_ENTRY.screen_reference)

    async def action_open_puzzles(self) -> None:
        await self.tuirl_app.open_screen(PUZZLES_ENTRY.screen_reference)

    async def action_open_profile(self) -> None:
        await self.tuirl_app.open_screen(PROFILE_ENTRY.screen_reference)

    async def action_watch_agent(self) -> None:
        def create_watch_request(default_name: str) -> OpenRequest:
            return OpenRequest(self._get_selected_request().environment or default_name, "watch")

        default_name = self.selected_entry.environment_names[0]
        await self.tuirl_app.open_game(partial(create_watch_request, default_name))

    async def action_continue_game(self) -> None:
        if continue_action := self.model and self.model.continue_action:
            await self.tuirl_app.open_game(lambda: continue_action.request)

    def action_start_night(self) -> None:
        self.tuirl_app.start_night(partial(create_rivals_request, self.tuirl_app.player))

    def action_stop_night(self) -> None:
        self.tuirl_app.stop_night()

    def _get_menu_actions(self, entry: MenuEntry) -> list[MenuAction]:
        row = self.model.rows.get(entry.title) if self.model else None
        return [*row.actions] if row else []

    def _get_selected_request(self) -> OpenRequest:
        """Return the selected action's request, reading the saves if they are not loaded yet."""
        title, column = self.selected_entry.title, self.selected_column
        return (self.model or self._load_model()).rows[title].actions[column].request

    # Rendering

    def _render_continue_line(self, _: Size) -> Content:
        if action := self.model and self.model.continue_action:
            return Content.assemble(("c ", "bold $text-accent"), action.label)
        is_new_player = bool(self.model and self.model.is_new_player)
        return Content.styled(WELCOME_TEXT * is_new_player, "bold $text-warning")

    def _render_menu(self, size: Size) -> Content:
        selection = Selection(self.entries.index(self.selected_entry), self.selected_column)
        rows = [entry.build_menu_row(self.model) for entry in self.entries]
        self._menu_lines = lay_out_menu(rows, selection, size)
        return join_lines(*(line.content for line in self._menu_lines))

    def _render_details(self, _: Size) -> Content:
        if not (details := self.details):
            return Content()
        lines: list[Renderable] = [details.text]
        actions = self._get_menu_actions(self.selected_entry)[self.selected_column :]
        if detail := actions[0].detail if actions else "":
            lines.append(Content.styled(detail, "$text-muted"))
        if details.goal:
            lines.append(Content.assemble(("Next goal: ", "bold $text-accent"), f"{details.goal}."))
        return join_lines(*lines)

    def _render_status_line(self, _: Size) -> Content:
        if pending_text := self.tuirl_app.night_monitor.pending_text:
            return Content.styled(pending_text, "$text-warning")
        if night := self.tuirl_app.night_monitor.night:
            fraction = night.progress_fraction
            bar = "" if fraction is None else format_progress_bar(fraction, PROGRESS_BAR_WIDTH)
            return Content.styled(f"Training · {night.describe_progress()} {bar}", "$text-warning")
        if self.model and not self.model.is_new_player:
            duration = format_duration(DEFAULT_NIGHT_SECONDS)
            text = f"starts the night: your rivals train for up to {duration}, even if you quit."
            return Content.assemble((f"{NIGHT_KEY} ", "bold $text-accent"), (text, "$text-muted"))
        return Content.styled(f"Saves: {self.tuirl_app.save_directory}", "$text-muted")
