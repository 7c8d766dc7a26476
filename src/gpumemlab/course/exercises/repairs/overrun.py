"""Exercise 2.6: the buffer and the launch for a kernel that the learner cannot change."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from gpumemlab.course.exercises.cases import Case
from gpumemlab.course.exercises.code import source_of
from gpumemlab.course.exercises.feedback import Status, Verdict
from gpumemlab.course.exercises.repair import Repair, wrong
from gpumemlab.course.exercises.tracing import Launch, judge_launches
from gpumemlab.gpu.sources import kernel_source
from gpumemlab.tracer import shifted

Plan = tuple[int, int, int, int]
MOST_ELEMENTS, MOST_BLOCKS, MOST_THREADS = 10**6, 1000, 1024


def plan_fill(lo: int, hi: int, width: int) -> tuple[int, int, int, int] | None:
    elements = (hi - 1 - lo) * width  # the buffer's length
    offset = lo  # A points this many elements before the buffer
    blocks, threads = hi - lo, 32
    return elements, offset, blocks, threads


def _launch(case: Case, plan: Plan, words: str) -> Launch:
    elements, offset, blocks, threads = plan
    buffer = np.zeros(elements, np.int32)
    arguments = shifted(buffer, -4 * offset), *map(np.int32, case)
    return Launch(words, (blocks,), (threads,), arguments, buffer, np.full(elements, 10))


def trial(plans: Mapping[Case, Plan | None]) -> Verdict:
    for case, plan in plans.items():
        lo, hi, width = case
        needed, words = max(hi - lo, 0) * width, f"plan_fill({lo=}, {hi=}, {width=}) gives {plan}"
        if plan is None:
            if needed:
                return wrong("This loop runs, so it needs a launch.", input=words)
            continue
        if not needed:
            return wrong("This loop never runs, so there is nothing to allocate or launch.", input=words)
        elements, offset, blocks, threads = plan
        counts = (elements, MOST_ELEMENTS), (blocks, MOST_BLOCKS), (threads, MOST_THREADS)
        if not all(1 <= count <= most for count, most in counts) or abs(offset) > MOST_ELEMENTS:
            limits = f"1 to {MOST_ELEMENTS:,} elements, {MOST_BLOCKS:,} blocks and {MOST_THREADS:,} threads"
            return wrong(
                f"A plan has {limits}, and an offset no greater than that many elements.", input=words
            )
        # A buffer that is too long fails here too, since not all of it is filled.
        verdict = judge_launches(kernel_source("fill_rows"), [_launch(case, plan, words)])
        if verdict.status is Status.WRONG:
            return verdict
        if elements != needed:
            return wrong(f"The loop writes {needed:,} elements, and this launch {elements:,}.", input=words)
    return Verdict(Status.SOLVED, f"Right, and free of faults, on all {len(plans)} loops.")


OVERRUN = Repair(
    number="2.6",
    title="fix the launch that overruns",
    task="""
        `fill_rows` sets rows `lo` to `hi - 1` of `int A[][width]` to 10. Block `b` takes row `lo + b`, and
        its thread `j` takes column `j`:

        ```c
        int i = lo + blockIdx.x, j = threadIdx.x;
        if (i < hi && j < width) A[i * width + j] = 10;
        ```

        The function below plans its buffer and its launch, and gets several things wrong. **Repair it**, so
        that the kernel fills the whole buffer and touches nothing else. If the loop never runs, return
        `None`, since the driver refuses to allocate 0 bytes. `lo` and `hi` are from 0 to 100, and `width` is
        from 1 to 1,024. Run the cell as it is, to see the overrun.
    """,
    name="plan_fill",
    starter=source_of(plan_fill),
    fix={
        "    elements = (hi - 1 - lo)": "    if hi <= lo:\n        return None\n    elements = (hi - lo)",
        "offset = lo": "offset = lo * width",
        "lo, 32": "lo, width",
    },
    inputs=(
        (1, 4, 3),
        *product((0, 1, 2), (3, 2, 1, 0), (1, 2, 5)),
        *((0, 100, 33), (99, 100, 1024), (37, 61, 100), (100, 100, 7), (90, 12, 64), (5, 8, 1023)),
    ),
    trial=trial,
    hints=(
        "The kernel's first store is to `A[lo * width]`. That must be element 0 of the buffer.",
        "Count the rows from `lo` to `hi - 1`. Then ask which columns 32 threads can reach.",
        "What does the plan ask of the driver when `hi <= lo`?",
    ),
    explanation="""
        The buffer holds `hi - lo` whole rows. The kernel still counts from row 0, so its pointer moves back
        by `lo` rows, which is `lo * width` elements. Each column needs a thread. A loop that is empty only at
        run time needs a test at run time, which is what all three of Polly's fixes lacked.
    """,
)
