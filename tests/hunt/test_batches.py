from dataclasses import dataclass
from pathlib import Path

import pytest

from gpumemlab import InputError, tools
from gpumemlab.verifier import compiler
from gpumemlab.verifier.hunt.judge import Judge

FINDINGS = Path(__file__).parents[1] / "findings"


@dataclass(frozen=True)
class Given:
    text: str


def verdicts(tool, pass_name, *names):
    sources = ((FINDINGS / f"{name}.mlir").read_text() for name in names)
    without_aliases = (tools.execute(tool, ["--mlir-print-local-scope"], text).stdout for text in sources)
    texts = [f"{text}// {number}\n" for number, text in enumerate(without_aliases)]
    judge = Judge(tool, pass_name)
    judge.expect(map(Given, texts))
    return [judge(Given(text)) for text in texts]


@pytest.mark.needs("mlir-opt-22")
def test_a_crash_takes_no_other_program_with_it():
    names = (
        "odd_width",
        "odd_width_crash",
        "odd_width_crash",
        "lost_offset",
        "lost_alignment",
        "odd_width_crash",
    )
    found = verdicts(tools.find("mlir-opt", 22), "sroa", *names)
    crash = "compiler-failed"
    assert [each.verdict for each in found] == ["refuted", crash, crash, "unchanged", "refuted", crash]
    assert (found[1].symptom, found[1].fatal) == ("mlir-opt crashed", True)


@pytest.mark.needs("mlir-opt-22")
def test_an_error_goes_to_its_own_program_whatever_the_exit_status():
    names = "unsupported_type", "operand_order", "earlier_use", "lone_read_write"
    found = verdicts(tools.find("mlir-opt", 22), "convert-nvvm-to-llvm", *names)
    assert [each.verdict for each in found] == ["compiler-failed", "refuted"] * 2
    assert "register type" in found[0].symptom
    assert "dominate" in found[2].symptom


@pytest.mark.needs("mlir-opt")
def test_a_hang_goes_to_its_own_program(patched_compiler, monkeypatch):
    monkeypatch.setattr(compiler, "HANG_SECONDS", 2.0)
    path = patched_compiler(
        'in=$(cat); case "$in" in *i24*) sleep 60;; esac; printf "%s\\n" "$in" | "$real" "$@"'
    )
    found = verdicts(tools.find("mlir-opt", path), "sroa", "lost_alignment", "odd_width", "lost_offset")
    assert [each.verdict for each in found] == ["refuted", "compiler-failed", "unchanged"]
    assert "time limit" in found[1].symptom


@pytest.mark.needs("mlir-opt")
def test_a_compiler_without_the_pass_is_an_error_and_no_finding():
    with pytest.raises(InputError, match="no-such-pass"):
        verdicts(tools.find("mlir-opt"), "no-such-pass", "odd_width")
