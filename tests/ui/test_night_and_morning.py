"""The whole loop in a pseudo-terminal: play, start the night, leave, return, read and retry."""

import time
from functools import partial

import pytest

from tuirl.environments.base import resolve_environment
from tuirl.environments.board.two_player import GameState
from tuirl.night.control import read_night, stop_night
from tuirl.night.morning import load_morning

terminal = pytest.importorskip("benchmarks.terminal", reason="needs a pseudo-terminal")

MOVE_PREFERENCE = (4, 0, 2, 6, 8, 1, 3, 5, 7)
TIMEOUT_SECONDS = 90


def wait_for_result(get_result, session=None):
    """Return the first truthy result of `get_result`, while draining the output of `session`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := get_result()):
        assert time.monotonic() < deadline, session and session.output[-2000:]
        session.read_frames(0.03) if session else time.sleep(0.03)
    return result


def play_game(session, store, opening):
    """Play with the digit keys until the game ends, and return its log.

    The rival is not seeded, so its moves are read from the store. `opening` is None if the rival
    moves first.
    """
    board, finished_count = resolve_environment("tictactoe"), store.count_games(finished=True)

    def read_next_turn(min_move_count):
        if store.count_games(finished=True) > finished_count:
            return store.list_games(1, finished=True)
        logs = store.list_games(1, finished=False)
        return [
            log
            for log in logs
            if len(log.moves) >= min_move_count
            and len(log.moves) % 2 == log.setup["seat"]
            and not GameState(board, log.moves).is_terminal
        ]

    moves = opening
    if moves is None:
        moves = wait_for_result(lambda: read_next_turn(1), session)[0].moves
    while True:
        game = GameState(board, moves)
        threats = game.get_winning_moves() or game.get_winning_moves(1 - game.current_player)
        move = next(move for move in (*threats, *MOVE_PREFERENCE) if move not in moves)
        session.send_keys(str(move + 1))
        [log] = wait_for_result(partial(read_next_turn, len(moves) + 1), session)
        if log.finished:
            return log
        moves = log.moves


@pytest.fixture
def stop_night_at_teardown(saves_directory):
    yield
    stop_night(saves_directory)


@pytest.mark.usefixtures("stop_night_at_teardown")
def test_player_retries_a_refuted_win_after_a_night(player, saves_directory):
    with terminal.PseudoTerminal() as session:
        session.wait_for_text("meet your first rival")
        session.send_keys("\r")
        results = []
        while len(results) < 2 or 1 not in results:
            if results:
                session.send_keys("\r")
            session.wait_for_text(f"game {len(results) + 1}")
            results.append(
                play_game(session, player.store, None if len(results) % 2 else []).result
            )
            session.wait_for_text("next game")
        session.send_keys("\x1b")
        session.wait_for_text("starts the night")
        session.send_keys("e")
        wait_for_result(lambda: read_night(saves_directory), session)
        session.close_master()
        assert session.process.wait(TIMEOUT_SECONDS) == 0
    wait_for_result(lambda: not read_night(saves_directory).is_running)
    assert [run.stop_reason for run in read_night(saves_directory).runs] == ["solved"]

    with terminal.PseudoTerminal() as session:
        session.wait_for_text("Morning report")
        session.send_keys("\r")
        for text in ("Pip trained for", "no longer work", "Here Pip took", "Your goal", "solved"):
            session.wait_for_text(text)
        opening = load_morning(player).pages[0].win.request.setup["opening"]
        session.send_keys("\r")
        session.wait_for_text("Your goal: ")
        session.wait_for_text("hint")
        log = play_game(session, player.store, opening)
        assert (log.moves[: len(opening)], log.result) == (opening, None)
        session.wait_for_text("goes on with the report")
        outcome = "goal met" if b"Goal met" in session.output else "goal not met"
        session.send_keys("\r")
        session.wait_for_text(outcome)
