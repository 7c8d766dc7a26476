"""The memory that others can see, between two effects.

Nothing says how two anchors overlap. `Apart` takes them not to, and so does not care in which order the
bytes are written. `InOrder` holds however they overlap, and for that both sides must write in one order.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple, Self

from gpumemlab.verifier.prove.bounded.cells import Cells
from gpumemlab.verifier.semantics.memory import Byte
from gpumemlab.verifier.semantics.strands import Strand
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import FALSE, TRUE, Term

Anchor = tuple[Term, str]
"""An address less its constant part, and its memory space."""

Pair = tuple[Sequence[Byte], Sequence[Byte]]
"""What BEFORE leaves somewhere, and what AFTER does."""


class Span(NamedTuple):
    anchor: Anchor
    offset: int
    length: int


class Reader(NamedTuple):
    last_moment: int  # of its strand
    guard: Term

    def is_among(self, given: set[Reader]) -> bool:
        """A value that BEFORE gets from no other strand is either this one's, or reaches no result."""
        same = self in given or self._replace(guard=TRUE) in given
        return same or all(each.last_moment == self.last_moment for each in given)


class Misaligned(Exception):
    """The two sides do not write in the same order."""


class Outer(ABC):
    def __init__(self, unseen: Callable[[Anchor, Hashable], Cells]) -> None:
        self.unseen = unseen  # the contents at an anchor, at a named moment
        self.reads: dict[Span, Term] = {}  # each under the condition that it is made
        self.writes: dict[Span, Term] = {}
        self.unbacked_reads: dict[Span, Term] = {}  # that no memref's type vouches for

    def note(self, span: Span, guard: Term, *, writes: bool, backed: bool) -> None:
        _note(self.writes if writes else self.reads, span, guard)
        if not (writes or backed):
            _note(self.unbacked_reads, span, guard)

    def synchronise(self, strand: Strand, span: Span, ordering: str) -> None:  # noqa: B027
        """The next access is atomic."""

    @abstractmethod
    def read(self, strand: Strand, span: Span, guard: Term) -> list[Byte]: ...

    @abstractmethod
    def write(self, strand: Strand, span: Span, data: Sequence[Byte], guard: Term) -> None: ...

    @abstractmethod
    def stored(self) -> list[Cells]:
        """Those that may hold the address of one of the function's own blocks."""

    @abstractmethod
    def paired_with(self, other: Self) -> Iterator[Pair]: ...


def _note(uses: dict[Span, Term], span: Span, guard: Term) -> None:
    uses[span] = guard if guard is TRUE else uses.get(span, FALSE) | guard


class Apart(Outer):
    def __init__(self, unseen: Callable[[Anchor, Hashable], Cells]) -> None:
        super().__init__(unseen)
        self._cells: dict[Anchor, Cells] = {}

    def _at(self, anchor: Anchor) -> Cells:
        return self._cells.get(anchor) or self._cells.setdefault(anchor, self.unseen(anchor, ()))

    def read(self, strand: Strand, span: Span, guard: Term) -> list[Byte]:
        return self._at(span.anchor).read(span.offset, span.length)

    def write(self, strand: Strand, span: Span, data: Sequence[Byte], guard: Term) -> None:
        self._at(span.anchor).write(span.offset, data, guard)

    def stored(self) -> list[Cells]:
        return list(self._cells.values())

    def paired_with(self, other: Self) -> Iterator[Pair]:
        for anchor, offset, length in self.writes | other.writes:
            yield self._at(anchor).read(offset, length), other._at(anchor).read(offset, length)


class InOrder(Outer):
    """A moment is a place in the order of writes, and a read gives whatever memory holds at that moment.

    Strands that run beside each other start from one moment, since BEFORE's are taken not to race. They have
    no names, so work may be dealt out in another way, unless barriers or nested forks order some of them.
    A strand is then known by its last moment, and what it reads must stay with what it writes.
    """

    def __init__(self, unseen: Callable[[Anchor, Hashable], Cells], moments: dict[Hashable, int]) -> None:
        super().__init__(unseen)
        self._moments = moments  # numbered alike for both sides
        self._now: dict[Strand, tuple[int, int]] = {}  # with how often the strand had forked by then
        self._data: dict[int, list[Sequence[Byte]]] = defaultdict(list)  # by the moment that follows
        self._accesses: set[tuple[Hashable, int, Span]] = set()
        self._reads: set[tuple[Strand, int, Span, Term]] = set()
        self._nested = False

    def _number(self, *moment: Hashable) -> int:
        return self._moments.setdefault(moment, len(self._moments))

    def _moment(self, strand: Strand, forks: int) -> int:
        """When the strand has forked this often, and not yet gone on."""
        if strand in self._now:
            moment, earlier = self._now[strand]
        elif strand.parent is None:
            moment, earlier = self._number(), 0
        else:
            moment, earlier = self._start(strand.parent), 0
        if forks == earlier:
            return moment
        self._nested |= strand.parent is not None
        return self._number(moment, "after", forks)

    def _start(self, parent: Strand) -> int:
        moment = self._moment(parent, parent.forks - 1)
        if parent.parent and parent.forks == 1 and parent not in self._now:
            return moment
        self._nested |= parent.parent is not None
        return self._number(moment, "within", parent.forks)

    def _access(self, strand: Strand, span: Span) -> int:
        moment = self._moment(strand, strand.forks)
        self._now[strand] = moment, strand.forks
        self._accesses.add((strand.path, moment, span))
        return moment

    def read(self, strand: Strand, span: Span, guard: Term) -> list[Byte]:
        self._reads.add((strand, moment := self._access(strand, span), span, guard))
        return self.unseen(span.anchor, moment).read(span.offset, span.length)

    def synchronise(self, strand: Strand, span: Span, ordering: str) -> None:
        self._advance(strand, span, ordering, [])

    def write(self, strand: Strand, span: Span, data: Sequence[Byte], guard: Term) -> None:
        if guard.locals or any(part.bits.locals or part.poison.locals for part, _ in data):
            raise Unsupported("the address of a local block in memory that may overlap")
        self._advance(strand, span, guard, data)

    def _advance(self, strand: Strand, span: Span, how: Hashable, data: Sequence[Byte]) -> None:
        moment = self._number(self._access(strand, span), span, how)
        self._now[strand] = moment, strand.forks
        self._data[moment].append(data)

    def stored(self) -> list[Cells]:
        return []

    def _readers(self) -> dict[Hashable, set[Reader]]:
        """Of each byte at each moment."""
        readers: dict[Hashable, set[Reader]] = defaultdict(set)
        for strand, moment, (anchor, offset, length), guard in self._reads:
            for at in range(offset, offset + length) if strand.parent else ():
                readers[moment, anchor, at].add(Reader(self._now[strand][0], guard))
        return readers

    def paired_with(self, other: Self) -> Iterator[Pair]:
        counts = [{moment: len(data) for moment, data in each._data.items()} for each in (self, other)]
        named = self._nested or other._nested
        if counts[0] != counts[1] or (named and not other._accesses <= self._accesses):
            raise Misaligned
        ours = self._readers()
        theirs = ((byte, each) for byte, readers in other._readers().items() for each in readers)
        if not all(each.is_among(ours.get(byte, set())) for byte, each in theirs):
            raise Misaligned
        for moment, data in self._data.items():
            yield from zip(data, other._data[moment], strict=True)
