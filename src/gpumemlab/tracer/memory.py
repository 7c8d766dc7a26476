"""Loads, stores and atomics. Each is checked, counted and then made; one that is at fault is left out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpumemlab.ir.ptx_module import Line
from gpumemlab.tracer import counts
from gpumemlab.tracer.geometry import WARP, Array, Wave
from gpumemlab.tracer.ordering import Ordering
from gpumemlab.tracer.races import Use
from gpumemlab.tracer.regions import WINDOW, Region, Regions
from gpumemlab.tracer.result import Access, Extent, FaultKind, Faults, Request, Sample, nearest

KEPT_REQUESTS = 64  # of each instruction, for drawing
_VERBS = {"load": "reads", "store": "writes", "atomic": "updates"}


@dataclass(frozen=True, eq=False)
class Site:
    """A memory instruction."""

    line: Line
    text: str
    kind: str
    space: str | None  # None for a generic address
    size: int  # of one element, in bytes
    count: int = 1
    is_strong: bool = False
    constant: bytes | None = None  # what a store writes, where that is fixed in the code
    # The elements that a load goes on to compute with, and whether it passes any others on as they are.
    needed: Sequence[int] = ()
    copies: bool = False
    may_copy_padding: bool = False

    @property
    def width(self) -> int:
        return self.size * self.count

    @property
    def use(self) -> Use:
        if self.kind == "load":
            return Use.STRONG_READ if self.is_strong else Use.READ
        return Use.STRONG_WRITE if self.is_strong else Use.WRITE


class _Part(NamedTuple):
    """The threads of an instruction that reach one region."""

    region: Region
    rows: Array
    offsets: Array  # into the region's data


class _Step(NamedTuple):
    site: Site
    ids: Array
    addresses: Array


class Memory:
    def __init__(self, regions: Regions, ordering: Ordering, faults: Faults) -> None:
        self.regions, self.ordering, self.faults = regions, ordering, faults
        self.accesses: dict[tuple[Site, str], Access] = {}
        self._sites: dict[int, Site] = {}  # by the time that each ran

    @property
    def wave(self) -> Wave:
        return self.ordering.wave

    def load(self, site: Site, ids: Array, addresses: Array) -> Array:
        """A row for each thread, and a column for each element."""
        step = self._start(site, ids, addresses)
        values = np.zeros((len(ids), site.count), f"u{site.size}")
        for part in self._admit(step):
            elements = part.offsets[:, None] + np.arange(0, site.width, site.size)
            self._check_written(step, part, elements)
            rows = part.rows if len(part.rows) < len(ids) else slice(None)
            values[rows] = part.region.words(site.size)[elements]
        return values

    def store(self, site: Site, ids: Array, addresses: Array, values: Array) -> None:
        for region, rows, offsets in self._admit(self._start(site, ids, addresses)):
            elements = offsets[:, None] + np.arange(0, site.width, site.size)
            region.words(site.size)[elements] = values[rows] if len(rows) < len(ids) else values
            if region.written is not None:
                region.words(site.size, of_written=True)[elements] = 2 ** (8 * site.size) - 1

    def update(
        self, site: Site, ids: Array, addresses: Array, apply: Callable[[Array, Array, Array], Array]
    ) -> Array:
        """`apply(words, offsets, rows)` makes the changes, and returns what each thread found."""
        step = self._start(site, ids, addresses)
        found = np.zeros(len(ids), f"u{site.size}")
        for part in self._admit(step):
            self._check_written(step, part, part.offsets[:, None])
            found[part.rows] = apply(part.region.words(site.size), part.offsets, part.rows)
            if part.region.written is not None:
                part.region.words(site.size, of_written=True)[part.offsets] = 2 ** (8 * site.size) - 1
        return found

    def peek(self, thread: int, address: int) -> Array:
        """The bytes from here to the end of the region, unchecked."""
        for region in self.regions.sorted:
            if 0 <= (offset := address - region.extent.start) < region.extent.size:
                start = int(self._starts(region, np.array(thread)))
                return region.data[start + offset : start + region.extent.size]
        return np.zeros(0, np.uint8)

    def _start(self, site: Site, ids: Array, addresses: Array) -> _Step:
        if site.space not in (None, "global"):
            addresses = addresses & np.uint64(2**32 - 1) | np.uint64(WINDOW)
        self.ordering.now += 1
        self._sites[self.ordering.now] = site
        return _Step(site, ids, addresses if len(addresses) == len(ids) else np.repeat(addresses, len(ids)))

    def _admit(self, step: _Step) -> Iterator[_Part]:
        site, ids, addresses = step
        groups = list(self._by_region(addresses))
        self._count(step, groups)
        for region, rows in groups:
            if region is None or not self._may_reach(site, region):
                self._stray(step, rows)
                continue
            mine = addresses if len(groups) == 1 else addresses[rows]
            offsets = (mine - np.uint64(region.extent.start)).view(np.int64)
            outside = (offsets < 0) | (offsets > region.extent.size - site.width)
            askew = (mine & np.uint64(site.width - 1) != 0) & ~outside
            if outside.any():
                self._stray(step, rows[outside])
            if askew.any():
                self._blame("misaligned", step, rows[askew], f", which is not a multiple of {site.width}")
            if (refused := outside | askew).any():
                rows, offsets = rows[~refused], offsets[~refused]
            if len(rows) and site.kind != "load" and not region.writable:
                self._blame("out-of-bounds", step, rows, ", which is read-only")
            elif len(rows):
                part = _Part(region, rows, offsets + self._starts(region, ids[rows]))
                self._check_races(step, part)
                yield part

    def _by_region(self, addresses: Array) -> Iterator[tuple[Region | None, Array]]:
        regions = [None, *self.regions.sorted]
        ends = np.array([addresses.min(), addresses.max()])
        low, high = np.searchsorted(self.regions.starts, ends, "right") if len(regions) > 1 else (0, 0)
        if low == high:
            yield regions[low], np.arange(len(addresses))
        else:
            numbers = np.searchsorted(self.regions.starts, addresses, "right")
            yield from ((regions[number], np.flatnonzero(numbers == number)) for number in np.unique(numbers))

    @staticmethod
    def _may_reach(site: Site, region: Region) -> bool:
        """A device function's parameter is in local memory once its address is taken."""
        return site.space in (None, region.space) or (site.space == "local" and region.owner == "thread")

    def _starts(self, region: Region, ids: Array) -> Array | int:
        """Where each thread's copy of the region begins."""
        if region.owner == "launch":
            return 0
        return (self.wave.block[ids] if region.owner == "block" else ids) * region.stride

    def _count(self, step: _Step, groups: list[tuple[Region | None, Array]]) -> None:
        site = step.site
        spaces = [self._space(site, step.addresses[rows[0]]) for _, rows in groups]
        for space in sorted(set(spaces) - {"param", "const"}):
            ids, addresses = step.ids, step.addresses
            if len(set(spaces)) > 1:
                mine = [rows for (_, rows), its in zip(groups, spaces, strict=True) if its == space]
                rows = np.sort(np.concatenate(mine))
                ids, addresses = ids[rows], addresses[rows]
            if (site, space) not in self.accesses:
                line = site.line
                self.accesses[site, space] = Access(
                    line.number, space, site.kind, site.width, site.text, line.ptx
                )
            access = self.accesses[site, space]
            if (room := KEPT_REQUESTS - access.requests) > 0:
                warps = np.unique(ids[: room * WARP] >> 5)[:room]
                kept = np.searchsorted(ids, (warps[-1] + 1) * WARP)
                access.samples.append(Sample(ids[:kept] + self.wave.first_thread, addresses[:kept].copy()))
            access.requests += counts.requests(ids)
            if space == "global":
                access.sectors += counts.sectors(ids, addresses)
            elif space == "shared":
                access.wavefronts += counts.wavefronts(ids, addresses, site.width, site.kind != "atomic")

    def _space(self, site: Site, address: int) -> str:
        if site.space or not WINDOW <= address < WINDOW + 2**32:
            return site.space or "global"
        meant = nearest([region.extent for region in self.regions.sorted], int(address))
        return next((region.space for region in self.regions.sorted if region.extent is meant), "global")

    def _check_written(self, step: _Step, part: _Part, elements: Array) -> None:
        """A copy may carry a struct's padding along, so it is at fault only if nothing near was written."""
        site = step.site
        if part.region.written is None:
            return
        written = part.region.words(site.size, of_written=True)[elements]
        unwritten = (written[:, list(site.needed)] != 2 ** (8 * site.size) - 1).any(axis=1)
        if site.copies and site.may_copy_padding:
            around = (part.offsets & -16)[:, None] + (0, 8)
            written = part.region.words(8, of_written=True)[around]
        if site.copies:
            unwritten |= ~written.any(axis=1)
        if unwritten.any():
            self._blame("uninitialised", step, part.rows[unwritten], ", which nothing has written")

    def _check_races(self, step: _Step, part: _Part) -> None:
        site, history = step.site, part.region.history
        if history is None:
            return
        offsets = part.offsets + part.region.extent.start % 32
        for clash in history.add(site.use, offsets, site.width, step.ids[part.rows], self.ordering):
            # Many threads may raise one flag: stores of one constant give the same result in any order.
            times = [int(time) for time in np.unique(clash.times)] if site.constant else []
            harmless = [time for time in times if self._sites[time].constant == site.constant]
            if len(real := np.flatnonzero(~np.isin(clash.times, harmless))):
                other = self.faults.geometry.name(clash.threads[real[0]])
                line = self._sites[clash.times[real[0]]].line
                detail = f", which {other} {clash.use.value} on {line}, with no barrier between them"
                self._blame("race", step, part.rows[clash.rows[real]], detail)

    def _meant(self, step: _Step, rows: Array) -> Extent | None:
        reachable = [each.extent for each in self.regions.sorted if self._may_reach(step.site, each)]
        return nearest(reachable, int(step.addresses[rows[0]]))

    def _stray(self, step: _Step, rows: Array) -> None:
        meant = self._meant(step, rows)
        self._blame("out-of-bounds", step, rows, f", which has {meant.size:,} bytes" if meant else "")

    def _blame(self, kind: FaultKind, step: _Step, rows: Array, detail: str) -> None:
        site, ids, addresses = step
        address, first = int(addresses[rows[0]]), self.wave.first_thread
        if meant := self._meant(step, rows):
            place = f"byte {address - meant.start:,} of {meant.name}"
        else:
            shown = address if site.space in (None, "global") else address - WINDOW
            place = f"address {shown:#x}, where the kernel has no {site.space or 'such'} memory"
        warp = np.flatnonzero(ids >> 5 == ids[rows[0]] >> 5)
        request = Request(ids[warp] + first, addresses[warp], np.isin(warp, rows))
        access = self.accesses.get((site, self._space(site, address)))
        what = f" {site.width} byte{'s' * (site.width > 1)} at {place}{detail}"
        self.faults.add(
            kind, site.line, ids[rows[0]] + first, _VERBS[site.kind], what, meant, access, request
        )
