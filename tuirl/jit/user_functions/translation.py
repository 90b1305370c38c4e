"""Translation of a plain Python function, and of all that it references, to what numba accepts."""

import hashlib
import linecache
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numba
import numpy as np

from tuirl.jit.user_functions.rewriting import rewrite_function

LIBRARY_PACKAGES = sys.stdlib_module_names | {"numpy", "scipy", "numba"}
MAX_TUPLE_ELEMENTS = 64
"""A table with more numbers becomes an array, which compiles and runs faster than a tuple."""


def _has_any(values: Iterable[object]) -> bool:
    for value in values:  # noqa: SIM110 - numba lacks `any`
        if value:
            return True
    return False


def _has_all(values: Iterable[object]) -> bool:
    for value in values:  # noqa: SIM110 - numba lacks `all`
        if not value:
            return False
    return True


def _reverse(values: Iterable[object]) -> list[object]:
    items = list(values)
    items.reverse()
    return items


BUILTIN_SUBSTITUTES = {
    "any": _has_any,
    "all": _has_all,
    "reversed": _reverse,
    "bool": np.bool,
    "int": np.int64,
    "float": np.float64,
}
"""numba lacks the functions, and accepts only numpy's types as a `dtype` or to convert a bool."""


def translate_function(function: Callable[..., Any]) -> tuple[Any, str]:
    """Return a bounds-checked numba copy of `function`, and a digest of its code and constants.

    Lists and dicts become tuples or arrays, and a class becomes a module of its used attributes.
    """
    translator = _Translator()
    translated = translator.translate(function)
    return translated, translator.finish()


class _Translator:
    def __init__(self) -> None:
        self._digest = hashlib.sha256(Path(__file__).read_bytes())
        self._functions: dict[object, tuple[int, Any]] = {}
        self._copies: list[FunctionType] = []
        self._namespaces: dict[int, tuple[object, ModuleType]] = {}
        self._paths_by_name: dict[str, str] = {}
        """For each global or attribute name in the translated code, a file that uses it."""

    def finish(self) -> str:
        """Fill the namespaces, add the digest to each function's name, and return the digest.

        Machine code from the disk cache is linked by name, so different code needs different names.
        """
        while missing := [
            (owner, module, name)
            for owner, module in self._namespaces.values()
            for name in self._paths_by_name
            if name not in vars(module) and not hasattr((), name) and hasattr(owner, name)
        ]:
            for owner, module, name in missing:
                setattr(module, name, self._translate_named(name, getattr(owner, name)))
        digest = self._digest.hexdigest()[:32]
        for index, function in enumerate(self._copies):
            function.__qualname__ += f"_{index}_{digest}"
        return digest

    def translate(self, value: Any) -> Any:
        value = getattr(value, "py_func", value)
        if isinstance(value, FunctionType) and not _is_library(value.__module__):
            return self._translate_function(value)
        if isinstance(value, MethodType) and isinstance(value.__func__, FunctionType):
            return self._translate_function(value)
        if _is_user_namespace(value):
            _, module = self._namespaces.setdefault(id(value), (value, ModuleType(__name__)))
            self._record("namespace", [*self._namespaces].index(id(value)))
            return module
        if type(value) in (list, tuple, range, set, frozenset):
            value = _freeze_table(value)
        self._record_constant(value)
        return value

    def _translate_named(self, name: str, value: object) -> Any:
        self._record(name)
        if isinstance(value, dict) and _is_lookup_table(value, name, self._paths_by_name[name]):
            filler = next(iter(value.values()))
            value = [value.get(key, filler) for key in range(max(value) + 1)]
        return self.translate(value)

    def _record_constant(self, value: object) -> None:
        if isinstance(value, tuple):
            self._record(type(value).__name__, getattr(value, "_fields", ()), len(value))
            for item in value:
                self._record_constant(item)
        elif isinstance(value, np.ndarray):
            self._record(value.dtype, value.shape, value.strides, value.tobytes())
        elif isinstance(value, CodeType):
            self._record(value.co_code, value.co_names, value.co_argcount, value.co_exceptiontable)
            self._record_constant(value.co_consts)
        elif callable(value) and _is_library(getattr(value, "__module__", None) or ""):
            self._record(value.__module__, getattr(value, "__name__", value))
        else:
            self._record(value)

    def _record(self, *parts: object) -> None:
        self._digest.update(repr(parts).encode())

    def _translate_function(self, original: Any) -> Any:
        if original in self._functions:
            index, dispatcher = self._functions[original]
            self._record("function", index)
            return dispatcher
        function = rewrite_function(getattr(original, "__func__", original))
        code = function.__code__
        self._record_constant(code)
        # numba imports the module of this name when it loads cached code.
        namespace: dict[str, Any] = {"__name__": __name__}
        cells = tuple(CellType() for _ in code.co_freevars)
        defaults = tuple(map(self.translate, function.__defaults__ or ())) or None
        copied = FunctionType(code, namespace, argdefs=defaults, closure=cells)
        # Inlining removes most reference counting, which makes Othello 4.5 times as fast.
        dispatcher = numba.njit(copied, boundscheck=True, no_cpython_wrapper=True, forceinline=True)
        names = dict.fromkeys(_iter_names(code), code.co_filename)
        self._paths_by_name |= names
        self._copies.append(copied)
        receiver = CellType()
        if isinstance(original, MethodType):
            dispatcher = _bind_receiver(dispatcher, receiver)
            self._copies.append(dispatcher.py_func)
        self._functions[original] = len(self._functions), dispatcher
        if isinstance(original, MethodType):
            receiver.cell_contents = self.translate(original.__self__)
        visible = BUILTIN_SUBSTITUTES | function.__globals__
        for name in filter(visible.__contains__, names):
            namespace[name] = self._translate_named(name, visible[name])
        for cell, original_cell in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = self.translate(original_cell.cell_contents)
        return dispatcher


def _bind_receiver(method: Any, receiver_cell: CellType) -> Any:
    """Return a numba function that calls `method` with the contents of `receiver_cell` first."""
    receiver = None

    def call_method(*arguments: Any) -> Any:
        return method(receiver, *arguments)

    closure = CellType(method), receiver_cell
    bound = FunctionType(call_method.__code__, globals(), closure=closure)
    return numba.njit(bound, no_cpython_wrapper=True)


def _iter_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_names(constant)


def _is_library(module_name: str) -> bool:
    is_user_file = module_name == "__main__" or module_name.endswith(".py")
    return not is_user_file and module_name.partition(".")[0] in LIBRARY_PACKAGES


def _is_user_namespace(value: object) -> bool:
    """Return whether `value` is a user's module, class or fieldless instance."""
    if isinstance(value, ModuleType):
        return not _is_library(value.__name__)
    owner = value if isinstance(value, type) else type(value)
    if _is_library(owner.__module__) or issubclass(owner, BaseException | int):
        return False
    return not getattr(owner, "_fields", ()) and (owner is value or isinstance(value, tuple))


def _is_lookup_table(table: dict[Any, Any], name: str, path: str) -> bool:
    """Return whether a list can replace `table`, which the file at `path` calls `name`."""
    if not (table and all(type(key) is int and 0 <= key < MAX_TUPLE_ELEMENTS for key in table)):
        return False
    uses = re.findall(rf"\b{name}\b *(.?)", "".join(linecache.getlines(path)))
    return bool(uses) and set(uses) <= set("[=:") and uses.count("[") == len(uses) - 1


def _freeze_table(table: Any) -> Any:
    """Return nested sequences as tuples or arrays that numba can index with a variable."""
    if not isinstance(table, list | tuple | range | set | frozenset):
        return table
    rows = [*table]
    if (array := _create_numeric_array(rows)) is not None:
        return array if not 0 < array.size <= MAX_TUPLE_ELEMENTS else _create_tuples(rows)
    arrays = [_create_numeric_array(row) for row in rows if isinstance(row, list | tuple | range)]
    filled = [array for array in arrays if array is not None and len(array)]
    is_ragged = len(arrays) == len(rows) and all(array is not None for array in arrays)
    if is_ragged and len({(array.dtype, array.shape[1:]) for array in filled}) == 1:
        return tuple(
            array if array is not None and len(array) else filled[0][:0] for array in arrays
        )
    return tuple(map(_freeze_table, rows))


def _create_numeric_array(rows: Any) -> Any:
    try:
        array = np.array(rows)
    except ValueError:  # The rows differ in length.
        return None
    return array if array.dtype.kind in "bif" else None


def _create_tuples(value: Any) -> Any:
    return tuple(map(_create_tuples, value)) if isinstance(value, list | tuple | range) else value
