"""The launches and the budgets by which lesson 7's kernels are judged."""

import re
from collections.abc import Iterable
from itertools import product
from math import ceil

import numpy as np

from gpumemlab.course.exercises.cases import Case
from gpumemlab.course.exercises.feedback import Verdict
from gpumemlab.course.exercises.tracing import Excess, Launch, blank, budget, judge_launches, sample
from gpumemlab.tracer import Trace

# 32 floats lie in 4 sectors, or in 5 if they start inside one. They are loaded and then stored.
ROW_SECTORS = 2 * 5
TILE_SECTORS, TILE_WAVEFRONTS = 32 * ROW_SECTORS, 4 * 32

LONG = 2**15 + 33  # more than a `short` holds
# Small ones come first, since they are the easiest to follow. The last has more than 2**16 elements.
SHAPES = (
    *((2, 3), (3, 2), (1, 1), (32, 32), (1, 70), (70, 1)),
    *((33, 31), (31, 33), (64, 96), (65, 65), (40, 290), (300, 221)),
)
VIEWS = (
    *((rows, cols, cols + 3, 1) for rows, cols in SHAPES),
    # Every pairing of zero, either sign, and the strides of a dense array or of its transpose.
    *((3, 4, *strides) for strides in product((4, 1, 0, -1, -4), (1, 3, 0, -1))),
    *((2, 3, 7, 2), (33, 70, 70, 1), (9, 40, 0, 1), (9, 40, 1, 0), (9, 40, 0, 0), (20, 35, 1, 20)),
    *((17, 66, -300, -3), (2, 2, LONG, -2 * LONG), (1, LONG, 0, 1), (LONG, 1, 1, 1)),
)
TRANSPOSES = *SHAPES, (1, LONG), (LONG, 1)
_EARLY_RETURN = (
    "A thread that returns before `__syncthreads()` stores nothing after it. But one with nothing to load "
    "may still have an element to store. Guard each access with an `if` of its own."
)
LENGTHS = 256, 1, 31, 33, 255, 257, 512, 1000, 70_001


def _view_launch(rows: int, cols: int, row_stride: int, col_stride: int) -> Launch:
    elements = row_stride * np.arange(rows)[:, None] + col_stride * np.arange(cols)
    elements -= elements.min()
    buffer, out = sample(elements.max() + 1), blank(rows, cols)
    arguments = out, buffer[elements[0, 0] :], *map(np.int32, (rows, cols, row_stride, col_stride))
    limits = [budget("sectors", rows * ceil(cols / 32) * ROW_SECTORS)] if col_stride == 1 else []
    words, grid = f"{rows=}, {cols=}, {row_stride=}, {col_stride=}", (ceil(cols / 32), ceil(rows / 8))
    return Launch(words, grid, (32, 8), arguments, out, buffer[elements], buffer, limits)


def judge_view_copy(kernel: str, views: Iterable[Case] = VIEWS) -> Verdict:
    return judge_launches(kernel, (_view_launch(*view) for view in views))


def _linear_launch(n: int) -> Launch:
    source, out = sample(n), blank(n)
    limits = [budget("sectors", 2 * 4 * ceil(n / 32))]
    return Launch(
        f"{n=}", (ceil(n / 256),), (32,), (out, source, np.int32(n)), out, source.copy(), source, limits
    )


def judge_linear_copy(kernel: str, lengths: Iterable[int] = LENGTHS) -> Verdict:
    return judge_launches(kernel, map(_linear_launch, lengths))


def _no_conflict(run: Trace) -> Excess | None:
    for access in run.accesses:
        if access.wavefronts > access.requests * ceil(access.width / 4):
            cost = f"its {access.requests:,} requests take {access.wavefronts:,} wavefronts"
            return Excess(f"line {access.line} has bank conflicts: {cost}", access)
    return None


def _transpose_launch(rows: int, cols: int, count_banks: bool, why_unwritten: str) -> Launch:
    source, out = sample(rows, cols), blank(cols, rows)
    grid = ceil(cols / 32), ceil(rows / 32)
    limits = [budget("sectors", grid[0] * grid[1] * TILE_SECTORS)]
    if count_banks:
        # Without the total, threads that took turns would count as free of conflicts.
        limits += [_no_conflict, budget("wavefronts", grid[0] * grid[1] * TILE_WAVEFRONTS)]
    arguments = out, source, np.int32(rows), np.int32(cols)
    return Launch(
        f"{rows=}, {cols=}", grid, (32, 32), arguments, out, source.T.copy(), source, limits, why_unwritten
    )


def judge_transpose(
    kernel: str, shapes: Iterable[Case] = TRANSPOSES, *, count_banks: bool = False
) -> Verdict:
    returns_early = re.search(r"(?s)\breturn\b.*__syncthreads", re.sub(r"//.*", "", kernel))
    cause = _EARLY_RETURN if returns_early else ""
    return judge_launches(
        kernel, (_transpose_launch(rows, cols, count_banks, cause) for rows, cols in shapes)
    )
