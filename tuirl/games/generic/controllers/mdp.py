"""Play and watch controllers for any MDP."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from tuirl.environments.finite.mdp import MdpEnvironment
from tuirl.gameplay.commands import Command, Request
from tuirl.gameplay.policy_view import PolicyView
from tuirl.gameplay.race import RaceController
from tuirl.gameplay.watch import MdpWatchController
from tuirl.learners.base import NO_LIMIT

MAX_SHALLOW_DEPTH = 3
"""The maximum MDP depth at which a race has 10 episodes instead of 3."""
TRAINING_STEPS_PER_ROUND = 5000
DEFAULT_MAX_EPISODE_STEPS = 100


class Scene(NamedTuple):
    environment: MdpEnvironment
    state: int | None
    """The state in which to draw the player, or None."""
    policy: PolicyView | None
    """The agent's actions and values to draw, or None to hide them."""


class GenericRaceController(RaceController):
    """A race of a few episodes per player. The agent trains between races."""

    name, title, game_noun = "race", "Play", "round"
    view = "games.generic.views.mdp:GenericRaceView"

    def reset(self) -> None:
        super().reset()
        self.episode_count = 10 if self.environment.mdp.depths.max() <= MAX_SHALLOW_DEPTH else 3
        self.max_steps = self.environment.step_limit or DEFAULT_MAX_EPISODE_STEPS
        self.cursor_index = 0
        """The index of the selected entry of `legal_actions`."""

    @property
    def legal_actions(self) -> list[int]:
        """The actions currently available to the human."""
        legal = self.environment.mdp.legal[self.human_runner.state]
        return [] if self.is_episode_over(self.human_runner) else np.flatnonzero(legal).tolist()

    @property
    def training_step_count(self) -> int:
        return self.learner.scale_training_steps(TRAINING_STEPS_PER_ROUND)

    def move_human(self, action: int) -> None:
        self.cursor_index = 0
        super().move_human(action)

    def handle_direction(self, direction: str) -> Request:
        names, actions = self.environment.action_names, self.legal_actions
        if direction in names:
            if names.index(direction) in actions:
                self.move_human(names.index(direction))
        elif actions:
            self.cursor_index = (
                self.cursor_index + (1 if direction in ("right", "down") else -1)
            ) % len(actions)
        return None

    def get_commands(self) -> Iterator[Command]:
        if self.is_between_episodes and not self.is_over:
            yield Command("enter,space", "go on", self.start_next_episode, allows_repeat=False)
        elif actions := self.legal_actions:
            take_action = partial(self.move_human, actions[self.cursor_index])
            yield Command("enter,space", "choose", take_action, "take the marked action", "←→ ⏎")
            for number, action in enumerate(actions[:9], 1):
                yield Command(str(number), "", partial(self.move_human, action))
        yield from super().get_commands()

    def conclude_race(self) -> None:
        score = self.human_runner.total_reward
        self.finish_game(
            int(np.sign(round(score - self.rival_runner.total_reward, 9))), score, {"round": score}
        )
        self.submit_learning(
            partial(self.learner.run, self.training_step_count, NO_LIMIT, compiled=False)
        )

    def build_scene(self) -> Scene:
        policy = PolicyView(self.learner) if self.should_show_values else None
        return Scene(self.environment, self.human_runner.state, policy)


class GenericWatchController(MdpWatchController):
    view = "games.generic.views.mdp:GenericWatchView"

    def build_scene(self) -> Scene:
        return Scene(
            self.environment,
            self.state,
            PolicyView(self.learner) if self.should_show_values else None,
        )
