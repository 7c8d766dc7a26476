import re

import pytest

from gpumemlab.errors import ToolFailed
from gpumemlab.gpu.nvrtc import compile_source
from tests.lint.snippets import lint_asm, verdicts

# Legal instructions, in which each $x is a register of the letter x.
LEGAL = """
add.s32 $r, $r, $r | add.f16 $h, $h, $h | fma.rn.bf16x2 $r, $r, $r, $r | add.f64 $l, $l, $l
mul.wide.s32 $l, $r, $r | mad.wide.u16 $r, $h, $h, $r | mul.hi.u64 $l, $l, $l | madc.lo.u32 $r, $r, $r, $r
shl.b64 $l, $l, $r | shr.u16 $h, $h, $r | shf.l.wrap.b32 $r, $r, $r, $r | prmt.b32 $r, $r, $r, $r
popc.b64 $r, $l | bfind.u64 $r, $l | bfe.u64 $l, $l, $r, $r | bfi.b64 $l, $l, $l, $r, $r | brev.b64 $l, $l
set.lt.u32.s64 $r, $l, $l | setp.lt.u16 p, $h, $h | selp.b64 $l, $l, $l, p | slct.b64.s32 $l, $l, $l, $r
dp4a.u32.s32 $r, $r, $r, $r | vadd4.u32.u32.u32 $r, $r, $r, $r | testp.finite.f64 p, $l
mov.b64 {$r, $r}, $l | mov.b64 $l, {$h, $h, $h, $h} | mov.b128 $q, {$l, $l} | cvta.to.global.u64 $l, $l
cvt.u64.u32 $l, $r | cvt.rn.f16.f32 $h, $r | cvt.rn.bf16.f32 $h, $r | cvt.rn.f16x2.f32 $r, $r, $r
cvt.s32.s8 $r, $h | cvt.rna.tf32.f32 $r, $r | cvt.rn.satfinite.e4m3x2.f32 $h, $r, $r
cvt.pack.sat.u8.s32.b32 $r, $r, $r, 0 | ld.global.u8 $h, [l] | ld.global.f32 $r, [l] | st.global.u64 [l], $l
ld.global.v2.u32 {$r, $r}, [l] | st.global.L2::cache_hint.u32 [l], $r, $l | red.global.add.u32 [l], $r
atom.global.cas.b64 $l, [l], $l, $l | atom.global.add.L2::cache_hint.u32 $r, [l], $r, $l
shfl.sync.idx.b32 $r, $r, $r, $r, $r | vote.sync.ballot.b32 $r, p, $r | match.any.sync.b64 $r, $l, $r
redux.sync.add.s32 $r, $r, $r | bar.sync $r, $r | bar.red.popc.u32 $r, $r, p | nanosleep.u32 $r
mbarrier.arrive.expect_tx.shared.b64 $l, [r], $r | mbarrier.try_wait.shared.b64 p, [r], $l, $r
mbarrier.try_wait.parity.shared.b64 p, [r], $r | mapa.shared::cluster.u32 $r, $r, $r
cp.async.ca.shared.global [r], [l], 4, $r | cp.async.ca.shared.global.L2::cache_hint [r], [l], 4, $l
cp.async.bulk.global.shared::cta.bulk_group [l], [r], $r
cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [l, {$r, $r}], [r]
ldmatrix.sync.aligned.m8n8.x2.shared.b16 {$r, $r}, [r] | stmatrix.sync.aligned.m8n8.x1.shared.b16 [r], {$r}
mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {$r, $r}, {$r, $r}, {$r}, {$r, $r}
mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {$l, $l}, {$l}, {$l}, {$l, $l}
wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {$r, $r}, $l, $l, p, 1, 1, 0, 0
"""
INSTRUCTIONS = re.split(r" \| |\n", LEGAL.strip())


def variants():
    """Each instruction as it is, and with the registers of one argument given each other width."""
    for instruction in INSTRUCTIONS:
        yield instruction
        for argument in re.finditer(r"\{\$[^}]*\}|\$\w", instruction):
            for letter in "hrl":
                changed = re.sub(r"\$\w", f"${letter}", argument[0])
                if changed != argument[0]:
                    yield instruction[: argument.start()] + changed + instruction[argument.end() :]


def lint_refuses(instruction):
    letters = re.findall(r"\$(\w)", instruction)
    ptx = re.sub(r"\$\w", "%%%d", instruction) % tuple(range(len(letters)))
    operands = ", ".join(f'"+{letter}"(v)' for letter in letters)
    return "error width-mismatch" in verdicts(ptx + ";", f": {operands}")


@pytest.mark.parametrize("instruction", INSTRUCTIONS)
def test_legal_widths_pass(instruction):
    assert not lint_refuses(instruction)


@pytest.mark.nvrtc
def test_the_width_rule_agrees_with_ptxas():
    cases = list(variants())
    # The first line is wrong, so its number in the log says where the others are.
    lines = ["add.s32 l, h, h", *cases]
    registers = ".reg .b16 h; .reg .b32 r; .reg .b64 l; .reg .b128 q; .reg .pred p;"
    template = "".join(f'"{line.replace("$", "")};\\n"\n' for line in lines)
    with pytest.raises(ToolFailed) as failure:
        compile_source(f'__global__ void k() {{ asm volatile("{{ {registers}" {template} "}}"); }}', "sm_90a")
    numbers = {int(number) for number in re.findall(r"line (\d+); error", str(failure.value))}
    refused = {lines[number - min(numbers)] for number in numbers} - {lines[0]}
    assert len(refused) > 250
    assert {case for case in cases if lint_refuses(case)} == refused


@pytest.mark.parametrize(
    ("ptx", "operands", "severity", "corrected"),
    [
        ("add.s64 %0, %0, 1;", ': "+r"(v)', "error", '"+l"(v)'),
        ("sqrt.rn.f64 %0, 2.0;", ': "=f"(v)', "error", '"=d"(v)'),
        ("ld.shared.f32 %0, [0];", ': "=d"(v)', "error", '"=f"(v)'),
        ("shl.b64 t, t, %0;", ':: "l"(x)', "error", '"r"(x)'),
        ("add.s32 %0, %0, 1;", ': "+f"(v)', "warning", '"+r"(v)'),
        ("ld.global.u32 t, [%0 + 4];", ':: "d"(x)', "warning", '"l"(x)'),
    ],
)
def test_the_message_gives_the_right_constraint(ptx, operands, severity, corrected):
    [finding] = lint_asm(ptx, operands).findings
    assert finding.severity == severity
    assert f"use {corrected}" in finding.message


@pytest.mark.parametrize(
    ("ptx", "operands"),
    [
        ("mov.b32 %0, %1;", ': "=f"(v) : "r"(x)'),
        ("add.f32 %0, %1, %1;", ': "=r"(v) : "f"(x)'),
        ("add.rn.f32.f16 %0, %1, %0;", ': "+f"(v) : "h"(x)'),
        ("ld.shared.u32 %0, [%1]; ld.shared.u32 %0, [%2];", ': "=r"(v) : "r"(x), "l"(y)'),
        ("add.s64 %0, %0, %1;", ': "+l"(v) : "n"(4)'),
    ],
)
def test_unusual_but_legal_letters_pass(ptx, operands):
    assert verdicts(ptx, operands) == []
