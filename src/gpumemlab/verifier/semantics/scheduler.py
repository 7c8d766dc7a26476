"""Runs the threads of a launch: block by block, and within a block each from one barrier to the next."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics.grid import ThreadId
from gpumemlab.verifier.semantics.races import Races
from gpumemlab.verifier.semantics.strands import Strand
from gpumemlab.verifier.semantics.values import Scalar, undefined
from gpumemlab.verifier.semantics.world import Launch, Steps, Thread
from gpumemlab.verifier.smt.limits import TooLarge, Unsupported
from gpumemlab.verifier.smt.terms import const

WARP = 32
LARGEST_BLOCK = 2**14  # each of its threads is held in memory at once


@dataclass
class Wait:
    """Why a thread has paused. Without a value it is at a barrier; with one, at a shuffle."""

    site: tuple[Op, ...]  # the op, after the calls that led to it
    value: Scalar | None = None  # what it offers, and after the shuffle what it got
    source: int = 0
    members: int = 0
    met: list[ThreadId] = field(default_factory=list)  # the members, once the shuffle is complete


class Scheduler:
    def __init__(self, *, backwards: bool = False) -> None:
        self.backwards, self.races = backwards, Races()
        self.strand = Strand()  # the one that is running
        self.wait: Wait | None = None  # set by a thread before it pauses

    def threads_of(self, counts: Sequence[int], number: int) -> Iterable[ThreadId]:
        """Those to run of the nth launch, block by block."""
        axes = [*counts[2::-1], *counts[:2:-1]]
        grid = self._points([range(count) for count in axes])
        return (ThreadId((bx, by, bz), (x, y, z)) for bz, by, bx, z, y, x in grid)

    def iterations_of(self, ranges: Sequence[range]) -> Iterable[tuple[int, ...]]:
        """Those to run of a parallel loop."""
        return self._points(ranges)

    def _points(self, ranges: Sequence[range]) -> Iterable[tuple[int, ...]]:
        """Unlike `product`, this does not first list each range, which may be vast."""
        if not ranges or not all(ranges):
            return [] if ranges else [()]
        first = ranges[0][::-1] if self.backwards else ranges[0]
        return ((index, *rest) for index in first for rest in self._points(ranges[1:]))

    def run(self, host: Thread, launch: Launch, counts: Sequence[int], number: int) -> None:
        outer, fork = self.strand, self.strand.fork()
        for name, places in groupby(self.threads_of(counts, number), lambda place: place.block):
            self.strand = outer
            memory, running = launch.workgroup(host), dict[ThreadId, Steps]()
            for place in places:
                host.world.tick()
                if len(running) == LARGEST_BLOCK:
                    raise TooLarge(f"a block of more than {LARGEST_BLOCK:,} threads")
                ids = [*map(const, place.block + place.thread)]
                running[place] = launch.start(replace(host, values=dict(host.values)), ids, memory)
            block = outer.member(fork, name, None, ())
            while running:
                running = self._to_barrier(block, running, counts[3:])
        self.strand = outer

    def _to_barrier(
        self, block: Strand, running: dict[ThreadId, Steps], shape: Sequence[int]
    ) -> dict[ThreadId, Steps]:
        """Returns the threads that wait at it, which must be all or none."""
        fork = block.fork()
        strands = {place: block.member(fork, place.thread, place, ()) for place in running}
        waits: dict[ThreadId, Wait] = {}
        ready = list(running)
        while ready:
            for place in ready:
                self.strand, self.wait = strands[place], None
                next(running[place], None)
                if self.wait:
                    waits[place] = self.wait
            ready = _shuffle(waits, running, shape)
        sites = {wait.site for wait in waits.values()}
        if len(sites) > 1 or 0 < len(waits) < len(running) or any(wait.value for wait in waits.values()):
            raise Unsupported("a barrier or a shuffle that only some threads reach")
        return running if waits else {}


def _shuffle(
    waits: dict[ThreadId, Wait], threads: Iterable[ThreadId], shape: Sequence[int]
) -> list[ThreadId]:
    """Complete each shuffle that all its members have reached. Returns the threads that may go on."""
    if not any(wait.value for wait in waits.values()):
        return []
    warps: dict[int, dict[int, ThreadId]] = {}
    for place in threads:
        x, y, z = place.thread
        warp, lane = divmod(x + shape[0] * (y + shape[1] * z), WARP)
        warps.setdefault(warp, {})[lane] = place
    received = {}
    for lanes in warps.values():
        for lane, place in lanes.items():
            if not (wait := waits.get(place)) or not wait.value or not wait.members >> lane & 1:
                continue
            met = {at: waits.get(other) for at, other in lanes.items() if wait.members >> at & 1}
            if all(each and (each.site, each.members) == (wait.site, wait.members) for each in met.values()):
                wait.met += map(lanes.__getitem__, met)
                source = met.get(wait.source)
                received[place] = source.value if source else undefined(wait.value.bits.width)
    for place, value in received.items():
        waits.pop(place).value = value
    return list(received)
