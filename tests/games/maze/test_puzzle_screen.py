from textual.geometry import Size

from tuirl.gameplay.profile.store import GameLog
from tuirl.games.maze.puzzles import progress, rules
from tuirl.games.maze.puzzles.book import find_puzzle, load_puzzles
from tuirl.ui.widgets.text import measure_wrapped_height


async def test_task_and_all_rules_fit_smallest_terminal_before_first_attempt(run_app):
    async with run_app(progress.HOST_ENVIRONMENT, "puzzle", setup={"puzzle": "fork"}) as pilot:
        screen = pilot.app.screen
        assert pilot.app.size == Size(80, 24)
        size, overflowing_keys = screen.query_one("#agent-panel").size, []
        for key in [*load_puzzles(), "2027-01-01", "2027-01-02", "2027-01-03"]:
            # The panel does not depend on a trained agent, so one controller serves all puzzles.
            puzzle = screen.controller.puzzle = find_puzzle(key)
            panel = screen.view.render_agent_panel(size)
            expected_texts = [puzzle.task, *(text for _, text in rules.describe_rules(puzzle))]
            if measure_wrapped_height(panel, size.width) > size.height or not all(
                text in panel.plain for text in expected_texts
            ):
                overflowing_keys.append(key)
        assert overflowing_keys == []


async def test_two_learner_puzzle_is_played_with_keys(run_app, get_screen_text, wait_until):
    async with run_app(progress.HOST_ENVIRONMENT, "puzzle", setup={"puzzle": "two-stars"}) as pilot:
        await pilot.press("right", "space", "enter", "up", "enter")
        await wait_until(lambda: "Bit ended at the wrong star." in get_screen_text(pilot))
        await pilot.press("r")
        await wait_until(lambda: "Ada does as you asked." in get_screen_text(pilot))
        await pilot.press(*["left"] * 4, "down", "down", "space", "enter", "up", "enter")
        await wait_until(lambda: "★★★ Solved, at par!" in get_screen_text(pilot))


async def test_puzzle_is_not_a_game_with_the_rival(run_app, get_screen_text, player):
    async with run_app(progress.HOST_ENVIRONMENT, "puzzle", setup={"puzzle": "two-stars"}) as pilot:
        await pilot.press("right", "space")
        assert "I know nothing" not in get_screen_text(pilot)
    assert player.store.count_games() == 1
    assert player.list_rivals() == []


def test_games_command_lists_version_0_3_puzzle_win_as_solved(run_cli, player):
    log = GameLog(
        None, progress.STORE_SCOPE, "puzzle", "id", "Wren", 0, {}, finished=True, result=1
    )
    player.store.save_game(log)
    assert run_cli("games").stdout.splitlines()[1].split()[-2:] == ["puzzle", "solved"]
