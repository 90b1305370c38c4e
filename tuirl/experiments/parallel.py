"""Run jobs in parallel with joblib, on the backend with the lowest estimated wall time."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, wait
from contextlib import closing, redirect_stderr, suppress
from functools import cache, lru_cache
from multiprocessing.connection import Connection
from typing import Any, Literal

lazy from joblib import Parallel, delayed, wrap_non_picklable_objects
lazy from joblib.externals.loky import ProcessPoolExecutor

from tuirl.agents.training_loop import Stopwatch
from tuirl.errors import TuirlError, wrap_exception
from tuirl.formatting import format_duration
from tuirl.user_code import watchdog

type Job[R] = Callable[[], Generator[None, None, R]]
"""A generator function that yields between units of work and returns the result."""
Backend = Literal["alone", "threads", "processes"]

POLL_INTERVAL_SECONDS = 0.05
PROCESS_START_SECONDS = 1.2
"""Time for a worker process to import numba and load the cached kernels."""


class SharedPayload[R]:
    """Data shared by many jobs.

    It is pickled once and unpickled once per worker, so its caches persist across jobs.
    """

    def __init__(self, contents: R) -> None:
        self.contents = contents
        self._pickled = b""

    def __reduce__(self) -> tuple[Any, ...]:
        wrapped = wrap_non_picklable_objects(self.contents, keep_wrapper=False)
        self._pickled = self._pickled or pickle.dumps(wrapped)
        return _unpickle_payload, (self._pickled,)


@lru_cache(maxsize=1)
def _unpickle_payload(pickled: bytes) -> SharedPayload[Any]:
    return SharedPayload(pickle.loads(pickled))


def select_backend(
    serial_seconds: float, nogil_fraction: float, worker_count: int, *, allow_processes: bool
) -> Backend:
    """Return the backend with the lowest estimated wall time for `serial_seconds` of work.

    `nogil_fraction` is the fraction of the work that runs without the GIL.
    """
    estimated_seconds: dict[Backend, float] = {
        "alone": serial_seconds,
        "threads": 0.15
        + serial_seconds * (1.3 * (1 - nogil_fraction) + nogil_fraction / worker_count),
        "processes": PROCESS_START_SECONDS + serial_seconds / worker_count
        if allow_processes
        else float("inf"),
    }
    return min(estimated_seconds, key=estimated_seconds.__getitem__)


def run_to_completion[R](job: Job[R], should_stop: Callable[[], bool] | None) -> R | None:
    """Run `job` and return its result, or None if `should_stop` returns true first."""
    with closing(job()) as generator:
        try:
            while not (should_stop and should_stop()):
                next(generator)
        except StopIteration as stop_iteration:
            result: R = stop_iteration.value
            return result
    return None


def run_jobs[R](
    jobs: Iterable[Job[R]], backend: Backend, worker_count: int, should_stop: Callable[[], bool]
) -> Generator[R | None]:
    """Run `jobs` on `backend` and yield their results in order.

    `should_stop` cancels jobs in this process. Closing the generator, or an exception in it,
    cancels the others. `joblib.parallel_config` can select another backend, such as a cluster's.
    """
    if backend == "alone":
        yield from (run_to_completion(job, should_stop) for job in jobs)
        return
    uses_processes = backend == "processes"
    options = (
        {"initializer": initialize_worker, "initargs": (get_parent_pipe()[0],)}
        if uses_processes
        else {}
    )
    pool = Parallel(worker_count, prefer=backend, return_as="generator", batch_size=1, **options)
    try:
        # Even a thread pool starts multiprocessing's resource tracker, which inherits the file
        # descriptor of sys.stderr. Textual's replacement for sys.stderr has none.
        with redirect_stderr(sys.__stderr__):
            results = pool(
                delayed(run_to_completion)(job, None if uses_processes else should_stop)
                for job in jobs
            )
        try:
            for result in results:  # noqa: UP028 - `yield from` would close it, and joblib warn
                yield result
        finally:
            with warnings.catch_warnings(action="ignore"):
                results.close()
    except BrokenExecutor as error:
        raise TuirlError("a worker process died; try again with --threads 1") from error
    except pickle.PicklingError as error:
        raise TuirlError(
            "the learner or world cannot be pickled for other processes; give --threads 1"
        ) from error


def run_isolated[R](function: Callable[[], R], timeout_seconds: float) -> Generator[None, None, R]:
    """Call `function` in a separate process, yielding while it runs, and return its result.

    Raises TuirlError if it fails, crashes or exceeds `timeout_seconds`.
    """
    executor = ProcessPoolExecutor(
        1, initializer=initialize_worker, initargs=(get_parent_pipe()[0],)
    )
    try:
        future, stopwatch, elapsed_seconds = executor.submit(function), Stopwatch(), 0.0
        while not wait([future], POLL_INTERVAL_SECONDS).done:
            if (elapsed_seconds := elapsed_seconds + stopwatch.measure_lap()) > timeout_seconds:
                raise TuirlError(f"timed out after {format_duration(timeout_seconds)}")
            yield
        if isinstance(error := future.exception(), BrokenExecutor):
            raise TuirlError("the process crashed or stopped responding") from error
        if error:
            raise wrap_exception(error)
        result: R = future.result()
        return result
    finally:
        executor.shutdown(kill_workers=True)


@cache
def get_parent_pipe() -> tuple[Connection, Connection]:
    """Return the read and write ends of a pipe that this process holds open until it exits.

    Workers receive the read end, which then reaches end of file on every platform. In loky's POSIX
    workers `multiprocessing.parent_process()` has no sentinel, so it cannot be used.
    """
    return multiprocessing.Pipe(duplex=False)


def initialize_worker(parent_pipe: Connection) -> None:
    """Ignore SIGINT, redirect stdout to stderr, and exit when `parent_pipe` closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    watchdog.should_exit_on_timeout = True

    def exit_with_parent() -> None:
        with suppress(EOFError, OSError):
            parent_pipe.recv_bytes()
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
