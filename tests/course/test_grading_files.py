"""What is found in a handed-in folder, what each notebook is marked out of, and whose it is."""

import io
import json
import zipfile
from pathlib import Path

import pytest
from nbformat.v4 import new_markdown_cell

from gpumemlab.course.exercises import exercises_of
from gpumemlab.course.exercises.feedback import Status
from gpumemlab.course.grading.files import find_hand_ins
from gpumemlab.course.grading.grades import Grade
from gpumemlab.course.grading.learners import by_learner
from gpumemlab.course.grading.notebook import read_notebook
from gpumemlab.course.grading.report import totals
from tests.course.hand_ins import STUBS, contents, notebook_bytes

LESSON = notebook_bytes(*STUBS)
FIRST_FOUR = "1.1", "1.2", "1.3", "1.4"


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def found(folder, files):
    for name, content in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(content)
    return {each.name: each.problem or each.notebook.numbers for each in find_hand_ins(folder)}


def test_every_hand_in_has_a_row_and_nothing_is_unpacked(tmp_path):
    (tmp_path / "cy" / ".ipynb_checkpoints").mkdir(parents=True)
    (tmp_path / "loop").symlink_to(tmp_path)
    inner = zipped({"../up.ipynb": LESSON, "win\\dows.ipynb": LESSON, "__MACOSX/._up.ipynb": "", "none/": ""})
    files = {
        "ada/work.ZIP": zipped({"course/": "", "course/1.ipynb": LESSON, "old.zip": inner}),
        "ben/lesson.pdf": b"%PDF",
        "di.zip": zipped({}),
        "ed.zip": zipped({"1.ipynb": LESSON})[:100],
        "flo.ipynb.json": LESSON,
        "gus.ipynb": b"",
        "hal.zip": zipped({"1.ipynb": LESSON}, zipfile.ZIP_BZIP2),
    }
    assert found(tmp_path, files) == {
        "ada/work.ZIP/course/1.ipynb": FIRST_FOUR,
        "ada/work.ZIP/old.zip/../up.ipynb": FIRST_FOUR,
        "ada/work.ZIP/old.zip/win/dows.ipynb": FIRST_FOUR,
        "ada/work.ZIP/old.zip/none": "the folder is empty",
        "ben/lesson.pdf": "it is not a notebook or a zip",
        "cy": "the folder is empty",
        "di.zip": "the zip is empty",
        "ed.zip": "it cannot be read (File is not a zip file)",
        "flo.ipynb.json": FIRST_FOUR,
        "gus.ipynb": "it is empty",
        "hal.zip/1.ipynb": "it is not compressed in the usual way (deflate); unpack its zip first",
        "loop": "it is not a plain file or folder, and is not followed",
    }
    assert sum(map(bool, contents(tmp_path).values())) == len(files) - 1  # one is empty


def test_each_limit_of_a_zip_gives_a_row_that_names_it(tmp_path, monkeypatch):
    for name, value in {"MOST_ENTRIES": 5, "MOST_UNPACKED": 3 * 2**20, "MOST_BYTES": 2 * 2**20}.items():
        monkeypatch.setattr(f"gpumemlab.course.grading.files.{name}", value)
    nested = zipped({"1.ipynb": LESSON})
    for _ in range(3):
        nested = zipped({"z.zip": nested})
    large = LESSON.ljust(2 * 2**20)
    files = {
        "deep.zip": nested,
        "many.zip": zipped({f"{n}.ipynb": LESSON for n in range(6)}),
        "large.zip": zipped({"a.ipynb": large + b" ", "b.ipynb": large, "c.ipynb": large}),
    }
    assert found(tmp_path, files) == {
        "deep.zip/z.zip/z.zip/z.zip": "zips are opened only 3 deep",
        "many.zip": "a zip may hold at most 5 entries",
        "large.zip/a.ipynb": "it is larger than 2 MiB",
        "large.zip/b.ipynb": FIRST_FOUR,
        "large.zip/c.ipynb": "its zip unpacks to more than 3 MiB",
    }


@pytest.mark.parametrize(
    "extra",
    [
        '# exercise("2.1")',
        '"""\nexercise("2.1").check(1)\n"""',
        new_markdown_cell('## Exercise 2.1 was hard, but `exercise("2.1")` gave a hint'),
        "# marks(1)",
    ],
)
def test_a_mention_creates_no_exercise(extra):
    assert read_notebook(notebook_bytes(*STUBS, extra)).numbers == FIRST_FOUR


def test_a_later_edition_is_marked_out_of_all_its_exercises_whatever_is_deleted():
    whole = tuple(one.number for one in exercises_of(1))
    assert len(whole) > len(FIRST_FOUR)
    for content in (
        notebook_bytes(STUBS[0], "marks(1)"),
        notebook_bytes(STUBS[0], gpumemlab={"edition": "0123456789ab"}),
        notebook_bytes(new_markdown_cell("### Exercise 1.5: a title"), 'exercise("2.1").hint()'),
    ):
        assert read_notebook(content).numbers == whole


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encodings_and_damaged_outputs_cost_nothing(encoding):
    document = json.loads(LESSON) | {"metadata": []}
    for cell, outputs in zip(document["cells"], (None, 1, [1], [{"data": {"text/plain": [1]}}]), strict=True):
        cell["outputs"] = outputs
    assert read_notebook(json.dumps(document).encode(encoding)) == read_notebook(LESSON)


@pytest.mark.parametrize(
    ("names", "learners"),
    [
        (["ada/old", "ada/new"], ["ada"]),
        (["ada/old", "ada/more.zip/new", "ben/new"], ["ada", "ben"]),
        (["class.zip/ada/old", "class.zip/ada/new", "class.zip/ben/new"], ["class.zip/ada", "class.zip/ben"]),
        (["class/ada-new", "class/ben-new"], None),
        (["ada-old", "ben-new"], None),
        ([*(f"monday/{n}-new" for n in range(4)), "late-new"], None),
    ],
)
def test_a_learners_editions_count_once(names, learners):
    """Only the first is solved."""
    grades = [
        Grade(name, {"1.1": Status.WRONG if position else Status.SOLVED}, edition=name[-3:])
        for position, name in enumerate(names)
    ]
    grouped = by_learner(grades)
    assert [*grouped] == (learners or names)
    assert totals(grouped) == [f"Solved: 1.1 by 1 of {len(learners or names)}"]
    assert (names[1] in next(iter(grouped.values()))[0].note) == bool(learners)
