"""Finds exercises by number, and writes them out as notebook cells."""

from importlib import import_module
from typing import Any

from gpumemlab.course.exercises.base import Exercise
from gpumemlab.errors import InputError

LESSONS = {
    0: "start",
    1: "host_registration",
    2: "array_sizing",
    3: "inline_ptx",
    4: "sroa_offsets",
    5: "decomposition",
    6: "verifying",
    7: "strided_copy",
}


def exercises_of(lesson: int) -> tuple[Exercise, ...]:
    if lesson not in LESSONS:
        raise InputError(
            f"lessons {min(LESSONS)} to {max(LESSONS)} have exercises; {lesson!r} is not one of them"
        )
    found: tuple[Exercise, ...] = import_module(f"{__package__}.lessons.{LESSONS[lesson]}").EXERCISES
    return found


def every_exercise() -> list[Exercise]:
    return [one for lesson in LESSONS for one in exercises_of(lesson)]


def exercise(number: str) -> Exercise:
    """The exercise with this number, such as "1.2"."""
    for lesson in LESSONS:
        if str(number).startswith(f"{lesson}."):
            for one in exercises_of(lesson):
                if one.number == str(number):
                    return one
    numbers = ", ".join(one.number for one in every_exercise())
    raise InputError(f"there is no exercise {number!r}; choose from {numbers}")


def notebook_cells(lesson: int) -> list[Any]:
    """A statement and a stub for each of a lesson's exercises."""
    from nbformat import v4

    cells = []
    for one in exercises_of(lesson):
        statement = f"### Exercise {one.number}: {one.title}\n\n{one.statement}"
        for new_cell, part, source in (
            (v4.new_markdown_cell, "statement", statement),
            (v4.new_code_cell, "answer", one.cell(one.stub)),
        ):
            name = f"exercise-{one.number.replace('.', '-')}-{part}"
            cells.append(new_cell(source, id=name, metadata={"tags": ["exercise"]}))  # type: ignore[no-untyped-call]
    return cells
