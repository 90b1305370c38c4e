"""The drop animation on boards with gravity, during which the display lags behind the game
state.
"""

from typing import Any

from tuirl.environments.board.two_player import GameState

FRAME_SECONDS = 1 / 40
FRAMES_PER_DROP = 6
MAX_LAG_PLIES = 2


class DropAnimation:
    def __init__(self, game: GameState[Any]) -> None:
        """Start with the existing pieces of `game` at rest."""
        self.game = game
        self._frame_index = FRAMES_PER_DROP * len(game.moves)

    @property
    def is_running(self) -> bool:
        return self.game.environment.has_gravity and self._frame_index < FRAMES_PER_DROP * len(
            self.game.moves
        )

    def advance_frame(self) -> None:
        self._frame_index = self._get_clamped_frame_index() + self.is_running

    def get_current_frame(self) -> tuple[GameState[Any], float]:
        """Return the game up to the displayed ply, and the completed fraction of the last piece's
        drop.
        """
        if not self.is_running:
            return self.game, 1.0
        landed_count, drop_frame_index = divmod(self._get_clamped_frame_index(), FRAMES_PER_DROP)
        return self.game.copy_at_ply(landed_count + 1), drop_frame_index / FRAMES_PER_DROP

    def _get_clamped_frame_index(self) -> int:
        """Return the frame index, advanced so that the display lags by at most `MAX_LAG_PLIES`."""
        return max(self._frame_index, FRAMES_PER_DROP * (len(self.game.moves) - MAX_LAG_PLIES))
