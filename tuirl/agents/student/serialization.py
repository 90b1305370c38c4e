"""Serialisation of a student's attributes to bytes that contain no code.

Numbers and strings are stored directly; any other value is a list that starts with a type tag.
Deserialisation merges into the attributes that `Student.begin` created, which supply all code, such
as the factory of a `defaultdict`.
"""

import inspect
import io
import random
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from tuirl.errors import TuirlError, wrap_exception

SEQUENCE_TYPES: dict[str, Any] = {cls.__name__: cls for cls in (list, tuple, set, frozenset)}
MAPPING_TYPES: dict[str, Any] = {
    cls.__name__: cls for cls in (dict, defaultdict, Counter, OrderedDict)
}
DEFAULT_FACTORIES: dict[str, Any] = {cls.__name__: cls for cls in (int, float, list, set, dict)}


def serialize_student(student: object, injected: Mapping[str, Any], learner_name: str) -> bytes:
    """Serialise the attributes of `student`; those in `injected` are stored as references."""
    serializer, fields = AttributeSerializer(student, injected), {}
    for key, value in vars(student).items():
        try:
            fields[key] = serializer.encode_value(value)
        except (TypeError, ValueError, RecursionError) as error:
            cause = (
                "the value has a circular reference" if isinstance(error, RecursionError) else error
            )
            raise TuirlError(f"{learner_name}: self.{key} cannot be saved: {cause}") from None
    return msgspec.msgpack.encode(fields)


def restore_student(
    student: object, injected: Mapping[str, Any], data: bytes, learner_name: str
) -> None:
    try:
        AttributeSerializer(student, injected).restore_attributes(
            student, msgspec.msgpack.decode(data, type=dict[str, Any])
        )
    except Exception as error:
        raise TuirlError(
            f"the saved tables do not fit {learner_name} ({wrap_exception(error)})"
        ) from error


class AttributeSerializer:
    def __init__(self, student: object, injected: Mapping[str, Any]) -> None:
        self.injected = {**injected, "self": student}
        self.injected_names = {id(value): name for name, value in self.injected.items()}
        mro = type(student).__mro__
        modules = {cls.__module__ for cls in mro if not cls.__module__.startswith("tuirl.")}
        methods = [
            member for cls in mro for member in vars(cls).values() if inspect.isfunction(member)
        ]
        self.allowed_classes: dict[str, Any] = {
            value.__name__: value
            for method in methods
            for value in method.__globals__.values()
            if isinstance(value, type) and value.__module__ in modules - {"builtins"}
        }
        """The classes defined in the student's modules; a save can reference no others."""

    def encode_value(self, value: Any) -> Any:
        value_type = type(value)
        if value is None or value_type in (bool, float, str, bytes):
            return value
        if value_type is int:
            return value if abs(value) < 2**63 else ["int", hex(value)]
        if id(value) in self.injected_names:
            return ["lent", self.injected_names[id(value)]]
        if isinstance(value, np.generic):
            return ["scalar", value.dtype.str, value.item()]
        if isinstance(value, np.ndarray):
            np.save(file := io.BytesIO(), value, allow_pickle=False)
            return ["array", file.getvalue()]
        if value_type in MAPPING_TYPES.values():
            factory = getattr(getattr(value, "default_factory", None), "__name__", "")
            return [
                value_type.__name__,
                factory,
                [[*map(self.encode_value, pair)] for pair in value.items()],
            ]
        if value_type is deque:
            return ["deque", value.maxlen, [*map(self.encode_value, value)]]
        if isinstance(value, tuple) or value_type in SEQUENCE_TYPES.values():
            return ["sequence", value_type.__name__, [*map(self.encode_value, value)]]
        return self._encode_object(value)

    def _encode_object(self, value: Any) -> Any:
        if isinstance(value, np.random.Generator):
            return ["generator", self.encode_value(value.bit_generator.state)]
        if isinstance(value, random.Random):
            return ["random", self.encode_value(value.getstate())]
        if type(value) in self.allowed_classes.values() and hasattr(value, "__dict__"):
            fields = {key: self.encode_value(attribute) for key, attribute in vars(value).items()}
            return ["object", type(value).__name__, fields]
        if callable(value) or inspect.ismodule(value) or isinstance(value, io.IOBase | range):
            return ["fresh"]
        raise TypeError(
            f"type {type(value).__name__} is not supported; use arrays, lists and dicts"
        )

    def restore_attributes(self, target: object, fields: dict[str, Any]) -> object:
        for key, encoded in fields.items():
            vars(target)[key] = self.decode_value(encoded, vars(target).get(key))
        return target

    def decode_value(self, encoded: Any, initial: Any = None) -> Any:
        """Decode `encoded`; `initial` is the corresponding value that `Student.begin` created."""
        match encoded:
            case ["int", digits]:
                return int(digits, 16)
            case ["lent", name]:
                return self.injected[name]
            case ["scalar", value_type, number]:
                return np.array(number, value_type)[()]
            case ["array", data]:
                return _restore_array(initial, np.load(io.BytesIO(data), allow_pickle=False))
            case ["deque", max_length, items]:
                return deque(map(self.decode_value, items), max_length)
            case ["sequence", name, items]:
                return self._decode_sequence(name, items, initial)
            case ["generator", state]:
                generator = initial or np.random.default_rng()
                generator.bit_generator.state = self.decode_value(state)
                return generator
            case ["random", state]:
                (stream := random.Random()).setstate(self.decode_value(state))
                return stream
            case ["object", name, fields]:
                value_type = self.allowed_classes[name]
                return self.restore_attributes(
                    initial if type(initial) is value_type else object.__new__(value_type), fields
                )
            case ["fresh"]:
                return initial
            case [name, factory, pairs]:
                return self._decode_mapping(MAPPING_TYPES[name], factory, pairs, initial)
        return encoded

    def _decode_sequence(self, type_name: str, items: list[Any], initial: Any) -> Any:
        initial_items = dict(enumerate(initial)) if isinstance(initial, list | tuple) else {}
        values = [
            self.decode_value(item, initial_items.get(index)) for index, item in enumerate(items)
        ]
        if type_name in self.allowed_classes:
            return tuple.__new__(self.allowed_classes[type_name], values)
        return SEQUENCE_TYPES.get(type_name, tuple)(values)

    def _decode_mapping(
        self, mapping_type: Any, factory_name: str, pairs: list[Any], initial: Any
    ) -> Any:
        initial_items, mapping = initial if isinstance(initial, dict) else {}, mapping_type()
        if mapping_type is defaultdict:
            mapping.default_factory = getattr(
                initial_items, "default_factory", DEFAULT_FACTORIES.get(factory_name)
            )
        for encoded_key, encoded in pairs:
            key = self.decode_value(encoded_key)
            default_factory = isinstance(encoded, list) and getattr(
                initial_items, "default_factory", None
            )
            mapping[key] = self.decode_value(
                encoded, initial_items[key] if default_factory or key in initial_items else None
            )
        return mapping


def _restore_array(initial: Any, array: Any) -> Any:
    """Copy `array` into `initial` if shape and dtype match, preserving views; else return
    `array`.
    """
    is_writable = isinstance(initial, np.ndarray) and initial.flags.writeable
    if not (is_writable and (initial.shape, initial.dtype) == (array.shape, array.dtype)):
        return array
    initial[...] = array
    return initial
