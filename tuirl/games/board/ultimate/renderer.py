"""The renderer of ultimate tic-tac-toe: its cursor, its digit keys and its miniature."""

import math
from collections.abc import Mapping

from textual.content import Content

from tuirl.array_types import Ints
from tuirl.environments.board.two_player import GameState
from tuirl.environments.board.ultimate import WON_BOARDS, Ultimate
from tuirl.environments.board.ultimate_tactics import UltimateTactics, format_board
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.games.board.ultimate.layout import UltimateLayout
from tuirl.games.board.views.cell_buffer import MUTED_STYLE, BoardBuffer
from tuirl.games.board.views.pieces import SIDE_COLOURS
from tuirl.games.board.views.renderer import BoardRenderer

CENTRE_CELL = 4


class UltimateRenderer(BoardRenderer[Ultimate]):
    """A digit key plays a cell of the cursor's board. In a free choice it first selects a board."""

    legend = (
        ("┏━┓", "where you may play"),
        ("╔═╗", "where the cursor's move would send me"),
        ("( )", "the last move"),
        ("1-9", "a cell; in a free choice, first a board"),
    )

    def __init__(self, environment: Ultimate) -> None:
        super().__init__(environment)
        self._moves_by_coordinates = {environment.get_coordinates(move): move for move in range(81)}
        self._selection_moves: list[int] | None = None
        """The moves of the position in which a digit key has selected a board."""
        self._steered_cursor: tuple[list[int], int] | None = None
        """The moves of the position in which an arrow key was last pressed, and the cursor then."""

    @property
    def goal_text(self) -> str:
        return "Win three small boards in a row."

    @property
    def digit_key_count(self) -> int:
        return 9

    def get_piece_symbol(self, player_index: int, side: int) -> str:
        return self.environment.player_names[player_index]

    def draw_board(self, view_model: BoardViewModel, width: int, height: int) -> BoardBuffer:
        cursor = view_model.cursor
        is_choosing_board = cursor is not None and self._is_choosing_board(view_model.game, cursor)
        layout = UltimateLayout(view_model, width, height, is_choosing_board=is_choosing_board)
        return layout.draw_board()

    def render_mini_board(
        self, state: Ints, primary_player_index: int, markers: Mapping[int, str]
    ) -> list[Content]:
        """Render each cell as one character. A won board is filled with its winner's symbol."""
        pieces = self.environment.get_pieces(state).tolist()

        def render_cell(move: int) -> tuple[str, str]:
            if move in markers:
                return f"{markers[move][0]} ", "bold"
            winners = [index for index in (0, 1) if state[WON_BOARDS + index] >> move // 9 & 1]
            if (owner := winners[0] if winners else pieces[move] - 1) < 0:
                return "· ", MUTED_STYLE
            style = SIDE_COLOURS[owner != primary_player_index] + " reverse" * bool(winners)
            return f"{self.environment.player_names[owner]} ", style

        rows = []
        for row in range(9):
            cells = [render_cell(self._moves_by_coordinates[row, column]) for column in range(9)]
            rows += [Content()] * (row in (3, 6))
            rows.append(Content.assemble(" ", *cells[:3], " ", *cells[3:6], " ", *cells[6:]))
        return rows

    def get_initial_cursor(self) -> int:
        return 9 * CENTRE_CELL + CENTRE_CELL

    def move_cursor(
        self, game: GameState[Ultimate], cursor: int, row_offset: int, column_offset: int
    ) -> int:
        """Keep the cursor in the live board, or let it cross every board in a free choice.

        Only an arrow key leaves the cursor on an illegal move.
        """
        if not self.has_selection(game):
            self.clear_selection()
        boards = UltimateTactics(game).live_boards
        if len(boards) == 1 and cursor // 9 != boards[0]:
            cursor = self._find_nearest_move(game, 9 * boards[0] + CENTRE_CELL)
        elif boards and self._steered_cursor != (game.moves, cursor):
            cursor = self._find_nearest_move(game, cursor)
        row, column = self.environment.get_coordinates(cursor)
        target = self._moves_by_coordinates.get((row + row_offset, column + column_offset), cursor)
        if len(boards) != 1 or target // 9 == boards[0]:
            cursor = target
        if row_offset or column_offset:
            self._steered_cursor = game.moves.copy(), cursor
        return cursor

    def handle_digit(
        self, game: GameState[Ultimate], cursor: int, digit_index: int
    ) -> tuple[int, bool]:
        if not self._is_choosing_board(game, cursor):
            return cursor - cursor % 9 + digit_index, True
        if digit_index not in UltimateTactics(game).live_boards:
            return 9 * digit_index + cursor % 9, True  # Illegal, so that the reason is shown.
        self._selection_moves = game.moves.copy()
        return self._find_nearest_move(game, 9 * digit_index + CENTRE_CELL), False

    def has_selection(self, game: GameState[Ultimate]) -> bool:
        return self._selection_moves == game.moves

    def clear_selection(self) -> None:
        self._selection_moves = None

    def get_instruction(self, game: GameState[Ultimate]) -> str:
        if self.has_selection(game):
            return "Now 1-9 takes a cell, or press esc."
        is_free_choice = bool(game.moves) and UltimateTactics(game).has_free_choice
        return "Free choice: 1-9 selects a board." * is_free_choice

    def explain_illegal_move(self, game: GameState[Ultimate], move: int) -> str:
        tactics, board = UltimateTactics(game), move // 9
        if board in tactics.live_boards:
            return f"{self.environment.format_move(move)} is taken."
        if board in tactics.closed_boards:
            winner = tactics.get_board_winner(board)
            reason = "it is full"
            if winner is not None:
                reason = f"{self.environment.player_names[winner]} has won it"
            return f"That board is closed: {reason}."
        return f"You must play in {format_board(tactics.live_boards[0])}."

    def _is_choosing_board(self, game: GameState[Ultimate], cursor: int) -> bool:
        tactics = UltimateTactics(game)
        has_selection = self.has_selection(game) and cursor // 9 in tactics.live_boards
        return tactics.has_free_choice and not has_selection

    def _find_nearest_move(self, game: GameState[Ultimate], origin: int) -> int:
        """Return the legal move that is nearest to the cell `origin`, preferably in its board."""
        get_coordinates = self.environment.get_coordinates
        return min(
            game.get_legal_actions(),
            key=lambda move: (
                move // 9 != origin // 9,
                math.dist(get_coordinates(move), get_coordinates(origin)),
            ),
        )
