import numpy as np
import pytest

from tuirl import Agent
from tuirl.learners.base import NO_LIMIT

SEARCH_METHODS = ["hill-climbing", "annealing", "genetic"]


def is_child_selected(population, parent_results, child_results):
    population.genes[0], population.genes[1] = 0, 1
    for result in (*parent_results, *child_results):
        population.record_trial(result)
    return bool(population.best_genes.all())


def create_population(**settings):
    return Agent.create("maze:4x3", "evolution", seed=1, **settings).learner.get_population()


def test_hill_climbing_accepts_child_with_equal_or_higher_mean():
    hill_climbing_population = create_population(search="hill-climbing", trials=2)
    assert not is_child_selected(hill_climbing_population, [2, 2], [0, 3])
    assert is_child_selected(hill_climbing_population, [2, 2], [5, 0])
    assert is_child_selected(hill_climbing_population, [2, 2], [1, 3])


def test_annealing_accepts_worse_child_until_temperature_decays():
    def measure_acceptance_rate(cooling):
        annealing_population = create_population(
            search="annealing", trials=1, temperature=2, cooling=cooling
        )
        return np.mean([is_child_selected(annealing_population, [3], [1]) for _ in range(1500)])

    assert measure_acceptance_rate(0) == pytest.approx(np.exp(-1), abs=0.04)
    assert measure_acceptance_rate(10) < 0.01


def test_breed_child_combines_genes_of_both_parents():
    genetic_population = create_population(population=2, mutations=1)
    genetic_population.genes[0], genetic_population.genes[1] = 0, 1
    crossover_count = 0
    for _ in range(200):
        genetic_population.breed_child(2, genetic_population.rng)
        crossover_count += np.bincount(genetic_population.genes[2], minlength=2)[:2].min() > 1
    assert 50 < crossover_count < 110


@pytest.mark.parametrize(
    ("search", "min_score"), [*zip(SEARCH_METHODS, [0.2, 0.2, 0.7], strict=True)]
)
def test_evolution_improves_maze_score(search, min_score):
    """Single-parent methods have a lower `min_score`, since sampling noise sometimes selects a
    worse child.
    """
    scores = []
    for seed in range(5):
        agent = Agent.create("maze:4x3", "evolution", seed, search=search)
        initial_score = agent.evaluator.compute_summary().score
        agent.learner.run(600_000, NO_LIMIT)
        scores.append((initial_score, agent.evaluator.compute_summary().score))
    initial_score, final_score = np.median(scores, axis=0)
    assert initial_score < 0
    assert final_score > min_score


@pytest.mark.parametrize("search", SEARCH_METHODS)
def test_evolution_improves_at_tic_tac_toe_less_than_td_learning(search):
    evolution_agent = Agent.create("tictactoe", "evolution", seed=1, search=search)
    td_agent = Agent.create("tictactoe", "td", seed=1, opponent="random")
    initial_score = evolution_agent.evaluator.compute_summary().score
    evolution_agent.learner.run(NO_LIMIT, 400_000)
    td_agent.learner.run(NO_LIMIT, 40_000)
    assert (
        initial_score + 0.1
        < evolution_agent.evaluator.compute_summary().score
        < td_agent.evaluator.compute_summary().score - 0.05
    )


def test_evolution_has_policy_without_action_values():
    learner = Agent.create("maze:4x3", "evolution", seed=1).learner
    decision_states = np.flatnonzero(learner.environment.mdp.decision_state_mask).tolist()
    assert not learner.has_values
    for state in decision_states:
        assert learner.get_greedy_actions(state) == [learner.arrays["champion"][state]]
    assert learner.get_policy()[decision_states].sum() == len(decision_states)
