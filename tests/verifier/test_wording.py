"""What a report says of bounded checks and of aliasing, in each of its forms."""

from dataclasses import replace

import pytest

from gpumemlab.verifier import Counterexample, FunctionReport, Report, verify, wording
from gpumemlab.verifier.driver import CALLS_APART
from gpumemlab.views.report import report_html
from tests.verifier.test_input import FOLDS

BOUNDED = Report((FunctionReport("f", "bounded", shapes=("%a is 3x5", "%a is 9x17")),), ("cse",))
OVERLAP = Counterexample("memory", "AFTER leaves another value", "1", "2", needs_aliasing=True)


@pytest.mark.parametrize("form", [repr, report_html])
def test_bounded_lists_its_shapes_and_claims_no_others(form):
    shown = form(BOUNDED)
    assert all(
        text in shown for text in ("bounded", "%a is 3x5", "%a is 9x17", "nothing is claimed of other")
    )


def test_bounded_for_a_program():
    assert wording.as_json(BOUNDED)["functions"][0]["shapes"] == ("%a is 3x5", "%a is 9x17")
    assert BOUNDED.exit_code == 3


@pytest.mark.parametrize("needs", [True, False])
def test_aliasing_is_said_first(needs):
    function = FunctionReport("f", "refuted", counterexample=replace(OVERLAP, needs_aliasing=needs))
    assert repr(function).startswith("@f: refuted: this needs arguments that overlap") == needs
    assert ("--no-alias" in repr(function)) == needs
    assert wording.as_json(Report((function,)))["functions"][0]["counterexample"]["needs_aliasing"] == needs


@pytest.mark.needs("mlir-opt")
@pytest.mark.parametrize("asked", [True, False])
def test_no_alias_is_printed(asked):
    report = verify(FOLDS, passes="canonicalize", no_alias=asked)
    forms = repr(report), report_html(report), wording.as_json(report)["assumptions"]
    assert [wording.NO_ALIAS in form for form in forms] == [asked] * 3
    assert report_html(report).count(">assuming<") == 1


@pytest.mark.needs("mlir-opt")
@pytest.mark.parametrize("asked", [True, False])
def test_no_alias_is_also_asked_of_the_files_own_calls(asked):
    caller = """func.func @caller(%x: i32) -> i32 {
      %dead = arith.constant 0 : i32
      %r = call @callee(%x) : (i32) -> i32
      return %r : i32
    }
    func.func @callee(%x: i32) -> i32 {
      %dead = arith.constant 0 : i32
      return %x : i32
    }"""
    functions = verify(caller, passes="canonicalize", no_alias=asked).functions
    assert [f"{CALLS_APART}: @callee" in each.assumptions for each in functions] == [asked, False]
