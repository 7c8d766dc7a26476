"""Times strided_copy beside CuPy, PyTorch and a dense copy, on views of a 1 GiB array.

Exits 1 if a result is wrong or a target is missed, and 2 if there is no GPU.
On the tests' stand-in for CUDA it does the same work on a small array, and prints no speed.
"""

import argparse
import sys
from functools import partial
from importlib.util import find_spec
from math import isqrt
from statistics import median
from typing import NamedTuple

from gpumemlab.gpu.copy import strided_copy
from gpumemlab.gpu.probe import probe, require_device
from gpumemlab.gpu.timing import gpu_seconds, wall_seconds
from gpumemlab.models.copy_plan import STEPS

SHARE_OF_PEER, SHARE_OF_DENSE = 0.97, 0.80
MOVED = ("transpose", "rank-4 permutation")


class Effort(NamedTuple):
    nbytes: int
    rounds: int
    repeats: int
    warmup: int
    small_repeats: int


ON_A_CARD, ON_THE_STAND_IN = Effort(2**30, 5, 20, 3, 1000), Effort(2**17, 1, 1, 0, 1)


def views(flat):
    rows = 1 << isqrt(flat.size).bit_length() - 1
    matrix, side = flat.reshape(rows, -1), 128 if flat.size >= 128**3 else 16
    return {
        "crop": matrix[1:-1, 1:-1],
        "every other row": matrix[::2],
        "every other column": matrix[:, ::2],
        "transpose": matrix.T,
        "rank-4 permutation": flat.reshape(-1, side, side, side).transpose(3, 1, 0, 2),
    }


def peers(cupy, view, out):
    found = {"cupy.copyto": partial(cupy.copyto, out, view)}
    if find_spec("torch"):
        import torch

        # Both libraries queue on the default stream, so one pair of events times either.
        if torch.cuda.is_available():
            found["torch copy_"] = partial(torch.from_dlpack(out).copy_, torch.from_dlpack(view))
    return found


def measure(cupy, flat, view, steps, effort):
    """Bytes read and written per second by each contender. They take turns, so that drift hits all alike."""
    out = cupy.empty(view.shape, view.dtype)
    rivals = peers(cupy, view, out)
    copies = {f"  up to {step}": partial(strided_copy, view, out, upto=step) for step in steps}
    copies |= {"strided_copy": partial(strided_copy, view, out), **rivals}
    for name, copy in copies.items():
        out.fill(0)
        copy()
        if not cupy.array_equal(out, view):
            sys.exit(f"{name.strip()} gave a wrong result")
    copies["dense copy"] = partial(out.data.copy_from_device_async, flat.data, out.nbytes)
    timer = partial(gpu_seconds, repeats=effort.repeats, warmup=effort.warmup)
    rounds = [{name: timer(copy) for name, copy in copies.items()} for _ in range(effort.rounds)]
    return {name: 2 * out.nbytes / median(each[name] for each in rounds) for name in copies}, list(rivals)


def judge(share, target, of):
    print(f"  {'met' if share >= target else 'MISSED'}: {share:.1%} of {of} (target {target:.0%})")
    return share >= target


def report(title, speeds, rivals):
    """Prints one view's figures, and returns whether it met its targets."""
    print(f"\n{title}", *(f"  {name:16}{speed / 1e9:8.0f}" for name, speed in speeds.items()), sep="\n")
    faster = max(rivals, key=speeds.get)
    met = judge(speeds["strided_copy"] / speeds[faster], SHARE_OF_PEER, faster)
    if title in MOVED:
        met &= judge(speeds["strided_copy"] / speeds["dense copy"], SHARE_OF_DENSE, "a dense copy")
    return met


def latencies(cupy, flat, effort):
    small, out = flat[:4096].reshape(64, 64).T, cupy.empty((64, 64), flat.dtype)
    copies = {"strided_copy": partial(strided_copy, small, out), **peers(cupy, small, out)}
    return {name: wall_seconds(copy, effort.small_repeats) for name, copy in copies.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dtype", default="float32", choices=["uint8", "float16", "float32", "float64"])
    parser.add_argument("--steps", action="store_true", help="also time each step of the plan")
    options = parser.parse_args()
    if probe().problem:
        parser.exit(2, f"Nothing was measured: {probe().problem}.\n")
    cupy, effort = require_device(), ON_A_CARD if probe().is_card else ON_THE_STAND_IN
    flat = cupy.empty(effort.nbytes // cupy.dtype(options.dtype).itemsize, options.dtype)
    cupy.ElementwiseKernel("", "T x", "x = float((i * 2654435761ULL >> 16) % 251 + 1)", "scatter")(flat)
    steps = STEPS[:-1] if options.steps else ()
    measured = {title: measure(cupy, flat, view, steps, effort) for title, view in views(flat).items()}
    small = latencies(cupy, flat, effort)
    if not probe().is_card:
        print(f"{probe().device}: every copy of {len(measured)} views was right. Only a card gives a speed.")
        return 0

    print(f"{probe().device}, CuPy {probe().cupy}, {options.dtype}; GB/s read + written")
    met = [report(title, speeds, rivals) for title, (speeds, rivals) in measured.items()]
    if "torch copy_" not in small:
        print("\nPyTorch with CUDA is not installed, and was not compared.")
    print("\none 64x64 transpose, from call to completion")
    for name, seconds in small.items():
        print(f"  {name:16}{seconds * 1e6:8.1f} us")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
