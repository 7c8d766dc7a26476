"""Each solution agrees with an oracle and passes; each plausible wrong answer fails, and is named."""

import os
import re
import subprocess
import sys
from collections import Counter
from itertools import product

import nbformat
import numpy as np
import pytest

import gpumemlab
from gpumemlab import InputError, MemRef
from gpumemlab.course.exercises import LESSONS, exercise, exercises_of, notebook_cells
from gpumemlab.course.exercises.catalogue import every_exercise
from gpumemlab.course.exercises.code import define, edited, named
from gpumemlab.course.exercises.diagnosis import MOST_TOGETHER, combined
from gpumemlab.course.exercises.feedback import Status
from gpumemlab.course.exercises.lessons import array_sizing, inline_ptx, sroa_offsets
from gpumemlab.course.exercises.predict import Predict
from gpumemlab.course.exercises.review import Review
from gpumemlab.course.exercises.write import Write
from gpumemlab.models.decomposition import subview
from gpumemlab.models.inline_ptx import InlineAsm, InlinePtx, lower
from gpumemlab.models.registration import pages
from gpumemlab.models.sroa import NoSubslot, can_split, subslot


def each(*kinds):
    chosen = [one for one in every_exercise() if isinstance(one, kinds or object)]
    return pytest.mark.parametrize("one", chosen, ids=lambda one: one.number)


def run_cell(one, code):
    *body, last = one.cell(code).splitlines()
    names = {}
    exec("\n".join(body), names)
    return eval(last, names)


def shows_pictures(evidence):
    return all(picture.boxes for picture in evidence.draw()) and evidence.draw()


@pytest.mark.parametrize("lesson", LESSONS)
def test_a_lesson_numbers_its_exercises_in_order(lesson):
    found = exercises_of(lesson)
    assert [one.number for one in found] == [f"{lesson}.{n + 1}" for n in range(len(found))]
    if 1 <= lesson <= 5:
        assert [type(one) for one in found[:4]] == [Predict, Write, Write, Review]


@each()
def test_the_stub_is_not_attempted_and_the_solution_is_solved(one):
    assert repr(run_cell(one, one.stub)).startswith(f"Exercise {one.number}: not attempted")
    feedback = run_cell(one, one.solution().code)
    if feedback.verdict.status is Status.NO_COMPILER and not os.environ.get("GPUMEMLAB_REQUIRE_TOOLS"):
        pytest.skip(feedback.verdict.message)
    assert feedback.solved, repr(feedback)


@each(Predict)
def test_wrong_predictions_fail_without_giving_the_answer_away(one):
    assert len(one.mistakes) >= 3
    for wrong, misconception in one.mistakes.items():
        feedback = one.check(wrong)
        assert feedback.verdict.status is Status.WRONG
        assert misconception in repr(feedback)
        assert str(one.model()) not in repr(feedback)
        assert shows_pictures(feedback.verdict.spoiler)


@each(Write)
def test_wrong_functions_fail_on_their_smallest_input_and_are_named(one):
    assert len(one.mistakes) >= 3
    for misconception, edits in one.mistakes.items():
        wrong = define(edited(one.function, edits))
        verdict = one.check(wrong).verdict
        assert (verdict.status, verdict.misconception) == (Status.WRONG, misconception)
        smallest = next(case for case in one.cases.all if wrong(*case) != one.function(*case))
        shown = eval(verdict.evidence.facts["input"], {one.answer_name: dict})
        assert shown == named(one.function, smallest)
        assert verdict.evidence.facts["yours"] == repr(wrong(*smallest))
        assert verdict.evidence.facts["expected"] == repr(one.function(*smallest))
        assert shows_pictures(verdict.evidence)


@each(Write)
def test_mistakes_together_still_run_and_fail(one):
    for together in range(2, MOST_TOGETHER + 1):
        for _, wrong in combined(one.function, one.mistakes, together):
            assert sum(wrong(*case) != one.function(*case) for case in one.cases.all[::23])


@each(Review)
def test_each_patch_is_red_and_green(one):
    assert one.statement.count("<pre><code>") == len(one.patches)
    assert len(set(re.findall(r'background-color:([^"]+)', one.statement))) == 2


@each(Review)
def test_no_guess_passes_a_review(one):
    assert {case is None for case in one.counterexamples.values()} == {True, False}
    for verdicts in product(["approve", named(one.function, one.example)], repeat=3):
        assert one.check(dict(zip("ABC", verdicts, strict=True))).verdict.status is Status.WRONG


@each(Review)
def test_one_wrong_approval_fails_a_review(one):
    right = {
        key: named(one.function, case) if case else "approve" for key, case in one.counterexamples.items()
    }
    for letter in (letter for letter, case in one.counterexamples.items() if case):
        feedback = one.check(right | {letter: "approve"})
        assert feedback.verdict.status is Status.WRONG
        assert f"Patch {letter}" not in repr(feedback)
        assert shows_pictures(feedback.verdict.spoiler)


@each(Review)
def test_a_review_tries_only_inputs_that_it_would_allow(one):
    for case in [one.example, *one.cases.all]:
        one.validate(*case)
    assert not any(one.breaks(letter, one.example) for letter in one.patched)


@pytest.mark.parametrize(
    ("number", "case", "rule"),
    [
        ("1.4", ((-1,), (1,)), "negative size"),
        ("1.4", ((1, 2), (1,)), "same length"),
        ("2.4", (0, 5, 0), "at least 1"),
        ("2.4", (0, 5.5, 1), "keeps the fraction"),
        ("1.4", ((0), (1,)), "needs a comma"),
        ("4.4", (((4, 4)), 0, 1), "needs a comma"),
        ("3.4", ("$r0", 0, 1, 1), "only in a placeholder"),
        ("3.4", ("{$r01}", 0, 0, 2), "no operand"),
        ("3.4", ("{$r0}", 0, 0, 10**9), "between 0 and 64"),
        ("4.4", (((3, 3), (3, 3)), 3, 1), "an alignment is one of"),
        ("5.4", (1, (), 2**31), "fewer than"),
    ],
)
def test_an_input_outside_the_contract_breaks_nothing(number, case, rule):
    one = exercise(number)
    feedback = one.check(dict.fromkeys("ABC", named(one.function, case)))
    assert not feedback.solved
    assert "not allowed" in repr(feedback)
    assert rule in repr(feedback)


def test_a_learners_own_counterexamples_count():
    answer = {"A": {"stride": 3, "windows": [[0, 5], [1, 1]], "index": 7}, "C": "Approve"}
    assert exercise("5.4").check(answer | {"B": {"stride": 1, "windows": [], "index": 2**29}}).solved
    assert not exercise("5.4").check(answer | {"B": {"stride": 1, "windows": [], "index": 2**29 - 1}}).solved
    assert "Patch B: no verdict yet" in repr(exercise("5.4").check(answer | {"B": ...}))


@each(Write, Review)
def test_large_inputs_can_be_drawn(one):
    for case in one.cases.large[::40]:
        right = one.function(*case)
        assert one.draw(case, {"expected": right, "yours": right})


@pytest.mark.parametrize(
    ("number", "wild"),
    [
        ("1.2", [None, (9, -9), (0, 2**200)]),
        ("2.2", [(-(2**200), 5), (0, -4)]),
        ("3.2", [[], ["$", "\n", "漢", ""], ["7"] * 1000]),
        ("3.3", [[], [None] * 50]),
        ("4.2", [[(5, 1)], [(0, 2**200)] * 300]),
        ("4.3", [[(99, 0, 1)], [(-1, -1, -1)]]),
        ("5.2", [[], [-1], [2**200], [1] * 9]),
        ("5.3", [[], [-5], [2**200], [1] * 9]),
    ],
)
def test_wild_results_can_be_drawn(number, wild):
    one = exercise(number)
    for case, result in product([one.cases.small[0], one.cases.small[-1]], wild):
        (picture,) = one.draw(case, {"expected": one.function(*case), "yours": result})
        assert picture.png().startswith(b"\x89PNG")


def test_the_predictions_match_numpy():
    assert exercise("0.1").model() == 8 * np.arange(35).reshape(5, 7)[1:, ::-2][2, 1]
    assert exercise("0.2").model() == 2 * np.arange(5, 35).reshape(3, 10)[:, ::2][2, 3]
    assert exercise("0.3").model() == np.unravel_index(84, (4, 8, 4))[:2]
    assert exercise("2.5").model() == tuple(np.zeros(20, "f4")[s].nbytes for s in np.s_[2:6, 4:11, :0])
    low, high = np.lib.array_utils.byte_bounds(np.zeros((6, 8))[4:0:-1, 2:7:2])
    assert exercise("1.1").model() == high - low
    rows = [i + step for i in range(3, 9, 2) for step in (-1, 1)]
    assert exercise("2.1").model() == np.zeros((9, 5))[min(rows) : max(rows) + 1].nbytes
    inner = np.dtype("i4, i1", align=True)
    outer = np.dtype([("a", "i1"), ("b", inner, 3), ("c", "i2"), ("d", "f8")], align=True)
    two = np.zeros(2, outer)
    assert exercise("4.1").model() == two["b"]["f1"][1:, 2:].ctypes.data - two.ctypes.data
    a = np.arange(5, 5 + 8 * 12).reshape(8, 12)[:, :10]
    assert exercise("5.1").model() == 4 * a[1::2, 2::2][2, 1:][2]


# Oracles for the worked solutions: the lessons' models, or plain enumeration.


def reached(sizes, strides, offset=0):
    view = MemRef(sizes, strides, offset)
    return {index: view.index(*index) for index in product(*map(range, sizes))}


def locked_pages(base, size, stride, offset, element_bytes, page_bytes):
    span = MemRef((size,), (stride,), offset, element_bytes).span()
    locked = pages(range(base + span.start, base + span.stop), page_bytes)
    return (locked[0], locked[-1]) if locked else None


def fills(sizes, strides):
    return sorted(reached(sizes, strides).values()) == list(MemRef(sizes, strides, 0, 1).span())


def span_bytes(sizes, strides):
    span = MemRef(sizes, strides).span()
    return span.stop - span.start


def buffer_of(model):
    return lambda *case: ((array := model(*case)).offset, array.nbytes)


def entry_values(constraints, arguments):
    held = InlineAsm("", constraints, arguments, None, ()).slots()
    return [held.get(slot) for slot, text in enumerate(constraints) if not text.isdigit()]


def byte_owners(fields):
    struct = sroa_offsets.struct_of(fields)
    return [subslot(struct, byte) for byte in range(struct.size)]


def padding_runs(fields):
    padding = {byte for byte, owner in enumerate(byte_owners(fields)) if owner is NoSubslot.PADDING}
    starts, stops = (sorted(byte for byte in padding if byte + side not in padding) for side in (-1, 1))
    return [(start, last + 1) for start, last in zip(starts, stops, strict=True)]


def copied_pieces(fields, offset, nbytes):
    owners = [one for one in byte_owners(fields)[offset : offset + nbytes] if one is not NoSubslot.PADDING]
    lengths = Counter(one.index for one in owners)
    return [(n, min(one.offset for one in owners if one.index == n), length) for n, length in lengths.items()]


def owner(fields, offset, nbytes):
    struct = sroa_offsets.struct_of(fields)
    return subslot(struct, offset).index if can_split(struct, [offset], nbytes) else None


def source_index(indices, offsets, steps, dropped):
    source = MemRef.dense([10] * len(offsets))
    sizes = [1 if axis in dropped else 3 for axis in range(source.rank)]
    element = subview(source, offsets, sizes, steps, dropped).index(*indices)
    return list(np.unravel_index(element, source.sizes))


def searched_index(element, *view):
    return next((list(index) for index, place in reached(*view).items() if place == element), None)


def sliced_address(stride, windows, index):
    view = range(0, 2**40, stride)
    for start, step in windows:
        view = view[start::step]
    return 4 * view[index]


ORACLES = {  # number: the oracle, and which cases it is quick enough for
    "1.2": (locked_pages, lambda cases: cases.all),
    "1.3": (fills, lambda cases: cases.small),
    "1.4": (span_bytes, lambda cases: cases.all),
    "2.2": (buffer_of(array_sizing.affine_model), lambda cases: cases.all[::7]),
    "2.3": (buffer_of(array_sizing.triangle_model), lambda cases: cases.all[::7]),
    "2.4": (lambda *case: array_sizing.strided_model(*case).nbytes, lambda cases: cases.all[::7]),
    "3.3": (entry_values, lambda cases: cases.all),
    "3.4": (lambda *case: lower(inline_ptx.operation(*case)).text, lambda cases: cases.all),
    "4.2": (padding_runs, lambda cases: cases.small),
    "4.3": (copied_pieces, lambda cases: cases.small),
    "4.4": (owner, lambda cases: cases.all),
    "5.2": (source_index, lambda cases: cases.small),
    "5.3": (searched_index, lambda cases: cases.small),
    "5.4": (sliced_address, lambda cases: cases.all),
}


@pytest.mark.parametrize("number", ORACLES)
def test_the_solution_agrees_with_its_oracle(number):
    one, (oracle, chosen) = exercise(number), ORACLES[number]
    for case in chosen(one.cases):
        assert one.function(*case) == oracle(*case), case


def test_tying_agrees_with_the_model():
    for rw, w, r in product(range(4), repeat=3):
        constraints = ("+f",) * rw + ("=r",) * w + ("l",) * r
        op = InlinePtx("", ("f32",) * rw, ("i32",) * w, ("i64",) * r)
        assert inline_ptx.without_plus(constraints) == list(lower(op).constraints)


@pytest.mark.needs("clang-22")
def test_tying_agrees_with_clang():
    source = (
        'void f(int a, int b, float c, long d) { asm("" : "=r"(a), "+r"(b), "+f"(c) : "l"(d) : "memory"); }'
    )
    command = ["clang-22", "-target", "nvptx64", "-march=sm_80", "-S", "-emit-llvm", "-xc", "-", "-o", "-"]
    printed = subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
    assert f'"{",".join(inline_ptx.without_plus(("=r", "+r", "+f", "l", "~{memory}")))}"' in printed


def test_the_cells_are_valid_tagged_stable_and_pass_ruff(tmp_path):
    cells = [cell for lesson in LESSONS for cell in notebook_cells(lesson)]
    assert cells == [cell for lesson in LESSONS for cell in notebook_cells(lesson)]
    assert len({cell.id for cell in cells}) == len(cells) == 2 * len(every_exercise())
    assert all(cell.metadata.tags == ["exercise"] for cell in cells)
    nbformat.write(notebook := nbformat.v4.new_notebook(cells=cells), path := tmp_path / "cells.ipynb")
    nbformat.validate(notebook)
    for task in (["check"], ["format", "--diff"]):
        command = [sys.executable, "-m", "ruff", *task, "--no-cache", "--config", "pyproject.toml", path]
        finished = subprocess.run(command, capture_output=True, text=True)
        assert finished.returncode == 0, finished.stdout + finished.stderr


def test_answer_names_are_distinct_and_hide_nothing_of_the_kit():
    names = [one.answer_name for one in every_exercise()]
    assert len({*names, *gpumemlab.__all__}) == len(names) + len(gpumemlab.__all__)


def test_an_unknown_exercise_is_refused():
    with pytest.raises(InputError, match=r"choose from 0\.1, 0\.2"):
        exercise("1.9")
    with pytest.raises(InputError, match="lessons 0 to 7"):
        notebook_cells(8)
