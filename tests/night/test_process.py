import os
import signal
import sys
import time

import pytest

from tuirl.night.control import read_night


def wait_until(condition, timeout_seconds=120):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX sessions and signals")
def test_detached_night_is_unique_survives_a_kill_and_stops(
    run_cli, player, repository, save_rival, save_agent
):
    # With exploration, its tie-breaking values still learn, and can solve the game by chance.
    agent = save_rival("Pip", "tictactoe", alpha=0, epsilon=0)
    save_agent("Ada", "tictactoe", alpha=0)
    started = run_cli("train --for 8h --detach --checkpoint-every 0.2 --json").json
    assert [(run["agent"], run["stop_reason"]) for run in started["runs"]] == [("Pip", None)]
    process_id = started["pid"]
    assert os.getsid(process_id) == process_id
    assert os.getpriority(os.PRIO_PROCESS, process_id) >= min(19, os.nice(0) + 10)
    assert "already running" in run_cli("train --for 1m").stderr

    joined = run_cli("resume Ada --episodes 100 --detach --json").json
    assert joined["pid"] == process_id
    wait_until(lambda: read_night(repository.directory).runs[0].stop_reason == "budget")
    assert repository.read_entry("Ada").header.episodes == 100

    wait_until(lambda: repository.read_entry("Pip").header.steps)
    player.store.enqueue_game(agent.id, [0, 3, 1, 4, 2], 1)
    os.kill(process_id, signal.SIGKILL)
    wait_until(lambda: run_cli("status --json").json["night"]["state"] == "interrupted")
    saved_step_count = repository.read_entry("Pip").header.steps

    assert run_cli("resume --detach --json").json["began"] == started["began"]
    wait_until(lambda: not player.store.get_backlog(agent.id))
    wait_until(lambda: repository.read_entry("Pip").header.steps > saved_step_count + 100)
    assert "Training in the background: Pip in tictactoe" in run_cli("status").stdout
    stopped = run_cli("stop --json").json
    assert [run["stop_reason"] for run in stopped["runs"]] == ["budget", "interrupted"]
    entry = repository.read_entry("Pip")
    assert entry.lock_owner is None
    assert entry.header.run.steps == entry.header.steps == stopped["runs"][1]["steps"]
    assert len(entry.header.run.reviewed_wins) == 1
    assert run_cli("stop --json").json == {"stopped": False, "runs": []}
