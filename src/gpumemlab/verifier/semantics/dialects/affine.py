"""The affine dialect."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.ir.affine import Expression, parse_map
from gpumemlab.verifier.semantics.dialects import memref
from gpumemlab.verifier.semantics.dialects.control import either, loop
from gpumemlab.verifier.semantics.dialects.integers import extreme
from gpumemlab.verifier.semantics.interpreter import meaning
from gpumemlab.verifier.semantics.values import Descriptor, Scalar, Value, scalar
from gpumemlab.verifier.semantics.world import Steps, Thread
from gpumemlab.verifier.smt.terms import (
    ZERO,
    Term,
    all_of,
    any_of,
    binary,
    const,
    eq,
    ite,
    less,
)


def evaluate(thread: Thread, text: str, operands: Sequence[Scalar]) -> list[Scalar]:
    """The results of a map, or the truth of each constraint of a set."""
    parsed = parse_map(text)
    inputs = dict(zip(parsed.inputs, map(thread.settle, operands), strict=True))
    poisons: list[Term] = []

    def term(expression: Expression) -> Term:
        if isinstance(expression, int):
            return const(expression)
        if isinstance(expression, str):
            poisons.append(inputs[expression].poison)
            return inputs[expression].bits
        a, b = term(expression.left), term(expression.right)
        match expression.operator:
            case "+" | "-" | "*" as sign:
                thread.world.take_as_exact(thread, {"+": "add", "-": "sub", "*": "mul"}[sign], a, b)
                if sign == "-":  # MLIR adds the negative
                    thread.world.take_as_exact(thread, "sub", ZERO, b)
                return a + b if sign == "+" else a - b if sign == "-" else a * b
            case "==" | ">=" as relation:
                return eq(a, b) if relation == "==" else ~less(a, b)
        poisons.append(~less(ZERO, b))
        quotient, remainder = binary("floordiv", a, b), binary("mod", a, b)
        if expression.operator == "ceildiv":
            thread.world.take_as_exact(thread, "sub", ZERO, a)  # it is defined by negating twice
            return ite(eq(remainder, 0), quotient, quotient + 1)
        return remainder if expression.operator == "mod" else quotient

    results = []
    for expression in parsed.results:
        poisons.clear()
        results.append(scalar(term(expression), any_of(poisons)))
    return results


def _extreme(operation: str, values: Sequence[Scalar]) -> Scalar:
    bits = reduce(lambda a, b: extreme(operation, a, b), (value.bits for value in values))
    return scalar(bits, any_of(value.poison for value in values))


@meaning("affine.apply affine.min affine.max", "map")
def apply_map(thread: Thread, op: Op, *operands: Scalar) -> list[Value]:
    return [
        _extreme(
            "smin" if op.name == "affine.min" else "smax", evaluate(thread, op.attributes["map"], operands)
        )
    ]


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
