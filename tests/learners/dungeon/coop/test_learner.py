import numpy as np
import pytest

from tuirl import Agent
from tuirl.environments.dungeon.coop.floor import ROOM_COUNT
from tuirl.environments.dungeon.coop.partner import PlanningPartner
from tuirl.environments.dungeon.coop.rules import KNOWN
from tuirl.environments.dungeon.coop.run import Run
from tuirl.errors import UsageError
from tuirl.evaluation.team_gold import compute_team_gold
from tuirl.fileio.npz import CorruptSaveError
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.dungeon.coop.explanation import explain_door


def create_learner(run_count=0):
    learner = Agent.create("dungeon:coop", seed=1).learner
    learner.run(NO_LIMIT, run_count)
    return learner


@pytest.fixture(scope="module")
def trained():
    return create_learner(300)


def test_training_raises_team_gold_through_reports(trained):
    def measure_gold(learner, report_weight=1.0):
        partner = PlanningPartner.create(report_weight)
        return compute_team_gold(learner, learner.model, partner, range(60)).mean()

    trained_gold = measure_gold(trained)
    assert trained_gold > 1.3 * measure_gold(create_learner())
    assert trained_gold > 1.1 * measure_gold(create_learner(20))
    assert measure_gold(trained, report_weight=0.0) < 0.9 * trained_gold


def test_twists_and_key_are_learned_from_experience(trained):
    blank_model = create_learner().model
    assert blank_model.get_trust(0) == blank_model.get_trust(4) == 1
    assert blank_model.get_vault_rate(0) == blank_model.get_vault_rate(1)
    assert trained.model.get_trust(0) < 0 < trained.model.get_trust(4)
    assert [trained.model.get_vault_rate(key) for key in (0, 1)] == pytest.approx([0, 1], abs=0.02)


def test_plan_does_not_depend_on_omens_or_unobserved_gold(trained, monkeypatch):
    team = trained.create_team(Run(3), trained.model.copy())
    team.play(PlanningPartner.create(), 8)
    team.choose_door()
    expected_values, floor = team.plan.door_values.copy(), team.run.floor
    altered_floor = floor._replace(
        gold=np.where(team.run.shared_map.status == KNOWN, floor.gold, -floor.gold),
        omens=np.zeros(ROOM_COUNT, np.int64),
        twist_omen=-floor.twist_omen,
    )
    monkeypatch.setattr(Run, "floor", altered_floor)
    team.choose_door()
    assert team.plan.door_values.tolist() == expected_values.tolist()


def test_explanation_sums_to_advantage_that_chose_door(trained):
    team, largest_terms = trained.create_team(Run(4), trained.model.copy()), set()
    while not team.run.is_over:
        door = team.choose_door()
        terms, values = explain_door(team, door).terms, team.plan.door_values
        assert sum(terms.values()) == pytest.approx(values[door] - values[1 - door], abs=1e-6)
        assert values[door] >= values[1 - door] - 1e-6
        largest_terms.add(max(terms, key=terms.get))
        team.play(PlanningPartner.create(), 1)
    assert len(largest_terms) == 4


@pytest.mark.parametrize("player_door", [0, 1])
def test_companion_covers_door_that_human_leaves_even_after_training(player_door):
    learner = create_learner()
    life = [["step", player_door, turn % 2, False] for turn in range(6)]
    for seed in range(3):
        learner.learn_from_run(Run(seed), [*life * 3, ["descend"], *life * 3])
    learner.run(NO_LIMIT, 20)
    team = learner.create_team(Run(9), learner.human_model.copy())
    shared_map = team.run.shared_map
    shared_map.status[:], shared_map.found_gold[:], shared_map.is_coins[:] = KNOWN, 0, 0
    shared_map.found_gold[[1, 2]] = 40
    assert team.choose_door() == 1 - player_door


def test_untrained_companion_breaks_ties_evenly():
    learner, doors = create_learner(), []
    for seed in range(60):
        team = learner.create_team(Run(seed), learner.model)
        team.run.shared_map.found_gold[:] = 0
        doors.append(team.choose_door(compiled=False))
    assert 20 <= sum(doors) <= 40


@pytest.mark.parametrize(
    ("array_name", "value"), [("run_party", 27), ("run_rooms", 32), ("pair_scores", -1.5)]
)
def test_load_rejects_out_of_range_arrays(tmp_path, array_name, value):
    path = tmp_path / "edited.npz"
    Agent.create("dungeon:coop").save(path)
    members = dict(np.load(path))
    members[array_name][...] = value
    np.savez(path, **members)
    with pytest.raises(CorruptSaveError, match=array_name):
        Agent.load(path)


@pytest.mark.parametrize("world", ["dungeon:coop", "dungeon:any"])
def test_act_is_refused_with_usage_error(world):
    with pytest.raises(UsageError, match="whole runs"):
        Agent.create(world).act(0)


def test_eval_reports_team_gold_and_leaves_agent_unchanged(run_cli):
    run_cli("train", "dungeon:coop", "--episodes", "2", "--agent", "Scout", "--seed", "1")
    first, second = (run_cli("eval", "Scout", "--json").json for _ in range(2))
    assert first["team_gold"] == second["team_gold"] > 1000
    assert first["runs"] == 200
