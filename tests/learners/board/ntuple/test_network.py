import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuirl import Agent
from tuirl.environments.base import resolve_environment
from tuirl.environments.board.two_player import GameState
from tuirl.learners.board.ntuple.features.tuples import create_layout
from tuirl.learners.board.ntuple.network import build_tuple_index
from tuirl.learners.board.ntuple.update import BUFFERING_THRESHOLD, update_weights

move_index_lists = st.lists(st.integers(0, 224), max_size=30)


@pytest.fixture(scope="module", params=["four-in-a-row", "gomoku", "tictactoe:5x4:4"])
def randomized_learner(request):
    """Return a learner with uniformly random weights."""
    learner = Agent.create(request.param, seed=1).learner
    weights = learner.weights
    weights[...] = np.random.default_rng(0).random(weights.shape, np.float32) / 50 - 0.01
    return learner


def create_nonterminal_game(board, move_indices):
    game = GameState(board)
    for move_index in move_indices:
        legal_moves = game.get_legal_actions()
        if not GameState(
            board, [*game.moves, legal_moves[move_index % len(legal_moves)]]
        ).is_terminal:
            game.apply_action(legal_moves[move_index % len(legal_moves)])
    return game


def place_pieces(network, game):
    for ply, cell in enumerate(game.environment.get_played_cells(game.moves)):
        network.place_piece(cell, ply % 2)
    return network


@given(move_index_lists)
def test_move_value_equals_value_of_next_position(randomized_learner, move_indices):
    game = create_nonterminal_game(randomized_learner.environment, move_indices)
    values = randomized_learner.get_move_values(game)
    assert list(values) == game.get_legal_actions()
    for move in list(values)[:4]:
        next_game = GameState(randomized_learner.environment, [*game.moves, move])
        if next_game.is_terminal:
            assert values[move] == (0.5 if next_game.winner is None else 1.0)
        else:
            logit = place_pieces(randomized_learner.create_network(), next_game).evaluate_position(
                game.current_player
            )
            assert values[move] == pytest.approx((1 + np.tanh(logit)) / 2, abs=1e-5)


@given(move_index_lists)
def test_move_values_are_mirror_symmetric(randomized_learner, move_indices):
    game, width = (
        create_nonterminal_game(randomized_learner.environment, move_indices),
        randomized_learner.environment.width,
    )

    def mirror_move(move):
        return move + width - 1 - 2 * (move % width)

    mirrored_values = randomized_learner.get_move_values(
        GameState(randomized_learner.environment, map(mirror_move, game.moves))
    )
    expected = {
        mirror_move(move): value for move, value in randomized_learner.get_move_values(game).items()
    }
    assert mirrored_values == pytest.approx(expected, abs=1e-5)


@given(move_index_lists)
def test_weight_indices_stay_in_range_and_remove_piece_restores_them(
    randomized_learner, move_indices
):
    game = create_nonterminal_game(randomized_learner.environment, move_indices)
    network, tables = (
        place_pieces(randomized_learner.create_network(), game),
        create_layout(randomized_learner.environment),
    )
    expected_tables = [
        table_index for table_index, table in enumerate(tables) for _ in table.cell_tuples
    ]
    end_offsets = np.cumsum([table.size for table in tables])
    assert np.searchsorted(end_offsets, network.weight_indices, "right").tolist() == expected_tables
    for ply, cell in enumerate(game.environment.get_played_cells(game.moves)):
        network.remove_piece(cell, ply % 2)
    assert (network.weight_indices == network.tuple_index.empty_indices).all()
    assert (
        network.cell_threats.cell_states["code"]
        == randomized_learner.create_network().cell_threats.cell_states["code"]
    ).all()


def test_buffered_updates_approximate_direct_updates():
    logits = []
    for is_shared in (False, True):
        learner = Agent.create("tictactoe:4x4:4", seed=1).learner
        learner.error_sums[...] = 1.1 * BUFFERING_THRESHOLD
        network = place_pieces(
            learner.create_network(is_shared=is_shared), GameState(learner.environment, [0, 5, 6])
        )
        network.evaluate_position(0)
        for _ in range(600):
            update_weights(network, 0, 0.5, 0.1)
        logits.append(network.evaluate_position(0))
    assert 0.97 * logits[0] < logits[1] < logits[0]


@pytest.mark.parametrize(
    ("environment_name", "checksum"),
    [
        ("four-in-a-row", 3060198281),
        ("gomoku", 1858929284),
        ("tictactoe:15x15:5", 358841133),
        ("tictactoe:4x3:3", 2335373652),
    ],
)
def test_tuple_index_matches_saved_layout_checksum(environment_name, checksum):
    """Saves contain only weights, so a layout change requires a new format and a migration."""
    tuple_index = build_tuple_index(resolve_environment(environment_name))[0]
    arrays = [
        array.tolist()
        for array in (
            tuple_index.empty_indices,
            tuple_index.offsets,
            tuple_index.tuple_ids,
            tuple_index.increments,
        )
    ]
    assert zlib.crc32(str(arrays).encode()) == checksum


def test_buffered_updates_do_not_oscillate():
    learner = Agent.create("four-in-a-row", seed=1).learner
    learner.error_sums[...] = 1.1 * BUFFERING_THRESHOLD
    network = place_pieces(
        learner.create_network(is_shared=True), GameState(learner.environment, [3])
    )
    values = [network.evaluate_position(0)]
    for _ in range(300):
        update_weights(network, 0, 0.4 - values[-1], learner.settings["alpha"])
        values.append(np.tanh(network.evaluate_position(0)))
    assert values[100:] == pytest.approx([0.4] * 201, abs=0.1)
