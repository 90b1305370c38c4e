"""Measure steps per second for every learner, environment type and interface."""

from collections.abc import Iterator

from benchmarks.commands import run_json_command, use_temporary_directory
from benchmarks.screens import read_turbo_rate, start_turbo_watch
from benchmarks.table import ResultRow, print_table
from tuirl import Agent, registry
from tuirl.environments.base import resolve_environment
from tuirl.formatting import format_count

ENVIRONMENT_NAMES = [
    ("maze", "maze:22x22:901"),
    ("two-doors", "dungeon:901:large"),
    ("gym:FrozenLake8x8-v1", "gym:Taxi-v4"),
    ("tictactoe",),
    ("four-in-a-row", "gomoku", "tictactoe:15x15:5"),
]
"""Each type at its default size, then at about ten times that. Seed 901 was not used in tuning."""
TRAINING_SECONDS = 0.4


def measure_step_rates(environment_name: str, learner_name: str) -> str:
    agent = Agent.create(environment_name, learner_name, seed=901)
    agent.train(seconds=TRAINING_SECONDS)
    with use_temporary_directory():
        run = run_json_command(
            "train",
            environment_name,
            "--learner",
            learner_name,
            "--seed",
            901,
            "--for",
            f"{TRAINING_SECONDS}s",
        )
    with (
        use_temporary_directory(),
        start_turbo_watch(environment_name, "--learner", learner_name) as terminal,
    ):
        terminal.wait_for_text("turbo, ")
        terminal.read_frames(2.5 if agent.evaluator.is_exact else 6)
        screen_rate = read_turbo_rate(terminal)
    return " · ".join(
        map(format_count, (agent.steps / agent.seconds, run["steps"] / run["seconds"], screen_rate))
    )


def run_benchmark() -> Iterator[ResultRow]:
    for environment_name in (name for size_variants in ENVIRONMENT_NAMES for name in size_variants):
        for learner_name in registry.list_learner_names(
            resolve_environment(environment_name).family
        ):
            yield ResultRow(
                f"`{learner_name}` in `{environment_name}`: Python · command · screen",
                measure_step_rates(environment_name, learner_name),
            )


if __name__ == "__main__":
    print_table(run_benchmark())
