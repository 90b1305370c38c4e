import dataclasses
import errno
import gzip
import io
import json
import os
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.damage import count_load_outcomes
from tuirl import Agent, TuirlError, registry
from tuirl.agents.serialization import migrations
from tuirl.agents.serialization.savefile import UnsavableError, create_snapshot
from tuirl.fileio import npz
from tuirl.fileio.npz import CorruptSaveError
from tuirl.learners.tabular.learner import TableLearner
from tuirl.settings import Setting

FIXTURE_PATHS = sorted((Path(__file__).parents[2] / "fixtures" / "saves").glob("*.npz"))
RELEASED_LEARNERS = """dyna-q evolution expected-sarsa explorer n-tuple policy-iteration
prioritized-sweeping q-learning rival sarsa td value-iteration"""
CONVERTED_ARRAYS = {
    "evolution": {"q"},
    "evolution-tictactoe": {"value", "visits"},
    "explorer": {"successor"},
}
"""Arrays that are converted on loading, by fixture name. Their learners' tests cover them."""


@pytest.fixture
def create_edited_save(tmp_path):
    """Return a function that writes a valid save with some members or JSON keys replaced."""

    def write_edited_save(world_name="maze", **changes):
        path = tmp_path / "edited.npz"
        Agent.create(world_name, seed=1).save(path)
        members = dict(np.load(path))
        for name, change in changes.items():
            if isinstance(change, dict):
                change = np.bytes_(json.dumps(json.loads(members[name].item()) | change))
            members[name] = change
        np.savez(path, **members)
        return path

    return write_edited_save


def test_save_is_readable_with_numpy(tmp_path):
    agent = Agent.create("maze", seed=1, gamma=0.9)
    agent.save(tmp_path / "robot.npz")
    with np.load(tmp_path / "robot.npz", allow_pickle=False) as save:
        assert save["format"] == 3
        assert save["q"].tolist() == agent.q.tolist()
        assert json.loads(save["header"].item())["settings"]["gamma"] == 0.9
        assert "SM....." in save["world"].item().decode()


def test_fixtures_cover_every_released_learner():
    assert {Agent.load(path).entry.name for path in FIXTURE_PATHS} == set(RELEASED_LEARNERS.split())


@pytest.mark.parametrize("path", FIXTURE_PATHS, ids=lambda path: path.stem)
def test_load_preserves_contents_of_released_save(path):
    agent = Agent.load(path)
    with np.load(path) as save:
        header = json.loads(save["header"].item())
        saved_arrays = {
            name: save[name] for name in set(save) - {"format", "header", "world", "history"}
        }
    for name in set(saved_arrays) - CONVERTED_ARRAYS.get(path.stem, set()):
        current_name = name if name in agent.learner.arrays else {"careless": "non_greedy"}[name]
        assert np.array_equal(agent.learner.arrays[current_name], saved_arrays[name])
    assert agent.steps == header["steps"] > 0
    assert header["settings"].items() <= agent.settings.items()


def test_load_preserves_weights_and_moves_of_format_2_save(tmp_path):
    compressed_path = FIXTURE_PATHS[0].parent.with_name("gomoku-format-2.npz.gz")
    (path := tmp_path / "old.npz").write_bytes(gzip.decompress(compressed_path.read_bytes()))
    agent = Agent.load(path)
    assert agent.steps == 358
    assert agent.learner.weights.sum(dtype=float) == pytest.approx(-5.555783526134292)
    assert agent.best_moves([24, 25, 17]) == [27]
    assert agent.best_moves([10, 24, 11, 31, 12]) == [18]


def test_corrupted_save_loads_correctly_or_is_rejected(tmp_path):
    Agent.create("maze", "dyna-q").save(tmp_path / "new.npz")
    counts = count_load_outcomes([*FIXTURE_PATHS, *[tmp_path / "new.npz"] * 6], 150, tmp_path)
    assert set(counts) <= {"refused", "loaded correctly"}
    assert counts["refused"] > 100


def test_load_rejects_newer_format_and_names_version(create_edited_save):
    with pytest.raises(TuirlError, match=r"edited\.npz is in save format 4") as exc_info:
        Agent.load(create_edited_save(format=np.int64(4)))
    assert not isinstance(exc_info.value, CorruptSaveError)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"q": np.zeros((48, 4))}, r"q is float64 \(48, 4\)"),
        ({"q": np.full((49, 4), np.nan)}, "not finite"),
        ({"q": np.array([print], object)}, "q is object"),
        ({"place": np.array([49, 0])}, "place is out of range"),
        ({"place": np.array([-1, 0])}, "place is out of range"),
        ({"clock": np.array([2**63 - 1, 0])}, "clock is out of range"),
        ({"header": {"random_state": [1]}}, "random_state"),
        ({"world": {"kind": "os:system"}}, "kind differs from header"),
        ({"world_name": "tictactoe", "length": np.array([9])}, "length is out of range"),
        ({"world_name": "tictactoe", "length": np.array([2])}, "not a game in progress"),
        ({"world_name": "tictactoe", "world": {"width": 10**6}}, "sides must be"),
    ],
)
def test_load_validates_untrusted_file(create_edited_save, changes, cause):
    with pytest.raises(CorruptSaveError, match=cause):
        Agent.load(create_edited_save(**changes))


@pytest.mark.parametrize(("member", "dtype"), [("q", "<f8"), ("header", "|S1")])
def test_load_rejects_oversized_member_before_allocation(
    create_edited_save, tmp_path, member, dtype
):
    npy_header = io.BytesIO()
    header_fields = {"descr": dtype, "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(npy_header, header_fields)
    with (
        zipfile.ZipFile(create_edited_save()) as valid_archive,
        zipfile.ZipFile(tmp_path / "bomb.npz", "w") as oversized_archive,
    ):
        for name in valid_archive.namelist():
            oversized_archive.writestr(
                name, npy_header.getvalue() if name == f"{member}.npy" else valid_archive.read(name)
            )
    with pytest.raises(CorruptSaveError, match=f"{member} is"):
        Agent.load(tmp_path / "bomb.npz")


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_failed_save_preserves_existing_file(tmp_path, monkeypatch, error):
    def raise_error(_):
        raise error

    agent, path = Agent.create("maze"), tmp_path / "robot.npz"
    agent.save(path)
    original_bytes = path.read_bytes()
    monkeypatch.setattr(os, "fsync", raise_error)
    with pytest.raises((TuirlError, KeyboardInterrupt)):
        agent.save(path)
    assert path.read_bytes() == original_bytes
    assert list(tmp_path.iterdir()) == [path]


def test_packed_save_scales_with_nonzero_count_and_unpacks_with_numpy(tmp_path):
    agent, path = Agent.create("four-in-a-row", seed=1), tmp_path / "rival.npz"
    agent.save(path)
    untrained_size, weights = path.stat().st_size, agent.learner.arrays["weights"]
    weights.flat[:: weights.size // 10_000] = 0.25
    agent.save(path)
    assert untrained_size < 200_000
    assert 40_000 < path.stat().st_size - untrained_size < 120_000
    with np.load(path) as save:  # The manual's example.
        shape, values = save["weights.shape"], save["weights.values"]
        unpacked = np.zeros(shape, values.dtype)
        unpacked.flat[np.flatnonzero(np.unpackbits(save["weights.mask"]))] = values
    assert np.array_equal(unpacked, weights)
    assert np.array_equal(Agent.load(path).learner.arrays["weights"], weights)


@given(st.lists(st.sampled_from([0, 0, 0, -0.0, 1, -7]), min_size=1), st.sampled_from("fdbqH?"))
def test_pack_array_round_trips_exactly(tmp_path, monkeypatch, values, dtype):
    monkeypatch.setattr(npz, "MIN_PACKED_BYTES", 0)
    array = np.array(values, float if dtype in "fd" else int).astype(dtype)
    with (tmp_path / "a.npz").open("wb") as file:
        npz.write_archive(file, npz.pack_array("a", array))
    with npz.open_archive(tmp_path / "a.npz") as reader:
        reader.read_into("a", destination := np.ones_like(array))
        assert reader.read_array("a").tobytes() == destination.tobytes() == array.tobytes()


def test_load_rejects_mask_and_value_count_mismatch(create_edited_save):
    packed = {"visits.shape": np.array([49, 4]), "visits.mask": np.full(25, 255, np.uint8)}
    with pytest.raises(CorruptSaveError, match="a value for each bit"):
        Agent.load(create_edited_save(**packed, **{"visits.values": np.ones(3, np.int64)}))


@pytest.mark.parametrize(
    ("corrupt_agent", "cause"),
    [
        (lambda agent: agent.q.fill(np.inf), "q is not finite"),
        (lambda agent: agent.learner.visits.fill(-1), "visits is out of range"),
        (lambda agent: agent.settings.update(alpha=7), "alpha must be"),
        (lambda agent: setattr(agent, "seconds", -1.0), "seconds"),
    ],
)
def test_save_rejects_invalid_state_without_writing(tmp_path, corrupt_agent, cause):
    agent, path = Agent.create("maze"), tmp_path / "robot.npz"
    agent.save(path)
    original_bytes = path.read_bytes()
    corrupt_agent(agent)
    with pytest.raises(UnsavableError, match=cause):
        agent.save(path)
    assert path.read_bytes() == original_bytes


@pytest.mark.parametrize("failing_read_index", [0, 1, 5, 30])
def test_read_error_is_not_treated_as_corruption(
    repository, save_agent, monkeypatch, failing_read_index
):
    class FailingFileIO(io.FileIO):
        def readinto(self, buffer):
            if next(read_indices) == failing_read_index:
                raise OSError(errno.EIO, "Input/output error")
            return super().readinto(memoryview(buffer)[:200])

    save_agent("Pip", "maze", steps=10)
    save_agent("Pip", "maze", steps=20)
    read_indices = iter(range(10**6))
    with monkeypatch.context() as patch:
        patch.setattr(io, "FileIO", FailingFileIO)
        with pytest.raises(TuirlError, match=r"cannot read .*Input/output"):
            repository.load("Pip")
    assert repository.load("Pip").steps == 20


def test_programming_error_is_not_treated_as_corruption(repository, save_agent, monkeypatch):
    save_agent("Pip", "maze")
    monkeypatch.setattr(TableLearner, "validate_arrays", lambda self: self.typo)
    with pytest.raises(AttributeError):
        repository.load("Pip")
    assert repository.list_names() == ["Pip"]


def test_load_uses_default_for_setting_missing_from_save(repository, save_agent, monkeypatch):
    entry = save_agent("Pip", "maze").entry
    extended_settings = {**entry.settings, "zest": Setting("zest", float, 0.25, "")}
    extended_entries = [dataclasses.replace(entry, settings=extended_settings)]
    monkeypatch.setattr(registry, "LEARNER_ENTRIES", extended_entries)
    assert repository.load("Pip").settings["zest"] == 0.25


def test_unknown_setting_value_is_not_treated_as_corruption(create_edited_save):
    with pytest.raises(TuirlError, match="may need a newer tuirl: unknown start") as exc_info:
        Agent.load(create_edited_save(header={"settings": {"start": "frontier"}}))
    assert not isinstance(exc_info.value, CorruptSaveError)


def test_load_upgrades_format_1_arrays(create_edited_save, monkeypatch):
    visits = Agent.load(create_edited_save()).learner.visits

    def upgrade_arrays(learner_name, saved_arrays):
        return {"q": saved_arrays["old_q"].reshape(49, 4), "visits": visits}

    path = create_edited_save(format=np.int64(1), old_q=np.arange(196.0), visits=np.zeros(2))
    with pytest.raises(CorruptSaveError, match="visits is float64"):
        Agent.load(path)
    monkeypatch.setattr(migrations, "_convert_format_1_arrays", upgrade_arrays)
    assert Agent.load(path).q[1].tolist() == [4, 5, 6, 7]


@pytest.mark.parametrize("version", [1, 2])
def test_load_rejects_save_without_q_table(create_edited_save, version):
    members = dict(np.load(path := create_edited_save(format=np.int64(version))))
    del members["q"]
    np.savez(path, **members)
    with pytest.raises(CorruptSaveError, match="missing: q"):
        Agent.load(path)


def test_save_uses_fullfsync_on_macos(tmp_path, monkeypatch):
    agent, fcntl_commands = Agent.create("maze"), []
    agent_snapshot = create_snapshot(agent)
    fcntl = SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda _, command: fcntl_commands.append(command))
    monkeypatch.setitem(sys.modules, "fcntl", fcntl)
    monkeypatch.setattr(sys, "platform", "darwin")
    agent_snapshot.write(tmp_path / "robot.npz")
    assert fcntl_commands[0] == 51
