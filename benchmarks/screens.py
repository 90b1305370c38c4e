"""Measure key latency, frame rate and idle CPU load in a 140x40 pseudo-terminal."""

import random
import re
import statistics
from collections.abc import Callable, Iterator

import numpy as np
import psutil

from benchmarks.commands import run_json_command, use_temporary_directory
from benchmarks.table import ResultRow, print_table
from benchmarks.terminal import PseudoTerminal

TERMINAL_SIZE = (140, 40)
ENVIRONMENT_NAMES = (
    "tictactoe",
    "dungeon:901",
    "maze",
    "maze:100x100:901",
    "four-in-a-row",
    "gomoku",
)
TURBO_KEYS = "+" * 7
UNIT_MULTIPLIERS = {b"": 1, b"k": 1e3, b"M": 1e6}


def measure_key_latency(
    terminal: PseudoTerminal, get_preceding_keys: Callable[[], str] = str, sample_count: int = 40
) -> float:
    """Return the 95th percentile latency of `i`, which opens the inspector and forces a new
    layout.
    """
    latencies = []
    for _ in range(sample_count):
        terminal.send_keys(get_preceding_keys())
        terminal.read_frames(random.uniform(0.06, 0.1))
        terminal.send_keys("i")
        latencies.append(terminal.wait_for_text("Last update") - terminal.key_press_time)
        terminal.send_keys("i")
        terminal.read_frames(0.1)
    return float(np.percentile(latencies, 95))


def read_turbo_rate(terminal: PseudoTerminal) -> float:
    """Return the median steps per second in the second half of the output since the last
    key press.
    """
    matches = re.findall(rb"turbo, ([\d.,]+)([kM]?) steps/s", terminal.output)
    return statistics.median(
        float(number.replace(b",", b"")) * UNIT_MULTIPLIERS[bytes(unit)]
        for number, unit in matches[len(matches) // 2 :]
    )


def start_turbo_watch(environment_name: str, *arguments: str) -> PseudoTerminal:
    """Start `tuirl watch` at turbo speed with the inspector closed, and return its terminal."""
    terminal = PseudoTerminal("watch", environment_name, *arguments, size=TERMINAL_SIZE)
    terminal.wait_for_text("mind" if "iteration" not in "".join(arguments) else "plan")
    terminal.send_keys("i" + TURBO_KEYS)
    return terminal


def _create_latency_row(label: str, seconds: float) -> ResultRow:
    return ResultRow(f"key to frame, {label}", f"{1000 * seconds:.0f} ms")


def measure_play_screen(environment_name: str) -> Iterator[ResultRow]:
    with use_temporary_directory():
        run_json_command("train", environment_name, "--agent", "Pip", "--for", "1s")
        with PseudoTerminal(
            "play", environment_name, "--agent", "Pip", size=TERMINAL_SIZE
        ) as terminal:
            terminal.wait_for_text("mind")
            terminal.read_frames(4)
            process = psutil.Process(terminal.process.pid)
            process.cpu_percent()
            terminal.read_frames(5)
            idle_cpu_percent = process.cpu_percent()
            yield ResultRow(f"idle, {environment_name}", f"{idle_cpu_percent:.1f}% of a core")
            # Move keys of every game, and Enter for the next game, to trigger search, training and
            # saving.
            moves = ["\r", "d\r", "s\r", "a\r", "w\r"] + list("1234567") * (
                "row" in environment_name
            )
            yield _create_latency_row(
                f"playing {environment_name}",
                measure_key_latency(terminal, lambda: random.choice(moves)),
            )


def measure_turbo_screen(environment_name: str) -> Iterator[ResultRow]:
    with use_temporary_directory():
        run = run_json_command("train", environment_name, "--for", "3s", "--threads", 1)
    with (
        use_temporary_directory(),
        start_turbo_watch(environment_name, "--learner", run["learner"]) as terminal,
    ):
        terminal.wait_for_text("turbo, ")
        terminal.read_frames(3)
        terminal.send_keys("")
        frame_rate = terminal.read_frames(4) / 4
        throughput_fraction = read_turbo_rate(terminal) * run["seconds"] / run["steps"]
        yield ResultRow(
            f"turbo, {environment_name}",
            f"{frame_rate:.0f} frames/s at {throughput_fraction:.0%} of one headless core",
        )
        yield _create_latency_row(f"in turbo, {environment_name}", measure_key_latency(terminal))


def measure_latency_during_compilation(environment_name: str) -> ResultRow:
    with (
        use_temporary_directory(),
        use_temporary_directory("TUIRL_CACHE"),
        start_turbo_watch(environment_name) as terminal,
    ):
        return _create_latency_row(
            f"compiling, {environment_name}", measure_key_latency(terminal, sample_count=15)
        )


def run_benchmark() -> Iterator[ResultRow]:
    random.seed(0)
    for environment_name in ENVIRONMENT_NAMES:
        yield from measure_play_screen(environment_name)
        yield from measure_turbo_screen(environment_name)
    yield from map(measure_latency_during_compilation, ("maze", "tictactoe", "four-in-a-row"))


if __name__ == "__main__":
    print_table(run_benchmark())
