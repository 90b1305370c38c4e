import numpy as np
import pytest

import tuirl
from tuirl import UsageError
from tuirl.environments.base import deserialize_environment, resolve_environment


def test_forest_parameters_match_equivalent_matrices():
    wait_transitions = [[0.3, 0.7, 0], [0.3, 0, 0.7], [0.3, 0, 0.7]]
    expected = tuirl.solve(
        tuirl.mdp([wait_transitions, [[1, 0, 0]] * 3], [[0, 0], [0, 1], [5, 7]]), 0.9
    )
    environment = resolve_environment("forest:p=0.3:r2=7:r1=5")
    assert environment.name == "forest:3:r1=5:r2=7:p=0.3"
    assert (
        deserialize_environment(environment.to_definition())
        == resolve_environment(environment.name)
        == environment
    )
    np.testing.assert_allclose(tuirl.solve(environment, 0.9).q, expected.q)


def test_forest_definition_without_parameters_uses_defaults():
    definition = {"kind": "forest", "name": "forest:5", "states": 5}
    assert deserialize_environment(definition) == resolve_environment("forest:5:r1=4:r2=2:p=0.1")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("forest:3:p=2", "p must be from 0 to 1"),
        ("forest:3:r1=nan", "r1 must be within"),
        ("forest:3:r2=high", "r2 must be a number"),
        ("forest:3:fire=0.2", "choose from: r1, r2, p"),
        ("forest:3:p=0:p=1", "p is given twice"),
    ],
)
def test_forest_rejects_invalid_parameter(name, message):
    with pytest.raises(UsageError, match=message):
        resolve_environment(name)
