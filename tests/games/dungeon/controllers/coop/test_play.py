import numpy as np
import pytest

from tuirl import Agent
from tuirl.environments.dungeon.coop.partner import PlanningPartner
from tuirl.environments.dungeon.coop.run import TIERS, Tier
from tuirl.games.dungeon.controllers.coop import remarks
from tuirl.games.dungeon.controllers.coop.play import PLATEAU_RUN_COUNT, CoopController
from tuirl.games.dungeon.controllers.coop.remarks import describe_twist
from tuirl.games.dungeon.controllers.coop.scene import RoomModel, deduce_twist
from tuirl.games.dungeon.plugin import CoopPlugin

SEEDED_RUN = "dungeon:coop:7"


def open_doors(controller, doors):
    for door in doors:
        controller.open_door(door)


def finish_run(controller):
    """Play the rest of the run as the scripted partner would."""
    partner = PlanningPartner.create()
    while not (run := controller.run).is_over:
        if run.is_floor_over:
            controller.play_move(["descend"])
        plan, intent = controller.team.plan, controller.build_scene().intent
        door, is_ordered = partner.choose_move(
            run.floor.omens, run.shared_map, plan.reports, plan.routes, intent
        )
        if is_ordered:
            controller.toggle_order()
        controller.open_door(door)
    controller.wait()
    return controller


def get_state(controller):
    arrays = (*controller.run.arrays, *controller.team.model)
    return [array.tolist() for array in arrays], controller.run.tools, controller.life_gold


def test_companion_enters_displayed_room_unless_ordered(open_controller):
    controller = open_controller(SEEDED_RUN)
    for is_ordered in (False, True, True, True, True):
        own_room, orders = (
            controller.build_scene().companion_route[0],
            controller.run.party["orders"],
        )
        if is_ordered:
            controller.toggle_order()
        displayed_room = controller.build_scene().companion_route[0]
        controller.open_door(0)
        assert controller.run.party["companion_room"] == displayed_room
        assert (displayed_room != own_room) == (is_ordered and orders > 0)
    assert controller.run.party["orders"] == 0


def test_run_resumes_where_it_stood_after_tools(open_controller, press_key):
    controller = open_controller("dungeon:coop")
    open_doors(controller, [0, 1] * 9)
    controller.play_move(["buy", "rope"])
    press_key(controller, "enter")
    open_doors(controller, [1, 1])
    press_key(controller, "u")
    expected_state, expected_route = get_state(controller), controller.build_scene().companion_route
    resumed = open_controller("dungeon:coop", seed=2)
    assert get_state(resumed) == expected_state
    assert resumed.build_scene().companion_route == expected_route
    assert (resumed.run.party["turn"], resumed.agent.steps) == (1, 0)


def test_saved_companion_learns_run_once_from_its_log(open_controller, player):
    controller = finish_run(open_controller(SEEDED_RUN))
    open_controller.close()
    agent = player.repository.load("Moss")
    assert (agent.world.name, agent.episodes, agent.steps) == ("dungeon:coop", 1, 54)
    assert all(map(np.array_equal, agent.learner.human_model, controller.team.model, strict=True))
    assert agent.learner.human_model.habit_weights.any()
    assert not agent.learner.model.habit_weights.any()

    queued_agent = Agent.create("dungeon:coop")
    queued_agent.id = agent.id
    player.store.enqueue_log(controller.log, 10)
    for _ in range(2):
        CoopPlugin().learn_backlog(player, queued_agent)
    assert all(
        map(np.array_equal, queued_agent.learner.human_model, controller.team.model, strict=True)
    )


@pytest.mark.parametrize("is_resigned", [False, True])
def test_run_is_learned_once_after_kill_before_save(
    is_resigned, open_controller, press_key, player, monkeypatch
):
    controller = open_controller(SEEDED_RUN)
    with monkeypatch.context() as patch:
        patch.setattr(CoopController, "submit_learning", lambda *_: None)
        if is_resigned:
            open_doors(controller, [0] * 4)
            press_key(controller, "n").get_options()[1].run()
        else:
            finish_run(controller)
        open_controller.close()
    assert player.repository.load("Moss").episodes == 0
    for _ in range(2):
        agent = open_controller("dungeon:coop").agent
        assert (agent.episodes, agent.steps) == (1, 4 if is_resigned else 54)
    assert player.store.get_backlog(agent.id) == []


def test_training_is_not_offered_after_plateau(open_controller):
    controller = finish_run(open_controller(SEEDED_RUN))
    assert {"r", "e"} <= {command.keys for command in controller.get_commands()}
    controller.learner.counters += 0, PLATEAU_RUN_COUNT
    assert not {"r", "e"} & {command.keys for command in controller.get_commands()}


def test_twist_table_intersects_stains_of_false_omens():
    def list_candidates(*rooms):
        statuses = deduce_twist(rooms)
        return {pair: status for pair, status in statuses.items() if status != "excluded"}

    rust_and_web = RoomModel("trap", -30, ("glint", "rust", "web"), is_false_omen=True)
    web = RoomModel("trap", -120, ("glint", "web"), is_false_omen=True)
    rust = RoomModel("hoard", 50, ("glint", "rust"))
    assert [*list_candidates(rust).values()] == ["possible"] * 7
    assert list_candidates(rust_and_web, rust._replace(kind="unopened")) == {
        ("glint", "rust"): "suspected",
        ("glint", "web"): "suspected",
    }
    assert list_candidates(rust_and_web, web) == {("glint", "web"): "proven"}
    assert list_candidates(rust_and_web, rust) == {("glint", "web"): "proven"}


@pytest.mark.parametrize("seed", range(5))
def test_twist_table_never_excludes_true_twist(seed, open_controller):
    controller = open_controller(f"dungeon:coop:{seed}")
    omen, _, _, stain = describe_twist(controller.run.floor).split()
    for door in np.random.default_rng(seed).integers(2, size=18).tolist():
        controller.open_door(door)
        assert controller.build_scene().twist_statuses[omen, stain] != "excluded"
    assert controller.build_scene().twist_statuses[omen, stain] == "proven"


def test_bank_finishes_floor_through_known_rooms(open_controller, press_key):
    controller = open_controller(SEEDED_RUN)
    assert not controller.can_bank
    open_doors(controller, [0, 1, 1, 0, 1, 0])
    first_life_gold = controller.run.gold
    known_rooms = {
        room
        for room, model in enumerate(controller.build_scene().rooms)
        if model.kind not in ("hidden", "unopened")
    }
    press_key(controller, "b")
    assert controller.run.is_floor_over
    assert controller.banked_gold == controller.run.gold - first_life_gold
    assert len(controller.step_results) >= 12
    for step in controller.step_results[6:]:
        assert step.player_room in known_rooms
        known_rooms |= {step.companion_room, *np.flatnonzero(controller.run.floor.is_coins)}


def test_bank_forfeits_lives_that_would_lose_gold(open_controller, press_key):
    controller = open_controller(SEEDED_RUN)
    open_doors(controller, [0] * 6)
    controller.run.shared_map.found_gold[1:3] = -1000
    press_key(controller, "b")
    assert (controller.run.is_floor_over, controller.banked_gold) == (True, 0)


def test_only_win_opens_next_tier(open_controller, press_key, monkeypatch):
    monkeypatch.setitem(TIERS, 1, Tier(700, 3))
    controller = open_controller("dungeon:coop")
    for _ in range(2):
        open_doors(controller, [0] * 18)
        press_key(controller, "enter")
    controller.run.party["gold"] = -1000
    assert not finish_run(controller).run.is_won
    press_key(controller, "enter")
    assert (controller.tier, controller.log.moves) == (1, [])
    assert finish_run(controller).run.is_won
    press_key(controller, "enter")
    assert (controller.tier, controller.run.tier.goal) == (2, 1500)


def test_daily_run_shares_line_and_repeat_sets_no_best(open_controller, press_key, player):
    controller = finish_run(open_controller("dungeon:coop:daily"))
    line, world = press_key(controller, "y").line, controller.environment
    assert line.startswith(f"tuirl Daily run {world.daily_date} ")
    assert line.endswith(f" with {controller.run.gold:,} gold (tuirl play {world.name})")
    assert CoopPlugin().build_home_row(player, "two-doors").actions[1].label == "Today's run ✓"
    repeat = finish_run(open_controller(world.name))
    assert "a repeat" in repeat.format_share_text()
    assert player.store.get_best_scores() == {"coop tier 1": controller.run.gold}


def test_home_continues_and_previews_unfinished_run(open_controller, player):
    controller, plugin = open_controller("dungeon:coop"), CoopPlugin()
    open_doors(controller, [0, 1, 1])
    expected_scene = controller.build_scene()
    open_controller.close()
    label, request, _ = plugin.build_home_row(player, "two-doors").actions[0]
    scene = plugin.build_preview(player, request.environment, request).model
    assert (label, scene.rooms) == ("Continue run", expected_scene.rooms)
    assert "1,300" in plugin.describe_next_goal(player, request.environment, request)


def test_sign_meanings_stay_unstated_until_seen_with_human():
    learner = Agent.create("dungeon:coop", seed=1).learner
    learner.run(54 * 100, 100)
    assert remarks.list_sign_meanings(learner) == []
    learner.arrays["human_sign_counts"][:] = remarks.MIN_SHARED_SIGN_COUNT
    assert len(remarks.list_sign_meanings(learner)) > 10
