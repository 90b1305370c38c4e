"""Benchmark `compare` against JAX, and time the textbook figures, the lessons and marking 300
submissions.
"""

import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import measure_jax_rate, time_command
from benchmarks.table import ResultRow, print_table
from tuirl import Agent
from tuirl.experiments.compare import Comparison
from tuirl.experiments.plan import ExperimentPlan
from tuirl.experiments.presets.lessons import LESSONS
from tuirl.experiments.presets.textbook import FIGURES

SEED_COUNT, STEP_COUNT = 64, 500_000
FROZEN_LAKE_PLAN = ExperimentPlan(
    "gym:FrozenLake8x8-v1",
    "q-learning",
    "alpha=0.1 epsilon=0.1 gamma=0.99 initial-value=1 start=start step-limit=100",
    length=f"{STEP_COUNT} steps",
    seeds=str(SEED_COUNT),
)
SUBMISSION_SOURCE = """import tuirl
class Mine(tuirl.Student):
    def learn(self, state, action, reward, successor, ended):
        target = reward if ended else reward + self.gamma * self.q[successor].max()
        self.q[state, action] += self.alpha * (target - self.q[state, action])
"""


def warm_up_command(plan: ExperimentPlan) -> list[str]:
    """Compile and cache the kernels of `plan`, and return its command-line arguments."""
    progress = Comparison(plan.create_experiment()).run()
    next(progress)
    progress.close()
    return plan.format_command().split()[1:]


def measure_multi_seed_rate() -> Iterator[ResultRow]:
    total_step_count, training_rates, overall_rates = SEED_COUNT * STEP_COUNT, [], []
    for _ in range(3):
        comparison = Comparison(FROZEN_LAKE_PLAN.create_experiment())
        progress = comparison.run(1)
        next(progress)
        start_time = time.process_time()
        list(progress)
        overall_rates.append(total_step_count / (time.process_time() - start_time))
        training_rates.append(STEP_COUNT / comparison[0].seconds)
    peer_rate = measure_jax_rate(SEED_COUNT)
    for label, rates in (
        ("training", training_rates),
        ("with its 41 exact scores a seed", overall_rates),
    ):
        rate = statistics.median(rates)
        measured = (
            f"{rate / 1e6:.0f}M steps a CPU second; JAX "
            f"{peer_rate / 1e6:.0f}M; {rate / peer_rate:.2f}x"
        )
        yield ResultRow(f"`compare`, 64 seeds on one core, {label}", measured)
    seconds = min(time_command(*warm_up_command(FROZEN_LAKE_PLAN), "--threads=1") for _ in range(2))
    yield ResultRow("the same as a whole command", f"{seconds:.2f} s")


def measure_lessons() -> Iterator[ResultRow]:
    for lesson in (*FIGURES, *LESSONS):
        seconds = time_command(*warm_up_command(lesson.plan))
        label = f"{lesson.title}, as a whole command"
        yield ResultRow(label, f"{seconds:.1f} s once compiled")


def measure_thread_scaling() -> Iterator[ResultRow]:
    for plan in (
        ExperimentPlan("maze", "q-learning", length="4M steps", seeds="64"),
        ExperimentPlan("tictactoe", "td", seeds="200"),
    ):
        command = warm_up_command(plan)
        one_core_seconds, two_core_seconds = (
            time_command(*command, f"--threads={thread_count}")
            for thread_count in (1, min(2, (os.process_cpu_count() or 1)))
        )
        label = (
            f"`compare {plan.world}`, {plan.seeds} seeds of {plan.length or 'the default length'}"
        )
        yield ResultRow(
            label, f"{one_core_seconds:.1f} s on one core, {two_core_seconds:.1f} s on two"
        )


def measure_marking() -> Iterator[ResultRow]:
    with tempfile.TemporaryDirectory() as temporary_directory:
        source_directory, save_directory = (
            Path(temporary_directory, "files"),
            Path(temporary_directory, "saves"),
        )
        source_directory.mkdir()
        save_directory.mkdir()
        agent = Agent.create("tictactoe", "td", seed=1)
        for index in range(300):
            (source_directory / f"{index}.py").write_text(SUBMISSION_SOURCE)
            agent.learner.run(1000, 1000)
            agent.save(save_directory / f"{index}.npz")
        yield ResultRow("`check`, 300 files", f"{time_command('check', source_directory):.1f} s")
        seconds = time_command("match", save_directory, "--saves", temporary_directory)
        yield ResultRow("`match`, 300 saved agents (4.5M games)", f"{seconds:.1f} s")
        seconds = time_command(
            "match", *sorted(source_directory.iterdir())[:4], "--saves", temporary_directory
        )
        yield ResultRow("`match`, 4 files that each train for 20k games", f"{seconds:.1f} s")


def run_benchmark() -> Iterator[ResultRow]:
    yield from measure_multi_seed_rate()
    yield from measure_lessons()
    yield from measure_thread_scaling()
    yield from measure_marking()


if __name__ == "__main__":
    print_table(run_benchmark())
