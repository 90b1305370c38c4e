"""Measure playing strength in a large game as a function of training time.

`train` writes snapshots of one run. `uct` and `versus` play a snapshot against UCT or another
snapshot, from both seats of each random opening. `rungs` rates the baselines of the UCT ladder.
A search time is wall time, so use no more processes than there are idle cores.
"""

import argparse
import math
import os
import re
import sys
import time
from collections.abc import Iterator
from functools import cache, partial
from itertools import pairwise
from multiprocessing import Pool
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from benchmarks.outsiders import play_game
from benchmarks.table import ResultRow, print_table
from tuirl import Agent
from tuirl.environments.base import resolve_environment
from tuirl.environments.board.two_player import GameState, TwoPlayerGame
from tuirl.evaluation.arena import play_match
from tuirl.evaluation.elo import MatchResult, estimate_rating
from tuirl.evaluation.uct_ladder import UctLadder
from tuirl.formatting import parse_count
from tuirl.learners.board.search.alpha_beta import create_search, run_iterative_deepening
from tuirl.learners.board.search.iterative_deepening import BEST_MOVE_MARGIN
from tuirl.solvers.games.uct import choose_uct_actions

OPENING_PLIES = 4


@cache
def load_agent(path: Path, world: str | None) -> Agent:
    return Agent.load(path, world=world) if world else Agent.load(path)


class UctPlayer(NamedTuple):
    playout_count: int

    def __call__(self, game: GameState, rng: Random) -> int:
        rules, generator = game.environment.rules, np.random.default_rng(rng.getrandbits(63))
        return choose_uct_actions(
            rules, game.state[None], game.current_player, self.playout_count, generator
        )[0]


class SavedPlayer(NamedTuple):
    """A save that searches `node_count` nodes a move or, if that is 0, for `search_seconds`."""

    path: Path
    world: str | None
    search_seconds: float
    node_count: int = 0

    def __call__(self, game: GameState, rng: Random) -> int:
        learner = load_agent(self.path, self.world).learner
        if not self.node_count:
            return rng.choice(learner.search_best_moves(game, self.search_seconds))
        table_size = 2 << self.node_count.bit_length()
        search = create_search(
            learner.create_value_function(), table_size, should_prune_forced=True
        )
        moves = np.array(game.moves, np.int64)
        run_iterative_deepening(compiled=True)(
            search, moves, self.node_count, BEST_MOVE_MARGIN, True
        )
        return search.completed_root_values.argmax()


def train_snapshots(
    directory: Path, world: str, minutes: list[float], learner: str | None, threads: int, seed: int
) -> Iterator[ResultRow]:
    """Train one agent from blank, saving it when its training time reaches each of `minutes`.

    The processor and wall times include compilation and the ratings of the learning curve.
    """
    agent = Agent.create(world, learner, seed)
    directory.mkdir(parents=True, exist_ok=True)
    prefix = re.sub(r"\W+", "-", f"{agent.world.name}-{learner or 'default'}")
    start_cpu_time, start_wall_time = time.process_time(), time.perf_counter()
    for start, stop in pairwise((0, *minutes)):
        agent.train(seconds=60 * (stop - start), threads=threads)
        agent.save(path := directory / f"{prefix}@{stop:g}.npz")
        yield ResultRow(
            str(path),
            f"{agent.episodes:,} games, {(time.process_time() - start_cpu_time) / 60:.1f} "
            f"processor min, {(time.perf_counter() - start_wall_time) / 60:.1f} wall min, "
            f"{path.stat().st_size / 1e6:.1f} MB, {agent.get_or_compute_summary().summary}",
        )


def generate_opening(environment: TwoPlayerGame, ply_count: int, rng: Random) -> list[int]:
    game = GameState(environment)
    while len(game.moves) < ply_count:
        game.apply_action(rng.choice(game.get_legal_actions()))
        if game.is_terminal:
            game = GameState(environment)
    return game.moves


def play_indexed_game(
    player: SavedPlayer, opponent: SavedPlayer | UctPlayer, opening_plies: int, game_index: int
) -> tuple[int, float]:
    """Return `game_index` and the points of `player`. Games 2k and 2k + 1 share an opening."""
    environment = load_agent(player.path, player.world).world
    opening = generate_opening(environment, opening_plies, Random(game_index // 2))
    return game_index, play_game(environment, player, opponent, game_index % 2, game_index, opening)


def format_score(points: dict[int, float]) -> str:
    """Format the mean of `points`, which is by game index, with its standard error.

    The two games of an opening are correlated, so the error is clustered by opening.
    """
    values = np.array(list(points.values()))
    opening_indices = np.unique(np.array(list(points)) // 2, return_inverse=True)[1]
    residuals = np.bincount(opening_indices, values - values.mean())
    correction = len(residuals) / (len(residuals) - 1) if len(residuals) > 1 else math.nan
    standard_error = math.sqrt(correction * residuals @ residuals) / len(values)
    record = "+{} ={} -{}".format(*((values == result).sum() for result in (1, 0.5, 0)))
    return f"{values.mean():.1%} ± {standard_error:.1%} in {len(values)} games ({record})"


def play_paired_games(
    player: SavedPlayer,
    opponent: SavedPlayer | UctPlayer,
    games: int,
    first_game: int,
    opening_plies: int,
    processes: int,
) -> str:
    """Play `games` games, printing the running score of `player`, and return the final one."""
    points: dict[int, float] = {}
    play = partial(play_indexed_game, player, opponent, opening_plies)
    with Pool(processes) as pool:
        for index, result in pool.imap_unordered(play, range(first_game, first_game + games)):
            points[index] = result
            print(f"game {index}: {result:g}; {format_score(points)}", file=sys.stderr, flush=True)
    return format_score(points)


def score_against_uct(
    save: Path, world: str | None, playouts: int, seconds: float, **options: int
) -> Iterator[ResultRow]:
    score = play_paired_games(SavedPlayer(save, world, seconds), UctPlayer(playouts), **options)
    yield ResultRow(f"{save.stem} at {seconds:g} s against UCT with {playouts:,} playouts", score)


def score_against_save(
    save: Path, opponent: Path, world: str | None, nodes: int, seconds: float | None, **options: int
) -> Iterator[ResultRow]:
    limits = (0.0, nodes) if seconds is None else (seconds, 0)
    players = (SavedPlayer(path, world, *limits) for path in (save, opponent))
    limit = f"{nodes:,} nodes" if seconds is None else f"{seconds:g} s"
    score = play_paired_games(*players, **options)
    yield ResultRow(f"{save.stem} against {opponent.stem}, each with {limit} a move", score)


def rate_baselines(world: str, multiplier: int) -> Iterator[ResultRow]:
    """Rate each baseline against the next weaker one, in `multiplier` times its usual games."""
    ladder = UctLadder(resolve_environment(world))
    for weaker, stronger in pairwise(ladder.baselines):
        game_count = 2 * math.ceil(multiplier * stronger.game_count / 2)
        policies = map(ladder.create_policy, (stronger, weaker))
        points = play_match(*policies, ladder.openings, game_count)
        rating, margin = estimate_rating([MatchResult(weaker.rating, game_count, points)])
        description = f"{world}, {stronger.search_limit:,} playouts against {weaker.search_limit:,}"
        yield ResultRow(description, f"{rating} ± {margin}; the ladder has {stronger.rating}")


def create_parser() -> argparse.ArgumentParser:
    parser, core_count = argparse.ArgumentParser(description=__doc__), os.process_cpu_count()
    commands = parser.add_subparsers(required=True)
    train, uct, versus, rungs = map(commands.add_parser, ("train", "uct", "versus", "rungs"))

    train.set_defaults(function=train_snapshots)
    train.add_argument("directory", type=Path)
    train.add_argument("world")
    train.add_argument("minutes", type=float, nargs="+")
    train.add_argument("--learner")
    train.add_argument("--threads", type=int, default=core_count)
    train.add_argument("--seed", type=int, default=101)

    uct.set_defaults(function=score_against_uct)
    versus.set_defaults(function=score_against_save)
    for command, game_count in ((uct, 40), (versus, 800)):
        command.add_argument("save", type=Path)
        command.add_argument("--world", help="the file of a user's game")
        command.add_argument("--games", type=int, default=game_count)
        command.add_argument("--first-game", type=int, default=0, help="continues an earlier match")
        command.add_argument("--opening-plies", type=int, default=OPENING_PLIES)
        command.add_argument("--processes", type=int, default=core_count)
    uct.add_argument("--playouts", type=parse_count, default=1_000_000)
    uct.add_argument("--seconds", type=float, default=1.0)
    versus.add_argument("opponent", type=Path)
    limits = versus.add_mutually_exclusive_group()
    limits.add_argument("--nodes", type=parse_count, default=200)
    limits.add_argument("--seconds", type=float, help="compares different learners fairly")

    rungs.set_defaults(function=rate_baselines)
    rungs.add_argument("--world", default="ultimate")
    rungs.add_argument("--multiplier", type=int, default=30)
    return parser


if __name__ == "__main__":
    arguments = vars(create_parser().parse_args())
    print_table(arguments.pop("function")(**arguments))
