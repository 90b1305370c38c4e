import re

from tuirl.ui.widgets.canvas import Canvas

SEEDED_RUN = "dungeon:coop:7"
LIFE_KEYS = ("left", "right") * 3


async def test_first_run_teaches_rules_and_reaches_ending(run_app, get_screen_text, wait_until):
    async with run_app(SEEDED_RUN) as pilot:
        controller = pilot.app.screen.controller
        for text in ("You are @ and Moss is &", "▲▲▲", "♥♥♥", "▣120", "Moss goes", "Twist?"):
            assert text in get_screen_text(pilot)
        await pilot.press("up")
        assert re.search("▲▲△(?s:.*)Moss is sent", get_screen_text(pilot))
        await pilot.press(*LIFE_KEYS)
        assert "That life" in get_screen_text(pilot)
        assert "lied beside" not in get_screen_text(pilot)
        await pilot.press("b")
        assert re.search("lied beside(?s:.*)x lens", get_screen_text(pilot))
        assert re.search(r"Auto-played 2 lives: \+\d+ gold", get_screen_text(pilot))
        await pilot.press("left", "1", "enter", *LIFE_KEYS, "b")
        await pilot.press("enter", *LIFE_KEYS, "b")
        await wait_until(lambda: "After 1 run" in get_screen_text(pilot))
        assert f"{controller.run.gold:,} gold, for a toll of 1,300" in get_screen_text(pilot)
        await pilot.press("r")
        await wait_until(lambda: "Practice took" in get_screen_text(pilot))
        assert controller.agent.episodes == 21
        await pilot.press("enter")
        await wait_until(lambda: "Co-op dungeon" in get_screen_text(pilot))
        assert "You are @" not in get_screen_text(pilot)


async def test_daily_ending_shows_share_text_and_home_opens_new_run(
    run_app, get_screen_text, wait_until
):
    async with run_app("dungeon:coop:daily") as pilot:
        learner = pilot.app.screen.controller.learner
        learner.run(54 * 100, 100)
        learner.arrays["human_sign_counts"][:] = 100
        learner.arrays["human_habit_weights"][:] = 3
        await pilot.press(*LIFE_KEYS, "b", "enter", *LIFE_KEYS, "b", "enter", *LIFE_KEYS, "b")
        await wait_until(lambda: "After 101 runs" in get_screen_text(pilot))
        assert "tuirl Daily run" in get_screen_text(pilot)
    async with run_app() as pilot:
        await wait_until(lambda: "play on with Moss" in get_screen_text(pilot))
        await pilot.press("c")
        await wait_until(lambda: "floor 1 of 3" in get_screen_text(pilot))
        assert "Co-op dungeon · tier" in get_screen_text(pilot)


async def test_proven_twist_warns_of_companion_trap(run_app, get_screen_text):
    async with run_app("dungeon:coop:82899") as pilot:
        await pilot.press("left", "left", "right", "right", "left")
        assert re.search("glint +no +no +no +YES(?s:.*)You found the twist", get_screen_text(pilot))
        await pilot.press("right")
        assert "By the twist" in get_screen_text(pilot)
        assert pilot.app.screen.controller.run.floor.gold[2] == -30
        await pilot.press("up")
        assert "auto-plays the rest" in get_screen_text(pilot)


async def test_clicks_give_order_and_open_door(run_app):
    async with run_app(SEEDED_RUN) as pilot:
        screen = pilot.app.screen
        await pilot.click(Canvas, offset=screen.view.layout.companion_region.offset)
        await pilot.click(Canvas, offset=screen.view.layout.get_region(2).offset)
        party = screen.controller.run.party
        assert (party["player_room"], party["orders"]) == (2, 2)


async def test_view_shows_player_at_any_size(run_app, get_screen_text):
    async with run_app(SEEDED_RUN, agent_name="[b]漢字漢字漢字 long name") as pilot:
        for size in [(1, 1), (250, 70), (30, 70), (140, 40), (64, 20), (80, 24)]:
            await pilot.resize_terminal(*size)
            await pilot.press("right")
            canvas_text = "".join(
                line.partition("││")[0] for line in get_screen_text(pilot).split("\n")
            )
            assert size[0] < 64 or {"@", "♥", "▲"} <= {*canvas_text}
            assert ("█" in canvas_text) == (size[0] >= 140)


async def test_watch_steps_and_trains_at_speed(run_app, get_screen_text, wait_until):
    async with run_app("dungeon:coop", "watch") as pilot:
        agent = pilot.app.screen.controller.agent
        await pilot.press("full_stop", "full_stop")
        assert agent.steps >= 2
        assert "scripted partner" in get_screen_text(pilot)
        await pilot.press("space", *["plus"] * 5)
        await wait_until(lambda: agent.episodes > 5 and "team gold" in get_screen_text(pilot))
