"""Files as compiler engineers keep them, and bad input."""

import pytest

from gpumemlab.errors import InputError
from gpumemlab.verifier import verify
from gpumemlab.verifier.compiler import pass_list
from gpumemlab.verifier.source import MAX_BYTES
from tests.verifier.pairs import edited, function, kernel
from tests.verifier.test_cases import CASES

FOLDS = function(
    "(%x: i32) -> i32", "%z = arith.constant 0 : i32\n%r = arith.addi %x, %z : i32\nreturn %r : i32"
)
WRONG = (CASES / "sroa_nested_in_packed.mlir").read_text()
CRASHES = (CASES / "sroa_compiler_crash.mlir").read_text()


def verdicts(report):
    return [(each.name, each.verdict) for each in report.functions]


@pytest.mark.parametrize(
    "version", [pytest.param(major, marks=pytest.mark.needs(f"mlir-opt-{major}")) for major in (19, 21, 22)]
)
def test_sections_comments_and_line_endings_keep_the_users_lines(version, tmp_path):
    text = f"// RUN: mlir-opt %s // ----- is no marker here\n{FOLDS}\n// -----\n\n// -----\n{WRONG}"
    path = tmp_path / "a file.mlir"
    path.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    report = verify(path, passes="sroa", mlir=version)
    assert verdicts(report) == [("f", "unchanged"), ("main", "refuted")]
    assert "llvm.load %q" in text.split("\n")[report.counterexample.line - 1]
    assert repr(report) == repr(verify(text, passes="sroa", mlir=version))
    with pytest.raises(InputError, match=f"input:{text.count(chr(10))}:"):
        verify(
            edited(text, "llvm.return %r : i32\n}", "llvm.return %r : i32\n} oops"),
            passes="sroa",
            mlir=version,
        )


@pytest.mark.needs("mlir-opt")
def test_aliases_locations_generic_form_and_unregistered_ops():
    text = """#here = loc("other.py":70:1)
    !word = i32
    module { module @outer { func.func @"odd name"(%x: !word) {
      %z = "arith.constant"() <{value = 0 : i32}> : () -> i32 loc(#here)
      %r = arith.addi %x, %z : i32 loc(fused[#here, "a":1:1])
      "my.region"(%r) ({ ^bb0(%y: !my.type<1>):
        "my.use"(%y, %r) {a = #my.attr<"}">} : (!my.type<1>, i32) -> () })
        : (i32) -> ()
      return
    } } }"""
    (only,) = verify(text, passes="canonicalize").functions
    assert (only.title, only.verdict) == ("@outer::@odd name", "proved")
    assert "my.region, my.use" in only.assumptions[-1]


@pytest.mark.needs("mlir-opt-22")
def test_a_crash_hides_no_other_function_or_section():
    inner = CRASHES[CRASHES.index("llvm.func") : CRASHES.rindex("}")].replace("@main", "@crash")
    report = verify(f"{WRONG}{inner}\n// -----\n{FOLDS}", passes="sroa,canonicalize", mlir=22)
    assert verdicts(report) == [("main", "refuted"), ("crash", "compiler-failed"), ("f", "proved")]
    assert [each.first_bad_pass for each in report.functions] == ["sroa", "sroa", None]


@pytest.mark.needs("mlir-opt-22")
def test_an_error_counts_even_when_mlir_opt_exits_with_0():
    text = 'llvm.func @f(%x: i8) {\nnvvm.inline_ptx "op {$r0};" ro(%x : i8)\nllvm.return\n}'
    (only,) = verify(text, passes="convert-nvvm-to-llvm", mlir=22).functions
    assert only.verdict == "compiler-failed"
    assert "error" in only.reason


@pytest.mark.needs("mlir-opt-22")
@pytest.mark.parametrize(
    "passes", ["cse,sroa,canonicalize", "builtin.module(llvm.func(cse,sroa,canonicalize))"]
)
def test_the_first_bad_pass(passes):
    assert verify(WRONG, passes=passes, mlir=22).functions[0].first_bad_pass in ("sroa", "llvm.func(sroa)")


@pytest.mark.needs("mlir-opt")
def test_a_pass_on_functions_is_nested():
    text = function(
        "(%m: memref<4xi32>) -> i32",
        """%r = affine.load %m[0] : memref<4xi32>
        affine.store %r, %m[1] : memref<4xi32>
        %s = affine.load %m[1] : memref<4xi32>
        return %s : i32""",
    )
    assert verify(text, passes="affine-scalrep").verdict == "proved"


@pytest.mark.needs("mlir-opt-19", "mlir-opt-22")
def test_a_table_by_version():
    report = verify(CASES / "decompose_loop.mlir", passes="gpu-decompose-memrefs", mlir="all")
    assert (report.verdict, report.versions["MLIR 22"].verdict) == ("refuted", "proved")
    newer = verify(CASES / "ptx_two_read_writes.mlir", passes="convert-nvvm-to-llvm", mlir=[19, 22])
    assert "    MLIR 19  MLIR 22\n@k  n/a      proved" in repr(newer)


@pytest.mark.needs("mlir-opt-22")
def test_dropped_attributes_are_noted():
    store = kernel(
        "%a: memref<?xi32>, %x: i32", "memref.store %x, %a[%tx] {nontemporal = true} : memref<?xi32>"
    )
    (only,) = verify(store, passes="gpu-decompose-memrefs", mlir=22).functions
    assert (only.verdict, only.notes) == ("proved", ("memref.store at line 11 loses `nontemporal`",))
    aligned = edited(WRONG, "x !outer", "x !outer {alignment = 16}")
    assert verify(aligned, passes="sroa", mlir=22).functions[0].notes == (
        "llvm.alloca at line 10 loses `alignment = 16`",
    )


@pytest.mark.needs("mlir-opt-22")
def test_a_gep_keeps_the_address_space_of_its_base():
    text = (CASES / "sroa_memcpy_padding.mlir").read_text().replace("(i8, i32)", "(i32, i32)")
    text = edited(
        text,
        "%dst: !llvm.ptr",
        "%dst: !llvm.ptr<1>",
        "%t, %n) <{isVolatile = false}> : (!llvm.ptr",
        "%t, %n) <{isVolatile = false}> : (!llvm.ptr<1>",
    )
    (only,) = verify(text, passes="sroa", mlir=22).functions
    assert only.verdict == "proved"
    assert "from !llvm.ptr<1> to !llvm.ptr" in only.notes[0]


@pytest.mark.needs("mlir-opt-22")
@pytest.mark.parametrize(
    ("attributes", "target", "verdict", "layout"),
    [
        ("", None, "refuted", "nvptx64, by default"),
        ('llvm.target_triple = "x86_64-linux-gnu"', None, "refuted", "x86-64, from the module's triple"),
        ('llvm.data_layout = "e-i64:32"', None, "proved", '"e-i64:32", from the module'),
        ('llvm.data_layout = "e-i64:32"', "x86-64", "refuted", "x86-64"),
        ('llvm.target_triple = "sparc-sun-solaris"', None, "unknown", "the layout of sparc"),
    ],
)
def test_whose_layout_applies(attributes, target, verdict, layout):
    text = (
        (CASES / "sroa_default_layout.mlir")
        .read_text()
        .replace("module {", f"module attributes {{{attributes}}} {{")
    )
    report = verify(text, passes="sroa", mlir=22, target=target)
    assert report.verdict == verdict
    assert report.target.startswith(layout)


@pytest.mark.needs("mlir-opt")
def test_a_changed_callee_leaves_its_caller_unproved():
    callee = FOLDS.replace("@f", "@g")
    caller = edited(FOLDS, "return %r", "%s = call @g(%r) : (i32) -> i32\nreturn %s")
    report = verify(
        callee + caller, edited(callee, "constant 0", "constant 1") + edited(caller, "@g(%r", "@g(%x")
    )
    assert verdicts(report) == [("g", "refuted"), ("f", "unknown")]


@pytest.mark.needs("mlir-opt")
def test_the_solvers_time_is_limited():
    before = function("(%x: i64, %y: i64) -> i64", "%r = arith.remui %x, %y : i64\nreturn %r : i64")
    long_way = "%q = arith.divui %x, %y : i64\n%p = arith.muli %q, %y : i64\n%r = arith.subi %x, %p"
    (only,) = verify(before, edited(before, "%r = arith.remui %x, %y", long_way), timeout=0.3).functions
    assert (only.verdict, only.reason) == ("unknown", "the solver ran out of time (0.3 s)")


@pytest.mark.needs("mlir-opt")
@pytest.mark.parametrize(
    ("sides", "options", "message"),
    [
        ((FOLDS,), {"passes": "no-such-pass"}, "does not refer to a registered pass"),
        ((FOLDS,), {"passes": "--help"}, "does not refer to a registered pass"),
        ((FOLDS,), {"passes": "canonicalize{no-such=1}"}, "no such option"),
        (("// nothing\n",), {"passes": "cse"}, "nothing to verify"),
        ((FOLDS, FOLDS + "// -----\n"), {}, "same number of"),
        ((FOLDS, FOLDS.replace("%z :", "%w :")), {}, "after:3:"),
    ],
)
def test_bad_input_that_takes_a_compiler_to_see(sides, options, message):
    with pytest.raises(InputError, match=message):
        verify(*sides, **options)


@pytest.mark.parametrize(
    ("sides", "options", "message"),
    [
        ((FOLDS,), {}, "either"),
        ((FOLDS, FOLDS), {"passes": "cse"}, "either"),
        ((FOLDS,), {"passes": " "}, "no passes"),
        ((FOLDS,), {"passes": "cse", "target": "mlir-default"}, "choose from nvptx64, x86-64"),
        ((FOLDS,), {"passes": "cse", "timeout": float("nan")}, "timeout"),
        ((FOLDS,), {"passes": "cse", "timeout": None}, "timeout"),
        ((FOLDS,), {"passes": 1.5}, "passes must be"),
        ((FOLDS,), {"passes": (None,)}, "passes must be"),
        (("kernel.mlir",), {"passes": "cse"}, "looks like a file name"),
        ((" " * (MAX_BYTES + 1),), {"passes": "cse"}, "8 MiB"),
        (("module {" * 10_000,), {"passes": "cse"}, "nests more than"),
    ],
    ids=range(11),
)
def test_bad_input_is_refused_before_any_compiler_runs(sides, options, message, monkeypatch):
    monkeypatch.setenv("GPUMEMLAB_PATH", "")
    with pytest.raises(InputError, match=message):
        verify(*sides, **options)


@pytest.mark.parametrize(
    ("data", "message"),
    [(FOLDS.encode("utf-16"), "UTF-8"), (b"\n// caf\xe9", ":2: "), (b"ML\xefR\x0d", "bytecode")],
)
def test_other_encodings_are_named(data, message, tmp_path):
    (tmp_path / "f.mlir").write_bytes(data)
    with pytest.raises(InputError, match=message):
        verify(tmp_path / "f.mlir", passes="cse")


@pytest.mark.parametrize(
    "spelling", ["a,b{x=1 y=2}", "a, b{x=1 y=2}", '--a -b="x=1 y=2"', "builtin.module(a,b{x=1 y=2})"]
)
def test_spellings_of_a_pipeline(spelling):
    assert pass_list(spelling) == ("a", "b{x=1 y=2}")


@pytest.mark.needs("mlir-opt")
def test_ops_outside_functions_get_one_verdict_between_them():
    loose = "".join(f"%c{n} = arith.constant {n} : i32\n" for n in range(3)) + '"my.use"(%c1) : (i32) -> ()\n'
    assert verdicts(verify(loose + FOLDS, passes="canonicalize")) == [("f", "proved"), ("", "unknown")]
    assert verdicts(verify(loose + FOLDS, passes="symbol-dce")) == [("f", "unchanged")]
    rewired = edited(loose, "(%c1)", "(%c2)")
    assert verdicts(verify(loose + FOLDS, rewired + FOLDS)) == [("f", "unchanged"), ("", "unknown")]
