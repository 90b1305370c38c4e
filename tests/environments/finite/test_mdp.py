from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuirl.environments.finite import graph
from tuirl.environments.finite.mdp import Mdp, Outcome

UNEVEN_OUTCOMES = [
    [[Outcome(0.5, 0, 1), Outcome(0, 1, 9), Outcome(0.5, 1, 2, True)], []],
    [[Outcome(1, 1, 3)], [Outcome(0.25, 0, 4), Outcome(0.75, 1, 5)]],
]


def convert_to_ragged(mdp):
    outcome_mask = mdp.probability > 0
    field_names = ("probability", "next_state", "reward", "terminated")
    flat_arrays = {name: getattr(mdp, name)[outcome_mask] for name in field_names}
    return replace(mdp, offsets=np.append(0, outcome_mask.sum(axis=2).cumsum()), **flat_arrays)


@pytest.mark.parametrize("convert", [lambda mdp: mdp, convert_to_ragged], ids=["even", "ragged"])
def test_mdp_dense_and_ragged_layouts_agree(convert):
    mdp = convert(Mdp.from_outcomes(UNEVEN_OUTCOMES, {0: 1}))
    assert (mdp.state_count, mdp.action_count) == (2, 2)
    assert mdp.legal.tolist() == [[True, False], [True, True]]
    assert mdp.get_outcomes(0, 0) == [(0.5, 0, 1, False), (0.5, 1, 2, True)]
    assert mdp.expected_reward[mdp.legal].tolist() == [1.5, 3, 4.75]
    assert mdp.decision_state_mask.tolist() == [True, False]
    rewards = [
        mdp.dynamics.sample_transition(0, 0, uniform).reward for uniform in (0, 0.49, 0.5, 0.99)
    ]
    assert rewards == [1, 1, 2, 2]
    assert [
        mdp.dynamics.sample_transition(1, 1, uniform).next_state for uniform in (0.24, 0.25)
    ] == [0, 1]


def test_reward_noise_is_gaussian_around_outcome_reward():
    mdp = Mdp.from_outcomes(UNEVEN_OUTCOMES, {0: 1}, noise=np.array([[0, 0], [0, 2]]))
    steps = [
        mdp.dynamics.sample_transition(1, 1, uniform)
        for uniform in np.random.default_rng(0).random(20_000)
    ]
    for next_state, mean in ((0, 4), (1, 5)):
        rewards = [step.reward for step in steps if step.next_state == next_state]
        expected = [NormalDist(mean, 2).inv_cdf(quantile) for quantile in (0.02, 0.3, 0.5, 0.98)]
        assert np.quantile(rewards, (0.02, 0.3, 0.5, 0.98)) == pytest.approx(expected, abs=0.2)
    assert mdp.dynamics.sample_transition(1, 0, 0.3).reward == 3


@given(st.integers(0, 10**6), st.sampled_from(["compute_distances_from", "compute_distances_to"]))
def test_graph_scipy_and_python_searches_agree(monkeypatch, seed, method_name):
    rng = np.random.default_rng(seed)
    edges = graph.Graph(
        np.arange(41) * 2, rng.integers(40, size=80), rng.integers(2, size=80) * 1.0
    )
    node_mask, distances = rng.random(40) < 0.1, []
    for max_edge_count in (0, 1000):
        monkeypatch.setattr(graph, "MAX_PYTHON_BFS_EDGES", max_edge_count)
        distances.append(getattr(edges, method_name)(node_mask).tolist())
    assert distances[0] == distances[1]
