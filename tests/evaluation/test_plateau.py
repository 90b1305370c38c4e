import numpy as np
import pytest

from tuirl import Agent
from tuirl.agents.history import CurvePoint, append_curve_point
from tuirl.evaluation.plateau import has_plateaued

NOISE = 20.0


def count_doublings_until_plateau(gain_per_doubling, seed, max_doublings=6):
    """Return when a run stops that is measured at each 1.5% of growth and tested at each 10%."""
    rng, history = np.random.default_rng(seed), [CurvePoint(0, 0, 0, 0.0, None)]
    for index, doublings in enumerate(np.arange(0, max_doublings, np.log2(1.015))):
        score = 600 + gain_per_doubling * doublings + rng.normal(0, NOISE)
        history = append_curve_point(
            history, CurvePoint(int(1e6 * 2**doublings), 0, 0, score, None)
        )
        if index % 7 == 0 and has_plateaued(*np.array(history)[:, [0, 3]].T.astype(float)):
            return doublings
    return None


def test_noise_alone_reaches_a_plateau():
    assert all(count_doublings_until_plateau(0, seed, 4) for seed in range(20))


def test_gain_of_one_standard_deviation_per_doubling_is_not_a_plateau():
    assert not any(count_doublings_until_plateau(NOISE, seed) for seed in range(10))


@pytest.mark.parametrize(
    ("get_score", "expected"),
    [
        (lambda steps: 0 * steps, True),
        (lambda steps: 1 - 1 / steps, True),
        (lambda steps: -np.log(steps), True),
        (lambda steps: 1e-6 * np.log(steps), False),
    ],
)
def test_noiseless_curve(get_score, expected):
    steps = np.geomspace(1, 1e5, 400)
    assert has_plateaued(steps, get_score(steps)) == expected


def test_few_or_clustered_measurements_prove_no_plateau():
    assert not has_plateaued(np.geomspace(1e3, 4e3, 10), np.zeros(10))
    assert not has_plateaued(np.arange(1000, 1100), np.zeros(100))


def test_match_against_earlier_weights_detects_only_a_real_gain():
    agent = Agent.create("four-in-a-row", seed=1)
    tracker = agent.evaluator.create_checkpoint_tracker()
    assert not tracker.has_recent_gain()
    agent.learner.run(3000, 3000)
    tracker.update_best()
    assert tracker.has_recent_gain()
