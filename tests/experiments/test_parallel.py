import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

PARENT_SCRIPT = """
import os, time
from tuirl.experiments import parallel

def block():
    os.getppid = lambda parent_pid=os.getppid(): parent_pid  # As on Windows, it never changes.
    print("started", flush=True)
    time.sleep(600)

def run_job():
    yield block()

list({call})
"""


@pytest.mark.skipif(sys.platform == "win32", reason="cleans up by process group")
@pytest.mark.parametrize(
    "call",
    ["parallel.run_isolated(block, 600)", "parallel.run_jobs([run_job], 'processes', 2, bool)"],
)
def test_workers_exit_when_parent_is_killed(call):
    command = [sys.executable, "-c", PARENT_SCRIPT.format(call=call)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as parent:
        try:
            assert parent.stderr.readline() == b"started\n"
            parent.kill()
            parent.communicate(timeout=60)  # Returns once no worker holds stderr open.
        finally:
            with suppress(ProcessLookupError):
                os.killpg(parent.pid, signal.SIGKILL)


THREADS_SCRIPT = """
import sys, types
from tuirl.experiments import parallel

def run_job():
    yield
    return 7

sys.stderr = types.SimpleNamespace(fileno=lambda: -1, write=len, flush=bool)  # As under Textual.
print(list(parallel.run_jobs([run_job, run_job], "threads", 2, bool)))
"""


def test_thread_backend_runs_when_stderr_has_no_file_descriptor():
    assert subprocess.check_output([sys.executable, "-c", THREADS_SCRIPT], text=True) == "[7, 7]\n"
