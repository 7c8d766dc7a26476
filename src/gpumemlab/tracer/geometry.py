"""How threads are numbered.

Each block is padded to whole warps, so a thread's number shifted right by 5 is its warp's. A launch is run
in waves of whole blocks, and within a wave threads are numbered from 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from gpumemlab.models.numbers import round_up

WARP = 32
Array = np.ndarray[Any, Any]
Triple = tuple[int, int, int]


def coordinates(number: Any, sizes: Triple) -> tuple[Any, Any, Any]:
    return number % sizes[0], number // sizes[0] % sizes[1], number // (sizes[0] * sizes[1])


def spell(place: Triple, sizes: Triple) -> str:
    """As "5" or "(5, 1)", without the axes that the launch does not use."""
    used = 3 if sizes[2] > 1 else 2 if sizes[1] > 1 else 1
    return str(place[:used] if used > 1 else place[0])


@dataclass(frozen=True)
class Geometry:
    grid: Triple
    block: Triple
    blocks: Sequence[int]  # those that are run

    @cached_property
    def slots(self) -> int:
        """Thread numbers in each block."""
        return round_up(prod(self.block), WARP)

    def place(self, thread: int) -> tuple[Triple, Triple]:
        """Its threadIdx and blockIdx."""
        block, slot = divmod(int(thread), self.slots)
        return coordinates(slot, self.block), coordinates(self.blocks[block], self.grid)

    def name(self, thread: int) -> str:
        inner, outer = self.place(thread)
        return f"thread {spell(inner, self.block)} of block {spell(outer, self.grid)}"


@dataclass(frozen=True)
class Wave:
    geometry: Geometry
    first_block: int
    blocks: int

    @cached_property
    def slots(self) -> int:
        return self.geometry.slots

    @cached_property
    def size(self) -> int:
        return self.blocks * self.slots

    @cached_property
    def first_thread(self) -> int:
        return self.first_block * self.slots

    @cached_property
    def slot(self) -> Array:
        return np.tile(np.arange(self.slots), self.blocks)

    @cached_property
    def block(self) -> Array:
        return np.repeat(np.arange(self.blocks), self.slots)

    @cached_property
    def block_in_grid(self) -> Array:
        numbers = self.geometry.blocks[self.first_block : self.first_block + self.blocks]
        return np.repeat(np.array(numbers), self.slots)

    def flags(self, ids: Array) -> Array:
        """True for each of these threads."""
        flags = np.zeros(self.size, bool)
        flags[ids] = True
        return flags


def lane_masks(flags: Array) -> Array:
    """For each warp, one bit for each lane."""
    return np.packbits(flags, bitorder="little").view(np.uint32)


def lanes_of(masks: Array) -> Array:
    """For each mask, a row of 32 flags."""
    as_bytes = np.ascontiguousarray(masks, np.uint32).view(np.uint8)
    return np.unpackbits(as_bytes, bitorder="little").reshape(-1, WARP).view(bool)
