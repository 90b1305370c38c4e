"""Games against an agent whose lock a trainer holds."""

import asyncio

import numpy as np
import pytest

from tuirl.agents.budget import Budget
from tuirl.gameplay.agent_selection import create_controller
from tuirl.gameplay.commands import NIGHT_KEY, TrainRequest
from tuirl.gameplay.race import RIVAL
from tuirl.gameplay.scratch import ScratchSession
from tuirl.night.control import read_night
from tuirl.night.trainers import RivalTrainer
from tuirl.repository.locks import PURPOSE_TRAINING

RACE_ENVIRONMENTS = ["blackjack", "maze:4x3", "dungeon:7:small"]


def play_moves(controller, max_move_count=10_000):
    rng = np.random.default_rng(0)
    for _ in range(max_move_count):
        controller.wait()
        if controller.log.finished:
            return
        if hasattr(controller, "play_human_move"):
            controller.play_human_move(controller.game.get_legal_actions()[0])
        elif controller.is_between_episodes:
            controller.start_next_episode()
        elif controller.is_episode_over(controller.human_runner):
            controller.tick()
        else:
            legal_mask = controller.environment.mdp.legal[controller.human_runner.state]
            controller.move_human(rng.choice(np.flatnonzero(legal_mask)))


def train_one_step(player, save_lock):
    trainer = RivalTrainer(player, save_lock.load(), Budget(steps=1), save_lock, None).start()
    trainer.wait()
    assert trainer.error is None
    return trainer.agent


@pytest.mark.parametrize("world", ["tictactoe", *RACE_ENVIRONMENTS])
def test_game_with_training_rival_is_rated_and_learned_once(
    world, open_controller, player, repository
):
    play_moves(controller := open_controller(world))
    save_name, agent_id = controller.session.save_name, controller.agent.id
    open_controller.close()
    saved_step_count = repository.read_entry(save_name).header.steps
    save_lock = repository.acquire_lock(save_name, PURPOSE_TRAINING)

    play_moves(controller := open_controller(world, seed=2))
    game_step_count = controller.agent.steps - saved_step_count
    open_controller.close()
    assert (controller.agent.id, controller.log.rated) == (agent_id, True)
    assert player.store.get_tally(agent_id=agent_id).game_count == 2
    assert repository.read_entry(save_name).header.steps == saved_step_count
    assert repository.list_names() == [save_name]

    assert game_step_count > 1
    train_one_step(player, save_lock)
    assert player.store.get_backlog(agent_id) == []
    assert repository.messages == []
    step_count = open_controller(world).agent.steps
    if world == "blackjack":  # The training that follows this race is not part of its log.
        game_step_count = sum(move[0] == RIVAL for move in controller.log.moves)
    assert step_count == saved_step_count + game_step_count + 1


def test_race_that_no_trainer_learned_is_learned_at_the_next_opening(
    open_controller, save_agent, player, repository
):
    agent = save_agent("Moss", "dungeon:any")
    with repository.acquire_lock("Moss", PURPOSE_TRAINING):
        play_moves(controller := open_controller("dungeon:7:small", agent_name="Moss"))
        open_controller.close()
    for _ in range(2):
        open_controller("dungeon:7:small", agent_name="Moss")
        open_controller.close()
        learner = repository.load("Moss").learner
        assert learner.steps == controller.agent.steps > 0
        np.testing.assert_array_equal(
            learner.arrays["notes_times"], controller.agent.learner.arrays["notes_times"]
        )
    assert player.store.get_backlog(agent.id) == []


def test_race_that_releases_its_lock_midway_is_learned_once(
    open_controller, player, repository, monkeypatch
):
    play_moves(controller := open_controller("dungeon:7:small"), 5)
    monkeypatch.setattr(repository, "is_lock_requested", lambda name: True)
    controller.release_lock_if_requested()
    save_lock = repository.request_lock("Moss", PURPOSE_TRAINING)
    assert save_lock.load().steps == controller.agent.steps > 0
    play_moves(controller)
    assert train_one_step(player, save_lock).steps == controller.agent.steps + 1


def test_next_game_uses_the_latest_checkpoint_and_takes_a_free_lock(
    open_controller, save_agent, player, repository, press_key
):
    save_agent("Pip")
    save_lock = repository.acquire_lock("Pip", PURPOSE_TRAINING)
    play_moves(controller := open_controller(agent_name="Pip"))
    trained_agent = train_one_step(player, save_lock)
    request = press_key(controller, "enter")
    controller.close()
    next_controller = create_controller(player, request, controller.rng, controller)
    assert next_controller.agent.steps == trained_agent.steps
    assert next_controller.session.save_lock
    next_controller.close()
    next_controller.session.close()


def test_teaching_a_training_rival_uses_a_scratch_agent(open_controller, save_agent, repository):
    save_agent("Wren", "maze")
    with repository.acquire_lock("Wren", PURPOSE_TRAINING):
        assert type(open_controller("maze", "teach", agent_name="Wren").session) is ScratchSession


@pytest.mark.parametrize("world", ["tictactoe", *RACE_ENVIRONMENTS])
def test_one_key_after_a_game_requests_the_night(world, open_controller, press_key):
    controller = open_controller(world)
    assert NIGHT_KEY not in [command.keys for command in controller.get_commands()]
    play_moves(controller)
    assert press_key(controller, NIGHT_KEY) == TrainRequest()


async def test_open_game_gives_its_lock_to_a_trainer_and_goes_on(
    run_app, save_agent, player, repository, wait_until, get_screen_text
):
    agent = save_agent("Pip")
    async with run_app("tictactoe", agent_name="Pip") as pilot:
        await pilot.press("5")
        save_lock = await asyncio.to_thread(repository.request_lock, "Pip", PURPOSE_TRAINING)
        play_moves(pilot.app.screen.controller)
        assert len(player.store.get_backlog(agent.id)) == 1
        assert train_one_step(player, save_lock).learner.replay_buffer.game_count[0] == 1
        await pilot.press("v")
        assert f"{NIGHT_KEY} train overnight" in get_screen_text(pilot)
        await pilot.press(NIGHT_KEY)
        await wait_until(lambda: read_night(repository.directory))
    assert [run.save_name for run in read_night(repository.directory).runs] == ["Pip"]


def test_run_starts_from_the_strength_after_queued_games(save_agent, player, repository):
    agent = save_agent("queued", "tictactoe")
    moves = [0, 3, 1, 4, 2]
    player.store.enqueue_game(agent.id, moves, 1)
    summary = agent.evaluator.compute_summary()
    log = train_one_step(player, repository.acquire_lock("queued", PURPOSE_TRAINING)).run_log
    agent.learn_from(moves, 1)
    assert summary != log.before == agent.evaluator.compute_summary()
