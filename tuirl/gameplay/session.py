"""An agent opened by a screen, with its save lock and periodic checkpoints."""

import math
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from tuirl.agents.agent import Agent
from tuirl.agents.serialization.savefile import Snapshot, create_snapshot
from tuirl.environments.base import Environment
from tuirl.errors import TuirlError
from tuirl.fileio.filesystem import wrap_os_errors
from tuirl.gameplay.profile.backlog import acknowledge_save
from tuirl.gameplay.profile.player import PlayerProfile, get_display_name
from tuirl.gameplay.profile.store import Role
from tuirl.repository.locks import PURPOSE_PLAYING, AgentLockedError
from tuirl.repository.repository import SaveLock
from tuirl.training.checkpoints import compute_checkpoint_interval

EVALUATION_INTERVAL_SECONDS = 0.5


class Session:
    """An open agent. Use it from one thread at a time; saves are written on a background thread."""

    scratch_purpose: str | None = None
    """The `ScratchKey.purpose` if the agent is a scratch copy, otherwise None."""

    def __init__(
        self,
        player: PlayerProfile,
        agent: Agent,
        save_name: str,
        save_lock: SaveLock | None,
        notice: str = "",
    ) -> None:
        self.player, self.repository, self.store = player, player.repository, player.store
        self.agent = agent
        self.environment: Environment = agent.world
        """The environment being played: the agent's, unless the game moves it between
        environments.
        """
        self.save_name = save_name
        self.role = self.store.get_roles().get(agent.id)
        self.save_lock = save_lock
        """None if the agent is not saved."""
        self.notice = notice
        """A message about the agent for the screen to show, such as that it is a copy."""
        self.followed_mtime: float | None = None
        """The modification time of the loaded checkpoint, if another process holds the lock."""
        self._saved_fingerprint: object = self._get_fingerprint()
        self._is_persisted = bool(save_lock and save_lock.has_save)
        self._size_bytes = agent.learner.size_bytes
        self._saved_at, self._evaluated_at = time.monotonic(), -math.inf
        self._write_executor = ThreadPoolExecutor(1)
        self._write_future: Future[None] | None = None

    @classmethod
    def create(
        cls, player: PlayerProfile, agent: Agent, name: str | Role, notice: str = ""
    ) -> Session:
        """Open a session for `agent` under an unused name.

        The first update or game creates its file.
        """
        role = name if isinstance(name, Role) else None
        requested_name = name if isinstance(name, str) else name.rival
        if role and player.repository.is_name_in_use(requested_name):
            requested_name = f"{requested_name} ({agent.world.title})"
        try:
            save_lock = player.repository.acquire_unique_lock(requested_name, PURPOSE_PLAYING)
            session = cls(player, agent, save_lock.name, save_lock, notice)
        except TuirlError as error:
            session = cls(player, agent, requested_name, None, f"Nothing will be saved: {error}.")
        session.role = role
        return session

    @classmethod
    def load(cls, player: PlayerProfile, name: str, learner: Any = None) -> Session:
        """Open the saved agent `name`. `learner` is a student's file, if any.

        Raises `AgentLockedError` if another process holds the save lock.
        """
        repository, name = player.repository, player.repository.resolve_name(name)
        try:
            save_lock, notice = repository.acquire_lock(name, PURPOSE_PLAYING), ""
        except AgentLockedError:
            raise
        except TuirlError as error:
            save_lock, notice = None, f"Nothing will be saved: {error}."
        try:
            agent = save_lock.load(learner) if save_lock else repository.load(name, learner)
            saved_id, agent.id = agent.id, player.resolve_agent_id(name, agent.id)
            session = cls(player, agent, name, save_lock, notice)
            if agent.id != saved_id:  # A duplicate file: its first game writes the new id to it.
                agent.legacy_record, session._is_persisted = None, False
        except BaseException:
            if save_lock:
                save_lock.release()
            raise
        return session

    @classmethod
    def follow(cls, player: PlayerProfile, save_name: str, learner: Any = None) -> Session:
        """Open the latest checkpoint of `save_name`, whose lock another process holds."""
        with wrap_os_errors(f"read {save_name}"):
            mtime = player.repository.get_path(save_name).stat().st_mtime
        agent = player.repository.load(save_name, learner)
        agent.id = player.resolve_agent_id(save_name, agent.id)
        session = cls(player, agent, save_name, None)
        session.followed_mtime = mtime
        return session

    @property
    def is_following(self) -> bool:
        """Whether another process writes the save, so that games reach it through the backlog."""
        return self.followed_mtime is not None

    @property
    def is_lock_requested(self) -> bool:
        return bool(
            self.save_lock
            and self._is_persisted
            and self.save_lock.repository.is_lock_requested(self.save_lock.name)
        )

    def release_lock(self) -> None:
        """Save the agent and release its lock in the background, and follow the save instead."""
        assert self.save_lock
        self.save()
        self._write_executor.submit(self.save_lock.release)
        self.save_lock, self.followed_mtime = None, time.time()

    def is_outdated(self, tolerance_seconds: float = 0.0) -> bool:
        """Return whether reopening would give the lock, or a checkpoint newer by
        `tolerance_seconds`.
        """
        if self.followed_mtime is None:
            return False
        try:
            mtime = self.repository.get_path(self.save_name).stat().st_mtime
            return mtime > self.followed_mtime + tolerance_seconds or not (
                self.repository.get_lock_owner(self.save_name)
                or self.repository.is_lock_requested(self.save_name)
            )
        except OSError, TuirlError:  # Renamed or deleted: keep the loaded checkpoint.
            return False

    @property
    def name(self) -> str:
        """The agent's display name."""
        return get_display_name(self.save_name, self.role)

    def find_source_name(self) -> str | None:
        """Return the name of the listed agent that this session's agent is or derives from."""
        return self.save_name

    def find_owner_id(self) -> str | None:
        """Return the owner id for scratch copies of the agent, or None if it is not saved."""
        is_listed = any(info.header.id == self.agent.id for info in self.player.list_agents())
        return self.agent.id if is_listed else None

    def set_environment(self, environment: Environment) -> Session:
        """Set the environment to play in, and return `self`.

        If `environment` has the same name as the agent's, the agent's is used: one generated per
        seed differs from the one that its name opens.
        """
        self.environment = (
            self.agent.world if environment.name == self.agent.world.name else environment
        )
        return self

    def replace_agent(self, agent: Agent) -> None:
        """Replace the session's agent with `agent`, keeping the save name and id."""
        agent.id, self.agent, self.environment = self.agent.id, agent, agent.world
        self._saved_fingerprint = None

    def ensure_saved(self) -> None:
        """Create the agent's file if it has none, even if untrained, because a game log refers to
        it.
        """
        if not self._is_persisted:
            self.save(force=True)

    def checkpoint_if_due(self) -> None:
        """Evaluate and save the agent if their intervals have elapsed.

        Call often during training.
        """
        now = time.monotonic()
        if now - self._evaluated_at > EVALUATION_INTERVAL_SECONDS and self.agent.evaluator.is_fast:
            self._evaluated_at = now
            self.agent.get_or_compute_summary()
        if now - self._saved_at > compute_checkpoint_interval(self._size_bytes):
            self.save()

    def save(self, *, force: bool = False) -> None:
        """Take a snapshot now, and write it in the background."""
        if self.save_lock and (agent_snapshot := self._take_snapshot(force)):
            if self._write_future:
                # The newer snapshot replaces a write not yet started.
                self._write_future.cancel()
            self._write_future = self._write_executor.submit(
                self._write_snapshot, self.save_lock, agent_snapshot
            )

    def close(self) -> None:
        """Save the agent, wait for the write, and release the save lock. Idempotent."""
        self._write_executor.shutdown()
        if save_lock := self.save_lock:
            self.save_lock = None
            with save_lock:
                if agent_snapshot := self._take_snapshot(
                    force=self._is_persisted and not save_lock.has_save
                ):
                    try:
                        save_lock.save_with_fallback(agent_snapshot)
                    except TuirlError as error:
                        self.repository.notify(f"{self.save_name} is not saved: {error}")
                    else:
                        acknowledge_save(self.store, agent_snapshot.header)

    def load_newer_checkpoint(self) -> Agent | None:
        """Return the followed agent's checkpoint if its file has changed, otherwise None."""
        try:
            mtime = self.repository.get_path(self.save_name).stat().st_mtime
            if mtime == self.followed_mtime:
                return None
            self.followed_mtime = mtime
            return self.repository.load(self.save_name)
        except OSError, TuirlError:  # Renamed or deleted: keep the loaded checkpoint.
            return None

    def _take_snapshot(self, force: bool) -> Snapshot | None:
        self._saved_at = time.monotonic()
        if not force and self._get_fingerprint() == self._saved_fingerprint:
            return None
        if self.role and not self._is_persisted:
            self.store.set_role(self.agent.id, self.role)
        self._saved_fingerprint, self._is_persisted = self._get_fingerprint(), True
        try:
            if self.agent.evaluator.is_fast:
                self.agent.get_or_compute_summary()
            agent_snapshot = create_snapshot(self.agent)
        except TuirlError as error:
            self.repository.notify(f"{self.save_name} is not saved: {error}")
            return None
        self._size_bytes = agent_snapshot.size_bytes
        return agent_snapshot

    def _write_snapshot(self, save_lock: SaveLock, agent_snapshot: Snapshot) -> None:
        try:
            save_lock.save(agent_snapshot)
        except TuirlError as error:
            self._saved_fingerprint = None  # Make the next save retry.
            self.repository.notify(f"{self.save_name} is not saved yet: {error}")
        else:
            acknowledge_save(self.store, agent_snapshot.header)

    def _get_fingerprint(self) -> object:
        agent = self.agent
        return agent.steps, agent.episodes, dict(agent.settings), agent.learned_entry_ids
