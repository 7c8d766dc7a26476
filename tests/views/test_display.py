"""What a notebook shows for errors, verdicts, formulas, patches and hunts."""

from collections import Counter

import pytest
import sympy
from IPython.core.formatters import DisplayFormatter
from jupyter_client.manager import run_kernel

from gpumemlab.course import hunting
from gpumemlab.course.exercises import exercise
from gpumemlab.verifier import FunctionReport, Report
from gpumemlab.verifier.hunt import HuntReport
from gpumemlab.verifier.reproducer.bundle import Reproducer, confirm
from gpumemlab.views.display import attach
from gpumemlab.views.listing import Listing, patch_html, table


def shown(value):
    class Shell:
        display_formatter = DisplayFormatter()

    attach(Shell)
    return Shell.display_formatter.format(value)[0]


def test_an_expected_error_is_a_few_lines_and_still_fails_the_cell():
    with run_kernel() as kernel:
        reply = kernel.execute("import gpumemlab\ngpumemlab.MemRef((2, 3), (1,))", reply=True, timeout=120)
    advice, place = reply["content"]["traceback"]
    assert (reply["content"]["status"], reply["content"]["ename"]) == ("error", "InputError")
    assert "same length" in advice
    assert place == "At line 2: gpumemlab.MemRef((2, 3), (1,))"


def test_a_verdict_keeps_its_label_alone_and_in_a_table():
    verdict = Report((FunctionReport("f", "proved"),), provenance="recorded, MLIR 22.1.8").verdict
    assert verdict == "proved" and shown(verdict)["text/plain"] == "'proved'"
    for value in (verdict, table(["program", "verdict"], [("f", verdict)])):
        assert "recorded, MLIR 22.1.8" in shown(value)["text/html"]


def test_a_row_says_what_was_not_run():
    row = str(confirm(Reproducer({}, [], "it has a barrier")))
    assert row.startswith("not run: LLVM did not also compile and run") and row.endswith("it has a barrier")


def test_a_product_has_a_sign():
    i, s = sympy.symbols("i s")
    for formula in (i * s, sympy.Matrix([i * s])):
        assert r"i \cdot s" in shown(formula)["text/latex"]


def test_a_patch_is_tinted_and_stays_one_block_of_text():
    block = patch_html("-a < $0\n\n+b")
    assert block.count("background-color") == 2
    assert "a &lt; &#36;0" in block and "\n\n" not in block


def test_a_long_line_wraps_beyond_its_own_indent():
    page = Listing("short\n  " + "x" * 90)._repr_html_()
    assert page.count("text-indent") == 1 and "padding-left:48px" in page


def test_no_label_of_a_nested_field_is_cut_short():
    (picture,) = exercise("4.1").draw(64, 41)
    assert not [label for label in picture.labels if "…" in label.text or label.size < 8]


def test_a_running_hunt_does_not_deny_its_failures():
    text = hunting.progress_text(HuntReport("sroa", "22", 1, generated=Counter(refuted=7, proved=3)))
    assert "10 programs tried in 0 s, and 7 failed" in text and "No finding" not in text


@pytest.mark.parametrize("interrupted", [False, True])
def test_an_interrupted_hunt_gives_a_cell_nothing_to_assert_on(monkeypatch, interrupted):
    report = HuntReport("sroa", "22", 1, interrupted=interrupted)
    monkeypatch.setattr(hunting, "hunt", lambda *_, **__: report)
    assert hunting.watch_hunt("sroa") is (None if interrupted else report)
