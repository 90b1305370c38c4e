"""Generate puzzles from scripted games, and check them against independent solvers."""

import time
from collections import Counter
from collections.abc import Iterator
from random import Random
from statistics import mean

from benchmarks import brute_force
from benchmarks.peers import call_peer
from benchmarks.rivals import choose_casual_move
from benchmarks.table import ResultRow
from tuirl.environments.base import resolve_environment
from tuirl.environments.board.two_player import GameState
from tuirl.gameplay.profile.store import GameLog
from tuirl.gameplay.puzzles.finder import DEEP_SCAN, QUICK_SCAN, GameScanner
from tuirl.gameplay.puzzles.puzzle import Puzzle
from tuirl.solvers.games.forced_wins import load_kernel

SAMPLES = {
    "tictactoe": (60, 5),
    "nim": (25, 7),
    "four-in-a-row": (215, 7),
    "tictactoe:5x5:4": (70, 4),
    "gomoku": (100, 3),
    "gomoku:15x15": (30, 3),
}
"""By world, the number of puzzles to check, and the longest win that brute force can verify."""
MAX_GAME_COUNT, DEEP_SCAN_INTERVAL = 300, 5
MISTAKE_PROBABILITY = 0.15


def generate_puzzles(world: str, scan_seconds: dict[int, list[float]]) -> Iterator[Puzzle]:
    """Yield distinct puzzles, and append each scan's processor time to `scan_seconds`."""
    environment, rng, seen_ids = resolve_environment(world), Random(world), set[str]()
    load_kernel(environment)
    for game_index in range(MAX_GAME_COUNT):
        game = GameState(environment)
        while not game.is_terminal:
            is_random = environment.is_enumerable or rng.random() < MISTAKE_PROBABILITY
            game.apply_action(
                rng.choice(game.get_legal_actions()) if is_random else choose_casual_move(game, rng)
            )
        log = GameLog(game_index, world, "duel", "", "", 0, {"seat": game_index % 2}, game.moves)
        settings = QUICK_SCAN if game_index % DEEP_SCAN_INTERVAL else DEEP_SCAN
        start_time = time.process_time()
        puzzles = GameScanner(game, log, settings, lambda: False).find_puzzles()
        scan_seconds[settings.level].append(time.process_time() - start_time)
        for puzzle in puzzles:
            if puzzle.id not in seen_ids:
                seen_ids.add(puzzle.id)
                yield puzzle


def agrees_with_brute_force(puzzle: Puzzle) -> bool:
    """Return whether the solutions are exactly those of brute force, and no win is shorter."""
    solutions, shorter_solutions = (
        brute_force.list_solutions(puzzle.world, puzzle.moves, length)
        for length in (puzzle.win_in, puzzle.win_in - 1)
    )
    return solutions == puzzle.solutions and not shorter_solutions


def agrees_with_bitbully(puzzle: Puzzle) -> bool:
    scores = call_peer("connect_four:score_moves", puzzle.moves)
    best_score = max(scores.values())
    best_moves = sorted(move for move, score in scores.items() if score == best_score)
    # A winner's score is 22 minus the number of pieces that they have at the end.
    length = 22 - best_score - len(puzzle.moves) // 2
    return best_score > 0 and (best_moves, length) == (puzzle.solutions, puzzle.win_in)


def run_benchmark() -> Iterator[ResultRow]:
    agreement_total = puzzle_total = 0
    for world, (puzzle_count, max_length) in SAMPLES.items():
        scan_seconds = {QUICK_SCAN.level: [], DEEP_SCAN.level: []}
        puzzles, skipped_count = list[Puzzle](), 0
        for puzzle in generate_puzzles(world, scan_seconds):
            if puzzle.win_in > max_length:
                skipped_count += 1
            elif len(puzzles := [*puzzles, puzzle]) == puzzle_count:
                break
        agreement_count = sum(map(agrees_with_brute_force, puzzles))
        agreement_total, puzzle_total = (
            agreement_total + agreement_count,
            puzzle_total + len(puzzles),
        )
        lengths = dict(sorted(Counter(puzzle.win_in for puzzle in puzzles).items()))
        yield ResultRow(
            f"{world}: puzzles that brute force confirms",
            f"{agreement_count} of {len(puzzles)}; by length {lengths}; {skipped_count} too long",
        )
        quick_seconds, deep_seconds = (mean(values) for values in scan_seconds.values())
        yield ResultRow(
            f"{world}: scanning one game",
            f"{quick_seconds:.2f} s, or {deep_seconds:.2f} s at night",
        )
        if world == "four-in-a-row":
            peer_count = sum(map(agrees_with_bitbully, puzzles))
            yield ResultRow(
                f"{world}: puzzles that bitbully confirms", f"{peer_count} of {len(puzzles)}"
            )
    yield ResultRow(
        "puzzles that agree with an independent solver", f"{agreement_total} of {puzzle_total}"
    )
