"""The save format: one `.npz` of a learner's arrays and three JSON texts.

See docs/reference/saves.md.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, cast

import msgspec
import numpy as np

from tuirl import registry
from tuirl.agents.history import MAX_CURVE_POINTS, CurvePoint
from tuirl.agents.serialization import migrations
from tuirl.agents.serialization.header import SaveHeader, create_header
from tuirl.agents.state import AgentState
from tuirl.array_types import Array
from tuirl.environments.base import Environment, deserialize_environment
from tuirl.errors import MissingRulesError, TuirlError, UsageError
from tuirl.fileio import npz
from tuirl.fileio.atomic_write import write_atomically
from tuirl.registry.user_games import TYPE_NAME as USER_GAME_TYPE
from tuirl.settings import Settings
lazy from tuirl.agents import student
lazy from tuirl.agents.student.hosting import HostingLearner

FORMAT_VERSION = 3
MAX_JSON_BYTES = 32 * 2**20
JSON_MEMBER_TYPES: dict[str, Any] = {
    "header": SaveHeader,
    "world": dict[str, Any],
    "history": Annotated[list[CurvePoint], msgspec.Meta(max_length=MAX_CURVE_POINTS)],
}
OPTIONAL_ARRAYS = ("wrapper_state",)
"""Arrays that a save of any format may omit. They then keep their initial values."""
STUDENT_STATE_MEMBER = "memory"
"""The member that holds a student learner's additional, variable-size tables as bytes."""
ENVIRONMENT_MEMBER_PREFIX = "world."
"""The name prefix of each array in an environment's definition."""


class UnsavableError(TuirlError):
    """The agent's state would fail validation on loading."""


@dataclass(frozen=True)
class Snapshot:
    """A validated copy of an agent's state. Any thread may write it while training continues."""

    header: SaveHeader
    arrays: dict[str, Array]

    @property
    def size_bytes(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())

    def write(self, path: Path, *, backup_path: Path | None = None) -> None:
        with write_atomically(path, backup_path=backup_path) as file:
            npz.write_archive(file, self.arrays)


def create_snapshot(agent: AgentState) -> Snapshot:
    """Return the contents of the save of `agent`, validated with the same checks as on loading."""
    definition = agent.world.to_definition()
    members: dict[str, Array] = {"format": np.array(FORMAT_VERSION, np.int64)}
    for key in [key for key, value in definition.items() if isinstance(value, np.ndarray)]:
        members[ENVIRONMENT_MEMBER_PREFIX + key] = definition.pop(key)
    try:
        with agent.locks.tables:
            header, history = create_header(agent), agent.history
            for name, array in agent.learner.arrays.items():
                members |= npz.pack_array(name, array)
            if agent.is_student:
                members[STUDENT_STATE_MEMBER] = np.frombuffer(
                    _get_student_host(agent).serialize_attributes(), np.uint8
                )
            for name, array in members.items():
                npz.validate_finite(name, array)
            agent.learner.validate_arrays()
        _parse_saved_settings(agent.entry, header.settings)
        for name, value in zip(JSON_MEMBER_TYPES, (header, definition, history), strict=True):
            members[name] = np.array(
                msgspec.json.encode(value, enc_hook=lambda scalar: scalar.item())
            )
            _decode_json_member(name, members[name])
    except ValueError as error:
        raise UnsavableError(f"the save would be unreadable ({error})") from error
    return Snapshot(header, members)


class SaveReader:
    """An open save file. Only the header is read on construction."""

    def __init__(self, contents: npz.ArchiveReader, path: Path) -> None:
        self._archive = contents
        version = np.zeros((), np.int64)
        contents.read_into("format", version)
        self.format_version = int(version)
        _validate_format_version(self.format_version, path)
        self.header_json = _get_json_bytes("header", contents.read_array("header"))
        self.header = decode_header(self.header_json, self.format_version, path)

    def read_environment(self) -> Environment:
        definition = _decode_json_member("world", self._archive.read_array("world"))
        if definition.get("kind") != self.header.environment_type:
            raise ValueError(
                f"world.kind differs from header.environment_type, {self.header.environment_type!r}"
            )
        for name in self._archive.array_names:
            if name.startswith(ENVIRONMENT_MEMBER_PREFIX):
                definition[name.removeprefix(ENVIRONMENT_MEMBER_PREFIX)] = self._archive.read_array(
                    name
                )
        return deserialize_environment(definition)

    def read_history(self) -> list[CurvePoint]:
        points: list[CurvePoint] = _decode_json_member(
            "history", self._archive.read_array("history")
        )
        return points

    def read_student_state(self) -> bytes:
        return self._archive.read_array(STUDENT_STATE_MEMBER).tobytes()

    def restore_agent(self, agent: AgentState) -> None:
        """Load the saved state into `agent`, an untrained agent with the same environment and
        learner.
        """
        header, learner = self.header, agent.learner
        if self.format_version == 1:
            saved_arrays = {
                name: self._archive.read_array(name)
                for name in self._archive.array_names
                if name not in ("format", *JSON_MEMBER_TYPES)
            }
            migrations.restore_format_1_arrays(agent.entry.name, learner.arrays, saved_arrays)
        else:
            for name, array in learner.arrays.items():
                if name in OPTIONAL_ARRAYS and not self._archive.has_array(name):
                    continue
                if self.format_version >= migrations.MIN_FORMAT_BY_ARRAY.get(name, 0):
                    self._archive.read_into(name, array)
        try:
            learner.validate_arrays()
        except ValueError as error:
            if header.environment_type != USER_GAME_TYPE:
                raise
            # Not corruption, which would move the save: an edit can be too rare for the digest.
            raise TuirlError(
                f"the save does not fit the present rules of {header.world}: {error}"
            ) from error
        if max(header.random_state[:4]) >= 2**64 or max(header.random_state[4:]) >= 2**32:
            raise ValueError("random_state is out of range")
        learner.rng.bit_generator.state = {
            "bit_generator": "SFC64",
            "state": {"state": np.array(header.random_state[:4], np.uint64)},
            "has_uint32": int(bool(header.random_state[4])),
            "uinteger": header.random_state[5],
        }
        agent.id, agent.seconds, agent.history = header.id, header.seconds, self.read_history()
        agent.latest_summary, agent.legacy_record, agent.run_log = (
            header.evaluation,
            header.legacy_record,
            header.run,
        )
        agent.learned_entry_ids = header.learned_entry_ids


def decode_header(header_json: bytes, format_version: int, path: Path) -> SaveHeader:
    """Return the migrated header of the save at `path`. Malformed data raises ValueError."""
    _validate_format_version(format_version, path)
    header: SaveHeader = _decode_json("header", header_json)
    migrations.migrate_header(header, header_json, format_version)
    is_known_learner = header.student or header.learner in registry.LEARNERS
    if not is_known_learner or header.environment_type not in registry.ENVIRONMENT_TYPES:
        raise TuirlError(
            f"{path.name} needs a newer tuirl, for learner {header.learner!r} in a world of "
            f"kind {header.environment_type!r}"
        )
    return header


def _validate_format_version(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise TuirlError(
            f"{path.name} is in save format {version}, from a newer tuirl; this one reads "
            f"up to format {FORMAT_VERSION}, so upgrade it"
        )
    if version < 1:
        raise ValueError(f"format must be at least 1, not {version}")


@contextmanager
def open_save(path: Path) -> Iterator[SaveReader]:
    with npz.open_archive(path) as contents, npz.wrap_corruption_errors(path):
        yield SaveReader(contents, path)


def read_header(path: Path) -> SaveHeader:
    with open_save(path) as save:
        return save.header


def load_agent[A: AgentState](
    path: Path,
    agent_factory: Callable[[Environment, registry.LearnerEntry, Settings, int | None], A],
    code: object = None,
    world: Environment | None = None,
) -> A:
    """Load the agent at `path`, validating all of the file's contents before use.

    `code` is a student's class or file, and `world` the loaded rules of a user's game. An error
    from `agent_factory` is never reported as corruption.
    """
    with npz.open_archive(path) as contents:
        with npz.wrap_corruption_errors(path):
            save = SaveReader(contents, path)
            header, environment = save.header, save.read_environment()
        environment = _resolve_world(path, environment, world, header.seed)
        entry = _resolve_learner_entry(header, environment, code)
        try:
            settings = _parse_saved_settings(entry, header.settings)
        except UsageError as error:
            reason = f"does not suit {entry.name}" if code else "may need a newer tuirl"
            raise TuirlError(f"{path.name} {reason}: {error}") from error
        agent = agent_factory(environment, entry, settings, header.seed)
        with npz.wrap_corruption_errors(path):
            save.restore_agent(agent)
            student_state = save.read_student_state() if header.student else None
    if student_state is not None:
        _get_student_host(agent).restore_attributes(student_state)
    return agent


def _resolve_world(
    path: Path, saved: Environment, requested: Environment | None, seed: int | None
) -> Environment:
    """Return `requested`, which must equal `saved`, or else `saved`, unless that needs code."""
    if requested is None:
        if saved.type_name == USER_GAME_TYPE:
            raise MissingRulesError(saved.name)
        return saved
    if saved not in (requested, requested.resolve_for_seed(seed)):
        raise UsageError(
            f"{path.name} plays {saved.name}, not {requested.name}, whose rules are different"
        )
    return requested if saved.type_name == USER_GAME_TYPE else saved


def _resolve_learner_entry(
    header: SaveHeader, environment: Environment, code: object
) -> registry.LearnerEntry:
    if not header.student:
        if code not in (None, header.learner):
            raise UsageError(f"the agent's learner is fixed as {header.learner}, not {code}")
        return registry.find_learner(header.learner, environment.family, environment.name)
    if code is None:
        return student.create_entry_without_code(
            header.learner, header.settings, environment.family
        )
    if not student.is_student_spec(code):
        raise UsageError(f"the agent's learner is fixed as {header.learner}, not {code}")
    return student.create_student_entry(code, environment.family)


def _get_student_host(agent: AgentState) -> HostingLearner[Any]:
    return cast("HostingLearner[Any]", agent.learner)


def _parse_saved_settings(entry: registry.LearnerEntry, saved_settings: Settings) -> Settings:
    """Parse `saved_settings`.

    A setting newer than the save takes its declared default, which is the value that the save was
    trained with.
    """
    return {
        name: setting.parse(saved_settings.get(name, setting.default))
        for name, setting in entry.settings.items()
    }


def _decode_json_member(name: str, member: Array) -> Any:
    return _decode_json(name, _get_json_bytes(name, member))


def _get_json_bytes(name: str, member: Array) -> bytes:
    if member.dtype.kind != "S" or member.shape or member.nbytes > MAX_JSON_BYTES:
        raise ValueError(f"{name} must be a string of at most {MAX_JSON_BYTES >> 20} MB")
    return cast(bytes, member.item())


def _decode_json(name: str, data: bytes) -> Any:
    try:
        return msgspec.json.decode(data, type=JSON_MEMBER_TYPES[name])
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"{name}: {error}") from error
