"""Base classes of MDP learners, with bulk training and single-step training for the inspector."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from itertools import batched
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from tuirl.array_types import Array, Bools, Floats, Ints
from tuirl.environments.finite.mdp import MdpEnvironment, StartDistribution, Transition
from tuirl.errors import UsageError
from tuirl.jit.decorators import kernel
from tuirl.jit.random_stream import create_inline_rng
from tuirl.jit.records import view_as_record
from tuirl.learners.base import (
    NO_LIMIT,
    ActionChoice,
    GroupRunner,
    Learner,
    UpdateDescription,
    validate_range,
)
from tuirl.learners.policy_table import PolicyTable
from tuirl.learners.schedules import Schedule, create_schedule
from tuirl.learners.tabular.defaults import get_default_schedule
from tuirl.learners.tabular.policies import BehaviourPolicy, create_behaviour_policy
from tuirl.learners.tabular.recorder import UpdateRecorder
from tuirl.learners.tabular.steps import (
    EpisodeState,
    ExploringStartsContext,
    Simulator,
    StratifiedSimulator,
    TrainingContext,
    TransitionSource,
    run_interleaved_pair,
    run_steps,
)
from tuirl.learners.tabular.update_rule import NO_BACKUP, Backup, UpdateRule, ValueRule
from tuirl.learners.tabular.values import FourActionQTable, MaskedQTable, QTable
from tuirl.settings import Settings

__all__ = ["ExplainedStep", "MdpLearner", "StepLearner", "TableLearner", "UpdateRule"]


class ExplainedStep(NamedTuple):
    """One inspected training step.

    `step` is None for a planner; `update` is None if no entry changed.
    """

    step: Transition | None
    update: UpdateDescription | None


class MdpLearner(Learner[MdpEnvironment]):
    """A learner that produces a policy for an MDP, usually from action values."""

    convergence_warning: str | None = None
    """One-line warning, set if training may never solve the environment."""
    can_learn_from_transitions = False
    """Whether `observe_transition` updates the learner."""

    @classmethod
    def get_default_settings(cls, environment: MdpEnvironment) -> Settings:
        return {"gamma": environment.gamma}

    @property
    def q(self) -> Floats:
        """Action values by state and action. Entries of illegal actions are undefined."""
        return self.arrays["q"]

    @property
    def visits(self) -> Ints:
        if "visits" in self.arrays:
            return self.arrays["visits"]
        return np.broadcast_to(0, self.environment.mdp.legal.shape)

    @property
    def current_state(self) -> int | None:
        """The current state of the training episode, or None if the learner runs no episodes."""
        return None

    def get_policy(self) -> Bools:
        """Return a mask of the greedy actions in every state, including ties."""
        return self.get_greedy_mask(slice(None))

    def get_policy_table(self) -> PolicyTable:
        return PolicyTable(self.environment, self.get_policy(), self.q if self.has_values else None)

    def get_greedy_mask(self, states: int | slice) -> Bools:
        """Return `get_policy()[states]` without computing the other rows."""
        mask = self.environment.mdp.action_mask
        q = self.q[states] if mask is None else np.where(mask[states], self.q[states], -np.inf)
        greedy_mask: Bools = q == q.max(axis=-1, keepdims=True)
        return greedy_mask

    def create_q_table(self) -> QTable:
        """Return `q`, `visits` and the step-size schedule as a `QTable` for update rules."""
        fields, mask = (
            (self.q, self.visits, create_schedule(self.settings, "alpha")),
            self.environment.mdp.action_mask,
        )
        if mask is not None:
            return MaskedQTable(*fields, mask)
        return FourActionQTable(*fields) if self.q.shape[1] == 4 else QTable(*fields)

    def choose_action(self, state: int, *, should_explore: bool) -> ActionChoice:
        """Return the action to take in `state` during interactive play."""
        return ActionChoice(self.create_q_table().select_greedy_action(state, self.rng), False)

    def observe_transition(
        self, step: Transition, *, is_exploratory: bool = False
    ) -> UpdateDescription | None:
        """Learn from `step`, taken by the agent or a human during interactive play."""
        return None

    def get_greedy_actions(self, observation: Any, action_mask: Any = None) -> list[int]:
        """Return all greedy actions for `observation`, without modifying the learner."""
        mdp = self.environment.mdp
        if not (isinstance(observation, Integral) and 0 <= int(observation) < mdp.state_count):
            raise UsageError(
                f"state must be a number from 0 to {mdp.state_count - 1}, not {observation!r}"
            )
        best = self.get_greedy_mask(state := int(observation))
        if action_mask is not None:
            if np.shape(action_mask) != best.shape or not np.any(action_mask):
                raise UsageError(
                    f"action_mask must have {len(best)} entries, at least one of them true"
                )
            values = np.where(action_mask, self.q[state] if self.has_values else best, -np.inf)
            best = values == values.max()
        return [*np.flatnonzero(best).tolist()]

    def apply_one_step_update(
        self, state: int, action: int, reward: float, next_state: int, terminated: bool
    ) -> None:
        """Apply one update without eligibility traces or planning, and without advancing
        `counters`.
        """
        raise UsageError("this learner does not learn from single steps")

    def end_episode(self) -> None:
        """Handle the termination or abandonment of an interactive episode."""

    def run_explained_step(self) -> ExplainedStep:
        """Train for one step in plain Python and return the transition and the update."""
        self.run(1, NO_LIMIT, compiled=False)
        return ExplainedStep(None, None)

    def export_q_table(self) -> Floats | None:
        return self.get_policy_table().compute_masked_q()

    def export_table(self) -> dict[str, list[object]]:
        environment = self.environment
        states, actions = indices = np.nonzero(
            environment.mdp.legal & environment.mdp.decision_state_mask[:, None]
        )
        return {
            "state": [environment.get_state_name(state) for state in states.tolist()],
            "action": [*np.array(environment.action_names)[actions].tolist()],
            "value": [*self.q[indices].tolist()],
            "visits": [*self.visits[indices].tolist()],
        }


class StepLearner(MdpLearner):
    """A learner that samples transitions from the environment.

    Subclasses implement `create_update_rule`.
    """

    @abstractmethod
    def create_update_rule(self) -> UpdateRule:
        """Return an update rule bound to the learner's arrays and current settings."""

    def create_arrays(self) -> dict[str, Array]:
        return {
            "visits": np.zeros(self.environment.mdp.legal.shape, np.int64),
            "place": np.array([self.get_start_distribution().sample_state(self.rng), 0], np.int64),
        }

    def validate_arrays(self) -> None:
        super().validate_arrays()
        validate_range("visits", self.visits, 0, NO_LIMIT)
        validate_range("place", self.episode_state["state"], 0, len(self.visits) - 1)
        validate_range("place", self.episode_state["step_index"], 0, NO_LIMIT)

    def reset_for_transfer(self) -> None:
        self.episode_state["state"], self.episode_state["step_index"] = (
            self.get_start_distribution().sample_state(self.rng),
            0,
        )

    def try_replace_environment(self, environment: MdpEnvironment) -> bool:
        self.environment = environment
        return True

    @property
    def episode_state(self) -> EpisodeState:
        return view_as_record(EpisodeState, self.arrays["place"])

    @property
    def current_state(self) -> int:
        return int(self.episode_state["state"])

    def get_start_distribution(self) -> StartDistribution:
        """Return the start-state distribution of training episodes."""
        mdp, start_mode = self.environment.mdp, self.settings["start"]
        return (
            mdp.start_distribution
            if start_mode == "start"
            else mdp.mixed_start_distribution
            if start_mode == "both"
            else mdp.exploring_start_distribution
        )

    def create_transition_source(self) -> TransitionSource:
        dynamics, starts = self.environment.mdp.dynamics, self.get_start_distribution()
        if self.settings.get("sampling") == "stratified":
            return StratifiedSimulator(dynamics, starts, self.settings["step_limit"], self.visits)
        return Simulator(dynamics, starts, self.settings["step_limit"])

    def get_exploration_schedule(self) -> Schedule:
        """Return the per-episode schedule of epsilon, the softmax temperature or UCB's c."""
        return create_behaviour_policy(self.settings).exploration_schedule

    def run(self, max_steps: int, max_episodes: int, *, compiled: bool = True) -> None:
        self.run_with_rule(self.create_update_rule(), max_steps, max_episodes, compiled=compiled)

    def run_with_rule(
        self, update_rule: UpdateRule, max_steps: int, max_episodes: int, *, compiled: bool = True
    ) -> None:
        """Train as `run` does, using `update_rule`, which may wrap the learner's rule."""
        run_steps(compiled=compiled)(
            self._create_training_context(update_rule, compiled), max_steps, max_episodes
        )

    @classmethod
    def create_group_runner(cls, learners: Sequence[Self]) -> GroupRunner:
        if (cls.run, cls.run_with_rule) != (StepLearner.run, StepLearner.run_with_rule):
            # The subclass overrides the training loop.
            return super().create_group_runner(learners)
        calls: list[GroupRunner] = []
        for pair in batched(learners, 2, strict=False):
            contexts = [
                learner._create_training_context(learner.create_update_rule(), True)
                for learner in pair
            ]
            training_kernel: kernel[..., None] = (
                run_interleaved_pair if len(pair) == 2 else run_steps
            )
            calls.append(partial(training_kernel.specialize(*contexts, 0, 0), *contexts))

        def run_group(max_steps: int, max_episodes: int) -> None:
            for call in calls:
                call(max_steps, max_episodes)

        return run_group

    def _create_training_context(self, update_rule: UpdateRule, compiled: bool) -> TrainingContext:
        return (
            ExploringStartsContext if self.settings["start"] == "exploring" else TrainingContext
        )(
            update_rule,
            self.create_transition_source(),
            self.get_exploration_schedule(),
            self.episode_state,
            self.counter_record,
            self.total_reward,
            create_inline_rng(self.rng) if compiled else self.rng,
        )

    def run_explained_step(self) -> ExplainedStep:
        recorder = UpdateRecorder(self.create_update_rule(), self.describe_update)
        self.run_with_rule(recorder, 1, NO_LIMIT, compiled=False)
        return ExplainedStep(recorder.step, recorder.update)

    def describe_update(
        self, step: Transition, backup: Backup, is_exploratory: bool
    ) -> UpdateDescription | None:
        """Return `backup`, the update just made for `step`, formatted for the inspector."""
        return None


class TableLearner(StepLearner):
    """A learner that updates a table of action values from sampled transitions."""

    can_learn_from_transitions = True
    has_max_target = True
    """Whether the target is a maximum over estimates, and so subject to maximization bias."""
    can_stratify = False
    """Whether the default settings may use stratified sampling."""

    @classmethod
    def get_default_settings(cls, environment: MdpEnvironment) -> Settings:
        return super().get_default_settings(environment) | get_default_schedule(
            environment, has_max_target=cls.has_max_target, can_stratify=cls.can_stratify
        )

    def create_arrays(self) -> dict[str, Array]:
        mdp = self.environment.mdp
        q = self.rng.uniform(0, 0.01, mdp.legal.shape)
        if self.settings["initial_value"] is not None:
            q[:] = self.settings["initial_value"]
        q[~(mdp.legal & mdp.decision_state_mask[:, None])] = 0
        return {"q": q} | super().create_arrays()

    def reset_for_transfer(self) -> None:
        self.create_update_rule().end_episode()
        self.visits[:] = 0  # Restores the initial step size.
        self.q[~self.environment.mdp.decision_state_mask] = 0
        super().reset_for_transfer()

    def get_base_rule_fields(self) -> tuple[QTable, BehaviourPolicy, float]:
        """Return the leading fields of every `ValueRule`: `q`, `policy` and `gamma`."""
        return self.create_q_table(), create_behaviour_policy(self.settings), self.settings["gamma"]

    def create_one_step_rule(self) -> UpdateRule:
        """Return the update rule without eligibility traces or planning."""
        return self.create_update_rule()

    def choose_action(self, state: int, *, should_explore: bool) -> ActionChoice:
        exploration = (
            self.get_exploration_schedule().get_rate(self.episodes) if should_explore else 0.0
        )
        return self.create_update_rule().choose_action(state, exploration, self.rng)

    def observe_transition(
        self, step: Transition, *, is_exploratory: bool = False
    ) -> UpdateDescription | None:
        self._validate_action(step.state, step.action)
        recorder = UpdateRecorder(self.create_update_rule(), self.describe_update, is_exploratory)
        recorder.learn_transition(
            step, self.get_exploration_schedule().get_rate(self.episodes), self.rng
        )
        self.counter_record["steps"] += 1
        self.total_reward += step.reward
        return recorder.update

    def apply_one_step_update(
        self, state: int, action: int, reward: float, next_state: int, terminated: bool
    ) -> None:
        self._validate_action(state, action)
        step = Transition(state, action, 0, reward, next_state, terminated)
        self.create_one_step_rule().learn_transition(
            step, self.get_exploration_schedule().get_rate(self.episodes), self.rng
        )

    def end_episode(self) -> None:
        self.create_update_rule().end_episode()
        self.counter_record["episodes"] += 1

    def describe_update(
        self, step: Transition, backup: Backup, is_exploratory: bool
    ) -> UpdateDescription | None:
        if backup == NO_BACKUP:
            return None
        environment, index = self.environment, (backup.state, backup.action)
        return UpdateDescription(
            f"Q({environment.get_state_name(backup.state)}, "
            f"{environment.action_names[backup.action]})",
            *self.format_update(step, backup),
            float(backup.old_value),
            float(self.q[index]),
            int(self.visits[index]),
            is_exploratory,
        )

    def format_update(self, step: Transition, backup: Backup) -> tuple[str, str]:
        """Return the update formula, and its right-hand side with the values of `step` and
        `backup`.
        """
        update_rule = self.create_update_rule()
        if not isinstance(update_rule, ValueRule):
            raise NotImplementedError("a learner without a ValueRule must override format_update")
        return update_rule.format_update(step, backup)

    def _validate_action(self, state: int, action: int) -> None:
        if not self.environment.mdp.legal[state, action]:
            raise UsageError(f"action {action} is illegal in state {state}")
