"""Check each figure against the book's plot or an independent calculation.

Values from the book are read from its plots, and their tolerances reflect that.
"""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tuirl.experiments.compare import Comparison
from tuirl.experiments.presets.textbook import FIGURES

PLANS = {figure.tab: figure.plan for figure in FIGURES}


def run_figure(tab, **overrides):
    comparison = Comparison(replace(PLANS[tab], **overrides).create_experiment())
    list(comparison.run(1))
    return comparison


def simulate_bandit(score_arms, run_count=2000, step_count=200):
    """Return the mean reward and the fraction of optimal actions at each step, using sample
    averages.
    """
    rng, rows, curves = np.random.default_rng(0), np.arange(run_count), []
    true_values, (q, counts) = rng.normal(size=(run_count, 10)), np.zeros((2, run_count, 10))
    for step in range(step_count):
        arms = (score_arms(q, counts, step + 1, rng) + 1e-9 * rng.random(q.shape)).argmax(axis=1)
        counts[rows, arms] += 1
        q[rows, arms] += (rng.normal(true_values[rows, arms]) - q[rows, arms]) / counts[rows, arms]
        curves.append((true_values[rows, arms].mean(), np.mean(arms == true_values.argmax(axis=1))))
    return np.transpose(curves)


def test_figure_2_2_matches_reference_bandit():
    comparison = run_figure("2.2", seeds="500")
    for result, optimal_fractions, epsilon in zip(
        comparison.results(), comparison.results("optimal"), (0, 0.01, 0.1), strict=True
    ):
        rewards, optimal = simulate_bandit(
            lambda q, n, t, rng, e=epsilon: q * (rng.random((len(q), 1)) >= e)
        )
        assert result.mean[100:200].mean() == pytest.approx(rewards[100:].mean(), abs=0.07)
        assert optimal_fractions.mean[100:200].mean() == pytest.approx(
            optimal[100:].mean(), abs=0.05
        )
    greedy, _, high_epsilon = comparison.results("optimal")
    assert (greedy.mean[-1], high_epsilon.mean[-1]) == pytest.approx((1 / 3, 0.8), abs=0.05)
    assert result.optimum == pytest.approx(1.539, abs=0.05), "the mean of the best of ten normals"


def test_figure_2_4_ucb_outperforms_epsilon_greedy():
    ucb, epsilon = run_figure("2.4", seeds="500").results()
    rewards, _ = simulate_bandit(lambda q, n, t, _: q + 2 * np.sqrt(np.log(t + 1e-6) / (n + 1e-6)))
    assert ucb.mean[:10].mean() == pytest.approx(0, abs=0.05)
    assert ucb.mean[10] == pytest.approx(1.539 / 2**0.5, abs=0.12), "the best of ten noisy looks"
    assert ucb.mean[:16].argmax() == 10
    assert ucb.mean[100:200].mean() == pytest.approx(rewards[100:].mean(), abs=0.07)
    assert ucb.mean[-200:].mean() > epsilon.mean[-200:].mean() + 0.07


def test_figure_5_2_learns_optimal_blackjack_policy():
    agent = run_figure("5.2")[0].first_agent
    stick_thresholds = [[19, *[18] * 7, 19, 19], [17, 13, 13, 12, 12, 12, *[17] * 4]]
    for grid, thresholds in zip(agent.world.grids, stick_thresholds, strict=True):
        stick_mask = agent.learner.get_policy()[
            grid.states, agent.world.action_names.index("stick")
        ]
        assert stick_mask.tolist() == (np.arange(21, 11, -1)[:, None] >= thresholds).tolist()
    assert agent.q.max(axis=1) == pytest.approx(agent.evaluator.solution.values, abs=0.02)


def simulate_random_walk(
    state_count, terminal_values, initial_value, n_steps, alpha, episode_count, run_count
):
    """Return the RMS error of n-step TD after each episode.

    A large `n_steps` gives every-visit Monte Carlo.
    """
    rng, errors = np.random.default_rng(0), np.zeros(episode_count)
    true_values = np.linspace(*terminal_values, state_count + 2)
    for _ in range(run_count):
        values = [terminal_values[0], *[initial_value] * state_count, terminal_values[1]]
        for episode in range(episode_count):
            path = [(state_count + 1) // 2]
            while 0 < path[-1] <= state_count:
                path.append(path[-1] + (1 if rng.random() < 0.5 else -1))
            for step_index, state in enumerate(path[:-1]):
                values[state] += alpha * (
                    values[path[min(step_index + n_steps, len(path) - 1)]] - values[state]
                )
            errors[episode] += np.sqrt(np.mean((values - true_values)[1:-1] ** 2)) / run_count
    return errors


def test_example_6_2_td_converges_faster_than_monte_carlo():
    comparison = run_figure("6.2")
    for label, n_steps, alpha in [("sarsa", 1, 0.1), ("monte-carlo", 10**6, 0.02)]:
        errors = simulate_random_walk(5, (0, 1), 0.5, n_steps, alpha, 100, 100)
        assert comparison[f"{label} alpha={alpha}"].mean[1:] == pytest.approx(errors, abs=0.025)
    curves = np.array([result.mean for result in comparison.results()])
    assert curves[:, 0] == pytest.approx(18**-0.5)
    assert curves[:3, 25:].max(axis=0).mean() < curves[3:, 25:].min(axis=0).mean()


def test_figure_6_5_double_q_avoids_maximization_bias():
    single, double = (1 - result.mean for result in run_figure("6.5", seeds="1000").results())
    assert (single[0], double[0]) == pytest.approx((0.5, 0.5), abs=0.04)
    assert single.max() > 0.9
    assert double.max() < 0.55
    # In the book, after 300 episodes Q-learning still goes left about 5% more often than epsilon
    # explains.
    assert single[-20:].mean() - 0.05 == pytest.approx(0.05, abs=0.03)
    assert double[-20:].mean() == pytest.approx(0.05, abs=0.025)


def test_figure_7_2_intermediate_n_has_lowest_error():
    comparison = run_figure("7.2", across="alpha=0,0.1,0.4,0.8", seeds="50")
    errors = np.array([*comparison.compute_sweep_averages().values()])
    assert errors[:, 0] == pytest.approx(0.3**0.5)
    for row, column, alpha in [(0, 3, 0.8), (2, 2, 0.4), (5, 1, 0.1)]:
        expected = simulate_random_walk(19, (-1, 1), 0, 2**row, alpha, 10, 100).mean()
        assert errors[row, column] == pytest.approx(expected, abs=0.03)
    assert errors.min(axis=1).argmin() == 2, "n = 4 is best"


def compute_steps_per_goal(result, start_index, end_index):
    """Return the mean steps per goal between two of the 100 evaluation points."""
    return (
        result.first_agent.steps
        * (end_index - start_index)
        / 100
        / (result.mean[end_index] - result.mean[start_index])
    )


def test_figure_8_4_dyna_q_plus_recovers_from_blocked_path():
    """The shortest path is 10 steps and then 16. Exploration with epsilon 0.1 lengthens both."""
    dyna_q, dyna_q_plus = run_figure("8.4").results()
    assert 10 < compute_steps_per_goal(dyna_q_plus, 25, 33) < 13
    for result in (dyna_q, dyna_q_plus):
        assert result.mean[38] - result.mean[34] < 0.5, "the way is blocked"
    assert (
        16
        < compute_steps_per_goal(dyna_q_plus, 85, 100)
        < 22
        < compute_steps_per_goal(dyna_q, 85, 100)
    )


def test_figure_8_5_dyna_q_plus_finds_shortcut():
    """The shortest path is 16 steps, and 10 after the shortcut opens."""
    dyna_q, dyna_q_plus = run_figure("8.5", seeds="30").results()
    for result in (dyna_q, dyna_q_plus):
        assert 16 < compute_steps_per_goal(result, 30, 50) < 21
    assert 10 < compute_steps_per_goal(dyna_q_plus, 80, 100) < 14
    assert 16 < compute_steps_per_goal(dyna_q, 80, 100) < 19


@pytest.mark.parametrize("tab", PLANS)
def test_manual_lists_figure_command(tab):
    manual = (Path(__file__).parents[3] / "docs" / "learn" / "textbook.md").read_text("utf-8")
    commands = [shlex.split(line) for line in manual.splitlines() if line.startswith("tuirl ")]
    assert shlex.split(PLANS[tab].format_command()) in [
        [argument for argument in command if argument != "--policy"] for command in commands
    ]
