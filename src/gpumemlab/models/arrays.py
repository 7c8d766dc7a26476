"""Reads the shape of an array or a tensor in MLIR's units."""

from contextlib import suppress
from typing import Any

import numpy as np

from gpumemlab.errors import InputError
from gpumemlab.models.foreign_arrays import Elements, elements_of


def describe(array: Any) -> tuple[tuple[int, ...], tuple[int, ...], int, int]:
    """Sizes, strides, offset and element bytes."""
    if isinstance(array, np.ndarray):
        offset_bytes = array.ctypes.data - allocation_of(array).start
    elif hasattr(getattr(array, "data", None), "mem"):  # CuPy
        offset_bytes = array.data.ptr - array.data.mem.ptr
    else:
        found = elements_of(array)
        if isinstance(found, np.ndarray):
            return describe(found)
        array, offset_bytes = found, _offset_bytes(array, found)
    element_bytes = array.dtype.itemsize
    if element_bytes == 0:
        raise InputError(f"elements of dtype {array.dtype} have no bytes")

    def in_elements(nbytes: int, what: str) -> int:
        if nbytes % element_bytes:
            raise InputError(f"{what} is {nbytes} bytes, not a multiple of the element size {element_bytes}")
        return int(nbytes // element_bytes)

    empty = 0 in array.shape
    # NumPy leaves any number in a stride that is never stepped along.
    strides = tuple(
        in_elements(step, f"the stride of axis {axis}") if size > 1 and not empty else step // element_bytes
        for axis, (size, step) in enumerate(zip(array.shape, array.strides, strict=True))
    )
    return tuple(array.shape), strides, in_elements(offset_bytes, "the offset"), element_bytes


def _offset_bytes(source: Any, found: Elements) -> int:
    """No protocol says where the allocation starts. PyTorch does; else the lowest element stands for it."""
    if hasattr(source, "storage_offset"):
        return int(source.storage_offset()) * found.dtype.itemsize
    reaches = [(size - 1) * stride for size, stride in zip(found.shape, found.strides, strict=True)]
    return 0 if 0 in found.shape else -sum(min(reach, 0) for reach in reaches)


def allocation_of(array: np.ndarray[Any, Any]) -> range:
    """The addresses of the memory that owns the array."""
    owner: Any = array
    # as_strided and frombuffer put a non-array between a view and its owner.
    while (
        parent := owner.obj if isinstance(owner, memoryview) else getattr(owner, "base", None)
    ) is not None:
        owner = parent
        array = owner if isinstance(owner, np.ndarray) else array
    if not isinstance(owner, np.ndarray):
        # Of foreign memory with no buffer, the outermost array is all that is known.
        with suppress(TypeError, BufferError):
            array = np.frombuffer(owner, np.uint8)
    return range(*np.lib.array_utils.byte_bounds(array))
