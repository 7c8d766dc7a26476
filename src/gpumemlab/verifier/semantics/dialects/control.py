"""Branches, conditionals and counted loops."""

from collections.abc import Sequence
from itertools import accumulate, count, pairwise
from typing import Any

from gpumemlab.ir import Op, Region
from gpumemlab.ir.text import inside, split
from gpumemlab.verifier.prove.symbolic import Counter, Symbolic
from gpumemlab.verifier.refute.concrete import Concrete
from gpumemlab.verifier.semantics.interpreter import Edge, Opaque, Steps, Thread, at_line, meaning
from gpumemlab.verifier.semantics.values import Descriptor, Scalar, Unsupported, Value, choose, leaves, scalar
from gpumemlab.verifier.smt.terms import FALSE, TRUE, Term, any_of, binary, eq, less, symbol

UNROLLED_ITERATIONS, UNROLLED_CONSTANT_ITERATIONS = 4, 64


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
    outcomes = []
    for taken, region in ((condition, then), (~condition, otherwise)):
        if taken is not FALSE:
            with thread.branch(taken):
                outcomes.append((yield from thread.run_region(region, [])))
    return [choose(condition, *pair) for pair in zip(outcomes[0], outcomes[-1], strict=True)]


@meaning("scf.execute_region", "no_inline", any_type=True)
def execute_region(thread: Thread, op: Op) -> Steps:
    return thread.run_region(op.regions[0], [])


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
    world, enters = thread.world, less(lower, upper, signed)
    once = enters is TRUE and less(step, upper - lower, signed=False) is FALSE
    if isinstance(world, Symbolic) and world.inductive and enters is not FALSE and not once:
        return (yield from _in_lockstep(thread, world, op, lower, upper, step, carried, signed))
    index, running, values = lower, enters, list(carried)
    for iteration in count():
        if running is FALSE:
            break
        if isinstance(world, Concrete):
            if running is not TRUE:
                raise Unsupported(f"the bounds of {op.name}{at_line(op)}")
        elif iteration >= (UNROLLED_CONSTANT_ITERATIONS if running is TRUE else UNROLLED_ITERATIONS):
            world.wish(thread, ~running)
            break
        with thread.branch(running):
            yielded = yield from thread.run_region(op.regions[0], [scalar(index), *values])
        values = [choose(running, *pair) for pair in zip(yielded, values, strict=True)]
        running &= less(step, upper - index, signed=False)
        index += step
    return values


def _in_lockstep(
    thread: Thread,
    world: Symbolic,
    op: Op,
    lower: Term,
    upper: Term,
    step: Term,
    carried: Sequence[Value],
    signed: bool,
) -> Steps:
    """Induction: both sides enter alike, and from any state that they share, one iteration ends alike."""
    bounds = [scalar(lower), scalar(upper), scalar(step)]
    name = world.observe(
        thread, ("a loop", signed, op.result_types), bounds + thread.settled(carried), memory=True
    )
    index = symbol(f"{name}.index", lower.width)
    in_range = ~less(index, lower, signed) & less(index, upper, signed)
    inner = thread.inside(op, in_range & eq(binary("urem", index - lower, step), 0))
    values, effects, entry = _arbitrary(inner, op, name), world.effects, world.events[-1].memory
    pairs = zip(leaves(tuple(values)), leaves(tuple(carried)), strict=True)
    starts = {value.bits: start.bits for value, start in pairs if value.bits.op == "symbol"}
    world.counters.append(Counter(index, lower, upper - 1 - binary("urem", upper - 1 - lower, step), starts))
    yielded = yield from inner.run_region(op.regions[0], [scalar(index), *values])
    world.observe(inner, ("the end of an iteration",), inner.settled(yielded), memory=True)
    thread.op = op
    if world.effects > effects:
        world.may_not_return(thread)
    name = world.observe(thread, ("the end of a loop",), [])
    assert entry is not None
    world.shared = entry.forgotten(name, thread.path)
    return _arbitrary(thread, op, name)


def _arbitrary(thread: Thread, op: Op, name: str) -> list[Value]:
    values = thread.fresh(op.result_types, f"{name}.carried")
    for value in values:
        if isinstance(value, Descriptor):
            value.backed = False
    return values


@meaning("scf.while", any_type=True)
def while_loop(thread: Thread, op: Op, *operands: Value) -> Steps:
    if not isinstance(thread.world, Concrete) or any(len(region) != 1 for region in op.regions):
        raise Opaque
    return _run_while(thread, op, list(operands))


def _run_while(thread: Thread, op: Op, values: list[Value]) -> Steps:
    (test,), body = op.regions
    while True:
        thread.values.update(zip(test.arguments, values, strict=True))
        for inner in test.ops[:-1]:
            yield from thread.run_op(inner)
        condition, *values = thread.operands(test.ops[-1])
        again = thread.defined(condition, "condition")
        if again is FALSE:
            return values
        if again is not TRUE:
            raise Unsupported(f"the condition of scf.while{at_line(op)}")
        values = yield from thread.run_region(body, values)
