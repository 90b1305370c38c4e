"""One function that runs and checks any rule of a user's game, in Python or compiled.

Its state is the user's followed by the ply, which the user's methods do not see. The ply gives the
player to move, and distinguishes repetitions of a state.
"""

from collections.abc import Callable, Mapping
from typing import Any

from tuirl.array_types import Array, Ints
from tuirl.environments.board.game import DRAW, LOSS, UNDECIDED, WIN
from tuirl.environments.board.user.declaration import Declaration
from tuirl.jit.native_calls import NativeFunction

IS_LEGAL, LIST_LEGAL_ACTIONS, APPLY_ACTION, GET_RESULT, WRITE_FEATURES = range(5)
GET_DECLARED_RESULT = 5
"""Like GET_RESULT, but without the draw that ends a game at `max_length`."""


class ContractError(Exception):
    """A method broke the contract of `Game`. The arguments are the method's name and the cause.

    In the cause, `{value}` stands for the method's return value.
    """


def create_dispatcher(
    declaration: Declaration, methods: Mapping[str, Callable[..., Any]]
) -> NativeFunction:
    is_legal, apply_action = methods["is_legal"], methods["apply_action"]
    get_result = methods["get_result"]
    action_count, max_length = declaration.action_count, declaration.max_length
    ply_index = len(declaration.initial_state)

    def filter_actions(state: Ints, player: int, actions: Ints) -> int:
        count = 0
        for action in range(action_count):
            if is_legal(state, player, action):
                actions[count] = action
                count += 1
        return count

    def write_no_features(state: Ints, player: int, features: Ints) -> None:
        pass

    list_legal_actions = methods.get("list_legal_actions", filter_actions)
    write_features = methods.get("write_features", write_no_features)

    def dispatch(operation: int, full_state: Ints, player: int, action: int, output: Array) -> Any:
        state, ply = full_state[:ply_index], int(full_state[ply_index])
        next_player = ply % 2
        if operation == IS_LEGAL:
            return 1.0 if is_legal(state, next_player, action) else 0.0
        if operation == LIST_LEGAL_ACTIONS:
            count = list_legal_actions(state, next_player, output)
            if count is None or not 0 <= count <= action_count:
                raise ContractError("list_legal_actions", "must return a count, not {value}")
            for index in range(count):
                if not (output[index - 1] if index else -1) < output[index] < action_count:
                    raise ContractError(
                        "list_legal_actions", "must list actions in ascending order"
                    )
            is_stuck = count == 0 and ply < max_length
            if is_stuck and (ply == 0 or get_result(state, 1 - next_player) == UNDECIDED):
                raise ContractError("is_legal", "allows no legal action, but the game is not over")
            return float(count)
        if operation == APPLY_ACTION:
            next_state = state.copy()  # A failure must leave `state` as it was.
            apply_action(next_state, next_player, action)
            all_bits = 0
            for index in range(ply_index):
                all_bits |= next_state[index]
            if all_bits < 0:
                raise ContractError("apply_action", "makes an element of the state negative")
            for index in range(ply_index):
                state[index] = next_state[index]
            full_state[ply_index] = ply + 1
            return 0.0
        if operation == WRITE_FEATURES:
            for index in range(len(output)):
                output[index] = 0
            write_features(state, player, output)
            for index in range(len(output)):
                if output[index] < 0:
                    raise ContractError("write_features", "writes a negative feature")
            return 0.0
        result = get_result(state, 1 - next_player)
        if result == UNDECIDED:
            return DRAW if ply >= max_length and operation == GET_RESULT else UNDECIDED
        if result != WIN and result != DRAW and result != LOSS:
            raise ContractError("get_result", "must return 1, 0.5, 0 or -1, not {value}")
        return float(result)

    return dispatch
