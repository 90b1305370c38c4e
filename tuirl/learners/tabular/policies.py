"""Action selection from action values (Sutton and Barto, sections 2.2, 2.7 and 2.8).

Each policy takes an `exploration` parameter: epsilon, a temperature, or UCB's c. It is greedy at 0
and uniformly random at infinity.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

from numpy.random import Generator

from tuirl.jit.decorators import jitable
from tuirl.jit.records import ExtensibleNamedTuple
from tuirl.learners.base import ActionChoice
from tuirl.learners.schedules import Schedule, create_schedule
from tuirl.learners.tabular.values import ILLEGAL_ACTION_VALUE, QTable
from tuirl.settings import EXPLORATION_PARAMETERS, Settings


class BehaviourPolicy(Protocol):
    @property
    def exploration_schedule(self) -> Schedule:
        """The per-episode schedule of `exploration` during training."""

    def sample_action(
        self, q: QTable, state: int, exploration: float, rng: Generator
    ) -> ActionChoice: ...

    def compute_probability(self, q: QTable, state: int, action: int, exploration: float) -> float:
        """Return π(`action`|`state`)."""

    def compute_expected_value(self, q: QTable, state: int, exploration: float) -> float:
        """Return Σ π(a|s) Q(s, a) for s = `state`."""


class EpsilonGreedy(ExtensibleNamedTuple):
    """Selects a uniformly random action with probability epsilon, and otherwise a greedy one."""

    exploration_schedule: Schedule

    @jitable
    def sample_action(self, q: QTable, state: int, epsilon: float, rng: Generator) -> ActionChoice:
        if rng.random() < epsilon:
            return ActionChoice(q.select_random_action(state, rng.random()), True)
        return ActionChoice(q.select_greedy_action(state, rng), False)

    @jitable
    def compute_probability(self, q: QTable, state: int, action: int, epsilon: float) -> float:
        max_value, tie_count = q.get_max_value(state), 0
        for candidate in range(q.get_action_count()):
            tie_count += int(q.get_value(state, candidate) == max_value)
        greedy_probability = (
            (1 - epsilon) / tie_count if q.get_value(state, action) == max_value else 0.0
        )
        return greedy_probability + epsilon / q.count_legal_actions(state)

    @jitable
    def compute_expected_value(self, q: QTable, state: int, epsilon: float) -> float:
        total = 0.0
        for action in range(q.get_action_count()):
            value = q.get_value(state, action)
            total += value if value > ILLEGAL_ACTION_VALUE else 0.0
        return (1 - epsilon) * q.get_max_value(state) + epsilon * total / q.count_legal_actions(
            state
        )


class WeightNormalizer(NamedTuple):
    """Normalization terms shared by the action weights of one state."""

    scale: float
    max_score: float
    total_weight: float


class Softmax(ExtensibleNamedTuple):
    """π(a|s) is proportional to exp(Q(s, a) / temperature)."""

    exploration_schedule: Schedule

    @jitable
    def compute_scale(self, q: QTable, state: int, temperature: float) -> float:
        return temperature

    @jitable
    def compute_score(self, q: QTable, state: int, action: int, scale: float) -> float:
        return q.get_value(state, action)

    @jitable
    def compute_weight(self, score: float, max_score: float, scale: float) -> float:
        """Return the unnormalized weight of `score`, shifted by `max_score` to prevent overflow."""
        return math.exp((score - max_score) / scale) if scale > 0 else 1.0 * (score == max_score)

    @jitable
    def compute_normalizer(self, q: QTable, state: int, exploration: float) -> WeightNormalizer:
        scale, max_score, total_weight = (
            self.compute_scale(q, state, exploration),
            ILLEGAL_ACTION_VALUE,
            0.0,
        )
        for action in range(q.get_action_count()):
            max_score = max(max_score, self.compute_score(q, state, action, scale))
        for action in range(q.get_action_count()):
            total_weight += self.compute_weight(
                self.compute_score(q, state, action, scale), max_score, scale
            )
        return WeightNormalizer(scale, max_score, total_weight)

    @jitable
    def compute_normalized_weight(
        self, q: QTable, state: int, action: int, normalizer: WeightNormalizer
    ) -> float:
        scale, max_score, total_weight = normalizer
        return (
            self.compute_weight(self.compute_score(q, state, action, scale), max_score, scale)
            / total_weight
        )

    @jitable
    def sample_action(
        self, q: QTable, state: int, exploration: float, rng: Generator
    ) -> ActionChoice:
        remaining, chosen_action = rng.random(), 0
        if exploration == math.inf:
            return ActionChoice(q.select_random_action(state, remaining), True)
        normalizer = self.compute_normalizer(q, state, exploration)
        for action in range(q.get_action_count()):
            probability = self.compute_normalized_weight(q, state, action, normalizer)
            if probability > 0 and remaining >= 0:
                chosen_action, remaining = action, remaining - probability
        return ActionChoice(
            chosen_action, bool(q.get_value(state, chosen_action) < q.get_max_value(state))
        )

    @jitable
    def compute_probability(self, q: QTable, state: int, action: int, exploration: float) -> float:
        return self.compute_normalized_weight(
            q, state, action, self.compute_normalizer(q, state, exploration)
        )

    @jitable
    def compute_expected_value(self, q: QTable, state: int, exploration: float) -> float:
        normalizer, total = self.compute_normalizer(q, state, exploration), 0.0
        for action in range(q.get_action_count()):
            probability = self.compute_normalized_weight(q, state, action, normalizer)
            total += probability * q.get_value(state, action) if probability > 0 else 0.0
        return total


class UpperConfidenceBound(Softmax):
    """Selects the action that maximizes Q(s, a) + c √(ln t / N(s, a)), with unvisited actions
    first.

    N is the action's visit count, and t is the state's visit count including this visit (eq. 2.10).
    """

    @jitable
    def compute_scale(self, q: QTable, state: int, confidence: float) -> float:
        state_visit_count = 1
        for action in range(q.get_action_count()):
            state_visit_count += q.visits[q.get_row_index(state, 0), action]
        return confidence * math.sqrt(math.log(max(2, state_visit_count)))

    @jitable
    def compute_score(self, q: QTable, state: int, action: int, scale: float) -> float:
        value, visit_count = q.get_value(state, action), q.visits[q.get_row_index(state, 0), action]
        if value == ILLEGAL_ACTION_VALUE or scale == 0:
            return value
        return value + scale / math.sqrt(visit_count) if visit_count else math.inf

    @jitable
    def compute_weight(self, score: float, max_score: float, scale: float) -> float:
        return 1.0 * (score == max_score)


POLICY_CLASSES: dict[str, Callable[[Schedule], BehaviourPolicy]] = {
    "epsilon-greedy": EpsilonGreedy,
    "softmax": Softmax,
    "ucb": UpperConfidenceBound,
}


def create_behaviour_policy(settings: Settings) -> BehaviourPolicy:
    """Return the behaviour policy that `settings` specify for training."""
    strategy = settings.get("exploration", "epsilon-greedy")
    return POLICY_CLASSES[strategy](create_schedule(settings, EXPLORATION_PARAMETERS[strategy]))
