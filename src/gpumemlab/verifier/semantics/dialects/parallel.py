"""Loops whose iterations may run in any order, and their reductions."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from gpumemlab.ir import Op, Region
from gpumemlab.ir.affine import parse_map
from gpumemlab.ir.text import inside, split
from gpumemlab.ir.types import read_type
from gpumemlab.models.types import FloatType, IntType
from gpumemlab.verifier.semantics.catalogue import is_always_defined, is_pure
from gpumemlab.verifier.semantics.dialects import integers
from gpumemlab.verifier.semantics.dialects.affine import evaluate
from gpumemlab.verifier.semantics.dialects.memref import atomic_kind
from gpumemlab.verifier.semantics.dialects.memref import combine as combine_by_kind
from gpumemlab.verifier.semantics.floating import float_bits
from gpumemlab.verifier.semantics.interpreter import finish, meaning, run_until_terminator
from gpumemlab.verifier.semantics.unknowns import taint, taint_of
from gpumemlab.verifier.semantics.values import Scalar, Value, scalar, terms_of
from gpumemlab.verifier.semantics.world import Opaque, Parallel, Steps, Thread
from gpumemlab.verifier.smt.terms import FALSE, ZERO, Term, apply, const, less, subterms, symbol

DYNAMIC = -(2**63)
_ORDERLESS = ("add", "mul", "and", "or", "xor", "smax", "smin", "umax", "umin")
_INTEGER_STARTS = {"addi": 0, "ori": 0, "xori": 0, "maxu": 0, "muli": 1, "andi": -1, "minu": -1}
_FLOAT_STARTS = {"addf": 0.0, "mulf": 1.0, "maximumf": -math.inf, "minimumf": math.inf}

Combine = Callable[[Thread, Scalar, Scalar], Scalar]


class Reduction(NamedTuple):
    start: Scalar
    combine: Combine
    of_all: Callable[[Thread, Sequence[Scalar]], Scalar]


# A `mapping` only says where a later pass may run the iterations.
@meaning("scf.parallel", "mapping")
def parallel(thread: Thread, op: Op, *operands: Any) -> Steps:
    *bounds, starts = (operands[segment] for segment in op.segments)
    last = op.regions[0][0].ops[-1]
    if last.attributes or not all(isinstance(start, Scalar) for start in starts):
        raise Opaque
    reductions = [
        _reduction(thread, _as_function(region), start)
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
    reductions: Sequence[Reduction],
) -> Steps:
    thread.op = op
    for step in steps:
        thread.require(less(ZERO, step), "runs a loop whose step is not positive")

    def body(one: Thread, indices: list[Term]) -> Steps:
        return run_until_terminator(one, op.regions[0][0], [*map(scalar, indices)])

    def results(one: Thread, contributions: list[Any]) -> Steps:
        yield from ()
        one.op = op
        return [each.of_all(one, [row[at] for row in contributions]) for at, each in enumerate(reductions)]

    def fold(one: Thread, so_far: list[Any], more: list[Any]) -> list[Value]:
        return [each.combine(one, a, b) for each, a, b in zip(reductions, so_far, more, strict=True)]

    starts = [each.start for each in reductions]
    return thread.world.parallel(thread, Parallel(op, lowers, uppers, steps, body, results, starts, fold))


def _as_function(region: Region) -> Combine:
    """The region may run any number of times, on any partial results, so it must do nothing but compute."""
    *ops, last = region[0].ops
    if last.attributes or not all(is_pure(op) and is_always_defined(op) for op in ops):
        raise Opaque

    def combine(thread: Thread, left: Scalar, right: Scalar) -> Any:
        inner = replace(thread, values=dict(thread.values))
        return finish(run_until_terminator(inner, region[0], [left, right]))[0]

    return combine


def _of_kind(thread: Thread, number: int, type_: str) -> Reduction:
    kind, element = atomic_kind(thread, number), read_type(type_)
    start = None
    if isinstance(element, IntType):
        start = _INTEGER_STARTS.get(kind)
    elif isinstance(element, FloatType) and kind in _FLOAT_STARTS:
        start = float_bits(_FLOAT_STARTS[kind], element.name)
    if start is None or not isinstance(element, IntType | FloatType):
        raise Opaque
    first = scalar(const(start, element.bits))
    return _reduction(thread, lambda one, a, b: combine_by_kind(one, kind, type_, a, b), first)


def _reduction(thread: Thread, combine: Combine, start: Scalar) -> Reduction:
    """Where the order matters, the result is an unknown function of the start and the bag of values."""
    width = start.bits.width
    left, right = (scalar(symbol(name, width), taint(name)) for name in ("left part", "right part"))
    formula = combine(thread, left, right)
    if any(formula == integers.compute(thread, each, left, right, set()) for each in _ORDERLESS):
        return Reduction(start, combine, lambda one, values: reduce(partial(combine, one), values, start))
    name = "reduction", *terms_of(formula)
    captured = {term for term in subterms(terms_of(formula)) if term.op in ("symbol", "local")}
    if not captured <= {*terms_of(left), *terms_of(right)}:
        raise Opaque

    def in_any_order(one: Thread, values: Sequence[Scalar]) -> Scalar:
        if not values:
            return start
        bag = sorted(map(one.settle, values), key=lambda value: (value.bits.serial, value.poison.serial))
        terms = [term for value in (one.settle(start), *bag) for term in (value.bits, value.poison)]
        clean = formula.poison is left.poison | right.poison and set(terms[1::2]) == {FALSE}
        return scalar(apply(name, terms, width), FALSE if clean else taint_of(name, terms))

    return Reduction(start, combine, in_any_order)
