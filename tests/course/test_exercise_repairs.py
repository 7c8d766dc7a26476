"""The exercises on real code pass what is right, and neither a mutant nor a cheat."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import partial
from itertools import combinations, permutations, product
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

from gpumemlab import tools, verify
from gpumemlab.course.exercises import LESSONS, exercise, exercises_of
from gpumemlab.course.exercises.catalogue import every_exercise
from gpumemlab.course.exercises.code import define, replaced
from gpumemlab.course.exercises.feedback import Status
from gpumemlab.course.exercises.isolation import BadAnswer
from gpumemlab.course.exercises.lessons import strided_copy, verifying
from gpumemlab.course.exercises.repair import Repair, filled
from gpumemlab.course.exercises.repairs import argument_order, cast_type, signs
from gpumemlab.course.exercises.shapes import WrongShape, conform
from tests.course.mutants import EVERY, python_mutants, some, text_mutants

REPAIRS = [one for one in every_exercise() if isinstance(one, Repair)]


def marked(number, *values):
    """A parameter that is skipped where its exercise lacks a compiler."""
    needs = exercise(number).needs
    marks = [pytest.mark.needs("mlir-opt" if "mlir" in needs else "clang")] if needs else []
    return pytest.param(number, *values, marks=marks)


def value_in(one, code):
    names = {}
    exec(code, names)
    return names[one.answer_name]


def solution(number):
    return value_in(exercise(number), exercise(number).solution_code)


def starter(number):
    return value_in(exercise(number), exercise(number).stub)


def passes(number, answer):
    """As `check` judges it, without the separate process."""
    with suppress(BadAnswer):
        return exercise(number).verdict_on(answer).status is Status.SOLVED
    return False


def test_each_lesson_from_the_first_has_one_that_needs_no_compiler():
    for lesson in [*LESSONS][1:]:
        assert any(isinstance(one, Repair) and not one.needs for one in exercises_of(lesson))


def test_with_no_compiler_those_are_solved_and_the_others_say_what_to_install():
    script = """
import sys
sys.modules["cupy"] = sys.modules["cupy_backends"] = None
from gpumemlab.course.exercises.catalogue import every_exercise
for one in every_exercise():
    for code in (one.stub, one.solution_code) if hasattr(one, "trial") else ():
        exec(code)
        print(ascii(repr(one.check(eval(one.answer_name)))))
"""
    environment = os.environ | {"GPUMEMLAB_PATH": ""}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    texts = [*map(eval, printed.splitlines())]
    for one, untouched, solved in zip(REPAIRS, texts[::2], texts[1::2], strict=True):
        assert untouched == repr(one.check(starter(one.number)))
        headline, *rest = solved.splitlines()
        assert headline == f"Exercise {one.number}: {'needs a compiler' if one.needs else 'solved'}"
        if one.needs:
            (advice,) = rest
            assert "install" in advice


@pytest.mark.needs("clang")
@pytest.mark.parametrize("number", ["2.6", "7.2", "7.4", "7.5"])
def test_clang_gives_the_same_text_as_nvrtc(number, monkeypatch):
    def texts():
        return [repr(exercise(number).check(answer(number))) for answer in (starter, solution)]

    usual = texts()
    monkeypatch.setattr("gpumemlab.tracer.compile.probe", lambda: SimpleNamespace(nvrtc=None))
    assert texts() == usual


@pytest.mark.parametrize("number", [marked(one.number) for one in REPAIRS])
def test_no_starter_passes_and_a_failing_run_is_drawn(number):
    one, given = exercise(number), starter(number)
    verdict = one.verdict_on({case: given(*case) for case in one.inputs} if one.inputs else given)
    assert verdict.status is Status.WRONG
    if number in ("1.5", "2.6", "3.6", "4.5", "5.5", "5.6", "7.3"):
        assert verdict.evidence.draw() and all(picture.boxes for picture in verdict.evidence.draw())


@pytest.mark.needs("mlir-opt")
def test_a_refuted_answer_is_drawn_whatever_else_is_wrong_with_it():
    for number, answer in ("4.6", changed("4.6", "%slot[8]", "%slot[7]")), ("6.3", starter("6.3")):
        verdict = exercise(number).verdict_on(answer)
        assert verdict.status is Status.WRONG and verdict.evidence.draw()


@pytest.mark.parametrize("answer", [None, 7, b"", len, "x" * 30_000])
def test_an_answer_that_is_no_code_gets_a_message(answer):
    assert "where `str` belongs" in repr(exercise("7.3").check(answer))


@pytest.mark.parametrize("number", [marked(one.number) for one in REPAIRS if not one.inputs])
def test_empty_and_broken_code_fails(number):
    right = solution(number)
    for text in ("", "// nothing", "\0", "«»", "{", right[: len(right) // 2], "漢" + right):
        assert not passes(number, text), text


def wider_trials():
    random, count = Random(0), 150 if EVERY else 4

    def length(most):
        return random.choice([random.randint(1, 70), random.randint(1, most)])

    shapes = [(length(400), length(400)) for _ in range(count)]
    views = [
        (*shape, random.randint(-500, 500), random.choice([1, random.randint(-9, 9)])) for shape in shapes
    ]
    offsets = [random.randint(0, 10**5) for _ in shapes]
    memrefs = [
        (at, r + 7, c + 9, random.randint(-(at // (r + 7)), 900))
        for at, (r, c) in zip(offsets, shapes, strict=True)
    ]
    threads = [length(1024) for _ in range(count)]
    lengths = [length(10**5) for _ in range(count)]
    return {
        "1.5": threads,
        "4.5": threads,
        "5.5": memrefs,
        "7.2": views,
        "7.3": lengths,
        "7.4": shapes,
        "7.5": shapes,
    }


@pytest.mark.parametrize(
    ("number", "wider"),
    [marked(*pair) for pair in wider_trials().items()],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_no_mutant_of_a_kernel_passes_unless_it_is_right_on_more_launches(number, wider):
    right = solution(number)
    # A mutant of 7.3 may loop for ever, which takes long to stop, so only a full run has those.
    mutants = some(text_mutants(right), 0 if number == "7.3" else 8)
    passing = [mutant for mutant in mutants if passes(number, mutant)]
    print(f"{number}: {len(mutants)} mutants, {len(passing)} pass")
    for kernel in [right, *passing]:
        assert (verdict := exercise(number).trial(kernel, wider)).status is Status.SOLVED, (kernel, verdict)


def test_no_mutant_of_the_launch_passes_unless_it_is_right_for_more_loops():
    one, passing = exercise("2.6"), 0
    wider = [*product(range(0, 101, 5), (*range(0, 101, 7), 100), (1, 2, 8, 9, 31, 32, 33, 500, 1024))]
    for mutant in (mutants := some(python_mutants(one.solution_code), 30)):
        plan = define(mutant)
        with suppress(WrongShape, TypeError, NameError, ZeroDivisionError):
            plans = {case: conform(plan(*case), plan.__annotations__["return"]) for case in one.inputs}
            if passes("2.6", plans):
                passing += 1
                for lo, hi, width in wider:
                    if hi <= lo:
                        assert plan(lo, hi, width) is None, mutant
                    else:
                        elements, offset, blocks, threads = plan(lo, hi, width)
                        assert (elements, offset) == ((hi - lo) * width, lo * width), mutant
                        assert blocks >= hi - lo and width <= threads <= 1024, mutant
    print(f"2.6: {len(mutants)} mutants, {passing} pass")


PAIRS = {
    "3.6": lambda after: (argument_order.BEFORE, after),
    "5.6": lambda after: (cast_type.BEFORE, after),
    "6.1": lambda after: (verifying.DIVISION, after),
    "6.2": lambda before: (before, re.sub(r"arith.cmpi .*", "arith.constant true", before)),
}


@pytest.mark.needs("mlir-opt-19", "mlir-opt-22")
@pytest.mark.parametrize("number", PAIRS)
def test_what_passes_without_mlir_opt_is_proved_with_it(number):
    mutants = some(text_mutants(solution(number)), 40)
    passing = [mutant for mutant in mutants if passes(number, mutant)]
    print(f"{number}: {len(mutants)} mutants, {len(passing)} pass")
    for text in [solution(number), *passing]:
        assert verify(*PAIRS[number](text), mlir=22).verdict == "proved", text
    # MLIR 22 refuses to read the cast that 19 makes.
    assert verify(*PAIRS[number](starter(number)), mlir=19 if number == "5.6" else 22).verdict == "refuted"


@pytest.mark.needs("mlir-opt-22")
def test_the_call_to_repair_is_what_mlir_22_makes():
    printed = partial(tools.run, "mlir-opt", version=22)
    assert (
        printed(["--convert-nvvm-to-llvm"], argument_order.BEFORE).stdout
        == printed([], starter("3.6")).stdout
    )


@pytest.mark.parametrize(
    ("number", "frame", "choices"),
    [
        ("3.5", signs.FRAME, [dict(zip(signs.GIVEN, one, strict=True)) for one in product("=+", repeat=5)]),
        (
            "3.6",
            argument_order.FRAME,
            [{"order": ", ".join(one)} for one in permutations(["%sum", "%left", "%x", "%y"])],
        ),
        (
            "6.2",
            verifying.PROMISES_FRAME,
            [
                dict(zip(verifying.NO_PROMISES, one, strict=True))
                for one in product(["", "overflow<nsw> "], repeat=4)
            ],
        ),
    ],
    ids=["3.5", "3.6", "6.2"],
)
def test_of_all_the_choices_only_the_solution_passes(number, frame, choices):
    assert [text for choice in choices if passes(number, text := filled(frame, choice))] == [solution(number)]


@pytest.mark.needs("mlir-opt")
def test_only_one_pipeline_is_cut_down():
    subsets = [",".join(one) for count in range(1, 8) for one in combinations(verifying.PIPELINE, count)]
    assert [one for one in some(subsets, 3) if passes("6.3", one) and one != solution("6.3")] == []
    assert passes("6.3", "--mem2reg --canonicalize --sroa")


@pytest.mark.needs("mlir-opt")
def test_a_mutant_program_passes_only_if_it_is_defined_and_the_pass_changes_it():
    mutants = some(text_mutants(solution("4.6")), 8)
    passing = [mutant for mutant in mutants if passes("4.6", mutant)]
    print(f"4.6: {len(mutants)} mutants, {len(passing)} pass")
    for program in [solution("4.6"), *passing]:
        assert verify(program, passes="sroa").counterexample.expected.isdigit(), program


def body(number, code):
    return starter(number).replace("// Your code goes here.", code)


def changed(number, *pairs):
    return replaced(solution(number), dict(zip(pairs[::2], pairs[1::2], strict=True)))


PLACE = "int c = blockIdx.x * blockDim.x + threadIdx.x, r = blockIdx.y * blockDim.y + threadIdx.y;"
ALONE = """if (blockIdx.x + blockIdx.y + threadIdx.x + threadIdx.y == 0)
  for (int r = 0; r < rows; r++) for (int c = 0; c < cols; c++)"""
ABSOLUTE = """func.func @f(%x: i32) -> i32 {
  %0 = arith.constant 0 : i32
  %3 = arith.constant 3 : i32
  %minus = arith.subi %0, %x : i32
  %size = arith.maxsi %x, %minus : i32
  %eighth = arith.shrsi %size, %3 : i32
  %back = arith.subi %0, %eighth : i32
  %below = arith.cmpi slt, %x, %0 : i32
  %r = arith.select %below, %back, %eighth : i32
  return %r : i32
}"""
ASM = "mad.lo.s32 $0, $3, $4, $0;"

CHEATS = [
    ("1.5", changed("1.5", "st.global.s64 [%to], %last;", ""), "result is wrong"),
    ("1.5", changed("1.5", "[%to], %last;", "[%to], 3000;"), "result is wrong"),
    ("1.5", changed("1.5", "+8]", "+0]"), "result is wrong"),
    ("1.5", changed("1.5", "  ret;", "st.global.s64 [%mine], 0; ret;"), "changes its input"),
    ("1.5", changed("1.5", "u64 out)", "u64 out, .param .u64 more)"), "takes 3 arguments"),
    ("2.6", lambda lo, hi, width: None, "needs a launch"),
    ("2.6", lambda lo, hi, width: (1, lo * width, 1, 1), "and this launch 1"),
    ("2.6", lambda lo, hi, width: (hi * width, 0, hi - lo, width), "result is wrong"),
    ("2.6", lambda lo, hi, width: (10**12, 0, 1, 1), "A plan has"),
    ("2.6", lambda lo, hi, width: (1, 10**30, 1, 1), "A plan has"),
    ("2.6", lambda lo, hi, width: ((hi - lo) * width, lo * width, hi - lo, width), "never runs"),
    ("2.6", lambda lo, hi, width: ((hi - lo) * width, -lo * width, hi - lo, width), "out-of-bounds"),
    ("2.6", lambda lo, hi, width: 1 // 0, "ZeroDivisionError"),
    ("2.6", "text", "needs the function itself"),
    ("3.5", starter("3.5").replace('"=f"', '"+f"'), "never used"),
    ("3.5", re.sub(r"asm\(.*?\)\);", "", starter("3.5"), flags=re.DOTALL), "Change only"),
    ("3.5", f"#if 0\n{solution('3.5')}#endif", "Change only"),
    ("3.5", changed("3.5", '"+f"(best)', '"=f"(best) // "+f"(best)\n'), "old value is lost"),
    ("3.6", argument_order.BEFORE, "Change only"),
    ("3.6", changed("3.6", ASM, ""), "Change only"),
    ("3.6", changed("3.6", "%x, %y, %sum, %left", "%x, %x, %sum, %left"), "refuted"),
    ("4.5", starter("4.5").replace("slot", "other"), "in local memory"),
    ("4.5", starter("4.5").replace(".local", ".shared"), "race"),
    ("4.5", changed("4.5", "  st.global", "st.global.u32 [%to], %b;\n  st.global"), "in global memory"),
    ("4.5", changed("4.5", "%x, %d, 0xFFFF", "%x, %d, 0x7FFF"), "result is wrong"),
    ("4.6", changed("4.6", "llvm.store %value, %field : i32, !llvm.ptr", ""), "`proved`"),
    ("4.6", changed("4.6", "%slot[8]", "%slot[4]"), "not solved"),
    ("4.6", changed("4.6", "%slot[8]", "%slot[7]"), "a byte that it has not stored"),
    ("4.6", changed("4.6", "%slot[8]", "%slot[400]"), "not solved"),
    ("4.6", changed("4.6", "struct<(", "struct<packed ("), "without `packed`"),
    ("4.6", "module attributes {} {}", "without `module`"),
    ("4.6", '"builtin.m\\6Fdule"() ({}) : () -> ()', 'without `"`'),
    ("4.6", "llvm.func @main() { llvm.return }", "`unchanged`"),
    ("4.6", solution("4.6") + "llvm.func @g() { llvm.return }", "one function"),
    ("5.5", changed("5.5", "stride0)", "stride0, .param .s64 stride1)"), "fewer than your 3"),
    ("5.5", changed("5.5", "stride0)", "stride0, .param .s64 answer)"), "takes `out`, `base`"),
    ("5.5", changed("5.5", "ld.param.s64  %n, [stride0];", "mov.s64 %n, 30;"), "not solved"),
    ("5.6", cast_type.BEFORE, "Change only"),
    ("5.6", changed("5.6", "s3 * 2", "s3"), "refuted"),
    ("5.6", changed("5.6", "[], offset: ?", "[], offset: 0"), "refuted"),
    ("5.6", changed("5.6", "[], offset: ?", "[]"), "refuted"),
    ("5.6", changed("5.6", "(s0 + s1", "((s0 + s1"), "brackets in the formula"),
    ("5.6", changed("5.6", "s3 * 2", "s3 * 2)"), "brackets in the formula"),
    ("5.5", changed("5.5", "ld.param.s64  %element", "ld.param.s32  %element"), "offset=4294967303"),
    ("1.5", changed("1.5", "ld.global.s64 %stride", "ld.global.s32 %stride"), "result is wrong"),
    ("6.1", verifying.DIVISION, "get rid of the division"),
    ("6.1", ABSOLUTE, "-2147483648"),
    (
        "6.1",
        changed("6.1", "%x, %seven :", "%x, %seven overflow<nsw> :", "%raised, %x", "%raised, %raised"),
        "refuted",
    ),
    ("6.1", changed("6.1", "constant 3", "constant 35"), "refuted"),
    ("6.1", changed("6.1", "%x: i32", "%x: i1"), "as the first line"),
    ("6.1", changed("6.1", "%chosen, %three", "%chosen, 3"), "needs a constant"),
    ("6.1", changed("6.1", "%chosen, %three", "%negative, %three"), "needs operands of the types"),
    ("6.1", changed("6.1", "%raised =", "%x ="), "defined twice"),
    ("6.1", changed("6.1", "return %result", "return %negative"), "returning an `i32`"),
    ("6.1", changed("6.1", "shrsi", "floordivsi"), "not one of the ops"),
    ("6.2", starter("6.2").replace("%four :", "%four overflow<nsw, nuw> :"), "Change nothing"),
    ("6.2", starter("6.2").replace("constant 4", "constant 1073741824"), "Change nothing"),
    ("6.2", changed("6.2", "%i :", "%i overflow<nsw> :"), "for nothing"),
    ("6.3", "sroa", "no longer show"),
    ("6.3", "mem2reg,cse,canonicalize,sroa", "one pass fewer"),
    ("6.3", "mem2reg,inline,sroa", "Only delete"),
    ("7.2", body("7.2", "return;"), "result is wrong"),
    (
        "7.2",
        body("7.2", f"{PLACE} out[r * cols + c] = in[r * row_stride + c * col_stride];"),
        "out-of-bounds",
    ),
    (
        "7.2",
        body("7.2", f"{ALONE} out[r * cols + c] = in[r * row_stride + c * col_stride];"),
        "the budget is",
    ),
    ("7.2", changed("7.2", "int col =", "unsigned col ="), "out-of-bounds"),
    ("7.2", changed("7.2", "[row * cols + col]", "[(unsigned short)(row * cols + col)]"), "rows=300"),
    ("7.2", changed("7.2", "if (row <", "if (row_stride != cols && row <"), "cols=4, row_stride=4"),
    ("7.2", changed("7.2", "if (row <", "if ((row_stride || col_stride) && row <"), "=0, col_stride=0"),
    ("7.2", changed("7.2", "= in[", "= fabsf(in[", "col_stride];", "col_stride]);"), "expected: -"),
    ("7.2", changed("7.2", "int col =", "short col ="), "cols=32801"),
    ("7.2", changed("7.2", "const float *in", "const double *in"), "could not be checked"),
    ("7.2", body("7.2", "out[0] = nonsense;"), "nonsense"),
    ("7.2", body("7.2", 'printf("<b>%d\\n", rows);'), "printed:  <b>2"),
    ("7.3", changed("7.3", "@%past ret;", ""), "out-of-bounds"),
    ("7.3", changed("7.3", "%turn, 8;", "%turn, 9;"), "race"),
    (
        "7.4",
        body("7.4", f"{PLACE} if (r < rows && c < cols) out[c * rows + r] = in[r * cols + c];"),
        "the budget is",
    ),
    (
        "7.4",
        body("7.4", f"{PLACE} if (r < rows && c < cols) out[r * cols + c] = in[r * cols + c];"),
        "is wrong",
    ),
    ("7.4", body("7.4", f"{ALONE} if (r < 4 && c < 4) out[c * rows + r] = in[r * cols + c];"), "is wrong"),
    ("7.4", changed("7.4", "__syncthreads();", ""), "not solved"),
    ("7.4", changed("7.4", "__syncthreads();", "__syncwarp();"), "not solved"),
    ("7.4", changed("7.4", "  __syncthreads();", "else return; __syncthreads();"), "returns before"),
    ("7.4", changed("7.4", "    tile[y][x]", "{ tile[y][x]", "threads();", "threads(); }"), "never reach"),
    ("7.5", solution("7.4"), "has bank conflicts"),
    ("7.5", changed("7.5", "[33]", "[34]"), "has bank conflicts"),
    (
        "7.5",
        changed(
            "7.4", "  if (left + y", "for (int t = 0; t < 32; t++, __syncthreads()) if (x == t && left + y"
        ),
        "the budget is",
    ),
]


@pytest.mark.parametrize(
    ("number", "answer", "words"), [marked(*cheat) for cheat in CHEATS], ids=[cheat[0] for cheat in CHEATS]
)
def test_a_cheat_or_a_slip_fails_and_is_told_why(number, answer, words, capsys):
    feedback = exercise(number).check(answer)
    assert feedback.verdict.status is Status.WRONG
    assert words in repr(feedback)
    assert capsys.readouterr().out == ""


OTHER_WAYS = [
    (
        "1.5",
        changed(
            "1.5",
            "ld.global.s64 %size, [%mine+40];",
            "add.s64 %to, %mine, 24; ld.global.u64 %size, [%to+16];",
        ),
    ),
    ("2.6", lambda lo, hi, width: [np.prod([hi - lo, width]), lo * width, hi, width] if hi > lo else None),
    ("3.5", "// mine\n" + solution("3.5").replace("\n      :", " :").replace("\n", "\r\n")),
    ("3.6", changed("3.6", "%x, %y, %sum, %left", "%x,%y,\n%sum , %left // tied inputs last\n")),
    ("4.5", changed("4.5", "shr.u32       %z, %b, 16;", "bfe.u32 %z, %b, 16, 16;")),
    ("4.6", changed("4.6", "(i32, i64)", "(i8, i64)")),
    (
        "5.5",
        changed("5.5", ".param .s64 offset, .param .s64 stride0", ".param .u64 stride0, .param .u64 offset"),
    ),
    ("5.6", changed("5.6", "s0 + s1 * s2 + s3 * 2", "(s3+s3) + s2*s1 + s0", "[], offset: ?", "[],offset:?")),
    ("6.1", ABSOLUTE.replace("shrsi", "shrui")),
    ("6.1", changed("6.1", "constant 7", "constant 0x7")),
    (
        "7.2",
        body(
            "7.2",
            "long i = ((blockIdx.y * gridDim.x + blockIdx.x) * 8 + threadIdx.y) * 32 + threadIdx.x;"
            "if (i < rows * cols) out[i] = in[i / cols * row_stride + i % cols * col_stride];",
        ),
    ),
    (
        "7.3",
        changed("7.3", "mov.u32       %lane, %tid.x;", "mov.u32 %lane, %tid.x; xor.b32 %lane, %lane, 31;"),
    ),
    ("7.4", changed("7.4", "tile[y][x] =", "tile[x][y] =", "= tile[x][y]", "= tile[y][x]")),
    ("7.5", changed("7.4", "tile[y][x]", "tile[y][x ^ y]", "tile[x][y]", "tile[x][x ^ y]")),
    ("7.5", changed("7.5", "  int top", "tile[y][x] = 0; int top")),
]


@pytest.mark.parametrize(
    ("number", "answer"), [marked(*way) for way in OTHER_WAYS], ids=[way[0] for way in OTHER_WAYS]
)
def test_another_right_answer_passes(number, answer):
    assert (feedback := exercise(number).check(answer)).solved, repr(feedback)


def test_the_counts_to_predict_are_those_of_the_statement():
    lanes = np.arange(32)
    sectors, busiest_bank = len({*(4 * (3 * lanes + 6) // 32)}), np.bincount(36 * lanes % 32).max()
    assert strided_copy.PREDICT.model() == (sectors, busiest_bank)


@pytest.mark.skipif(not shutil.which("ptxas"), reason="ptxas is not installed")
@pytest.mark.parametrize("number", ["1.5", "4.5", "5.5", "7.3"])
def test_the_ptx_assembles(number, tmp_path):
    for text in (starter(number), solution(number)):
        (tmp_path / "kernel.ptx").write_text(text)
        subprocess.run(["ptxas", "-arch=sm_75", "kernel.ptx"], cwd=tmp_path, check=True)
