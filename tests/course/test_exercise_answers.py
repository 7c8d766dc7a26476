"""Whatever an answer does, `check` returns and says something useful."""

import re
from textwrap import indent

import nbformat
import psutil
import pytest
from nbclient import NotebookClient

from gpumemlab.course.exercises import exercise, isolation
from gpumemlab.course.exercises.feedback import Status

TRIANGLE = exercise("2.3")


def answer(body, prelude=""):
    """A function with this body, which may call the worked solution as `right()`."""
    names = {}
    head = "def f(lo, hi, n, element_bytes):\n    right = lambda: triangle_buffer(lo, hi, n, element_bytes)"
    exec(f"{TRIANGLE.solution_code}\n{prelude}\n{head}\n{indent(body, '    ')}", names)
    return names["f"]


@pytest.fixture(autouse=True)
def no_process_is_left():
    before = set(psutil.Process().children())
    yield
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize(
    ("body", "prelude"),
    [
        ("return list(right())", ""),
        ("return (number for number in right())", ""),
        ("return tuple(map(np.int64, right()))", "import numpy as np"),
        ("return np.ceil(np.array(right()) / 1)", "import numpy as np"),
        ("return tuple(map(sympy.Integer, right()))", "import sympy"),
        ("print('x' * 10**5); os.write(1, b'noise\\n'); display(lo); return right()", "import os"),
        ("zero(3); return right()", "import functools\nzero = functools.cache(lambda n: n and zero(n - 1))"),
    ],
)
def test_a_right_answer_passes_in_any_reasonable_form(body, prelude, capfd):
    assert TRIANGLE.check(answer(body, prelude)).solved
    assert capfd.readouterr() == ("", "")


ALWAYS_EQUAL = "class Any({}):\n    __eq__ = lambda *_: True\n    __ne__ = lambda *_: False"


@pytest.mark.parametrize(
    ("body", "prelude", "message"),
    [
        ("right()", "", "Is a `return` missing?"),
        ("return tuple(x / 3 for x in right())", "", "`//` rounds down"),
        ("print(right())", "", "`print` for `return`"),
        ("print(right()); return ...", "", "`print` for `return`"),
        ("return float('nan'), float('inf')", "", "Found `nan`"),
        ("return False, False", "", "Found `False` where `int` belongs"),
        ("return (*right(), 0)", "", "should have 2 items, not 3"),
        ("return str(right())", "", "should return `tuple[int, int]`"),
        ("return right() if lo >= hi else ...", "", "A `...` is still there"),
        ("return Any()", ALWAYS_EQUAL.format(""), "an object of type Any"),
        ("return Any(), Any()", ALWAYS_EQUAL.format("int"), "smallest input"),
        ("return Any((0, 0))", ALWAYS_EQUAL.format("tuple"), "smallest input"),
        ("return itertools.count()", "import itertools", "far too long"),
        ("x = []; x.append(x); return x", "", "too deeply nested"),
        ("return 10**9999, 0", "", "an enormous integer"),
        ("return lo // 0", "", "raised `ZeroDivisionError"),
        ("return missing", "", "Run the cell that defines"),
        ("return f(lo, hi, n, element_bytes)", "", "keeps calling itself"),
        ("exit()", "", "not `exit()`"),
        ("return input()", "", "Nobody is there"),
        ("raise KeyboardInterrupt", "", "raised `KeyboardInterrupt`"),
        ("os._exit(0)", "import os", "crashed or ended"),
        ("os.kill(os.getpid(), 9)", "import os", "crashed or ended"),
        ("return lock", "import threading; lock = threading.Lock()", "cannot be copied"),
        ("return tuple((x + 2**31) % 2**32 - 2**31 for x in right())", "", "smallest input"),
    ],
)
def test_a_bad_answer_gets_a_message(body, prelude, message):
    feedback = TRIANGLE.check(answer(body, prelude))
    assert feedback.verdict.status is Status.WRONG
    assert message in repr(feedback)
    assert "not solved" in feedback._repr_html_()


@pytest.mark.parametrize(
    "body",
    [
        "while True: print('again')",
        "while True:\n  try:\n    while True: pass\n  except BaseException: pass",
        "return sum(range(10**15))",
        "__import__('time').sleep(1000)",
    ],
)
def test_an_endless_answer_is_stopped(body, monkeypatch):
    monkeypatch.setattr(isolation, "CALL_SECONDS", 0.3)
    feedback = TRIANGLE.check(answer(body))
    assert "did not return within 0.3 seconds" in repr(feedback)
    assert "triangle_buffer(lo=0, hi=0, n=0, element_bytes=1)" in repr(feedback)


def test_a_greedy_answer_is_stopped(monkeypatch):
    monkeypatch.setattr(isolation, "MOST_BYTES", 100 * 2**20)
    assert "100 MiB" in repr(TRIANGLE.check(answer("x = []\nwhile True: x.append([0] * 100)")))


def test_running_the_loop_is_named_as_the_cause(monkeypatch):
    monkeypatch.setattr(isolation, "CALL_SECONDS", 1)
    feedback = TRIANGLE.check(answer("for _ in range(lo, hi): pass\nreturn right()"))
    assert feedback.verdict.misconception.startswith("Visiting every element")


def test_an_answer_changes_nothing_of_the_callers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    calls = []

    def meddle(fields):
        calls.append(fields)
        open("litter", "w").close()  # noqa: PTH123
        fields[0] = (1, 1)

    assert "does not support item assignment` at `fields[0] = (1, 1)`" in repr(exercise("4.2").check(meddle))
    assert not calls
    assert not list(tmp_path.iterdir())


def test_the_wrong_kind_of_answer_is_explained():
    assert "needs the function itself" in repr(TRIANGLE.check((0, 0)))
    assert "missing 1 required" in repr(TRIANGLE.check(lambda a, b, c, d, e: 0))
    assert "type function" in repr(exercise("1.1").check(lambda: 232))
    assert "keeps the fraction" in repr(exercise("1.1").check(232.5))
    assert "one verdict for each of A, B, C" in repr(exercise("1.4").check("approve"))
    assert "Found `0` where `bool` belongs" in repr(exercise("1.3").check(lambda sizes, strides: 0))


def test_a_misconception_is_named_in_a_learners_own_code():
    def in_elements(lo, hi, n, element_bytes):
        top = min(hi, n)
        return (2 * lo, top + n - 1 - 2 * lo) if lo < top else (0, 0)

    assert "Elements for bytes" in repr(TRIANGLE.check(in_elements))
    assert "Padding forgotten" in repr(exercise("4.2").check(lambda fields: []))


def test_two_misconceptions_at_once_are_both_named():
    def from_zero_in_elements(lo, hi, n, element_bytes):
        return (0, min(hi, n) + n - 1) if lo < min(hi, n) else (0, 0)

    named = TRIANGLE.check(from_zero_in_elements).verdict.misconception
    assert "Elements for bytes" in named
    assert "Offset forgotten" in named


@pytest.mark.parametrize(
    ("number", "code", "cause"),
    [
        (
            "1.2",
            "def f(base, size, stride, offset, element_bytes, page):\n"
            "    start = base + offset * element_bytes\n"
            "    return start // page, (start + size * stride * element_bytes) // page",
            "A whole stride too far",
        ),
        (
            "1.2",
            "def f(base, size, stride, offset, element_bytes, page):\n"
            "    start = base + offset * element_bytes\n"
            "    if size: return start // page, (start + size * stride * element_bytes - 1) // page",
            "A whole stride too far",
        ),
        ("1.2", "def f(*case): print(pages_to_lock(*case))", "`print` for `return`"),
        ("1.2", "def f(*case): pages_to_lock(*case)", "a `return` is missing"),
        ("2.1", "f = 7 * 5 * 4", "Four-byte elements"),
        ("2.2", "def f(*case): return affine_buffer(*case)[::-1]", "Pair swapped"),
        ("2.2", "def f(*case): return -affine_buffer(*case)[0], affine_buffer(*case)[1]", "Offset negated"),
        ("3.1", "f = 4, 7, 9", "9). Look again at the slot of the guard."),
        ("3.1", "f = 0, 6, 0", "Look again at the slot of `{$r1}`, and at the number of constraints."),
    ],
)
def test_a_common_slip_gets_its_cause(number, code, cause):
    one, names = exercise(number), {}
    exec(f"{one.solution_code}\n{code}", names)
    assert cause in repr(one.check(names["f"]))


def test_a_chance_match_names_no_misconception():
    for one in ("1.2", "2.2", "2.3"):
        assert not exercise(one).check(lambda *_: (0, 0)).verdict.misconception
    assert not exercise("1.3").check(lambda *_: False).verdict.misconception


def test_what_the_failing_call_printed_is_shown_as_text():
    feedback = TRIANGLE.check(answer("print('<img src=x>', lo, hi); raise ValueError('<script>')"))
    assert "printed:  <img src=x> 0 0" in repr(feedback)
    assert not re.search("<img src=x|<script", feedback._repr_html_())


def test_hints_open_one_at_a_time_and_the_solution_is_folded():
    page = TRIANGLE.check(...)._repr_html_()
    folds = re.findall(r"</details>|(?<=>)(?:Hint \d|Worked)", page)
    assert folds == ["Hint 1", "Hint 2", "Hint 3", *["</details>"] * 3, "Worked", "</details>"]
    assert not re.search(r"<details[^>]*\bopen", page)
    assert repr(TRIANGLE.hint(2)) == f"Hint 2 of 3: {TRIANGLE.hints[1]}"
    assert "hints 1 to 3" in repr(TRIANGLE.hint(4))


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_real_kernel_survives():
    sources = [
        "from gpumemlab.course.exercises import exercise, isolation\nisolation.CALL_SECONDS = 0.3",
        "def f(*_):\n    exit()\nexercise('2.3').check(f)",
        "def f(*_):\n    while True: pass\nexercise('2.3').check(f)",
        "def f(*_):\n    return 1 // 0\nexercise('2.3').check(f)",
        TRIANGLE.cell(f"import functools\n@functools.cache\n{TRIANGLE.solution_code}"),
    ]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, sources)])
    NotebookClient(notebook, timeout=60).execute()
    messages = "not `exit()`", "did not return", "at `return 1 // 0`", "2.3: solved"
    for cell, message in zip(notebook.cells[1:], messages, strict=True):
        (output,) = cell.outputs
        assert message in output.data["text/plain"]
        assert "text/html" in output.data
