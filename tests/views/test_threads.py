import numpy as np
import pytest

from gpumemlab import InputError, trace
from gpumemlab.views.picture import WIDTH
from gpumemlab.views.style import Style
from gpumemlab.views.threads import draw_trace
from gpumemlab.views.trace_explorer import explore_trace

pytestmark = pytest.mark.nvrtc

SOURCE = """__global__ void k(const int* in, int* out, int step) {
  __shared__ int tile[2048];
  int t = threadIdx.x, own[4] = {1, 2, 3, 4};
  tile[t * 32] = in[t * step];
  __syncthreads();
  out[t] = tile[t * 32] + own[t % 4];
}"""


def traced(step):
    return trace(SOURCE, 1, 40, (np.zeros(38, np.int32), np.zeros(40, np.int32), step))


def words(picture):
    return " ".join(label.text for label in picture.labels)


def test_the_first_picture_is_of_the_faulty_warp():
    picture = draw_trace(traced(1))
    assert [wire.style for wire in picture.wires if wire.style is not Style.UNUSED] == [Style.USED] * 6 + [
        Style.WRONG
    ] * 2
    assert "warp 1 of block 0" in words(picture) and "tile[t * 32] = in[t * step];" in words(picture)
    assert "thread 38 of block 0 reads 4 bytes at byte 152 of in" in picture.summary
    assert "live" not in words(picture)


@pytest.mark.parametrize("step", [0, 1, -1, 1000, 2**25])
def test_every_position_of_the_sliders_fits_the_page(step):
    run = traced(step)
    explorer, seen = explore_trace(run), ""
    for access in range(len(run.accesses)):
        for request in 0, 1:
            explorer.set(access=access, request=request)
            assert explorer.error == ""
            assert all(0 <= box.x <= box.x + box.width <= WIDTH for box in explorer.picture.boxes)
            seen += words(explorer.picture)
    assert all(
        text in seen for text in ("takes 32 wavefronts", "takes 8 wavefronts", "takes 4 sectors", "local")
    )


def test_nothing_to_draw():
    run = trace("__global__ void k() {}", 1, 1, ())
    assert "No thread touched" in draw_trace(run).summary
    with pytest.raises(InputError, match="no access 99"):
        draw_trace(traced(0), 99)
