"""The ladder of k-in-a-row boards: line-counting searches of increasing depth."""

from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np
from numpy.random import SFC64, Generator

from tuirl.array_types import Floats, Ints
from tuirl.environments.board.k_in_a_row import Board
from tuirl.environments.board.two_player import DRAW, UNDECIDED, WIN
from tuirl.evaluation.arena import BatchPolicy
from tuirl.evaluation.ladder import Baseline
from tuirl.solvers.games.line_search import COMPLETE_LINE_VALUE, find_best_cells

MAX_OPENING_PLIES = 12
CANDIDATE_OPENING_COUNT = 1500
SHALLOW_BASELINES = (
    Baseline(0, 0, 24, is_fast=True),
    Baseline(1, 600, 64, is_fast=True),
    Baseline(2, 700, 64, is_fast=True),
)
GRAVITY_BASELINES = (
    *(*SHALLOW_BASELINES, Baseline(4, 770, 96), Baseline(6, 830, 96), Baseline(8, 880, 32)),
    *(Baseline(10, 930, 8), Baseline(12, 970, 1.6), Baseline(14, 1010, 0.8)),
)
FREE_PLACEMENT_BASELINES = (
    *SHALLOW_BASELINES,
    Baseline(4, 830, 64),
    Baseline(6, 950, 16),
    Baseline(8, 1050, 1.6),
    Baseline(10, 1140, 0.4),
)


@dataclass(frozen=True)
class BoardBatch:
    """A vectorised `MoveHistoryBatch` of games on `board`."""

    board: Board
    played_cells: Ints
    """The filled cells, indexed by game and ply."""

    @property
    def ply(self) -> int:
        return int(self.played_cells.shape[1])

    @property
    def moves(self) -> Ints:
        return self.played_cells % self.board.width if self.board.has_gravity else self.played_cells

    def __len__(self) -> int:
        return len(self.played_cells)

    def apply_actions(self, actions: Ints) -> tuple[BoardBatch, Floats]:
        board, cells = self.board, actions
        if board.has_gravity:
            heights = (self.moves == actions[:, None]).sum(axis=1)
            cells = (board.height - 1 - heights) * board.width + actions
        played_cells = np.column_stack([self.played_cells, cells])
        player_mask = np.zeros((board.cell_count, len(played_cells)), bool)
        player_mask[played_cells[:, ::-2].T, np.arange(len(played_cells))] = True
        won_mask = player_mask[board.lines.T].all(axis=0).any(axis=0)
        other_result = DRAW if self.ply + 1 == board.cell_count else UNDECIDED
        return BoardBatch(board, played_cells), np.where(won_mask, WIN, other_result)

    def select_games(self, indices: Ints) -> BoardBatch:
        return BoardBatch(self.board, self.played_cells[indices])


@dataclass(frozen=True)
class LineSearchLadder:
    limit_name: ClassVar = "depth"
    description_template: ClassVar = "search to depth {}"

    board: Board

    @property
    def baselines(self) -> tuple[Baseline, ...]:
        return GRAVITY_BASELINES if self.board.has_gravity else FREE_PLACEMENT_BASELINES

    @property
    def openings(self) -> BoardBatch:
        return generate_openings(self.board)

    def create_policy(self, baseline: Baseline) -> BatchPolicy[BoardBatch]:
        return create_line_search_policy(baseline.search_limit)


def create_line_search_policy(depth: int) -> BatchPolicy[BoardBatch]:
    """Return a line-counting search policy of `depth` plies; at `depth` 0 the moves are random."""

    def choose_moves(games: BoardBatch, rng: Generator) -> Ints:
        board, played_cells = games.board, games.played_cells
        if depth:
            return find_best_cells(board, played_cells, depth, rng)[0] % board.action_count
        noise = rng.random((len(played_cells), board.cell_count))
        np.put_along_axis(noise, played_cells, -1.0, axis=1)
        # With gravity, a column is indexed by its top cell.
        moves: Ints = noise[:, : board.action_count].argmax(axis=1)
        return moves

    return choose_moves


@lru_cache(maxsize=4)
def generate_openings(board: Board) -> BoardBatch:
    """Return random openings, preferring those in which a 3-ply search finds no forced win."""
    rng, random_policy = Generator(SFC64(0)), create_line_search_policy(0)
    games = BoardBatch(board, np.zeros((CANDIDATE_OPENING_COUNT, 0), np.int64))
    for _ in range(min(MAX_OPENING_PLIES, board.cell_count * 2 // 7)):
        games, results = games.apply_actions(random_policy(games, rng))
        games = games.select_games(np.flatnonzero(results == UNDECIDED))
    quiet_mask = np.abs(find_best_cells(board, games.played_cells, 3, rng)[1]) < COMPLETE_LINE_VALUE
    return games.select_games(np.flatnonzero(quiet_mask)) if quiet_mask.mean() > 0.05 else games
