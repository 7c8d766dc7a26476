"""CUDA's calls, under their own names. The annotations are the C types, which bridge.py reads.

A call that returns nothing has succeeded. Trailing arguments that make no difference here are left out.
"""

import ctypes
import threading
from ctypes import POINTER, c_char_p, c_float, c_int, c_size_t, c_uint
from itertools import count
from pathlib import Path
from time import perf_counter

import numpy as np

from stand_in_cuda import kernels
from stand_in_cuda.memory import DEVICE, HOST, Memory
from stand_in_cuda.status import Refused, Status

NAME = b"Stand-in on a CPU"
VERSION, MAJOR, MINOR = 13_000, 9, 0
DEVICES = 2  # They share one memory.
# Cells and benchmarks size their work by these two, so they are small. Allocation is not limited.
TOTAL_BYTES, MULTIPROCESSORS = 4 << 20, 1
ATTRIBUTES = {  # cudaDeviceAttr; any other is 0
    1: kernels.MOST_THREADS,
    8: 48 << 10,  # shared memory for a block
    10: 32,  # threads in a warp
    16: MULTIPROCESSORS,
    75: MAJOR,
    76: MINOR,
}
REGISTER_READ_ONLY = 0x08
HOST_TO_DEVICE, DEVICE_TO_HOST, DEVICE_TO_DEVICE = 1, 2, 3  # cudaMemcpyKind
MAX_THREADS_PER_BLOCK, LOCAL_SIZE_BYTES = 0, 3  # CUfunction_attribute

Address = Handle = c_size_t


class Context:
    def __init__(self):
        self.memory = Memory()
        self.fault = None  # the status and the reason, once a kernel has gone wrong
        self.objects = {}  # modules, functions and events, by handle
        self.handles = count(0x100)  # The lowest numbers are CUDA's default streams.

    def keep(self, value):
        handle = next(self.handles)
        self.objects[handle] = value
        return handle


class Thread(threading.local):
    device = 0
    bound = False  # whether it has a current context
    reason = ctypes.create_string_buffer(b"no reason is known")  # for its last error


context, thread = Context(), Thread()


def _enter():
    """A runtime call that needs a context binds one."""
    thread.bound = True
    _enter_driver()


def _enter_driver():
    """A driver call does not."""
    if not thread.bound:
        raise Refused(Status.cudaErrorDeviceUninitialized, "this thread has no context")
    if context.fault:
        raise Refused(*context.fault)


# Errors

_NAMES = {status: ctypes.create_string_buffer(status.name.encode()) for status in Status}


def cudaGetErrorName(status: c_int):
    return ctypes.addressof(_NAMES[status])


def cudaGetErrorString():
    return ctypes.addressof(thread.reason)


def cuGetErrorName(status: c_int, out: POINTER(Address)):
    out[0] = cudaGetErrorName(status)


def cuGetErrorString(status: c_int, out: POINTER(Address)):
    out[0] = cudaGetErrorString()


def cudaGetLastError():
    return context.fault and context.fault[0]


# Devices


def cudaDriverGetVersion(out: POINTER(c_int)):
    out[0] = VERSION


cudaRuntimeGetVersion = cudaDriverGetVersion


def cudaGetDeviceCount(out: POINTER(c_int)):
    out[0] = DEVICES


def cudaGetDevice(out: POINTER(c_int)):
    out[0] = thread.device


def cudaSetDevice(device: c_int):
    if device not in range(DEVICES):
        raise Refused(Status.cudaErrorInvalidDevice, f"there is no device {device}")
    thread.device, thread.bound = device, True


def cudaGetDeviceProperties(
    name: Address,
    total_bytes: POINTER(c_size_t),
    major: POINTER(c_int),
    minor: POINTER(c_int),
    multiprocessors: POINTER(c_int),
):
    """forward.c passes the struct's fields one by one."""
    ctypes.memmove(name, NAME, len(NAME))
    total_bytes[0], major[0], minor[0], multiprocessors[0] = TOTAL_BYTES, MAJOR, MINOR, MULTIPROCESSORS


def cudaDeviceGetAttribute(out: POINTER(c_int), attribute: c_int):
    out[0] = ATTRIBUTES.get(attribute, 0)


def cudaMemGetInfo(free: POINTER(c_size_t), total: POINTER(c_size_t)):
    _enter()
    free[0] = total[0] = TOTAL_BYTES


# Memory


class PointerAttributes(ctypes.Structure):
    _fields_ = (("type", c_int), ("device", c_int), ("on_device", Address), ("on_host", Address))


def cudaMalloc(out: POINTER(Address), size: c_size_t):
    _enter()
    out[0] = context.memory.allocate(size, DEVICE) if size else 0


def cudaHostAlloc(out: POINTER(Address), size: c_size_t):
    _enter()
    out[0] = context.memory.allocate(size, HOST) if size else 0


def cudaFree(address: Address):
    _enter()
    if address:
        context.memory.free(address)


cudaFreeHost = cudaFree


def cudaHostRegister(address: Address, size: c_size_t, flags: c_uint):
    _enter()
    context.memory.register(address, size, read_only=bool(flags & REGISTER_READ_ONLY))


def cudaHostUnregister(address: Address):
    _enter()
    context.memory.unregister(address)


def cudaPointerGetAttributes(out: POINTER(PointerAttributes), address: Address):
    """This call binds no context, and without one it finds no device address."""
    region = context.memory.find(address)
    if region is None:
        out[0] = PointerAttributes(device=-2)
        return
    offset = region.offset(address)
    on_device = region.on_device[offset] if thread.bound else 0
    out[0] = PointerAttributes(
        region.type, 0, on_device, region.on_host[offset] if region.type == HOST else 0
    )


def cudaMemcpy(target: Address, source: Address, size: c_size_t, kind: c_int):
    _enter()
    if not size:
        return
    memory = context.memory
    old = memory.bytes(target, size, pageable=kind not in (HOST_TO_DEVICE, DEVICE_TO_DEVICE), writing=True)
    new = memory.bytes(source, size, pageable=kind not in (DEVICE_TO_HOST, DEVICE_TO_DEVICE), writing=False)
    if np.may_share_memory(old, new):
        raise Refused(Status.cudaErrorInvalidValue, "a copy between overlapping bytes is undefined")
    old[:] = new


def cudaMemset(target: Address, value: c_int, size: c_size_t):
    _enter()
    if size:
        context.memory.bytes(target, size, pageable=False, writing=True).fill(value % 256)


cudaMemcpyAsync, cudaMemsetAsync = cudaMemcpy, cudaMemset


# Streams and events. All work is done at once, so there is never anything to wait for.


def cudaDeviceSynchronize():
    _enter()


cudaStreamSynchronize = cudaStreamQuery = cudaStreamWaitEvent = cudaDeviceSynchronize
cudaEventSynchronize = cudaEventQuery = cudaDeviceSynchronize


def cudaStreamCreate(out: POINTER(Handle)):
    _enter()
    out[0] = context.keep(None)


cudaStreamCreateWithFlags = cudaStreamCreateWithPriority = cudaEventCreateWithFlags = cudaStreamCreate


def cudaStreamDestroy(handle: Handle):
    del context.objects[handle]


cudaEventDestroy = cuModuleUnload = cudaStreamDestroy


def cudaStreamIsCapturing(stream: Handle, out: POINTER(c_int)):
    out[0] = False


def cudaEventRecord(event: Handle):
    _enter()
    context.objects[event] = perf_counter()


def cudaEventElapsedTime(milliseconds: POINTER(c_float), start: Handle, stop: Handle):
    _enter()
    milliseconds[0] = 1000 * (context.objects[stop] - context.objects[start])


# Kernels


def cuModuleLoadData(out: POINTER(Handle), ptx: c_char_p):
    _enter_driver()
    out[0] = context.keep(kernels.load(ptx.decode()))


def cuModuleLoad(out: POINTER(Handle), path: c_char_p):
    cuModuleLoadData(out, Path(path.decode()).read_bytes())


def cuModuleGetFunction(out: POINTER(Handle), module: Handle, name: c_char_p):
    out[0] = context.keep(kernels.Function(context.objects[module], name.decode()))


def cuFuncGetAttribute(out: POINTER(c_int), attribute: c_int, function: Handle):
    local_bytes = context.objects[function].kernel.local_bytes
    known = {MAX_THREADS_PER_BLOCK: kernels.MOST_THREADS, LOCAL_SIZE_BYTES: local_bytes}
    if attribute not in known:
        raise Refused(Status.cudaErrorNotSupported, f"PTX does not settle a kernel's attribute {attribute}")
    out[0] = known[attribute]


def cuLaunchKernel(
    function: Handle,
    grid_x: c_uint,
    grid_y: c_uint,
    grid_z: c_uint,
    block_x: c_uint,
    block_y: c_uint,
    block_z: c_uint,
    shared_mem: c_uint,
    stream: Handle,
    arguments: POINTER(Address),
):
    _enter_driver()
    grid, block = (grid_x, grid_y, grid_z), (block_x, block_y, block_z)
    context.objects[function].launch(
        grid, block, shared_mem, arguments, list(context.memory.regions.values())
    )
