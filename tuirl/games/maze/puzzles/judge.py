"""Judge a placement by the majority of several learner seeds, so that no single seed decides.

A learner that learns while it runs is scored on its episodes. One that stops learning has practised
to convergence, and its policy's success probability is computed exactly. Tied actions are equally
likely, so a tie with another route counts against the placement.
"""

from collections.abc import Sequence
from typing import NamedTuple

from tuirl.agents.agent import Agent
from tuirl.games.maze.puzzles.puzzle import Piece, Puzzle
from tuirl.games.maze.puzzles.trial import PuzzleAttempt, create_puzzle_agent
from tuirl.learners.base import NO_LIMIT

SEED_COUNT = 9
MAJORITY = SEED_COUNT // 2 + 1


class Verdict(NamedTuple):
    is_solved: bool
    seed: int
    """A seed whose own attempt has the result `is_solved`, to show to the player."""


class Judge:
    """Runs attempts at a single-learner `puzzle`, caching the initial agent of each seed."""

    def __init__(self, puzzle: Puzzle) -> None:
        self.puzzle = puzzle
        self._agents: dict[int, Agent] = {}

    def create_attempt(
        self, pieces: Sequence[Piece], seed: int, *, compiled: bool = True
    ) -> PuzzleAttempt:
        if seed not in self._agents:
            self._agents[seed] = create_puzzle_agent(self.puzzle, seed, compiled=compiled)
        return PuzzleAttempt(self.puzzle, self._agents[seed], pieces)

    def compile_kernel(self) -> None:
        """Load the training kernel if the puzzle uses it, ahead of the first verdict."""
        if self.puzzle.experience or self.puzzle.practice:
            self.create_attempt((), self.puzzle.seed).learner.run(1, NO_LIMIT)

    def compute_verdict(self, pieces: Sequence[Piece]) -> Verdict:
        """Run consecutive seeds until `MAJORITY` of them have the same result."""
        seeds_by_result: dict[bool, list[int]] = {False: [], True: []}
        seed = self.puzzle.seed
        while True:
            is_solved = self.create_attempt(pieces, seed).run_to_completion()
            seeds_by_result[is_solved].append(seed)
            if len(seeds_by_result[is_solved]) == MAJORITY:
                return Verdict(is_solved, seeds_by_result[is_solved][0])
            seed += 1
