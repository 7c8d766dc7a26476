"""Learners' copies of the first edition still run, and are marked out of their own exercises."""

from pathlib import Path

import nbformat
import pytest

from gpumemlab.course.exercises import exercise
from gpumemlab.course.exercises.feedback import Status
from gpumemlab.course.grading.files import find_hand_ins
from gpumemlab.course.grading.grades import grade_all
from gpumemlab.course.grading.notebook import calls, read_notebook
from gpumemlab.course.notebooks import hand_out
from tests.course.hand_ins import STUBS

FOLDER = Path(__file__).parents[1] / "first_edition"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))


def own_exercises(path):
    lesson = int(path.name[:2])
    return tuple(f"{lesson}.{place}" for place in range(1, 5) if 1 <= lesson <= 5)


def test_each_is_marked_out_of_its_own_exercises_with_its_stamp_or_without(tmp_path):
    hand_out(tmp_path, FOLDER)
    for path in NOTEBOOKS:
        for copy in (path, tmp_path / path.name):
            assert read_notebook(copy.read_bytes()).numbers == own_exercises(path)


@pytest.mark.parametrize("compilers", [False, pytest.param(True, marks=pytest.mark.needs("mlir-opt-22"))])
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_every_cell_runs_and_the_answers_are_graded(path, compilers, tmp_path, monkeypatch):
    """With compilers the stubs stay, and without them the solutions are filled in."""
    notebook = nbformat.read(path, as_version=4)
    if not compilers:
        monkeypatch.setenv("GPUMEMLAB_PATH", "")
        for cell in notebook.cells:
            for number in calls(cell.source) if cell.cell_type == "code" else ():
                cell.source = cell.source.replace(
                    f'exercise("{number}").check',
                    f'{exercise(number).solution_code}\nexercise("{number}").check',
                )
    numbers = own_exercises(path)
    if not numbers:  # The grader does not run a notebook that has no exercise.
        notebook.cells.append(nbformat.v4.new_code_cell(STUBS[0]))
    nbformat.write(notebook, tmp_path / path.name)
    (result,) = grade_all(find_hand_ins(tmp_path), seconds=600)
    assert result.note == ""
    if numbers:
        assert result.statuses == dict.fromkeys(numbers, Status.NOT_ATTEMPTED if compilers else Status.SOLVED)
