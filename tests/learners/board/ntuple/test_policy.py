import zlib
from random import Random

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.learners.board.ntuple.test_learner import has_equal_arrays
from tests.learners.board.ntuple.test_network import (
    create_nonterminal_game,
    move_index_lists,
    place_pieces,
)
from tuirl import Agent
from tuirl.environments.base import resolve_environment
from tuirl.environments.board.two_player import GameState
from tuirl.evaluation import arena
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.board.ntuple import learner as ntuple
from tuirl.learners.board.ntuple.features.policy_features import (
    LEVEL_COUNT,
    MAX_FEATURE_ROWS,
    MAX_THREATS,
    NEIGHBOUR_OFFSET,
    RAY_LENGTH,
    THREAT_COUNT_OFFSET,
    THREAT_OFFSET,
    build_policy_features,
)

ENVIRONMENT_NAMES = ("gomoku", "gomoku:15x7", "tictactoe:7x7:4", "tictactoe:10x10:7")


@pytest.fixture
def short_policy_warmup(monkeypatch):
    monkeypatch.setattr(ntuple, "POLICY_WARMUP_GAMES", 1)


def get_feature_rows(game, move):
    network = place_pieces(Agent.create(game.environment).learner.create_network(), game)
    network.evaluate_position(game.current_player)
    policy, position_arguments = network.policy, (network.cell_threats, network.cells)
    threats = policy.threats[: policy.features.list_threats(*position_arguments, policy.threats)]
    row_count = policy.features.list_rows(
        *position_arguments, game.current_player, move, threats, policy.rows[0]
    )
    return sorted(policy.rows[0, :row_count].tolist())


@given(st.sampled_from(ENVIRONMENT_NAMES), move_index_lists)
def test_policy_features_are_symmetry_invariant(environment_name, move_indices):
    board = resolve_environment(environment_name)
    game = create_nonterminal_game(board, move_indices[:12])
    move = game.get_legal_actions()[sum(move_indices) % len(game.get_legal_actions())]
    rows = get_feature_rows(game, move)
    assume(sum(THREAT_OFFSET <= row < THREAT_COUNT_OFFSET for row in rows) < MAX_THREATS)
    assert 0 < rows[0] <= rows[-1] < build_policy_features(board).row_count
    assert len(rows) <= MAX_FEATURE_ROWS
    for permutation in board.symmetries[1::3].tolist():
        assert (
            get_feature_rows(
                GameState(board, [permutation[played_move] for played_move in game.moves]),
                permutation[move],
            )
            == rows
        )


def test_neighbour_features_exclude_blocked_threats():
    def get_neighbour_rows(blocking_cell):
        # X has two pieces in column 6, so cell 42 is a threat. Move 40 is in the same row.
        rows = get_feature_rows(
            GameState(resolve_environment("gomoku"), [24, 0, 33, blocking_cell]), 40
        )
        return [
            row
            for row in rows
            if 0 <= row - NEIGHBOUR_OFFSET < LEVEL_COUNT * RAY_LENGTH * LEVEL_COUNT
        ]

    assert set(get_neighbour_rows(41)) < set(get_neighbour_rows(72))


@pytest.mark.parametrize(
    ("environment_name", "checksum"),
    [("gomoku:15x15", 1856987156), ("tictactoe:8x7:4", 2746258243)],
)
def test_policy_features_match_saved_layout_checksum(environment_name, checksum):
    game = create_nonterminal_game(
        resolve_environment(environment_name), Random(0).sample(range(30, 90), 24)
    )
    rows = [get_feature_rows(game, move) for move in game.get_legal_actions()[::7]]
    assert any(THREAT_OFFSET <= row < THREAT_COUNT_OFFSET for row in rows[0])
    assert zlib.crc32(str(rows).encode()) == checksum


def test_policy_outperforms_value_weights_alone(monkeypatch):
    monkeypatch.setattr(ntuple, "POLICY_WARMUP_GAMES", 300)
    agent = Agent.create("gomoku", seed=1)
    agent.learner.run(NO_LIMIT, 300)
    assert not agent.learner.arrays["policy_weights"].any()
    agent.learner.run(NO_LIMIT, 2_000)
    value_only_agent = agent.copy()
    value_only_agent.learner.arrays["policy_weights"][...] = 0
    players = [
        arena.create_value_policy(player_agent.learner.create_value_function())
        for player_agent in (agent, value_only_agent)
    ]
    assert arena.play_match(*players, agent.evaluator.ladder.openings, 600) / 600 > 0.56


def test_policy_logit_offset_stays_near_zero(short_policy_warmup):
    agent, game = (
        Agent.create("gomoku", seed=1),
        GameState(resolve_environment("gomoku"), [40, 41, 31, 22]),
    )
    agent.learner.run(15_000, NO_LIMIT)
    network, logits = place_pieces(agent.learner.create_network(), game), np.zeros(81)
    network.evaluate_moves(4, logits, np.inf)
    candidate_count = network.policy.evaluate_candidates(
        network.cell_threats, network.cells, 0, logits
    )
    assert candidate_count > 1
    assert abs(network.policy.get_max_logit(candidate_count)) < 2


def test_policy_reranks_moves_and_preserves_max_value(short_policy_warmup):
    agent, game = (
        Agent.create("gomoku", seed=1),
        GameState(resolve_environment("gomoku"), [40, 41, 31, 22]),
    )
    agent.learner.run(NO_LIMIT, 100)
    reranked_values = agent.learner.get_move_values(game)
    agent.learner.arrays["policy_weights"][...] = 0
    base_values = agent.learner.get_move_values(game)
    assert list(reranked_values) == game.get_legal_actions()
    assert reranked_values != pytest.approx(base_values)
    assert max(reranked_values.values()) == pytest.approx(max(base_values.values()))


def test_policy_training_resumes_exactly_after_reload(short_policy_warmup, tmp_path):
    uninterrupted, resumed = Agent.create("gomoku", seed=3), Agent.create("gomoku", seed=3)
    uninterrupted.learner.run(600, NO_LIMIT)
    resumed.learner.run(301, NO_LIMIT)
    assert resumed.learner.arrays["policy_weights"].any()
    resumed.save(tmp_path / "halted.npz")
    resumed = Agent.load(tmp_path / "halted.npz")
    resumed.learner.run(299, NO_LIMIT)
    assert has_equal_arrays(resumed, uninterrupted)


def test_interpreted_and_compiled_policy_training_match(short_policy_warmup):
    compiled = Agent.create("gomoku:7x7", seed=3, lookahead=1, random_starts=0)
    compiled.learner.run(NO_LIMIT, 30)
    interpreted, initial_weights = compiled.copy(), compiled.learner.arrays["policy_weights"].copy()
    interpreted.learner.run(4, NO_LIMIT, compiled=False)
    compiled.learner.run(4, NO_LIMIT)
    assert (interpreted.learner.arrays["policy_weights"] != initial_weights).any()
    np.testing.assert_allclose(interpreted.learner.weights, compiled.learner.weights, atol=1e-5)


def test_learn_from_updates_value_weights_regardless_of_warmup(monkeypatch):
    moves, learned_weights = [40, 0, 41, 1, 42, 2, 43, 9, 44], []
    for warmup_games in (1, NO_LIMIT):
        monkeypatch.setattr(ntuple, "POLICY_WARMUP_GAMES", warmup_games)
        agent = Agent.create("gomoku", seed=1, imagined_games=0)
        agent.learner.counters += 10**6
        agent.learn_from(moves, seat=0)
        learned_weights.append(agent.learner.weights)
    assert learned_weights[0].any()
    assert np.array_equal(*learned_weights)


@pytest.mark.parametrize(("environment_name", "lookahead"), [("gomoku", 0), ("tictactoe:6x6:4", 2)])
def test_policy_is_not_trained_without_lookahead_or_with_few_moves(
    short_policy_warmup, environment_name, lookahead
):
    agent = Agent.create(environment_name, seed=1, lookahead=lookahead)
    agent.learner.run(NO_LIMIT, 20)
    assert agent.learner.weights.any()
    assert not agent.learner.arrays["policy_weights"].any()
