"""Test ratings, agent IDs and learning across file copies, concurrent sessions and crashes."""

import shutil

import numpy as np
import pytest

from tuirl.evaluation.elo import HumanRating
from tuirl.gameplay.agent_selection import create_controller
from tuirl.gameplay.commands import OpenRequest
from tuirl.gameplay.profile.database import Database
from tuirl.gameplay.profile.player import PlayerProfile
from tuirl.repository.repository import AgentRepository, SaveLock

WINNING_MOVES = [0, 3, 1, 8, 2]


def open_duel(directory, **options):
    request = OpenRequest("tictactoe", "play", **options)
    return create_controller(
        PlayerProfile(AgentRepository(directory)), request, np.random.default_rng(1)
    )


def close_duel(controller):
    controller.close()
    controller.session.close()
    controller.store.close()


@pytest.mark.parametrize("backup_name", ["Pip backup", "A"])
@pytest.mark.parametrize("is_stale", [False, True])
def test_copied_save_is_separate_agent_with_separate_games(
    open_controller, play_game, repository, player, run_cli, backup_name, is_stale
):
    play_game(open_controller("tictactoe"), WINNING_MOVES)
    open_controller.close()
    shutil.copyfile(repository.get_path("Pip"), repository.get_path(backup_name))
    if is_stale:
        play_game(open_controller("tictactoe", agent_name="Pip", setup={"seat": 0}), WINNING_MOVES)
    assert open_controller("tictactoe").session.save_name == "Pip"
    assert "won" not in run_cli("agents", "show", backup_name).stdout
    backup = open_controller("tictactoe", agent_name=backup_name)
    assert backup.tally.game_count == 0
    play_game(backup, WINNING_MOVES)
    open_controller.close()
    game_counts = {
        name: player.store.get_tally(agent_id=repository.load(name).id).game_count
        for name in repository.list_names()
    }
    assert game_counts == {"Pip": 1 + is_stale, backup_name: 1}


def test_backup_copied_over_save_restores_agent(open_controller, play_game, repository, player):
    play_game(open_controller("tictactoe"), WINNING_MOVES)
    open_controller.close()
    shutil.copyfile(repository.get_path("Pip"), repository.get_path("Pip backup"))
    player.list_agents()
    shutil.copyfile(repository.get_path("Pip backup"), repository.get_path("Pip"))
    assert open_controller("tictactoe").tally.won == 1


def test_concurrent_sessions_both_update_rating(saves_directory, play_game, player):
    controllers = [open_duel(saves_directory, agent_name=name) for name in ("First", "Second")]
    expected = HumanRating()
    for controller in controllers:
        previous, expected = (
            expected,
            expected.apply_result(controller.opponent.current_rating.effective_rating, 1),
        )
        play_game(controller, WINNING_MOVES)
        assert controller.duel_result.rating_change == round(expected.rating) - round(
            previous.rating
        )
        close_duel(controller)
    assert player.store.get_rating("tictactoe") == expected


@pytest.mark.parametrize("points", [0, 1])
def test_rating_uses_opponent_recorded_during_game(
    open_controller, script_replies, press_key, points
):
    controller = open_controller("tictactoe")
    untrained_rating = controller.opponent.current_rating.effective_rating
    script_replies(3, 8)
    controller.play_human_move(0)
    controller.opponent.run_self_play(1000)
    controller = open_controller("tictactoe")
    assert controller.opponent.current_rating.effective_rating > untrained_rating + 100
    controller.play_human_move(1)
    if points:
        controller.play_human_move(2)
    else:
        press_key(controller, "n").get_options()[1].run()
    assert controller.store.get_rating("tictactoe") == HumanRating().apply_result(
        untrained_rating, points
    )


def test_crash_after_any_write_learns_and_rates_game_once(
    saves_directory, play_game, monkeypatch, tmp_path
):
    """A copy of the saves directory after each write is the state that a kill would leave."""
    controller, crash_states = open_duel(saves_directory), []
    play_game(controller, WINNING_MOVES)
    close_duel(controller)
    controller = open_duel(saves_directory, setup={"seat": 0})

    def capture_after(method):
        def call_and_capture(*arguments):
            method(*arguments)
            with controller.store.batch_writes():  # Excludes the other threads' commits.
                crash_states.append(tmp_path / f"crash-{len(crash_states)}")
                shutil.copytree(
                    saves_directory, crash_states[-1], ignore=shutil.ignore_patterns(".*")
                )

        return call_and_capture

    with monkeypatch.context() as patch:
        patch.setattr(SaveLock, "save", capture_after(SaveLock.save))
        patch.setattr(Database, "_commit_queue", capture_after(Database._commit_queue))
        play_game(controller, [6, 0, 7, 1, 8])
        close_duel(controller)
    assert controller.store.get_backlog(controller.agent.id) == []
    counts = []
    for directory in crash_states[4:]:  # From the last move on.
        for _ in range(2):
            reopened = open_duel(directory)
            reopened.wait()
            close_duel(reopened)
        learned_count = AgentRepository(directory).load("Pip").learner.replay_buffer.game_count[0]
        counts.append((learned_count, reopened.tally.won, reopened.stats.rating.game_count))
    assert counts == [(2, 2, 2)] * 6
