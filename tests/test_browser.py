import pytest
from nbformat.v4 import new_markdown_cell
from playwright.sync_api import expect

from conftest import missing
from gpumemlab.course.exercises import exercise
from gpumemlab.course.notebooks import SHIPPED
from gpumemlab.views.saving import WIDGET_VIEW
from tests.course.hand_ins import SOLVED, hand_in
from tests.jupyterlab import CHROMIUM, MINUTES, course_in_browser

pytestmark = pytest.mark.browser
ERRORS = (
    "[data-mime-type$='jupyter.stderr'], [data-mime-type$='jupyter.error'], .jupyter-widgets-error-widget"
)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("jupyter")


@pytest.fixture(scope="module")
def run_notebook(home):
    if not CHROMIUM:
        missing("Chromium")
    with course_in_browser(home) as run:
        yield run


def fits_the_screen(page, explorer):
    return (
        explorer.bounding_box()["height"] <= page.locator(".jp-WindowedPanel-outer").bounding_box()["height"]
    )


FIRST, *LATER = sorted(SHIPPED.glob("*.ipynb"))


@pytest.mark.parametrize(
    "path",
    [FIRST, *(pytest.param(path, marks=pytest.mark.thorough) for path in LATER)],
    ids=lambda path: path.stem,
)
def test_a_lesson_runs_and_its_explorer_responds(run_notebook, path):
    page = run_notebook(path.name)
    prompts = page.locator(".jp-CodeCell .jp-InputPrompt").all_inner_texts()
    assert prompts == [f"[{number}]:" for number in range(1, len(prompts) + 1)]
    explorers = page.locator(".gpumemlab-explorer")
    notebook = page.evaluate("jupyterapp.shell.currentWidget.context.model.toString()")
    expect(explorers).to_have_count(notebook.count(WIDGET_VIEW), timeout=MINUTES)
    for explorer in explorers.all():
        assert fits_the_screen(page, explorer)
    own = explorers.filter(has=page.locator("button"))
    assert own.count() or path.name.startswith("06")
    for explorer in own.all()[:1]:
        image = explorer.locator("img")
        for act in (
            lambda on: on.locator(".noUi-handle").first.press("ArrowRight"),
            lambda on: on.locator("button").nth(1).click(),
        ):
            before, pixels = image.get_attribute("src"), image.screenshot()
            act(explorer)
            expect(image).not_to_have_attribute("src", before, timeout=MINUTES)
            image.evaluate("image => image.decode()")
            assert image.screenshot() != pixels
        expect(explorer.get_by_role("alert")).to_have_count(0)
    assert page.locator(ERRORS).all_inner_texts() == []


def test_a_learners_session(run_notebook, home):
    """A tall explorer fits, the marks come from the saved file, and a reopened notebook shows a still."""
    tall = "from gpumemlab.views.explorers import *\ne = explore_decomposition()\n"
    tall += "e.set(rows=16, columns=16, slices='')\ne"
    patches = new_markdown_cell(exercise("1.4").statement)
    hand_in(
        home / "course" / "mine.ipynb",
        tall,
        patches,
        SOLVED[0],
        "from gpumemlab.course.marks import marks\nmarks(1)",
        kernelspec={"name": "python3", "display_name": "Python 3"},
    )
    page = run_notebook("mine.ipynb")
    explorer = page.locator(".gpumemlab-explorer")
    explorer.locator("img").evaluate("image => image.decode()")
    assert fits_the_screen(page, explorer)
    expect(page.get_by_text("graded from mine.ipynb")).to_be_visible()
    expect(page.get_by_text("Lesson 1: 1 of")).to_be_visible()
    tints = page.locator(".jp-RenderedMarkdown pre span").evaluate_all(
        "lines => lines.map(line => getComputedStyle(line).backgroundColor)"
    )
    assert {"rgba(248, 81, 73, 0.25)", "rgba(46, 160, 67, 0.25)"} <= set(tints)

    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    page.reload()
    expect(page.locator(".jp-RenderedImage img")).to_be_visible(timeout=MINUTES)
    assert "model not found" not in page.locator(".jp-Notebook").inner_text()
