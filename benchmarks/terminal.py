"""Run a program in a pseudo-terminal and time its output."""

import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import termios
import time
from contextlib import suppress
from typing import Self

from benchmarks.commands import TUIRL_COMMAND

FRAME_GAP_SECONDS = 0.015
"""Output after an idle interval longer than this starts a new frame."""


class PseudoTerminal:
    def __init__(
        self, *arguments: str, size: tuple[int, int] = (80, 24), program=TUIRL_COMMAND
    ) -> None:
        self.master_fd, slave_fd = pty.openpty()
        fcntl.ioctl(slave_fd, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        env = {key: value for key, value in os.environ.items() if key not in ("LINES", "COLUMNS")}
        self.start_time = time.perf_counter()
        self.process = subprocess.Popen(
            [*program, *arguments],
            stdin=slave_fd,
            stdout=slave_fd,
            stderr=slave_fd,
            env=env | {"TERM": "xterm-256color", "COLORTERM": "truecolor"},
            start_new_session=True,
        )
        os.close(slave_fd)
        self.output = bytearray()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(ProcessLookupError):  # The group includes the background compiler.
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.close_master()

    def close_master(self) -> None:
        if self.master_fd >= 0:
            os.close(self.master_fd)
            self.master_fd = -1

    def send_keys(self, keys: str) -> None:
        self.output, self.key_press_time = bytearray(), time.perf_counter()
        os.write(self.master_fd, keys.encode())

    def wait_for_text(self, text: str, timeout_seconds: float = 90) -> float:
        """Wait until the output since the last key press contains `text`, and return
        `perf_counter()`.
        """
        deadline = time.perf_counter() + timeout_seconds
        while text.encode() not in self.output:
            if not self._read_output(deadline - time.perf_counter()):
                raise TimeoutError(f"{text!r} is not in {self.output[-2000:]!r}")
        return time.perf_counter()

    def read_frames(self, seconds: float) -> int:
        """Read output for `seconds`, and return the frame count."""
        frame_count, last_output_time, deadline = 0, 0.0, time.perf_counter() + seconds
        while self._read_output(deadline - time.perf_counter()):
            frame_count += time.perf_counter() - last_output_time > FRAME_GAP_SECONDS
            last_output_time = time.perf_counter()
        return frame_count

    def _read_output(self, timeout_seconds: float) -> bool:
        if timeout_seconds <= 0 or not select.select([self.master_fd], [], [], timeout_seconds)[0]:
            return False
        try:
            data = os.read(self.master_fd, 1 << 20)
        except OSError:  # The program has exited.
            return False
        self.output += data
        return bool(data)
