"""Action-value tables for update rules: lookup, update and greedy selection."""

import math

from numpy.random import Generator

from tuirl.array_types import Bools, Floats, Ints
from tuirl.jit.decorators import jitable
from tuirl.jit.records import ExtensibleNamedTuple
from tuirl.learners.schedules import Schedule

INDEX_MASK = 2**32 - 1
"""Bit mask that leaves valid indices unchanged and lets compiled code omit the negative-index
check.
"""
ILLEGAL_ACTION_VALUE = -math.inf
"""The value returned for an illegal action, regardless of its table entry."""


class QTable(ExtensibleNamedTuple):
    """Action values with one entry per state and action."""

    table: Floats
    visits: Ints
    alpha_schedule: Schedule

    @jitable
    def get_action_count(self) -> int:
        return int(self.table.shape[1])

    @jitable
    def get_value(self, state: int, action: int) -> float:
        return float(self.table[state, action])

    @jitable
    def get_unmasked_value(self, state: int, action: int) -> float:
        """The value of an action that was taken, even if a later mask of `state` excludes it."""
        return self.get_value(state, action)

    @jitable
    def add_to_value(self, state: int, action: int, delta: float) -> None:
        self.table[state, action] += delta

    @jitable
    def record_visit(self, state: int, action: int) -> float:
        """Increment the visit count of (`state`, `action`) and return the step size for
        this visit.
        """
        visit_count = self.visits[state, action]
        self.visits[state, action] = visit_count + 1
        return self.alpha_schedule.get_rate(visit_count)

    @jitable
    def get_last_alpha(self, row: int, action: int) -> float:
        """Return the step size of the latest visit to entry (`row`, `action`)."""
        return self.alpha_schedule.get_rate(max(0, self.visits[row, action] - 1))

    @jitable
    def get_max_value(self, state: int) -> float:
        max_value = self.get_value(state, 0)
        for action in range(1, self.get_action_count()):
            max_value = max(max_value, self.get_value(state, action))
        return max_value

    @jitable
    def select_greedy_action(self, state: int, rng: Generator) -> int:
        """Return an action of maximum value in `state`, breaking ties uniformly at random."""
        best_action, max_value, second_value = 0, self.get_value(state, 0), ILLEGAL_ACTION_VALUE
        for action in range(1, self.get_action_count()):
            value = self.get_value(state, action)
            best_action = action if value > max_value else best_action
            max_value, second_value = (
                max(max_value, value),
                max(second_value, min(max_value, value)),
            )
        if second_value == max_value:
            tie_count = 0
            for action in range(self.get_action_count()):
                if self.get_value(state, action) == max_value:
                    tie_count += 1
                    if tie_count > 1 and rng.random() * tie_count < 1:
                        best_action = action
        return best_action

    @jitable
    def select_random_action(self, state: int, uniform_sample: float) -> int:
        """Map `uniform_sample` in [0, 1) to a uniformly distributed legal action in `state`."""
        return int(uniform_sample * self.get_action_count())

    @jitable
    def count_legal_actions(self, state: int) -> int:
        return self.get_action_count()

    @jitable
    def get_tiling_count(self) -> int:
        """Return the number of table rows that sum to one state's values."""
        return 1

    @jitable
    def get_row_index(self, state: int, tiling_index: int) -> int:
        return state


class FourActionQTable(QTable):
    """A table with four actions.

    The compile-time constant unrolls the loops, and replaces each multiplication by a row stride
    with a shift.
    """

    @jitable
    def get_action_count(self) -> int:
        return 4

    @jitable
    def get_value(self, state: int, action: int) -> float:
        return float(self.table.flat[4 * state + action])

    @jitable
    def add_to_value(self, state: int, action: int, delta: float) -> None:
        self.table.flat[4 * state + action] += delta

    @jitable
    def record_visit(self, state: int, action: int) -> float:
        visit_count = int(self.visits.flat[4 * state + action])
        self.visits.flat[4 * state + action] = visit_count + 1
        return self.alpha_schedule.get_rate(visit_count)


class MaskedQTable(QTable):
    """A table for environments with illegal actions."""

    legal_mask: Bools

    @jitable
    def get_value(self, state: int, action: int) -> float:
        value = float(self.table[state, action])
        return value if self.legal_mask[state, action] else ILLEGAL_ACTION_VALUE

    @jitable
    def get_unmasked_value(self, state: int, action: int) -> float:
        return float(self.table[state, action])

    @jitable
    def select_random_action(self, state: int, uniform_sample: float) -> int:
        remaining = int(uniform_sample * self.count_legal_actions(state))
        for action in range(self.legal_mask.shape[1]):
            remaining -= int(self.legal_mask[state, action])
            if remaining < 0:
                return action
        return 0

    @jitable
    def count_legal_actions(self, state: int) -> int:
        count = 0
        for action in range(self.legal_mask.shape[1]):
            count += int(self.legal_mask[state, action])
        return count


class TileCodedQTable(QTable):
    """Tile coding (Sutton and Barto, section 9.5.4): a value is the sum of one row from each
    tiling.

    A state is a row index of `active_tiles`, which the environment fills with an observation's
    tiles.
    """

    active_tiles: Ints

    @jitable
    def get_value(self, state: int, action: int) -> float:
        return self.get_unmasked_value(state, action)

    @jitable
    def get_unmasked_value(self, state: int, action: int) -> float:
        total = 0.0
        for row in self.active_tiles[state]:
            total += self.table[row, action]
        return total

    @jitable
    def add_to_value(self, state: int, action: int, delta: float) -> None:
        """Distribute `delta` over the tiles in proportion to their step sizes; otherwise traces can
        diverge.
        """
        alpha_sum = 0.0
        for row in self.active_tiles[state]:
            alpha_sum += self.get_last_alpha(row, action)
        for row in self.active_tiles[state]:
            fraction = (
                self.get_last_alpha(row, action) / alpha_sum
                if alpha_sum
                else 1 / self.get_tiling_count()
            )
            self.table[row, action] += delta * fraction

    @jitable
    def record_visit(self, state: int, action: int) -> float:
        """Increment the visit count of each active tile and return the mean of their step sizes."""
        alpha_sum = 0.0
        for row in self.active_tiles[state]:
            self.visits[row, action] += 1
            alpha_sum += self.get_last_alpha(row, action)
        return alpha_sum / self.get_tiling_count()

    @jitable
    def get_tiling_count(self) -> int:
        return int(self.active_tiles.shape[1])

    @jitable
    def get_row_index(self, state: int, tiling_index: int) -> int:
        return int(self.active_tiles[state, tiling_index])


class MaskedTileCodedQTable(TileCodedQTable):
    """Tile coding with an action mask for each row of `active`."""

    legal_mask: Bools

    select_random_action = MaskedQTable.select_random_action
    count_legal_actions = MaskedQTable.count_legal_actions

    @jitable
    def get_value(self, state: int, action: int) -> float:
        return (
            self.get_unmasked_value(state, action)
            if self.legal_mask[state, action]
            else ILLEGAL_ACTION_VALUE
        )
