"""The night's deep search for puzzles, which runs between the trainers' turns."""

import time
from collections.abc import Callable

from tuirl.gameplay.profile.store import PlayerStore
from tuirl.gameplay.puzzles.finder import DEEP_SCAN, list_unscanned_games, scan_game

TIME_FRACTION = 0.05
"""The search's share of the night."""
MIN_FINAL_SECONDS = 2.0
"""The time that the search may use at the end of even the shortest night."""


class PuzzleSearch:
    def __init__(self, store: PlayerStore, is_cancelled: Callable[[], bool]) -> None:
        self.store, self.is_cancelled = store, is_cancelled
        self.seconds = 0.0

    def scan_games(self, max_seconds: float) -> None:
        """Scan games, newest first, until the total time reaches `max_seconds`."""
        if self.seconds >= max_seconds:
            return
        for log in list_unscanned_games(self.store, DEEP_SCAN):
            if self.seconds >= max_seconds or self.is_cancelled():
                return
            start_time = time.monotonic()
            scan_game(self.store, log, DEEP_SCAN, self.is_cancelled)
            self.seconds += time.monotonic() - start_time
