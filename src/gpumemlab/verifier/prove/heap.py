"""The memory of a symbolic run: the function's private blocks, and one store for all the rest."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics import catalogue
from gpumemlab.verifier.semantics.blocks import Access, Life, Request, Storage, space_number
from gpumemlab.verifier.semantics.memory import DOUBTFUL, INITIAL, POISONED, UNINITIALISED, Byte, Store
from gpumemlab.verifier.semantics.program import Handover
from gpumemlab.verifier.semantics.unknowns import AllocationOf, Right, promise
from gpumemlab.verifier.semantics.world import Opaque, Thread
from gpumemlab.verifier.smt.terms import (
    TRUE,
    Term,
    all_of,
    any_of,
    apply,
    const,
    eq,
    ite,
    less,
    local,
    monomials,
)

Site = tuple[Op, str]


@dataclass
class Block:
    site: Site
    request: Request
    scopes: tuple[Op, ...]
    born: Term  # the path condition
    store: Store | None  # None when others can reach it, so that its bytes are in the shared store
    alive: Term

    def guard(self, thread: Thread) -> Term:
        return TRUE if thread.path is self.born else thread.path

    def holds(self, offset: Term, count: int) -> Term:
        lasts = (size - count for size in self.sizes)
        return any_of(~less(last, 0) & ~less(last, offset, signed=False) for last in lasts)

    def spans(self, *offsets: Term) -> Term:
        """Whether pointers at these offsets are in bounds, as one just past the end still is."""
        return any_of(all_of(~less(size, at, signed=False) for at in offsets) for size in self.sizes)

    @property
    def sizes(self) -> list[Term]:
        """Without its spare bytes too, since the other side may have none."""
        return [*dict.fromkeys((self.request.size - self.request.spare, self.request.size))]


class Heap:
    def __init__(self, exposed: frozenset[Site], handover: Handover) -> None:
        self._exposed = exposed
        # The fresh bytes of an exposed block are in the shared store, so that cannot be taken as defined.
        self.shared = Store(DOUBTFUL if handover.memory or exposed else INITIAL)
        self._blocks: dict[Term, Block] = {}
        self._leaked: set[Term] = set()
        self._epoch = 0  # a right to read or write lasts until the next effect
        self._freed = handover.unbacked  # something so far may have ended a block's life

    def is_private(self, thread: Thread, request: Request) -> bool:
        return not request.shared and (thread.op, request.name) not in self._exposed

    def add(self, thread: Thread, request: Request, base: Term | None) -> Term:
        """Without a base, the block is private."""
        store = None if base else Store(POISONED if request.starts_as_poison else UNINITIALISED)
        base = base or local(f"local{len(self._blocks)}", request.width)
        site, alive = (thread.op, request.name), const(not request.born_dead, 1)
        self._blocks[base] = Block(site, request, thread.scopes, thread.path, store, alive)
        if request.shared and not thread.concurrent:
            self._leaked.add(base)
        return base

    def leak(self, terms: Iterable[Term]) -> None:
        """Others may learn these terms, and so the address of each private block in them."""
        self._leaked.update(*(term.locals for term in terms))

    def newly_exposed(self) -> set[Site]:
        return {self._blocks[base].site for base in self._leaked} - self._exposed

    def forget(self, name: str, guard: Term, earlier: Store | None = None) -> None:
        """Others may have written anything to the shared store, as it is now or as it was earlier."""
        self.shared = (earlier or self.shared).forgotten(name, guard)

    def end_epoch(self, next_one: int, *, may_free: bool) -> None:
        self._epoch, self._freed = next_one, self._freed or may_free

    def locate(self, address: Term) -> tuple[Block | None, Term]:
        """The one block that the address is a plain offset from, and that offset."""
        bases = [
            part[0] for part, c in monomials(address) if c == 1 and len(part) == 1 and part[0] in self._blocks
        ]
        if len(bases) != 1 or (offset := address - bases[0]).locals:
            return None, address
        return self._blocks[bases[0]], offset

    def same_allocation(self, start: Term, end: Term) -> Term:
        (block, first), (other, last) = self.locate(start), self.locate(end)
        if block and block is other:
            return block.spans(first, last)
        return eq(apply(AllocationOf(), [start], 64), apply(AllocationOf(), [end], 64))

    def starts_block(self, address: Term) -> bool:
        return address in self._blocks

    def can_change_life(self, thread: Thread, address: Term) -> bool:
        block = self._blocks.get(address)
        return bool(block and block.store and block.scopes == thread.scopes)

    def change_life(self, thread: Thread, address: Term, change: Life) -> None:
        if not self.can_change_life(thread, address):
            raise Opaque
        block = self._blocks[address]
        assert block.store
        if change is Life.FREE:
            on_heap = const(block.request.storage is Storage.HEAP, 1)
            thread.require(block.alive & on_heap, "frees what it may not")
        guard = block.guard(thread)
        block.store = block.store.replaced(UNINITIALISED if change is Life.START else POISONED, guard)
        block.alive = ite(guard, const(change is Life.START, 1), block.alive)

    def knows_life(self, thread: Thread, block: Block) -> bool:
        """Whether nothing out of sight may have started or ended the block's life."""
        if block.store is not None or block.request.lasting:
            return True
        lasts = block.request.storage is Storage.STACK and not thread.program.ends_lifetimes
        return not block.request.born_dead and (lasts or not self._freed)

    def still_backed(self, access: Access) -> bool:
        return access.backed and not self._freed

    def rights(self, access: Access, right: Right) -> list[Term]:
        """Nothing says how large the caller's blocks are, or which may be written, but what BEFORE does."""
        detail = self._epoch, space_number(access.space)
        return [promise(right, detail, [access.address + at]) for at in range(access.count)]

    def must_expose(self, thread: Thread, block: Block, access: Access, *, writes: bool) -> bool:
        """Induction forgets only the shared store, and only events keep their order."""
        entered = thread.scopes[len(block.scopes) :]
        stale = writes and thread.scopes != block.scopes
        return bool(access.ordering) or stale or any(map(catalogue.may_outlast, entered))

    def write_shared(self, address: Term, data: Sequence[Byte], guard: Term) -> None:
        self.shared.write(address, data, guard)
        self.leak([guard, *(term for part, _ in data for term in (part.bits, part.undefined, part.poison))])

    def snapshot(self) -> Heap:
        """A copy that later writes do not change."""
        copy = Heap(self._exposed, Handover())
        copy.shared = Store(self.shared.arrays())
        for base, block in self._blocks.items():
            copy._blocks[base] = replace(block, store=block.store and Store(block.store.arrays()))
        return copy

    def peek(self, address: Term) -> Byte:
        block, offset = self.locate(address)
        return (block.store.read(offset, 1) if block and block.store else self.shared.read(address, 1))[0]
