import numpy as np
import pytest

from tuirl import Agent
from tuirl.environments.base import resolve_environment
from tuirl.errors import UsageError
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.tabular.steps import StratifiedSimulator

ONE_STEP_LEARNERS = [
    "q-learning",
    "sarsa",
    "expected-sarsa",
    "double-q",
    "dyna-q",
    "prioritized-sweeping",
]
DELAYED_UPDATE_LEARNERS = ["n-step-sarsa", "monte-carlo"]


@pytest.mark.parametrize("name", ONE_STEP_LEARNERS + DELAYED_UPDATE_LEARNERS)
def test_truncated_episode_bootstraps_from_next_state(self_loop_environment, name):
    rates = {} if name == "prioritized-sweeping" else {"alpha": 0.5}
    agent = Agent.create(self_loop_environment, name, seed=1, gamma=0.9, **rates)
    agent.learner.run(1500, NO_LIMIT, compiled=False)
    assert agent.episodes == 300
    assert agent.q[0, 0] == pytest.approx(10, abs=1e-3)


@pytest.mark.parametrize("name", ONE_STEP_LEARNERS)
@pytest.mark.parametrize("environment_name", ["maze:4x3", "maze:windy"])
def test_learner_solves_maze_with_default_settings(environment_name, name):
    agent = Agent.create(environment_name, name, seed=1)
    assert not agent.solved
    agent.train(steps=20_000_000, until_solved=True)
    assert agent.solved


@pytest.mark.parametrize("name", [*ONE_STEP_LEARNERS, *DELAYED_UPDATE_LEARNERS, "evolution"])
def test_explained_steps_match_bulk_training(name):
    stepped_agent, trained_agent = (Agent.create("maze:4x3", name, seed=1) for _ in range(2))
    steps = [stepped_agent.learner.run_explained_step().step for _ in range(400)]
    trained_agent.train(steps=400)
    assert all(
        (stepped_agent.learner.arrays[key] == array).all()
        for key, array in trained_agent.learner.arrays.items()
    )
    assert sum(step.reward for step in steps) == pytest.approx(
        trained_agent.learner.total_reward[0]
    )


@pytest.mark.parametrize("exploration", ["epsilon-greedy", "softmax", "ucb"])
def test_exploring_starts_cover_all_state_action_pairs(exploration):
    settings = {"epsilon": 0, "temperature": 0, "confidence": 0, "alpha": 0, "step_limit": 1}
    visited_pair_counts = {}
    for start in ("anywhere", "exploring"):
        agent = Agent.create("maze:4x3", seed=1, start=start, exploration=exploration, **settings)
        agent.learner.run(400, NO_LIMIT, compiled=False)
        visited_pair_counts[start] = (agent.learner.visits > 0).sum()
    assert visited_pair_counts == {"anywhere": 9, "exploring": 36}


@pytest.mark.parametrize(
    ("name", "overrides"),
    [("q-learning", {"trace_decay": 0.9}), ("dyna-q", {"planning_steps": 50})],
)
def test_one_step_update_changes_one_entry_and_no_counters(create_zeroed_learner, name, overrides):
    learner = create_zeroed_learner(name, **overrides)
    learner.apply_one_step_update(0, 1, 0, 1, False)
    learner.apply_one_step_update(1, 1, 8, 2, True)
    assert (learner.q[1, 1], abs(learner.q).sum(), learner.steps) == (4, 4, 0)


@pytest.mark.parametrize("name", ["prioritized-sweeping", "evolution", "value-iteration"])
def test_one_step_update_raises_for_unsupported_learner(name):
    with pytest.raises(UsageError, match="step"):
        Agent.create("maze:4x3", name).learner.apply_one_step_update(0, 1, 0, 1, False)


@pytest.mark.parametrize("environment_name", ["maze:4x3", "gambler", "blackjack", "max-bias"])
@pytest.mark.parametrize("first_visit", [0, 2**61])
def test_stratified_outcome_counts_match_probabilities(environment_name, first_visit):
    """Independent samples would deviate from an expected count by about 20."""
    mdp, sample_count = resolve_environment(environment_name).mdp, 2000
    state = int(np.flatnonzero(mdp.decision_state_mask)[-1])
    action = int(mdp.legal[state].argmax())
    visits = np.full(mdp.legal.shape, first_visit)
    simulator = StratifiedSimulator(mdp.dynamics, mdp.start_distribution, 100, visits)
    counts = np.zeros(mdp.probability.shape[2])
    for _ in range(sample_count):
        counts[simulator.step(state, action, None).outcome] += 1
        visits[state, action] += 1
    assert counts == pytest.approx(sample_count * mdp.probability[state, action], abs=4)


def test_stratified_training_resumes_exactly_in_plain_python(tmp_path):
    uninterrupted, interrupted = (Agent.create("gambler", seed=1) for _ in range(2))
    for agent in (uninterrupted, interrupted):
        agent.learner.visits[50] = 2**61  # Overflows the compiled product.
        agent.learner.run(5000, NO_LIMIT)
    interrupted.save(tmp_path / "agent.npz")
    resumed = Agent.load(tmp_path / "agent.npz")
    resumed.learner.run(500, NO_LIMIT, compiled=False)
    uninterrupted.learner.run(500, NO_LIMIT)
    assert resumed.learner.total_reward == uninterrupted.learner.total_reward
    assert np.array_equal(resumed.q, uninterrupted.q)
