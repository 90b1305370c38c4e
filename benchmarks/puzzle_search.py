"""Search the placements of a maze puzzle: exhaustively for par, and greedily as a baseline."""

from collections.abc import Sequence
from itertools import combinations, permutations
from math import comb, perm

import numpy as np

from benchmarks.puzzle_model import (
    INVALID,
    Evaluation,
    encode_placements,
    evaluate_placements,
)
from tuirl.games.maze.puzzles.puzzle import UNIQUE_PIECE_TYPES, Piece, Puzzle

Pieces = tuple[Piece, ...]
SCREENING_STAGES = ((6, 0.1), (20, 0.2))
"""Seed counts, each with the pass rate that a placement needs to reach the next stage."""
SEED_COUNT = 100
SCORE_TOLERANCE = 1e-4


def list_pieces(puzzle: Puzzle) -> list[Piece]:
    return [Piece(name, state) for state in puzzle.placeable_states for name in puzzle.piece_types]


def is_order_significant(puzzle: Puzzle) -> bool:
    """Return whether the order of demonstrations matters, so that the search must permute them.

    It does if values must propagate from the goal, or if one cell needs several demonstrations.
    """
    return puzzle.kind == "teach" and (not puzzle.maze.step or bool(puzzle.roles))


def count_placements(puzzle: Puzzle, piece_count: int) -> int:
    """Return an upper bound on the number of placements of `piece_count` pieces."""
    return (perm if is_order_significant(puzzle) else comb)(len(list_pieces(puzzle)), piece_count)


def drop_conflicting_placements(puzzle: Puzzle, placements: np.ndarray) -> np.ndarray:
    """Return the encoded `placements` that have one tile per cell and no repeated unique piece."""
    if puzzle.kind == "teach":
        return placements
    is_valid = (np.diff(np.sort(placements[:, :, 1]), axis=1) != 0).all(axis=1)
    for index, name in enumerate(puzzle.piece_types):
        if name in UNIQUE_PIECE_TYPES:
            is_valid &= (placements[:, :, 0] == index).sum(axis=1) < 2
    return placements[is_valid]


def enumerate_placements(puzzle: Puzzle, piece_count: int) -> np.ndarray:
    """Return all encoded placements of `piece_count` pieces."""
    pieces = encode_placements(puzzle, [list_pieces(puzzle)])[0]
    select = permutations if is_order_significant(puzzle) else combinations
    indices = np.array([*select(range(len(pieces)), piece_count)], int)
    return drop_conflicting_placements(puzzle, pieces[indices])


def decode_placement(puzzle: Puzzle, placement: np.ndarray) -> Pieces:
    return tuple(Piece(puzzle.piece_types[index], state) for index, state in placement.tolist())


def evaluate_pieces(puzzle: Puzzle, placements: Sequence[Sequence[Piece]]) -> Evaluation:
    return evaluate_placements(puzzle, encode_placements(puzzle, placements), SEED_COUNT)


def compute_pass_rates(puzzle: Puzzle, placements: np.ndarray) -> np.ndarray:
    """Return the pass rate of each encoded placement, with few seeds for those that fail early."""
    pass_rates, indices = np.zeros(len(placements)), np.arange(len(placements))
    for seed_count, min_pass_rate in (
        *(() if puzzle.aim.chance else SCREENING_STAGES),
        (SEED_COUNT, 0),
    ):
        pass_rates[indices] = evaluate_placements(
            puzzle, placements[indices], seed_count, should_stop_early=True
        ).pass_rates
        indices = indices[pass_rates[indices] >= min_pass_rate]
    return pass_rates


def find_solutions(puzzle: Puzzle, piece_count: int) -> dict[Pieces, float]:
    """Return each placement of `piece_count` pieces that most seeds pass, with its pass rate."""
    placements = enumerate_placements(puzzle, piece_count)
    pass_rates = compute_pass_rates(puzzle, placements)
    return {
        decode_placement(puzzle, placements[index]): float(pass_rates[index])
        for index in np.flatnonzero(pass_rates > 0.5)
    }


def compute_greedy_success_rate(
    puzzle: Puzzle, piece_count: int, pieces: Pieces = (), seed_count: int = SEED_COUNT
) -> float:
    """Return the probability that repeatedly adding the best-scoring piece solves `puzzle`.

    Ties are broken uniformly, so the result is 0 only if no choice among the best pieces succeeds.
    """
    candidates = [(*pieces, piece) for piece in list_pieces(puzzle) if piece not in pieces]
    placements = drop_conflicting_placements(puzzle, encode_placements(puzzle, candidates))
    evaluation = evaluate_placements(puzzle, placements, seed_count)
    if (evaluation.pass_rates > 0.5).any():
        return 1.0
    scores = np.where(evaluation.pass_rates == INVALID, -np.inf, evaluation.scores)
    if len(pieces) + 1 >= piece_count or not np.isfinite(scores).any():
        return 0.0
    best_placements = placements[scores >= scores.max() - SCORE_TOLERANCE]
    return sum(
        compute_greedy_success_rate(puzzle, piece_count, decode_placement(puzzle, row), seed_count)
        for row in best_placements
    ) / len(best_placements)
