"""Grades handed-in notebooks: runs each one to get its answers, and judges them outside its kernel."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from threading import Event

from gpumemlab.course.exercises.catalogue import every_exercise
from gpumemlab.course.exercises.feedback import Status, Verdict
from gpumemlab.course.grading.files import HandIn
from gpumemlab.course.grading.judge import judge_answers
from gpumemlab.course.grading.notebook import Notebook, calls
from gpumemlab.course.grading.run import Run, run_cells
from gpumemlab.course.grading.scratch import scratch_folder


@dataclass(frozen=True)
class Grade:
    name: str  # the notebook's path inside the handed-in folder
    statuses: dict[str, Status] = field(default_factory=dict)  # for each of its exercises
    notes: tuple[str, ...] = ()
    edition: str = ""

    @property
    def solved(self) -> int:
        return sum(status is Status.SOLVED for status in self.statuses.values())

    @property
    def note(self) -> str:
        return "; ".join(self.notes)


def grade_all(
    hand_ins: Sequence[HandIn], seconds: float = 120, jobs: int = 1, on_graded: Callable[[], object] = bool
) -> list[Grade]:
    stop = Event()
    with ThreadPoolExecutor(jobs) as pool:
        try:
            futures = [pool.submit(_grade_safely, each, seconds, stop) for each in hand_ins]
            for _ in as_completed(futures):
                on_graded()
        finally:
            stop.set()  # On Ctrl-C, each worker sees this and kills what it started.
            pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]


def _grade_safely(hand_in: HandIn, seconds: float, stop: Event) -> Grade:
    if hand_in.notebook is None:
        return Grade(hand_in.name, notes=(f"not graded: {hand_in.problem}",))
    if not hand_in.notebook.numbers:
        return Grade(hand_in.name, notes=("holds no exercise",))
    try:
        return _grade(hand_in.name, hand_in.notebook, seconds, stop)
    except Exception as error:  # Whatever one notebook causes, the others are still graded.
        return Grade(hand_in.name, notes=(f"not graded: {error}",))


def _grade(name: str, notebook: Notebook, seconds: float, stop: Event) -> Grade:
    with scratch_folder() as scratch:
        (answers := scratch / "answers").mkdir()
        run = run_cells(notebook.code, scratch, answers, seconds, stop)
        seen_solved = [number for number, status in notebook.saved.items() if status is Status.SOLVED]
        judged = judge_answers(answers, seen_solved, stop)
    verdicts = {
        one.number: judged.get(one.number, Verdict(Status.NOT_RUN))
        for one in every_exercise()
        if one.number in notebook.numbers or one.number in judged
    }
    statuses = {number: verdict.status for number, verdict in verdicts.items()}
    notes = [*_exercise_notes(verdicts, notebook, run)]
    return Grade(name, statuses, (*notes, *_run_notes(run, told=" ".join(notes))), notebook.edition)


def _exercise_notes(verdicts: dict[str, Verdict], notebook: Notebook, run: Run) -> Iterator[str]:
    """Where a mark is not what the learner saw, or could not be given."""
    for number, verdict in verdicts.items():
        status, saved = verdict.status, notebook.saved.get(number)
        message = " ".join(verdict.message.replace("`", "").split()).removesuffix(".")[:300]
        if saved and (saved is Status.SOLVED) != (status is Status.SOLVED):
            difference = f"the saved output says {saved.value}, but a clean run says {status.value}"
            cause = message if status is not Status.SOLVED else ""
            yield f"{number}: {difference} ({cause or _cause(number, status, notebook, run)})"
        elif status in (Status.NO_COMPILER, Status.NOT_RUN) and message:
            yield f"{number} was not judged ({message})"


def _cause(number: str, status: Status, notebook: Notebook, run: Run) -> str:
    if notebook.saved[number] is Status.NO_COMPILER:
        return "the learner's machine had no compiler for it"
    if status is not Status.NOT_RUN:
        return "the answer, or something that it uses, was changed after it was checked"
    positions = [position for position, source in notebook.code.items() if number in calls(source)]
    if failed := [position for position in positions if position in run.errors]:
        return f"the check was not reached in cell {failed[0]}: {run.errors[failed[0]]}"
    return "the run ended before its check" if positions and run.ending else "no cell checks it any more"


def _run_notes(run: Run, told: str) -> list[str]:
    notes = [f"cell {position}: {error}" for position, error in run.errors.items()]
    notes = [note for note in notes if note not in told]
    if len(notes) > 2:
        notes[1:] = [f"errors in {len(notes) - 1} more cells"]
    return notes + [run.ending] * bool(run.ending)
