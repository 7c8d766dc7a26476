from types import SimpleNamespace

import pytest

from gpumemlab.course import marks as module
from gpumemlab.course.exercises import exercise, exercises_of
from gpumemlab.course.exercises.base import Exercise
from gpumemlab.course.exercises.feedback import Status
from gpumemlab.course.marks import marks
from tests.course.hand_ins import SOLVED, hand_in, seen

LAST_CELL = "from gpumemlab.course.marks import marks\n\nmarks(1)"
OUT_OF = len(exercises_of(1))


@pytest.fixture(autouse=True)
def fresh_session(monkeypatch):
    monkeypatch.setattr(Exercise, "seen", {})


def test_with_no_file_the_best_check_of_the_session_counts():
    exec(SOLVED[0], {})
    exercise("1.1").check(29)
    exercise("1.2").check(29)
    result = marks(1)
    assert repr(result).startswith(
        f"Lesson 1: 1 of {OUT_OF} solved\n1.1  solved\n1.2  not solved\n1.3  not run"
    )
    assert "Restart Kernel" in result._repr_html_()


def test_the_saved_file_is_graded_as_the_grader_would(tmp_path, monkeypatch):
    lost_helper = seen(exercise("1.1").cell("span_length = gone"), "1.1", "solved")
    hand_in(path := tmp_path / "mine.ipynb", lost_helper, SOLVED[3], LAST_CELL)
    monkeypatch.setattr(module, "get_ipython", lambda: SimpleNamespace(user_ns={"__session__": str(path)}))
    exec(SOLVED[0], {})
    result = marks(1)
    assert repr(result).startswith(f"Lesson 1: 1 of {OUT_OF} solved\n1.1  not run")
    for words in ("graded from mine.ipynb", "You solved 1.1 in this session", "NameError"):
        assert words in result._repr_html_()


def test_a_check_below_the_last_cell_counts_with_the_module_that_it_imported(tmp_path, monkeypatch):
    one = exercise("1.2")
    written = f"%%writefile mine.py\n{one.solution_code}"
    check = one.cell("from mine import pages_to_lock")
    hand_in(path := tmp_path / "mine.ipynb", LAST_CELL, written, check, "%%writefile mine.py\nother = 1")
    monkeypatch.setattr(module, "get_ipython", lambda: SimpleNamespace(user_ns={"__session__": str(path)}))
    Exercise.seen.update({each.number: Status.NOT_ATTEMPTED for each in exercises_of(1)})
    assert marks(1).statuses["1.2"] is Status.SOLVED
