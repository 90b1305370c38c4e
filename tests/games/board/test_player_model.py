"""Tests of the guesses, the traps' messages, the ghost and the habits on their screens."""

import pytest

from tuirl.environments.base import resolve_environment
from tuirl.environments.board.two_player import GameState
from tuirl.games.board.controllers.guesses import GuessLog
from tuirl.learners.board.player_model.traps import Trap

DIAGONAL_LOSS, BLOCKED_ROW = [0, 1, 4, 2, 8], [0, 4, 1, 2, 6, 3, 5, 7, 8]


@pytest.fixture
def play_games(open_controller, script_replies):
    """Return a function that plays tic-tac-toe games in which the human moves second."""

    def play_as_second_player(games):
        duel = open_controller("tictactoe")
        for moves in games:
            script_replies(*moves[::2])
            duel.start_next_game(seat=1)
            for move in moves[1::2]:
                duel.wait()
                duel.play_human_move(move)
            duel.wait()
            assert duel.game.moves == moves
        return duel

    return play_as_second_player


async def test_guess_is_shown_after_the_move_and_counted(
    play_games, open_controller, script_replies, run_app, get_screen_text, wait_until
):
    play_games([DIAGONAL_LOSS] * 4)
    open_controller.close()
    script_replies(0, 4, 8)
    async with run_app("tictactoe", setup={"seat": 1}) as pilot:
        await wait_until(lambda: "took the top left" in get_screen_text(pilot))
        assert "I guessed" not in get_screen_text(pilot)
        await pilot.press("2")
        await wait_until(lambda: "I saw your top edge coming." in get_screen_text(pilot))
        await pilot.press("7")
        await wait_until(lambda: "I guessed 1 of your 2 moves." in get_screen_text(pilot))
        assert "I expected the top right" in get_screen_text(pilot)


def test_guesses_survive_resuming_and_follow_undo(
    play_games, open_controller, script_replies, press_key
):
    duel = play_games([DIAGONAL_LOSS] * 4)
    script_replies(0, 4)
    duel.start_next_game(seat=1)
    duel.wait()
    duel.play_human_move(1)
    duel = open_controller("tictactoe")
    assert duel.guess_log.describe_count(duel.game) == "I guessed 1 of your 1 move."
    press_key(duel, "u")
    assert duel.guess_log.describe_count(duel.game) == ""


@pytest.mark.parametrize(
    ("trap", "reply", "expected"),
    [
        (
            Trap(2, 1),
            2,
            "My bottom right was a trap, set for your top right. You needed the top edge.",
        ),
        (Trap(2, 1), 6, ""),  # Another mistake than the predicted one.
        (Trap(3, 1), 3, ""),  # The predicted move holds the draw.
    ],
)
def test_trap_is_announced_only_if_predicted_reply_was_played_and_is_mistake(trap, reply, expected):
    game, guess_log = GameState(resolve_environment("tictactoe"), [0, 4, 8]), GuessLog({}, 0)
    guess_log.add_trap(game, trap)
    assert guess_log.describe_trap(game.copy_with_moves(reply), 3) == expected


async def test_ghost_needs_a_game(run_app, get_screen_text, wait_until):
    async with run_app("nim") as pilot:
        await pilot.press("@")
        await wait_until(lambda: "You have no ghost yet" in get_screen_text(pilot))


async def test_ghost_can_be_played_and_watched(
    play_games, open_controller, run_app, get_screen_text, wait_until
):
    play_games([DIAGONAL_LOSS] * 4)
    open_controller.close()
    async with run_app("tictactoe") as pilot:
        await pilot.press("@")
        await wait_until(lambda: "Play your ghost" in get_screen_text(pilot))
        await pilot.press("enter")
        await wait_until(lambda: "v your ghost" in get_screen_text(pilot))
        await pilot.press("7")
        await wait_until(lambda: "Your ghost took" in get_screen_text(pilot))
        await pilot.press("v")
        await wait_until(lambda: ".50" in get_screen_text(pilot))
        for size in [(1, 1), (140, 40), (80, 24)]:
            await pilot.resize_terminal(*size)
        await pilot.press("@")
        await wait_until(lambda: "Watch Pip play it" in get_screen_text(pilot))
        await pilot.press("down", "enter")
        await wait_until(lambda: "a move that you might make" in get_screen_text(pilot))


async def test_home_screen_opens_ghost(
    play_games, open_controller, run_app, get_screen_text, wait_until
):
    play_games([DIAGONAL_LOSS])
    open_controller.close()
    async with run_app() as pilot:
        await wait_until(lambda: "Review · Ghost" in get_screen_text(pilot))
        await pilot.press("right", "right", "enter")
        await wait_until(lambda: "v your ghost" in get_screen_text(pilot))


def test_ghost_repeats_human_choices_and_changes_no_record(play_games, open_controller, player):
    play_games([DIAGONAL_LOSS] * 8)
    tally, rating = player.store.get_tally(), player.store.get_rating("tictactoe").rating
    ghost, replies = open_controller("tictactoe", "ghost"), []
    for _ in range(10):
        ghost.start_next_game(seat=0)
        ghost.play_human_move(0)
        while not ghost.log.finished:
            ghost.wait()
            if ghost.is_human_turn:
                ghost.play_human_move(ghost.game.get_legal_actions()[0])
        replies.append(ghost.game.moves[1])
    assert replies.count(1) >= 5
    assert ghost.learner.replay_buffer.game_count[0] == 8
    assert player.store.get_tally() == tally
    assert player.store.get_rating("tictactoe").rating == rating


async def test_profile_shows_habit_with_counts_and_board(
    play_games, open_controller, run_cli, run_app, get_screen_text, wait_until
):
    play_games([BLOCKED_ROW, DIAGONAL_LOSS] * 7)
    open_controller.close()
    assert run_cli("profile --json").json["games"][0]["habits"][0]["name"] == "misses_diagonals"
    text = run_cli("profile").stdout
    assert "You block 0 of 7 threats on a diagonal" in text
    assert " 3 X O ✗\n 2 · X ·\n 1 · · ★\n   a b c\n" in text
    async with run_app() as pilot:
        await pilot.press("p")
        await wait_until(lambda: "Habits" in get_screen_text(pilot))
        await pilot.press("right")
        await wait_until(lambda: "A habit in Tic-tac-toe" in get_screen_text(pilot))
        await wait_until(lambda: get_screen_text(pilot).count("★") == 2)
