"""Runs a function on one input. Whatever rests on an approximation stays symbolic, and so decides nothing."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.verifier.prove.symbolic import LOWEST_ADDRESS
from gpumemlab.verifier.refute.inputs import BUFFER_SPACING, Input, as_memref, buffer_start
from gpumemlab.verifier.refute.races import Races, ThreadId
from gpumemlab.verifier.semantics.interpreter import Thread, finish
from gpumemlab.verifier.semantics.memory import POISON_BYTE, UNDEFINED_BYTE, Byte, byte_value
from gpumemlab.verifier.semantics.values import (
    Descriptor,
    Scalar,
    Unsupported,
    Value,
    choose_scalar,
    layout_of,
    leaves,
    scalar,
    terms_of,
)
from gpumemlab.verifier.semantics.world import Access, Breach, Event, Program, Request, World
from gpumemlab.verifier.smt.solver import Clock
from gpumemlab.verifier.smt.terms import (
    FALSE,
    TRUE,
    Term,
    apply,
    const,
    implies,
    local,
    rewrite,
    split_constant,
    symbol,
)

GARBAGE = int.from_bytes(b"\xa5" * 32, "little")


@dataclass(eq=False)
class Buffer:
    """An allocation. Offsets count from `base`."""

    base: Term
    extent: range
    request: Request | None = None  # None for the caller's
    cells: dict[int, Byte] = field(default_factory=dict)
    overwritten: int = 0  # the last effect that may have changed it
    alive: bool = True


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


class _Stop(Exception):
    """Undefined behaviour ends a run."""


@dataclass(frozen=True)
class Schedule:
    backwards: bool = False
    sample: Mapping[int, Sequence[ThreadId]] = field(
        default_factory=dict
    )  # by launch: who runs, if not all can


def run_concretely(
    program: Program, given: Input, clock: Clock, schedule: Schedule, reference: Concrete | None = None
) -> Concrete:
    """Run BEFORE, or with BEFORE's run as the reference, AFTER.

    AFTER is wrong if any one schedule is. BEFORE speaks for all schedules, so what races there is unknown.
    """
    racy: set[Hashable] = set()
    while True:
        world = Concrete(program, clock, given, schedule, reference, frozenset(racy))
        world.run()
        if reference or world.races.racy <= racy:
            return world
        racy |= world.races.racy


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
        self.given, self.schedule, self.reference, self.racy = given, schedule, reference, racy
        self.races, self.racing = Races(), False
        self.place: ThreadId | None = None
        self.outer: dict[int, Buffer] = {}
        self.locals: dict[Term, Buffer] = {}
        self.escaped: dict[Term, Term] = {}  # under the name that both sides share
        self.touches: list[Touch] = []
        self.violation: Violation | None = None
        self.undecided = False  # some requirement could not be evaluated
        self.sampled = False  # some launch was too large to run in full
        self.read_inputs: dict[str, int] = {}
        self.results: list[Value] | None = None
        self.last_op = program.function
        self.overwritten = 0
        self.stored_undefined = False
        self.strayed = False  # some preference was not met
        self.misaligned = False  # BEFORE itself ignores the alignment of some type

    def run(self) -> None:
        for argument, text in zip(self.given.arguments, self.given.types, strict=True):
            if isinstance(argument, Descriptor) and isinstance(type_ := read_type(text), MemRefType):
                view = as_memref(argument, layout_of(type_.element, self.program.target).size)
                buffer, offset = self.locate(argument.base)
                if buffer and view and (span := view.span()):
                    if max(-span.start, span.stop) > BUFFER_SPACING // 4:
                        raise Unsupported("a memref too large for a counterexample")
                    _grow(buffer, min(offset, offset + span.start), offset + span.stop)
        function = self.program.function
        thread = Thread(self, function, concurrent=self.program.concurrent)
        try:
            self.results = finish(thread.run_region(function.regions[0], self.given.arguments))
            self.last_op = thread.op
        except _Stop:
            pass

    def input(self, name: str, width: int, usual: int | None = None) -> Term:
        if usual is None:
            return symbol(name, width)
        self.read_inputs[name] = self.given.numbers.get(name, usual)
        return const(self.read_inputs[name], width)

    def anything(self, width: int) -> Term:
        self.choices += 1
        return const(GARBAGE, width) if self.reference else symbol(f"undefined{self.choices}", width)

    def require(self, thread: Thread, condition: Term, why: str, breach: Breach = Breach.UNDEFINED) -> None:
        holds = implies(thread.reached, condition)
        if holds is TRUE or breach is Breach.UNMODELLED:
            return
        if holds is not FALSE:
            self.undecided = True
        elif breach is Breach.EXCLUDED:
            raise Unsupported(why)
        else:
            self.violation = self.violation or Violation(why, breach, thread.op, self.place, len(self.events))
            if breach is Breach.UNDEFINED or not self.reference:
                raise _Stop

    def wish(self, thread: Thread, condition: Term) -> None:
        self.require(thread, condition, "an input that no machine would run", Breach.EXCLUDED)

    def prefer(self, thread: Thread, condition: Term) -> None:
        self.strayed |= implies(thread.reached, condition) is not TRUE

    def claim_alignment(self, thread: Thread, address: Term, alignment: int, *, stated: bool) -> None:
        if address.value is None or address.value % alignment == 0:
            return
        # IR written by hand often leaves out `alignment = 1`. Where BEFORE does, AFTER is excused too.
        excused = self.reference.misaligned if self.reference else not stated
        if excused:
            self.misaligned = True
        else:
            real = address.value & -address.value
            why = f"claims an alignment of {alignment} for an address that is aligned only to {real}"
            self.require(thread, FALSE, why, Breach.ALIGNMENT)

    def allocate(self, thread: Thread, request: Request) -> Term:
        if request.size.signed is None or (request.shared and self.place):
            raise Unsupported("an allocation that one run cannot place")
        base = local(f"{'after' if self.reference else 'before'}{len(self.locals)}", request.width)
        self.locals[base] = Buffer(base, range(request.size.signed), request)
        return base

    def locate(self, address: Term) -> tuple[Buffer | None, int]:
        if address.value is None:
            base, offset = split_constant(address)
            return self.locals.get(base), offset
        start = buffer_start(address.value)
        if start not in self.outer:
            known = self.reference.outer.get(start) if self.reference else None
            extent = known.extent if known else range(0)
            self.outer[start] = Buffer(const(start), extent, overwritten=self.overwritten)
        return self.outer[start], address.value - start

    def set_lifetime(self, thread: Thread, address: Term, alive: bool | None) -> bool:
        if address not in self.locals or thread.path is not TRUE:
            return False
        buffer = self.locals[address]
        if alive is None:
            on_heap = buffer.request is not None and buffer.request.kind[0] == "memref.alloc"
            thread.require(const(buffer.alive and on_heap, 1), "frees what it may not")
        buffer.cells, buffer.overwritten, buffer.alive = {}, 0, bool(alive)
        return True

    def same_allocation(self, start: Term, end: Term) -> Term:
        (buffer, first), (other, last) = self.locate(start), self.locate(end)
        if buffer and buffer is other:
            if self._may_grow(buffer, min(first, last)):
                _grow(buffer, min(first, last), max(first, last))
            inside = buffer.extent.start <= min(first, last) and max(first, last) <= buffer.extent.stop
            if inside or buffer.request:
                return const(inside, 1)
        return apply("in bounds", [start, end], 1)

    def _may_grow(self, buffer: Buffer, offset: int) -> bool:
        """The caller's allocations are as large as BEFORE needs, but a memref's starts at its base."""
        stated = self.program.function.attributes.get("arg_attrs", "")
        promised = any(f"llvm.{word}" in stated for word in ("dereferenceable", "byval", "byref", "sret"))
        if (self.reference and not promised) or buffer.request or (buffer.base.value or 0) < LOWEST_ADDRESS:
            return False
        return offset >= 0 or self.given.element_type(buffer.base.value or 0) is None

    def _reach(
        self, thread: Thread, access: Access, data: Sequence[Byte] | None
    ) -> tuple[Buffer | None, int]:
        buffer, offset = self.locate(access.address)
        if buffer is None:
            self.undecided |= not access.backed
            return None, 0
        if self._may_grow(buffer, offset):
            _grow(buffer, offset, offset + access.count)
        valid = buffer.alive and offset in buffer.extent and offset + access.count <= buffer.extent.stop
        if data is None:
            seen = [self.byte(buffer, at) for at in range(offset, offset + access.count)] if valid else []
        self.touches.append(
            Touch(
                data is not None,
                thread.op,
                self.place,
                buffer,
                offset,
                access,
                seen if data is None else data,
            )
        )
        if not valid:
            verb = "reads" if data is None else "writes"
            self.require(
                thread, FALSE, f"{verb} {'outside its allocation' if buffer.alive else 'freed memory'}"
            )
        if self.racing and self.place and not self.reference:
            kind = "read" if data is None else "write"
            commutes = access.ordering.endswith("commuting") and not self.program.used & {*thread.op.results}
            for index in range(access.count):
                value = tuple(terms_of(byte_value(data[index]))) if data and not commutes else None
                self.races.note(
                    (buffer.base, offset + index), self.place, access.ordering if commutes else kind, value
                )
        return buffer, offset

    def byte(self, buffer: Buffer, offset: int) -> Byte:
        if self.racy and (buffer.base, offset) in self.racy:
            return scalar(self.anything(8), self.anything(1)), 0
        if offset in buffer.cells:
            return buffer.cells[offset]
        if buffer.overwritten:
            base = self.escaped.get(buffer.base, buffer.base)
            doubtful = self.stored_undefined or buffer.request is not None
            return _unknown_byte(f"memory{buffer.overwritten}", base + offset, doubtful)
        if buffer.base.value is None:
            return POISON_BYTE if buffer.request and buffer.request.starts_as_poison else UNDEFINED_BYTE
        return scalar(const(self.given.byte(buffer.base.value + offset), 8)), 0

    def load(self, thread: Thread, access: Access) -> list[Byte]:
        if self._reach(thread, access, None)[0] and self.touches[-1].data:
            return list(self.touches[-1].data)
        name = f"unknown memory {self.overwritten} {len(self.touches)}"
        return [_unknown_byte(name, access.address + at, True) for at in range(access.count)]

    def store(self, thread: Thread, access: Access, data: Sequence[Byte]) -> None:
        self._escape(byte[0] for byte in data)
        self.stored_undefined |= any(
            each.poison is not FALSE or each.undefined.value != 0 for each, _ in data
        )
        buffer, offset = self._reach(thread, access, data)
        if buffer is None:
            self._escape([scalar(access.address)])
            self.forget()
            return
        for at, byte in enumerate(data, offset):
            if thread.path is not TRUE:
                byte = choose_scalar(thread.path, byte_value(byte), byte_value(self.byte(buffer, at))), 0
            buffer.cells[at] = byte

    def _escape(self, values: Iterable[Scalar]) -> None:
        for base in (base for leaf in values for base in sorted(leaf.bits.locals, key=lambda t: t.serial)):
            self.escaped.setdefault(base, symbol(f"escaped{len(self.escaped)}", base.width))

    def forget(self) -> None:
        """Everything that unknown code could reach may have changed."""
        self.overwritten += 1
        for buffer in [*self.outer.values(), *(self.locals[base] for base in self.escaped)]:
            buffer.cells, buffer.overwritten = {}, self.overwritten

    def shared_name(self, value: Value) -> Value:
        """The value with the addresses of local allocations renamed, so that the two sides compare."""
        parts = list(leaves(value))
        self._escape(parts)
        renamed = iter(rewrite(list(terms_of(value)), self.escaped.get))
        return tuple(Scalar(next(renamed), next(renamed), next(renamed)) for _ in parts)

    def effect(
        self,
        thread: Thread,
        signature: tuple[object, ...],
        values: Sequence[Value],
        *,
        writes: bool = True,
        detail: Any = None,
    ) -> str:
        shared = [self.shared_name(value) for value in values]
        self.events.append(Event(signature, thread.reached, shared, thread.op, None, (detail, self.place)))
        if writes:
            self.forget()
        return f"event{len(self.events)}"


def _unknown_byte(name: str, address: Term, may_be_undefined: bool) -> Byte:
    poison = apply(f"{name}.poison", [address], 1) if may_be_undefined else FALSE
    return scalar(apply(name, [address], 8), poison), 0


def _grow(buffer: Buffer, start: int, stop: int) -> None:
    buffer.extent = range(min(start, buffer.extent.start), max(stop, buffer.extent.stop))
