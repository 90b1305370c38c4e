"""Suspends the shell job that the application belongs to. POSIX only."""

import os
import signal
import sys
import termios
from contextlib import ExitStack, suppress


def suspend_process_group() -> None:
    """Send SIGTSTP to the process group, and return once it is in the foreground again.

    A shell waits for its direct child, which can be a wrapper such as `sh -c`, so stopping only
    this process would hang the terminal. With the default disposition, the kernel discards SIGTSTP
    in an orphaned process group, which no shell could resume.
    """
    with ExitStack() as stack:
        for signal_number in (signal.SIGTSTP, signal.SIGCONT):
            stack.callback(
                signal.signal, signal_number, signal.signal(signal_number, signal.SIG_DFL)
            )
        os.killpg(os.getpgrp(), signal.SIGTSTP)
        with suppress(termios.error):  # The terminal was closed in the meantime.
            termios.tcdrain(sys.stdin)  # After `bg`, SIGTTOU stops the group here until `fg`.
