"""The explorer: a learner that estimates a model of one dungeon and plans on that model.

This is certainty equivalence (Sutton and Barto, section 6.3) with optimism under uncertainty, as in
R-max (Brafman and Tennenholtz, 2002). It computes two tables. In `q`, an unopened door has value 0.
In `optimistic_q`, it has a bonus proportional to the remaining lives, since a discovery is rewarded
once in each of them. Actions are selected from `optimistic_q`.
"""

import numpy as np
from numpy.random import Generator

from tuirl.array_types import Array, Floats, Ints
from tuirl.environments.dungeon.dungeon import ENTRANCE, Dungeon
from tuirl.environments.finite.mdp import MdpEnvironment, Transition
from tuirl.jit.decorators import jitable
from tuirl.jit.records import ExtensibleNamedTuple
from tuirl.learners.base import ActionChoice, validate_range
from tuirl.learners.tabular.model import MODEL_ARRAY_DTYPES, EmpiricalModel, ModelLearner
from tuirl.learners.tabular.update_rule import Backup
from tuirl.learners.tabular.values import QTable
from tuirl.settings import Settings


class ExplorerRule(ExtensibleNamedTuple):
    q: QTable
    optimistic_q: QTable
    model: EmpiricalModel
    prior: Floats
    """Estimated value of each door until it is opened."""
    bonus: Floats
    """Optimism bonus added to `prior`, before scaling by the fraction of lives remaining."""
    remaining_lives: Ints
    life_count: int
    gamma: float

    @jitable
    def learn_transition(
        self, transition: Transition, exploration: float, rng: Generator
    ) -> Backup:
        """Q(s, a) ← the mean of r + γ max Q(s′, ·) over the observed outcomes of that door."""
        q, state, action = self.q, transition.state, transition.action
        old_value = q.get_value(state, action)
        self.model.record_transition(transition)
        q.record_visit(state, action)
        self.plan_values(q, 0.0, 0.0)
        next_value = 0.0 if transition.terminated else q.get_max_value(transition.next_state)
        return Backup(state, action, old_value, 1.0, q.get_value(state, action), next_value)

    @jitable
    def plan_values(self, values: QTable, prior_weight: float, bonus_scale: float) -> None:
        """Recompute `values` from the model.

        The dungeon is acyclic, so one backward sweep is exact.
        """
        for state in range(values.table.shape[0] - 1, -1, -1):
            for action in range(values.table.shape[1]):
                if self.q.visits[state, action]:
                    value = self.model.compute_expected_return(values, self.gamma, state, action)
                else:
                    bonus = self.bonus[state, action] * bonus_scale / self.life_count
                    value = prior_weight * self.prior[state, action] + bonus
                values.table[state, action] = value

    @jitable
    def plan_optimistic_values(self) -> None:
        self.plan_values(self.optimistic_q, 1.0, float(self.remaining_lives[0] - 1))

    @jitable
    def choose_action(self, state: int, exploration: float, rng: Generator) -> ActionChoice:
        q = self.q
        if rng.random() < exploration:
            return ActionChoice(q.select_random_action(state, rng.random()), True)
        self.plan_optimistic_values()
        action = self.optimistic_q.select_greedy_action(state, rng)
        is_unvisited = q.visits[state, action] == 0
        return ActionChoice(
            action, is_unvisited or q.get_value(state, action) < q.get_max_value(state)
        )

    @jitable
    def end_episode(self) -> None:
        """Decrement `remaining_lives`, resetting it for a new expedition after the last life."""
        remaining = self.remaining_lives[0] - 1
        self.remaining_lives[0] = remaining if remaining > 0 else self.life_count


class Explorer(ModelLearner):
    environment: Dungeon

    @classmethod
    def get_default_settings(cls, environment: MdpEnvironment) -> Settings:
        """Return defaults with random actions, which resample doors whose forks have few
        observations.
        """
        return {"gamma": environment.gamma, "epsilon": 0.2}

    def create_arrays(self) -> dict[str, Array]:
        # Only the shape is read from the environment: its state, door and outcome counts.
        shape = self.environment.mdp.probability.shape
        return {name: np.zeros(shape, dtype) for name, dtype in MODEL_ARRAY_DTYPES.items()} | {
            "visits": np.zeros(shape[:2], np.int64),
            "q": np.zeros(shape[:2]),
            "lives_left": np.array([self.environment.lives], np.int64),
            "place": np.array([ENTRANCE, 0], np.int64),
        }

    def validate_arrays(self) -> None:
        super().validate_arrays()
        validate_range("lives_left", self.arrays["lives_left"], 1, self.environment.lives)

    def reset_for_transfer(self) -> None:
        """Recompute `q`. The model is independent of `gamma` and is kept."""
        self.create_update_rule().plan_values(self.create_q_table(), 0.0, 0.0)

    def compute_prior_and_bonus(self) -> tuple[Floats, Floats]:
        """Return the rule's `prior` and `bonus`, which here are the same for every door."""
        return np.zeros(self.q.shape), np.full(self.q.shape, self.settings["optimism"])

    def create_update_rule(self) -> ExplorerRule:
        q, (prior, bonus) = self.create_q_table(), self.compute_prior_and_bonus()
        optimistic_q = q.replace_fields(table=np.zeros(self.q.shape))
        life_fields = self.arrays["lives_left"], self.environment.lives
        return ExplorerRule(
            q, optimistic_q, self.get_model(), prior, bonus, *life_fields, self.settings["gamma"]
        )

    def set_remaining_lives(self, remaining_lives: int) -> None:
        """Set the life counter to `remaining_lives`, to start or resume an expedition."""
        self.arrays["lives_left"][0] = remaining_lives

    def compute_optimistic_values(self) -> Floats:
        """Return the optimistic action values used for action selection."""
        update_rule = self.create_update_rule()
        update_rule.plan_optimistic_values()
        return update_rule.optimistic_q.table

    def choose_action(self, state: int, *, should_explore: bool) -> ActionChoice:
        """Return an action without epsilon exploration; the optimism bonus suffices in interactive
        play.
        """
        return super().choose_action(state, should_explore=False)

    def format_update(self, step: Transition, backup: Backup) -> tuple[str, str]:
        q, model, gamma = self.create_q_table(), self.get_model(), self.settings["gamma"]
        terms = [
            f"{model.counts[index] / model.count_visits(step.state, step.action):.2g}·"
            f"({model.reward[index]:g} + {gamma:g}·"
            f"{0 if model.terminal_mask[index] else q.get_max_value(model.next_state[index]):.4g})"
            for index in model.get_outcome_indices(step.state, step.action)
            if model.counts[index]
        ]
        return "Q ← Σ share seen·(r + γ·max Q′)", " + ".join(terms)
