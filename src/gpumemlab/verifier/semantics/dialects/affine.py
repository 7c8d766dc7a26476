"""The affine dialect."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.ir.affine import Expression, parse_map
from gpumemlab.verifier.semantics.dialects import memref
from gpumemlab.verifier.semantics.dialects.control import either, loop
from gpumemlab.verifier.semantics.dialects.integers import extreme
from gpumemlab.verifier.semantics.dialects.reshapes import digits
from gpumemlab.verifier.semantics.dialects.views import mixed
from gpumemlab.verifier.semantics.interpreter import meaning
from gpumemlab.verifier.semantics.values import Descriptor, Scalar, Value, row_major, scalar
from gpumemlab.verifier.semantics.world import Steps, Thread
from gpumemlab.verifier.smt.terms import (
    FALSE,
    ONE,
    ZERO,
    Term,
    all_of,
    any_of,
    binary,
    const,
    eq,
    ite,
    less,
    within,
)


def evaluate(thread: Thread, text: str, operands: Sequence[Scalar]) -> list[Scalar]:
    """The results of a map, or the truth of each constraint of a set."""
    parsed = parse_map(text)
    inputs = dict(zip(parsed.inputs, map(thread.settle, operands), strict=True))
    return [_value(thread, expression, inputs) for expression in parsed.results]


def _value(thread: Thread, expression: Expression, inputs: dict[str, Scalar]) -> Scalar:
    if isinstance(expression, str):
        return inputs[expression]
    if isinstance(expression, int):
        return scalar(const(expression))
    left, right = _value(thread, expression.left, inputs), _value(thread, expression.right, inputs)
    a, b, poison = left.bits, right.bits, left.poison | right.poison
    match expression.operator:
        case "+" | "-" | "*" as sign:
            thread.world.take_as_exact(thread, {"+": "add", "-": "sub", "*": "mul"}[sign], a, b)
            if sign == "-":  # MLIR adds the negative
                thread.world.take_as_exact(thread, "sub", ZERO, b)
            return scalar(a + b if sign == "+" else a - b if sign == "-" else a * b, poison)
        case "==" | ">=" as relation:
            return scalar(eq(a, b) if relation == "==" else ~less(a, b), poison)
        case "ceildiv":
            thread.world.take_as_exact(thread, "sub", ZERO, a)  # it is defined by negating twice
            positive = less(ZERO, a)
            quotient = binary("sdiv", ite(positive, a - 1, ZERO - a), b)
            bits = ite(positive, quotient + 1, ZERO - quotient)
        case division:
            bits = binary(division, a, b)
    return scalar(bits, poison | ~less(ZERO, b))


def _extreme(operation: str, values: Sequence[Scalar]) -> Scalar:
    if len(values) == 1:
        return values[0]
    bits = reduce(lambda a, b: extreme(operation, a, b), (value.bits for value in values))
    return scalar(bits, any_of(value.poison for value in values))


@meaning("affine.apply affine.min affine.max", "map")
def apply_map(thread: Thread, op: Op, *operands: Scalar) -> list[Value]:
    return [
        _extreme(
            "smin" if op.name == "affine.min" else "smax", evaluate(thread, op.attributes["map"], operands)
        )
    ]


def _basis(thread: Thread, op: Op, operands: Sequence[Scalar]) -> list[Term]:
    """Old versions of MLIR have all of it as operands."""
    dynamic = [thread.defined(operand, "basis") for operand in operands]
    return mixed(op.integers("static_basis"), iter(dynamic)) if "static_basis" in op.attributes else dynamic


@meaning("affine.delinearize_index", "static_basis")
def delinearize(thread: Thread, op: Op, operand: Scalar, *dynamic: Scalar) -> list[Value]:
    number, basis = thread.settle(operand), _basis(thread, op, dynamic)
    for size in basis:
        thread.require(less(ZERO, size), "splits an index by a basis that is not positive")
    bounded = len(basis) == len(op.results)
    (first, *rest), fits = digits(number.bits, basis[bounded:])
    thread.require(fits, "splits an index by a basis whose product overflows")
    beyond = FALSE
    if bounded and "static_basis" in op.attributes:
        thread.world.vouch(thread, ~less(number.bits, 0))
        beyond = ~less(first, basis[0])
    return [scalar(first, number.poison | beyond), *(scalar(digit, number.poison) for digit in rest)]


@meaning("affine.linearize_index", "static_basis disjoint")
def linearize(thread: Thread, op: Op, *operands: Scalar) -> list[Value]:
    values, dynamic = ([thread.settle(each) for each in operands[segment]] for segment in op.segments)
    indices = [value.bits for value in values]
    basis = mixed(op.integers("static_basis"), (size.bits for size in dynamic))
    bounded, poison = len(basis) == len(indices), any_of(each.poison for each in values + dynamic)
    inner = basis[bounded:]
    if op.attributes.get("disjoint", "false") != "false":
        poison |= ~all_of(map(within, indices[1:], inner))
        poison |= ~less(indices[0], basis[0]) if bounded else FALSE
    elif bounded:
        thread.world.vouch(thread, less(indices[0], basis[0]))
    strides, total = row_major([ONE, *inner]), ZERO
    for stride, size in zip(strides[1:], inner, strict=True):
        thread.world.take_as_exact(thread, "mul", stride, size)
    for index, stride in zip(indices, strides, strict=True):
        thread.world.take_as_exact(thread, "mul", index, stride)
        thread.world.take_as_exact(thread, "add", total, index * stride)
        total += index * stride
    return [scalar(total, poison)]


@meaning("affine.load", "map")
def load(thread: Thread, op: Op, view: Descriptor, *operands: Scalar) -> list[Value]:
    return memref.load(thread, op, view, *evaluate(thread, op.attributes["map"], operands))


@meaning("affine.store", "map")
def store(thread: Thread, op: Op, value: Value, view: Descriptor, *operands: Scalar) -> list[Value]:
    return memref.store(thread, op, value, view, *evaluate(thread, op.attributes["map"], operands))


@meaning("affine.for", "lowerBoundMap upperBoundMap step", any_type=True)
def counted_loop(thread: Thread, op: Op, *operands: Any) -> Steps:
    lows, highs, carried = (operands[segment] for segment in op.segments)
    lower = _extreme("smax", evaluate(thread, op.attributes["lowerBoundMap"], lows))
    upper = _extreme("smin", evaluate(thread, op.attributes["upperBoundMap"], highs))
    bounds = thread.defined(lower, "loop bound"), thread.defined(upper, "loop bound")
    return loop(thread, op, *bounds, const(op.integer("step")), carried)


@meaning("affine.if", "condition", any_type=True)
def conditional(thread: Thread, op: Op, *operands: Scalar) -> Steps:
    constraints = evaluate(thread, op.attributes["condition"], operands)
    return either(thread, all_of(thread.defined(each, "condition") for each in constraints), *op.regions)
