"""The private memory that a loop changes. Bytes at constant offsets are carried, as values are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from gpumemlab.verifier.prove.heap import Block, Site
from gpumemlab.verifier.prove.paths import Given
from gpumemlab.verifier.prove.plan import LoopPlan, Plan
from gpumemlab.verifier.semantics.memory import POISONED, Byte, Store, whole
from gpumemlab.verifier.semantics.values import Scalar
from gpumemlab.verifier.semantics.world import Thread
from gpumemlab.verifier.smt.terms import FALSE, TRUE, Term, const

MAX_CARRIED_BYTES = 256  # of one block


class Slot(NamedTuple):
    site: Site
    offset: int
    size: int


@dataclass
class Slots:
    """Of one loop. A block that is dead whenever a turn begins has no slots, for it is the turn's own."""

    side: Plan
    plan: LoopPlan
    blocks: dict[Site, Block]  # the private ones that were made before the loop
    carried: list[Slot] = field(default_factory=list)
    dead: list[Block] = field(default_factory=list)

    @classmethod
    def of(cls, plan: Plan, loop: LoopPlan, blocks: Sequence[Block], thread: Thread) -> "Slots":
        """Where one op made several blocks, all but the last are exposed if the loop writes them."""
        slots = cls(plan, loop, {block.site: block for block in blocks})
        slots.dead = [block for block in blocks if block.alive is FALSE and block.scopes == thread.scopes]
        for site, offsets in loop.written.items():
            if (block := slots.blocks.get(site)) and not any(block is each for each in slots.dead):
                slots.carried += _divided(site, offsets, plan.cuts[site])
        return slots

    def admit(self, block: Block, offset: Term, count: int) -> bool | None:
        """Make room for a write. Returns whether the plan changed, or None if the bytes cannot be carried."""
        if offset.signed is None or self.blocks.get(block.site) is not block:
            return None
        written, wanted = (
            self.plan.written.get(block.site, set()),
            range(offset.signed, offset.signed + count),
        )
        if len(written) + count > MAX_CARRIED_BYTES and not written.issuperset(wanted):
            return None
        self.plan.written[block.site] = written.union(wanted)
        return not written.issuperset(wanted)

    def contents(self) -> list[list[Byte]]:
        """On every path."""
        return [self._store(site).read(const(offset), size) for site, offset, size in self.carried]

    def restore(self, contents: Sequence[Sequence[Byte]]) -> None:
        for (site, offset, _), data in zip(self.carried, contents, strict=True):
            self._store(site).write(const(offset), data, TRUE)

    def read(self, *conditions: Term) -> list[Scalar]:
        """The values are right only where the conditions hold."""
        given, values = Given(*conditions), []
        for (site, offset, size), data in zip(self.carried, self.contents(), strict=True):
            if (value := given.scalar(data)) is None:
                self.side.cuts[site].update(range(offset, offset + size))
                value, self.side.revised = whole(data), True
            values.append(value)
        return values

    def write(self, values: Sequence[Scalar], thread: Thread | None = None) -> None:
        """With a thread, only on its path."""
        for (site, offset, size), value in zip(self.carried, values, strict=True):
            guard = self.blocks[site].guard(thread) if thread else TRUE
            self._store(site).write(const(offset), [(value, index) for index in range(size)], guard)

    def _store(self, site: Site) -> Store:
        store = self.blocks[site].store
        assert store
        return store

    def lend_dead(self, inner: Thread) -> None:
        for block in self.dead:
            block.scopes = inner.scopes

    def take_back_dead(self, thread: Thread, ended: Given) -> None:
        for block in self.dead:
            assert block.store
            block.scopes, block.alive = thread.scopes, thread.path & ended.truth(block.alive)
            kept = Store(POISONED)
            block.store = kept if block.alive is FALSE else kept.replaced(block.store.arrays(), block.alive)


def _divided(site: Site, offsets: set[int], cuts: set[int]) -> Iterator[Slot]:
    """Each write starts at a cut, so a gap always comes with one."""
    for start, run in groupby(sorted(offsets), key=lambda at: max(cut for cut in cuts if cut <= at)):
        yield Slot(site, start, len([*run]))
