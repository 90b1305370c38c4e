import signal
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from tuirl import Agent
from tuirl.agents import evaluation_schedule
from tuirl.agents.budget import Budget
from tuirl.agents.training_loop import BatchSizer, train_in_slices


@pytest.mark.parametrize("limit", [{"steps": 100}, {"episodes": 40}, {"steps": "2M"}, {}])
@pytest.mark.parametrize("world", ["maze", "two-doors", "tictactoe"])
def test_run_records_at_least_fifteen_points_including_final_step(world, limit):
    agent = Agent.create(world, seed=1)
    agent.train(**limit)
    steps = [point.steps for point in agent.history]
    assert len(steps) >= 15
    assert (steps[0], steps[-1]) == (0, agent.steps)
    assert max(after - before for before, after in pairwise(steps)) <= agent.steps / 4 + 1


def test_curve_point_matches_evaluation_at_same_step():
    agent, reference = (Agent.create("maze", seed=1) for _ in range(2))
    agent.train(episodes=200)
    for point in agent.history:
        reference.learner.run(point.steps - reference.steps, 10**9)
        assert reference.evaluate().strength.score == point.score


def test_training_time_excludes_suspension(monkeypatch):
    agent, clock = Agent.create("maze"), time.perf_counter
    slices = train_in_slices(agent, Budget(seconds=3600))
    next(slices)
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + 8 * 3600)
    assert [next(slices, "over") for _ in range(3)] == [None] * 3
    assert agent.seconds < 60


@pytest.mark.parametrize(
    ("world", "settings", "expected_message"),
    [
        ("maze", {"alpha": 0}, "With alpha 0"),
        ("maze", {"alpha": 1}, "With a constant alpha"),
        ("tictactoe", {"learner": "td", "opponent": "perfect"}, "The perfect opponent"),
    ],
)
def test_stalled_run_stops_with_explanation(monkeypatch, world, settings, expected_message):
    monkeypatch.setattr(evaluation_schedule, "STALL_TIMEOUT_SECONDS", 0)
    agent = Agent.create(world, seed=1, **settings)
    with pytest.warns(RuntimeWarning, match=f"stalled, unsolved.*{expected_message}"):
        agent.train()
    assert not agent.solved


def test_concurrent_train_calls_are_serialized():
    shared, reference = (Agent.create("maze", "dyna-q", seed=1) for _ in range(2))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda steps: shared.train(steps=steps), [100_000] * 2))
    reference.train(steps=200_000)
    assert (shared.steps, shared.q.tolist()) == (reference.steps, reference.q.tolist())


def test_sigint_completes_slice_and_adds_final_curve_point(monkeypatch):
    agent, reference = (Agent.create("maze", seed=1) for _ in range(2))
    original_run = agent.learner.run

    def run_with_interrupt(steps, episodes):
        if agent.steps > 10_000:
            signal.raise_signal(signal.SIGINT)
        original_run(steps, episodes)

    monkeypatch.setattr(agent.learner, "run", run_with_interrupt)
    with pytest.raises(KeyboardInterrupt):
        agent.train(seconds="8h")
    reference.train(steps=agent.steps)
    assert (agent.history[-1].steps, agent.q.tolist()) == (agent.steps, reference.q.tolist())
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_planner_stops_at_first_solved_sweep():
    agent, undertrained = (Agent.create("maze", "value-iteration") for _ in range(2))
    agent.train()
    undertrained.train(steps=agent.steps - 1)
    assert (agent.solved, undertrained.solved) == (True, False)


def test_training_stops_when_optimum_is_unbounded():
    agent = Agent.create(["step: 1", "slip: 0", "S.G"], gamma=1)
    with pytest.warns(RuntimeWarning, match="never be solved.*unbounded"):
        agent.train()


@pytest.mark.parametrize(
    ("step_count", "elapsed_seconds", "expected_size"),
    [(1000, 0.5, 2000), (1000, 0.001, 8000), (1000, 4.0, 250), (10, 0.5, 1000), (10, 2.0, 5)],
)
def test_batch_size_follows_rate_except_for_fast_truncated_batch(
    step_count, elapsed_seconds, expected_size
):
    sizer = BatchSizer()
    sizer.batch_size = 1000
    sizer.record_batch(step_count, elapsed_seconds, target_seconds=1.0)
    assert sizer.batch_size == expected_size
