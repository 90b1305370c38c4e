"""Peer libraries that run in a separate interpreter, because they have no Python 3.15 build.

`TUIRL_PEER_PYTHON` names that interpreter. The modules of this package run in it, so they must not
import tuirl. Arguments and results are built-in types, as its NumPy version may differ from ours.
"""

import atexit
import os
import pickle
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any


def call_peer(function_name: str, *arguments: object) -> Any:
    """Call `function_name`, given as "module:function" in this package, and return its result."""
    process = _start_peer_process()
    pickle.dump((function_name, arguments), process.stdin)
    process.stdin.flush()
    try:
        return pickle.load(process.stdout)
    except EOFError:
        sys.exit(f"peer function {function_name} failed with exit code {process.wait()}")


@cache
def _start_peer_process() -> subprocess.Popen[bytes]:
    if not (interpreter := os.environ.get("TUIRL_PEER_PYTHON")):
        sys.exit("TUIRL_PEER_PYTHON is not set; see docs/reference/performance.md")
    process = subprocess.Popen(
        [interpreter, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
    )
    atexit.register(process.communicate)
    return process
