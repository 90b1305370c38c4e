"""Decompose an episode's return into regret and noise by comparing each action with the exact
solution.

An action's regret is V*(s) − Q*(s, a), and its noise is r + γ V*(s′) − Q*(s, a). The sums over an
episode telescope: score = optimal return − regret + noise, exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tuirl.array_types import Bools, Ints
from tuirl.environments.finite.mdp import Transition
from tuirl.environments.maze.maze import GOAL, PIT, WALL, Maze
from tuirl.solvers.mdp.dp import get_cached_solution

MAX_GAMMA = 0.999
MISTAKE_THRESHOLD_FRACTION = 0.25
"""An action whose regret is below this fraction of the step cost does not count as a mistake."""


class Mistake(NamedTuple):
    step_index: int
    """Zero-based."""
    state: int
    action: int
    best_action: int
    regret: float


@dataclass(frozen=True)
class Scorecard:
    score: float
    """The discounted return.

    A truncated episode is credited with the optimal value of its last state.
    """
    decision_score: float
    """The negated discounted sum of regrets: 0 for optimal play."""
    noise: float
    mistakes: tuple[Mistake, ...]


class EpisodeScorer:
    """Scores episodes against the exact solution, which is never passed to an agent.

    Construction solves the maze, which is slow for a large one.
    """

    def __init__(self, maze: Maze) -> None:
        self.start_state, self.gamma = maze.start, get_scoring_discount(maze)
        self.solution = get_cached_solution(maze.mdp, self.gamma, compiled=False)
        if not np.isfinite(
            self.solution.q[maze.mdp.decision_state_mask[:, None] & maze.mdp.legal]
        ).all():  # Wind makes every terminal state unreachable from some state.
            self.gamma = MAX_GAMMA
            self.solution = get_cached_solution(maze.mdp, self.gamma, compiled=False)
        self.optimal_return = self.solution.start_value
        """The expected return of the optimal policy."""
        self._mistake_threshold = (
            MISTAKE_THRESHOLD_FRACTION
            * (abs(maze.step) or (1 - self.gamma) * abs(self.optimal_return))
            + 1e-6
        )

    def get_best_action(self, state: int) -> int:
        direct_action = int(self.solution.goal_directed_actions[state])
        is_tied = self.compute_regret(state, direct_action) < 1e-6
        return direct_action if is_tied else int(self.solution.q[state].argmax())

    def compute_regret(self, state: int, action: int) -> float:
        values = self.solution.q[state]
        return float(values.max() - values[action])

    def is_near_optimal(self, states: Ints, actions: Ints) -> Bools:
        """Return a mask of the pairs of `states` and `actions` whose regret is within the mistake
        threshold.
        """
        q = self.solution.q
        mask: Bools = self.solution.values[states] - q[states, actions] <= self._mistake_threshold
        return mask

    def score_episode(self, steps: Sequence[Transition]) -> Scorecard:
        q = self.solution.q
        decision_score = noise = 0.0
        discount, mistakes = 1.0, []
        for step_index, (state, action, _, reward, next_state, terminated) in enumerate(steps):
            regret = self.compute_regret(state, action)
            next_value = 0.0 if terminated else q[next_state].max()
            decision_score -= discount * regret
            noise += discount * float(reward + self.gamma * next_value - q[state, action])
            if regret > self._mistake_threshold:
                mistakes.append(
                    Mistake(step_index, state, action, self.get_best_action(state), regret)
                )
            discount *= self.gamma
        return Scorecard(
            float(q[self.start_state].max()) + decision_score + noise,
            decision_score,
            noise,
            tuple(mistakes),
        )


def get_scoring_discount(maze: Maze) -> float:
    """Return the discount used to score `maze`.

    It is 1 if every non-terminal reward is negative, so that the score equals the displayed reward
    sum.
    """
    nonterminal_rewards = maze.cell_rewards[~np.isin(maze.grid, (GOAL, PIT, WALL))]
    return 1.0 if max(maze.step, nonterminal_rewards.max()) < 0 else min(maze.gamma, MAX_GAMMA)
