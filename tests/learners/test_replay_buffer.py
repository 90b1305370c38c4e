from collections import Counter

import numpy as np
import pytest

from tuirl.learners.replay_buffer import MAX_GAMES, GameRecord, ReplayBuffer


@pytest.fixture
def replay_buffer():
    return ReplayBuffer.from_arrays(ReplayBuffer.create_arrays(9))


def test_replay_buffer_keeps_latest_games_with_sequence_numbers(replay_buffer):
    for game_index in range(MAX_GAMES + 2):
        replay_buffer.add_game(
            [game_index, 1, 2], player_index=1, winner=(None, 0, 1)[game_index % 3]
        )
    games = replay_buffer.get_games()
    assert len(games) == MAX_GAMES
    assert games[:3] == [
        GameRecord(3, (2, 1, 2), 1, 1.0),
        GameRecord(4, (3, 1, 2), 1, 0.5),
        GameRecord(5, (4, 1, 2), 1, 0.0),
    ]


def test_empty_buffer_samples_no_moves_and_does_not_advance_rng(replay_buffer):
    rng = np.random.default_rng(0)
    assert replay_buffer.sample_opening(rng, np.zeros(9, int)) == 0
    assert rng.random() == np.random.default_rng(0).random()


def test_sample_opening_returns_proper_prefixes_and_favours_losses(replay_buffer):
    replay_buffer.add_game([0, 1, 2, 3], player_index=1, winner=0)
    replay_buffer.add_game([5, 6, 7, 8], player_index=1, winner=1)
    replay_buffer.add_game([0, 1, 2, 3], player_index=1, winner=0)
    rng, opening = np.random.default_rng(0), np.zeros(9, int)
    sample_counts = Counter(
        tuple(opening[: replay_buffer.sample_opening(rng, opening)]) for _ in range(2_000)
    )
    assert set(sample_counts) == {
        game.moves[:length] for game in replay_buffer.get_games() for length in range(4)
    }
    assert sample_counts[0, 1] > 8 * sample_counts[5, 6]


def test_validate_games_rejects_illegal_game(replay_buffer):
    replay_buffer.add_game([0, 0], player_index=0, winner=0)
    with pytest.raises(ValueError, match="finished game"):
        replay_buffer.validate_games(lambda moves: len(set(moves)) == len(moves))
