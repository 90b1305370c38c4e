import math

import pytest

from tuirl import Agent
from tuirl.errors import UsageError
from tuirl.settings import Setting, filter_displayed_settings, preserve_schedules


@pytest.mark.parametrize("name", ["alpha", "epsilon"])
def test_preserve_schedules_halves_effective_rate_with_setting(name):
    agent = Agent.create("maze", "sarsa")
    initial_rate = agent.learner.get_rate(name, 10**6)
    agent.configure(**preserve_schedules({name: agent.settings[name] / 2}, agent.settings))
    assert agent.learner.get_rate(name, 10**6) == pytest.approx(initial_rate / 2)


def test_rate_configured_without_half_life_is_constant():
    agent = Agent.create("maze")
    agent.configure(alpha=0.5)
    assert agent.learner.get_rate("alpha", 10**6) == 0.5


def test_preserve_schedules_keeps_explicit_half_life():
    edits = {"alpha": 0.5, "alpha_half_life": 0}
    assert preserve_schedules(edits, Agent.create("maze").settings) == edits


def test_exploration_parameter_selects_strategy_and_hides_others():
    agent = Agent.create("bandit", temperature=2)
    displayed = filter_displayed_settings(agent.settings, agent.entry.settings)
    assert (displayed["exploration"], displayed["temperature"]) == ("softmax", 2)
    assert not {"epsilon", "confidence", "alpha_floor"} & {*displayed}
    with pytest.raises(UsageError, match="one of them"):
        Agent.create("bandit", temperature=2, confidence=2)


@pytest.mark.parametrize(
    ("value_type", "valid_text", "expected", "invalid_text"),
    [(bool, "False", False, "2"), (float, "-1e9", -1e9, "inf"), (int, "7", 7, "nan")],
)
def test_unbounded_setting_rejects_invalid_text(value_type, valid_text, expected, invalid_text):
    setting = Setting("own", value_type, 0, "", min_value=-math.inf, max_value=math.inf)
    assert (setting.parse(valid_text), type(setting.parse(valid_text))) == (expected, value_type)
    with pytest.raises(UsageError, match="own must be"):
        setting.parse(invalid_text)
