import errno
import shutil
import tempfile
import threading
from types import SimpleNamespace

import pytest

from tuirl import Agent, TuirlError
from tuirl.agents.budget import Budget
from tuirl.repository.locks import PURPOSE_TRAINING
from tuirl.training import trainer
from tuirl.training.checkpoints import compute_checkpoint_interval
from tuirl.training.task import BackgroundTask
from tuirl.training.trainer import Trainer


@pytest.fixture
def locked_trainer(repository):
    save_lock = repository.acquire_lock("Owl", PURPOSE_TRAINING)
    return Trainer(
        Agent.create("maze"),
        Budget(steps=200_000),
        save_lock=save_lock,
        checkpoint_interval_seconds=1e-9,
    )


def train_with_failing_saves(locked_trainer, monkeypatch, failing_indices):
    """Run `locked_trainer` to completion, failing the saves in `failing_indices` with ENOSPC."""
    save, save_indices = locked_trainer.save_lock.save, iter(range(10**9))

    def save_or_fail(contents):
        if next(save_indices) in failing_indices:
            raise TuirlError(f"cannot write: {errno.errorcode[errno.ENOSPC]}")
        save(contents)

    monkeypatch.setattr(locked_trainer.save_lock, "save", save_or_fail)
    locked_trainer.start()
    locked_trainer.wait()


def test_trainer_reports_and_retries_failed_checkpoint(locked_trainer, repository, monkeypatch):
    train_with_failing_saves(locked_trainer, monkeypatch, range(2, 4))
    assert locked_trainer.error is None
    assert "ENOSPC; the last save is whole" in repository.messages[0]
    assert repository.load("Owl").steps == 200_000


def test_trainer_saves_to_temporary_directory_if_final_save_fails(
    locked_trainer, repository, monkeypatch, tmp_path
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    train_with_failing_saves(locked_trainer, monkeypatch, range(1, 10**9))
    (fallback_path,) = tmp_path.glob("tuirl-*/Owl.npz")
    assert str(fallback_path) in str(locked_trainer.error)
    assert (Agent.load(fallback_path).steps, repository.load("Owl").steps) == (200_000, 0)


def test_trainer_reports_insufficient_disk_space_before_training(
    locked_trainer, repository, monkeypatch
):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    with pytest.raises(TuirlError, match="nearly full"):
        locked_trainer.start()
    assert not repository.read_entry("Owl").is_training


def test_checkpoint_interval_increases_with_save_size():
    assert compute_checkpoint_interval(10_000) == 30
    assert compute_checkpoint_interval(100 * 10**6) == 360


def test_trainer_stops_on_nan_and_keeps_last_valid_save(repository):
    agent, save_lock = Agent.create("maze"), repository.acquire_lock("Owl", PURPOSE_TRAINING)

    def inject_nan():
        if agent.steps > 1000:
            agent.q[3, 0] = float("nan")

    failing_trainer = Trainer(
        agent, Budget(), on_batch=inject_nan, save_lock=save_lock, checkpoint_interval_seconds=1e-9
    ).start()
    failing_trainer.wait()
    assert str(failing_trainer.error).endswith("(q is not finite); the last save is whole")
    assert 0 < repository.load("Owl").steps <= 1000
    assert not (repository.directory / "damaged").exists()


@pytest.mark.parametrize("error", [ZeroDivisionError("oops"), SystemExit("oops")])
def test_task_finishes_and_records_any_exception(error):
    def raise_error():
        raise error

    for task in (
        BackgroundTask(raise_error),
        Trainer(Agent.create("maze"), Budget(), on_batch=raise_error),
    ):
        assert task.start().wait(60)
        assert str(task.error) == f"{type(error).__name__}: oops"


def test_rate_limit_bounds_batch_size_and_stop_ends_training():
    agent, step_counts, recorded_event = Agent.create("maze"), [], threading.Event()

    def record_step_count():
        step_counts.append(agent.steps)
        if len(step_counts) == 4:
            recorded_event.set()

    throttled_trainer = Trainer(
        agent, Budget(), max_steps_per_second=40, on_batch=record_step_count
    ).start()
    assert recorded_event.wait(60)
    throttled_trainer.stop()
    throttled_trainer.wait()
    final_step_count = agent.steps
    throttled_trainer.thread.join()
    assert step_counts[:4] == [1, 3, 5, 7]
    assert (agent.steps, agent.run_log, throttled_trainer.error) == (final_step_count, None, None)


def test_trainer_stop_times_out_on_blocked_step(locked_trainer, repository, monkeypatch):
    original_run, blocked_event, release_event = (
        locked_trainer.agent.learner.run,
        threading.Event(),
        threading.Event(),
    )

    def run_blocking(steps, episodes):
        if locked_trainer.agent.steps > 100:
            blocked_event.set()
            release_event.wait()
        original_run(steps, episodes)

    monkeypatch.setattr(locked_trainer.agent.learner, "run", run_blocking)
    monkeypatch.setattr(trainer, "STEP_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(trainer, "STOP_GRACE_SECONDS", 0.05)
    locked_trainer.start()
    assert blocked_event.wait(60)
    locked_trainer.stop()
    assert locked_trainer.wait()
    assert "timed out in a single step" in str(locked_trainer.error)
    assert repository.load("Owl").steps == locked_trainer.agent.steps > 100
    release_event.set()


def test_trainer_saves_state_restored_by_best_checkpoint_tracker(
    locked_trainer, repository, monkeypatch
):
    def restore_best_checkpoint():
        locked_trainer.agent.q[0] = 7
        return ["It went back."]

    checked_steps = []
    tracker = SimpleNamespace(
        update_best=lambda: checked_steps.append(locked_trainer.agent.steps),
        finish_run=restore_best_checkpoint,
    )
    monkeypatch.setattr(
        locked_trainer.agent.evaluator, "create_checkpoint_tracker", lambda: tracker
    )
    locked_trainer.start().wait()
    saved = repository.load("Owl")
    assert (saved.q[0, 0], saved.run_log.checkpoint_report, len(set(checked_steps)) > 1) == (
        7,
        ["It went back."],
        True,
    )
