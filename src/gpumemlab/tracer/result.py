"""What a trace found."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from gpumemlab.errors import InputError
from gpumemlab.ir.ptx_module import Line
from gpumemlab.models.arrays import allocation_of
from gpumemlab.tracer.geometry import WARP, Array, Geometry, Triple

FaultKind = Literal["out-of-bounds", "misaligned", "uninitialised", "race", "barrier", "trap"]


@dataclass(frozen=True)
class Extent:
    """Where an argument's allocation, or a variable, lies."""

    name: str
    start: int
    size: int


@dataclass(frozen=True)
class Request:
    """One warp's execution of a memory instruction."""

    threads: Array
    addresses: Array
    at_fault: Array

    @property
    def lanes(self) -> Array:
        return self.threads % WARP


class Sample(NamedTuple):
    """The requests of several warps, not yet taken apart."""

    threads: Array
    addresses: Array


@dataclass(eq=False)
class Access:
    """One memory instruction, with totals over the launch."""

    line: int
    space: str
    kind: str
    width: int
    text: str
    ptx_line: int
    requests: int = 0
    sectors: int = 0
    wavefronts: int = 0
    samples: list[Sample] = field(default_factory=list, repr=False)

    def first_requests(self) -> list[Request]:
        """Those that were kept for drawing, in the order that they ran."""
        return [
            Request(threads[rows], addresses[rows], np.zeros(len(rows), bool))
            for threads, addresses in self.samples
            for rows in np.split(np.arange(len(threads)), np.flatnonzero(np.diff(threads // WARP)) + 1)
        ]


@dataclass(frozen=True)
class Fault:
    """The first thread that went wrong in this way on this line."""

    kind: FaultKind
    line: int
    message: str
    thread: Triple
    block: Triple
    access: Access | None = field(default=None, repr=False)
    request: Request | None = field(default=None, repr=False, compare=False)

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


class Faults:
    """Keeps one fault of each kind for each line, deed and allocation, however often it is repeated."""

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        self.found: dict[tuple[FaultKind, int, str, Extent | None], Fault] = {}

    def add(
        self,
        kind: FaultKind,
        line: Line,
        thread: int,
        deed: str,
        detail: str = "",
        place: Extent | None = None,
        access: Access | None = None,
        request: Request | None = None,
    ) -> None:
        if (kind, line.number, deed, place) not in self.found:
            message = f"{line}: {self.geometry.name(thread)} {deed}{detail}"
            fault = Fault(kind, line.number, message, *self.geometry.place(thread), access, request)
            self.found[kind, line.number, deed, place] = fault


@dataclass(repr=False)
class Trace:
    name: str
    geometry: Geometry
    faults: list[Fault]
    accesses: list[Access]
    local_bytes: int
    printed: str
    extents: list[Extent]
    # For each allocation, by its addresses on the host: what finds the offsets that were touched.
    footprints: dict[range, Callable[[], Array]]
    ptx: str = ""
    source: str = ""  # the text that `line` counts in, where it is at hand
    label: str = "traced on the CPU"

    def touched(self, array: Array) -> Array:
        """The bytes that any thread read or wrote, as offsets into the allocation that owns `array`."""
        owner = allocation_of(array) if isinstance(array, np.ndarray) else None
        for span, offsets in self.footprints.items():
            if owner is not None and span.start <= owner.start and owner.stop <= span.stop:
                found = offsets() + (span.start - owner.start)
                return found[(found >= 0) & (found < len(owner))]
        raise InputError("touched() takes one of the arrays that the kernel was given")

    def __repr__(self) -> str:
        lines = [f"{self.name}: {len(self.faults) or 'no'} fault{'s' * (len(self.faults) > 1)}"]
        return "\n".join(lines + [f"  {fault}" for fault in self.faults])


def nearest(extents: Sequence[Extent], address: int) -> Extent | None:
    """What a pointer was most likely meant for: the tracer lays everything far apart."""

    def distance(extent: Extent) -> int:
        return max(extent.start - address, address - (extent.start + extent.size - 1), 0)

    best = min(extents, key=distance, default=None)
    return best if best and distance(best) < best.start // 2 and distance(best) < 2**39 else None
