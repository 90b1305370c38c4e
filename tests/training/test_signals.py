"""Test signals, kills and disk errors against real training processes."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest

from benchmarks import kills
from benchmarks.commands import TUIRL_COMMAND
from tuirl import Agent
from tuirl.agents.serialization.savefile import read_header
from tuirl.training.signals import handle_stop_signals

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def start_training(saves_directory):
    """Return a function that starts a long training process, whose `steps()` reads its latest
    checkpoint.
    """
    processes = []

    def start_process(*budget, checkpoint_interval_seconds=0.05, command_prefix=()):
        arguments = ["train", "maze", "--agent", "Owl", "--seed", "1", *(budget or ("--for", "8h"))]
        command = [
            *command_prefix,
            *TUIRL_COMMAND,
            *arguments,
            "--checkpoint-every",
            str(checkpoint_interval_seconds),
            "--json",
        ]
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        process.save = saves_directory / "Owl.npz"
        process.steps = lambda: read_header(process.save).steps if process.save.exists() else 0
        processes.append(process)
        return process

    yield start_process
    for process in processes:
        with process:
            process.kill()


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_repeated_signal_saves_and_exits(start_training, name):
    process = start_training()
    wait_until(process.steps)
    for _ in range(3):
        process.send_signal(getattr(signal, name))
    report = json.loads(process.communicate(timeout=30)[0])
    assert report["interrupted"]
    assert Agent.load(process.save).steps == report["steps"] > 0


def test_signal_does_not_wait_for_compilation(start_training, tmp_path, monkeypatch):
    monkeypatch.setenv("TUIRL_CACHE", str(tmp_path / "cold"))
    process = start_training()
    wait_until(process.save.exists)
    process.terminate()
    assert json.loads(process.communicate(timeout=30)[0])["steps"] == 0
    assert process.returncode == 0


def test_training_under_nohup_survives_sighup_and_closed_pipes(start_training):
    process = start_training(command_prefix=["nohup"])
    process.stdout.close()
    process.stderr.close()
    wait_until(process.steps)
    process.send_signal(signal.SIGHUP)
    for _ in range(3):
        wait_until(lambda previous_steps=process.steps(): process.steps() > previous_steps)  # noqa: B008
    process.terminate()
    assert process.wait(30) == 0


def test_killed_run_releases_lock_and_resumes_deterministically(start_training, run_cli):
    process = start_training("--steps", "20M", checkpoint_interval_seconds=0.001)
    wait_until(process.steps)
    process.send_signal(signal.SIGSTOP)
    assert run_cli("status --json").json["runs"][0]["state"] == "live"
    concurrent_resume = run_cli("resume owl")
    assert (concurrent_resume.exit_code, concurrent_resume.stderr) == (
        1,
        f"tuirl: 'Owl' is training (process {process.pid})\n",
    )
    process.kill()
    process.wait()
    assert run_cli("status --json").json["runs"][0]["state"] == "interrupted"
    assert run_cli("resume --json").json["steps"] == 20_000_000
    assert run_cli("status --json").json["runs"][0]["state"] == "finished"
    uninterrupted_agent = Agent.create("maze", seed=1)
    uninterrupted_agent.train(steps=20_000_000)
    assert Agent.load(process.save).q.tolist() == uninterrupted_agent.q.tolist()


def test_checkpoints_survive_randomly_timed_kills(saves_directory):
    assert kills.count_kill_outcomes(3, saves_directory, ("maze",))["whole"] == 3
    assert len([name for name in os.listdir(saves_directory) if name.endswith(".tmp")]) <= 1  # noqa: PTH208


def test_training_reports_write_failure_at_start(start_training, save_agent):
    save_agent("Owl", "maze", steps=10)
    process = start_training(command_prefix=["sh", "-c", 'ulimit -f 2; exec "$@"', "sh"])
    stdout, stderr = process.communicate(timeout=60)
    assert (process.returncode, stdout) == (1, "")
    assert stderr == f"tuirl: cannot write {process.save}: File too large\n"
    assert Agent.load(process.save).steps == 10


@pytest.mark.parametrize("blocking_statement", ["while True: pass", "time.sleep(999)"])
def test_signal_terminates_run_with_blocked_learner(start_training, tmp_path, blocking_statement):
    (student_path := tmp_path / "mine.py").write_text(
        "import time, tuirl\nclass Mine(tuirl.Student):\n    calls = 0\n"
        "    def learn(self, *_):\n        self.calls += 1\n        if self.calls > 50:\n"
        f"            open({str(tmp_path / 'stuck')!r}, "
        f"'w').close()\n            {blocking_statement}\n"
    )
    process = start_training(
        "--for", "8h", "--learner", str(student_path), checkpoint_interval_seconds=999
    )
    wait_until((tmp_path / "stuck").exists)
    process.terminate()
    assert process.wait(30) == 1
    assert process.steps() > 0


def test_windows_console_close_waits_for_save(monkeypatch):
    handlers, stop_event = [], threading.Event()
    kernel = SimpleNamespace(SetConsoleCtrlHandler=lambda handler, _: handlers.append(handler))
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel), raising=False)
    monkeypatch.setattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE, raising=False)
    monkeypatch.setattr("tuirl.user_code.watchdog.request_shutdown", lambda: None)
    monkeypatch.setattr(sys, "platform", "win32")
    with handle_stop_signals(stop_event.set):
        assert not handlers[0](0)  # Ctrl-C is left to Python's own handler.
        handler_thread = threading.Thread(target=handlers[0], args=[2])
        handler_thread.start()
        assert stop_event.wait(30)
        handler_thread.join(0.05)
        assert handler_thread.is_alive()
    handler_thread.join()
