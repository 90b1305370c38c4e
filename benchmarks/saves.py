"""Measure save size and speed, and the agent management commands at ten times the typical scale."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import time_command, use_temporary_directory
from benchmarks.table import ResultRow, print_table
from tuirl import Agent
from tuirl.agents.serialization.savefile import create_snapshot
from tuirl.formatting import format_bytes
from tuirl.repository.repository import AgentRepository

AGENT_COUNT = 500
LARGE_MAZE_NAME = "maze:300x300:1"


def measure_save_sizes(directory: Path) -> Iterator[ResultRow]:
    agent, path = Agent.create("four-in-a-row", seed=1), directory / "rival.npz"
    for game_count in (0, 100, 10_000):
        if game_count:
            agent.learner.run(10**9, game_count - agent.episodes)
        start_time = time.perf_counter()
        agent.save(path)
        write_end_time = time.perf_counter()
        Agent.load(path)
        speed = (
            f"written in {write_end_time - start_time:.2f} s, read in "
            f"{time.perf_counter() - write_end_time:.2f} s"
        )
        size = f"{format_bytes(path.stat().st_size)} of {format_bytes(agent.learner.size_bytes)}"
        yield ResultRow(f"a four-in-a-row save after {game_count:,} games", f"{size}; {speed}")


def measure_agent_commands(directory: Path) -> Iterator[ResultRow]:
    repository, small_agent = AgentRepository(directory / "many"), Agent.create("maze", seed=1)
    small_agent.train(steps=1000)
    for agent_index in range(AGENT_COUNT):
        with repository.acquire_lock(f"agent {agent_index}", "being made") as save_lock:
            save_lock.save(create_snapshot(small_agent.copy()))
    for command in ("agents", "status"):
        seconds = time_command(command, "--saves", repository.directory)
        yield ResultRow(f"`{command}` with {AGENT_COUNT} agents", f"{seconds:.2f} s")
    time_command("train", LARGE_MAZE_NAME, "--steps", "1M", "--agent", "Big")
    for table_path in (directory / "q.npy", directory / "q.csv"):
        export_seconds = time_command("agents", "export", "Big", table_path)
        import_seconds = time_command("agents", "import", table_path, "--world", LARGE_MAZE_NAME)
        yield ResultRow(
            f"a table of {LARGE_MAZE_NAME} as `{table_path.suffix}`",
            f"out in {export_seconds:.2f} s, in and judged in {import_seconds:.2f} s",
        )


def run_benchmark() -> Iterator[ResultRow]:
    for benchmark in (measure_save_sizes, measure_agent_commands):
        with use_temporary_directory() as directory:
            yield from benchmark(directory)


if __name__ == "__main__":
    print_table(run_benchmark())
