"""Runs a function on every input at once, and keeps a trace of what others can see."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, Self
from zlib import crc32

from gpumemlab.ir import Op
from gpumemlab.verifier.prove.aliasing import Owners
from gpumemlab.verifier.prove.conditions import Conditions, Counter, Hints, LocalClaim, Requirement
from gpumemlab.verifier.prove.heap import Block, Heap, Site
from gpumemlab.verifier.prove.liveness import live_ops
from gpumemlab.verifier.prove.lowered import lowering_relies_on
from gpumemlab.verifier.prove.provenance import Addresses
from gpumemlab.verifier.semantics import catalogue
from gpumemlab.verifier.semantics.alignment import claims, is_aligned, stated_alignment
from gpumemlab.verifier.semantics.assumptions import Assumption
from gpumemlab.verifier.semantics.blocks import Access, Global, Life, Request, Storage, space_number
from gpumemlab.verifier.semantics.dialects.descriptors import allocated_pointer
from gpumemlab.verifier.semantics.dialects.functions import run_function
from gpumemlab.verifier.semantics.events import Event, EventKind, Signature
from gpumemlab.verifier.semantics.grid import id_symbol
from gpumemlab.verifier.semantics.interpreter import MEANINGS, finish
from gpumemlab.verifier.semantics.memory import HIGHEST_ADDRESS, LOWEST_ADDRESS, Byte
from gpumemlab.verifier.semantics.parameters import symbolic_arguments
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.unknowns import Right
from gpumemlab.verifier.semantics.values import Descriptor, Scalar, Value, leaves, scalar, terms_of
from gpumemlab.verifier.semantics.world import Breach, Launch, Thread, World
from gpumemlab.verifier.smt.clock import Clock
from gpumemlab.verifier.smt.smtlib import Exact
from gpumemlab.verifier.smt.terms import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Term,
    all_of,
    const,
    implies,
    less,
    resize,
    split_constant,
    symbol,
    within,
)

LONG_COPY, MAX_PRIVATE_COPY = 256, 2**16  # bytes


class Symbolic(World):
    """Values, conditions and memory. Its subclasses say how loops, launches and calls are run."""

    def __init__(
        self,
        program: Program,
        clock: Clock,
        exposed: frozenset[Site] = frozenset(),
        pointers: frozenset[Term] = frozenset(),
    ) -> None:
        super().__init__(program, clock)
        self.heap, self.addresses = Heap(exposed, program.handover), Addresses(pointers)
        self.conditions, self.hints = Conditions(), Hints()
        self.effects = 0
        self._owners = Owners(program)
        self._globals: dict[Term, Global] = {}
        self.values: dict[str, Value] = {}  # of the function's SSA names

    @classmethod
    def of(cls, program: Program, clock: Clock, **options: Any) -> Self:
        """A finished run. It starts over if a private block gets out, or a number proves to be a pointer."""
        exposed: frozenset[Site] = frozenset()
        pointers: frozenset[Term] = frozenset()
        while True:
            world = cls(program, clock, exposed, pointers, **options)
            world.run()
            if not ((found := world.heap.newly_exposed()) or world.addresses.late):
                return world
            exposed, pointers = exposed | found, pointers | world.addresses.late

    def run(self) -> None:
        function, facts = self.program.function, self.conditions.facts
        thread = Thread(self, self.program, function, self.values, concurrent=self.program.concurrent)
        arguments = symbolic_arguments(self.program)
        self.assume(Assumption.DEFINED)
        for position, argument in enumerate(arguments):
            if isinstance(argument, Descriptor):
                facts += [~less(size, 0) for size in argument.sizes]
            elif (
                isinstance(argument, Scalar)
                and "arg_attrs" in function.attributes
                and not self.program.stands_for
            ):
                facts += claims(resize(argument.bits, 64), stated_alignment(function, position))
        results = finish(run_function(thread, arguments))
        self.observe(thread, Signature(EventKind.EXIT, "the return"), results, memory=True)
        self.heap.leak(each.condition for each in self.conditions.requirements)

    def input(self, name: Hashable, width: int, usual: int) -> Term:
        self.hints.usual[symbol(name, width)] = usual
        return symbol(name, width)

    def limit_input(self, value: Term, real: Term, extent: Term | None) -> None:
        self.conditions.facts.append(real)
        if extent:
            self.hints.extents[value] = extent

    def anything(self, thread: Thread, width: int) -> Term:
        # BEFORE may read undefined bits as anything, so it may as well read what AFTER does.
        entries = {event.op: number for number, event in enumerate(self.events) if event.op in thread.scopes}
        self.conditions.choices.append(tuple(entries.values()))
        return symbol(f"undefined{len(self.conditions.choices)}", width)

    def require(self, thread: Thread, condition: Term, why: str, breach: Breach = Breach.UNDEFINED) -> None:
        self.conditions.requirements.append(
            Requirement(implies(thread.reached, condition), why, breach, thread.op)
        )

    def wish(self, thread: Thread, condition: Term) -> None:
        self.hints.wishes.append(implies(thread.reached, condition))

    def vouch(self, thread: Thread, condition: Term) -> None:
        if (
            condition is not FALSE or thread.op.name not in MEANINGS
        ):  # one that is may lack a model only in this world
            self.hints.safeguards.append(implies(thread.reached, condition))

    def prefer(self, thread: Thread, condition: Term) -> None:
        if condition is not TRUE:
            self.hints.preferences.append(implies(thread.reached, condition))

    def take_as_exact(self, thread: Thread, operation: str, left: Term, right: Term) -> None:
        if thread.op in self._live:  # a dead one would vouch for the same sum of ops that do wrap
            self.conditions.exact.append(Exact(thread.reached, operation, left, right))

    @cached_property
    def _live(self) -> set[Op]:
        return set(live_ops(self.program.whole))

    def observe(
        self,
        thread: Thread,
        signature: Signature,
        values: Sequence[Value],
        *,
        memory: bool = False,
        detail: Any = None,
    ) -> str:
        """Add an event to the trace. With `memory`, the sides must agree on it here, and then forget it."""
        name, guard = f"event{len(self.events)}", thread.reached
        self.events.append(
            Event(signature, guard, values, thread.op, self.heap.shared if memory else None, detail)
        )
        self.heap.leak([guard, *terms_of(tuple(values))])
        if memory:
            self.heap.forget(name, thread.path)
        return name

    def may_not_return(self, thread: Thread, what: str = "call") -> None:
        """Undefined behaviour after a call excuses nothing before it, for the call may never come back."""
        returns = symbol(f"{what}{len(self.events)}.returns", 1)
        self.hints.pins[returns] = TRUE
        self.returned &= implies(thread.context & thread.path, returns)

    def effect(
        self,
        thread: Thread,
        signature: Signature,
        values: Sequence[Value],
        *,
        writes: bool = True,
        detail: Any = None,
    ) -> str:
        name = self.observe(thread, signature, values, memory=writes, detail=detail)
        self.effects += 1
        self.heap.end_epoch(len(self.events), may_free=catalogue.may_free(thread.op, thread.program))
        self.may_not_return(thread)
        return name

    def any_thread(self, launch: Launch) -> tuple[list[Term], Term]:
        """The ids of an arbitrary thread, and the condition that it exists."""
        ids = [
            ZERO if size is ONE else id_symbol(self.launches, axis) for axis, size in enumerate(launch.sizes)
        ]
        pairs = zip(ids, launch.sizes, strict=True)
        self.hints.counters += [Counter(id_, ZERO, size - 1) for id_, size in pairs if id_ is not ZERO]
        return ids, all_of(map(within, ids, launch.sizes))

    def allocate(self, thread: Thread, request: Request) -> Term:
        if self.heap.is_private(thread, request):
            return self.heap.add(thread, request, None)
        alignment = request.real_alignment if request.storage is Storage.HEAP else request.alignment
        form = request.storage, alignment, space_number(request.space), request.width
        name = self.observe(
            thread,
            Signature(EventKind.ALLOCATION, "an allocation", form),
            [scalar(request.size - request.spare)],
        )
        if request.starts_as_poison:  # undefined bytes may stand for poison, but not the other way round
            thread.require_as_before((name, "poison"), [], "allocates memory that starts as poison")
        base = symbol(f"{name}.base", request.width)
        self.hints.pins[base] = const(HIGHEST_ADDRESS // 2 + (len(self.events) << 24), request.width)
        return self.heap.add(thread, request, base)

    def change_life(self, thread: Thread, address: Term, change: Life) -> None:
        if change is Life.FREE and not self.heap.can_change_life(thread, address):
            # The sides may pad one of their own blocks differently.
            pointer = address if self.heap.starts_block(address) else allocated_pointer(thread, address)
            self.effect(thread, Signature(EventKind.UNMODELLED, "a free"), [scalar(pointer)])
        else:
            self.heap.change_life(thread, address, change)

    def global_address(self, thread: Thread, variable: Global) -> Term:
        address = symbol(f"@{variable.name}", variable.width)
        if address not in self._globals:
            self._globals[address] = variable
            self._owners.add_global(address)
            self.conditions.facts += claims(resize(address, 64), variable.alignment)
            # Apart from the arguments, and alike on both sides.
            place = HIGHEST_ADDRESS // 4 + (crc32(variable.name.encode()) % 2**16 << 32)
            self.hints.pins[address] = const(place, variable.width)
        return address

    def copy(
        self, thread: Thread, form: str, operands: Sequence[Value], count: Term, run: Callable[[], None]
    ) -> None:
        """A long copy is one event, so both sides must make the same. One of an alloca may be split up."""
        blocks = (self.heap.locate(leaf.bits)[0] for leaf in leaves(tuple(operands)))
        slot = any(
            block
            and block.request.type
            and block.request.storage is Storage.STACK
            and not block.request.shared
            for block in blocks
        )
        if count.value is not None and count.value <= (MAX_PRIVATE_COPY if slot else LONG_COPY):
            run()
        else:
            self.observe(thread, Signature(EventKind.WRITE, "a copy", form), operands, memory=True)

    def same_allocation(self, start: Term, end: Term) -> Term:
        return self.heap.same_allocation(start, end)

    def claim_alignment(self, thread: Thread, address: Term, alignment: int, *, stated: bool) -> None:
        if alignment == 1:
            return
        self.hints.alignments.add(alignment)
        block, offset = self.heap.locate(address)
        if block and block.store:
            as_stated, in_fact = (
                implies(thread.reached, is_aligned(offset, alignment) & const(known >= alignment, 1))
                for known in (block.request.alignment, block.request.real_alignment)
            )
            self.conditions.local_claims.append(LocalClaim(as_stated, in_fact, thread.op))
        else:
            for claim in claims(address, alignment):
                self.require(thread, claim, f"claims an alignment of {alignment}", Breach.UNMODELLED)

    def reach(self, thread: Thread, access: Access, right: Right) -> tuple[Block | None, Term]:
        """Check that the bytes may be accessed. Returns their private block, if any, and their place."""
        block, offset = self.heap.locate(access.address)
        if access.view and self.program.gets_lowered:
            facts = lowering_relies_on(thread, access)
            self.conditions.facts += (implies(thread.reached, fact) for fact in facts)
        if block and self.heap.knows_life(thread, block):
            self._check_own(thread, access, right, block, offset)
            if block.request.lasting and not thread.concurrent:  # the bytes may be another thread's
                for condition in self.heap.rights(access, right):
                    thread.require(condition, "uses shared memory where BEFORE does not", Breach.UNMODELLED)
        else:
            self.heap.leak([access.address])
            if block:  # the other side may know that it lives, and must then show this
                self.conditions.facts.append(implies(thread.reached, block.holds(offset, access.count)))
            self._check_others(thread, access, right, backed=block is None and self.heap.still_backed(access))
        if block and block.store:
            return block, offset
        if not (space := space_number(access.space)):
            return None, access.address
        origin = symbol(f"space {space}")  # equal numbers in two spaces need not be one place
        self.hints.pins[origin] = ZERO
        return None, access.address + origin

    def _check_own(self, thread: Thread, access: Access, right: Right, block: Block, offset: Term) -> None:
        # LangRef lets a dead alloca be read, as poison.
        lenient = right is Right.READ and block.request.storage is Storage.STACK
        inside = block.holds(offset, access.count)
        if access.backed and block.alive is TRUE:
            self.conditions.consequences.append(implies(thread.reached, inside))
        else:
            thread.require(inside if lenient else block.alive & inside, _OUTSIDE[right], Breach.BOUNDS)

    def _check_others(self, thread: Thread, access: Access, right: Right, *, backed: bool) -> None:
        if not access.view:
            self.wish(thread, less(access.address - LOWEST_ADDRESS, HIGHEST_ADDRESS, signed=False))
        for condition in self.heap.rights(access, right):
            if not backed:
                thread.require(condition, _OUTSIDE[right], Breach.BOUNDS)
            elif right is Right.WRITE:
                thread.require(condition, "writes where BEFORE does not", Breach.UNMODELLED)
            else:
                self.conditions.consequences.append(implies(thread.reached, condition))

    def load(self, thread: Thread, access: Access) -> list[Byte]:
        base, offset = split_constant(access.address)
        contents = self._globals[base].contents if base in self._globals and not access.ordering else None
        if contents and 0 <= offset <= len(contents) - access.count:
            return list(contents[offset : offset + access.count])
        block, address = self.reach(thread, access, Right.READ)
        if block and block.store:
            return block.store.read(address, access.count)
        return self.load_shared(thread, access, address)

    def store(self, thread: Thread, access: Access, data: Sequence[Byte]) -> None:
        block, address = self.reach(thread, access, Right.WRITE)
        if block and block.store:
            block.store.write(address, data, block.guard(thread))
        else:
            self.store_shared(thread, access, address, data)

    def load_shared(self, thread: Thread, access: Access, address: Term) -> list[Byte]:
        self.assume(Assumption.ALONE)
        return self._owners.as_seen_from(address, self.heap.shared).read(address, access.count)

    def store_shared(self, thread: Thread, access: Access, address: Term, data: Sequence[Byte]) -> None:
        self.assume(Assumption.ALONE)
        self.heap.write_shared(address, data, thread.path)


_OUTSIDE = {Right.READ: "reads outside any allocation", Right.WRITE: "writes outside any allocation"}
