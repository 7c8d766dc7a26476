"""The world of a bounded run: sizes and ids are constants, and data is symbolic."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from math import prod

from gpumemlab.verifier.prove.bounded.memory import BoundedMemory
from gpumemlab.verifier.prove.bounded.pace import Pace
from gpumemlab.verifier.prove.provenance import Addresses
from gpumemlab.verifier.semantics.alignment import stated_alignment
from gpumemlab.verifier.semantics.assumptions import Assumption
from gpumemlab.verifier.semantics.dialects.functions import run_function
from gpumemlab.verifier.semantics.events import EventKind, Signature
from gpumemlab.verifier.semantics.exhaustive import known
from gpumemlab.verifier.semantics.interpreter import at_line, finish, iterate
from gpumemlab.verifier.semantics.lone_kernels import run_launched
from gpumemlab.verifier.semantics.meetings import in_pairs
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.values import Scalar, Value
from gpumemlab.verifier.semantics.world import Launch, Loop, Parallel, Reduction, Steps, Thread
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import (
    FALSE,
    TRUE,
    Term,
    overflows,
    resize,
    symbol,
)


class Bounded(BoundedMemory):
    most_steps = 4_000_000

    @cached_property
    def _addresses(self) -> Addresses:
        return Addresses(frozenset())

    def run(self) -> None:
        thread, arguments = Thread(self, self.program, self.program.function), self._setting.arguments
        self.assume(Assumption.DEFINED)
        for position, argument in enumerate(arguments):
            if isinstance(argument, Scalar) and self._side == "before":
                stated = stated_alignment(thread.op, position)
                self.claim_alignment(thread, resize(argument.bits, 64), stated, stated=True)
        extents = self._setting.extents
        results = (
            run_launched(thread, arguments, extents) if extents else finish(run_function(thread, arguments))
        )
        self._end_stretch(Signature(EventKind.EXIT, "the return"), results)
        if self._addresses.late:
            raise Unsupported("a number that is later used as a pointer")

    def mark(self, thread: Thread, signature: Signature) -> None:
        raise Unsupported(f"{signature.words}{at_line(thread.op)}")

    def loop(self, thread: Thread, loop: Loop, carried: Sequence[Value]) -> Steps:
        span, step = (loop.upper - loop.lower).value, loop.step.value
        pace = Pace(self, (span or 0) // (step or 1))

        def goes_on(running: Term, turn: int) -> bool:
            pace.begin_turn()
            return bool(known(running, "the bounds of", loop.op))

        return iterate(thread, loop, carried, goes_on)

    def parallel(self, thread: Thread, loop: Parallel) -> Steps:
        axes = zip(loop.lowers, loop.uppers, loop.steps, strict=True)
        pace = Pace(
            self, prod(((upper - lower).value or 0) // (step.value or 1) for lower, upper, step in axes)
        )

        def body(worker: Thread, indices: list[Term]) -> Steps:
            pace.begin_turn()
            return loop.body(worker, indices)

        return super().parallel(thread, replace(loop, body=body))

    def launch(self, thread: Thread, launch: Launch) -> list[Value]:
        groups = launch.op.integers("operandSegmentSizes")
        if launch.op.results or any(groups[:1] + groups[7:10] + groups[12:]):
            raise Unsupported(f"the options of {launch.op.name}{at_line(launch.op)}")
        pace = Pace(self, prod(size.value or 0 for size in launch.sizes[:3]))

        def workgroup(host: Thread) -> list[Value]:
            pace.begin_turn()
            self._launching = True
            memory, self._launching = launch.workgroup(host), False
            return memory

        depth = len(self._stacks[None])  # the host's, which also holds what a block shares
        results = super().launch(thread, replace(launch, workgroup=workgroup))
        for each in self._stacks:
            self._unwind(each, 0 if each else depth)
        return results

    def total(self, thread: Thread, how: Reduction, values: Sequence[Scalar]) -> Scalar:
        """AFTER need only agree with one of BEFORE's orders."""
        if self._side == "before" and not thread.program.sides[-1].counts[thread.op.name]:
            return in_pairs(thread, how.combine, values)
        return super().total(thread, how, values)

    def call(self, thread: Thread, callee: Program, arguments: Sequence[Value]) -> Steps:
        body, caller = super().call(thread, callee, arguments), self.threads.strand.thread

        def steps(depth: int) -> Steps:
            results = yield from body
            self._unwind(caller, depth)
            return results

        return steps(len(self._stacks[caller]))

    # Values and conditions

    def input(self, name: Hashable, width: int, usual: int) -> Term:
        raise Unsupported(f"{name} outside a launch")

    def limit_input(self, value: Term, real: Term, extent: Term | None) -> None:
        pass  # there is no input

    def anything(self, thread: Thread, width: int) -> Term:
        self._made += 1
        return symbol((self._side, self._made), width)

    def unmodelled_poison(self, flag: Term, *, expected: bool) -> Term:
        return flag

    def note_pointer(self, address: Term) -> None:
        self._addresses.add(address)

    def conceal(self, number: Term) -> Term:
        return number if number.value is not None else self._addresses.conceal(number)

    def wish(self, thread: Thread, condition: Term) -> None:
        pass  # only a counterexample needs these three

    vouch = prefer = wish

    def take_as_exact(self, thread: Thread, operation: str, left: Term, right: Term) -> None:
        if (wraps := overflows(operation, True, left, right)) is not FALSE:
            self._fix_integers(thread, wraps)
            if self._side == "after" or wraps is TRUE:  # BEFORE's may be unused, and so promise nothing
                thread.require(~wraps, "overflows in an affine expression")
