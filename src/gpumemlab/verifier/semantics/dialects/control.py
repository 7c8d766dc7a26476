"""Branches, conditionals and counted loops."""

from collections.abc import Generator, Sequence
from itertools import accumulate, pairwise
from typing import Any

from gpumemlab.ir import Op, Region
from gpumemlab.ir.text import inside, split
from gpumemlab.verifier.semantics.interpreter import (
    at_line,
    meaning,
    run_cycle,
    run_region,
    run_until_terminator,
)
from gpumemlab.verifier.semantics.values import Scalar, Value, choose
from gpumemlab.verifier.semantics.world import Cycle, Edge, Loop, Opaque, Steps, Thread, Turn
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import FALSE, TRUE, Term, any_of, eq, less


@meaning("cf.br llvm.br")
def jump(thread: Thread, op: Op, *operands: Value) -> list[Edge]:
    return [(TRUE, op.successors[0], list(operands))]


@meaning("cf.cond_br llvm.cond_br")
def branch(thread: Thread, op: Op, *operands: Any) -> list[Edge]:
    taken, (_, then, otherwise) = thread.defined(operands[0], "condition"), op.segments
    return [(taken, op.successors[0], [*operands[then]]), (~taken, op.successors[1], [*operands[otherwise]])]


@meaning("cf.switch llvm.switch")
def switch(thread: Thread, op: Op, *operands: Any) -> list[Edge]:
    flag, (_, default, cases) = thread.defined(operands[0], "condition"), op.segments
    listed = split(inside(split(op.attributes.get("case_values", "<>"), " ")[0]).strip("[]"))
    bounds = list(pairwise(accumulate(op.integers("case_operand_segments"), initial=cases.start)))
    if len(listed) != len(bounds) or any(text[0] == '"' for text in listed):
        raise Unsupported(f"the cases of {op.name}{at_line(op)}")
    edges: list[Edge] = []
    for text, label, (start, stop) in zip(listed, op.successors[1:], bounds, strict=True):
        value = int(text == "true") if text.isalpha() else int(text)
        edges.append((eq(flag, value) & ~any_of(edge[0] for edge in edges), label, [*operands[start:stop]]))
    return [*edges, (~any_of(edge[0] for edge in edges), op.successors[0], [*operands[default]])]


@meaning("cf.assert llvm.intr.trap", "msg")
def stop_unless(thread: Thread, op: Op, *condition: Scalar) -> list[Value]:
    """An effect like any other, but nothing after one that stops the program can be a counterexample."""
    thread.world.wish(thread, condition[0].bits if condition else FALSE)
    raise Opaque


@meaning("scf.if", any_type=True)
def conditional(thread: Thread, op: Op, condition: Scalar) -> Steps:
    return either(thread, thread.defined(condition, "condition"), *op.regions)


def either(thread: Thread, condition: Term, then: Region, otherwise: Region) -> Steps:
    return _one_of(thread, [(condition, then), (~condition, otherwise)])


def _one_of(thread: Thread, cases: Sequence[tuple[Term, Region]]) -> Steps:
    """Exactly one of the conditions holds."""
    outcomes = []
    for taken, region in cases:
        if taken is not FALSE:
            with thread.branch(taken):
                outcomes.append((taken, (yield from run_region(thread, region, []))))
    results = outcomes.pop()[1]
    for taken, values in reversed(outcomes):
        results = [choose(taken, *pair) for pair in zip(values, results, strict=True)]
    return results


@meaning("scf.index_switch", "cases", any_type=True)
def index_switch(thread: Thread, op: Op, operand: Scalar) -> Steps:
    flag = thread.defined(operand, "condition")
    cases = [eq(flag, case) for case in op.integers("cases")]
    default, *regions = op.regions
    return _one_of(thread, [*zip(cases, regions, strict=True), (~any_of(cases), default)])


@meaning("scf.execute_region", "no_inline", any_type=True)
def execute_region(thread: Thread, op: Op) -> Steps:
    return run_region(thread, op.regions[0], [])


@meaning("scf.for", "unsignedCmp", any_type=True)
def counted_loop(thread: Thread, op: Op, *operands: Any) -> Steps:
    lower, upper, step = (thread.defined(bound, "loop bound") for bound in operands[:3])
    return loop(thread, op, lower, upper, step, operands[3:], signed="unsignedCmp" not in op.attributes)


def loop(
    thread: Thread,
    op: Op,
    lower: Term,
    upper: Term,
    step: Term,
    carried: Sequence[Value],
    signed: bool = True,
) -> Steps:
    thread.require(less(step.like(0), step, signed), "runs a loop whose step is not positive")
    return thread.world.loop(thread, Loop(op, lower, upper, step, signed), carried)


@meaning("scf.while", any_type=True)
def while_loop(thread: Thread, op: Op, *operands: Value) -> Steps:
    (test,), body = op.regions
    if test.ops[-1].attributes:
        raise Opaque

    def turn(inner: Thread, values: list[Value]) -> Generator[None, None, Turn]:
        passed: Any = yield from run_until_terminator(inner, test, values)
        again = inner.defined(passed[0], "condition")
        if inner.path & again is not FALSE:
            with inner.branch(again):
                values = yield from run_region(inner, body, passed[1:])
        return Turn(inner.path & again, values, [(inner.path & ~again, "", passed[1:])])

    def steps() -> Steps:
        exits = yield from run_cycle(thread, Cycle(op, [op], op.operand_types, turn), operands)
        return exits[0][2] if exits else thread.fresh(op.result_types, "after an endless loop")

    return steps()
