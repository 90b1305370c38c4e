"""A count-based model of ground types, estimated from a runner's observations alone."""

from typing import NamedTuple, Self

import numpy as np

from tuirl.array_types import Floats, Ints
from tuirl.environments.maze.fog.ground import (
    BLOCK,
    EFFECT_COUNT,
    GROUND_COUNT,
    STAY,
    TO_GOAL,
    TO_START,
    UNSEEN,
    WALL,
    Rules,
)
from tuirl.environments.maze.fog.runner import GRIP, OUTSIDE, Runner
from tuirl.jit.decorators import jitable
from tuirl.learners.maze.planner import PUSHED

PRIOR_COUNT = 0.3
"""The weight, in observations, of the prior that a ground type does nothing."""
FOG_PRIOR_COUNT = 5.0
"""The weight, in observations, with which a neighbor's statistics shrink to the overall ones."""
MAX_FOG_DELAY = 2.5
"""The most seconds charged for walking to an unseen cell, which is seen in time to avoid it."""
RESTART_SECONDS = 6.0
"""The progress that a return to the start is assumed to lose."""


class GroundModel(NamedTuple):
    effect_counts: Ints
    """Entries by ground type and the effect that followed."""
    delay_sums: Ints
    """The total delay of those entries, by ground type."""
    slip_counts: Ints
    """Moves without a grip, by the ground type that they left and whether they slipped."""
    reveal_counts: Ints
    """Revealed cells by position parity, the ground of a neighbor seen earlier, and own ground.

    The neighbor index `UNSEEN` counts every revealed cell once.
    """

    @classmethod
    def create_empty(cls) -> Self:
        shapes = (
            (GROUND_COUNT, EFFECT_COUNT),
            (GROUND_COUNT,),
            (GROUND_COUNT, 2),
            (3, GROUND_COUNT, GROUND_COUNT),
        )
        return cls(*(np.zeros(shape, np.int64) for shape in shapes))

    def copy(self) -> Self:
        return type(self)(*(array.copy() for array in self))

    @jitable
    def observe_move(self, runner: Runner) -> None:
        """Count the slip, the entered cells and the revealed cells of `runner`'s latest move."""
        state, grounds = runner.state, runner.grounds
        if state["action"] < GRIP:
            self.slip_counts[grounds[state["origin"]], 1 if runner.has_slipped() else 0] += 1
        for index in range(state["entry_count"]):
            entry = runner.entries[index]
            self.effect_counts[grounds[entry[0]], entry[1]] += 1
            self.delay_sums[grounds[entry[0]]] += entry[2]
        move_count = state["move_count"]
        for cell in range(len(grounds)):
            if runner.reveal_moves[cell] == move_count:
                counts = self.reveal_counts[get_parity(cell, runner.layout.width)]
                counts[UNSEEN, grounds[cell]] += 1
                for neighbor in runner.layout.neighbors[cell]:
                    is_seen = neighbor != OUTSIDE and grounds[neighbor] != UNSEEN
                    if is_seen and runner.reveal_moves[neighbor] < move_count:
                        counts[grounds[neighbor], grounds[cell]] += 1

    @jitable
    def estimate_rules(self, rules: Rules, optimism: float) -> None:
        """Write the posterior means to `rules`.

        `optimism` is a pseudo-count of entries that led to the goal, as in R-max. It makes rarely
        entered ground attractive.
        """
        for ground in range(UNSEEN):
            entry_count = self.effect_counts[ground].sum()
            total = entry_count + PRIOR_COUNT + optimism
            for effect in range(EFFECT_COUNT):
                prior = PRIOR_COUNT if effect == STAY else optimism if effect == TO_GOAL else 0.0
                probability = (self.effect_counts[ground, effect] + prior) / total
                rules.effect_probabilities[ground, effect] = probability
            rules.delays[ground] = self.delay_sums[ground] / max(entry_count, 1)
            slip_count, move_count = self.slip_counts[ground, 1], self.slip_counts[ground].sum()
            rules.slip_probabilities[ground] = slip_count / (move_count + PRIOR_COUNT)

    @jitable
    def estimate_fog_delay(
        self, rules: Rules, parity: int, neighbor: int, arrival: int, prior: float
    ) -> float:
        """Return the mean obstruction of cells with `parity` beside the ground `neighbor`."""
        counts, delay_sum = self.reveal_counts[parity, neighbor], FOG_PRIOR_COUNT * prior
        for ground in range(UNSEEN):
            if counts[ground]:
                delay_sum += counts[ground] * estimate_obstruction(rules, ground, arrival)
        return float(delay_sum / (counts.sum() + FOG_PRIOR_COUNT))

    @jitable
    def predict_fog(
        self, rules: Rules, runner: Runner, arrival: int, predictions: Floats, delays: Floats
    ) -> None:
        """Write each unseen cell's expected delay on `arrival` to `delays`, given its neighbors.

        `predictions` is a buffer, indexed by parity and neighbor ground.
        """
        for parity in range(3):
            overall = self.estimate_fog_delay(rules, parity, UNSEEN, arrival, 0.0)
            predictions[parity, UNSEEN] = overall
            for ground in range(UNSEEN):
                delay = self.estimate_fog_delay(rules, parity, ground, arrival, overall)
                predictions[parity, ground] = delay
        for cell in range(len(delays)):
            if runner.grounds[cell] == UNSEEN:
                by_neighbor = predictions[get_parity(cell, runner.layout.width)]
                delay_sum = 0.0
                seen_count = 0
                for neighbor in runner.layout.neighbors[cell]:
                    if neighbor != OUTSIDE and runner.grounds[neighbor] != UNSEEN:
                        delay_sum += by_neighbor[runner.grounds[neighbor]]
                        seen_count += 1
                delays[cell] = delay_sum / seen_count if seen_count else by_neighbor[UNSEEN]


@jitable
def get_parity(cell: int, width: int) -> int:
    """Return how many of `cell`'s two coordinates are odd."""
    return cell // width % 2 + cell % width % 2


@jitable
def estimate_obstruction(rules: Rules, ground: int, arrival: int) -> float:
    """Return the seconds that finding `ground` on a planned route is expected to cost."""
    if ground == WALL:
        return MAX_FOG_DELAY
    effects = rules.effect_probabilities[ground]
    if arrival == PUSHED:
        return float(rules.delays[ground] + RESTART_SECONDS * effects[TO_START])
    failure_probability = effects[BLOCK] + effects[TO_START] + rules.slip_probabilities[ground]
    return float(min(MAX_FOG_DELAY, rules.delays[ground] + MAX_FOG_DELAY * failure_probability))
