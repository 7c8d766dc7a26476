"""Times 1 GiB transfers from and to pageable, pinned() and cudaHostAlloc memory.

Exits 1 if a result is wrong or the target is missed, and 2 if there is no GPU.
On the tests' stand-in for CUDA it does the same work on small arrays, and prints no speed.
"""

import argparse
import sys
from functools import partial
from statistics import median

import numpy as np

from gpumemlab.gpu.pinning import pinned
from gpumemlab.gpu.probe import probe, require_device
from gpumemlab.gpu.timing import wall_seconds

ROUNDS, TARGET = 5, 0.95
BYTES_ON_A_CARD, BYTES_ON_THE_STAND_IN = 2**30, 2**17


def check(device, arrays):
    """Sends each array's bytes there and back."""
    for seed, (name, array) in enumerate(arrays.items()):
        block = np.random.default_rng(seed).integers(1, 256, 2**12, np.uint8)
        rows = array.reshape(-1, block.size)
        rows[:] = block
        device.set(array)
        array.fill(0)
        device.get(out=array)
        if not (rows == block).all():
            sys.exit(f"a transfer of {name} memory gave a wrong result")


def speeds(transfer, arrays):
    """Bytes per second. The arrays take turns, so that drift hits all alike."""
    rounds = [
        {name: wall_seconds(partial(transfer, array), repeats=3, warmup=1) for name, array in arrays.items()}
        for _ in range(ROUNDS)
    ]
    return {name: array.nbytes / median(each[name] for each in rounds) for name, array in arrays.items()}


def pin_and_unpin(array):
    with pinned(array):
        pass


def report(up, down, cost):
    """Prints the figures, and returns whether they met the target."""
    print(f"{'GB/s':14}{'to device':>10}{'to host':>10}")
    for name in up:
        print(f"{name:14}{up[name] / 1e9:10.1f}{down[name] / 1e9:10.1f}")
    print(f"Pinning and unpinning 1 GiB takes {cost * 1000:.0f} ms.")
    share = up["pinned()"] / up["cudaHostAlloc"]
    print(f"{'met' if share >= TARGET else 'MISSED'}: {share:.1%} of cudaHostAlloc (target {TARGET:.0%})")
    return share >= TARGET


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.parse_args()
    if probe().problem:
        parser.exit(2, f"Nothing was measured: {probe().problem}.\n")
    cupy, size = require_device(), BYTES_ON_A_CARD if probe().is_card else BYTES_ON_THE_STAND_IN
    device = cupy.empty(size, np.uint8)
    arrays = {
        "pageable": np.ones(size, np.uint8),
        "pinned()": np.ones(size, np.uint8),
        "cudaHostAlloc": np.frombuffer(cupy.cuda.alloc_pinned_memory(size), np.uint8, size),
    }
    with pinned(arrays["pinned()"]):
        check(device, arrays)
        up, down = speeds(device.set, arrays), speeds(lambda array: device.get(out=array), arrays)
    cost = wall_seconds(partial(pin_and_unpin, arrays["pinned()"]), repeats=5, warmup=1)
    if not probe().is_card:
        print(f"{probe().device}: every transfer was right. Only a card gives a speed.")
        return 0
    print(f"{probe().device}, CuPy {probe().cupy}")
    return 0 if report(up, down, cost) else 1


if __name__ == "__main__":
    sys.exit(main())
