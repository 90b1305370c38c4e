"""Hill climbing, simulated annealing and a genetic algorithm, as one generational loop.

A policy is a row of genes. The first half of the rows are parents and the second half children.
After every member has run its trials, each child replaces its parent if its fitness is at least as
high, and new children are generated. With one parent this is hill climbing. Annealing also accepts
a worse child with some probability. With several parents, a child is a crossover of two selected
parents.
"""

import math
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.random import Generator

from tuirl.array_types import Array, Floats, Ints
from tuirl.jit.decorators import jitable
from tuirl.jit.records import view_as_record
from tuirl.learners.base import NO_LIMIT, Learner, UpdateDescription, validate_range
from tuirl.learners.schedules import decay_hyperbolically
from tuirl.settings import Settings


class GenerationProgress(TypedDict):
    member_index: int
    """Index of the member being evaluated."""
    trial_index: int
    """Number of trials that member has completed."""
    generation: int


class SelectionResult(TypedDict):
    """Mean fitness of the best member's parent-child pair in the last generation, and of the
    survivor.
    """

    parent_fitness: float
    child_fitness: float
    survivor_fitness: float


class Population(NamedTuple):
    genes: Ints
    best_genes: Ints
    """Genes of the best member of the last generation, used as the agent's policy."""
    fitness: Floats
    """Mean trial result of each member in the current generation."""
    last_selection: SelectionResult
    progress: GenerationProgress
    allele_count: int
    """Number of values that a gene can take."""
    trial_count: int
    max_mutations: int
    temperature: float
    temperature_half_life: float
    rng: Generator

    @jitable
    def get_gene(self, gene_index: int) -> int:
        """Return gene `gene_index` of the member being evaluated."""
        return int(self.genes[self.progress["member_index"], gene_index])

    @jitable
    def record_trial(self, result: float) -> None:
        """Record a trial's `result`, the search's only feedback, and advance the member and
        generation.
        """
        member, trial = self.progress["member_index"], self.progress["trial_index"] + 1
        previous_mean = self.fitness[member] if trial > 1 else 0.0
        self.fitness[member] = previous_mean + (result - previous_mean) / trial
        if trial >= self.trial_count:
            member, trial = member + 1, 0
        if member == len(self.genes):
            self.select_survivors(self.rng)
            for child in range(member // 2, member):
                self.breed_child(child, self.rng)
            member = 0
            self.progress["generation"] += 1
        self.progress["member_index"], self.progress["trial_index"] = member, trial

    @jitable
    def select_survivors(self, rng: Generator) -> None:
        parent_count, best_index = len(self.genes) // 2, 0
        temperature = decay_hyperbolically(
            self.temperature, self.temperature_half_life, self.progress["generation"]
        )
        for parent_index in range(parent_count):
            parent_fitness, child_fitness = (
                self.fitness[parent_index],
                self.fitness[parent_count + parent_index],
            )
            if child_fitness >= parent_fitness or (
                temperature > 0
                and rng.random() < math.exp((child_fitness - parent_fitness) / temperature)
            ):
                self.fitness[parent_index] = child_fitness
                copy_genes(self.genes[parent_count + parent_index], self.genes[parent_index])
            if parent_index == 0 or self.fitness[parent_index] > self.fitness[best_index]:
                (
                    best_index,
                    self.last_selection["parent_fitness"],
                    self.last_selection["child_fitness"],
                ) = (
                    parent_index,
                    parent_fitness,
                    child_fitness,
                )
        self.last_selection["survivor_fitness"] = self.fitness[best_index]
        copy_genes(self.genes[best_index], self.best_genes)

    @jitable
    def breed_child(self, child_index: int, rng: Generator) -> None:
        """Fill row `child_index` by one-point crossover of two parents, then apply random
        mutations.
        """
        genes, gene_count = self.genes[child_index], self.genes.shape[1]
        crossover_index = int(rng.random() * gene_count)
        copy_genes(self.genes[self.select_parent(rng), :crossover_index], genes[:crossover_index])
        copy_genes(self.genes[self.select_parent(rng), crossover_index:], genes[crossover_index:])
        for _ in range(1 + int(rng.random() * self.max_mutations)):
            gene_index = int(rng.random() * gene_count)
            genes[gene_index] = int(rng.random() * self.allele_count)

    @jitable
    def select_parent(self, rng: Generator) -> int:
        """Return the index of the fitter of two random parents (tournament selection)."""
        parent_count = len(self.genes) // 2
        first_index, second_index = (
            int(rng.random() * parent_count),
            int(rng.random() * parent_count),
        )
        return (
            first_index if self.fitness[first_index] >= self.fitness[second_index] else second_index
        )


@jitable
def copy_genes(source: Ints, target: Ints) -> None:
    for index in range(len(source)):
        target[index] = source[index]


def create_population_arrays(
    settings: Settings, gene_count: int, allele_count: int, rng: Generator
) -> dict[str, Array]:
    """Return the arrays of a population of random policies with `gene_count` genes each."""
    member_count = 2 * (settings["population"] if settings["search"] == "genetic" else 1)
    genes = rng.integers(allele_count, size=(member_count, gene_count)).astype(
        np.min_scalar_type(allele_count - 1)
    )
    return {
        "genes": genes,
        "champion": genes[0].copy(),
        "fitness": np.zeros(member_count),
        "contest": np.zeros(3),
        "progress": np.zeros(3, np.int64),
    }


def create_population_view(learner: Learner[Any], allele_count: int) -> Population:
    arrays, settings = learner.arrays, learner.settings
    return Population(
        arrays["genes"],
        arrays["champion"],
        arrays["fitness"],
        view_as_record(SelectionResult, arrays["contest"]),
        view_as_record(GenerationProgress, arrays["progress"]),
        allele_count,
        settings["trials"],
        settings["mutations"],
        settings["temperature"] if settings["search"] == "annealing" else 0.0,
        settings["cooling"],
        learner.rng,
    )


def validate_population(population: Population) -> None:
    validate_range("genes", population.genes, 0, population.allele_count - 1)
    validate_range("champion", population.best_genes, 0, population.allele_count - 1)
    progress = population.progress
    validate_range("progress", [progress["trial_index"], progress["generation"]], 0, NO_LIMIT)
    validate_range("progress", progress["member_index"], 0, len(population.genes) - 1)


def describe_last_selection(population: Population) -> UpdateDescription | None:
    """Return the last selection in `population` for the inspector, or None before the first one."""
    if not (generation := int(population.progress["generation"])):
        return None
    selection = population.last_selection
    parent_fitness, child_fitness, winner_fitness = map(
        float,
        (selection["parent_fitness"], selection["child_fitness"], selection["survivor_fitness"]),
    )
    return UpdateDescription(
        f"Generation {generation:,}",
        "keep the policy that scores more",
        f"parent {parent_fitness:.3g} or child {child_fitness:.3g}",
        parent_fitness,
        winner_fitness,
        population.trial_count,
        is_exploratory=False,
    )
