from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuirl.environments.base import resolve_environment
from tuirl.environments.finite.mdp import Mdp, Outcome
from tuirl.solvers.mdp import dp
from tuirl.solvers.mdp.chain import MarkovRewardProcess
from tuirl.solvers.mdp.routes import GoalPaths
from tuirl.solvers.mdp.sweeps import run_ordered_value_iteration


def create_random_mdp(seed, state_count, action_count, outcome_count=3):
    rng, shape = np.random.default_rng(seed), (state_count, action_count, outcome_count)
    return Mdp(
        rng.dirichlet(np.ones(outcome_count), shape[:2]),
        rng.integers(state_count, size=shape),
        rng.normal(size=shape),
        rng.random(shape) < 0.1,
        rng.dirichlet(np.ones(state_count)),
    )


def evaluate_policy_directly(mdp, actions, gamma):
    """Return the values of the policy `actions`, building its Bellman equations term by term."""
    coefficients, rewards = np.eye(mdp.state_count), np.zeros(mdp.state_count)
    for (state, action), outcome in product(enumerate(actions), range(mdp.reward.shape[2])):
        index = state, action, outcome
        rewards[state] += mdp.probability[index] * mdp.reward[index]
        coefficients[state, mdp.next_state[index]] -= (
            gamma * mdp.probability[index] * (not mdp.terminated[index])
        )
    return np.linalg.solve(coefficients, rewards)


def test_solve_matches_russell_norvig_utilities():
    values = dp.solve_mdp(resolve_environment("maze:4x3").mdp, 1).values
    assert values[[0, 1, 2, 4, 6, 8, 9, 10, 11]] == pytest.approx(
        [0.8516, 0.9078, 0.9578, 0.8016, 0.7003, 0.7453, 0.6953, 0.6514, 0.4279], abs=5e-5
    )


@pytest.mark.parametrize(
    ("name", "expected_steps", "expected_value"),
    [("maze:cliff", 13, -13), ("maze:windy", 15, -15), ("maze:dyna", 14, 0.95**13)],
)
def test_solve_matches_sutton_barto_shortest_paths(name, expected_steps, expected_value):
    environment = resolve_environment(name)
    solution = dp.solve_mdp(environment.mdp, environment.gamma)
    process = MarkovRewardProcess(environment.mdp, solution.optimal_mask)
    assert solution.start_value == pytest.approx(expected_value)
    assert solution.shortest_path_length == expected_steps
    assert (
        process.evaluate_episode(expected_steps - 1).termination_probability,
        process.evaluate_episode(expected_steps).termination_probability,
    ) == pytest.approx((0, 1))


@given(st.integers(0, 10**6), st.integers(1, 4), st.sampled_from([0, 0.5, 0.9, 0.999]))
def test_solve_matches_exhaustive_policy_search(seed, state_count, gamma):
    mdp = create_random_mdp(seed, state_count, 3)
    all_policy_values = [
        evaluate_policy_directly(mdp, actions, gamma)
        for actions in product(range(3), repeat=state_count)
    ]
    assert dp.solve_mdp(mdp, gamma).values == pytest.approx(
        np.max(all_policy_values, axis=0), abs=1e-7
    )


@pytest.mark.parametrize("seed", range(2))
def test_compiled_sweeps_match_policy_iteration(seed):
    mdp = create_random_mdp(seed, 60, 4)
    values, has_converged = run_ordered_value_iteration(mdp, 0.95, GoalPaths(mdp).sweep_order)
    assert has_converged
    assert values == pytest.approx(dp.solve_mdp(mdp, 0.95).values, abs=1e-8)


@pytest.mark.parametrize("gamma", [0.99, 1])
def test_solve_matches_reference_value_iteration_on_large_maze(gamma):
    mdp = resolve_environment("maze:52x50:1").mdp
    assert mdp.state_count > dp.LARGE_STATE_COUNT
    expected = run_reference_value_iteration(mdp, gamma, 700)
    assert dp.solve_mdp(mdp, gamma).values[mdp.decision_state_mask] == pytest.approx(
        expected[mdp.decision_state_mask], abs=1e-6
    )


@pytest.mark.parametrize("state_count", [20, 400], ids=["dense", "sparse"])
def test_reward_process_values_match_direct_evaluation(state_count):
    mdp, actions = create_random_mdp(1, state_count, 2), np.arange(state_count) % 2
    process = MarkovRewardProcess(mdp, dp.create_one_hot_policy(actions, 2))
    assert process.compute_values(0.9) == pytest.approx(evaluate_policy_directly(mdp, actions, 0.9))
    assert process.evaluate_episode(2000).expected_return == pytest.approx(
        mdp.start @ evaluate_policy_directly(mdp, actions, 1)
    )


def test_reward_process_averages_tied_actions_and_truncates_at_step_limit():
    stay, leave = [Outcome(1, 0, 1)], [Outcome(1, 0, 5, terminated=True)]
    process = MarkovRewardProcess(Mdp.from_outcomes([[stay, leave]], {0: 1}), np.ones((1, 2), bool))
    assert process.evaluate_episode(2) == (4.5, 0.75)
    assert process.compute_start_value(1) == pytest.approx(6)


def test_goal_paths_compute_distances_to_goal():
    assert GoalPaths(resolve_environment("maze:cliff").mdp).distances[24:37].tolist() == [
        *range(12, 0, -1),
        13,
    ]


def run_reference_value_iteration(mdp, gamma, sweep_count):
    expected_reward = np.where(mdp.legal, (mdp.probability * mdp.reward).sum(axis=2), -np.inf)
    weight, values = gamma * mdp.probability * ~mdp.terminated, np.zeros(mdp.state_count)
    for _ in range(sweep_count):
        values = (expected_reward + np.einsum("sao,sao->sa", weight, values[mdp.next_state])).max(
            axis=1
        )
    return values


@pytest.mark.parametrize(
    ("variant", "gamma"),
    [("endless", 0.97), ("ending", 0.99), ("ending", 1), ("masked", 0.9), ("split", 0.97)],
)
def test_solve_matches_reference_value_iteration_with_high_fanout(variant, gamma, monkeypatch):
    # The LU factors would be dense.
    monkeypatch.setattr("scipy.sparse.linalg.splu", None)
    mdp = create_random_mdp(3, 3000, 3, outcome_count=5)
    if variant in ("endless", "split"):
        mdp = replace(mdp, terminated=np.zeros_like(mdp.terminated))
    if variant == "ending":  # Every action can terminate, so no policy is non-terminating.
        mdp.probability[:] = 0.3, 0.3, 0.1, 0.2, 0.1
        mdp.terminated[..., 2] = True
    if variant == "masked":
        mdp = replace(mdp, action_mask=np.arange(3) != np.arange(3000)[:, None] % 4)
    if variant == "split":  # Two disconnected components, one with higher rewards.
        component = np.arange(3000)[:, None, None] // 1500
        mdp = replace(
            mdp, next_state=mdp.next_state % 1500 + 1500 * component, reward=mdp.reward + component
        )
    assert mdp.has_high_fanout
    solution, expected = dp.solve_mdp(mdp, gamma), run_reference_value_iteration(mdp, gamma, 700)
    assert solution.values == pytest.approx(expected, abs=2e-6)
    assert MarkovRewardProcess(mdp, solution.optimal_mask).compute_values(gamma) == pytest.approx(
        expected, abs=2e-6
    )


def test_grid_has_low_fanout_under_any_state_numbering():
    mdp = resolve_environment(["S" + "." * 39, *["." * 40] * 38, "." * 39 + "G"]).mdp
    order = np.random.default_rng(0).permutation(mdp.state_count)
    shuffled = replace(
        mdp, next_state=np.argsort(order)[mdp.next_state[order]], terminated=mdp.terminated[order]
    )
    assert (mdp.has_high_fanout, shuffled.has_high_fanout) == (False, False)


def test_solve_without_compilation_matches_compiled_solution(monkeypatch):
    mdp = resolve_environment("maze:52x50:1").mdp
    expected = dp.solve_mdp(mdp, 0.999).values
    monkeypatch.setattr(dp, "run_ordered_value_iteration", None)
    assert dp.solve_mdp(mdp, 0.999, compiled=False).values == pytest.approx(expected, abs=1e-6)


def test_solve_preserves_precision_of_tiny_values():
    inner_outcomes = [[[Outcome(1, state + 1, 0)], [Outcome(1, 0, 0, True)]] for state in range(99)]
    final_outcomes = [[Outcome(1, 0, 1, True)], [Outcome(1, 0, 0, True)]]
    solution = dp.solve_mdp(Mdp.from_outcomes([*inner_outcomes, final_outcomes], {0: 1}), 0.5)
    assert solution.start_value == pytest.approx(0.5**99, rel=1e-12, abs=0)
    assert not solution.optimal_mask[:, 1].any()


def create_linear_mdp(*rewards, loop_state):
    """Return a one-action MDP with one state per reward.

    The last leads to `loop_state`, or terminates if None.
    """
    next_states = [*range(1, len(rewards)), loop_state or 0]
    outcomes = [[[Outcome(1, *step)]] for step in zip(next_states, rewards, strict=True)]
    outcomes[-1][0][0] = outcomes[-1][0][0]._replace(terminated=loop_state is None)
    return Mdp.from_outcomes(outcomes, {0: 1})


@pytest.mark.parametrize("padding", [0, 400], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    ("rewards", "loop_offset", "expected_value"),
    [
        ((5, 1e-9), -1, np.inf),
        ((5, -1e-9), -1, -np.inf),
        ((5, 0), -1, 5),
        ((5, 3, -2), -2, np.inf),
        ((5, 2, -3), -2, -np.inf),
        ((5, 1, -1), -2, 5.5),
        ((5e8, 2e9), None, 2.5e9),
    ],
)
def test_undiscounted_value_is_exact_or_infinite(rewards, loop_offset, expected_value, padding):
    rewards = (0,) * padding + rewards
    mdp = create_linear_mdp(*rewards, loop_state=loop_offset and len(rewards) + loop_offset)
    assert dp.solve_mdp(mdp, 1).start_value == pytest.approx(expected_value)


def test_undiscounted_policy_avoids_any_probability_of_infinite_loss():
    risky, safe = [Outcome(1 - 1e-6, 0, 9, True), Outcome(1e-6, 1, 0)], [Outcome(1, 0, 1, True)]
    mdp = Mdp.from_outcomes([[risky, safe], [[Outcome(1, 1, -1)], []]], {0: 1})
    solution = dp.solve_mdp(mdp, 1)
    assert solution.q.tolist() == [[-np.inf, 1], [-np.inf, -np.inf]]
    assert solution.policy.tolist() == [1, 0]


def test_undiscounted_value_is_exact_for_very_long_episode():
    outcomes = [Outcome(1 - 2**-34, 0, -1), Outcome(2**-34, 0, -1, True)]
    assert dp.solve_mdp(Mdp.from_outcomes([[outcomes]], {0: 1}), 1).start_value == -(2**34)


def test_undiscounted_policy_does_not_cycle():
    mdp = Mdp.from_outcomes([[[Outcome(1, 0, 0)], [Outcome(1, 0, 1, True)]]], {0: 1})
    solution = dp.solve_mdp(mdp, 1)
    assert (solution.optimal_mask.tolist(), solution.policy.tolist()) == ([[True, True]], [1])


@given(st.integers(0, 10**6))
def test_undiscounted_values_match_exhaustive_search_near_gamma_one(seed):
    rng, shape = np.random.default_rng(seed), (3, 2, 2)
    reward = rng.choice([-2.0, -1, 0, 0, 0, 1], shape)
    terminal_mask = rng.random(shape) < 0.2
    mdp = Mdp(
        np.full(shape, 0.5), rng.integers(3, size=shape), reward, terminal_mask, np.full(3, 1 / 3)
    )
    all_policy_values = [
        evaluate_policy_directly(mdp, actions, 1 - 1e-7) for actions in product(range(2), repeat=3)
    ]
    approximate_values = np.max(all_policy_values, axis=0)
    expected = np.where(
        np.abs(approximate_values) > 1e4,
        np.copysign(np.inf, approximate_values),
        approximate_values,
    )
    assert dp.solve_mdp(mdp, 1).values == pytest.approx(expected, abs=1e-3)
