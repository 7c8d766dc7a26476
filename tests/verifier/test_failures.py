"""When the compiler, the verifier or the output fails, nothing passes for a verdict."""

import json
import subprocess
from pathlib import Path

import pytest

from gpumemlab import tools
from gpumemlab.verifier import Cause, decide, verify
from gpumemlab.verifier.smt.clock import Clock, OutOfTime
from gpumemlab.verifier.smt.terms import symbol
from tests.cli.test_verify import COMMAND, run, write_pair
from tests.verifier.test_input import FOLDS
from tests.verifier.test_pairs import PAIRS

pytestmark = pytest.mark.needs("mlir-opt")
TWO_SECTIONS = f"{FOLDS}// -----\n{FOLDS.replace('@f', '@g')}"
SPOILERS = {
    "nothing": "> /dev/null",
    "a section": "| sed '/^\\/\\/ -----/,$d'",
    "the end": "| sed -n 1,3p",
    "sense": "| tr '\"' '?'",
}


@pytest.mark.parametrize("spoiler", SPOILERS.values(), ids=SPOILERS)
def test_output_that_is_lost_or_garbled_is_the_compilers_failure(spoiler, patched_compiler):
    compiler = patched_compiler(f'"$real" "$@" {spoiler}')
    report = verify(TWO_SECTIONS, passes="sroa", mlir=compiler)
    assert [(each.name, each.verdict) for each in report.functions] == [
        (name, "compiler-failed") for name in "fg"
    ]


@pytest.mark.parametrize("spoiler", SPOILERS.values(), ids=SPOILERS)
def test_so_is_a_failure_to_print_the_input_back(spoiler, tmp_path):
    compiler, real = tmp_path / "mlir-opt", tools.find("mlir-opt").path
    compiler.write_text(f'#!/bin/sh\n[ "$1" = --version ] && exec "{real}" "$@"\n"{real}" "$@" {spoiler}\n')
    compiler.chmod(0o755)
    result = run(*write_pair(tmp_path, TWO_SECTIONS, TWO_SECTIONS), "--mlir", compiler, "--emit", tmp_path)
    assert (result.exit_code, result.stdout.partition(":")[0]) == (1, "compiler-failed")


def test_a_crash_in_the_verifier_fails_a_test_and_is_unknown_to_a_user(monkeypatch):
    monkeypatch.setattr(decide, "_Decision", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        verify(FOLDS, passes="canonicalize")
    monkeypatch.delenv(decide.STRICT)
    (only,) = verify(FOLDS, passes="canonicalize").functions
    assert (only.verdict, only.cause) == ("unknown", Cause.INTERNAL)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("a cycle with two ways in", "unmodelled"),
        ("volatile dropped", "different-structure"),
        ("other argument", "unproved"),
        ("never defined", "never-defined"),
        ("signature changed", "changed-interface"),
    ],
)
def test_unknown_has_a_typed_cause(name, cause, tmp_path):
    result = run(*write_pair(tmp_path, *PAIRS[name][1:]), "--json")
    assert [each["cause"] for each in json.loads(result.stdout)["functions"]] == [cause]


def test_making_terms_stops_when_the_time_is_up():
    with pytest.raises(OutOfTime), Clock(0).enforced():
        [symbol(("many", number)) for number in range(2000)]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no full device")
@pytest.mark.parametrize("options", [["--json"], []])
def test_a_report_that_cannot_be_written_is_no_refutation(options):
    with Path("/dev/full").open("w") as full:
        command = [*COMMAND, "-", "--passes", "canonicalize", *options]
        done = subprocess.run(command, input=FOLDS, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
