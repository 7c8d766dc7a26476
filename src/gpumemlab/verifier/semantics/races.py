"""Finds the bytes whose value depends on the order in which strands run."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Hashable, Sequence
from typing import NamedTuple

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics.blocks import Access
from gpumemlab.verifier.semantics.grid import ThreadId
from gpumemlab.verifier.semantics.memory import Byte, byte_value
from gpumemlab.verifier.semantics.strands import Strand
from gpumemlab.verifier.semantics.world import Thread
from gpumemlab.verifier.smt.terms import Term


class Use(NamedTuple):
    strand: Strand
    op: Op
    offset: int
    data: Sequence[Byte] | None  # None for a read
    atomic: bool
    kind: Hashable  # uses of one kind commute: reads, equal writes, additions whose result is unused
    guard: Term


class Race(NamedTuple):
    """Two strands use a byte with nothing to order them. One writes it, and one is not atomic."""

    block: Hashable
    offset: int
    first: Use
    second: Use


_READ, _WRITE = "read", "write"
_CASTS = re.compile(r"(arith|llvm)\.(bitcast|trunci?|[sz]ext|ext[su]i)")


class Races:
    """The members of a fork must run one after another. Only the threads of one block may take turns."""

    def __init__(self) -> None:
        self.racy: set[tuple[Hashable, int]] = set()  # by a race, or by the order of atomics
        self.found: list[Race] = []  # the first on each byte
        self.atomics_compete = False  # then they may be a lock, which orders what looks like a race
        self.rewritten: set[tuple[Hashable, int]] = set()  # by two strands, with the same value
        self._uses: dict[Hashable, dict[int, tuple[Use, ...]]] = defaultdict(dict)
        self._latest: Use | None = None
        self._sent: dict[int, tuple[Use, Container[ThreadId | None]]] = {}  # by the read's id

    @property
    def equal_writes(self) -> bool:
        return bool(self.rewritten)

    def note(
        self,
        strand: Strand,
        thread: Thread,
        block: Hashable,
        offset: int,
        access: Access,
        data: Sequence[Byte] | None,
    ) -> None:
        if strand.parent is None:
            return
        among_all = "syncscope" not in access.ordering
        commutes = access.commutes and among_all and thread.program.used.isdisjoint(thread.op.results)
        kind = (access.ordering, offset, access.count) if commutes else _READ if data is None else _WRITE
        use = self._latest = Use(
            strand, thread.op, offset, data, "atomic" in access.ordering, kind, thread.path
        )
        uses, earlier = self._uses[block], None
        for at in range(offset, offset + access.count):
            if (these := uses.get(at, ())) is not earlier:  # the bytes of one element share their past
                earlier = these
                kept, rivals = _after(these, use)
                if kind is _READ and any(_is_read_by(strand, each) for each in these):
                    self._latest = None  # it stands for that read too, whose value goes nowhere
                rivals = [rival for rival in rivals if not self._has_arrived(rival, these, strand)]
            uses[at] = kept
            for rival in rivals:
                self._judge(Race(block, at, rival, use))

    def send(self, strand: Strand, thread: Thread, receivers: Container[ThreadId | None]) -> None:
        """A shuffle orders no memory, but a read whose value it has handed over is past."""
        sources = (_uncast(thread, operand) for operand in thread.op.operands)
        if (use := self._latest) and use.strand is strand and use.kind is _READ and use.op in sources:
            self._sent[id(use)] = use, receivers

    def _has_arrived(self, read: Use, uses: Sequence[Use], at: Strand) -> bool:
        """Of two reads, one may stand for a third that was not kept."""
        sent = self._sent.get(id(read))
        return sent is not None and at.thread in sent[1] and sum(use.kind is _READ for use in uses) == 1

    def _judge(self, race: Race) -> None:
        first, second, byte = race.first, race.second, race[:2]
        if first.kind == second.kind == _WRITE and _written(first, race) == _written(second, race):
            self.rewritten.add((race.block, race.offset))
        elif first.atomic and second.atomic:
            self.atomics_compete = True
            self.racy.add((race.block, race.offset))
        elif byte not in self.racy:
            self.found.append(race)
            self.racy.add((race.block, race.offset))


def _is_read_by(strand: Strand, use: Use) -> bool:
    return use.kind is _READ and use.strand.path[: len(strand.path)] == strand.path


def _uncast(thread: Thread, value: str) -> Op | None:
    """The op that a value comes from. One that is not 32 bits wide is cast to be shuffled."""
    op = thread.program.definitions.get(value)
    return _uncast(thread, op.operands[0]) if op and _CASTS.fullmatch(op.name) else op


def _after(uses: tuple[Use, ...], new: Use) -> tuple[tuple[Use, ...], list[Use]]:
    """The uses to remember, and those that conflict with the new one.

    Two of a kind are enough: whatever runs beside a third also runs beside one of them. That fails if both
    are iterations in one thread, which may wait at a shuffle and then go on past them.
    """
    kept, rivals, alike = [], [], []
    for use in uses:
        beside = use.strand.runs_beside(new.strand)
        if beside and (use.kind != new.kind or new.kind is _WRITE):
            rivals.append(use)
        if beside or use.kind != new.kind:
            kept.append(use)
            if use.kind == new.kind:
                alike.append(use.strand.thread)
    needed = len(alike) < 2 or (len(alike) == 2 and alike[0] == alike[1] != new.strand.thread)
    return (*kept, new) if needed else tuple(kept), rivals


def _written(use: Use, race: Race) -> object:
    """With its guard, since the strand's earlier write is forgotten, and stands where the guard fails."""
    return use.data and (byte_value(use.data[race.offset - use.offset]), use.guard)
