"""The metrics of a comparison: their definitions, the compiled recorder that measures them during
training, and their values under the optimal policy.
"""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from tuirl.agents.agent import Agent
from tuirl.array_types import Array, Bools, Floats, Ints
from tuirl.environments.finite.mdp import Mdp, Transition, require_mdp
from tuirl.errors import UsageError
from tuirl.jit.decorators import jitable, kernel
from tuirl.jit.records import ExtensibleNamedTuple
from tuirl.learners.base import ActionChoice
from tuirl.learners.tabular.learner import TableLearner
from tuirl.learners.tabular.update_rule import Backup, UpdateRule
from tuirl.registry import MDP_FAMILIES
from tuirl.solvers.mdp.chain import MarkovRewardProcess
from tuirl.solvers.mdp.dp import Solution

IN_LOOP_FIELDS = ("steps", "episodes", "earned", "choices", "optimal", "error")
OUT_OF_LOOP_FIELDS = ("score", "clipped", "residual", "policy-changes", "iterations")
METRICS_DTYPE = np.dtype([(name, np.float64) for name in (*IN_LOOP_FIELDS, *OUT_OF_LOOP_FIELDS)])


class ReferenceSolution(ExtensibleNamedTuple):
    """The exact solution.

    `MetricsRecorder` reads it; the wrapped update rule has no access to it.
    """

    states: Ints
    values: Floats
    legal_mask: Bools
    optimal_mask: Bools
    has_suboptimal_action: Bools
    """By state: whether any legal action is not optimal."""

    @classmethod
    def from_solution(
        cls, mdp: Mdp, solution: Solution | None, *, include_error: bool
    ) -> ReferenceSolution:
        """Create the reference for `mdp`.

        If `solution` is None, every legal action counts as optimal.
        """
        legal_mask, states = (
            np.array(mdp.legal),
            np.flatnonzero(mdp.decision_state_mask & include_error),
        )
        optimal_mask = np.array(solution.optimal_mask) if solution else legal_mask
        values = np.array(solution.values) if solution else np.zeros(0)
        return cls(
            states, values, legal_mask, optimal_mask, (optimal_mask != legal_mask).any(axis=1)
        )

    @jitable
    def compute_rms_error(self, q: Floats) -> float:
        """Return the root mean square of max Q(s, ·) − V*(s) over `states`."""
        total = 0.0
        for state in self.states:
            value = -math.inf
            for action in range(q.shape[1]):
                value = max(value, q[state, action]) if self.legal_mask[state, action] else value
            total += (value - self.values[state]) ** 2
        return math.sqrt(total / max(1, len(self.states)))


@kernel
def compute_value_error(reference: ReferenceSolution, q: Floats) -> float:
    return reference.compute_rms_error(q)


class MetricsRecorder(ExtensibleNamedTuple):
    """An update rule that delegates to `inner_rule` and accumulates metrics."""

    inner_rule: UpdateRule
    q: Floats
    reference: ReferenceSolution
    records: Array
    """One record per evaluation point. The next point's record holds the running totals."""
    evaluation_points: Floats
    """Ends with infinity as a sentinel, so that a next point always exists."""
    next_point_index: Ints
    is_episode_based: bool

    @jitable
    def choose_action(self, state: int, exploration: float, rng: Generator) -> ActionChoice:
        return self.inner_rule.choose_action(state, exploration, rng)

    @jitable
    def learn_transition(
        self, transition: Transition, exploration: float, rng: Generator
    ) -> Backup:
        backup = self.inner_rule.learn_transition(transition, exploration, rng)
        totals = self.records[self.next_point_index[0]]
        totals["steps"] += 1
        totals["earned"] += transition.reward
        if self.reference.has_suboptimal_action[transition.state]:
            totals["choices"] += 1
            totals["optimal"] += self.reference.optimal_mask[transition.state, transition.action]
        if (
            not self.is_episode_based
            and totals["steps"] == self.evaluation_points[self.next_point_index[0]]
        ):
            self.record_point()
        return backup

    @jitable
    def end_episode(self) -> None:
        self.inner_rule.end_episode()
        totals = self.records[self.next_point_index[0]]
        totals["episodes"] += 1
        if (
            self.is_episode_based
            and totals["episodes"] == self.evaluation_points[self.next_point_index[0]]
        ):
            self.record_point()

    @jitable
    def record_point(self) -> None:
        point_index = self.next_point_index[0]
        self.records[point_index + 1] = self.records[point_index]
        self.records[point_index]["error"] = self.reference.compute_rms_error(self.q)
        self.next_point_index[0] = point_index + 1


class Metric(NamedTuple):
    description: str
    label: str
    requirement: Literal["anything", "episodes", "values", "actions", "planner"]
    is_higher_better: bool
    value_field: str
    denominator_field: str = ""
    """If set, a point is the increase in `value_field` since the previous point, divided by that of
    this field.
    """
    is_counter: bool = False
    """Whether the metric is cumulative, so that its final value, not its mean, summarizes a run."""

    def compute_curves(self, records: Array, unit: str) -> Floats:
        """Return the metric's values in `records`, by seed and evaluation point."""
        totals: Floats = records[self.value_field]
        if not self.denominator_field:
            return totals
        numerators, denominators = (
            np.diff(column, prepend=0)
            for column in (totals, records[self.denominator_field.format(unit)])
        )
        # An interval without a consequential decision counts as fully optimal.
        ratios: Floats = np.divide(
            numerators, denominators, out=np.ones(numerators.shape), where=denominators > 0
        )
        return ratios


# fmt: off
METRICS = {
    "score": Metric("the score of its greedy policy", "greedy {score}", "anything", True, "score"),
    "earned": Metric("what it earns in training, random moves included",
                      "{reward} per training {unit}", "episodes", True, "earned", "{}"),
    "length": Metric("the steps in an episode of training",
                      "{step}s per {unit}", "episodes", False, "steps", "episodes"),
    "cumulative": Metric("all that it has earned in training so far",
                          "cumulative {reward}", "episodes", True, "earned", is_counter=True),
    "optimal": Metric("the share of its actions that are optimal, where not all are",
                       "share of optimal actions", "actions", True, "optimal", "choices"),
    "error": Metric("the RMS error of its state values against the optimal ones",
                     "RMS error of the values", "values", False, "error"),
    "residual": Metric("a planner's largest change of a value in a sweep",
                        "Bellman residual", "planner", False, "residual"),
    "policy-changes": Metric("the states whose action a planner's last improvement changed",
                              "policy changes", "planner", False, "policy-changes"),
    "iterations": Metric("a planner's iterations, as the textbooks count them",
                          "iterations", "planner", False, "iterations", is_counter=True),
}
# fmt: on


def format_metric_label(name: str, agent: Agent, unit: str) -> str:
    step, episode, reward = agent.world.unit_names
    placeholders = {"score": agent.evaluator.metric_name, "reward": reward, "step": step}
    return METRICS[name].label.format(unit=step if unit == "steps" else episode, **placeholders)


def get_recordable_learner(agent: Agent) -> TableLearner | None:
    """Return the learner of `agent` if `MetricsRecorder` can wrap its update rule, else None."""
    learner = agent.learner
    is_in_mdp = agent.world.family in MDP_FAMILIES
    return learner if is_in_mdp and isinstance(learner, TableLearner) else None


def validate_metric_support(name: str, agent: Agent) -> None:
    learner, requirement = agent.learner, METRICS[name].requirement
    if requirement in ("values", "actions"):
        require_mdp(
            agent.world, f"{name} is measured against the exact solution of an MDP with a table"
        )
    reason = {
        "anything": "",
        "episodes": learner.is_planner and "plays no episodes",
        "actions": not get_recordable_learner(agent) and "does not act on a table of values",
        "values": not learner.has_values and "keeps no values",
        "planner": not learner.is_planner and "is not a planner",
    }[requirement]
    if reason:
        raise UsageError(f"{agent.entry.name} {reason}, so it has no measure {name!r}")


def compute_optimal_metric(name: str, agent: Agent, unit: str) -> float | None:
    """Return metric `name` of the optimal policy under the settings of `agent`, or None if it is
    unknown.
    """
    evaluator, learner = agent.evaluator, agent.learner
    if name == "score":
        return evaluator.compute_summary().best if evaluator.is_exact else None
    if name not in ("earned", "length") or (starts := learner.get_start_distribution()) is None:
        return None
    if agent.settings["start"] == "exploring" or not (solution := evaluator.solution):
        return None
    mdp, step_limit = learner.environment.mdp, agent.settings["step_limit"]
    start = np.bincount(
        starts.states, np.diff(starts.cumulative_probability, prepend=0), mdp.state_count
    )
    process = MarkovRewardProcess(mdp, solution.optimal_mask)
    visits = process.compute_expected_visits(
        start.astype(float), min(step_limit, solution.step_horizon)
    )
    if step_limit > solution.step_horizon and visits @ process.termination_probabilities < 0.9999:
        return None  # Episodes outlast the horizon that is evaluated.
    total_reward, length = float(visits @ process.reward), float(visits.sum())
    return (
        length if name == "length" else total_reward / length if unit == "steps" else total_reward
    )
