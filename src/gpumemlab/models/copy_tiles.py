"""Tiles, for views whose fastest axis in the source is not the fastest in the output.

Neighbouring threads should touch neighbouring words, and no one order does that on both sides. So a block
reads a tile along x, the source's fast direction, and writes it along y, the output's.
"""

from dataclasses import dataclass
from math import gcd

from gpumemlab.models.copy_axes import Axis, count, span_words
from gpumemlab.models.memref import dense_strides
from gpumemlab.models.numbers import round_up

BURST = 64  # bytes that device memory delivers at once
BANK = 4  # bytes in one bank of shared memory
NEARBY = 512  # bytes; a shuffle within so few is absorbed by the cache
WARP = 32
SMALLEST = 512  # words; a smaller tile leaves most of a block idle


@dataclass(frozen=True)
class Group:
    """Axes that count as one index, with their strides on each side of the copy."""

    source: tuple[Axis, ...]
    out: tuple[Axis, ...]

    @property
    def size(self) -> int:
        return count(self.source)


@dataclass(frozen=True)
class Tiling:
    x: Group
    y: Group
    batch: Group  # all other axes
    width: int  # of a tile, in words along x
    height: int  # along y
    pitch: int  # words between the tile's rows in shared memory
    pack: int  # small words travel to and from device memory this many at a time

    @property
    def across(self) -> int:
        return -(-self.x.size // self.width)

    @property
    def down(self) -> int:
        return -(-self.y.size // self.height)

    @property
    def tiles(self) -> int:
        return self.across * self.down * self.batch.size

    def __str__(self) -> str:
        return f"{self.height}x{self.width} tiles" + f" in packs of {self.pack}" * (self.pack > 1)


def choose_tiling(axes: tuple[Axis, ...], word_bytes: int, alignment: int) -> Tiling | None:
    """None where reading in the output's order is already good. `axes` must be merged."""
    groups = _group(axes, word_bytes)
    if groups is None:
        return None
    x, y, batch = groups
    pack = _pack(x, y, batch, max(min(BANK, alignment) // word_bytes, 1))
    edge = 32 if word_bytes >= 8 else 128 if pack == 4 else 64
    # Where one side is short, the other grows to keep the tile's area.
    width = min(x.size, _longest(edge, min(y.size, edge)))
    height = min(y.size, _longest(edge, width))
    if width * height < SMALLEST:
        return None
    # Threads that read down a column meet different banks if rows lie an odd number of banks apart.
    unit = max(BANK // (word_bytes * pack), 1)
    banks = round_up(width, unit) // unit | 1
    if height // pack < WARP and width >= 2 * WARP:
        # A warp then reads several short columns at once, so each row needs banks for all of them.
        banks = round_up(banks, WARP) + -(-WARP // (height // pack))
    pitch = banks * unit
    return Tiling(x, y, batch, width, height, pitch, pack)


def _group(axes: tuple[Axis, ...], word_bytes: int) -> tuple[Group, Group, Group] | None:
    """A short axis is joined by the next fastest, until the group can keep whole warps busy."""
    last = len(axes) - 1
    by_speed = sorted((n for n in range(last) if axes[n].stride), key=lambda n: abs(axes[n].stride))
    if not by_speed or (abs(axes[last].stride) <= 1 and axes[last].size * word_bytes >= BURST):
        return None
    x, y = by_speed[:1], [last]
    if span_words(axes[x[0] :]) * word_bytes <= NEARBY:
        return None
    while count([axes[n] for n in y]) < 2 * WARP and y[0] - 1 not in x:
        y.insert(0, y[0] - 1)
    if abs(axes[x[0]].stride) >= max(abs(axes[n].stride) for n in y):
        return None
    for n in by_speed[1:]:
        # An axis that is slower than y's would only pull a warp's loads apart.
        is_near = abs(axes[n].stride) < abs(axes[last].stride)
        if count([axes[n] for n in x]) < 2 * WARP and n not in y and is_near:
            x.insert(0, n)
    batch = [n for n in range(last) if n not in x + y]
    dense = dense_strides([axis.size for axis in axes])

    def group(members: list[int]) -> Group:
        return Group(tuple(axes[n] for n in members), tuple(Axis(axes[n].size, dense[n]) for n in members))

    return group(x), group(y), group(batch)


def _pack(x: Group, y: Group, batch: Group, limit: int) -> int:
    """A pack must be contiguous and aligned, both where it is read and where it is written."""
    *others, fastest = *batch.source, *y.source, *x.source
    return gcd(limit, fastest.size, y.size, *(axis.stride for axis in others)) if fastest.stride == 1 else 1


def _longest(edge: int, other_side: int) -> int:
    return max(edge * edge // other_side // WARP * WARP, edge)
