"""Stepping through the line of a proof, and describing it."""

from dataclasses import dataclass
from typing import Any

from tuirl.environments.board.two_player import GameState
from tuirl.solvers.games.proof import Proof

MAX_LISTED_MOVES = 3


@dataclass
class ProofLine:
    start: GameState[Any]
    proof: Proof
    index: int = 0
    """The number of moves of the line that are shown."""

    @property
    def position(self) -> GameState[Any]:
        return self.start.copy_with_moves(*self.proof.line[: self.index])

    @property
    def markers(self) -> dict[int, str]:
        """Marks the next move of the line, or at the start every winning move."""
        is_winner_turn = self.index == 0 and self.start.current_player == self.proof.winner
        moves = self.proof.moves if is_winner_turn else self.proof.line[self.index :][:1]
        return dict.fromkeys(moves, "★")

    def move_index(self, step: int) -> None:
        self.index = max(0, min(self.index + step, len(self.proof.line)))

    def cycle_index(self) -> None:
        """Show the next move, or the start again after the last one."""
        self.index = (self.index + 1) % (len(self.proof.line) + 1)

    def describe_step(self) -> str:
        """Return the last move shown, such as `2 of 5: the best defence is d4.`"""
        line = self.proof.line
        move_name = self.start.environment.format_move(line[self.index - 1])
        is_winner_move = (len(self.start.moves) + self.index - 1) % 2 == self.proof.winner
        text = (
            f"{move_name} keeps the win" if is_winner_move else f"the best defence is {move_name}"
        )
        position = self.start.copy_with_moves(*line[: self.index - 1])
        if is_winner_move and (threats := describe_threats(position, line[self.index - 1])):
            text = f"{move_name} {threats}"
        if self.index == len(line):
            text = f"{move_name} {'wins' if is_winner_move else 'loses'}"
        return f"{self.index} of {len(line)}: {text}."


def describe_threats(game: GameState[Any], move: int) -> str:
    """Return the immediate wins that `move` threatens in `game`, or "" if there are none."""
    if not game.environment.has_threats:
        return ""
    position = game.copy_with_moves(move)
    threats = position.get_winning_moves(game.current_player)
    if len(threats) > 1:
        return f"makes {len(threats)} threats"
    return f"threatens to win with {game.environment.format_move(threats[0])}" if threats else ""


def format_moves(game: GameState[Any], moves: list[int]) -> str:
    """Return `moves` as alternatives, such as `d1 or e4`."""
    names = [*map(game.environment.format_move, moves)]
    if len(names) > MAX_LISTED_MOVES:
        return f"{names[0]} or any of {len(names) - 1} others"
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def describe_win(game: GameState[Any], moves: list[int], length: int) -> str:
    """Return a phrase such as `d1 wins in 3`."""
    is_immediate = length == 1 and {*moves} <= {*game.get_winning_moves()}
    return f"{format_moves(game, moves)} wins {format_win_length(0 if is_immediate else length)}"


def format_win_length(length: int) -> str:
    """Return when a win of `length` comes. At length 0, the next move ends the game."""
    return f"in {length}" if length else "at once"
