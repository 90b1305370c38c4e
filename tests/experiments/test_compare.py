from dataclasses import replace

import numpy as np
import pytest

import tuirl
from tuirl import Agent, UsageError
from tuirl.environments.maze.maze import Maze
from tuirl.experiments import parallel as pool
from tuirl.experiments.compare import Comparison
from tuirl.experiments.experiment import design_experiment
from tuirl.experiments.summary import build_table
from tuirl.learners.base import NO_LIMIT

TEXTBOOK_SETTINGS = {"start": "start", "initial_value": 0}
CORRIDOR = Maze("corridor", ("S..G",), slip=0.0, step=0.0)


def test_compare_curve_matches_agent_trained_with_same_seed():
    result = tuirl.compare("maze", "sarsa", alpha=0.3, steps="4k", seeds=3, seed=10)["sarsa"]
    agent = Agent.create("maze", "sarsa", seed=12, alpha=0.3)
    assert result.curves[2, 0] == pytest.approx(agent.evaluator.compute_summary().score, 1e-12)
    agent.train(steps=4000)
    assert result.curves[2, -1] == pytest.approx(agent.evaluator.compute_summary().score, 1e-12)
    assert result.optimum == pytest.approx(-1.089700, abs=1e-6)
    for trained_agent in (agent, result.agents[2]):
        trained_agent.train(steps=100)
    assert result.agents[2].q.tolist() == agent.q.tolist()


@pytest.mark.parametrize("backend", ["threads", "processes"])
def test_compare_results_are_independent_of_backend(monkeypatch, backend):
    class Slow(tuirl.Student):
        def learn(self, state, action, reward, successor, ended):
            self.q[state, action] += self.rng.random() * reward

    options = {"learners": ["q-learning", Slow, "value-iteration"], "steps": 400, "seeds": 5}
    serial = tuirl.compare("maze:4x3", threads=1, **options)
    monkeypatch.setattr(pool, "select_backend", lambda *_, **__: backend)
    parallel = tuirl.compare("maze:4x3", threads=2, **options)
    for serial_result, parallel_result in zip(serial.results(), parallel.results(), strict=True):
        assert serial_result.curves.tolist() == parallel_result.curves.tolist()
        assert serial_result.agents[4].q.tolist() == parallel_result.agents[4].q.tolist()
    assert len(np.unique(parallel["Slow"].curves, axis=0)) == 5


def test_select_backend_uses_processes_only_for_long_gil_bound_work():
    backends = [
        pool.select_backend(*workload, 2, allow_processes=True)
        for workload in [(0.1, 1), (9, 1), (9, 0), (1, 0)]
    ]
    assert backends == ["alone", "threads", "processes", "alone"]


@pytest.mark.parametrize(("at", "episodes"), [(None, 40), (13, 13)])
def test_compare_applies_setting_change_at_scheduled_episode(at, episodes):
    result = tuirl.compare("maze", then={"alpha": 0}, at=at, episodes=80, seeds=1)[0]
    agent = Agent.create("maze", seed=0)
    agent.learner.run(NO_LIMIT, episodes)
    assert result.first_agent.q.tolist() == agent.q.tolist()


def test_compare_scores_new_maze_after_change():
    options = {"then": {"maze": "maze:shortcut"}, "steps": "80k", "seeds": 1}
    result = tuirl.compare("maze:blocked", **options)[0]
    assert result.mean[[20, 40]] == pytest.approx([0.95**15, 0.95**9])
    assert result.optimum == pytest.approx(0.95**9)


@pytest.mark.parametrize(("measure", "optimum"), [("earned", -13), ("length", 13)])
def test_greedy_training_metrics_converge_to_optimum(measure, optimum):
    options = {"alpha": 1, "epsilon": 0, "episodes": 200, "seeds": 2, **TEXTBOOK_SETTINGS}
    result = tuirl.compare("maze:cliff", measure=measure, **options)[0]
    assert abs(result.mean[0]) > 50
    assert (result.mean[-1], result.standard_deviation[-1], result.optimum) == pytest.approx(
        (optimum, 0, optimum)
    )


def test_metrics_match_stepwise_computation():
    metrics = ["cumulative", "earned", "optimal", "error", "score"]
    comparison = tuirl.compare("maze:4x3", measure=metrics, steps=300, points=3, seeds=1)
    agent, steps = Agent.create("maze:4x3", seed=0), []
    solution, decision_state_mask = agent.evaluator.solution, agent.world.mdp.decision_state_mask
    for point in range(3):
        steps += [agent.learner.run_explained_step().step for _ in range(100)]
        expected = [
            sum(step.reward for step in steps),
            np.mean([step.reward for step in steps[-100:]]),
            np.mean([solution.optimal_mask[step.state, step.action] for step in steps[-100:]]),
            np.sqrt(np.mean((agent.q.max(axis=1) - solution.values)[decision_state_mask] ** 2)),
            agent.evaluator.compute_summary().score,
        ]
        actual = [comparison.results(name)[0].mean[point] for name in metrics]
        assert actual == pytest.approx(expected)


def test_planner_error_converges_to_zero():
    result = tuirl.compare("maze:4x3", "value-iteration", measure="error", steps=80)[0]
    assert result.mean[0] > 0.5
    assert result.mean[-1] < 1e-2
    assert result.standard_deviation.max() < 1e-12


def test_planner_metrics_are_recorded_every_sweep():
    """In a three-move corridor, the goal value propagates in three sweeps, and a fourth detects
    convergence.
    """
    metrics = ["residual", "iterations"]
    comparison = tuirl.compare(CORRIDOR, "value-iteration", measure=metrics, gamma=0.5, steps=6)
    assert comparison[0].mean.tolist() == [1, 0.5, 0.25, 0, 0, 0]
    assert comparison.results("iterations")[0].mean.tolist() == [1, 2, 3, 4, 4, 4]


def test_parameter_sweep_reports_iteration_counts_at_convergence():
    comparison = tuirl.compare(
        "gym:FrozenLake-v1:map_name=8x8",
        "value-iteration",
        across={"gamma": [0.5, 0.9, 0.99, 0.999]},
        measure="iterations",
        seeds=1,
    )
    assert comparison.create_plot().series[0].values.tolist() == [16, 104, 516, 1183]
    assert build_table(comparison)[1] == [("A", "value-iteration", "16", "104", "516", "1,183")]


@pytest.mark.parametrize("planner", ["value-iteration", "policy-iteration"])
@pytest.mark.parametrize(
    "options", [{"gamma": 0.999}, {"gamma": 0.99, "then": {"tolerance": 1e-9}}]
)
def test_planner_metrics_run_to_convergence_by_default(planner, options):
    environment = "gym:FrozenLake-v1:map_name=8x8"
    result = tuirl.compare(environment, planner, measure="iterations", seeds=1, **options)[0]
    assert result.first_agent.learner.has_converged
    assert result.mean[-1] == result.first_agent.learner.iteration_count


def test_table_shows_unconverged_iteration_count_as_lower_bound():
    truncated = tuirl.compare(CORRIDOR, "value-iteration", measure="iterations", steps=2)
    unbounded_maze = replace(CORRIDOR, step=1.0)
    unbounded = tuirl.compare(unbounded_maze, "value-iteration", measure="iterations", gamma=1)
    assert build_table(truncated)[1][0][2] == "≥ 2"
    assert build_table(unbounded)[1][0][2] == f"≥ {unbounded.at[-1]}"


def test_parameter_sweep_reports_final_cumulative_reward():
    """Every move has reward -1, including the move into the goal."""
    environment = replace(CORRIDOR, step=-1.0, goal=-1.0)
    options = {"across": {"alpha": [0.1, 0.5]}, "measure": "cumulative", "steps": 80, "seeds": 2}
    assert tuirl.compare(environment, "sarsa", **options).compute_sweep_averages()[
        "sarsa"
    ].tolist() == [-80, -80]


def test_table_shows_clipped_score_as_bound():
    clipped = tuirl.compare("maze:cliff", steps=10, seeds=2)
    unbounded = tuirl.compare(replace(CORRIDOR, step=1.0), gamma=1, steps=400, seeds=2)
    assert build_table(clipped)[1][0][2] == "≤ -143"
    assert build_table(unbounded)[1][0][2] == "unbounded (in 2 seeds)"


def test_comparison_stop_keeps_finished_seeds():
    comparison = Comparison(design_experiment("maze", steps=1000, seeds=5000))
    for _ in comparison.run(1):
        if comparison.finished_seed_count:
            comparison.stop()
    assert 0 < len(comparison.results()[0].curves) == comparison.finished_seed_count < 5000


def test_comparison_renders_html_table_and_plot():
    comparison = tuirl.compare("maze:4x3", vary={"alpha": [0.1, 0.5]}, steps=400, seeds=3)
    assert "<td>q-learning alpha=0.5</td>" in comparison._repr_html_()
    line = comparison.plot().axes[0].lines[1]
    assert line.get_xdata().tolist() == comparison.at
    assert line.get_ydata().tolist() == comparison["q-learning alpha=0.5"].mean.tolist()


@pytest.mark.parametrize(
    "options",
    [
        {"seeds": 2.5},
        {"seeds": None},
        {"steps": "many"},
        {"learners": [3]},
        {"learners": [dict]},
        {"vary": ["alpha"]},
        {"vary": {"alpha": []}},
        {"vary": {"alpha": range(10**12)}},
        {"measure": []},
        {"learning_rate": 1},
        {"threads": "2"},
    ],
)
def test_compare_raises_usage_error_for_invalid_argument(options):
    with pytest.raises(UsageError):
        tuirl.compare("maze:4x3", **options)


@pytest.mark.parametrize(
    ("learners", "expected"),
    [("q-learning,double-q", "stratified"), ("q-learning,monte-carlo", "independent")],
)
def test_compared_learners_sample_outcomes_alike(learners, expected):
    experiment = design_experiment("gambler", learners)
    agents = [
        experiment.create_agent(config, 0, experiment.environment)
        for config in experiment.run_configs
    ]
    assert {agent.settings.get("sampling", "independent") for agent in agents} == {expected}
