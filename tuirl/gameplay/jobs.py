"""Run a controller's slow work on worker threads, and its callbacks on the controller's thread."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from threading import Event
from typing import Any, NamedTuple

FIRST_FRAME_TIMEOUT_SECONDS = 1.0
"""How long a controller's first queries wait for its first frame, in case it has no screen."""


class Job(NamedTuple):
    future: Future[Any]
    on_done: Callable[[Any], object] | None
    is_learning: bool
    survives_reset: bool
    """Whether the result is still needed after the game state has changed."""


class JobScheduler:
    def __init__(self) -> None:
        self.on_result_ready: Callable[[], object] = lambda: None
        """Called from a worker thread when `dispatch_results` has a result to process."""
        self.first_frame_shown = Event()
        """Background jobs and queries wait for this event, so that the first frame is not late."""
        self._first_frame_deadline = time.monotonic() + FIRST_FRAME_TIMEOUT_SECONDS
        self._jobs: list[Job] = []
        self._serial_executor, self._background_executor = (
            ThreadPoolExecutor(1),
            ThreadPoolExecutor(2),
        )

    def submit_query[T](self, query: Callable[[], T], on_done: Callable[[T], object]) -> None:
        """Run the read-only `query` on the worker thread and pass its result to `on_done`.

        `cancel_queries` and `close` discard the result.
        """

        def run_after_first_frame() -> T:
            self.first_frame_shown.wait(max(0.0, self._first_frame_deadline - time.monotonic()))
            return query()

        self._register_job(
            Job(
                self._serial_executor.submit(run_after_first_frame),
                on_done,
                is_learning=False,
                survives_reset=False,
            )
        )

    def submit_learning[T](
        self, task: Callable[[], T], on_done: Callable[[T], object] | None = None
    ) -> None:
        """Run `task`, which updates the agent or computes a game result, on the worker thread.

        `close` and the next game both wait for it.
        """
        self._register_job(
            Job(self._serial_executor.submit(task), on_done, is_learning=True, survives_reset=True)
        )

    def submit_background[T](
        self, task: Callable[[], T], on_done: Callable[[T], object] | None = None
    ) -> None:
        """Run `task`, such as compiling or solving, without blocking other jobs.

        `close` discards the result.
        """

        def run_after_first_frame() -> T:
            self.first_frame_shown.wait()
            return task()

        self._register_job(
            Job(
                self._background_executor.submit(run_after_first_frame),
                on_done,
                is_learning=False,
                survives_reset=True,
            )
        )

    @property
    def is_learning(self) -> bool:
        return any(job.is_learning for job in self._jobs)

    @property
    def has_pending_query(self) -> bool:
        return any(not job.survives_reset for job in self._jobs)

    def dispatch_results(self) -> None:
        """Run the callbacks of finished jobs. Re-raises the exception of a failed job."""
        while job := next((job for job in self._jobs if job.future.done()), None):
            self._jobs.remove(job)
            result = job.future.result()
            if job.on_done:
                job.on_done(result)

    def cancel_queries(self) -> None:
        for job in self._jobs:
            if not job.survives_reset:
                job.future.cancel()
        self._jobs = [job for job in self._jobs if job.survives_reset]

    def wait(self, *, learning_only: bool = False) -> None:
        """Block until all jobs, including those that their callbacks submit, are dispatched."""
        self.first_frame_shown.set()
        while futures := [job.future for job in self._jobs if job.is_learning or not learning_only]:
            wait(futures, return_when="FIRST_COMPLETED")
            self.dispatch_results()

    def close(self) -> None:
        self.on_result_ready, self._jobs = (
            lambda: None,
            [job for job in self._jobs if job.is_learning],
        )
        try:
            self.wait(learning_only=True)
        finally:
            for executor in (self._serial_executor, self._background_executor):
                executor.shutdown(wait=False, cancel_futures=True)

    def _register_job(self, job: Job) -> None:
        self._jobs.append(job)
        job.future.add_done_callback(lambda _: self.on_result_ready())
