import random
from dataclasses import replace
from functools import cache

import pytest

from gpumemlab import tools
from gpumemlab.models.types import IntType, StructType
from gpumemlab.verifier.compiler import read_all
from gpumemlab.verifier.hunt.grammars import GRAMMARS, generate
from gpumemlab.verifier.hunt.grammars.aggregates import Hop
from gpumemlab.verifier.hunt.grammars.inline_ptx import Operand, PtxProgram
from gpumemlab.verifier.hunt.grammars.launches import Access, Index, LaunchProgram
from gpumemlab.verifier.hunt.grammars.slots import Place, SlotProgram, Step
from gpumemlab.verifier.hunt.grammars.views import Axis, Number
from gpumemlab.verifier.hunt.kinds import KINDS, kind_of

NAMES = [kind.name for kind in KINDS]


def texts(*arguments):
    return [program.text for program in generate(*arguments)]


@cache
def with_simplifications(kind):
    count = 4 * kind_of(kind).first_round
    programs = generate(kind, count, "valid")
    return programs + [each for program in programs[::5] for each in program.simpler() if each.is_defined]


def test_every_kind_has_a_grammar():
    assert [*GRAMMARS] == NAMES


@pytest.mark.parametrize("kind", NAMES)
def test_a_key_repeats_and_another_gives_other_programs(kind):
    first = texts(kind, 30, "a")
    assert first == texts(kind, 30, "a")
    assert len(set(first) - set(texts(kind, 30, "b"))) > 15


@pytest.mark.parametrize(
    ("kind", "version"),
    [
        pytest.param(kind.name, version, marks=pytest.mark.needs(f"mlir-opt-{version}"))
        for kind in KINDS
        for version in (19, 21, 22)
        if version >= kind.oldest
    ],
)
def test_programs_and_their_simplifications_are_valid(kind, version):
    programs = with_simplifications(kind)
    assert len(read_all(tools.find("mlir-opt", version), [each.text for each in programs])) == len(programs)


@pytest.mark.thorough
@pytest.mark.parametrize("kind", NAMES)
def test_simplifying_never_goes_round_in_a_circle(kind):
    choices = random.Random(0)
    for program in generate(kind, 25 if kind_of(kind).usual_pass else 3, "circle"):
        seen = set()
        while simpler := [each for each in program.simpler() if each.is_defined]:
            seen.add(program)
            assert seen.isdisjoint(simpler)
            program = choices.choice(simpler[len(simpler) // 2 :])


def test_undefined_uses_of_an_alloca_are_rejected():
    first, second = Place(0, (Hop(0),)), Place(0, (Hop(1),))

    def is_defined(*steps):
        return SlotProgram((StructType((IntType(8), IntType(32))),), steps).is_defined

    assert is_defined(Step("store", second), Step("load", source=second))
    assert not is_defined(Step("store", first), Step("load", source=second))
    assert not is_defined(Step("store", replace(second, past=1)))
    assert not is_defined(Step("copy", Place(0), Place(0)))
    assert is_defined(Step("copy", Place(0), Place(0), overlapping=True))
    assert not is_defined(
        Step("fill", second), Step("copy", second, Place(0, past=0)), Step("load", source=second)
    )


def test_launches_stay_in_bounds_and_do_not_race():
    def is_defined(*accesses):
        return LaunchProgram((Axis(Number(2)),), None, (), accesses).is_defined

    own, first = (Index(0, "thread"),), (Index(0),)
    assert is_defined(Access("store", own), Access("load", own))
    assert not is_defined(Access("store", (Index(1, "thread"),)))
    assert not is_defined(Access("store", own), Access("load", first))
    assert is_defined(Access("atomic", own), Access("atomic", first))


def test_a_predicate_guards_a_single_instruction():
    assert PtxProgram((Operand("w"),), "argument").is_defined
    assert not PtxProgram((Operand("w"), Operand("w")), "argument").is_defined
