"""A two-player game as one line of text, and the request that opens such a line.

The line is the command that opens the game: `tuirl play tictactoe --moves "b2 a1"`.
"""

import re
import shlex
from dataclasses import replace
from pathlib import PurePath
from typing import Any, NamedTuple

from tuirl import registry
from tuirl.environments.base import Environment, resolve_environment
from tuirl.environments.board.notation import Notation
from tuirl.environments.board.two_player import GameState, TwoPlayerGame
from tuirl.errors import UsageError, truncate_text
from tuirl.gameplay.commands import NotifyRequest, OpenRequest
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.profile.store import OPENING_KEY, TWO_PLAYER_MODE

REVIEW_MODE = "review"
SHARED_KEY = "shared"
"""The `GameLog.setup` key of a duel or a review whose moves the user did not play in a duel."""
TWO_PLAYERS_KEY = "two_players"
"""The setup key of a review that returns to a game between two people."""
MAX_TEXT_LENGTH = 20_000
TWO_PLAYERS_OPTION = "--two-players"
MOVES_OPTION = re.compile(r"(?:--|[–—])moves[=\s]*", re.I)
WORLD_ARGUMENT = re.compile(r"""\bplay\s+(?:'([^']+)'|"([^"]+)"|([^\s-]\S*))""", re.I)


class SharedLine(NamedTuple):
    world: str
    """The name of the game, or "" if the text has only moves."""
    moves_text: str
    is_two_player: bool


def format_shared_line(game: GameState[Any], *, is_two_player: bool = False) -> str:
    """Return the command that opens `game`. With `is_two_player`, two people continue it."""
    moves_text = Notation(game.environment).format_moves(game.moves)
    line = f'tuirl play {shlex.quote(game.environment.command_line_name)} --moves "{moves_text}"'
    return f"{line} {TWO_PLAYERS_OPTION}" if is_two_player and not game.is_terminal else line


def is_shared_line(text: str) -> bool:
    return bool(MOVES_OPTION.search(text))


def split_shared_line(text: str) -> SharedLine:
    """Split `text`, which is a copied line, a game's name and its moves, or only moves."""
    if len(text) > MAX_TEXT_LENGTH:
        raise UsageError(f"the text has {len(text):,} characters, over {MAX_TEXT_LENGTH:,}")
    is_two_player, text = TWO_PLAYERS_OPTION in text, text.replace(TWO_PLAYERS_OPTION, " ")
    if option := MOVES_OPTION.search(text):
        argument = WORLD_ARGUMENT.search(text[: option.start()])
        world, moves_text = "".join(argument.groups("")) if argument else "", text[option.end() :]
        quoted = re.match(r"""\\?["'“‘]([^"'”’\\]*)""", moves_text)
        return SharedLine(world, quoted[1] if quoted else moves_text, is_two_player)
    first_word, *remainder = text.split(maxsplit=1) or [""]
    if _is_builtin_game(world := first_word.strip("'\":,")):
        return SharedLine(world, "".join(remainder), is_two_player)
    return SharedLine("", text, is_two_player)


def require_two_player_game(environment: Environment) -> TwoPlayerGame:
    if not isinstance(environment, TwoPlayerGame):
        raise UsageError(
            f"{environment.name} is not a two-player board game, such as tictactoe or gomoku"
        )
    return environment


def resolve_shared_world(world: str, current: Environment | None) -> TwoPlayerGame:
    """Return the game that a line names as `world`, by default `current`.

    A line is untrusted input, so it never causes a file to be read or a module to be imported.
    """
    if current and not world:
        return require_two_player_game(current)
    if isinstance(current, TwoPlayerGame) and PurePath(world).name == current.command_line_name:
        return current
    if not world:
        raise UsageError("the text does not name its game")
    if not _is_builtin_game(world):
        raise UsageError(
            f"{truncate_text(world)!r} is not a built-in two-player game; "
            "for a file of rules, give it as WORLD: tuirl play FILE --moves TEXT"
        )
    return require_two_player_game(resolve_environment(world))


def read_shared_game(
    text: str, current: Environment | None, *, is_two_player: bool = False
) -> OpenRequest:
    """Return the request that reviews the game in `text`, or continues it if it is unfinished."""
    line = split_shared_line(text)
    environment = resolve_shared_world(line.world, current)
    game, note = Notation(environment).parse_game(line.moves_text)
    is_two_player |= line.is_two_player
    request = (
        create_review_request(game.moves, 0, is_two_player=is_two_player)
        if game.is_terminal
        else create_position_request(game.moves, is_two_player=is_two_player)
    )
    new_environment = None if environment == current else environment
    return replace(request, environment=new_environment, notice=note)


def read_pasted_game(controller: GameController, text: str) -> OpenRequest:
    """Return the request for `text` in the game of `controller`, with as many humans."""
    setup = controller.log.setup
    is_two_player = controller.name == TWO_PLAYER_MODE or bool(setup.get(TWO_PLAYERS_KEY))
    return read_shared_game(text, controller.session.environment, is_two_player=is_two_player)


def handle_paste(controller: GameController, text: str) -> OpenRequest | NotifyRequest | None:
    """Return the request for pasted `text`. Outside board games, only a copied line is read."""
    if not (is_shared_line(text) or isinstance(controller.session.environment, TwoPlayerGame)):
        return None
    try:
        return read_pasted_game(controller, text) if text.strip() else None
    except UsageError as error:
        return NotifyRequest(f"The pasted text was not opened: {error}.")


def create_review_request(moves: list[int], seat: int, *, is_two_player: bool) -> OpenRequest:
    """Return the request for a review of both sides, in which Player 1 has the index `seat`."""
    setup = {"moves": moves, "seat": seat, SHARED_KEY: True, TWO_PLAYERS_KEY: is_two_player}
    return OpenRequest(mode=REVIEW_MODE, setup=setup)


def create_position_request(moves: list[int], seat: int = 0, *, is_two_player: bool) -> OpenRequest:
    """Return the request for an unrated game after `moves`.

    Between two people, Player 1 has the index `seat`. Against the rival, the human moves next.
    """
    if is_two_player:
        return OpenRequest(mode=TWO_PLAYER_MODE, setup={"seat": seat, OPENING_KEY: moves})
    setup = {"seat": len(moves) % 2, OPENING_KEY: moves, SHARED_KEY: True}
    return OpenRequest(mode="play", setup=setup)


def _is_builtin_game(world: str) -> bool:
    entry = registry.find_environment(world)
    return entry is not None and entry.family in registry.OPPONENTS
