"""The stand-in fails what is wrong, and passes the same code once it is right."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gpumemlab.gpu.pinning import pinned
from gpumemlab.gpu.probe import require_device

pytestmark = pytest.mark.stand_in("on a card these faults would pass by luck, or ruin the context")

# Reverses and scales each block's 64 elements.
MIRROR = """
extern "C" __global__ void mirror(float* data, float factor, int count) {
  __shared__ float tile[64];
  int i = blockIdx.x * 64 + threadIdx.x;
  bool inside = i < count;
  tile[threadIdx.x] = inside ? data[i] : 0;
  __syncthreads();
  if (inside) data[i] = factor * tile[63 - threadIdx.x];
}
"""
COUNT, FACTOR = 100, np.float32(3)
EXPECTED = (3 * np.pad(np.arange(COUNT), (0, 28)).reshape(2, 64)[:, ::-1]).ravel()[:COUNT].tolist()


@pytest.fixture
def cupy():
    """Allocations are exact, and nothing that a test breaks outlasts it."""
    from stand_in_cuda.calls import context

    cupy = require_device()
    with cupy.cuda.using_allocator(None):
        yield cupy
    context.fault = None
    for start in [start for start, region in context.memory.regions.items() if region.registered]:
        context.memory.unregister(start)


@pytest.fixture
def data(cupy):
    return cupy.asarray(np.arange(COUNT, dtype=np.float32))


def mirror(data, source=MIRROR, factor=FACTOR, block=64):
    require_device().RawKernel(source, "mirror")((2,), (block,), (data, factor, np.int32(COUNT)))


def test_the_right_kernel_passes(data):
    mirror(data)
    assert data.tolist() == EXPECTED


@pytest.mark.parametrize(
    ("right", "wrong", "error"),
    [
        ("__syncthreads();", "", r"cudaErrorLaunchFailure: (?s:.*)mirror, line \d+: race"),
        ("__syncthreads();", "if (threadIdx.x % 2) __syncthreads();", r"line \d+: barrier"),
        ("i < count", "true", r"cudaErrorIllegalAddress: mirror, line \d+: out-of-bounds"),
        ("? data[i]", "? *(float*)((char*)data + 1)", "cudaErrorMisalignedAddress"),
    ],
    ids=["missing barrier", "divergent barrier", "missing edge test", "misaligned load"],
)
def test_a_broken_kernel_fails_its_launch(data, right, wrong, error):
    with pytest.raises(RuntimeError, match=error):
        mirror(data, MIRROR.replace(right, wrong))


@pytest.mark.parametrize("factor", [3.0, np.int32(3)])
def test_a_scalar_of_the_wrong_type_is_misread_as_on_a_card(data, factor):
    mirror(data, factor=factor)
    assert data.get().max() < 1e-30


def test_a_use_after_unpinning_fails_and_ruins_the_context(cupy):
    host = np.arange(COUNT, dtype=np.float32)
    with pinned(host) as pin:
        address = np.uint64(pin.device_view().data.ptr)
        mirror(address)
    assert host.tolist() == EXPECTED
    with pytest.raises(RuntimeError, match="cudaErrorIllegalAddress"):
        mirror(address)
    assert host.tolist() == EXPECTED
    with pytest.raises(RuntimeError, match="cudaErrorIllegalAddress"):
        cupy.cuda.runtime.deviceSynchronize()


def test_a_write_to_memory_that_is_registered_read_only_fails(cupy):
    host = np.arange(COUNT, dtype=np.float32)
    cupy.cuda.runtime.hostRegister(host.ctypes.data, host.nbytes, 0x08)
    with pytest.raises(RuntimeError, match="mirror, line"):
        mirror(np.uint64(host.ctypes.data))
    assert host.tolist() == list(range(COUNT))


def test_a_block_that_no_card_launches_is_refused(data):
    with pytest.raises(RuntimeError, match="cudaErrorInvalidValue: no card launches"):
        mirror(data, block=1025)


def test_registrations_follow_cuda_s_rules(cupy, data):
    runtime, host = cupy.cuda.runtime, np.zeros(COUNT, np.float32)
    with pinned(host[:50]):
        with pytest.raises(RuntimeError, match="AlreadyRegistered"):
            runtime.hostRegister(host[49:].ctypes.data, 8, 0)
        with pytest.raises(RuntimeError, match="NotRegistered"):
            runtime.hostUnregister(host[1:].ctypes.data)
        with pytest.raises(RuntimeError, match="runs off the end"):
            data.set(host)


def test_a_new_thread_has_no_context(cupy, data):
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(cupy.cuda.runtime.pointerGetAttributes, data.data.ptr).result().devicePointer == 0


def test_fresh_memory_is_not_zero(cupy):
    assert cupy.empty(10, np.int32).get().all()


def test_a_call_that_it_lacks_is_refused_by_name(cupy):
    with pytest.raises(RuntimeError, match="the stand-in has no cudaMallocManaged"):
        cupy.cuda.malloc_managed(10)
