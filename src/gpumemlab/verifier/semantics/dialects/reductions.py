"""What values come to when they are combined in an order that is not specified."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from gpumemlab.ir import Region
from gpumemlab.verifier.semantics.assumptions import Assumption
from gpumemlab.verifier.semantics.catalogue import is_always_defined, is_pure, may_tell_threads_apart
from gpumemlab.verifier.semantics.dialects import integers
from gpumemlab.verifier.semantics.floating import float_bits, float_value
from gpumemlab.verifier.semantics.interpreter import finish, run_until_terminator
from gpumemlab.verifier.semantics.meetings import in_pairs
from gpumemlab.verifier.semantics.unknowns import taint, taint_of
from gpumemlab.verifier.semantics.values import Scalar, refines, scalar, terms_of
from gpumemlab.verifier.semantics.world import Opaque, Reduction, Thread
from gpumemlab.verifier.smt.terms import FALSE, TRUE, Term, apply, eq, subterms, symbol

FLOAT_STARTS = {
    "add": 0.0,
    "mul": 1.0,
    **dict.fromkeys(("maximum", "maxnum"), -math.inf),
    **dict.fromkeys(("minimum", "minnum"), math.inf),
}
_CHANGED_BY_START = {"add": "-0.0", "maxnum": "NaN", "minnum": "NaN"}
_DIGITS = {"bf16": 8, "f16": 11, "f32": 24, "f64": 53}
_ORDERLESS = ("add", "mul", "and", "or", "xor", "smax", "smin", "umax", "umin")

Combine = Callable[[Thread, Scalar, Scalar], Scalar]


def as_function(region: Region) -> Combine:
    """The region may run any number of times, in any thread, on any partial results. It may only compute."""
    *ops, last = region[0].ops
    computes = all(is_pure(op) and is_always_defined(op) and not may_tell_threads_apart(op) for op in ops)
    if len(region) > 1 or last.attributes or not computes:
        raise Opaque

    def combine(thread: Thread, left: Scalar, right: Scalar) -> Any:
        inner = replace(thread, values=dict(thread.values))
        return finish(run_until_terminator(inner, region[0], [left, right]))[0]

    return combine


def any_two(width: int) -> tuple[Scalar, Scalar]:
    left, right = (scalar(symbol(name, width), taint(name)) for name in ("left part", "right part"))
    return left, right


def reduction(thread: Thread, combine: Combine, width: int) -> Reduction:
    """Where the order matters, the result is an unknown function of the bag of values."""
    left, right = any_two(width)
    formula = combine(thread, left, right)
    if any(formula == integers.compute(thread, each, left, right, set()) for each in _ORDERLESS):
        return Reduction(combine, lambda one, values: in_pairs(one, combine, values))
    name = "reduction", *terms_of(formula)
    captured = {term for term in subterms(terms_of(formula)) if term.op in ("symbol", "local")}
    if not captured <= {*terms_of(left), *terms_of(right)}:
        raise Opaque
    kept = int(combine(thread, right, left) != formula)  # then a loop's start is not like the other values

    def in_any_order(one: Thread, values: Sequence[Scalar]) -> Scalar:
        if len(values) == 1:
            return values[0]
        values = [*map(one.settle, values)]
        exact = _never_rounds(formula, values)
        if exact and (result := in_pairs(one, combine, values)).bits.value is not None:
            return result
        bag = values[:kept] + sorted(values[kept:], key=lambda each: (each.bits.serial, each.poison.serial))
        terms = [term for value in bag for term in (value.bits, value.poison)]
        clean = formula.poison is left.poison | right.poison and set(terms[1::2]) == {FALSE}
        order = *name, one.world.times_reduced((name, *terms))  # each time it may be another
        return scalar(apply(order, terms, width), FALSE if clean else taint_of(order, terms))

    return Reduction(combine, in_any_order)


def leaves_alone(thread: Thread, combine: Combine, start: Scalar) -> Term:
    """Whether a reduction of some values comes to the same without this start."""
    left, right = any_two(start.bits.width)
    operation, type_ = _float_operation(combine(thread, left, right))
    if operation not in FLOAT_STARTS or start.poison is not FALSE or start.undefined.value != 0:
        return refines(combine(thread, start, right), right)
    if start.bits.value is None or start.bits.value != float_bits(FLOAT_STARTS[operation], type_):
        return eq(start.bits, 1 << start.bits.width - 1) if operation == "add" else FALSE  # -0.0
    if operation in _CHANGED_BY_START:
        thread.world.assume(Assumption.NEUTRAL_START, _CHANGED_BY_START[operation])
    return TRUE


def _float_operation(formula: Scalar) -> tuple[str, str]:
    """With its type, if the formula is one such operation on the two parts."""
    bits = formula.bits
    if bits.op == "apply" and set(bits.args) == {part.bits for part in any_two(bits.width)}:
        match bits.data:
            case str(operation), str(type_), _, _, ():
                return operation, type_
    return "", ""


def _never_rounds(formula: Scalar, values: Sequence[Scalar]) -> bool:
    """Whether these are floats that give the same in every order."""
    operation, type_ = _float_operation(formula)
    numbers = [None if each.bits.value is None else float_value(each.bits.value, type_) for each in values]
    if operation != "add":
        return operation[:3] in ("max", "min") and None not in numbers
    sizes = [abs(Fraction(each)) for each in numbers if each is not None and math.isfinite(each)]
    if len(sizes) < len(values):
        return False
    # Each partial sum is a whole number of units, and no larger than the total.
    unit = Fraction(1, max(size.denominator for size in sizes))
    return sum(sizes) <= unit * (1 << _DIGITS[type_])
