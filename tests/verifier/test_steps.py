"""How the verdicts on the steps of a pipeline make up the verdict on the whole."""

from dataclasses import replace

import pytest

from gpumemlab import tools
from gpumemlab.errors import ToolMissing
from gpumemlab.ir import parse_module
from gpumemlab.verifier import Cause, Counterexample, FunctionReport, compare, driver, verify
from gpumemlab.verifier.semantics.symbol_table import Signature
from gpumemlab.verifier.steps import Step, merged, step_by_step
from tests.verifier.pairs import function
from tests.verifier.test_input import WRONG


def module(signature="() -> ()", **uses):
    """Each keyword is a function, with the names that it refers to."""
    functions = (
        f'"func.func"() <{{function_type = {signature}, sym_name = "{name}"}}> ({{\n'
        + "".join(f'"my.use"() {{of = @{other}}} : () -> ()\n' for other in others)
        + '"func.return"() : () -> ()\n}) : () -> ()\n'
        for name, others in uses.items()
    )
    return parse_module(f'"builtin.module"() ({{\n{"".join(functions)}}}) : () -> ()')


def proved(name, *assumptions):
    return FunctionReport(name, "proved", assumptions=assumptions)


def unknown(name):
    return FunctionReport.unknown(name, Cause.UNPROVED, "too hard")


def bounded(name, *shapes):
    return FunctionReport(name, "bounded", shapes=shapes)


def refuted(name):
    return FunctionReport(name, "refuted", counterexample=Counterexample("result", "it differs", "1", "2"))


def all_composed(whole, *verdicts, modules=None, in_full=None):
    """What comes of `whole` if the steps a, b and so on have these verdicts."""
    modules = modules or [module(f="g", g="", h="") for _ in range(len(verdicts) + 1)]
    steps = [Step("abc"[n], modules[n], modules[n + 1]) for n in range(len(verdicts))]

    ends = modules[0], modules[-1]

    def judge(step, names, share):
        found = verdicts[steps.index(step)] if step in steps else [replace(in_full or whole, modules=ends)]
        return [each for each in found if each.name in names]

    return step_by_step([replace(whole, modules=ends)], Step("", *ends), steps, judge)


def composed(*arguments, **options):
    (found,) = all_composed(*arguments, **options)
    return found


def test_proved_steps_prove_the_whole_under_all_their_assumptions():
    found = composed(unknown("f"), [proved("f", "one")], [unknown("h")], [proved("g", "two", "one")])
    assert (found.verdict, found.cause, found.assumptions) == ("proved", None, ("one", "two"))
    assert found.notes[0].startswith("proved step by step (2 of the passes")


@pytest.mark.parametrize(("asked", "doubted"), ["ff", "fg", "gf"])
@pytest.mark.parametrize("doubt", [unknown, lambda name: bounded(name, "%n = 1")])
def test_a_doubt_about_itself_a_callee_or_a_caller_is_no_proof(asked, doubted, doubt):
    found = composed(bounded(asked, "%n = 2"), [proved("f"), proved("g")], [doubt(doubted)])
    assert (found.verdict, found.shapes) == ("bounded", ("%n = 2",))
    assert found.notes[0].startswith(f"the first step that is not proved is b, where @{doubted} is")


@pytest.mark.parametrize(
    ("last", "verdicts"),
    [(proved, {"f": "proved"}), (unknown, {"f": "unknown"}), (refuted, {"f": "unknown", "k": "refuted"})],
)
def test_a_kernel_that_is_outlined_on_the_way_counts(last, verdicts):
    modules = [module(f=""), module(f="k", k=""), module(f="k", k="")]
    found = all_composed(unknown("f"), [proved("f")], [last("k")], modules=modules)
    assert {each.name: each.verdict for each in found} == verdicts


@pytest.mark.parametrize("doubt", [unknown("k"), bounded("k", "%n = 1")])
def test_a_host_that_agrees_answers_for_its_kernel(doubt):
    modules = [module(f=""), module(f="k", k=""), module(f="k", k="")]
    found = composed(unknown("f"), [proved("f")], [bounded("f", "%n = 1"), doubt], modules=modules)
    assert (found.verdict, found.shapes) == ("bounded", ("%n = 1",))


def test_a_host_that_agrees_does_not_take_the_blame_for_its_kernel():
    modules = [module(f=""), module(f="k", k=""), module(f="k", k="")]
    last = [bounded("f", "%n = 1"), refuted("k")]
    host, kernel = all_composed(bounded("f", "%n = 1"), [proved("f")], last, modules=modules)
    assert (host.verdict, kernel.name, kernel.first_bad_pass) == ("bounded", "k", "b")


@pytest.mark.parametrize(
    ("second", "signature", "shapes"),
    [
        (bounded("f", "2", "3"), "() -> ()", ("2",)),
        (bounded("f", "3"), "() -> ()", ()),
        (bounded("g", "2"), "() -> ()", ()),
        (bounded("f", "2"), "() -> i1", ()),
    ],
)
def test_bounded_steps_compose_on_the_shapes_that_they_share(second, signature, shapes):
    modules = [module(f="g", g=""), module(signature, f="g", g=""), module(signature, f="g", g="")]
    found = composed(unknown("f"), [bounded("f", "1", "2")], [second], modules=modules)
    assert (found.verdict, found.shapes) == ("bounded" if shapes else "unknown", shapes)


def test_a_refuted_step_is_reported_even_after_an_unknown_one():
    found = composed(unknown("f"), [unknown("f")], [refuted("f")], [refuted("f")])
    assert (found.verdict, found.first_bad_pass) == ("refuted", "b")
    assert "as it enters and leaves b" in found.notes[0]


@pytest.mark.parametrize(("last", "blamed"), [(proved, "a"), (unknown, None), (refuted, "b")])
def test_a_pass_is_blamed_only_on_evidence(last, blamed):
    assert composed(refuted("f"), [unknown("f")], [last("f")]).first_bad_pass == blamed


@pytest.mark.parametrize(
    ("glance", "in_full", "verdict"),
    [(unknown, proved, "proved"), (unknown, refuted, "refuted"), (refuted, unknown, "refuted")],
)
def test_the_whole_gets_its_full_time_if_the_steps_fail(glance, in_full, verdict):
    assert composed(glance("f"), [unknown("f")], [proved("f")], in_full=in_full("f")).verdict == verdict


def test_lists_in_assumptions_are_merged():
    assert merged(["x", "these: b, c", "x", "these: a, b"]) == ("x", "these: a, b, c")


TWO_STEPS = function(
    "(%x: i32) -> i32",
    """%z = arith.constant 0 : i32
    %a = arith.muli %x, %x : i32
    %b = arith.muli %x, %x : i32
    %c = arith.addi %a, %z : i32
    %r = arith.addi %c, %b : i32
    return %r : i32""",
)


@pytest.fixture
def whole_is_unknown(monkeypatch):
    def compare(before, after, **options):
        report = real(before, after, **options)
        asked.append((before, after))
        doubts = (replace(unknown(each.name), modules=each.modules) for each in report.functions)
        return replace(report, functions=tuple(doubts)) if asked[0] == (before, after) else report

    real, asked = driver.compare, []
    monkeypatch.setattr(driver, "compare", compare)


@pytest.mark.needs("mlir-opt-22")
@pytest.mark.usefixtures("whole_is_unknown")
def test_the_compiler_supplies_the_steps():
    text = TWO_STEPS + WRONG
    right, wrong = verify(text, passes="func.func(cse,sroa),sroa,canonicalize", mlir=22).functions
    assert right.verdict == "proved" and "(2 of the passes" in right.notes[0]
    assert (wrong.verdict, wrong.first_bad_pass) == ("refuted", "sroa")


@pytest.mark.needs("mlir-opt")
@pytest.mark.usefixtures("whole_is_unknown")
def test_a_step_with_no_recording_is_no_error(monkeypatch):
    def run(name, arguments, *rest, **options):
        if "--pass-pipeline=builtin.module(cse)" in arguments:
            raise ToolMissing("not recorded")
        return real(name, arguments, *rest, **options)

    real = tools.run
    monkeypatch.setattr(tools, "run", run)
    assert verify(TWO_STEPS, passes="cse,canonicalize").verdict == "unknown"


@pytest.mark.needs("mlir-opt-22")
def test_a_descriptors_two_pointers_are_not_taken_to_be_apart():
    before = """llvm.func @f(%allocated: !llvm.ptr, %aligned: !llvm.ptr, %offset: i64) -> i64 {
      %early = llvm.load %allocated : !llvm.ptr -> i64
      llvm.store %offset, %aligned : i64, !llvm.ptr
      %late = llvm.load %allocated : !llvm.ptr -> i64
      llvm.return %late : i64
    }"""
    after = before.replace("return %late", "return %early")
    modules = verify(before, after, mlir=22).functions[0].modules
    originals = {("f", 1): Signature(("memref<i64>",), ("i64",))}
    assert compare(*modules, no_alias=True).verdict == "proved"
    assert compare(*modules, no_alias=True, originals=originals, timeout=2).verdict in ("unknown", "refuted")
