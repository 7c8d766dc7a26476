"""Page-locks a host array in place, for fast transfers and for kernels that read it where it lies."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from math import gcd
from typing import Any

import numpy as np

from gpumemlab.errors import InputError
from gpumemlab.gpu.pinning_registry import Hold, Lease, PinningFailed, Registry
from gpumemlab.gpu.probe import require_device
from gpumemlab.models.foreign_arrays import host_array

# cudaHostRegister's flags, which CuPy does not name.
PORTABLE, MAPPED, READ_ONLY = 0x01, 0x02, 0x08


class CudaDriver:
    def register(self, span: range, read_only: bool) -> None:
        flags = PORTABLE | MAPPED | (READ_ONLY if read_only else 0)
        require_device().cuda.runtime.hostRegister(span.start, len(span), flags)

    def unregister(self, start: int) -> None:
        require_device().cuda.runtime.hostUnregister(start)

    def device_address(self, address: int) -> int | None:
        runtime = require_device().cuda.runtime
        runtime.setDevice(runtime.getDevice())  # A new thread has no context, and so no device addresses.
        found = runtime.pointerGetAttributes(address)
        locked = found.type in (runtime.memoryTypeHost, runtime.memoryTypeManaged)
        return int(found.devicePointer) if locked and found.devicePointer else None

    def current_device(self) -> int:
        return int(require_device().cuda.runtime.getDevice())

    def synchronize(self, device: int) -> None:
        require_device().cuda.Device(device).synchronize()


_registry = Registry(CudaDriver())


class Pinned:
    """What `with pinned(array)` yields."""

    def __init__(self, array: np.ndarray[Any, Any]) -> None:
        self.array = array
        span = range(*np.lib.array_utils.byte_bounds(array)) if array.nbytes else range(0)
        self._hold = Hold(span, array.flags.writeable, array)
        self._lease: Lease | None = None  # made with the first device view, and shared by them all
        self._ended = False

    def __repr__(self) -> str:
        return f"<{'no longer ' * self._ended}pinned: {self.nbytes:,} bytes>"

    @property
    def nbytes(self) -> int:
        """From the view's lowest byte to its highest, gaps included."""
        return len(self._hold.span)

    def device_view(self) -> Any:
        """A CuPy array over the same host memory, with no copy. The memory stays pinned while it lives."""
        if self._ended:
            raise PinningFailed("device_view() works only inside the `with pinned(...)` block")
        cupy, array, span = require_device(), self.array, self._hold.span
        dtype = _device_dtype(array)
        if not span:
            nothing = cupy.cuda.UnownedMemory(0, 0, None, cupy.cuda.runtime.getDevice())
            return cupy.ndarray(array.shape, dtype, cupy.cuda.MemoryPointer(nothing, 0), array.strides)
        lease = self._lease = self._lease or _registry.lease(self._hold)
        memory = _mapped_memory_type()(_registry.device_address(self._hold), len(span), lease)
        return cupy.ndarray(array.shape, dtype, memory.at(array.ctypes.data - span.start), array.strides)


@contextmanager
def pinned(array: Any) -> Iterator[Pinned]:
    """Page-lock the bytes that `array` spans. Leaving the block waits for the device, then unlocks them.

    A device view that outlives the block keeps them locked until it, and every slice of it, is gone.
    """
    array = host_array(array)
    require_device()
    pin = Pinned(array)
    try:
        if pin.nbytes:
            _registry.acquire(pin._hold)
        yield pin
    finally:
        pin._ended = True
        try:
            if pin.nbytes:
                _registry.release(pin._hold)
        finally:
            pin._lease = None


@cache
def _mapped_memory_type() -> Any:
    """Made on first use, since its base class is CuPy's."""
    cuda = require_device().cuda

    class MappedMemory(cuda.UnownedMemory):  # type: ignore[misc, name-defined]
        """Pinned bytes, as the device sees them.

        Before `v += w`, CuPy copies `w` if the two overlap, but it compares their bounds only if their memory
        objects start at one address. Any two host arrays may overlap, whoever owns them. So CuPy's compiled
        code is told that all of these objects start at ORIGIN, while `ptr` gives Python the true start.
        """

        ORIGIN = 1  # CuPy allows no offset from 0
        ptr = 0  # hides the base class's field

        def __init__(self, start: int, size: int, lease: Lease) -> None:
            super().__init__(self.ORIGIN, size, lease, cuda.runtime.getDevice())
            self.ptr = start

        def at(self, offset: int) -> Any:
            return cuda.MemoryPointer(self, self.ptr + offset - self.ORIGIN)

    return MappedMemory


def _device_dtype(array: np.ndarray[Any, Any]) -> np.dtype[Any]:
    """Elements that CuPy would misread, or fault on, become opaque bytes that it can only copy."""
    dtype: np.dtype[Any] = array.dtype
    if dtype.hasobject:
        raise InputError("a GPU cannot read an array of Python objects")
    steps = (stride for size, stride in zip(array.shape, array.strides, strict=True) if size > 1)
    aligned = array.size == 0 or gcd(array.ctypes.data, *steps) % _alignment(dtype) == 0
    return dtype if aligned and dtype.isnative else np.dtype((np.void, dtype.itemsize))


def _alignment(dtype: np.dtype[Any]) -> int:
    """NumPy asks nothing of a record, and only half of what a GPU asks of a complex number."""
    if dtype.names:
        return max(_alignment(dtype[name].base) for name in dtype.names)
    return dtype.itemsize if dtype.kind == "c" else dtype.alignment
