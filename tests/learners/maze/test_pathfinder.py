import numpy as np
import pytest

from benchmarks.races import shuffle_grounds
from tests.fog_mazes import create_course
from tuirl import Agent
from tuirl.environments.maze.fog import ground as g
from tuirl.environments.maze.fog.generator import generate_level_course
from tuirl.environments.maze.fog.runner import LAST_HEAT, RIGHT
from tuirl.errors import UsageError
from tuirl.evaluation.first_run import compute_first_run_regrets, generate_held_out_courses
from tuirl.fileio.npz import CorruptSaveError
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.maze.descriptions import describe_fog, describe_ground
from tuirl.learners.maze.model import GroundModel
from tuirl.learners.maze.navigator import Navigator, choose_action, record_steps, take_step
from tuirl.learners.maze.pathfinder import RaceRecord
from tuirl.learners.maze.planner import PUSHED


def train_learner(maze_count):
    learner = Agent.create("maze:any", seed=1).learner
    learner.run(NO_LIMIT, maze_count)
    return learner


@pytest.fixture(scope="module")
def trained_model():
    return train_learner(20).model


def snapshot_state(learner):
    return {name: array.tolist() for name, array in learner.arrays.items()}, learner.rng.random()


def test_twenty_mazes_cut_regret_to_a_quarter_unless_grounds_are_shuffled(trained_model):
    shuffled_model = shuffle_grounds(trained_model, np.random.default_rng(0))
    untrained, trained, shuffled = (
        compute_first_run_regrets(model, generate_held_out_courses()).mean()
        for model in (GroundModel.create_empty(), trained_model, shuffled_model)
    )
    assert 0 < trained <= untrained / 4
    assert shuffled > (untrained + trained) / 2


def test_model_learns_whatever_rules_it_experiences():
    course, model = create_course("S..m..i..G"), GroundModel.create_empty()
    course.rules.delays[[g.MUD, g.ICE]] = 0, 7
    course.rules.slip_probabilities[g.ICE] = 0
    record_steps(course, Navigator.create(model, course.create_runner(), 0, 0))
    assert describe_ground(model, g.ICE) == "cost me 7 s"
    assert describe_ground(model, g.MUD) == "harmless in 1 try"
    assert describe_ground(model, g.PIT) == "never tried"


def test_untrained_learner_falls_into_a_pit_once():
    course, model = create_course("S.O.G", ".###.", "....."), GroundModel.create_empty()
    runner = course.create_runner(LAST_HEAT)
    record_steps(course, Navigator.create(model, runner, 0, 0))
    assert describe_ground(model, g.PIT) == "cost me 15 s and sent me back once"
    assert runner.state["cell"] == course.layout.goal


def test_plan_does_not_depend_on_unseen_cells_or_true_rules(trained_model):
    course = generate_level_course(6, 1)
    is_unseen = course.create_runner().grounds == g.UNSEEN
    other_course = course._replace(
        grounds=np.where(is_unseen, g.PIT, course.grounds), rules=g.Rules.create_plain()
    )
    navigators = [
        Navigator.create(trained_model, each.create_runner(), 0, 0)
        for each in (course, other_course)
    ]
    assert len({choose_action(compiled=True)(navigator) for navigator in navigators}) == 1
    np.testing.assert_array_equal(*(navigator.planner.values for navigator in navigators))


def test_model_learns_what_fog_hides_beside_a_ground():
    course, model = create_course("S..mO.....G", "..........."), GroundModel.create_empty()
    model.effect_counts[g.PIT, g.TO_START], model.delay_sums[g.PIT] = 10, 150
    for _ in range(20):
        navigator = Navigator.create(model, course.create_runner(), 0, 0)
        for _ in range(2):
            take_step(course, navigator, RIGHT)
    assert describe_fog(model) == ["Beside mud, fog hid pits 20 of 20 times"]
    navigator = Navigator.create(model, course.create_runner(), 0, 0)
    take_step(course, navigator, RIGHT)
    choose_action(compiled=True)(navigator)
    behind_mud, elsewhere = navigator.planner.fog_delays[:, [4, 15]].T
    assert behind_mud[PUSHED] > 15 > 1 > elsewhere[PUSHED]


def test_resumed_training_matches_uninterrupted_training(tmp_path):
    uninterrupted, resumed = (Agent.create("maze:any", seed=7) for _ in range(2))
    uninterrupted.learner.run(400, NO_LIMIT)
    for step_count in (1, 133, 266):
        resumed.learner.run(step_count, NO_LIMIT)
        resumed.save(tmp_path / "halted.npz")
        resumed = Agent.load(tmp_path / "halted.npz")
    assert resumed.steps == 400
    assert snapshot_state(resumed.learner) == snapshot_state(uninterrupted.learner)


def test_interpreted_training_matches_compiled_training():
    interpreted, compiled = (train_learner(2) for _ in range(2))
    interpreted.run(6, NO_LIMIT, compiled=False)
    compiled.run(6, NO_LIMIT)
    assert snapshot_state(interpreted) == snapshot_state(compiled)


def test_training_after_a_race_omits_ground_of_later_levels():
    learner = train_learner(0)
    learner.learn_from_race(RaceRecord(2, 5, [[RIGHT]], is_lost=False))
    learner.run(NO_LIMIT, 12)
    entered_grounds = np.flatnonzero(learner.model.effect_counts.sum(axis=1))
    assert set(entered_grounds) == {g.FLOOR, g.PIT, g.ICE, g.MUD}


@pytest.mark.parametrize(
    ("array_name", "value"),
    [("grounds", 12), ("state", 91), ("curriculum", 9), ("slip_counts", -1)],
)
def test_load_rejects_out_of_range_array_values(tmp_path, array_name, value):
    path = tmp_path / "edited.npz"
    Agent.create("maze:any").save(path)
    members = dict(np.load(path))
    members[array_name][...] = value
    np.savez(path, **members)
    with pytest.raises(CorruptSaveError, match="out of range"):
        Agent.load(path)


def test_act_is_refused_with_a_reason():
    with pytest.raises(UsageError, match="no fixed states"):
        Agent.create("maze:any").act(0)


def test_cli_trains_and_reports_first_run_regret(run_cli):
    for world in ("maze:fog:3", "maze:daily"):
        assert run_cli(f"train {world} --episodes 2 --seed 1").exit_code == 0
    report = run_cli("eval maze-any-pathfinder --json").json
    assert (report["world"], report["episodes"], report["mazes"]) == ("maze:any", 4, 200)
    assert 0 < report["first_run_regret"] < 16
