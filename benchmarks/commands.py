"""Run the `tuirl` command in a subprocess, with a temporary saves directory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

TUIRL_COMMAND = [sys.executable, "-m", "tuirl"]


@contextmanager
def use_temporary_directory(variable_name: str = "TUIRL_SAVES") -> Iterator[Path]:
    """Set the environment variable `variable_name` to an empty temporary directory, and
    yield it.
    """
    previous_value = os.environ.get(variable_name)
    with tempfile.TemporaryDirectory() as directory:
        os.environ[variable_name] = directory
        try:
            yield Path(directory)
        finally:
            del os.environ[variable_name]
            os.environ.update({variable_name: previous_value} if previous_value else {})


def run_json_command(*arguments: object) -> dict[str, Any]:
    """Run `tuirl` with `arguments` and `--json`, and return the parsed output."""
    process = subprocess.run(
        [*TUIRL_COMMAND, *map(str, arguments), "--json"], capture_output=True, check=True
    )
    return json.loads(process.stdout)


def time_command(*arguments: object) -> float:
    """Run `tuirl` with `arguments`, and return the process's wall time in seconds."""
    start_time = time.perf_counter()
    subprocess.run([*TUIRL_COMMAND, *map(str, arguments)], capture_output=True, check=True)
    return time.perf_counter() - start_time


def measure_jax_rate(seed_count: int = 1) -> float:
    """Return the JAX peer's updates per second.

    It runs in a subprocess, because JAX's threads would affect later measurements.
    """
    command = [sys.executable, "-m", "benchmarks.jax_qlearning", str(seed_count)]
    return float(subprocess.run(command, check=True, capture_output=True).stdout)
