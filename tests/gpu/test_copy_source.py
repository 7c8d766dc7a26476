"""The generated CUDA, compiled by NVRTC and traced."""

import mmap
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.copy_counts import count, views_to_count
from gpumemlab.gpu.copy_source import KERNEL_NAME, arguments, copy_source
from gpumemlab.gpu.nvrtc import compile_source
from gpumemlab.ir.ptx_module import parse_module
from gpumemlab.models.copy_plan import STEPS, THREADS
from gpumemlab.tracer.compile import to_ptx
from gpumemlab.tracer.launch import Kernel
from gpumemlab.tracer.regions import Allocation
from tests.gpu.copy_views import CORNERS, HUGE, View, random_view

pytestmark = pytest.mark.nvrtc

CASES = [
    *((random_view(seed), step) for seed in range(21) for step in STEPS[:-1]),
    *((view, "tiled") for view in [*map(random_view, range(210)), *CORNERS]),
]
UNRESERVED = mmap.MAP_PRIVATE | getattr(mmap, "MAP_NORESERVE", 0x4000)
HUGE_CASES = [(view, step) for view in HUGE for step in ("plain", "32-bit", "tiled")]


def variant(plan):
    """Plans with the same variant differ only in their constants."""
    tiling = plan.tiling
    shape = tiling and (tiling.pack, tiling.x.size % tiling.width > 0, tiling.y.size % tiling.height > 0)
    return (
        plan.word_bytes,
        plan.index_bits,
        plan.in_flight,
        plan.folded or len(plan.axes),
        shape,
        plan.skew is None,
    )


def test_the_cases_reach_every_kind_of_kernel():
    plans = [view.plan(step) for view, step in CASES + HUGE_CASES]
    for tiled in (False, True):
        some = [plan for plan in plans if bool(plan.tiling) == tiled]
        assert {plan.word_bytes for plan in some} == {1, 2, 4, 8, 16}
        assert {plan.index_bits for plan in some} == {32, 64}
        assert any(plan.first for plan in some)
    assert {plan.tiling.pack for plan in plans if plan.tiling} == {1, 2, 4}
    assert {plan.index_bits for plan in plans if plan.skew is not None} == {32, 64}
    assert {view.itemsize for view, _ in CASES} == set(range(1, 17))
    assert any(view.nbytes == 0 for view, _ in CASES)


def launch(view, plan, source, memory, out, blocks=None):
    """Each allocation has exactly the bytes that the copy may touch."""
    allocations = [
        Allocation("source", 2**48 + view.skew, memory),
        Allocation("out", 2**49 + view.out_skew, out),
    ]
    values = [*(each.address for each in allocations), *arguments(plan).values()]
    kernel = Kernel(parse_module(to_ptx(source).stdout), KERNEL_NAME)
    parameters = [np.int64(value).tobytes() for value in values]
    return kernel.launch((plan.blocks, 1, 1), (THREADS, 1, 1), parameters, allocations, blocks=blocks)


def test_kernels_agree_with_numpy():
    for view, step in CASES:
        if view.nbytes:
            plan, memory = view.plan(step), view.memory()
            out = ~view.expected(memory)
            assert launch(view, plan, copy_source(plan), memory, out).faults == [], (view, plan)
            assert np.array_equal(out, view.expected(memory)), (view, plan)


def sampled_blocks_are_right(view, plan):
    """Only the pages that are touched take up memory."""
    memory, out = (
        np.frombuffer(mmap.mmap(-1, size, UNRESERVED), np.uint8) for size in (len(view.span), view.nbytes)
    )
    blocks = sorted({(plan.blocks - 1) * n // 8 for n in range(9)})
    run = launch(view, plan, copy_source(plan), memory, out, blocks)
    written = run.touched(out)
    indices = np.unravel_index(written, (*view.shape, view.itemsize))
    origins = np.dot((*view.strides, 1), indices) - view.span.start
    memory[origins] = np.random.default_rng(0).integers(1, 256, len(origins))
    launch(view, plan, copy_source(plan), memory, out, blocks)
    reaches_both_ends = (written.min(), written.max()) == (0, view.nbytes - 1)
    return reaches_both_ends and not run.faults and np.array_equal(out[written], memory[origins])


def test_indices_past_31_and_32_bits():
    for view, step in HUGE_CASES:
        assert sampled_blocks_are_right(view, view.plan(step)), (view, step)


def test_a_narrow_index_is_caught():
    far = View((2, 999), (2**32 + 1, 1), 1)
    assert not sampled_blocks_are_right(far, replace(far.plan("32-bit"), index_bits=32))


@pytest.mark.parametrize(
    ("right", "wrong", "fault"),
    [
        ("if (!inside(slot, x, y)) continue;", "", "out-of-bounds"),
        ("out + to)", "out + to + 1)", "misaligned"),
        ("out + to)", "out + to + 4)", "out-of-bounds"),
        ("top + y;", "top;", "race"),
        ("__syncthreads();", "", "race"),
        ("__syncthreads();", "if (threadIdx.x) __syncthreads();", "barrier"),
    ],
)
def test_a_broken_kernel_is_caught(right, wrong, fault):
    view = CORNERS[0]
    source, out = copy_source(view.plan()).replace(right, wrong), np.zeros(view.nbytes, np.uint8)
    assert fault in {each.kind for each in launch(view, view.plan(), source, view.memory(), out).faults}


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_plans_waste_few_sectors_and_meet_few_conflicts(dtype):
    views = views_to_count(dtype, elements=2**18, images=2)
    views["NCHW to NHWC"] = views["NHWC to NCHW"].copy().transpose(0, 2, 3, 1)
    for title, view in views.items():
        counted = count(view)
        assert 1 <= counted.loaded / counted.least_loaded <= 1.25, title
        assert 1 <= counted.stored / counted.least_stored <= 1.25, title
        assert counted.conflict <= 2, title


def test_every_variant_compiles_with_no_warning_and_no_local_memory():
    plans = [view.plan(step) for view, step in CASES + HUGE_CASES if view.nbytes]
    for plan in {variant(plan): plan for plan in plans}.values():
        compiled = compile_source(copy_source(plan), "sm_90")
        assert "warning" not in compiled.log, plan
        assert compiled.stack_frames == {KERNEL_NAME: 0}, plan


def test_folding_moves_the_descriptor_into_the_source():
    view = View((37, 41), (4, 4 * 53), 4)
    assert "long long stride1" in copy_source(view.plan("merged"))
    assert "53" not in copy_source(view.plan("merged"))
    assert "stride1" not in copy_source(view.plan("folded"))
    assert "i % Index(41) * Index(53)" in copy_source(view.plan("folded"))
