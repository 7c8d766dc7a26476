"""One arithmetic path for integers and SymPy expressions."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, TypeAlias

from gpumemlab.errors import InputError

if TYPE_CHECKING:
    import sympy

Number: TypeAlias = "int | sympy.Expr"


def whole(value: Any, what: str) -> Number:
    """A Python int where the value is known, otherwise the SymPy expression that stands for it."""
    try:
        return operator.index(value)
    except TypeError:
        # Importing SymPy takes a third of a second, which integer-only callers need not pay.
        import sympy

        symbolic = isinstance(value, sympy.Expr) and value.free_symbols
        if symbolic and value.is_integer is not False and not value.has(sympy.Float):
            return value
        raise InputError(f"{what} must be an integer or a SymPy symbol, not {value!r}") from None


def integer(value: Any, what: str) -> int:
    """A Python int, which cannot wrap as NumPy's integers do."""
    try:
        return operator.index(value)
    except TypeError:
        raise InputError(f"{what} must be an integer, not {value!r}") from None


def is_negative(value: Number) -> bool:
    return value < 0 if isinstance(value, int) else bool(value.is_negative)


def equal(left: Number, right: Number) -> bool:
    """True when the two agree for every value of their symbols."""
    difference = left - right
    return bool((difference if isinstance(difference, int) else difference.expand()) == 0)


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def power_of_two_at_least(value: int) -> int:
    return 1 << max(value - 1, 0).bit_length()
