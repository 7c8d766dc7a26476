"""strided_copy(), on a card or on the stand-in. Most of the time goes to NVRTC, once for each view."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

from gpumemlab.errors import InputError
from gpumemlab.gpu import copy
from gpumemlab.gpu.copy import strided_copy
from gpumemlab.gpu.pinning import pinned
from gpumemlab.models.copy_plan import STEPS
from tests.gpu.copy_views import CORNERS, random_view

pytestmark = pytest.mark.gpu

GUARD = 256


@pytest.fixture
def cupy(cupy):
    """CuPy's pool rounds sizes up, which would hide an overrun from the sanitizer and from the tracer."""
    with cupy.cuda.using_allocator(None):
        yield cupy


def check(cupy, view, upto=STEPS[-1]):
    memory, dtype = view.memory(), f"V{view.itemsize}"
    source = cupy.asarray(np.concatenate([np.zeros(view.skew, np.uint8), memory]))
    array = cupy.ndarray(view.shape, dtype, source.data + (view.skew - view.span.start), view.strides)
    before, after = np.full(GUARD + view.out_skew, 0xA5, np.uint8), np.full(GUARD, 0xA5, np.uint8)
    expected = view.expected(memory)
    target = cupy.asarray(np.concatenate([before, ~expected, after]))
    out = cupy.ndarray(view.shape, dtype, target.data + before.size)
    assert strided_copy(array, out, upto=upto) is out
    assert np.array_equal(target.get(), np.concatenate([before, expected, after])), view


def test_corner_views(cupy):
    for view in CORNERS:
        check(cupy, view)


@pytest.mark.parametrize("first", range(0, 140, 35))
def test_random_views(cupy, first):
    for seed in range(first, first + 35):
        check(cupy, random_view(seed))


@pytest.mark.parametrize("upto", STEPS[:-1])
def test_earlier_steps(cupy, upto):
    for seed in range(14):
        check(cupy, random_view(seed), upto)


@pytest.mark.parametrize(
    "dtype",
    ["M8[ns]", "m8[s]", "S5", "U3", "V7", "g", "G", [("day", "M8[D]"), ("name", "S3"), ("at", "f4", 2)]],
    ids=str,
)
def test_dtypes_that_cupy_cannot_compute_with(dtype):
    dtype = np.dtype(dtype)
    host = np.random.default_rng(0).integers(0, 256, (6, 10 * dtype.itemsize), np.uint8).view(dtype)
    with pinned(host) as pin:
        view = pin.device_view()
        copied = strided_copy(view.T)
        assert copied.dtype == view.dtype
        assert copied.get().tobytes() == host.view(f"V{dtype.itemsize}").T.tobytes()
        assert strided_copy(view[:0]).shape == (0, 10)


def test_out_is_allocated_and_the_current_stream_used(cupy):
    with cupy.cuda.Stream(non_blocking=True):
        copied = strided_copy(cupy.arange(6000).reshape(60, 100).T)
        assert copied.flags.c_contiguous
        assert np.array_equal(copied.get(), np.arange(6000).reshape(60, 100).T)


def test_a_kernel_is_reused_until_the_alignment_changes(cupy):
    memory, compiled = cupy.zeros(2048, np.float32), []
    copy._prepare.cache_clear()
    for start in (0, 4, 1024, 1):
        strided_copy(memory[start : start + 64])
        compiled.append(copy._prepare.cache_info().misses)
    assert compiled == [1, 1, 1, 2]


def test_an_empty_view_needs_no_kernel(cupy):
    copy._prepare.cache_clear()
    assert strided_copy(cupy.empty((3, 0))).shape == (3, 0)
    assert copy._prepare.cache_info().misses == 0


def floats_at(cupy, memory, byte):
    return cupy.ndarray((4,), np.float32, memory.data + byte)


@pytest.mark.parametrize(
    ("make_out", "message"),
    [
        (lambda cupy, memory: memory[:5], "shape"),
        (lambda cupy, memory: memory[:4].view(np.int32), "must be float32"),
        (lambda cupy, memory: memory[:8:2], "dense"),
        (lambda cupy, memory: floats_at(cupy, memory, 47), "overlaps"),
        (lambda cupy, memory: floats_at(cupy, memory, 17), "overlaps"),
        (lambda cupy, memory: np.zeros(4, np.float32), r"not numpy\.ndarray"),
    ],
)
def test_a_wrong_out_is_refused_and_left_alone(cupy, make_out, message):
    memory = cupy.asarray(np.arange(20, dtype=np.float32))
    with pytest.raises(InputError, match=message):
        strided_copy(memory[11:7:-1], make_out(cupy, memory))
    assert memory.tolist() == list(range(20))


@pytest.mark.parametrize("byte", [16, 48])
def test_out_may_touch_either_end_of_the_view(cupy, byte):
    memory = cupy.asarray(np.arange(20, dtype=np.float32))
    assert strided_copy(memory[11:7:-1], floats_at(cupy, memory, byte)).tolist() == [11, 10, 9, 8]


def test_the_copy_stays_on_the_view_s_device(cupy, second_device):
    with second_device:
        elsewhere = cupy.zeros(4)
    assert strided_copy(elsewhere).device == second_device
    with pytest.raises(InputError, match="out on 1"):
        strided_copy(cupy.zeros(4), elsewhere)


def test_a_host_array_is_refused():
    with pytest.raises(InputError, match=r"not numpy\.ndarray"):
        strided_copy(np.zeros(4))


too_large = pytest.mark.card("the tracer would take hours")


@pytest.mark.parametrize(
    "edge",
    [
        pytest.param(131, id="small"),
        pytest.param(46_349, id="past 2^31", marks=too_large),
        pytest.param(65_539, id="past 2^32", marks=too_large),
    ],
)
def test_huge_views(cupy, edge):
    """Each byte is a hash of its index, so the device can check the whole result, and NumPy some rows."""
    if cupy.cuda.runtime.memGetInfo()[0] < 2.2 * edge**2:
        pytest.skip("the card has too little free memory")
    hashed = "(unsigned char)(({}) * 0x9E3779B97F4A7C15ULL >> 56)".format
    fill = cupy.ElementwiseKernel("", "uint8 x", f"x = {hashed('i')}", "fill")
    compare = cupy.ElementwiseKernel(
        "uint8 x, int64 n, int64 first, int64 down, int64 across",
        "raw int32 wrong",
        f"if (x != {hashed('first + i / n * down + i % n * across')}) atomicOr(&wrong[0], 1)",
        "compare",
    )
    source, out = cupy.empty((edge, edge), np.uint8), cupy.empty((edge, edge), np.uint8)
    fill(source)
    for view, first, down, across in [(source.T, 0, 1, edge), (source[::-1], edge**2 - edge, -edge, 1)]:
        wrong = cupy.zeros(1, np.int32)
        compare(strided_copy(view, out), edge, first, down, across, wrong)
        assert wrong.item() == 0
        for row in (0, edge // 2, edge - 1):
            indices = (first + row * down + np.arange(edge) * across).astype(np.uint64)
            assert np.array_equal(out[row].get(), indices * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(56))


@pytest.mark.card("compute-sanitizer attaches to the real driver")
@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="compute-sanitizer is not installed")
@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck"])
def test_under_compute_sanitizer(tool):
    """The tests above have left these kernels in CuPy's cache."""
    sanitizer = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "9", "--report-api-errors", "no"]
    tests = [f"{__file__}::test_corner_views", f"{__file__}::test_random_views[0]"]
    command = [*sanitizer, sys.executable, "-m", "pytest", "-q", *tests]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "2 passed" in result.stdout
