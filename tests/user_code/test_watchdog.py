import bdb
import threading
import time
from contextlib import suppress

import pytest

from tuirl.user_code import watchdog


@pytest.fixture(autouse=True)
def shorten_poll_interval(monkeypatch):
    monkeypatch.setattr(watchdog, "POLL_INTERVAL_SECONDS", 0.01)
    monkeypatch.setattr(watchdog, "_shutdown_deadline", 0.0)


def loop_forever():
    while True:
        with suppress(Exception):
            time.sleep(0.001)


def test_watchdog_interrupts_exception_catching_loop_on_worker_thread():
    completions = []

    def run_monitored_loop():
        with suppress(watchdog.CallTimeout), watchdog.monitor_calls(0.05):
            loop_forever()
        completions.append(True)

    thread = threading.Thread(target=run_monitored_loop, daemon=True)
    thread.start()
    thread.join(20)
    assert completions


def test_watchdog_does_not_interrupt_progressing_call():
    with watchdog.monitor_calls(0.2) as monitor:
        for _ in range(200):
            monitor.call_count += 1
            time.sleep(0.002)
    assert monitor.call_count == 200


def test_watchdog_does_not_interrupt_debugger():
    class PausingDebugger(bdb.Bdb):
        def call_user_code(self, frame, arguments):
            time.sleep(0.2)

    with watchdog.monitor_calls(0.05):
        assert PausingDebugger().runeval("(lambda: 7)()", {}) == 7


def test_request_shutdown_shortens_timeout():
    watchdog.request_shutdown()
    with pytest.raises(watchdog.CallTimeout), watchdog.monitor_calls(10**6):
        loop_forever()
