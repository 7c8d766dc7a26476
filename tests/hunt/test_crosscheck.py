"""The verifier against execution, and execution against faults that it must see."""

from dataclasses import replace

import pytest

from gpumemlab import tools
from gpumemlab.ir.llvm_types import parse_type
from gpumemlab.verifier import Counterexample
from gpumemlab.verifier.hunt.explain import explain
from gpumemlab.verifier.hunt.grammars import generate
from gpumemlab.verifier.hunt.grammars.slots import Place, SlotProgram, Step
from gpumemlab.verifier.hunt.judge import Judge
from tests.hunt.crosscheck import CrossCheck

HUNTS = [
    pytest.param(
        *hunt,
        marks=pytest.mark.needs(
            f"mlir-opt-{hunt[1]}", f"mlir-translate-{hunt[1]}", "lli-22", "llc-22", "clang-22"
        ),
    )
    for hunt in [("sroa", 22, 120), ("gpu-decompose-memrefs", 19, 12), ("convert-nvvm-to-llvm", 22, 60)]
]


def checked(judge, pass_name, version, count):
    result = CrossCheck()
    result.add(generate(pass_name, count, "quick"), judge(tools.find("mlir-opt", version), pass_name))
    return result


@pytest.mark.parametrize(("pass_name", "version", "count"), HUNTS)
def test_verdicts_agree_with_execution(pass_name, version, count):
    result = checked(Judge, pass_name, version, count)
    assert result.disagreements == []
    assert result.undecided == []
    assert result.verdicts["proved"] > 0 < result.verdicts["refuted"]


@pytest.mark.needs("mlir-opt", "mlir-translate", "lli", "clang")
def test_a_right_decomposition_runs_alike():
    result = checked(Judge, "gpu-decompose-memrefs", "21+", 80)
    assert (result.disagreements, result.undecided, result.verdicts["refuted"]) == ([], [], 0)
    assert result.executed > 40


class Credulous(Judge):
    def report(self, program):
        report = super().report(program)
        return replace(report, verdict="proved") if report.verdict == "refuted" else report


@pytest.mark.parametrize(("pass_name", "version", "count"), HUNTS)
def test_a_false_proof_is_caught(pass_name, version, count):
    result = checked(Credulous, pass_name, version, count)
    assert result.disagreements
    assert all(reason.startswith("proved, but") for reason, _ in result.disagreements)


class Alarmist(Judge):
    def report(self, program):
        report = super().report(program)
        example = Counterexample("binding", "made up", "1", "2")
        return (
            replace(report, verdict="refuted", counterexample=example)
            if report.verdict == "proved"
            else report
        )


@pytest.mark.needs("mlir-opt-22", "mlir-translate-22", "llc-22")
def test_a_false_alarm_is_caught():
    result = checked(Alarmist, "convert-nvvm-to-llvm", 22, 20)
    assert result.disagreements
    assert all("made up" in reason for reason, _ in result.disagreements)


@pytest.mark.needs("mlir-opt-22", "mlir-runner-22", "mlir-translate-22", "lli-22", "clang-22")
def test_a_read_past_an_alloca_is_confirmed_though_it_leaves_no_mark():
    program = SlotProgram((parse_type("struct<(vector<8xi1>, i64)>"),), (Step("copy", source=Place(0)),))
    judge = Judge(tools.find("mlir-opt", 22), "sroa")
    confirmation = explain(program, judge(program), judge).confirmation
    assert confirmation.startswith("confirmed") and confirmation.endswith("it reaches outside an allocation")
