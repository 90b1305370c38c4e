"""Nim: a move removes any number of stones from one heap, and removing the last stone wins.

Moves are indexed heap by heap. With heaps of 3, 4 and 5, moves 0 to 2 remove one to three stones
from heap A, moves 3 to 6 remove from B, and moves 7 to 11 from C.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np

from tuirl.array_types import Ints
from tuirl.environments.board.game import UNDECIDED, WIN, Game
from tuirl.environments.board.two_player import TwoPlayerGame
from tuirl.errors import UsageError
from tuirl.jit.decorators import jitable
from tuirl.jit.reductions import count_nonzero, select

HEAP_NAMES = "ABCD"
MAX_HEAP_SIZE = 7


class NimRules(Game):
    heap_sizes: Ints
    heap_indices: Ints
    """By action, the heap from which it removes stones."""
    stone_counts: Ints
    """By action, the number of stones that it removes."""

    is_vectorized = True

    @property
    def action_count(self) -> int:
        return len(self.heap_indices)

    @property
    def max_length(self) -> int:
        return int(self.heap_sizes.sum())

    def create_initial_state(self) -> Ints:
        return self.heap_sizes.copy()

    @jitable
    def is_legal(self, state: Ints, player: int, action: int) -> Any:
        return state[self.heap_indices[action]] >= self.stone_counts[action]

    @jitable
    def apply_action(self, state: Ints, player: int, action: int) -> None:
        state[self.heap_indices[action]] -= self.stone_counts[action]

    @jitable
    def get_result(self, state: Ints, player: int) -> Any:
        return select(count_nonzero(state) == 0, WIN, UNDECIDED)

    @property
    def feature_sizes(self) -> Ints:
        return np.append(2 * self.heap_sizes + 1, 2)


@dataclass(frozen=True)
class Nim(TwoPlayerGame):
    type_name = "nim"

    name: str = "nim"
    heaps: tuple[int, ...] = (3, 4, 5)

    def __post_init__(self) -> None:
        has_valid_sizes = all(1 <= heap_size <= MAX_HEAP_SIZE for heap_size in self.heaps)
        if not (has_valid_sizes and 2 <= len(self.heaps) <= len(HEAP_NAMES)):
            raise UsageError(
                f"Nim has 2 to {len(HEAP_NAMES)} heaps of 1 to {MAX_HEAP_SIZE} stones, "
                f"not {self.heaps}"
            )

    @cached_property
    def move_table(self) -> Ints:
        """The (heap index, stone count) pair of each move."""
        return np.array(
            [
                (heap_index, n + 1)
                for heap_index, heap_size in enumerate(self.heaps)
                for n in range(heap_size)
            ]
        )

    @cached_property
    def rules(self) -> NimRules:
        return NimRules(np.array(self.heaps), *self.move_table.T.copy())

    @property
    def title(self) -> str:
        return "Nim"

    @property
    def symmetries(self) -> Ints:
        return np.array(list(permutations(range(len(self.heaps)))))

    def format_move(self, move: int) -> str:
        heap_index, stone_count = self.move_table[move]
        return f"{stone_count} from {HEAP_NAMES[heap_index]}"

    def format_short_move(self, move: int) -> str:
        heap_index, stone_count = self.move_table[move]
        return f"{HEAP_NAMES[heap_index]}{stone_count}"

    def get_illegal_move_reason(self, state: Ints, move: int) -> str:
        return f"{self.format_move(move)}, which has fewer"
