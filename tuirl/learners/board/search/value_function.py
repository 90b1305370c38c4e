"""The interfaces that search and rating require of a game and of a learned value function.

Compiled kernels call these methods, so an implementation is a named tuple whose methods are
`@jitable`, except for its properties and the two methods that copy parameters.

Values are logits: tanh(logit) is the expected result, from -1 (loss) to 1 (win). Players alternate,
so the player to move after `ply` moves is `ply % 2`.
"""

import math
from typing import Protocol

from tuirl.array_types import Array, Floats

MAX_LOGIT = 500.0
"""The bound on learned logits. A greater value is a proven win."""
WIN_LOGIT = 1000.0
"""The logit of a win, from which the ply is subtracted so that earlier wins rank higher."""
MASKED_LOGIT = -math.inf
"""The logit of a move that is illegal or pruned."""


class ReversibleGameState(Protocol):
    """A mutable position. Each `ply` argument is the number of moves that precede the move."""

    @property
    def action_count(self) -> int: ...

    @property
    def max_game_length(self) -> int: ...

    def reset(self) -> None:
        """Restore the initial position."""

    def apply_action(self, ply: int, action: int) -> None:
        """Play the legal `action`."""

    def undo_action(self, ply: int) -> None:
        """Revert the latest `apply_action`, which had the same `ply`."""

    def get_hash(self, ply: int) -> int:
        """Return a 64-bit hash of the current position, for the transposition table."""

    def is_last_ply(self, ply: int) -> bool:
        """Return whether every move ends the game. False is always safe."""

    def find_immediate_win(self, ply: int) -> int:
        """Return a move that wins immediately, or -1. Returning -1 is always safe."""

    def find_forced_move(self, ply: int) -> int:
        """Return a move whose alternatives all lose next turn, or -1, which is always safe."""


class ValueFunction(ReversibleGameState, Protocol):
    """Parameters that threads share, and one thread-local position.

    It owns the position so that `apply_action` and `undo_action` can update its features
    incrementally.
    """

    @property
    def depth_cost_per_logit(self) -> float:
        """The additional search depth that a move consumes per unit of logit below the best."""

    def evaluate_moves(self, ply: int, logits: Floats, prior_margin: float) -> float:
        """Write each move's logit for the player to move to `logits`, and return the maximum.

        A move that ends the game gets its exact logit. A move whose prior is more than
        `prior_margin` below the best may be masked. In a terminal position, mask every move and
        return the exact logit for the player to move.
        """

    def apply_policy(self, ply: int, logits: Floats) -> None:
        """Optionally rerank the `logits` from `evaluate_moves`, preserving their maximum."""

    def evaluate_position(self, player_index: int) -> float:
        """Return the logit of the current position for `player_index`, who moved last."""

    def update(self, player_index: int, error: float, step_size: float) -> None:
        """Train on the position of the preceding `evaluate_position`; `error` is target − value."""

    def copy_parameters(self) -> Array:
        """Return a copy of the learned parameters."""

    def load_parameters(self, parameters: Array) -> None:
        """Overwrite the shared parameters with `parameters`, a result of `copy_parameters`."""
