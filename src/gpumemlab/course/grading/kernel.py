"""Runs inside a kernel that is being graded. It saves each checked answer as a file, and judges nothing."""

import os
import sys
from itertools import count
from pathlib import Path
from typing import Any

from gpumemlab.course.exercises.base import Exercise
from gpumemlab.course.exercises.catalogue import every_exercise
from gpumemlab.course.exercises.isolation import BadAnswer, pack

_functions: dict[Path, Any] = {}


def collect(shell: Any, folder: str) -> None:
    """Each answer becomes the file EXERCISE-ORDER.checked."""
    order = count()
    every_exercise()  # Loading them is not to count against the notebook's time.

    def keep(number: str, answer: Any) -> None:
        path = Path(folder, f"{number}-{next(order):09}.checked")
        _save(answer, path)
        if callable(answer):
            _functions[path.with_suffix(".late")] = answer

    Exercise.collector = keep
    shell.display_formatter.format = lambda *_, **__: ({}, {})  # Nobody looks, and drawing takes time.
    if os.environ.get("GPUMEMLAB_NO_LANDLOCK"):  # A refused `!command` would raise, and end its cell.
        shell.system = lambda command: None


def save_again() -> None:
    """The checked functions, with their helpers as they end up: a helper's cell may lie below the check."""
    for path, function in _functions.items():
        _save(function, path)


def modules_of(answer: Path) -> Path:
    """The folder of the modules that the notebook had written when this answer was saved."""
    return answer.with_name(f"{answer.name}.modules")


def _save_modules(answer: Path) -> None:
    """An answer refers to a module by name alone, and a later cell may write another of that name."""
    answers = answer.parent.resolve()
    for folder in (Path(entry).resolve() for entry in reversed(sys.path)):
        for source in [*folder.rglob("*.py")] if folder.is_relative_to(answers.parent) else ():
            if source.is_file() and not source.is_relative_to(answers):
                copy = modules_of(answer) / source.relative_to(folder)
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(source.read_bytes())


def _save(answer: Any, path: Path) -> None:
    _save_modules(path)
    try:
        packed = pack(answer)
    except BadAnswer:
        packed = b""  # which the judge cannot load, so it counts as an attempt that failed
    # The kernel may be killed at any moment, and half a file must not be judged.
    draft = path.with_name("draft")
    draft.write_bytes(packed)
    draft.replace(path)
