"""For each rule, a compiler shows the harm, and shows that it is gone once the advice is applied."""

import re

import numpy as np
import pytest

from gpumemlab import tools, trace
from gpumemlab.errors import ToolFailed
from gpumemlab.gpu.nvrtc import compile_source
from gpumemlab.lint import lint_source
from gpumemlab.tracer.compile import with_clang, with_nvrtc


def nvrtc(source):
    return with_nvrtc(source).checked().stdout


def clang(source):
    return with_clang(source, tools.find("clang")).checked().stdout


both_compilers = pytest.mark.parametrize(
    "to_ptx",
    [pytest.param(nvrtc, marks=pytest.mark.nvrtc), pytest.param(clang, marks=pytest.mark.needs("clang"))],
)


def kernel(body, helper=""):
    return f'{helper}\nextern "C" __global__ void k(unsigned *v, int n) {{\n{body}\n}}'


def advised(source, rule):
    """The source with each finding's advice carried out as it is worded. A statement has one line."""
    findings = lint_source(source).findings
    assert {finding.rule for finding in findings} == {rule}
    lines = source.split("\n")
    for finding in findings:
        lines[finding.line - 1] = carried_out(finding.message, lines[finding.line - 1])
    assert lint_source("\n".join(lines)).findings == []
    return "\n".join(lines)


def carried_out(message, line):
    template = re.search(r'"([^"]*)"', line)[1]
    if found := re.search(r'use ("[=+&]+\w"(\(\w+\)))', message):
        line = re.sub(r'"[=+]\w"' + re.escape(found[2]), found[1], line)
    if found := re.search(r'use ("l"\(\w+\((\w+)\)\))', message):
        line = line.replace(f'"l"({found[2]})', found[1])
    if found := re.search(r"braces by `(.* (%\d+);)`", message):
        line = line.replace(template, f"{{ {found[1]} {template.replace(found[2], 'copy')} }}")
    if "`asm volatile`" in message:
        line = line.replace("asm(", "asm volatile(")
    if 'add a "memory" clobber' in message:
        line = line.replace("));", ') : "memory");')
    if "between { and }" in message:
        line = line.replace(template, f"{{ {template} }}")
    if "no semicolon" in message:
        line = line.replace(template, template + ";")
    if "add .shared" in message:
        line = line.replace(".u32 ", ".shared.u32 ")
    return line


def run(ptx, *values):
    array = np.array(values, np.uint32)
    return array.tolist() if not trace(ptx, 1, 1, [array, np.int32(2)]).faults else "fault"


WRONG_VALUES = {
    "input-written": (
        'unsigned x = v[0];\nasm volatile("add.u32 %1, %1, 1; mov.u32 %0, %1;" : "=r"(v[1]) : "r"(x));'
        "v[2] = x;",
        [5, 6, 5],
    ),
    "read-before-write": (
        'unsigned x = v[0];\nasm("add.u32 %0, %0, 1;" : "=r"(x));\nv[1] = x;',
        [5, 6, 0],
    ),
    "early-clobber": (
        'unsigned x = v[0];\nasm("add.u32 %0, %0, 1; add.u32 %0, %0, %1;" : "+r"(x) : "r"(x));\nv[1] = x;',
        [5, 11, 0],
    ),
    "split-carry": (
        'unsigned low;\nasm("add.cc.u32 %0, %1, -1;" : "=r"(low) : "r"(v[0]));\n'
        'asm("addc.u32 %0, %1, 0;" : "=r"(v[1]) : "r"(v[0]));',
        [5, 6, 0],
    ),
    "not-volatile": (
        'unsigned old;\nasm("atom.add.u32 %0, [%1], 1;" : "=r"(old) : "l"(v));',
        [6, 0, 0],
    ),
}


@both_compilers
@pytest.mark.parametrize("rule", WRONG_VALUES)
def test_the_result_is_wrong_until_the_advice_is_applied(to_ptx, rule):
    body, right = WRONG_VALUES[rule]
    assert run(to_ptx(kernel(body)), 5, 0, 0) != right
    assert run(to_ptx(advised(kernel(body), rule)), 5, 0, 0) == right


@both_compilers
def test_a_loop_gives_a_plain_output_the_register_of_an_input(to_ptx):
    helper = """__device__ unsigned plus_1(unsigned x) { unsigned y;
        asm("mov.u32 %0, 1; add.u32 %0, %0, %1;" : "=r"(y) : "r"(x));
        return y; }"""
    source = kernel("unsigned x = *v;\n#pragma unroll 1\nwhile (n--) x = plus_1(x);\n*v = x;", helper)
    assert run(to_ptx(source), 5) == [2]
    assert run(to_ptx(advised(source, "early-clobber")), 5) == [7]


@both_compilers
def test_the_advice_for_a_written_input_spares_a_loop_counter(to_ptx):
    body = """for (unsigned i = 0; i < 3; i++)
        asm("and.b32 %1, %0, 255; xor.b32 %0, %0, %1;" : "+r"(v[i]) : "r"(i));"""
    assert run(to_ptx(advised(kernel(body), "input-written")), 263, 519, 775) == [256, 512, 768]


@pytest.mark.nvrtc
def test_a_poll_is_hoisted_out_of_its_loop():
    source = kernel('unsigned go; do\nasm("ld.acquire.gpu.u32 %0, [%1];" : "=r"(go) : "l"(v));\nwhile (!go);')
    polls_in_loop = r"(?s)(\$L__BB\w+):.*ld\.acquire.*bra\s+\1"
    assert not re.search(polls_in_loop, nvrtc(source))
    assert re.search(polls_in_loop, nvrtc(advised(source, "not-volatile")))


@pytest.mark.needs("clang")
@pytest.mark.parametrize(
    "ptx", ["st.release.gpu.u32 [%0], 1;", "{ .reg .pred p; mbarrier.test_wait.b64 p, [%0], 0; }"]
)
def test_a_load_sinks_past_a_statement_with_no_memory_clobber(ptx):
    source = kernel(f'unsigned seen = v[1];\nasm volatile("{ptx}" :: "l"(v));\nif (n) v[2] = seen;')
    loads_first = r"(?s)ld\.global.*(st\.release|test_wait)"
    assert not re.search(loads_first, clang(source))
    assert re.search(loads_first, clang(advised(source, "no-memory-clobber")))


@pytest.mark.nvrtc
@pytest.mark.parametrize(
    ("ptx", "rule", "refusal"),
    [
        ("AGAIN: shr.u32 %0, %0, 1; bra DONE; DONE:", "unscoped-name", "Duplicate definition of label"),
        (
            ".reg .b32 t; mov.b32 t, %0; add.u32 %0, t, t;",
            "unscoped-name",
            "Duplicate definition of variable",
        ),
        ("shr.u32 %0, %0, 1", "missing-semicolon", "syntax error"),
    ],
)
def test_ptxas_refuses_it_until_the_advice_is_applied(ptx, rule, refusal):
    helper = f'__device__ __forceinline__ void f(unsigned &x) {{\nasm volatile("{ptx}" : "+r"(x)); }}'
    source = kernel("f(v[0]); f(v[1]);", helper)
    with pytest.raises(ToolFailed, match=refusal):
        compile_source(source)
    assert compile_source(advised(source, rule)).cubin


@pytest.mark.nvrtc
@pytest.mark.parametrize(
    ("load", "rule"),
    [
        ('"ld.u32 %0, [%1];" : "=r"(v[1]) : "l"(__cvta_generic_to_shared(tile))', "address-space"),
        ('"ld.u32 %0, [%1];" : "=r"(v[1]) : "r"(offset(tile))', "width-mismatch"),
    ],
)
def test_an_address_in_the_wrong_space_misses_its_target(load, rule):
    helper = "__device__ unsigned offset(void *p) { return __cvta_generic_to_shared(p); }"
    source = kernel(f'__shared__ unsigned tile[1]; tile[0] = v[0];\nasm volatile({load} : "memory");', helper)
    assert run(nvrtc(source), 5, 0) == "fault"
    assert run(nvrtc(advised(source, rule)), 5, 0) == [5, 5]


@pytest.mark.nvrtc
def test_a_generic_address_reaches_a_shared_instruction_unconverted():
    source = kernel('__shared__ int tile[1];\nasm("st.shared.u32 [%0], 1;" :: "l"(tile));')
    unconverted = r"(?s)cvta\.shared\.u64\s+(%\w+),.*st\.shared\.u32 \[\1\]"
    assert re.search(unconverted, nvrtc(source))
    assert not re.search(unconverted, nvrtc(advised(source, "address-space")))
