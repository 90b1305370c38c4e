"""Base controllers of watch mode: speed control for any agent, and test episodes for MDPs."""

import time
from abc import abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import cast

from numpy.random import Generator

from tuirl.agents.agent import Agent
from tuirl.agents.budget import Budget
from tuirl.environments.finite.mdp import MdpEnvironment, Transition
from tuirl.formatting import format_count
from tuirl.gameplay.commands import Command, Request
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.policy_view import PolicyView
from tuirl.gameplay.race import EpisodeRunner
from tuirl.gameplay.scratch import WATCH
from tuirl.gameplay.session import Session
lazy from tuirl.learners.tabular.learner import ExplainedStep, MdpLearner
lazy from tuirl.training.trainer import Trainer

SPEEDS: tuple[int | None, ...] = (1, 3, 8, 24, 300, 5_000, 100_000, None)
"""The selectable speeds in steps per second. None is unthrottled (turbo)."""
DEFAULT_SPEED = 3
MAX_FRAME_RATE = 24
"""Up to this speed, `tick` takes and displays each step.

Above it, a `Trainer` runs compiled code.
"""


class WatchController(GameController):
    """Watch mode, which logs no games.

    `reset` initializes the display, also after fast training.
    """

    name, title, description = (
        "watch",
        "Watch",
        "It trains by itself, from one step a second to millions.",
    )
    is_watch_mode, is_competitive = True, False
    scratch_purpose = WATCH

    def __init__(self, session: Session, rng: Generator) -> None:
        super().__init__(session, rng)
        self.steps_per_second: int | None = DEFAULT_SPEED
        self.is_paused = False
        self.trainer: Trainer | None = None
        """The background trainer.

        While it is set, its thread owns the agent, which is read-only here.
        """
        self._next_refresh_at = 0.0
        self._is_compiled: bool | None = None
        """None before the kernel is compiled and False during compilation, while single steps
        continue.
        """

    # Subclass hooks

    @abstractmethod
    def train_one_step(self) -> None:
        """Take one training step, and set `last_update`."""

    def advance_demo(self) -> None:
        """Advance a demonstration by one frame, without learning, while training is too fast to
        show.
        """

    @property
    def can_train(self) -> bool:
        """Whether this process trains the agent.

        If False, speeds above `MAX_FRAME_RATE` are disabled.
        """
        return self.session.followed_mtime is None

    # Speed control

    def set_speed(self, steps_per_second: int | None, *, is_paused: bool = False) -> None:
        self.steps_per_second, self.is_paused = steps_per_second, is_paused
        if not self._needs_trainer:
            self.stop_trainer()
        elif self.trainer:
            self.trainer.max_steps_per_second = steps_per_second
        elif self._is_compiled is None:
            self._is_compiled = False
            self.jobs.submit_background(
                self._compile_kernel, lambda _: setattr(self, "_is_compiled", True)
            )
        elif self._is_compiled and not self.jobs.is_learning:
            self.agent.reserve_ui_core()
            self.last_update = None
            self.trainer = Trainer(
                self.agent,
                Budget(),
                max_steps_per_second=steps_per_second,
                on_batch=self.session.checkpoint_if_due,
            )
            self.trainer.start()

    def stop_trainer(self) -> None:
        """Stop the background trainer.

        The agent is writable again once `jobs.is_learning` is False.
        """
        if trainer := self.trainer:
            self.trainer = None
            trainer.stop()
            self.jobs.submit_learning(trainer.wait, lambda _: self.reset())

    def get_tick_interval(self) -> float | None:
        return (
            None
            if self.is_paused or self.error_message
            else 1 / min(self.steps_per_second or MAX_FRAME_RATE, MAX_FRAME_RATE)
        )

    def tick(self) -> Request:
        if self.trainer and self.trainer.is_finished:
            self.error_message = str(self.trainer.error or self.trainer.log.stall_reason)
            self.set_speed(min(self.steps_per_second or MAX_FRAME_RATE, MAX_FRAME_RATE))
            return None
        self.set_speed(self.steps_per_second)
        if self.trainer:
            self.advance_demo()
        else:
            self._run_step()
        return None

    def get_status(self) -> str:
        if self.is_paused:
            return "‖ paused"
        if self._needs_trainer and not self.trainer:
            return "▶▶ speeding up…"
        if self.steps_per_second is None:
            return (
                f"▶▶ turbo, {format_count(self.trainer.steps_per_second if self.trainer else 0)} "
                "steps/s"
            )
        return (
            f"▶ {format_count(self.steps_per_second)} "
            f"{'step' if self.steps_per_second == 1 else 'steps'}/s"
        )

    def get_commands(self) -> Iterator[Command]:
        yield Command("plus,equals_sign", "faster", partial(self._change_speed, 1), key_display="+")
        yield Command(
            "minus,underscore", "slower", partial(self._change_speed, -1), key_display="-"
        )
        toggle_pause = partial(self.set_speed, self.steps_per_second, is_paused=not self.is_paused)
        yield Command(
            "space", "go on" if self.is_paused else "pause", toggle_pause, "pause or go on"
        )
        yield Command(
            "full_stop", "step" * self.is_paused, self._pause_and_step, "make one move", "."
        )
        yield from super().get_commands()

    def prepare_to_close(self) -> None:
        self.stop_trainer()

    @property
    def _needs_trainer(self) -> bool:
        return (
            self.can_train
            and not self.is_paused
            and (self.steps_per_second is None or self.steps_per_second > MAX_FRAME_RATE)
        )

    def _compile_kernel(self) -> None:
        agent = self.agent
        Agent(agent.world, agent.entry, dict(agent.settings), None).learner.run(0, 0)

    def _change_speed(self, index_delta: int) -> None:
        max_index = SPEEDS.index(None if self.can_train else MAX_FRAME_RATE)
        self.set_speed(
            SPEEDS[max(0, min(SPEEDS.index(self.steps_per_second) + index_delta, max_index))]
        )

    def _pause_and_step(self) -> None:
        self.set_speed(self.steps_per_second, is_paused=True)
        self._run_step()

    def _run_step(self) -> None:
        if self.jobs.is_learning:
            return
        self.session.checkpoint_if_due()
        self.train_one_step()
        evaluator = self.agent.evaluator
        if time.monotonic() >= self._next_refresh_at:
            if self.session.followed_mtime:
                self._next_refresh_at = time.monotonic() + 1
                self.jobs.submit_background(
                    self.session.load_newer_checkpoint, self._apply_checkpoint
                )
            elif evaluator.is_exact and not evaluator.is_fast:
                self._next_refresh_at = float("inf")
                self.jobs.submit_background(
                    self.agent.get_or_compute_summary,
                    partial(self._schedule_next_evaluation, time.monotonic()),
                )

    def _apply_checkpoint(self, checkpoint: Agent | None) -> None:
        if checkpoint and not self.jobs.is_learning:
            self.session.agent = checkpoint
            self.reset()

    def _schedule_next_evaluation(self, started_at: float, _: object) -> None:
        """Schedule the next evaluation so that evaluating takes about a tenth of the wall time."""
        now = time.monotonic()
        self._next_refresh_at = now + min(10, 9 * (now - started_at))


FRAMES_PER_TEST_STEP = 3


class MdpWatchController(WatchController):
    """Watch mode that shows a greedy test episode while training is too fast or takes no steps."""

    max_steps = 200
    """The step count at which the test episode restarts."""

    @property
    def learner(self) -> MdpLearner:
        return cast(MdpLearner, self.agent.learner)

    @property
    def environment(self) -> MdpEnvironment:
        return self.learner.environment

    @property
    def is_testing(self) -> bool:
        """Whether the test episode is displayed instead of training."""
        return self.trainer is not None or self.learner.current_state is None

    @property
    def state(self) -> int:
        """The state in which to draw the agent."""
        if self.is_testing:
            return self.test_runner.state
        return (
            self.last_transition.next_state
            if self.last_transition
            else self.learner.current_state or 0
        )

    def reset(self) -> None:
        self.last_transition: Transition | None = None
        """The latest training transition."""
        self.test_runner = self._create_test_runner()
        self._frame_count = 0

    def train_one_step(self) -> None:
        # A sweep of a large MDP would block key handling.
        if self.learner.current_state is None:
            self.jobs.submit_learning(self.learner.run_explained_step, self._record_step)
            self._advance_test_episode()
        else:
            self._record_step(self.learner.run_explained_step())

    def advance_demo(self) -> None:
        self.last_transition, self._frame_count = None, self._frame_count + 1
        if self._frame_count % FRAMES_PER_TEST_STEP == 0:
            self._advance_test_episode()

    def _create_test_runner(self) -> EpisodeRunner:
        return EpisodeRunner(self.environment.mdp, int(self.rng.integers(2**62)))

    def _advance_test_episode(self) -> None:
        if self.test_runner.is_terminated or len(self.test_runner.steps) >= self.max_steps:
            self.test_runner = self._create_test_runner()
        else:
            self.test_runner.take_action(
                PolicyView(self.learner).sample_greedy_action(self.test_runner.state, self.rng)
            )

    def _record_step(self, explained_step: ExplainedStep) -> None:
        self.last_transition, self.last_update = (
            explained_step.step,
            explained_step.update or self.last_update,
        )
