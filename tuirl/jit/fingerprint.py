"""The cache key of a kernel: a digest of its code and of every function and constant that
it uses.
"""

import hashlib
import inspect
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np


def compute_fingerprint(kernel: FunctionType, classes: list[type], *context: object) -> str:
    digest, visited_ids = hashlib.sha256(repr(context).encode()), set[int]()
    for source_path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source_path.read_bytes())
    for part in (*_walk_function(kernel, visited_ids), *_walk_value(tuple(classes), visited_ids)):
        digest.update(repr(part).encode())
    return digest.hexdigest()[:32]


def _walk_function(function: FunctionType, visited_ids: set[int]) -> Iterator[object]:
    yield function.__module__, function.__qualname__
    yield from _walk_code(function.__code__, function.__globals__, visited_ids)
    cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
    yield from _walk_value((function.__defaults__, cells), visited_ids)


def _walk_code(
    code: CodeType, namespace: dict[str, Any], visited_ids: set[int]
) -> Iterator[object]:
    yield code.co_code, code.co_names, code.co_argcount
    for constant in code.co_consts:
        is_code = isinstance(constant, CodeType)
        yield from (
            _walk_code(constant, namespace, visited_ids)
            if is_code
            else _walk_value(constant, visited_ids)
        )
    for referenced in (namespace[name] for name in code.co_names if name in namespace):
        if isinstance(referenced, ModuleType) and _is_tuirl_module(referenced.__name__):
            referenced = tuple(vars(referenced).get(name) for name in code.co_names)
        yield from _walk_value(referenced, visited_ids)


def _walk_value(value: Any, visited_ids: set[int]) -> Iterator[object]:
    if isinstance(value, tuple):
        yield len(value)
        for item in value:
            yield from _walk_value(item, visited_ids)
        if type(value) is not tuple:
            yield from _walk_value(type(value), visited_ids)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif not callable(value):
        yield value
    else:
        yield getattr(value, "__module__", ""), getattr(value, "__name__", "")
        if id(value) not in visited_ids:
            visited_ids.add(id(value))
            yield from _walk_callable(value, visited_ids)


def _walk_callable(value: Any, visited_ids: set[int]) -> Iterator[object]:
    if _is_jitable(value):
        yield from _walk_function(value, visited_ids)
    elif isinstance(value, type) and issubclass(value, tuple):
        yield getattr(value, "_fields", ()), getattr(value, "_field_defaults", {})
        for name, method in inspect.getmembers(value, _is_jitable):
            yield name
            yield from _walk_value(method, visited_ids)
    elif (module := inspect.getmodule(value)) and _is_tuirl_module(module.__name__):
        yield inspect.getsource(module)


def _is_jitable(value: object) -> bool:
    return hasattr(value, "is_jitable")


def _is_tuirl_module(module_name: str) -> bool:
    return module_name.startswith("tuirl.")
