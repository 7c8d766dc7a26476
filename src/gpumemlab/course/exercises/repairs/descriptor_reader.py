"""Exercise 1.5: a PTX kernel that reads descriptors."""

from collections.abc import Iterable

import numpy as np

from gpumemlab.course.exercises.feedback import Verdict
from gpumemlab.course.exercises.repair import Repair, quoted
from gpumemlab.course.exercises.tracing import PTX_HEADER, Launch, judge_launches

KERNEL = f"""{PTX_HEADER}
.visible .entry row_end(.param .u64 descriptors, .param .u64 out) {{
  .reg .u32 %thread;
  .reg .s64 %mine, %pointer, %offset, %size, %stride, %last, %to;
  mov.u32       %thread, %tid.x;
  ld.param.u64  %mine, [descriptors];
  mad.wide.u32  %mine, %thread, 56, %mine;      // mine += thread * 56: this thread's descriptor
  ld.global.s64 %pointer, [%mine+0];            // where the elements are counted from
  ld.global.s64 %offset, [%mine+16];
  ld.global.s64 %size, [%mine+32];              // of the last axis
  ld.global.s64 %stride, [%mine+48];            // of the last axis
  sub.s64       %last, %size, 1;
  mad.lo.s64    %last, %last, %stride, %offset; // last = (size - 1) * stride + offset
  mad.lo.s64    %last, %last, 4, %pointer;      // its address
  ld.param.u64  %to, [out];
  mad.wide.u32  %to, %thread, 8, %to;
  st.global.s64 [%to], %last;                   // out[thread] = that address
  ret;
}}
"""


def launch_of(count: int) -> Launch:
    random = np.random.default_rng(count)
    allocated = 16 * random.integers(1, 10 ** min(count + 1, 12), count)
    aligned, offset = allocated + 16 * random.integers(1, 4, count), random.integers(400, 1000, count)
    sizes, strides = random.integers(2, 9, (count, 3)), random.integers(-15, 16, (count, 3))
    # Some need all 64 bits of a field, and some have an offset of 0 or a single element.
    offset[2::7], sizes[3::7], strides[4::7] = offset[2::7] << 32, sizes[3::7] << 32, strides[4::7] << 32
    offset[5::7], sizes[6::7] = 0, 1
    descriptors = np.column_stack([allocated, aligned, offset, sizes, strides])
    expected = aligned + 4 * (offset + (sizes[:, 2] - 1) * strides[:, 2])
    out = np.zeros(count, np.int64)
    words = f"{count} descriptors. The first holds {descriptors[0].tolist()}"
    return Launch(words, (1,), (count,), (descriptors, out), out, expected, descriptors)


def trial(kernel: str, counts: Iterable[int] = (2, 3, 5, 32, 33, 100, 1024)) -> Verdict:
    return judge_launches(kernel, map(launch_of, counts))


DESCRIPTOR_READER = Repair(
    number="1.5",
    title="read a descriptor",
    task="""
        This kernel is given an array of descriptors of `f32` memrefs, one for each thread. Each thread should
        store the address of element `[0, 0, size - 1]` of its memref, where the first row ends. The kernel
        was written for rank 2, and it reads the wrong pointer too. **Make it right for rank 3.** Only numbers
        need to change.

        It is in PTX, the GPU's assembly language. A name with `%` is a register, and an instruction puts its
        result in the first one. `ld.global.s64 %size, [%mine+32]` loads the 8 bytes that lie 32 bytes past
        the address in `%mine`. Run the cell as it is, to see which bytes each thread reads.
    """,
    name="row_end_ptx",
    starter=quoted("row_end_ptx", KERNEL),
    fix={
        "56, %mine;      // mine += thread * 56": "72, %mine;      // mine += thread * 72",
        "+0]": "+8]",
        "+32]": "+40]",
        "+48]": "+64]",
    },
    trial=trial,
    hints=(
        "Draw the descriptor at rank 3, with 8 bytes for each field. How long is it?",
        "The fields are the allocated pointer, the aligned pointer, the offset, the sizes, and the strides.",
        "Elements are counted from the aligned pointer. The allocated one is kept only to free the memory.",
    ),
    explanation="""
        At rank 3 there are nine fields of 8 bytes, so descriptors lie 72 bytes apart. The aligned pointer is
        at byte 8 and the offset at 16. The sizes are at 24, 32 and 40, and the strides at 48, 56 and 64. The
        old kernel read only bytes that exist, so nothing but its results could give it away.
    """,
)
