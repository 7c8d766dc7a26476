"""Remakes the README's pictures in real JupyterLab: python -m scripts.screenshots"""

import tempfile
from pathlib import Path

from playwright.sync_api import expect

from tests.jupyterlab import MINUTES, course_in_browser

IMAGES = Path(__file__).parents[1] / "docs" / "images"
FORGETS_THE_OFFSET = """from gpumemlab.course.exercises import exercise

def pages_to_lock(base, size, stride, offset, element_bytes, page_bytes):
    ends = 0, (size - 1) * stride
    first, last = base + min(ends) * element_bytes, base + (max(ends) + 1) * element_bytes - 1
    return (first // page_bytes, last // page_bytes) if size else None

exercise("1.2").check(pages_to_lock)"""

with tempfile.TemporaryDirectory() as home, course_in_browser(Path(home)) as run_notebook:
    explorer = run_notebook("05_memref_decomposition.ipynb").locator(".gpumemlab-explorer").first
    before = explorer.locator("img").get_attribute("src")
    explorer.get_by_role("button", name="lost offset").click()
    expect(explorer.locator("img")).not_to_have_attribute("src", before)
    explorer.screenshot(path=IMAGES / "explorer.png")

    page = run_notebook("01_host_registration.ipynb")
    cell = page.locator(".jp-CodeCell", has_text='exercise("1.2")')
    cell.locator(".cm-content").fill(FORGETS_THE_OFFSET)
    page.keyboard.press("Control+Enter")
    expect(cell).to_contain_text("Offset forgotten", timeout=MINUTES)
    cell.locator(".jp-OutputArea-output").screenshot(path=IMAGES / "exercise.png")
