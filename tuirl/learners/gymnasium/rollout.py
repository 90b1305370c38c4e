"""Greedy evaluation episodes, run in a separate environment without updating the learner."""

from random import Random

from tuirl.learners.gymnasium.driver import REWARD_INDEX, EnvironmentDriver
from tuirl.learners.gymnasium.learner import SampledLearner


class GreedyRollout:
    """A greedy episode. Call `restart` before the first `step`."""

    def __init__(self, learner: SampledLearner) -> None:
        self.learner, self.driver = learner, EnvironmentDriver(learner.sampled_environment)
        self._tie_break_rng = Random(0)
        self.step_count, self.total_reward = 0, 0.0

    def restart(self, seed: int | None = None) -> None:
        if seed is not None:
            self._tie_break_rng.seed(seed)
            self.driver.wrapper_state.restore_from_buffer(self.learner.arrays["wrapper_state"])
        self.driver.reset(seed)
        self.step_count, self.total_reward = 0, 0.0

    @property
    def is_done(self) -> bool:
        return (
            self.driver.is_done or self.step_count >= self.learner.sampled_environment.episode_limit
        )

    def step(self) -> int:
        """Take a greedy action and return its index."""
        observation, outcome, mask = self.driver.buffers
        action_values = self.learner.compute_action_values(
            observation, mask if self.learner.sampled_environment.has_action_mask else None
        ).tolist()
        max_value = max(action_values)
        action = self._tie_break_rng.choice(
            [action for action, value in enumerate(action_values) if value == max_value]
        )
        self.driver.execute_command(action)
        self.step_count, self.total_reward = (
            self.step_count + 1,
            self.total_reward + float(outcome[REWARD_INDEX]),
        )
        return action
