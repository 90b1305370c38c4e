"""The opponent's guesses at the human's moves, and the traps that those moves fell into."""

from typing import Any

from tuirl.environments.board.two_player import GameState
from tuirl.formatting import format_quantity
from tuirl.games.board.controllers.analysis import get_exact_move_values
from tuirl.games.board.controllers.remarks import format_owned_move
from tuirl.learners.board.base import BoardLearner
from tuirl.learners.board.player_model.model import predict_move
from tuirl.learners.board.player_model.traps import Trap

GUESSES_KEY = "guesses"
"""The `GameLog.setup` key of the guessed moves, by ply as a string."""


def guess_move(learner: BoardLearner[Any], game: GameState[Any]) -> int:
    probabilities = predict_move(learner, game)
    return max(probabilities, key=lambda move: probabilities[move])


class GuessLog:
    """The guesses of one game. They are stored in its `setup`, so a resumed game keeps them."""

    def __init__(self, setup: dict[str, Any], move_count: int) -> None:
        self._setup, self._traps = setup, dict[int, Trap]()
        self.discard_guesses(move_count)

    @property
    def guesses(self) -> dict[int, int]:
        return {int(ply): move for ply, move in self._setup.get(GUESSES_KEY, {}).items()}

    def add_guess(self, ply: int, move: int) -> None:
        """Commit to `move` at `ply`, unless there already is a guess."""
        self._setup.setdefault(GUESSES_KEY, {}).setdefault(str(ply), move)

    def add_trap(self, game: GameState[Any], trap: Trap) -> None:
        """Record `trap` for the next move of `game`, unless the exact values contradict it."""
        values = get_exact_move_values(game)
        if not values or values[trap.best_reply] > values[trap.likely_reply]:
            self._traps[len(game.moves)] = trap
            self.add_guess(len(game.moves), trap.likely_reply)

    def discard_guesses(self, first_ply: int) -> None:
        for ply in self.guesses:
            if ply >= first_ply:
                del self._setup[GUESSES_KEY][str(ply)]

    def describe_count(self, game: GameState[Any]) -> str:
        """Return the count of correct guesses among the moves played, or "" if none was guessed."""
        hits = [
            game.moves[ply] == move for ply, move in self.guesses.items() if ply < len(game.moves)
        ]
        text = f"I guessed {sum(hits)} of your {format_quantity(len(hits), 'move')}."
        return text * bool(hits)

    def describe_guess(self, game: GameState[Any], ply: int) -> str:
        """Return the guess at the move played at `ply`, or "" if there was none."""
        if (guess := self.guesses.get(ply)) is None:
            return ""
        if guess == game.moves[ply]:
            return f"I saw your {format_owned_move(game.environment, guess)} coming."
        return f"I expected {game.environment.format_move(guess)} from you."

    def describe_trap(self, game: GameState[Any], ply: int) -> str:
        """Return the trap that the move played at `ply` fell into, or "" if it fell into none."""
        trap, environment = self._traps.get(ply), game.environment
        if trap is None or trap.likely_reply != game.moves[ply]:
            return ""
        bait, reply = (
            format_owned_move(environment, move) for move in game.moves[ply - 1 : ply + 1]
        )
        better = environment.format_move(trap.best_reply)
        verdict = f"You needed {better}." if environment.is_enumerable else f"I feared {better}."
        return f"My {bait} was a trap, set for your {reply}. {verdict}"
