"""Times `gpumemlab grade` on a class: six learners, each handing in every real lesson.

Every grade is compared with what was handed in, so a fast wrong run does not count.
Run it with `python benchmarks/grading.py`; further arguments go to `gpumemlab grade`.
"""

import csv
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import nbformat

from gpumemlab.course.exercises import LESSONS, exercises_of
from gpumemlab.course.exercises.base import Exercise
from gpumemlab.course.exercises.code import edited
from gpumemlab.course.exercises.predict import Predict
from gpumemlab.course.exercises.review import Review
from gpumemlab.course.exercises.write import Write
from gpumemlab.course.notebooks import SHIPPED

LEARNERS = 6


def wrong_answer(exercise: Exercise, chance: random.Random) -> str:
    if isinstance(exercise, Write):
        return edited(exercise.function, chance.choice([*exercise.mistakes.values()]))
    if isinstance(exercise, Predict):
        return f"{exercise.name} = {chance.choice([*exercise.mistakes])}"
    if isinstance(exercise, Review):
        return exercise.stub.replace("...", '"approve"')
    return f'{exercise.answer_name} = "this does not compile"'


def hand_in(folder: Path) -> dict[tuple[str, str], str]:
    """Writes the notebooks, and returns the status that each answer deserves."""
    chance, deserved = random.Random(0), {}
    for learner in range(LEARNERS):
        (folder / f"learner {learner}").mkdir(parents=True)
        for lesson in LESSONS:
            (original,) = SHIPPED.glob(f"0{lesson}_*.ipynb")
            name = f"learner {learner}/{original.name}"
            notebook = nbformat.read(original, as_version=4)
            for exercise in exercises_of(lesson):
                answers = {
                    "solved": exercise.solution_code,
                    "not solved": wrong_answer(exercise, chance),
                    "not attempted": exercise.stub,
                }
                (status,) = chance.choices([*answers], weights=[6, 3, 1])
                (cell,) = (cell for cell in notebook.cells if cell.source == exercise.cell(exercise.stub))
                cell.source = exercise.cell(answers[status])
                deserved[name, exercise.number] = status
            for cell in notebook.cells:  # The shipped outputs are not what this learner saw.
                cell.get("outputs", []).clear()
            nbformat.write(notebook, folder / name)
    return deserved


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        deserved = hand_in(Path(scratch, "class"))
        command = [
            sys.executable,
            "-c",
            "from gpumemlab.cli import app; app()",
            "grade",
            "class",
            *sys.argv[1:],
        ]
        start = time.perf_counter()
        subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - start
        with Path(scratch, "grades.csv").open(encoding="utf-8-sig", newline="") as stream:
            rows = {row["notebook"]: row for row in csv.DictReader(stream)}
    wrong = [key for key, status in deserved.items() if rows[key[0]][f"exercise {key[1]}"] != status]
    notes = {name: row["note"] for name, row in rows.items() if row["note"]}
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{len(rows)} notebooks in {seconds:.0f} s, using {usage.ru_utime + usage.ru_stime:.0f} s of CPU")
    print(f"{len(deserved) - len(wrong)} of {len(deserved)} grades right: {dict(Counter(deserved.values()))}")
    if wrong or notes:
        sys.exit(f"wrong grades: {wrong}\nnotes: {notes}")


if __name__ == "__main__":
    main()
