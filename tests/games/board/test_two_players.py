"""Tests of games between two people, and of games that are copied and opened as text."""

import random

import pytest
from textual import events

from tests.environments.board.user.conftest import MATCHES_SOURCE
from tuirl.cli import screens
from tuirl.environments.base import resolve_environment
from tuirl.environments.board.two_player import GameState
from tuirl.errors import UsageError
from tuirl.gameplay.profile.statistics import load_statistics
from tuirl.gameplay.shared_games import read_shared_game
from tuirl.games.board.controllers.spectator import Spectator

MODE = "two-players"


@pytest.fixture
def wait_for_text(get_screen_text, wait_until):
    """Return a coroutine function that waits for text, which may wrap within the agent panel."""

    def has_text(pilot, text):
        screen_text = get_screen_text(pilot)
        panel_text = " ".join(row[45:].strip("│ ") for row in screen_text.splitlines())
        return text in screen_text or text in " ".join(panel_text.split())

    return lambda pilot, *texts: wait_until(lambda: all(has_text(pilot, text) for text in texts))


@pytest.fixture
def opened_games(monkeypatch):
    """Replace the terminal app with a list of the mode, moves and messages of each launch."""
    launches = []

    def record_launch(controller, messages):
        launches.append((controller.name, controller.game.moves, messages))
        controller.close()
        controller.session.close()
        controller.store.close()

    monkeypatch.setattr(screens, "_run_app", record_launch)
    return launches


async def test_two_players_play_undo_review_rematch_and_resume(run_app, wait_for_text):
    async with run_app("tictactoe") as pilot:
        await pilot.press("+")
        await wait_for_text(pilot, "With a friend")
        await pilot.press("enter")
        await wait_for_text(pilot, "Player 1 X to move")
        await pilot.press("1", "5", "u", "4", "2", "5", "9", "7", "3")
        await wait_for_text(pilot, "Player 1 wins.", "1–0", "on move 6, Player 2 could have won")
        await pilot.press("r")
        await wait_for_text(
            pilot,
            "Player 1 X won",
            "Worst move of Player 1 X",
            "Move 5, the bottom right, turned a win into a loss",
            "Move 6, the bottom left, turned a win into a loss",
        )
        await pilot.press("escape")
        await wait_for_text(pilot, "Player 2 X to move")
        await pilot.press("5")
    async with run_app("tictactoe", MODE) as pilot:
        await wait_for_text(pilot, "Player 2 took the centre", "Player 1 O to move", "1–0")
        await pilot.press("n")
        await wait_for_text(pilot, "Player 1 resigns")
        await pilot.press("down", "enter")
        await wait_for_text(pilot, "Player 2 wins by resignation", "1–1")
        await pilot.press("enter")
        await wait_for_text(pilot, "Player 1 X to move")
        await pilot.press("x")
        await wait_for_text(pilot, "A new score?")
        await pilot.press("down", "enter")
        await wait_for_text(pilot, "Player 1 X to move", "0–0")


async def test_copied_line_opens_by_paste_and_keeps_game_in_progress(run_app, wait_for_text):
    line = 'tuirl play tictactoe --moves "b2 a3" --two-players'
    async with run_app("tictactoe", MODE) as pilot:
        await pilot.press("5", "1", "#")
        await wait_for_text(pilot, line)
        assert pilot.app.clipboard == line
        assert read_shared_game(line, None).mode == MODE
        await pilot.press("escape")
        pilot.app.post_message(events.Paste("a1 [/a1"))
        await wait_for_text(pilot, "The pasted text was not opened", "'/a1'")
        pilot.app.clear_notifications()
        pilot.app.post_message(events.Paste("a3 a2 b3 b2 c3"))
        await wait_for_text(pilot, "Worst move of Player 2 O")
        await pilot.press("#")
        assert pilot.app.clipboard.endswith('"a3 a2 b3 b2 c3"')
        await pilot.press("escape", "escape")
        await wait_for_text(pilot, "Player 2 took the top left")
    async with run_app() as pilot:
        pilot.app.post_message(events.Paste('tuirl play nim --moves "A3"'))
        await wait_for_text(pilot, "Nim · you", "from a position", "unrated")


async def test_friend_menu_opens_typed_moves_and_resumes_other_positions(run_app, wait_for_text):
    async with run_app("nim", MODE, setup={"seat": 0, "opening": [2]}) as pilot:
        await pilot.press("enter", "+")
        await wait_for_text(pilot, "With a friend")
        await pilot.press("down", "enter", *"c9", "enter")
        await wait_for_text(pilot, "move 1, 'c9', is unknown")
        await pilot.press("backspace", "5", "enter")
        await wait_for_text(pilot, "Player 1 took 5 from C")
        await pilot.press("+")
        await wait_for_text(pilot, "Continue with two players at move 3")
        await pilot.press("down", "down", "enter")
        await wait_for_text(pilot, "Player 2 took 1 from B")


async def test_user_game_is_played_by_two_and_shared(run_app, wait_for_text, tmp_path, repository):
    path = tmp_path / "my game.py"
    path.write_text(MATCHES_SOURCE.replace("10", "5"))
    world = repository.game_files.open_environment(str(path))
    async with run_app(world, MODE, setup={"seat": 0, "opening": [2]}) as pilot:
        await pilot.press("enter", "enter")
        await wait_for_text(pilot, "Player 1 wins.")
        await pilot.press("#", "escape")
        assert pilot.app.clipboard == """tuirl play 'my game.py' --moves "2 0 0\""""
        pilot.app.post_message(events.Paste(pilot.app.clipboard))
        await wait_for_text(pilot, "Player 1 won", "Move 2, action 0, turned a win into a loss")
        with pytest.raises(UsageError, match=r"move 2, '2'.* the legal moves are 0, 1"):
            read_shared_game("2 2", world)


@pytest.mark.parametrize("world", ["tictactoe", "nim", "four-in-a-row", "gomoku", "ultimate"])
def test_two_player_game_changes_no_statistics(open_controller, player, world):
    controller, rng = open_controller(world, MODE), random.Random(1)
    while not controller.log.finished:
        controller.play_human_move(rng.choice(controller.game.get_legal_actions()))
    controller.wait()
    statistics = load_statistics(player)
    assert controller.running_score.game_count == 1
    assert (statistics.streak.day_count, statistics.records, statistics.recent_games) == (0, [], [])
    assert player.store.get_rating(world).game_count == controller.agent.episodes == 0
    assert not player.store.get_backlog(controller.agent.id)
    assert not player.store.get_best_scores()


def test_win_from_given_position_scores_nothing_and_displaces_no_game(open_controller, player):
    def open_position(text):
        request = read_shared_game(text, resolve_environment("tictactoe"))
        return open_controller("tictactoe", request.mode, setup=request.setup)

    controller = open_controller("tictactoe")
    controller.play_human_move(4)
    expected_moves = controller.game.moves
    open_position("a1 b2").play_human_move(0)
    assert open_controller("tictactoe").game.moves == expected_moves
    assert open_position("a1 b2").game.moves[:3] == [6, 4, 0]
    controller = open_position("a3 a2 b3 b2")
    assert controller.get_undo_index() is None
    controller.play_human_move(2)
    controller.wait()
    assert controller.game.winner == controller.human_index
    assert controller.opponent.generation == controller.agent.episodes == 0
    assert controller.stats.rating.game_count == player.store.get_tally().game_count == 0
    assert (controller.stats.trophies, player.store.get_best_scores()) == ({}, {})
    controller.start_next_game()
    assert controller.game.moves == expected_moves


def test_spectator_remarks_are_true_and_name_only_played_moves():
    board, rng, block_count = resolve_environment("tictactoe:5x5:4"), random.Random(1), 0
    for _ in range(10):
        game, spectator = GameState(board), Spectator(["Ann", "Bo"], [])
        while not game.is_terminal:
            ply, threats = len(game.moves), game.get_winning_moves(1 - game.current_player)
            move = rng.choice(threats or game.get_legal_actions())
            spectator.observe_move(game, move)
            remark = spectator.remarks.get(ply, "")
            assert not any(
                board.format_move(other) in remark
                for other in game.get_legal_actions()
                if other != move
            )
            if "blocked" in remark:
                block_count += 1
                assert move in threats
                assert remark.startswith(["Ann", "Bo"][ply % 2])
            game.apply_action(move)
        assert 0 < len(spectator.remarks) <= (len(game.moves) + 2) // 3
    assert block_count


def test_play_options_select_mode_and_position(run_cli, opened_games):
    run_cli("play nim --two-players")
    run_cli("play nim --moves 'a1, b1' --two-players")
    run_cli("play tictactoe --moves '[4, 0]'")
    run_cli("play", "--moves", 'tuirl play tictactoe --moves "a3 a2 b3 b2 c3"')
    assert opened_games == [
        (MODE, [], []),
        (MODE, [0, 3], []),
        ("duel", [4, 0], ["A number is a move index, counted from 0: 4 is the centre."]),
        ("review", [0, 3, 1, 4, 2], []),
    ]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("maze --two-players", "is not a two-player board game"),
        ("blackjack --moves 1", "is not a two-player board game"),
        ("tictactoe --moves 'b2 b2'", "move 2, 'b2', is taken"),
        ("tictactoe --moves ''", "no moves"),
        ("gomoku --moves 'tuirl play nim --moves A1'", "a game of nim, not of gomoku"),
        ("--moves 'tuirl play rules.py --moves 1'", "not a built-in two-player game"),
    ],
)
def test_play_rejects_bad_options_in_one_line(run_cli, opened_games, arguments, expected_message):
    result = run_cli(f"play {arguments}")
    assert (result.exit_code, len(result.stderr.splitlines()), opened_games) == (2, 1, [])
    assert expected_message in result.stderr
