"""The `Game` that stands for every user's game in kernels, which therefore compile only once."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tuirl.array_types import Array, Ints
from tuirl.environments.board.game import Game
from tuirl.environments.board.user.declaration import Declaration
from tuirl.environments.board.user.dispatch import (
    APPLY_ACTION,
    GET_RESULT,
    IS_LEGAL,
    LIST_LEGAL_ACTIONS,
    WRITE_FEATURES,
)
from tuirl.environments.board.user.interpreter import RulesError
from tuirl.jit.decorators import jitable
from tuirl.jit.native_calls import FAILED, call_native

MAX_FEATURE_VALUE = 255
"""The default features treat all larger elements of a state as this value."""


@dataclass
class RulesMetadata:
    """The properties of `UserRules`, some of which are derived by running the rules."""

    declaration: Declaration
    feature_sizes: Ints
    action_symmetries: Ints


METADATA: dict[int, RulesMetadata] = {}
"""By `UserRules.python_address`."""


class UserRules(Game):
    """Calls the function of dispatch.py by address. A state ends with the ply."""

    address: int
    """The address of the compiled function, or `python_address` if it is not compiled."""
    python_address: int
    has_custom_features: bool

    @classmethod
    def create(cls, declaration: Declaration, python_address: int) -> Self:
        """Return uncompiled rules, whose metadata has no features and no symmetries yet."""
        identity = np.arange(declaration.action_count)[None]
        METADATA[python_address] = RulesMetadata(declaration, np.zeros(0, np.int64), identity)
        return cls(python_address, python_address, declaration.feature_sizes is not None)

    def __reduce__(self) -> Any:
        raise TypeError("addresses are valid in one process; pickle the environment instead")

    def __deepcopy__(self, _: object) -> Self:
        return self

    @property
    def metadata(self) -> RulesMetadata:
        return METADATA[self.python_address]

    @property
    def action_count(self) -> int:
        return self.metadata.declaration.action_count

    @property
    def max_length(self) -> int:
        return self.metadata.declaration.max_length

    @property
    def shape(self) -> tuple[int, int] | None:  # type: ignore[override]
        return self.metadata.declaration.shape

    @property
    def is_native(self) -> bool:  # type: ignore[override]
        return self.address != self.python_address

    @property
    def feature_sizes(self) -> Ints:
        return self.metadata.feature_sizes

    @property
    def action_symmetries(self) -> Ints:
        return self.metadata.action_symmetries

    def create_initial_state(self) -> Ints:
        return np.append(self.metadata.declaration.initial_state, 0)

    @jitable
    def run_operation(
        self, operation: int, state: Ints, player: int, action: int, output: Array
    ) -> float:
        """Run `operation`. If it fails, repeat it in Python, which can name the line."""
        value = call_native(self.address, operation, state, player, action, output)
        if value == FAILED:
            value = call_native(self.python_address, operation, state, player, action, output)
            if value == FAILED:
                raise RulesError
        return value

    @jitable
    def is_legal(self, state: Ints, player: int, action: int) -> bool:
        return self.run_operation(IS_LEGAL, state, player, action, state) != 0

    @jitable
    def list_legal_actions(self, state: Ints, player: int, actions: Ints) -> int:
        return int(self.run_operation(LIST_LEGAL_ACTIONS, state, player, 0, actions))

    @jitable
    def apply_action(self, state: Ints, player: int, action: int) -> None:
        self.run_operation(APPLY_ACTION, state, player, action, state)

    @jitable
    def get_result(self, state: Ints, player: int) -> float:
        return self.run_operation(GET_RESULT, state, player, 0, state)

    @jitable
    def write_features(self, state: Ints, player: int, features: Array) -> None:
        """Write the user's features, or else those of `Game` for the state without its ply."""
        if self.has_custom_features:
            self.run_operation(WRITE_FEATURES, state, player, 0, features)
            return
        ply_index = len(state) - 1
        for index in range(ply_index):
            features[index] = max(0, 2 * min(state[index], MAX_FEATURE_VALUE) - player)
        features[ply_index] = player + 2 * ((state[ply_index] + player) % 2)
