"""Render Nim heaps as rows of stones.

A move takes the selected stone and all stones to its right.
"""

from tuirl.environments.board.nim import HEAP_NAMES, Nim
from tuirl.environments.board.two_player import GameState
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.games.board.views.cell_buffer import GRID_STYLE, MUTED_STYLE, BoardBuffer
from tuirl.games.board.views.pieces import DISC, RING, SIDE_COLOURS
from tuirl.games.board.views.renderer import BoardRenderer


class NimRenderer(BoardRenderer[Nim]):
    @property
    def goal_text(self) -> str:
        return "Take from one heap. The last stone wins."

    def draw_board(self, view_model: BoardViewModel, width: int, height: int) -> BoardBuffer:
        nim, game, buffer = self.environment, view_model.game, BoardBuffer(width, height)
        max_size = min((width - 4) // max(nim.heaps) - 2, 2 * (height // len(nim.heaps) - 2), 12)
        size = max(1, max_size - max_size % 2)
        cell_width, cell_height = max(size + 2, 4), (size + 1) // 2 + 2
        left = (width - cell_width * max(nim.heaps) + 4) // 2
        top = max(0, height - cell_height * len(nim.heaps) + 1) // 2
        previous_state = game.copy_at_ply(len(game.moves) - 1).state
        selected_heap, selected_count = (
            (-1, 0) if view_model.cursor is None else nim.move_table[view_model.cursor].tolist()
        )
        for heap, stone_count in enumerate(game.state.tolist()):
            y = top + heap * cell_height
            buffer.write_text(
                left - 3, y + (size - 1) // 4, HEAP_NAMES[heap], f"bold {MUTED_STYLE}"
            )
            for stone_index in range(nim.heaps[heap]):
                x, take_count = left + stone_index * cell_width, stone_count - stone_index
                if take_count > 0:
                    move, is_selected = (
                        self._encode_move(heap, take_count),
                        heap == selected_heap and take_count <= selected_count,
                    )
                    style = (
                        f"bold {SIDE_COLOURS[view_model.cursor_side]}"
                        if is_selected
                        else "$foreground 80%"
                    )
                    buffer.draw_piece(x, 2 * y, DISC, size, size, style)
                    buffer.add_click_region(
                        range(x - 1, x - 1 + cell_width), range(y, y + cell_height), move
                    )
                    label = view_model.format_label(move, size + 1) or ("▲" * is_selected, style)
                    buffer.write_label(x, y + cell_height - 2, size, *label)
                elif stone_index < previous_state[heap]:  # Removed by the last move.
                    buffer.draw_piece(
                        x,
                        2 * y,
                        RING,
                        size,
                        size,
                        SIDE_COLOURS[view_model.get_side(1 - game.current_player)],
                    )
                else:
                    buffer.write_label(x, y + (size - 1) // 4, size, "·", GRID_STYLE)
        return buffer

    def move_cursor(
        self, game: GameState[Nim], cursor: int, row_offset: int, column_offset: int
    ) -> int:
        heap, take_count = self.environment.move_table[cursor].tolist()
        nonempty_heaps = [
            heap_index for heap_index, stone_count in enumerate(game.state) if stone_count
        ]
        heaps_in_direction = [
            heap_index for heap_index in nonempty_heaps if (heap_index - heap) * row_offset > 0
        ]
        heap = min(
            heaps_in_direction or nonempty_heaps,
            key=lambda heap_index: abs(heap_index - heap),
            default=heap,
        )
        return self._encode_move(
            heap, max(1, min(take_count - column_offset, int(game.state[heap])))
        )

    def _encode_move(self, heap: int, take_count: int) -> int:
        return sum(self.environment.heaps[:heap]) + take_count - 1
