"""Train an agent on a background thread, for a CLI command or a screen."""

import threading
import time
from collections.abc import Callable, Iterator
from typing import Literal, Self

from tuirl.agents.budget import Budget
from tuirl.agents.evaluation_schedule import StalledError
from tuirl.agents.history import RunLog
from tuirl.agents.serialization.savefile import UnsavableError
from tuirl.agents.state import AgentLocks, AgentState
from tuirl.agents.training_loop import train_in_slices
from tuirl.errors import TuirlError, wrap_exception
from tuirl.evaluation.base import CheckpointTracker
from tuirl.evaluation.refutations import review_human_wins
from tuirl.repository.repository import SaveLock
from tuirl.training.checkpoints import Checkpointer
from tuirl.training.task import BackgroundTask

STOP_GRACE_SECONDS = 0.9
"""Time that a stopped run waits for compilation or evaluation, which cannot be interrupted."""
STEP_TIMEOUT_SECONDS, STUDENT_STEP_TIMEOUT_SECONDS = 10.0, 0.3
"""Time after a stop request at which the running batch is abandoned and the agent is saved as is.

Built-in learners always return, but a sweep of a million states is slow.
"""
THROTTLED_BATCH_SECONDS = 0.05


class Trainer(BackgroundTask):
    """Trains `agent`. From `start` until it finishes, other threads may only read the agent.

    With a `save_lock`, the run is logged in the agent, evaluated before and after, and saved, and
    the lock is released at the end. If `budget` is None, the agent's interrupted run is resumed.
    """

    def __init__(
        self,
        agent: AgentState,
        budget: Budget | None,
        *,
        max_steps_per_second: float | None = None,
        on_batch: Callable[[], object] = lambda: None,
        save_lock: SaveLock | None = None,
        checkpoint_interval_seconds: float | None = None,
    ) -> None:
        super().__init__(self._run_training)
        self.agent, self.save_lock = agent, save_lock
        self.max_steps_per_second = max_steps_per_second
        """The rate limit, or None for no limit. It may be changed at any time."""
        self.log = (
            agent.run_log if budget is None and agent.run_log else RunLog(0.0, budget or Budget())
        )
        self.is_resumed = self.log is agent.run_log
        self.log.started_at = self.log.started_at or time.time()
        self.phase: Literal["compiling", "evaluating", "training"] = "compiling"
        self.steps_per_second = 0.0
        """Moving average of the training rate."""
        self.seconds = 0.0
        """Training time since `start`."""
        self._on_batch = on_batch
        self._checkpointer = save_lock and Checkpointer(
            save_lock, agent, self.log, checkpoint_interval_seconds
        )
        self._logged_totals = agent.seconds, agent.steps, agent.episodes
        self._best_checkpoint_tracker: CheckpointTracker | None = None
        self._save_mutex = threading.Lock()

    @property
    def is_compiling(self) -> bool:
        return self.phase == "compiling" and not self.is_finished

    @property
    def progress_fraction(self) -> float | None:
        return self.log.progress_fraction

    def start(self) -> Self:
        if self._checkpointer:
            try:
                # Needs no compilation, and reports missing student code immediately.
                if self.agent.is_student:
                    self.agent.learner.run(0, 0)
                self.agent.run_log = self.log
                self._checkpointer.save_initial()
            except BaseException:
                self._checkpointer.save_lock.release()
                raise
        return super().start()

    def wait(self, timeout: float | None = None) -> bool:
        """Wait for the run to finish.

        After `stop`, wait for the current batch but not for compilation.
        """
        if self.is_stopping and not super().wait(self._get_stop_grace_seconds()):
            self._finalize()
        return super().wait(timeout)

    def _get_stop_grace_seconds(self) -> float:
        return STOP_GRACE_SECONDS if self.save_lock else 0

    def _run_training(self) -> Iterator[None]:
        agent, log = self.agent, self.log
        with agent.locks.training:
            agent.learner.run(0, 0)
            if self.save_lock and not self.is_stopping:
                self.phase = "evaluating"
                self._prepare_agent()
                log.before = log.before or agent.get_or_compute_summary()
                if warning := agent.evaluator.get_warning():
                    self.save_lock.repository.notify(warning)
                self._best_checkpoint_tracker = agent.evaluator.create_checkpoint_tracker()
            if self.is_stopping:
                return
            self.phase = "training"
            try:
                self._train_batches(log.remaining_budget)
            except StalledError as error:
                log.stall_reason = str(error)
            log.finished = not self.is_stopping
            if self.save_lock:
                self._evaluate_final_state()
        yield

    def _prepare_agent(self) -> None:
        """Apply any learning that precedes the run, and so counts toward `RunLog.before`."""

    def _evaluate_final_state(self) -> None:
        """Run the final evaluations, fastest first, because a stop waits only `STOP_GRACE_SECONDS`
        for them.
        """
        agent, self.phase = self.agent, "evaluating"
        with agent.locks.tables:
            if self._best_checkpoint_tracker and not self.is_finished:
                self.log.checkpoint_report = self._best_checkpoint_tracker.finish_run()
            if not self.is_finished:
                agent.learner.repair_exploits()
        self.log.reviewed_wins = review_human_wins(agent.learner)
        if self._best_checkpoint_tracker or not agent.current_summary:
            agent.add_curve_point()

    def _train_batches(self, budget: Budget) -> None:
        agent = self.agent
        start_time, previous_step_count = time.perf_counter(), agent.steps
        for _ in train_in_slices(
            agent,
            budget,
            get_max_steps=self._get_max_batch_steps,
            should_stop=self._should_end_batches,
        ):
            with agent.locks.tables:
                if self.is_stopping:
                    return
                self._update_run_log()
                self._on_batch()
            self._run_between_batches()
            if self._checkpointer and self._checkpointer.is_due:
                self._save_checkpoint()
            batch_step_count, previous_step_count = agent.steps - previous_step_count, agent.steps
            while (rate_limit := self.max_steps_per_second) and not self.is_stopping:
                if (
                    delay_seconds := start_time
                    + batch_step_count / rate_limit
                    - time.perf_counter()
                ) <= 0:
                    break
                time.sleep(min(delay_seconds, THROTTLED_BATCH_SECONDS))
            previous_start_time, start_time = start_time, time.perf_counter()
            # Weighted by duration, so that the short initial batches have little influence.
            elapsed_seconds = max(start_time - previous_start_time, 1e-7)
            self.steps_per_second += (
                batch_step_count / elapsed_seconds - self.steps_per_second
            ) * (min(1.0, 3 * elapsed_seconds) if self.steps_per_second else 1)

    def _should_end_batches(self) -> bool:
        return self.is_stopping

    def _run_between_batches(self) -> None:
        """A hook for subclasses, called on the training thread without the tables lock."""

    def _save_checkpoint(self) -> None:
        with self.agent.locks.tables:
            if not self.is_finished:
                self.agent.learner.repair_exploits()
        with self._save_mutex:
            if self._checkpointer and not self.is_finished:
                self._checkpointer.save_periodic()
        if self._best_checkpoint_tracker and not self.is_stopping:
            self._best_checkpoint_tracker.update_best()

    def _get_max_batch_steps(self) -> int | None:
        rate_limit = self.max_steps_per_second
        return None if rate_limit is None else max(1, int(rate_limit * THROTTLED_BATCH_SECONDS))

    def _update_run_log(self) -> None:
        agent, log = self.agent, self.log
        seconds, steps, episodes = self._logged_totals
        self._logged_totals = agent.seconds, agent.steps, agent.episodes
        self.seconds += agent.seconds - seconds
        log.seconds += agent.seconds - seconds
        log.steps += agent.steps - steps
        log.episodes += agent.episodes - episodes

    def _finalize(self) -> None:
        """Save the agent and release the lock, once.

        The worker thread or a timed-out `wait` may call this first.
        """
        if self.is_finished:
            return
        tables_lock = self.agent.locks.tables
        if tables_lock.acquire(
            timeout=STUDENT_STEP_TIMEOUT_SECONDS if self.agent.is_student else STEP_TIMEOUT_SECONDS
        ):
            tables_lock.release()
        else:
            self.agent.locks = AgentLocks()
            self.error = TuirlError(
                f"{self.agent.entry.name} timed out in a single step; check for an infinite loop"
            )
        with self._save_mutex:
            if self.is_finished:
                return
            try:
                self._update_run_log()
                # A run with an unlimited budget is complete whenever it is stopped.
                self.log.finished |= self.log.budget == Budget() and not self.error
                if self._checkpointer:
                    self._checkpointer.save_final()
            except Exception as error:
                self.error = _combine_errors(self.error, wrap_exception(error))
            finally:
                if self.save_lock:
                    self.save_lock.release()
                super()._finalize()


def _combine_errors(training_error: TuirlError | None, save_error: TuirlError) -> TuirlError:
    """Return one error for both.

    An `UnsavableError` takes precedence, as invalid arrays are the root cause.
    """
    if training_error is None or isinstance(save_error, UnsavableError):
        return save_error
    return TuirlError(f"{training_error}; {save_error}")
