"""The text notation of two-player games: short move names, separated by spaces."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from tuirl.environments.board.two_player import GameState, TwoPlayerGame
from tuirl.errors import UsageError, truncate_text

SEPARATOR = re.compile(r"""[\s,;|'"`‘’“”«»()\[\]{}\u2500-\u259f]+""")
"""Includes box-drawing characters, which a selection in a terminal may contain."""
MOVE_NUMBER = re.compile(r"(?<![^\s,;])([0-9]{1,9}) ?(?:\.+|…|[:)])(?=\s*[^\s'\"`’”)\]])")
DANGLING_MOVE_NUMBER = re.compile(r"\s[0-9]+[.):]+$")
"""The number of a move that was not played, which must not be read as an index."""
RESULT_SUFFIX = re.compile(r"\s(?:1-0|0-1|1/2-1/2|½-½)\s*$")
RESERVED_CHARACTER = re.compile(r"[$\\!%.:…]")
"""Characters that a shell interprets inside double quotes, or that mark a move number."""
INTEGER = re.compile(r"-?[0-9]{1,9}")


class ParsedGame(NamedTuple):
    game: GameState[Any]
    note: str
    """How the bare numbers of the text were interpreted, or "" if it had none."""


class Notation:
    """Formats and parses the move sequences of `environment`.

    A bare number is a move index, unless the game's moves are named by numbers. In a JSON list it
    is always an index.
    """

    def __init__(self, environment: TwoPlayerGame) -> None:
        self.environment = environment
        moves = range(environment.action_count)
        self.names = ["-".join(_split_words(environment.format_short_move(move))) for move in moves]
        """The short name of each move. They are the indices if the game's own are ambiguous."""
        unique_names = {name.casefold() for name in self.names if name}
        if len(unique_names) < len(moves) or RESERVED_CHARACTER.search("".join(self.names)):
            self.names = [*map(str, moves)]
        aliases = {
            (tuple(_split_words(alias)), move)
            for move in moves
            for name in [environment.format_move(move).casefold()]
            for alias in (name, name.removeprefix("the "))
            if not INTEGER.fullmatch(alias)
        }
        alias_counts = Counter(words for words, _ in aliases)
        self._moves_by_words = {
            words: move for words, move in aliases if alias_counts[words] == 1
        } | {(name.casefold(),): move for move, name in enumerate(self.names)}
        self._max_word_count = max(map(len, self._moves_by_words))
        self._has_numeric_names = any(
            INTEGER.fullmatch(name) and int(name) != move for move, name in enumerate(self.names)
        )

    def format_moves(self, moves: Iterable[int]) -> str:
        return " ".join(self.names[move] for move in moves)

    def parse_game(self, text: str) -> ParsedGame:
        """Play the moves of `text`. Raise `UsageError` for the first unknown or illegal one."""
        is_json_list = bool(re.fullmatch(r"\W*\[[\s\d,-]*\]\W*", text))
        uses_indices = is_json_list or not self._has_numeric_names
        tokens = [*self._tokenize(text)]
        has_names = not all(INTEGER.fullmatch(token.removesuffix(".")) for token in tokens)
        has_bare_move_numbers = uses_indices and has_names and tokens[0] == "1"
        game, note = GameState(self.environment), ""
        for token in tokens:
            is_integer = bool(INTEGER.fullmatch(token))
            if token.endswith(".") or (is_integer and has_bare_move_numbers):
                _validate_move_number(int(token.removesuffix(".")), len(game.moves))
                continue
            subject = f"move {len(game.moves) + 1}, {truncate_text(token)!r},"
            move = self._moves_by_words.get(tuple(token.casefold().split()))
            if is_integer and uses_indices:
                move = int(token)
                if not 0 <= move < len(self.names):
                    raise UsageError(f"{subject} is out of range: {self._describe_indices()}")
                name = self.environment.format_move(move)
                subject += f" the index of {name},"
                note = note or f"A number is a move index, counted from 0: {move} is {name}."
            elif move is None:
                raise UsageError(f"{subject} is unknown: {self._describe_names()}")
            elif is_integer:
                note = "A number is a move's name. For indices from 0, write a list such as [0, 1]."
            if game.is_terminal:
                raise UsageError(f"{subject} comes after the end of the game")
            if move not in game.get_legal_actions():
                reason = self.environment.get_illegal_move_reason(game.state, move)
                raise UsageError(f"{subject} is {reason}")
            game.apply_action(move)
        if not game.moves:
            raise UsageError(f"the text has no moves: {self._describe_names()}")
        return ParsedGame(game, note)

    def _tokenize(self, text: str) -> Iterator[str]:
        """Yield each move of `text`, and each move number in the form `12.`."""
        text = RESULT_SUFFIX.sub("", text.strip().strip("'\"`‘’“”"))
        if MOVE_NUMBER.match(text) and any(map(str.isalpha, text)):
            text = DANGLING_MOVE_NUMBER.sub("", text)
        for part_index, part in enumerate(MOVE_NUMBER.split(text)):
            if part_index % 2:
                yield f"{part}."
                continue
            words = [word for word in (word.rstrip(".") for word in _split_words(part)) if word]
            index = 0
            while index < len(words):
                phrases = (
                    words[index : index + count] for count in range(self._max_word_count, 0, -1)
                )
                phrase = next(filter(self._is_name, phrases), None)
                yield from [" ".join(phrase)] if phrase else self._split_joined_moves(words[index])
                index += len(phrase) if phrase else 1

    def _is_name(self, words: Iterable[str]) -> bool:
        return tuple(map(str.casefold, words)) in self._moves_by_words

    def _split_joined_moves(self, word: str) -> list[str]:
        """Return the moves in a `word` such as `h8i9` or `4-0-8`, or else `word` alone."""
        for parts in (re.split(r"->|[-/>→]", word), re.split(r"(?<=.)(?=[^\W\d])", word)):
            if len(parts) > 1 and all(self._is_name([part]) or part.isdecimal() for part in parts):
                return parts
        return [word]

    def _describe_names(self) -> str:
        first_name, last_name = self.names[0], self.names[-1]
        return f"{self.environment.title} has moves such as {first_name} and {last_name}"

    def _describe_indices(self) -> str:
        format_move, last_move = self.environment.format_move, len(self.names) - 1
        return (
            f"a number is a move index from 0 ({format_move(0)}) "
            f"to {last_move} ({format_move(last_move)})"
        )


def _split_words(text: str) -> list[str]:
    return [word for word in SEPARATOR.split(text) if word]


def _validate_move_number(number: int, ply: int) -> None:
    """Raise `UsageError` unless `number` counts the moves, or the pairs of moves, up to `ply`."""
    if number not in (ply + 1, ply // 2 + 1):
        raise UsageError(f"move {ply + 1} is numbered {number}; a move may be missing or repeated")
