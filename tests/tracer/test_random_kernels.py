"""Random kernels, traced, against the same source run on the host and on a card.

GPUMEMLAB_KERNELS sets how many.
"""

import ctypes
import os

import numpy as np
import pytest

from gpumemlab import tools, trace
from gpumemlab.gpu.probe import require_device
from gpumemlab.tracer.compile import with_clang, with_nvrtc
from tests.tracer.host import build, needs_compiler
from tests.tracer.random_kernels import BLOCKS, RandomKernel

KERNELS = [RandomKernel(seed) for seed in range(int(os.environ.get("GPUMEMLAB_KERNELS", "12")))]
COMPILERS = [
    pytest.param(with_nvrtc, id="nvrtc", marks=pytest.mark.nvrtc),
    pytest.param(
        lambda source: with_clang(source, tools.find("clang")), id="clang", marks=pytest.mark.needs("clang")
    ),
]


def traced(kernel, compiler):
    arrays = kernel.arrays()
    assert trace(compiler(kernel.cuda).checked().stdout, BLOCKS, kernel.threads, arrays).faults == [], (
        kernel.seed
    )
    return arrays


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return build("".join(kernel.for_host for kernel in KERNELS), tmp_path_factory.mktemp("host"), "-O0")


@needs_compiler
@pytest.mark.parametrize("compiler", COMPILERS)
def test_against_the_host(host, compiler):
    wrong = []
    for kernel in KERNELS:
        expected = kernel.arrays()
        host[f"random_{kernel.seed}"](*(ctypes.c_void_p(each.ctypes.data) for each in expected))
        assert len(np.unique(expected[1])) > 50
        wrong += [kernel.seed] * (not all(map(np.array_equal, traced(kernel, compiler), expected)))
    assert wrong == []


@pytest.mark.gpu
@pytest.mark.card("the stand-in runs kernels with the tracer")
@pytest.mark.parametrize("seed", range(30))
def test_against_a_card(seed):
    cupy, kernel = require_device(), RandomKernel(seed)
    on_card = tuple(map(cupy.asarray, kernel.arrays()))
    cupy.cuda.runtime.deviceSetLimit(cupy.cuda.runtime.cudaLimitStackSize, 8192)  # for the recursion
    cupy.RawKernel(kernel.cuda, f"random_{seed}", ("--std=c++17",))((BLOCKS,), (kernel.threads,), on_card)
    for array, expected in zip(traced(kernel, with_nvrtc), on_card, strict=True):
        assert np.array_equal(array, expected.get())
