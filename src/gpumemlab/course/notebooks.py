"""Gives a learner their own copy of the course, and never writes over a file."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nbformat

from gpumemlab.course import inventory
from gpumemlab.errors import InputError

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the notebooks inside the package; a checkout has them at its top level.
SHIPPED = _PACKAGE / "notebooks" if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parents[1] / "notebooks"
DEFAULT_FOLDER, NOTICE = "gpumemlab-course", "UPDATES.txt"
_PAGE_STAMP = "<!-- gpumemlab edition {} -->"
# Labels that mean "just now, on this machine", and what a fresh copy says instead.
_RELABELLED = {
    r"\bcompiled live, ": "compiled by ",
    r"\blive, (?=[A-Z]|clang)": "saved with the course, ",
    r">traced on the CPU": ">saved with the course, traced on a CPU",
}


@dataclass
class Handout:
    copied: list[str] = field(default_factory=list)
    current: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)
    # The name is taken by something that the kit did not write.
    foreign: list[str] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        again = "rename yours and run `gpumemlab lab` again."
        return [f"{name} has a newer version. To get it, {again}" for name in self.outdated] + [
            f"{name} is not a copy that this command made. To get one, {again}" for name in self.foreign
        ]


def hand_out(folder: Path, shipped: Path = SHIPPED) -> Handout:
    """Each copy is stamped with its edition, which survives the learner's edits."""
    folder.mkdir(parents=True, exist_ok=True)
    handout = Handout()
    for original in sorted([*shipped.glob("*.ipynb"), *shipped.glob("*.md")]):
        edition, text = _notebook_copy(original) if original.suffix == ".ipynb" else _page_copy(original)
        target = folder / original.name
        if _create(target, text):
            handout.copied.append(target.name)
        elif (found := _edition(target)) is None:
            handout.foreign.append(target.name)
        else:
            (handout.current if found == edition else handout.outdated).append(target.name)
    return handout


def course_folder(named: Path | None) -> Path:
    """The folder to use. A second course is never made inside a first."""
    folder = named or Path(DEFAULT_FOLDER)
    if folder.exists():
        return folder
    course = next(filter(_is_course, folder.resolve().parents), None)
    if course and named:
        raise InputError(
            f"{named} would lie inside your course, {course}. Name that folder, or one outside it."
        )
    return course or folder


def post_notice(folder: Path, notes: list[str]) -> bool:
    """Keeps the notes in a file, since Jupyter's log pushes them off the terminal. True if they are new."""
    path, text = folder / NOTICE, "\n".join(["About your copy of the course:", "", *notes, ""])
    if (edition := _edition(path)) == _digest(text):
        return False
    earlier = path.read_text(encoding="utf-8") if edition else ""
    if earlier == _stamped(earlier[: -len(_stamped(""))]):  # the learner has added nothing to it
        path.unlink()
    return bool(notes) and _create(path, _stamped(text))


def _is_course(folder: Path) -> bool:
    """One stray lesson, as in a home folder, is no course."""
    names = [path.name for path in SHIPPED.glob("*.ipynb")]
    stamped = sum(_edition(folder / name) is not None for name in names)
    return stamped > len(names) // 2 or (folder.name == DEFAULT_FOLDER and folder.is_dir())


def _notebook_copy(original: Path) -> tuple[str, str]:
    notebook = nbformat.read(original, as_version=4)  # type: ignore[no-untyped-call]
    edition = _digest(json.dumps([cell.source for cell in notebook.cells]))
    notebook.metadata["gpumemlab"] = {"edition": edition}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            _mark_as_not_run_here(cell)
    return edition, nbformat.writes(notebook) + "\n"  # type: ignore[no-untyped-call]


def _mark_as_not_run_here(cell: Any) -> None:
    """The saved outputs stay, to be read, but they come from the machine that made the course."""
    cell.execution_count = None
    for output in cell.outputs:
        if "execution_count" in output:
            output.execution_count = None
        if output.get("data", {}).get("text/plain") == inventory.PLAIN_TEXT:
            output.data = {"text/plain": "Run this cell to see what your machine has."}
        texts = output.get("data", output)
        for kind in [kind for kind in texts if kind.startswith("text")]:
            for claim, truth in _RELABELLED.items():
                texts[kind] = re.sub(claim, truth, texts[kind])


def _page_copy(original: Path) -> tuple[str, str]:
    text = original.read_text(encoding="utf-8")
    return _digest(text), _stamped(text)


def _stamped(text: str) -> str:
    return f"{text}\n{_PAGE_STAMP.format(_digest(text))}\n"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _create(path: Path, text: str) -> bool:
    try:
        stream = path.open("x", encoding="utf-8")
    except FileExistsError:
        return False
    try:
        with stream:
            stream.write(text)
    except BaseException:
        path.unlink()  # half a notebook would pass for the learner's own, and never be replaced
        raise
    return True


def _edition(path: Path) -> object:
    try:
        if path.suffix != ".ipynb":
            return re.findall(_PAGE_STAMP.format(r"(\w+)"), path.read_text(encoding="utf-8"))[-1]
        return json.loads(path.read_bytes())["metadata"]["gpumemlab"]["edition"]
    except (OSError, ValueError, LookupError, TypeError):
        return None
