import os
from functools import cache
from random import Random

import numpy as np
import pytest

from tuirl import Agent
from tuirl.environments.base import resolve_environment
from tuirl.environments.board.two_player import GameState
from tuirl.fileio.npz import CorruptSaveError
from tuirl.learners.base import NO_LIMIT

SMALL_BOARD_NAME = "tictactoe:4x3:3"


@cache
def solve_position(cells, player_index):
    """Return the minimax value (1, 0 or -1) of `cells` for `player_index`, who is to move."""
    return max(solve_moves(cells, player_index).values(), default=0)


def solve_moves(cells, player_index):
    lines = [
        line
        for line in get_winning_lines()
        if sum(cells[cell] == player_index + 1 for cell in line) == 2
    ]
    return {
        move: 1
        if any(move in line for line in lines)
        else -solve_position(
            (*cells[:move], player_index + 1, *cells[move + 1 :]), 1 - player_index
        )
        for move in range(len(cells))
        if not cells[move]
    }


@cache
def get_winning_lines():
    return resolve_environment(SMALL_BOARD_NAME).lines.tolist()


def generate_test_positions(count):
    """Yield `count` positions without an immediate win, each with its 1 to 3 optimal moves."""
    rng = Random(0)
    while count:
        game = GameState(
            resolve_environment(SMALL_BOARD_NAME), rng.sample(range(12), rng.choice((3, 4)))
        )
        exact_values = solve_moves(tuple(game.state.tolist()), game.current_player)
        optimal_moves = {
            move for move in exact_values if exact_values[move] == max(exact_values.values())
        }
        if len(optimal_moves) < 4 and not any(
            game.copy_with_moves(move).is_terminal for move in optimal_moves
        ):
            count -= 1
            yield game, optimal_moves


def compute_solved_fraction(agent, search_seconds=0.0):
    search_best_moves = agent.learner.search_best_moves
    return np.mean(
        [
            set(search_best_moves(game, search_seconds)) <= optimal_moves
            for game, optimal_moves in generate_test_positions(60)
        ]
    )


@pytest.fixture(scope="module")
def trained_agent():
    agent = Agent.create(SMALL_BOARD_NAME, seed=1)
    agent.learner.run(NO_LIMIT, 20_000)
    return agent


def test_self_play_learns_optimal_moves(trained_agent):
    assert compute_solved_fraction(Agent.create(SMALL_BOARD_NAME, seed=1)) == 0
    assert compute_solved_fraction(trained_agent) > 0.95


def test_search_finds_optimal_moves_with_untrained_weights():
    assert compute_solved_fraction(Agent.create(SMALL_BOARD_NAME, seed=1), search_seconds=30) == 1


@pytest.mark.parametrize("thread_count", [1, 3])
def test_self_play_learns_to_block_column_of_three(thread_count):
    agent, threats = Agent.create("four-in-a-row", seed=1), ([0, 3, 0, 3, 0], [5, 3, 5, 2, 5])
    assert [len(agent.best_moves(moves)) for moves in threats] == [7, 7]
    agent.set_thread_count(thread_count)
    agent.learner.run(NO_LIMIT, 1_500)
    assert agent.episodes == 1_500
    assert [agent.best_moves(moves) for moves in threats] == [[0], [5]]


def test_seeded_learner_uses_one_thread():
    assert Agent.create(SMALL_BOARD_NAME, seed=1).learner.thread_count == 1
    assert Agent.create(SMALL_BOARD_NAME).learner.thread_count == os.process_cpu_count()


def has_equal_arrays(first_agent, second_agent):
    arrays = first_agent.learner.arrays.items()
    return all(np.array_equal(array, second_agent.learner.arrays[name]) for name, array in arrays)


@pytest.mark.parametrize("environment_name", ["four-in-a-row", "tictactoe:5x5:4"])
def test_single_threaded_training_resumes_exactly_mid_game(environment_name, tmp_path):
    uninterrupted, resumed = (
        Agent.create(environment_name, seed=3),
        Agent.create(environment_name, seed=3),
    )
    uninterrupted.learner.run(3_000, NO_LIMIT)
    resumed.learner.run(1_001, NO_LIMIT)
    assert resumed.learner.arrays["length"][0] > 0
    resumed.save(tmp_path / "halted.npz")
    resumed = Agent.load(tmp_path / "halted.npz")
    resumed.learner.run(1_999, NO_LIMIT)
    assert has_equal_arrays(resumed, uninterrupted)


def test_interpreted_and_compiled_training_match():
    interpreted, compiled = (
        Agent.create(SMALL_BOARD_NAME, seed=3),
        Agent.create(SMALL_BOARD_NAME, seed=3),
    )
    interpreted.learner.run(60, NO_LIMIT, compiled=False)
    compiled.learner.run(60, NO_LIMIT)
    weights = interpreted.learner.arrays["weights"]
    assert weights.any()
    np.testing.assert_allclose(weights, compiled.learner.arrays["weights"], atol=1e-5)


def test_learn_from_removes_losing_move_from_best_moves():
    agent, moves = Agent.create("four-in-a-row", seed=1), [0, 3, 0, 3, 0, 4, 0]
    assert 4 in agent.best_moves(moves[:5])
    agent.learn_from(moves, seat=1)
    assert 4 not in agent.best_moves(moves[:5])


def test_learning_from_random_opponent_does_not_reduce_accuracy(trained_agent):
    agent, rng = trained_agent.copy(), Random(0)
    initial_fraction = compute_solved_fraction(agent)
    for game_index in range(40):
        game = GameState(agent.world)
        while not game.is_terminal:
            is_agent_turn = game.current_player == game_index % 2
            game.apply_action(
                agent.choose(game.moves) if is_agent_turn else rng.choice(game.get_legal_actions())
            )
        agent.learn_from(game.moves, game_index % 2)
    assert compute_solved_fraction(agent) >= initial_fraction > 0.95


@pytest.mark.parametrize(
    "changes",
    [
        *({"weights": np.nan}, {"errors": -1}, {"filled": 12}),
        *({"length": 12}, {"length": 2}, {"scripted": 2}),
        {"remembered_played": 1, "remembered_lengths": 3},
    ],
    ids=str,
)
def test_load_rejects_invalid_array_values(tmp_path, changes):
    path = tmp_path / "edited.npz"
    Agent.create(SMALL_BOARD_NAME).save(path)
    members = dict(np.load(path))
    for name, value in changes.items():
        members[name][...] = value
    np.savez(path, **members)
    with pytest.raises(CorruptSaveError, match=r"weights|errors|length|filled|remembered"):
        Agent.load(path)
