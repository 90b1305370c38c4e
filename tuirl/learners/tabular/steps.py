"""The training loop shared by all MDP learners: select an action, step the environment, update."""

import math
from typing import NamedTuple, Protocol, TypedDict

from numpy.random import Generator

from tuirl.array_types import Floats, Ints
from tuirl.environments.finite.dynamics import FIXED_POINT_ONE, AnyDynamics
from tuirl.environments.finite.mdp import StartDistribution, Transition
from tuirl.jit.decorators import jitable, kernel
from tuirl.jit.records import ExtensibleNamedTuple
from tuirl.learners.base import Counters
from tuirl.learners.schedules import Schedule
from tuirl.learners.tabular.update_rule import UpdateRule
from tuirl.learners.tabular.values import INDEX_MASK

WEYL_INCREMENT = 2_654_435_769
"""`FIXED_POINT_ONE` divided by the golden ratio, whose multiples are spread most evenly."""


class TransitionSource(Protocol):
    """A source of transitions.

    For compiled training it must be a named tuple with `@jitable` methods.
    """

    def begin_episode(self, rng: Generator) -> int:
        """Return the initial state of a new episode."""

    def step(self, state: int, action: int, rng: Generator) -> Transition: ...

    def is_truncated(self, episode_step: int) -> bool:
        """Return whether an episode must be truncated after `episode_step` steps."""


class Simulator(ExtensibleNamedTuple):
    """A `TransitionSource` that samples from an MDP's dynamics."""

    dynamics: AnyDynamics
    starts: StartDistribution
    step_limit: int

    @jitable
    def begin_episode(self, rng: Generator) -> int:
        return self.starts.sample_state(rng)

    @jitable
    def step(self, state: int, action: int, rng: Generator) -> Transition:
        return self.dynamics.sample_transition(state, action, rng.random())

    @jitable
    def is_truncated(self, episode_step: int) -> bool:
        return episode_step >= self.step_limit


class StratifiedSimulator(Simulator):
    """Selects the outcomes of each state-action pair by a low-discrepancy (Weyl) sequence.

    After n visits, an outcome's frequency differs from its probability by about 1/n instead of
    1/√n. The update rule must increment `visits` once per step.
    """

    visits: Ints

    @jitable
    def step(self, state: int, action: int, rng: Generator) -> Transition:
        # Adding `state` gives each state its own phase. An int64 overflow of the product leaves
        # its low 32 bits unchanged.
        index = int(self.visits[state, action]) + state
        numerator = index * WEYL_INCREMENT & (FIXED_POINT_ONE - 1)
        return self.dynamics.sample_fixed_point(state, action, numerator)


class EpisodeState(TypedDict):
    """The current state and step index of the training episode."""

    state: int
    step_index: int


class StepInput(NamedTuple):
    """The values that one step passes to the next, which compiled code keeps in registers."""

    state: int
    episode_step: int
    exploration: float
    remaining_episodes: int


class TrainingContext(ExtensibleNamedTuple):
    """The training loop's state for one learner."""

    update_rule: UpdateRule
    environment: TransitionSource
    exploration_schedule: Schedule
    """The exploration rate by episode count."""
    episode_state: EpisodeState
    counters: Counters
    total_reward: Floats
    rng: Generator

    @jitable
    def create_step_input(self, max_episodes: int) -> StepInput:
        return StepInput(
            int(self.episode_state["state"]) & INDEX_MASK,
            int(self.episode_state["step_index"]),
            self.exploration_schedule.get_rate(self.counters["episodes"]),
            max_episodes,
        )

    @jitable
    def take_step(self, step_input: StepInput) -> StepInput:
        """Select an action, step the environment and update. Return the next step's input."""
        update_rule, environment, _, episode_state, counters, total_reward, rng = self
        state, episode_step, exploration, remaining_episodes = step_input
        state &= INDEX_MASK

        action = (
            update_rule.choose_action(
                state, self.get_exploration_rate(episode_step, exploration), rng
            ).action
            & INDEX_MASK
        )
        step = environment.step(state, action, rng)
        update_rule.learn_transition(step, exploration, rng)

        episode_state["state"], episode_state["step_index"] = step.next_state, episode_step + 1
        counters["steps"] += 1
        total_reward[0] += step.reward
        # Truncation is not termination: the update above still bootstrapped from the next state.
        if step.terminated or environment.is_truncated(episode_step + 1):
            update_rule.end_episode()
            counters["episodes"] += 1
            episode_state["state"], episode_state["step_index"] = environment.begin_episode(rng), 0
            return self.create_step_input(remaining_episodes - 1)
        next_state = int(step.next_state) & INDEX_MASK
        return StepInput(next_state, episode_step + 1, exploration, remaining_episodes)

    @jitable
    def get_exploration_rate(self, episode_step: int, exploration: float) -> float:
        return exploration


class ExploringStartsContext(TrainingContext):
    """Selects the first action of each episode uniformly at random (Sutton and Barto,
    section 5.3).
    """

    @jitable
    def get_exploration_rate(self, episode_step: int, exploration: float) -> float:
        return exploration if episode_step else math.inf


@kernel
def run_steps(context: TrainingContext, remaining_steps: int, max_episodes: int) -> None:
    step_input = context.create_step_input(max_episodes)
    while remaining_steps > 0 and step_input.remaining_episodes > 0:
        step_input = context.take_step(step_input)
        remaining_steps -= 1


@kernel
def run_interleaved_pair(
    first: TrainingContext, second: TrainingContext, max_steps: int, max_episodes: int
) -> None:
    """Train `first` and `second` in alternation, which hides the data dependency between
    consecutive steps.
    """
    first_input = first.create_step_input(max_episodes)
    second_input = second.create_step_input(max_episodes)
    for _ in range(max_steps):
        if first_input.remaining_episodes > 0:
            first_input = first.take_step(first_input)
        elif second_input.remaining_episodes <= 0:
            break
        if second_input.remaining_episodes > 0:
            second_input = second.take_step(second_input)
