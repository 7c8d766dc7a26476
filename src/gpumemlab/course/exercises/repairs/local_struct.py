"""Exercise 4.5: SROA by hand, on PTX."""

from collections.abc import Iterable

import numpy as np

from gpumemlab.course.exercises.feedback import Verdict
from gpumemlab.course.exercises.repair import Repair, quoted
from gpumemlab.course.exercises.tracing import PTX_HEADER, Excess, Launch, judge_launches
from gpumemlab.tracer import Trace

_SLOT = "  .local .align 4 .b8 slot[12];  // struct { char tag; int value; short ends[2]; }\n"
_THROUGH_MEMORY = """\
  st.local.u8   [slot+0], %a;       // tag = a
  st.local.u32  [slot+4], %b;       // value = b
  st.local.u16  [slot+8], %c;       // ends[0] = c
  st.local.u16  [slot+10], %d;      // ends[1] = d
  ld.local.u16  %x, [slot+10];
  ld.local.u8   %y, [slot+5];
  ld.local.u16  %z, [slot+6];
"""
_IN_REGISTERS = """\
  and.b32       %x, %d, 0xFFFF;     // all of ends[1]
  shr.u32       %y, %b, 8;
  and.b32       %y, %y, 0xFF;       // byte 1 of value
  shr.u32       %z, %b, 16;         // bytes 2 and 3 of value
"""
KERNEL = f"""{PTX_HEADER}
.visible .entry unpack(.param .u64 in, .param .u64 out) {{
{_SLOT}\
  .reg .u32 %thread, %a, %b, %c, %d, %x, %y, %z;
  .reg .u64 %from, %to;
  mov.u32       %thread, %tid.x;
  ld.param.u64  %from, [in];
  mad.wide.u32  %from, %thread, 16, %from;
  ld.global.v4.u32 {{%a, %b, %c, %d}}, [%from];  // this thread's four numbers
{_THROUGH_MEMORY}\
  add.u32       %x, %x, %y;
  add.u32       %x, %x, %z;
  ld.param.u64  %to, [out];
  mad.wide.u32  %to, %thread, 4, %to;
  st.global.u32 [%to], %x;          // out[thread] = x + y + z
  ret;
}}
"""


def _only_the_result_is_stored(run: Trace) -> Excess | None:
    stores = [access for access in run.accesses if access.kind != "load"]
    scratch = [access for access in run.accesses if access.space != "global"] or stores[:-1]
    if scratch:
        return Excess(f"line {scratch[0].line} still keeps a value in {scratch[0].space} memory", scratch[0])
    return None


def launch_of(threads: int) -> Launch:
    numbers = np.random.default_rng(threads).integers(2**32, size=(threads, 4), dtype=np.uint32)
    numbers[2::7], numbers[3::7] = 0, 2**32 - 1
    _, b, _, d = numbers.T
    out, expected = np.ones(threads, np.uint32), (d & 0xFFFF) + (b >> 8 & 0xFF) + (b >> 16)
    words = f"{threads} threads. Thread 0 has a, b, c, d = {', '.join(map(hex, numbers[0]))}"
    return Launch(
        words, (1,), (threads,), (numbers, out), out, expected, numbers, [_only_the_result_is_stored]
    )


def trial(kernel: str, threads: Iterable[int] = (2, 4, 33, 256, 1024)) -> Verdict:
    return judge_launches(kernel, map(launch_of, threads))


LOCAL_STRUCT = Repair(
    number="4.5",
    title="do SROA by hand",
    task="""
        This PTX kernel stores four numbers in a struct in local memory, and loads three pieces back. **Get
        rid of the struct**: compute `%x`, `%y` and `%z` from the registers, so that the result is the same
        and the only store is the last one.

        `[slot+5]` is byte 5 of the struct, and `u8`, `u16` and `u32` are 1, 2 and 4 bytes. A narrow store
        keeps a register's low bytes, a narrow load fills the rest with zeros, and the lowest byte comes first
        in memory. You need two instructions: `shr.u32 %x, %a, 8;` is `x = a >> 8`, and
        `and.b32 %x, %x, 0xFF;` is `x = x & 0xFF`. Every register is declared on a `.reg` line, so if you
        want another, add its name to `.reg .u32`.
    """,
    name="unpack_ptx",
    starter=quoted("unpack_ptx", KERNEL),
    fix={_SLOT: "", _THROUGH_MEMORY: _IN_REGISTERS},
    trial=trial,
    hints=(
        "For each load, find the field that holds its bytes, and how many bytes into that field it starts.",
        "Starting `n` bytes into a field is a shift right by `8 * n` bits. A mask then drops the rest.",
        "`ends[1]` holds only the low two bytes of `%d`.",
    ),
    explanation="""
        Byte 10 is the start of `ends[1]`, which holds the low half of `%d`. Bytes 5, and 6 to 7, lie inside
        `value`, 1 and 2 bytes from its start. No load crosses a field or touches padding, so each becomes
        arithmetic on one register. Nothing reads `tag` or `ends[0]`, so they vanish.
    """,
)
