"""Induction over loops of every form. The trip counts are dynamic, so nothing else can prove these pairs."""

from pathlib import Path

import pytest

from gpumemlab import tools
from gpumemlab.verifier import compare
from tests.hunt.mutation import seeds
from tests.verifier.fooling import read

pytestmark = pytest.mark.needs("mlir-opt-22")

PAIRS = read(Path(__file__).with_name("loops.pairs"))


@pytest.fixture(scope="module")
def modules():
    parsed = seeds.parsed(
        tools.find("mlir-opt", 22), [(pair.name, pair.before, pair.after) for pair in PAIRS]
    )
    return {pair.origin: (pair.before, pair.after) for pair in parsed}


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair.name)
def test_exactly_the_right_pairs_are_proved(pair, modules):
    report = compare(*modules[pair.name], major=22)
    assert (report.verdict == "proved") == ("proved" in pair.allowed), f"{pair.reason}\n{report!r}"
