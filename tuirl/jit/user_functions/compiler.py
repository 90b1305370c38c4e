"""Compilation of a plain Python function to a native function; see native_calls.py."""

import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.core.ccallback import CFunc
from numba.core.errors import NumbaWarning
from numba.extending import intrinsic

from tuirl.jit.kernel_cache import KernelCache
from tuirl.jit.native_calls import FAILED, NativeFunction
from tuirl.jit.user_functions.translation import translate_function

ARGUMENT_TYPES = (types.int64,) * 8
MAX_CAUSE_LENGTH = 160

_compiled_functions: dict[str, Any] = {}
"""By digest, each compiled function, which must stay alive for its address to be valid."""


class CompilationError(Exception):
    def __init__(self, cause: str, locations: list[tuple[str, int]]) -> None:
        super().__init__(cause)
        self.locations = locations
        """The path and line number of each call that leads to the error, innermost first."""


class _DigestCache(KernelCache):
    def __init__(self, function: Any, digest: str) -> None:
        super().__init__(function)
        self.digest = digest

    def save_overload(self, signature: Any, compiled: Any) -> None:
        super().save_overload(ARGUMENT_TYPES, compiled)

    def _get_cache_path(self, signature: Any, context: Any) -> Path:
        path = super()._get_cache_path(ARGUMENT_TYPES, context)
        return path.with_stem(f"{path.stem}-{self.digest}")


@intrinsic  # type: ignore[untyped-decorator]
def _cast_to_pointer(typing_context: Any, address: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(types.voidptr))

    return types.voidptr(address), generate_code


def compile_native_function(function: NativeFunction) -> int:
    """Return the address of `function` compiled with bounds checks, or raise `CompilationError`.

    The compiled function returns FAILED instead of raising an exception.
    """
    try:
        translated, digest = translate_function(function)
        if digest not in _compiled_functions:
            wrapper = _create_wrapper(translated)
            wrapper.__qualname__ += f"_{digest}"
            compiled = CFunc(wrapper, (ARGUMENT_TYPES, types.float64), locals={}, options={})
            compiled._cache = _DigestCache(wrapper, digest)
            with warnings.catch_warnings(action="ignore", category=NumbaWarning):
                compiled.compile()
            _compiled_functions[digest] = compiled
    except Exception as error:  # Unsupported code raises many types of exception.
        raise _create_compilation_error(error) from error
    return int(_compiled_functions[digest].address)


def _create_wrapper(function: Any) -> Any:
    def call_user_function(
        operation: int,
        state_address: int,
        state_length: int,
        player: int,
        action: int,
        output_address: int,
        output_length: int,
        item_size: int,
    ) -> Any:
        state = numba.carray(_cast_to_pointer(state_address), state_length, np.int64)
        output = numba.carray(_cast_to_pointer(output_address), output_length, np.int64)
        if item_size == 2:
            output = np.zeros(output_length, np.int64)
        try:
            value = function(operation, state, player, action, output)
        except Exception:
            return FAILED
        if item_size == 2:
            narrow_output = numba.carray(_cast_to_pointer(output_address), output_length, np.int16)
            for index in range(output_length):
                narrow_output[index] = output[index]
        return value

    return call_user_function


def _create_compilation_error(error: Exception) -> CompilationError:
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    locations = [
        (path or other_path, int(line or other_line))
        for path, line, other_path, other_line in re.findall(
            r'File "(.+?)", line (\d+)| (?:at|from) (.+?) \((\d+)\)$', text, re.M
        )
    ]
    return CompilationError(_summarize_error(text.splitlines()) or type(error).__name__, locations)


def _summarize_error(lines: Iterable[str]) -> str:
    """Return the first line of numba's message that names a cause."""
    text = "\n".join(line for line in lines if line.strip() and not line.startswith("Failed in "))
    if match := re.match(r"No implementation of .*\n *>>> (.*)", text):
        text = f"numba does not support {match[1]}"
    elif match := re.match(r"Untyped global name '(.+?)'.*?(?:<class '(.+?)'>|$)", text, re.M):
        is_value = match[2] not in (None, "type", "function", "builtin_function_or_method")
        text = f"numba does not support {match[1]}" + f", a {match[2]}" * is_value
    cause = text.partition("\n")[0].partition(" Raised from ")[0].strip()
    return cause if len(cause) <= MAX_CAUSE_LENGTH else f"{cause[: MAX_CAUSE_LENGTH - 1]}…"
