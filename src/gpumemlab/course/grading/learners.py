"""Tells which hand-ins are one learner's, so that two editions of a lesson count once."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpumemlab.course.grading.grades import Grade
from gpumemlab.course.grading.notebook import lesson_of

MOST_COPIES = 3  # a folder with more notebooks of one lesson is a group's


def by_learner(grades: Sequence[Grade]) -> dict[str, list[Grade]]:
    """Under the name of the learner's folder or zip, or else of the file."""
    graded = [grade for grade in grades if grade.statuses]
    inside = defaultdict(list)
    for grade in graded:
        for folder in _folders(grade):
            inside[folder].append(grade)

    def is_one_learners(held: list[Grade]) -> bool:
        # What holds everything is usually a class's export, unless it is one learner's editions.
        is_all = len(held) == len(graded)
        copies = Counter((lesson, is_all and each.edition) for each in held for lesson in _lessons(each))
        return max(copies.values()) <= (1 if is_all else MOST_COPIES)

    personal = {folder for folder, held in inside.items() if is_one_learners(held)}
    learners = defaultdict(list)
    for grade in grades:
        learners[next((folder for folder in _folders(grade) if folder in personal), grade.name)].append(grade)
    return {name: [_with_copies(grade, own) for grade in own] for name, own in learners.items()}


def _folders(grade: Grade) -> Iterator[str]:
    """From the outermost in."""
    parts = grade.name.split("/")
    return ("/".join(parts[:end]) for end in range(1, len(parts)))


def _lessons(grade: Grade) -> set[str]:
    return set(map(lesson_of, grade.statuses))


def _with_copies(grade: Grade, own: list[Grade]) -> Grade:
    lessons = _lessons(grade)
    copies = [other.name for other in own if lessons and other is not grade and lessons & _lessons(other)]
    if not copies:
        return grade
    return replace(grade, notes=(*grade.notes, f"counted once in the totals, with {', '.join(copies)}"))
