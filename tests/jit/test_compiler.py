"""Tests of the kernel cache, using subprocesses that run a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import tuirl
from tuirl.jit.decorators import jitable, kernel

CALLEE_SOURCE = """
from tuirl.jit.decorators import jitable
ANSWER = {}
@jitable
def answer(): return ANSWER
"""
CALLER_SOURCE = """
from tuirl.learners.callee import answer
from tuirl.jit.decorators import kernel
@kernel
def ask(): return answer()
"""
CALL_KERNEL_SCRIPT = """
from tuirl.learners.caller import ask
compiled = ask(compiled=True)
print(compiled(), sum(compiled.dispatcher.stats.cache_misses.values()))
"""
TRAIN_SCRIPT = """
import tuirl
from numba.core import event
with event.install_recorder("numba:compile") as compiling:
    for world in ("maze", "tictactoe"):
        tuirl.Agent.create(world).train(steps=100)
print(len(compiling.buffer))
"""


def run_python(source, working_directory=None, **environment_variables):
    env = os.environ | {"PYTHONPATH": ""} | environment_variables
    command = [sys.executable, "-B", "-c", source]
    return subprocess.check_output(command, cwd=working_directory, env=env, text=True).split()


@pytest.fixture
def learners_directory(tmp_path):
    shutil.copytree(Path(tuirl.__file__).parent, tmp_path / "tuirl")
    directory = tmp_path / "tuirl" / "learners"
    (directory / "caller.py").write_text(CALLER_SOURCE)
    (directory / "callee.py").write_text(CALLEE_SOURCE.format(1))
    return directory


def test_cache_is_invalidated_by_callee_edit_in_other_module(learners_directory, tmp_path):
    cache_directory = str(tmp_path / "cache")
    assert run_python(CALL_KERNEL_SCRIPT, tmp_path, TUIRL_CACHE=cache_directory) == ["1", "1"]
    assert run_python(CALL_KERNEL_SCRIPT, tmp_path, TUIRL_CACHE=cache_directory) == ["1", "0"]
    (learners_directory / "callee.py").write_text(CALLEE_SOURCE.format(2))
    assert run_python(CALL_KERNEL_SCRIPT, tmp_path, TUIRL_CACHE=cache_directory) == ["2", "1"]


def test_kernel_runs_with_unwritable_cache_directory(learners_directory, tmp_path):
    assert run_python(
        CALL_KERNEL_SCRIPT, tmp_path, TUIRL_CACHE=str(learners_directory / "caller.py" / "x")
    ) == ["1", "1"]
    assert not list(tmp_path.rglob("*.kernel"))


def test_second_process_compiles_nothing():
    for environment_name in ("maze", "tictactoe"):
        tuirl.Agent.create(environment_name).train(steps=100)
    assert run_python(TRAIN_SCRIPT) == ["0"]


def test_truncated_cache_file_is_recompiled(learners_directory, tmp_path):
    cache_directory = tmp_path / "cache"
    run_python(CALL_KERNEL_SCRIPT, tmp_path, TUIRL_CACHE=str(cache_directory))
    (cache_file,) = cache_directory.iterdir()
    for length in (cache_file.stat().st_size // 2, 0):
        os.truncate(cache_file, length)
        assert run_python(CALL_KERNEL_SCRIPT, tmp_path, TUIRL_CACHE=str(cache_directory)) == [
            "1",
            "1",
        ]
    assert run_python(CALL_KERNEL_SCRIPT, tmp_path, TUIRL_CACHE=str(cache_directory)) == ["1", "0"]


def test_kernel_distinguishes_classes_with_same_name():
    def create_scaler(factor):
        class Scaler(NamedTuple):
            number: int

            @jitable
            def scale_number(self):
                return factor * self.number

        return Scaler(7)

    @kernel
    def apply_scaler(scaler):
        return scaler.scale_number()

    instances = create_scaler(2), create_scaler(3)
    assert [apply_scaler(compiled=True)(instance) for instance in instances * 2] == [14, 21, 14, 21]


def test_kernel_call_does_not_leak_generator_reference():
    @kernel
    def draw_sample(rng):
        return rng.random()

    rng, reference_rng = np.random.default_rng(1), np.random.default_rng(1)
    assert draw_sample(compiled=True)(rng) == reference_rng.random()
    reference_count = sys.getrefcount(rng)
    for _ in range(100):
        draw_sample(compiled=True)(rng)
    assert sys.getrefcount(rng) == reference_count
