"""The memory of a concrete run: the caller's buffers, and the function's own."""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from gpumemlab.ir import Op
from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.verifier.refute.inputs import Input, as_memref, buffer_start
from gpumemlab.verifier.semantics.blocks import SHARED_SPACE, Global, Life, Request, Storage
from gpumemlab.verifier.semantics.memory import (
    BUFFER_SPACING,
    LOWEST_ADDRESS,
    POISON_BYTE,
    UNDEFINED_BYTE,
    Byte,
    byte_value,
)
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.unknowns import taint, taint_of
from gpumemlab.verifier.semantics.values import (
    Descriptor,
    Scalar,
    Value,
    choose_scalar,
    layout_of,
    leaves,
    scalar,
    terms_of,
)
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import (
    FALSE,
    TRUE,
    Term,
    apply,
    const,
    local,
    rewrite,
    split_constant,
    symbol,
)

_PROMISES_A_SIZE = {
    f"llvm.{word}" for word in ("dereferenceable", "dereferenceable_or_null", "byval", "byref", "sret")
}


@dataclass(frozen=True)
class Raced:
    """Names what one read of a byte gives, if that depends on the order in which threads run."""

    read: int


@dataclass(eq=False)
class Buffer:
    """An allocation. Offsets count from `base`."""

    base: Term
    extent: range
    request: Request | None = None  # None for the caller's
    cells: dict[int, Byte] = field(default_factory=dict)
    overwritten: int = 0  # the last effect that may have changed it
    alive: bool = True
    maker: Op | None = None  # the op that allocated it
    variable: Global | None = None
    per_block: bool = False  # each block of a launch has its own

    @property
    def site(self) -> Hashable:
        """Names it alike in every run of one side, whichever threads that holds."""
        if self.variable:
            return self.variable.name
        return (self.maker, self.request.name) if self.request else self.base

    @property
    def grows(self) -> bool:
        """Whether it is the caller's, who may have made it as large as BEFORE needs."""
        return self.request is None and self.variable is None

    @property
    def is_observable(self) -> bool:
        """Whether the caller can tell what is left in it."""
        return self.grows or (self.variable is not None and is_chosen(self.variable))

    @property
    def constant(self) -> bool:
        return self.variable is not None and self.variable.constant

    @property
    def on_stack(self) -> bool:
        return self.request is not None and self.request.storage is Storage.STACK

    def holds(self, start: int, stop: int) -> bool:
        return self.extent.start <= start and stop <= self.extent.stop

    def grow(self, start: int, stop: int) -> None:
        self.extent = range(min(start, self.extent.start), max(stop, self.extent.stop))

    def change_life(self, change: Life) -> None:
        self.cells, self.overwritten, self.alive = {}, 0, change is Life.START


class Buffers:
    def __init__(
        self, program: Program, given: Input, reference: Buffers | None, racy: frozenset[Hashable]
    ) -> None:
        """`reference` is BEFORE's memory, if this is AFTER's. What the `racy` bytes hold is unknown."""
        self._given, self._reference, self._racy = given, reference, racy
        self.may_grow = reference is None or promises_a_size(program)
        self._variables: dict[int, Global] = {}
        self.outer: dict[int, Buffer] = {}
        self.locals: dict[Term, Buffer] = {}
        self.overwritten = 0  # how often unknown code has run
        self._escaped: dict[Term, Term] = {}  # under the name that both sides share
        self._stored_undefined = False
        self._racy_reads = 0
        self._trusted: Container[Hashable] | None = None
        for argument, text in zip(given.arguments, given.types, strict=True):
            if isinstance(argument, Descriptor) and isinstance(type_ := read_type(text), MemRefType):
                self._make_room(argument, layout_of(type_.element, program.target).size)

    def _make_room(self, argument: Descriptor, element_bytes: int) -> None:
        view, (buffer, offset) = as_memref(argument, element_bytes), self.locate(argument.base)
        if buffer and view and (span := view.span()):
            if max(-span.start, span.stop) > BUFFER_SPACING // 4:
                raise Unsupported("a memref too large for a counterexample")
            buffer.grow(min(offset, offset + span.start), offset + span.stop)

    def add(self, request: Request, size: int, maker: Op) -> Term:
        base = local(f"{'after' if self._reference else 'before'}{len(self.locals)}", request.width)
        self.locals[base] = Buffer(base, range(size), request, alive=not request.born_dead, maker=maker)
        return base

    def add_global(self, variable: Global) -> Term:
        start = self._given.place(variable)
        self._variables[start] = variable
        return const(start)

    def pop_frame(self, first: int) -> None:
        """A function has returned, so its stack, from the `first` local on, is gone."""
        for buffer in list(self.locals.values())[first:]:
            if buffer.on_stack:
                buffer.change_life(Life.END)

    def locate(self, address: Term) -> tuple[Buffer | None, int]:
        if address.value is None:
            base, offset = split_constant(address)
            return self.locals.get(base), offset
        start = buffer_start(address.value)
        if start not in self.outer:
            known = self._reference.outer.get(start) if self._reference else None
            variable = self._variables.get(start) or self._given.globals.get(start)
            extent = range(variable.size) if variable else known.extent if known else range(0)
            self.outer[start] = Buffer(const(start), extent, overwritten=self.overwritten, variable=variable)
        return self.outer[start], address.value - start

    def covers(self, buffer: Buffer, start: int, stop: int) -> bool:
        """The caller's allocations are as large as BEFORE needs, but a memref's starts at its base."""
        address = buffer.base.value or 0
        if (
            self.may_grow
            and buffer.grows
            and address >= LOWEST_ADDRESS
            and (start >= 0 or not self._given.element_type(address))
        ):
            buffer.grow(start, stop)
        return buffer.holds(start, stop)

    def byte(self, buffer: Buffer, offset: int) -> Byte:
        if self._racy and (buffer.base, offset) in self._racy:
            return self.raced_byte()
        if not self.trusts(buffer, offset):
            return unknown_byte("left out", buffer.base + offset, True)
        if not buffer.alive:
            return POISON_BYTE
        if offset in buffer.cells:
            return buffer.cells[offset]
        if (variable := buffer.variable) and variable.constant and variable.contents:
            return variable.contents[offset]
        if buffer.overwritten and not buffer.constant:
            base = self._escaped.get(buffer.base, buffer.base)
            doubtful = self._stored_undefined or buffer.request is not None
            return unknown_byte(f"memory{buffer.overwritten}", base + offset, doubtful)
        if variable and not is_chosen(variable):
            unknown = unknown_byte("a global", buffer.base + offset, True)
            return (
                variable.initial[offset] if variable.initial and variable.space != SHARED_SPACE else unknown
            )
        if buffer.base.value is None:
            return UNDEFINED_BYTE if buffer.request and buffer.request.type else POISON_BYTE
        return scalar(const(self._given.byte(buffer.base.value + offset), 8)), 0

    def raced_byte(self) -> Byte:
        self._racy_reads += 1
        return scalar(symbol(Raced(self._racy_reads), 8), taint(f"race{self._racy_reads}")), 0

    def write(self, buffer: Buffer | None, offset: int, data: Sequence[Byte], guard: Term) -> None:
        self.escape(part for part, _ in data)
        self._stored_undefined |= any(
            part.poison is not FALSE or part.undefined.value != 0 for part, _ in data
        )
        if buffer is None:
            return self.forget()
        for at, byte in enumerate(data, offset):
            if guard is not TRUE:
                byte = choose_scalar(guard, byte_value(byte), byte_value(self.byte(buffer, at))), 0
            buffer.cells[at] = byte

    def escape(self, values: Iterable[Scalar]) -> None:
        for base in (base for leaf in values for base in sorted(leaf.bits.locals, key=lambda t: t.serial)):
            self._escaped.setdefault(base, symbol(f"escaped{len(self._escaped)}", base.width))

    def forget(self) -> None:
        """Everything that unknown code could reach may have changed."""
        self.overwritten += 1
        for buffer in [*self.outer.values(), *(self.locals[base] for base in self._escaped)]:
            buffer.cells, buffer.overwritten = {}, self.overwritten

    def trust_only(self, places: Container[Hashable]) -> None:
        """Threads that did not run may have written any other byte."""
        self._trusted = places

    def trusts(self, buffer: Buffer, offset: int) -> bool:
        return self._trusted is None or (buffer.base, offset) in self._trusted

    def is_trusted(self, address: Term) -> bool:
        buffer, offset = self.locate(address)
        return buffer is None or self.trusts(buffer, offset)

    def shared_name(self, value: Value) -> Value:
        """The value with the addresses of local allocations renamed, so that the two sides compare."""
        parts = list(leaves(value))
        self.escape(parts)
        renamed = iter(rewrite(list(terms_of(value)), self._escaped.get))
        return tuple(Scalar(next(renamed), next(renamed), next(renamed)) for _ in parts)


def promises_a_size(program: Program) -> bool:
    return bool(program.argument_attributes & _PROMISES_A_SIZE)


def is_chosen(variable: Global) -> bool:
    """Whether code outside the file may write and read it, so that it is part of the input."""
    return not (variable.private or variable.constant or variable.space == SHARED_SPACE)


def unknown_byte(name: str, address: Term, may_be_undefined: bool) -> Byte:
    return scalar(apply(name, [address], 8), taint_of(name, [address]) if may_be_undefined else FALSE), 0
