"""What every lesson promises its reader."""

import re
import shlex
import subprocess
import sys
from string import Template

import nbformat
import pytest

from gpumemlab import verify
from gpumemlab.course.exercises.catalogue import exercises_of
from gpumemlab.course.exercises.lessons.verifying import BEYOND_THE_LIST, COUNTED_TILES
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
    ("number", "source", "said"),
    [
        (5, "verify(copy, nvvm.stdout)", r"^proved.*fewer than 2\^31.*no negative dynamic stride"),
        (5, "first_bad_pass", r"refuted +gpu-decompose-memrefs\n.*%25 = llvm.load %24"),
        (6, 'verify(reload.substitute(result="%r")', r"refuted: this needs arguments that overlap"),
        (6, "no_alias=True", r"^proved.*--no-alias"),
        (6, "static = verify", r"6x10 +proved\nbounded.*3x2.*4x4.*5x5.*9x9"),
        (6, "narrow = ", r"\?x\? +bounded\n1x200 +refuted"),
        (6, 'wait=""', r"^refuted.*race on element.*thread.*thread"),
        (6, "mirrored = ", r"mirror cell +proved"),
        (6, "linalg.fill", r"^unknown.*linalg.fill"),
    ],
)
def test_the_saved_verdicts_are_those_that_the_prose_explains(number, source, said):
    """Remaking a notebook saves whatever the verifier now says, and nbval then agrees with it."""
    cell = next(cell for cell in essay(number, "code") if source in cell.source)
    assert re.search(said, "\n".join(output.data["text/plain"] for output in cell.outputs), re.DOTALL)


@pytest.mark.needs("mlir-opt-19", "mlir-opt-22")
def test_lesson_6_quotes_what_its_lit_command_prints(tmp_path):
    prose, code = ("\n".join(cell.source for cell in essay(6, kind)) for kind in ("markdown", "code"))
    names = {"Template": Template}
    exec(re.search(r"^kernel = .*?^reverse = .*?$", code, re.MULTILINE | re.DOTALL)[0], names)
    (tmp_path / "reverse.mlir").write_text(re.search(r"// RUN: .*", prose)[0] + names["reverse"])
    command, ending = re.search(r"```console\n\$ (.*)\n\.\.\.\n([^`]*)", prose).groups()
    finished = subprocess.run(
        [sys.executable, "-m", *shlex.split(command)], cwd=tmp_path, capture_output=True, text=True
    )
    assert finished.stdout.endswith(ending), finished.stdout + finished.stderr


@pytest.mark.needs("mlir-opt-22")
def test_the_verifier_bears_out_exercise_6_4():
    def report(size):
        constants = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(5))
        head = f"!m = memref<{size}xi32>\nfunc.func @f(%m: !m, %x: i32) {{\n{constants}"
        loop = "scf.for %i = %c0 to %n step %c1 { memref.store %x, %m[%i] : !m }\n"
        sides = (f"{head}%n = memref.dim %m, %c0 : !m\n{body}return }}" for body in (loop, COUNTED_TILES))
        return verify(*sides, mlir=22, timeout=120).functions[0]

    first, dynamic = BEYOND_THE_LIST.model(), report("?")
    assert [each.verdict for each in (dynamic, report(first - 1), report(first))] == [
        "bounded",
        "proved",
        "refuted",
    ]
    assert max(map(int, re.findall(r"\d+", " ".join(dynamic.shapes)))) < 20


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
