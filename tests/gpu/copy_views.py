"""Seeded random views, described in bytes so that they can be laid over host or device memory."""

import random
from dataclasses import dataclass
from math import prod

import numpy as np

from gpumemlab.gpu.copy import memref_of
from gpumemlab.models.copy_plan import plan_copy


@dataclass(frozen=True)
class View:
    shape: tuple
    strides: tuple
    itemsize: int
    skew: int = 0  # of its lowest byte from a 16-byte boundary
    out_skew: int = 0

    @classmethod
    def of(cls, array, **skews):
        return cls(array.shape, array.strides, array.itemsize, **skews)

    @property
    def span(self):
        return memref_of(self.shape, self.strides, self.itemsize).span()

    @property
    def nbytes(self):
        return prod(self.shape) * self.itemsize

    def memory(self):
        """Random bytes for exactly the span."""
        return np.random.default_rng(len(self.span)).integers(0, 256, len(self.span), np.uint8)

    def expected(self, memory):
        """NumPy's answer, as bytes. NumPy also checks that the view stays inside `memory`."""
        if self.nbytes == 0:
            return np.empty(0, np.uint8)
        array = np.ndarray(self.shape, f"V{self.itemsize}", memory, -self.span.start, self.strides)
        return np.frombuffer(array.tobytes(), np.uint8)

    def plan(self, upto="tiled"):
        view = memref_of(self.shape, self.strides, self.itemsize)
        return plan_copy(view, upto, address=self.skew - self.span.start, out_address=self.out_skew)


def random_view(seed):
    rng = random.Random(seed)
    rank = seed % 7
    itemsize = rng.choice([1, 1, 2, 4, 4, 8, 16, rng.randint(1, 16), rng.randint(1, 16)])
    tidy = rng.random() < 0.4  # round sizes and no gaps, which wide words and packs need
    choices = [2, 4, 8, 16, 64, 132, 256] if tidy else [1, 2, 3, 5, 12, 31, 64, 65, 130, 700]
    shape = [rng.choice(choices) for _ in range(rank)]
    while prod(shape) * itemsize > 100_000:
        axis = rng.randrange(rank)
        shape[axis] = max(shape[axis] // 2, 1)
    order = list(range(rank))[::-1]
    if rng.random() < 0.7:
        rng.shuffle(order)
    strides, extent = [0] * rank, itemsize + (0 if tidy else rng.choice([0, 0, 0, 1, 4]))
    for axis in order:
        step = rng.choice([1] * 6 + [-1] if tidy else [1, 1, 1, 1, -1, -1, 2, -2, 0])
        strides[axis] = extent * step
        extent *= shape[axis] * abs(step) + (0 if tidy else rng.choice([0, 0, 1])) or 1
    if rank and rng.random() < 0.04:
        shape[rng.randrange(rank)] = 0
    skews = [rng.choice([0] * 8 + [1, 2, 4, 8]) for _ in range(2)]
    return View(tuple(shape), tuple(strides), itemsize, *skews)


def _permuted(shape, itemsize, *order):
    return View.of(np.empty(shape, f"V{itemsize}").transpose(order or None))


CORNERS = [
    *(_permuted((132, 260), itemsize) for itemsize in (1, 2, 3, 4, 8, 12, 16)),  # ragged tiles
    *(_permuted((128, 256), itemsize) for itemsize in (1, 2, 4, 16)),  # exact tiles
    *(
        _permuted(shape, size)
        for shape in [(4100, 3), (3, 4100), (4, 4100), (4100, 2)]
        for size in (1, 4, 16)
    ),
    _permuted((6, 5, 4, 7, 3, 8), 4),
    _permuted((20, 9, 12, 68), 1, 3, 1, 0, 2),
    View((68, 72), (1, -68), 1),
    View((68, 72), (-1, 68), 1),
    View((68, 72), (1, 68), 1, skew=2),
    View((68, 72), (1, 68), 1, out_skew=1),
    View((3, 68, 72), (4897, 1, 68), 1),
    View((40, 50), (4, 4), 4),  # a sliding window
    # Rows that are shifted into place: short and long, backwards, overlapping, and ending on every byte.
    *(View((19, 64 + n), (131, 1), 1, skew=n) for n in (0, 1, 7, 15)),
    View((3, 1031), (-2070, 2), 2, skew=6),
    View((4, 5, 97), (0, 3, 1), 1, skew=9),
    View((5000,), (1,), 1, skew=3),
    _permuted((5, 40, 24, 3), 1, 0, 3, 1, 2),
]

# Too large to allocate in a test. Each has more than 2^31 elements, or reaches further than that.
HUGE = [
    View((2**31 + 5,), (-1,), 1),
    View((2**32 - 2**14,), (-1,), 1),
    View((2**32 - 1,), (-1,), 1),
    View((2**32 + 5,), (-1,), 1),
    View((50_001, 50_003), (1, 50_001), 1),
    View((50_001, 50_003), (-4, -200_004), 4),
    View((70_000, 70_004), (1, 70_000), 1),
    View((70_001, 70_001), (0, 1), 1),
    View((2, 999), (-(2**32) + 999, 1), 1),
    View((2, 999), (-(2**32) + 998, 1), 1),
    View((3, 2**31), (2**33 + 16, 4), 4),
    View((2, 999), (2**32 - 1000, 1), 1, skew=5),
    View((5, 70, 70), (2**33, 8, 560), 8),
]
