"""The renderer interface of two-player games: drawing and cursor movement."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from itertools import batched
from typing import Any

from textual.content import Content

from tuirl.array_types import Ints
from tuirl.environments.board.move_paths import find_target_cell
from tuirl.environments.board.two_player import PLAYER_INDICES, GameState, TwoPlayerGame
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.games.board.views.cell_buffer import MUTED_STYLE, BoardBuffer
from tuirl.games.board.views.pieces import SIDE_COLOURS
from tuirl.registry import import_object
from tuirl.registry.game_types import get_game_type

MAX_DIGIT_KEYS = 9


class BoardRenderer[W: TwoPlayerGame](ABC):
    """Draws one game, and maps input to its moves. A cursor is the move that Enter confirms."""

    legend: tuple[tuple[str, str], ...] = ()
    """The marks on the board, each with its meaning."""

    def __init__(self, environment: W) -> None:
        self.environment = environment

    @property
    def goal_text(self) -> str:
        """The game's objective in one short sentence."""
        return ""

    @abstractmethod
    def draw_board(self, view_model: BoardViewModel, width: int, height: int) -> BoardBuffer: ...

    def render_mini_board(
        self, state: Ints, primary_player_index: int, markers: Mapping[int, str]
    ) -> list[Content]:
        """Render `state` for the agent panel, or return no rows if the game has no grid.

        `markers` maps moves of the player other than `primary_player_index` to characters.
        """
        environment, player_index = self.environment, 1 - primary_player_index
        if not environment.shape:
            return []
        symbols = {0: Content.styled("· ", MUTED_STYLE)}
        for index in PLAYER_INDICES:
            side = int(index != primary_player_index)
            symbol = self.get_piece_symbol(index, side)
            symbols[index + 1] = Content.styled(f"{symbol} ", SIDE_COLOURS[side])
        cells = environment.get_cells(state)
        labels = [symbols.get(value, Content(f"{value:<2}")) for value in cells.tolist()]
        for move, marker in markers.items():
            if (cell := find_target_cell(environment, state, player_index, move)) is not None:
                labels[cell] = Content.styled(f"{marker} ", "bold")
        rows = batched(labels, environment.shape[1], strict=True)
        return [Content.assemble(" ", *row) for row in rows]

    @abstractmethod
    def move_cursor(
        self, game: GameState[W], cursor: int, row_offset: int, column_offset: int
    ) -> int:
        """Return the move selected by shifting `cursor` by `row_offset` and `column_offset`.

        Zero offsets revalidate `cursor` after a move.
        """

    def confirm_move(self, game: GameState[W], move: int) -> bool:
        """Return True if `move` is to be played, or else select the next part of it."""
        return True

    def has_selection(self, game: GameState[W]) -> bool:
        """Return whether `confirm_move` has selected a part of a move in `game`."""
        return False

    def clear_selection(self) -> None:
        return

    def get_instruction(self, game: GameState[W]) -> str:
        """Return what the human to move must do in `game`, or "" if it is an ordinary turn."""
        return ""

    def get_initial_cursor(self) -> int:
        return 0

    @property
    def digit_key_count(self) -> int:
        """The number of digit keys, from 1, that are passed to `handle_digit`."""
        return 0

    def handle_digit(self, game: GameState[W], cursor: int, digit_index: int) -> tuple[int, bool]:
        """Return the cursor after the key `digit_index + 1`, and whether its move is played."""
        return digit_index, True

    def explain_illegal_move(self, game: GameState[W], move: int) -> str:
        """Return why `move` is illegal in the unfinished `game`, or "" if the board shows it."""
        return ""

    def get_piece_symbol(self, player_index: int, side: int) -> str:
        """Return the character for the player's pieces, or an empty string if pieces are shared."""
        return ""


def create_renderer(environment: TwoPlayerGame) -> BoardRenderer[Any]:
    renderer_path = get_game_type(environment.type_name).renderer_path
    renderer: BoardRenderer[Any] = import_object(renderer_path)(environment)
    return renderer
