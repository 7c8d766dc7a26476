"""Reads a handed-in notebook: its code, its exercises, and the results that the learner saw."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from gpumemlab.course.exercises.catalogue import every_exercise
from gpumemlab.course.exercises.feedback import Status
from gpumemlab.errors import InputError

MOST_BYTES = 100 * 2**20
FIRST_EDITION = {f"{lesson}.{place}" for lesson in range(1, 6) for place in range(1, 5)}
# What `gpumemlab lab` stamped on its copies of that edition.
FIRST_STAMPS = "9bdd47ef1602", "f9883276eda9", "ef3517cb291d", "e08367514547", "13976657436d"

_HEADING = re.compile(r"^### Exercise (\d+\.\d+):", re.MULTILINE)
# Comments and strings are matched too, so that a call inside one is passed over.
_CALL = re.compile(
    r"""\#.* | '''[\s\S]*?''' | "{3}[\s\S]*?"{3} | '[^'\n]*' | "[^"\n]*"
    | \bexercise\(\s*["']?(?P<exercise>\d+\.\d+)["']?\s*\) | \bmarks\((?P<marks>\d+)\)""",
    re.VERBOSE,
)
_RESULT = re.compile(rf"^Exercise (\d+\.\d+): ({'|'.join(each.value for each in Status)})$", re.MULTILINE)


@dataclass(frozen=True)
class Notebook:
    code: dict[int, str]  # by each cell's position from the top, text cells included
    numbers: tuple[str, ...]  # the exercises of its lessons, in its own edition
    saved: dict[str, Status]  # the best result that the saved outputs show for each exercise
    edition: str


def lesson_of(number: str) -> str:
    return number.partition(".")[0]


def best(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=list(Status).index, default=Status.NOT_RUN)


def calls(source: str, function: str = "exercise") -> set[str]:
    """What a cell's code gives to `exercise`, or to `marks`."""
    return {match[function] for match in _CALL.finditer(source) if match[function]}


def read_notebook(content: bytes) -> Notebook:
    """Only the cells need be valid: damaged outputs or metadata do not cost a learner any marks."""
    if not content:
        raise InputError("it is empty")
    try:
        document = json.loads(content)
        cells = [(cell["cell_type"], "".join(cell["source"])) for cell in document["cells"]]
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid JSON ({error})") from None
    except (LookupError, TypeError):
        raise InputError("it is JSON, but not a Jupyter notebook") from None
    for position, (kind, _) in enumerate(cells, 1):
        if kind not in ("code", "markdown", "raw"):
            raise InputError(f"cell {position} has the unknown type {kind!r:.40}")
    code = {position: source for position, (kind, source) in enumerate(cells, 1) if kind == "code"}
    stated = {number for kind, source in cells if kind == "markdown" for number in _HEADING.findall(source)}
    stamp = str(_within(document, "metadata", "gpumemlab", "edition") or "")
    numbers = _numbers(stated, code.values(), stamp)
    edition = stamp or ("first" if FIRST_EDITION.issuperset(numbers) else "later")
    return Notebook(code, numbers, _saved_results(document["cells"]), edition)


def _numbers(stated: set[str], code: Iterable[str], stamp: str) -> tuple[str, ...]:
    """Whole lessons, so that deleting an exercise does not shrink what a notebook is marked out of."""
    known = [one.number for one in every_exercise()]
    called: set[str] = set()
    marked: set[str] = set()
    for source in code:
        called |= calls(source)
        marked |= calls(source, "marks")
    lessons = set(map(lesson_of, stated or called))
    later = marked | set(map(lesson_of, (stated | called).intersection(known) - FIRST_EDITION))
    if stamp and stamp not in FIRST_STAMPS:
        later = lessons
    return tuple(
        number
        for number in known
        if lesson_of(number) in lessons and (number in FIRST_EDITION or lesson_of(number) in later)
    )


def _saved_results(cells: list[dict[str, Any]]) -> dict[str, Status]:
    saved: dict[str, Status] = {}
    for outputs in (cell.get("outputs") for cell in cells):
        for output in outputs if isinstance(outputs, list) else ():
            text = _within(output, "data", "text/plain") or _within(output, "text")
            text = "".join(map(str, text)) if isinstance(text, list) else str(text)
            for number, words in _RESULT.findall(text):
                saved[number] = best([Status(words), saved.get(number, Status.NOT_RUN)])
    return saved


def _within(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
