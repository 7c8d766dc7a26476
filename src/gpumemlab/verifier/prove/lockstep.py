"""The world of a proof by induction.

Both sides enter a loop, a launch or another region alike. From any state that they share, one visit to it
must end alike. Each access that another thread could see is an event.
"""

from collections.abc import Sequence
from typing import Any

from gpumemlab.verifier.prove.conditions import Counter
from gpumemlab.verifier.prove.heap import Block
from gpumemlab.verifier.prove.symbolic import Symbolic
from gpumemlab.verifier.semantics import catalogue
from gpumemlab.verifier.semantics.blocks import Access
from gpumemlab.verifier.semantics.events import EventKind, Signature
from gpumemlab.verifier.semantics.interpreter import finish, iterate, run_region
from gpumemlab.verifier.semantics.memory import Byte, byte_value
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.unknowns import Right, Taint
from gpumemlab.verifier.semantics.values import Scalar, Value, leaves, scalar
from gpumemlab.verifier.semantics.world import Launch, Loop, Opaque, Steps, Thread
from gpumemlab.verifier.smt.terms import FALSE, TRUE, Term, apply, binary, eq, less, symbol


class Lockstep(Symbolic):
    def note_pointer(self, address: Term) -> None:
        self.addresses.add(address)

    def conceal(self, number: Term) -> Term:
        return self.addresses.conceal(number) if self.program.symbols.uses_llvm else number

    def mark(self, thread: Thread, signature: Signature) -> None:
        self.observe(thread, signature, [])

    def unmodelled_poison(self, flag: Term, *, expected: bool) -> Term:
        return flag

    def effect(
        self,
        thread: Thread,
        signature: Signature,
        values: Sequence[Value],
        *,
        writes: bool = True,
        detail: Any = None,
    ) -> str:
        return super().effect(thread, signature, values, writes=True, detail=detail)

    def reach(self, thread: Thread, access: Access, right: Right) -> tuple[Block | None, Term]:
        block, address = super().reach(thread, access, right)
        if block and self.heap.must_expose(thread, block, access, writes=right is Right.WRITE):
            self.heap.leak([access.address])
        return block, address

    def load_shared(self, thread: Thread, access: Access, address: Term) -> list[Byte]:
        if not (thread.concurrent or access.ordering):
            return [self._as_forgotten(byte) for byte in super().load_shared(thread, access, address)]
        signature = Signature(EventKind.READ, "a read", (access.count, access.ordering))
        name = self.observe(thread, signature, [scalar(address)], memory=not thread.concurrent)
        self._synchronise(access)
        seen = thread.arbitrary(name, 8 * access.count)
        return [(seen, index) for index in range(access.count)]

    def _as_forgotten(self, byte: Byte) -> Byte:
        """The shared store forgets which bits are undefined, so a byte that comes from it may have some."""
        value = byte[0]
        if not self.program.keeps_undef or value.bits.op != "select" or value.poison is FALSE:
            return byte
        unset = value.undefined | apply(Taint("undefined in memory"), [value.bits], 8)
        return Scalar(value.bits & ~unset, unset, value.poison), 0

    def store_shared(self, thread: Thread, access: Access, address: Term, data: Sequence[Byte]) -> None:
        if not (thread.concurrent or access.ordering):
            return super().store_shared(thread, access, address, data)
        signature = Signature(EventKind.WRITE, "a write", (access.count, access.ordering))
        self.observe(
            thread, signature, [scalar(address), *map(byte_value, data)], memory=not thread.concurrent
        )
        self._synchronise(access)

    def _synchronise(self, access: Access) -> None:
        """An ordered access may hand memory to another thread, or take it from one."""
        if access.ordering:
            self.heap.end_epoch(len(self.events), may_free=True)

    def _enter(self, thread: Thread, signature: Signature, values: Sequence[Value]) -> str:
        """What a later part of the region frees is gone for an earlier part, the next time round."""
        op, name = thread.op, self.observe(thread, signature, values, memory=True)
        if catalogue.may_outlast(op) or catalogue.may_free(op, thread.program):
            self.heap.end_epoch(len(self.events), may_free=True)
        return name

    def loop(self, thread: Thread, loop: Loop, carried: Sequence[Value]) -> Steps:
        op, lower, upper, step = loop.op, loop.lower, loop.upper, loop.step
        enters = less(lower, upper, loop.signed)
        if enters is FALSE or (enters is TRUE and less(step, upper - lower, signed=False) is FALSE):
            return (yield from iterate(thread, loop, carried, lambda running, turn: True))
        signature = Signature(EventKind.ENTRY, "a loop", (loop.signed, op.result_types))
        name = self._enter(thread, signature, [*map(scalar, (lower, upper, step)), *thread.settled(carried)])
        index, effects, on_entry = symbol(f"{name}.index", lower.width), self.effects, self.events[-1].memory
        in_range = ~less(index, lower, loop.signed) & less(index, upper, loop.signed)
        inner = thread.inside(op, in_range & eq(binary("urem", index - lower, step), 0))
        values = inner.fresh(op.result_types, f"{name}.carried")
        pairs = zip(leaves(tuple(values)), leaves(tuple(carried)), strict=True)
        starts = {value.bits: start.bits for value, start in pairs if value.bits.op == "symbol"}
        last = upper - 1 - binary("urem", upper - 1 - lower, step)
        self.hints.counters.append(Counter(index, lower, last, starts))
        yielded = yield from run_region(inner, op.regions[0], [scalar(index), *values])
        self.observe(
            inner, Signature(EventKind.EXIT, "the end of an iteration"), inner.settled(yielded), memory=True
        )
        thread.op = op
        if self.effects > effects:
            self.may_not_return(thread)
        name = self.observe(thread, Signature(EventKind.EXIT, "the end of a loop"), [])
        self.heap.forget(name, thread.path, on_entry)
        return thread.fresh(op.result_types, f"{name}.carried")

    def follows_cycle(self, *, certain: bool) -> bool:
        return False

    def launch(self, thread: Thread, launch: Launch) -> list[Value]:
        op, (ids, exists) = launch.op, self.any_thread(launch)
        form = op.result_types, (op.name, op.integers("operandSegmentSizes")) if launch.operands else ()
        values = [*map(scalar, launch.sizes), *launch.operands]
        self._enter(thread, Signature(EventKind.ENTRY, "a launch", form), values)
        inner, effects = thread.inside(op, exists, concurrent=True), self.effects
        finish(launch.start(inner, ids, launch.workgroup(inner)))
        if self.effects > effects:
            self.may_not_return(thread)
        thread.op = op
        end = self.observe(thread, Signature(EventKind.EXIT, "the end of a launch"), [], memory=True)
        return thread.fresh(op.result_types, end)

    def barrier(self, thread: Thread) -> list[Value]:
        signature = Signature(EventKind.BARRIER, "a barrier", thread.op.attributes.get("address_spaces"))
        self.observe(thread, signature, [], memory=True)
        self.heap.end_epoch(len(self.events), may_free=False)  # memory may change hands here
        return []

    def shuffle(self, thread: Thread, value: Scalar, source: Term, members: Term) -> list[Value]:
        signature = Signature(EventKind.SHUFFLE, "a shuffle", value.bits.width)
        name = self.observe(thread, signature, [value, scalar(source), scalar(members)])
        return [thread.arbitrary(name, value.bits.width)]

    def call(self, thread: Thread, callee: Program, arguments: Sequence[Value]) -> Steps:
        raise Opaque  # the callee gets a verdict of its own

    def unmodelled_regions(self, thread: Thread, signature: Signature, operands: Sequence[Value]) -> Steps:
        """The op may run its regions any number of times, on anything, at once or later: compare one."""
        op = thread.op
        shape = tuple(region[0].argument_types if region else None for region in op.regions)
        name = self.effect(thread, signature._replace(form=(signature.form, shape)), operands)
        for index, region in enumerate(op.regions):
            if region:
                entered = symbol(f"{name}.region{index}", 1)
                self.hints.pins[entered] = FALSE
                inner = thread.inside(op, entered, concurrent=not catalogue.runs_regions_in_turn(op))
                arguments = inner.fresh(region[0].argument_types, f"{name}.region{index}")
                yielded = yield from run_region(inner, region, arguments)
                ending = tuple(
                    block.ops[-1].name for block in region if block.ops and not block.ops[-1].successors
                )
                end = Signature(EventKind.EXIT, f"the end of a region of {op.name}", ending)
                self.observe(inner, end, yielded, memory=True)
        thread.op = op
        return thread.fresh(
            op.result_types, self.effect(thread, Signature(EventKind.EXIT, f"the end of {op.name}"), [])
        )
