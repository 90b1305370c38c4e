"""Score episodes against a puzzle's objective: one that was played, or all those of a policy."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from tuirl.array_types import Floats
from tuirl.environments.finite.mdp import Transition
from tuirl.environments.maze.maze import GOAL, PIT, Maze
from tuirl.games.maze.puzzles.puzzle import Puzzle

FLOWERS_BIT, ORDER_BIT, FIRST_FLAG_BIT = 1, 2, 4
"""An episode's progress is a bit mask: two faults, then one bit per visited flag."""
ENDING_BY_CELL = {GOAL: "home", PIT: "pit"}


def advance_progress(puzzle: Puzzle, progress: int, state: int) -> int:
    """Return `progress` after the learner enters `state`."""
    if state in puzzle.flower_states:
        return progress | FLOWERS_BIT
    if state not in puzzle.flag_states:
        return progress
    index = puzzle.flag_states.index(state)
    is_early = 0 < index < puzzle.ordered_flag_count and not progress & FIRST_FLAG_BIT << index - 1
    return progress | (ORDER_BIT if is_early else FIRST_FLAG_BIT << index)


def classify_outcome(puzzle: Puzzle, last_cell: str, progress: int) -> str | None:
    """Return why an episode that ends on `last_cell` with `progress` fails, or None."""
    ending = ENDING_BY_CELL.get(last_cell, "never")
    if ending != puzzle.aim.ending:
        return ending
    if progress & FLOWERS_BIT:
        return "flowers"
    if progress & ORDER_BIT:
        return "order"
    return None if progress.bit_count() == len(puzzle.flag_states) else "flag"


def get_failure_reason(puzzle: Puzzle, maze: Maze, episode: Sequence[Transition]) -> str | None:
    """Return why the finished `episode` fails the objective, or None if it succeeds."""
    progress = 0
    for step in episode:
        progress = advance_progress(puzzle, progress, step.next_state)
    return classify_outcome(puzzle, maze.cells[episode[-1].next_state], progress)


def compute_outcome_probabilities(
    puzzle: Puzzle, maze: Maze, policy: Floats
) -> dict[str | None, float]:
    """Return the exact probability of each failure reason, and of success (None), under `policy`.

    `policy` holds action probabilities by state.
    """
    mdp, states = maze.mdp, np.arange(len(maze.cells))
    transition_matrix = np.zeros((len(states), len(states)))
    np.add.at(
        transition_matrix,
        (states[:, None, None], mdp.next_state),
        policy[:, :, None] * mdp.probability,
    )
    progress_count = FIRST_FLAG_BIT << len(puzzle.flag_states)
    next_indices = np.array(
        [
            advance_progress(puzzle, progress, state) * len(states) + state
            for progress in range(progress_count)
            for state in states.tolist()
        ]
    )
    distribution = np.zeros((progress_count, len(states)))
    distribution[0, maze.start] = 1
    for _ in range(puzzle.aim.moves):  # Terminal states are absorbing.
        flows = (distribution @ transition_matrix).ravel()
        distribution.flat = np.bincount(next_indices, flows, distribution.size)
    probabilities: dict[str | None, float] = defaultdict(float)
    for progress, state in np.argwhere(distribution).tolist():
        outcome = classify_outcome(puzzle, maze.cells[state], progress)
        probabilities[outcome] += float(distribution[progress, state])
    return dict(probabilities)
