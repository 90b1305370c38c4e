"""Measure the n-tuple learner's playing strength as a function of training time.

`run_benchmark` covers the first seconds. For longer runs, `train` writes snapshots of one run to a
directory, and `score` evaluates every snapshot in it. The other commands are independent.

`against-thill` also scores a third of Thill's game count, because this learner makes several
updates per move where his makes one. The solver that resists longest repeats a few games, so the
score against it can jump.
"""

import argparse
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np

from benchmarks import outsiders, rivals
from benchmarks.commands import use_temporary_directory
from benchmarks.outsiders import (
    Player,
    create_mcts_player,
    play_game,
    score_against_perfect_play,
    tally_points,
)
from benchmarks.table import ResultRow, print_table
from tuirl import Agent
from tuirl.environments.base import resolve_environment
from tuirl.environments.board.k_in_a_row import Board
from tuirl.environments.board.two_player import GameState
from tuirl.evaluation import arena
from tuirl.evaluation.elo import MatchResult, estimate_rating
from tuirl.evaluation.line_ladder import BoardBatch, LineSearchLadder, generate_openings
from tuirl.learners.base import NO_LIMIT
from tuirl.solvers.games.line_search import find_best_cells

ENVIRONMENT_NAMES = ("four-in-a-row", "gomoku:15x15")
THILL_GAME_COUNT = 115_000
"""The training games that Thill (2015) needed to score 80% against perfect play."""
SEARCH_SECONDS = 0.01
SIMULATION_COUNT = 20_000


def create_agent_player(agent: Agent, search_seconds: float = 0.0) -> Player:
    return lambda game, rng: rng.choice(agent.learner.search_best_moves(game, search_seconds))


def train_snapshots(
    directory: Path, world: str, minutes: list[float], threads: int, cpu: bool
) -> Iterator[ResultRow]:
    """Train one agent with default settings and no evaluation, saving it at each of `minutes`."""
    agent, clock = Agent.create(world, seed=101), time.process_time if cpu else time.perf_counter
    agent.set_thread_count(threads)
    agent.learner.run(0, 0)
    directory.mkdir(parents=True, exist_ok=True)
    for start, stop in pairwise((0, *minutes)):
        deadline = clock() + 60 * (stop - start)
        while clock() < deadline:
            agent.learner.run(20_000, NO_LIMIT)
        agent.save(path := directory / f"{world.replace(':', '-')}@{stop:g}.npz")
        measured = f"{agent.episodes:,}, {path.stat().st_size / 1e6:.0f} MB"
        yield ResultRow(f"{world}, {stop:g} min: games, save", measured)


def generate_central_opening(board: Board, seed: int) -> list[int]:
    """Return two random moves near the center of `board`, like a typical human opening."""
    rows, columns = (range(side // 2 - 2, side // 2 + 3) for side in (board.height, board.width))
    return Random(seed).sample([y * board.width + x for y in rows for x in columns], 2)


@cache
def generate_balanced_openings(board: Board, opening_count: int) -> BoardBatch:
    """Return `opening_count` balanced openings for `board`.

    With a solver they are exact draws after 8 plies; otherwise the most even under a 4-ply search.
    """
    if not board.has_gravity:
        candidates = generate_openings(board)
        values = find_best_cells(board, candidates.played_cells, 4, np.random.default_rng(0))[1]
        return candidates.select_games(np.abs(values).argsort()[:opening_count])
    rng, drawn_openings = Random(0), []
    while len(drawn_openings) < opening_count:
        game = GameState(board)
        while len(game.moves) < 8 and not game.is_terminal:
            game.apply_action(rng.choice(game.get_legal_actions()))
        if not game.is_terminal and outsiders.is_drawn(game):
            drawn_openings.append(board.get_played_cells(game.moves))
    return BoardBatch(board, np.array(drawn_openings))


def score_gomoku(label: str, agent: Agent, game_count: int) -> Iterator[ResultRow]:
    board, agent_player = agent.world, create_agent_player(agent)
    score = tally_points(
        [
            play_game(
                board,
                agent_player,
                rivals.choose_line_count_move,
                game_index % 2,
                game_index,
                generate_central_opening(board, game_index // 2),
            )
            for game_index in range(game_count)
        ]
    )
    description = f"{label}, tables alone against a one-ply line counter, from 2 stones"
    yield ResultRow(description, str(score))


def score_four_in_a_row(label: str, agent: Agent, game_count: int) -> Iterator[ResultRow]:
    positions = outsiders.generate_critical_positions(10 * game_count, seed=101)
    for search_seconds, search_label in (
        (0.0, "tables alone"),
        (SEARCH_SECONDS, f"thinking {SEARCH_SECONDS} s"),
    ):
        get_best_moves = agent.learner.search_best_moves
        error_count = sum(
            get_best_moves(game, search_seconds)[0] not in optimal_moves
            for game, optimal_moves in positions
        )
        description = (
            f"{label}, {search_label}: moves that lose the exact "
            f"result in {len(positions):,} positions"
        )
        yield ResultRow(description, f"{error_count / len(positions):.2%}")
    yield from score_against_solver(label, agent)


def score_against_solver(label: str, agent: Agent) -> Iterator[ResultRow]:
    for opponent, opponent_label in (
        (outsiders.choose_perfect_move, "varies"),
        (outsiders.choose_longest_defense_move, "resists longest"),
    ):
        score = score_against_perfect_play(create_agent_player(agent), opponent)
        yield ResultRow(
            f"{label}, tables alone against perfect play that {opponent_label}", str(score)
        )


def score_snapshots(directory: Path, games: int, tree_search: int = 0) -> Iterator[ResultRow]:
    """Evaluate every saved snapshot, and compare it with the one at a quarter of its
    training time.
    """
    runs: dict[str, dict[float, Path]] = {}
    for path in sorted(directory.glob("*@*.npz")):
        world, minutes = path.stem.split("@")
        runs.setdefault(world, {})[float(minutes)] = path
    for world, snapshots in runs.items():
        for minutes, path in sorted(snapshots.items()):
            agent, label = Agent.load(path), f"{world}, {minutes:g} min"
            board = agent.world
            yield ResultRow(f"{label}, rating", agent.evaluator.compute_summary().summary)
            yield from (score_four_in_a_row if board.has_gravity else score_gomoku)(
                label, agent, games
            )
            if earlier_path := snapshots.get(minutes / 4):
                players = (
                    arena.create_value_policy(snapshot_agent.learner.create_value_function())
                    for snapshot_agent in (agent, Agent.load(earlier_path))
                )
                score_fraction = (
                    arena.play_match(*players, generate_balanced_openings(board, games), 2 * games)
                    / games
                    / 2
                )
                description = (
                    f"{label}, against itself at {minutes / 4:g} min, from {games} even openings"
                )
                yield ResultRow(description, f"{score_fraction:.1%}")
        if tree_search:
            opponents = (
                create_mcts_player(board, SIMULATION_COUNT, seed) for seed in range(tree_search)
            )
            points = [
                play_game(
                    board,
                    create_agent_player(agent, SEARCH_SECONDS),
                    opponent,
                    game_index % 2,
                    game_index,
                )
                for game_index, opponent in enumerate(opponents)
            ]
            description = (
                f"{label}, thinking {SEARCH_SECONDS} s against MCTS of {SIMULATION_COUNT:,}"
            )
            yield ResultRow(description, str(tally_points(points)))


def compare_with_thill() -> Iterator[ResultRow]:
    """Score against perfect play after `THILL_GAME_COUNT` games, and after a third of that.

    The smaller count is included because this learner makes several updates for each of Thill's.
    """
    agent = Agent.create("four-in-a-row", seed=101)
    for game_count in (THILL_GAME_COUNT // 3, THILL_GAME_COUNT):
        agent.learner.run(NO_LIMIT, game_count - agent.episodes)
        yield from score_against_solver(f"four-in-a-row, {game_count:,} games", agent)


def measure_thread_speedup(agent: Agent, seconds: float = 0.75) -> ResultRow:
    """Measure the speedup of `agent` on two threads, with two separate agents as the upper
    bound.
    """
    learner, separate_learner = agent.learner, agent.copy().learner
    separate_learner.thread_count, move_counts = 1, {"one": 0, "two": 0, "apart": 0}

    def count_training_steps(thread_learner) -> int:
        initial_steps, deadline = thread_learner.steps, time.perf_counter() + seconds
        while time.perf_counter() < deadline:
            thread_learner.run(2_000, NO_LIMIT)
        return thread_learner.steps - initial_steps

    with ThreadPoolExecutor(2) as pool:
        for configuration in (*move_counts, *reversed(move_counts)) * 2:
            learner.thread_count = 2 if configuration == "two" else 1
            move_counts[configuration] += sum(
                pool.map(
                    count_training_steps,
                    (learner, separate_learner) if configuration == "apart" else (learner,),
                )
            )
    speedup, max_speedup = (
        move_counts["two"] / move_counts["one"],
        move_counts["apart"] / move_counts["one"],
    )
    measured = (
        f"{speedup:.2f}× ({move_counts['two'] / (4 * seconds):,.0f} "
        f"moves/s; apart {max_speedup:.2f}×)"
    )
    description = f"{agent.world.name} after {agent.episodes:,} games, two threads against one"
    return ResultRow(description, measured)


def measure_thread_speedups(saves: list[Path]) -> Iterator[ResultRow]:
    """Measure the two-thread speedup of each agent in `saves`, or of new agents if it is empty."""
    yield from (measure_thread_speedup(Agent.load(save_path)) for save_path in saves)
    for environment_name in () if saves else ENVIRONMENT_NAMES:
        agent = Agent.create(environment_name)
        agent.learner.run(1_000_000 if agent.world.has_gravity else 400_000, NO_LIMIT)
        yield measure_thread_speedup(agent)


def rate_baselines(games: int) -> Iterator[ResultRow]:
    """Rate each baseline against the next weaker one, and compare the result with its nominal
    rating.
    """
    for board in map(resolve_environment, ENVIRONMENT_NAMES):
        ladder = LineSearchLadder(board)
        for weaker, stronger in pairwise(ladder.baselines):
            if stronger.game_count < 1.5:
                break
            game_count = 2 * max(10, int(games * stronger.game_count / 128))
            players = (ladder.create_policy(baseline) for baseline in (stronger, weaker))
            points = arena.play_match(*players, ladder.openings, game_count)
            rating, margin = estimate_rating([MatchResult(weaker.rating, game_count, points)])
            yield ResultRow(
                f"{board.name}, depth {stronger.search_limit} against {weaker.search_limit}",
                f"{rating} ± {margin}; the ladder has {stronger.rating}",
            )


def run_benchmark() -> Iterator[ResultRow]:
    environment_names = ("four-in-a-row", "gomoku", "tictactoe:5x4:3", "tictactoe:15x15:5")
    mismatch_count = sum(
        outsiders.count_rule_mismatches(resolve_environment(environment_name), 200)
        for environment_name in environment_names
    )
    description = "random games on 4 boards in which OpenSpiel's rules differ"
    yield ResultRow(description, f"{mismatch_count} of 800")
    with use_temporary_directory() as directory:
        for environment_name in ENVIRONMENT_NAMES:
            yield from train_snapshots(
                directory, environment_name, [0.05, 0.2], threads=2, cpu=False
            )
        yield from score_snapshots(directory, 60)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    functions = {
        "train": train_snapshots,
        "score": score_snapshots,
        "threads": measure_thread_speedups,
        "rungs": rate_baselines,
        "against-thill": compare_with_thill,
    }
    for name, function in functions.items():
        command = commands.add_parser(name)
        command.set_defaults(function=function)
        if name in ("train", "score"):
            command.add_argument("directory", type=Path)
        if name in ("score", "rungs"):
            command.add_argument("--games", type=int, default=400)
        if name == "train":
            command.add_argument("world")
            command.add_argument("minutes", type=float, nargs="+")
            command.add_argument("--threads", type=int, default=2)
            command.add_argument("--cpu", action="store_true", help="count processor time")
        if name == "score":
            command.add_argument("--tree-search", type=int, default=0, help="games against MCTS")
        if name == "threads":
            command.add_argument("saves", type=Path, nargs="*", help="trained agents to time")
    options = vars(parser.parse_args())
    print_table(options.pop("function")(**options))
