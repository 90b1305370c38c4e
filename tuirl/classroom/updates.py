"""Reference implementations of the textbook updates in plain numpy, and their common errors.

They share no code with the compiled learners, so the tests can check each against the other.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tuirl.array_types import Floats

ALPHA, GAMMA, EPSILON = 0.3, 0.9, 0.4
FULL_EPISODE_STEPS = 99
"""A step count that exceeds the length of every scripted episode."""


class LearnArguments(NamedTuple):
    """The arguments of one `Student.learn` call. The field names appear in reports."""

    state: int
    action: int
    reward: float
    successor: int
    ended: bool


BOOTSTRAP_DESCRIPTIONS = {
    "max": "the best action's value",
    "taken": "the value of the action that it takes next",
    "expected": "the value expected under its epsilon-greedy policy",
    "mean": "the plain mean over the actions",
    "double": "the other table's value of this table's best action",
}


class UpdateMethod(NamedTuple):
    """An update of Q(s, a) toward `step_count` rewards plus the bootstrap value of the resulting
    state.
    """

    step_count: int
    bootstrap_type: str
    uses_sample_average: bool = False
    """Whether the step size is 1/n instead of alpha."""


UPDATE_METHODS = {
    "q-learning": [UpdateMethod(1, "max")],
    "sarsa": [UpdateMethod(1, "taken")],
    "expected-sarsa": [UpdateMethod(1, "expected")],
    "n-step-sarsa": [UpdateMethod(steps, "taken") for steps in range(2, 7)],
    "monte-carlo": [
        UpdateMethod(FULL_EPISODE_STEPS, "max"),
        UpdateMethod(FULL_EPISODE_STEPS, "max", uses_sample_average=True),
    ],
    "double-q": [UpdateMethod(1, "max")],
}
"""The accepted variants of each algorithm.

A student's learner must follow one variant consistently.
"""


def compute_bootstrap_value(bootstrap_type: str, action_values: Floats, next_action: int) -> float:
    expected = (1 - EPSILON) * action_values.max() + EPSILON * action_values.mean()
    values = {
        "max": action_values.max(),
        "taken": action_values[next_action],
        "double": action_values[next_action],
        "expected": expected,
    }
    return float((values | {"mean": action_values.mean()})[bootstrap_type])


class ReferenceUpdate(NamedTuple):
    """The update of one entry, computed from the table at the start of the episode.

    This is valid only if no state occurs twice in the episode.
    """

    old_value: float
    alpha: float
    rewards: list[float]
    next_action_values: Floats
    """The action values of the state reached after `rewards`."""
    terminated: bool
    next_action: int
    bootstrap_type: str

    @classmethod
    def from_episode(
        cls,
        method: UpdateMethod,
        q: Floats,
        remaining_steps: Sequence[LearnArguments],
        visit_count: int,
    ) -> ReferenceUpdate:
        """Create the update for the first of `remaining_steps`, which extend to the end of the
        episode.
        """
        first_step, window = remaining_steps[0], remaining_steps[: method.step_count]
        return cls(
            float(q[first_step.state, first_step.action]),
            1 / visit_count if method.uses_sample_average else ALPHA,
            [step.reward for step in window],
            q[window[-1].successor],
            window[-1].ended,
            0 if window[-1].ended else remaining_steps[len(window)].action,
            method.bootstrap_type,
        )

    @property
    def bootstrap_value(self) -> float:
        return (
            0.0
            if self.terminated
            else compute_bootstrap_value(
                self.bootstrap_type, self.next_action_values, self.next_action
            )
        )

    def compute_target(self, bootstrap_value: float, gamma: float = GAMMA) -> float:
        return sum(gamma**k * term for k, term in enumerate([*self.rewards, bootstrap_value]))

    def compute_updated_value(self, target: float) -> float:
        return self.old_value + self.alpha * (target - self.old_value)

    @property
    def new_value(self) -> float:
        return self.compute_updated_value(self.compute_target(self.bootstrap_value))

    def __str__(self) -> str:
        terms = self.rewards if self.terminated else [*self.rewards, self.bootstrap_value]
        target = " + ".join(
            f"{f'{GAMMA**k:.4g}·' * bool(k)}{_format_term(term)}" for k, term in enumerate(terms)
        )
        return (
            f"{self.old_value:.6g} + {self.alpha:.4g}·({target} − {_format_term(self.old_value)})"
        )

    def enumerate_mistakes(self) -> Iterator[tuple[float, str]]:
        """Yield the value that each common mistake would produce, and its hint."""
        old_value, alpha, target = (
            self.old_value,
            self.alpha,
            self.compute_target(self.bootstrap_value),
        )
        yield old_value, "It leaves the entry as it was."
        bootstrap_values = {
            description: compute_bootstrap_value(
                bootstrap_type, self.next_action_values, self.next_action
            )
            for bootstrap_type, description in BOOTSTRAP_DESCRIPTIONS.items()
        }
        other_action_values = [
            ("the value of an action that it does not go on to take", action_value)
            for action_value in self.next_action_values
        ]
        for description, value in [*bootstrap_values.items(), *other_action_values]:
            hint = (
                f"It uses {description}, where the textbook uses "
                f"{BOOTSTRAP_DESCRIPTIONS[self.bootstrap_type]}."
            )
            if self.terminated:
                hint = "It ignores `ended`: nothing follows the end, so the target is the reward."
            yield self.compute_updated_value(self.compute_target(value)), hint
        yield (
            self.compute_updated_value(self.compute_target(self.bootstrap_value, 1.0)),
            "It leaves out the discount, gamma.",
        )
        yield (
            self.compute_updated_value(GAMMA * self.compute_target(self.bootstrap_value, 1.0)),
            "It discounts the reward too.",
        )
        yield self.compute_updated_value(self.rewards[0]), "Its target is the reward alone."
        yield target, "It takes the whole step: alpha is missing."
        yield old_value + alpha * target, "It does not subtract the old value from the target."
        yield old_value - alpha * (target - old_value), "It moves away from the target."
        yield (
            target + alpha * (old_value - target),
            "It has alpha and 1 − alpha the wrong way round.",
        )


def _format_term(number: float) -> str:
    return f"({number:.6g})" if number < 0 else f"{number:.6g}"
