"""One learner's attempt at a single-learner puzzle."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import cast

import numpy as np

from tuirl import registry
from tuirl.agents.agent import Agent
from tuirl.environments.finite.mdp import Transition
from tuirl.environments.maze.maze import DIRECTIONS, Maze
from tuirl.gameplay.race import EpisodeRunner
from tuirl.games.maze.puzzles.objective import compute_outcome_probabilities, get_failure_reason
from tuirl.games.maze.puzzles.puzzle import Piece, Puzzle
from tuirl.learners.base import NO_LIMIT, UpdateDescription
from tuirl.learners.tabular.demonstration import learn_demonstrated_step
from tuirl.learners.tabular.learner import MdpLearner

PINNED_SETTINGS = {
    "alpha": 0.5,
    "alpha_half_life": 0.0,
    "epsilon": 0.1,
    "epsilon_half_life": 0.0,
    "initial_value": None,
    "start": "start",
    "step_limit": 100,
}
"""Together with `Puzzle.settings`, these override every environment-dependent default."""
TOLERANCE = 1e-6
"""The difference below which two action values, or two probabilities, count as equal."""


def create_puzzle_agent(puzzle: Puzzle, seed: int, *, compiled: bool = True) -> Agent:
    """Return the agent of `puzzle` with `seed`, after `puzzle.experience` training steps."""
    supported_settings = registry.LEARNERS[puzzle.learner].settings
    settings = {
        name: value for name, value in PINNED_SETTINGS.items() if name in supported_settings
    } | puzzle.settings
    agent = Agent.create(puzzle.maze, puzzle.learner, seed, **settings)
    if puzzle.experience:
        agent.learner.run(puzzle.experience, NO_LIMIT, compiled=compiled)
    return agent


def transfer_agent(agent: Agent, maze: Maze) -> Agent:
    """Return a copy of `agent` in `maze` that has not noticed the change."""
    copied = agent.copy(maze)
    # The copy zeroes the values of new walls and pits, which a planner would take for goals.
    copied.learner.arrays["q"][:] = agent.learner.arrays["q"]
    cast(MdpLearner, copied.learner).end_episode()
    return copied


class PuzzleAttempt:
    """Runs a copy of `initial_agent`, so the same `pieces` always produce the same episodes."""

    def __init__(self, puzzle: Puzzle, initial_agent: Agent, pieces: Sequence[Piece]) -> None:
        self.puzzle, self.maze = puzzle, puzzle.build_maze(pieces)
        self.practice_maze = puzzle.build_practice_maze(pieces) if puzzle.late else self.maze
        self.agent = transfer_agent(initial_agent, self.practice_maze)
        self.practice_learner = self.learner
        """The learner that practises. Scored episodes use a copy, so they do not change it."""
        self.training_step_count = 0
        self.runner = EpisodeRunner(self.maze.mdp, cast(int, initial_agent.seed))
        self.failure_reasons: list[str | None] = []
        """The failure reason of each finished episode, or None for a success."""
        self.outcome_probabilities: dict[str | None, float] = {}
        """If `aim.chance` is set, the trained policy's probability of each failure reason."""
        self.update: UpdateDescription | None = None
        for piece_type, state in pieces:
            if piece_type in DIRECTIONS:  # A demonstration step never slips.
                step = self.maze.mdp.dynamics.sample_transition(
                    state, DIRECTIONS.index(piece_type), 0.0
                )
                if puzzle.trust:
                    self.update = learn_demonstrated_step(self.learner, step, puzzle.trust)
                else:
                    self.update = self.learner.observe_transition(step)
                self.learner.end_episode()

    @property
    def learner(self) -> MdpLearner:
        return cast(MdpLearner, self.agent.learner)

    @property
    def success_probability(self) -> float:
        return self.outcome_probabilities.get(None, 0.0)

    @property
    def is_solved(self) -> bool:
        objective = self.puzzle.aim
        if objective.chance:
            return self.success_probability >= objective.chance - TOLERANCE
        return self.failure_reasons.count(None) >= objective.needed

    @property
    def is_finished(self) -> bool:
        objective, episode_count = self.puzzle.aim, len(self.failure_reasons)
        failure_count = episode_count - self.failure_reasons.count(None)
        return failure_count > objective.runs - objective.needed or episode_count == objective.runs

    @property
    def is_training(self) -> bool:
        return self.training_step_count < self.puzzle.practice

    def train_agent(self, step_count: int) -> None:
        """Practise for up to `step_count` steps. After the last one, apply the late pieces."""
        step_count = min(step_count, self.puzzle.practice - self.training_step_count)
        self.learner.run(step_count, NO_LIMIT)
        self.training_step_count += step_count
        if self.is_training:
            return
        self.agent = transfer_agent(self.agent, self.maze)
        if self.puzzle.aim.chance:
            q = self.learner.q
            is_greedy = q >= q.max(axis=1, keepdims=True) - TOLERANCE
            self._policy = is_greedy / is_greedy.sum(axis=1, keepdims=True)
            self.outcome_probabilities = compute_outcome_probabilities(
                self.puzzle, self.maze, self._policy
            )

    def iter_steps(self) -> Iterator[None]:
        """Run the episodes after training, yielding before each step and after each episode."""
        return self._iter_example_steps() if self.puzzle.aim.chance else self._iter_scored_steps()

    def _iter_scored_steps(self) -> Iterator[None]:
        """Run the scored episodes with greedy actions and continued learning."""
        learner, runner = self.learner, self.runner
        while not self.is_finished:
            if self.failure_reasons:
                runner.start_episode()
            while not runner.is_terminated and len(runner.steps) < self.puzzle.aim.moves:
                yield
                action = learner.choose_action(runner.state, should_explore=False).action
                self.update = learner.observe_transition(runner.take_action(action))
            learner.end_episode()
            self.failure_reasons.append(get_failure_reason(self.puzzle, self.maze, runner.steps))
            yield

    def _iter_example_steps(self) -> Iterator[None]:
        """Play one episode that shows the exact result: a success, or the likeliest failure."""
        probabilities = self.outcome_probabilities
        outcome = (
            None
            if self.is_solved
            else max(filter(None, probabilities), key=probabilities.__getitem__)
        )
        episodes = map(self._sample_episode, count())
        for step in next(
            episode
            for episode in episodes
            if get_failure_reason(self.puzzle, self.maze, episode) == outcome
        ):
            yield
            self.runner.steps.append(step)
        self.failure_reasons.append(outcome)
        yield

    def _sample_episode(self, seed: int) -> list[Transition]:
        runner, rng = EpisodeRunner(self.maze.mdp, seed), np.random.default_rng([seed, 1])
        while not runner.is_terminated and len(runner.steps) < self.puzzle.aim.moves:
            runner.take_action(int(rng.choice(len(DIRECTIONS), p=self._policy[runner.state])))
        return runner.steps

    def run_to_completion(self) -> bool:
        """Train and score the learner, and return whether it meets the objective."""
        if self.is_training:
            self.train_agent(self.puzzle.practice)
        if not self.puzzle.aim.chance:
            for _ in self._iter_scored_steps():
                pass
        return self.is_solved
