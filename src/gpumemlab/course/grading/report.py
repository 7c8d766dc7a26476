"""Grades as a table for the terminal and as a CSV file. In both, a learner's text stays text."""

import csv
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, count
from pathlib import Path

from rich import box
from rich.table import Table
from rich.text import Text

from gpumemlab.course.exercises.catalogue import every_exercise
from gpumemlab.course.exercises.feedback import Status
from gpumemlab.course.grading.grades import Grade
from gpumemlab.course.grading.notebook import lesson_of

Learners = Mapping[str, Sequence[Grade]]
_MARKS = {
    Status.SOLVED: ("✓", "green"),
    Status.WRONG: ("✗", "red"),
    Status.NOT_ATTEMPTED: ("-", "dim"),
    Status.NO_COMPILER: ("!", "yellow"),
    Status.NOT_RUN: ("?", "yellow"),
}
LEGEND = "   ".join(f"{mark} {status.value}" for status, (mark, _) in _MARKS.items())


def printable(text: str) -> str:
    """Control characters, and bytes of a file name that are not text, become escapes."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def table(learners: Learners) -> Table:
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    grid.add_column("Notebook", overflow="fold")
    grid.add_column("Exercises", no_wrap=True)
    grid.add_column("Solved", justify="right", no_wrap=True)
    grid.add_column("Note", overflow="fold")
    for grade in chain(*learners.values()):
        marks = Text()
        for position, (number, status) in enumerate(grade.statuses.items()):
            mark, style = _MARKS[status]
            gap = "" if position == 0 else "\n" if number.endswith(".1") else " "
            marks.append(f"{gap}{number}{mark}", style)
        score = f"{grade.solved}/{len(grade.statuses)}" if grade.statuses else ""
        grid.add_row(Text(printable(grade.name)), marks, score, Text(printable(grade.note)))
    return grid


def totals(learners: Learners) -> list[str]:
    """For each lesson, how many learners solved each exercise, in any of their copies."""
    held: Counter[str] = Counter()
    solved: Counter[str] = Counter()
    for grades in learners.values():
        marks = [mark for grade in grades for mark in grade.statuses.items()]
        held.update({number for number, _ in marks})
        solved.update({number for number, status in marks if status is Status.SOLVED})
    lines: dict[str, list[str]] = {}
    for number in sorted(held):
        lines.setdefault(lesson_of(number), []).append(f"{number} by {solved[number]} of {held[number]}")
    return [f"Solved: {', '.join(parts)}" for parts in lines.values()]


def free_name(wanted: Path) -> Path:
    """`grades.csv`, or else `grades-2.csv`, and so on: an earlier file may hold an instructor's edits."""
    names = (wanted if n == 1 else wanted.with_stem(f"{wanted.stem}-{n}") for n in count(1))
    return next(path for path in names if not path.exists() and not path.is_symlink())


def write_csv(learners: Learners, wanted: Path) -> Path:
    numbers = [one.number for one in every_exercise()]
    path = free_name(wanted)
    # Excel needs the byte order mark to read UTF-8, and would take a bare "1.2" for a number or a date.
    with path.open("x", encoding="utf-8-sig", newline="") as stream:
        writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(
            ["notebook", "solved", "out of", *(f"exercise {n}" for n in numbers), "note", "learner"]
        )
        for learner, grades in learners.items():
            for grade in grades:
                statuses = [grade.statuses[n].value if n in grade.statuses else "" for n in numbers]
                score = grade.solved, len(grade.statuses)
                writer.writerow([_inert(grade.name), *score, *statuses, _inert(grade.note), _inert(learner)])
    return path


def _inert(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from reading a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
