"""Runs a user's rules as plain Python, and explains each failure in one line."""

import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from types import FrameType
from typing import Any

import numpy as np

from tuirl.array_types import Array, Ints
from tuirl.environments.board.user import dispatch
from tuirl.environments.board.user.declaration import Declaration
from tuirl.environments.board.user.dispatch import ContractError
from tuirl.errors import TuirlError, truncate_text
from tuirl.formatting import sanitize_text
from tuirl.jit.native_calls import create_callback
from tuirl.user_code.watchdog import CallTimeout, monitor_calls

CALL_TIMEOUT_SECONDS = 5.0
METHOD_NAMES = {
    dispatch.IS_LEGAL: "is_legal",
    dispatch.LIST_LEGAL_ACTIONS: "is_legal",
    dispatch.WRITE_FEATURES: "write_features",
}
"""By operation, the method to blame for a modified state, if it is not `get_result`."""

_callback_failure = threading.local()


class RulesError(TuirlError):
    """A user's rules failed. A kernel cannot build a message, so it raises this without one."""

    def __init__(self, message: str = "") -> None:
        super().__init__(message or getattr(_callback_failure, "message", ""))


def _record_failure(error: BaseException) -> None:
    _callback_failure.message = str(error) or type(error).__name__


def call_format_action(declaration: Declaration, action: int) -> str:
    """Return the user's name for `action` as one line, or raise `RulesError`."""
    try:
        name = str(declaration.methods["format_action"](int(action)))
    except (Exception, SystemExit, CallTimeout) as error:
        message = declaration.source.describe_exception(error)
        raise RulesError(f"{message} (action {action})") from error
    return sanitize_text(" ".join(name.split()))


class Interpreter:
    def __init__(self, declaration: Declaration) -> None:
        self.declaration = declaration
        self.on_call: Callable[[], None] = lambda: None
        """Called before each operation."""
        self.is_fallback = False
        """Whether only operations that failed in compiled code run here, each with a timeout."""
        # These wrappers check the types of return values, which numba does not pass on.
        checked_methods: dict[str, Callable[..., Any]] = {
            "apply_action": self._apply_action,
            "get_result": self._get_result,
        }
        self._dispatch = dispatch.create_dispatcher(
            declaration, declaration.methods | checked_methods
        )
        self.address = create_callback(self.run_operation, _record_failure)

    def run_operation(
        self, operation: int, state: Ints, player: int, action: int, output: Array
    ) -> float:
        """Run `operation`, one of those in dispatch.py, and raise `RulesError` if it fails."""
        self.on_call()
        state_bytes, action = state.tobytes(), int(action)
        try:
            with monitor_calls(CALL_TIMEOUT_SECONDS) if self.is_fallback else nullcontext():
                value = self._dispatch(operation, state, int(player), action, output)
            if operation != dispatch.APPLY_ACTION and state.tobytes() != state_bytes:
                method_name = METHOD_NAMES.get(operation, "get_result")
                raise ContractError(method_name, "must not modify the state")
        except (Exception, SystemExit, CallTimeout) as error:
            state[:] = np.frombuffer(state_bytes, np.int64)
            if isinstance(error, ContractError):
                method_name, cause = error.args
                raise self.create_error(
                    method_name, cause, operation, state, player, action
                ) from None
            message = self.declaration.source.describe_exception(error)
            raise RulesError(f"{message} {_describe_call(operation, state, action)}") from error
        return value

    def create_error(
        self,
        method_name: str,
        cause: str,
        operation: int,
        state: Ints,
        player: int = 0,
        action: int = 0,
    ) -> RulesError:
        """Return the error for a fault of `method_name`, repeating `operation` to find its line."""
        methods, state = self.declaration.methods, state.copy()
        if method_name == "is_legal" and operation == dispatch.LIST_LEGAL_ACTIONS:
            method_name = "list_legal_actions" if "list_legal_actions" in methods else method_name
        tracer = _LineTracer(methods[method_name])
        sizes = self.declaration.feature_sizes
        is_features = sizes is not None and operation == dispatch.WRITE_FEATURES
        output = np.zeros_like(sizes if is_features else range(self.declaration.action_count))
        call_text, previous_tracer = _describe_call(operation, state, action), sys.gettrace()
        sys.settrace(tracer.trace)
        try:
            with suppress(Exception):
                self._dispatch(operation, state, int(player), action, output)
        finally:
            sys.settrace(previous_tracer)
        value = tracer.value.item() if isinstance(tracer.value, np.generic) else tracer.value
        cause = cause.format(value=" ".join(truncate_text(repr(value)).split()))
        return RulesError(
            self.declaration.source.format_error(
                tracer.line_number, f"{method_name} {cause} {call_text}"
            )
        )

    def _apply_action(self, state: Ints, player: int, action: int) -> None:
        returned = self.declaration.methods["apply_action"](state, player, action)
        if isinstance(returned, np.ndarray | list) and not np.array_equal(returned, state):
            raise ContractError("apply_action", "must modify the state in place, not return one")

    def _get_result(self, state: Ints, player: int) -> Any:
        result = self.declaration.methods["get_result"](state, player)
        if isinstance(result, bool) or not isinstance(result, int | float | np.number):
            raise ContractError("get_result", "must return 1, 0.5, 0 or -1, not {value}")
        return result


class _LineTracer:
    """Records the return value of `method`, and the last line that it runs on a valid state."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self.code = getattr(method, "__code__", None)
        self.line_number = self.code.co_firstlineno if self.code else None
        self.value: Any = None

    def trace(self, frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_code is not self.code:
            return None
        parameters = (frame.f_locals.get(name) for name in frame.f_code.co_varnames[:2])
        state = next((value for value in parameters if isinstance(value, np.ndarray)), None)
        if event == "return":
            self.value = argument
        elif event == "line" and (state is None or (state >= 0).all()):
            self.line_number = frame.f_lineno
        return self.trace


def _describe_call(operation: int, full_state: Ints, action: int) -> str:
    *state, ply = full_state.tolist()
    action_text = f"action {action}, " * (operation in (dispatch.IS_LEGAL, dispatch.APPLY_ACTION))
    return f"({action_text}at ply {ply}, in state {truncate_text(state)})"
