"""The memory of a bounded run, and the stretches into which its effects cut it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal

from gpumemlab.verifier.prove.bounded.cells import OwnBlock, fresh_cells
from gpumemlab.verifier.prove.bounded.origins import Origins
from gpumemlab.verifier.prove.bounded.outer import Anchor, Apart, InOrder, Outer, Span
from gpumemlab.verifier.prove.lowered import lowering_relies_on
from gpumemlab.verifier.semantics import catalogue
from gpumemlab.verifier.semantics.alignment import claims
from gpumemlab.verifier.semantics.assumptions import Assumption
from gpumemlab.verifier.semantics.blocks import Access, Global, Life, Request, Storage, space_number
from gpumemlab.verifier.semantics.dialects.descriptors import allocated_pointer
from gpumemlab.verifier.semantics.events import EventKind, Signature
from gpumemlab.verifier.semantics.exhaustive import Exhaustive, Undetermined, known, must_be_certain
from gpumemlab.verifier.semantics.interpreter import at_line
from gpumemlab.verifier.semantics.lone_kernels import Extents
from gpumemlab.verifier.semantics.memory import POISON_BYTE, Byte
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.scheduler import Scheduler
from gpumemlab.verifier.semantics.unknowns import AllocationOf
from gpumemlab.verifier.semantics.values import Scalar, Value, leaves, scalar
from gpumemlab.verifier.semantics.world import Breach, Opaque, Thread
from gpumemlab.verifier.smt.clock import Clock
from gpumemlab.verifier.smt.limits import TooLarge, Unsupported
from gpumemlab.verifier.smt.terms import (
    FALSE,
    TRUE,
    Term,
    apply,
    const,
    eq,
    implies,
    local,
    resize,
    split_constant,
    subterms,
    symbol,
)

USUAL_ACCESS = 64  # bytes


class Undefined(Exception):
    """The run has undefined behaviour, whatever the data."""


class Skew(IntEnum):
    """Why an access to one of the function's own blocks is less aligned than it claims."""

    NONE = 0
    BLOCK = 1
    OFFSET = 2  # no better alignment of the block would help

    @classmethod
    def of(cls, start: int, offset: int, claimed: int) -> Skew:
        return cls.OFFSET if offset % claimed else cls.BLOCK if start % claimed else cls.NONE


@dataclass
class Stretch:
    """A run up to its next effect, or to its return."""

    outer: Outer
    requirements: dict[Term, str] = field(default_factory=dict)  # each with what happens otherwise
    signature: Signature | None = None  # of its end
    values: Sequence[Scalar] = ()
    exposed: dict[Term, OwnBlock] = field(default_factory=dict)  # the blocks that others learn of there


@dataclass(frozen=True)
class Setting:
    """What the two sides share."""

    origins: Origins
    arguments: Sequence[Value]
    integers: frozenset[Term]  # arguments that are symbolic so far, and could be fixed
    moments: dict[Hashable, int] | None  # None if anchors are taken to be apart
    extents: Extents | None = None  # if the function is a kernel


class BoundedMemory(Exhaustive):
    def __init__(
        self, program: Program, side: Literal["before", "after"], setting: Setting, clock: Clock
    ) -> None:
        super().__init__(program, clock)
        self.threads, self._side, self._setting = Scheduler(), side, setting
        self.stretches: list[Stretch] = []
        self.names: dict[Term, Term] = {}  # for the exposed blocks, alike on both sides
        self.understated = self.misaligned = Skew.NONE  # by what the blocks state, and by what they have
        self._own: dict[Term, OwnBlock] = {}
        self._stacks: dict[Hashable, list[OwnBlock]] = defaultdict(list)  # of each thread
        self._anchors: dict[tuple[Term, str], Anchor] = {}
        self._claimed: set[Hashable] = set()
        self._tainted, self._freed, self._made = False, program.handover.unbacked, 0
        self._launching = False  # the memory of a block is being allocated
        self._begin_stretch()

    # Effects

    def _begin_stretch(self) -> None:
        number, setting = len(self.stretches), self._setting

        def unseen(anchor: Anchor, moment: Hashable) -> Any:
            tainted = self._tainted and (number > 0 or setting.moments is not None)
            return setting.origins.cells(anchor, (number, moment), tainted=tainted)

        self._now = Stretch(Apart(unseen) if setting.moments is None else InOrder(unseen, setting.moments))
        self.stretches.append(self._now)
        self._claimed.clear()

    def _end_stretch(self, signature: Signature, values: Sequence[Value]) -> None:
        now = self._now
        now.signature, now.values = signature, list(leaves(tuple(values)))
        seen, searched = list(now.values), now.outer.stored()
        while seen or searched:
            seen += (part for cells in searched for part, _ in cells.written.values())
            bases = set().union(*(each.bits.locals | each.poison.locals for each in seen))
            seen, searched = [], []
            for base in sorted(bases - self.names.keys(), key=lambda base: base.data[1]):
                self.names[base] = symbol(("exposed", len(self.names)), base.width)
                now.exposed[self.names[base]] = block = self._own.pop(base)
                searched.append(block.cells)

    def effect(
        self,
        thread: Thread,
        signature: Signature,
        values: Sequence[Value],
        *,
        writes: bool = True,
        detail: Any = None,
    ) -> str:
        if thread.concurrent or catalogue.starts_work(thread.op):
            raise Unsupported(f"{signature.words}{at_line(thread.op)} beside other threads")
        must_be_certain(thread)
        self._end_stretch(signature, values)
        self._freed |= catalogue.may_free(thread.op, thread.program)
        self._tainted |= bool(self.names or thread.program.symbols.callee(thread.op, thread.program.entry))
        self._tainted |= not all(map(_is_clean, self._now.values))
        self._begin_stretch()
        return f"event{len(self.stretches)}"

    def require(self, thread: Thread, condition: Term, why: str, breach: Breach = Breach.UNDEFINED) -> None:
        if (holds := implies(thread.path, condition)) is FALSE:
            raise Undefined(f"{why}{at_line(thread.op)}")
        if holds not in self._now.requirements:
            self._now.requirements[holds] = f"{why}{at_line(thread.op)}"

    def _fix_integers(self, thread: Thread, term: Term) -> None:
        if self._setting.integers and not self._setting.integers.isdisjoint(subterms([term])):
            raise Undetermined("an index of", thread.op, term)

    # Memory

    def allocate(self, thread: Thread, request: Request) -> Term:
        if request.shared and not self._launching:
            raise Unsupported(f"an allocation that threads may share{at_line(thread.op)}")
        self._made += 1
        size, base = (
            known(request.size, "the size of", thread.op),
            local((self._side, self._made), request.width),
        )
        cells = fresh_cells(poison=request.starts_as_poison)
        block = self._own[base] = OwnBlock(request, size, cells, not request.born_dead, self.threads.strand)
        if request.storage is Storage.STACK:
            self._stacks[self.threads.strand.thread].append(block)
        return base

    def _unwind(self, thread: Hashable, depth: int) -> None:
        while len(stack := self._stacks[thread]) > depth:
            stack.pop().alive = False

    def global_address(self, thread: Thread, variable: Global) -> Term:
        address = self._setting.origins.address_of(variable)
        if self._side == "before":
            self.claim_alignment(thread, resize(address, 64), variable.alignment, stated=True)
        return address

    def change_life(self, thread: Thread, address: Term, change: Life) -> None:
        if (block := self._own.get(address)) is None:
            if change is not Life.FREE:
                raise Opaque
            pointer = address if address in self.names else allocated_pointer(thread, address)
            self.effect(thread, Signature(EventKind.UNMODELLED, "a free"), [scalar(pointer)])
            return
        must_be_certain(thread)
        if change is Life.FREE:
            thread.require(
                const(block.alive and block.request.storage is Storage.HEAP, 1), "frees what it may not"
            )
        if (strand := self.threads.strand).parent and strand is not block.maker:
            # To other strands, this is a write of the whole block.
            self._pay_for(whole := Access(address, block.size))
            self.threads.races.note(strand, thread, block, 0, whole, [POISON_BYTE] * block.size)
        block.cells, block.alive = fresh_cells(poison=change is not Life.START), change is Life.START

    def same_allocation(self, start: Term, end: Term) -> Term:
        (base, first), (other, last) = split_constant(start), split_constant(end)
        if base is other and (block := self._own.get(base)):
            return const(0 <= first <= block.size and 0 <= last <= block.size, 1)
        return eq(apply(AllocationOf(), [start], 64), apply(AllocationOf(), [end], 64))

    def claim_alignment(self, thread: Thread, address: Term, alignment: int, *, stated: bool) -> None:
        if alignment == 1:
            return
        base, offset = split_constant(address)
        if block := self._own.get(base):
            if thread.path is TRUE:
                self.understated = max(self.understated, Skew.of(block.request.alignment, offset, alignment))
            self.misaligned = max(self.misaligned, Skew.of(block.request.real_alignment, offset, alignment))
        elif (key := (base, offset % alignment, alignment, thread.path)) not in self._claimed:
            self._claimed.add(key)
            for claim in claims(self.names.get(base, base) + offset, alignment):
                self.require(thread, claim, f"claims an alignment of {alignment}")

    def copy(
        self, thread: Thread, form: str, operands: Sequence[Value], count: Term, run: Callable[[], None]
    ) -> None:
        """A copy takes it that no other pointer leads to a local block. Once it is exposed, one may."""
        if any(base in self.names for each in leaves(tuple(operands)) for base in each.bits.locals):
            raise Opaque
        super().copy(thread, form, operands, count, run)

    def _pay_for(self, access: Access) -> None:
        """Each byte takes memory, so a long access counts as many steps."""
        if access.count > self.most_steps:
            raise TooLarge(f"an access of more than {self.most_steps:,} bytes")
        for _ in range(USUAL_ACCESS, access.count, 2):
            self.tick()

    def _reach(
        self, thread: Thread, access: Access, data: Sequence[Byte] | None
    ) -> tuple[OwnBlock, int] | Span | None:
        """Where the bytes are. None if they may not be used."""
        strand, (base, offset) = self.threads.strand, split_constant(access.address)
        if access.ordering and ("volatile" in access.ordering or not strand.parent):
            raise Unsupported(f"the {access.ordering.split()[0]} access{at_line(thread.op)}")
        self._pay_for(access)
        if block := self._own.get(base):
            if block.request.storage is Storage.STACK and block.maker.thread not in (None, strand.thread):
                raise Unsupported(f"a use of another thread's own memory{at_line(thread.op)}")
            if not (block.alive and 0 <= offset <= block.size - access.count):
                self.require(thread, FALSE, "goes outside any allocation")
                return None
            self.threads.races.note(strand, thread, block, offset, access, data)
            return block, offset
        anchor = self._anchors.get((base, access.space)) or self._new_anchor(thread, base, access.space)
        if access.view and self.program.gets_lowered and self._side == "before":
            for fact in lowering_relies_on(thread, access):
                thread.require(fact, "makes an access that cannot be lowered")
        span = Span(anchor, offset, access.count)
        if access.ordering:
            self._now.outer.synchronise(strand, span, access.ordering)
        self._now.outer.note(
            span, thread.path, writes=data is not None, backed=access.backed and not self._freed
        )
        self.threads.races.note(strand, thread, anchor, offset, access, data)
        return span

    def _new_anchor(self, thread: Thread, base: Term, space: str) -> Anchor:
        self._fix_integers(thread, base)
        if (shared := self.names.get(base, base)).locals:
            raise Unsupported(f"an index into a local block that depends on data{at_line(thread.op)}")
        self.assume(Assumption.ALONE)
        return self._anchors.setdefault((base, space), (shared, space_number(space)))

    def load(self, thread: Thread, access: Access) -> list[Byte]:
        place = self._reach(thread, access, None)
        if isinstance(place, Span):
            return self._now.outer.read(self.threads.strand, place, thread.path)
        return place[0].cells.read(place[1], access.count) if place else [POISON_BYTE] * access.count

    def store(self, thread: Thread, access: Access, data: Sequence[Byte]) -> None:
        place = self._reach(thread, access, data)
        if isinstance(place, Span):
            self._tainted = self._tainted or not all(_is_clean(part) for part, _ in data)
            self._now.outer.write(self.threads.strand, place, data, thread.path)
        elif place:
            place[0].cells.write(place[1], data, thread.path)


def _is_clean(value: Scalar) -> bool:
    return value.poison is FALSE and value.undefined.value == 0
