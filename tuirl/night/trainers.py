"""Trainers for agents that the user may play meanwhile, and that take turns."""

import queue
import time
from dataclasses import replace
from threading import Event

from tuirl.agents.agent import Agent
from tuirl.agents.budget import Budget
from tuirl.evaluation.plateau import has_plateaued
from tuirl.evaluation.refutations import review_human_wins
from tuirl.formatting import format_duration
from tuirl.gameplay.plugin import load_plugin
from tuirl.gameplay.profile.backlog import acknowledge_save, get_unlearned_entries
from tuirl.gameplay.profile.player import PlayerProfile
from tuirl.night.state import StopReason
from tuirl.repository.repository import SaveLock
from tuirl.training.trainer import STOP_GRACE_SECONDS, Trainer

BACKLOG_INTERVAL_SECONDS = 1.0
IDLE_POLL_SECONDS = 0.1
FINAL_EVALUATION_TIMEOUT_SECONDS = 15.0
MEASUREMENT_STEP_RATIO, MEASUREMENT_TIME_FRACTION = 1.015, 0.05
"""Limits on the curve points for the plateau test: minimum step growth, maximum time fraction."""
MAX_MATCH_WINDOW_SECONDS = 3600.0
"""A match against the night's first weights counts after this time, or a doubling if sooner."""
MIN_PLATEAU_SECONDS, MIN_EXACT_PLATEAU_SECONDS = 20.0, 300.0
"""The lifetime training time before a plateau counts.

It is longer where an exact solution exists, because the score in a large maze is constant until
the goal is first reached.
"""


class RivalTrainer(Trainer):
    """A trainer that also learns from the games in its agent's backlog."""

    agent: Agent
    save_lock: SaveLock

    def __init__(
        self,
        player: PlayerProfile,
        agent: Agent,
        budget: Budget | None,
        save_lock: SaveLock,
        checkpoint_interval_seconds: float | None,
    ) -> None:
        super().__init__(
            agent,
            budget,
            save_lock=save_lock,
            checkpoint_interval_seconds=checkpoint_interval_seconds,
        )
        self.player = player
        self._next_backlog_time = 0.0

    def _prepare_agent(self) -> None:
        self._learn_backlog_if_due()

    def _run_between_batches(self) -> None:
        self._learn_backlog_if_due()

    def _learn_backlog_if_due(self) -> None:
        if time.monotonic() < self._next_backlog_time:
            return
        self._next_backlog_time = time.monotonic() + BACKLOG_INTERVAL_SECONDS
        agent, store = self.agent, self.player.store
        if not store.get_backlog(agent.id):
            return
        if get_unlearned_entries(store, agent):
            with agent.locks.tables:
                if self.is_stopping:
                    return
                load_plugin(agent.world.type_name).learn_backlog(self.player, agent)
                if not self.log.before:  # These games precede the run.
                    self._logged_totals = agent.seconds, agent.steps, agent.episodes
                self._update_run_log()
            self._save_checkpoint()
        acknowledge_save(store, self.player.repository.read_entry(self.save_lock.name).header)


class TurnTrainer(RivalTrainer):
    """Continues the agent's run log in turns, and keeps the save lock between them."""

    def __init__(
        self,
        player: PlayerProfile,
        agent: Agent,
        save_lock: SaveLock,
        checkpoint_interval_seconds: float | None,
    ) -> None:
        super().__init__(player, agent, None, save_lock, checkpoint_interval_seconds)
        self.stop_reason: StopReason | None = None
        self.idle_event = Event()
        """Set between turns. The last turn ends by finishing the task instead."""
        self._turns = queue.SimpleQueue[float]()
        self._is_turn_ending = False

    def begin_turn(self, seconds: float) -> None:
        """Train for up to `seconds`. With 0, finish the run because its budget is used."""
        self.idle_event.clear()
        self._is_turn_ending = False
        self._turns.put(seconds)

    def end_turn(self) -> None:
        self._is_turn_ending = True

    def _should_end_batches(self) -> bool:
        return self.is_stopping or self._is_turn_ending

    def _get_stop_grace_seconds(self) -> float:
        return STOP_GRACE_SECONDS if self.is_compiling else FINAL_EVALUATION_TIMEOUT_SECONDS

    def _train_batches(self, budget: Budget) -> None:
        while not (self.is_stopping or self.stop_reason):
            self._learn_backlog_if_due()
            try:
                seconds = self._turns.get(timeout=IDLE_POLL_SECONDS)
            except queue.Empty:
                continue
            self._run_turn(seconds)

    def _run_turn(self, seconds: float) -> None:
        agent, log, budget = self.agent, self.log, self.log.remaining_budget
        # A count of steps or episodes is trained in full.
        is_open_ended = budget.steps is None and budget.episodes is None
        should_stop_if_solved = agent.evaluator.is_exact and (is_open_ended or budget.until_solved)
        if seconds and not (should_stop_if_solved and agent.get_or_compute_summary().solved):
            turn_seconds = seconds if budget.seconds is None else min(seconds, budget.seconds)
            super()._train_batches(
                replace(budget, seconds=turn_seconds, until_solved=should_stop_if_solved)
            )
            self._update_run_log()
        if self.is_stopping:
            return
        if should_stop_if_solved and agent.get_or_compute_summary().solved:
            self.stop_reason = StopReason.SOLVED
        elif is_open_ended and self._has_plateaued():
            self.stop_reason = StopReason.PLATEAU
            log.stall_reason = (
                f"it has stopped gaining: its {agent.evaluator.metric_name} did not rise "
                "measurably in the last three quarters of its "
                f"{format_duration(agent.seconds)} of training."
            )
        elif not seconds or 0 in log.remaining_budget.limits:
            self.stop_reason = StopReason.BUDGET
        else:
            log.reviewed_wins = review_human_wins(agent.learner)
            self._save_checkpoint()
            self.idle_event.set()

    def _run_between_batches(self) -> None:
        super()._run_between_batches()
        agent, last_point = self.agent, self.agent.history[-1]
        interval_seconds = (agent.evaluation_seconds or 0.0) / MEASUREMENT_TIME_FRACTION
        if (
            agent.steps > MEASUREMENT_STEP_RATIO * last_point.steps
            and agent.seconds - last_point.seconds >= interval_seconds
            and not self.is_stopping
        ):
            agent.add_curve_point()

    def _has_plateaued(self) -> bool:
        agent, evaluator = self.agent, self.agent.evaluator
        min_seconds = MIN_EXACT_PLATEAU_SECONDS if evaluator.is_exact else MIN_PLATEAU_SECONDS
        if agent.seconds < min_seconds or evaluator.max_stalled_checks is None:
            return False
        step_counts, scores = zip(
            *((point.steps, point.score) for point in agent.history), strict=True
        )
        if not has_plateaued(step_counts, scores):
            return False
        # A match against earlier weights detects gains that a rating's margin hides.
        if not (tracker := self._best_checkpoint_tracker):
            return True
        has_comparable_weights = self.seconds >= min(agent.seconds / 2, MAX_MATCH_WINDOW_SECONDS)
        return has_comparable_weights and not tracker.has_recent_gain()
