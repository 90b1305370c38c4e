"""Decorators for code that runs both as plain Python and compiled by numba.

The UI calls a jitable function directly, so a first move never waits for compilation. Training
calls the same function from a compiled kernel. The results are identical provided that the code
uses only float64, `math` and integers below 2**63, and allocates no arrays.
"""

from collections.abc import Callable
from typing import Any, cast

lazy from tuirl.jit.compiler import compile_kernel

_pending_jitables: list[Callable[..., Any]] = []


def jitable[F: Callable[..., Any]](function: F) -> F:
    """Make `function`, which may be a NamedTuple method, callable from compiled kernels."""
    vars(function)["is_jitable"] = True
    _pending_jitables.append(function)
    return function


class kernel[**P, R]:  # noqa: N801 - named as a decorator
    """Marks a compilation entry point.

    `run(compiled=True)(...)` is fast; `compiled=False` starts at once.
    """

    def __init__(self, function: Callable[P, R]) -> None:
        self.function = function

    def __call__(self, *, compiled: bool) -> Callable[P, R]:
        if not compiled:
            return self.function
        return compile_kernel(self.function, _pending_jitables)

    def specialize(self, *arguments: P.args, **keywords: P.kwargs) -> Callable[P, R]:
        """Return the compiled kernel for arguments of exactly the types of `arguments`.

        Its calls skip type inference, which takes about 50 µs for nested tuples, and check nothing.
        """
        compiled_kernel = cast(Any, self(compiled=True))
        return cast(Callable[P, R], compiled_kernel.specialize(*arguments, **keywords))
