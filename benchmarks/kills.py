"""Kill training processes at random times, and validate the remaining save files."""

import random
import subprocess
import time
from collections import Counter
from pathlib import Path

import psutil
from numpy.random import default_rng

from benchmarks.commands import TUIRL_COMMAND, run_json_command
from tuirl import Agent, TuirlError
from tuirl.agents.serialization.savefile import read_header
from tuirl.gameplay.agent_selection import create_controller
from tuirl.gameplay.commands import OpenRequest
from tuirl.gameplay.profile.backlog import get_unlearned_entries
from tuirl.gameplay.profile.player import PlayerProfile
from tuirl.night.control import read_night
from tuirl.repository.repository import AgentRepository

ENVIRONMENT_NAMES = ("maze", "tictactoe", "maze:100x100:1")
NIGHT_ENVIRONMENT_NAME = "four-in-a-row"


def count_kill_outcomes(
    kill_count: int, saves_directory: Path, environment_names: tuple[str, ...] = ENVIRONMENT_NAMES
) -> Counter[str]:
    """Kill `kill_count` training runs, and count the outcomes of loading their saves.

    Checkpoints are written continuously, so that many kills interrupt a write.
    """
    rng, counts = random.Random(0), Counter[str]()
    for kill_index in range(kill_count):
        environment_name, path = (
            environment_names[kill_index % len(environment_names)],
            saves_directory / f"{kill_index % len(environment_names)}.npz",
        )
        arguments = [
            "train",
            environment_name,
            "--agent",
            path.stem,
            "--for",
            "1h",
            "--checkpoint-every",
            "0.001",
        ]
        observed_steps = initial_steps = _read_step_count(path)
        with subprocess.Popen(
            [*TUIRL_COMMAND, *arguments, "--saves", saves_directory], stderr=subprocess.DEVNULL
        ) as process:
            should_kill_at_startup = path.exists() and rng.random() < 0.2
            while (
                observed_steps == initial_steps
                and not should_kill_at_startup
                and process.poll() is None
            ):
                time.sleep(0.01)
                observed_steps = _read_step_count(path)
            time.sleep(rng.uniform(0, 0.8 if should_kill_at_startup else 0.1))
            observed_steps = _read_step_count(path)
            if rng.random() < 0.5:
                _wait_for_temporary_file(path, 0.2)
            process.kill()
        counts["inside a save"] += any(saves_directory.glob(f".{path.name}.*.tmp"))
        try:
            is_intact = process.returncode != 1 and Agent.load(path).steps >= observed_steps
            counts["whole" if is_intact else "lost a checkpoint"] += 1
        except TuirlError:
            counts["unloadable"] += 1
    return counts


def count_night_outcomes(
    trial_count: int, saves_directory: Path, *, should_kill: bool
) -> Counter[str]:
    """Kill or stop a detached night `trial_count` times, each soon after games with its rival.

    A trial is whole if the save has every step of the last checkpoint seen, and if each game so far
    is either in the save or still queued. After a last stop, all must be in the save exactly once.
    """
    rng, counts, path = random.Random(0), Counter[str](), saves_directory / "Pip.npz"
    player = PlayerProfile(AgentRepository(saves_directory))
    _play_game(player, rng)
    game_count, options = 1, ("--detach", "--checkpoint-every", 0.1, "--threads", 1)
    night = run_json_command("train", "--for", "8h", *options)
    for _ in range(trial_count):
        initial_steps = _read_step_count(path)
        while _read_step_count(path) == initial_steps:
            time.sleep(0.05)
        for _ in range(rng.randint(1, 2)):
            _play_game(player, rng)
            game_count += 1
        time.sleep(rng.uniform(0, 1.5))
        observed_steps = _read_step_count(path)
        if should_kill:
            if rng.random() < 0.5:
                _wait_for_temporary_file(path, 0.2)
            psutil.Process(night["pid"]).kill()
            while (state := read_night(saves_directory)) and state.is_running:
                time.sleep(0.01)
            counts["inside a save"] += any(saves_directory.glob(f".{path.name}.*.tmp"))
        else:
            (run,) = run_json_command("stop")["runs"]
            observed_steps = max(observed_steps, run["steps"])
        agent = Agent.load(path)
        queued_count = len(get_unlearned_entries(player.store, agent))
        counts["with queued games"] += bool(queued_count)
        if agent.steps < observed_steps:
            counts["lost a checkpoint"] += 1
        elif _count_learned_games(agent) + queued_count != game_count:
            counts["lost or repeated a game"] += 1
        else:
            counts["whole"] += 1
        night = run_json_command("resume", *options)
    while player.store.get_backlog(agent.id):
        time.sleep(0.1)
    run_json_command("stop")
    counts["games played"] = game_count
    counts["games learned"] = _count_learned_games(Agent.load(path))
    player.store.close()
    return counts


def _play_game(player: PlayerProfile, rng: random.Random) -> None:
    request = OpenRequest(NIGHT_ENVIRONMENT_NAME, "play")
    controller = create_controller(player, request, default_rng(rng.getrandbits(32)))
    controller.wait()
    while not controller.log.finished:
        controller.play_human_move(rng.choice(controller.game.get_legal_actions()))
        controller.wait()
    controller.close()
    controller.session.close()


def _count_learned_games(agent: Agent) -> int:
    return int(agent.learner.replay_buffer.game_count[0])


def _read_step_count(path: Path) -> int:
    return read_header(path).steps if path.exists() else 0


def _wait_for_temporary_file(path: Path, timeout_seconds: float) -> None:
    deadline = time.monotonic() + timeout_seconds
    while time.monotonic() < deadline and not any(path.parent.glob(f".{path.name}.*.tmp")):
        time.sleep(0)
