"""Runs one arbitrary point of a perfect nest of parallel loops.

The number of an iteration along an axis is spelled with digits. Both sides use each digit once, so the digits
pair the points of one side with those of the other, however the nests are tiled or mapped to threads.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from math import prod
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.verifier.prove.conditions import Counter
from gpumemlab.verifier.prove.counters import iterations
from gpumemlab.verifier.prove.induction import Induction
from gpumemlab.verifier.prove.liveness import only_computes
from gpumemlab.verifier.prove.plan import Axis, Digit, NestRun
from gpumemlab.verifier.semantics.assumptions import Assumption
from gpumemlab.verifier.semantics.catalogue import PARALLEL_LOOPS, is_foreign, may_tell_threads_apart
from gpumemlab.verifier.semantics.dialects.reductions import Combine, any_two, leaves_alone
from gpumemlab.verifier.semantics.events import EventKind, Signature
from gpumemlab.verifier.semantics.interpreter import at_line
from gpumemlab.verifier.semantics.symbol_table import CALLS
from gpumemlab.verifier.semantics.values import Scalar, Value, scalar
from gpumemlab.verifier.semantics.world import Loop, Parallel, Reduction, Steps, Thread
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import (
    ONE,
    TRUE,
    ZERO,
    Term,
    all_of,
    const,
    implies,
    less,
    symbol,
    within,
)

COUNTED_LOOPS = ("scf.for", "affine.for")
_LAUNCHES = ("gpu.launch", "gpu.launch_func")
_MAY_DO_ANYTHING = ("llvm.inline_asm", "llvm.call_intrinsic", *CALLS)

Body = Callable[[Thread, list[Term]], Steps]


@dataclass
class _Nest:
    number: int
    op: Op  # the outermost
    pending: list[Op]  # the inner loops that are yet to add their axes
    marks: tuple[int, int]  # how many events and choices there were, where no others may be
    axes: list[Axis] = field(default_factory=list)
    spread: bool = False  # its last loop is a reduction


class Points(Induction):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.nests: list[NestRun] = []  # in the order in which they end
        self._nest: _Nest | None = None
        self._started = 0

    @property
    def in_nest(self) -> bool:
        return self._nest is not None

    def continues_nest(self, op: Op) -> bool:
        return self._nest is not None and self._nest.pending[:1] == [op]

    def nest(
        self,
        thread: Thread,
        ranges: Sequence[Loop],
        body: Body,
        summary: Sequence[Value] = (),
        like: NestRun | None = None,
    ) -> Steps:
        """Gives no results. A launch and its sequential loops run `like` the nest that they stand for."""
        op = thread.op
        if self.continues_nest(op):
            assert self._nest
            del self._nest.pending[0]
            return (yield from self._level(thread, self._nest, ranges, body))
        spreads = self.plan.launched and thread.program.sides[-1].counts["gpu.all_reduce"] > 0
        chain = [] if op.results else list(_perfectly_nested(op, thread, spreads))
        inner = list(takewhile(lambda each: each.name in PARALLEL_LOOPS, chain))
        inner = chain[: max(len(inner), len(chain) - like.tail)] if like else inner
        start, tail, outer = len(self.events), len(chain) - len(inner), self._nest
        self.enter(thread, Signature(EventKind.ENTRY, "a parallel loop"), summary, [op])
        self._nest = nest = _Nest(self._started, op, inner, self._marks())
        self._started += 1
        with self.forked(thread):
            yield from self._level(thread, nest, ranges, body)
        self._nest = outer
        digits = _digits(nest.axes)
        assert len({digit.name for digit in digits}) == len(digits)
        shape: list[Any] = [(each.name, each.attributes.get("mapping")) for each in (op, *inner)]
        form = (
            digits if like or ignores_threads(op, thread) else [*shape, *(axis.digits for axis in nest.axes)]
        )
        self.nests.append(NestRun(nest.number, start, len(self.events), tail, nest.axes))
        end = self.observe(thread, Signature(EventKind.EXIT, "the end of a parallel loop", tuple(form)), [])
        self.leave(thread, start, end)
        return []

    def reduce(self, thread: Thread, value: Scalar, how: Reduction, members: Term | None) -> list[Value]:
        in_launch = thread.ids and thread.path is TRUE and thread.scopes[-1].name in _LAUNCHES
        if "uniform" in thread.op.attributes and not in_launch:
            thread.require_as_before(("uniform", len(self.events)), [], "is wrong that all threads reduce")
        if members is not None:
            return self._reduced(thread, value, how.combine, "a warp", scalar(members))
        nest = self._nest if in_launch else None
        block = _digits(nest.axes[3:]) if nest and nest.op is thread.scopes[-1] else "a block"
        self.barrier(thread)
        return self._reduced(thread, value, how.combine, block)

    def spread(self, thread: Thread, ranges: Sequence[Loop], loop: Parallel) -> Steps:
        """A reduction that ends a nest, as a block runs it: each iteration goes on alone with the result.

        That does what the loop does if there is an iteration, and all that is left to do is to write.
        """
        nest, (start,) = self._nest, loop.starts
        assert nest and isinstance(start, Scalar)
        first, results = len(nest.axes), list[Value]()

        def combine(one: Thread, left: Scalar, right: Scalar) -> Any:
            return loop.fold(one, [left], [right])[0]

        def body(inner: Thread, indices: list[Term]) -> Steps:
            (value,) = yield from loop.body(inner, indices)
            assert isinstance(value, Scalar)
            self.barrier(inner)
            results.extend(self._reduced(inner, value, combine, _digits(nest.axes[first:])))
            thread.context = inner.context
            return []

        some = all_of(less(each.lower, each.upper) for each in ranges)
        self.oblige(implies(thread.reached, some), "there is a thread to give the result of", loop.op)
        neutral = implies(thread.reached, leaves_alone(thread, combine, start))
        self.oblige(neutral, "AFTER can do without the initial value of", loop.op)
        self.assume(Assumption.ALL_REDUCE)
        yield from self.nest(thread, ranges, body)
        nest.spread = True
        return results

    def _reduced(
        self, thread: Thread, value: Scalar, combine: Combine, over: Hashable, *members: Value
    ) -> list[Value]:
        width = value.bits.width
        values = [value, combine(thread, *any_two(width)), *members]
        name = self.observe(thread, Signature(EventKind.SHUFFLE, "a reduction", (width, over)), values)
        return [thread.arbitrary(name, width)]

    def _only_writes_since(self, marks: tuple[int, int]) -> bool:
        later: list[Any] = [event.signature for event in self.events[marks[0] :]]
        plain = all(each.kind is EventKind.WRITE and not each.form[-1] for each in later)  # with no ordering
        return plain and marks[1] == self._marks()[1]

    def _marks(self) -> tuple[int, int]:
        return len(self.events), len(self.conditions.choices)

    def _level(self, thread: Thread, nest: _Nest, ranges: Sequence[Loop], body: Body) -> Steps:
        op, indices, exists = thread.op, [], TRUE
        for loop in ranges:
            number = self._iteration(thread, nest, loop)
            indices.append(loop.lower + number * loop.step)
            exists &= _has_iteration(loop, number)
        inner, innermost = thread.inside(op, exists, concurrent=True), not nest.pending
        perfect = self._marks() == nest.marks
        contribution = yield from body(inner, indices)
        if contribution:
            self.observe(inner, Signature(EventKind.EXIT, "the end of an iteration"), contribution)
        if innermost or (nest.spread and self._only_writes_since(nest.marks)):
            nest.marks = self._marks()
        if not (perfect and self._marks() == nest.marks):
            raise Unsupported(f"what happens between the nested loops of {op.name}{at_line(op)}")
        return []

    def _iteration(self, thread: Thread, nest: _Nest, loop: Loop) -> Term:
        most, planned = most_iterations(loop), self.plan.digits.get(nest.number, ())
        if len(nest.axes) < len(planned):
            digits = tuple(planned[len(nest.axes)])
        else:
            earlier = sum(bool(axis.digits) for axis in nest.axes)
            digits = () if most in (0, 1) else (Digit(f"nest{nest.number}.axis{earlier}"),)
        nest.axes.append(Axis(digits, most))
        number = ZERO
        for name, radix in reversed(digits):
            number = number * radix + (digit := symbol(name))
            occurs = TRUE if radix == 2**64 else less(digit, radix, signed=False)
            self.conditions.invariants.append(occurs)
            last = iterations(loop) - 1 if len(digits) == 1 else ZERO
            self.hints.counters.append(Counter(digit, ZERO, last, occurs=occurs))
        may_start_low = loop.lower.signed is None or (loop.lower.signed < 0 and loop.upper.value is None)
        if len(digits) > 1 and may_start_low and self.plan.side == "before":
            self.assume(Assumption.SPANS)  # a tile ends where a signed distance says
            self.conditions.invariants.append(
                implies(thread.reached, ~less(iterations(replace(loop, step=ONE)), 0))
            )
        if (capacity := prod(digit.radix for digit in digits)) < 2**64:
            fits = implies(thread.reached, ~_has_iteration(loop, const(capacity)))
            self.oblige(fits, "the other side has a point for each iteration of", loop.op)
        assert capacity <= 2**64
        return number


def _digits(axes: Sequence[Axis]) -> tuple[Digit, ...]:
    return tuple(sorted(digit for axis in axes for digit in axis.digits))


def ignores_threads(loop: Op, thread: Thread) -> bool:
    """Whether the loop does the same wherever its iterations run. A barrier, for one, spans only some."""
    return not any(
        may_tell_threads_apart(op) or is_foreign(op) or (op.name in _MAY_DO_ANYTHING and not callee)
        for op, callee in thread.program.ops_run_by(loop)
    )


def most_iterations(loop: Loop) -> int | None:
    """Also where the bound is the lesser of a constant and something else, as in a tile."""
    if (known := iterations(loop).value) is not None:
        return known
    upper = loop.upper
    if upper.op == "ite" and upper.args[0] is less(upper.args[1], upper.args[2]):
        counts = (most_iterations(Loop(loop.op, loop.lower, arm, loop.step)) for arm in upper.args[1:])
        return min((count for count in counts if count is not None), default=None)
    return None


def _has_iteration(loop: Loop, number: Term) -> Term:
    """The number is unsigned. This avoids a division where it can."""
    if loop.lower is ZERO and loop.step is ONE:
        return within(number, loop.upper)
    if (count := iterations(loop)).value is not None or not loop.step.value or loop.step is ONE:
        return less(number, count, signed=False)
    fits = less(number, -(-(2**64) // loop.step.value), signed=False)
    return (
        less(loop.lower, loop.upper) & fits & less(number * loop.step, loop.upper - loop.lower, signed=False)
    )


def _perfectly_nested(op: Op, thread: Thread, spreads: bool) -> Iterator[Op]:
    """The loops that are each all that the one before does, perhaps under a condition.

    If AFTER `spreads` reductions over threads, the last may be one, and be followed by more.
    """
    while op.regions and len(op.regions[0]) == 1 and not any(op.regions[1:]):
        ops = op.regions[0][0].ops[:-1]
        busy = [inner for inner in ops if inner not in thread.program.skipped and not only_computes(inner)]
        if spreads and busy and len(busy[0].results) == 1 and {op.name, busy[0].name} <= {*PARALLEL_LOOPS}:
            yield busy[0]
        if len(busy) != 1 or (op := busy[0]).results or "unsignedCmp" in op.attributes:
            return
        if op.name in PARALLEL_LOOPS or (
            op.name in COUNTED_LOOPS and op.regions[0][0].argument_types == ("index",)
        ):
            yield op
        elif op.name not in ("scf.if", "affine.if"):
            return
