import numpy as np
import pytest

from tuirl import Agent
from tuirl.environments.board.two_player import GameState
from tuirl.evaluation.arena import create_value_policy, play_match
from tuirl.evaluation.uct_ladder import UctLadder
from tuirl.fileio.npz import CorruptSaveError
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.board.exploits import find_exploited_lines
from tuirl.learners.board.losses import list_winning_lines
from tuirl.learners.board.network import learner as network_learner


def create_agent(game_count=0, thread_count=1):
    agent = Agent.create("ultimate", seed=7)
    agent.learner.thread_count = thread_count
    agent.learner.run(NO_LIMIT, game_count)
    return agent


def has_equal_arrays(first, second):
    return all(np.array_equal(array, second.arrays[name]) for name, array in first.arrays.items())


def score_against_random_moves(learner):
    ladder, policy = (
        UctLadder(learner.environment),
        create_value_policy(learner.create_value_function()),
    )
    return play_match(policy, ladder.create_policy(ladder.baselines[0]), ladder.openings, 100) / 100


@pytest.mark.parametrize("thread_count", [1, 2])
def test_self_play_beats_random_moves(thread_count):
    assert score_against_random_moves(create_agent().learner) < 0.75
    assert score_against_random_moves(create_agent(1500, thread_count).learner) > 0.9


def test_resuming_is_exact_through_growth_and_search(tmp_path, monkeypatch):
    monkeypatch.setattr(network_learner, "SEARCH_WARMUP_GAMES", 1490)
    uninterrupted, resumed = create_agent(1480), create_agent(1480)
    initial_width = resumed.learner.width
    uninterrupted.learner.run(2000, NO_LIMIT)
    for step_count in (1, 1332, 667):
        resumed.learner.run(step_count, NO_LIMIT)
        resumed.save(tmp_path / "resumed.npz")
        resumed = Agent.load(tmp_path / "resumed.npz")
    assert resumed.learner.width > initial_width
    assert has_equal_arrays(resumed.learner, uninterrupted.learner)


def test_interpreted_training_matches_compiled_training():
    interpreted, compiled = create_agent().learner, create_agent().learner
    interpreted.run(NO_LIMIT, 2, compiled=False)
    compiled.run(NO_LIMIT, 2)
    assert compiled.arrays["weights"].any()
    assert has_equal_arrays(interpreted, compiled)


def test_a_save_at_full_width_is_under_5_mb(tmp_path):
    agent = create_agent()
    for name in ("weights", "online_weights", "mean_squares", "buffer_targets", "buffer_moves"):
        agent.learner.arrays[name][...] = 1
    agent.save(tmp_path / "full.npz")
    assert (tmp_path / "full.npz").stat().st_size < 5_000_000


@pytest.mark.parametrize(
    ("name", "value"), [("weights", 17), ("buffer_moves", 81), ("buffer_lengths", 82)]
)
def test_load_rejects_out_of_range_arrays(tmp_path, name, value):
    agent, path = create_agent(), tmp_path / "edited.npz"
    agent.learner.arrays[name][...] = 1
    agent.save(path)
    members = dict(np.load(path))
    members[name][...] = value
    np.savez(path, **members)
    with pytest.raises(CorruptSaveError, match=name):
        Agent.load(path)


def test_a_win_cannot_be_replayed_after_learning_from_it():
    learner, expert = create_agent(30).learner, create_agent(1500).learner
    game = GameState(learner.environment)
    while not game.is_terminal:
        game.apply_action((expert, learner)[game.current_player].get_best_moves(game)[0])
    assert game.winner == 0
    learner.replay_buffer.add_game(game.moves, 1, game.winner)
    lines = list_winning_lines(learner.environment, learner.replay_buffer.get_games())
    assert find_exploited_lines(learner.create_value_function(), lines) == lines
    learner.repair_exploits()
    assert find_exploited_lines(learner.create_value_function(), lines) == []


def test_exported_table_has_a_row_for_each_feature_value():
    table = create_agent(5).learner.export_table()
    assert len(table) == 2 + 64
    assert {len(column) for column in table.values()} == {81 * 5 + 9 * 6 + 9 * 3 + 9 * 3 + 10}
