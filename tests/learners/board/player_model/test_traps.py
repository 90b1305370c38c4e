"""Tests of the opponent-model search and of the bounds on a trap."""

from random import Random

import numpy as np
import pytest

from benchmarks.rivals import choose_keen_move, play_game
from tuirl import Agent
from tuirl.environments.board.two_player import GameState
from tuirl.learners.board.player_model import search, traps
from tuirl.learners.board.player_model.model import get_player_model, predict_move
from tuirl.learners.board.player_model.search import BeamSearch, Branches
from tuirl.solvers.games.minimax import compute_minimax_values


def remember_games(agent, human):
    """Store games against `human` without training, and return them."""
    rng = Random(0)
    games = [play_game(agent, human, index, rng) for index in range(traps.MIN_GAME_COUNT)]
    for index, game in enumerate(games):
        agent.learner.replay_buffer.add_game(game.moves, 1 - index % 2, game.winner)
    return games


def choose_random_move(game, rng):
    return rng.choice(game.get_legal_actions())


@pytest.fixture(scope="module")
def rival_and_games():
    agent = Agent.create("four-in-a-row", seed=0)
    agent.train(episodes=200)
    return agent, remember_games(agent, choose_keen_move)


@pytest.mark.parametrize("has_model", [True, False])
def test_full_width_search_matches_recursive_definition(monkeypatch, has_model):
    monkeypatch.setattr(search, "BEAM_WIDTHS", (9,) * 9)
    agent = Agent.create("tictactoe", seed=0)
    remember_games(agent, choose_random_move)

    def compute_score(game):
        if game.is_terminal:
            return game.get_score(0)
        probabilities = predict_move(agent.learner, game)
        scores = [compute_score(game.copy_with_moves(move)) for move in probabilities]
        if game.current_player == 0:
            return max(scores)
        return np.dot(scores, list(probabilities.values())) if has_model else min(scores)

    game = GameState(agent.world, [0, 4, 8, 1])
    beam_search = BeamSearch(agent.learner, get_player_model(agent.learner) if has_model else None)
    moves = game.get_legal_actions()
    scores = beam_search.reduce_branches(
        beam_search.search_replies(game, moves), is_human_turn=True
    )
    expected = [compute_score(game.copy_with_moves(move)) for move in moves]
    assert scores == pytest.approx(expected, abs=1e-4)


def test_select_candidate_prefers_likely_mistake_within_bound():
    scores = np.array([[0.5, 0.5], [0.9, 0.45], [1.0, 0.0]])
    replies = Branches(np.array([[1, 2], [3, 4], [5, 6]]), np.array([[0.9, 0.1]] * 3), scores)
    assert traps.select_candidate([7, 8, 9], replies)[:2] == (8, traps.Trap(3, 4))
    likely_best = replies._replace(weights=replies.weights[:, ::-1])
    assert traps.select_candidate([7, 8, 9], likely_best)[:2] == (7, None)


def test_traps_change_moves_and_give_up_bounded_value(rival_and_games):
    (agent, games), losses, trap_count = rival_and_games, [], 0
    for index, game in enumerate(games):
        for position in game.get_state_history()[1 - index % 2 : -1 : 2]:
            choice = traps.choose_with_model(agent.learner, position)
            values = agent.learner.get_move_values(position)
            losses.append(max(values.values()) - values[choice.move])
            trap_count += choice.trap is not None
    assert 0 < max(losses) <= traps.MAX_LOGIT_LOSS / 2
    assert trap_count > 0


def test_rival_stays_greedy_along_remembered_wins_and_their_mirror_images(rival_and_games):
    agent, games = rival_and_games
    wins = [game for index, game in enumerate(games) if game.winner == index % 2]
    assert wins
    for game in wins:
        for moves in (game.moves, [6 - move for move in game.moves]):
            for ply in range(1 - game.winner, len(moves), 2):
                assert agent.choose(moves[:ply]) in agent.best_moves(moves[:ply])


def test_choose_at_rating_ignores_model(rival_and_games, monkeypatch):
    agent, games = rival_and_games
    monkeypatch.setattr(traps, "choose_with_model", None)
    assert agent.choose(games[0].moves[:3], rating=500) in range(7)


@pytest.mark.parametrize("world", ["tictactoe", "nim"])
def test_traps_give_up_nothing_in_solved_game(world):
    agent, rng = Agent.create(world, seed=0), Random(1)
    agent.train(until_solved=True)
    remember_games(agent, choose_random_move)
    table, values = agent.learner.position_table, compute_minimax_values(agent.world)
    for index in range(40):
        game = play_game(agent, choose_random_move, index, rng)
        plies = range(1 - index % 2, len(game.moves), 2)
        assert all(game.moves[ply] in agent.best_moves(game.moves[:ply]) for ply in plies)
        rival_values = values[table.get_trajectory(game.moves)][np.array(plies) + 1]
        assert (np.diff(rival_values) >= 0).all()
