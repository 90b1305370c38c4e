"""Manual and steer modes, in which the human selects the agent's actions."""

from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar, cast

from numpy.random import Generator

from tuirl.environments.finite.mdp import Transition
from tuirl.environments.maze.maze import Maze
from tuirl.gameplay.commands import Command, OpenRequest
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.policy_view import PolicyView
from tuirl.gameplay.race import HUMAN, RIVAL, EpisodeRunner
from tuirl.gameplay.session import Session
from tuirl.games.maze.controllers import levels
from tuirl.games.maze.controllers.referee import EpisodeScorer
from tuirl.games.maze.controllers.scene import Scene, Side, Sprite, trace_greedy_route
from tuirl.games.maze.controllers.steps import (
    compute_demonstration_margin,
    compute_step_limit,
    has_reached_goal,
)
from tuirl.learners.base import UpdateDescription
from tuirl.learners.tabular.demonstration import learn_demonstrated_step, replay_demonstration
from tuirl.learners.tabular.learner import MdpLearner
from tuirl.settings import Settings


class ManualController(GameController):
    """Each key press performs one step and one update by the learner's rule.

    There are no other updates.
    """

    name, title, description = (
        "manual",
        "Manual",
        "One key, one plain update, and all four Q-values.",
    )
    view, game_noun, is_competitive = "games.maze.views.teach:ManualView", "episode", False
    scratch_purpose = "manual"
    reset_settings: ClassVar[Settings] = {"alpha": 0.5, "initial_value": 0.0}
    """Settings for a reset agent, chosen so that updates are easy to compute by hand."""

    def __init__(self, session: Session, rng: Generator) -> None:
        super().__init__(session, rng)
        self.maze, self.learner = (
            cast(Maze, session.environment),
            cast(MdpLearner, self.agent.learner),
        )
        self.should_show_values, self.is_inspecting = True, self.name == ManualController.name

    def reset(self) -> None:
        self.runner = EpisodeRunner(self.maze.mdp, self.log.seed)
        self.demonstration: list[Transition] = []
        """The transitions whose actions the human selected."""

    def apply_move(self, move: Any) -> None:
        step = self.runner.take_action(int(move[1]))
        if move[0] == HUMAN:
            self.demonstration.append(step)

    @property
    def is_last_move_human(self) -> bool:
        return bool(self.log.moves) and self.log.moves[-1][0] == HUMAN

    @property
    def is_teachable(self) -> bool:
        return self.learner.can_learn_from_transitions

    def handle_direction(self, direction: str) -> None:
        if not self.runner.is_terminated:
            self.record_move([HUMAN, self.maze.direction_to_action(self.runner.state, direction)])
            self.last_update = self.learn_from_step(self.demonstration[-1]) or self.last_update
            self.advance_game()

    def learn_from_step(self, step: Transition) -> UpdateDescription | None:
        return self.learner.observe_transition(step)

    def advance_game(self) -> None:
        if self.runner.is_terminated and not self.log.finished:
            self.finish_game(None, self.runner.total_reward)
            self.submit_learning(self.finish_episode)

    def finish_episode(self) -> None:
        self.learner.end_episode()

    def handle_resignation(self) -> None:
        self.prepare_to_close()

    def prepare_to_close(self) -> None:
        if self.runner.steps and not self.runner.is_terminated:
            self.learner.end_episode()

    def get_commands(self) -> Iterator[Command]:
        yield from super().get_commands()
        create_reset_request = partial(
            OpenRequest, should_create_agent=True, settings=self.reset_settings
        )
        yield Command("f", "fresh", create_reset_request, "start this copy again, knowing nothing")
        yield levels.create_maze_menu_command(self)

    def build_scene(self) -> Scene:
        side: Side = "you" if self.is_last_move_human else "rival"
        sprite = Sprite.from_steps(self.maze, self.runner.steps, side, self.agent_name)
        policy_view = PolicyView(self.learner)
        visible_policy = policy_view if self.should_show_values else None
        return Scene(
            self.maze,
            sprite.state,
            [sprite],
            visible_policy,
            trace_greedy_route(self.maze, policy_view),
        )


class TeachController(ManualController):
    """Treats the human's steps as demonstrations and replays them at the goal. The agent can also
    act autonomously.
    """

    name, title, description = "teach", "Steer", "Steer it, see its arrows form, then let go."
    view, game_noun = "games.maze.views.teach:TeachView", "walk"
    scratch_purpose = "teach"
    reset_settings: ClassVar[Settings] = {}

    def __init__(self, session: Session, rng: Generator) -> None:
        super().__init__(session, rng)
        self.scorer: EpisodeScorer | None = None
        self.jobs.submit_background(
            partial(EpisodeScorer, self.maze), partial(setattr, self, "scorer")
        )
        self._should_start_autonomous = False

    def reset(self) -> None:
        super().reset()
        self.is_truncated = False
        """Whether the agent reached the step limit while acting autonomously."""
        self._remaining_autonomous_steps, self._should_start_autonomous = (
            compute_step_limit(self.maze) * self._should_start_autonomous,
            False,
        )

    @property
    def is_autonomous(self) -> bool:
        return self._remaining_autonomous_steps > 0 and not (
            self.log.finished or self.error_message
        )

    def handle_direction(self, direction: str) -> None:
        self._stop_autonomous_run()
        super().handle_direction(direction)

    def learn_from_step(self, step: Transition) -> UpdateDescription | None:
        return learn_demonstrated_step(self.learner, step, compute_demonstration_margin(self.maze))

    def finish_episode(self) -> None:
        if has_reached_goal(self.maze, self.runner.steps):
            self.last_update = (
                replay_demonstration(
                    self.learner, self.demonstration, compute_demonstration_margin(self.maze)
                )
                or self.last_update
            )
        super().finish_episode()

    def get_tick_interval(self) -> float | None:
        return (
            min(1 / 6, max(1 / 24, 20 / compute_step_limit(self.maze)))
            if self.is_autonomous
            else None
        )

    def tick(self) -> None:
        action, is_exploratory = self.learner.choose_action(self.runner.state, should_explore=False)
        self.record_move([RIVAL, int(action)])
        step = self.runner.steps[-1]
        self.last_update = (
            self.learner.observe_transition(step, is_exploratory=is_exploratory) or self.last_update
        )
        self._remaining_autonomous_steps -= 1
        self.is_truncated = self._remaining_autonomous_steps == 0
        self.advance_game()

    def get_commands(self) -> Iterator[Command]:
        if self.is_autonomous:
            yield Command("enter", "stop", self._stop_autonomous_run, "stop it where it is")
        elif not self.error_message:
            yield Command(
                "enter",
                "let go",
                self._start_autonomous_run,
                "let it walk alone",
                allows_repeat=False,
            )
        yield from super().get_commands()

    def _start_autonomous_run(self) -> None:
        if self.log.finished:
            self._should_start_autonomous = True
            self.start_next_game()
        else:
            self._remaining_autonomous_steps, self.is_truncated = (
                compute_step_limit(self.maze),
                False,
            )

    def _stop_autonomous_run(self) -> None:
        self._remaining_autonomous_steps, self.is_truncated = 0, False
