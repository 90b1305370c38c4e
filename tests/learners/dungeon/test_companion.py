import copy

import numpy as np
import pytest

from benchmarks.dungeon import run_signs_trial
from tuirl import Agent
from tuirl.environments.dungeon.generator import generate_dungeon
from tuirl.evaluation.first_visit import generate_held_out_dungeons
from tuirl.learners.base import NO_LIMIT


def train_companion(expedition_count):
    agent = Agent.create("dungeon:any", seed=1)
    agent.learner.run(NO_LIMIT, expedition_count)
    return agent


def test_regression_improves_unseen_dungeons_only_with_true_signs_and_exploration():
    scores = run_signs_trial(seed=1, trials=generate_held_out_dungeons())
    assert scores.trained >= max(0.75, 1.2 * scores.untrained)
    assert scores.shuffled < 1.05 * scores.untrained
    assert scores.signs_only < 0.75


def test_companion_learns_sign_associations():
    assert [
        association.find
        for association in train_companion(0)
        .learner.compute_combined_regression()
        .compute_associations()
    ] == [None] * 5
    assert [
        str(association).partition(", ")[2]
        for association in train_companion(60)
        .learner.compute_combined_regression()
        .compute_associations()
    ] == [f"mostly {find}" for find in ("big hoards", "hoards", "vaults", "traps", "bare")]


def test_companion_counts_expeditions_and_evaluation_preserves_arrays():
    agent = train_companion(3)
    assert (agent.episodes, agent.steps) == (3, 3 * 12 * 6)
    original_arrays = copy.deepcopy(agent.learner.arrays)
    metrics = agent.evaluate().facts
    assert metrics["interval"][0] < metrics["first_visit_share"] < metrics["interval"][1] < 1
    assert not agent.solved
    assert all(
        np.array_equal(original_arrays[name], array) for name, array in agent.learner.arrays.items()
    )


def test_enter_dungeon_merges_model_into_regression_only_for_new_dungeon():
    companion = Agent.create("dungeon:any", seed=1).learner
    companion.enter_dungeon(generate_dungeon(5, "large"))
    companion.run(8, NO_LIMIT, compiled=False)
    companion.enter_dungeon(generate_dungeon(5, "large"))
    assert (companion.explorer.visits.sum(), companion.regression.door_count) == (8, 0)
    companion.enter_dungeon(generate_dungeon(5, "small"))
    assert (companion.explorer.visits.sum(), companion.regression.door_count, companion.steps) == (
        0,
        8,
        8,
    )


def test_companion_compiled_interpreted_and_resumed_runs_match(tmp_path):
    uninterrupted, interpreted, resumed = (Agent.create("dungeon:any", seed=5) for _ in range(3))
    uninterrupted.learner.run(160, NO_LIMIT)
    interpreted.learner.run(160, NO_LIMIT, compiled=False)
    for step_count in (31, 41, 50, 38):
        resumed.learner.run(step_count, NO_LIMIT)
        resumed.save(tmp_path / "halted.npz")
        resumed = copy.deepcopy(Agent.load(tmp_path / "halted.npz")).copy()
    for name, array in uninterrupted.learner.arrays.items():
        assert np.array_equal(array, interpreted.learner.arrays[name]), name
        assert np.array_equal(array, resumed.learner.arrays[name]), name


@pytest.mark.parametrize(
    ("array_name", "value"),
    [("dungeon", 3), ("notes_successor", 0), ("notes_successor", 999), ("lore_products", -9)],
)
def test_companion_validation_rejects_invalid_arrays(array_name, value):
    companion = train_companion(1).learner
    companion.validate_arrays()
    companion.arrays[array_name][...] = value
    with pytest.raises(ValueError, match=r"range|earlier room|definite"):
        companion.validate_arrays()
