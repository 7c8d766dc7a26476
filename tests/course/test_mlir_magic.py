import pytest
from IPython.core.error import UsageError

from gpumemlab.course.mlir_magic import mlir
from tests.verifier.test_input import FOLDS, WRONG

pytestmark = pytest.mark.needs("mlir-opt")


@pytest.mark.parametrize(
    "line",
    [
        "cse canonicalize{max-iterations=2}",
        "--passes cse,canonicalize --timeout 5",
        "--cse --timeout 5 --canonicalize",
        'mlir-opt %s -cse -canonicalize="max-iterations=2 top-down=false" -split-input-file | FileCheck %s',
        "-pass-pipeline='builtin.module(cse,canonicalize)'",
    ],
)
def test_the_line_names_the_passes(line):
    report = mlir(line, FOLDS)
    assert report.verdict == "proved"
    assert [name.partition("{")[0] for name in report.passes] == ["cse", "canonicalize"]


@pytest.mark.needs("mlir-opt-22")
def test_lines_count_from_the_magic_itself():
    report = mlir("sroa --mlir 22 --target x86-64", WRONG)
    assert (report.counterexample.line, report.target) == (16, "x86-64")


@pytest.mark.parametrize(
    ("line", "message"),
    [("", "no pass"), ("cse '", "quotation"), ("cse", "cell:4:")],
)
def test_mistakes_get_a_message_and_no_traceback(line, message):
    with pytest.raises(UsageError, match=message):
        mlir(line, FOLDS.replace("addi", "nope"))


def test_an_unknown_option_is_named():
    with pytest.raises(UsageError, match="'what' does not refer to a registered pass"):
        mlir("--cse --what", FOLDS)
