"""Float arithmetic is uninterpreted, but on constants the basic operations give their exact result."""

import math
import operator
from collections.abc import Callable
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.ir.types import read_type
from gpumemlab.models.types import VectorType
from gpumemlab.verifier.semantics.assumptions import Assumption
from gpumemlab.verifier.semantics.catalogue import foreign_scopes
from gpumemlab.verifier.semantics.dialects.integers import lanewise
from gpumemlab.verifier.semantics.floating import FLOAT_FORMATS, float_bits, float_value
from gpumemlab.verifier.semantics.interpreter import meaning
from gpumemlab.verifier.semantics.promises import has_plain_floats
from gpumemlab.verifier.semantics.values import Scalar, Value, scalar
from gpumemlab.verifier.semantics.world import Opaque, Thread
from gpumemlab.verifier.smt.terms import apply, const

_EXACT: dict[str, Callable[[float, float], float]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
}
_OPERATIONS = {name: word for word in _EXACT for name in (f"arith.{word}f", f"llvm.f{word}")}
# In the order of both dialects' enumerations, from 1: oeq ogt oge olt ole one.
_ORDERED = (operator.eq, operator.gt, operator.ge, operator.lt, operator.le, operator.ne)


def _strict_type(thread: Thread, op: Op) -> str:
    """The name of the operands' float type. Fast-math flags and rounding modes have no model."""
    if any(not text.endswith("<none>") for key, text in op.attributes.items() if key != "predicate"):
        raise Opaque
    thread.world.assume(Assumption.SAME_OPS, op.name)
    type_: Any = read_type(op.operand_types[0])
    return str(type_.element if isinstance(type_, VectorType) else type_)


def _numbers(thread: Thread, type_: str, *operands: Scalar) -> list[float] | None:
    if (
        type_ not in FLOAT_FORMATS
        or foreign_scopes(thread.scopes)
        or not has_plain_floats(thread.program.entry)
    ):
        return None
    numbers = [float_value(each.bits.value, type_) for each in operands if each.bits.value is not None]
    finite = [number for number in numbers if number is not None and math.isfinite(number)]
    return finite if len(finite) == len(operands) else None


def compute(thread: Thread, operation: str, type_: str, left: Scalar, right: Scalar) -> Scalar:
    left, right = thread.settle(left), thread.settle(right)
    numbers, poison = _numbers(thread, type_, left, right), left.poison | right.poison
    # A double has so many more digits that rounding twice gives the same as rounding once.
    if numbers and operation in _EXACT and (operation != "div" or numbers[1]):
        bits = float_bits(_EXACT[operation](*numbers), type_)
        if bits is not None:
            return scalar(const(bits, left.bits.width), poison)
    terms = [left.bits, right.bits]
    if operation in ("add", "mul"):
        terms.sort(key=lambda term: (term.value is not None, term.serial))
    return scalar(apply((operation, type_, foreign_scopes(thread.scopes)), terms, left.bits.width), poison)


@meaning(" ".join(_OPERATIONS), "fastmath fastmathFlags")
def arithmetic(thread: Thread, op: Op, left: Value, right: Value) -> list[Value]:
    type_ = _strict_type(thread, op)
    return lanewise(lambda a, b: compute(thread, _OPERATIONS[op.name], type_, a, b), left, right)


@meaning("arith.cmpf llvm.fcmp", "predicate fastmath fastmathFlags")
def compare(thread: Thread, op: Op, left: Value, right: Value) -> list[Value]:
    type_, predicate = _strict_type(thread, op), op.integer("predicate")

    def lane(a: Scalar, b: Scalar) -> Scalar:
        a, b = thread.settle(a), thread.settle(b)
        numbers, holds = (
            _numbers(thread, type_, a, b),
            apply((predicate, type_, foreign_scopes(thread.scopes)), [a.bits, b.bits], 1),
        )
        if numbers and predicate % 7 and predicate < 14:  # without NaNs, 8 to 13 repeat 1 to 6
            holds = const(_ORDERED[predicate % 7 - 1](*numbers), 1)
        return scalar(holds, a.poison | b.poison)

    return lanewise(lane, left, right)
