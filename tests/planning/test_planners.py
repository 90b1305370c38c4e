import numpy as np
import pytest

from tuirl import Agent, mdp
from tuirl.solvers.mdp.dp import solve_mdp

PLANNER_NAMES = ["value-iteration", "policy-iteration"]


def test_value_iteration_propagates_value_one_cell_per_sweep():
    agent = Agent.create("maze:dyna", "value-iteration")
    step, update = agent.learner.run_explained_step()
    assert (step, update.old_value, update.new_value) == (None, 0, 1)
    agent.train(steps=2)
    assert agent.q.max(axis=1)[[17, 26, 35, 44]] == pytest.approx([1, 0.95, 0.9025, 0])


def test_policy_iteration_keeps_policy_fixed_during_evaluation():
    agent = Agent.create("maze:4x3", "policy-iteration", evaluation_sweeps=3)
    labels = [agent.learner.run_explained_step().update.entry_label for _ in range(2)]
    assert labels[1].startswith("Evaluating, sweep 2")
    assert agent.learner.get_policy().all()
    assert agent.learner.run_explained_step().update.entry_label.startswith("Policy improved")
    assert agent.learner.get_policy()[2].tolist() == [False, True, False, False]


@pytest.mark.parametrize("name", PLANNER_NAMES)
@pytest.mark.parametrize("world", ["maze", "maze:4x3", "maze:cliff", "dungeon"])
def test_planner_converges_to_exact_values(world, name):
    agent = Agent.create(world, name)
    mdp = agent.world.mdp
    assert not agent.solved
    agent.train(steps=500)
    assert agent.solved
    expected_values = solve_mdp(mdp, agent.settings["gamma"]).values
    assert agent.learner.compute_state_values()[mdp.decision_state_mask] == pytest.approx(
        expected_values[mdp.decision_state_mask], abs=1e-5
    )


@pytest.mark.parametrize("name", PLANNER_NAMES)
def test_cli_labels_planner_as_planned(run_cli, name):
    assert "sweeps" in run_cli(f"train maze:4x3 --learner {name} --agent Plan").stdout
    assert "planned" in run_cli("eval Plan").stdout.lower()


@pytest.mark.parametrize("name", PLANNER_NAMES)
def test_planner_is_solved_only_when_all_values_converge(name):
    agent = Agent.create("forest:1000", name)
    agent.train(steps=30)
    assert not agent.solved
    agent.train()
    solution = solve_mdp(agent.world.mdp, 0.99)
    assert agent.solved
    assert agent.learner.compute_state_values()[0] == pytest.approx(47.117927, abs=2e-6)
    assert agent.learner.compute_state_values() == pytest.approx(
        solution.values, abs=1.01e-6, rel=0
    )
    assert np.array_equal(agent.learner.get_policy(), solution.optimal_mask)


def test_value_iteration_stops_when_error_bound_meets_tolerance():
    """With one state and reward 1, both the residual and the error of sweep k are 2^(1-k)."""
    agent = Agent.create(mdp([[[1]]], [1], gamma=0.5), "value-iteration", tolerance=0.01)
    agent.train()
    assert (agent.steps, agent.learner.iteration_count, agent.learner.residual) == (8, 8, 2**-7)
    agent.train(steps=5)
    assert agent.evaluate().facts["iterations"] == 8


def test_policy_iteration_counts_improvements_until_policy_is_stable():
    """The first improvement is already optimal (Sutton and Barto, figure 4.1)."""
    agent = Agent.create("gridworld", "policy-iteration", evaluation_sweeps=10_000)
    while not agent.learner.iteration_count:
        agent.train(steps=1)
    assert agent.learner.get_metrics()["policy-changes"] == 14
    agent.train()
    assert (agent.learner.iteration_count, agent.learner.get_metrics()["policy-changes"]) == (2, 0)


@pytest.mark.parametrize("name", PLANNER_NAMES)
def test_planner_uses_only_legal_actions(name):
    agent = Agent.create("gambler", name)
    agent.train()
    assert not (agent.learner.get_policy() & ~agent.world.mdp.legal).any()
    assert agent.learner.compute_state_values()[[25, 50, 75]] == pytest.approx(
        [0.16, 0.4, 0.64], abs=1e-6
    )


def test_planner_is_unconverged_after_gamma_change():
    agent = Agent.create("forest", "value-iteration", gamma=0.5)
    agent.train()
    assert (agent.learner.has_converged, agent.copy(gamma=0.9).learner.has_converged) == (
        True,
        False,
    )
