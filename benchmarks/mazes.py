"""Measure whether the default settings solve small and large mazes for every seed.

The defaults were tuned on seeds from 100 up, and on maze:300x300:1 and 2. The argument `long`
selects 20 seeds instead of 4, and about ten times as many training steps.
"""

import math
import sys
import time
from collections.abc import Iterator
from statistics import median

from benchmarks.commands import run_json_command, time_command, use_temporary_directory
from benchmarks.table import ResultRow, print_table
from tuirl import Agent
from tuirl.environments.base import resolve_environment

LONG_RUN_ENVIRONMENTS = ("maze", "maze:walls", "two-doors")
SHORT_RUN_ENVIRONMENTS = (
    *("maze:4x3", "maze:cliff", "maze:windy", "maze:dyna"),
    *("gym:FrozenLake-v1", "gym:FrozenLake8x8-v1", "gym:Taxi-v4"),
    *("gym:CliffWalking-v1", "gym:CliffWalkingSlippery-v1"),
)
EVALUATION_STEPS = (30_000_000, 300_000_000)
TIMEOUT_SECONDS = 30


def measure_solution_stability(
    environment_name: str, evaluation_steps: tuple[int, ...], seed_count: int
) -> Iterator[ResultRow]:
    environment, solved_counts = (
        resolve_environment(environment_name),
        dict.fromkeys(evaluation_steps, 0),
    )
    for seed in range(seed_count):
        agent = Agent.create(environment, seed=seed)
        for steps in evaluation_steps:
            agent.train(steps=steps - agent.steps)
            solved_counts[steps] += agent.solved
    for steps, solved_count in solved_counts.items():
        description = f"{environment_name}: solved at {steps // 10**6}M steps"
        yield ResultRow(description, f"{solved_count} of {seed_count} seeds")


def measure_time_to_solve(size: str, maze_count: int) -> ResultRow:
    """Time training on `maze_count` mazes of `size`, including the exact solver and evaluations."""
    durations, solved_count = [], 0
    for seed in range(maze_count):
        start_time = time.perf_counter()
        agent = Agent.create(f"maze:{size}:{seed}", seed=seed)
        agent.train(seconds=TIMEOUT_SECONDS, until_solved=True)
        durations.append(time.perf_counter() - start_time)
        solved_count += agent.solved and durations[-1] < TIMEOUT_SECONDS
    measured = (
        f"{solved_count} of {maze_count}; median {median(durations):.2f} "
        f"s, slowest {max(durations):.2f} s"
    )
    return ResultRow(f"{size} mazes: trained until solved", measured)


def measure_train_command(environment_names: list[str]) -> ResultRow:
    """Time `tuirl train` from launch to exit on each of `environment_names`, with a warm cache."""
    durations = []
    with use_temporary_directory():
        time_command("train", "maze", "--steps", 1)
        for seed, environment_name in enumerate(environment_names):
            start_time = time.perf_counter()
            run = run_json_command(
                "train", environment_name, "--seed", seed, "--agent", f"run{seed}"
            )
            durations.append(time.perf_counter() - start_time if run["solved"] else math.inf)
    measured = (
        f"median {median(durations):.2f} s, slowest {max(durations):.2f} s, of {len(durations)}"
    )
    description = f"`tuirl train {environment_names[0]}` until solved, in all"
    return ResultRow(description, measured)


def run_benchmark(seed_count: int = 4, *, is_long_run: bool = False) -> Iterator[ResultRow]:
    yield measure_train_command(["maze"] * 5)
    yield measure_train_command([f"maze:300x300:{seed}" for seed in range(3, 6)])
    for size in ("13x7", "30x15", "50x50", "100x100"):
        yield measure_time_to_solve(size, seed_count)
    for environment_name in (*SHORT_RUN_ENVIRONMENTS, *LONG_RUN_ENVIRONMENTS):
        yield from measure_solution_stability(
            environment_name,
            EVALUATION_STEPS
            if is_long_run and environment_name in LONG_RUN_ENVIRONMENTS
            else EVALUATION_STEPS[:1],
            seed_count,
        )


if __name__ == "__main__":
    print_table(
        run_benchmark(20, is_long_run=True) if sys.argv[1:] == ["long"] else run_benchmark()
    )
