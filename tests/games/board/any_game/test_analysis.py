"""Remarks, proofs, refutations and puzzles in games with passes, captures and losing moves."""

import re
from random import Random

import pytest

from tests.games.board.any_game.sample_games import (
    PASS,
    Hexapawn,
    Matches,
    Reversi,
    list_flips,
    load_game,
    play_random_games,
)
from tuirl import Agent
from tuirl.environments.board.two_player import GameState
from tuirl.evaluation.refutations import Refutation, find_refutation
from tuirl.games.board.controllers import result_remarks, retry
from tuirl.games.board.controllers.analysis import MoveAnalysis
from tuirl.games.board.controllers.learning_result import LearningResult
from tuirl.games.board.controllers.move_remarks import (
    MoveDescriber,
    MoveRemarkType,
    SelectionMethod,
)
from tuirl.games.board.controllers.proof_line import describe_win
from tuirl.solvers.games import proof
from tuirl.solvers.games.forced_wins import RulesSolver, TableSolver

LINE_WORDS = re.compile(r"line|block|threat|row|column|diagonal")


def test_move_remarks_are_true_in_reversi():
    learner, remark_types = Agent.create(load_game(Reversi), seed=1).learner, set()
    for finished_game in play_random_games(Reversi, 12):
        for game in finished_game.get_state_history()[1:-1]:
            analysis, agent_index = MoveAnalysis.from_game(learner, game), 1 - game.current_player
            describer = MoveDescriber(analysis, None, [], SelectionMethod.GREEDY)
            for remark_type, text in describer.list_candidates():
                numbers = [*map(int, re.findall(r"\b\d+\b", text))]
                remark_types.add(remark_type)
                assert not LINE_WORDS.search(text)
                if remark_type is MoveRemarkType.CAPTURE:
                    flips = list_flips(game.states[-2], agent_index, game.moves[-1])
                    count = game.state[:12].tolist().count
                    assert numbers == [len(flips), count(2 - agent_index), count(1 + agent_index)]
                elif remark_type is MoveRemarkType.FORCED_PASS:
                    moves = game.moves[-1:] if "I pass" in text else game.get_legal_actions()
                    assert moves == [PASS]
                elif remark_type is MoveRemarkType.FEW_REPLIES:
                    assert numbers == [len(game.get_legal_actions())]
    assert {"CAPTURE", "FORCED_PASS", "FEW_REPLIES"} <= {member.name for member in remark_types}


@pytest.mark.parametrize(
    ("moves", "expected_text"),
    [
        ([2, 2, 1, 1], "On move 4, my action 1 lost the game at once."),
        ([2, 2, 2, 0], "That game took 4 moves."),
    ],
)
def test_result_remark_on_a_game_that_the_loser_ended(moves, expected_text, monkeypatch):
    monkeypatch.setattr(result_remarks, "get_exact_move_values", lambda _: {})
    result = LearningResult(GameState(load_game(Matches), moves), 1)
    assert result_remarks.describe_result(result, []).text == expected_text


def test_summary_counts_the_pieces():
    for game in play_random_games(Reversi, 3):
        text = result_remarks.ResultDescriber(LearningResult(game, 1)).describe_summary().text
        count = game.state[:12].tolist().count
        assert [*map(int, re.findall(r"\d+", text))] == [len(game.moves), count(1), count(2)]


def test_win_on_the_opponents_move_is_not_called_immediate():
    assert describe_win(GameState(load_game(Matches), [2, 2]), [2], 1) == "action 2 wins in 1"


@pytest.mark.parametrize("game_class", [Reversi, Hexapawn, Matches])
def test_rules_search_agrees_with_enumeration(game_class):
    solver = RulesSolver(load_game(game_class), compiled=False)
    solver.remaining_nodes, rng, results = 2**56, Random(1), set()
    for finished_game in play_random_games(game_class, 5):
        for game in finished_game.get_state_history():
            query = game, rng.randrange(2), rng.randrange(5)
            results.add(result := solver.can_force_win(*query))
            assert result == TableSolver().can_force_win(*query)
    assert results == {False, True}


def test_move_that_loses_at_once_is_not_a_refutation():
    agent = Agent.create(load_game(Matches), seed=1)
    lost_game = GameState(agent.world, [0, 2, 0, 2, 0, 0])  # Player 1 never had a winning move.
    assert find_refutation(agent.learner, lost_game) is None


def test_retry_swaps_sides_if_the_new_move_is_proved_to_win(monkeypatch):
    monkeypatch.setattr(retry, "get_exact_move_values", lambda _: {})
    monkeypatch.setattr(proof, "create_solver", RulesSolver)
    setup = retry.create_retry_setup(load_game(Matches), Refutation([2, 2], was=0, now=2))
    assert (setup["seat"], retry.describe_goal(setup)) == (0, "take its side and win")


def test_player_model_learns_a_preference_for_low_cells():
    agent, rng, hits = Agent.create(load_game(Reversi), seed=1), Random(1), []
    for game_index in range(12):
        game = GameState(agent.world)
        while not game.is_terminal:
            moves = game.get_legal_actions()
            if game_index >= 8 and game.current_player == 0 and len(moves) > 1:
                hits.append(agent.predict_move(game.moves)[moves[0]] * len(moves))
            game.apply_action(rng.choice(moves) if game.current_player else moves[0])
        agent.learn_from(game.moves, 1)
    assert sum(hits) / len(hits) > 1.2
