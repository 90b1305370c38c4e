"""Measure a duel's latency after a game and after a key press, starting from an untrained rival."""

import random
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.commands import use_temporary_directory
from benchmarks.table import ResultRow, print_table
from tuirl.gameplay.agent_selection import create_controller
from tuirl.gameplay.commands import OpenRequest
from tuirl.gameplay.profile.player import PlayerProfile
from tuirl.games.board.controllers.duel import DuelController
from tuirl.repository.repository import AgentRepository

GAME_COUNTS = {"tictactoe": 20, "four-in-a-row": 28, "gomoku": 28, "gomoku:15x15": 20}


def choose_hinted_move(duel: DuelController, rng: random.Random) -> int:
    """Return a winning or blocking move, else a hinted one, so that the player keeps winning."""
    game = duel.game
    forced_moves = game.get_winning_moves() or game.get_winning_moves(1 - game.current_player)
    if forced_moves or not game.environment.is_enumerable:
        candidate_moves = forced_moves or duel.opponent.learner.search_best_moves(game, 0.01)
        return rng.choice(candidate_moves)
    return duel.opponent.compute_hint(game).move


def measure_latency(environment_name: str, game_count: int) -> ResultRow:
    key_latencies, post_game_latencies, rng = [], [], random.Random(1)
    with use_temporary_directory() as directory:
        duel = create_controller(
            PlayerProfile(AgentRepository(directory)),
            OpenRequest(environment_name, "play"),
            np.random.default_rng(1),
        )
        while not duel.opponent.is_ready:
            time.sleep(0.1)
        for _ in range(game_count):
            duel.wait()
            while not duel.game.is_terminal:
                move, start_time = choose_hinted_move(duel, rng), time.perf_counter()
                duel.play_human_move(move)
                key_latencies.append(time.perf_counter() - start_time)
                while duel.jobs.has_pending_query or duel.jobs.is_learning:
                    time.sleep(0.002)
                    duel.dispatch_results()
            post_game_latencies.append(time.perf_counter() - start_time)
            duel.start_next_game()
        generation = duel.opponent.generation
        duel.close()
        duel.session.close()
    return ResultRow(
        f"{environment_name}, {game_count} games to generation "
        f"{generation}: longest wait after a game; for a key",
        f"{max(post_game_latencies):.2f} s; {1000 * max(key_latencies):.0f} ms",
    )


def run_benchmark() -> Iterator[ResultRow]:
    for environment_name, game_count in GAME_COUNTS.items():
        yield measure_latency(environment_name, game_count)


if __name__ == "__main__":
    print_table(run_benchmark())
