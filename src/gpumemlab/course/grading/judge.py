"""Judges a notebook's saved answers. They are the learner's code too, so this is a confined process."""

import json
import sys
import time
from collections.abc import Collection
from pathlib import Path
from threading import Event

from gpumemlab.course.exercises.base import Exercise
from gpumemlab.course.exercises.catalogue import every_exercise
from gpumemlab.course.exercises.feedback import Status, Verdict
from gpumemlab.course.exercises.supervision import POLL_SECONDS
from gpumemlab.course.grading.kernel import modules_of
from gpumemlab.course.grading.scratch import confined, scratch_folder
from gpumemlab.errors import GpumemlabError

EXERCISE_SECONDS = 60  # after which no further answer to one exercise is started


def judge_answers(answers: Path, seen_solved: Collection[str], stop: Event) -> dict[str, Verdict]:
    """The best verdict on each exercise that was checked."""
    with scratch_folder() as scratch:
        results = scratch / "verdicts.json"
        with confined(scratch, __name__, str(answers), str(results), *seen_solved) as process:
            while process.poll() is None and not stop.wait(POLL_SECONDS):
                pass
        if process.returncode:
            raise GpumemlabError(
                f"the process that judges its answers ended with status {process.returncode}"
            )
        rows = json.loads(results.read_bytes())
    return {number: Verdict(Status(status), message) for number, status, message in rows}


def _best_verdict(exercise: Exercise, paths: list[Path]) -> Verdict:
    best, deadline, tried = Verdict(Status.NOT_RUN), time.monotonic() + EXERCISE_SECONDS, set()
    for position, path in enumerate(paths):
        packed, modules = path.read_bytes(), modules_of(path)
        if (
            key := (packed, *map(Path.read_bytes, sorted(filter(Path.is_file, modules.rglob("*.py")))))
        ) in tried:
            continue
        if time.monotonic() > deadline:
            return Verdict(Status.NOT_RUN, f"out of time, with {len(paths) - position} checks still to judge")
        tried.add(key)
        sys.path.append(str(modules))  # The answer's own process inherits this.
        try:
            verdict = exercise.judge(packed)
        except Exception as error:  # A fault in one exercise must not cost the others' marks.
            verdict = Verdict(Status.NOT_RUN, f"its check raised {error!r}")
        sys.path.remove(str(modules))
        if verdict.status is Status.SOLVED:
            return verdict
        best = max(verdict, best, key=lambda each: list(Status).index(each.status))
    return best


def main() -> None:
    answers, results, *seen_solved = sys.argv[1:]
    rows = []
    for exercise in every_exercise():
        paths = sorted(Path(answers).glob(f"{exercise.number}-*.checked"), reverse=True)
        if exercise.number in seen_solved:  # Otherwise a helper mended after the last check would count.
            paths += Path(answers).glob(f"{exercise.number}-*.late")
        if paths:
            verdict = _best_verdict(exercise, paths)
            rows.append([exercise.number, verdict.status.value, verdict.message])
    Path(results).write_text(json.dumps(rows), encoding="utf-8")


if __name__ == "__main__":
    main()
