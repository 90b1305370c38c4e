from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuirl.evaluation.elo import HumanRating
from tuirl.gameplay.profile.statistics import (
    compute_rating_history,
    compute_streak,
    load_statistics,
)
from tuirl.gameplay.profile.store import GameLog

TODAY = date(2027, 3, 2)


def create_log(world="tictactoe", result=1, updated=0.0, **setup):
    return GameLog(
        None, world, "duel", "id", "Pip", 0, setup, finished=True, result=result, updated=updated
    )


@pytest.mark.parametrize(
    ("days_ago", "expected"),
    [
        ([], (0, 0, 0)),
        ([2, 1, 0], (3, 3, 3)),
        ([2, 1], (2, 2, 2)),
        ([3, 2], (0, 2, 2)),
        ([9, 8, 7, 1, 0], (2, 3, 5)),
    ],
)
def test_streak_counts_consecutive_days_until_yesterday(days_ago, expected):
    assert compute_streak([TODAY - timedelta(days) for days in days_ago], TODAY) == expected


def test_rating_history_applies_elo_updates_and_skips_unrated_games():
    logs = [
        create_log(result=1, updated=1, opponent_rating=500),
        create_log(result=1, updated=2, opponent_rating=None),
        create_log(result=-1, updated=3, opponent_rating=750),
    ]
    # K is 500 and then 375, and both games are between equal ratings.
    assert compute_rating_history(logs, HumanRating(562.5, 2)) == [
        (1, 750, 500, False),
        (3, 562.5, 750, False),
    ]


@given(st.lists(st.tuples(st.integers(-1, 1), st.integers(200, 900)), min_size=1, max_size=30))
def test_history_without_opponent_ratings_ends_at_stored_rating(games):
    rating = HumanRating()
    for result, opponent_rating in games:
        rating = rating.apply_result(opponent_rating, (result + 1) / 2)
    logs = [create_log(result=result, updated=index) for index, (result, _) in enumerate(games)]
    history = compute_rating_history(logs, rating)
    assert [point.is_estimated for point in history] == [True] * len(games)
    assert history[-1].rating == pytest.approx(rating.rating, abs=0.01)


def test_records_are_split_by_seat_and_grouped_by_game(player):
    for result, seat in [(1, 0), (1, 0), (0, 1), (-1, 1), (None, 0)]:
        player.store.save_game(create_log(result=result, seat=seat))
    for world in ("dungeon:1:small", "dungeon:2:small"):
        player.store.save_game(create_log(world))
    statistics = load_statistics(player)
    dungeons, tictactoe = statistics.records
    assert (dungeons.title, dungeons.tally[:3], dungeons.seat_tallies) == (
        "Dungeons",
        (2, 0, 0),
        None,
    )
    assert [tally[:3] for tally in tictactoe.seat_tallies] == [(2, 0, 0), (0, 1, 1)]
    assert statistics.streak.current == 1
