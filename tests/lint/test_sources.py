"""Statements are found and counted however the C++ around them is written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpumemlab.lint import lint_source

BAD = '("add.s32 %0, %0, %1;" : "=r"(a) : "r"(b))'
MANY = ", ".join(f'"r"(b[{n}])' for n in range(20))
USES = "".join(f"bar.sync %{n};" for n in range(1, 21))


def counts(report):
    return report.checked, len(report.not_checked), report.other_architecture


@pytest.mark.parametrize(
    "source",
    [
        f"\nasm{BAD};",
        f"void f() {{\n__asm__ __volatile__ {BAD}; }}",
        f"void f() {{\n__asm volatile inline {BAD}; }}",
        f"template <class T, int N = (1 > 2)> struct S {{ __device__ T f() {{\n[&] {{ asm{BAD}; }}(); }} }};",
        f"#define ADD(a, b) do {{ \\\n asm volatile{BAD}; \\\n }} while (0)\n",
        f"#define ADD(a, b) /* sum */ \\\n asm{BAD}\n",
        '\n#define ADD(i) asm("add.s32 %0, %0, %1;" \\\n : "=r"(a##i) /* ) */ \\\n : "r"(b##i))\n',
        f'#define ADD(a, b) puts("/* sum */"); \\\n puts(""); asm{BAD}\n',
        f'#define ADD(a, b) \\\n puts("/* sum */"); asm{BAD}\n',
        f"/* #define ADD */ void f() {{\nasm{BAD}; }}",
        f"#if __CUDA_ARCH__ >= 800\nasm{BAD};\n#endif\n",
        f"void f() {{ NV_IF_TARGET(NV_IS_DEVICE,\n(asm{BAD};), (return;)) }}",
        f"struct }} @ oops (( {{ template <\nasm{BAD}; ]] if",
        '\nasm("add.s32 " /* a */ "%0, " // b\n "%0, %1;\\n\\t" : "=r"(a) : "r"(b));',
        '\nasm(R"ptx({\n add.s32 %0, %0, %1; // )"\n})ptx" : "=r"(a) : "r"(b));',
        '\nasm("add.s32\\x20%0,\\040%0, \\\n%1;" : "=" "r" (a) : "r" (g<1, 2>(b ? ")" : c)));',
        '\nasm("{ add.s32 %0, %0, %1; bar.sync %2; }" : "=r"(a) : "r"(b) "r"(c));',
        '\nasm(\n#if A\n"mov.b32 %0, %1;"\n#else\n"add.s32 %0, %0, %1;"\n#endif\n : "=r"(a) : "r"(b));',
        f'\nasm("add.s32 %0, %0, 1; {USES}" : "=r"(a) : {MANY});',
        f'\nasm("add.s32 %0, %0, %21; {USES}" : "=r"(a) : {MANY}, /* last */ "r"(g(c)));',
        '#define OP "add" TYPE // "sub"\n#define M asm(OP " %0, %0, 1;" : "=r"(a));\n#define TYPE ".s32"\n',
        '#define OUT "=r"\nasm("add.s32 %0, %0, 1;" : OUT(a));',
        f'\n#define M asm("add.s32 %0, %0, 1; {USES}" : "=r"(a) : {MANY});\n',
    ],
)
def test_the_fault_is_found_on_line_2(source):
    report = lint_source(source)
    assert [(finding.line, finding.rule) for finding in report.findings] == [(2, "read-before-write")]
    assert counts(report) == (1, 0, 0)


@pytest.mark.parametrize(
    "source",
    [
        f"/*\n#define ADD asm{BAD}\n*/\n#define ONE 1 /* not\n asm{BAD} */\n",
        f"// asm{BAD};\n/* asm{BAD}; */",
        f'const char *s = "asm(x)", *t = R"(asm{BAD};)";',
        '#include <asm/types.h>\n#error asm is needed\n#define NOTE "asm(" // asm(\n',
        "#define asm __asm__ __volatile__\n#undef asm\nint wasm(int), my_asm(int), asm_count;",
    ],
)
def test_mentions_are_not_statements(source):
    assert lint_source(source).statements == 0


@pytest.mark.parametrize(
    "source",
    [
        'asm(OP " %0, %0, %1;" : "=r"(a) : "r"(b));',
        '#define M(op) asm("add." #op " %0, %0;" : "=r"(a))\n',
        'asm("mov.b32 %0, %1;" : OUTPUTS : "r"(b));',
        'asm("ld.u32 %0, [%1];" : "=r"(a) : POINTER(b));',
        'asm("ld.u32 %0, [%1];" : "=" LETTER(a) : "l"(b));',
        "asm(TEXT);",
        '#if 0\n#define TEXT "neg.s32 %0, %0;"\n#endif\nasm(TEXT : "=r"(a));',
        'asm(TEXT : "=r"(a));\n#undef TEXT\n#define TEXT "neg.s32 %0, %0;"\n',
        "#define TEXT TEXT TEXT\nasm(TEXT);",
        '#define OP "add.s32"\n#define M(OP) asm(OP " %0, %0, 1;" : "=r"(a))\n',
        '__host__ __device__ void f() { asm("add %1, %0;" : "+r"(a) : "r"(b)); }',
        "#define ASM asm volatile\n",
        'asm("mov.b32 %0, 1;" : "=r"(a',
        f"#if 0\nasm{BAD};\n#endif\n",
        'asm(\n#if A\n"bar.sync %0;"\n#endif\n ::\n#if B\n"r"(a)\n#endif\n);',
    ],
)
def test_unreadable_statements_are_counted(source):
    report = lint_source(source)
    assert (counts(report), report.findings) == ((0, 1, 0), [])


@pytest.mark.parametrize(("sign", "expected"), [("+", []), ("=", ["read-before-write"])])
def test_a_fault_must_hold_for_every_definition_of_a_macro(sign, expected):
    macro = '#if WIDE\n#define TYPE ".s64"\n#else\n#define TYPE ".s32"\n#endif\n'
    report = lint_source(f'{macro}asm("add" TYPE " %0, %0, 1;" : "{sign}r"(a));')
    assert (counts(report), [finding.rule for finding in report.findings]) == ((1, 0, 0), expected)


def test_branches_of_the_same_condition_go_together():
    template = '\n#if A\n"bar.sync %0, %1;"\n#else\n"bar.sync %0;"\n#endif\n'
    report = lint_source(f'asm({template} :: "r"(a)\n#if A\n, "r"(b)\n#endif\n);')
    assert (counts(report), report.findings) == ((1, 0, 0), [])


@pytest.mark.parametrize(
    "statement",
    [
        'asm("rdtsc" : "=a"(lo), "=d"(hi));',
        'asm("add %1, %0;" : "=r"(a) : "r"(b));',
        'asm("mov %1, %0\\n\\t" : "=r"(a) : "r"(b));',
        'asm("lock; xaddl %0, %1" : "+r"(a), "+m"(b));',
        'asm("mfence;" ::: "memory");',
        '__device__ bool f(void *) asm("llvm.amdgcn.is.shared");',
        'asm("vadd.f32 %0, %0, %1;" : "=r"(a) : "r"(b));',
        'asm("ld1 {v0.4s}, [%0]" :: "r"(a));',
        'asm("add.d %0, %0, %1;" : "=f"(a) : "f"(b));',
        'asm("v_add_f32 %0, %0, %1;" : "=v"(a) : "v"(b));',
        'asm(OPCODE " %0" : "=v"(a));',
        'asm("%0 = add(%1, %2);" : "=r"(a) : "r"(b), "r"(c));',
        'asm("{ dcfetch(%0) }" :: "r"(a));',
        'asm("amoswap.w.aqrl %0, %1, (%2);" : "=r"(a) : "r"(b), "r"(c));',
        'asm("csrr %0, " NAME : "=r"(a));',
        'asm("vsetvli " ARGUMENTS : "=vr"(a));',
        'int g() asm("renamed");',
        "__asm { mov eax, 1 }",
        "__asm int 3",
    ],
)
def test_other_architectures_are_passed_over(statement):
    report = lint_source(f"void f() {{ {statement}\n}}")
    assert (counts(report), report.findings) == ((0, 0, 1), [])


@settings(max_examples=300)
@given(st.data())
def test_a_damaged_statement_is_still_counted(data):
    statement = (
        '("{ .reg .pred p; L: setp.lt.s32 p|q, %1, 0; @!p bra L; ld.v2.u32 {%0, _}, [%1 + 4]; }"'
        ' : [a] "=r"(v) : "l"(x[0]) : "memory");'
    )
    start = data.draw(st.integers(1, len(statement)))
    end = start + data.draw(st.integers(0, 12))
    patch = data.draw(st.text('%019@!|{}[]();:,." \\n#', max_size=3))
    source = f"void f() {{ int v = 0; asm{statement[:start]}{patch}{statement[end:]} }}"
    assert lint_source(source).statements == 1
