"""Reshapes, vectors and copies mean what their spelled-out forms do, and their lowerings are proved."""

import re
from pathlib import Path

import pytest

from gpumemlab import tools
from gpumemlab.verifier import compare, verify
from tests.hunt.mutation import seeds
from tests.verifier import fooling

pytestmark = pytest.mark.needs("mlir-opt-22")

HERE = Path(__file__).parent
CHOICE = re.compile("⟦(.*?)¦(.*?)⟧")
"""In these pairs, AFTER is right with the first text of each `⟦right¦wrong⟧`, and wrong with the second."""
CASES = {
    f"{pair.name}, {verdict}": (verdict, pair.before, CHOICE.sub(choice, pair.after))
    for pair in fooling.read(HERE / "memory_ops.pairs")
    for verdict, choice in (("proved", r"\1"), ("refuted", r"\2"))
}


@pytest.fixture(scope="module")
def modules():
    parsed = seeds.parsed(tools.find("mlir-opt", 22), [(name, *case[1:]) for name, case in CASES.items()])
    return {pair.origin: (pair.before, pair.after) for pair in parsed}


@pytest.mark.parametrize("name", CASES)
def test_the_verdict(name, modules):
    report = compare(*modules[name], major=22)
    assert report.verdict == CASES[name][0], repr(report)


@pytest.mark.parametrize(
    "passes",
    [
        "fold-memref-alias-ops,lower-affine",
        "expand-strided-metadata,lower-affine",
        "func.func(lower-vector-mask),convert-vector-to-scf{full-unroll=true}",
        "func.func(lower-vector-mask),convert-vector-to-llvm{force-32bit-vector-indices=0}",
    ],
)
def test_a_lowering_is_proved(passes):
    report = verify(HERE / "memory_ops.mlir", passes=passes, mlir=22)
    assert report.verdict == "proved", repr(report)


STRIDED_COPY = """func.func @f(%a: memref<?x2xi32, strided<[4, 1]>>, %b: memref<?x2xi32>) {
  memref.copy %a, %b : memref<?x2xi32, strided<[4, 1]>> to memref<?x2xi32>
  return
}"""


def test_the_runtime_copies_as_memref_copy_does():
    report = verify(STRIDED_COPY, passes="finalize-memref-to-llvm", mlir=22)
    assert report.verdict == "proved", repr(report)
    lowered = report.after()
    swapped = re.sub(r"(call @memrefCopy\(%\w+), (%\w+), (%\w+)", r"\1, \3, \2", lowered)
    assert swapped != lowered
    assert verify(STRIDED_COPY, swapped, mlir=22).verdict == "refuted"
