"""Measure whether the maze rival improves over successive races until it equals a good player.

The races use the game's controller. The player takes the optimal move, or the second best with
probability `MISTAKE_PROBABILITY`.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from benchmarks.table import ResultRow, print_table
from tuirl import Agent
from tuirl.array_types import Floats
from tuirl.gameplay.profile.player import PlayerProfile
from tuirl.gameplay.session import Session
from tuirl.games.maze.controllers.race import MazeRaceController
from tuirl.registry.mazes import LEVEL_TITLES
from tuirl.repository.repository import AgentRepository

SEED_COUNT, RACE_COUNT, MISTAKE_PROBABILITY = 50, 10, 0.05


class UnloggedRace(MazeRaceController):
    """A race without a move log, since disk writes would dominate the run time."""

    def _persist_log(self) -> None:
        pass


def run_races(level: str, seed: int, race_count: int = RACE_COUNT) -> Floats:
    """Return the rival's mistake count and the player's points in each race with a new rival."""
    rng, rows = np.random.default_rng(seed), []
    with tempfile.TemporaryDirectory() as saves_directory:
        player = PlayerProfile(AgentRepository(Path(saves_directory)))
        race = UnloggedRace(Session(player, Agent.create(level, seed=seed), "Wren", None), rng)
        for _ in range(race_count):
            race.start_next_game()
            race.wait()
            assert race.scorer
            while not race.human_runner.is_terminated:
                ranked_actions = np.argsort(-race.scorer.solution.q[race.human_runner.state])
                race.move_human(ranked_actions[int(rng.random() < MISTAKE_PROBABILITY)])
            race.prepare_to_close()
            race.wait()
            assert race.result
            rows.append((len(race.result.rival.mistakes), (race.result.outcome + 1) / 2))
        race.close()
        player.store.close()
    return np.array(rows)


def run_benchmark() -> Iterator[ResultRow]:
    for level, title in LEVEL_TITLES.items():
        results = Parallel(-1)(delayed(run_races)(level, seed) for seed in range(SEED_COUNT))
        mistakes, points = np.mean(results, axis=0).T
        measured = ", ".join(f"{mistake_count:.1f}" for mistake_count in mistakes[:5])
        yield ResultRow(f"{title}: the rival's mistakes in races 1 to 5", measured)
        measured = f"{points[0]:.0%}, {points[-1]:.0%}"
        yield ResultRow(f"{title}: the player's points in races 1 and 10", measured)


if __name__ == "__main__":
    print_table(run_benchmark())
