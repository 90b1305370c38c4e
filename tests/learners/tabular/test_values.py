import numpy as np
import pytest

from tuirl import Agent, registry
from tuirl.errors import UsageError
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.schedules import Schedule
from tuirl.learners.tabular.sarsa import Sarsa
from tuirl.learners.tabular.values import TileCodedQTable

NON_PLANNING_LEARNERS = [
    name
    for name in registry.list_learner_names("mdp")
    if not registry.LEARNERS[name].load_class().is_planner
]


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        *((name, {}) for name in NON_PLANNING_LEARNERS),
        ("expected-sarsa", {"temperature": 1, "trace_decay": 0.5}),
        ("expected-sarsa", {"confidence": 1}),
        ("dyna-q", {"bonus": 0.1}),
    ],
)
def test_learner_ignores_illegal_action_entries(name, overrides):
    baseline, perturbed = (
        Agent.create("max-bias", name, seed=1, **overrides).learner for _ in range(2)
    )
    legal_mask = baseline.environment.mdp.legal
    for array_name in {"q", "first", "second"} & {*perturbed.arrays}:
        perturbed.arrays[array_name][~legal_mask] = 1e30
    for learner in (baseline, perturbed):
        learner.run(200, NO_LIMIT, compiled=False)
    assert perturbed.visits[legal_mask].sum() >= 199
    assert not perturbed.visits[~legal_mask].any()
    assert not perturbed.get_policy()[~legal_mask].any()
    assert (perturbed.get_policy() == baseline.get_policy()).all()
    if perturbed.has_values:
        assert perturbed.q[legal_mask].tolist() == baseline.q[legal_mask].tolist()
        assert (perturbed.q[~legal_mask] == 1e30).all()


def test_one_step_update_rejects_illegal_action():
    learner = Agent.create("max-bias").learner
    state, action = np.argwhere(~learner.environment.mdp.legal)[0].tolist()
    with pytest.raises(UsageError, match="illegal"):
        learner.apply_one_step_update(state, action, 1, 0, True)


class TiledSarsa(Sarsa):
    def create_q_table(self):
        active_tiles = np.array([[0, 10], [0, 11], [1, 12]])
        return TileCodedQTable(self.q, self.visits, Schedule(0.5, 0.0, 0.0), active_tiles)


def test_sarsa_with_traces_supports_tile_coding(create_zeroed_learner, observe_step):
    """States 0 and 1 share a tile, whose single trace is reset on the second visit."""
    template = create_zeroed_learner("sarsa", trace_decay=0.5)
    learner = TiledSarsa(template.environment, template.settings, template.rng)
    observe_step(learner, 0, 1, 0, 1)
    observe_step(learner, 1, 1, 8, 2, terminated=True)
    assert learner.q[[0, 10, 11], 1] == pytest.approx([2, 0.9, 2])
    assert [learner.create_q_table().get_value(state, 1) for state in range(3)] == [2.9, 4, 0]


def test_tile_coded_table_uses_per_tile_step_size():
    """If a frequently visited tile used a new tile's step size but its traces did not, the sum
    would diverge.
    """
    visits = np.array([[3], [0]])
    q = TileCodedQTable(np.zeros((2, 1)), visits, Schedule(1.0, 1.0, 0.0), np.array([[0, 1]]))
    q.add_to_value(0, 0, q.record_visit(0, 0) * 8)
    assert q.table.ravel() == pytest.approx([8 / 4 / 2, 8 / 2])
