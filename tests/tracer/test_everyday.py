"""Right kernels give NumPy's answer and no fault, whichever compiler wrote their PTX."""

import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from gpumemlab import tools, trace
from gpumemlab.gpu.probe import require_device
from gpumemlab.tracer.compile import with_clang, with_nvrtc

PATH = Path(__file__).with_name("everyday.cu")
SOURCE = PATH.read_text()
NAMES = re.findall(r"^KERNEL\((\w+)\)", SOURCE, re.MULTILINE)
PLAIN_NAMES = [name for name in NAMES if SOURCE.index(f"({name})") < SOURCE.index("__CUDACC_RTC__")]
IN = np.random.default_rng(1).integers(0, 100, 1000).astype(np.float32)


def over_groups(size, values, reduce):
    """For each thread, what `reduce` makes of its group."""
    return np.repeat(reduce(np.pad(values, (0, 24)).reshape(-1, size), axis=1), size)[:1000]


def library_functions():
    narrow = IN / np.float32(10) + np.float32(0.5)
    x = narrow.astype(float)
    single = np.sin((narrow * np.float32(1e6)).astype(float)) + x**1.5 + np.arctan2(x, 2) + np.tanh(x) + x % 3
    return single + 2 * np.exp(-x) + 2 * np.log(x) + np.cos(x * 1e12) + x**0.3 + np.cbrt(x)


def expected(name):
    whole, threads, large = IN.astype(int), np.arange(1000), IN > 97
    wide = (5 << 32) + whole * 0x02000000 + 0x90000000 - 0x1_40000000 + 0x3_80000000
    if name.startswith("sum_"):
        return [IN.sum()]
    if name.startswith("swap_pairs"):
        return IN[threads ^ 1]
    return {
        "largest_by_swapping": [IN.max()],
        "histogram": np.bincount(whole),
        "seen": np.bincount(whole) > 0,
        "sums_within_eights": IN.reshape(-1, 8).cumsum(axis=1).ravel() + over_groups(8, IN, np.sum),
        "votes": over_groups(256, large, np.sum)
        + 100 * over_groups(32, large, np.sum)
        + 10000 * over_groups(32, large, np.any)
        + 20000 * (threads < 992),
        "calls": np.where(threads % 2, -(whole % 7), np.array([0, 1, 1, 2, 3, 5, 8])[whole % 7]),
        "any_space_through_one_pointer": IN * 2,
        "wide_products": (wide >> 32 | 0xFFF0) * 128 + (wide % 2**32 >> 25),
        "library_functions": library_functions(),
        "halves": 5 * IN + 9,
        "peers": ((IN[:, None] == IN) & (threads[:, None] // 32 == threads // 32)).sum(axis=1)
        + 100 * over_groups(32, IN, np.max),
    }[name]


def check(name, out):
    right = np.asarray(expected(name), float)
    tolerance = 2e-5 if name == "library_functions" else 0
    np.testing.assert_allclose(out, np.pad(right, (0, 1000 - len(right))), rtol=0, atol=tolerance)


def check_traced(name, ptx):
    out = np.zeros(1000, np.float32)
    assert trace(ptx, 4, 256, (IN, out), name, shared_mem=1024).faults == []
    check(name, out)


@pytest.mark.nvrtc
@pytest.mark.parametrize("name", NAMES)
def test_from_nvrtc(name):
    check_traced(name, with_nvrtc(SOURCE).stdout)


@pytest.mark.needs("clang")
@pytest.mark.parametrize("name", PLAIN_NAMES)
def test_from_clang(name):
    check_traced(name, with_clang(SOURCE, tools.find("clang")).checked().stdout)


@cache
def unoptimised():
    return subprocess.run(
        ["nvcc", "-ptx", "-G", PATH, "-o", "-"], capture_output=True, text=True, check=True
    ).stdout


# With atomicCAS out of line, the tracer cannot see that the plain read before it is only a guess.
@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
@pytest.mark.parametrize("name", [name for name in PLAIN_NAMES if name != "largest_by_swapping"])
def test_from_a_debug_build_of_nvcc(name):
    check_traced(name, unoptimised())


@pytest.mark.gpu
@pytest.mark.card("the stand-in runs kernels with the tracer")
def test_a_card_gives_the_same_answers():
    cupy = require_device()
    if int(cupy.cuda.Device().compute_capability) < 80:
        pytest.skip("some of these kernels need compute capability 8.0")
    module = cupy.RawModule(code=SOURCE, options=("--std=c++17",))
    for name in NAMES:
        out = cupy.zeros(1000, np.float32)
        module.get_function(name)((4,), (256,), (cupy.asarray(IN), out), shared_mem=1024)
        check(name, out.get())
