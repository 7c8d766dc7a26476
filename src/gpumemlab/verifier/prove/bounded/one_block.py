"""A bounded run of one block of each launch, whose ids are symbols, so that it stands for all the blocks.

Only `InOrder` memory will do, since nothing is known of how the other blocks' accesses overlap with its own.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from gpumemlab.verifier.prove.bounded.cells import OwnBlock
from gpumemlab.verifier.prove.bounded.outer import Span
from gpumemlab.verifier.prove.bounded.run import Bounded
from gpumemlab.verifier.prove.vacuity import kindly
from gpumemlab.verifier.semantics.blocks import Access, Life
from gpumemlab.verifier.semantics.exhaustive import known
from gpumemlab.verifier.semantics.memory import Byte
from gpumemlab.verifier.semantics.values import Value
from gpumemlab.verifier.semantics.world import Launch, Steps, Thread
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.solver import solve
from gpumemlab.verifier.smt.terms import ONE, TRUE, ZERO, Term, all_of, const, rewrite, symbol, within


class OneBlock(Bounded):
    _of_host: frozenset[OwnBlock] = frozenset()

    @cached_property
    def grids(self) -> dict[Term, Term]:
        """The extent of each id."""
        return {}

    def launch(self, thread: Thread, launch: Launch) -> list[Value]:
        grid, block = launch.sizes[:3], launch.sizes[3:]
        if min(known(size, "the sizes of", launch.op) for size in grid) < 1:
            raise Unsupported("an empty grid")
        if (host := self.threads.strand).parent:
            raise Unsupported("a launch beside other threads")
        # The sides' launches and parallel loops are paired by their place among the host's forks.
        ids = [ZERO if size is ONE else symbol(("block", host.forks, at)) for at, size in enumerate(grid)]
        self.grids.update(zip(ids, grid, strict=True))
        if self._side == "before":
            thread.require(all_of(map(within, ids, grid)), "runs a block outside its grid")

        def start(one: Thread, place: list[Term], memory: list[Value]) -> Steps:
            return launch.start(one, ids + place[3:], memory)

        self._of_host = frozenset(self._own.values())
        return super().launch(thread, replace(launch, sizes=[ONE, ONE, ONE, *block], start=start))

    def _reach(
        self, thread: Thread, access: Access, data: Sequence[Byte] | None
    ) -> tuple[OwnBlock, int] | Span | None:
        place = super()._reach(thread, access, data)
        if place and not isinstance(place, Span):
            self._must_be_unshared(thread, place[0])
        return place

    def change_life(self, thread: Thread, address: Term, change: Life) -> None:
        self._must_be_unshared(thread, self._own.get(address))
        super().change_life(thread, address, change)

    def _must_be_unshared(self, thread: Thread, block: OwnBlock | None) -> None:
        if thread.ids and block in self._of_host:
            raise Unsupported("the function's own memory, which other blocks may change")

    def stands_for_all(self, after: Bounded) -> bool:
        """Whether AFTER has no other grids or reads, and this side is defined in all blocks on some data."""
        if not isinstance(after, OneBlock) or after.grids != self.grids:
            return False
        if not _reads(after) <= _reads(self):  # a new one might race with another block
            return False
        needed = kindly(all_of(condition for each in self.stretches for condition in each.requirements), {})

        def zero(term: Term) -> Term | None:
            return const(0, term.width) if term.op in ("symbol", "apply") and term not in self.grids else None

        exists = all_of(within(*each) for each in self.grids.items())
        (on_zeros,) = rewrite([needed], zero)
        return on_zeros is TRUE or solve(exists & ~on_zeros, self.clock) is None


def _reads(run: Bounded) -> set[tuple[int, Span]]:
    return {(number, span) for number, each in enumerate(run.stretches) for span in each.outer.reads}
