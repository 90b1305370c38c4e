import re

import pytest

from tuirl.environments.maze.maze import Maze
from tuirl.games.maze.puzzles import progress
from tuirl.ui.screens.lab.screen import LabScreen

CORRIDOR_MAZE = Maze("line", ("S...G", "WW.WW"), slip=0)


@pytest.fixture
def wait_for_text(get_screen_text, wait_until):
    return lambda pilot, text: wait_until(lambda: text in get_screen_text(pilot))


async def test_race_view_shows_result_replay_and_hint(run_app, get_screen_text, wait_for_text):
    async with run_app(CORRIDOR_MAZE) as pilot:
        await pilot.press("space", "left", "right", "shift+right")
        await wait_for_text(pilot, "I have gone over your run")
        assert "✗ mistakes" in get_screen_text(pilot)
        await pilot.press("r", "right", "right", "right")
        await wait_for_text(pilot, "right beats left by 0.08")
        await pilot.press("escape", "enter", "g")
        await wait_for_text(pilot, "The best move is → right.")


async def test_race_view_click_moves_player(run_app, wait_for_text):
    async with run_app(CORRIDOR_MAZE) as pilot:
        await pilot.click("Canvas", (30, 7))
        await wait_for_text(pilot, "You went right")


async def test_teach_view_shows_demonstration_then_autonomous_run(run_app, wait_for_text):
    async with run_app(CORRIDOR_MAZE, "teach") as pilot:
        await pilot.press(*["right"] * 4)
        await wait_for_text(pilot, "Home in 4 moves")
        await pilot.press("enter")
        await wait_for_text(pilot, "all by itself!")


async def test_manual_view_shows_four_action_values_per_cell(
    run_app, get_screen_text, wait_for_text
):
    async with run_app("maze:book", "manual") as pilot:
        pilot.app.screen.controller.agent.q[0] = 0.11, 0.22, -0.33, 0.44
        await pilot.press("right")
        await wait_for_text(pilot, "Last update")
        lines = get_screen_text(pilot).splitlines()
        up_row, middle_row, down_row = (
            next(index for index, line in enumerate(lines) if label in line)
            for label in (".11", ".22", "-.33")
        )
        assert up_row < middle_row < down_row
        assert (
            lines[middle_row].index(".44")
            < lines[up_row].index(".11")
            < lines[middle_row].index(".22")
        )
        await pilot.press("x")
        assert ".22" not in get_screen_text(pilot)


async def test_sabotage_view_accepts_keyboard_and_mouse_edits(run_app, wait_for_text, wait_until):
    async with run_app(CORRIDOR_MAZE, "sabotage") as pilot:
        controller = pilot.app.screen.controller
        await pilot.press("space", "up", "1")
        await wait_for_text(pilot, "would cut off the goal")
        await pilot.press("2")
        await wait_for_text(pilot, "Saved as mazes/line-edit-1.txt")
        await pilot.click("Canvas", (28, 7))
        await wait_until(lambda: controller.maze.rows[0] == "S.MMG")


@pytest.mark.parametrize(
    ("learner", "expected"),
    [("q-learning", "visit "), ("value-iteration", "planned in"), ("evolution", "Last update")],
)
async def test_watch_view_renders_each_learner_type(run_app, wait_for_text, learner, expected):
    async with run_app("maze:4x3", "watch", learner=learner) as pilot:
        await pilot.resize_terminal(120, 40)
        await pilot.press("full_stop", "x")
        await wait_for_text(pilot, expected)


async def test_watch_view_warns_when_optimal_policy_never_terminates(
    run_app, save_agent, wait_for_text
):
    save_agent("Idle", "maze", gamma=0.9)
    async with run_app("maze", "watch", agent_name="Idle") as pilot:
        await wait_for_text(pilot, "loiter")


async def test_maze_menu_opens_level_and_file(run_app, wait_for_text, tmp_path):
    path = tmp_path / "[b]\x1b[31m.txt"
    path.write_text("S.G")
    async with run_app("maze:level:1") as pilot:
        await pilot.press("b")
        await wait_for_text(pilot, "Circuit 2: The wall")
        await pilot.press("down", "enter")
        await wait_for_text(pilot, "Circuit 2: The wall · you v Wren")
        await pilot.press("b")
        await wait_for_text(pilot, "Mazes")
        await pilot.press("end", "enter")
        await wait_for_text(pilot, "Another maze")
        pilot.app.screen.query_one("Input").value = f"'{path}'"
        await pilot.press("enter")
        await wait_for_text(pilot, "[b]?[31m.txt · you v Wren")


async def test_puzzle_view_shows_failure_success_and_next_puzzle(run_app, wait_for_text):
    async with run_app(progress.HOST_ENVIRONMENT, "puzzle", setup={"puzzle": "fork"}) as pilot:
        await pilot.press("right", "right", "space", "right", "enter")
        await wait_for_text(pilot, "It fell into a pit.")
        await pilot.press(*["right"] * 4, "space", "right", "enter")
        await wait_for_text(pilot, "Run ")
        await pilot.press("left", "enter")
        await wait_for_text(pilot, "★★★ Solved, at par!")
        await pilot.press("left", "enter")
        await wait_for_text(pilot, "Puzzle 4: Round and round")


async def test_large_maze_scrolls_and_has_overview(run_app, get_screen_text, wait_for_text):
    async with run_app("maze:59x41:8") as pilot:
        assert "›" in get_screen_text(pilot)
        assert "40 down, 58 right" in get_screen_text(pilot)
        await pilot.press("z")
        assert "›" not in get_screen_text(pilot)


@pytest.mark.parametrize("mode", ["race", "puzzle", "manual"])
async def test_maze_view_renders_at_extreme_terminal_sizes(run_app, get_screen_text, mode):
    async with run_app("maze", mode) as pilot:
        for size in ((1, 1), (81, 24), (250, 70)):
            await pilot.resize_terminal(*size)
            await pilot.press("right")
        assert (
            "█" * 13 in get_screen_text(pilot)
            or "▒" * 13 in get_screen_text(pilot)
            or mode == "manual"
        )
        assert not pilot.app.screen.controller.error_message


async def test_sabotage_shows_numbers_only_after_v(run_app, get_screen_text):
    async with run_app("maze:level:1", "sabotage", size=(140, 40)) as pilot:
        await pilot.press("space")
        pilot.app.screen.controller.learner.run(3000, 3000, compiled=False)
        await pilot.press("left")
        text = get_screen_text(pilot)
        assert not re.search(r"[ -]\.\d\d", text)
        assert "▶" in text.partition("\n")[2].partition("\n")[2]
        await pilot.press("v")
        assert re.search(r"[ -]\.\d\d", get_screen_text(pilot))


async def test_manual_mode_is_in_the_lab_and_not_in_the_mode_menu(
    run_app, get_screen_text, wait_for_text
):
    async with run_app("maze:4x3") as pilot:
        await pilot.press("m")
        await wait_for_text(pilot, "Sabotage")
        assert "Manual" not in get_screen_text(pilot)
    async with run_app() as pilot:
        await pilot.app.push_screen(LabScreen())
        await pilot.press("t")
        await wait_for_text(pilot, "Manual · Berkeley's grid")
