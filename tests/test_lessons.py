"""What every lesson promises its reader."""

import re

import nbformat
import pytest

from gpumemlab.course.exercises.catalogue import exercises_of
from gpumemlab.course.notebooks import SHIPPED
from scripts.remake_notebooks import execute

LESSONS = {int(path.name[:2]): nbformat.read(path, as_version=4) for path in SHIPPED.glob("*.ipynb")}
each_lesson = pytest.mark.parametrize("number", sorted(LESSONS))


def essay(number, kind):
    cells = LESSONS[number].cells
    return [c for c in cells if c.cell_type == kind and "exercise" not in c.metadata.get("tags", ())]


@each_lesson
def test_three_objectives_name_every_exercise(number):
    objectives = re.findall(r"^\d\. .*\((.*)\)[;.]$", LESSONS[number].cells[0].source, re.MULTILINE)
    named = [
        {
            f"{lesson}.{n}"
            for lesson, first, last in re.findall(r"(\d)\.(\d)(?: to \d\.(\d))?", objective)
            for n in range(int(first), int(last or first) + 1)
        }
        for objective in objectives
    ]
    assert len(named) == 3 and all(named)
    assert set().union(*named) == {one.number for one in exercises_of(number)}


@each_lesson
def test_the_last_cell_shows_the_marks(number):
    assert essay(number, "code")[-1].source.endswith(f"marks({number})")


@each_lesson
def test_links_lead_to_the_glossary_and_to_other_lessons(number):
    prose = "\n".join(cell.source for cell in essay(number, "markdown"))
    targets = set(re.findall(r"\]\((?!https:)([\w.]+)\)", prose))
    assert "glossary.md" in targets
    assert targets <= {path.name for path in SHIPPED.iterdir()}


@pytest.mark.parametrize("number", range(1, 6))
def test_the_review_comes_after_the_ideas_that_it_needs(number):
    headings = re.findall(r"^## (.*)", "\n".join(c.source for c in essay(number, "markdown")), re.MULTILINE)
    order = ["The review", "Explore", "Ask the compiler", "Run it", "Break it", "Exercises"]
    assert headings.index("The review") >= 2
    assert [heading for heading in headings if heading in order] == order


@pytest.mark.parametrize("number", [0, 1, 2, 3, 4, 5, 7])
def test_a_trace_is_drawn_before_the_first_gpu_cell(number):
    cells = essay(number, "code")
    traced, on_card = (
        next(n for n, cell in enumerate(cells) if re.search(pattern, cell.source))
        for pattern in (r"\btrace\(", r"^%%gpu")
    )
    assert any("image/png" in out.get("data", {}) for cell in cells[traced:on_card] for out in cell.outputs)


def test_lesson_7s_counts_bear_out_its_prose():
    """The counts follow the planner, and the prose says which step earns what."""
    shown = [cell.outputs for cell in essay(7, "code") if re.search(r"^count_steps", cell.source, re.M)]
    (crop, crop_least), (moved, moved_least) = (
        (
            {step: row for step, _, _, *row in map(str.split, table.data["text/plain"].splitlines()[1:])},
            re.search(r"\d+", printed.text)[0],
        )
        for printed, table in shown
    )
    assert {(loaded, stored) for _, loaded, stored, _ in crop.values()} == {(crop_least, crop_least)}
    assert 2 * int(crop["wide"][0]) <= int(crop["plain"][0])
    assert moved.pop("tiled")[1:] == [moved_least, moved_least, "1.0"]
    assert {int(loaded) for _, loaded, _, _ in moved.values()} == {8 * int(moved_least)}


@pytest.mark.parametrize(
    ("number", "written", "edited"),
    [
        (0, "wanted = parent[1:3, 1:4]", "wanted = parent[::-1, ::2]"),
        (2, "LO, HI, WIDTH = 1, 10, 3", "LO, HI, WIDTH = 4, 9, 5"),
        (3, 'w=["i32"], r=["i32"])', 'w=["i32"], r=["i32", "i32"])'),
        (5, "MemRef.dense((4, 6))", "MemRef.dense((5, 7))"),
        pytest.param(
            5,
            "!view = memref<?x?xf32, strided<[?, ?], offset: ?>>",
            "!view = memref<4x6xf32>",
            marks=pytest.mark.needs("mlir-opt-19", "mlir-opt-22"),
        ),
    ],
)
def test_an_ordinary_edit_breaks_no_later_cell(number, written, edited):
    sources = [cell.source for cell in essay(number, "code")]
    assert any(written in source for source in sources)
    cells = [nbformat.v4.new_code_cell(source.replace(written, edited)) for source in sources]
    execute(nbformat.v4.new_notebook(cells=cells), f"lesson {number}")  # raises at the first error
