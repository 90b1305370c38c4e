import json
from contextlib import asynccontextmanager

import pytest

from tuirl.experiments.presets.lessons import LESSONS
from tuirl.ui.screens.lab.screen import LabScreen


@pytest.fixture
def open_lab(run_app, get_screen_text, wait_until):
    """Return a context manager that opens the Lab screen and waits for the first lesson to
    finish.
    """

    @asynccontextmanager
    async def open_screen(**kwargs):
        async with run_app(**kwargs) as pilot:
            await pilot.app.push_screen(LabScreen())
            await wait_until(
                lambda: (
                    "100 seeds in" in get_screen_text(pilot) and "100/100" in get_screen_text(pilot)
                )
            )
            yield pilot

    return open_screen


async def test_lesson_shows_text_curves_table_and_routes(open_lab, get_screen_text, wait_until):
    async with open_lab() as pilot:
        assert LESSONS[0].text in " ".join(get_screen_text(pilot).split())
        await pilot.press("right", "right")
        await wait_until(
            lambda: (
                "maze:cliff" in get_screen_text(pilot) and "100 seeds in" in get_screen_text(pilot)
            )
        )
        await wait_until(
            lambda: (
                "the optimal policy" in get_screen_text(pilot)
                and "B  sarsa" in get_screen_text(pilot)
            )
        )
        await pilot.press("v")
        await wait_until(lambda: "A q-learning" in get_screen_text(pilot))
        assert get_screen_text(pilot).count("→") >= 22


async def test_rerun_uses_new_seeds_and_exports_results(
    open_lab, get_screen_text, wait_until, tmp_path
):
    async with open_lab() as pilot:
        screen, path = pilot.app.screen, tmp_path / "a.json"
        await pilot.press("r")
        await wait_until(lambda: screen.experiment_task.is_finished)
        await pilot.press("x")
        pilot.app.focused.value = str(path)
        await pilot.press("enter")
        await wait_until(path.exists)
    exported = json.loads(path.read_text())
    assert (exported["world"], exported["first_seed"], exported["seeds"]) == ("two-doors", 100, 100)


async def test_custom_experiment_is_validated_and_run(open_lab, get_screen_text, wait_until):
    async with open_lab() as pilot:
        await pilot.press("e", *"[/x", "enter")
        await wait_until(lambda: "unknown world '[/x'" in get_screen_text(pilot))
        await pilot.press("ctrl+u", *"maze", "up", "3", "enter")
        await wait_until(lambda: "3 seeds in" in get_screen_text(pilot))
        assert "Your own experiment" in get_screen_text(pilot)
        assert "tuirl compare maze " in get_screen_text(pilot)


async def test_lab_screen_handles_any_size_and_stops_task_on_close(
    open_lab, get_screen_text, wait_until
):
    async with open_lab(size=(140, 40)) as pilot:
        assert "Without random moves" in get_screen_text(pilot)
        for size in [(1, 1), (250, 70), (60, 16), (80, 24)]:
            await pilot.resize_terminal(*size)
        await pilot.press("2", "4", "6")
        task = pilot.app.screen.experiment_task
        await pilot.press("escape")
        await wait_until(lambda: not isinstance(pilot.app.screen, LabScreen))
        await wait_until(lambda: task.is_finished)
        assert not task.error


async def test_book_menu_opens_selected_figure(open_lab, get_screen_text, wait_until):
    async with open_lab() as pilot:
        await pilot.press("b", "down", "down", "down", "enter")
        await wait_until(
            lambda: (
                "RMS error" in get_screen_text(pilot) and "100 seeds in" in get_screen_text(pilot)
            )
        )
        assert "Example 6.2" in get_screen_text(pilot)
        await pilot.press(*["down"] * 3)
        await wait_until(lambda: "G  monte-carlo alpha=0.04" in get_screen_text(pilot))
        await pilot.click("#tab-0")
        await wait_until(lambda: "Delayed reward" in get_screen_text(pilot))


async def test_lab_screen_shows_background_task_error(
    open_lab, get_screen_text, wait_until, monkeypatch
):
    def raise_os_error(*_):
        raise OSError("no room [/for] the cache")

    async with open_lab() as pilot:
        monkeypatch.setattr("tuirl.experiments.trials.AgentGroup.warm_up", raise_os_error)
        await pilot.press("r")
        await wait_until(lambda: "OSError: no room [/for] the cache" in get_screen_text(pilot))
