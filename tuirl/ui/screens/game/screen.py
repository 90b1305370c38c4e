"""The screen that all games share: a controller's view beside the agent panel.

It contains no game rules.
"""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any
from weakref import ref

from textual import events
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.geometry import Size
from textual.message import Message
from textual.timer import Timer
from textual.widget import Widget

from tuirl import registry
from tuirl.errors import TuirlError
from tuirl.formatting import format_possessive
from tuirl.gameplay import menus
from tuirl.gameplay.agent_selection import create_controller, find_more_trained_agent
from tuirl.gameplay.commands import (
    BackRequest,
    Command,
    MenuRequest,
    NotifyRequest,
    OpenRequest,
    PromptRequest,
    Request,
    ScreenRequest,
    ShareRequest,
    TrainRequest,
)
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.profile.player import AgentInfo
from tuirl.settings import Settings
from tuirl.ui.screens.base import BaseScreen
from tuirl.ui.screens.game import agent_panel
from tuirl.ui.screens.game.view import View
from tuirl.ui.widgets.canvas import Canvas, StyledLine
from tuirl.ui.widgets.text import (
    DIRECTION_KEYS,
    KeyBar,
    KeyHint,
    Panel,
    Renderable,
    join_lines,
    measure_wrapped_height,
)
lazy from tuirl.gameplay.shared_games import handle_paste
lazy from tuirl.night.control import create_agent_request, create_rivals_request
lazy from tuirl.ui.dialogs.basic import InputDialog, MenuDialog, MenuItem
lazy from tuirl.ui.dialogs.settings import SettingsDialog

DIRECTION_BY_KEY = {key: direction for direction, keys in DIRECTION_KEYS.items() for key in keys}
KEY_REPEAT_SECONDS = 0.15
"""A second press of the same key within this interval is treated as auto-repeat."""
LOCK_POLL_SECONDS = 0.5


class GameScreen(BaseScreen):
    class JobFinished(Message):
        """Posted when one of the controller's jobs has finished."""

    def __init__(self, controller: GameController) -> None:
        super().__init__()
        self.controller = controller
        self.canvas = Canvas(self._render_canvas)
        self.suggested_agent: AgentInfo | None = None
        self.is_switching = False
        """True while the controller is being closed or replaced, when it must not be accessed."""
        self._is_redraw_pending = False
        self._displayed_key_hints: list[KeyHint] = []
        self._last_key_press = "", 0.0
        self._tick_interval_seconds: float | None = None
        self._tick_timer: Timer | None = None

    def compose_body(self) -> Iterable[Widget]:
        self._attach_controller(self.controller)
        with Horizontal(id="panes"):
            with Vertical(id="game-pane"):
                yield self.canvas
                yield Panel(self._suppress_while_switching(self._render_prompt), id="prompt")
            with Vertical(id="agent-pane"):
                yield Panel(
                    self._suppress_while_switching(self._render_agent_panel), id="agent-panel"
                )
                yield Panel(
                    lambda size: agent_panel.render_update_inspector(
                        self.controller.last_update, size.width
                    ),
                    id="update-inspector",
                )
                yield Panel(
                    lambda size: agent_panel.render_curve_panel(self.controller.agent, size),
                    id="learning-curve",
                )

    def on_mount(self) -> None:
        self.set_interval(LOCK_POLL_SECONDS, self._synchronize_with_trainer)
        self._redraw_widgets()

    def _attach_controller(self, controller: GameController) -> None:
        self.controller, self.suggested_agent = controller, None
        self.view: View[Any] = registry.import_object(controller.view)(controller, self.canvas)
        controller.jobs.on_result_ready = lambda: self.post_message(self.JobFinished())
        controller.jobs.submit_background(
            partial(find_more_trained_agent, controller.session), self._set_suggested_agent
        )
        self.post_message(self.JobFinished())
        self.call_after_refresh(controller.jobs.first_frame_shown.set)

    def _set_suggested_agent(self, suggested_agent: AgentInfo | None) -> None:
        self.suggested_agent = (
            suggested_agent if self.controller.agent is self.controller.session.agent else None
        )

    # Keyboard, mouse and timer events

    def get_commands(self) -> Iterator[Command]:
        controller = self.controller
        yield from menus.get_scratch_commands(controller)
        yield from self.view.get_commands()
        if suggested_agent := self.suggested_agent:
            open_suggested_agent = partial(OpenRequest, agent_name=suggested_agent.entry.name)
            yield Command(
                "t", "trained agent", open_suggested_agent, "meet the newer, trained agent"
            )
        toggle_values, toggle_inspector = (
            partial(self._toggle_controller_flag, name)
            for name in ("should_show_values", "is_inspecting")
        )
        yield Command("v", "values", toggle_values, "show or hide the agent's values")
        yield from menus.get_menu_commands(controller)
        yield Command("i", "", toggle_inspector, "show or hide its last update, with numbers")
        if controller.agent is controller.session.agent and not controller.session.is_following:
            yield Command("o", "", self._open_settings_dialog, "change its settings, live")

    def get_key_hints(self, *, verbose: bool = False) -> list[KeyHint]:
        hints: dict[str, KeyHint] = {}
        for command in () if self.is_switching else self.get_commands():
            name = command.keys.split(",")[0]
            description = (verbose and command.help_text) or command.label
            hints.setdefault(
                name,
                KeyHint(name, command.key_display or KeyHint.format_key_name(name), description),
            )
        screen_hints = [
            hint for hint in super().get_key_hints(verbose=verbose) if hint.name not in hints
        ]
        escape_hints = [hints.pop("escape")] if "escape" in hints else []
        return [
            hint for hint in (*hints.values(), *screen_hints, *escape_hints) if hint.description
        ]

    def is_key_bound(self, key: str) -> bool:
        return super().is_key_bound(key) or (
            not self.is_switching and bool(self._find_command(key))
        )

    def _find_command(self, key: str) -> Command | None:
        return next(
            (command for command in self.get_commands() if key in command.keys.split(",")), None
        )

    async def on_key(self, event: events.Key) -> None:
        (previous_key, previous_time), self._last_key_press = (
            self._last_key_press,
            (event.key, event.time),
        )
        # The key was pressed before a dialog opened.
        if self.is_switching or not self.is_active:
            return
        command = self._find_command(event.key)
        if command or event.key in DIRECTION_BY_KEY:
            event.stop().prevent_default()
        if command and (
            command.allows_repeat
            or previous_key != event.key
            or event.time - previous_time > KEY_REPEAT_SECONDS
        ):
            await self._run_operation(command.run)
        elif not command and event.key in DIRECTION_BY_KEY:
            await self._run_operation(
                partial(self.view.handle_direction, DIRECTION_BY_KEY[event.key])
            )

    async def on_paste(self, event: events.Paste) -> None:
        if self.is_active:
            await self._run_operation(lambda: handle_paste(self.controller, event.text))

    async def on_canvas_pointer_input(self, message: Canvas.PointerInput) -> None:
        if self.is_active:
            await self._run_operation(partial(self.view.handle_pointer, message.pointer))

    async def on_game_screen_job_finished(self) -> None:
        await self._run_operation(lambda: self.controller.dispatch_results())

    def _synchronize_with_trainer(self) -> None:
        if not self.is_switching:
            self.controller.release_lock_if_requested()
            if self.is_active and self.controller.get_reload_request():
                self.call_later(self._run_operation, lambda: self.controller.get_reload_request())

    async def _schedule_tick(self) -> None:
        if not self.is_switching and self.is_active and self.controller.get_tick_interval():
            self.call_later(self._run_operation, self._tick_if_due)

    def _tick_if_due(self) -> Request:
        return self.controller.tick() if self.controller.get_tick_interval() else None

    async def _run_operation(self, operation: Callable[[], Request]) -> None:
        if not self.is_switching and self.is_attached:
            await self._handle_request(self.controller.run_guarded(operation))
            self.schedule_redraw()

    async def _handle_request(self, request: Request) -> None:
        match request:
            case OpenRequest():
                await self._switch_controller(request)
            case BackRequest():
                await self._save_and_go_back()
            case MenuRequest(title, options, intro):
                try:
                    loaded_options = await asyncio.to_thread(options)
                except TuirlError as error:
                    return self.tuirl_app.show_message(str(error))
                items = [
                    MenuItem(option.label, option.detail, option.run) for option in loaded_options
                ]
                current_index = next(
                    (index for index, option in enumerate(loaded_options) if option.is_current), 0
                )
                self.app.push_screen(
                    MenuDialog(title, items, intro, current_index),
                    partial(self._handle_menu_result, ref(self.controller)),
                )
            case PromptRequest(title, intro, default, answer):
                self.app.push_screen(
                    InputDialog(title, intro, default, answer), self._handle_input_result
                )
            case TrainRequest(budget):
                player, save_name = self.tuirl_app.player, self.controller.session.save_name
                app = self.tuirl_app
                await self._save_and_go_back()
                app.start_night(
                    partial(create_agent_request, player, save_name, budget)
                    if budget
                    else partial(create_rivals_request, player)
                )
            case ScreenRequest(screen_reference):
                await self.tuirl_app.open_screen(screen_reference)
            case NotifyRequest(message):
                self.tuirl_app.show_message(message)
            case ShareRequest(text, should_show):
                self.tuirl_app.share_text(text, should_show=should_show)
        return None

    async def _handle_menu_result(
        self, controller_reference: ref[GameController], operation: Callable[[], Request] | None
    ) -> None:
        if operation and controller_reference() is self.controller:
            await self._run_operation(operation)

    async def _handle_input_result(self, request: Request) -> None:
        await self._run_operation(lambda: request)

    def _toggle_controller_flag(self, attribute_name: str) -> None:
        setattr(self.controller, attribute_name, not getattr(self.controller, attribute_name))

    def _open_settings_dialog(self) -> None:
        async def apply_settings(edited_settings: Settings | None) -> None:
            await self._run_operation(
                partial(menus.apply_settings, self.controller, edited_settings or {})
            )

        self.app.push_screen(
            SettingsDialog(self.controller.session.name, self.controller.agent), apply_settings
        )

    # Switching and closing controllers

    async def _switch_controller(self, request: OpenRequest) -> None:
        def open_next_controller(previous_controller: GameController) -> GameController | None:
            previous_controller.close()
            session, rng = previous_controller.session, self.tuirl_app.rng
            fallback_request = OpenRequest(
                session.environment, previous_controller.name, session.save_name
            )
            if session.scratch_purpose:
                fallback_request = OpenRequest(mode=previous_controller.name)
            for candidate_request in (request, fallback_request):
                try:
                    return create_controller(
                        session.player, candidate_request, rng, previous_controller
                    )
                except TuirlError as error:
                    self.tuirl_app.show_message(str(error))
            return None

        self.is_switching = True
        if controller := await asyncio.to_thread(open_next_controller, self.controller):
            self._attach_controller(controller)
            self.is_switching = False
        else:
            await super().action_go_back()

    async def _save_and_go_back(self) -> None:
        self.is_switching = True
        await asyncio.to_thread(self.save_and_close)
        await super().action_go_back()

    async def action_go_back(self) -> None:
        if not self.is_switching:
            await self._save_and_go_back()

    def save_and_close(self) -> None:
        """Save and close the controller and its session synchronously. Idempotent."""
        self.is_switching = True
        if not hasattr(self, "controller"):
            return
        try:
            self.controller.close()
        finally:
            self.controller.session.close()

    def on_unmount(self) -> None:
        self.save_and_close()
        # A Textual screen is part of reference cycles, so it outlives this call until the next full
        # garbage collection. The controller and its agent must not.
        del self.controller, self.view

    # Rendering

    def get_heading(self) -> tuple[Renderable, Renderable]:
        return self.view.get_heading()

    def get_help_text(self) -> str:
        return self.view.get_help_text()

    def schedule_redraw(self) -> None:
        """Schedule a redraw. Calls made before it runs, as from key auto-repeat, are coalesced."""
        if not self._is_redraw_pending:
            self._is_redraw_pending = True
            self.call_later(self._redraw_widgets)

    def _redraw_widgets(self) -> None:
        self._is_redraw_pending = False
        if self.is_switching or not self.is_attached:
            return
        controller = self.controller
        self.canvas.redraw()
        self.query_one("#update-inspector").display = controller.is_inspecting
        self.query_one("#update-inspector").set_class(controller.last_update is None, "-empty")
        self.query_one("#learning-curve").display = controller.is_watch_mode
        for panel in self.query(Panel):
            panel.refresh_if_changed()
        if (hints := self.get_key_hints()) != self._displayed_key_hints:
            self._displayed_key_hints = hints
            self.query_one(KeyBar).refresh()
        title = format_possessive(
            controller.agent_name, controller.agent.learner.labels.panel_title
        )
        learner_name = controller.agent.entry.name if controller.is_watch_mode else ""
        self._set_pane_titles("#agent-pane", title, learner_name)
        self._set_pane_titles("#game-pane", controller.get_status(), "")
        if (tick_interval := controller.get_tick_interval()) != self._tick_interval_seconds:
            if self._tick_timer:
                self._tick_timer.stop()
            self._tick_interval_seconds, self._tick_timer = (
                tick_interval,
                self.set_interval(tick_interval, self._schedule_tick) if tick_interval else None,
            )

    def on_canvas_resized(self) -> None:
        self.schedule_redraw()

    def _set_pane_titles(self, selector: str, title: str, subtitle: str) -> None:
        widget = self.query_one(selector)
        if widget.border_title != Content(title).markup:
            widget.border_title = Content(title)
        if widget.border_subtitle != Content(subtitle).markup:
            widget.border_subtitle = Content(subtitle)

    def _suppress_while_switching(
        self, render_callback: Callable[[Size], Renderable]
    ) -> Callable[[Size], Renderable]:
        return lambda size: "" if self.is_switching else render_callback(size)

    def _render_canvas(self, size: Size) -> Sequence[StyledLine]:
        return [] if self.is_switching else self.view.render_canvas(size)

    def _render_prompt(self, _: Size) -> Renderable:
        return "" if self.controller.error_message else self.view.render_prompt()

    def _render_agent_panel(self, size: Size) -> Renderable:
        session = self.controller.session
        suggestion = (
            self.suggested_agent
            and f"Press t to meet {self.suggested_agent.name}, who has trained more."
        )
        notices = [
            notice
            for notice in (self.controller.error_message, session.notice, suggestion)
            if notice
        ]
        if not notices:
            return self.view.render_agent_panel(size)
        notice_content = Content.styled(" ".join(notices), "$text-warning")
        available_size = Size(
            size.width, max(0, size.height - measure_wrapped_height(notice_content, size.width))
        )
        return join_lines(notice_content, self.view.render_agent_panel(available_size))
