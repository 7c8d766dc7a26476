"""A strided view of memory: what MLIR calls a memref and NumPy calls an array."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from math import prod
from typing import Any

from gpumemlab.errors import InputError
from gpumemlab.models.checks import expect, sequence, wholes
from gpumemlab.models.numbers import Number, equal, is_negative, whole


def dense_strides(sizes: Sequence[Number]) -> tuple[Number, ...]:
    """Row-major strides: one step along an axis skips everything to its right."""
    return tuple(prod(sizes[axis + 1 :]) for axis in range(len(sizes)))


def linear_index(offset: Number, strides: Sequence[Number], indices: Sequence[Number]) -> Number:
    """Where an element lives, in elements from the base pointer."""
    return offset + sum(index * stride for index, stride in zip(indices, strides, strict=True))


@dataclass(frozen=True)
class MemRef:
    """Strides and the offset count elements, as in MLIR. Any number but `element_bytes` may be a symbol."""

    sizes: tuple[Number, ...]
    strides: tuple[Number, ...]
    offset: Number = 0
    element_bytes: int = 4

    def __post_init__(self) -> None:
        for field, one in (("sizes", "a size"), ("strides", "a stride")):
            values = sequence(getattr(self, field), field)
            object.__setattr__(self, field, tuple(whole(value, one) for value in values))
        object.__setattr__(self, "offset", whole(self.offset, "the offset"))
        object.__setattr__(self, "element_bytes", whole(self.element_bytes, "element_bytes"))
        if len(self.sizes) != len(self.strides):
            raise InputError(
                f"sizes and strides must have the same length, not {len(self.sizes)} and {len(self.strides)}"
            )
        for axis, size in enumerate(self.sizes):
            if is_negative(size):
                raise InputError(f"axis {axis} has the negative size {size}")
        if not isinstance(self.element_bytes, int) or self.element_bytes < 1:
            raise InputError(f"element_bytes must be a positive integer, not {self.element_bytes}")

    @classmethod
    def dense(cls, sizes: Sequence[Number], element_bytes: int = 4) -> MemRef:
        sizes = wholes(sizes, "sizes")
        return cls(sizes, dense_strides(sizes), 0, element_bytes)

    @classmethod
    def parse(cls, text: str) -> MemRef:
        """Read MLIR's spelling of a memref type. Each `?` becomes a symbol."""
        expect(text, str, "the type")
        # The reader is built on the models, so it cannot be imported with them.
        return cls(*import_module("gpumemlab.ir.memref_text").read_memref(text))

    @classmethod
    def from_array(cls, array: Any) -> MemRef:
        """Describe an array or a tensor. The offset counts from the allocation that owns its memory."""
        from gpumemlab.models.arrays import describe

        return cls(*describe(array))

    @property
    def rank(self) -> int:
        return len(self.sizes)

    @property
    def count(self) -> Number:
        return prod(self.sizes)

    @property
    def is_symbolic(self) -> bool:
        return not all(isinstance(value, int) for value in (*self.sizes, *self.strides, self.offset))

    @property
    def is_dense(self) -> bool:
        """Row-major with no gaps. Nothing steps along a size-1 axis, so its stride does not matter."""
        axes = zip(self.sizes, self.strides, dense_strides(self.sizes), strict=True)
        return 0 in self.sizes or all(size == 1 or equal(stride, dense) for size, stride, dense in axes)

    def index(self, *indices: Number) -> Number:
        """Where an element lives, in elements from the base pointer."""
        if len(indices) != self.rank:
            raise InputError(f"a rank-{self.rank} view takes {self.rank} indices, not {len(indices)}")
        return linear_index(self.offset, self.strides, [whole(index, "an index") for index in indices])

    def span(self) -> range:
        """The bytes this view can touch, counted from the base pointer."""
        if self.is_symbolic:
            raise InputError("span() needs integers; for a view with symbols, use bounds()")
        return byte_span(self)

    def bounds(self) -> tuple[Any, Any]:
        """The two ends of `span()` as SymPy expressions. Both are 0 where the view is empty."""
        from sympy import Eq, Max, Min, Or, Piecewise

        axes = list(zip(self.sizes, self.strides, strict=True))
        lowest = self.offset + sum((size - 1) * Min(stride, 0) for size, stride in axes)
        highest = self.offset + sum((size - 1) * Max(stride, 0) for size, stride in axes)
        empty = Or(*(Eq(size, 0) for size in self.sizes))
        start, stop = (
            Piecewise((0, empty), (end * self.element_bytes, True)) for end in (lowest, highest + 1)
        )
        return start, stop


def byte_span(view: MemRef) -> range:
    """From the lowest byte that the view can touch to just past the highest."""
    if 0 in view.sizes:
        return range(0)
    reaches = [(size - 1) * stride for size, stride in zip(view.sizes, view.strides, strict=True)]
    lowest = view.offset + sum(min(reach, 0) for reach in reaches)
    highest = view.offset + sum(max(reach, 0) for reach in reaches)
    return range(lowest * view.element_bytes, (highest + 1) * view.element_bytes)
