"""Timeouts for calls to student code, on any thread.

A monitor thread raises an asynchronous exception in the calling thread, which takes effect between
two bytecodes. An infinite loop thus becomes an error with a line number.
"""

import ctypes
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

POLL_INTERVAL_SECONDS = 0.1
"""Elapsed time is counted in polls, so that process suspension does not count toward a timeout."""
CALL_TIMEOUT_SECONDS = 3.0
"""The default timeout of one call. A learner this slow per step would take days to train."""
SHUTDOWN_TIMEOUT_SECONDS = 0.5
"""The timeout of one call after `request_shutdown`."""
GRACE_PERIOD_SECONDS = 2.0
"""The extra wait before exiting, for a call that an exception cannot interrupt, such as
`input()`.
"""
DEBUGGER_MODULE_PREFIXES = ("bdb", "pydevd", "_pydevd")


class CallTimeout(BaseException):
    """Derives from `BaseException`, so that `except Exception` in student code does not
    catch it.
    """


@dataclass
class CallMonitor:
    timeout_seconds: float
    call_count: int = 0
    """Incremented by the monitored code on each call, to signal progress."""
    last_call_count: int = -1
    idle_poll_count: int = 0


should_exit_on_timeout = False
"""Set in worker processes, which exit rather than wait for an uninterruptible call."""
_lock = threading.Lock()
_monitors: dict[int, CallMonitor] = {}
_shutdown_deadline = 0.0
_monitor_thread: threading.Thread | None = None


def request_shutdown() -> None:
    """Shorten the timeouts after a termination signal. Safe to call from a signal handler."""
    global _shutdown_deadline
    _shutdown_deadline = time.monotonic() + CALL_TIMEOUT_SECONDS + GRACE_PERIOD_SECONDS


@contextmanager
def monitor_calls(timeout_seconds: float | None = None) -> Iterator[CallMonitor]:
    """Raise `CallTimeout` in the block if `call_count` is unchanged for `timeout_seconds`."""
    global _monitor_thread
    thread_id = threading.get_ident()
    if outer_monitor := _monitors.get(thread_id):
        yield outer_monitor
        return
    try:
        with _lock:
            monitor = _monitors[thread_id] = CallMonitor(timeout_seconds or CALL_TIMEOUT_SECONDS)
            if not (_monitor_thread and _monitor_thread.is_alive()):
                _monitor_thread = threading.Thread(
                    target=_run_monitor_loop, name="watchdog", daemon=True
                )
                _monitor_thread.start()
        yield monitor
    finally:
        with _lock:
            del _monitors[thread_id]


def _run_monitor_loop() -> None:
    global _monitor_thread
    while True:
        time.sleep(POLL_INTERVAL_SECONDS)
        with _lock:
            if not _monitors:
                _monitor_thread = None
                return
            for thread_id, monitor in _monitors.items():
                _check_timeout(thread_id, monitor)


def _check_timeout(thread_id: int, monitor: CallMonitor) -> None:
    is_shutting_down = time.monotonic() < _shutdown_deadline
    has_progressed = monitor.call_count != monitor.last_call_count or (
        not is_shutting_down and _is_in_debugger(thread_id)
    )
    monitor.last_call_count, monitor.idle_poll_count = (
        monitor.call_count,
        0 if has_progressed else monitor.idle_poll_count + 1,
    )
    idle_seconds = monitor.idle_poll_count * POLL_INTERVAL_SECONDS
    if should_exit_on_timeout and idle_seconds > monitor.timeout_seconds + GRACE_PERIOD_SECONDS:
        os._exit(1)
    if (
        is_shutting_down
        and idle_seconds > SHUTDOWN_TIMEOUT_SECONDS + GRACE_PERIOD_SECONDS
        and time.monotonic() > _shutdown_deadline - CALL_TIMEOUT_SECONDS
    ):
        os.write(2, b"tuirl: your learner does not return; the last save is kept\n")
        os._exit(1)
    if (
        idle_seconds > (SHUTDOWN_TIMEOUT_SECONDS if is_shutting_down else monitor.timeout_seconds)
        and monitor.idle_poll_count % 3 == 0
    ):
        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(thread_id), ctypes.py_object(CallTimeout)
        )


def _is_in_debugger(thread_id: int) -> bool:
    """Return whether the stack of thread `thread_id` contains a debugger frame."""
    frame = sys._current_frames().get(thread_id)
    while frame and not frame.f_globals.get("__name__", "").startswith(DEBUGGER_MODULE_PREFIXES):
        frame = frame.f_back
    return frame is not None
