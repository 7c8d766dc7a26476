"""Loads PTX, and launches its kernels with the tracer."""

import ctypes
from math import prod

from gpumemlab.errors import InputError
from gpumemlab.ir.ptx_module import parse_module
from gpumemlab.tracer.launch import Kernel
from gpumemlab.tracer.regions import Allocation
from stand_in_cuda.memory import DEVICE
from stand_in_cuda.status import Faulted, Refused, Status

MOST_THREADS = 1024
LARGEST_GRID, LARGEST_BLOCK = (2**31 - 1, 65_535, 65_535), (1024, 1024, 64)
STATUS_OF_FAULT = {
    "out-of-bounds": Status.cudaErrorIllegalAddress,
    "misaligned": Status.cudaErrorMisalignedAddress,
}


def load(ptx):
    try:
        return parse_module(ptx)
    except InputError as error:
        raise Refused(Status.cudaErrorInvalidPtx, str(error)) from None


class Function:
    def __init__(self, module, name):
        if name not in module.functions:
            raise Refused(Status.cudaErrorSymbolNotFound, f"the module has no kernel named {name}")
        self.name, self.parameters = name, module.functions[name].parameters
        try:
            self.kernel = Kernel(module, name)
        except InputError as error:
            raise Refused(Status.cudaErrorInvalidPtx, f"{name}: {error}") from None

    def launch(self, grid, block, shared_mem, arguments, regions):
        """A card would let a race pass, and report a bad address only later. Here either fails the launch."""
        limits = zip(grid + block, LARGEST_GRID + LARGEST_BLOCK, strict=True)
        if prod(block) > MOST_THREADS or not all(0 < size <= limit for size, limit in limits):
            raise Refused(Status.cudaErrorInvalidValue, f"no card launches {grid} blocks of {block} threads")
        # As in CUDA, the kernel alone says how many bytes each argument has.
        values = [ctypes.string_at(arguments[n], each.size) for n, each in enumerate(self.parameters)]
        try:
            run = self.kernel.launch(grid, block, values, list(map(_allocation, regions)), shared_mem)
        except InputError as error:
            raise Faulted(Status.cudaErrorLaunchFailure, f"{self.name}: {error}") from None
        if run.faults:
            status = STATUS_OF_FAULT.get(run.faults[0].kind, Status.cudaErrorLaunchFailure)
            lines = (f"{self.name}, line {each.line}: {each.kind}: {each.message}" for each in run.faults)
            raise Faulted(status, "\n".join(lines))


def _allocation(region):
    name = f"{'device' if region.type == DEVICE else 'host'} memory at {region.on_device.start:#x}"
    return Allocation(name, region.on_device.start, region.data, region.writable)
