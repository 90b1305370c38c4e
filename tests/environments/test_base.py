import json

import pytest

from tuirl import UsageError
from tuirl.environments.base import deserialize_environment, resolve_environment


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [
        ("FrozenLake-v1", "Did you mean gym:FrozenLake-v1?"),
        ("connect4", "Did you mean four-in-a-row?"),
        ("Connect Four", "Did you mean four-in-a-row?"),
        ("tic-tac-toe", "Did you mean tictactoe?"),
        ("x" * 300, "unknown world 'xxx"),
        ("a\0b", "unknown world"),
        ("", "unknown world"),
        (".", "is a directory"),
        ("lost.npz", "no such file"),
        (7, "not int"),
        ("gambler:1.5", "between 0 and 1"),
        ("forest:1", "2 to 2,000,000 states"),
        ("forest:" + "9" * 30, "2 to 2,000,000 states"),
        ("random-walk:0", "1 to 1,000 states"),
    ],
)
def test_resolve_environment_rejects_invalid_name_with_one_line_error(name, expected_message):
    with pytest.raises(UsageError) as error:
        resolve_environment(name)
    assert expected_message in str(error.value)
    assert "\n" not in str(error.value)
    assert "x" * 100 not in str(error.value)


@pytest.mark.parametrize(
    "name",
    ["blackjack", "gambler:0.25", "bandit", "random-walk:19", "gridworld", "max-bias", "forest:9"],
)
def test_environment_round_trips_and_describes_every_state(name):
    environment = resolve_environment(name).resolve_for_seed(3)
    assert (
        deserialize_environment(json.loads(json.dumps(environment.to_definition()))) == environment
    )
    mdp = environment.mdp
    for state in mdp.decision_state_mask.nonzero()[0]:
        assert all(len(line) < 70 for line in environment.describe_state(state))
        action = mdp.legal[state].nonzero()[0][-1]
        assert sum(
            outcome.probability for outcome in mdp.get_outcomes(state, action)
        ) == pytest.approx(1)
        assert environment.describe_transition(
            mdp.dynamics.sample_transition(state, action, 0.7)
        ).endswith(".")


def test_environment_resolves_to_itself_and_equality_ignores_parse_summary():
    with_summary, without_summary = (
        resolve_environment("forest:4").set_parse_summary("so"),
        resolve_environment("forest:4"),
    )
    assert resolve_environment(with_summary) is with_summary
    assert (
        with_summary.parse_summary,
        without_summary.parse_summary,
        with_summary == without_summary,
    ) == ("so", None, True)
