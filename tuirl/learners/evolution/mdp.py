"""Evolutionary search for MDPs: one gene per state selects the action in that state."""

from functools import cached_property
from typing import TypedDict

import numpy as np
from numpy.random import Generator

from tuirl.array_types import Array, Bools, Ints
from tuirl.environments.finite.mdp import MdpEnvironment, Transition
from tuirl.jit.decorators import jitable
from tuirl.jit.records import ExtensibleNamedTuple, view_as_record
from tuirl.learners.base import ActionChoice, validate_range
from tuirl.learners.evolution.population import (
    Population,
    create_population_arrays,
    create_population_view,
    describe_last_selection,
    validate_population,
)
from tuirl.learners.tabular.defaults import get_default_schedule
from tuirl.learners.tabular.learner import ExplainedStep, StepLearner
from tuirl.learners.tabular.update_rule import NO_BACKUP, Backup
from tuirl.settings import Settings


class ReturnAccumulator(TypedDict):
    discounted_return: float
    """Discounted return of the current episode so far."""
    discount: float
    """Discount factor applied to the next reward."""


class EvolutionRule(ExtensibleNamedTuple):
    population: Population
    accumulator: ReturnAccumulator
    visits: Ints
    """Visit counts, for display only; the search never reads them."""
    gamma: float

    @jitable
    def choose_action(self, state: int, exploration: float, rng: Generator) -> ActionChoice:
        return ActionChoice(self.population.get_gene(state), False)

    @jitable
    def learn_transition(
        self, transition: Transition, exploration: float, rng: Generator
    ) -> Backup:
        """Add the reward of `step` to the episode return, without per-step credit assignment."""
        self.accumulator["discounted_return"] += self.accumulator["discount"] * transition.reward
        self.accumulator["discount"] *= self.gamma
        self.visits[transition.state, transition.action] += 1
        return NO_BACKUP

    @jitable
    def end_episode(self) -> None:
        self.population.record_trial(self.accumulator["discounted_return"])
        self.accumulator["discounted_return"], self.accumulator["discount"] = 0.0, 1.0


class MaskedEvolutionRule(EvolutionRule):
    allele_actions: Ints

    @jitable
    def choose_action(self, state: int, exploration: float, rng: Generator) -> ActionChoice:
        return ActionChoice(int(self.allele_actions[state, self.population.get_gene(state)]), False)


class MdpEvolution(StepLearner):
    """Policy search without a value table. The policy is that of the best member."""

    convergence_warning = (
        "Evolution sees only final results, so it is slow, and may never get to solved."
    )

    @classmethod
    def get_default_settings(cls, environment: MdpEnvironment) -> Settings:
        """Return defaults with random starts: from the start state alone, all policies that miss
        the goal have equal fitness.
        """
        mdp = environment.mdp
        return super().get_default_settings(environment) | {
            "step_limit": get_default_schedule(environment)["step_limit"],
            "start": "both",
            "trials": int(np.clip(2 * mdp.decision_state_mask.sum(), 10, 200)),
            "temperature": np.abs(mdp.reward[mdp.terminated]).max(initial=1.0) / 10,
        }

    def create_arrays(self) -> dict[str, Array]:
        mdp = self.environment.mdp
        arrays = create_population_arrays(
            self.settings, mdp.state_count, mdp.action_count, self.rng
        )
        return arrays | super().create_arrays() | {"tally": np.array([0.0, 1.0])}

    def validate_arrays(self) -> None:
        super().validate_arrays()
        validate_population(self.get_population())
        validate_range("tally", self.create_update_rule().accumulator["discount"], 0, 1)

    def reset_for_transfer(self) -> None:
        """Keep the genes and restart the trials of the current generation."""
        progress, accumulator = (
            self.get_population().progress,
            self.create_update_rule().accumulator,
        )
        progress["member_index"], progress["trial_index"] = 0, 0
        accumulator["discounted_return"], accumulator["discount"] = 0.0, 1.0
        super().reset_for_transfer()

    def get_population(self) -> Population:
        return create_population_view(self, self.environment.mdp.action_count)

    def create_update_rule(self) -> EvolutionRule:
        accumulator = view_as_record(ReturnAccumulator, self.arrays["tally"])
        fields = self.get_population(), accumulator, self.visits, self.settings["gamma"]
        if self.environment.mdp.action_mask is None:
            return EvolutionRule(*fields)
        return MaskedEvolutionRule(*fields, self._allele_actions)

    def run_explained_step(self) -> ExplainedStep:
        return ExplainedStep(
            super().run_explained_step().step, describe_last_selection(self.get_population())
        )

    def get_greedy_mask(self, states: int | slice) -> Bools:
        mdp, genes = self.environment.mdp, self.arrays["champion"][states, None]
        chosen_mask = np.take_along_axis(self._allele_actions[states], genes, axis=-1) == np.arange(
            mdp.action_count
        )
        return np.where(mdp.decision_state_mask[states, None], chosen_mask, mdp.legal[states])

    def choose_action(self, state: int, *, should_explore: bool) -> ActionChoice:
        return ActionChoice(int(self._allele_actions[state, self.arrays["champion"][state]]), False)

    def end_episode(self) -> None:
        """Count an interactive episode, which uses the best member and is not a trial."""
        self.counter_record["episodes"] += 1

    def export_table(self) -> dict[str, list[object]]:
        decision_states, environment = (
            np.flatnonzero(self.environment.mdp.decision_state_mask).tolist(),
            self.environment,
        )
        return {
            "state": [environment.get_state_name(state) for state in decision_states],
            "action": [
                environment.action_names[action]
                for action in self.get_policy()[decision_states].argmax(axis=1)
            ],
        }

    @cached_property
    def _allele_actions(self) -> Ints:
        """The action for each state and allele. Alleles cycle through the state's legal actions."""
        legal = self.environment.mdp.legal
        legal_indices = np.arange(legal.shape[1]) % legal.sum(axis=1, keepdims=True)
        return np.take_along_axis(np.argsort(~legal, axis=1, kind="stable"), legal_indices, axis=1)
