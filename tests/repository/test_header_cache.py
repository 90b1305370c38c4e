import os

import pytest

from tuirl.agents.serialization import savefile
from tuirl.repository import header_cache
from tuirl.repository.repository import AgentRepository


@pytest.fixture
def list_step_counts(saves_directory, save_agent, tmp_path, monkeypatch):
    """Save Ada and Pip with old timestamps, and return a function that lists them anew.

    It returns their step counts and the names of the files that it opened.
    """
    monkeypatch.setenv("TUIRL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(header_cache, "MIN_PERSISTED_MISS_COUNT", 2)
    for name in ("Ada", "Pip"):
        save_agent(name, "two-doors", steps=10)
        os.utime(saves_directory / f"{name}.npz", (1e9, 1e9))
    open_save, opened_names = savefile.open_save, []
    monkeypatch.setattr(
        savefile, "open_save", lambda path: opened_names.append(path.stem) or open_save(path)
    )

    def list_agents():
        opened_names.clear()
        entries = AgentRepository(saves_directory).list_agents().entries
        return {entry.name: entry.header.steps for entry in entries}, opened_names

    assert list_agents() == ({"Ada": 10, "Pip": 10}, ["Ada", "Pip"])
    return list_agents


def test_listing_opens_only_changed_saves(list_step_counts, save_agent, saves_directory):
    assert list_step_counts() == ({"Ada": 10, "Pip": 10}, [])
    save_agent("Pip", "two-doors", steps=20)
    os.utime(saves_directory / "Pip.npz", (1e9, 1e9))
    assert list_step_counts() == ({"Ada": 10, "Pip": 20}, ["Pip"])


def test_save_that_is_corrupted_in_place_is_not_listed(list_step_counts, saves_directory):
    path = saves_directory / "Ada.npz"
    path.write_bytes(bytes(path.stat().st_size))
    assert list_step_counts()[0] == {"Pip": 10}


def test_recently_modified_save_is_not_cached(list_step_counts, saves_directory, monkeypatch):
    monkeypatch.setattr(header_cache, "MIN_FILE_AGE_SECONDS", 3600)
    for path in saves_directory.glob("*.npz"):
        path.touch()
    assert [list_step_counts()[1].copy() for _ in range(2)] == [["Ada", "Pip"]] * 2


def test_corrupt_cache_file_is_replaced(list_step_counts, tmp_path):
    [path] = (tmp_path / "cache").glob("*.headers")
    path.write_bytes(path.read_bytes()[:-1])
    assert list_step_counts() == ({"Ada": 10, "Pip": 10}, ["Ada", "Pip"])
    assert list_step_counts()[1] == []
