import numpy as np
import pytest

from tuirl.errors import UsageError
from tuirl.gameplay.agent_selection import create_controller, find_more_trained_agent
from tuirl.gameplay.commands import OpenRequest
from tuirl.gameplay.scratch import ScratchSession, save_scratch_as
from tuirl.gameplay.session import Session


def run_watch(opened, step_count, *request_args, **request_kwargs):
    controller = opened(*request_args, mode="watch", **request_kwargs)
    for _ in range(step_count):
        controller.tick()
    opened.close()
    return controller


def test_game_has_one_rival_with_one_agent_per_environment(open_controller, repository, player):
    for environment_name in ("blackjack", "gambler", "blackjack"):
        race = open_controller(environment_name)
        race.start_next_episode()
        race.move_human(race.legal_actions[0])
        assert race.agent_name == "Bolt"
    open_controller.close()
    assert len(repository.list_names()) == 2
    assert {info.role.rival for info in player.list_agents()} == {"Bolt"}


def test_watch_trains_one_scratch_copy_and_leaves_rival_unchanged(open_controller, repository):
    open_controller("blackjack").move_human(0)
    open_controller.close()
    expected_bytes = repository.get_path("Bolt").read_bytes()
    step_counts = [
        run_watch(open_controller, 50, "blackjack", agent_name=name).agent.steps
        for name in ("Bolt", None) * 2
    ]
    assert np.diff(step_counts).tolist() == [50] * 3
    assert repository.list_names() == ["Bolt"]
    assert repository.get_path("Bolt").read_bytes() == expected_bytes
    race = open_controller("blackjack")
    assert race.agent_name == "Bolt"
    assert find_more_trained_agent(race.session) is None
    save_scratch_as(open_controller("blackjack", "watch").session, "Owl")
    assert find_more_trained_agent(open_controller("blackjack").session).name == "Owl"


def test_stale_scratch_agent_is_recopied_from_owner(open_controller, run_cli):
    open_controller("blackjack").move_human(0)
    run_watch(open_controller, 5, "blackjack")
    run_cli("resume Bolt --steps 1000")
    assert open_controller("blackjack", "watch", agent_name="Bolt").agent.steps > 1000


def test_watch_trains_unplayed_agent_only_if_named(open_controller, save_agent, repository):
    save_agent("Owl", "blackjack", steps=10)
    assert run_watch(open_controller, 7).agent.steps == 17
    run_watch(open_controller, 5, agent_name="Owl")
    assert (repository.list_names(), repository.load("Owl").steps) == (["Owl"], 15)


def test_mode_switch_opens_scratch_then_resumes_game(open_controller, player):
    controller = open_controller("blackjack")
    controller.move_human(0)
    moves, session_types = controller.log.moves, []
    for mode in ("watch", "play"):
        controller.close()
        controller = create_controller(player, OpenRequest(mode=mode), controller.rng, controller)
        session_types.append(type(controller.session))
    controller.session.close()
    assert (session_types, controller.log.moves) == ([ScratchSession, Session], moves)


def test_watching_follows_a_trainer_and_copies_an_agent_that_is_in_a_game(
    open_controller, save_agent, repository
):
    save_agent("Owl", "blackjack", steps=10)
    with repository.acquire_lock("Owl", "training"):
        assert open_controller(mode="watch", agent_name="Owl").session.is_following
    with repository.acquire_lock("Owl", "open in a game"):
        assert type(open_controller(mode="watch", agent_name="Owl").session) is ScratchSession


def test_request_without_environment_infers_one(open_controller, save_agent):
    assert open_controller(mode="watch", learner="sarsa").agent.entry.name == "sarsa"
    save_agent("Owl", "blackjack", steps=10, learner="dyna-q")
    save_agent("Jay", "gambler", steps=10)
    assert open_controller(mode="watch", learner="dyna-q").agent_name == "Owl"
    open_controller("blackjack").move_human(0)
    controller = open_controller(agent_name="Newt")
    assert (controller.agent_name, controller.agent.steps, controller.environment.name) == (
        "Newt",
        0,
        "blackjack",
    )


def test_agent_of_other_environment_is_rejected_and_unlocked(
    open_controller, save_agent, repository
):
    save_agent("Owl", "blackjack")
    with pytest.raises(UsageError, match="agent in blackjack"):
        open_controller("gambler", agent_name="Owl")
    assert repository.read_entry("Owl").lock_owner is None


def test_rival_in_seed_dependent_environment_is_reopened(open_controller):
    first_controller = open_controller("bandit")
    first_controller.move_human(0)
    assert open_controller("bandit", seed=2).environment == first_controller.environment
