"""Runs the application in a terminal, and saves its state on every exit path."""

import asyncio
import gc
import os
import signal
import sys
from contextlib import ExitStack
from typing import NoReturn

from tuirl.formatting import sanitize_text
from tuirl.gameplay import warm_up
from tuirl.training.signals import handle_stop_signals
from tuirl.ui.app import TuirlApp

WARM_UP_DELAY_SECONDS = 0.5
"""The delay before background compilation starts, so that it does not slow the first frames."""


def launch_app(app: TuirlApp) -> NoReturn:
    # With the default switch interval, a compiling or importing thread delays key handling by 5 ms
    # per GIL acquisition.
    sys.setswitchinterval(0.0005)
    asyncio.run(_run_app(app))
    for line in app.exit_messages:
        print(sanitize_text(line), file=sys.stderr)
    sys.stdout.flush()
    sys.stderr.flush()
    # All state is saved, and only `os._exit` stops a thread that is still compiling.
    os._exit(app.return_code or 0)


async def _run_app(app: TuirlApp) -> None:
    def handle_hangup() -> None:
        """Save and exit without restoring the terminal, because writing to a closed terminal would
        block.
        """
        app.save_and_close()
        exit_stack.close()
        os._exit(0)

    def request_exit() -> None:
        loop.call_soon_threadsafe(app.exit)

    async def warm_up_and_monitor_terminal() -> None:
        await asyncio.sleep(WARM_UP_DELAY_SECONDS)
        gc.freeze()  # Later collections then skip the modules that start-up has imported.
        gc.enable()
        if warm_up_process := await asyncio.to_thread(warm_up.start_warm_up):
            exit_stack.callback(warm_up_process.kill)
        while os.isatty(0):
            await asyncio.sleep(1)
        handle_hangup()

    loop = asyncio.get_running_loop()
    with ExitStack() as exit_stack, handle_stop_signals(request_exit):
        if sys.platform != "win32":
            loop.add_signal_handler(signal.SIGHUP, handle_hangup)
        monitor_task = asyncio.create_task(warm_up_and_monitor_terminal())
        await app.run_async()
        monitor_task.cancel()
