"""One fog maze and its dynamics, which the screens and training share."""

from typing import NamedTuple

from tuirl.array_types import Ints
from tuirl.environments.maze.fog.ground import (
    BLOCK,
    EFFECT_COUNT,
    STAY,
    TO_GOAL,
    TO_START,
    UNSEEN,
    WALL,
    Rules,
)
from tuirl.environments.maze.fog.runner import (
    GRIP,
    GRIP_COUNT,
    MAX_HEAT_SECONDS,
    OUTSIDE,
    Layout,
    Runner,
)
from tuirl.jit.decorators import jitable

SIGHT_SQUARED_DISTANCE, SIGHT_RADIUS = 5, 2
"""A runner sees the cells within this squared distance, also beyond walls."""
UINT32_MASK = 2**32 - 1


@jitable
def hash_to_uniform(seed: int, index: int) -> float:
    """Return a pseudorandom number in [0, 1) that depends only on `seed` and `index`."""
    value = seed & UINT32_MASK
    for round_index in range(4):
        value = ((value >> 16) ^ value) * 0x45D9F3B & UINT32_MASK
        if round_index == 1:
            value = (value + index) & UINT32_MASK
    return ((value >> 16) ^ value) / 2**32


class Course(NamedTuple):
    layout: Layout
    grounds: Ints
    rules: Rules
    noise_seed: int
    """Runners with the same seed get the same outcome at their nth try of a cell in a heat."""

    def create_runner(self, first_heat: int = 0, *, has_fog: bool = True) -> Runner:
        """Return a runner at the start. For a single run, `first_heat` is `LAST_HEAT`."""
        runner = Runner.from_arrays(self.layout, Runner.create_arrays(len(self.grounds)))
        if not has_fog:
            runner.grounds[:] = self.grounds
        self.start_race(runner, first_heat)
        return runner

    def start_race(self, runner: Runner, first_heat: int = 0) -> None:
        runner.state["grip_count"] = GRIP_COUNT
        self.start_heat(runner, first_heat)

    @jitable
    def start_heat(self, runner: Runner, heat: int) -> None:
        state = runner.state
        state["cell"], state["heat"] = self.layout.start, heat
        state["seconds"] = 0
        for cell in range(len(self.grounds)):
            runner.roll_counts[cell] = 0
        self.reveal_cells(runner, self.layout.start)

    @jitable
    def apply_action(self, runner: Runner, action: int) -> None:
        """Move `runner`, and record in it what it observed. A grip action needs a grip."""
        state, layout = runner.state, self.layout
        cell = int(state["cell"])
        direction = action % GRIP
        slip_probability = self.rules.slip_probabilities[self.grounds[cell]]
        if action >= GRIP:
            state["grip_count"] -= 1
        else:
            roll = self.draw_roll(runner, cell)
            if roll < slip_probability:
                direction = (direction + (1 if roll < slip_probability / 2 else 3)) % 4
        state["origin"], state["action"], state["direction"] = cell, action, direction
        state["move_count"] += 1
        seconds, entry_count = 1, 0
        target = layout.neighbors[cell, direction]
        # After its first push a runner moves only right and down, so the loop terminates.
        while target != OUTSIDE and self.grounds[target] != WALL:
            effect = self.sample_effect(runner, target)
            delay = int(self.rules.delays[self.grounds[target]])
            entry = runner.entries[entry_count]
            entry[0], entry[1], entry[2] = target, effect, delay
            seconds += delay
            entry_count += 1
            self.reveal_cells(runner, target)
            if effect != BLOCK:
                cell = target
            if effect == TO_START or effect == TO_GOAL:  # noqa: SIM109 - faster when compiled
                cell = layout.start if effect == TO_START else layout.goal
            if effect <= TO_GOAL:
                break
            direction = layout.get_push_direction(effect, direction)
            target = layout.get_push_target(cell, effect, direction)
        state["cell"], state["entry_count"] = cell, entry_count
        state["seconds"] = min(state["seconds"] + seconds, MAX_HEAT_SECONDS)

    @jitable
    def sample_effect(self, runner: Runner, cell: int) -> int:
        roll = self.draw_roll(runner, cell)
        for effect in range(EFFECT_COUNT):
            roll -= self.rules.effect_probabilities[self.grounds[cell], effect]
            if roll < 0:
                return effect
        return STAY

    @jitable
    def draw_roll(self, runner: Runner, cell: int) -> float:
        runner.roll_counts[cell] += 1
        index = (runner.roll_counts[cell] * len(self.grounds) + cell) * 4 + runner.state["heat"]
        return hash_to_uniform(self.noise_seed, int(index))

    @jitable
    def reveal_cells(self, runner: Runner, center: int) -> None:
        width = self.layout.width
        center_row, center_column = center // width, center % width
        for row in range(center_row - SIGHT_RADIUS, center_row + SIGHT_RADIUS + 1):
            for column in range(center_column - SIGHT_RADIUS, center_column + SIGHT_RADIUS + 1):
                cell = row * width + column
                squared_distance = (row - center_row) ** 2 + (column - center_column) ** 2
                if (
                    0 <= column < width
                    and 0 <= cell < len(self.grounds)
                    and squared_distance <= SIGHT_SQUARED_DISTANCE
                    and runner.grounds[cell] == UNSEEN
                ):
                    runner.grounds[cell] = self.grounds[cell]
                    runner.reveal_moves[cell] = runner.state["move_count"]
