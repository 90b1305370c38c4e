"""Tests of n-tuple training between games against a human."""

from itertools import count
from threading import Event

import numpy as np
import pytest

from tuirl import Agent
from tuirl.environments.board.two_player import GameState
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.board import generations
from tuirl.learners.board.generations import SelfPlayProgress
from tuirl.learners.board.handicap import sample_moves
from tuirl.learners.board.search import iterative_deepening
from tuirl.learners.board.search import training as module
from tuirl.learners.board.search.value_function import MASKED_LOGIT, WIN_LOGIT

ENVIRONMENT_NAME = "gomoku:7x7"
X_WINS = [8, 0, 9, 6, 10, 42, 11, 48, 12]
X_WINS_SLOWLY = [28, 1, 37, 3, 33, 45, *X_WINS]


@pytest.fixture
def agent(monkeypatch):
    monkeypatch.setattr(module, "SELF_PLAY_TIMEOUT_SECONDS", 100.0)  # For slow machines.
    return Agent.create(ENVIRONMENT_NAME, seed=1)


def test_generation_advances_after_loss_but_not_after_win(agent):
    history = []
    for player_index in (1, 0, 1, 0, 0, 1):
        agent.learn_from(X_WINS_SLOWLY, player_index)
        progress = agent.learner.self_play_progress
        history.append((agent.learner.generation, progress and progress.fraction))
    assert history == [(1, 1.0), (1, None), (2, 1.0), (2, None), (2, None), (3, 1.0)]
    assert [game.points for game in agent.learner.replay_buffer.get_games()] == [0, 1, 0, 1, 1, 0]


def test_generation_advances_after_consecutive_draws():
    agent, generation_numbers = Agent.create("tictactoe:4x4:4", seed=1), []
    for player_index in (0, 1, 0):
        agent.learn_from([0, 2, 1, 3, 6, 4, 7, 5, 8, 10, 9, 11, 14, 12, 15, 13], player_index)
        generation_numbers.append(agent.learner.generation)
    assert generation_numbers == [0, 1, 2]


def test_short_losses_and_losing_streaks_increase_self_play(agent):
    def count_self_play_games(moves, player_indices):
        rival = agent.copy()
        for player_index in player_indices:
            rival.learn_from(moves, player_index)
        assert not rival.learner.has_extra_training
        return rival.episodes - len(player_indices)

    interrupted_count = count_self_play_games(X_WINS_SLOWLY, [1, 0, 1, 0, 1, 0, 1])
    streak_count = count_self_play_games(X_WINS_SLOWLY, [1, 1, 1, 1])
    assert 5 == interrupted_count < streak_count < count_self_play_games(X_WINS, [1, 1, 1, 1])


@pytest.mark.parametrize(
    ("game_count", "growth_factor", "expected_count"),
    [
        (0, 1, 1),
        (100, 1, 200),
        (100, 8, 700),
        (800, 16, 1800),
        (9_987, 16, 2000),
        (1_000_000, 16, 0),
    ],
)
def test_self_play_plan_stays_within_game_limit(game_count, growth_factor, expected_count):
    assert generations.plan_self_play(game_count, growth_factor, 2000) == expected_count


def test_seeded_post_game_training_is_identical_after_reload(agent, tmp_path):
    agent.learn_from(X_WINS, 1)
    agent.save(tmp_path / "rival.npz")
    loaded_agent = Agent.load(tmp_path / "rival.npz")
    for learning_agent in (agent, loaded_agent):
        learning_agent.learn_from(X_WINS, 1)
    assert loaded_agent.learner.generation == 2
    assert (loaded_agent.learner.weights == agent.learner.weights).all()


def test_stopped_self_play_does_not_advance_generation(agent, monkeypatch):
    monkeypatch.setattr(
        module,
        "SelfPlayProgress",
        lambda target_count: SelfPlayProgress(target_count, is_stopped=True),
    )
    agent.learn_from(X_WINS, 1)
    assert (agent.learner.generation, agent.learner.self_play_progress.game_count) == (0, 0)


def test_generation_over_game_limit_requires_estimated_background_games(agent, monkeypatch):
    monkeypatch.setattr(generations, "MAX_SELF_PLAY_CELLS", 0)
    agent.learn_from(X_WINS, 1)
    learner = agent.learner
    assert (learner.needs_background_training, learner.self_play_progress, learner.episodes) == (
        True,
        None,
        1,
    )
    learner.run(NO_LIMIT, learner.estimate_next_generation().game_count - 1)
    assert learner.generation == 0
    learner.run(NO_LIMIT, 1)
    assert learner.generation == 1


@pytest.mark.parametrize(("fraction", "min_count", "max_count"), [(0, 0, 0), (0.5, 15, 45)])
def test_remembered_starts_sets_fraction_of_replayed_openings(fraction, min_count, max_count):
    learner, replayed_count = (
        Agent.create(ENVIRONMENT_NAME, seed=1, remembered_starts=fraction).learner,
        0,
    )
    learner.replay_buffer.add_game(X_WINS, 1, 0)
    for _ in range(80):
        learner.run(NO_LIMIT, 1)
        replayed_count += learner.arrays["filled"][:2].tolist() == X_WINS[:2]
    assert min_count <= replayed_count <= max_count


def test_reported_update_contains_applied_target():
    """The target of the loser's last move is the winning reply, discounted once: (1 -
    0.995) / 2.
    """
    learner = Agent.create(ENVIRONMENT_NAME, seed=1, lookahead=0, alpha=0.02).learner
    update = learner.learn_from_game(GameState(learner.environment, X_WINS), 1, ())
    assert update.entry_label.startswith("V(move 8,")
    assert update.substituted_formula.endswith("[0.00 − 0.50]")
    assert update.new_value < update.old_value == 0.5


def test_untrained_agent_selects_moves_without_compiling(agent, monkeypatch):
    monkeypatch.setattr(iterative_deepening, "_compiled_event", Event())
    monkeypatch.setattr(iterative_deepening, "_interpreted_call_counter", count())
    monkeypatch.setattr("tuirl.jit.compiler.compile_kernel", None)
    learner, game = agent.learner, GameState(agent.world, X_WINS[:-1])
    assert agent.choose(game.moves) in (7, 12)
    assert learner.get_principal_variation(game) == [7]


@pytest.mark.parametrize("search_seconds", [0, 0.05])
def test_principal_variation_ends_in_forced_win(search_seconds):
    learner = Agent.create(ENVIRONMENT_NAME, seed=1).learner
    learner.run(NO_LIMIT, 300)
    game = GameState(learner.environment, [23, 0, 24, 6, 25, 42])
    variation = learner.get_principal_variation(game, search_seconds)
    assert (len(variation), game.copy_with_moves(*variation).winner) == (3, 0)


def test_sample_moves_favours_top_ranks_and_always_takes_win():
    logits, rng = (
        np.tile([*np.linspace(1, -1, 100), MASKED_LOGIT], (2_000, 1)),
        np.random.default_rng(0),
    )
    moves = sample_moves(logits, 3.0, rng)
    assert 0.2 < np.mean(moves == 0) < 0.5
    assert moves.max() < 30
    logits[:, 50] = WIN_LOGIT
    assert set(sample_moves(logits, 50.0, rng)) == {50}
