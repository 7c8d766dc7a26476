"""Checks the arguments of the public models, away from the few lines of each that the lessons print."""

import inspect
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from gpumemlab.errors import InputError
from gpumemlab.models.numbers import Number, integer, whole

P = ParamSpec("P")
R = TypeVar("R")


def checked(**checks: type | Callable[[Any, str], Any]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """For each parameter, the class that it must have, or a function that converts it or refuses it."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        signature = inspect.signature(function)

        @wraps(function)
        def call(*positional: P.args, **named: P.kwargs) -> R:
            bound = signature.bind(*positional, **named)
            for name, value in bound.arguments.items():
                if name not in checks or value is signature.parameters[name].default:
                    continue
                if isinstance(check := checks[name], type):
                    expect(value, check, name)
                else:
                    bound.arguments[name] = check(value, name)
            return function(*bound.args, **bound.kwargs)

        return call

    return decorate


def expect(value: object, kind: type, what: str) -> None:
    if not isinstance(value, kind):
        raise InputError(f"{what} must be of type {kind.__name__}, not {type(value).__name__}")


def sequence(values: Any, what: str) -> tuple[Any, ...]:
    if not isinstance(values, str | bytes | Set | Mapping):
        with suppress(TypeError):
            return tuple(values)
    raise InputError(f"{what} must be a sequence, such as a tuple, not {values!r}")


def wholes(values: Any, what: str) -> tuple[Number, ...]:
    return tuple(whole(value, f"each of {what}") for value in sequence(values, what))


def integers(values: Any, what: str) -> tuple[int, ...]:
    return tuple(integer(value, f"each of {what}") for value in sequence(values, what))
