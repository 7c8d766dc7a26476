"""Verdicts on mutants against runs of both sides, and those runs against faults that they must see."""

from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from gpumemlab import tools
from gpumemlab.verifier import FunctionReport, Report
from gpumemlab.verifier.hunt.execution.sandbox.oracle import Oracle
from tests.hunt.mutation import check, seeds
from tests.verifier import fooling

pytestmark = pytest.mark.needs("mlir-opt-22", "mlir-translate-22", "lli-22", "clang-22")


@pytest.fixture(scope="module")
def tool():
    return tools.find("mlir-opt", 22)


@pytest.fixture(scope="module")
def oracle(tool):
    return Oracle(tool)


def checked(pairs, oracle, judge=check.verdict_on):
    tally = check.Tally()
    check.check(pairs, oracle, Random(0), tally, judge)
    return tally


def test_verdicts_on_mutants_agree_with_execution(tool, oracle):
    dice = Random(0)
    pairs = seeds.parsed(tool, dice.sample(seeds.written(), 120)) + seeds.generated(tool, 5, "quick")
    tally = checked(check.mutants(tool, pairs, dice), oracle)
    assert not tally.disagreements, tally.disagreements[0]
    assert min(tally.confirmed["proved"], tally.confirmed["refuted"]) >= 10


def believing_everything(tool, pairs):
    """Each pair, with a judge that calls it proved."""
    parsed = seeds.parsed(tool, [(pair.name, pair.before, pair.after) for pair in pairs])
    return parsed, lambda pair: Report((FunctionReport("f", "proved"),))


FAULTS = {
    "integers: a remainder is speculated": "undefined",
    "integers: an index cast loses its sign": "returns",
    "llvm_memory: a slot moves to an odd offset": "misaligned",
    "llvm_memory: a store comes after the lifetime's end": "undefined",
    "memrefs: an element is stored back": "may be constant",
    "memrefs: a gap between strided elements is read": "may not exist",
    "memrefs: a local buffer is read after a callee frees it": "undefined",
    "memrefs: an alloca outlives its loop": "undefined",
    "memrefs: a row overruns into the next": "undefined",
    "control: a loop's comparison becomes unsigned": "byte",
    "gpu: a load moves above a barrier": "race",
    "gpu: a barrier is copied into both arms of a divergent branch": "undefined",
}


def test_a_false_proof_is_caught(tool, oracle):
    pairs, judge = believing_everything(tool, [pair for pair in fooling.PAIRS if pair.name in FAULTS])
    objections = checked(pairs, oracle, judge).disagreements
    assert len(objections) == len(FAULTS)
    for pair, objection in zip(pairs, objections, strict=True):
        assert FAULTS[pair.origin] in objection.partition("\n")[0]


def test_no_right_pair_runs_differently(tool, oracle):
    pairs, judge = believing_everything(tool, [pair for pair in fooling.PAIRS if "proved" in pair.allowed])
    tally = checked(pairs, oracle, judge)
    assert not tally.disagreements, tally.disagreements[0]
    assert tally.confirmed["proved"] >= 10


def test_a_false_refutation_is_caught(tool, oracle):
    (pair,) = seeds.parsed(tool, [each for each in seeds.written() if each[0] == "arguments may alias"])
    report = check.verdict_on(pair)
    assert checked([pair], oracle, lambda _: report).confirmed == Counter(refuted=1)
    (objection,) = checked([replace(pair, after=pair.before)], oracle, lambda _: report).disagreements
    assert objection.startswith("refuted, but both sides run alike")
