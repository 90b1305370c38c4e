"""The puzzle screen, and proofs in reviews and hints, through key presses."""

import threading

import pytest

from tuirl.gameplay.profile.store import GameLog
from tuirl.gameplay.puzzles import finder
from tuirl.gameplay.puzzles.collection import PuzzleCollection
from tuirl.games.board.controllers import duel
from tuirl.games.board.controllers.opponents.base import Opponent
from tuirl.games.board.controllers.opponents.search import LargeBoardOpponent
from tuirl.games.board.controllers.puzzles import Phase

OPEN_TWO_MOVES = [3, 3, 2, 2]
"""In four in a row, the first player now wins in 2 with column b or e."""
MISSED_WIN_MOVES = [*OPEN_TWO_MOVES, 6, 4]


@pytest.fixture(autouse=True)
def skip_rival_compilation(monkeypatch):
    monkeypatch.setattr(LargeBoardOpponent, "warm_up", lambda *_: None)
    monkeypatch.setattr(LargeBoardOpponent, "is_ready", False)


@pytest.fixture
def wait_for_text(get_screen_text, wait_until):
    return lambda pilot, text: wait_until(lambda: text in get_screen_text(pilot))


@pytest.fixture
def missed_win(player, monkeypatch):
    """Store a game with exactly one puzzle."""
    monkeypatch.setattr(finder.GameScanner, "_find_similar_wins", lambda *_: [])
    log = GameLog(None, "four-in-a-row", "duel", "id", "Pip", 0, {"seat": 0}, MISSED_WIN_MOVES)
    log.finished = True
    player.store.save_game(log)
    return log


@pytest.mark.usefixtures("missed_win")
@pytest.mark.parametrize(("first_key", "second_key"), [("2", "5"), ("5", "6")])
async def test_each_solution_is_played_out_and_raises_the_rating(
    first_key, second_key, run_app, wait_for_text, player, run_cli
):
    async with run_app() as pilot:
        await pilot.press("y")
        await wait_for_text(pilot, "Win in 2")
        for size in [(1, 1), (250, 70), (80, 24)]:
            await pilot.resize_terminal(*size)
        await pilot.press(first_key)
        await wait_for_text(pilot, "The best defence is")
        await pilot.press(second_key)
        await wait_for_text(pilot, "✓ Solved!")
        await pilot.press("enter")
        await wait_for_text(pilot, "You solved 1 of 1. That is all")
    assert PuzzleCollection(player.store).rating.rating > 500
    assert "1 of 1 solved first time" in run_cli("profile").stdout


@pytest.mark.usefixtures("missed_win")
async def test_wrong_move_is_a_miss_even_if_a_retry_succeeds(run_app, wait_for_text, player):
    async with run_app() as pilot:
        await pilot.press("y")
        await wait_for_text(pilot, "Win in 2")
        await pilot.press("7")
        await wait_for_text(pilot, "No win in 2 with column g")
        await wait_for_text(pilot, "tomorrow")
        await pilot.press("g")
        await wait_for_text(pilot, "column b or column e wins in 2")
        await wait_for_text(pilot, "Win in 2 means")
        await wait_for_text(pilot, "→ shows how")
        await pilot.press("right")
        await wait_for_text(pilot, "column b makes 2 threats")
        await pilot.press("right", "right")
        await wait_for_text(pilot, "3 of 3: column e wins")
        await pilot.press("r", "2")
        await wait_for_text(pilot, "The best defence is")
        await pilot.press("5")
        await wait_for_text(pilot, "✓ Solved!")
    (attempts,) = PuzzleCollection(player.store).attempts.values()
    assert [attempt.is_solved for attempt in attempts] == [False]


async def test_screen_without_puzzles_shows_an_example_and_opens_a_game(run_app, wait_for_text):
    async with run_app() as pilot:
        await pilot.press("y")
        await wait_for_text(pilot, "No puzzles yet")
        await wait_for_text(pilot, "An example: ")
        await pilot.press("enter")
        await wait_for_text(pilot, "Four in a row · you")


async def test_lost_game_leads_to_a_set_of_its_puzzles(run_app, wait_for_text, script_replies):
    script_replies(4, 0, 6, 3)
    async with run_app("tictactoe", setup={"seat": 1}) as pilot:
        await pilot.press("2", "9", "3")
        await wait_for_text(pilot, "y 3 puzzles")
        await pilot.press("y")
        await wait_for_text(pilot, "Your rival had this win")
        await wait_for_text(pilot, "1 of 3")
        await pilot.press("escape")
        await wait_for_text(pilot, "Pip wins")


async def test_puzzles_open_from_a_review_and_from_the_next_game(
    run_app, wait_for_text, script_replies
):
    script_replies(4, 0, 6, 3)
    async with run_app("tictactoe", setup={"seat": 1}) as pilot:
        await pilot.press("2", "9", "3")
        await wait_for_text(pilot, "y 3 puzzles")
        for key, expected_text in [("r", "Your worst move"), ("escape", "game 2")]:
            await pilot.press(key)
            await wait_for_text(pilot, expected_text)
            await pilot.press("y")
            await wait_for_text(pilot, "Your rival had this win")
            await pilot.press("escape")
            await wait_for_text(pilot, expected_text)


async def test_morning_offers_five_puzzles(
    run_app, wait_for_text, wait_until, player, save_rival, run_cli
):
    log = GameLog(None, "tictactoe", "duel", "id", "Pip", 0, {"seat": 1}, [0, 1, 4, 8, 6, 3, 2])
    log.finished = True
    player.store.save_game(log)
    save_rival("Pip", "tictactoe")
    run_cli("train --for 0.1s")
    async with run_app() as pilot:
        await wait_for_text(pilot, "to read")
        await pilot.press("m")
        await wait_for_text(pilot, "p 5 puzzles from your games")
        await pilot.press("p")
        for number in range(1, 6):
            await wait_for_text(pilot, f"{number} of 5")
            await pilot.press("g", "n")
        await wait_until(lambda: pilot.app.screen.session.phase == Phase.IDLE)
        await wait_for_text(pilot, "You solved 0 of 5.")


async def test_review_proves_a_missed_win_without_an_opinion(
    run_app, wait_for_text, get_screen_text
):
    setup = {"moves": MISSED_WIN_MOVES, "seat": 0}
    async with run_app("four-in-a-row", "review", setup=setup) as pilot:
        await wait_for_text(pilot, "★ Proved: column b wins in 2.")
        assert "░" not in get_screen_text(pilot)
        assert not any(pilot.app.screen.controller.move_values)
        await pilot.press("g", "right", "right")
        await wait_for_text(pilot, "3 of 3: column e wins")
        await pilot.press("escape")
        await wait_for_text(pilot, "Here you took column g")


async def test_review_cycles_through_mistakes(run_app, wait_for_text, wait_until):
    setup = {"moves": [0, 1, 8, 2, 3, 4, 5, 7], "seat": 0}
    async with run_app("tictactoe", "review", setup=setup) as pilot:
        await wait_for_text(pilot, "Other mistakes")
        await wait_until(lambda: pilot.app.screen.controller.is_analysed)
        await wait_for_text(pilot, "x next mistake")
        await pilot.press("up")
        for expected_ply in [2, 6, 2]:  # The move at ply 4 keeps the win.
            await pilot.press("x")
            await wait_for_text(pilot, f"after move {expected_ply} of 8")
            await wait_for_text(pilot, "? Here you took")


async def test_review_marks_a_trained_rivals_estimates_as_opinion(
    run_app, wait_for_text, monkeypatch
):
    def search_move_values(_, game, seconds):
        return dict.fromkeys(range(7), 0.9 if game.moves else 0.1) | {3: 0.6}

    monkeypatch.setattr(Opponent, "has_opinion", True)
    monkeypatch.setattr(LargeBoardOpponent, "search_move_values", search_move_values)
    async with run_app("four-in-a-row", "review", setup={"moves": [0, 3], "seat": 0}) as pilot:
        await wait_for_text(pilot, "★ Opinion: column d was better.")
        await wait_for_text(pilot, "░ Pip's opinion")


@pytest.mark.parametrize(
    ("opening", "has_opinion", "expected_text"),
    [
        ([], False, "No forced win found"),
        ([], True, "Opinion: try column"),
        ([0, 1, 0, 1, 0], False, "every move but column a"),
        ([*OPEN_TWO_MOVES, 4], True, "your rival wins in 1"),
    ],
)
async def test_hint_is_proved_or_labelled(
    opening, has_opinion, expected_text, run_app, wait_for_text, monkeypatch
):
    monkeypatch.setattr(Opponent, "has_opinion", has_opinion)
    setup = {"opening": opening, "seat": len(opening) % 2}
    async with run_app("four-in-a-row", setup=setup) as pilot:
        await pilot.press("g")
        await wait_for_text(pilot, expected_text)


async def test_hint_steps_through_its_proof_during_compilation(run_app, wait_for_text, monkeypatch):
    compilation_finished = threading.Event()
    monkeypatch.setattr(duel, "compiled_environments", set())
    monkeypatch.setattr(duel, "load_kernel", lambda _: compilation_finished.wait(60))
    async with run_app("four-in-a-row", setup={"opening": OPEN_TWO_MOVES, "seat": 0}) as pilot:
        await pilot.press("g")
        await wait_for_text(pilot, "Proved: column b wins in 2.")
        await pilot.press("g", "g")
        await wait_for_text(pilot, "2 of 3: the best defence is")
        await pilot.press("enter")
        await wait_for_text(pilot, "Proved: column b wins in 2.")
        assert pilot.app.screen.controller.game.moves == OPEN_TWO_MOVES
        compilation_finished.set()
