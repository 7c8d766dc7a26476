"""Memref decomposition (D155247): views and accesses as arithmetic on a bare pointer."""

from collections.abc import Collection, Sequence, Set
from dataclasses import replace
from typing import Any

import sympy

from gpumemlab.errors import InputError
from gpumemlab.models.checks import checked, integers, wholes
from gpumemlab.models.memref import MemRef, linear_index
from gpumemlab.models.numbers import Number, is_negative


def _axes(axes: Collection[int], what: str) -> tuple[int, ...]:
    return integers(tuple(axes) if isinstance(axes, Set) else axes, what)


@checked(view=MemRef, offsets=wholes, sizes=wholes, steps=wholes, drop=_axes)
def subview(
    view: MemRef,
    offsets: Sequence[Number],
    sizes: Sequence[Number],
    steps: Sequence[Number] | None = None,
    drop: Collection[int] = (),
) -> MemRef:
    """A window on `view`. The size-1 axes in `drop` vanish, though they still move the offset."""
    steps = (1,) * view.rank if steps is None else steps
    _check_window(view, offsets, sizes, steps, drop)
    whole = window_on(view, offsets, sizes, steps)
    kept = [axis for axis in range(view.rank) if axis not in drop]
    return replace(
        whole,
        sizes=tuple(whole.sizes[axis] for axis in kept),
        strides=tuple(whole.strides[axis] for axis in kept),
    )


def window_on(
    view: MemRef, firsts: Sequence[Number], sizes: Sequence[Number], steps: Sequence[Number]
) -> MemRef:
    """The first indices go into the offset, and the steps multiply the strides."""
    strides = [step * stride for step, stride in zip(steps, view.strides, strict=True)]
    return MemRef(tuple(sizes), tuple(strides), view.index(*firsts), view.element_bytes)


@checked(view=MemRef, indices=wholes)
def decompose(view: MemRef, indices: Sequence[Number]) -> MemRef:
    """The rank-0 view that replaces `view[indices]` in a load or a store."""
    return MemRef((), (), view.index(*indices), view.element_bytes)


@checked(view=MemRef, indices=wholes)
def decompose_like_mlir19(view: MemRef, indices: Sequence[Number]) -> MemRef:
    """MLIR 19 gives that view a type which says "offset 0", and lowering to LLVM believes the type."""
    return replace(decompose(view, indices), offset=0)


@checked(view=MemRef, indices=wholes)
def linear_index_parts(view: MemRef, indices: Sequence[Number]) -> tuple[Any, dict[Any, Number]]:
    """The shape of `computeLinearIndex`: a formula, and the values that the caller will apply it to."""
    view.index(*indices)
    values = [view.offset, *(value for pair in zip(indices, view.strides, strict=True) for value in pair)]
    symbols = sympy.symbols(f"s:{len(values)}", integer=True)
    return linear_index(symbols[0], symbols[2::2], symbols[1::2]), dict(zip(symbols, values, strict=True))


def _check_window(
    view: MemRef,
    offsets: Sequence[Number],
    sizes: Sequence[Number],
    steps: Sequence[Number],
    drop: Collection[int],
) -> None:
    for name, values in (("offsets", offsets), ("sizes", sizes), ("steps", steps)):
        if len(values) != view.rank:
            raise InputError(
                f"a subview of a rank-{view.rank} view needs {view.rank} {name}, not {len(values)}"
            )
    for axis in drop:
        if axis not in range(view.rank) or sizes[axis] != 1:
            raise InputError(f"axis {axis} cannot be dropped: only an axis of size 1 can")
    for axis, (first, size, step, limit) in enumerate(zip(offsets, sizes, steps, view.sizes, strict=True)):
        if is_negative(size):
            raise InputError(f"axis {axis} has the negative size {size}")
        for index in (first, first + (size - 1) * step) if size != 0 else ():
            if is_negative(index) or is_negative(limit - 1 - index):
                raise InputError(f"the subview reaches index {index} on axis {axis}, whose size is {limit}")
