"""Loops whose iterations may run in any order, and their reductions."""

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from gpumemlab.ir import Op
from gpumemlab.ir.affine import parse_map
from gpumemlab.ir.text import inside, split
from gpumemlab.ir.types import read_type
from gpumemlab.models.types import FloatType, IntType
from gpumemlab.verifier.semantics.dialects import integers
from gpumemlab.verifier.semantics.dialects.affine import evaluate
from gpumemlab.verifier.semantics.dialects.memref import atomic_kind
from gpumemlab.verifier.semantics.dialects.memref import combine as combine_by_kind
from gpumemlab.verifier.semantics.dialects.reductions import FLOAT_STARTS, as_function, reduction
from gpumemlab.verifier.semantics.floating import float_bits
from gpumemlab.verifier.semantics.interpreter import meaning, run_until_terminator
from gpumemlab.verifier.semantics.values import Scalar, Value, scalar
from gpumemlab.verifier.semantics.world import Opaque, Parallel, Reduction, Steps, Thread
from gpumemlab.verifier.smt.terms import ZERO, Term, const, less

DYNAMIC = -(2**63)
_INTEGER_STARTS = {"addi": 0, "ori": 0, "xori": 0, "maxu": 0, "muli": 1, "andi": -1, "minu": -1}


class Accumulator(NamedTuple):
    start: Scalar
    how: Reduction


# A `mapping` only says where a later pass may run the iterations.
@meaning("scf.parallel", "mapping")
def parallel(thread: Thread, op: Op, *operands: Any) -> Steps:
    *bounds, starts = (operands[segment] for segment in op.segments)
    last = op.regions[0][0].ops[-1]
    if last.attributes or not all(isinstance(start, Scalar) for start in starts):
        raise Opaque
    reductions = [
        Accumulator(start, reduction(thread, as_function(region), start.bits.width))
        for region, start in zip(last.regions, starts, strict=True)
    ]
    lowers, uppers, steps = ([thread.defined(each, "loop bound") for each in group] for group in bounds)
    return _run(thread, op, lowers, uppers, steps, reductions)


@meaning("scf.forall", "mapping staticLowerBound staticUpperBound staticStep")
def forall(thread: Thread, op: Op, *operands: Scalar) -> Steps:
    if op.results or any(inner.attributes for inner in op.regions[0][0].ops[-1].walk()):
        raise Opaque
    dynamic = (thread.defined(operand, "loop bound") for operand in operands)
    lowers, uppers, steps = (
        [next(dynamic) if number == DYNAMIC else const(number) for number in op.integers(f"static{name}")]
        for name in ("LowerBound", "UpperBound", "Step")
    )
    return _run(thread, op, lowers, uppers, steps, [])


@meaning(
    "affine.parallel",
    "mapping lowerBoundsMap lowerBoundsGroups upperBoundsMap upperBoundsGroups steps reductions",
)
def affine_parallel(thread: Thread, op: Op, *operands: Scalar) -> Steps:
    if op.regions[0][0].ops[-1].attributes:
        raise Opaque
    steps = [const(step) for step in _numbers(op.attributes["steps"])]
    kinds = zip(_numbers(op.attributes["reductions"]), op.result_types, strict=True)
    reductions = [_of_kind(thread, *each) for each in kinds]

    def bounds(side: str, operation: str, inputs: Sequence[Scalar]) -> list[Term]:
        results = evaluate(thread, op.attributes[f"{side}BoundsMap"], inputs)
        terms = [thread.defined(each, "loop bound") for each in results]
        counts = _numbers(inside(split(op.attributes[f"{side}BoundsGroups"], " ")[0]))
        ends = accumulate(counts * len(steps) if len(counts) == 1 else counts, initial=0)
        return [reduce(lambda a, b: integers.extreme(operation, a, b), terms[i:j]) for i, j in pairwise(ends)]

    count = len(parse_map(op.attributes["lowerBoundsMap"]).inputs)
    lowers, uppers = bounds("lower", "smax", operands[:count]), bounds("upper", "smin", operands[count:])
    return _run(thread, op, lowers, uppers, steps, reductions)


def _numbers(text: str) -> list[int]:
    try:
        return [int(word.split()[0]) for word in split(text.strip("[]"))]
    except ValueError:
        raise Opaque from None


def _run(
    thread: Thread,
    op: Op,
    lowers: Sequence[Term],
    uppers: Sequence[Term],
    steps: Sequence[Term],
    reductions: Sequence[Accumulator],
) -> Steps:
    thread.op = op
    for step in steps:
        thread.require(less(ZERO, step), "runs a loop whose step is not positive")

    def body(one: Thread, indices: list[Term]) -> Steps:
        return run_until_terminator(one, op.regions[0][0], [*map(scalar, indices)])

    def results(one: Thread, contributions: list[Any]) -> Steps:
        yield from ()
        one.op = op
        columns = zip(starts, *contributions, strict=True)
        return [each.how.of_all(one, column) for each, column in zip(reductions, columns, strict=True)]

    def fold(one: Thread, so_far: list[Any], more: list[Any]) -> list[Value]:
        return [each.how.combine(one, a, b) for each, a, b in zip(reductions, so_far, more, strict=True)]

    starts = [each.start for each in reductions]
    return thread.world.parallel(thread, Parallel(op, lowers, uppers, steps, body, results, starts, fold))


def _of_kind(thread: Thread, number: int, type_: str) -> Accumulator:
    kind, element = atomic_kind(thread, number), read_type(type_)
    start = None
    if isinstance(element, IntType):
        start = _INTEGER_STARTS.get(kind)
    elif isinstance(element, FloatType) and kind in ("addf", "mulf", "maximumf", "minimumf"):
        start = float_bits(FLOAT_STARTS[kind[:-1]], element.name)
    if start is None or not isinstance(element, IntType | FloatType):
        raise Opaque
    how = reduction(thread, lambda one, a, b: combine_by_kind(one, kind, type_, a, b), element.bits)
    return Accumulator(scalar(const(start, element.bits)), how)
