import os
import shutil
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuirl import TuirlError, UsageError
from tuirl.agents.serialization.savefile import create_snapshot
from tuirl.repository import names, operations
from tuirl.repository.locks import PURPOSE_TRAINING, AgentLockedError

RELEASED_SAVES_DIRECTORY = Path(__file__).parent.parent / "fixtures" / "save-directory"
"""Written by 0.1: Pip, with a record and an interrupted run; Twin, its copy; Gone, deleted."""


def test_load_quarantines_corrupt_save_and_restores_backup(repository, save_agent):
    save_agent("Pip", steps=10)
    save_agent("Pip", steps=20)
    repository.get_path("Pip").write_bytes(b"noise")
    assert repository.load("pip").steps == 10
    assert [path.read_bytes() for path in (repository.directory / "damaged").iterdir()] == [
        b"noise"
    ]
    assert "previous save" in repository.messages[0]


def test_list_agents_reports_unreadable_files_and_lists_others(repository, save_agent):
    save_agent("Pip")
    repository.get_path("Junk").write_bytes(b"")
    repository.get_path("Directory").mkdir()
    listing = repository.list_agents()
    assert [entry.name for entry in listing.entries] == ["Pip"]
    assert set(listing.errors) == {"Junk", "Directory"}


def test_lock_error_names_current_owner(repository, save_agent):
    save_agent("Pip")
    with repository.acquire_lock("Pip", PURPOSE_TRAINING):
        assert repository.read_entry("Pip").is_training
        for write_operation in (
            repository.acquire_lock,
            lambda name, _: operations.delete_agent(repository, name),
        ):
            with pytest.raises(AgentLockedError, match=rf"training \(process {os.getpid()}\)"):
                write_operation("PIP", PURPOSE_TRAINING)
    assert not repository.read_entry("Pip").is_training


@pytest.mark.parametrize("name", ["../x", "a/b", "a\\b", "..", "", " ", "NUL", "a\nb", "x" * 51])
def test_acquire_lock_rejects_unsafe_name(repository, name):
    with pytest.raises(UsageError):
        repository.acquire_lock(name, PURPOSE_TRAINING)


@given(st.text(max_size=80))
def test_sanitize_name_returns_valid_name_for_any_text(text):
    name = names.sanitize_name(text, " 2")
    assert names.validate_name(name) == name


def test_names_match_across_case_and_unicode_normalization(repository, save_agent):
    save_agent("Zoë [b]")
    save_agent("Pip")
    for equivalent_name in ("ZOË [B]", unicodedata.normalize("NFD", "Zoë [b]")):
        assert repository.find_name(equivalent_name) == "Zoë [b]"
        for operation in (operations.rename_agent, operations.copy_agent):
            with pytest.raises(UsageError, match="already an agent"):
                operation(repository, "Pip", equivalent_name)
    operations.rename_agent(repository, "pip", "PIP")
    assert repository.list_names() == ["PIP", "Zoë [b]"]


def test_restore_does_not_overwrite_agent_with_same_name(repository, save_agent):
    save_agent("Pip", steps=10)
    operations.delete_agent(repository, "Pip")
    assert repository.list_names() == []
    save_agent("Pip", steps=20)
    assert operations.restore_agent(repository) == "Pip 2"
    assert [repository.load(name).steps for name in repository.list_names()] == [20, 10]


def test_rename_moves_backup(repository, save_agent):
    save_agent("Pip", steps=10)
    save_agent("Pip", steps=20)
    operations.rename_agent(repository, "Pip", "Moss")
    repository.get_path("Moss").write_bytes(b"")
    assert repository.load("Moss").steps == 10


def test_import_of_corrupt_file_changes_nothing(repository, tmp_path):
    (corrupt_path := tmp_path / "junk.npz").write_text("junk")
    with pytest.raises(TuirlError, match=r"junk\.npz is damaged or not a save"):
        operations.import_save(repository, corrupt_path)
    assert (repository.list_names(), corrupt_path.read_text()) == ([], "junk")


def get_agent_ids(repository):
    return {entry.name: entry.header.id for entry in repository.list_agents().entries}


def test_agent_id_changes_only_when_duplicated(repository, save_agent, tmp_path):
    agent = save_agent("Pip")
    agent.save(export_path := tmp_path / "gift.npz")
    operations.rename_agent(repository, "Pip", "Moss")
    operations.delete_agent(repository, "Moss")
    operations.restore_agent(repository)
    operations.copy_agent(repository, "Moss", "Copy")
    operations.import_save(repository, export_path, "Second")
    assert get_agent_ids(repository)["Moss"] == agent.id != agent.copy().id
    assert len(set(get_agent_ids(repository).values())) == 3
    operations.delete_agent(repository, "Moss")
    operations.import_save(repository, export_path, "Back")
    operations.restore_agent(repository)
    assert get_agent_ids(repository)["Back"] == agent.id
    assert len(set(get_agent_ids(repository).values())) == 4


def test_resume_preserves_ids_and_records_of_released_saves(repository, saves_directory, run_cli):
    shutil.copytree(RELEASED_SAVES_DIRECTORY, saves_directory)
    assert operations.restore_agent(repository) == "Gone"
    original_ids, record = (
        get_agent_ids(repository),
        repository.read_entry("Pip").header.legacy_record,
    )
    assert len(set(original_ids.values())) == 3
    assert (record.won, record.lost, record.bests) == (2, 1, {"stars": 2})
    assert run_cli("status --json").json["runs"][0]["strength"].startswith("return")
    assert run_cli("resume --json").json["steps"] == 2300
    assert (get_agent_ids(repository), repository.read_entry("Pip").header.legacy_record) == (
        original_ids,
        record,
    )
    assert (
        repository.read_entry(operations.copy_agent(repository, "Pip")).header.legacy_record is None
    )


def test_import_accepts_released_save(repository):
    assert operations.import_save(repository, RELEASED_SAVES_DIRECTORY / "Twin.npz") == "Twin"
    assert repository.load("Twin").steps == 1000


def test_save_recreates_removed_directory_and_lock(repository, save_agent, saves_directory):
    agent = save_agent("Pip", steps=10)
    with repository.acquire_lock("Pip", PURPOSE_TRAINING) as save_lock:
        shutil.rmtree(saves_directory)
        assert save_lock.describe_last_save() == "there is no earlier save"
        save_lock.save(create_snapshot(agent))
        assert repository.read_entry("Pip").is_training
    assert repository.load("Pip").steps == 10


def test_listing_ignores_appledouble_files(repository, save_agent):
    save_agent("Pip")
    operations.delete_agent(repository, "Pip")
    repository.get_path("._Pip").write_bytes(b"\0\5\26\7")
    repository.get_path("._Pip.99", "trash").write_bytes(b"\0\5\26\7")
    assert (
        repository.list_names(),
        [deleted.name for deleted in operations.list_deleted_agents(repository)],
    ) == ([], ["Pip"])
