"""Reading lit tests: RUN lines, substitutions, conditions and sections. No compiler is needed."""

import pytest

from gpumemlab.verifier.compiler import GARBLED
from gpumemlab.verifier.lit.cases import Case, cases

BODY = "func.func @f() { return }\n"


@pytest.fixture
def read(tmp_path):
    def found(head, body=BODY):
        path = tmp_path / "test.mlir"
        path.write_text("".join(f"// {line}\n" for line in head.split("\n")) + body)
        return list(cases(path))

    return found


@pytest.mark.parametrize(
    ("head", "passes"),
    [
        ("RUN: mlir-opt %s -a --b | FileCheck %s --check-prefix=X", ["a,b"]),
        ("RUN: mlir-opt -a < %s 2>&1|FileCheck %s", ["a"]),
        ("RUN: cat %s | env X=1 /bin/mlir-opt-22 - -a", ["a"]),
        ("RUN: mlir-opt %s -a='x=1 y=2,3' --b=z=4 -c= -d=\"e\"", ["a{x=1 y=2,3},b{z=4},c,d{e}"]),
        (
            "RUN: mlir-opt %s -pass-pipeline='builtin.module(func.func(a{x=1 y}), b)'",
            ["func.func(a{x=1 y}),b"],
        ),
        ('RUN: mlir-opt --pass-pipeline "any(a)" %s', ["a"]),
        (r"RUN: mlir-opt %s -p builtin.module\(a\)", ["a"]),
        ("RUN: mlir-opt %s -pass-pipeline='builtin.module( \\\nRUN:   a, \\\nRUN:   b)'", ["a,b"]),
        ("RUN: mlir-opt %s -a \\\nCHECK: x\nRUN: | mlir-opt -b | mlir-translate | FileCheck %s", ["a,b"]),
        ("RUN: mlir-opt %s | mlir-opt -a | mlir-opt", ["a"]),
        ("RUN: mlir-opt %s -a\nRUN: mlir-opt %s -b && mlir-opt %s -c; mlir-opt %s -a", ["a", "b", "c"]),
        ("RUN: mlir-opt %s -a -o %t\nRUN: mlir-opt %t -b > %t2\nRUN: FileCheck %s < %t2", ["a", "a,b"]),
        ("RUN: mlir-opt %s -a='x=\"|\"' # -b", ['a{x="|"}']),
        ("RUN: mlir-opt %s -a\nEND.\nRUN: mlir-opt %s -b", ["a"]),
        (
            "DEFINE: %{n} = 1\nDEFINE: %{go} = mlir-opt %s \\\nDEFINE: -a=x=%{n}\nRUN: %{go}\n"
            "REDEFINE: %{n} = 2\nRUN: %{go}",
            ["a{x=1}", "a{x=2}"],
        ),
        (
            "RUN: mlir-opt %s -a -allow-unregistered-dialect -verify-diagnostics -verify-each=0 -o out "
            "-mlir-print-ir-tree-dir=d --log-actions-to=f -mlir-generate-reproducer=f -debug-only=x",
            ["a"],
        ),
        ("RUN: mlir-opt %s -a | tee %t | mlir-opt -b\nRUN: mlir-opt %t -c", ["a,b", "a,c"]),
        ("RUN: mlir-opt --mlir-elide-elementsattrs-if-larger 4 -a < %s", ["a"]),
        ("RUN: mlir-opt -a -- %s", ["a"]),
        ("REQUIRES: asserts\nXFAIL: system-windows\nRUN: mlir-opt %s -a", ["a"]),
    ],
)
def test_the_passes_of_run_lines(read, head, passes):
    assert [",".join(each.run.passes) for each in read(head)] == passes


@pytest.mark.parametrize(
    ("head", "reason", "by_design"),
    [
        ("CHECK: x", "no RUN line", True),
        ("RUN: mlir-opt %s | mlir-opt | FileCheck %s", "no passes", True),
        ("RUN: mlir-opt %s -pass-pipeline='builtin.module()'", "no passes", True),
        ("RUN: not --crash mlir-opt %s -a", "expects mlir-opt to fail", True),
        ("RUN: mlir-translate %s | FileCheck %s", "other tools", True),
        ("RUN: sed s/a/b/ %s | mlir-opt -a", "another tool's output", True),
        ("RUN: mlir-opt %S/other.mlir -a", "another file", True),
        ("XFAIL: *\nRUN: mlir-opt %s -a", "XFAIL", True),
        ("UNSUPPORTED: true\nRUN: mlir-opt %s -a", "UNSUPPORTED", True),
        ("RUN: mlir-opt %s --load-pass-plugin x.so -a", "never passed on", False),
        ("RUN: mlir-opt %s -snapshot-op-locations", "may use files", False),
        ("RUN: mlir-opt %s -p 'builtin.module(a{x=1 dump-path=d})'", "may use files", False),
        ("RUN: mlir-opt %s %if x %{ -a %}", "only lit can expand", False),
        ("RUN: %{undefined} %s -a", "only lit can expand", False),
        ("RUN: (mlir-opt %s -a) | FileCheck %s", "only a shell", False),
        ("RUN: diff <(mlir-opt %s -a) <(mlir-opt %s -b)", "only a shell", False),
        ("RUN: mlir-opt %s -a='x", "not closed", False),
        ("RUN: mlir-opt %s -a \\", "nothing continues it", False),
        ("DEFINE: %{a} = %{a} %{a}\nRUN: %{a}", "without end", False),
    ],
)
def test_what_is_passed_over(read, head, reason, by_design):
    (skipped,) = read(head)
    assert reason in skipped.reason
    assert skipped.by_design == by_design


@pytest.mark.parametrize(
    ("flags", "found"),
    [
        ("", [1]),
        ("-split-input-file", [1, 3, 6]),
        ("-split-input-file -verify-diagnostics", [1, None, 6]),
        ("-split-input-file='// ====='", [1, 8]),
    ],
)
def test_sections_keep_their_lines(read, flags, found):
    body = f"{BODY}// -----\n// expected-error @+1 {{{{no}}}}\n{BODY}// -----\n{BODY}// =====\n{BODY}"
    sections = read(f"RUN: mlir-opt %s -a {flags}", body)
    assert [each.line if isinstance(each, Case) else None for each in sections] == found
    assert sections[-1].file.text.split("\n")[8] == BODY.strip()
    assert len(sections[-1].file.sections) == 1


@pytest.mark.parametrize(
    ("head", "excused"),
    [
        ("RUN: mlir-opt %s -a", []),
        ("RUN: mlir-opt %s -a 2>&1 | FileCheck %s", ["error"]),
        ("RUN: mlir-opt %s -a\nexpected-error", ["error"]),
        ("RUN: mlir-opt %s -a\nREQUIRES: asserts", ["error"]),
        ("RUN: mlir-opt %s -test-print-a", ["garbled"]),
    ],
)
def test_which_failures_a_test_excuses(read, head, excused):
    failures = {"error": "t:1: error: no", "garbled": f"{GARBLED}: a", "crash": "mlir-opt crashed (SIGSEGV)"}
    (case,) = read(head)
    assert [kind for kind, failure in failures.items() if case.excuse(failure)] == excused
