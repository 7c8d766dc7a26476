"""Runs inside a kernel that is being graded. It saves each checked answer as a file, and judges nothing."""

import os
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


def _save(answer: Any, path: Path) -> None:
    try:
        packed = pack(answer)
    except BadAnswer:
        packed = b""  # which the judge cannot load, so it counts as an attempt that failed
    # The kernel may be killed at any moment, and half a file must not be judged.
    draft = path.with_name("draft")
    draft.write_bytes(packed)
    draft.replace(path)
