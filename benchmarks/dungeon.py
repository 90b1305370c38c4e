"""Measure the benefit of exploration and of learning door signs in generated dungeons.

Gold is reported as a fraction of the optimal policy's expected return. The three fixed policies are
evaluated exactly. The agents start untrained and play one expedition, as in a race.
"""

from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

import numpy as np

from benchmarks.table import ResultRow, print_table
from tuirl import Agent
from tuirl.environments.dungeon.dungeon import ENTRANCE, Dungeon
from tuirl.environments.dungeon.generator import SIZES, generate_dungeon
from tuirl.environments.dungeon.signs import Signs, generate_signs
from tuirl.evaluation.first_visit import (
    EvaluationDungeon,
    compute_first_visit_ratios,
    generate_held_out_dungeons,
)
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.dungeon.sign_reader import SignExplorer
from tuirl.solvers.mdp.chain import MarkovRewardProcess
from tuirl.solvers.mdp.dp import solve_mdp

SEEDS = range(200)
"""The generator, the signs and the learners were tuned on seeds from 10,000 up."""
EXPEDITION_COUNT, COMPANION_COUNT = 20, 10


class GoldFractions(NamedTuple):
    untrained: float
    trained: float
    shuffled: float
    """Trained and evaluated in dungeons whose signs are randomly permuted among the doors."""
    signs_only: float
    """With the trained agent's sign regression, and no state carried between lives."""


def shuffle_signs(signs: Signs, rng: np.random.Generator) -> Signs:
    door_signs = [*signs.values()]
    return dict(
        zip(signs, (door_signs[index] for index in rng.permutation(len(door_signs))), strict=True)
    )


def run_signs_trial(seed: int, trials: list[EvaluationDungeon]) -> GoldFractions:
    rng = np.random.default_rng(seed)
    untrained, trained, shuffled_learner = (
        Agent.create("dungeon:any", seed=seed).learner for _ in range(3)
    )
    trained.run(NO_LIMIT, EXPEDITION_COUNT)
    for dungeon_seed in rng.integers(10**6, 10**9, EXPEDITION_COUNT).tolist():
        shuffled_learner.enter_dungeon(
            generate_dungeon(dungeon_seed),
            shuffle_signs(generate_signs(generate_dungeon(dungeon_seed)), rng),
        )
        shuffled_learner.run(NO_LIMIT, 1)
    regression, signs_only_fractions = trained.compute_combined_regression(), []
    for dungeon, signs, optimal_return in trials:
        expected = SignExplorer(
            dungeon, signs, regression, trained.settings, rng
        ).compute_prior_and_bonus()[0]
        policy = expected == expected.max(axis=1, keepdims=True)
        signs_only_fractions.append(
            MarkovRewardProcess(dungeon.mdp, policy).compute_start_value(1) / optimal_return
        )
    shuffled_trials = [trial._replace(signs=shuffle_signs(trial.signs, rng)) for trial in trials]
    evaluations = (untrained, trials), (trained, trials), (shuffled_learner, shuffled_trials)
    return GoldFractions(
        *(compute_first_visit_ratios(*evaluation).mean() for evaluation in evaluations),
        fmean(signs_only_fractions),
    )


def measure_sign_learning() -> Iterator[ResultRow]:
    runs = [run_signs_trial(seed, generate_held_out_dungeons()) for seed in range(COMPANION_COUNT)]
    untrained, trained, shuffled, signs_only = np.mean(runs, axis=0)
    label, worst = "200 unseen dungeons, first visit", min(run.trained for run in runs)
    yield ResultRow(f"{label}: a blank companion", f"{untrained:.1%} of the best")
    measured = (
        f"{trained:.1%} (worst of {COMPANION_COUNT}: {worst:.1%}), {trained / untrained:.2f}x blank"
    )
    yield ResultRow(f"{label}: after {EXPEDITION_COUNT} expeditions", measured)
    measured = f"{shuffled:.1%}, {shuffled / untrained:.2f}x blank"
    yield ResultRow(f"{label}: the same with signs shuffled", measured)
    measured = f"{signs_only:.1%}"
    yield ResultRow(f"{label}: signs alone, with no notes", measured)


def measure_race_gold(dungeon: Dungeon, learner_name: str | None) -> float:
    """Return the gold per life of an untrained agent that acts and learns as in a race."""
    learner = Agent.create(dungeon, learner_name, seed=dungeon.seed).learner
    rng = np.random.default_rng(dungeon.seed)
    for _ in range(dungeon.lives):
        state = ENTRANCE
        while dungeon.get_room(state).doors:
            door = learner.choose_action(state, should_explore=True).action
            step = dungeon.mdp.dynamics.sample_transition(state, door, rng.random())
            learner.observe_transition(step)
            state = step.next_state
        learner.end_episode()
    return float(learner.total_reward[0] / dungeon.lives)


def evaluate_policies(dungeon: Dungeon) -> tuple[dict[str, float], list[bool]]:
    """Return each policy's fraction of the optimal gold, and per room whether the richer door is
    optimal.
    """
    mdp, solution = dungeon.mdp, solve_mdp(dungeon.mdp, gamma=1)
    decision_states = np.flatnonzero(mdp.decision_state_mask)
    coins = np.zeros((mdp.state_count, 2))
    coins[decision_states] = [
        [door.coins for door in dungeon.get_room(state).doors] for state in decision_states
    ]
    richer = coins == coins.max(axis=1, keepdims=True)
    poorer = coins == coins.min(axis=1, keepdims=True)
    policies = {"richer doors": richer, "poorer doors": poorer, "random doors": richer | poorer}
    gold = {
        name: MarkovRewardProcess(mdp, policy).compute_start_value(1)
        for name, policy in policies.items()
    }
    gold |= {
        "explorer": measure_race_gold(dungeon, None),
        "q-learning": measure_race_gold(dungeon, "q-learning"),
    }
    nonfinal_states = decision_states[~mdp.terminated[decision_states].any(axis=(1, 2))]
    is_richer_optimal = (richer & solution.optimal_mask)[nonfinal_states].any(axis=1).tolist()
    return {
        name: expected_gold / solution.start_value for name, expected_gold in gold.items()
    }, is_richer_optimal


def run_benchmark() -> Iterator[ResultRow]:
    yield from measure_sign_learning()
    for size in SIZES:
        dungeons = [generate_dungeon(seed, size) for seed in SEEDS]
        gold_fractions, optimality_flags = zip(*map(evaluate_policies, dungeons), strict=True)
        mean_fractions = {
            name: fmean(policy_fractions[name] for policy_fractions in gold_fractions)
            for name in gold_fractions[0]
        }
        explorer, q_learning = mean_fractions.pop("explorer"), mean_fractions.pop("q-learning")
        label = f"{len(SEEDS)} {size} dungeons"
        for name, fraction in mean_fractions.items():
            yield ResultRow(f"{label}: {name}", f"{fraction:.1%} of the best")
        optimal_fraction = fmean(
            is_optimal for room_flags in optimality_flags for is_optimal in room_flags
        )
        description = f"{label}: non-final rooms where the richer door is right"
        yield ResultRow(description, f"{optimal_fraction:.1%}")
        best_fixed_fraction = max(mean_fractions.values())
        measured = (
            f"{explorer:.1%} of the best, {explorer / best_fixed_fraction:.2f}x the best rule"
        )
        yield ResultRow(f"{label}: a blank explorer", measured)
        measured = (
            f"{q_learning:.1%} of the best, {q_learning / best_fixed_fraction:.2f}x the best rule"
        )
        yield ResultRow(f"{label}: blank q-learning", measured)
        solved_count = sum(map(is_solved_by_training, dungeons))
        yield ResultRow(f"{label}: solved by default training", str(solved_count))


def is_solved_by_training(dungeon: Dungeon) -> bool:
    agent = Agent.create(dungeon, seed=dungeon.seed)
    agent.train(seconds=20, until_solved=True)
    return agent.solved


if __name__ == "__main__":
    print_table(run_benchmark())
