"""Compilation of kernels and jitable functions.

Only `tuirl.jit` imports numba, which loads slowly.
"""

import threading
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.core.boxing import unbox_numpy_random_generator
from numba.core.pythonapi import _unboxers

from tuirl.jit import lowering, vector_lowering  # noqa: F401 - they register with numba
from tuirl.jit.jitable_calls import register_jitable
from tuirl.jit.kernel_cache import KernelCache

# Jitable functions allocate nothing, so disable reference counting, which would dominate their
# cost.
NJIT_OPTIONS = {"_nrt": False, "error_model": "numpy"}

_lock = threading.Lock()
_classes_by_name: dict[str, type] = {}
"""Every tuple class passed to a kernel, by unique name."""


class CompiledKernel:
    """Compiles on the first call with each signature, or loads the code from the disk cache."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.dispatcher = numba.njit(nogil=True, **NJIT_OPTIONS)(function)
        self.dispatcher._cache = KernelCache(function)

    def __call__(self, *arguments: Any) -> Any:
        _ensure_unique_class_names(arguments)
        return self.dispatcher(*arguments)

    def specialize(self, *arguments: Any) -> Any:
        """Return the entry point of the code compiled for the types of `arguments`."""
        _ensure_unique_class_names(arguments)
        return self.dispatcher.compile(tuple(map(self.dispatcher.typeof_pyval, arguments)))


_get_compiled_kernel = cache(CompiledKernel)


def compile_kernel[F: Callable[..., Any]](
    function: F, pending_jitables: list[Callable[..., Any]]
) -> F:
    """Return the compiled `function`, after registering and removing all of `pending_jitables`."""
    with _lock:
        while pending_jitables:
            register_jitable(pending_jitables.pop())
        return cast(F, _get_compiled_kernel(function))


def _ensure_unique_class_names(values: Iterable[object]) -> None:
    """Rename tuple classes in `values` whose names collide, since numba identifies a class
    by name.
    """
    for value in values:
        if isinstance(value, tuple):
            cls = type(value)
            if _classes_by_name.get(cls.__name__) is not cls:
                with _lock:
                    while _classes_by_name.setdefault(cls.__name__, cls) is not cls:
                        cls.__name__ += "_"
            _ensure_unique_class_names(value)


def _unbox_borrowed_generator(numba_type: Any, generator: Any, unbox_context: Any) -> Any:
    """Unbox `generator` and release numba's reference, which would leak without reference
    counting.
    """
    native = unbox_numpy_random_generator(numba_type, generator, unbox_context)
    if not unbox_context.context.enable_nrt:
        meminfo = unbox_context.context.make_helper(
            unbox_context.builder, numba_type, native.value
        ).meminfo
        signature = ir.FunctionType(ir.VoidType(), [meminfo.type])
        release = cgutils.get_or_insert_function(
            unbox_context.builder.module, signature, "NRT_MemInfo_release"
        )
        unbox_context.builder.call(release, [meminfo])
    return native


_unboxers.functions[numba.types.NumPyRandomGeneratorType] = _unbox_borrowed_generator
