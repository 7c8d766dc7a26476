"""Induction over loops of every form. The trip counts are dynamic, so nothing else can prove these pairs."""

from pathlib import Path

import pytest

from gpumemlab import tools
from gpumemlab.verifier import compare, verify
from gpumemlab.verifier.semantics.assumptions import Assumption
from tests.hunt.mutation import seeds
from tests.verifier.fooling import read
from tests.verifier.pairs import CONSTANTS, check, function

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


BRANCHES = function(
    "(%m: memref<8xindex>)",
    CONSTANTS
    + """cf.br ^test(%c0 : index)
    ^test(%i: index):
    %more = arith.cmpi slt, %i, BOUND : index
    cf.cond_br %more, ^body, ^end
    ^body:
    memref.store %i, %m[%i] : memref<8xindex>
    %next = arith.addi %i, %c1 : index
    cf.br ^test(%next : index)
    ^end:
    memref.store %i, %m[LAST] : memref<8xindex>
    return""",
)


@pytest.mark.parametrize(
    ("bound", "last", "defined"), [("%c7", "%i", True), ("%c8", "%i", False), ("%c1024", "%c0", False)]
)
def test_a_loop_of_branches_must_be_defined_in_its_last_turn_and_after_it(bound, last, defined):
    text = BRANCHES.replace("BOUND", bound).replace("LAST", last)
    (result,) = check(text, "addi %i, %c1", "addi %c1, %i").functions
    assert (result.verdict, result.cause) == (("proved", None) if defined else ("unknown", "never-defined"))


def test_the_proof_of_a_lowered_loop_says_that_its_counter_must_not_overflow():
    def assumptions(step):
        loop = f"scf.for %i = %c0 to %n step {step} {{ memref.store %i, %m[] : memref<index> }}"
        text = function("(%m: memref<index>, %n: index)", f"{CONSTANTS}{loop}\nreturn")
        (result,) = verify(text, passes="convert-scf-to-cf", mlir=22).functions
        assert result.verdict == "proved"
        return result.assumptions

    assert set(assumptions("%c4")) - set(assumptions("%c1")) == {Assumption.COUNTERS.value}
