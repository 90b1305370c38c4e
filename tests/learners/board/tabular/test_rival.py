import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.players import create_forking_player, play_untrained_rival
from tuirl import Agent
from tuirl.environments.board.k_in_a_row import create_tictactoe
from tuirl.environments.board.two_player import GameState

FORK_GAME_MOVES = [0, 1, 4, 8, 6, 3, 2]


def test_untrained_rival_ties_all_legal_moves():
    assert Agent.create("tictactoe").best_moves([0, 4, 1]) == [2, 3, 5, 6, 7, 8]


def test_rival_update_applies_to_rotated_position():
    agent = Agent.create("tictactoe", seed=1, imagined_games=0)
    agent.learn_from([0, 3, 1, 4, 2], seat=1)
    assert 4 not in agent.best_moves([8, 5, 7])


def test_rival_learns_from_opponent_moves():
    agent = Agent.create("tictactoe", seed=1, imagined_games=0)
    agent.learn_from([8, 0, 3, 1, 4, 2], seat=1)
    assert agent.best_moves([8, 0, 3, 1]) == [2, 5, 6, 7]


def test_rival_loss_rate_falls_within_25_games():
    losses = np.array(
        [play_untrained_rival(create_forking_player(seed), seed, 25) for seed in range(4)]
    )
    assert losses[:, :5].mean() >= 0.4
    assert losses[:, 15:].mean() <= 0.2


@pytest.mark.parametrize("seed", range(3))
def test_trained_rival_never_loses_and_exploits_random_opponent(seed):
    agent = Agent.create("tictactoe", seed=seed)
    agent.train(episodes=50_000)
    metrics = agent.evaluate().facts
    assert metrics["losing_lines"] == 0
    assert 0.99 <= metrics["as_x"]["random"]["wins"] <= 191 / 192 + 1e-12
    assert 0.91 <= metrics["as_o"]["random"]["wins"] <= 866 / 945 + 1e-12


@given(st.sampled_from(["rival", "td"]), st.permutations(range(9)), st.integers(0, 4))
def test_choose_returns_legal_greedy_move(learner, move_order, ply_count):
    agent, moves = Agent.create("tictactoe", learner, 1, epsilon=1), move_order[:ply_count]
    agent.learner.run(60, 60, compiled=False)
    assert agent.choose(moves) in agent.best_moves(moves)
    assert set(agent.best_moves(moves)) <= set(
        GameState(create_tictactoe(), moves).get_legal_actions()
    )


@pytest.mark.parametrize("learner", ["rival", "td"])
def test_update_ignores_values_of_illegal_successors(learner):
    control_agent, perturbed_agent = (Agent.create("tictactoe", learner, 1) for _ in range(2))
    # ILLEGAL is -1, so an unmasked lookup would read the last position's value.
    last_row = perturbed_agent.learner.get_row_indices()[-1]
    perturbed_agent.learner.arrays["value"][last_row] = 1e9
    for agent in (control_agent, perturbed_agent):
        agent.learner.learn_from_game(GameState(create_tictactoe(), FORK_GAME_MOVES), None, ())
    perturbed_agent.learner.arrays["value"][last_row] = control_agent.learner.arrays["value"][
        last_row
    ]
    assert (
        perturbed_agent.learner.arrays["value"].tolist()
        == control_agent.learner.arrays["value"].tolist()
    )
