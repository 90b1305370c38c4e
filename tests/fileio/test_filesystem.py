"""Test that an unreadable path is never treated as a missing one.

Permissions do not restrict root, so the failures are symbolic link loops and injected errors.
"""

import errno
import os
import sys

import pytest

from tuirl.agents.serialization.migrations import migrate_mazes
from tuirl.agents.serialization.savefile import create_snapshot
from tuirl.errors import TuirlError
from tuirl.fileio.filesystem import is_directory, is_regular_file, list_directory, path_exists
from tuirl.repository import operations


def read_files(directory):
    """Return the contents of every file under `directory`, except the locks."""
    files = (path for path in directory.rglob("*") if path.parent.name != ".locks")
    return {path: path.read_bytes() for path in files if path.is_file()}


def inject_error(monkeypatch, function_name, failing_path, error_number):
    """Make `os.<function_name>` raise for `failing_path`."""
    original = getattr(os, function_name)

    def call_or_fail(path, *arguments, **options):
        if os.path.normpath(str(path)) == str(failing_path):
            raise OSError(error_number, os.strerror(error_number), str(path))
        return original(path, *arguments, **options)

    monkeypatch.setattr(os, function_name, call_or_fail)


@pytest.fixture
def agent_with_backup(save_agent):
    save_agent("Pip")
    return save_agent("Pip", steps=10)


@pytest.mark.parametrize("function", [path_exists, is_regular_file, is_directory, list_directory])
def test_path_checks_report_absence_only_for_missing_path(function, tmp_path):
    (tmp_path / "file").touch()
    invalid_names = () if function is list_directory else ("x" * 5000, "null\0")
    for name in ("missing", "file/child", *invalid_names):
        assert not function(tmp_path / name)
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(TuirlError, match=r"cannot read .*loop: Too many levels"):
        function(tmp_path / "loop")


@pytest.mark.parametrize(
    "command",
    ["", "play tictactoe", "watch maze", "agents", "agents restore", "status", "games", "eval Pip"],
)
def test_cli_reports_unreadable_saves_directory_in_one_line(
    command, run_cli, saves_directory, monkeypatch
):
    saves_directory.symlink_to(saves_directory.name)
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("tuirl.ui.launch.launch_app", lambda app: pytest.fail("a screen opened"))
    result = run_cli(command)
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.startswith(f"tuirl: cannot read {saves_directory}")
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize("command", ["solve", "check", "match random"])
def test_cli_reports_read_error_for_unreadable_input_file(command, run_cli, tmp_path):
    (path := tmp_path / "input.py").symlink_to("input.py")
    result = run_cli(f"{command} {path}")
    assert result.exit_code == 1
    assert result.stderr.startswith(f"tuirl: cannot read {path}: Too many levels")


def test_restore_reports_read_error_for_unreadable_trash(
    agent_with_backup, repository, run_cli, monkeypatch
):
    operations.delete_agent(repository, "Pip")
    inject_error(monkeypatch, "listdir", repository.directory / "trash", errno.EACCES)
    result = run_cli("agents restore")
    assert result.exit_code == 1
    assert result.stderr.endswith("trash: Permission denied\n")


def test_save_preserves_backup_when_stat_fails(
    agent_with_backup, repository, saves_directory, monkeypatch
):
    expected = read_files(saves_directory)
    with repository.acquire_lock("Pip", "testing") as save_lock, monkeypatch.context() as patch:
        inject_error(patch, "stat", save_lock.path, errno.EIO)
        with pytest.raises(TuirlError, match="Input/output error"):
            save_lock.save(create_snapshot(agent_with_backup))
    assert read_files(saves_directory) == expected


@pytest.mark.parametrize("command", ["agents delete Pip", "agents rename Pip Moss"])
def test_delete_and_rename_change_nothing_when_backup_stat_fails(
    command, agent_with_backup, run_cli, saves_directory, monkeypatch
):
    expected = read_files(saves_directory)
    with monkeypatch.context() as patch:
        inject_error(patch, "stat", saves_directory / "previous" / "Pip.npz", errno.EIO)
        assert run_cli(command).exit_code == 1
    assert read_files(saves_directory) == expected


def test_migrate_mazes_retries_after_read_error(saves_directory, monkeypatch):
    (path := saves_directory / "mazes" / "old.txt").parent.mkdir(parents=True)
    path.write_text("S#G\n")
    with monkeypatch.context() as patch:
        inject_error(patch, "listdir", path.parent, errno.EACCES)
        migrate_mazes(saves_directory)
    assert path.read_text() == "S#G\n"
    migrate_mazes(saves_directory)
    assert path.read_text() == "SMG\n"
