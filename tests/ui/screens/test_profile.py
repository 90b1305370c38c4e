import re

import pytest


@pytest.fixture
def played_results(open_controller):
    """Play three games each of tic-tac-toe and Nim, and return the results by environment."""
    results = {}
    for world in ("tictactoe", "nim"):
        duel = open_controller(world)
        for _ in range(3):
            while not duel.log.finished:
                duel.wait()
                if duel.is_human_turn:
                    duel.play_human_move(duel.game.get_legal_actions()[0])
            results.setdefault(world, []).append(duel.log.result)
            duel.start_next_game()
            duel.wait()
    open_controller.close()
    return results


def test_profile_command_reports_played_games(played_results, player, run_cli):
    profile = run_cli("profile --json").json
    assert profile["streak"]["current"] == 1
    for game in profile["games"]:
        results = played_results.pop(game["world"])
        assert [game[key] for key in ("won", "drawn", "lost")] == [*map(results.count, (1, 0, -1))]
        assert sum(sum(seat.values()) for seat in game["seats"]) == len(game["history"]) == 3
        stored_rating = player.store.get_rating(game["world"]).rating
        assert game["history"][-1]["rating"] == pytest.approx(stored_rating)
    assert not played_results
    assert "Rating in Nim: A you, B Pip" in run_cli("profile").stdout


def test_profile_command_handles_empty_store(run_cli):
    assert run_cli("profile").stdout.startswith("No finished games yet")


@pytest.mark.usefixtures("played_results")
async def test_profile_screen_switches_between_games(run_app, get_screen_text, wait_until):
    async with run_app() as pilot:
        await pilot.press("p")
        await wait_until(lambda: "Rating in Nim · 1 of 2" in get_screen_text(pilot))
        await wait_until(lambda: "moving second" in get_screen_text(pilot))
        for size in [(1, 1), (64, 20), (250, 70)]:
            await pilot.resize_terminal(*size)
            await pilot.press("right", "down")
        assert "Rating in Tic-tac-toe" in get_screen_text(pilot)
        assert "1 day in a row" in get_screen_text(pilot)


async def test_profile_screen_lists_latest_games(
    played_results, run_app, get_screen_text, wait_until
):
    async with run_app(size=(140, 50)) as pilot:
        await pilot.press("p")
        await wait_until(lambda: "Latest games" in get_screen_text(pilot))
        rows = re.findall(r"(Nim|Tic-tac-toe) +(won|drew|lost) ", get_screen_text(pilot))
    assert rows[::-1] == [
        (title, ["drew", "won", "lost"][result])
        for title, world in [("Tic-tac-toe", "tictactoe"), ("Nim", "nim")]
        for result in played_results[world]
    ]
