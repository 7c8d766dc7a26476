"""Every case gets its expected verdict from the real compilers."""

import re
from pathlib import Path

import pytest

from gpumemlab.verifier import verify

CASES = Path(__file__).parents[1] / "cases"


def header(text, key):
    found = re.search(rf"^// {key}: (.*)", text, re.MULTILINE)
    return found and found[1]


def expectations():
    for path in sorted([*CASES.glob("*.mlir"), *CASES.glob("right_passes/*.mlir")]):
        for expectation in header(path.read_text(), "expect").split():
            version, verdicts = expectation.split("=")
            marks = pytest.mark.needs(f"mlir-opt-{version}")
            yield pytest.param(
                path, int(version), verdicts.split("|"), marks=marks, id=f"{path.stem}-{version}"
            )


def check(name, version=22):
    text = (CASES / name).with_suffix(".mlir").read_text()
    return verify(text, passes=header(text, "passes"), mlir=version, target=header(text, "target"))


@pytest.mark.parametrize(("path", "version", "allowed"), list(expectations()))
def test_verdict(path, version, allowed):
    assert check(path, version).verdict in allowed


@pytest.mark.needs("mlir-opt-22")
@pytest.mark.parametrize(
    "name", sorted(path.name.partition(".")[0] for path in CASES.glob("pairs/*.before.mlir"))
)
def test_a_pair_that_once_got_a_wrong_verdict(name):
    before, after = (CASES / "pairs" / f"{name}.{side}.mlir" for side in ("before", "after"))
    assert verify(before, after, mlir=22).verdict in header(before.read_text(), "expect").split("|")


@pytest.mark.needs("mlir-opt-19")
def test_the_lost_offset_has_the_smallest_shape_that_all_threads_fit():
    example = check("decompose_dynamic_store", 19).counterexample
    assert (example.kind, example.line, example.thread.thread) == ("address", 8, (1, 0, 0))
    assert (example.arguments[0].name, example.arguments[0].view.sizes) == ("%m", (8, 8))
    assert (example.expected, example.actual) == ("element 8 (byte 32) of %m", "element 0 (byte 0) of %m")


@pytest.mark.needs("mlir-opt-19")
def test_a_loop_needs_one_iteration():
    example = check("decompose_loop", 19).counterexample
    assert example.arguments[0].view.sizes == (1, 2)
    assert [argument.value for argument in example.arguments[1:3]] == ["1", "1"]


@pytest.mark.needs("mlir-opt-22")
@pytest.mark.parametrize(
    ("name", "kind", "line", "expected"),
    [
        ("sroa_default_layout", "result", 16, "11"),
        ("sroa_array_of_i24", "result", 13, "42"),
        ("sroa_memcpy_padding", "memory", 10, "21 22 23 24 25 26 27 28 in bytes 0 to 7 of %dst"),
        ("ptx_operand_order", "binding", 5, "{$rw0}, an output of type i32 that holds 1"),
        ("ptx_predicate_with_result", "guard", 5, "$3, an input of type i1 that holds true"),
    ],
)
def test_counterexamples_point_at_the_cause(name, kind, line, expected):
    example = check(name).counterexample
    assert (example.kind, example.line, example.expected) == (kind, line, expected)


@pytest.mark.needs("mlir-opt-22")
def test_the_layout_spec_is_offered_only_where_it_cures():
    (note,) = check("sroa_default_layout").functions[0].notes
    attributes = note[note.index("module attributes") :]
    cured = (CASES / "sroa_default_layout.mlir").read_text().replace("module {", attributes + " {")
    assert verify(cured, passes="sroa", mlir=22, target="x86-64").verdict == "proved"
    assert not check("sroa_nested_in_packed").functions[0].notes
