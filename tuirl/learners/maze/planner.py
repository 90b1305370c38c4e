"""Asynchronous value iteration over a runner's map, under given rules.

A value is the expected seconds to the goal, minus the seconds that unspent grips will save in later
heats, so lower is better. An unseen cell is planned as floor with the delay in `fog_delays`.
"""

from typing import NamedTuple, Self

import numpy as np

from tuirl.array_types import Floats
from tuirl.environments.maze.fog.ground import (
    BLOCK,
    EFFECT_COUNT,
    LEAP,
    STAY,
    TO_GOAL,
    TO_START,
    UNSEEN,
    WALL,
    Rules,
)
from tuirl.environments.maze.fog.runner import (
    ACTION_COUNT,
    GRIP,
    HEAT_COUNT,
    LAST_HEAT,
    OUTSIDE,
    STAGES_PER_HEAT,
    Runner,
    encode_stage,
)
from tuirl.jit.decorators import jitable, kernel

MAX_VALUE = 150.0
"""The initial value, and the bound for a cell from which the goal seems unreachable."""
MAX_SWEEP_COUNT = 400
DEFAULT_TOLERANCE = 0.02
TIE_TOLERANCE = 0.05
"""Actions whose values differ by less than this are tied."""
GRIP_FOG_DISCOUNT = 0.05
"""The fraction by which each unspent grip lowers fog delays, so that grips are saved for them."""
WALKED, PUSHED = range(2)
"""The ways of arriving in a cell. A pushed runner cannot avoid what an unseen cell holds."""


class Planner(NamedTuple):
    runner: Runner
    rules: Rules
    fog_delays: Floats
    """By way of arrival and cell."""
    values: Floats
    """By stage and cell. Each call of `update_values` starts from the previous result."""
    arrival_values: Floats
    """By stage, cell and direction: the value of an entry, excluding delay and blocking."""

    @staticmethod
    def create_arrays(cell_count: int) -> dict[str, Floats]:
        return {
            "values": np.full((HEAT_COUNT * STAGES_PER_HEAT, cell_count), MAX_VALUE),
            "arrival_values": np.full((HEAT_COUNT * STAGES_PER_HEAT, cell_count, 4), MAX_VALUE),
        }

    @classmethod
    def create(cls, runner: Runner, rules: Rules, fog_delay: float = 0.0) -> Self:
        cell_count = len(runner.grounds)
        return cls(
            runner, rules, np.full((2, cell_count), fog_delay), **cls.create_arrays(cell_count)
        )

    @jitable
    def get_entry_value(
        self, stage: int, origin: int, target: int, direction: int, arrival: int
    ) -> float:
        """Return the value of moving from `origin` into `target`, excluding the move's second."""
        ground = WALL if target == OUTSIDE else self.runner.grounds[target]
        if ground == WALL:
            return float(self.values[stage, origin])
        value = self.arrival_values[stage, target, direction]
        if ground == UNSEEN:
            discount = 1 - GRIP_FOG_DISCOUNT * (stage % STAGES_PER_HEAT)
            return float(value + discount * self.fog_delays[arrival, target])
        block_probability = self.rules.effect_probabilities[ground, BLOCK]
        blocked_value = block_probability * self.values[stage, origin]
        return float(value + self.rules.delays[ground] + blocked_value)

    @jitable
    def get_action_value(self, stage: int, cell: int, action: int) -> float:
        """Return the expected seconds after `action` in `cell`; infinity if it is illegal."""
        neighbors, direction = self.runner.layout.neighbors[cell], action % GRIP
        slip_probability = self.rules.slip_probabilities[self.runner.grounds[cell]]
        if action >= GRIP:
            if stage % STAGES_PER_HEAT == 0:
                return np.inf
            stage, slip_probability = stage - 1, 0.0
        value = self.get_entry_value(stage, cell, neighbors[direction], direction, WALKED)
        if slip_probability > 0:
            value *= 1 - slip_probability
            for side in ((direction + 1) % 4, (direction + 3) % 4):
                side_value = self.get_entry_value(stage, cell, neighbors[side], side, WALKED)
                value += slip_probability / 2 * side_value
        return 1 + value

    @jitable
    def get_goal_value(self, stage: int) -> float:
        """Return minus the seconds that the grips of `stage` save in the heats after its own."""
        if stage < STAGES_PER_HEAT:
            return 0.0
        start = self.runner.layout.start
        return float(self.values[stage - STAGES_PER_HEAT, start] - self.values[0, start])

    @jitable
    def update_cell(self, stage: int, cell: int, goal_value: float) -> float:
        """Apply one Bellman backup to `cell`, and return the largest change."""
        layout, ground = self.runner.layout, self.runner.grounds[cell]
        value = MAX_VALUE
        for action in range(ACTION_COUNT if self.rules.slip_probabilities[ground] > 0 else GRIP):
            value = min(value, self.get_action_value(stage, cell, action))
        value = goal_value if cell == layout.goal else value
        change = abs(value - self.values[stage, cell])
        self.values[stage, cell] = value
        effects = self.rules.effect_probabilities[ground]
        start_value = self.values[stage, layout.start]
        rest_value = effects[STAY] * value + effects[TO_START] * start_value
        rest_value += effects[TO_GOAL] * goal_value
        arrival_values = self.arrival_values[stage, cell]
        can_push = effects[LEAP:].sum() > 0
        for direction in range(4):
            arrival_value = rest_value
            for effect in range(LEAP, EFFECT_COUNT if can_push else LEAP):
                push_direction = layout.get_push_direction(effect, direction)
                target = layout.get_push_target(cell, effect, push_direction)
                pushed_value = self.get_entry_value(stage, cell, target, push_direction, PUSHED)
                arrival_value += effects[effect] * pushed_value
            arrival_value = goal_value if cell == layout.goal else arrival_value
            change = max(change, abs(arrival_value - arrival_values[direction]))
            arrival_values[direction] = arrival_value
        return float(change)

    @jitable
    def update_stage(self, stage: int, tolerance: float) -> None:
        """Sweep the cells from right to left until no value of `stage` changes by `tolerance`."""
        grounds, width = self.runner.grounds, self.runner.layout.width
        height, goal_value = len(grounds) // width, self.get_goal_value(stage)
        for sweep_index in range(MAX_SWEEP_COUNT):
            max_change = 0.0
            for column in range(width - 1, -1, -1):
                for row in range(height):
                    cell = (height - 1 - row if sweep_index % 2 else row) * width + column
                    if grounds[cell] != WALL:
                        max_change = max(max_change, self.update_cell(stage, cell, goal_value))
            if max_change < tolerance:
                break

    @jitable
    def update_values(self, tolerance: float) -> None:
        """Update each stage that the runner can still reach, in order of dependency."""
        for heat in range(LAST_HEAT, self.runner.state["heat"] - 1, -1):
            for grip_count in range(self.runner.state["grip_count"] + 1):
                self.update_stage(encode_stage(heat, grip_count), tolerance)

    @jitable
    def select_action(self, stage: int, cell: int, tie_roll: float) -> int:
        """Return a best action in `cell`, chosen among ties by `tie_roll` in [0, 1).

        A grip is spent only if that is strictly better.
        """
        best_value = np.inf
        for action in range(ACTION_COUNT):
            best_value = min(best_value, self.get_action_value(stage, cell, action))
        selected_action, tie_count = -1, 0
        for action in range(ACTION_COUNT):
            if action == GRIP and tie_count:
                break
            if self.get_action_value(stage, cell, action) < best_value + TIE_TOLERANCE:
                # Reservoir sampling, which reuses the roll's remaining digits.
                tie_count += 1
                tie_roll *= tie_count
                if tie_roll < 1:
                    selected_action = action
                tie_roll %= 1
        return selected_action

    def trace_route(self, stage: int, cell: int) -> dict[int, int]:
        """Return the best action by cell, along the most likely route from `cell`."""
        layout, grounds, action_by_cell = self.runner.layout, self.runner.grounds, {}
        while cell != layout.goal and cell not in action_by_cell:
            action = action_by_cell[cell] = self.select_action(stage, cell, 0.0)
            stage, direction = stage - action // GRIP, action % GRIP
            target = int(layout.neighbors[cell, direction])
            while target != OUTSIDE and grounds[target] != WALL:
                cell, effects = target, self.rules.effect_probabilities[grounds[target]]
                if effects[TO_GOAL] > effects[STAY]:
                    cell = layout.goal
                if (effect := int(effects.argmax())) < LEAP or cell == layout.goal:
                    break
                direction = layout.get_push_direction(effect, direction)
                target = layout.get_push_target(cell, effect, direction)
        return action_by_cell


@kernel
def plan_action(planner: Planner, tolerance: float, tie_roll: float) -> int:
    """Update the values of `planner`, and return its runner's best action."""
    planner.update_values(tolerance)
    runner = planner.runner
    return planner.select_action(runner.get_stage(), runner.state["cell"], tie_roll)
