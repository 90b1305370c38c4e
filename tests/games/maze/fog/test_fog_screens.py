import numpy as np
import pytest

from benchmarks.races import play_carefully, play_race
from tuirl import Agent
from tuirl.environments.maze.fog import ground as g
from tuirl.gameplay.commands import OpenRequest
from tuirl.gameplay.plugin import load_plugin
from tuirl.learners.base import NO_LIMIT


@pytest.fixture
def wait_for_text(get_screen_text, wait_until):
    return lambda pilot, text: wait_until(lambda: text in get_screen_text(pilot))


async def test_race_takes_keys_and_shows_counts_behind_v(run_app, get_screen_text, wait_for_text):
    async with run_app("maze:any") as pilot:
        assert "░░░" in get_screen_text(pilot)
        assert "never tried" not in get_screen_text(pilot)
        await pilot.press("v")
        await wait_for_text(pilot, "never tried")
        await pilot.press("space")
        await wait_for_text(pilot, "cannot slip")
        await pilot.press("left", "shift+left")
        await wait_for_text(pilot, "You gripped left into a wall")
        assert "◆◇◇" in get_screen_text(pilot)
        await pilot.click("Canvas", (39, 8))
        assert pilot.app.screen.controller.human.moves[-1].action == 1
        await pilot.press("g")
        await wait_for_text(pilot, "On your map")


async def test_result_lifts_fog_and_leads_to_next_level(run_app, get_screen_text, wait_for_text):
    async with run_app("maze:any") as pilot:
        race = pilot.app.screen.controller
        race.wait()
        play_race(race, play_carefully, np.random.default_rng(1))
        await pilot.press("left")
        await wait_for_text(pilot, "✗ in heat 2")
        text = get_screen_text(pilot)
        assert "░" not in text
        assert f"You win by {race.lead_seconds} s" in text
        assert "so I studied" in text
        await pilot.press("enter")
        await wait_for_text(pilot, "Level 2: The bog · you v Wren")


async def finish_race(pilot):
    race = pilot.app.screen.controller
    race.wait()
    play_race(race, play_carefully, np.random.default_rng(1))
    await pilot.press("left")
    return race


async def test_hinted_win_explains_missing_star(run_app, wait_for_text):
    async with run_app("maze:any") as pilot:
        await pilot.press("g")
        await finish_race(pilot)
        await wait_for_text(pilot, "Hinted: no star.")
        await wait_for_text(pilot, "✗ a mistake")
        await pilot.press("n")
        await wait_for_text(pilot, "pit    expects to be sent back")


async def test_completed_daily_race_reopens_at_its_result(run_app, wait_for_text):
    async with run_app("maze:daily:20270104") as pilot:
        race = await finish_race(pilot)
        share_text, episode_count = race.format_share_text(), race.agent.episodes
    async with run_app("maze:daily:20270104") as pilot:
        await wait_for_text(pilot, "tuirl Daily maze 20270104")
        await wait_for_text(pilot, "Where the time went")
        race = pilot.app.screen.controller
        assert (race.format_share_text(), race.agent.episodes) == (share_text, episode_count)
        assert race.tally.game_count == 1
        await pilot.press("n")
        await wait_for_text(pilot, "Least total time wins")


async def test_r_key_retraces_previous_heat_on_floor_only(run_app, wait_for_text):
    async with run_app("maze:any") as pilot:
        race = pilot.app.screen.controller
        await pilot.press("r")
        assert not race.human.moves
        while not race.human.is_heat_over:
            race.get_hint_callback()()
            race.move_human(race.hinted_action)
        await pilot.press("enter")
        await wait_for_text(pilot, "next heat")
        await pilot.press("space")
        await wait_for_text(pilot, "r retraces your route")
        await pilot.press("r")
        cells = [*(move.origin for move in race.human.moves), race.human.cell]
        assert len(set(cells)) == len(cells) > 2
        assert set(cells[:-1]) <= {move.origin for move in race.human.heats[0]}
        assert set(race.course.grounds[cells].tolist()) == {g.FLOOR}
        assert not race.list_retrace_actions()


async def test_exam_follows_lessons(run_app, wait_for_text):
    async with run_app("maze:any", "teach") as pilot:
        await pilot.press("left", "space", "left")
        await wait_for_text(pilot, "9 of 11")
        await wait_for_text(pilot, "[2]")
        await pilot.press("enter")
        await wait_for_text(pilot, "to pass")
        await pilot.press("v", "enter")
        await wait_for_text(pilot, "Failed")
        await wait_for_text(pilot, "The lessons never showed me")


def test_watching_does_not_alter_training(open_controller, save_agent):
    save_agent("Scout", "maze:any")
    watch, expected = (
        open_controller(None, "watch", agent_name="Scout"),
        Agent.create("maze:any", seed=1),
    )
    watch.wait()
    while watch.agent.steps < 40:
        watch.train_one_step()
        watch.wait()
    expected.learner.run(40, NO_LIMIT)
    for name, array in expected.learner.arrays.items():
        np.testing.assert_array_equal(watch.learner.arrays[name], array)


@pytest.mark.parametrize("mode", ["race", "teach", "watch"])
async def test_view_renders_at_extreme_terminal_sizes(run_app, get_screen_text, mode):
    async with run_app("maze:fog:8", mode) as pilot:
        for size in ((1, 1), (81, 24), (250, 70)):
            await pilot.resize_terminal(*size)
            await pilot.press("right", "i")
        assert "★" in get_screen_text(pilot)
        assert not pilot.app.screen.controller.error_message


def test_previews_show_latest_race_and_planned_route(open_controller, player):
    race = open_controller("maze:fog:3")
    race.move_human(1)
    open_controller.close()
    plugin, request = load_plugin("mazes"), OpenRequest("maze:fog:3", "race")
    preview = plugin.build_preview(player, race.environment, request)
    assert (preview.model.grounds, preview.caption) == (
        race.build_scene().grounds,
        "as you left it",
    )
    lesson = plugin.build_preview(player, race.environment, OpenRequest("maze:fog:3", "teach"))
    assert len(lesson.model.grounds) == 7 * 5
    plan = plugin.build_agent_preview(player, player.list_agents()[0]).model
    assert plan.layout.start in plan.marks
