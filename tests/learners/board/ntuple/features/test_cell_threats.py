from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuirl import Agent
from tuirl.environments.board.two_player import GameState
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.board.ntuple.features.threat_patterns import (
    COMPLETES,
    LEVEL_CODES,
    LEVEL_LABELS,
    list_threat_types,
)


def build_cell_threats(environment_name, moves):
    learner = Agent.create(environment_name).learner
    network = learner.create_network()
    for ply, cell in enumerate(learner.environment.get_played_cells(moves)):
        network.place_piece(cell, ply % 2)
    return learner.environment, network.cell_threats


def test_level_codes_have_unique_sums_of_four():
    sums = [sum(codes) for codes in combinations_with_replacement(LEVEL_CODES.tolist(), 4)]
    assert len(set(sums)) == len(sums)


def test_threat_type_includes_intersecting_threats():
    """The centre cell would form a row of four, blocked at one end, and a column of three."""
    board, cell_threats = build_cell_threats("gomoku", [37, 36, 38, 0, 39, 8, 22, 72, 31])
    player_levels, opponent_levels = (
        list_threat_types(board)[type_index]
        for type_index in cell_threats.get_threat_types(cell_threats.cell_states[40].code, 0)
    )
    assert [LEVEL_LABELS[level] for level in player_levels] == ["1", "222", "4", "4"]
    assert LEVEL_LABELS[opponent_levels[0]] == "33"


@pytest.mark.parametrize("environment_name", ["four-in-a-row", "gomoku:6x7", "tictactoe:5x4:3"])
@given(st.randoms(use_true_random=False))
def test_completing_threat_level_matches_win_detection(environment_name, rng):
    game = GameState(Agent.create(environment_name).world)
    while not game.is_terminal:
        game.apply_action(rng.choice(game.get_legal_actions()))
    board, cell_threats = build_cell_threats(environment_name, game.moves)
    threat_types = list_threat_types(board)
    for cell in np.flatnonzero(game.state == 0):
        actual = [
            threat_types[type_index][0] == COMPLETES
            for type_index in cell_threats.get_threat_types(cell_threats.cell_states[cell].code, 0)
        ]
        assert actual == [
            board.geometry.is_winning_cell(game.state, cell, piece) for piece in (1, 2)
        ]


def test_trained_prior_prunes_distant_moves():
    learner, evaluated_moves = Agent.create("gomoku:15x15", seed=1).learner, []
    for game_count in (0, 300):
        learner.run(NO_LIMIT, game_count)
        network, logits = learner.create_network(), np.zeros(225)
        for ply, cell in enumerate([111, 0, 112, 14, 113]):
            network.place_piece(cell, ply % 2)
        network.evaluate_moves(5, logits, 3.0)
        evaluated_moves.append(set(np.flatnonzero(np.isfinite(logits))))
    assert len(evaluated_moves[0]) == 220
    assert {110, 114} <= evaluated_moves[1]
    assert len(evaluated_moves[1]) < 30


@pytest.mark.parametrize("environment_name", ["four-in-a-row", "gomoku:7x7"])
def test_weight_export_includes_every_table_type(environment_name):
    learner = Agent.create(environment_name, seed=1).learner
    learner.run(60, NO_LIMIT)
    table = learner.export_table()
    assert len(table["weight"]) == np.count_nonzero(learner.error_sums)
    assert {"any", "empty", "census"} <= {cells.split()[0] for cells in table["cells"]}
