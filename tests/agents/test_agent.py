import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuirl import Agent, UsageError

EPSILON_DECAY_SETTINGS = {"epsilon": 0.8, "epsilon_half_life": 50}
AGENT_CONFIGS = [("maze", "q-learning"), ("tictactoe", "rival"), ("tictactoe", "td")]


def capture_state(agent):
    arrays = {name: array.tolist() for name, array in agent.learner.arrays.items()}
    return arrays, agent.learner.rng.random()


@given(st.sampled_from(AGENT_CONFIGS), st.integers(0, 3000), st.integers(1, 3000))
def test_resumed_agent_matches_uninterrupted_run_at_any_step(
    tmp_path, config, initial_steps, extra_steps
):
    uninterrupted, interrupted = (
        Agent.create(*config, seed=7, **EPSILON_DECAY_SETTINGS) for _ in range(2)
    )
    uninterrupted.train(steps=initial_steps + extra_steps)
    interrupted.train(steps=initial_steps)
    interrupted.save(tmp_path / "halted.npz")
    resumed = Agent.load(tmp_path / "halted.npz")
    resumed.train(steps=extra_steps)
    assert resumed.steps == initial_steps + extra_steps
    assert capture_state(resumed) == capture_state(uninterrupted)


@pytest.mark.parametrize("config", AGENT_CONFIGS)
def test_interpreted_training_matches_compiled_training(config):
    interpreted, compiled = (
        Agent.create(*config, seed=7, **EPSILON_DECAY_SETTINGS) for _ in range(2)
    )
    interpreted.learner.run(1500, 1500, compiled=False)
    compiled.train(steps=1500)
    assert capture_state(interpreted) == capture_state(compiled)


@pytest.mark.parametrize("world", ["maze", "maze:walls", "two-doors", "tictactoe"])
def test_train_without_budget_runs_until_solved(world):
    agent = Agent.create(world, seed=3)
    agent.train()
    assert [point.solved for point in agent.history[-3:]] == [True] * 3
    assert agent.history[-1].score >= agent.history[0].score
    assert agent.solved


def test_train_limits_are_relative_to_each_call():
    agent = Agent.create("maze", seed=1)
    agent.train(episodes=30)
    agent.train(episodes=12)
    assert agent.episodes == 42


def test_evaluate_preserves_agent_state():
    evaluated, reference = (Agent.create("maze", seed=1) for _ in range(2))
    evaluated.evaluate()
    assert capture_state(evaluated) == capture_state(reference)


def test_counters_do_not_overflow_at_large_step_counts(tmp_path):
    agent = Agent.create("maze", seed=1)
    agent.learner.counters[:] = agent.learner.visits[:] = 10**15
    agent.train(steps=1000)
    agent.save(tmp_path / "old.npz")
    loaded = Agent.load(tmp_path / "old.npz")
    assert loaded.steps == 10**15 + 1000
    assert (loaded.learner.visits - 10**15).sum() == 1000


def test_initial_q_is_random_or_constant_and_zero_at_goal():
    random_q, constant_q = Agent.create("maze", seed=1).q, Agent.create("maze", initial_value=2).q
    assert random_q.shape == (49, 4)
    assert 0 < random_q[:48].min() < random_q.max() < 0.011
    assert np.unique(constant_q[:48]).tolist() == [2]
    assert random_q[48].tolist() == constant_q[48].tolist() == [0] * 4


def test_alpha_without_half_life_is_constant():
    assert Agent.create("maze").learner.get_rate("alpha", 10**6) < 0.01
    assert Agent.create("maze", alpha=0.3).learner.get_rate("alpha", 10**6) == 0.3
    assert Agent.create("maze", alpha=0.3, alpha_half_life=9).learner.get_rate("alpha", 9) == 0.15


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        (lambda: Agent.create("maze", alpha=float("nan")), "alpha must be a number from 0 to 1"),
        (lambda: Agent.create("maze", colour=1), "unknown q-learning setting 'colour'"),
        (lambda: Agent.create("maze", seed=-1), "seed must be"),
        (lambda: Agent.create("maze").train(steps=-1), "steps must be"),
        (lambda: Agent.create("maze").train(steps=[5]), "steps must be"),
        (lambda: Agent.create("maze").train(seconds="soon"), "not a duration"),
        (lambda: Agent.create("maze", learning_rate=0.1), "Did you mean alpha"),
        (lambda: Agent.create("maze").copy(world="file"), "unknown world 'file'"),
        (lambda: Agent.create("maze").copy(world="maze:4x3"), "do not fit maze:4x3"),
        (lambda: Agent.create("maze").copy(world="tictactoe"), "does not support"),
        (lambda: Agent.create("maze").observe(49, 0, 0, 0, False), "state must be .* to 48"),
        (lambda: Agent.create("maze").observe(0, -1, 0, 0, False), "action must be"),
        (lambda: Agent.create("maze").observe(0, 0, np.nan, 0, False), "reward must be"),
        (lambda: Agent.create("tictactoe").act(0), "is a board game"),
        (lambda: Agent.create("maze").choose([]), "not a board game"),
        (lambda: Agent.create("tictactoe").learn_from([4], seat=0), "not over"),
        (lambda: Agent.create("tictactoe").learn_from([0, 3, 1, 4, 2], seat=2), "seat must be"),
        (lambda: Agent.create("tictactoe").choose([0, 3, 1, 4, 2]), "game is over"),
    ],
)
def test_invalid_call_raises_descriptive_usage_error(call, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        call()


def test_act_is_greedy_breaks_ties_uniformly_and_preserves_state():
    agent, reference = (Agent.create("maze", seed=1) for _ in range(2))
    for instance in (agent, reference):
        instance.q[0], instance.q[1] = [1, 0, 1, 0], [0, 0, 0, 2]
    actions = [agent.act(np.int64(0)) for _ in range(400)]
    assert (set(actions), agent.act(1)) == ({0, 2}, 3)
    assert 160 < actions.count(0) < 240
    assert capture_state(agent) == capture_state(reference)


def test_observe_applies_exactly_one_update():
    agent = Agent.create("maze", "dyna-q", alpha=0.5, gamma=0.9, initial_value=0)
    agent.q[1] = [0, 4, 0, 0]
    agent.observe(0, 1, 1.0, 1, False)
    agent.observe(2, 3, 1.0, 1, True)
    assert (agent.q[0, 1], agent.q[2, 3]) == (0.5 * (1 + 0.9 * 4), 0.5)
    assert (np.count_nonzero(agent.q), agent.steps) == (3, 0)


def test_choose_accepts_rating_only_on_large_boards():
    assert Agent.create("four-in-a-row", seed=1).choose([0] * 6, rating=800) in range(1, 7)
    with pytest.raises(UsageError, match="rating applies only to large boards, not tictactoe"):
        Agent.create("tictactoe").choose([], rating=800)
