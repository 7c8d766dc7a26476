"""The world of a proof by induction.

Both sides enter a loop, a launch or another region alike. From any state that they share, one visit to it
must end alike. Each access that another thread could see is an event.
"""

from collections.abc import Hashable, Sequence
from typing import Any, Self

from gpumemlab.verifier.prove.induction import LOOP, TURN
from gpumemlab.verifier.prove.plan import Plan
from gpumemlab.verifier.prove.points import Points, ignores_threads
from gpumemlab.verifier.semantics import catalogue
from gpumemlab.verifier.semantics.blocks import Access
from gpumemlab.verifier.semantics.events import EventKind, Signature
from gpumemlab.verifier.semantics.interpreter import at_line, finish, iterate, run_region
from gpumemlab.verifier.semantics.memory import Byte, byte_value
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.unknowns import Taint, taint
from gpumemlab.verifier.semantics.values import Scalar, Value, leaves, scalar
from gpumemlab.verifier.semantics.world import Launch, Loop, Opaque, Parallel, Steps, Thread
from gpumemlab.verifier.smt.clock import Clock
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import FALSE, ONE, TRUE, ZERO, Term, apply, less, symbol


class Lockstep(Points):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.rereads: set[int] = set()  # the events that read what the thread has only just read
        self._just_read: dict[Hashable, list[Byte]] = {}

    @classmethod
    def of(cls, program: Program, clock: Clock, **options: Any) -> Self:
        """A run is repeated until its plan covers all that its loops change."""
        plan = options.setdefault("plan", Plan())
        while True:
            plan.revised = False
            world = super().of(program, clock, **options)
            if not plan.revised:
                return world

    def observe(self, thread: Thread, signature: Signature, values: Sequence[Value], **options: Any) -> str:
        if signature.kind is not EventKind.READ and signature not in (LOOP, TURN):
            self._just_read.clear()
        return super().observe(thread, signature, values, **options)

    def note_pointer(self, address: Term) -> None:
        self.addresses.add(address)

    def conceal(self, number: Term) -> Term:
        return self.addresses.conceal(number) if self.program.beside_llvm else number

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

    def load_shared(self, thread: Thread, access: Access, address: Term) -> list[Byte]:
        if not (thread.concurrent or access.ordering):
            return [self._as_forgotten(byte) for byte in super().load_shared(thread, access, address)]
        signature = Signature(EventKind.READ, "a read", (access.count, access.ordering))
        place = address, access.count, thread.scopes, thread.path
        if access.ordering:
            self._just_read.clear()
        elif place in self._just_read:
            if self.plan.rereads is not None and len(self.events) not in self.plan.rereads:
                return self._just_read[place]
            self.rereads.add(len(self.events))
        name = self.observe(thread, signature, [scalar(address)], memory=not thread.concurrent)
        self._synchronise(access)
        seen = thread.arbitrary(name, 8 * access.count)
        data = [(seen, index) for index in range(access.count)]
        if not access.ordering:
            self._just_read[place] = data
        return data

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
            self.fence(may_free=True)

    def loop(self, thread: Thread, loop: Loop, carried: Sequence[Value]) -> Steps:
        def body(inner: Thread, index: Term, values: list[Value]) -> Steps:
            return run_region(inner, loop.op.regions[0], [scalar(index), *values])

        if self.continues_nest(loop.op):
            return self.nest(thread, [loop], lambda inner, indices: body(inner, indices[0], []))
        if self._is_short(loop):
            return iterate(thread, loop, carried, lambda running, turn: True)
        return self.counted(thread, loop, loop.op.result_types, carried, body)

    def _is_short(self, loop: Loop) -> bool:
        """Passes put the body of a loop that has one turn in its place."""
        enters = less(loop.lower, loop.upper, loop.signed)
        once = enters is TRUE and less(loop.step, loop.upper - loop.lower, signed=False) is FALSE
        return (enters is FALSE or once) and not self.plan.keeps_short

    def parallel(self, thread: Thread, loop: Parallel) -> Steps:
        op, axes = (
            loop.op,
            [Loop(loop.op, *each) for each in zip(loop.lowers, loop.uppers, loop.steps, strict=True)],
        )
        if self.continues_nest(op):
            steps = self.spread(thread, axes, loop) if loop.starts else self.nest(thread, axes, loop.body)
            return (yield from steps)
        serial = self.plan.serial and (self.in_nest or thread.ids or not self.plan.launched)
        if serial and ignores_threads(op, thread):
            return (yield from self._in_order(thread, loop, axes, [], list(loop.starts)))
        if any(less(axis.lower, axis.upper) is FALSE for axis in axes):
            return list(loop.starts)
        if all(map(self._is_short, axes)) and ignores_threads(op, thread):
            return (yield from loop.reduce(thread, [(yield from loop.body(thread, list(loop.lowers)))]))
        # A reduction is known by what it makes of up to two values.
        samples: list[list[Value]] = [
            [scalar(symbol(name, leaf.bits.width), taint(name)) for leaf in leaves(tuple(loop.starts))]
            for name in ("one contribution", "another contribution")
        ]
        summary = [value for count in range(3) for value in finish(loop.reduce(thread, samples[:count]))]
        yield from self.nest(thread, axes, loop.body, summary)
        return thread.fresh(op.result_types, f"event{len(self.events) - 1}")

    def _in_order(
        self, thread: Thread, loop: Parallel, axes: Sequence[Loop], indices: list[Term], results: list[Value]
    ) -> Steps:
        def body(inner: Thread, index: Term, values: list[Value]) -> Steps:
            return self._in_order(inner, loop, axes[1:], [*indices, index], values)

        if not axes:
            return loop.fold(thread, results, (yield from loop.body(thread, indices)))
        if not self._is_short(axis := axes[0]):
            return (yield from self.counted(thread, axis, loop.op.result_types, results, body))
        return (
            (yield from body(thread, axis.lower, results))
            if less(axis.lower, axis.upper) is TRUE
            else results
        )

    def follows_cycle(self, *, certain: bool) -> bool:
        return False

    def launch(self, thread: Thread, launch: Launch) -> list[Value]:
        op, events = launch.op, len(self.events)
        if (like := self.plan.nests.get(events)) and not (launch.operands or op.results):

            def body(one: Thread, ids: list[Term]) -> Steps:
                memory = launch.workgroup(one)
                if len(self.events) > events + 1:
                    raise Unsupported(f"workgroup memory in place of a parallel loop{at_line(op)}")
                return launch.start(one, ids, memory)

            return finish(
                self.nest(thread, [Loop(op, ZERO, size, ONE) for size in launch.sizes], body, like=like)
            )
        ids, exists = self.any_thread(launch)
        values = [*map(scalar, launch.sizes), *launch.operands]
        self.enter(thread, Signature(EventKind.ENTRY, "a launch", op.result_types), values, [op])
        with self.forked(thread):
            inner = thread.inside(op, exists, concurrent=True)
            finish(launch.start(inner, ids, launch.workgroup(inner)))
        end = self.observe(thread, Signature(EventKind.EXIT, "the end of a launch"), [])
        self.leave(thread, events, end)
        return thread.fresh(op.result_types, end)

    def barrier(self, thread: Thread) -> list[Value]:
        signature = Signature(EventKind.BARRIER, "a barrier", thread.op.attributes.get("address_spaces"))
        self.observe(thread, signature, [], memory=True)
        self.fence(may_free=False)  # memory may change hands here
        return []

    def shuffle(self, thread: Thread, value: Scalar, source: Term, members: Term) -> list[Value]:
        signature = Signature(EventKind.SHUFFLE, "a shuffle", value.bits.width)
        name = self.observe(thread, signature, [value, scalar(source), scalar(members)])
        return [thread.arbitrary(name, value.bits.width)]

    def call(self, thread: Thread, callee: Program, arguments: Sequence[Value]) -> Steps:
        raise Opaque  # the callee gets a verdict of its own

    def unmodelled_regions(self, thread: Thread, signature: Signature, operands: Sequence[Value]) -> Steps:
        """The op may run its regions any number of times, on anything, at once or later: compare one."""
        op, entry = thread.op, len(self.events)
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
        name = self.effect(thread, Signature(EventKind.EXIT, f"the end of {op.name}"), [])
        self.leave(thread, entry, name)
        return thread.fresh(op.result_types, name)
