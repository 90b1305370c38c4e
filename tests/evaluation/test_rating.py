from random import Random

import numpy as np
import pytest

from tuirl import Agent
from tuirl.environments.base import resolve_environment
from tuirl.environments.board.two_player import GameState
from tuirl.errors import UsageError
from tuirl.evaluation import best_checkpoint
from tuirl.evaluation.arena import create_value_policy, play_games, play_match
from tuirl.evaluation.elo import (
    HumanRating,
    MatchResult,
    compute_performance_rating,
    estimate_rating,
)
from tuirl.evaluation.line_ladder import create_line_search_policy, generate_openings
from tuirl.learners.base import NO_LIMIT

ENVIRONMENT_NAME = "gomoku:7x7"


@pytest.fixture(scope="module")
def trained_agent():
    agent = Agent.create(ENVIRONMENT_NAME, seed=1)
    agent.learner.run(NO_LIMIT, 1_000)
    return agent


def test_estimate_rating_adds_191_for_75_percent_score():
    """400 log10(3) is 191, and the standard error is 400 / ln(10) / sqrt(400 * 3/4 * 1/4)."""
    assert estimate_rating([MatchResult(600, 400, 300)]) == (791, 39)
    assert compute_performance_rating(0.75, 600) == 791


@pytest.mark.parametrize("points", [0, 100])
def test_estimate_rating_is_finite_for_extreme_scores(points):
    rating, margin = estimate_rating([MatchResult(600, 100, points)])
    assert abs(rating - 600) == 920
    assert margin > 400


@pytest.mark.parametrize("world", ["four-in-a-row", "gomoku"])
@pytest.mark.parametrize(("shallow_depth", "deep_depth"), [(0, 1), (1, 4)])
def test_deeper_baseline_beats_shallower_baseline(world, shallow_depth, deep_depth):
    policies = map(create_line_search_policy, (deep_depth, shallow_depth))
    assert play_match(*policies, generate_openings(resolve_environment(world)), 100) > 60


@pytest.mark.parametrize("world", ["four-in-a-row", "tictactoe:4x4:4", "tictactoe:5x3:3"])
def test_play_games_matches_game_state_results(world):
    board, rng = resolve_environment(world), np.random.default_rng(0)

    def choose_and_record_moves(games, rng):
        moves = create_line_search_policy(0)(games, rng)
        game.apply_action(moves[0])
        return moves

    for index in range(20):
        games = generate_openings(board).select_games([index])
        game = GameState(board, games.moves[0])
        points = play_games(choose_and_record_moves, choose_and_record_moves, games, rng)
        assert points == [game.get_score(0)]
        assert game.is_terminal


def test_rating_rises_with_training_and_evaluation_preserves_state(trained_agent):
    initial_rating = Agent.create(ENVIRONMENT_NAME, seed=1).evaluator.compute_summary().score
    copied, metrics = trained_agent.copy(), trained_agent.evaluate().facts
    trained_agent.evaluator.compile_kernels()
    trained_agent.evaluator.calibrate_level(300)
    assert metrics["rating"] - metrics["margin"] > initial_rating + 200
    assert [baseline["depth"] for baseline in metrics["ladder"][:3]] == [0, 1, 2]
    assert (copied.learner.weights == trained_agent.learner.weights).all()
    assert str(copied.learner.rng.bit_generator.state) == str(
        trained_agent.learner.rng.bit_generator.state
    )


@pytest.mark.parametrize("rating_gap", [150])
def test_calibrated_level_plays_near_target_rating(trained_agent, rating_gap):
    board, full_level = trained_agent.world, trained_agent.evaluator.calibrate_level(None)
    level = trained_agent.evaluator.calibrate_level(full_level.rating - rating_gap)
    assert (level.rating, level.is_handicapped) == (full_level.rating - rating_gap, True)
    handicapped_policy, greedy_policy = (
        create_value_policy(trained_agent.learner.create_value_function(), policy_level.temperature)
        for policy_level in (level, full_level)
    )
    measured_rating = estimate_rating(
        [
            MatchResult(
                full_level.rating,
                400,
                play_match(handicapped_policy, greedy_policy, generate_openings(board), 400),
            )
        ]
    )[0]
    assert measured_rating == pytest.approx(level.rating, abs=120)


def test_calibrated_level_reports_achievable_rating(trained_agent):
    full_level, highest_level, lowest_level = map(
        trained_agent.evaluator.calibrate_level, (None, 5_000, -5_000)
    )
    assert (full_level.is_handicapped, full_level.is_rating_lower_bound) == (False, False)
    assert (
        highest_level.rating,
        highest_level.is_handicapped,
        highest_level.is_rating_lower_bound,
    ) == (full_level.rating, False, True)
    assert -300 < lowest_level.rating < 400


@pytest.mark.parametrize("rating", ["700", float("nan"), float("inf")])
def test_choose_move_at_rating_rejects_invalid_rating(trained_agent, rating):
    with pytest.raises(UsageError, match="rating must be a number"):
        trained_agent.choose([], rating=rating)


def test_choose_at_rating_returns_legal_move(trained_agent):
    assert trained_agent.copy().choose([0], rating=300) in range(1, 49)


@pytest.mark.parametrize("true_rating", [100, 600, 1200])
def test_human_rating_converges_in_ten_games_and_balances_results(true_rating):
    rng, errors, win_rates = Random(true_rating), [], []
    for _ in range(100):
        human, points = HumanRating(), []
        for game_index in range(60):
            points.append(rng.random() < 1 / (1 + 10 ** ((human.rating - true_rating) / 400)))
            human = human.apply_result(human.rating, points[-1])
            if game_index == 9:
                errors.append(abs(human.rating - true_rating))
        win_rates.append(np.mean(points[10:]))
    assert np.median(errors) < 110
    assert np.mean([0.4 <= win_rate <= 0.6 for win_rate in win_rates]) > 0.85


@pytest.fixture
def tracked_run(monkeypatch):
    """Return a learner and its checkpoint tracker after 200 training games and one check."""
    monkeypatch.setattr(best_checkpoint, "MIN_TRAINING_GAMES", 200)
    agent = Agent.create(ENVIRONMENT_NAME, seed=1)
    tracker = agent.evaluator.create_checkpoint_tracker()
    assert tracker.finish_run() == []
    agent.learner.run(NO_LIMIT, 200)
    tracker.update_best()
    return agent.learner, tracker


def test_tracker_restores_best_weights_after_regression(tracked_run):
    learner, tracker = tracked_run
    best_weights = learner.weights.copy()
    learner.weights *= -1
    restore_message, progress_message = tracker.finish_run()
    assert (learner.weights == best_weights).all()
    assert "after 200 games, so it went back" in restore_message
    assert int(progress_message.split("scores ")[1].split("%")[0]) > 90


def test_tracker_keeps_final_weights_without_regression(tracked_run):
    learner, tracker = tracked_run
    learner.run(NO_LIMIT, 200)
    final_weights = learner.weights.copy()
    assert len(tracker.finish_run()) == 1
    assert (learner.weights == final_weights).all()


def test_human_rating_is_never_negative():
    rating = HumanRating()
    for _ in range(20):
        rating = rating.apply_result(-200, 0.0)
    assert rating == (0, 20)
    assert HumanRating.from_stored([-35.5, 7]) == (0, 7)


def test_rating_in_play_equals_that_of_a_report_after_each_game():
    agent = Agent.create(ENVIRONMENT_NAME, seed=1)
    game, ratings = GameState(agent.world), set()
    while not game.is_terminal:
        game.apply_action(game.get_legal_actions()[0])
    for _ in range(2):  # A win changes the weights, but not the generation.
        ratings.add(rating := agent.evaluator.calibrate_level(None).rating)
        assert (rating, agent.learner.generation) == (agent.get_or_compute_summary().score, 0)
        agent.learn_from(game.moves, game.winner)
    assert len(ratings) == 2
