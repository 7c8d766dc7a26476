"""Counts, with trace(), the sectors and bank conflicts of strided_copy's plans. It needs no GPU.

Exits 1 if a copy is wrong or a target is missed.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gpumemlab import MemRef, trace
from gpumemlab.gpu.copy_source import copy_source
from gpumemlab.models.copy_plan import THREADS, plan_copy
from gpumemlab.tracer import shifted
from gpumemlab.tracer.counts import SECTOR

sys.path.insert(0, str(Path(__file__).parent))
from strided_copy import views

MOST_WASTE, MOST_CONFLICT = 1.25, 2


class Counted(NamedTuple):
    loaded: int
    least_loaded: int
    stored: int
    least_stored: int
    conflict: float  # wavefronts for each request, in the worst shared access


def views_to_count(dtype, elements=2**22, images=64):
    def noise(size):
        return np.random.default_rng(0).integers(0, 256, size, np.uint8).astype(dtype)

    pixels = noise((images, 224, 224, 3))
    return {**views(noise(elements)), "NHWC to NCHW": pixels.transpose(0, 3, 1, 2)}


def count(view):
    memref, out = MemRef.from_array(view), np.zeros(view.shape, view.dtype)
    plan, first = plan_copy(memref), memref.offset * view.itemsize
    arguments = shifted(view, plan.start - first), out
    run = trace(copy_source(plan), plan.blocks, THREADS, arguments)
    if run.faults or not np.array_equal(out, view):
        sys.exit(f"{plan} is wrong: {run}")
    starts = first + sum(map(np.multiply, np.indices(view.shape, sparse=True), view.strides))
    loaded, stored = (
        sum(each.sectors for each in run.accesses if each.kind == kind) for kind in ("load", "store")
    )
    conflict = max(each.wavefronts / each.requests for each in run.accesses)
    return Counted(loaded, len(np.unique(starts // SECTOR)), stored, -(-out.nbytes // SECTOR), conflict)


def main():
    print("| View | Element bytes | Sectors loaded / least | Sectors stored / least | Worst bank conflict |")
    print("|---|---|---|---|---|")
    met = True
    for dtype in np.uint8, np.float32:
        for title, view in views_to_count(dtype).items():
            counted = count(view)
            loads, stores = counted.loaded / counted.least_loaded, counted.stored / counted.least_stored
            conflict = f"{counted.conflict:.3g}-way" if counted.conflict > 1 else "none"
            print(f"| {title} | {view.itemsize} | {loads:.3f} | {stores:.3f} | {conflict} |", flush=True)
            met &= max(loads, stores) <= MOST_WASTE and counted.conflict <= MOST_CONFLICT
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
