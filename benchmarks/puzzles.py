"""Check the maze puzzles: par is minimal, results hold across seeds, and greedy play falls short.

The model in `puzzle_model` screens placements. Every figure about seeds comes from real learners.

Par is checked against every placement with fewer pieces, or against one order of each where order
cannot matter much. The greedy baseline repeatedly adds the piece that the model scores highest. The
later chapters' layouts were selected by a search that rejected most of those that it solves.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import combinations

import numpy as np

from benchmarks.puzzle_model import INVALID, can_model, evaluate_placements
from benchmarks.puzzle_search import (
    Pieces,
    compute_greedy_success_rate,
    compute_pass_rates,
    decode_placement,
    enumerate_placements,
    list_pieces,
)
from benchmarks.table import ResultRow, print_table
from tuirl.games.maze.puzzles.book import load_daily_puzzle, load_puzzles
from tuirl.games.maze.puzzles.judge import Judge
from tuirl.games.maze.puzzles.puzzle import Piece, Puzzle

INTRODUCTORY_PUZZLE_COUNT = 21
"""The first three chapters show one idea each, so greedy play may solve them."""
TEST_SEEDS = range(1000, 1010)
"""Learner seeds on which no puzzle is judged in the game."""
MIN_PASSING_SEED_COUNT = 9
NEAR_MISS_MARGIN = 0.15
"""A placement is a near miss if the model's rate is this close to passing, or above it."""
CLOSE_CALL_COUNT = 3
"""The number of placements per puzzle that are judged on two sets of seeds."""


def count_passing_seeds(puzzle: Puzzle, seeds: Sequence[int]) -> int:
    """Return on how many `seeds` the stored solution works for every role, without a vote."""
    judges = [Judge(part) for part in puzzle.parts]
    return sum(
        all(judge.create_attempt(puzzle.solution, seed).run_to_completion() for judge in judges)
        for seed in seeds
    )


def is_solution(puzzle: Puzzle, pieces: Sequence[Piece]) -> bool:
    return all(Judge(part).compute_verdict(pieces).is_solved for part in puzzle.parts)


def iter_near_misses(puzzle: Puzzle, piece_count: int) -> Iterator[Pieces]:
    """Yield the placements of `piece_count` pieces that the model does not rule out."""
    if not piece_count or not can_model(puzzle):
        yield from combinations(list_pieces(puzzle), piece_count)
        return
    placements = enumerate_placements(puzzle, piece_count)
    if puzzle.aim.chance:
        success_rates = evaluate_placements(puzzle, placements, 1).success_rates
        is_near_miss = success_rates > puzzle.aim.chance - NEAR_MISS_MARGIN
    else:
        is_near_miss = compute_pass_rates(puzzle, placements) > NEAR_MISS_MARGIN
    yield from (decode_placement(puzzle, row) for row in placements[is_near_miss])


def is_par_minimal(puzzle: Puzzle) -> bool:
    """Return whether the game accepts the stored solution, and no placement with fewer pieces."""
    return is_solution(puzzle, puzzle.solution) and not any(
        is_solution(puzzle, pieces)
        for piece_count in range(puzzle.par)
        for pieces in iter_near_misses(puzzle, piece_count)
    )


def list_close_calls(puzzle: Puzzle) -> list[Pieces]:
    """Return the placements at par that the model puts nearest to the threshold of passing."""
    placements = enumerate_placements(puzzle, puzzle.par)
    if puzzle.aim.chance:
        rates = evaluate_placements(puzzle, placements, 1).success_rates
        threshold = puzzle.aim.chance if puzzle.maze.slip else 0.75
    else:
        rates, threshold = compute_pass_rates(puzzle, placements), 0.5
    placements, rates = placements[rates != INVALID], rates[rates != INVALID]
    indices = np.argsort(abs(rates - threshold), kind="stable")[:CLOSE_CALL_COUNT]
    return [decode_placement(puzzle, row) for row in placements[indices]]


def depends_on_slip(puzzle: Puzzle) -> bool:
    """Return whether the stored solution fails, or has a spare piece, if no move slips."""
    if not puzzle.maze.slip:
        return False
    rules = puzzle.rules | {"slip": 0.0}
    dry_puzzle = replace(puzzle, rules=rules, practice=min(puzzle.practice, 100_000))
    return not is_solution(dry_puzzle, puzzle.solution) or any(
        is_solution(dry_puzzle, pieces) for pieces in combinations(puzzle.solution, puzzle.par - 1)
    )


def format_count(flags_by_key: dict[str, bool]) -> str:
    failed_keys = [key for key, flag in flags_by_key.items() if not flag]
    text = f"{len(flags_by_key) - len(failed_keys)} of {len(flags_by_key)}"
    return text + f" (not {', '.join(failed_keys)})" * bool(failed_keys)


def measure_solutions(label: str, puzzles: Sequence[Puzzle]) -> Iterator[ResultRow]:
    seed_counts = {puzzle.key: count_passing_seeds(puzzle, TEST_SEEDS) for puzzle in puzzles}
    is_robust = {key: count >= MIN_PASSING_SEED_COUNT for key, count in seed_counts.items()}
    yield ResultRow(
        f"{label}: the par solution works on {MIN_PASSING_SEED_COUNT} of {len(TEST_SEEDS)} seeds",
        f"{format_count(is_robust)}; the lowest is {min(seed_counts.values())}",
    )
    is_minimal = {puzzle.key: is_par_minimal(puzzle) for puzzle in puzzles}
    yield ResultRow(f"{label}: par is the minimum", format_count(is_minimal))


def measure_verdict_stability(puzzles: Sequence[Puzzle]) -> ResultRow:
    is_stable = {
        f"{puzzle.key} {index}": is_solution(puzzle, pieces)
        == is_solution(replace(puzzle, seed=TEST_SEEDS[0]), pieces)
        for puzzle in puzzles
        if can_model(puzzle) and (puzzle.kind != "teach" or puzzle.par < 4)
        for index, pieces in enumerate(list_close_calls(puzzle))
    }
    return ResultRow(
        "book: closest calls with the same verdict on other seeds", format_count(is_stable)
    )


def measure_depth(puzzles: Sequence[Puzzle]) -> Iterator[ResultRow]:
    rates = np.array([compute_greedy_success_rate(puzzle, puzzle.par) for puzzle in puzzles])
    yield ResultRow(
        "chapters 4 to 8: greedy placement reaches par",
        f"{rates.sum():.1f} of {len(rates)} with random tie-breaks; "
        f"{np.count_nonzero(rates)} with the luckiest",
    )
    slip_count = sum(map(depends_on_slip, puzzles))
    yield ResultRow(
        "chapters 4 to 8: the solution depends on slipping", f"{slip_count} of {len(puzzles)}"
    )


def run_benchmark() -> Iterator[ResultRow]:
    book = [*load_puzzles().values()]
    yield from measure_depth(book[INTRODUCTORY_PUZZLE_COUNT:])
    yield from measure_solutions("book", book)
    yield measure_verdict_stability(book)
    dailies = [load_daily_puzzle(date(2028, 1, 1) + timedelta(offset)) for offset in range(366)]
    yield from measure_solutions("dailies", dailies)


if __name__ == "__main__":
    print_table(run_benchmark())
