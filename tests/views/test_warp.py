import numpy as np
import pytest

from gpumemlab import MemRef, trace
from gpumemlab.views.explorers import explore_copy
from gpumemlab.views.warp import draw_copy

TRANSPOSE = """
extern "C" __global__ void transpose(const float *in, float *out) {
  __shared__ float tile[SIDE][SIDE + PADDING];
  int x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = in[y * 64 + x];
  __syncthreads();
  out[y * 64 + x] = tile[x][y];
}"""


@pytest.mark.parametrize(
    ("changes", "costs"),
    [
        ({"view": "dense"}, "load: 4 sectors; store: 4 sectors"),
        ({"view": "transposed"}, "load: 32 sectors; store: 4 sectors"),
        ({"view": "from column 1"}, "load: 5 sectors; store: 4 sectors"),
        ({"view": "every other column", "element_bytes": 1}, "load: 2 sectors; store: 1 sector"),
        ({"view": "broadcast"}, "load: 1 sector; store: 4 sectors"),
    ],
)
def test_sectors_of_a_copy_with_no_tile(changes, costs):
    explorer = explore_copy()
    explorer.set(tile=0, **changes)
    assert explorer.picture.summary == costs


@pytest.mark.nvrtc
@pytest.mark.parametrize(("side", "padding"), [(32, 0), (32, 1), (32, 2), (16, 0), (8, 1)])
def test_the_picture_agrees_with_a_traced_kernel(side, padding):
    source = TRANSPOSE.replace("SIDE", str(side)).replace("PADDING", str(padding))
    run = trace(source, (1,), (side, side), (np.ones((64, 64), "f4"), np.zeros((64, 64), "f4")))
    load, write, read, store = ((each.sectors or each.wavefronts) // each.requests for each in run.accesses)
    write, read = (f"{turns}-way" if turns > 1 else "no" for turns in (write, read))
    assert draw_copy(MemRef((64, 64), (1, 64)), side, padding).summary == (
        f"load: {load} sectors; write to the tile: {write} bank conflict; "
        f"read from the tile: {read} bank conflict; store: {store} sectors"
    )
