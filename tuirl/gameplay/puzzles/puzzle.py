"""A position with a proved forced win for the player to move."""

import hashlib
import math
from enum import StrEnum
from typing import Any

from msgspec import Struct

from tuirl.environments.board.two_player import GameState

BASE_RATING, RATING_PER_MOVE, RATING_PER_BIT, QUIET_MOVE_RATING = 100, 200, 30, 100


class PuzzleSource(StrEnum):
    MISSED = "missed"
    """The user had this win, and played another move."""
    CONCEDED = "conceded"
    """The rival had this win, in a game that the user lost."""
    SIMILAR = "similar"
    """A variation of a position of the game."""


class Puzzle(Struct, frozen=True):
    """The field names are stored, and are the keys of `tuirl puzzles --json`."""

    id: str
    world: str
    moves: list[int]
    """The moves that lead to the position."""
    solutions: list[int]
    """Every first move that wins within `win_in` moves."""
    win_in: int
    """The length of the shortest forced win."""
    rating: int
    source: PuzzleSource
    played_move: int | None
    """The move that was played in the position, or None for a variation."""
    played_at: float
    """The Unix time of the source game."""


def compute_puzzle_id(game: GameState[Any]) -> str:
    """Return an id that the rotations, reflections and transpositions of `game` share."""
    key = repr((game.environment.name, game.get_canonical_key()))
    return hashlib.sha256(key.encode()).hexdigest()[:16]


def estimate_difficulty(game: GameState[Any], solutions: list[int], length: int) -> int:
    """Return a rating that grows with `length`, with the rarity of `solutions`, and if none of them
    makes an immediate threat.
    """
    bit_count = math.log2(len(game.get_legal_actions()) / len(solutions))
    is_quiet = length > 1 and not (
        game.environment.has_threats
        and any(
            game.copy_with_moves(move).get_winning_moves(game.current_player) for move in solutions
        )
    )
    rating = BASE_RATING + RATING_PER_MOVE * length + RATING_PER_BIT * bit_count
    return round(rating + QUIET_MOVE_RATING * is_quiet)
