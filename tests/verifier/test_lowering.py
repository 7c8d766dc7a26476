"""Kernels are followed from gpu.launch to NVVM, and memrefs into their descriptors."""

import re
from functools import cache
from pathlib import Path

import pytest

from gpumemlab import tools
from gpumemlab.models.types import FloatType, IntType
from gpumemlab.verifier import compare, decide
from gpumemlab.verifier.report import Cause
from gpumemlab.verifier.semantics.floating import exact_result, float_bits
from tests.hunt.mutation import seeds
from tests.verifier import fooling
from tests.verifier.pairs import edited

pytestmark = pytest.mark.needs("mlir-opt-22")

HERE = Path(__file__).parent
SECTIONS = (HERE / "lowering.mlir").read_text(encoding="utf-8").split("\n", 1)[1].split("// -----\n")
CHOICE = re.compile("⟦(.*?)¦(.*?)⟧")
"""In these pairs, AFTER is right with the first text of each `⟦right¦wrong⟧`, and wrong with the second."""
CASES = {
    f"{pair.name}, {verdict}": (verdict, CHOICE.sub(choice, pair.before), CHOICE.sub(choice, pair.after))
    for pair in fooling.read(HERE / "lowering.pairs")
    for verdict, choice in (("proved", r"\1"), ("refuted", r"\2"))
}


def lowered(text, passes="", generic=True):
    arguments = [f"--pass-pipeline=builtin.module({passes})", *["--mlir-print-op-generic"] * generic]
    return tools.run("mlir-opt", arguments, text, version=22).checked().stdout


def steps_of(section):
    return section.splitlines()[0].split()[1:]


@cache
def whole_lowering(number):
    before = lowered(SECTIONS[number])
    after = lowered(before, ",".join([*steps_of(SECTIONS[number]), "canonicalize"]), generic=False)
    report = compare(before, lowered(after), major=22, timeout=60)
    assert report.verdict == "proved", repr(report)
    return before, after


@pytest.fixture
def induction_alone(monkeypatch):
    monkeypatch.setattr(decide, "try_plain_inputs", lambda *_: None)
    monkeypatch.setattr(decide._Decision, "_by_shapes", lambda *arguments: arguments[-1])
    monkeypatch.setattr(decide._Decision, "_by_search", lambda *_: None)


@pytest.fixture(scope="module")
def modules():
    parsed = seeds.parsed(tools.find("mlir-opt", 22), [(name, *case[1:]) for name, case in CASES.items()])
    return {pair.origin: (pair.before, pair.after) for pair in parsed}


@pytest.mark.parametrize("name", CASES)
def test_the_verdict(name, modules):
    report = compare(*modules[name], major=22)
    assert report.verdict == CASES[name][0], repr(report)


@pytest.mark.usefixtures("induction_alone")
@pytest.mark.parametrize("section", SECTIONS, ids=range(len(SECTIONS)))
def test_each_step_is_proved(section):
    before = lowered(section)
    for step in steps_of(section):
        report = compare(before, before := lowered(before, step), major=22, timeout=60)
        assert report.verdict == "proved", f"{step}\n{report!r}"


@pytest.mark.usefixtures("induction_alone")
@pytest.mark.parametrize(
    ("section", "old", "new"),
    [
        (0, "nvvm.barrier0", ""),
        (0, "acq_rel", "monotonic"),
        (0, "nvvm.maxntid = array<i32: 64", "nvvm.maxntid = array<i32: 32"),
        (0, "fastmath<contract>", "fastmath<fast>"),
        (0, "@dynamic_kernel(%arg0: !llvm.ptr,", "@dynamic_kernel(%arg0: !llvm.ptr {llvm.noalias},"),
        (0, "llvm.atomicrmw add %arg13", "llvm.atomicrmw add %arg12"),
        (2, "constant(64 : index)", "constant(32 : index)"),
        (2, "@totals() {addr_space = 0 : i32", "@totals() {addr_space = 0 : i32, alignment = 1"),
        (4, "gpu.wait [%", "// gpu.wait [%"),
        (3, "@free(%arg0)", "@free(%arg1)"),
    ],
)
def test_the_whole_lowering_is_proved_until_a_fault_is_planted(section, old, new):
    before, after = whole_lowering(section)
    report = compare(before, lowered(edited(after, old, new)), major=22, timeout=60)
    assert report.verdict == "unknown", repr(report)
    assert all(each.cause is not Cause.OUT_OF_TIME for each in report.functions)


@pytest.mark.usefixtures("induction_alone")
def test_a_narrower_index_is_not_proved():
    before = lowered(SECTIONS[0], "gpu-kernel-outlining")
    after = lowered(before, "gpu.module(convert-gpu-to-nvvm{index-bitwidth=32})")
    assert {each.verdict for each in compare(before, after, major=22).functions} == {"unknown"}


@pytest.mark.usefixtures("induction_alone")
def test_a_kernel_that_is_right_only_as_it_is_launched_says_so():
    before = CASES["lowering: only the kernel changes, proved"][1]
    after = edited(before, "arith.addi %x, %x : i32", "arith.constant 8 : i32")
    host, kernel = compare(lowered(before), lowered(after), major=22).functions
    assert (host.verdict, kernel.verdict) == ("proved", "proved")
    assert set(kernel.assumptions) - set(host.assumptions) == {
        "the kernel is launched only as the file launches it, from @f"
    }


@pytest.mark.usefixtures("induction_alone")
def test_a_kernel_may_not_write_back_another_threads_shared_memory():
    before = """llvm.mlir.global internal @s() {addr_space = 3 : i32} : !llvm.array<1024 x i32>
      llvm.func @k(%x: i32) attributes {nvvm.kernel} {
        %s = llvm.mlir.addressof @s : !llvm.ptr<3>
        %p = llvm.getelementptr %s[1] : (!llvm.ptr<3>) -> !llvm.ptr<3>, i32
        llvm.store %x, %p : i32, !llvm.ptr<3>
        llvm.return }"""
    again = "%v = llvm.load %s : !llvm.ptr<3> -> i8  llvm.store %v, %s : i8, !llvm.ptr<3>  llvm.store"
    report = compare(lowered(before), lowered(edited(before, "llvm.store", again)), major=22)
    assert report.verdict == "unknown", repr(report)


@pytest.mark.usefixtures("induction_alone")
def test_two_modules_may_give_one_name_to_different_functions():
    def module(name, number):
        return f"""gpu.module @{name} {{
          func.func @g() -> i32 {{ %r = arith.constant {number} : i32  return %r : i32 }}
          gpu.func @k(%m: memref<i32>) kernel {{
            %r = func.call @g() : () -> i32  memref.store %r, %m[] : memref<i32>  gpu.return }} }}"""

    before = f"""module attributes {{gpu.container_module}} {{ {module("one", 1)} {module("two", 2)}
      func.func @f(%m: memref<i32>) {{ %c = arith.constant 1 : index
        gpu.launch_func @one::@k blocks in (%c, %c, %c) threads in (%c, %c, %c) args(%m : memref<i32>)
        return }} }}"""
    assert (
        compare(lowered(before), lowered(edited(before, "@one::", "@two::")), major=22).verdict == "unknown"
    )


@pytest.mark.parametrize(
    ("operation", "numbers", "may_fuse", "expected"),
    [
        ("maximum", (-0.0, 0.0), False, 0.0),
        ("minimum", (0.0, -0.0), False, -0.0),
        ("maxnum", (-0.0, 0.0), False, None),
        ("maximum", (float("-inf"), 3.0), False, 3.0),
        ("maxnum", (float("nan"), 3.0), False, None),
        ("ceil", (-0.5,), False, -0.0),
        ("mul", (4097.0, 4097.0), False, 16785408.0),
        ("mul", (4097.0, 4097.0), True, None),
        ("fma", (4097.0, 4097.0, 1.0), False, None),
        ("fma", (3.0, 4.0, 1.0), False, 13.0),
        ("exp", (0.0,), False, None),
    ],
)
def test_only_a_certain_float_result_is_given(operation, numbers, may_fuse, expected):
    single, operands = FloatType("f32"), [float_bits(number, "f32") for number in numbers]
    found = exact_result(operation, operands, single, single, may_fuse=may_fuse)
    assert found == (None if expected is None else float_bits(expected, "f32"))


def test_a_float_that_an_integer_cannot_hold_has_no_result():
    found = [
        exact_result("fptosi", [float_bits(x, "f32")], FloatType("f32"), IntType(8)) for x in (-128.9, 128.0)
    ]
    assert found == [-128, None]


@pytest.mark.parametrize(("number", "verdict"), [(1, "proved"), (2, "unknown")])
def test_the_ops_that_make_a_globals_value_may_be_reordered_but_not_changed(number, verdict):
    def module(first, second):
        filled = (
            "%r = llvm.insertvalue %n, %u[0] : !llvm.array<1 x i32> llvm.return %r : !llvm.array<1 x i32>"
        )
        return lowered(f"llvm.mlir.global @g() : !llvm.array<1 x i32> {{ {first} {second} {filled} }}")

    empty, constant = "%u = llvm.mlir.undef : !llvm.array<1 x i32>", "%n = llvm.mlir.constant({} : i32) : i32"
    before, after = module(empty, constant.format(1)), module(constant.format(number), empty)
    assert compare(before, after, major=22).verdict == verdict


def test_a_callees_race_is_found_by_running_its_unchanged_caller():
    before = lowered((HERE.parent / "findings" / "barrier_in_callee.mlir").read_text(encoding="utf-8"))
    after = re.sub(r'.*"gpu.barrier".*', "", before)
    callee, caller = compare(before, after, major=22, timeout=60).functions
    assert (callee.verdict, caller.verdict, caller.counterexample.kind) == ("unknown", "refuted", "race")
