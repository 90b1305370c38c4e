"""Measure the latency of commands and screens: python -m benchmarks.startup [PART...]"""

import re
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.commands import time_command, use_temporary_directory
from benchmarks.large_profile import create_large_profile
from benchmarks.table import ResultRow, print_table
from benchmarks.terminal import PseudoTerminal
from tuirl.repository.header_cache import MIN_FILE_AGE_SECONDS

EMPTY_APP_SOURCE = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("an empty app")
Empty().run()
"""
FIRST_MOVE_SCRIPTS = {
    "tic-tac-toe": ("\r", "mind", "5", " took "),
    "four in a row": ("jjj\r", "mind", "4", " took "),
    "the dungeon": ("j\r", "mind", "1i", "visit "),
    "the maze": ("jj\r", "mind", "s", "You "),
}
PLAYED_ENVIRONMENTS = (
    *("tictactoe", "four-in-a-row", "gomoku", "ultimate", "nim"),
    *("dungeon", "dungeon:coop", "maze", "maze:any", "blackjack"),
)
GAME_COUNT, AGENT_COUNT = 5_000, 500
RIVAL_GAME_COUNT = 50_000


def measure_median(measure_once: Callable[[], float], repeat_count: int = 5) -> float:
    return statistics.median(measure_once() for _ in range(repeat_count))


def measure_cpu_seconds(*functions: Callable[[], object], repeat_count: int = 5) -> list[float]:
    """Return the median processor time of each function's subprocesses, over interleaved runs."""

    def measure_once(function: Callable[[], object]) -> float:
        start_seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        function()
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start_seconds

    rounds = [[*map(measure_once, functions)] for _ in range(repeat_count)]
    return [*map(statistics.median, zip(*rounds, strict=True))]


def create_duration_row(label: str, seconds: float) -> ResultRow:
    return ResultRow(label, f"{seconds:.2f} s")


def create_ratio_row(label: str, seconds: float, baseline_seconds: float) -> ResultRow:
    ratio = seconds / baseline_seconds
    measured = f"{seconds:.2f} s of processor time, {ratio:.2f} times {baseline_seconds:.2f} s"
    return ResultRow(label, measured)


def run_until_text(*script: str, arguments: tuple[object, ...] = (), **terminal_options) -> None:
    """Run tuirl in a terminal. `script` alternates expected texts with the keys to send."""
    with PseudoTerminal(*map(str, arguments), **terminal_options) as terminal:
        terminal.wait_for_text(script[0])
        for keys, expected_text in zip(script[1::2], script[2::2], strict=True):
            terminal.send_keys(keys)
            terminal.wait_for_text(expected_text)


def time_first_move(menu_keys: str, ready_text: str, move_keys: str, expected_text: str) -> float:
    with use_temporary_directory(), use_temporary_directory("TUIRL_CACHE"):
        start_time = time.perf_counter()
        run_until_text("opponents that learn", menu_keys, ready_text, move_keys, expected_text)
        return time.perf_counter() - start_time


def time_training(environment_name: str, *, is_cold_cache: bool) -> float:
    with (
        use_temporary_directory(),
        use_temporary_directory("TUIRL_CACHE" if is_cold_cache else "UNUSED"),
    ):
        return time_command("train", environment_name)


def measure_commands() -> Iterator[ResultRow]:
    yield create_duration_row("`tuirl --help`", measure_median(partial(time_command, "--help")))
    for game_name, script in FIRST_MOVE_SCRIPTS.items():
        seconds = measure_median(partial(time_first_move, *script), 3)
        yield create_duration_row(
            f"launch to a first move in {game_name}, nothing compiled", seconds
        )
    for environment_name in ("maze", "tictactoe"):
        warm_seconds = measure_median(partial(time_training, environment_name, is_cold_cache=False))
        yield create_duration_row(f"`tuirl train {environment_name}`, whole process", warm_seconds)
        yield create_duration_row(
            "the same, the first time ever", time_training(environment_name, is_cold_cache=True)
        )


def measure_first_frames() -> Iterator[ResultRow]:
    """The baseline is an empty Textual app."""
    runs = {"the home screen's first frame": partial(run_until_text, "opponents that learn")}
    for name in PLAYED_ENVIRONMENTS:
        runs[f"`tuirl play {name}`"] = partial(run_until_text, "mind", arguments=("play", name))
    with use_temporary_directory():
        baseline_seconds, *durations = measure_cpu_seconds(
            partial(run_until_text, "an empty", program=[sys.executable, "-c", EMPTY_APP_SOURCE]),
            *runs.values(),
        )
    for label, seconds in zip(runs, durations, strict=True):
        yield create_ratio_row(label, seconds, baseline_seconds)


def measure_large_profile() -> Iterator[ResultRow]:
    """The baseline is an empty saves directory."""

    def open_screen(directory: Path, *script: str) -> None:
        run_until_text(*script, arguments=("--saves", directory))

    with use_temporary_directory() as root:
        empty, large, larger = root / "empty", root / "large", root / "larger"
        game_counts = {large: GAME_COUNT, larger: 10 * GAME_COUNT}
        for directory, game_count in game_counts.items():
            create_large_profile(directory, game_count, AGENT_COUNT)
        time.sleep(MIN_FILE_AGE_SECONDS)
        # The texts that show that home, the profile and the Agents screen have loaded.
        texts = dict.fromkeys(game_counts, ("trained for", "Streak", f"{AGENT_COUNT} agents"))
        texts[empty] = "Next goal", "No finished games", "No agents yet"
        runs = {
            "home": lambda path: open_screen(path, texts[path][0]),
            "home and the profile": lambda path: open_screen(
                path, texts[path][0], "p", texts[path][1]
            ),
            "home and Agents": lambda path: open_screen(
                path, texts[path][0], "k\r", texts[path][2]
            ),
            "`tuirl agents`": lambda path: time_command("agents", "--saves", path),
            "`tuirl play tictactoe`": lambda path: run_until_text(
                "mind", arguments=("play", "tictactoe", "--saves", path)
            ),
        }
        for label, run in runs.items():
            baseline_seconds, *durations = measure_cpu_seconds(
                *(partial(run, path) for path in (empty, *game_counts)), repeat_count=3
            )
            for game_count, seconds in zip(game_counts.values(), durations, strict=True):
                yield create_ratio_row(
                    f"{label}, with {game_count:,} games and {AGENT_COUNT} agents",
                    seconds,
                    baseline_seconds,
                )


def measure_reopening() -> Iterator[ResultRow]:
    """Time `tuirl play four-in-a-row` until it shows the rival's rating."""

    def open_game(directory: Path) -> None:
        with PseudoTerminal(
            "play", "four-in-a-row", "--agent", "Pip", "--saves", str(directory)
        ) as terminal:
            terminal.wait_for_text("· me ")
            while not re.search(r"· me -?\d".encode(), terminal.output):
                terminal.read_frames(0.01)

    def open_first_time() -> None:
        (root / "trained" / "player.sqlite").unlink(missing_ok=True)
        open_game(root / "trained")

    with use_temporary_directory() as root:
        time_command(
            "train",
            "four-in-a-row",
            "--agent",
            "Pip",
            "--episodes",
            RIVAL_GAME_COUNT,
            "--saves",
            root / "trained",
        )
        new_seconds, first_seconds, seconds = measure_cpu_seconds(
            partial(open_game, root / "new"), open_first_time, partial(open_game, root / "trained")
        )
    label = f"reopening four in a row with a rival of {RIVAL_GAME_COUNT:,} games, against"
    yield create_ratio_row(f"{label} its first opening", seconds, first_seconds)
    yield create_ratio_row(f"{label} a new rival", seconds, new_seconds)


PARTS = {
    "commands": measure_commands,
    "frames": measure_first_frames,
    "profile": measure_large_profile,
    "reopening": measure_reopening,
}


def run_benchmark(*part_names: str) -> Iterator[ResultRow]:
    for name in part_names or PARTS:
        yield from PARTS[name]()


if __name__ == "__main__":
    print_table(run_benchmark(*sys.argv[1:]))
