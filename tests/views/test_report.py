from dataclasses import replace

import pytest

from gpumemlab.verifier import Counterexample, FunctionReport, Report, verify
from gpumemlab.views.report import _listing, report_bundle
from gpumemlab.views.report_diff import _AT_FAULT
from tests.verifier.test_cases import check
from tests.verifier.test_pairs import PAIRS


@pytest.mark.parametrize(
    ("name", "version", "alternative"),
    [
        pytest.param(name, version, alternative, marks=pytest.mark.needs(f"mlir-opt-{version}"))
        for name, version, alternative in [
            ("decompose_dynamic_store", 19, "sizes [8, 8]"),
            ("sroa_memcpy_padding", 22, "!llvm.struct&lt;(i8, i32)&gt;"),
            ("ptx_operand_order", 22, "wrong: $0 holds 2, not 1"),
        ]
    ],
)
def test_each_kind_of_counterexample_is_drawn(name, version, alternative):
    bundle = report_bundle(check(name, version))
    assert alternative in bundle["text/html"].partition(" alt=")[2].partition('">')[0]
    assert f"live, MLIR {version}" in bundle["text/html"]
    assert "MLIR" not in bundle["text/plain"]
    assert "confirmed" not in bundle["text/plain"]


@pytest.mark.needs("mlir-opt")
def test_the_users_text_stays_text():
    sides = (
        side.replace("@f", '@"<script>"').replace("T\n", "T // <img>\n") + "// </pre><b>"
        for side in PAIRS["halve"][1:]
    )
    html = report_bundle(verify(*sides))["text/html"]
    assert "&lt;script&gt;" in html
    assert not any(tag in html for tag in ("<script>", "<img>", "</pre><b>"))


@pytest.mark.parametrize(("passes", "tinted"), [((), [0, 2]), (("cse",), [2, 0])])
def test_both_lines_of_a_race_are_tinted(passes, tinted):
    race = Counterexample("race", "AFTER has a race", "no race", "a race", racing_lines=(1, 3))
    report = Report((FunctionReport("f", "refuted", counterexample=race),), passes, source="a\nb\nc")
    sides = _listing(replace(report, after=lambda: report.source)).split("<b>AFTER</b>")
    assert [side.count(_AT_FAULT) for side in sides] == tinted
