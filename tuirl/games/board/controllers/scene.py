"""The view model that a two-player controller passes to its view."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tuirl.environments.board.two_player import GameState

MAX_VALUE_LABELS = 16


@dataclass(frozen=True)
class BoardViewModel:
    game: GameState[Any]
    primary_player_index: int = 0
    """The index of the human or the watched agent, whose pieces have the same style for either
    index.
    """
    cursor: int | None = None
    """The move under the cursor."""
    is_waiting: bool = False
    """Whether the cursor's owner is waiting for the opponent's move."""
    values: Mapping[int, float] = field(default_factory=dict)
    """The value to display for each move."""
    markers: Mapping[int, str] = field(default_factory=dict)
    """A marker for each of some legal moves. One that does not fit shows its first character."""
    drop_fraction: float = 1.0
    """The completed fraction of the last piece's drop, on a board with gravity."""
    cursor_side: int = 0
    """The side in whose colour the cursor is drawn."""

    def get_side(self, player_index: int) -> int:
        """Return 0 if `player_index` is the primary player, and 1 otherwise."""
        return int(player_index != self.primary_player_index)

    def list_labelled_moves(self) -> list[int]:
        """Return the legal moves to label: marked ones, the cursor's, and the `MAX_VALUE_LABELS`
        best.

        The limit keeps the pieces visible among the labels.
        """
        ranked_moves = sorted(self.values, key=lambda move: -self.values[move])
        if len(ranked_moves) > MAX_VALUE_LABELS:
            ranked_moves = [
                move
                for move in ranked_moves
                if self.values[move] > self.values[ranked_moves[MAX_VALUE_LABELS]]
            ]
        return [
            move
            for move in self.game.get_legal_actions()
            if move in (*ranked_moves, *self.markers, self.cursor)
        ]

    def format_label(self, move: int, width: int) -> tuple[str, str] | None:
        """Return the marker or value of `move` in at most `width` columns, and its style."""
        marker, value = self.markers.get(move, ""), self.values.get(move)
        if len(marker) > 1:
            return (marker if len(marker) <= width else marker[0]), "bold reverse $text-warning"
        if value is None:
            return (marker, "bold $text-warning") if marker else None
        text = f"{value:.2f}" if width >= 6 else f"{min(value, 0.99):.2f}"[1:]
        text = text if width >= 3 else text[1]
        if marker:
            return (marker + text if width > len(text) else marker), "bold $text-warning"
        colour = "$text-success" if value > 0.55 else "$text-error" if value < 0.45 else "$text"
        all_values = self.values.values()
        is_best = value == max(all_values) > min(all_values)
        return text, f"{colour} bold underline" if is_best else colour
