from pathlib import Path

import pytest

from gpumemlab.lint import lint_source
from tests.lint.snippets import lint_asm, verdicts

OUT_IN = ': "=r"(v) : "r"(x)'
OUT_IN_IN = ': "=r"(v) : "r"(x), "r"(y)'
READ = ["error read-before-write"]
LOST = ["error conditional-write"]
MAYBE_LOST = ["warning conditional-write"]


def test_report_text():
    report = lint_source(Path(__file__).with_name("inline_asm.cu").read_text(), "a.cu")
    assert repr(report).splitlines() == [
        'a.cu:7: error: %0 is read by `add.s32` before it is written, and "=" passes no value in: '
        'use "+r"(sum) [read-before-write]',
        "a.cu:12: error: %0 is written only under a guard or branch, so its earlier value is lost: "
        'use "+r"(v) [conditional-write]',
        "a.cu:17: error: %0 is an input, but `add.s32` writes it: work on a copy, made inside braces by "
        "`.reg .b32 copy; mov.b32 copy, %0;`, and give any result that later code needs an output of its own "
        "[input-written]",
        "3 errors, 0 warnings. 5 asm statements in 1 file: 5 checked, 0 not checked, "
        "0 for other architectures.",
    ]


@pytest.mark.parametrize(
    ("ptx", "expected"),
    [
        ("@p mov.b32 %0, 1; @!p mov.b32 %0, 2;", []),
        ("@p mov.b32 %0, 1; @p mov.b32 %0, 2;", LOST),
        ("mov.b32 %0, 0; @p mov.b32 %0, 2;", []),
        ("setp.lt.s32 p|q, %1, %2; @p mov.b32 %0, 1; @q mov.b32 %0, %2;", []),
        ("setp.lt.s32 p, %1, %2; setp.ge.s32 q, %1, %2; @p mov.b32 %0, 1; @q mov.b32 %0, 2;", []),
        ("setp.lt.s32 p, %1, %2; setp.le.s32 q, %2, %1; @p mov.b32 %0, 1; @q mov.b32 %0, 2;", []),
        ("setp.lt.s32 p, %1, %2; setp.gt.s32 q, %1, %2; @p mov.b32 %0, 1; @q mov.b32 %0, 2;", LOST),
        # Neither holds for a NaN, unless one of them is unordered.
        ("setp.lt.f32 p, %1, %2; setp.ge.f32 q, %1, %2; @p mov.b32 %0, 1; @q mov.b32 %0, 2;", LOST),
        ("setp.lt.f32 p, %1, %2; setp.geu.f32 q, %1, %2; @p mov.b32 %0, 1; @q mov.b32 %0, 2;", []),
        ("setp.gt.u32 p, %1, 0; setp.eq.b32 q, %1, 0; @p mov.b32 %0, 1; @q mov.b32 %0, 2;", []),
        ("not.pred q, p; @p mov.b32 %0, 1; @q mov.b32 %0, 2;", []),
        ("setp.ne.b32 p, 1, 0; @p mov.b32 %0, 1;", []),
        ("@p mov.b32 %0, 1; not.pred p, p; @!p mov.b32 %0, 2;", LOST),
        ("@p mov.b32 %0, 1; setp.eq.s32 p, %1, 0; @!p mov.b32 %0, 2;", MAYBE_LOST),
        ("{ .reg .pred p; @p mov.b32 %0, 1; } { .reg .pred p; @!p mov.b32 %0, 2; }", MAYBE_LOST),
        # Complementary, but only by arithmetic that the lint does not do.
        ("setp.lt.s32 p, %1, 10; setp.gt.s32 q, %1, 9; @p mov.b32 %0, 1; @q mov.b32 %0, 2;", MAYBE_LOST),
        ("@p mov.b32 %0, 1; @p add.s32 %0, %0, 1; @!p mov.b32 %0, 0;", []),
        ("@p mov.b32 %0, 1; add.s32 %0, %0, 1;", READ),
        ("@p bra END; mov.b32 %0, 1; END:", LOST),
        ("@p bra ELSE; mov.b32 %0, 1; bra.uni END; ELSE: mov.b32 %0, 2; END:", []),
        ("bra INIT; USE: add.s32 %0, %0, 1; bra END; INIT: mov.b32 %0, 0; bra USE; END:", []),
        ("L%=: ld.shared.u32 %0, [%1]; setp.eq.u32 p, %0, 0; @p bra L%=;", []),
        ("LOOP: add.s32 %0, %0, 1; setp.lt.s32 p, %0, %1; @p bra LOOP;", READ),
        ("{ @p bra L; L: } { bra L; L: } mov.b32 %0, 1;", []),
        ("@p trap; @!p mov.b32 %0, 1;", []),
        ("T: .branchtargets A, B; brx.idx %1, T; A: mov.b32 %0, 1; bra E; B: mov.b32 %0, 2; E:", []),
        ("T: .branchtargets A, B; brx.idx %1, T; A: mov.b32 %0, 1; B:", LOST),
        ("@p mov.b32 %0, 1; // @!p mov.b32 %0, 2;", LOST),
        ("xor.b32 %0, %0, %0;", ["warning read-before-write"]),
    ],
)
def test_guards_and_branches(ptx, expected):
    assert verdicts(f"{{ st.shared.u32 [%1], %2; {ptx} }}", OUT_IN_IN) == expected


def test_a_long_chain_of_conditions_is_followed():
    chain = "".join(f"setp.lt.and.s32 p, %{n}, 0, p;" for n in range(1, 25))
    inputs = ", ".join(f'"r"(a[{n}])' for n in range(24))
    assert verdicts(chain + "@p mov.b32 %0, 1;", f': "=r"(v) : {inputs}') == LOST


@pytest.mark.parametrize(
    ("before", "operand", "expected"),
    [
        ("int v = 1;", "v", LOST),
        ("int v; v = 1;", "v", LOST),
        ("", "x", LOST),
        ("int2 v{1, 2};", "v.x", LOST),
        ("int v[2] = {};", "v[1]", LOST),
        ("int v;", "v", MAYBE_LOST),
        ("int v; if (x) v = 1;", "v", MAYBE_LOST),
        ("{ int v = 1; } int v;", "v", MAYBE_LOST),
        ("int *v = buffer;", "v[0]", MAYBE_LOST),
        ("int &v = other;", "v", MAYBE_LOST),
    ],
)
def test_a_guarded_write_is_an_error_when_a_value_is_lost(before, operand, expected):
    assert verdicts("@p mov.b32 %0, 1;", f': "=r"({operand})', before) == expected


def test_a_guarded_write_with_a_validity_flag_may_be_intended():
    assert verdicts("selp.u32 %1, 1, 0, p; @p mov.b32 %0, 1;", ': "=r"(v), "=r"(valid)') == MAYBE_LOST


@pytest.mark.parametrize(
    ("ptx", "operands", "expected"),
    [
        ("red.shared.add.u32 [%1], %0;", OUT_IN, READ),
        ("ld.shared.u32 %0, [%0 + 4]; bar.sync %1;", OUT_IN, READ),
        ("bar.sync %0, %1;", ':: "r"(v), "r"(x)', []),
        ("bar.red.popc.u32 %0, %1, p;", OUT_IN, []),
        ("barrier.cta.red.popc.aligned.u32 %0, 0, p;", ':: "r"(v)', ["error input-written"]),
        ("nanosleep.u32 %0;", ':: "r"(v)', []),
        ("mbarrier.arrive.expect_tx.shared::cta.b64 %0, [%1], 16;", ': "=l"(s) : "r"(x)', []),
        ("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, 32;", ':: "r"(v)', []),
        ("tcgen05.ld.red.sync.aligned.32x32b.x2.max.u32 {a, b}, %0, [%1];", OUT_IN, []),
        ("shfl.sync.up.b32 %0|p, %1, 1, 0, -1;", OUT_IN, []),
        ("mov.b64 {%0, _}, %1;", ': "=r"(v) : "l"(x)', []),
        ("ld.shared.v2.u32 {%0, %1}, [%1];", OUT_IN, ["error input-written"]),
        ("call.uni (%0), f, (%1);", OUT_IN, []),
        ("call f, (%0);", ':: "r"(v)', []),
        ("xor .b32 %0, %0, %1;", OUT_IN, READ),
        ("{ .reg .b32 %%0; mov.b32 %%0, %1; mov.b32 %0, %%0; }", OUT_IN, []),
        ("mov.u32 %0, %%laneid; mov.u32 %0, %tid.x;", ': "=r"(v)', []),
        ("bar.sync %1;", OUT_IN, ["error never-written"]),
        ("", ': "=r"(v)', ["warning never-written"]),
        ("", ': "+r"(v) : "r"(x) : "memory"', []),
        ("mov.b32 %0, 1;", OUT_IN, ["warning unused-operand"]),
        ("add.s32 %0, %1, %2;", OUT_IN, ["error no-such-operand"]),
        ("mov.b32 %0, %1; // %2", OUT_IN, ["error no-such-operand"]),
        ("bar.sync %0;", "", ["error no-such-operand"]),
        ("{ .reg .b32 %0; mov.b32 %0, 1; }", "", []),
        ("add.s32 %0, %0, 1;", ': "=r"(v) : "0"(x)', []),
        ("add.s32 %1, %1, 1;", ': "=r"(v) : "0"(x)', []),
        ("add.s32 %0, %0, %1;", ': "=&r"(v) : "r"(x)', READ),
        ("add.s32 %[a], %[a], %[b];", ': [a] "=r"(v) : [b] "r"(x)', READ),
        ("add.s32 %[a], %[b], %[c];", ': [a] "=r"(v) : [b] "r"(x)', ["error no-such-operand"]),
        ("ldmatrix.sync.aligned.m8n8.x%2.shared.b16 {%0}, [%1];", OUT_IN + ', "n"(1)', []),
    ],
)
def test_reads_and_writes(ptx, operands, expected):
    assert verdicts(ptx, operands) == expected


@pytest.mark.parametrize(
    ("setup", "scale", "source", "expected"),
    [
        ("", "1", '"r"(x)', READ),
        ("", "0", '"r"(x)', []),
        ("setp.ne.b32 p, %3, 0;", "p", '"r"(x)', READ),
        ("setp.ne.b32 p, %3, 0;", "p", '"n"(0)', []),
        ("", "%3", '"n"(1)', READ),
        ("", "%3", '"n"(Accumulate)', ["warning read-before-write"]),
    ],
)
def test_wgmma_reads_its_accumulator_as_scale_d_says(setup, scale, source, expected):
    ptx = f"bar.sync %3; {setup} wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 "
    ptx += f"{{%0, %1}}, %2, %2, {scale}, 1, 1, 0, 0;"
    assert verdicts(ptx, f': "=r"(a), "=r"(b) : "l"(d), {source}') == expected


def test_an_mma_accumulator_gets_one_message():
    ptx = "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4}, {%4}, {%0,%1,%2,%3};"
    [finding] = lint_asm(ptx, ': "=f"(d[0]), "=f"(d[1]), "=f"(d[2]), "=f"(d[3]) : "r"(x)').findings
    assert finding.message.endswith('use "+f"(d[0]); likewise %1, %2, %3')


@pytest.mark.parametrize(
    ("ptx", "operands", "reason"),
    [
        ("frobnicate.b32 %0, %1;", OUT_IN, "unknown instruction frobnicate.b32"),
        ("frobnicate %0, %1;", OUT_IN, "unknown instruction frobnicate"),
        ("mbarrier.frobnicate.b64 %0, [%1];", OUT_IN, "unknown instruction"),
        ("add%1.f32 %0, %0, %0;", ': "+f"(v) : "C"(mode)', '"C" operand'),
        ("add.s32 %0, %1, ", OUT_IN, "cannot read the PTX"),
        ("mov.b32 %0 %1;", OUT_IN, "cannot read the PTX"),
        ("mov.b32 %0, %r1;", OUT_IN, "modifier"),
    ],
)
def test_what_it_cannot_read_is_not_clean(ptx, operands, reason):
    report = lint_asm(ptx, operands)
    assert (report.checked, report.findings) == (0, [])
    assert [reason in place.reason for place in report.not_checked] == [True]
