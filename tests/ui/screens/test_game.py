"""Tests of the behaviour that all game screens share."""

import pytest

from benchmarks.fuzz import fuzz_app
from tuirl.gameplay.scratch import get_scratch_repository
from tuirl.ui.screens.home.screen import HomeScreen

ENVIRONMENT_NAMES = ["tictactoe", "two-doors", "maze", "blackjack"]


@pytest.mark.parametrize("environment_name", ENVIRONMENT_NAMES)
async def test_game_screen_handles_any_size_and_shows_minimum_size_notice(
    run_app, get_screen_text, environment_name
):
    async with run_app(environment_name, "watch") as pilot:
        for size in [(1, 1), (250, 70), (3, 40), (200, 2), (64, 20), (63, 24)]:
            await pilot.resize_terminal(*size)
            await pilot.press(".")
        assert "Too small" in get_screen_text(pilot)
        await pilot.resize_terminal(80, 24)
        assert "? help" in get_screen_text(pilot)
        assert "Too small" not in get_screen_text(pilot)


@pytest.mark.parametrize("environment_name", ENVIRONMENT_NAMES)
async def test_game_screen_handles_keys_at_max_speed_and_saves_on_quit(
    run_app, get_screen_text, wait_until, repository, environment_name
):
    async with run_app(environment_name, "watch", agent_name="[b]Zoë[", size=(140, 40)) as pilot:
        controller = pilot.app.screen.controller
        await pilot.press(*["plus"] * 7)
        await wait_until(lambda: controller.agent.steps > 100_000)
        assert "[b]Zoë['s mind" in get_screen_text(pilot)
        await pilot.press("question_mark")
        assert "esc close" in get_screen_text(pilot)
        step_count = controller.agent.steps
    assert repository.read_entry("[b]Zoë[").header.steps >= step_count
    assert repository.read_entry("[b]Zoë[").lock_owner is None


async def test_leaving_during_autoplay_releases_all_save_locks(run_app, wait_until):
    async with run_app() as pilot:
        for _ in range(3):
            for _ in range(2):
                await pilot.press("tab")
                await wait_until(lambda: not isinstance(pilot.app.screen, HomeScreen))
                await pilot.press(*["plus"] * 4)
                await wait_until(lambda: pilot.app.screen.controller.agent.steps)
                await pilot.press("escape")
                await wait_until(lambda: isinstance(pilot.app.screen, HomeScreen))
            await pilot.press("down")
        entries = get_scratch_repository(pilot.app.player).list_agents().entries
        assert [entry.lock_owner for entry in entries] == [None] * 3


async def edit_setting(pilot, setting, value):
    await pilot.press("o")
    while pilot.app.focused.name != setting:
        await pilot.press("down")
    await pilot.press(*value, "enter")
    await pilot.pause()


async def test_lowering_alpha_lowers_effective_step_size(run_app, save_agent):
    save_agent("Pip", "blackjack")
    async with run_app("blackjack", agent_name="Pip") as pilot:
        learner = pilot.app.screen.controller.agent.learner
        initial_step_size = learner.get_rate("alpha", 10_000)
        await edit_setting(pilot, "alpha", "0.5")
        assert learner.get_rate("alpha", 10_000) == pytest.approx(initial_step_size / 2)


async def test_app_ignores_unknown_theme(run_app, monkeypatch):
    monkeypatch.setenv("TEXTUAL_THEME", "plaid")
    async with run_app() as pilot:
        assert pilot.app.theme == "tuirl"


async def test_learner_exception_is_displayed_without_crashing_app(
    run_app, get_screen_text, tmp_path
):
    file = tmp_path / "typo.py"
    file.write_text("import tuirl\nclass Typo(tuirl.Student):\n    def learn(self, *_): oops\n")
    async with run_app("two-doors", learner=str(file)) as pilot:
        await pilot.press("1")
        assert "typo.py, line 3" in get_screen_text(pilot)


async def test_changing_gamma_continues_with_agent_copy(
    run_app, save_agent, repository, wait_until
):
    save_agent("Pip", "maze", steps=100)
    async with run_app("maze", agent_name="Pip") as pilot:
        await edit_setting(pilot, "gamma", "0.5")
        await wait_until(
            lambda: pilot.app.screen_stack[1].controller.agent.settings["gamma"] == 0.5
        )
        await pilot.pause()
        await pilot.press("e", *"Rash", "enter")
    assert repository.list_names() == ["Pip", "Rash"]
    assert repository.load("Rash").settings["gamma"] == 0.5
    assert repository.load("Pip").settings["gamma"] == 0.99


@pytest.mark.parametrize("environment_name", ENVIRONMENT_NAMES)
@pytest.mark.parametrize("terminal", ["TERM=xterm", "TERM=xterm-256color", "NO_COLOR=1"])
async def test_text_has_contrast_with_light_theme_and_limited_colors(
    run_app, monkeypatch, environment_name, terminal
):
    monkeypatch.setenv(*terminal.split("="))
    monkeypatch.setenv("TEXTUAL_THEME", "textual-light")
    async with run_app(environment_name) as pilot:
        await pilot.press("v", "i")
        for strip in pilot.app.screen._compositor.render_strips():
            for text, style, _ in strip:
                if any(character.isalnum() for character in text):
                    foreground, background = (
                        sum(color.get_truecolor()) for color in (style.color, style.bgcolor)
                    )
                    assert abs(foreground - background) > 100, text


async def test_app_handles_random_keys_clicks_and_resizes(saves_directory, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert await fuzz_app(saves_directory, "tictactoe", seed=1, max_action_count=60) == 60
