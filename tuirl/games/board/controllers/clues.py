"""Assistance after several games without a win: clues, an easier level or another game."""

from enum import Enum, IntEnum, auto
from itertools import takewhile
from typing import Any, NamedTuple

from tuirl import registry
from tuirl.environments.base import Environment, resolve_environment
from tuirl.environments.board.positions import enumerate_positions
from tuirl.environments.board.tactics import create_tactics
from tuirl.environments.board.two_player import GameState
from tuirl.gameplay.profile.store import PlayerStore, Tally
from tuirl.games.board.controllers.analysis import get_exact_move_values
from tuirl.games.board.controllers.opponents.base import Opponent
from tuirl.games.board.controllers.remarks import Remark

NEXT_GAME_KEY = "f"
NEXT_GAME_STREAK_LENGTH = 7
"""The number of consecutive games without a win after which another game is suggested."""


class ClueLevel(IntEnum):
    """A member's value is the number of consecutive games without a win that enables it."""

    NONE = 0
    FIRST_MOVE = 3
    EVERY_MOVE = 5


class ClueRemarkType(Enum):
    CLUE_LEVEL = auto()
    NEXT_GAME = auto()
    EASIER_LEVEL = auto()


EASIER_LEVEL_REMARK = Remark(
    ClueRemarkType.EASIER_LEVEL, "For a closer game, press m: Even, or an earlier generation."
)


class Clue(NamedTuple):
    move: int | None
    """The move to mark, or None if the human must find it."""
    text: str


def count_winless_games(tally: Tally) -> int:
    """Return the number of games in `tally.recent` since the latest win."""
    return len([*takewhile(lambda result: result <= 0, reversed(tally.recent))])


def get_clue_level(opponent: Opponent, tally: Tally) -> ClueLevel:
    """Return the clue level for `tally`, or NONE if `opponent` has no known losing line."""
    if not opponent.losing_line_count or opponent.past_generation is not None:
        return ClueLevel.NONE
    return max(level for level in ClueLevel if level <= count_winless_games(tally))


def should_suggest_easier_level(opponent: Opponent, tally: Tally) -> bool:
    """Return whether an `opponent` without clues keeps the human winless at full strength."""
    rating = opponent.current_rating
    return (
        opponent.losing_line_count is None
        and opponent.generation > 0
        and bool(rating and not rating.is_handicapped)
        and count_winless_games(tally) >= ClueLevel.FIRST_MOVE
    )


def find_clue(opponent: Opponent, game: GameState[Any], level: ClueLevel) -> Clue | None:
    """Return the clue of `level` for the human, who is to move in `game`.

    The marked move has the highest probability of beating `opponent`, and of those the best minimax
    value. It is called a risk if another move has a higher minimax value. The last two moves of a
    forced win are not marked.
    """
    if level == ClueLevel.NONE or (level == ClueLevel.FIRST_MOVE and len(game.moves) > 1):
        return None
    table, values = enumerate_positions(game.environment), get_exact_move_values(game)
    probabilities = opponent.human_win_probabilities[game.current_player][
        table.next_positions[table.get_position_index(game.moves)]
    ].round(9)
    move = max(values, key=lambda move: (probabilities[move], values[move]))
    if not probabilities[move]:
        return Clue(None, "Clue: this game has no way to win left.")
    if game.get_winning_moves():
        return Clue(None, "Clue: you can win at once.")
    next_games = (game.copy_with_moves(candidate) for candidate in values)
    if any(
        not after.is_terminal and create_tactics(after).is_lost_in_one() for after in next_games
    ):
        return Clue(None, "Clue: you can force a win in two moves.")
    move_name = game.environment.format_move(move)
    if values[move] < max(values.values()):
        return Clue(move, f"Clue: risk {move_name} for a win.")
    return Clue(move, f"Clue: {move_name} can lead to a win.")


def find_next_game(store: PlayerStore, environment: Environment) -> Environment:
    """Return the least played of the other boards; on a tie, the first after `environment`."""
    names = [*registry.BOARDS]
    index = names.index(environment.name) if environment.name in names else -1
    candidates = [*names[index + 1 :], *names[: max(index, 0)]]
    return resolve_environment(
        min(candidates, key=lambda name: store.get_tally(world=name).game_count)
    )


def describe_clue_level(level: ClueLevel) -> Remark:
    subject = "a first move" if level == ClueLevel.FIRST_MOVE else "a line, move by move,"
    return Remark(ClueRemarkType.CLUE_LEVEL, f"Next game, ★ marks {subject} that can beat me.")


def describe_next_game(environment: Environment) -> Remark:
    text = f"For a new challenge, press {NEXT_GAME_KEY} to play {environment.title.lower()}."
    return Remark(ClueRemarkType.NEXT_GAME, text)
