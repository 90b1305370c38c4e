"""Dynamic programming solvers with the learner interface, so that they can be run one sweep at a
time.

Planners read the environment's true model and never sample a transition. One sweep over all states
counts as both one step and one episode.
"""

from abc import abstractmethod
from typing import TypedDict

import numpy as np

from tuirl.array_types import Array, Bools, Floats
from tuirl.formatting import format_quantity
from tuirl.jit.records import view_as_record
from tuirl.learners.base import ActionChoice, UpdateDescription, validate_range
from tuirl.learners.tabular.learner import ExplainedStep, MdpLearner
from tuirl.solvers.mdp.chain import is_discounted
from tuirl.solvers.mdp.dp import compute_action_values, compute_greedy_mask
from tuirl.solvers.mdp.rows import compute_max_norm, compute_row_maxima

EVALUATION_TOLERANCE = 1e-6
"""Policy evaluation ends when the relative value change in a sweep is below this."""
ROUNDING_TOLERANCE = 1e-15
"""Relative residual that is due to rounding, which further sweeps cannot reduce."""

PRACTICE_SWEEP_COUNT = 5


class PlannerProgress(TypedDict):
    sweeps: float
    """Sweep count since the start, or since the environment or `gamma` changed."""
    residual: float
    """The Bellman optimality residual of the latest sweep."""
    policy_changes: float
    """Count of the states in which the latest policy improvement removed an action."""
    improvements: float
    iterations: float
    """Count of the improvements that the algorithm counts as iterations."""


class Planner(MdpLearner):
    is_planner = True
    formula: str

    def create_arrays(self) -> dict[str, Array]:
        progress = np.zeros(len(PlannerProgress.__annotations__))
        return {"q": np.zeros(self.environment.mdp.legal.shape), "progress": progress}

    def validate_arrays(self) -> None:
        super().validate_arrays()
        validate_range("progress", self.arrays["progress"], 0, np.inf)

    def reset_for_transfer(self) -> None:
        self.arrays["progress"][:] = 0
        self.q[~self.environment.mdp.decision_state_mask] = 0

    @property
    def training_summary(self) -> str:
        return f"planned in {format_quantity(self.steps, 'sweep')}"

    def scale_training_steps(self, step_count: int) -> int:
        return PRACTICE_SWEEP_COUNT

    @property
    def progress(self) -> PlannerProgress:
        return view_as_record(PlannerProgress, self.arrays["progress"])

    def compute_state_values(self) -> Floats:
        """Return the state values under the current policy."""
        return compute_row_maxima(self._get_masked_q())

    @property
    def residual(self) -> float:
        """The Bellman residual, max |max Q − V|."""
        if self.progress["sweeps"]:
            return float(self.progress["residual"])
        values = self.compute_state_values()
        return compute_max_norm(compute_row_maxima(self._compute_action_values(values)) - values)

    @property
    def error_bound(self) -> float:
        """Upper bound on the value error. Without discounting, the residual is used instead."""
        gamma = self.settings["gamma"]
        factor = (
            (gamma if self.progress["sweeps"] else 1) / (1 - gamma) if is_discounted(gamma) else 1
        )
        return float(self.residual * factor)

    @property
    def is_at_precision_limit(self) -> bool:
        """Whether further sweeps can only change rounding errors."""
        return self.residual <= ROUNDING_TOLERANCE * compute_max_norm(self.q)

    @property
    def has_converged(self) -> bool:
        return self.error_bound <= self.settings["tolerance"] or self.is_at_precision_limit

    @property
    def iteration_count(self) -> int:
        """The iteration count by the textbook convention, including the one that detects
        convergence.
        """
        return int(self.progress["iterations"])

    def get_metrics(self) -> dict[str, float]:
        return {
            "residual": self.residual,
            "policy-changes": float(self.progress["policy_changes"]),
            "iterations": self.iteration_count,
        }

    @abstractmethod
    def run_sweep(self) -> None: ...

    def _apply_backup(self, values: Floats) -> None:
        q = self._compute_action_values(values)
        self.progress["residual"] = compute_max_norm(compute_row_maxima(q) - values)
        self.progress["sweeps"] += 1
        self.q[:] = np.where(self.environment.mdp.legal, q, 0)

    def _compute_action_values(self, values: Floats) -> Floats:
        mdp = self.environment.mdp
        q = compute_action_values(mdp, values, self.settings["gamma"])
        q[~mdp.decision_state_mask] = 0
        return q

    def _get_masked_q(self) -> Floats:
        mask = self.environment.mdp.action_mask
        return self.q if mask is None else np.where(mask, self.q, -np.inf)

    def _improve_policy(self, policy: Bools) -> Bools:
        """Return the greedy policy, and record in `progress` how it differs from `policy`."""
        greedy_mask = compute_greedy_mask(self._get_masked_q())
        changed_states = np.flatnonzero(policy & ~greedy_mask) // self.environment.mdp.action_count
        self.progress["policy_changes"] = int(np.count_nonzero(np.diff(changed_states, prepend=-1)))
        self.progress["improvements"] += 1
        return greedy_mask

    def describe_last_sweep(self) -> str:
        """Return a short label for the last sweep."""
        return f"Sweep {self.steps:,}"

    def run(self, max_steps: int, max_episodes: int, *, compiled: bool = True) -> None:
        """Run up to `max_steps` or `max_episodes` sweeps.

        They are vectorized, so `compiled` is ignored.
        """
        for _ in range(min(max_steps, max_episodes)):
            self.run_sweep()
            self.counters += 1

    def run_explained_step(self) -> ExplainedStep:
        """Run one sweep and describe its largest update."""
        old_values = self.compute_state_values()
        self.run(1, 1)
        new_values = self.compute_state_values()
        state = int(np.abs(new_values - old_values).argmax())
        if new_values[state] == old_values[state]:
            state = int(self.environment.mdp.start.argmax())
        entry_label = f"{self.describe_last_sweep()}: V({self.environment.get_state_name(state)})"
        old_value, new_value = float(old_values[state]), float(new_values[state])
        return ExplainedStep(
            None,
            UpdateDescription(
                entry_label,
                self.formula,
                self.format_substituted_formula(state),
                old_value,
                new_value,
                self.steps,
                False,
            ),
        )

    @abstractmethod
    def format_substituted_formula(self, state: int) -> str:
        """Return the right-hand side of `formula` with the values of `state` substituted."""


class ValueIteration(Planner):
    """Sutton and Barto, section 4.4. Each sweep is an iteration."""

    formula = "V ← max Σ p·(r + γ·V′)"

    def run_sweep(self) -> None:
        was_converged = self.progress["sweeps"] and self.has_converged
        policy = compute_greedy_mask(self._get_masked_q())
        self._apply_backup(self.compute_state_values())
        self._improve_policy(policy)
        self.progress["iterations"] += not was_converged

    def format_substituted_formula(self, state: int) -> str:
        return f"max({_format_values(self.q[state, self.environment.mdp.legal[state]])})"


class PolicyIteration(Planner):
    """Sutton and Barto, section 4.3, starting from the uniformly random policy.

    An iteration is one evaluation and one improvement. Evaluation is truncated after
    `evaluation_sweeps` sweeps, because a non-terminating policy's values may not converge.
    """

    formula = "V ← Σ π Σ p·(r + γ·V′)"

    def create_arrays(self) -> dict[str, Array]:
        policy = self.environment.mdp.legal.copy()
        return super().create_arrays() | {"policy": policy, "since": np.zeros(1, np.int64)}

    def validate_arrays(self) -> None:
        super().validate_arrays()
        if (
            not self.get_policy().any(axis=1).all()
            or (self.get_policy() & ~self.environment.mdp.legal).any()
        ):
            raise ValueError("policy has a state without an action, or an illegal action")

    def get_greedy_mask(self, states: int | slice) -> Bools:
        return self.arrays["policy"][states]

    def compute_state_values(self) -> Floats:
        policy = self.get_policy()
        return np.asarray(np.einsum("sa,sa->s", self.q, policy) / np.einsum("sa->s", policy * 1.0))

    @property
    def has_converged(self) -> bool:
        return not self.arrays["since"][0] and super().has_converged

    def run_sweep(self) -> None:
        old_values, evaluation_sweep_count, progress = (
            self.compute_state_values(),
            self.arrays["since"],
            self.progress,
        )
        self._apply_backup(old_values)
        evaluation_sweep_count += 1
        is_evaluated = compute_max_norm(
            self.compute_state_values() - old_values
        ) <= EVALUATION_TOLERANCE * compute_max_norm(old_values)
        if is_evaluated or evaluation_sweep_count[0] >= self.settings["evaluation_sweeps"]:
            was_unstable = progress["policy_changes"] or not progress["improvements"]
            self.get_policy()[:], evaluation_sweep_count[0] = (
                self._improve_policy(self.get_policy()),
                0,
            )
            if was_unstable or progress["policy_changes"]:
                progress["iterations"] = progress["improvements"]

    def describe_last_sweep(self) -> str:
        if sweep_count := int(self.arrays["since"][0]):
            return f"Evaluating, sweep {sweep_count:,}"
        return "Policy improved" if self.progress["policy_changes"] else "Policy stable"

    def format_substituted_formula(self, state: int) -> str:
        return f"mean({_format_values(self.q[state, self.get_policy()[state]])})"

    def choose_action(self, state: int, *, should_explore: bool) -> ActionChoice:
        return ActionChoice(int(self.rng.choice(np.flatnonzero(self.get_policy()[state]))), False)


def _format_values(values: Floats) -> str:
    return ", ".join([f"{value:.3g}" for value in values[:6]] + ["…"] * (len(values) > 6))
