"""Exercise 5.5: a PTX kernel that reaches a subview through a bare pointer."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from gpumemlab.course.exercises.cases import Case
from gpumemlab.course.exercises.feedback import Status, Verdict
from gpumemlab.course.exercises.repair import Repair, quoted, wrong
from gpumemlab.course.exercises.tracing import PTX_HEADER, Launch, blank, judge_launches, sample
from gpumemlab.ir.ptx_module import parse_module
from gpumemlab.tracer import shifted

PIECES, NEEDED = ("offset", "size0", "size1", "stride0", "stride1"), 2
VIEWS = (
    (0, 8, 10, 30),
    (5, 9, 12, 40),
    (1, 8, 11, 1),
    (700, 20, 10, -33),
    (64, 8, 10, 0),
    (90001, 300, 40, 1000),
    (2**32 + 7, 8, 10, 30),
)

KERNEL = f"""{PTX_HEADER}
.visible .entry read_tile(
    .param .u64 out, .param .u64 base,
    .param .s64 offset, .param .s64 size0, .param .s64 size1, .param .s64 stride0, .param .s64 stride1) {{
  .reg .s64 %i, %j, %n, %element, %address;
  .reg .f32 %value;
  cvt.s64.u32   %i, %tid.y;
  cvt.s64.u32   %j, %tid.x;
  // Work out which element of the buffer %tile[i, j] is.
  ld.param.s64  %n, [size1];
  mad.lo.s64    %element, %i, %n, %j;
  // Copy that element to out[i][j].
  ld.param.u64  %address, [base];
  mad.lo.s64    %address, %element, 4, %address;
  ld.global.f32 %value, [%address];
  ld.param.u64  %address, [out];
  mad.lo.s64    %element, %i, 8, %j;
  mad.lo.s64    %address, %element, 4, %address;
  st.global.f32 [%address], %value;
  ret;
}}
"""


def launch_of(view: Case, parameters: Sequence[str]) -> Launch:
    offset, size0, size1, stride0 = view
    unallocated = offset >> 32 << 32  # Only the end of a huge buffer need exist.
    elements = offset - unallocated + stride0 * np.arange(size0)[:, None] + 3 * np.arange(size1)
    base = sample(elements.max() + 1)
    out, pieces = blank(4, 8), dict(zip(PIECES, (*view, 3), strict=True))
    given = {"out": out, "base": shifted(base, -4 * unallocated)} | {
        name: np.int64(number) for name, number in pieces.items()
    }
    words = ", ".join(f"{name}={number}" for name, number in pieces.items())
    arguments = tuple(given[name] for name in parameters)
    return Launch(words, (1,), (8, 4), arguments, out, base[elements[1:8:2, 2:10]], base)


def trial(kernel: str, views: Iterable[Case] = VIEWS) -> Verdict:
    functions = parse_module(kernel).functions
    names = [one.name for one in functions["read_tile"].parameters] if "read_tile" in functions else []
    if not {"out", "base"} <= set(names) <= {"out", "base", *PIECES}:
        return wrong(f"`read_tile` takes `out`, `base`, and any of `{'`, `'.join(PIECES)}`.")
    verdict = judge_launches(kernel, (launch_of(view, names) for view in views))
    if verdict.status is Status.SOLVED and len(names) > 2 + NEEDED:
        message = f"The results are right, but fewer than your {len(names) - 2} integers would do."
        return replace(verdict, status=Status.WRONG, message=message)
    return verdict


BARE_POINTER = Repair(
    number="5.5",
    title="decompose by hand",
    task="""
        `%m` is a `memref<?x?xf32, strided<[?, 3], offset: ?>>`, and `%tile` is this subview of it, with its
        offsets, sizes and steps:

        ```
        %tile = memref.subview %m[1, 2] [4, 8] [2, 1]
        ```

        Thread `(i, j)` of this PTX kernel should copy `%tile[i, j]` to `out[i][j]`, but it takes `base` for a
        dense array. **Correct the lines between the two comments. Then delete every integer parameter that
        the kernel can do without.** You are passed whichever pieces of `%m` you keep, by name.

        The destination comes first. `ld.param.s64 %n, [size1];` loads a parameter, and
        `mad.lo.s64 %a, %b, %c, %d;` is `a = b * c + d`, where `b`, `c` and `d` may also be numbers.
    """,
    name="read_tile_ptx",
    starter=quoted("read_tile_ptx", KERNEL),
    fix={
        ".param .s64 size0, .param .s64 size1, ": "",
        ", .param .s64 stride1": "",
        "  ld.param.s64  %n, [size1];\n  mad.lo.s64    %element, %i, %n, %j;\n": """\
  ld.param.s64  %element, [offset];
  mad.lo.s64    %n, %j, 3, 6;                   // (2 + j) * 3
  add.s64       %element, %element, %n;
  mad.lo.s64    %address, %i, 2, 1;             // the row of %m
  ld.param.s64  %n, [stride0];
  mad.lo.s64    %element, %address, %n, %element;
""",
    },
    trial=trial,
    hints=(
        "`%tile[i, j]` is `%m[1 + 2 * i, 2 + j]`. Write that element's linear index on paper first.",
        "The index is `offset + (1 + 2 * i) * stride0 + (2 + j) * stride1`. What does the type give?",
    ),
    explanation="""
        A linear index uses the offset and the strides, and never a size. The type says that the last stride
        is 3, so that folds into the code, as the subview's own numbers do. Only `offset` and `stride0` have
        to travel beside the pointer.
    """,
)
