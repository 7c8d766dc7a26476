"""A lesson's last cell: the marks that the grader would give."""

import html
import time
from dataclasses import dataclass
from pathlib import Path

from IPython.core.getipython import get_ipython

from gpumemlab.course.exercises.base import Exercise
from gpumemlab.course.exercises.catalogue import exercises_of
from gpumemlab.course.exercises.feedback import Status
from gpumemlab.course.grading.files import find_hand_ins
from gpumemlab.course.grading.grades import grade_all
from gpumemlab.views.listing import badge, table

UNSAVED = (
    "These marks come from the checks run since the kernel started. The grader runs the notebook from the "
    "top, so choose Restart Kernel and Run All Cells before you hand it in."
)


@dataclass(frozen=True, repr=False)
class Marks:
    lesson: int
    statuses: dict[str, Status]
    provenance: str
    notes: tuple[str, ...] = ()

    @property
    def _headline(self) -> str:
        solved = [*self.statuses.values()].count(Status.SOLVED)
        return f"Lesson {self.lesson}: {solved} of {len(self.statuses)} solved"

    def __repr__(self) -> str:
        rows = (f"{number}  {status.value}" for number, status in self.statuses.items())
        return "\n".join([self._headline, *rows])

    def _repr_html_(self) -> str:
        titles = {one.number: one.title for one in exercises_of(self.lesson)}
        rows = [
            (f"{number} {titles[number]}", "✓ " * (status is Status.SOLVED) + status.value)
            for number, status in self.statuses.items()
        ]
        grid = table(["Exercise", "Mark"], rows)._repr_html_()
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)
        body = f"<p><b>{self._headline}</b></p>{badge(self.provenance)}{grid}{notes}"
        return f'<div class="mathjax_ignore tex2jax_ignore">{body}</div>'


def marks(lesson: int) -> Marks | None:
    """Grades this notebook as it was last saved, or, where its file is not known, this session's checks."""
    seen = {one.number: Exercise.seen.get(one.number, Status.NOT_RUN) for one in exercises_of(lesson)}
    if Exercise.collector:  # This is the grader's own run.
        return None
    if not (path := _own_file()):
        if set(seen.values()) == {Status.NOT_ATTEMPTED}:
            return Marks(lesson, seen, "nothing attempted yet")
        return Marks(lesson, seen, "this session's checks", (UNSAVED,))
    saved_at = time.strftime("%H:%M:%S", time.localtime(path.stat().st_mtime))
    (grade,) = grade_all(find_hand_ins(path))
    statuses = {number: grade.statuses.get(number, Status.NOT_RUN) for number in seen}
    notes = grade.notes
    if lost := [n for n in seen if seen[n] is Status.SOLVED and statuses[n] is not Status.SOLVED]:
        advice = "If you have not saved since, save and run this cell again."
        notes = (
            f"You solved {', '.join(lost)} in this session, but the saved file does not. {advice}",
            *notes,
        )
    return Marks(lesson, statuses, f"graded from {path.name}, as saved at {saved_at}", notes)


def _own_file() -> Path | None:
    """JupyterLab and VS Code each tell the kernel its notebook's path."""
    variables = getattr(get_ipython(), "user_ns", {})
    path = Path(variables.get("__vsc_ipynb_file__") or variables.get("__session__", ""))
    return path if path.suffix == ".ipynb" and path.is_file() else None
