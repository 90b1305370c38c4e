"""Populate the numba cache in a subprocess during the user's first games."""

import hashlib
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tuirl.fileio.paths import get_cache_directory
lazy from tuirl.agents.agent import Agent
lazy from tuirl.environments.board.k_in_a_row import create_four_in_a_row
lazy from tuirl.solvers.games.forced_wins import load_kernel

WARM_UP_ENVIRONMENTS = (
    "four-in-a-row",
    "maze",
    "tictactoe",
    "dungeon:any",
    "dungeon:coop",
    "maze:any",
    "gomoku",
    "maze:60x60:1",
)
"""Environments whose default learners together use every kernel that the games need."""


def start_warm_up() -> subprocess.Popen[bytes] | None:
    """Start the compiling subprocess, or return None if the cache is populated or not writable."""
    with suppress(OSError):
        get_cache_directory().mkdir(parents=True, exist_ok=True)
        if os.access(get_cache_directory(), os.W_OK) and not _get_marker_path().exists():
            null_device = subprocess.DEVNULL
            return subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=null_device,
                stdout=null_device,
                stderr=null_device,
            )
    return None


def _get_marker_path() -> Path:
    source_paths = sorted(Path(__file__).parents[1].rglob("*.py"))
    fingerprint = repr((sys.version, [(path, path.stat().st_mtime_ns) for path in source_paths]))
    return get_cache_directory() / f"{hashlib.sha256(fingerprint.encode()).hexdigest()[:16]}.warm"


def _compile_kernels() -> None:
    if hasattr(os, "nice"):
        os.nice(10)
    for environment_name in WARM_UP_ENVIRONMENTS:
        agent = Agent.create(environment_name)
        agent.learner.run(0, 0)
        if agent.evaluator.is_exact:
            agent.evaluator.compute_summary()
    load_kernel(create_four_in_a_row())
    _get_marker_path().touch()


if __name__ == "__main__":
    _compile_kernels()
