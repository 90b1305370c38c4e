"""The puzzle screen: a position from the user's games beside its source and the puzzle rating."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from textual import events
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.geometry import Size
from textual.message import Message
from textual.widget import Widget

from tuirl.errors import TuirlError
from tuirl.gameplay.commands import Command, OpenRequest
from tuirl.gameplay.puzzles.collection import SET_SIZE
from tuirl.games.board.controllers.puzzles import Phase, PuzzleSession
from tuirl.games.board.views import puzzle_text
from tuirl.games.board.views.cell_buffer import BoardBuffer
from tuirl.games.board.views.move_input import DIRECTION_OFFSETS
from tuirl.games.board.views.pieces import SIDE_COLOURS
from tuirl.games.board.views.renderer import BoardRenderer, create_renderer
from tuirl.ui.filters import is_16_color_terminal
from tuirl.ui.screens.base import BaseScreen
from tuirl.ui.screens.game.screen import DIRECTION_BY_KEY, KEY_REPEAT_SECONDS, GameScreen
from tuirl.ui.widgets.canvas import Canvas, StyledLine
from tuirl.ui.widgets.text import KeyBar, KeyHint, Panel, Renderable

DEFAULT_WORLD = "four-in-a-row"


class PuzzleScreen(BaseScreen):
    HELP = """
# Puzzles from your games

Each is a forced win that a search has proved: one that you missed, one that beat you, or a
variation. **Win in 3** means that your third move wins, whatever the defence does. Every move that
wins in time is accepted, and the defence delays the loss for as long as it can.

A missed puzzle returns after 1 day, and then after 3, 7 and 21 days while you solve it. Only your
first attempt at a puzzle moves your puzzle rating.
"""

    class JobFinished(Message):
        """Posted when one of the session's jobs has finished."""

    def __init__(self) -> None:
        super().__init__()
        self.session = PuzzleSession(self.tuirl_app.player)
        self.session.jobs.on_result_ready = lambda: self.post_message(self.JobFinished())
        self.canvas = Canvas(self._render_canvas)
        self.buffer = BoardBuffer(0, 0)
        self.renderer: BoardRenderer[Any] | None = None
        self._cursor, self._cursor_puzzle_id = 0, ""
        self._last_key_press = "", 0.0

    def compose_body(self) -> Iterable[Widget]:
        with Horizontal(id="panes"):
            with Vertical(id="game-pane"):
                yield self.canvas
                yield Panel(lambda _: puzzle_text.render_prompt(self.session), id="prompt")
            with Vertical(id="agent-pane"):
                yield Panel(partial(puzzle_text.render_panel, self.session), id="agent-panel")

    def on_screen_resume(self) -> None:
        if self.session.phase in (Phase.LOADING, Phase.IDLE):
            self.session.load_puzzles()
        self.call_after_refresh(self.session.jobs.first_frame_shown.set)

    def on_unmount(self) -> None:
        self.session.close()

    def iter_commands(self) -> Iterator[Command]:
        session = self.session
        if session.phase == Phase.SOLVING and (renderer := self.renderer):
            digit_count = renderer.digit_key_count
            keys = f"1-{digit_count} ←→ ⏎" if renderer.environment.has_gravity else "←↑↓→ ⏎"
            yield Command("enter,space", "move", lambda: self._play_move(self._cursor), "", keys)
            for index in range(digit_count):
                yield Command(str(index + 1), "", partial(self._handle_digit, index))
            if session.game and renderer.has_selection(session.game):
                yield Command("escape", "cancel", renderer.clear_selection)
            for key, direction in DIRECTION_BY_KEY.items():
                yield Command(key, "", partial(self._move_cursor, *DIRECTION_OFFSETS[direction]))
        elif session.phase == Phase.IDLE and not session.due_puzzles:
            play_game = partial(self.spawn_worker, self._open_game)
            yield Command("enter", "play a game", play_game, allows_repeat=False)
        yield from session.iter_commands()

    def get_key_hints(self, *, verbose: bool = False) -> list[KeyHint]:
        hints = []
        for command in self.iter_commands():
            name = command.keys.split(",")[0]
            if description := (verbose and command.help_text) or command.label:
                display = command.key_display or KeyHint.format_key_name(name)
                hints.append(KeyHint(name, display, description))
        return hints + super().get_key_hints(verbose=verbose)

    def is_key_bound(self, key: str) -> bool:
        return super().is_key_bound(key) or bool(self._find_command(key))

    def _find_command(self, key: str) -> Command | None:
        commands = (command for command in self.iter_commands() if key in command.keys.split(","))
        return next(commands, None)

    def on_key(self, event: events.Key) -> None:
        previous_key, previous_time = self._last_key_press
        self._last_key_press = event.key, event.time
        if self.is_active and (command := self._find_command(event.key)):
            event.stop().prevent_default()
            # A held Enter must not place a piece in the next puzzle.
            is_repeat = (
                previous_key == event.key and event.time - previous_time < KEY_REPEAT_SECONDS
            )
            if not (is_repeat and event.key in ("enter", "space")):
                self._run_operation(command.run)

    def on_canvas_pointer_input(self, message: Canvas.PointerInput) -> None:
        pointer = message.pointer
        if (move := self.buffer.get_move_at(pointer.x, pointer.y)) is not None:
            self._cursor = move
            if pointer.is_pressed and not pointer.is_right_button:
                self._play_move(move)
            self._redraw_widgets()

    def on_puzzle_screen_job_finished(self) -> None:
        self._run_operation(self.session.jobs.dispatch_results)

    def _run_operation(self, operation: Callable[[], object]) -> None:
        try:
            operation()
        except TuirlError as error:
            self.tuirl_app.show_message(str(error))
        self._redraw_widgets()

    def _handle_digit(self, digit_index: int) -> None:
        if self.renderer and (game := self.session.game):
            self._cursor, should_play = self.renderer.handle_digit(game, self._cursor, digit_index)
            if should_play:
                self._play_move(self._cursor)

    def _play_move(self, move: int) -> None:
        self._cursor, renderer, game = move, self.renderer, self.session.game
        if not (renderer and game):
            return
        is_illegal = self.session.is_human_turn and move not in game.get_legal_actions()
        if is_illegal and (reason := renderer.explain_illegal_move(game, move)):
            self.tuirl_app.show_message(reason)
        elif renderer.confirm_move(game, move):
            self.session.play_move(move)

    def _move_cursor(self, row_offset: int, column_offset: int) -> None:
        if self.renderer and (game := self.session.game):
            self._cursor = self.renderer.move_cursor(game, self._cursor, row_offset, column_offset)

    async def _open_game(self) -> None:
        if any(isinstance(screen, GameScreen) for screen in self.app.screen_stack):
            await self.action_go_back()
        else:
            world = self.session.puzzle.world if self.session.puzzle else DEFAULT_WORLD
            await self.tuirl_app.open_game(partial(OpenRequest, world, "play"))

    def get_heading(self) -> tuple[Renderable, Renderable]:
        session, puzzle = self.session, self.session.puzzle
        if not puzzle or session.phase == Phase.IDLE:
            return "Puzzles from your games", ""
        set_size = min(SET_SIZE, len(session.results) + len(session.due_puzzles))
        set_size = SET_SIZE if session.unscanned_logs else set_size
        number = len(session.results) + (puzzle.id not in session.results)
        return f"Puzzles from your games · Win in {puzzle.win_in}", f"{number} of {set_size}"

    def _redraw_widgets(self) -> None:
        session = self.session
        if game := session.game:
            if not self.renderer or self.renderer.environment != game.environment:
                self.renderer = create_renderer(game.environment)
            if session.puzzle and session.puzzle.id != self._cursor_puzzle_id:
                self._cursor_puzzle_id = session.puzzle.id
                self._cursor = self.renderer.get_initial_cursor()
            self._move_cursor(0, 0)
            symbol = self.renderer.get_piece_symbol(session.human_index, 0)
            self.query_one("#game-pane").border_title = Content.assemble(
                game.environment.title, (f" · you {symbol}" * bool(symbol), SIDE_COLOURS[0])
            )
        self.canvas.redraw()
        self.query(Panel).refresh()
        self.query_one(KeyBar).refresh()

    def _render_canvas(self, size: Size) -> Sequence[StyledLine]:
        if not (self.renderer and (model := self.session.build_scene())):
            return []
        if self.session.phase == Phase.SOLVING:
            model = replace(model, cursor=self._cursor, is_waiting=not self.session.is_human_turn)
        self.buffer = self.renderer.draw_board(model, *size)
        if self.app.no_color or is_16_color_terminal(self.app):
            self.buffer.brighten_dim_styles()
        return self.buffer.to_lines()
