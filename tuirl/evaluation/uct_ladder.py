"""The ladder of any game: UCT with an increasing number of random playouts."""

import math
import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.random import SFC64, Generator

from tuirl.array_types import Ints
from tuirl.environments.board.game import UNDECIDED, Game
from tuirl.environments.board.two_player import TwoPlayerGame
from tuirl.evaluation.arena import BatchPolicy
from tuirl.evaluation.game_batch import RulesBatch
from tuirl.evaluation.ladder import Baseline
from tuirl.solvers.games.uct import choose_uct_actions, create_search

RATINGS = {4: 190, 16: 370, 64: 640, 256: 960, 1024: 1270, 4096: 1510, 16_384: 1740}
"""By playout count, from matches between neighbours in ultimate tic-tac-toe."""
RANDOM_BASELINE = Baseline(0, 0, 24, is_fast=True)
MAX_GAME_COUNT = 96
MIN_FAST_GAME_COUNT = 48
GAME_COUNT_SCALE = 80_000
"""A baseline plays this many games, divided by the square root of its cost per game.

Each baseline thus takes twice as long as the one below, and only a strong agent meets the high
ones.
"""
COST_SAMPLE_GAME_COUNT = 2
NATIVE_COST_DISCOUNT = 32
"""A user's rules lose rated games only if they are this many times slower than optimised ones.

Plain Python is rarely optimised, and fewer games would make most users' ratings imprecise.
"""
CANDIDATE_OPENING_COUNT = 1500
MIN_OPENING_PLIES, MAX_OPENING_PLIES = 4, 8
MIN_DISTINCT_OPENING_COUNT = 1000


@dataclass(frozen=True)
class UctLadder:
    limit_name: ClassVar = "playouts"
    description_template: ClassVar = "UCT, {:,} playouts"

    environment: TwoPlayerGame

    @cached_property
    def baselines(self) -> tuple[Baseline, ...]:
        """The slower the rules, the fewer games each baseline plays."""
        baselines, cost = [RANDOM_BASELINE], estimate_playout_cost(self.environment)
        for playout_count, rating in RATINGS.items():
            game_count = min(MAX_GAME_COUNT, GAME_COUNT_SCALE / math.sqrt(cost * playout_count))
            is_fast = game_count >= MIN_FAST_GAME_COUNT
            baselines.append(Baseline(playout_count, rating, game_count, is_fast))
        return tuple(baselines)

    @cached_property
    def openings(self) -> RulesBatch:
        return generate_openings(self.environment.rules)

    def create_policy(self, baseline: Baseline) -> BatchPolicy[RulesBatch]:
        return create_uct_policy(baseline.search_limit)


def create_uct_policy(playout_count: int) -> BatchPolicy[RulesBatch]:
    """Return the policy of UCT; if `playout_count` is 0, the moves are random."""

    def choose_moves(games: RulesBatch, rng: Generator) -> Ints:
        return choose_uct_actions(games.rules, games.states, games.ply % 2, playout_count, rng)

    return choose_moves


def generate_openings(rules: Game) -> RulesBatch:
    """Return distinct random positions after MIN_OPENING_PLIES, or later if those are too few.

    The openings are shorter if more than half of the games would end within them.
    """
    rng, random_policy = Generator(SFC64(0)), create_uct_policy(0)
    games, indices = RulesBatch.create(rules, CANDIDATE_OPENING_COUNT), np.zeros(1, np.int64)
    while games.ply < MAX_OPENING_PLIES and (
        games.ply < MIN_OPENING_PLIES or len(indices) < MIN_DISTINCT_OPENING_COUNT
    ):
        next_games, results = games.apply_actions(random_policy(games, rng))
        undecided_indices = np.flatnonzero(results == UNDECIDED)
        if 2 * len(undecided_indices) < CANDIDATE_OPENING_COUNT:
            break
        games = next_games.select_games(undecided_indices)
        indices = np.sort(np.unique(games.states, axis=0, return_index=True)[1])
    return games.select_games(indices)


def estimate_playout_cost(environment: TwoPlayerGame) -> float:
    """Return the lines of Python that one player executes in a game, with one playout per move.

    The count is roughly proportional to the compiled time. Unlike a time it is reproducible, so a
    seeded agent gets the same rating on every machine.
    """
    rng, line_count, ply_count = Generator(SFC64(0)), 0, 0
    search = create_search(rules := environment.rules, rng)

    def count_line(frame: object, event: str, argument: object) -> Any:
        nonlocal line_count
        line_count += event == "line"
        return count_line

    previous_trace = sys.gettrace()
    sys.settrace(count_line)
    try:
        for _ in range(COST_SAMPLE_GAME_COUNT):
            search.load_state(rules.create_initial_state())
            for ply in range(rules.max_length):
                rules.apply_action(search.state, ply % 2, search.sample_legal_action(ply % 2))
                ply_count += 1
                if rules.get_result(search.state, ply % 2) != UNDECIDED:
                    break
    finally:
        sys.settrace(previous_trace)
    native_line_count = environment.native_lines_per_move * ply_count
    line_count = max(line_count, round(native_line_count / NATIVE_COST_DISCOUNT))
    # A player makes half of the moves, and the mean playout is half of a game.
    return line_count * ply_count / (2 * COST_SAMPLE_GAME_COUNT) ** 2
