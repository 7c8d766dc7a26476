"""Runs a function on one input. Whatever rests on an approximation stays symbolic, and so decides nothing."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.verifier.refute.buffers import Buffer, Buffers, unknown_byte
from gpumemlab.verifier.refute.inputs import Input
from gpumemlab.verifier.refute.scheduler import Schedule, Scheduler
from gpumemlab.verifier.semantics.blocks import Access, Life, Request
from gpumemlab.verifier.semantics.dialects.functions import follow, run_function
from gpumemlab.verifier.semantics.events import Event, EventKind, Signature
from gpumemlab.verifier.semantics.grid import ThreadId
from gpumemlab.verifier.semantics.interpreter import at_line, finish, iterate, operands_of, run_op, run_region
from gpumemlab.verifier.semantics.memory import Byte, byte_value
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.values import Scalar, Value, scalar, terms_of
from gpumemlab.verifier.semantics.world import Breach, Launch, Loop, Opaque, Steps, Thread, World
from gpumemlab.verifier.smt.clock import Clock
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import FALSE, TRUE, Term, apply, const, implies, overflows, symbol

GARBAGE = int.from_bytes(b"\xa5" * 32, "little")


@dataclass(frozen=True)
class Touch:
    writes: bool
    op: Op
    place: ThreadId | None
    buffer: Buffer
    offset: int
    access: Access
    data: Sequence[Byte]


@dataclass(frozen=True)
class Violation:
    why: str
    breach: Breach
    op: Op
    place: ThreadId | None
    events: int  # how many came before it


@dataclass
class Ending:
    """How a run went."""

    last_op: Op
    results: list[Value] | None = None
    violation: Violation | None = None
    undecided: bool = False  # it is not known whether the run was defined
    strayed: bool = False  # some preference was not met
    misaligned: bool = False  # BEFORE itself ignores the alignment of some type
    understated: Violation | None = None  # an access claims more alignment than the function's own block has


class _Stop(Exception):
    """Undefined behaviour ends a run."""


def run_concretely(
    program: Program, given: Input, clock: Clock, schedule: Schedule, reference: Concrete | None = None
) -> Concrete:
    """Run BEFORE, or with BEFORE's run as the reference, AFTER.

    AFTER is wrong if any one schedule is. BEFORE speaks for all schedules, so what races there is unknown.
    """
    racy: frozenset[Hashable] = frozenset()
    while True:
        world = Concrete(program, clock, given, schedule, reference, racy)
        world.run()
        if reference or world.threads.races.racy <= racy:
            return world
        racy |= world.threads.races.racy


class Concrete(World):
    def __init__(
        self,
        program: Program,
        clock: Clock,
        given: Input,
        schedule: Schedule,
        reference: Concrete | None,
        racy: frozenset[Hashable],
    ) -> None:
        super().__init__(program, clock)
        self.given, self._reference = given, reference
        self.memory: Buffers = Buffers(program, given, reference.memory if reference else None, racy)
        self.threads = Scheduler(schedule)
        self.ending: Ending = Ending(program.function)
        self.touches: list[Touch] = []
        self.read_inputs: dict[Hashable, int] = {}
        self._choices = 0

    def run(self) -> None:
        thread = Thread(self, self.program, self.program.function, concurrent=self.program.concurrent)
        with suppress(_Stop):
            self.ending.results = finish(run_function(thread, self.given.arguments))
            self.ending.last_op = thread.op

    def input(self, name: Hashable, width: int, usual: int) -> Term:
        self.read_inputs[name] = self.given.numbers.get(name, usual)
        return const(self.read_inputs[name], width)

    def limit_input(self, value: Term, real: Term, extent: Term | None) -> None:
        pass  # the op wishes for a narrower range anyway

    def anything(self, thread: Thread, width: int) -> Term:
        self._choices += 1
        return const(GARBAGE, width) if self._reference else symbol(f"undefined{self._choices}", width)

    def read_undefined(self, thread: Thread, value: Scalar) -> Scalar:
        read = super().read_undefined(thread, value)
        return scalar(read.bits, value.poison) if self._reference else read

    def _violation(self, thread: Thread, why: str, breach: Breach) -> Violation:
        return Violation(why, breach, thread.op, self.threads.place, len(self.events))

    def require(self, thread: Thread, condition: Term, why: str, breach: Breach = Breach.UNDEFINED) -> None:
        if breach is Breach.UNMODELLED or (holds := implies(thread.reached, condition)) is TRUE:
            return
        if holds is not FALSE:
            self.ending.undecided = True
        elif breach is Breach.EXCLUDED:
            raise Unsupported(why)
        else:
            self.ending.violation = self.ending.violation or self._violation(thread, why, breach)
            if breach not in (Breach.TYPE, Breach.ALIGNMENT) or not self._reference:
                raise _Stop

    def wish(self, thread: Thread, condition: Term) -> None:
        self.require(thread, condition, "an input that no machine would run", Breach.EXCLUDED)

    def vouch(self, thread: Thread, condition: Term) -> None:
        self.ending.undecided |= not self._reference and implies(thread.reached, condition) is not TRUE

    def prefer(self, thread: Thread, condition: Term) -> None:
        self.ending.strayed |= implies(thread.reached, condition) is not TRUE

    def take_as_exact(self, thread: Thread, operation: str, left: Term, right: Term) -> None:
        thread.require(
            ~overflows(operation, True, left, right), "an affine expression overflows", Breach.EXCLUDED
        )

    def allocate(self, thread: Thread, request: Request) -> Term:
        if request.size.signed is None or (request.shared and self.threads.place):
            raise Unsupported("an allocation that one run cannot place")
        base = self.memory.add(request, request.size.signed)
        if request.shared and thread.concurrent:
            self.memory.escape([scalar(base)])  # to the other threads of a device function
        return base

    def change_life(self, thread: Thread, address: Term, change: Life) -> None:
        buffer, offset = self.memory.locate(address)
        if buffer is None or offset or thread.path is not TRUE or not (buffer.request or change is Life.FREE):
            raise Opaque
        if change is Life.FREE:
            thread.require(const(buffer.alive and not buffer.on_stack, 1), "frees what it may not")
        buffer.change_life(change)

    def claim_alignment(self, thread: Thread, address: Term, alignment: int, *, stated: bool) -> None:
        buffer, offset = self.memory.locate(address) if alignment > 1 else (None, 0)
        if buffer is None:
            return
        if request := buffer.request:
            offset |= request.real_alignment if self._reference else request.alignment
        if (real := offset & -offset or alignment) >= alignment:
            return
        why = f"claims an alignment of {alignment} for an address that is aligned only to {real}"
        if request and (thread.reached is TRUE or not self._reference):
            self.ending.understated = self.ending.understated or self._violation(
                thread, why, Breach.ALIGNMENT
            )
        # IR written by hand often leaves out `alignment = 1`. Where BEFORE does, AFTER is excused too.
        elif request or (self._reference.ending.misaligned if self._reference else not stated):
            self.ending.misaligned = True
        else:
            self.require(thread, FALSE, why, Breach.ALIGNMENT)

    def same_allocation(self, start: Term, end: Term) -> Term:
        (buffer, first), (other, last) = self.memory.locate(start), self.memory.locate(end)
        if buffer and buffer is other:
            inside = self.memory.covers(buffer, min(first, last), max(first, last))
            if inside or buffer.request:
                return const(inside, 1)
        return apply("in bounds", [start, end], 1)

    def _touch(self, thread: Thread, access: Access, data: Sequence[Byte] | None) -> Touch | None:
        """None if the address is not known. Without data it is a read."""
        buffer, offset = self.memory.locate(access.address)
        if buffer is None:
            self.ending.undecided |= not access.backed
            return None
        writes, inside = data is not None, self.memory.covers(buffer, offset, offset + access.count)
        # LangRef lets a dead alloca be read, as poison.
        usable = buffer.alive or (buffer.on_stack and not writes)
        if data is None:
            span = range(offset, offset + access.count) if inside and usable else ()
            data = [self.memory.byte(buffer, at) for at in span]
        touch = Touch(writes, thread.op, self.threads.place, buffer, offset, access, data)
        self.touches.append(touch)
        verb = "writes" if writes else "reads"
        if not usable:
            self.require(thread, FALSE, f"{verb} {'a dead alloca' if buffer.on_stack else 'freed memory'}")
        elif not inside:
            self.require(thread, FALSE, f"{verb} outside its allocation", Breach.BOUNDS)
        if self.threads.racing and touch.place and not self._reference:
            self._note_race(thread, touch, touch.place)
        return touch

    def _note_race(self, thread: Thread, touch: Touch, place: ThreadId) -> None:
        commutes = touch.access.commutes and not thread.program.used & {*thread.op.results}
        kind = touch.access.ordering if commutes else touch.writes
        for index in range(touch.access.count):
            value = tuple(terms_of(byte_value(touch.data[index]))) if touch.writes and not commutes else None
            self.threads.races.note((touch.buffer.base, touch.offset + index), place, kind, value)

    def load(self, thread: Thread, access: Access) -> list[Byte]:
        if (touch := self._touch(thread, access, None)) and touch.data:
            return list(touch.data)
        name = f"unknown memory {self.memory.overwritten} {len(self.touches)}"
        return [unknown_byte(name, access.address + at, True) for at in range(access.count)]

    def store(self, thread: Thread, access: Access, data: Sequence[Byte]) -> None:
        if touch := self._touch(thread, access, data):
            self.memory.write(touch.buffer, touch.offset, data, thread.path)
        else:
            self.memory.escape([scalar(access.address)])
            self.memory.write(None, 0, data, thread.path)

    def loop(self, thread: Thread, loop: Loop, carried: Sequence[Value]) -> Steps:
        def goes_on(running: Term, turn: int) -> bool:
            if running is not TRUE:
                raise Unsupported(f"the bounds of {loop.op.name}{at_line(loop.op)}")
            return True

        return iterate(thread, loop, carried, goes_on)

    def while_loop(self, thread: Thread, op: Op, carried: Sequence[Value]) -> Steps:
        ((test,), body), values = op.regions, list(carried)
        while True:
            thread.values.update(zip(test.arguments, values, strict=True))
            for inner in test.ops[:-1]:
                yield from run_op(thread, inner)
            condition, *values = operands_of(thread, test.ops[-1])
            if (again := thread.defined(condition, "condition")) is FALSE:
                return values
            if again is not TRUE:
                raise Unsupported(f"the condition of scf.while{at_line(op)}")
            values = yield from run_region(thread, body, values)

    def launch(self, thread: Thread, launch: Launch) -> list[Value]:
        overwritten = self.memory.overwritten
        self.threads.run(thread, launch, self.launches)
        if self.memory.overwritten > overwritten:  # unknown code may have run after any thread's last store
            self.memory.forget()
        return thread.fresh(launch.op.result_types, f"launch{self.launches}")

    def barrier(self, thread: Thread) -> Steps:
        if not thread.ids:
            self.effect(thread, Signature(EventKind.BARRIER, "a barrier"), [])
        elif thread.path is not TRUE or thread.op.attributes:
            raise Unsupported(f"the barrier{at_line(thread.op)}")
        else:
            self.threads.barriers.add((*thread.calls, thread.op))
            yield
        return []

    def call(self, thread: Thread, callee: Program, arguments: Sequence[Value]) -> Steps:
        body, first = follow(thread, callee, arguments), len(self.memory.locals)

        def steps() -> Steps:
            results = yield from body
            if not thread.ids:  # in a launch, the later blocks may be other threads'
                self.memory.pop_frame(first)
            return results

        return steps()

    def unmodelled_regions(self, thread: Thread, signature: Signature, operands: Sequence[Value]) -> Steps:
        raise Unsupported(f"{thread.op.name}{at_line(thread.op)}")

    def effect(
        self,
        thread: Thread,
        signature: Signature,
        values: Sequence[Value],
        *,
        writes: bool = True,
        detail: Any = None,
    ) -> str:
        shared = [self.memory.shared_name(value) for value in values]
        self.events.append(
            Event(signature, thread.reached, shared, thread.op, None, detail, self.threads.place)
        )
        if writes:
            self.memory.forget()
        return f"event{len(self.events)}"
