"""The Agents screen: a table of agents, and the details of the selected one."""

import asyncio
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget
from textual.widgets import DataTable

from tuirl.agents.budget import Budget
from tuirl.agents.history import CurvePoint
from tuirl.errors import TuirlError
from tuirl.formatting import format_bytes, format_quantity
from tuirl.gameplay.commands import OpenRequest
from tuirl.gameplay.profile.roster import Roster, empty_trash
from tuirl.night.control import create_agent_request
from tuirl.repository import operations
from tuirl.ui.screens.agents import dialogs, roster
from tuirl.ui.screens.base import BaseScreen
from tuirl.ui.widgets.text import DIRECTION_KEYS, Panel, Renderable

ACTIONS_REQUIRING_AGENT = {
    "open_game",
    "start_training",
    "stop_training",
    "copy_agent",
    "rename_agent",
    "delete_agent",
    "export_agent",
}
KEY_REPEAT_SECONDS = 0.7
"""An operation repeated within this interval is ignored, so that a held key cannot delete every
agent.
"""


class AgentTable(DataTable[Text], inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(",".join(DIRECTION_KEYS["up"]), "cursor_up"),
        Binding(",".join(DIRECTION_KEYS["down"]), "cursor_down"),
        Binding("pageup", "page_up"),
        Binding("pagedown", "page_down"),
        Binding("home", "scroll_top"),
        Binding("end", "scroll_bottom"),
    ]


class AgentsScreen(BaseScreen):
    CSS_PATH = "screen.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open_game('play')", "play", key_display="⏎"),
        Binding("tab", "open_game('watch')", "watch"),
        Binding("t", "start_training", "train", tooltip="train it in the background"),
        Binding("t", "stop_training", "stop", tooltip="save, and end all background training"),
        Binding(
            "x,delete", "delete_agent", "delete", key_display="x", tooltip="move it to the trash"
        ),
        Binding(
            "u", "restore_agent", "trash", tooltip="bring back a deleted agent, or empty the trash"
        ),
        Binding("c", "copy_agent", "copy"),
        Binding("r", "rename_agent", "rename"),
        Binding("i", "import_agent", "import", tooltip="add a save from elsewhere"),
        Binding("e", "export_agent", "export", tooltip="write it as a save or a table"),
    ]
    HELP = """
# Agents

Every agent that you have played, watched or trained is here. A rival has a table for each board or
maze, and these and its copies are listed under it.

- **Training** goes on in the background, even after you quit, until the time is used or the agent
  is solved or stops gaining. You can watch or play it meanwhile, and it learns from those games.
- **Deleting** only moves an agent to the trash, and `u` brings it back. Emptying the trash frees
  the disk for good; your games and stars stay.
- **You** is your record with it: won, drawn and lost.
"""

    def __init__(self) -> None:
        super().__init__()
        self.table = AgentTable(cursor_type="row")
        self.listing = Roster([], {})
        self.histories: dict[str, list[CurvePoint]] = {}
        self.agent_names: list[str] = []
        self._rows: list[list[str]] = []
        self._name_to_select = ""
        self._last_operation = "", 0.0

    @property
    def selected_name(self) -> str:
        return (
            self.agent_names[min(self.table.cursor_row, len(self.agent_names) - 1)]
            if self.agent_names
            else ""
        )

    def get_heading(self) -> tuple[Renderable, Renderable]:
        return f"Agents in {self.tuirl_app.save_directory}", format_quantity(
            len(self.agent_names), "agent"
        )

    def compose_body(self) -> Iterable[Widget]:
        yield self.table
        yield Panel(self._render_details, id="details")

    def on_mount(self) -> None:
        self.set_interval(1, self._reload_if_training)

    def on_screen_resume(self) -> None:
        self.reload()

    def on_resize(self, resize: events.Resize) -> None:
        self._populate_table()

    def _reload_if_training(self) -> None:
        is_training = any(member.entry.is_training for member in self.listing.rows)
        if self.is_active and (is_training or self.tuirl_app.night_monitor.night):
            self.reload()

    def reload(self) -> None:
        self.spawn_worker(self._reload_listing, exclusive_group="listing")

    async def _reload_listing(self) -> None:
        try:
            self.listing = await asyncio.to_thread(roster.load_listing, self.tuirl_app)
        except TuirlError as error:
            self.tuirl_app.show_message(str(error))
        self._populate_table()
        await self._read_history()

    def _populate_table(self) -> None:
        rows = roster.format_rows(self.listing, self.size.width)
        if (rows, self.listing.names) != (self._rows, self.agent_names):
            cursor_row, selected_name = self.table.cursor_row, self.selected_name
            self.agent_names, self._rows = self.listing.names, rows
            self.table.clear(columns=True)
            # Automatic widths are measured later, and a frame drawn before then stays cached.
            for header, cells in zip(roster.COLUMN_HEADERS, zip(*rows, strict=True), strict=False):
                self.table.add_column(header, width=max(map(cell_len, (header, *cells))))
            self.table.add_rows([[Text(cell) for cell in row] for row in rows])
            self.table.move_cursor(
                row=self.agent_names.index(selected_name)
                if selected_name in self.agent_names
                else cursor_row
            )
        # A listing that was read before the operation ended lacks the name.
        if self._name_to_select in self.agent_names:
            self.table.move_cursor(row=self.agent_names.index(self._name_to_select))
            self._name_to_select = ""
        self.query(Panel).refresh()
        self.refresh_bindings()

    def on_data_table_row_highlighted(self) -> None:
        self.spawn_worker(self._read_history, exclusive_group="history")
        self.refresh_bindings()

    async def on_data_table_row_selected(self) -> None:
        await self.action_open_game("play")

    async def _read_history(self) -> None:
        name = self.selected_name
        self.histories = {
            name: await asyncio.to_thread(self.tuirl_app.repository.read_history, name)
        }
        self.query(Panel).refresh()

    def _render_details(self, size: Size) -> Content:
        return roster.render_details(
            self.listing, self.selected_name, self.histories.get(self.selected_name), size
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ACTIONS_REQUIRING_AGENT and not self.selected_name:
            return False
        is_training = self.tuirl_app.night_monitor.is_training(self.selected_name)
        return {"start_training": not is_training, "stop_training": is_training}.get(action, True)

    async def action_open_game(self, mode: str) -> None:
        await self.tuirl_app.open_game(
            partial(OpenRequest, mode=mode, agent_name=self.selected_name)
        )

    def action_start_training(self) -> None:
        def start_training(budget: Budget | None) -> None:
            if budget:
                player = self.tuirl_app.player
                self.tuirl_app.start_night(partial(create_agent_request, player, name, budget))

        name = self.selected_name
        self.app.push_screen(dialogs.create_budget_dialog(name), start_training)

    def action_stop_training(self) -> None:
        self.tuirl_app.stop_night()

    def action_copy_agent(self) -> None:
        self._start_operation(
            "Copied to {}.",
            partial(operations.copy_agent, self.tuirl_app.repository, self.selected_name),
        )

    def action_rename_agent(self) -> None:
        def apply_new_name(new_agent_name: str | None) -> None:
            if new_agent_name:
                self._start_operation(
                    "Renamed to {}.",
                    partial(operations.rename_agent, repository, name, new_agent_name),
                )

        repository, name = self.tuirl_app.repository, self.selected_name
        self.app.push_screen(dialogs.create_rename_dialog(repository, name), apply_new_name)

    def action_delete_agent(self) -> None:
        operation = partial(operations.delete_agent, self.tuirl_app.repository, self.selected_name)
        self._start_operation("Deleted {}. Press u to bring it back.", operation)

    def action_restore_agent(self) -> None:
        def handle_trash_selection(selected_agents: list[operations.DeletedAgent] | None) -> None:
            if selected_agents is deleted_agents:
                self.app.push_screen(
                    dialogs.create_empty_trash_confirmation(deleted_agents), handle_confirmation
                )
            elif selected_agents:
                self._start_operation(
                    "Restored {}.",
                    partial(operations.restore_deleted_agent, repository, selected_agents[0]),
                )

        def handle_confirmation(is_confirmed: bool | None) -> None:
            if is_confirmed:
                self._start_operation(
                    "Emptied the trash of {}.", lambda: format_bytes(empty_trash(player)[1])
                )

        player, repository = self.tuirl_app.player, self.tuirl_app.repository
        if deleted_agents := operations.list_deleted_agents(repository):
            self.app.push_screen(dialogs.create_trash_menu(deleted_agents), handle_trash_selection)
        else:
            self.tuirl_app.show_message("The trash is empty.")

    def action_import_agent(self) -> None:
        def import_file(path: Path | None) -> None:
            if path:
                self._start_operation(
                    "Imported {}.", partial(operations.import_save, self.tuirl_app.repository, path)
                )

        self.app.push_screen(dialogs.create_import_dialog(), import_file)

    def action_export_agent(self) -> None:
        dialogs.prompt_for_export(
            self, self.selected_name, partial(self._start_operation, "Exported to {}")
        )

    def _start_operation(self, message_template: str, operation: Callable[[], str]) -> None:
        """Run `operation` on a worker thread, and show its result in `message_template`, or its
        error.
        """

        async def run_operation() -> None:
            try:
                self._name_to_select = await asyncio.to_thread(operation)
                self.tuirl_app.show_message(message_template.format(self._name_to_select))
            except TuirlError as error:
                self.tuirl_app.show_message(str(error))
            self.reload()

        (previous_template, previous_time), self._last_operation = (
            self._last_operation,
            (message_template, time.monotonic()),
        )
        if (
            previous_template != message_template
            or time.monotonic() - previous_time > KEY_REPEAT_SECONDS
        ):
            self.spawn_worker(run_operation)
