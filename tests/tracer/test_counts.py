"""Sectors and wavefronts, against worked examples and against Nsight Compute."""

import csv
import shutil
import subprocess
import sys

import numpy as np
import pytest

from gpumemlab import trace
from gpumemlab.gpu.probe import require_device

# Each lane takes its index from its parameter; a negative one sits out.
PROBE = """
struct Lanes { int index[32]; };
template <class T> __device__ void touch(T* data, T* out, int index) {
  __shared__ T tile[1024];
  if (index < 0) return;
  tile[index] = data[index];
  __syncthreads();
  out[threadIdx.x] = tile[index];
}
#define PROBE(width, T) extern "C" __global__ void probe##width(T* data, T* out, Lanes lanes) \\
  { touch(data, out, lanes.index[threadIdx.x]); }
PROBE(1, char) PROBE(4, int) PROBE(8, long long) PROBE(16, int4)
"""
LANE = np.arange(32, dtype=np.int32)
# Bytes for each thread, each lane's index, and then the sectors and the wavefronts of a load.
EXAMPLES = {
    "in a row": (4, LANE, 4, 1),
    "off by one": (4, LANE + 1, 5, 1),
    "backwards": (4, 31 - LANE, 4, 1),
    "every other": (4, 2 * LANE, 8, 2),
    "down a column": (4, 32 * LANE, 32, 32),
    "down a padded column": (4, 33 * LANE, 32, 1),
    "all the same": (4, 0 * LANE, 1, 1),
    "three lanes in one bank": (4, np.where(LANE < 3, 32 * LANE, -1), 3, 3),
    "bytes in a row": (1, LANE, 1, 1),
    "bytes 128 apart": (1, LANE % 8 * 128, 8, 8),
    "doubles in a row": (8, LANE, 8, 2),
    "doubles in pairs": (8, LANE // 2, 4, 1),
    "every other double": (8, 2 * LANE, 16, 4),
    "vectors in a row": (16, LANE, 16, 4),
    "vectors in pairs": (16, LANE // 2, 8, 2),
    "vectors down a column": (16, 8 * LANE, 32, 32),
}


def loads(width, indices):
    data, out = np.zeros(1024 * 16, np.uint8), np.zeros(512, np.uint8)
    run = trace(PROBE, 1, 32, (data, out, indices.astype(np.int32)), f"probe{width}")
    by_space = {each.space: each for each in run.accesses if each.kind == "load" and each.space != "local"}
    assert [(each.requests, each.width) for each in by_space.values()] == [(1, width)] * 2
    return by_space["global"].sectors, by_space["shared"].wavefronts


@pytest.mark.nvrtc
@pytest.mark.parametrize("name", EXAMPLES)
def test_worked_examples(name):
    width, indices, *counted = EXAMPLES[name]
    assert list(loads(width, indices)) == counted


@pytest.mark.nvrtc
def test_threads_join_again_after_branches_and_loops():
    source = """__global__ void k(const int* in, int* out) {
      int t = threadIdx.x + 10 * threadIdx.y, sum = 0;
      #pragma unroll 1
      for (int k = 0; k < t % 4; ++k) {
        if (t % 3 == k) continue;
        sum += in[k];
      }
      out[blockIdx.x * 64 + t] = sum;
    }"""
    load, store = trace(source, 3, (10, 4), (np.zeros(4, np.int32), np.zeros(192, np.int32))).accesses
    assert (load.line, load.requests, load.sectors) == (6, 3 * (3 + 3), 3 * (3 + 3))
    assert (store.line, store.requests, store.sectors) == (8, 3 * 2, 3 * (4 + 1))


def profiled_cases():
    rng = np.random.default_rng(0)
    cases = [(width, indices) for width, indices, *_ in EXAMPLES.values()]
    for width in 1, 4, 8, 16:
        for spread in 2, 16, 64, 1024:
            scattered = rng.integers(0, spread, 32)
            cases += [(width, scattered), (width, scattered[LANE & ~1]), (width, scattered[LANE & ~2])]
            cases.append((width, np.where((rng.random(32) < 0.5) | (LANE == 0), scattered, -1)))
        cases += [(width, np.where(count > LANE, LANE, -1)) for count in (1, 8, 16, 17)]
    return cases


@pytest.mark.gpu
@pytest.mark.card("Nsight Compute reads a card's counters")
@pytest.mark.skipif(not shutil.which("ncu"), reason="Nsight Compute is not installed")
def test_against_nsight_compute():
    metrics = (
        "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
        "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    )
    options = ["--csv", "--clock-control=none", "--kernel-name=regex:probe", f"--metrics={','.join(metrics)}"]
    done = subprocess.run(["ncu", *options, sys.executable, __file__], capture_output=True, text=True)
    if "ERR_NVGPUCTRPERM" in done.stdout or "Failed to initialize the profiler" in done.stdout:
        pytest.skip("this machine does not let Nsight Compute read the counters")
    rows = list(csv.DictReader(line for line in done.stdout.splitlines() if line.startswith('"')))
    columns = [[int(row["Metric Value"]) for row in rows if row["Metric Name"] == name] for name in metrics]
    assert len(columns[0]) == len(profiled_cases()), done.stdout + done.stderr
    wrong = [
        f"{width} bytes at {indices.tolist()}: traced {loads(width, indices)}, measured {tuple(measured)}"
        for (width, indices), *measured in zip(profiled_cases(), *columns, strict=True)
        if loads(width, indices) != tuple(measured)
    ]
    assert not wrong, "\n".join(wrong)


if __name__ == "__main__":
    cupy = require_device()
    module, data, out = cupy.RawModule(code=PROBE), cupy.zeros(4096, "i4"), cupy.zeros(128, "i4")
    for width, indices in profiled_cases():
        lanes = indices.astype(np.int32).view([("index", "i4", 32)])
        module.get_function(f"probe{width}")((1,), (32,), (data, out, lanes))
    cupy.cuda.Device().synchronize()
