"""Reductions across threads: the ops, the loops that become them, and what they are lowered to."""

from pathlib import Path

import pytest

from gpumemlab import tools
from gpumemlab.verifier import compare, verify
from gpumemlab.verifier.semantics.assumptions import Assumption
from tests.hunt.mutation import seeds
from tests.verifier.fooling import read
from tests.verifier.kernels import KERNELS
from tests.verifier.pairs import check, edited, function

pytestmark = pytest.mark.needs("mlir-opt-22")

PAIRS = read(Path(__file__).with_name("reductions.pairs"))
NOT_REFUTABLE = ("becomes uniform", "an empty sum")  # no run gives a meaning to what AFTER does
TO_A_LAUNCH = "func.func(gpu-map-parallel-loops),convert-parallel-loops-to-gpu"


@pytest.fixture(scope="module")
def modules():
    parsed = seeds.parsed(
        tools.find("mlir-opt", 22), [(pair.name, pair.before, pair.after) for pair in PAIRS]
    )
    return {pair.origin: (pair.before, pair.after) for pair in parsed}


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair.name)
def test_each_pair_gets_its_verdict(pair, modules):
    expected = "unknown" if pair.name.endswith(NOT_REFUTABLE) else pair.allowed[0]
    report = compare(*modules[pair.name], major=22)
    assert report.verdict == expected, f"{pair.reason}\n{report!r}"


def test_a_float_sum_may_lose_only_a_zero_as_its_initial_value():
    text = (KERNELS / "row_norm.mlir").read_text(encoding="utf-8").replace("200", "2")
    (result,) = verify(text, passes=TO_A_LAUNCH, mlir=22).functions
    assert result.verdict == "proved"
    assert Assumption.NEUTRAL_START.value.format("-0.0") in result.assumptions
    other = edited(text, "constant 0.0", "constant 5.0", "store %norm", "store %sum")
    assert verify(other, passes=TO_A_LAUNCH, mlir=22).verdict == "refuted"


def block_sum(blocks, threads):
    return function(
        f"(%m: memref<{blocks}x{threads}xf32>)",
        f"""%one = arith.constant 1 : index
        %blocks = arith.constant {blocks} : index
        %threads = arith.constant {threads} : index
        gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %one, %gz = %one)
                   threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one) {{
          %x = memref.load %m[%bx, %tx] : memref<{blocks}x{threads}xf32>
          %sum = gpu.all_reduce add %x uniform {{}} : (f32) -> f32
          memref.store %sum, %m[%bx, %tx] : memref<{blocks}x{threads}xf32>
          gpu.terminator
        }}
        return""",
    )


def lowered(text):
    passes = "--pass-pipeline=builtin.module(gpu-kernel-outlining,gpu.module(convert-gpu-to-nvvm))"
    return tools.run("mlir-opt", [passes], text, version=22).checked().stdout


@pytest.mark.parametrize(("blocks", "threads", "verdict"), [(100_000, 40, "proved"), (1, 65, "refuted")])
def test_the_lowering_is_right_for_two_warps_on_any_grid_and_races_for_three(blocks, threads, verdict):
    text = block_sum(blocks, threads)
    assert verify(text, lowered(text)).verdict == verdict


@pytest.mark.parametrize(
    "fault",
    [("llvm.fadd", "llvm.fmul"), ("nvvm.barrier0", ""), ("arith.constant 3 :", "arith.constant 2 :")],
    ids=["another op", "no barrier", "fewer blocks"],
)
def test_a_fault_in_the_lowering_is_refuted(fault):
    text = block_sum(3, 34)
    assert verify(text, edited(lowered(text), *fault)).verdict == "refuted"


@pytest.mark.parametrize(("large", "verdict"), [("4.0", "refuted"), ("1.0e9", "unknown")])
def test_a_refutation_never_rests_on_one_order(large, verdict):
    """Some order gives `large + 1 - large` as 0 if the 1 is rounded away, and another gives 1."""
    text = edited(
        block_sum(1, 3),
        "%x = memref.load %m[%bx, %tx] : memref<1x3xf32>",
        f"""%all = arith.constant dense<[{large}, -{large}, 1.0]> : vector<3xf32>
        %zero = arith.constant 0.0 : f32
        %x = vector.extract %all[%tx] : f32 from vector<3xf32>""",
    )
    assert check(text, "store %sum", "store %zero").verdict == verdict
