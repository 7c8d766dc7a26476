"""Host registration (D108684): which bytes and pages a view needs locked, and which MLIR's runtime locks."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from operator import mul

from gpumemlab.errors import InputError
from gpumemlab.models.checks import checked, wholes
from gpumemlab.models.memref import MemRef
from gpumemlab.models.numbers import Number, integer
from gpumemlab.models.types import ArrayType, IntType, PointerType, StructType

PAGE_BYTES = 4096
DESCRIPTOR_FIELDS = ("allocated", "aligned", "offset", "sizes", "strides")


@checked(rank=integer)
def descriptor_type(rank: int) -> StructType:
    """The struct that stands for a memref at run time. At rank 0 it has no arrays at all."""
    if rank < 0:
        raise InputError(f"the rank {rank} is negative")
    per_axis = (ArrayType(rank, IntType(64)),) * 2 if rank else ()
    return StructType((PointerType(), PointerType(), IntType(64), *per_axis))


@checked(sizes=wholes)
def strides_before_review(sizes: Sequence[Number]) -> tuple[Number, ...]:
    """Multiply up from the right, take the grand total off the front, and end on 1."""
    products = [*accumulate(reversed(sizes), mul)][::-1]
    assert products, "front() of an empty list"  # LLVM's container makes this check, not its caller
    return (*products[1:], 1)


@checked(sizes=wholes)
def strides_after_review(sizes: Sequence[Number]) -> tuple[Number, ...]:
    """Walk from the right with one running product."""
    strides: list[Number] = []
    running: Number = 1
    for size in reversed(sizes):
        strides.insert(0, running)
        running *= size
    return tuple(strides)


@checked(span=range, page_bytes=integer)
def pages(span: range, page_bytes: int = PAGE_BYTES) -> range:
    """The numbers of the pages that hold these bytes, for a base pointer at the start of page 0."""
    if page_bytes < 1:
        raise InputError(f"a page must hold at least one byte, not {page_bytes}")
    return range(span.start // page_bytes, (span.stop - 1) // page_bytes + 1) if span else range(0)


@dataclass(frozen=True)
class UpstreamRegistration:
    registered: range | None  # None at rank 0, where the size comes from beyond the descriptor
    assert_fires: bool

    def __str__(self) -> str:
        if self.registered is None:
            return "reads past the descriptor"
        return f"bytes [{self.registered.start}, {self.registered.stop})"


@checked(view=MemRef)
def upstream_registration(view: MemRef) -> UpstreamRegistration:
    """What mgpuMemHostRegisterMemRef does, faults included. The right answer is `view.span()`."""
    if view.is_symbolic:
        raise InputError("registration needs a view with no symbols")
    if view.rank == 0:
        return UpstreamRegistration(None, assert_fires=False)
    dense = strides_after_review(view.sizes)
    start = view.offset * view.element_bytes
    nbytes = view.sizes[0] * dense[0] * view.element_bytes
    return UpstreamRegistration(range(start, start + nbytes), assert_fires=view.strides != dense)


def outside(span: range, cover: range) -> list[range]:
    """The parts of `span` that `cover` leaves out."""
    if not cover:
        return [span] if span else []
    ends = range(span.start, min(span.stop, cover.start)), range(max(span.start, cover.stop), span.stop)
    return [part for part in ends if part]
