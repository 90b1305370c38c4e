"""Regenerate the year of daily puzzles.

Small mazes are sampled until one has few solutions, and no placement within par whose result
depends on the seed.
"""

import json
from random import Random
from typing import Any

import numpy as np

from benchmarks.puzzle_model import INVALID
from benchmarks.puzzle_search import (
    Pieces,
    compute_pass_rates,
    decode_placement,
    enumerate_placements,
    evaluate_pieces,
)
from tuirl.environments.maze.maze import MazeError
from tuirl.games.maze.puzzles.book import DAILY_PUZZLES_PATH, build_from_template
from tuirl.games.maze.puzzles.puzzle import FLAG, Puzzle

DAY_COUNT = 366
WIDTH, HEIGHT = 7, 5
MAX_SOLUTION_FRACTION = 0.02
"""The maximum fraction of the valid placements at par that may be solutions."""
MAX_FAILING_RATE, MIN_PASSING_RATE = 0.2, 0.85
"""No placement of at most par pieces may have a pass rate between these."""
PUZZLE_ROTATION = [("trap", FLAG, 9, 2), ("bribe", FLAG, 8, 3), ("teach", "XX", 12, 2)]
"""The kind, special cells, wall count and maximum par of each puzzle, in daily rotation."""


def generate_map(rng: Random, special_cells: str, wall_count: int) -> str:
    cells = ["."] * (WIDTH * HEIGHT)
    start, goal = rng.randrange(HEIGHT) * WIDTH, rng.randrange(HEIGHT) * WIDTH + WIDTH - 1
    cells[start], cells[goal] = "S", "G"
    free_cells = [cell for cell in range(len(cells)) if cell not in (start, goal)]
    for cell, letter in zip(
        rng.sample(free_cells, len(free_cells)), special_cells + "#" * wall_count, strict=False
    ):
        cells[cell] = letter
    return " ".join(
        "".join(cells[row_start : row_start + WIDTH]) for row_start in range(0, len(cells), WIDTH)
    )


def has_valid_maze(puzzle: Puzzle) -> bool:
    """Return whether every floor cell of `puzzle` is reachable and no flag is in a dead end."""
    try:
        maze = puzzle.maze
    except MazeError:
        return False
    return all(
        len({*maze.destinations[flag]} - {flag}) > 1 for flag in puzzle.flag_states
    ) and bool(maze.mdp.decision_state_mask[[*puzzle.placeable_states, *puzzle.flag_states]].all())


def find_par_solution(puzzle: Puzzle, max_par: int) -> Pieces | None:
    """Return a minimal solution of 2 to `max_par` pieces, or None if `puzzle` is unsuitable."""
    if evaluate_pieces(puzzle, [()]).pass_rates[0] > MAX_FAILING_RATE:
        return None
    for piece_count in range(1, max_par + 1):
        placements = enumerate_placements(puzzle, piece_count)
        pass_rates = compute_pass_rates(puzzle, placements)
        passing_rates = pass_rates[pass_rates > MAX_FAILING_RATE]
        if passing_rates.size:
            is_suitable = (
                piece_count > 1
                and passing_rates.min() >= MIN_PASSING_RATE
                and passing_rates.max() > 0.999
                and passing_rates.size <= MAX_SOLUTION_FRACTION * np.sum(pass_rates != INVALID)
            )
            return (
                decode_placement(puzzle, placements[pass_rates.argmax()]) if is_suitable else None
            )
    return None


def generate_puzzle(day: int) -> dict[str, Any]:
    rng = Random(day)
    kind, special_cells, wall_count, max_par = PUZZLE_ROTATION[day % len(PUZZLE_ROTATION)]
    while True:
        definition = {
            "kind": kind,
            "map": generate_map(rng, special_cells, wall_count),
            "seed": day,
        }
        puzzle = build_from_template(definition | {"key": "", "title": "", "solution": []})
        if has_valid_maze(puzzle) and (solution := find_par_solution(puzzle, max_par)):
            return definition | {"solution": solution}


if __name__ == "__main__":
    lines = (
        json.dumps(generate_puzzle(day), separators=(",", ":")) + "\n" for day in range(DAY_COUNT)
    )
    DAILY_PUZZLES_PATH.write_text("".join(lines), "utf-8")
