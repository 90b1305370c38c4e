import numpy as np
import pytest

from tuirl import Agent
from tuirl.environments.base import resolve_environment


def test_bandit_means_are_standard_normal_across_seeds():
    means = np.array(
        [resolve_environment("bandit").resolve_for_seed(seed).means for seed in range(2000)]
    )
    assert (means.mean(), means.std()) == pytest.approx((0, 1), abs=0.03)
    # The value in section 2.3.
    assert means.max(axis=1).mean() == pytest.approx(1.54, abs=0.04)


def test_bandit_means_persist_through_save_and_copy(tmp_path):
    agent = Agent.create("bandit")
    agent.save(tmp_path / "a.npz")
    assert Agent.load(tmp_path / "a.npz").world == agent.world == agent.copy().world
    assert Agent.create("bandit").world != agent.world
    assert (
        Agent.create("bandit", seed=4).world.means == Agent.create("bandit:4", seed=5).world.means
    )
