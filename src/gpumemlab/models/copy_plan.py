"""Plans the copy of a strided view into a dense array, one improvement at a time.

A kernel moves words: 1, 2, 4, 8 or 16 bytes, aligned to their size. Word i of the output is found in the
source by splitting i into one index for each axis, and multiplying those by the strides.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import gcd

from gpumemlab.errors import InputError
from gpumemlab.models.checks import checked
from gpumemlab.models.copy_axes import Axis, count, merge, span_words, widen
from gpumemlab.models.copy_tiles import BURST, Tiling, choose_tiling
from gpumemlab.models.memref import MemRef
from gpumemlab.models.numbers import integer

STEPS = ("plain", "merged", "folded", "32-bit", "wide", "tiled")

THREADS = 256  # in a block
WIDEST = 16  # bytes in the widest load that every GPU has
MOST_BLOCKS = 2**31 - 1
OVERRUN = 2**14  # the last block counts past the end, by fewer words than this, before it checks


@dataclass(frozen=True, repr=False)
class CopyPlan:
    axes: tuple[Axis, ...]  # outermost first; strides count words
    word_bytes: int
    start: int  # the view's lowest byte, from the base pointer; the kernel is given this address
    folded: bool = False  # sizes and strides are constants in the source, not arguments
    index_bits: int = 64
    in_flight: int = 1  # words that a thread loads before it stores any, where there are no tiles
    tiling: Tiling | None = None
    # If set, threads move 16 bytes each and shift them into place. It is `start`'s distance from alignment.
    skew: int | None = None

    @property
    def words(self) -> int:
        return count(self.axes)

    @property
    def first(self) -> int:
        """Words from `start` to the first element, which is not the lowest if an axis runs backwards."""
        return sum((axis.size - 1) * -axis.stride for axis in self.axes if axis.stride < 0)

    @property
    def blocks(self) -> int:
        each = self.in_flight if self.skew is None else WIDEST
        return self.tiling.tiles if self.tiling else -(-self.words // (THREADS * each))

    def __repr__(self) -> str:
        sizes, strides = [axis.size for axis in self.axes], [axis.stride for axis in self.axes]
        share = f"{self.in_flight} per thread" if self.skew is None else f"{WIDEST} per thread, shifted"
        return (
            f"CopyPlan(sizes {sizes}, strides {strides}{' folded' * self.folded}, "
            f"{self.word_bytes}-byte words, {self.index_bits}-bit indices, "
            f"{self.tiling or share})"
        )


@checked(view=MemRef, address=integer, out_address=integer)
def plan_copy(view: MemRef, upto: str = "tiled", *, address: int = 0, out_address: int = 0) -> CopyPlan:
    """The plan with every step up to `upto`. Only the alignment of the two base addresses matters."""
    if upto not in STEPS:
        raise InputError(f"unknown step {upto!r}; choose from {', '.join(STEPS)}")
    if view.is_symbolic:
        raise InputError("a copy is planned for integer sizes and strides, not symbols")
    if view.count == 0:
        return CopyPlan((Axis(0, 1),), 1, 0)
    steps, start = STEPS[: STEPS.index(upto) + 1], view.span().start
    alignment = gcd(WIDEST, address + start, out_address)

    plan = _plain(view, start, alignment)
    if "merged" in steps:
        plan = replace(plan, axes=merge(plan.axes))
    if "folded" in steps:  # Dividing by a constant is a multiply and a shift.
        plan = replace(plan, folded=True)
    if "32-bit" in steps:  # A GPU builds each 64-bit operation from several 32-bit ones.
        plan = _narrow(plan)
    if "wide" in steps:
        plan = _wide(plan, alignment)
        plan = _narrow(_shifted(plan, address + start) if out_address % WIDEST == 0 else plan)
    if "tiled" in steps and plan.skew is None:
        plan = replace(plan, tiling=choose_tiling(plan.axes, plan.word_bytes, alignment))

    if plan.blocks > MOST_BLOCKS or span_words(plan.axes) * plan.word_bytes >= 2**63:
        raise InputError(f"a view of {view.count:,} elements with these strides is too large for one kernel")
    return plan


def _plain(view: MemRef, start: int, alignment: int) -> CopyPlan:
    """One word for each element. An element of odd size or address is an extra axis of smaller words."""
    word_bytes = gcd(view.element_bytes, alignment)
    parts = view.element_bytes // word_bytes
    axes = [Axis(size, stride * parts) for size, stride in zip(view.sizes, view.strides, strict=True)]
    return CopyPlan((*axes, Axis(parts, 1)) if parts > 1 else tuple(axes), word_bytes, start)


def _narrow(plan: CopyPlan) -> CopyPlan:
    """Unsigned sums may wrap on the way, so only the final indices need to fit."""
    margin = 0 if plan.skew is None else OVERRUN
    fits = max(plan.words + OVERRUN, span_words(plan.axes) + margin) <= 2**32
    return replace(plan, index_bits=32 if fits else 64)


def _wide(plan: CopyPlan, alignment: int) -> CopyPlan:
    """Memory answers late, so bandwidth is set by how many bytes each thread has asked for at once."""
    axes, factor = widen(plan.axes, alignment // plan.word_bytes)
    word_bytes = plan.word_bytes * factor
    return replace(plan, axes=axes, word_bytes=word_bytes, in_flight=4 if word_bytes >= 8 else 8)


def _shifted(plan: CopyPlan, lowest_address: int) -> CopyPlan:
    """A warp's 32 small words would straddle two sectors and use half of each, unless it moves more."""
    word_bytes, (*outer, row) = plan.word_bytes, plan.axes or [Axis(1, 1)]
    if word_bytes >= 4 or row.stride != 1 or row.size * word_bytes < BURST:
        return plan
    axes = (*(Axis(size, stride * word_bytes) for size, stride in outer), Axis(row.size * word_bytes, 1))
    return replace(plan, axes=axes, word_bytes=1, in_flight=1, skew=lowest_address % WIDEST)
