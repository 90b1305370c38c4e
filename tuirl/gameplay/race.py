"""A race in an MDP. Both runners use the same random numbers, so only their actions differ."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import cast

import numpy as np

from tuirl.environments.finite.mdp import Mdp, MdpEnvironment, Transition
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.profile.store import GameLog
from tuirl.learners.base import ActionChoice
from tuirl.learners.tabular.learner import MdpLearner

HUMAN, RIVAL, BOTH = "you", "rival", "both"
"""The first item of a logged move; the second is the action. `BOTH` starts the next episode."""


class EpisodeRunner:
    """One participant's episodes.

    Random outcomes depend on `seed`, the episode index and the step.
    """

    def __init__(self, mdp: Mdp, seed: int) -> None:
        self.mdp, self.seed = mdp, seed
        self.episodes: list[list[Transition]] = []
        self.start_episode()

    def start_episode(self) -> None:
        self._rng = np.random.default_rng([self.seed, len(self.episodes)])
        self.start_state = self.mdp.start_distribution.sample_state(self._rng)
        self.episodes.append([])

    def take_action(self, action: int) -> Transition:
        self.steps.append(
            self.mdp.dynamics.sample_transition(self.state, action, self._rng.random())
        )
        return self.steps[-1]

    @property
    def steps(self) -> list[Transition]:
        """The transitions of the current episode."""
        return self.episodes[-1]

    @property
    def state(self) -> int:
        return self.steps[-1].next_state if self.steps else self.start_state

    @property
    def is_terminated(self) -> bool:
        return bool(self.steps and self.steps[-1].terminated)

    @property
    def returns(self) -> list[float]:
        """The undiscounted return of each episode."""
        return [float(sum(step.reward for step in steps)) for steps in self.episodes]

    @property
    def total_reward(self) -> float:
        return sum(self.returns)


class RaceController(GameController):
    """A race in which the agent moves once per human move, and continues after the human
    finishes.
    """

    game_noun = "race"
    learns_from_log = True
    episode_count = 1
    max_steps = 1000
    """The step count at which a runner's episode is truncated."""

    @abstractmethod
    def conclude_race(self) -> None:
        """Call `finish_game` for the completed race, directly or from a `submit_learning` job."""

    def select_rival_action(self) -> ActionChoice:
        """Return the agent's next action. The default does not explore."""
        return self.learner.choose_action(self.rival_runner.state, should_explore=False)

    def learn_from_step(
        self, runner: EpisodeRunner, step: Transition, *, is_exploratory: bool
    ) -> None:
        """Update the agent after `runner` takes `step`. The default uses only the agent's steps."""
        if runner is self.rival_runner:
            self.last_update = (
                self.learner.observe_transition(step, is_exploratory=is_exploratory)
                or self.last_update
            )
            if self.is_episode_over(runner):
                self.learner.end_episode()

    def finish_rival_episode(self) -> None:
        """Run the agent's remaining steps after the human has finished.

        To animate them, override this and take them in `tick`.
        """
        while not self.is_episode_over(self.rival_runner):
            self.move_rival()

    @property
    def environment(self) -> MdpEnvironment:
        return cast(MdpEnvironment, self.session.environment)

    @property
    def learner(self) -> MdpLearner:
        return cast(MdpLearner, self.agent.learner)

    def is_episode_over(self, runner: EpisodeRunner) -> bool:
        """Return whether the current episode of `runner` has terminated or been truncated."""
        return runner.is_terminated or len(runner.steps) >= self.max_steps

    @property
    def is_between_episodes(self) -> bool:
        return self.is_episode_over(self.human_runner) and self.is_episode_over(self.rival_runner)

    @property
    def is_over(self) -> bool:
        return self.is_between_episodes and len(self.human_runner.episodes) == self.episode_count

    def reset(self) -> None:
        self.human_runner, self.rival_runner = (
            EpisodeRunner(self.environment.mdp, self.log.seed) for _ in range(2)
        )

    def apply_move(self, move: Sequence[str | int]) -> None:
        if move[0] == BOTH:
            self.human_runner.start_episode()
            self.rival_runner.start_episode()
        else:
            (self.human_runner if move[0] == HUMAN else self.rival_runner).take_action(int(move[1]))

    def learn_from_log(self, log: GameLog, start_index: int) -> None:
        self.log = log
        self.reset()
        runners = {HUMAN: self.human_runner, RIVAL: self.rival_runner}
        for index, move in enumerate(log.moves):
            self.apply_move(move)
            if index >= start_index and (runner := runners.get(move[0])):
                self.learn_from_step(runner, runner.steps[-1], is_exploratory=False)
        if not (self.is_over or self.human_runner.is_terminated):
            self.prepare_to_close()

    def move_human(self, action: int) -> None:
        """Take `action` for the human, unless their episode or the race is over."""
        if not (self.is_episode_over(self.human_runner) or self.log.finished):
            self.record_move([HUMAN, int(action)])
            self.learn_from_step(
                self.human_runner, self.human_runner.steps[-1], is_exploratory=False
            )
            self.advance_game()

    def move_rival(self) -> None:
        action, is_exploratory = self.select_rival_action()
        self.record_move([RIVAL, int(action)])
        self.learn_from_step(
            self.rival_runner, self.rival_runner.steps[-1], is_exploratory=bool(is_exploratory)
        )

    def start_next_episode(self) -> None:
        if self.is_between_episodes and not self.is_over:
            self.play_move([BOTH])

    def advance_game(self) -> None:
        while not self.is_episode_over(self.rival_runner) and len(self.rival_runner.steps) < len(
            self.human_runner.steps
        ):
            self.move_rival()
        if self.is_episode_over(self.human_runner):
            self.finish_rival_episode()
        if self.is_over and not (self.log.finished or self.jobs.is_learning):
            self.conclude_race()

    def handle_resignation(self) -> None:
        self.prepare_to_close()

    def prepare_to_close(self) -> None:
        """End the learner's unfinished episode, so that its per-episode state does not
        carry over.
        """
        if self.rival_runner.steps and not self.is_episode_over(self.rival_runner):
            self.learner.end_episode()
