"""Check that each lesson's experiment supports the claims in its text."""

import shlex
from dataclasses import replace

import numpy as np
import pytest

from tuirl.experiments.compare import Comparison
from tuirl.experiments.presets.lessons import LESSONS
from tuirl.experiments.presets.textbook import FIGURES

PLANS = {lesson.tab: lesson.plan for lesson in (*LESSONS, *FIGURES)}


def run_lesson(tab, **overrides):
    comparison = Comparison(replace(PLANS[tab], **overrides).create_experiment())
    list(comparison.run(1))
    return comparison.results()


def test_patience_lesson_high_gamma_prefers_delayed_reward():
    high_gamma, low_gamma = run_lesson("Patience")
    assert high_gamma.solved == low_gamma.solved == 100
    assert high_gamma.mean[-1] > 950
    assert low_gamma.mean[-1] < 150
    assert low_gamma.first_agent.evaluator.solution.q[0] == pytest.approx([100, 41])
    assert low_gamma.first_agent.q[0, 1] > 1, "it has heard of the hoard"


def test_explore_lesson_low_epsilon_has_highest_final_reward():
    greedy, low_epsilon, high_epsilon = run_lesson("Explore")
    assert 40 <= greedy.solved <= 60
    assert high_epsilon.mean[1] > low_epsilon.mean[1] + 50
    assert low_epsilon.mean[-1] > high_epsilon.mean[-1] + 100 > greedy.mean[-1] + 200


def test_cliff_lesson_sarsa_has_higher_training_reward():
    q_learning, sarsa = run_lesson("Cliff")
    assert (q_learning.solved, sarsa.solved, sarsa.optimum) == (100, 0, -13)
    assert sarsa.mean[-10:].mean() > q_learning.mean[-10:].mean() + 15


def test_planning_lesson_planning_steps_reduce_episode_count():
    episodes = [1 + np.flatnonzero(result.mean < 25)[0] for result in run_lesson("Planning")]
    assert episodes == pytest.approx([25, 5, 3], rel=0.2)


def test_evolution_lesson_td_outperforms_evolution():
    td_result, *evolution_results = run_lesson("Evolution", seeds="2")
    for result in evolution_results:
        assert result.mean[0] + 0.1 < result.mean[-1] < td_result.mean[4] - 0.1


def test_alpha_lesson_constant_step_size_adapts_faster():
    constant, decaying = run_lesson("Alpha")
    for result in (constant, decaying):
        assert result.mean[20] < result.mean[19] - 0.2
    assert constant.mean[19] == pytest.approx(decaying.mean[19], abs=0.02), "level until the change"
    assert constant.mean[24] > decaying.mean[24] + 0.05
    assert constant.mean[24] > decaying.mean[30]


@pytest.mark.parametrize("tab", ["Cliff", "Alpha", "2.2", "8.4"])
def test_plan_command_reproduces_experiment(run_cli, tab):
    _, *arguments = shlex.split(replace(PLANS[tab], seeds="2").format_command())
    curves = [learner["mean"] for learner in run_cli(*arguments, "--json").json["learners"]]
    assert curves == [result.mean.tolist() for result in run_lesson(tab, seeds="2")]
