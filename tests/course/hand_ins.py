"""Notebooks to hand in."""

import nbformat
from nbformat.v4 import new_code_cell, new_notebook, new_output

from gpumemlab.course.exercises import exercises_of
from gpumemlab.course.grading.files import find_hand_ins
from gpumemlab.course.grading.grades import grade_all

SOLVED = [one.cell(one.solution_code) for one in exercises_of(1)[:4]]
STUBS = [one.cell(one.stub) for one in exercises_of(1)[:4]]


def notebook_bytes(*sources, **metadata):
    cells = [new_code_cell(source) if isinstance(source, str) else source for source in sources]
    return nbformat.writes(new_notebook(cells=cells, metadata=metadata)).encode()


def hand_in(path, *sources, **metadata):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(notebook_bytes(*sources, **metadata))


def seen(source, number, status):
    """A cell, with the result that its learner saw."""
    shown = new_output("execute_result", {"text/plain": f"Exercise {number}: {status}\nand more"})
    return new_code_cell(source, outputs=[shown])


def graded(folder, *sources, seconds=120):
    hand_in(path := folder / "lesson.ipynb", *sources)
    (result,) = grade_all(find_hand_ins(path), seconds)
    return result


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
