"""Times trace(), with its checks on, beside Numba's CUDA simulator, on one tiled transpose.

Exits 1 if a result is wrong or a target is missed.
"""

import os
import sys
import time
import tracemalloc
from statistics import median

import numpy as np

os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
import numba
from numba import cuda

from gpumemlab import trace

TILE = 16
LEAST_SPEEDUP, MOST_GROWTH = 100, 15
SOURCE = """__global__ void transpose(const float* in, float* out, int rows, int columns) {
  __shared__ float tile[16][17];
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  if (x < columns && y < rows) tile[threadIdx.y][threadIdx.x] = in[y * columns + x];
  __syncthreads();
  x = blockIdx.y * 16 + threadIdx.x, y = blockIdx.x * 16 + threadIdx.y;
  if (x < rows && y < columns) out[y * rows + x] = tile[threadIdx.x][threadIdx.y];
}"""


@cuda.jit
def transpose(source, out, rows, columns):
    tile, thread, block = cuda.shared.array((16, 17), numba.float32), cuda.threadIdx, cuda.blockIdx
    x, y = block.x * 16 + thread.x, block.y * 16 + thread.y
    if x < columns and y < rows:
        tile[thread.y, thread.x] = source[y, x]
    cuda.syncthreads()
    x, y = block.y * 16 + thread.x, block.x * 16 + thread.y
    if x < rows and y < columns:
        out[y, x] = tile[thread.x, thread.y]


def with_trace(grid, args):
    if faults := trace(SOURCE, grid, (TILE, TILE), args).faults:
        sys.exit(str(faults[0]))


def with_numba(grid, args):
    transpose[grid, (TILE, TILE)](*args)


def seconds(launch, rows, columns):
    source = np.random.default_rng(0).random((rows, columns), np.float32)
    out, start = np.zeros((columns, rows), np.float32), time.perf_counter()
    launch((columns // TILE, rows // TILE), (source, out, rows, columns))
    elapsed = time.perf_counter() - start
    if not np.array_equal(out, source.T):
        sys.exit(f"{launch.__name__} gave a wrong result")
    return elapsed


def typical_seconds(launch, rows, columns):
    """The first run compiles."""
    return median([seconds(launch, rows, columns) for _ in range(6)][1:])


def peak_bytes(rows, columns):
    tracemalloc.start()
    seconds(with_trace, rows, columns)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def judge(is_met, text):
    print(f"{'met' if is_met else 'MISSED'}: {text}")
    return is_met


def main():
    simulated = typical_seconds(with_numba, 64, 64)
    print(f"Numba {numba.__version__}'s simulator, 4,096 threads: {4096 / simulated:,.0f} threads a second")
    shapes = [(64, 64), (64, 640), (640, 640), (640, 6400)]
    costs = np.array([(typical_seconds(with_trace, *shape), peak_bytes(*shape)) for shape in shapes])
    for threads, (elapsed, peak) in zip(np.prod(shapes, axis=1), costs, strict=True):
        print(
            f"trace, {threads:,} threads: {threads / elapsed:,.0f} threads a second, {peak / 2**20:.1f} MiB"
        )
    speedup, growth = simulated / costs[0, 0], (costs[1:] / costs[:-1]).max(axis=0)
    met = judge(speedup >= LEAST_SPEEDUP, f"{speedup:,.0f} times the simulator's speed, on the same launch")
    words = "ten times the threads cost at most {:.1f} times the time and {:.1f} times the memory"
    return 0 if judge(growth.max() <= MOST_GROWTH, words.format(*growth)) and met else 1


if __name__ == "__main__":
    sys.exit(main())
