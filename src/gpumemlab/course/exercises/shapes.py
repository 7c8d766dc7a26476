"""Holds a learner's value to a type annotation, in any form that means the same. True is not 1."""

from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, get_args, get_origin


@dataclass(frozen=True, repr=False)
class Foreign:
    """Stands for a value that is no plain data."""

    description: str

    def __repr__(self) -> str:
        return f"<{self.description}>"


class WrongShape(Exception):
    """Its message says what to change."""


def decode(sent: Any) -> Any:
    """The inverse of `child.plain`."""
    match sent:
        case list():
            return [decode(item) for item in sent]
        case {"mapping": items}:
            return {key: decode(item) for key, item in items.items()}
        case {"blank": _}:
            return ...
        case dict():
            return Foreign(sent["foreign"])
    return sent


def conform(value: Any, shape: Any) -> Any:
    """The value, with its lists and tuples as `shape` has them. Either is accepted for the other."""
    container, parts = get_origin(shape), get_args(shape)
    if container is UnionType:  # always `X | None`
        return None if value is None and NoneType in parts else conform(value, parts[0])
    if container is None and type(value) is shape:
        return value
    if shape is int and isinstance(value, float) and value.is_integer():
        return int(value)
    if container and isinstance(value, list | tuple):
        if container is list or parts[-1] is ...:
            return container(conform(item, parts[0]) for item in value)
        if len(value) == len(parts):
            return tuple(map(conform, value, parts))
        raise WrongShape(f"`{brief(value)}` should have {len(parts)} items, not {len(value)}.")
    raise WrongShape(_advice(value, shape))


def spelling(shape: Any) -> str:
    return shape.__name__ if isinstance(shape, type) else str(shape)


def brief(value: Any) -> str:
    text = "..." if value is ... else repr(value)
    return text if len(text) <= 300 else f"{text[:300]}…"


def _advice(value: Any, shape: Any) -> str:
    if value is ...:
        return "A `...` is still there: replace it."
    found = f"Found `{brief(value)}` where `{spelling(shape)}` belongs."
    if value is None:
        return f"{found} Is a `return` missing?"
    if isinstance(value, float):
        return f"{found} `/` keeps the fraction; `//` rounds down to an integer."
    if get_origin(shape) is tuple and isinstance(value, int):
        return f"{found} A tuple of one item needs a comma, as in `(0,)` or `((4, 4),)`."
    return found
