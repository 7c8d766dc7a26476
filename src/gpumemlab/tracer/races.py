"""Finds two accesses to one byte, at least one a write, that nothing puts in order.

For each unit of memory and each way of using it, the history keeps two accesses: those of the lowest and the
highest thread that are not known to be over. If any of them races with a new access, one of those two does.
"""

from collections.abc import Callable, Iterator
from enum import Enum
from typing import NamedTuple

import numpy as np

from gpumemlab.tracer.geometry import Array
from gpumemlab.tracer.ordering import Ordering

PAGE_BITS = 10  # histories are kept only for the pages that are touched
_TIME = 2**32 - 1
_NOBODY = np.iinfo(np.int64).max


class Use(Enum):
    """Atomic and volatile accesses are strong, and do not race with one another."""

    READ = "read"
    WRITE = "wrote"
    STRONG_READ = "polled"
    STRONG_WRITE = "updated"


_RIVALS = {
    Use.READ: (Use.WRITE, Use.STRONG_WRITE),
    Use.WRITE: tuple(Use),
    Use.STRONG_READ: (Use.WRITE,),
    Use.STRONG_WRITE: (Use.READ, Use.WRITE),
}


class Clash(NamedTuple):
    rows: Array  # of the new accesses
    threads: Array  # of the earlier ones
    times: Array
    use: Use


class History:
    def __init__(self, size: int) -> None:
        self._page_of = np.zeros((size >> PAGE_BITS) + 1, np.int64)  # 0 where untouched
        self._pages = 1
        self._unit_bits = 5  # as wide as the narrowest access so far
        # Each entry is (thread + 1) << 32 | time, or 0.
        self._entries: dict[Use, Array] = {}

    def add(self, use: Use, offsets: Array, width: int, ids: Array, ordering: Ordering) -> Iterator[Clash]:
        units = self._units(offsets, width)
        repeat = len(units) // len(ids)
        ids = np.repeat(ids, repeat) if repeat > 1 else ids
        new = (ids + (ordering.wave.first_thread + 1)) << 32 | ordering.now

        def unordered(old: Array, old_use: Use) -> Array:
            """The rows whose old entry is by another thread, and not known to be over."""
            rows = np.flatnonzero((old != 0) & (old >> 32 != new >> 32))
            if len(rows) == 0:
                return rows
            was_strong = old_use in (Use.STRONG_READ, Use.STRONG_WRITE)
            return rows[~ordering.precedes((old[rows] >> 32) - 1, old[rows] & _TIME, ids[rows], was_strong)]

        def clashes(old: Array, old_use: Use) -> Iterator[Clash]:
            if len(rows := unordered(old, old_use)):
                yield Clash(rows // repeat, (old[rows] >> 32) - 1, old[rows] & _TIME, old_use)

        for rival in _RIVALS[use]:
            for side in self._entries.get(rival, ()):
                yield from clashes(side[units], rival)
        if use not in self._entries:
            self._entries[use] = np.zeros((2, self._capacity), np.int64)
        lowest, highest = self._entries[use]
        keep: Callable[..., None]
        for side, blank, keep in (lowest, _NOBODY, np.minimum.at), (highest, 0, np.maximum.at):
            old = side[units]
            if len(standing := unordered(old, use)):
                over = np.ones(len(units), bool)
                over[standing] = False
                side[units[over]] = blank
            else:
                side[units] = blank
            keep(side, units, new)
            if use is Use.WRITE:  # Threads of this very instruction may collide.
                yield from clashes(side[units], use)

    def touched(self) -> Array:
        pages = np.flatnonzero(self._page_of)
        used = np.zeros(self._capacity, bool)
        for entries in self._entries.values():
            used |= entries[1] != 0
        by_page = used.reshape(-1, 1 << PAGE_BITS - self._unit_bits)[self._page_of[pages]]
        row, byte = np.nonzero(np.repeat(by_page, 1 << self._unit_bits, axis=1))
        offsets: Array = pages[row] << PAGE_BITS | byte
        return offsets

    @property
    def _capacity(self) -> int:
        return 1 << (self._pages - 1).bit_length() + PAGE_BITS - self._unit_bits

    def _units(self, offsets: Array, width: int) -> Array:
        """An aligned access lies within one page."""
        bits, capacity = width.bit_length() - 1, self._capacity
        finer = max(self._unit_bits - bits, 0)
        self._unit_bits -= finer
        page = offsets >> PAGE_BITS
        homes = self._page_of[page]
        if not homes.all():
            fresh = np.unique(page[homes == 0])
            self._page_of[fresh] = self._pages + np.arange(len(fresh))
            self._pages += len(fresh)
            homes = self._page_of[page]
        if self._capacity != capacity:
            for use, entries in self._entries.items():
                self._entries[use] = np.zeros((2, self._capacity), np.int64)
                self._entries[use][:, : capacity << finer] = np.repeat(entries, 1 << finer, axis=1)
        units: Array = (homes << PAGE_BITS | offsets & (1 << PAGE_BITS) - 1) >> self._unit_bits
        return (
            (units[:, None] + np.arange(width >> self._unit_bits)).ravel()
            if bits > self._unit_bits
            else units
        )
