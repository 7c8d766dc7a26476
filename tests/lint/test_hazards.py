"""Where the rules about registers, order, names and addresses speak, and where they must not."""

import pytest

from gpumemlab.lint import lint_source

EARLY = ["early-clobber"]
TWO_STEPS = '"mov.b32 %0, 1; add.s32 %0, %0, %1;"'
SETS = '("add.cc.u32 %0, %0, 1;" : "+r"(a));'
TAKES = '("addc.u32 %0, %0, 0;" : "+r"(b));'
WAIT = '"{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%0], 0; }" :: "r"(a)'


def rules(body, head="__device__ int f(int a, int b, int2 c, int *p, int *q)"):
    report = lint_source(f"{head} {{ {body} }}")
    assert report.checked == report.statements > 0, report
    return [finding.rule for finding in report.findings]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f'int r; asm({TWO_STEPS} : "=r"(r) : "r"(a)); return r;', EARLY),
        (f'asm({TWO_STEPS} : "+r"(b) : "r"(a));', EARLY),
        (f'asm({TWO_STEPS} : "=r"(p[0]) : "r"(p[0]));', EARLY),
        (f'asm({TWO_STEPS} : "+r"(*p) : "r"(*p));', EARLY),
        (f'asm({TWO_STEPS} : "=&r"(b) : "r"(a));', []),
        (f'asm({TWO_STEPS} : "=r"(c.x) : "r"(c.y));', []),
        (f'asm({TWO_STEPS} : "=r"(p[0]) : "r"(q[0]));', []),
        (f'int r; asm({TWO_STEPS} : "=r"(r) : "r"(a)); *p = r;', []),
        ('asm("mov.b32 %0, %1; add.s32 %0, %0, %1;" : "=r"(b) : "r"(a));', []),
        ('asm("@g neg.s32 %0, %1; @!g abs.s32 %0, %1;" : "=r"(b) : "r"(a));', []),
        ('asm("{ @g bra X; neg.s32 %0, %1; bra Y; X: abs.s32 %0, %1; Y: }" : "=r"(b) : "r"(a));', []),
        ('asm("{ L: ld.shared.u32 %0, [%1]; @g bra L; }" : "=r"(b) : "r"(a));', EARLY),
        (f"asm{SETS} asm{TAKES}", ["split-carry"] * 2),
        (f"asm{SETS} asm volatile{TAKES}", ["split-carry"]),
        (f"asm volatile{SETS} __asm__ __volatile__{TAKES}", []),
        (f"\n#define asm asm volatile\nasm{SETS} asm{TAKES}\n", []),
        (f"asm{SETS}", []),
        ('asm("add.cc.u32 %0, %0, 1; addc.cc.u32 %1, %1, 0;" : "+r"(a), "+r"(b));', []),
        ('asm("ld.volatile.u32 %0, [%1];" : "=r"(a) : "l"(p));', ["not-volatile"]),
        ('asm("ld.acquire.gpu.u32 %0, [%1];" : "=r"(a) : "l"(p) : "memory");', []),
        ('asm volatile("ld.relaxed.gpu.u32 %0, [%1];" : "=r"(a) : "l"(p));', []),
        ('asm("ld.global.nc.u32 %0, [%1];" : "=r"(a) : "l"(p));', []),
        (f"asm({WAIT});", ["no-memory-clobber"]),
        (f'asm({WAIT} : "memory");', []),
        (f"if (a) {{ asm({WAIT}); }} __syncthreads();", []),
        (f"asm({WAIT}); b = *p; __syncthreads();", ["no-memory-clobber"]),
        (f"__syncthreads(); asm({WAIT});", ["no-memory-clobber"]),
        ('__syncthreads(); if (a) asm("st.release.gpu.u32 [%0], 1;" :: "l"(p));', []),
        ('asm("membar.gl;");', ["no-memory-clobber"]),
        ('asm("fence.proxy.async;");', []),
        ('asm("L%=: bra L%=;" ::);', []),
        ('asm("{"); asm(".reg .b32 t; mov.b32 t, 1;"); asm("}");', []),
        ('asm(".reg .b32 t<2>; mov.b32 t1, 1;"); asm("mov.b32 %0, t1;" : "=r"(a));', []),
        ('asm("{ .reg .b32 t\\n mov.b32 t, 1; }");', ["missing-semicolon"]),
        ('asm("neg.s32 %0, %0\\n @g abs.s32 %0, %0;" : "+r"(a));', ["missing-semicolon"]),
        ('asm("{ mov.b64 {%0, %1}, 0 }" : "=r"(a), "=r"(b));', ["missing-semicolon"]),
        ('asm("bar.sync 0"); asm("trap");', ["missing-semicolon"] * 2),
        ('asm("{ .reg .b32 t; vadd.u32.u32.u32\\n tmp.h0, t, t, t; ld.shared\\n.u32 t, [0]; }");', []),
    ],
)
def test_rules(body, expected):
    assert rules(body) == expected


def test_a_name_in_a_kernel_clashes_only_in_a_loop():
    statement = 'asm(".reg .b32 t; mov.b32 t, 1;");'
    assert rules(statement, "__global__ void k()") == []
    assert rules(f"for (;;) {statement}", "__global__ void k()") == ["unscoped-name"]


@pytest.mark.parametrize("rest", ['", 32;"', '";"', "REST"])
def test_an_instruction_that_may_go_on_is_no_error(rest):
    report = lint_source(f'__device__ void f() {{ asm("bar.sync 0"); asm({rest}); }}')
    assert not report.findings and "may continue" in report.not_checked[0].reason


@pytest.mark.parametrize(
    ("ptx", "is_narrow"),
    [
        ("ldmatrix.sync.aligned.m8n8.x1.b16 {t}, [%0]", True),
        ("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {t}, [%0]", False),
        ("mbarrier.init.b64 [%0], 1", True),
        ("cp.async.ca.shared.global [t], [%0], 4", True),
        ("cp.async.ca.shared.global [%0], [t], 4", False),
        ("cp.async.bulk.global.shared::cta.bulk_group [%0], [t], 16", True),
        ("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [t], [t], 16, [%0]", False),
        ("cp.async.bulk.tensor.1d.shared::cta.global.mbarrier::complete_tx::bytes [t], [%0, {t}], [t]", True),
        ("wmma.load.a.sync.aligned.row.m16n16k16.f16 {t}, [%0]", True),
        ("tcgen05.ld.sync.aligned.32x32b.x1.b32 {t}, [%0]", False),
    ],
)
def test_each_address_has_its_own_space(ptx, is_narrow):
    assert rules(f'asm("{ptx};" :: "r"(a));') == ["width-mismatch"] * is_narrow


@pytest.mark.parametrize(
    ("address", "is_generic"),
    [
        ("s", True),
        ("&s[a]", True),
        ("&s[p[a & 3]]", True),
        ("s + 4", True),
        ("at", True),
        ("s[a]", False),
        ("p", False),
        ("(long)&s[1]", True),
        ("reinterpret_cast<long>(s)", True),
        ("s[a & 3]", False),
        ("(long)s[a]", False),
    ],
)
def test_only_the_address_of_a_shared_variable_is_surely_generic(address, is_generic):
    body = f'__shared__ long s[8]; long *at = &s[1]; asm("st.shared.u32 [%0], 0;" :: "l"({address}));'
    assert rules(body) == ["address-space"] * is_generic


def test_an_address_that_a_branch_converts_is_not_surely_generic():
    converted = "__shared__ int s[8]; int *at = s; if (a) { at = (int *)__cvta_generic_to_shared(at); }"
    assert rules(converted + 'asm("st.shared.u32 [%0], 0;" :: "l"(at));') == []
