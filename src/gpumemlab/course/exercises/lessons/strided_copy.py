"""Lesson 7: sectors and banks, and copies that waste neither."""

from functools import partial

import numpy as np

from gpumemlab.course.exercises.predict import Predict
from gpumemlab.course.exercises.repair import Repair, quoted
from gpumemlab.course.exercises.repairs import copy_kernels
from gpumemlab.course.exercises.tracing import PTX_HEADER
from gpumemlab.tracer import Trace, trace
from gpumemlab.views.threads import draw_trace

_COMPILER = "a CUDA compiler, NVRTC or clang"
_PROBE = f"""{PTX_HEADER}
.visible .entry probe(.param .u64 in) {{
  .shared .align 4 .b8 tile[{32 * 36 * 4}];
  .reg .u32 %lane, %cell;
  .reg .u64 %from;
  .reg .f32 %value;
  mov.u32       %lane, %tid.x;
  ld.param.u64  %from, [in];
  mad.wide.u32  %from, %lane, 12, %from;
  ld.global.f32 %value, [%from+24];
  mov.u32       %cell, tile;
  mad.lo.u32    %cell, %lane, 144, %cell;
  st.shared.f32 [%cell], %value;
  ret;
}}
"""


def _probe() -> Trace:
    return trace(_PROBE, (1,), (32,), (np.zeros(128, np.float32),))


PREDICT = Predict(
    number="7.1",
    title="count for one warp",
    task="""
        The 32 threads of one warp run this, with `t` from 0 to 31. `in` points to `float`s, and starts at the
        start of a sector.

        ```c
        __shared__ float tile[32][36];
        tile[t][0] = in[3 * t + 6];
        ```

        Give a tuple of two numbers: the **sectors** that the load touches, and the **wavefronts** that the
        store takes.
    """,
    name="sectors_and_wavefronts",
    parts=("the sectors", "the wavefronts"),
    model=lambda: (_probe().accesses[0].sectors, _probe().accesses[1].wavefronts),
    mistakes={
        (
            12,
            4,
        ): "The start forgotten. The first thread reads at byte 24, so the rest reach one sector further.",
        (32, 4): "A sector for each thread. Threads that want the same sector share it.",
        (4, 4): "Only the useful bytes counted. A sector is fetched whole, gaps included.",
        (13, 8): "Banks for wavefronts. What counts is how many different words the busiest bank must serve.",
        (13, 1): "Any padding taken to be enough. Which bank does thread 8 use?",
        (13, 32): "Rows taken to start in one bank. That needs a width that is a multiple of 32.",
    },
    hints=(
        "Find the first and the last byte loaded. Can a step of 12 bytes skip a sector of 32?",
        "`tile[t][0]` is word `36 * t`, and word `w` is in bank `w % 32`. How many threads use bank 0?",
    ),
    explanation="""
        The loads run from byte 24 to byte 399, which is sectors 0 to 12, with none skipped. Word `36 * t` is
        in bank `4 * t % 32`, so 8 banks each serve 4 different words, one after another.
    """,
    draw=lambda expected, yours: [
        draw_trace(run := _probe(), run.accesses[0]),
        draw_trace(run, run.accesses[1]),
    ],
)

_TO_WRITE = "  // Your code goes here.\n"

GUARDED = Repair(
    number="7.2",
    title="a guarded copy",
    task=f"""
        **Write a kernel that copies a view into the dense array `out`**, of `rows` × `cols` elements. `in`
        points at the view's element `[0, 0]`. Its strides count elements, and may be zero or negative.

        Each block has 32 × 8 threads (`x` by `y`). The grid has just enough blocks for `x` to cover the
        columns and `y` the rows, so some threads fall outside the view. The kernel must be right and free of
        faults on every shape. Where `col_stride` is 1, it has a budget of {copy_kernels.ROW_SECTORS} sectors,
        loads and stores together, for each piece of a row of up to 32 elements.
    """,
    needs=_COMPILER,
    name="guarded_copy",
    starter=quoted(
        "guarded_copy",
        'extern "C" __global__ void copy(float *out, const float *in, int rows, int cols,\n'
        f"                                int row_stride, int col_stride) {{\n{_TO_WRITE}}}\n",
    ),
    fix={
        _TO_WRITE: """\
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < rows && col < cols)
    out[row * cols + col] = in[row * row_stride + col * col_stride];
"""
    },
    trial=copy_kernels.judge_view_copy,
    hints=(
        "Give each thread one element. Its column is `blockIdx.x * blockDim.x + threadIdx.x`.",
        "Test the row and the column before you touch memory.",
        "`threadIdx.x` is unsigned, and so is its product with a negative stride. Put it in an `int` first.",
    ),
    explanation="""
        A warp is 32 threads with the same `y`, so giving `x` the columns makes it touch neighbours. The guard
        keeps the threads past either edge away from memory, and `int` indices keep a negative stride
        negative.
    """,
)

_CHUNKED = f"""{PTX_HEADER}
.visible .entry copy(.param .u64 out, .param .u64 in, .param .s32 n) {{
  .reg .s32 %lane, %block, %n, %turn, %i;
  .reg .u64 %in, %out, %address;
  .reg .f32 %value;
  .reg .pred %past, %again;
  ld.param.u64  %out, [out];
  ld.param.u64  %in, [in];
  ld.param.s32  %n, [n];
  mov.u32       %lane, %tid.x;
  mov.u32       %block, %ctaid.x;
  mov.s32       %turn, 0;
NEXT:                                   // for each turn from 0 to 7:
  mad.lo.s32    %i, %lane, 8, %turn;    //   i = the element within the block's 256
  mad.lo.s32    %i, %block, 256, %i;    //   i += block * 256
  setp.ge.s32   %past, %i, %n;
  @%past ret;                           //   if i >= n: return
  mad.wide.s32  %address, %i, 4, %in;
  ld.global.f32 %value, [%address];
  mad.wide.s32  %address, %i, 4, %out;
  st.global.f32 [%address], %value;     //   out[i] = in[i]
  add.s32       %turn, %turn, 1;
  setp.lt.s32   %again, %turn, 8;
  @%again bra NEXT;
  ret;
}}
"""

COALESCED = Repair(
    number="7.3",
    title="share out the work",
    task="""
        This PTX kernel copies `n` floats. Each block is one warp, which copies 256 of them in 8 turns. Each
        thread takes 8 neighbours, as a CPU's threads would, and that is right but wasteful: run the cell to
        see one turn. **Share out the elements differently**, so that every 32 of them cost only 8 sectors, 4
        loaded and 4 stored.

        `%lane` is the thread's number in the warp, and `mad.lo.s32 %a, %b, %c, %d;` is `a = b * c + d`.
    """,
    name="linear_copy_ptx",
    starter=quoted("linear_copy_ptx", _CHUNKED),
    fix={"%lane, 8, %turn; ": "%turn, 32, %lane;"},
    trial=copy_kernels.judge_linear_copy,
    hints=(
        "Sectors are counted for one instruction of one warp. What do the 32 threads touch in the same turn?",
        "In turn 0 the warp should copy elements 0 to 31, and in turn 1 the next 32. One line has to change.",
    ),
    explanation="""
        What matters is that neighbouring threads touch neighbouring elements at the same moment, and not that
        one thread does so over time. With `i = turn * 32 + lane`, each turn uses every byte of 4 sectors.
    """,
)

_TRANSPOSE = f"""\
extern "C" __global__ void transpose(float *out, const float *in, int rows, int cols) {{
{_TO_WRITE}}}
"""
_TILED = """\
  __shared__ float tile[32][32];
  int x = threadIdx.x, y = threadIdx.y;
  int top = blockIdx.y * 32, left = blockIdx.x * 32;
  if (top + y < rows && left + x < cols)
    tile[y][x] = in[(top + y) * cols + left + x];
  __syncthreads();
  if (left + y < cols && top + x < rows)
    out[(left + y) * rows + top + x] = tile[x][y];
"""

TILED = Repair(
    number="7.4",
    title="transpose through a tile",
    task=f"""
        `in` is a dense array of `rows` × `cols` elements. **Write a kernel that puts its transpose in
        `out`**, which is dense and `cols` × `rows`.

        Each block has 32 × 32 threads, and the grid has one block for each 32 × 32 tile of `in`: `blockIdx.x`
        counts tiles across, and `blockIdx.y` down. Tiles at the edges may be partly empty. The kernel must be
        right and free of faults on every shape, within a budget of {copy_kernels.TILE_SECTORS} sectors for
        each tile. Start with the plain `out[...] = in[...]`, and see what that costs.
    """,
    needs=_COMPILER,
    name="tiled_transpose",
    starter=quoted("tiled_transpose", _TRANSPOSE),
    fix={_TO_WRITE: _TILED},
    trial=copy_kernels.judge_transpose,
    hints=(
        "A row of `in` is a column of `out`. So a warp must store what other warps have loaded.",
        "Load the tile into `__shared__ float tile[32][32]`, call `__syncthreads()`, and then store. In both "
        "halves, `threadIdx.x` should run along a row of the global array.",
        "The two halves need different guards, and every thread must reach the barrier between them.",
    ),
    explanation="""
        Each warp loads a row of the tile and stores a column of it, which is a row of `out`. The turn is made
        in shared memory, which has no sectors. A thread stores another element than it loaded, so it needs
        the barrier, and a second guard.
    """,
)

PADDED = Repair(
    number="7.5",
    title="a tile with no bank conflict",
    task=f"""
        Paste in your kernel from 7.4, and run the cell to see what it does to the banks. Then **get rid of
        every bank conflict**. The launch and the budget of sectors are as before, and shared memory may take
        at most {copy_kernels.TILE_WAVEFRONTS} wavefronts for each tile.
    """,
    needs=_COMPILER,
    name="padded_transpose",
    starter=quoted("padded_transpose", _TRANSPOSE),
    fix={_TO_WRITE: _TILED.replace("[32][32]", "[32][33]")},
    trial=partial(copy_kernels.judge_transpose, count_banks=True),
    hints=(
        "One of the two shared accesses goes down a column. Which banks hold a column of a 32 × 32 tile?",
        "Change the distance between rows, so that a column meets all 32 banks. Exercise 7.1 tried 36.",
    ),
    explanation="""
        With 33 words in a row, `tile[x][y]` is in bank `(x + y) % 32`, so both a row and a column meet every
        bank once. Any odd width does that. So does storing column `y` of row `x` at `y ^ x`, with no padding.
    """,
)

EXERCISES = PREDICT, GUARDED, COALESCED, TILED, PADDED
