import re

import pytest
from textual import events

from tuirl import Agent, registry
from tuirl.environments.dungeon.signs import generate_signs
from tuirl.games.dungeon.views.art import SIGN_SPRITES
from tuirl.ui.widgets.canvas import Canvas

SMALL_DUNGEON = "dungeon:7:small"


async def send_key_burst(pilot, *keys):
    """Post `keys` consecutively, with no frame rendered between them."""
    for key in keys:
        pilot.app.post_message(events.Key(key, None))
    await pilot.pause()
    await pilot.pause()


async def finish_expedition(pilot, until, door="right"):
    """Play all remaining lives by pressing `door`, then reveal the map."""
    controller = pilot.app.screen.controller
    keys = [*[door] * max(controller.environment.depths), "space"] * controller.remaining_life_count
    await send_key_burst(pilot, *keys[:-1])
    await until(lambda: controller.log.finished)
    await send_key_burst(pilot, "space")


def extract_panel_text(screen_text):
    """Return the agent panel's part of `screen_text`, with whitespace collapsed."""
    lines = (line.rpartition("││")[2].strip(" │") for line in screen_text.split("\n"))
    return " ".join(" ".join(lines).split())


async def test_tutorial_trains_agent_and_continues_to_coop(
    run_app, get_screen_text, saves_directory, wait_until
):
    async with run_app("two-doors") as pilot:
        assert all(
            text in get_screen_text(pilot) for text in ("+100", "worth ?", "together with Moss")
        )
        await send_key_burst(pilot, "a", "up", "space")
        assert "100 gold this life" in get_screen_text(pilot)
        await send_key_burst(pilot, "enter")
        assert "★ worth 100" in get_screen_text(pilot)
        assert "never seen behind door 2" in extract_panel_text(get_screen_text(pilot))
        await send_key_burst(pilot, "2", "l", "d")
        assert "A hoard: +1,000 gold!" in get_screen_text(pilot)
        await send_key_burst(pilot, "space")
        await finish_expedition(pilot, wait_until)
        assert "Together you found 4,104 gold" in get_screen_text(pilot)
        assert "Moss's = the best: 1,001 gold" in get_screen_text(pilot)
        await send_key_burst(pilot, "enter")
        await wait_until(lambda: "Co-op dungeon · tier 1 · with Moss" in get_screen_text(pilot))
    assert Agent.load(saves_directory / "Moss.npz").steps == 15


async def test_race_reveals_three_routes_and_rematch_reports_head_start(
    run_app, get_screen_text, wait_until
):
    async with run_app(SMALL_DUNGEON) as pilot:
        assert "Head start" not in get_screen_text(pilot)
        assert "claws: none seen" in get_screen_text(pilot)
        await finish_expedition(pilot, wait_until)
        for title in ("Your", "282 gold", "Moss's", "he best", "Best route, on average"):
            assert title in get_screen_text(pilot)
        assert re.search(r"(You win|Moss wins|A draw),.*2,256", get_screen_text(pilot))
        await send_key_burst(pilot, "f")
        assert "The whole dungeon" in get_screen_text(pilot)
        await send_key_burst(pilot, "r")
        assert "Head start: Moss has been in this dungeon before." in extract_panel_text(
            get_screen_text(pilot)
        )
        assert re.search(r"Best .*2,256(?s:.*)soot: \d+ seen", get_screen_text(pilot))


async def test_view_shows_signs_and_only_observed_rooms(run_app, get_screen_text, wait_until):
    async with run_app(SMALL_DUNGEON) as pilot:
        dungeon = pilot.app.screen.controller.environment
        first_room_name, second_room_name = (
            dungeon.rooms[door.leads[0]].name for door in dungeon.rooms[0].doors
        )
        signs = generate_signs(dungeon)[0, 0] + generate_signs(dungeon)[0, 1]
        assert (
            {
                sign
                for sign, sprite in SIGN_SPRITES.items()
                if sprite.glyphs in get_screen_text(pilot)
            }
            == {*signs}
            != set()
        )
        assert first_room_name not in get_screen_text(pilot)
        assert "+210" not in get_screen_text(pilot)
        await send_key_burst(pilot, *["right"] * 4, "enter")
        assert "+210○" in get_screen_text(pilot)
        assert f"2 → {second_room_name}" in get_screen_text(pilot)
        assert "← 1 untried" in get_screen_text(pilot)
        assert "worth" not in get_screen_text(pilot)
        await pilot.press("g")
        await wait_until(lambda: "sets no best" in get_screen_text(pilot))
        await pilot.press("enter")
        assert re.search(r"hinted(?s:.*)Door [12] ★", get_screen_text(pilot))
        await send_key_burst(pilot, "left")
        assert "★" not in get_screen_text(pilot)


async def test_key_repeat_consumes_at_most_one_life(run_app):
    async with run_app(SMALL_DUNGEON) as pilot:
        human = pilot.app.screen.controller.human_runner
        await send_key_burst(pilot, *["left"] * 50)
        assert (len(human.episodes), human.is_terminated) == (1, True)
        await send_key_burst(pilot, *["enter"] * 50)
        assert (len(human.episodes), human.steps) == (2, [])


async def test_click_opens_door_starts_next_life_and_moves_to_room(run_app):
    async with run_app("two-doors") as pilot:
        human = pilot.app.screen.controller.human_runner
        await pilot.click(Canvas, offset=(20, 15))
        assert human.episodes == [[]]
        for x in (6, 35, 6, 20):
            await pilot.click(Canvas, offset=(x, 4))
        await pilot.click(Canvas, offset=pilot.app.screen.view.layout.room_regions[3].offset)
        assert (human.returns, human.state) == ([100, 100], 6)


async def test_menu_selects_dungeon_by_size_date_or_seed(run_app, get_screen_text, wait_until):
    async def select_option(*keys):
        await pilot.press("b")
        await wait_until(lambda: "By seed" in get_screen_text(pilot))
        await pilot.press(*keys, "enter")

    async with run_app("two-doors", "race") as pilot:
        await select_option("end", "up", "up")
        await wait_until(lambda: "(large)" in get_screen_text(pilot))
        await select_option("end", "up")
        await wait_until(lambda: re.search(r"Daily dungeon 2\d{3}-", get_screen_text(pilot)))
        await select_option("end", "enter", "[", "/")
        assert "'[/' is not a seed" in get_screen_text(pilot)
        await pilot.press("ctrl+u", "4", "2", "enter")
        await wait_until(lambda: "Dungeon 42 ·" in get_screen_text(pilot))


async def test_watched_agent_prefers_immediate_reward_at_low_gamma(
    run_app, get_screen_text, saves_directory
):
    saves_directory.mkdir()
    for name, gamma, expected_pattern in (
        ("Calm", 0.9, r"door 2 +81\d"),
        ("Rash", 0.3, r"door 2 +91\."),
    ):
        Agent.create("two-doors", seed=1, gamma=gamma).save(saves_directory / f"{name}.npz")
        async with run_app("two-doors", "watch", agent_name=name) as pilot:
            await send_key_burst(pilot, *["full_stop"] * 190)
            assert re.search(rf"door 1 +100\.0(?s:.*){expected_pattern}", get_screen_text(pilot))


async def test_companion_learns_signs_at_high_watch_speed(run_app, get_screen_text, wait_until):
    async with run_app("dungeon:any", "watch") as pilot:
        await send_key_burst(pilot, *["plus"] * 4)
        await wait_until(
            lambda: (
                "seen, mostly traps" in get_screen_text(pilot)
                and "of the best" in get_screen_text(pilot)
            )
        )
        await send_key_burst(pilot, "space")
        await wait_until(lambda: "paused" in get_screen_text(pilot))


@pytest.mark.parametrize("learner", ["explorer", "sarsa", "evolution", "value-iteration"])
async def test_watch_and_race_support_each_learner_type(
    run_app, get_screen_text, wait_until, learner
):
    assert learner in registry.list_learner_names("dungeon")
    async with run_app(SMALL_DUNGEON, "watch", learner=learner, agent_name="Own") as pilot:
        agent = pilot.app.screen.controller.agent
        await send_key_burst(pilot, "full_stop", "full_stop")
        await wait_until(lambda: agent.steps and not pilot.app.screen.controller.jobs.is_learning)
        assert ("Planned, not learned" in get_screen_text(pilot)) == agent.learner.is_planner
        assert ("First room, door 1" in get_screen_text(pilot)) == (learner != "evolution")
        await send_key_burst(pilot, "tab")
        await wait_until(lambda: "you v Own" in get_screen_text(pilot))
        await pilot.press("g")
        await wait_until(lambda: "Take the hint" in get_screen_text(pilot))
        await pilot.press("enter", "v")
        assert (
            "planned from the true map" in extract_panel_text(get_screen_text(pilot))
        ) == agent.learner.is_planner
        await finish_expedition(pilot, wait_until)
        assert "Best route, on average" in get_screen_text(pilot)


async def test_view_renders_at_any_size_and_scales_with_terminal(
    run_app, get_screen_text, wait_until
):
    async with run_app("dungeon:5:large", agent_name="[b]漢字漢字漢字 long name") as pilot:
        heights = {}
        for size in [(1, 1), (250, 70), (30, 70), (64, 20), (140, 40), (80, 24)]:
            await pilot.resize_terminal(*size)
            await send_key_burst(pilot, "left")
            heights[size] = sum(
                "█" in line or "▀" in line for line in get_screen_text(pilot).split("\n")
            )
            assert size[0] < 64 or "@" in get_screen_text(pilot)
        assert heights[64, 20] <= heights[80, 24] < heights[140, 40] < heights[250, 70]
        await finish_expedition(pilot, wait_until)
        for size in [(1, 1), (64, 20), (250, 70)]:
            await pilot.resize_terminal(*size)
            await pilot.pause()
            screen_text = get_screen_text(pilot)
            await send_key_burst(pilot, "f")
            assert size[0] < 64 or "he best" in screen_text + get_screen_text(pilot)
        assert "[b]漢字漢字漢字 lo" in get_screen_text(pilot)


@pytest.mark.parametrize("mode", ["race", "together"])
async def test_student_error_stops_game_without_exiting_app(
    run_app, get_screen_text, tmp_path, mode
):
    (tmp_path / "typo.py").write_text(
        "import tuirl\n\n\nclass Typo(tuirl.Student):\n"
        "    def learn(self, state, action, reward, successor, ended):\n"
        "        self.q[state, action] = rewrd\n"
    )
    async with run_app(SMALL_DUNGEON, mode, learner=str(tmp_path / "typo.py")) as pilot:
        await send_key_burst(pilot, "left", "left", "enter", "right", "g", "r")
        assert "rewrd" in extract_panel_text(get_screen_text(pilot))
        assert pilot.app.is_running
