"""On-policy Monte Carlo control (Sutton and Barto, sections 5.3 and 5.4)."""

import numpy as np
from numpy.random import Generator

from tuirl.array_types import Array, Ints
from tuirl.environments.finite.mdp import MdpEnvironment, Transition
from tuirl.jit.decorators import jitable
from tuirl.learners.tabular.trajectory import DelayedUpdateLearner, TrajectoryBuffer
from tuirl.learners.tabular.update_rule import NO_BACKUP, Backup, ValueRule, format_weighted_average
from tuirl.settings import Settings


class MonteCarloRule(ValueRule):
    trajectory: TrajectoryBuffer
    occurrence_counts: Ints
    """By state and action: the number of occurrences in `trajectory`."""
    is_every_visit: bool

    @jitable
    def update_from_returns(self, next_value: float) -> Backup:
        """Q(s, a) ← Q(s, a) + α [G − Q(s, a)], where G is the return that followed the action."""
        q, trajectory, backup = self.q, self.trajectory, NO_BACKUP
        discounted_return = next_value
        for offset in range(trajectory.cursor["length"] - 1, -1, -1):
            state, action = trajectory.get_state_action(offset)
            discounted_return = (
                trajectory.rewards[trajectory.get_index(offset)] + self.gamma * discounted_return
            )
            self.occurrence_counts[state, action] -= 1
            if self.is_every_visit or self.occurrence_counts[state, action] == 0:
                old_value, alpha = (
                    q.get_unmasked_value(state, action),
                    q.record_visit(state, action),
                )
                q.add_to_value(state, action, alpha * (discounted_return - old_value))
                backup = Backup(state, action, old_value, alpha, discounted_return, next_value)
        trajectory.cursor["length"] = 0
        return backup

    @jitable
    def learn_transition(
        self, transition: Transition, exploration: float, rng: Generator
    ) -> Backup:
        """Append `step` to `trajectory`, and update the values when the episode terminates."""
        cursor = self.trajectory.cursor
        if (
            transition.state != cursor["state"]
            or cursor["length"] == len(self.trajectory.rewards) - 1
        ):
            self.end_episode()
        self.trajectory.append(transition)
        self.occurrence_counts[transition.state, transition.action] += 1
        return self.update_from_returns(0.0) if transition.terminated else NO_BACKUP

    @jitable
    def end_episode(self) -> None:
        """Update from a truncated episode, bootstrapping from the value of its last state."""
        self.update_from_returns(self.q.get_max_value(self.trajectory.cursor["state"]))

    def format_update(self, step: Transition, backup: Backup) -> tuple[str, str]:
        return "Q ← (1−α)·Q + α·G, the return", format_weighted_average(
            backup, f"{backup.target:.4g}"
        )


class MonteCarlo(DelayedUpdateLearner):
    convergence_warning = "Whole returns are noisy, so it may stay short of solved for a long time."
    buffer_capacity = 2**13

    @classmethod
    def get_default_settings(cls, environment: MdpEnvironment) -> Settings:
        """Return defaults with exploring starts, which cover every action and so allow a low
        epsilon.
        """
        defaults = super().get_default_settings(environment)
        overrides = {"start": "exploring", "epsilon": 0.1, "epsilon_half_life": 1000.0}
        return defaults | overrides | {"alpha_half_life": defaults["alpha_half_life"] / 3}

    def create_arrays(self) -> dict[str, Array]:
        arrays = super().create_arrays()
        return arrays | {"repeats": np.zeros(arrays["q"].shape, np.int32)}

    def create_update_rule(self) -> ValueRule:
        is_every_visit = self.settings["returns"] == "every-visit"
        occurrence_counts = self.arrays["repeats"]
        return MonteCarloRule(
            *self.get_base_rule_fields(), self.get_trajectory(), occurrence_counts, is_every_visit
        )
