"""Plays ultimate through key presses and clicks. The rival's moves are scripted."""

import pytest

from tuirl.gameplay.profile.store import GameLog
from tuirl.games.board.controllers.opponents.search import LargeBoardOpponent
from tuirl.games.board.ultimate.geometry import Geometry

FREE_CHOICE_MOVES = [40, 36, 1, 9, 2, 18, 0, 27]
"""X wins the top left board with the last of its moves, and O then sends X there."""
BOARD_COLUMNS, PANEL_COLUMNS = slice(1, 43), slice(45, 79)


@pytest.fixture(autouse=True)
def skip_compilation(monkeypatch):
    monkeypatch.setattr(LargeBoardOpponent, "warm_up", lambda *_: None)
    monkeypatch.setattr(LargeBoardOpponent, "is_ready", False)


@pytest.fixture
def wait_for_text(get_screen_text, wait_until):
    """Return a function that waits for `text`, which may be wrapped, in some `columns`."""

    def get_text(pilot, columns):
        lines = get_screen_text(pilot).splitlines()
        return " ".join(" ".join(line[columns] for line in lines).split())

    return lambda pilot, text, columns=slice(None): wait_until(
        lambda: text in get_text(pilot, columns)
    )


def get_cell_offset(pilot, move):
    return Geometry(*pilot.app.screen.canvas.size).get_cell_region(move).offset


async def test_first_game_explains_each_rule_when_it_first_matters(
    run_app, script_replies, wait_for_text
):
    script_replies(*FREE_CHOICE_MOVES[1::2], 73)
    async with run_app("ultimate") as pilot:
        for keys, expected_text in [
            ("", "picks the board where I must reply"),
            ("55", "I took a top left cell, so you must play in the top left board"),
            ("2", "Your top cell sent me to the top board"),
            ("3", "a9 would win the top left board"),
            ("1", "the top left board, which is closed, so play in any open board"),
            ("99", "You have three in a row in the top left board"),
        ]:
            await pilot.press(*keys)
            await wait_for_text(pilot, expected_text, PANEL_COLUMNS)
        assert pilot.app.screen.controller.game.moves == [*FREE_CHOICE_MOVES, 80, 73]


def test_rule_from_an_earlier_game_is_not_explained_again(player, open_controller):
    log = GameLog(None, "ultimate", "duel", "id", "Pip", 0, {"seat": 0}, FREE_CHOICE_MOVES[:6])
    log.finished = True
    player.store.save_game(log)
    controller = open_controller("ultimate", setup={"seat": 0})
    games = (controller.game.copy_with_moves(*FREE_CHOICE_MOVES[:ply]) for ply in (0, 2, 4, 6, 8))
    *earlier_rules, last_rule = map(controller.tutorial.get_rule, games)
    assert earlier_rules == [None] * 4
    assert "play in any open board" in last_rule.text


async def test_arrows_stay_in_the_live_board_and_preview_the_destination(
    run_app, script_replies, wait_for_text
):
    script_replies(36, 22)
    async with run_app("ultimate") as pilot:
        await pilot.press("enter")
        await wait_for_text(pilot, "b8 sends O to the centre board")
        await pilot.press("right", "right", "right", "up", "up")
        await wait_for_text(pilot, "c9 sends O to the top right board")
        await pilot.press("enter")
        await wait_for_text(pilot, "Pip took h8")


async def test_illegal_move_is_explained(run_app, script_replies, wait_for_text):
    script_replies(*FREE_CHOICE_MOVES[1::2])
    async with run_app("ultimate") as pilot:
        screen = pilot.app.screen
        for move, expected_text in [(40, "Pip took d6"), (80, "must play in the top left board.")]:
            await pilot.click(screen.canvas, get_cell_offset(pilot, move))
            await wait_for_text(pilot, expected_text, BOARD_COLUMNS)
        for key, expected_text in [
            ("2", "Pip took d9. Your move."),
            ("2", "b9 is taken."),
            ("3", "Pip took g9. Your move."),
            ("1", "Free choice: 1-9 selects a board."),
            ("1", "That board is closed: X has won it."),
        ]:
            await pilot.press(key)
            await wait_for_text(pilot, expected_text, BOARD_COLUMNS)
        assert screen.controller.game.moves == FREE_CHOICE_MOVES


async def test_escape_cancels_the_selected_board(run_app, wait_for_text):
    async with run_app("ultimate", setup={"seat": 0, "opening": FREE_CHOICE_MOVES}) as pilot:
        await pilot.press("9")
        await wait_for_text(pilot, "Now 1-9 takes a cell")
        await pilot.press("escape", "7", "1")
        assert pilot.app.screen.controller.game.moves[8] == 54


async def test_hint_of_an_untrained_rival_points_out_a_board(run_app, wait_for_text, monkeypatch):
    monkeypatch.setattr("tuirl.games.board.controllers.hints.INTERPRETED_NODE_LIMIT", 100)
    monkeypatch.setattr("tuirl.games.board.controllers.duel.load_kernel", lambda _: None)
    monkeypatch.setattr("tuirl.games.board.controllers.hints.NODE_LIMIT", 100)
    async with run_app("ultimate", setup={"seat": 0, "opening": FREE_CHOICE_MOVES[:6]}) as pilot:
        await pilot.press("g")
        await wait_for_text(pilot, "but a9 wins the top left board.", BOARD_COLUMNS)
        await wait_for_text(pilot, "[★]")


async def test_exhausted_tictactoe_offers_ultimate_in_the_game_and_at_home(
    run_app, wait_for_text, wait_until, script_replies
):
    script_replies(3, 4)
    async with run_app("tictactoe") as pilot:
        controller = pilot.app.screen.controller
        await pilot.press("1", "2", "3")
        await wait_until(lambda: controller.log.finished and not controller.jobs.is_learning)
        controller.agent.train(until_solved=True)
        controller.post_game_trainer.refresh_rating()
        await pilot.press("v")
        await wait_for_text(pilot, "press f to play ultimate tic-tac-toe", PANEL_COLUMNS)
        await pilot.press("f")
        await wait_for_text(pilot, "Win three small boards in a row.")
    async with run_app() as pilot:
        await wait_for_text(pilot, "▶ Ultimate Play this next.")
        await pilot.press("enter")
        await wait_for_text(pilot, "Win three small boards in a row.")
