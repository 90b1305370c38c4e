import numpy as np
import pytest

from tuirl import Agent
from tuirl.environments.dungeon.dungeon import Door, Dungeon, Room
from tuirl.games.dungeon.controllers import remarks
from tuirl.games.dungeon.controllers.floor_plan import DungeonMap, Edge
from tuirl.games.dungeon.controllers.menus import get_first_visit_key
from tuirl.games.dungeon.plugin import DungeonPlugin

SMALL_DUNGEON = "dungeon:7:small"
RIGHT_DOORS_GOLD = 17 + 19 + 18 + 210 + 18


def finish_expedition(controller, choose_door=lambda: 1):
    while not controller.is_over:
        controller.start_next_episode()
        controller.open_door(choose_door())
    controller.wait()
    return controller


def play_episode(controller, *doors):
    controller.start_next_episode()
    for door in doors:
        controller.open_door(door)


def test_expedition_score_sums_episode_returns(open_controller):
    doors = iter([0] * 3 * 2 + [1] * 3 * 3)
    controller = finish_expedition(open_controller("two-doors"), lambda: next(doors))
    assert controller.human_runner.returns == [100, 100, 1001, 1001, 1001]
    assert (controller.name, controller.log.score, controller.log.result) == (
        "together",
        3203,
        None,
    )
    assert controller.score_fraction == pytest.approx(3203 / 5005)
    assert controller.agent.q[0].argmax() == 1


def test_open_door_is_ignored_between_episodes_and_after_finish(open_controller):
    controller = open_controller("two-doors", "race")
    play_episode(controller, *[0] * 10)
    assert (controller.human_runner.returns, controller.agent.steps) == ([100], 3)
    play_episode(finish_expedition(controller), 0)
    assert (len(controller.human_runner.episodes), controller.tally.game_count) == (5, 1)


def test_race_agent_ignores_human_transitions(open_controller):
    left, right = (
        finish_expedition(
            open_controller(SMALL_DUNGEON, should_create_agent=True),
            lambda bound_door=door: bound_door,
        )
        for door in (0, 1)
    )
    assert left.human_runner.episodes != right.human_runner.episodes
    assert left.rival_runner.episodes == right.rival_runner.episodes
    assert (left.agent.steps, left.agent.episodes) == (4 * 8, 1)


def test_race_players_share_fork_outcomes(open_controller):
    gate = Room("Gate", "gate", 0, (Door(1, (1, 2)), Door(1, (1, 2))))
    rooms = (gate, Room("Hoard", "hoard", 0, gold=50), Room("Stair", "exit", 1))
    race = finish_expedition(open_controller(Dungeon("fork", rooms, lives=20, seed=0), "race"))
    assert race.human_runner.returns == race.rival_runner.returns
    assert (set(race.human_runner.returns), race.log.result) == ({1, 51}, 0)


def test_companion_retains_sign_statistics_across_dungeons(open_controller, player):
    first = finish_expedition(open_controller(SMALL_DUNGEON))
    door_count = first.agent.learner.compute_combined_regression().door_count
    assert not first.has_head_start
    second = open_controller("dungeon:8:large", "together")
    assert (second.agent.id, second.agent.learner.regression.door_count) == (
        first.agent.id,
        door_count,
    )
    assert door_count > 4
    assert not second.learner.visits.any()
    assert [agent_info.name for agent_info in player.list_agents()] == ["Moss"]


def test_explored_map_contains_only_observed_edges(open_controller):
    controller = open_controller(SMALL_DUNGEON)
    assert controller.explored_map.rooms == {0}
    play_episode(controller, 0, 0)  # This door is a fork to room 3 or 4.
    explored_map, current_room = controller.explored_map, controller.human_runner.state // 2
    assert explored_map.edges == {Edge(0, 0, 1), Edge(1, 0, current_room)}
    assert [explored_map.count_unopened_doors(room) for room in (0, 1, current_room)] == [1, 1, 2]
    assert DungeonMap.create_complete(controller.environment).get_destinations(1, 0) == [3, 4]


def test_rematch_has_head_start_and_is_not_first_visit(open_controller, press_key, player):
    controller = finish_expedition(open_controller(SMALL_DUNGEON))
    expected_scores = {
        "race": 8 * RIGHT_DOORS_GOLD,
        get_first_visit_key("small"): controller.score_fraction,
    }
    assert player.store.get_best_scores(SMALL_DUNGEON) == expected_scores
    press_key(controller, "r")
    assert (
        controller.has_head_start,
        controller.is_first_visit,
        controller.remaining_life_count,
    ) == (True, False, 8)
    assert "a repeat" in finish_expedition(controller).format_share_text()
    assert controller.new_best_names == []


def test_hinted_expedition_records_no_best_score(open_controller, press_key, player):
    controller = open_controller(SMALL_DUNGEON)
    play_episode(controller, 1)
    hint_menu = press_key(controller, "g")
    assert controller.log.rated
    assert "sets no best" in hint_menu.get_options()[0].detail
    hint_menu.get_options()[0].run()
    assert "with hints" in finish_expedition(open_controller(SMALL_DUNGEON)).format_share_text()
    assert player.store.get_best_scores() == {}


def test_expedition_resumes_after_companion_enters_other_dungeon(open_controller):
    controller = open_controller(SMALL_DUNGEON)
    play_episode(controller, 1, 1, 1, 1)
    play_episode(controller, 1, 0)
    human_episodes, agent_episodes, visited_mask = (
        controller.human_runner.episodes,
        controller.rival_runner.episodes,
        controller.learner.visits > 0,
    )
    play_episode(open_controller("dungeon:8"), 0)
    resumed = open_controller(SMALL_DUNGEON)
    assert (resumed.human_runner.episodes, resumed.rival_runner.episodes) == (
        human_episodes,
        agent_episodes,
    )
    assert np.array_equal(resumed.learner.visits > 0, visited_mask)
    assert (resumed.learner.arrays["lives_left"], resumed.has_head_start) == (7, False)
    open_controller.close()
    assert open_controller("dungeon:any").environment.name == "dungeon:8"


def test_resignation_counts_as_loss_and_resets_lives(open_controller, press_key):
    controller = open_controller(SMALL_DUNGEON)
    play_episode(controller, 0, 0, 0, 0)
    play_episode(controller, 0)
    press_key(controller, "n").get_options()[1].run()
    assert (
        controller.tally.lost,
        controller.learner.arrays["lives_left"],
        controller.is_first_visit,
    ) == (
        1,
        8,
        False,
    )


def test_repeat_command_follows_best_route_to_end_or_room(open_controller, press_key):
    controller = open_controller(SMALL_DUNGEON)
    play_episode(controller, 1, 1, 1, 1)
    play_episode(controller, 0, 1, 1, 1)
    press_key(controller, "r").get_options()[0].run()
    assert (
        controller.human_runner.returns[0]
        == controller.human_runner.returns[2]
        == RIGHT_DOORS_GOLD
        > controller.human_runner.returns[1]
    )
    second_room = controller.human_runner.steps[1].next_state
    goals = {option.label: option for option in press_key(controller, "r").get_options()}
    goals[f"To the {controller.environment.get_room(second_room).name}"].run()
    assert (
        controller.human_runner.state,
        len(controller.human_runner.episodes),
        controller.log.rated,
    ) == (second_room, 4, True)


def test_share_text_contains_date_and_score(open_controller, press_key):
    controller = finish_expedition(open_controller("dungeon:20270131"))
    line = press_key(controller, "y").line
    assert line.startswith("tuirl Daily dungeon 2027-01-31 ")
    assert line.endswith(
        f"{controller.human_runner.total_reward:,.0f} gold, {controller.score_fraction:.0%} "
        "of the best (tuirl play dungeon:20270131)"
    )


def test_trained_agent_races_greedily(open_controller, repository):
    agent = Agent.create("two-doors", seed=1)
    agent.learner.run(3000, 3000, compiled=False)
    repository.directory.mkdir(exist_ok=True)
    agent.save(repository.get_path("Trained"))
    agent.id, agent.learner.counter_record["episodes"] = "0" * 32, 0
    agent.save(repository.get_path("Fresh"))
    exploring, trained = (
        finish_expedition(open_controller("two-doors", "race", agent_name=name))
        for name in ("Fresh", "Trained")
    )
    assert exploring.rival_runner.total_reward < trained.rival_runner.total_reward == 5005


def test_value_update_lag_is_detected_for_q_learning(open_controller):
    controller, lag_flags = open_controller("two-doors"), []
    for door in (0, 1, 1, 1):
        play_episode(controller, door, door, door)
        controller.start_next_episode()
        lag_flags.append(remarks.is_value_update_lagging(controller, controller.get_advice().door))
    assert lag_flags == [False, True, True, False]


def test_home_row_leads_from_tutorial_to_coop_and_keeps_races(open_controller, player):
    def get_actions():
        return DungeonPlugin().build_home_row(player, "two-doors").actions

    def get_labels():
        return [action.label for action in get_actions()]

    assert get_labels() == ["Two doors", "Co-op", "Today's run", "Race"]
    finish_expedition(open_controller("two-doors"))
    assert get_labels() == ["Co-op", "Today's run", "Race", "Two doors"]
    assert "small" in get_actions()[2].detail
    play_episode(open_controller(SMALL_DUNGEON), 1)
    assert get_labels()[2] == "Continue"
    assert finish_expedition(open_controller(SMALL_DUNGEON)).score_fraction > 0.7
    assert "medium" in get_actions()[2].detail
    assert "Moss · 1 expedition" in DungeonPlugin().build_home_row(player, "two-doors").progress


def test_stored_together_expedition_continues_but_is_not_offered(open_controller, player):
    controller = open_controller(SMALL_DUNGEON, "together")
    play_episode(controller, 1, 0)
    episodes = controller.human_runner.episodes
    offered_classes = DungeonPlugin().get_controller_classes(controller.environment)
    assert [controller_class.name for controller_class in offered_classes] == ["race", "watch"]
    open_controller.close()
    actions = DungeonPlugin().build_home_row(player, "two-doors").actions
    request = next(action.request for action in actions if action.label == "Continue")
    assert open_controller(request.environment, request.mode).human_runner.episodes == episodes


def test_reveal_draws_identical_routes_once(open_controller, press_key):
    controller = finish_expedition(open_controller("two-doors"))
    press_key(controller, "enter")
    titles = [route.title for route in controller.build_scene().routes]
    assert titles == ["Yours = Moss's = the best: 1,001 gold"]


def test_watch_displays_terminal_room_then_enters_new_dungeon(open_controller):
    controller, observations = open_controller(SMALL_DUNGEON, "watch"), []
    for _ in range(8 * 5):
        controller.train_one_step()
        observations.append(
            (controller.environment.depths[controller.state // 2], controller.agent.steps)
        )
    assert observations[:6] == [(1, 1), (2, 2), (3, 3), (4, 4), (0, 4), (1, 5)]
    assert (controller.environment.seed != 7, controller.agent.episodes) == (True, 1)
    assert controller.companion.regression.door_count > 4
