"""`Game`: the rules of a two-player game, written once for both Python and compiled kernels."""

from typing import ClassVar, Final

import numpy as np

from tuirl.array_types import Array, Ints
from tuirl.jit.decorators import jitable
from tuirl.jit.records import ExtensibleNamedTuple

LOSS: Final = 0.0
DRAW: Final = 0.5
WIN: Final = 1.0
UNDECIDED: Final = -1.0


class Game(ExtensibleNamedTuple):
    """Deterministic rules with perfect information. Players 0 and 1 alternate; a pass is an action.

    A state is a vector of small non-negative int64 values. Kernels call the `@jitable` methods; the
    properties are available only in Python. A user's subclass may have class attributes and static
    methods instead; see docs/reference/own-games.md.
    """

    shape: ClassVar[tuple[int, int] | None] = None
    """The rows and columns of a board whose cells begin the state. A cell holds 0 if it is empty,
    and otherwise 1 + its owner's index.
    """
    is_vectorized: ClassVar[bool] = False
    """Whether, in Python, `state` may have a second axis that holds a batch, and the `action` of
    `is_legal` may instead be an array.
    """
    is_native: ClassVar[bool] = False
    """Whether the methods call compiled code, so that a loop over them is worth compiling."""

    @property
    def action_count(self) -> int:
        """The number of distinct actions, which are indexed from 0."""
        raise NotImplementedError

    @property
    def max_length(self) -> int:
        """The maximum number of plies in a game."""
        raise NotImplementedError

    def create_initial_state(self) -> Ints:
        raise NotImplementedError

    def is_legal(self, state: Ints, player: int, action: int) -> bool:
        """Return whether `player` may play `action` in `state`, which is not terminal."""
        raise NotImplementedError

    def apply_action(self, state: Ints, player: int, action: int) -> None:
        """Modify `state` by the legal `action` of `player`."""
        raise NotImplementedError

    def get_result(self, state: Ints, player: int) -> float:
        """Return WIN, DRAW or LOSS for `player`, who has just moved, or else UNDECIDED."""
        raise NotImplementedError

    @jitable
    def list_legal_actions(self, state: Ints, player: int, actions: Ints) -> int:
        """Write the legal actions in ascending order to `actions`, and return their count.

        `actions` has `action_count` elements.
        """
        count = 0
        for action in range(len(actions)):
            if self.is_legal(state, player, action):
                actions[count] = action
                count += 1
        return count

    @property
    def feature_sizes(self) -> Ints:
        """For each feature, the number of values that it can take, including 0."""
        raise NotImplementedError

    @jitable
    def write_features(self, state: Ints, player: int, features: Array) -> None:
        """Describe `state` from the perspective of `player`, as one integer for each feature.

        A network learns a row of weights for each non-zero value of each feature. By default, there
        is a feature for each element of `state`, with separate values for each player, and one for
        `player`.
        """
        for index in range(len(state)):
            features[index] = max(0, 2 * state[index] - player)
        features[len(state)] = player

    @property
    def action_symmetries(self) -> Ints:
        """The permutations of the actions that map every game to an equivalent one, one per row."""
        return np.arange(self.action_count)[None]
