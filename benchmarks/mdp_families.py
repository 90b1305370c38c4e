"""Families of sparse MDPs for benchmarks, as the matrices that `tuirl.mdp` takes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import comb

from tuirl.array_types import Floats, Ints


class MdpMatrices(NamedTuple):
    transitions: list[csr_array]
    """By action, the probabilities by state and next state."""
    rewards: Floats
    """Rewards by state and action."""

    def shuffle_states(self) -> MdpMatrices:
        order = np.random.default_rng(0).permutation(len(self.rewards))
        return MdpMatrices(
            [matrix[order][:, order].sorted_indices() for matrix in self.transitions],
            self.rewards[order],
        )


def build_matrix(next_states: Ints, probabilities: Floats | list[float]) -> csr_array:
    """Return the matrix of `next_states[state, outcome]`, clipped to the valid states."""
    state_count, outcome_count = next_states.shape
    rows = np.repeat(np.arange(state_count, dtype=np.int32), outcome_count)
    columns = next_states.clip(0, state_count - 1).astype(np.int32).ravel()
    weights = np.broadcast_to(probabilities, next_states.shape).ravel()
    return csr_array((weights, (rows, columns)), shape=(state_count, state_count))


def create_forest(state_count: int) -> MdpMatrices:
    """Return pymdptoolbox's `forest`: wait, and risk a fire that resets the age, or cut."""
    ages = np.arange(state_count)[:, None]
    rewards = np.zeros((state_count, 2))
    rewards[1:, 1], rewards[-1] = 1, (4, 2)
    wait = build_matrix(np.hstack([0 * ages, ages + 1]), [0.1, 0.9])
    return MdpMatrices([wait, build_matrix(0 * ages, [1.0])], rewards)


def create_queue(state_count: int) -> MdpMatrices:
    """Return a queue with a holding cost and a choice of three service rates."""
    lengths, service_rates = np.arange(state_count)[:, None], np.array([0.2, 0.4, 0.6])
    transitions = [
        build_matrix(lengths + np.arange(-1, 2), [rate, 0.65 - rate, 0.35])
        for rate in service_rates
    ]
    return MdpMatrices(transitions, -np.log1p(lengths) - 2 * service_rates**2)


def create_inventory(state_count: int) -> MdpMatrices:
    """Return an inventory with binomial demand, lost sales and a fixed cost per order."""
    stocks, orders, demands = np.arange(state_count)[:, None], np.arange(0, 32, 4), np.arange(10)
    probabilities = comb(9, demands) / 2**9
    available = np.minimum(stocks + orders, state_count - 1)
    sales = np.minimum(available[..., None], demands) @ probabilities
    return MdpMatrices(
        [build_matrix(column[:, None] - demands, probabilities) for column in available.T],
        2 * sales - 0.5 * orders - 3 * (orders > 0) - np.log1p(stocks),
    )


def create_tree(state_count: int, *, has_resets: bool = False) -> MdpMatrices:
    """Return a binary decision tree whose leaves are absorbing, or lead to the root."""
    nodes, rng = np.arange(state_count)[:, None], np.random.default_rng(0)
    is_leaf = 2 * nodes + 2 >= state_count
    children = np.where(is_leaf, 0 if has_resets else nodes, 2 * nodes + [1, 2])
    transitions = [build_matrix(children, [left, 1 - left]) for left in (0.2, 0.5, 0.8)]
    return MdpMatrices(transitions, rng.random((state_count, 3)) * (has_resets | ~is_leaf))


def create_banded(state_count: int, max_distance: int = 5) -> MdpMatrices:
    """Return 4 actions with 8 random outcomes each, within `max_distance` of the state."""
    states, rng = np.arange(state_count)[:, None], np.random.default_rng(0)
    transitions = [
        build_matrix(
            states + rng.integers(-max_distance, max_distance + 1, (state_count, 8)),
            rng.dirichlet(np.ones(8), state_count),
        )
        for _ in range(4)
    ]
    return MdpMatrices(transitions, rng.random((state_count, 4)))


def create_tandem_queue(state_count: int) -> MdpMatrices:
    """Return two queues in series with one server, which the action assigns to either."""
    capacity = round(state_count**0.5)
    states = np.arange(capacity**2)
    first, second = np.divmod(states, capacity)
    arrival = states + capacity * (first < capacity - 1)
    transfer = states + (1 - capacity) * ((first > 0) & (second < capacity - 1))
    next_states = np.column_stack([arrival, transfer, states - (second > 0)])
    transitions = [build_matrix(next_states, [0.3, rate, 0.7 - rate]) for rate in (0.2, 0.5)]
    return MdpMatrices(transitions, -np.log1p(first + 2 * second)[:, None] * np.ones(2))


def create_random(state_count: int) -> MdpMatrices:
    """Return 5 actions with 10 uniformly random next states each."""
    rng = np.random.default_rng(state_count)
    transitions = [
        build_matrix(
            rng.integers(state_count, size=(state_count, 10)),
            rng.dirichlet(np.ones(10), state_count),
        )
        for _ in range(5)
    ]
    return MdpMatrices(transitions, rng.random((state_count, 5)))


FAMILIES: dict[str, tuple[Callable[[int], MdpMatrices], int]] = {
    "forest": (create_forest, 120_000),
    "queue": (create_queue, 50_000),
    "tandem-queue": (create_tandem_queue, 22_500),
    "inventory": (create_inventory, 10_000),
    "tree": (create_tree, 65_535),
    "tree-with-resets": (lambda state_count: create_tree(state_count, has_resets=True), 65_535),
    "banded": (create_banded, 20_000),
    "wide-banded": (lambda state_count: create_banded(state_count, 40), 10_000),
}
"""By name, the factory and its default state count."""
