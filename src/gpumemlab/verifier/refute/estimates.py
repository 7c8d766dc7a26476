"""Tells floats apart that no run knows exactly, since they come from `exp` or from ops with fast-math flags.

Each gets a range that holds whatever a device may compute. Only ranges that lie well apart differ.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from contextlib import suppress
from itertools import product
from typing import NamedTuple
from weakref import WeakKeyDictionary

from gpumemlab.verifier.semantics.floating import float_value
from gpumemlab.verifier.semantics.unknowns import Taint
from gpumemlab.verifier.semantics.values import Scalar
from gpumemlab.verifier.smt.terms import FALSE, TRUE, Term, subterms

ROUNDING = {"f64": 2**-20, "f32": 2**-20, "f16": 2**-9, "bf16": 2**-6}
"""Of one operation, as a share of its operands. A pass with fast math may narrow a double."""

LIBRARY = 2**-10
"""The error of a function such as `exp`. A GPU's quickest versions are twice as good."""

MARGIN, LEAST_GAP = 4, 2**-8  # in widths of the ranges, and as a share of the values
TINY, HUGE = {"f16": 2**-14}, {"f16": 2**15}  # a device may flush what is smaller to zero
USUAL_TINY, USUAL_HUGE = 2**-100, 2**100

_SUMS: dict[str, Callable[..., float]] = {
    "add": operator.add,
    "sub": operator.sub,
    "fma": lambda a, b, c: a * b + c,
    "fmuladd": lambda a, b, c: a * b + c,
}
_BASIC: dict[str, Callable[..., float]] = _SUMS | {
    **dict.fromkeys(("maximum", "maxnum"), max),
    **dict.fromkeys(("minimum", "minnum"), min),
    "mul": operator.mul,
    "div": operator.truediv,
    "neg": operator.neg,
    "abs": abs,
    "convert": operator.pos,
    "sqrt": math.sqrt,
}
_RELATIVE: dict[str, Callable[..., float]] = {
    "exp": math.exp,
    "exp2": math.exp2,
    "rsqrt": lambda x: 1 / math.sqrt(x),
    "pow": math.pow,
}
_ABSOLUTE: dict[str, Callable[..., float]] = {
    name: getattr(math, name) for name in ("log", "log2", "log10", "log1p", "expm1", "tanh", "erf", "atan")
}
"""Near their zeros, these are good only to a fixed number of places."""

_FUNCTIONS = _BASIC | _RELATIVE | _ABSOLUTE
_RISING_PREDICATES = {2: True, 3: True, 4: False, 5: False}  # ogt, oge, olt, ole; and 7 more if unordered


class Range(NamedTuple):
    low: float
    high: float
    type: str

    @property
    def size(self) -> float:
        return max(-self.low, self.high)

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2


_KNOWN: WeakKeyDictionary[Term, Range | bool | None] = WeakKeyDictionary()


def estimate(value: Scalar) -> Range | None:
    """None unless it is a float that is known roughly but not exactly, and is not poison."""
    if value.bits.op not in ("apply", "ite") or value.undefined.value != 0:
        return None
    if value.bits not in _KNOWN or value.poison not in _KNOWN:
        for term in subterms([value.bits, value.poison]):
            if term not in _KNOWN:
                _KNOWN[term] = _evaluate(term)
    found = _KNOWN[value.bits]
    return found if isinstance(found, Range) and _KNOWN[value.poison] is False else None


def clearly_apart(expected: Scalar, actual: Scalar) -> bool:
    ours, theirs = estimate(expected), estimate(actual)
    if not (known := ours or theirs) or expected.bits.width != actual.bits.width:
        return False
    if not ours and (expected.poison is not FALSE or expected.undefined.value != 0):
        return False
    ours, theirs = ours or _exactly(expected.bits, known.type), theirs or _exactly(actual.bits, known.type)
    if not (ours and theirs):
        return False
    widths = ours.high - ours.low + theirs.high - theirs.low
    return abs(ours.middle - theirs.middle) > MARGIN * widths + LEAST_GAP * max(ours.size, theirs.size)


def _exactly(term: Term, type_: str) -> Range | None:
    number = None if term.value is None else float_value(term.value, type_)
    return Range(number, number, type_) if number is not None and math.isfinite(number) else None


def _range_of(term: Term, type_: str) -> Range | None:
    if term.op == "ite" and isinstance(taken := _KNOWN[term.args[0]], bool):
        return _range_of(term.args[1 if taken else 2], type_)
    found = _KNOWN[term]
    return found if isinstance(found, Range) and found.type == type_ else _exactly(term, type_)


def _evaluate(term: Term) -> Range | bool | None:
    parts = [_KNOWN[arg] for arg in term.args]
    if term is TRUE or term is FALSE:
        return term is TRUE
    if term.width == 1 and term.op in ("not", "and", "or"):
        if not all(isinstance(part, bool) for part in parts):
            return None
        return not parts[0] if term.op == "not" else all(parts) if term.op == "and" else any(parts)
    if term.op == "ite":
        other = next((part for part in parts[1:] if isinstance(part, Range)), None)
        return _range_of(term, other.type) if other and isinstance(parts[0], bool) else None
    name = term.data.source if isinstance(term.data, Taint) else term.data
    match term.op, name:
        case "apply", (str(operation), str(source), str(result), _, ()) if source in ROUNDING:
            operands = [each for arg in term.args if (each := _range_of(arg, source))]
            if len(operands) == len(term.args):
                found = _operate(operation, operands, result)
                # `nnan` and `ninf` make no poison of numbers that are finite.
                return found if name is term.data or found is None else False
    return None


def _operate(operation: str, operands: list[Range], result: str) -> Range | bool | None:
    if operation.startswith("cmp"):
        return _compare(int(operation.split()[1]), *operands)
    if operation not in _FUNCTIONS or result not in ROUNDING:
        return None
    # Each function rises or falls with each operand, except across zero.
    turning = {"div": operands[-1], "abs": operands[0], "pow": operands[0]}.get(operation)
    if turning and (turning.low <= 0 <= turning.high or (operation == "pow" and turning.low < 0)):
        return None
    with suppress(ValueError, OverflowError, ZeroDivisionError):
        ends = [_FUNCTIONS[operation](*corner) for corner in product(*(each[:2] for each in operands))]
        size = max(map(abs, ends))
        scale = size + sum(each.size for each in operands[-2:]) * (operation in _SUMS)
        error = ROUNDING[result] * scale + TINY.get(result, USUAL_TINY)
        error += 0 if operation in _BASIC else LIBRARY * (size + (operation in _ABSOLUTE))
        if size + error < HUGE.get(result, USUAL_HUGE):
            return Range(min(ends) - error, max(ends) + error, result)
    return None


def _compare(predicate: int, left: Range, right: Range) -> bool | None:
    if predicate in (7, 14):  # ord and uno: neither is a NaN
        return predicate == 7
    if not 0 < predicate < 14 or (left.low <= right.high and right.low <= left.high):
        return None
    rising = _RISING_PREDICATES.get(predicate % 7)
    return predicate % 7 == 6 if rising is None else rising == (left.low > right.high)
