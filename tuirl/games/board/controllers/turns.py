"""The base controller of the modes in which a human takes turns on a board."""

from typing import Any, cast

from numpy.random import Generator

from tuirl.environments.board.two_player import GameState, TwoPlayerGame
from tuirl.gameplay.commands import Request
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.participants import Participant
from tuirl.gameplay.profile.store import OPENING_KEY
from tuirl.gameplay.session import Session
from tuirl.games.board.controllers.drop_animation import FRAME_SECONDS, DropAnimation


class TurnController(GameController):
    """Holds the position, and gives turns and undo to whichever participants are human."""

    def __init__(self, session: Session, rng: Generator) -> None:
        super().__init__(session, rng)
        self.environment = cast(TwoPlayerGame, self.agent.world)

    def reset(self) -> None:
        self.human_index: int = self.log.setup["seat"]
        """The player index of the human, or of Player 1 if there are two."""
        self.opening: list[int] = self.log.setup.get(OPENING_KEY, [])
        self.log.moves[: len(self.opening)] = self.opening
        self.game = GameState(self.environment)
        self.drop_animation = DropAnimation(GameState(self.environment))

    def apply_move(self, move: Any) -> None:
        self.game.apply_action(move)

    def advance_game(self) -> None:
        if self.drop_animation.game is not self.game:
            self.drop_animation = DropAnimation(self.game)

    @property
    def current_participant(self) -> Participant:
        return self.get_participant(len(self.game.moves))

    @property
    def human_plies(self) -> list[int]:
        """The indices of the moves that a human has made."""
        return [ply for ply in range(len(self.game.moves)) if self.get_participant(ply).is_human]

    @property
    def is_human_turn(self) -> bool:
        return (
            not (self.game.is_terminal or self.log.finished) and self.current_participant.is_human
        )

    def play_human_move(self, move: int) -> None:
        """Play `move` for the human to move. Ignore it if it is illegal or out of turn."""
        if self.is_human_turn and move in self.game.get_legal_actions():
            self.play_move(move)

    def get_undo_index(self) -> int | None:
        return max((ply for ply in self.human_plies if ply >= len(self.opening)), default=None)

    def get_tick_interval(self) -> float | None:
        return FRAME_SECONDS if self.drop_animation.is_running else None

    def tick(self) -> Request:
        self.drop_animation.advance_frame()
        return None
