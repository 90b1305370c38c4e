"""Start, inspect and stop the detached night. `start_night` and `stop_night` block."""

import subprocess
import sys
import threading
import time
from pathlib import Path

from tuirl.agents.budget import Budget
from tuirl.errors import TuirlError, UsageError
from tuirl.fileio.filesystem import wrap_os_errors
from tuirl.gameplay.profile.player import AgentInfo, PlayerProfile
from tuirl.night.directory import NightDirectory
from tuirl.night.state import DEFAULT_NIGHT_SECONDS, Night, NightRequest, NightRun

POLL_INTERVAL_SECONDS = 0.05
START_TIMEOUT_SECONDS = STOP_TIMEOUT_SECONDS = 120.0


def create_rivals_request(
    player: PlayerProfile, seconds: float = DEFAULT_NIGHT_SECONDS
) -> NightRequest:
    """Return a request that divides `seconds` among all played rivals, most recent first."""
    runs = []
    for info in player.list_rivals():
        if not player.repository.game_files.is_available(info.header.world):
            player.repository.notify(
                f"{info.entry.name} is left out, as no file that you opened has the rules of "
                f"{info.header.world}."
            )
        elif not info.header.student:
            runs.append(_create_run(info, None))
    if not runs:
        raise UsageError("you have played no rival yet; play a game first, or name a WORLD")
    return NightRequest(runs, seconds)


def create_agent_request(player: PlayerProfile, save_name: str, budget: Budget) -> NightRequest:
    """Return a request to train the agent `save_name` within `budget`."""
    entry = player.repository.read_entry(player.repository.resolve_name(save_name))
    if entry.header.student:
        raise UsageError(
            f"{entry.name} cannot train in the background, as a save does not contain its code"
        )
    info = next(info for info in player.list_agents() if info.entry.name == entry.name)
    return NightRequest([_create_run(info, budget)])


def read_night(saves_directory: Path) -> Night | None:
    """Return the running or latest night, or None if there has been none."""
    return NightDirectory(saves_directory).read_night()


def start_night(saves_directory: Path, request: NightRequest) -> Night:
    """Pass `request` to the running night or to a new detached process, and return the night."""
    directory = NightDirectory(saves_directory)
    request_path, process = directory.write_request(request), None
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    try:
        while request_path.exists():
            if process and process.poll():
                raise TuirlError(f"the training process failed; see {directory.log_path}")
            if time.monotonic() > deadline:
                raise TuirlError(f"the training process does not respond; see {directory.log_path}")
            # Tested repeatedly, because a night that is ending accepts no request.
            is_starting = process and process.returncode is None
            if not (is_starting or directory.is_running) and request_path.exists():
                process = _spawn_process(directory)
            time.sleep(POLL_INTERVAL_SECONDS)
    finally:
        request_path.unlink(missing_ok=True)
    if night := directory.read_night():
        return night
    raise TuirlError(f"the training process was stopped before it began; see {directory.log_path}")


def stop_night(saves_directory: Path) -> Night | None:
    """Make the running night save and exit, and return it. Return None if none is running."""
    directory = NightDirectory(saves_directory)
    if not directory.is_running:
        return None
    deadline = time.monotonic() + STOP_TIMEOUT_SECONDS
    while directory.is_running:
        if time.monotonic() > deadline:
            raise TuirlError(f"{directory.create_lock().get_owner()} has not stopped yet")
        with wrap_os_errors(f"write to {directory.path}"):
            directory.path.mkdir(exist_ok=True)
            directory.stop_path.touch()
        time.sleep(POLL_INTERVAL_SECONDS)
    directory.stop_path.unlink(missing_ok=True)
    return directory.read_night()


def _create_run(info: AgentInfo, budget: Budget | None) -> NightRun:
    return NightRun(info.header.id, info.entry.name, info.name, info.header.world, budget)


def _spawn_process(directory: NightDirectory) -> subprocess.Popen[bytes]:
    creation_flags = 0
    if sys.platform == "win32":
        creation_flags = subprocess.DETACHED_PROCESS | subprocess.IDLE_PRIORITY_CLASS
    with wrap_os_errors("start the training process"), directory.log_path.open("wb") as log_file:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "tuirl.night", str(directory.saves_directory)],
            stdin=subprocess.DEVNULL,
            stdout=log_file,
            stderr=log_file,
            start_new_session=True,
            creationflags=creation_flags,
        )
    # Reaps the process if it exits before this one.
    threading.Thread(target=process.wait, name="night reaper", daemon=True).start()
    return process
