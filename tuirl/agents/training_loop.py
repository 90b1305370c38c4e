"""The training loop, in batches short enough to allow signals, rendering and checkpoints."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple

from tuirl.agents.budget import Budget
from tuirl.agents.evaluation_schedule import EvaluationSchedule, add_final_curve_point
from tuirl.agents.state import AgentState
from tuirl.learners.base import NO_LIMIT, Learner

BATCH_SECONDS = 0.04
MAX_IDLE_SECONDS = 0.25
"""Wall time beyond CPU time plus this value is attributed to suspension (Ctrl-Z or system
sleep).
"""
INTERRUPT_TIMEOUT_SECONDS = 1.0


class BatchLimits(NamedTuple):
    """Upper bounds on the next batch."""

    steps: int
    episodes: int
    target_seconds: float = BATCH_SECONDS


class BatchSizer:
    """Adapts `batch_size`, the step count of a batch, to the measured training rate."""

    def __init__(self) -> None:
        self.batch_size = 1

    def record_batch(self, step_count: int, elapsed_seconds: float, target_seconds: float) -> None:
        """Adjust `batch_size` so that a batch takes about `target_seconds`."""
        # A fast batch that a limit ended early measures mostly call overhead.
        if step_count >= self.batch_size or elapsed_seconds > target_seconds:
            target_size = int(step_count * target_seconds / max(elapsed_seconds, 1e-7))
            self.batch_size = max(1, min(8 * self.batch_size, NO_LIMIT, target_size))


class Stopwatch:
    """Measures elapsed wall time, excluding time during which the process was suspended."""

    def __init__(self) -> None:
        self._wall_time, self._cpu_time = time.perf_counter(), time.process_time()

    def measure_lap(self) -> float:
        previous_wall_time, previous_cpu_time = self._wall_time, self._cpu_time
        self._wall_time, self._cpu_time = time.perf_counter(), time.process_time()
        return min(
            self._wall_time - previous_wall_time,
            self._cpu_time - previous_cpu_time + MAX_IDLE_SECONDS,
        )


def iterate_batches(
    learner: Learner[Any],
    get_limits: Callable[[], BatchLimits | None],
    run_batch: Callable[[int, int], None],
    sizer: BatchSizer,
    batch_context: Callable[[], AbstractContextManager[object]] = nullcontext,
) -> Iterator[None]:
    """Call `run_batch(max_steps, max_episodes)` and yield, until `get_limits` returns None.

    `run_batch` must train `learner`, whose step count measures the rate for `sizer`. Each call of
    `get_limits` shares one `batch_context` with its batch.
    """
    while True:
        with batch_context():
            if (limits := get_limits()) is None:
                return
            initial_step_count, start_time = learner.steps, time.perf_counter()
            run_batch(max(1, min(sizer.batch_size, limits.steps)), max(1, limits.episodes))
            elapsed_seconds = time.perf_counter() - start_time
            step_count = learner.steps - initial_step_count
            sizer.record_batch(step_count, elapsed_seconds, limits.target_seconds)
        yield


def train_in_slices(
    agent: AgentState,
    budget: Budget,
    *,
    get_max_steps: Callable[[], int | None] = lambda: None,
    should_stop: Callable[[], bool] = lambda: False,
) -> Iterator[None]:
    """Train `agent` within `budget`, yielding between batches.

    Batch sizes do not affect the result.

    Once `should_stop` returns True, no batch starts after another thread acquires
    `agent.locks.tables`. Raise `StalledError` if `until_solved` is the only limit and the run
    stalls.
    """
    learner = agent.learner
    learner.run(0, 0)
    if not agent.history or (agent.evaluator.is_cheap and not agent.recent_summary):
        agent.add_curve_point()
    last_step = NO_LIMIT if budget.steps is None else learner.steps + int(budget.steps)
    last_episode = NO_LIMIT if budget.episodes is None else learner.episodes + int(budget.episodes)
    remaining_seconds = NO_LIMIT if budget.seconds is None else budget.seconds
    schedule, stopwatch = EvaluationSchedule(agent, budget), Stopwatch()

    def has_budget() -> bool:
        return (
            learner.steps < last_step and learner.episodes < last_episode and remaining_seconds > 0
        )

    def get_limits() -> BatchLimits | None:
        if not has_budget() or should_stop():
            return None
        step_due, episode_due = schedule.get_next_evaluation()
        return BatchLimits(
            min(get_max_steps() or NO_LIMIT, min(last_step, step_due) - learner.steps),
            min(last_episode, episode_due) - learner.episodes,
            min(BATCH_SECONDS, remaining_seconds / 2),
        )

    def run_batch(max_steps: int, max_episodes: int) -> None:
        nonlocal remaining_seconds
        learner.run(max_steps, max_episodes)
        lap_seconds = stopwatch.measure_lap()
        agent.seconds += lap_seconds
        remaining_seconds -= lap_seconds

    @contextmanager
    def lock_tables() -> Iterator[None]:
        with agent.locks.tables, _defer_interrupt():
            yield

    for _ in iterate_batches(learner, get_limits, run_batch, BatchSizer(), lock_tables):
        schedule.evaluate_if_due()
        if schedule.is_solved:
            return
        yield
    if not has_budget():
        add_final_curve_point(agent)


@contextmanager
def _defer_interrupt() -> Iterator[None]:
    """Defer SIGINT to the end of the block, unless repeated or past `INTERRUPT_TIMEOUT_SECONDS`."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    start_time, is_interrupted = time.perf_counter(), False

    def handle_interrupt(*_: object) -> None:
        nonlocal is_interrupted
        if is_interrupted or time.perf_counter() - start_time > INTERRUPT_TIMEOUT_SECONDS:
            raise KeyboardInterrupt
        is_interrupted = True

    signal.signal(signal.SIGINT, handle_interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if is_interrupted:
        raise KeyboardInterrupt
