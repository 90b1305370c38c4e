"""Handlers for the signals that make a training run save and exit."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
lazy import ctypes

from tuirl.user_code import watchdog

STOP_SIGNAL_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
"""Windows has SIGBREAK instead of SIGHUP."""
WINDOWS_TERMINATION_EVENTS = (2, 5, 6)
"""CTRL_CLOSE_EVENT, CTRL_LOGOFF_EVENT and CTRL_SHUTDOWN_EVENT."""


@contextmanager
def handle_stop_signals(stop: Callable[[], None]) -> Iterator[None]:
    """Call `stop` on a termination signal instead of exiting.

    A repeated Ctrl-C cannot interrupt a save.
    """

    def handle_signal(*_: object) -> None:
        watchdog.request_shutdown()
        stop()

    with ExitStack() as exit_stack:
        for name in STOP_SIGNAL_NAMES:
            signal_number = getattr(signal, name, None)
            is_ignored_sighup = (
                name == "SIGHUP"
                and signal_number
                and signal.getsignal(signal_number) == signal.SIG_IGN
            )
            if signal_number and not is_ignored_sighup:
                exit_stack.callback(
                    signal.signal, signal_number, signal.signal(signal_number, handle_signal)
                )
        exit_stack.enter_context(_defer_console_close(handle_signal))
        yield


@contextmanager
def _defer_console_close(stop: Callable[[], None]) -> Iterator[None]:
    """On Windows, call `stop` on a console close event and delay termination until the context
    exits.

    Windows terminates the process when the console handler returns, before Python would run a
    signal handler.
    """
    if sys.platform != "win32":
        yield
    else:
        exit_event = threading.Event()

        def handle_console_event(event: int) -> bool:
            if event in WINDOWS_TERMINATION_EVENTS:
                stop()
                exit_event.wait()
            return event in WINDOWS_TERMINATION_EVENTS

        handler = ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint)(handle_console_event)
        set_handler = ctypes.windll.kernel32.SetConsoleCtrlHandler
        set_handler(handler, True)
        try:
            yield
        finally:
            exit_event.set()
            set_handler(handler, False)
