import pytest

from tuirl import Agent
from tuirl.errors import UsageError


@pytest.mark.parametrize(
    ("decay", "expected_rates"),
    [
        ("hyperbolic", [0.8, 0.4, 0.32, 0.2, 0.05]),
        ("linear", [0.8, 0.4, 0.2, 0.05, 0.05]),
        ("exponential", [0.8, 0.4, 0.8 / 8**0.5, 0.1, 0.05]),
    ],
)
@pytest.mark.parametrize("name", ["alpha", "epsilon"])
def test_schedule_halves_at_half_life_and_stops_at_floor(name, decay, expected_rates):
    settings = {name: 0.8, f"{name}_half_life": 100, f"{name}_decay": decay, f"{name}_floor": 0.05}
    learner = Agent.create("maze:4x3", **settings).learner
    assert [learner.get_rate(name, count) for count in (0, 100, 150, 300, 10**9)] == pytest.approx(
        expected_rates
    )


def test_schedule_floor_does_not_exceed_initial_rate():
    assert (
        Agent.create("maze:4x3", epsilon=0, epsilon_floor=0.1).learner.get_rate("epsilon", 5) == 0
    )


def test_decay_without_half_life_raises_usage_error():
    with pytest.raises(UsageError, match="epsilon-half-life"):
        Agent.create("maze:4x3", epsilon=1, epsilon_decay="linear")
