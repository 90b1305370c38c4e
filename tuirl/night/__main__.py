"""The detached process: `python -m tuirl.night SAVES_DIRECTORY` runs the pending requests."""

import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

lazy from tuirl.gameplay.profile.player import PlayerProfile
lazy from tuirl.night.scheduler import NightScheduler
lazy from tuirl.repository.locks import AgentLockedError
lazy from tuirl.repository.repository import AgentRepository
lazy from tuirl.training.signals import handle_stop_signals

NICENESS = 10


def main() -> None:
    # Before numpy starts any thread: on Linux, only later threads inherit the priority.
    if sys.platform != "win32":
        os.nice(NICENESS)
    player = PlayerProfile(AgentRepository(Path(sys.argv[1]), partial(print, flush=True)))
    scheduler = NightScheduler(player)
    # If another process holds the night lock, it takes the requests.
    with suppress(AgentLockedError), handle_stop_signals(scheduler.stop):
        scheduler.run()
    player.store.close()
    os._exit(0)  # All agents are saved, and a normal exit would crash a thread that is compiling.


if __name__ == "__main__":
    main()
