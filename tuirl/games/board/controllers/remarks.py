"""The opponent's remarks: selection among candidates, and the remarks made between games."""

from collections.abc import Container, Iterator, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from tuirl.environments.board.tactics import create_tactics
from tuirl.environments.board.two_player import GameState, TwoPlayerGame
from tuirl.formatting import format_duration, format_quantity
from tuirl.games.board.controllers.opponents.base import Hint, WinningOpening

RECENT_TEXT_COUNT, RECENT_TYPE_COUNT = 20, 3
"""The numbers of latest remarks whose text, and whose type, `select_remark` avoids."""


class RemarkType(Enum):
    UNTRAINED = auto()
    EPISODE_COUNT = auto()
    WINNING_OPENING = auto()
    NO_LOSING_LINES = auto()
    SELF_PLAY = auto()
    TRAINING_REQUEST = auto()
    POSTPONED = auto()


class Remark(NamedTuple):
    remark_type: Enum
    """A `RemarkType`, `MoveRemarkType` or `ResultRemarkType`."""
    text: str


POSTPONED_REMARK = Remark(
    RemarkType.POSTPONED, "I am still warming up, and will go over this game later."
)


def select_remark(
    candidates: Sequence[Remark], history: Sequence[Remark], fallback_types: Container[Enum] = ()
) -> Remark:
    """Return the first of `candidates` among those that least repeat the end of `history`.

    A remark of `fallback_types` wins only if all others repeat the last type or a recent text.
    """
    recent_remarks = history[-RECENT_TEXT_COUNT:]
    recent_types = [remark.remark_type for remark in history[-RECENT_TYPE_COUNT:]]
    return min(
        candidates,
        key=lambda remark: (
            remark.remark_type in recent_types[-1:],
            recent_remarks.count(remark),
            remark.remark_type in fallback_types,
            remark.remark_type in recent_types,
        ),
    )


def format_owned_move(environment: TwoPlayerGame, move: int) -> str:
    """Return the name of `move` without its article, to follow "my" or "your"."""
    return environment.format_move(move).removeprefix("the ")


def describe_last_move(game: GameState[Any], subject: str) -> str:
    """Return a phrase such as `Pip took c4` for the last move of `game`."""
    if create_tactics(game.copy_at_ply(len(game.moves) - 1)).is_forced_pass():
        return f"{subject} had to pass"
    return f"{subject} took {game.environment.format_move(game.moves[-1])}"


def format_winning_reply(game: GameState[Any], move: int) -> str:
    """Return the words after "win" for `move`, which follows the last move of `game`."""
    if game.environment.has_gravity and move == game.moves[-1]:
        return "on top of it"
    return f"with {game.environment.format_move(move)}"


def create_greeting(game_count: int, human_game_count: int) -> Remark:
    """Return the opening remark. `game_count` includes self-play; `human_game_count` does not."""
    if not game_count:
        return Remark(RemarkType.UNTRAINED, "I know only the rules, so beat me while you can.")
    suffix = ", including my own practice" * (game_count > human_game_count)
    text = f"I have learned from {format_quantity(game_count, 'game')}{suffix}."
    return Remark(RemarkType.EPISODE_COUNT, text)


def describe_hint(game: GameState[Any], hint: Hint) -> str:
    """Return `hint` as a sentence, with a reason from the rules where one applies."""
    if hint.text or hint.move is None:
        return hint.text
    reason = hint.reason
    if hint.move in game.get_winning_moves():
        reason = "it wins at once"
    elif game.environment.has_threats and game.get_winning_moves(1 - game.current_player) == [
        hint.move
    ]:
        reason = "it blocks your rival's winning move"
    return f"Try {game.environment.format_move(hint.move)}: {reason}."


def describe_self_play(game_count: int) -> Remark:
    return Remark(RemarkType.SELF_PLAY, f"I played myself {format_quantity(game_count, 'time')}.")


def describe_winning_openings(
    environment: TwoPlayerGame, losing_line_count: int | None, openings: Sequence[WinningOpening]
) -> Iterator[Remark]:
    if losing_line_count == 0:
        yield Remark(RemarkType.NO_LOSING_LINES, "I no longer lose any game that can be saved.")
    for player_index, opening, line_count in openings[:1]:
        format_move = environment.format_move
        prefix = (
            f"if I open with {format_move(opening[0])}, take"
            if player_index
            else "go first, and take"
        )
        opening_text = f"{prefix} {format_move(opening[-1])}"
        yield Remark(
            RemarkType.WINNING_OPENING,
            f"Where to look: {opening_text} ({format_quantity(line_count, 'way')}).",
        )


def describe_training_request(generation: int, game_count: int, seconds: float) -> Remark:
    cost_text = f"{format_quantity(game_count, 'game')} of study, about {format_duration(seconds)}"
    return Remark(
        RemarkType.TRAINING_REQUEST,
        f"To reach generation {generation} I need {cost_text}.",
    )
