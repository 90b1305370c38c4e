"""Named tuples and array records that work both in plain Python and in compiled code."""

from annotationlib import Format, get_annotations
from collections import namedtuple
from functools import cache
from typing import Any, ClassVar, Self, cast, dataclass_transform

import numpy as np

from tuirl.array_types import Array


@dataclass_transform(frozen_default=True)
class ExtensibleNamedTuple(tuple[Any, ...]):
    """A named tuple whose subclasses can append fields to the inherited ones.

    An annotated name with a value is a class attribute, not a field.
    """

    _fields: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        annotations = get_annotations(cls, format=Format.FORWARDREF)
        new_fields = (name for name in annotations if name not in vars(cls))
        cls._fields = tuple(dict.fromkeys((*cls._fields, *new_fields)))
        tuple_class = namedtuple("plain", cls._fields)  # type: ignore[misc]
        for name in cls._fields:
            setattr(cls, name, getattr(tuple_class, name))

    def __new__(cls, *values: Any) -> Self:
        if len(values) != len(cls._fields):
            raise TypeError(f"{cls.__name__} takes {', '.join(cls._fields)}")
        return tuple.__new__(cls, values)

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)

    def _asdict(self) -> dict[str, Any]:
        """Return the fields as a dict. numba detects a named tuple by this method."""
        return dict(zip(self._fields, self, strict=True))

    def replace_fields(self, **changes: Any) -> Self:
        return type(self)(*(self._asdict() | changes).values())


def view_as_record[T](layout: type[T], array: Array) -> T:
    """Return a view of `array` with the field names of the TypedDict `layout`.

    Field writes modify `array`.
    """
    return cast(T, array.view(_create_record_dtype(cast(type, layout), array.dtype))[0])


@cache
def _create_record_dtype(layout: type, field_dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype([(name, field_dtype) for name in get_annotations(layout)])
