"""Classify wins as named tricks, from the moves alone, in the games that define a `TrickSet`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from tuirl import registry
from tuirl.environments.board.positions import enumerate_positions
from tuirl.environments.board.two_player import WIN, GameState, TwoPlayerGame
from tuirl.solvers.games.minimax import compute_minimax_values


class Trick(NamedTuple):
    name: str
    description: str


class TrickSet(NamedTuple):
    environment: TwoPlayerGame
    """The only rules under which the tricks apply."""
    tricks: list[Trick]
    """The tricks in display order."""
    classify_win: Callable[[GameState[Any]], Trick]


def find_trick_set(environment: TwoPlayerGame) -> TrickSet | None:
    if environment.name not in registry.TRICKS:
        return None
    trick_set: TrickSet = registry.import_object(registry.TRICKS[environment.name])
    return trick_set if trick_set.environment == environment else None


def list_tricks(environment: TwoPlayerGame) -> list[Trick]:
    """Return the tricks defined for `environment`, in display order."""
    trick_set = find_trick_set(environment)
    return trick_set.tricks if trick_set else []


def classify_win(game: GameState[Any]) -> Trick | None:
    """Return the trick that won `game`, or None if its environment defines no tricks."""
    trick_set = find_trick_set(game.environment)
    return trick_set.classify_win(game) if trick_set else None


def find_forced_win_ply(game: GameState[Any]) -> int:
    """Return the first ply of the enumerable `game` from which every position is a forced win for
    the winner.
    """
    values = compute_minimax_values(game.environment)[
        enumerate_positions(game.environment).get_trajectory(game.moves)
    ]
    winner_values = [
        value if ply % 2 != game.winner else 1 - value for ply, value in enumerate(values.tolist())
    ]
    return max((ply + 1 for ply, value in enumerate(winner_values) if value != WIN), default=0)
