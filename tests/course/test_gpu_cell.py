"""What a %%gpu cell leaves on a device."""

import pytest

from gpumemlab.course.gpu_cell import compile_cell, run_cell
from gpumemlab.gpu.probe import require_device

CELL = """
import cupy

def outer(array):
    def inner():
        return array.size / 0
    inner()

outer(cupy.empty(1 << 16))
"""


@pytest.mark.gpu
def test_an_error_inside_a_function_keeps_no_device_memory():
    pool = (cupy := require_device()).cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc), pytest.raises(ZeroDivisionError) as kept:
        run_cell(compile_cell(CELL, "test"), {}, print)
    assert kept.traceback[-1].name == "inner"
    assert (pool.used_bytes(), pool.total_bytes()) == (0, 8 << 16)
