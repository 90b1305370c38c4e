import time
from datetime import date, timedelta

import pytest

from tuirl.gameplay.profile.store import GameLog
from tuirl.gameplay.puzzles.collection import PUZZLES_SUBJECT, Attempt, PuzzleCollection
from tuirl.gameplay.puzzles.finder import DEEP_SCAN, QUICK_SCAN, list_unscanned_games, scan_game
from tuirl.night.control import create_rivals_request
from tuirl.night.scheduler import NightScheduler

OPEN_TWO_MOVES = [3, 3, 2, 2]
"""In four in a row, the first player now wins in 2 with column 1 or 4."""


@pytest.fixture
def save_game(player):
    def save_duel_log(moves, seat, world="four-in-a-row", **setup):
        log = GameLog(None, world, "duel", "id", "Pip", 0, {"seat": seat, **setup}, moves)
        log.finished = True
        player.store.save_game(log)
        return log

    return save_duel_log


@pytest.mark.parametrize(
    ("moves", "seat", "expected_sources"),
    [([6, 4], 0, ["missed"]), ([4, 1, 5], 1, ["conceded"]), ([4, 1, 5], 0, [])],
)
def test_command_lists_missed_and_conceded_wins(moves, seat, expected_sources, save_game, run_cli):
    save_game([*OPEN_TWO_MOVES, *moves], seat)
    puzzles = run_cli("puzzles --json").json["puzzles"]
    originals = [puzzle for puzzle in puzzles if puzzle["source"] != "similar"]
    assert [puzzle["source"] for puzzle in originals] == expected_sources
    for puzzle in originals:
        assert (puzzle["world"], puzzle["moves"]) == ("four-in-a-row", OPEN_TWO_MOVES)
        assert (puzzle["solutions"], puzzle["win_in"]) == ([1, 4], 2)
    assert run_cli("puzzles --json").json["puzzles"] == puzzles


def test_command_skips_invalid_games_and_records(player, save_game, run_cli):
    assert run_cli("puzzles --json").json == {"puzzles": [], "rating": None}
    save_game([0] * 9, 0)
    save_game([0, 1], 0, world="deleted.py")
    save_game([0, 1], 0, world="maze")
    player.store.set_value(PUZZLES_SUBJECT, "invalid", [1])
    assert run_cli("puzzles --json").json["puzzles"] == []


def test_mirrored_game_adds_no_duplicate(player, save_game):
    moves = [*OPEN_TWO_MOVES, 6, 4]
    for log in (save_game(moves, 0), save_game([6 - move for move in moves], 0)):
        scan_game(player.store, log)
    puzzles = PuzzleCollection(player.store).puzzles.values()
    assert sum(puzzle.source == "missed" for puzzle in puzzles) == 1


def test_cancelled_scan_is_repeated(player, save_game):
    log = save_game([*OPEN_TWO_MOVES, 6, 4], 0)
    assert scan_game(player.store, log, is_cancelled=lambda: True) == []
    assert list_unscanned_games(player.store, QUICK_SCAN) == [log]


def test_missed_puzzle_returns_at_growing_intervals_and_is_rated_once(player, save_game):
    puzzle = scan_game(player.store, save_game([*OPEN_TWO_MOVES, 6, 4], 0))[0]
    day, intervals, ratings = date(2027, 1, 1), [], set()
    for is_solved in (False, True, False, True, True, True, True):
        attempt_time = time.mktime(day.timetuple())
        PuzzleCollection(player.store).record_attempt(Attempt(puzzle.id, attempt_time, is_solved))
        collection = PuzzleCollection(player.store)
        ratings.add(collection.rating.rating)
        if review_date := collection.get_review_date(puzzle):
            assert puzzle not in collection.list_due_puzzles(review_date - timedelta(days=1))
            assert puzzle in collection.list_due_puzzles(review_date)
            intervals.append((review_date - day).days)
            day = review_date
    assert intervals == [1, 3, 1, 3, 7, 21]
    assert puzzle not in collection.list_due_puzzles(date(2030, 1, 1))
    assert len(ratings) == 1
    assert ratings.pop() < 500


def test_night_finds_more_puzzles_than_the_quick_scan(player, save_game, save_rival):
    scan_game(player.store, save_game([0, 1, 4, 8, 6, 3, 2], 1, world="tictactoe"))
    quick_count = len(PuzzleCollection(player.store).puzzles)
    save_rival("Pip", "tictactoe")
    NightScheduler(player).run(create_rivals_request(player, 0.1))
    assert len(PuzzleCollection(player.store).puzzles) > quick_count > 0
    assert list_unscanned_games(player.store, DEEP_SCAN) == []
