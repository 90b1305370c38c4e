import gc
import hashlib
import json
import os
import shlex
import signal
import sys
from typing import NamedTuple

import filelock
import pytest
from hypothesis import HealthCheck, settings
lazy from numba.core.dispatcher import Dispatcher

from tuirl import Agent
from tuirl.agents.serialization.savefile import create_snapshot
from tuirl.cli.main import main
from tuirl.night.control import stop_night
from tuirl.night.directory import NIGHT_DIRECTORY
from tuirl.repository.repository import AgentRepository
lazy from tuirl.jit.kernel_cache import KernelCache

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")

# A shell starts background jobs with SIGINT ignored, and the tests of Ctrl-C would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Screens and the compiler allocate many objects, so default collections slow the suite down.
gc.set_threshold(50_000)


def pytest_xdist_auto_num_workers():
    """Add a worker to `-n auto`, as screen and subprocess tests often leave a core idle."""
    return os.process_cpu_count() + 1


@pytest.fixture(scope="session", autouse=True)
def lock_kernel_compilation(worker_id, tmp_path_factory):
    """Make a worker wait for a kernel that another is compiling, and load it from the cache."""
    if worker_id == "master":
        return
    compile_signature, lock_directory = Dispatcher.compile, tmp_path_factory.getbasetemp().parent

    def compile_under_lock(dispatcher, signature):
        if not isinstance(dispatcher._cache, KernelCache):
            return compile_signature(dispatcher, signature)
        digest = hashlib.sha256(f"{dispatcher.__name__}{signature}".encode()).hexdigest()
        with filelock.FileLock(lock_directory / f"{digest}.lock"):
            return compile_signature(dispatcher, signature)

    Dispatcher.compile = compile_under_lock


@pytest.fixture(autouse=True)
def saves_directory(tmp_path, monkeypatch):
    """Give every test, and every process that it starts, a separate saves directory."""
    directory = tmp_path / "saves"
    monkeypatch.setenv("TUIRL_SAVES", str(directory))
    yield directory
    if (directory / NIGHT_DIRECTORY).exists():
        stop_night(directory)


@pytest.fixture(autouse=True)
def fake_wakepy(monkeypatch):
    """Make wakepy report success without contacting the desktop session, in subprocesses too."""
    monkeypatch.setenv("WAKEPY_FAKE_SUCCESS", "1")


class CliResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.exit_code == 0, self.stderr
        return json.loads(self.stdout)


@pytest.fixture
def run_cli(monkeypatch, capsys):
    """Return a function that runs the CLI in this process, from one string or separate
    arguments.
    """

    def run_command(*arguments):
        arguments = shlex.split(arguments[0]) if len(arguments) == 1 else map(str, arguments)
        monkeypatch.setattr(sys, "argv", ["tuirl", *arguments])
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_info:
            main()
        return CliResult(exit_info.value.code or 0, *capsys.readouterr())

    return run_command


@pytest.fixture
def repository(saves_directory):
    """Return the repository of `saves_directory`. Its notifications are appended to a list."""
    repository = AgentRepository(saves_directory)
    repository.messages = []
    repository.notify = repository.messages.append
    return repository


@pytest.fixture
def save_agent(repository):
    """Return a function that creates an agent, trains it for `steps` uncompiled steps and
    saves it.
    """

    def create_and_save_agent(name, world="tictactoe", steps=0, **options):
        agent = Agent.create(world, **{"seed": 1, **options})
        agent.learner.run(steps, steps, compiled=False)
        agent.add_curve_point()
        with repository.acquire_lock(name, "being made") as save_lock:
            save_lock.save(create_snapshot(agent))
        return agent

    return create_and_save_agent
