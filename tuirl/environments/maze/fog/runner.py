"""Everything that a runner in a fog maze can observe. It excludes the rules and unseen cells."""

from functools import cache
from typing import NamedTuple, Self, TypedDict

import numpy as np

from tuirl.array_types import Ints
from tuirl.environments.maze.fog.ground import LEAP, PUSH_DOWN, PUSH_RIGHT, UNSEEN
from tuirl.jit.decorators import jitable
from tuirl.jit.records import view_as_record

UP, RIGHT, DOWN, LEFT = range(4)
GRIP = 4
"""Added to a direction, this gives the action that spends a grip and cannot slip."""
ACTION_COUNT = 8
GRIP_COUNT, HEAT_COUNT, MAX_HEAT_SECONDS = 3, 3, 99
"""The grips and the heats in a race, and the time at which a heat is truncated."""
LAST_HEAT, STAGES_PER_HEAT = HEAT_COUNT - 1, GRIP_COUNT + 1
OUTSIDE = -1


class Layout(NamedTuple):
    """The geometry of a maze, which every runner knows. Cells are numbered in row-major order."""

    neighbors: Ints
    """The adjacent cell by cell and direction, or `OUTSIDE`."""
    width: int
    start: int
    goal: int

    @jitable
    def get_push_direction(self, effect: int, direction: int) -> int:
        """Return the direction in which `effect` moves a runner who arrived in `direction`."""
        return RIGHT if effect == PUSH_RIGHT else DOWN if effect == PUSH_DOWN else direction

    @jitable
    def get_push_target(self, cell: int, effect: int, direction: int) -> int:
        """Return the cell to which `effect` moves a runner from `cell` in `direction`."""
        target = int(self.neighbors[cell, direction])
        if effect == LEAP and target != OUTSIDE:
            return int(self.neighbors[target, direction])
        return target


@cache
def compute_neighbors(width: int, height: int) -> Ints:
    cells = np.pad(np.arange(width * height).reshape(height, width), 1, constant_values=OUTSIDE)
    shifted = cells[:-2, 1:-1], cells[1:-1, 2:], cells[2:, 1:-1], cells[1:-1, :-2]
    return np.stack(shifted, axis=-1).reshape(-1, 4)


@jitable
def encode_stage(heat: int, grip_count: int) -> int:
    """Return one index for `heat` and `grip_count`. Spending a grip lowers it by 1."""
    return (LAST_HEAT - heat) * STAGES_PER_HEAT + grip_count


class RunnerState(TypedDict):
    cell: int
    heat: int
    """Zero-based."""
    seconds: int
    """The time elapsed in this heat."""
    grip_count: int
    move_count: int
    """The number of moves in all heats."""
    origin: int
    """The cell in which the latest move began. The remaining fields also describe that move."""
    action: int
    direction: int
    """The actual direction, which differs from the action's after a slip."""
    entry_count: int


STATE_FIELD_COUNT = len(RunnerState.__annotations__)


class Runner(NamedTuple):
    layout: Layout
    state: RunnerState
    grounds: Ints
    """The runner's map: each cell's ground type, or `UNSEEN`. It persists between heats."""
    reveal_moves: Ints
    """For each seen cell, the `move_count` at which it was first seen."""
    roll_counts: Ints
    """For each cell, how many random outcomes this runner has drawn there in this heat."""
    entries: Ints
    """The cell, effect and delay of each cell that the latest move entered."""

    @staticmethod
    def create_arrays(cell_count: int) -> dict[str, Ints]:
        return {
            "state": np.zeros(STATE_FIELD_COUNT, np.int64),
            "grounds": np.full(cell_count, UNSEEN, np.int64),
            "reveal_moves": np.zeros(cell_count, np.int64),
            "roll_counts": np.zeros(cell_count, np.int64),
            "entries": np.zeros((cell_count, 3), np.int64),
        }

    @classmethod
    def from_arrays(cls, layout: Layout, arrays: dict[str, Ints]) -> Self:
        """Return a runner that views `arrays`, which has the keys of `create_arrays`."""
        state = view_as_record(RunnerState, arrays["state"])
        return cls(layout, state, *(arrays[name] for name in cls._fields[2:]))

    @jitable
    def get_stage(self) -> int:
        """Return the part of the state other than the cell: see `encode_stage`."""
        return encode_stage(self.state["heat"], self.state["grip_count"])

    @jitable
    def is_heat_over(self) -> bool:
        return self.state["cell"] == self.layout.goal or self.state["seconds"] >= MAX_HEAT_SECONDS

    @jitable
    def has_slipped(self) -> bool:
        """Return whether the latest move went sideways."""
        return self.state["direction"] != self.state["action"] % GRIP
