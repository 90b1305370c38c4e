import numpy as np
import pytest

from benchmarks.races import play_career, play_carefully, play_race, play_shortest_path
from tuirl.environments.maze.fog import ground as g
from tuirl.environments.maze.fog.runner import GRIP, LEFT, RIGHT
from tuirl.gameplay.plugin import load_plugin
from tuirl.gameplay.profile.store import GameLog
from tuirl.games.maze.controllers.fog.race import compute_next_head_start
from tuirl.learners.maze.descriptions import describe_ground


@pytest.fixture
def run_race(open_controller):
    def open_and_play(world="maze:any", player=play_carefully, seed=1):
        race = open_controller(world, seed=seed)
        race.wait()
        play_race(race, player, np.random.default_rng(seed))
        return race

    return open_and_play


def stand_still(planner, rng):
    return LEFT


def test_one_rival_carries_what_it_learned_to_next_level(run_race, open_controller):
    first_race = run_race()
    assert (first_race.level, first_race.log.result) == (1, 1)
    assert first_race.agent.episodes == 1 + 3
    race = open_controller("maze:any")
    assert (race.level, race.agent.id, race.agent_name) == (2, first_race.agent.id, "Wren")
    assert race.commentary.model.slip_counts[g.ICE, 1] > 0
    assert "Mud? I have never set foot" in race.commentary.remark


def test_new_ground_surprises_rival_once(run_race):
    run_race()
    assert run_race("maze:fog:2").commentary.surprising_grounds == [g.MUD]
    assert run_race("maze:fog:2", seed=2).commentary.surprising_grounds == []


def test_rival_learns_its_own_steps_once_and_studies_only_after_a_loss(run_race, open_controller):
    race = run_race(player=stand_still)
    assert (race.log.result, race.human.heat_seconds) == (-1, [99] * 3)
    reopened = open_controller("maze:any")
    assert reopened.agent.episodes == 1
    for saved, experienced in zip(reopened.learner.model, race.commentary.model, strict=True):
        np.testing.assert_array_equal(saved, experienced)


def test_queued_race_is_learned_when_game_is_next_opened(open_controller, player):
    race = open_controller("maze:any")
    race.move_human(RIGHT)
    player.store.enqueue_game(race.agent.id, [1, 5, [[RIGHT, LEFT]], False], 1)
    assert [open_controller("maze:any").agent.steps for _ in range(2)] == [2, 2]


def test_race_resumes_where_it_stood(open_controller):
    race = open_controller("maze:fog:3")
    for action in (RIGHT + GRIP, RIGHT, RIGHT):
        race.move_human(action)
        race.wait()
    resumed = open_controller("maze:any", seed=9)
    assert resumed.build_scene().grounds == race.build_scene().grounds
    assert (resumed.human.heats, resumed.rival.heats) == (race.human.heats, race.rival.heats)
    assert (resumed.human.grip_count, resumed.commentary.remark) == (2, race.commentary.remark)
    assert race.rival.moves


def test_home_row_offers_to_continue_unfinished_race(open_controller, player):
    plugin = load_plugin("maze")
    assert plugin.build_home_row(player, "maze").actions[0].label == "Level 1"
    open_controller("maze:any").move_human(RIGHT)
    assert plugin.build_home_row(player, "maze").actions[0].label == "Continue"


def test_remark_on_surprise_quotes_current_counts(open_controller):
    race, remarks = open_controller("maze:any"), set()
    history, commentary = race.rival, race.commentary
    rng = np.random.default_rng(0)
    while not history.is_heat_over:
        commentary.observe_move(history.runner, history.apply_action(int(rng.integers(GRIP))))
        if commentary.is_surprised:
            remarks.add(commentary.remark)
            descriptions = (describe_ground(commentary.model, i) for i in (g.ICE, g.PIT))
            assert any(commentary.remark.endswith(f": {text}.") for text in descriptions)
    assert len(remarks) > len(commentary.surprising_grounds)


def test_fourth_grip_is_refused(open_controller):
    race = open_controller("maze:any")
    for _ in range(4):
        race.move_human(LEFT + GRIP)
    assert (len(race.human.moves), race.human.grip_count) == (3, 0)


@pytest.mark.parametrize(
    ("head_start", "results", "expected"),
    [(0, (-1,), 0), (0, (1, -1), 0), (0, (0, -1), 1), (2, (1, -1), 3), (2, (1,), 1), (5, (-1,), 5)],
)
def test_head_start_follows_staircase(head_start, results, expected):
    assert compute_next_head_start(head_start, results) == expected


def test_rival_holds_back_after_two_wins_unless_asked_not_to(run_race, open_controller, press_key):
    for seed in range(2):
        run_race(player=stand_still, seed=seed)
    race = open_controller("maze:any")
    assert race.rival_heat_seconds == [1]
    press_key(race, "c")
    assert race.rival_heat_seconds == [0]
    assert open_controller("maze:any").head_start == 0


def test_daily_race_is_same_for_everyone_and_marks_repeats(run_race, open_controller, press_key):
    race = run_race("maze:daily:20270104")
    times = race.human.heat_seconds
    line = press_key(race, "y").line
    assert line.startswith("tuirl Daily maze 20270104 ")
    assert f"{times[0]} + {times[1]} + {times[2]} = {sum(times)} s (" in line
    assert line.endswith("(tuirl play maze:daily:20270104)")
    repeat = open_controller("maze:daily:20270104", seed=2)
    repeat.wait()
    press_key(repeat, "n")
    play_race(repeat, play_carefully, np.random.default_rng(2))
    assert repeat.course.grounds.tolist() == race.course.grounds.tolist()
    assert repeat.course.noise_seed == race.course.noise_seed
    assert "a repeat" in press_key(repeat, "y").line


def test_careful_player_wins_early_races_and_shortest_path_does_worse():
    careful, shortest = (
        np.mean([play_career(player, seed, 3)[:, 0] == 1 for seed in range(2)])
        for player in (play_carefully, play_shortest_path)
    )
    assert shortest < 0.7 <= careful


def test_home_row_keeps_stars_of_circuits(player):
    log = GameLog(None, "maze:level:1", "race", "id", "Wren", 0, {}, finished=True, result=1)
    player.store.save_game(log)
    row = load_plugin("maze").build_home_row(player, "maze")
    assert "races ★1/48" in row.progress
    assert row.actions[0].request.environment.name == "maze:fog:1"
