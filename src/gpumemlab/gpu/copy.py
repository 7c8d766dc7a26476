"""Copies any CuPy view into a dense array, with a kernel written for its shape."""

from collections.abc import Sequence
from functools import lru_cache
from math import gcd
from typing import Any, NamedTuple

import numpy as np

from gpumemlab.errors import InputError
from gpumemlab.gpu.copy_source import KERNEL_NAME, arguments, copy_source
from gpumemlab.gpu.probe import require_device
from gpumemlab.models.copy_plan import THREADS, WIDEST, plan_copy
from gpumemlab.models.memref import MemRef


class _Launch(NamedTuple):
    kernel: Any
    blocks: int
    span: range  # bytes, from the view's first element
    arguments: tuple[np.int64, ...]


def strided_copy(view: Any, out: Any = None, *, upto: str = "tiled") -> Any:
    """The elements of `view` in row-major order, queued on the current stream of its device."""
    cupy = require_device()
    if not isinstance(view, cupy.ndarray):
        raise InputError(f"strided_copy() takes a CuPy array, not {_kind(view)}")
    with cupy.cuda.Device(view.data.device_id):
        if out is None:
            # cupy.empty refuses dtypes that CuPy cannot compute with, such as dates and strings.
            out = cupy.ndarray(view.shape, view.dtype, cupy.cuda.alloc(view.nbytes))
        elif not isinstance(out, cupy.ndarray):
            raise InputError(f"out must be a CuPy array, not {_kind(out)}")
        else:
            _check_out(view, out)
        if out.nbytes == 0:
            return out
        source, target = view.data.ptr, out.data.ptr
        launch = _prepare(view.shape, view.strides, view.itemsize, source % WIDEST, target % WIDEST, upto)
        if source + launch.span.start < target + out.nbytes and target < source + launch.span.stop:
            raise InputError("out overlaps the bytes that the view spans")
        lowest = view.data + launch.span.start
        launch.kernel((launch.blocks,), (THREADS,), (lowest, out.data, *launch.arguments))
    return out


def memref_of(shape: Sequence[int], byte_strides: Sequence[int], itemsize: int) -> MemRef:
    """A field of a record may have strides that are no multiple of its size. It is then cut into parts."""
    part = gcd(itemsize, *byte_strides)
    strides = tuple(stride // part for stride in byte_strides)
    if part == itemsize:
        return MemRef(tuple(shape), strides, 0, part)
    return MemRef((*shape, itemsize // part), (*strides, 1), 0, part)


@lru_cache(maxsize=256)
def _prepare(
    shape: tuple[int, ...], strides: tuple[int, ...], itemsize: int, address: int, out_address: int, upto: str
) -> _Launch:
    view = memref_of(shape, strides, itemsize)
    plan = plan_copy(view, upto, address=address, out_address=out_address)
    kernel = require_device().RawKernel(copy_source(plan), KERNEL_NAME, options=("--std=c++17",))
    return _Launch(kernel, plan.blocks, view.span(), tuple(map(np.int64, arguments(plan).values())))


def _check_out(view: Any, out: Any) -> None:
    if out.shape != view.shape or out.dtype != view.dtype:
        raise InputError(f"out must be {view.dtype} of shape {view.shape}, not {out.dtype} of {out.shape}")
    if not out.flags.c_contiguous:
        raise InputError("out must be dense and row-major")
    if out.data.device_id != view.data.device_id:
        raise InputError(f"the view is on device {view.data.device_id}, and out on {out.data.device_id}")


def _kind(value: object) -> str:
    return f"{type(value).__module__}.{type(value).__name__}"
