"""Tests of importing legacy records from a released version's saves into the player store.

In the fixture, Pip and its copy Twin hold the same record: two wins, a loss and a best score.
"""

import shutil
from pathlib import Path

import pytest

from tuirl.gameplay.profile.player import PlayerProfile
from tuirl.gameplay.profile.store import Tally

RELEASED_SAVE_DIRECTORY = Path(__file__).parents[2] / "fixtures" / "save-directory"
EXPECTED_TALLY = Tally(2, 0, 1, (1, -1, 1))


@pytest.fixture(autouse=True)
def copy_released_saves(saves_directory):
    shutil.copytree(RELEASED_SAVE_DIRECTORY, saves_directory)


def load_profile(library):
    player = PlayerProfile(library)
    player.list_agents()
    return player


def test_legacy_record_shared_by_copies_is_imported_once(repository):
    load_profile(repository)
    player = load_profile(repository)
    assert player.store.get_tally(world="maze:4x3") == EXPECTED_TALLY
    assert player.store.get_best_scores("maze:4x3") == {"stars": 2}
    assert [player.store.get_tally(agent_id=info.header.id) for info in player.list_rivals()] == [
        EXPECTED_TALLY
    ] * 2


def test_legacy_record_survives_training_before_import(repository, run_cli):
    run_cli("resume Pip --steps 10")
    header = repository.read_entry("Pip").header
    assert load_profile(repository).store.get_tally(agent_id=header.id) == EXPECTED_TALLY


def test_legacy_records_of_deleted_agents_are_imported(repository, run_cli):
    for name in ("Pip", "Twin"):
        assert run_cli("agents", "delete", name).exit_code == 0
    load_profile(repository).store.close()
    shutil.rmtree(repository.directory / "trash")
    assert load_profile(repository).store.get_tally(world="maze:4x3") == EXPECTED_TALLY


def test_new_results_add_to_legacy_tally_and_rival_keeps_name(open_controller, press_key):
    race = open_controller("maze:4x3", agent_name="Pip")
    race.move_human(0)
    press_key(race, "n").get_options()[1].run()
    assert race.tally == EXPECTED_TALLY.add_results(-1)
    assert open_controller("maze:cliff").agent_name == "Pip"
