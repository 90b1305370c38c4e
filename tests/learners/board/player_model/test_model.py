"""Tests of `Agent.predict_move` and of the fit behind it."""

from random import Random

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from tuirl import Agent
from tuirl.environments.base import resolve_environment
from tuirl.environments.board.tactics import create_tactics
from tuirl.environments.board.two_player import GameState
from tuirl.errors import UsageError
from tuirl.learners.board.player_model import model
from tuirl.learners.board.player_model.lines import LineCounts
from tuirl.learners.board.player_model.positions import get_positions


def play_random_rival(environment, choose_move, human_index, rng):
    game = GameState(environment)
    while not game.is_terminal:
        is_human_turn = game.current_player == human_index
        moves = game.get_legal_actions()
        game.apply_action(choose_move(moves) if is_human_turn else rng.choice(moves))
    return game


@pytest.mark.parametrize("world", ["tictactoe", "nim", "four-in-a-row"])
@pytest.mark.parametrize("choose_move", [min, max])
def test_predict_move_learns_opposite_players(world, choose_move):
    agent, rng, probabilities = Agent.create(world, seed=0), Random(0), []
    action_count = agent.world.action_count
    assert agent.predict_move([]) == dict.fromkeys(range(action_count), 1 / action_count)
    for index in range(20):
        game = play_random_rival(agent.world, choose_move, index % 2, rng)
        for position in game.get_state_history()[index % 2 : -1 : 2] * (index >= 14):
            prediction, moves = agent.predict_move(position.moves), position.get_legal_actions()
            assert list(prediction) == moves
            assert sum(prediction.values()) == pytest.approx(1)
            probabilities.append((prediction[choose_move(moves)], 1 / len(moves)))
        agent.learner.replay_buffer.add_game(game.moves, 1 - index % 2, game.winner)
    learned, uniform = np.mean(probabilities, axis=0)
    assert learned > uniform + 0.15


def test_model_is_restored_from_saved_games_and_leaves_training_unchanged(tmp_path):
    agent, unqueried = (Agent.create("tictactoe", seed=0) for _ in range(2))
    for moves in ([8, 3, 7, 4, 6], [8, 0, 5, 1, 2]):
        for learner in (agent, unqueried):
            learner.learn_from(moves, seat=1)
        prediction = agent.predict_move([])
    assert max(prediction, key=prediction.get) == 8
    assert agent.learner.rng.random() == unqueried.learner.rng.random()
    agent.save(tmp_path / "rival.npz")
    assert Agent.load(tmp_path / "rival.npz").predict_move([]) == prediction


def test_predict_move_handles_finished_games_and_rejects_bad_input():
    agent = Agent.create("tictactoe")
    assert agent.predict_move([0, 3, 1, 4, 2]) == {}
    with pytest.raises(UsageError, match="taken"):
        agent.predict_move([0, 0])
    with pytest.raises(UsageError, match="not a board game"):
        Agent.create("maze").predict_move([])


def test_predict_move_handles_single_remembered_move():
    agent = Agent.create("nim", seed=0)
    agent.learn_from([2, 6, 11], seat=0)
    assert sum(agent.predict_move([2]).values()) == pytest.approx(1)


def test_fit_conditional_logit_matches_general_optimizer():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(300, 5, 3)).astype(np.float32)
    moves = (matrix @ [2, -1, 0] + rng.gumbel(size=(300, 5))).argmax(axis=1)
    penalties = model.L2_PENALTY * matrix.var(axis=1).mean(axis=0)

    def compute_loss(weights):
        log_probabilities = log_softmax(matrix @ weights, axis=1)[np.arange(300), moves]
        return penalties @ weights**2 / 2 - log_probabilities.sum()

    weights = model.fit_conditional_logit(matrix, np.ones((300, 5), bool), moves)
    assert weights == pytest.approx(minimize(compute_loss, np.zeros(3)).x, abs=0.05)


@pytest.mark.parametrize("world", ["four-in-a-row", "tictactoe:6x5:4"])
def test_find_forks_agrees_with_rules(world):
    board, rng, fork_count = resolve_environment(world), Random(0), 0
    for _ in range(15):
        for game in play_random_rival(board, rng.choice, 0, rng).get_state_history()[:-1]:
            if game.get_winning_moves(0) or game.get_winning_moves(1):
                continue
            lines = LineCounts(board, get_positions(board, game.moves, [len(game.moves)]))
            is_fork = lines.select_moves(lines.find_forks(0)[0])[0]
            expected = set(create_tactics(game).list_fork_moves(game.current_player))
            safe_moves = {
                move
                for move in np.flatnonzero(is_fork).tolist()
                if not game.copy_with_moves(move).get_winning_moves()
            }
            exposing_moves = set(create_tactics(game).list_poisoned_moves(1 - game.current_player))
            assert expected - exposing_moves <= safe_moves <= expected
            fork_count += len(expected)
    assert fork_count > 5
