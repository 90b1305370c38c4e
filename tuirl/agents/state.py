"""The persistent state of an agent: its learner, identity and training history."""

import threading
import time
import uuid
from functools import cached_property
from typing import Any

import numpy as np

from tuirl import registry
from tuirl.agents.history import CurvePoint, LegacyRecord, RunLog, append_curve_point
from tuirl.environments.base import Environment
from tuirl.evaluation.base import EvaluationSummary, Evaluator
from tuirl.learners.base import Learner
from tuirl.settings import Settings

MAX_SUMMARY_STEP_RATIO = 1.1
"""The latest evaluation summary is stale once the step count has grown by this factor."""


def generate_agent_id() -> str:
    return uuid.uuid4().hex


class AgentLocks:
    """An agent's mutexes. Kernels release the GIL, and two that write to one table would crash."""

    def __init__(self) -> None:
        self.training = threading.RLock()
        """Held for a whole training run, so that concurrent runs are serialised."""
        self.tables = threading.RLock()
        """Held while the tables are modified, but not during compilation or evaluation."""

    def __reduce__(self) -> tuple[type[AgentLocks], tuple[()]]:
        return AgentLocks, ()  # A pickled or deep-copied agent gets new locks.


class AgentState:
    def __init__(
        self,
        environment: Environment,
        entry: registry.LearnerEntry,
        settings: Settings,
        seed: int | None,
    ) -> None:
        self.id = generate_agent_id()
        """Stable across save, rename, delete and restore. A copy gets a new id."""
        self.world = environment
        self.entry = entry
        self.seed = seed
        self.learner: Learner[Any] = entry.load_class()(
            environment, settings, np.random.Generator(np.random.SFC64(seed))
        )
        self.seconds = 0.0
        """The total training time."""
        self.history: list[CurvePoint] = []
        self.latest_summary: EvaluationSummary | None = None
        """The evaluation summary at the last point of `history`."""
        self.legacy_record: LegacyRecord | None = None
        self.run_log: RunLog | None = None
        self.learned_entry_ids: tuple[str, ...] = ()
        """The ids of the store's backlog entries that have been applied to the tables."""
        self.locks = AgentLocks()
        self.evaluation_seconds: float | None = None
        """The CPU time of the latest evaluation, if it ran in this process."""

    @property
    def settings(self) -> Settings:
        return self.learner.settings

    @property
    def steps(self) -> int:
        return self.learner.steps

    @property
    def episodes(self) -> int:
        return self.learner.episodes

    @property
    def is_student(self) -> bool:
        """Whether the learner is user code, which a save does not contain."""
        return self.entry not in registry.LEARNER_ENTRIES

    @cached_property
    def evaluator(self) -> Evaluator[Any]:
        evaluator: Evaluator[Any] = registry.import_object(
            registry.FAMILIES[self.world.family].evaluator_path
        )(self.learner)
        return evaluator

    def add_curve_point(self) -> EvaluationSummary:
        """Evaluate the learner, append the result to `history` and return the summary."""
        start_time, steps = time.thread_time(), self.steps
        summary = self.evaluator.compute_summary()
        self.evaluation_seconds = time.thread_time() - start_time
        if steps != self.steps:  # Another thread trained during the evaluation.
            return summary
        solved = None if summary.solved is None else bool(summary.solved)
        point = CurvePoint(self.steps, self.episodes, self.seconds, float(summary.score), solved)
        self.latest_summary, self.history = summary, append_curve_point(self.history, point)
        return summary

    @property
    def current_summary(self) -> EvaluationSummary | None:
        """`latest_summary` if no training step has followed it, else None."""
        return (
            self.latest_summary if self.history and self.history[-1].steps == self.steps else None
        )

    def get_or_compute_summary(self) -> EvaluationSummary:
        """Return `current_summary` if available, else evaluate with `add_curve_point`."""
        return self.current_summary or self.add_curve_point()

    @property
    def recent_summary(self) -> EvaluationSummary | None:
        """`latest_summary`, or None if the step count has since grown by
        `MAX_SUMMARY_STEP_RATIO`.
        """
        is_recent = self.history and self.steps <= MAX_SUMMARY_STEP_RATIO * self.history[-1].steps
        return self.latest_summary if is_recent else None
