"""The memory that a kernel can reach: what CUDA has allocated, and what has been registered with it."""

import ctypes
import mmap
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stand_in_cuda.status import Refused, Status

HOST, DEVICE = 1, 2  # cudaMemoryType
UNWRITTEN = 0xCD  # Fresh memory is not zero on a card, so nothing may come to rely on that.


@dataclass(frozen=True, eq=False)
class Region:
    data: np.ndarray  # its bytes
    on_host: range
    on_device: range
    type: int
    registered: bool = False
    writable: bool = True

    def offset(self, address):
        return address - (self.on_host if address in self.on_host else self.on_device).start


class Memory:
    def __init__(self):
        self.regions = {}  # by first host address
        # On Windows and WSL, registered memory has another address on the device. A test may set this.
        self.shift = 0

    def find(self, address):
        regions = list(self.regions.values())
        return next((each for each in regions if address in each.on_host or address in each.on_device), None)

    def allocate(self, size, type):
        # Each mapping has a spare page, so that an overrun never lands in the next allocation.
        data = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)[:size]
        data.fill(UNWRITTEN)
        span = range(data.ctypes.data, data.ctypes.data + size)
        self.regions[span.start] = Region(data, span, span, type)
        return span.start

    def free(self, address):
        region = self.regions.get(address)
        if region is None or region.registered:
            raise Refused(Status.cudaErrorInvalidValue, f"no allocation starts at {address:#x}")
        del self.regions[address]

    def register(self, address, size, read_only):
        span = range(address, address + size)
        if not address or not size:
            raise Refused(Status.cudaErrorInvalidValue, "there are no bytes to register")
        if any(overlap(span, each.on_host) for each in list(self.regions.values())):
            raise Refused(Status.cudaErrorHostMemoryAlreadyRegistered, "part of the range is page-locked")
        if not read_only and any(overlap(span, pages) for pages in _read_only_pages()):
            raise Refused(Status.cudaErrorInvalidValue, "read-only pages need cudaHostRegisterReadOnly")
        on_device = range(span.start + self.shift, span.stop + self.shift)
        self.regions[address] = Region(_bytes_at(address, size), span, on_device, HOST, True, not read_only)

    def unregister(self, address):
        region = self.regions.get(address)
        if region is None or not region.registered:
            raise Refused(Status.cudaErrorHostMemoryNotRegistered, f"no registration starts at {address:#x}")
        del self.regions[address]

    def bytes(self, address, size, *, pageable, writing):
        """One side of a transfer. `pageable` says whether it may be ordinary host memory."""
        region = self.find(address)
        if region is None:
            if pageable:
                return _bytes_at(address, size)
            raise Refused(Status.cudaErrorInvalidValue, f"the device cannot reach {address:#x}")
        start = region.offset(address)
        if start + size > region.data.size:
            raise Refused(Status.cudaErrorInvalidValue, "the transfer runs off the end of its memory")
        if writing and not region.writable:
            raise Refused(Status.cudaErrorInvalidValue, "the memory is registered read-only")
        return region.data[start : start + size]


def overlap(one, other):
    return one.start < other.stop and other.start < one.stop


def _bytes_at(address, size):
    return np.ctypeslib.as_array(ctypes.cast(address, ctypes.POINTER(ctypes.c_uint8)), (size,))


def _read_only_pages():
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        addresses, permissions, _ = line.split(maxsplit=2)
        if b"w" not in permissions:
            yield range(*(int(end, 16) for end in addresses.split(b"-")))
