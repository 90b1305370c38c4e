"""Copy, rename, delete, restore and import agents. No operation overwrites an agent."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tuirl.agents.agent import Agent
from tuirl.agents.serialization.savefile import create_snapshot, read_header
from tuirl.agents.state import generate_agent_id
from tuirl.errors import TuirlError, UsageError, create_unknown_name_error
from tuirl.fileio.atomic_write import move_file
from tuirl.fileio.filesystem import list_directory, path_exists, wrap_os_errors
from tuirl.repository import names
from tuirl.repository.locks import PURPOSE_FILE_OPERATION
from tuirl.repository.repository import (
    PREVIOUS_DIRECTORY,
    TRASH_DIRECTORY,
    AgentRepository,
    SaveLock,
)
lazy from tuirl.interchange.table_file import is_table_file


class DeletedAgent(NamedTuple):
    name: str
    deleted_at: float
    path: Path


def copy_agent(repository: AgentRepository, name: str, new_name: str | None = None) -> str:
    agent = repository.load(name)
    _reset_identity(agent)
    agent.run_log = None
    return add_agent(repository, agent, new_name, f"{repository.resolve_name(name)} copy")


def import_save(repository: AgentRepository, path: Path, new_name: str | None = None) -> str:
    if is_table_file(path):
        raise UsageError(
            f"{path.name} is a table and not a save, so name its world: "
            f"tuirl agents import {path.name} NAME --world WORLD"
        )
    agent = repository.load_file(path)
    if agent.id in _list_agent_ids(repository):
        _reset_identity(agent)
    agent.run_log = None
    return add_agent(repository, agent, new_name, path.stem)


def rename_agent(repository: AgentRepository, name: str, new_name: str) -> str:
    new_name = names.validate_name(new_name)
    with repository.acquire_lock(
        repository.resolve_name(name), PURPOSE_FILE_OPERATION
    ) as source_lock:
        if repository.find_name(new_name) == source_lock.name:  # Only the letter case changes.
            _move_saves(source_lock, repository, new_name)
        else:
            with _lock_unused_name(repository, new_name) as target_lock:
                _move_saves(source_lock, repository, target_lock.name)
    return new_name


def delete_agent(repository: AgentRepository, name: str) -> str:
    """Move agent `name` to the trash directory, from which `restore_agent` can restore it."""
    with repository.acquire_lock(
        repository.resolve_name(name), PURPOSE_FILE_OPERATION
    ) as save_lock:
        has_backup = path_exists(save_lock.backup_path)
        trash_path = repository.move_to_subdirectory(
            save_lock.path, TRASH_DIRECTORY, save_lock.name
        )
        if has_backup:
            with wrap_os_errors(f"move {save_lock.backup_path}"):
                move_file(save_lock.backup_path, trash_path.with_suffix(f".{PREVIOUS_DIRECTORY}"))
    return save_lock.name


def list_deleted_agents(repository: AgentRepository) -> list[DeletedAgent]:
    """Return the agents in the trash directory, most recently deleted first."""
    deleted_agents = []
    for path in list_directory(repository.directory / TRASH_DIRECTORY, ".npz"):
        name, _, timestamp = path.stem.rpartition(".")
        if timestamp.isdecimal() and not name.startswith("."):
            deleted_agents.append(DeletedAgent(name, int(timestamp) / 1e9, path))
    return sorted(deleted_agents, key=lambda deleted: deleted.deleted_at, reverse=True)


def empty_trash(repository: AgentRepository) -> tuple[int, int]:
    """Permanently remove the deleted agents, and return their count and total size in bytes."""
    deleted_agents, freed_bytes = list_deleted_agents(repository), 0
    for deleted in deleted_agents:
        for path in (deleted.path.with_suffix(f".{PREVIOUS_DIRECTORY}"), deleted.path):
            with wrap_os_errors(f"remove {path}"), suppress(FileNotFoundError):
                size = path.stat().st_size
                path.unlink()
                freed_bytes += size
    return len(deleted_agents), freed_bytes


def restore_agent(
    repository: AgentRepository, name: str | None = None, new_name: str | None = None
) -> str:
    """Restore the most recently deleted agent, or the most recent one called `name`."""
    deleted_agents = list_deleted_agents(repository)
    if not deleted_agents:
        raise UsageError("there is no deleted agent to restore")
    for deleted in deleted_agents:
        if name is None or names.normalize_name(deleted.name) == names.normalize_name(name):
            return restore_deleted_agent(repository, deleted, new_name)
    raise create_unknown_name_error(
        "deleted agent", name, dict.fromkeys(deleted.name for deleted in deleted_agents)
    )


def restore_deleted_agent(
    repository: AgentRepository, deleted: DeletedAgent, new_name: str | None = None
) -> str:
    with (
        _lock_new_name(repository, new_name, deleted.name) as save_lock,
        wrap_os_errors(f"move {deleted.path}"),
    ):
        backup_path = deleted.path.with_suffix(f".{PREVIOUS_DIRECTORY}")
        has_backup = path_exists(backup_path)
        move_file(deleted.path, save_lock.path)
        if has_backup:
            move_file(backup_path, save_lock.backup_path)
        # A corrupt save is restored too; loading recovers it.
        with suppress(TuirlError):
            # An export has the same id.
            if _list_agent_ids(repository).count(read_header(save_lock.path).id) > 1:
                _reset_identity(agent := save_lock.load())
                save_lock.save(create_snapshot(agent))
    return save_lock.name


def _list_agent_ids(repository: AgentRepository) -> list[str]:
    return [entry.header.id for entry in repository.list_agents().entries]


def _reset_identity(agent: Agent) -> None:
    """Give `agent` a new id and clear its game record, which belongs to the original."""
    agent.id, agent.legacy_record = generate_agent_id(), None


def add_agent(
    repository: AgentRepository, agent: Agent, name: str | None, default_name: str
) -> str:
    """Save `agent` under the unused `name`, or a unique form of `default_name` if `name` is
    None.
    """
    with _lock_new_name(repository, name, default_name) as save_lock:
        save_lock.save(create_snapshot(agent))
    return save_lock.name


def _lock_new_name(repository: AgentRepository, name: str | None, default_name: str) -> SaveLock:
    """Lock `name`, which must be unused, or a unique form of `default_name` if `name` is None."""
    return (
        repository.acquire_unique_lock(default_name, PURPOSE_FILE_OPERATION)
        if name is None
        else _lock_unused_name(repository, name)
    )


def _lock_unused_name(repository: AgentRepository, name: str) -> SaveLock:
    save_lock = repository.acquire_lock(name, PURPOSE_FILE_OPERATION)
    if save_lock.has_save:
        save_lock.release()
        raise UsageError(f"there is already an agent named {save_lock.name!r}")
    return save_lock


def _move_saves(source_lock: SaveLock, repository: AgentRepository, new_name: str) -> None:
    with wrap_os_errors(f"rename {source_lock.path}"):
        has_backup = path_exists(source_lock.backup_path)
        move_file(source_lock.path, repository.get_path(new_name))
        if has_backup:
            move_file(source_lock.backup_path, repository.get_path(new_name, PREVIOUS_DIRECTORY))
