"""What a few threads and iterations can show about a run that is too large to make in full.

A byte ends up as in a full run if the sample holds every visit that writes it, and every visit that writes
what the sample reads. Z3 names the visits that are missing.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product

from gpumemlab.verifier.refute.buffers import Buffer
from gpumemlab.verifier.refute.concrete import Concrete
from gpumemlab.verifier.refute.footprint import AnyVisit, Footprint, Reach
from gpumemlab.verifier.refute.record import Touch
from gpumemlab.verifier.refute.schedule import Sample
from gpumemlab.verifier.smt.limits import TooLarge
from gpumemlab.verifier.smt.solver import solve
from gpumemlab.verifier.smt.terms import (
    FALSE,
    Term,
    all_of,
    any_of,
    const,
    eq,
    less,
    rewrite,
    symbol,
)

MOST_WRITERS, MOST_NEIGHBOURS = 6, 40  # that are added for one buffer at a time, and for one of a block's
STEPS_IN_A_QUESTION = 200
MOST_SPANS = 64
MOST_PAIRS = 400


class Others:
    """The threads and iterations that one side's sample leaves out."""

    def __init__(self, run: Concrete, sample: Sample) -> None:
        self._first_run, self._sample = run, sample

    @cached_property
    def footprint(self) -> Footprint:
        return Footprint(self._first_run)

    def _example(self, condition: Term, wanted: Sequence[Term] = ()) -> dict[Term, Term] | None:
        self._first_run.threads.schedule.budget.spend(STEPS_IN_A_QUESTION)
        return solve(self.footprint.exists & condition, self._first_run.clock, wanted)

    @cached_property
    def are_defined(self) -> bool:
        """A race between the iterations of a parallel loop counts against it."""
        return self._example(~all_of(self.footprint.needs) | any_of(self._parallel_races())) is None

    def _parallel_races(self) -> Iterator[Term]:
        sharing: dict[tuple[AnyVisit, Buffer], list[Reach]] = defaultdict(list)
        for reach in self.footprint.reaches:
            for visit in (each for each in reach.around if each.is_parallel):
                sharing[visit, reach.buffer].append(reach)
        for (visit, _), reaches in sharing.items():
            pairs = [(a, b) for a in reaches if a.writes for b in reaches if not (a.atomic and b.atomic)]
            if len(pairs) > MOST_PAIRS:
                raise TooLarge("a parallel loop with this many accesses")
            # A second iteration has its own copy of every symbol that was made since the loop began.
            twins = {s: symbol(("twin", s.data), s.width) for s in self.footprint.symbols[visit.since :]}
            for ours, theirs in pairs:
                guard, offset, *ids = rewrite([theirs.guard, theirs.offset, *visit.ids], twins.get)
                apart = ~all_of(map(eq, visit.ids, ids))
                yield ours.guard & guard & apart & _overlaps(ours, offset, theirs.count)

    def add_sources(self, run: Concrete, touches: Iterable[Touch]) -> bool:
        """Add those that write what these touches read. Returns whether the sample changed."""
        if not run.threads.counts:
            return False
        if run.shuffled and self._add_whole_blocks(run):
            return True
        read: dict[Hashable, tuple[Buffer, set[int]]] = {}
        for touch in touches:
            if not touch.writes and touch.buffer.site not in self._sample.doubted:
                read.setdefault(touch.buffer.site, (touch.buffer, set()))[1].update(touch.span)
        changed = False
        for buffer, offsets in read.values():
            added = self.add_writers(run, buffer, offsets)
            if added is None and not (buffer.per_block and self._add_whole_blocks(run)):
                self._sample.doubted.add(buffer.site)
            elif added and buffer.per_block and self._sample.is_narrow:
                # The new threads need only write these bytes. All that they read would take the whole block.
                blocks = {touch.place.block for touch in run.touches if touch.place}
                self._sample.covered.update(product([buffer.site], blocks, offsets))
                self._sample.doubted.add(buffer.site)
            changed |= added != 0
        return changed

    def add_writers(self, run: Concrete, buffer: Buffer, offsets: Iterable[int]) -> int | None:
        """Add those that write these bytes. Returns how many there were, or None if they are too many."""
        if not run.threads.counts:
            return 0
        if self.footprint.events:
            return None
        spans, added, most = _spans(offsets), 0, MOST_WRITERS
        if buffer.per_block:
            most = MOST_NEIGHBOURS if self._sample.is_narrow else 0
        hits: dict[tuple[AnyVisit, ...], Term] = defaultdict(lambda: FALSE)
        for reach in self.footprint.reaches:
            if reach.writes and reach.buffer.site == buffer.site:
                around = tuple(visit for visit in reach.around if visit.op in self._sample.visits)
                hit = any_of(_overlaps(reach, const(span.start), len(span)) for span in spans)
                hits[around] |= reach.guard & hit
        for around, hit in hits.items():
            if buffer.per_block:
                hit &= all_of(self._is_among(visit, 3) for visit in around if visit.is_launch)
            ids = [id_ for visit in around for id_ in visit.ids]
            while found := self._example(hit & ~all_of(map(self._is_among, around)), ids):
                if (added := added + 1) > most:
                    return None
                for visit in around:
                    self._sample.visits[visit.op].add(tuple(found[id_].value or 0 for id_ in visit.ids))
        return added

    def _is_among(self, visit: AnyVisit, axes: int | None = None) -> Term:
        """Whether the sample has this visit, or one that agrees with it on the first few axes."""
        visits = {each[:axes] for each in self._sample.visits[visit.op]}
        return any_of(all_of(map(eq, visit.ids, each)) for each in sorted(visits))

    def _add_whole_blocks(self, run: Concrete) -> bool:
        launches = {visit.op for each in self.footprint.reaches for visit in each.around if visit.is_launch}
        changed = False
        for op in launches & run.threads.counts.keys():
            visits, threads = self._sample.visits[op], [*product(*map(range, run.threads.counts[op][3:]))]
            whole = {block + thread for block in {each[:3] for each in visits} for thread in threads}
            changed |= not whole <= visits
            visits |= whole
        return changed

    def go_as_far(self, touch: Touch) -> bool:
        """Whether any thread shows that one of the caller's buffers reaches to the end of this touch."""
        reaches = (each for each in self.footprint.reaches if each.buffer.site == touch.buffer.site)
        ends = (each.guard & ~less(each.offset + each.count, touch.span.stop) for each in reaches)
        return self._example(any_of(ends)) is not None


def _overlaps(reach: Reach, start: Term, count: int) -> Term:
    return less(reach.offset - start + (reach.count - 1), count + reach.count - 1, signed=False)


def _spans(offsets: Iterable[int]) -> list[range]:
    """The bytes as runs of neighbours, or as one run around them all if those would be many."""
    spans: list[range] = []
    for offset in sorted(offsets):
        start = spans.pop().start if spans and spans[-1].stop == offset else offset
        spans.append(range(start, offset + 1))
    return spans if len(spans) <= MOST_SPANS else [range(spans[0].start, spans[-1].stop)]
