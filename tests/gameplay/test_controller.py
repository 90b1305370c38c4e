"""Tests of the behaviour common to all controllers, using a blackjack race."""

import shutil

import pytest

from tuirl.gameplay.profile.player import PlayerProfile
from tuirl.gameplay.profile.store import STORE_FILENAME
from tuirl.repository import operations


def play_to_end(race):
    while not race.log.finished:
        race.move_human(0)
        race.start_next_episode()
    race.wait()


def test_runners_with_same_seed_sample_same_transitions(open_controller):
    race = open_controller("gym:FrozenLake8x8-v1")
    human_runner, rival_runner = (
        race.human_runner,
        type(race.human_runner)(race.environment.mdp, race.log.seed),
    )
    outcomes = []
    for _ in range(30):
        outcomes.append(human_runner.take_action(3).outcome)
        assert rival_runner.take_action(3) == human_runner.steps[-1]
    assert len(set(outcomes)) > 1


def test_controller_resumes_game_that_was_never_closed(open_controller, player):
    race = open_controller("blackjack")
    for _ in range(3):
        race.move_human(0)
        race.start_next_episode()
    (stored_log,) = PlayerProfile(player.repository).store.list_games()
    assert (stored_log.moves, stored_log.finished) == (race.log.moves, False)
    resumed = open_controller("blackjack", seed=2)
    assert (resumed.human_runner.episodes, resumed.rival_runner.episodes) == (
        race.human_runner.episodes,
        race.rival_runner.episodes,
    )
    assert resumed.agent.steps == race.agent.steps > 0


def test_resignation_requires_confirmation_and_counts_as_loss(open_controller, press_key):
    race = open_controller("blackjack")
    race.move_human(0)
    continue_option, resign_option = press_key(race, "n").get_options()
    continue_option.run()
    assert race.log.moves
    resign_option.run()
    assert (race.log.moves, race.tally.lost) == ([], 1)
    assert race.store.list_games()[0].abandoned


@pytest.mark.parametrize("hinted", [False, True])
def test_game_with_hint_records_no_score(open_controller, press_key, hinted):
    race = open_controller("blackjack")
    race.get_hint_callback = lambda: lambda: None
    if hinted:
        press_key(race, "g")
    play_to_end(race)
    assert race.store.get_best_scores("blackjack") == (
        {} if hinted else {"round": race.human_runner.total_reward}
    )


def test_game_logs_persist_after_agent_deletion(open_controller, repository, run_cli):
    race = open_controller("blackjack")
    play_to_end(race)
    open_controller.close()
    operations.delete_agent(repository, "Bolt")
    (game,) = run_cli("games --json").json["games"]
    assert (game["world"], game["agent"], game["finished"]) == ("blackjack", "Bolt", True)
    assert game["moves"] == race.log.moves
    assert race.store.get_best_scores("blackjack")


def test_removed_save_directory_is_recreated_with_games_and_agent(
    open_controller, saves_directory, repository
):
    race = open_controller("blackjack")
    play_to_end(race)
    race.start_next_game()
    race.session.close()
    race = open_controller("blackjack")
    shutil.rmtree(saves_directory)
    race.move_human(0)
    open_controller.close()
    assert len(PlayerProfile(repository).store.list_games()) == 2
    assert repository.load("Bolt").steps == race.agent.steps


def test_corrupt_store_is_backed_up_and_game_continues(
    open_controller, saves_directory, repository
):
    saves_directory.mkdir()
    (saves_directory / STORE_FILENAME).write_bytes(
        b"not a database, but long enough to be read as one" * 9
    )
    play_to_end(open_controller("blackjack"))
    assert len(PlayerProfile(repository).store.list_games()) == 1
    assert "was moved to" in repository.messages[0]
    assert len([*saves_directory.glob("damaged/*")]) == 1
