"""Floats as bits, and the operations whose results are certain."""

import math
import operator
import struct
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

from gpumemlab.models.types import FloatType, IntType
from gpumemlab.verifier.smt.terms import to_signed

FLOAT_FORMATS = {"f16": "<e", "f32": "<f", "f64": "<d"}
_LEAST_NORMAL = {"f16": 2**-14, "f32": 2**-126, "f64": 2**-1022}


def _signed_order(number: float) -> tuple[float, float]:
    return number, math.copysign(1, number)


_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "convert": operator.pos,
}
_SELECTIONS: dict[str, Callable[..., float]] = {
    "maximum": partial(max, key=_signed_order),
    "minimum": partial(min, key=_signed_order),
    "maxnum": max,
    "minnum": min,
    "neg": operator.neg,
    "abs": abs,
    "copysign": math.copysign,
}
"""These round nothing, and work on infinities too."""

_ROUNDINGS: dict[str, Callable[[float], int]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "rint": round,
}
# In the order of both dialects' enumerations, from 1: oeq ogt oge olt ole one.
_ORDERED = (operator.eq, operator.gt, operator.ge, operator.lt, operator.le, operator.ne)


def float_bits(number: float, name: str) -> int | None:
    if name == "bf16":
        single = float_bits(number, "f32") or 0
        return (single + 0x7FFF + (single >> 16 & 1)) >> 16
    try:
        return int.from_bytes(struct.pack(FLOAT_FORMATS[name], number), "little")
    except (KeyError, OverflowError):
        return None


def float_value(bits: int, name: str) -> float | None:
    if name == "bf16":
        return float_value(bits << 16, "f32")
    if name not in FLOAT_FORMATS:
        return None
    return float(struct.unpack(FLOAT_FORMATS[name], bits.to_bytes(int(name[1:]) // 8, "little"))[0])


def exact_result(
    operation: str,
    operands: Sequence[int],
    source: FloatType | IntType,
    result: FloatType | IntType,
    *,
    may_fuse: bool = False,
) -> int | None:
    """The bits that every machine gives, or None. An op that `may_fuse` with the next need not round."""
    if isinstance(source, IntType):
        whole = to_signed(operands[0], source.bits) if operation == "sitofp" else operands[0]
        return float_bits(whole, str(result)) if abs(whole) < 2**53 and str(result) in FLOAT_FORMATS else None
    numbers = [number for bits in operands if (number := float_value(bits, source.name)) is not None]
    selects = operation in _SELECTIONS or operation.startswith("cmp")
    if len(numbers) < len(operands) or any(map(math.isnan if selects else _is_special, numbers)):
        return None
    if isinstance(result, IntType):
        return _integer_result(operation, numbers, result.bits)
    if (number := _float_result(operation, numbers, result.name)) is None or result.name not in FLOAT_FORMATS:
        return None
    if (bits := float_bits(number, result.name)) is None or (not selects and math.isinf(number)):
        return None
    underflows = abs(number) < _LEAST_NORMAL[result.name]  # fast math may bring that about
    if (may_fuse or underflows) and operation in ("mul", "div", "convert"):
        return (
            bits
            if float_value(bits, result.name) == _ARITHMETIC[operation](*map(Fraction, numbers))
            else None
        )
    return bits


def _unrounded_fma(name: str, a: float, b: float, c: float) -> float | None:
    """If the product needs no rounding, it is moot whether the sum is fused with it."""
    product = Fraction(a) * Fraction(b)
    short = (bits := float_bits(a * b, name)) is not None and float_value(bits, name) == product
    return a * b + c if short else None


def _is_special(number: float) -> bool:
    return not math.isfinite(number)


def _integer_result(operation: str, numbers: Sequence[float], width: int) -> int | None:
    if operation.startswith("cmp"):
        predicate = int(operation.split()[1])  # without NaNs, 8 to 13 repeat 1 to 6
        return _ORDERED[predicate % 7 - 1](*numbers) if predicate % 7 and predicate < 14 else None
    whole, lowest = int(numbers[0]), -(1 << width - 1) if operation == "fptosi" else 0
    return whole if 0 <= whole - lowest < 1 << width else None


def _float_result(operation: str, numbers: Sequence[float], name: str) -> float | None:
    """A double has so many more digits that rounding twice gives the same as rounding once."""
    if operation in ("maxnum", "minnum") and not any(numbers):
        return None  # either zero may come out
    if operation in _SELECTIONS:
        return _SELECTIONS[operation](*numbers)
    if operation in _ROUNDINGS:
        return math.copysign(_ROUNDINGS[operation](numbers[0]), numbers[0])
    if operation in ("fma", "fmuladd"):
        return _unrounded_fma(name, *numbers)
    return (
        _ARITHMETIC[operation](*numbers)
        if operation in _ARITHMETIC and (operation != "div" or numbers[1])
        else None
    )
