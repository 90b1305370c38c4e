from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import tuirl
from tuirl.environments.finite.mdp import Mdp, Outcome
from tuirl.solvers.mdp import dp, policy_iteration
from tuirl.solvers.mdp.policy_iteration import SparsePolicyIteration

SHAPES = ("resets", "band", "tree", "components", "random")


def create_shuffled_mdp(shape_name, state_count, rng, termination_probability=0.0):
    shape, states = (state_count, 3, 3), np.arange(state_count)[:, None, None]
    noise = rng.integers(state_count * 12, size=shape)
    children = 2 * states + 1 + noise % 2
    next_state = {
        "resets": (states + 1) * (noise % 4 > 0),
        "band": states + noise % 5 - 2,
        "tree": np.where(children < state_count, children, 0),
        "components": states // 4 * 4 + noise % 5,
        "random": noise % state_count,
    }[shape_name].clip(0, state_count - 1)
    order = rng.permutation(state_count)
    return Mdp(
        rng.dirichlet(np.ones(3), shape[:2]),
        np.argsort(order)[next_state[order]],
        rng.normal(size=shape),
        rng.random(shape) < termination_probability,
        np.full(state_count, 1 / state_count),
        np.arange(3) != rng.integers(6, size=(state_count, 1)),
    )


def compute_q(mdp, values, gamma):
    returns = mdp.reward + gamma * ~mdp.terminated * values[mdp.next_state]
    return np.where(mdp.legal, (mdp.probability * returns).sum(axis=2), -np.inf)


def run_dense_policy_iteration(mdp, gamma):
    """Return the optimal Q by the textbook algorithm, with LAPACK for evaluation."""
    states, actions = np.arange(mdp.state_count), mdp.legal.argmax(axis=1)
    while True:
        pairs, coefficients = (states, actions), np.eye(mdp.state_count)
        weights = gamma * (mdp.probability * ~mdp.terminated)[pairs]
        np.subtract.at(coefficients, (states[:, None], mdp.next_state[pairs]), weights)
        rewards = (mdp.probability * mdp.reward)[pairs].sum(axis=1)
        q = compute_q(mdp, np.linalg.solve(coefficients, rewards), gamma)
        if (q.max(axis=1) <= q[pairs] + 1e-10).all():
            return q
        actions = q.argmax(axis=1)


@pytest.mark.parametrize("evaluation", ["elimination", "krylov"])
@pytest.mark.parametrize("shape_name", SHAPES)
@given(
    seed=st.integers(0, 10**6),
    state_count=st.integers(1, 60),
    gamma=st.sampled_from([0, 0.5, 0.9, 0.99, 0.9999]),
    termination_probability=st.sampled_from([0, 0.05]),
)
def test_sparse_policy_iteration_matches_dense_policy_iteration(
    evaluation, shape_name, seed, state_count, gamma, termination_probability, monkeypatch
):
    monkeypatch.setattr(
        policy_iteration, "WORK_RATIO_PER_STEP", 1000 if evaluation == "elimination" else -1
    )
    rng = np.random.default_rng(seed)
    mdp = create_shuffled_mdp(shape_name, state_count, rng, termination_probability)
    q, has_converged = SparsePolicyIteration(mdp, gamma).compute_q()
    assert has_converged
    assert q == pytest.approx(run_dense_policy_iteration(mdp, gamma), rel=0, abs=1e-6)


@pytest.mark.parametrize("shape_name", ["resets", "band", "tree", "components"])
def test_solve_needs_only_elimination_on_large_shuffled_mdp(shape_name, monkeypatch):
    monkeypatch.setattr(policy_iteration, "refine_with_krylov", None)
    monkeypatch.setattr(dp, "_run_policy_iteration", None)
    mdp = create_shuffled_mdp(shape_name, 5000, np.random.default_rng(0))
    values = dp.solve_mdp(mdp, 0.999).values
    assert compute_q(mdp, values, 0.999).max(axis=1) == pytest.approx(values, rel=0, abs=1e-10)


def test_solve_falls_back_to_lu_factorization_without_convergence(monkeypatch):
    monkeypatch.setattr(policy_iteration, "MAX_ITERATIONS", 1)
    mdp = create_shuffled_mdp("band", 3000, np.random.default_rng(0))
    values = dp.solve_mdp(mdp, 0.99).values
    assert compute_q(mdp, values, 0.99).max(axis=1) == pytest.approx(values, rel=0, abs=1e-8)


def test_undiscounted_solve_matches_uncompiled_solve():
    mdp = create_shuffled_mdp("band", 3000, np.random.default_rng(0), 0.05)
    mdp = replace(mdp, reward=-np.abs(mdp.reward))
    assert dp.solve_mdp(mdp, 1).values == pytest.approx(dp.solve_mdp(mdp, 1, compiled=False).values)


def test_solve_matches_closed_form_with_uneven_outcome_counts():
    """Each state leads to the next, and the last pays 1 and leads to a uniformly random state."""
    state_count, gamma = 3000, 0.999
    states = np.arange(state_count)
    rows = np.append(states[:-1], np.full(state_count, states[-1]))
    weights = np.append(np.ones(state_count - 1), np.full(state_count, 1 / state_count))
    transitions = csr_array((weights, (rows, np.append(states[1:], states))))
    environment = tuirl.mdp([transitions], 1.0 * (states == states[-1]))
    assert environment.mdp.offsets is not None
    discounts = gamma ** states[::-1]
    expected = discounts / (1 - gamma * discounts.mean())
    assert tuirl.solve(environment, gamma).values == pytest.approx(expected, rel=1e-10)


def test_sparse_policy_iteration_preserves_precision_of_tiny_values():
    outcomes = [[[Outcome(0.5, state, 0), Outcome(0.5, state + 1, 0)]] for state in range(99)]
    mdp = Mdp.from_outcomes([*outcomes, [[Outcome(1, 0, 1, True)]]], {0: 1})
    q, _ = SparsePolicyIteration(mdp, 0.5).compute_q()
    assert q[0, 0] == pytest.approx(3.0**-99, rel=1e-12, abs=0)
