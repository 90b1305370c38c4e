"""A background thread that can be cancelled between units of work and records any exception."""

import threading
from collections.abc import Callable, Iterable
from typing import Self

from tuirl.errors import TuirlError, wrap_exception


class BackgroundTask:
    """Consumes an iterable on a daemon thread. Any thread may read the attributes at any time."""

    def __init__(self, work_generator: Callable[[], Iterable[object]]) -> None:
        self._work_generator = work_generator
        self.is_stopping = False
        self.error: TuirlError | None = None
        """The exception as a one-line error. It is set before `is_finished` becomes true."""
        self._finished_event = threading.Event()
        # A daemon thread, because compilation cannot be interrupted and must not block exit.
        self.thread = threading.Thread(target=self._run_thread, name="task", daemon=True)

    @property
    def is_finished(self) -> bool:
        return self._finished_event.is_set()

    def start(self) -> Self:
        self.thread.start()
        return self

    def stop(self) -> None:
        """Request cancellation. This takes no lock, so a signal handler may call it."""
        self.is_stopping = True

    def wait(self, timeout: float | None = None) -> bool:
        """Wait up to `timeout` seconds for the task to finish, and return whether it has."""
        return self._finished_event.wait(timeout)

    def _run_thread(self) -> None:
        try:
            for _ in self._work_generator():
                if self.is_stopping:
                    break
        # Includes SystemExit, or `wait` would block indefinitely.
        except BaseException as error:
            self.error = wrap_exception(error)
        del (
            self._work_generator
        )  # It often references this task or its owner, which would form a cycle.
        self._finalize()

    def _finalize(self) -> None:
        self._finished_event.set()
