"""Measure the reliability of long training runs: process kills, corrupt files and resource use.

python -m benchmarks.nights MINUTES measures one long run instead, and
python -m benchmarks.nights detached only the kills and stops of a detached night.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks import damage, kills
from benchmarks.commands import TUIRL_COMMAND, use_temporary_directory
from benchmarks.table import ResultRow, print_table
from tuirl import Agent
from tuirl.agents.budget import Budget
from tuirl.repository.locks import PURPOSE_TRAINING
from tuirl.repository.repository import AgentRepository
from tuirl.training.trainer import Trainer

FIXTURE_DIRECTORY = Path(__file__).parent.parent / "tests" / "fixtures" / "saves"


def measure_long_run(minutes: float) -> ResultRow:
    memory_megabytes, disk_megabytes = [], []
    with use_temporary_directory() as saves_directory:
        command = [*TUIRL_COMMAND, "train", "maze:100x100:901", "--for", f"{minutes}m"]
        with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            time.sleep(45)
            for _ in range(int(6 * minutes) - 5):
                memory_megabytes.append(process.memory_info().rss / 1e6)
                disk_megabytes.append(
                    sum(path.stat().st_size for path in saves_directory.rglob("*.npz")) / 1e6
                )
                time.sleep(10)
    return ResultRow(
        f"a {minutes:g}-minute run, from 45 s on",
        f"memory {min(memory_megabytes):.0f} to {max(memory_megabytes):.0f} MB, "
        f"disk {min(disk_megabytes):.2f} to {max(disk_megabytes):.2f} MB, "
        f"exit status {process.returncode}",
    )


def measure_training_overhead(environment_name: str, seconds: float) -> ResultRow:
    """Measure the fraction of a run of `seconds` that is spent outside the learner's loop."""
    agent, loop_durations = Agent.create(environment_name), []
    agent.train(steps=0)
    run_learner = agent.learner.run

    def time_learner_run(steps: int, episodes: int) -> None:
        start_time = time.perf_counter()
        run_learner(steps, episodes)
        loop_durations.append(time.perf_counter() - start_time)

    agent.learner.run = time_learner_run
    with use_temporary_directory() as saves_directory:
        trainer = Trainer(
            agent,
            Budget(seconds),
            save_lock=AgentRepository(saves_directory).acquire_lock("Owl", PURPOSE_TRAINING),
        )
        trainer.start()
        trainer.wait()
    overhead_fraction = 1 - sum(loop_durations) / trainer.seconds
    description = f"checkpoints and judging in the first {seconds:g} s, {environment_name}"
    return ResultRow(description, f"{overhead_fraction:.1%}")


def _format_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {outcome}" for outcome, count in counts.items())


def measure_detached_night(trial_count: int = 20) -> Iterator[ResultRow]:
    for label, should_kill in (("SIGKILLs", True), ("stops", False)):
        with use_temporary_directory() as directory:
            counts = kills.count_night_outcomes(trial_count, directory, should_kill=should_kill)
        yield ResultRow(f"{trial_count} {label} of a detached night", _format_counts(counts))


def run_benchmark(*, is_full_run: bool = False) -> Iterator[ResultRow]:
    """Yield the reliability results. With `is_full_run`, this takes about six minutes."""
    kill_count = 200 if is_full_run else 20
    with use_temporary_directory() as directory:
        counts = damage.count_load_outcomes(
            sorted(FIXTURE_DIRECTORY.glob("*.npz")), 1000, directory
        )
    yield ResultRow("1,000 damaged saves", _format_counts(counts))
    with use_temporary_directory() as directory:
        counts = kills.count_kill_outcomes(kill_count, directory)
    yield ResultRow(f"{kill_count} SIGKILLs", _format_counts(counts))
    yield from measure_detached_night()
    for environment_name, seconds in (("maze", 5), ("maze:100x100:901", 20), ("four-in-a-row", 35)):
        yield measure_training_overhead(environment_name, 65 if is_full_run else seconds)


if __name__ == "__main__":
    argument = "".join(sys.argv[1:])
    if argument == "detached":
        print_table(measure_detached_night())
    elif argument in ("", "full"):
        print_table(run_benchmark(is_full_run=bool(argument)))
    else:
        print_table([measure_long_run(float(argument))])
