"""What the rival can say about one type of game, in addition to what it says about any game."""

from collections.abc import Iterable
from typing import Any

from tuirl.environments.board.two_player import GameState, TwoPlayerGame
from tuirl.games.board.controllers.remarks import Remark
from tuirl.registry import import_object
from tuirl.registry.game_types import get_game_type


class Commentary[W: TwoPlayerGame]:
    """Every statement follows from the rules. The defaults state nothing."""

    help_markdown = ""
    """The rules and marks of the game, for the help screen."""

    def __init__(self, environment: W) -> None:
        self.environment = environment

    def list_move_remarks(self, game: GameState[W]) -> Iterable[Remark]:
        """Return remarks on the last move of the unfinished `game`, the rival's, best first."""
        return ()

    def list_draw_remarks(self, game: GameState[W], agent_index: int) -> Iterable[Remark]:
        """Return remarks on the drawn `game`, best first."""
        return ()

    def get_move_merits(self, game: GameState[W]) -> dict[int, str]:
        """Map legal moves, best first, to what they achieve, such as `wins the centre board`."""
        return {}

    def list_relevant_rules(self, game: GameState[W]) -> Iterable[Remark]:
        """Return the rules that matter in `game`, most urgent first; a remark type is a rule.

        The human is to move, or else `game` has finished.
        """
        return ()


def create_commentary(environment: TwoPlayerGame) -> Commentary[Any]:
    commentary_path = get_game_type(environment.type_name).commentary_path
    commentary: Commentary[Any] = import_object(commentary_path)(environment)
    return commentary
