"""The sandbox runs every op with a meaning and sees what it must. No fault that it sees is proved."""

from dataclasses import replace
from random import Random

import pytest

from gpumemlab import tools
from gpumemlab.ir.printer import print_op
from gpumemlab.verifier import FunctionReport, Report
from gpumemlab.verifier.hunt.execution.sandbox.oracle import Oracle
from tests.hunt.mutation import check, seeds
from tests.hunt.mutation.claims import Claim, hold, never_run
from tests.verifier import fooling
from tests.verifier.kernels import SMALL
from tests.verifier.pairs import edited

pytestmark = pytest.mark.needs("mlir-opt-22", "mlir-translate-22", "lli-22", "clang-22")

PROVED = Report((FunctionReport("f", "proved"),))
INLINE_PTX = ["llvm.inline_asm", "nvvm.inline_ptx"]  # the cross-check reads these off llc's output


@pytest.fixture(scope="module")
def tool():
    return tools.find("mlir-opt", 22)


@pytest.fixture(scope="module")
def steps(tool):
    return seeds.lowered(tool, SMALL.glob("*.mlir"))


@pytest.fixture(scope="module")
def pairs(tool):
    written = [(each.name, each.before, each.after) for each in fooling.read(SMALL / "runs.pairs")]
    return {pair.origin.removeprefix("runs: "): pair for pair in seeds.parsed(tool, written)}


def findings(tool, pairs, report=PROVED):
    return hold([Claim(pair.before, pair.after, report) for pair in pairs], Oracle(tool), Random(0))


def with_new_ops(pairs):
    seen = set()
    for pair in pairs:
        names = {op.name for side in (pair.before, pair.after) for op in side.walk()}
        if not names <= seen:
            seen |= names
            yield pair


@pytest.mark.needs("mlir-opt-19", "mlir-translate-19")
def test_every_op_with_a_meaning_is_run_in_a_right_step(tool, steps):
    """A new op needs a place in one of the programs of tests/cases/small."""
    old = tools.find("mlir-opt", 19)
    found = findings(tool, with_new_ops(steps))
    found += findings(old, seeds.lowered(old, SMALL.glob("19/*.mlir")))
    assert [each.objection for each in found if each.objection] == []
    missing = never_run({name for each in found for name in each.ops})
    assert missing == INLINE_PTX, missing


NVVM = "gpu.module(convert-gpu-to-nvvm)"
SLIPS = [  # a step, an edit of its output, and what a run must show
    (f"transpose, {NVVM}", '"nvvm.barrier0"() : () -> ()', "", "race"),
    (f"transpose, {NVVM}", "sreg.ctaid.y", "sreg.ctaid.x", "race"),
    (f"transpose, {NVVM}", "!llvm.array<6 x f32>", "!llvm.array<4 x f32>", "undefined"),
    (f"tree_sum, {NVVM}", "bin_op = 1", "bin_op = 2", "byte"),
    (f"tree_sum, {NVVM}", "constant_range<i32, 0, 2>", "constant_range<i32, 0, 1>", "byte"),
    (f"shuffles, {NVVM}", "shfl_kind up", "shfl_kind down", "byte"),
    (
        "tree_sum, gpu-kernel-outlining",
        "known_grid_size = array<i32: 2",
        "known_grid_size = array<i32: 3",
        "undefined",
    ),
    ("temporary, finalize-memref-to-llvm", "15]>", "16]>", "byte"),
    ("temporary, finalize-memref-to-llvm", '"arith.addi"', '"arith.subi"', "byte"),
    (
        "vectors, fold-memref-alias-ops",
        "mask_dim_sizes = array<i64: 3>",
        "mask_dim_sizes = array<i64: 2>",
        "byte",
    ),
]


def test_a_slip_in_a_lowered_kernel_shows(tool, steps):
    steps = {pair.origin: pair for pair in steps}
    texts = [edited(print_op(steps[name].after), old, new) for name, old, new, _ in SLIPS]
    slipped = [
        replace(steps[slip[0]], after=after)
        for slip, after in zip(SLIPS, check.read(tool, texts), strict=True)
    ]
    for slip, finding in zip(SLIPS, findings(tool, slipped), strict=True):
        assert slip[-1] in (finding.objection or "nothing"), slip


def test_no_planted_fault_that_shows_is_proved_or_bounded(tool, steps):
    dice, tally = Random(0), check.Tally()
    kernels = [pair for pair in steps if pair.origin.startswith(("transpose", "temporary", "cuda", "ragged"))]
    check.check(check.planted(tool, dice.sample(kernels, 16), dice), Oracle(tool), dice, tally)
    assert not tally.disagreements, tally.disagreements[0]
    assert tally.confirmed["refuted"] >= 3


def test_a_race_shows_only_where_there_is_one(tool, pairs):
    wrong, right = findings(tool, [pairs["iterations share an element"], pairs["iterations share a sum"]])
    assert wrong.objection == "AFTER has a race"
    assert right.confirmed


def test_a_bounded_verdict_is_held_to_its_shapes_and_no_others(tool, pairs):
    def at(shape):
        report = Report((FunctionReport("f", "bounded", shapes=("%arg0 has 2 elements, %arg1 = 1", shape)),))
        return findings(tool, [pairs["the loop stops at 11"]], report)[0]

    assert at("%arg0 has 12 elements, %arg1 = 11").confirmed
    assert "byte" in at("%arg0 has 12 elements, %arg1 = 12").objection


def test_the_sandbox_does_not_hide_a_counterexample_by_its_own_choices(tool, pairs):
    tally = check.Tally()
    chosen = [pair for name, pair in pairs.items() if name.startswith(("a load", "a buffer"))]
    check.check(chosen, Oracle(tool), Random(0), tally, lambda pair: check.verdict_on(pair, seconds=20))
    assert (tally.disagreements, tally.confirmed["refuted"]) == ([], 3)
