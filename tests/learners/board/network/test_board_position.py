import math
from random import Random

import numpy as np
import pytest

from tuirl import Agent
from tuirl.environments.base import resolve_environment
from tuirl.environments.board.two_player import UNDECIDED, GameState
from tuirl.evaluation.arena import create_value_policy, play_match
from tuirl.evaluation.line_ladder import create_line_search_policy, generate_openings
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.board.network.position import create_position

WORLDS = ["four-in-a-row", "gomoku:7x7", "tictactoe:5x3:3"]


def replay_moves(board, moves):
    position = create_position(board)
    position.reset()
    for ply, move in enumerate(moves):
        position.apply_action(ply, move)
    return position


def get_features(position, ply, player_index):
    features = np.zeros(len(position.feature_sizes), np.int16)
    position.write_features(ply, player_index, features)
    return features


def list_actions(board, position, ply, prior_margin):
    actions = np.zeros(board.action_count, np.int64)
    return actions[: position.list_actions(ply, prior_margin, actions)].tolist()


@pytest.mark.parametrize("world", WORLDS)
def test_position_agrees_with_rules_and_undo_restores_features(world):
    board, rng = resolve_environment(world), Random(0)
    position = create_position(board)
    for _ in range(3):
        game = GameState(board)
        position.reset()
        while not game.is_terminal:
            ply, legal_actions = len(game.moves), game.get_legal_actions()
            assert position.get_result(ply) == UNDECIDED
            assert list_actions(board, position, ply, math.inf) == legal_actions
            for player_index in (0, 1):
                expected_move = [*game.get_winning_moves(player_index), -1][0]
                assert position.find_winning_move(player_index) == expected_move
            features = get_features(position, ply, 1)
            assert ((features >= 0) & (features < position.feature_sizes)).all()
            position.apply_action(ply, rng.choice(legal_actions))
            position.undo_action(ply)
            assert (get_features(position, ply, 1) == features).all()
            game.apply_action(rng.choice(legal_actions))
            position.apply_action(ply, game.moves[-1])
        assert position.get_result(ply + 1) == game.get_score(ply % 2)


def test_transposed_move_orders_give_equal_features_and_hashes():
    board = resolve_environment("gomoku:7x7")
    first, second = (
        replay_moves(board, moves) for moves in ([23, 17, 24, 31, 25, 3], [25, 3, 23, 31, 24, 17])
    )
    assert first.get_hash(6) == second.get_hash(6) != first.get_hash(5)
    assert (get_features(first, 6, 0) == get_features(second, 6, 0)).all()


def test_translated_shape_changes_only_piece_features():
    board, moves = resolve_environment("gomoku:15x15"), np.array([96, 111, 97, 127, 98])
    first, second, other_shape = (
        get_features(replay_moves(board, variant), 5, 0)
        for variant in (moves, moves + 15, [96, 111, 97, 127, 83])
    )
    assert np.count_nonzero(first != second) == 2 * len(moves)
    assert np.count_nonzero(first != other_shape) > 2


def test_features_mark_completing_cell_and_its_column():
    """X has a1, b1 and c1, so X completes a line at d1, which is cell 38, and O nowhere."""
    board = resolve_environment("four-in-a-row")
    position = replay_moves(board, [0, 0, 1, 1, 2])
    own_block, other_block = get_features(position, 5, 0)[1:].reshape(2, -1)
    assert own_block[-7:].tolist() == [0, 0, 0, 1, 0, 0, 0]
    assert not other_block[-7:].any()
    assert own_block[35:38].tolist() == [1, 1, 1]
    assert own_block[38] not in own_block[:38]
    assert (get_features(position, 5, 1)[1:] == [*other_block, *own_block]).all()


def test_training_beats_untrained_network_and_learns_saved_prior(tmp_path):
    agent = Agent.create("gomoku:7x7", "network", seed=1)
    board, untrained = agent.world, agent.copy()
    agent.learner.run(NO_LIMIT, 3000)
    agent.save(tmp_path / "agent.npz")
    trained_function, untrained_function = (
        source.learner.create_value_function()
        for source in (Agent.load(tmp_path / "agent.npz"), untrained)
    )
    trained_points, untrained_points = (
        play_match(
            create_value_policy(function),
            create_line_search_policy(1),
            generate_openings(board),
            100,
        )
        for function in (trained_function, untrained_function)
    )
    assert trained_points > untrained_points + 25

    position = trained_function.position
    position.reset()
    for ply, move in enumerate([21, 0, 22, 6, 23, 48, 24]):
        position.apply_action(ply, move)
    # Only cell 25 blocks the four. A uniform prior would keep all 42 actions.
    actions = list_actions(board, position, 7, 3.0)
    assert 25 in actions
    assert len(actions) < 42
    assert position.prior_logits[25] > np.median(position.prior_logits)
