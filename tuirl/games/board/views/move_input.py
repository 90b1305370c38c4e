"""The base view of modes in which a human makes moves: the cursor, the keys and the mouse."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from textual.content import Content

from tuirl.gameplay.commands import Command, Request
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.games.board.controllers.turns import TurnController
from tuirl.games.board.views.base import BoardView
from tuirl.ui.widgets.canvas import Canvas, PointerEvent
from tuirl.ui.widgets.text import Renderable

DIRECTION_OFFSETS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


class MoveInputView[M: TurnController](BoardView[M]):
    def __init__(self, controller: M, canvas: Canvas) -> None:
        super().__init__(controller, canvas)
        self._cursor = self.renderer.get_initial_cursor()
        self._rejection: tuple[list[int], str] = [], ""
        """The moves of a position, and why the latest move attempted in it is illegal."""

    @property
    def illegal_move_reason(self) -> str:
        moves, reason = self._rejection
        return reason if moves == self.controller.game.moves else ""

    @property
    def cursor(self) -> int:
        return self.renderer.move_cursor(self.controller.game, self._cursor, 0, 0)

    def render_instruction(self, default: Renderable) -> Renderable:
        """Return why a move was illegal, or else the renderer's instruction, or else `default`."""
        if self.illegal_move_reason:
            return Content.styled(self.illegal_move_reason, "bold $text-error")
        text = self.renderer.get_instruction(self.controller.game)
        return Content.styled(text, "bold $text-warning") if text else default

    def get_view_model(self) -> BoardViewModel:
        view_model = super().get_view_model()
        if self.controller.log.finished:
            return view_model
        return replace(view_model, cursor=self.cursor, is_waiting=not self.controller.is_human_turn)

    def handle_direction(self, direction: str) -> Request:
        self._rejection = [], ""
        self._cursor = self.renderer.move_cursor(
            self.controller.game, self.cursor, *DIRECTION_OFFSETS[direction]
        )
        return None

    def handle_pointer(self, pointer: PointerEvent) -> Request:
        move = self.buffer.get_move_at(pointer.x, pointer.y)
        if move is not None:
            self._cursor = move
            if pointer.is_pressed and not pointer.is_right_button:
                self._play_move(move)
        return None

    def get_commands(self) -> Iterator[Command]:
        if not (self.controller.log.finished or self.controller.error_message):
            key_display = "←↑↓→ ⏎"
            if self.environment.has_gravity:
                key_display = f"1-{self.renderer.digit_key_count} ←→ ⏎"
            yield Command(
                "enter,space", "move", lambda: self._play_move(self.cursor), "", key_display
            )
            for index in range(self.renderer.digit_key_count):
                yield Command(str(index + 1), "", partial(self._handle_digit, index))
            if self.renderer.has_selection(self.controller.game):
                yield Command("escape", "cancel", self.renderer.clear_selection)
        yield from super().get_commands()

    def _handle_digit(self, digit_index: int) -> None:
        self._rejection = [], ""
        self._cursor, should_play = self.renderer.handle_digit(
            self.controller.game, self.cursor, digit_index
        )
        if should_play:
            self._play_move(self._cursor)

    def _play_move(self, move: int) -> None:
        self._cursor, game, reason = move, self.controller.game, ""
        if self.controller.is_human_turn and move not in game.get_legal_actions():
            reason = self.renderer.explain_illegal_move(game, move)
        self._rejection = game.moves.copy(), reason
        if self.get_view_model().cursor is None or self.renderer.confirm_move(game, move):
            self.controller.play_human_move(move)
