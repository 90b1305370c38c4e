"""Checkpoints of a training run: their interval, the disk space check, and the saves at the start,
periodically and on any termination.
"""

import shutil
import time

from tuirl.agents.history import RunLog
from tuirl.agents.serialization.savefile import Snapshot, UnsavableError, create_snapshot
from tuirl.agents.state import AgentState
from tuirl.errors import TuirlError
from tuirl.fileio.filesystem import path_exists
from tuirl.repository.repository import SaveLock

DEFAULT_CHECKPOINT_SECONDS = 30.0
MAX_BYTES_PER_HOUR = 10**9


def compute_checkpoint_interval(size_bytes: int) -> float:
    """Return the seconds between saves of `size_bytes`: 30, or more to respect
    `MAX_BYTES_PER_HOUR`.
    """
    return max(DEFAULT_CHECKPOINT_SECONDS, 3600 * size_bytes / MAX_BYTES_PER_HOUR)


class Checkpointer:
    def __init__(
        self, save_lock: SaveLock, agent: AgentState, log: RunLog, interval_seconds: float | None
    ) -> None:
        self.save_lock, self.agent, self.log = save_lock, agent, log
        self._interval_seconds = interval_seconds
        self._next_due_seconds = 0.0

    def save_initial(self) -> None:
        """Save the agent, and raise TuirlError before training if the disk lacks space for
        checkpoints.
        """
        self.save_lock.save(self._take_snapshot())
        # A checkpoint is written beside the save and the previous save.
        directory = self.save_lock.repository.directory
        required_bytes = self.save_lock.path.stat().st_size * (
            1 if path_exists(self.save_lock.backup_path) else 2
        )
        if (free_bytes := shutil.disk_usage(directory).free) < required_bytes:
            raise TuirlError(
                f"the disk of {directory} is nearly full: checkpoints need "
                f"{required_bytes / 1e6:,.2f} MB, and {free_bytes / 1e6:,.2f} MB are free"
            )

    @property
    def is_due(self) -> bool:
        return self.agent.seconds >= self._next_due_seconds

    def save_periodic(self) -> None:
        """Save a checkpoint.

        A write error is only reported, as it may be transient; `UnsavableError` propagates.
        """
        agent_snapshot = self._take_snapshot()
        try:
            self.save_lock.save(agent_snapshot)
        except TuirlError as error:
            self.save_lock.repository.notify(
                f"{error}; {self.save_lock.describe_last_save()}, and training goes on"
            )

    def save_final(self) -> None:
        self.save_lock.save_with_fallback(self._take_snapshot())

    def _take_snapshot(self) -> Snapshot:
        agent, log = self.agent, self.log
        log.updated_at, log.last_step, log.after = time.time(), agent.steps, agent.recent_summary
        try:
            agent_snapshot = create_snapshot(agent)
        except UnsavableError as error:
            recovery_note = self.save_lock.describe_last_save()
            raise UnsavableError(
                f"{self.save_lock.name} was stopped because {error}; {recovery_note}"
            ) from error
        self._next_due_seconds = agent.seconds + (
            self._interval_seconds or compute_checkpoint_interval(agent_snapshot.size_bytes)
        )
        return agent_snapshot
