"""n-step Sarsa (Sutton and Barto, section 7.2)."""

from numpy.random import Generator

from tuirl.environments.finite.mdp import Transition
from tuirl.jit.decorators import jitable
from tuirl.learners.tabular.on_policy import NO_STATE, PendingActionLearner, PendingActionRule
from tuirl.learners.tabular.trajectory import DelayedUpdateLearner, TrajectoryBuffer
from tuirl.learners.tabular.update_rule import NO_BACKUP, Backup, ValueRule, format_weighted_average


class NStepSarsaRule(PendingActionRule):
    trajectory: TrajectoryBuffer
    n_steps: int

    @jitable
    def update_oldest_step(self, next_value: float) -> Backup:
        """Q(s, a) ← Q(s, a) + α [r₁ + γ r₂ + … + γⁿ⁻¹ rₙ + γⁿ Q(sₙ, aₙ) − Q(s, a)] (eq. 7.5)."""
        q, trajectory = self.q, self.trajectory
        target = next_value
        for offset in range(trajectory.cursor["length"] - 1, -1, -1):
            target = trajectory.rewards[trajectory.get_index(offset)] + self.gamma * target
        state, action = trajectory.get_state_action(0)
        old_value, alpha = q.get_unmasked_value(state, action), q.record_visit(state, action)
        q.add_to_value(state, action, alpha * (target - old_value))
        trajectory.drop_oldest_step()
        return Backup(state, action, old_value, alpha, target, next_value)

    @jitable
    def learn_transition(
        self, transition: Transition, exploration: float, rng: Generator
    ) -> Backup:
        """Buffer `step`.

        Its entry is updated `n_steps` steps later, or when the episode terminates.
        """
        cursor, backup, next_value = self.trajectory.cursor, NO_BACKUP, 0.0
        if transition.state != cursor["state"]:
            self.end_episode()
        self.trajectory.append(transition)
        if not transition.terminated:
            next_value = self.q.get_value(
                transition.next_state,
                self.preselect_action(transition.next_state, exploration, rng),
            )
        while cursor["length"] >= (1 if transition.terminated else self.n_steps):
            backup = self.update_oldest_step(next_value)
        return backup

    @jitable
    def end_episode(self) -> None:
        """Update the buffered steps of a truncated episode, using returns shorter than
        `n_steps`.
        """
        cursor = self.trajectory.cursor
        while cursor["length"] > 0:
            self.update_oldest_step(
                self.q.get_unmasked_value(cursor["state"], self.pending_action["action"])
            )
        self.pending_action["state"] = NO_STATE

    def format_update(self, step: Transition, backup: Backup) -> tuple[str, str]:
        formula = f"Q ← (1−α)·Q + α·({self.n_steps}-step return)"
        return formula, format_weighted_average(backup, f"{backup.target:.4g}")


class NStepSarsa(PendingActionLearner, DelayedUpdateLearner):
    buffer_capacity = 2**10

    def create_update_rule(self) -> ValueRule:
        extra_fields = self.get_pending_action(), self.get_trajectory(), self.settings["n_steps"]
        return NStepSarsaRule(*self.get_base_rule_fields(), *extra_fields)
