"""Runs the notebooks with the real compilers, and saves their outputs and the recordings that they need.

remake_notebooks.py [NOTEBOOK ...]   with none named: all of them, and unused recordings are dropped
remake_notebooks.py --check          fail if the committed compiler recordings differ from fresh ones

Learners still hold the first edition, so the recordings that its notebooks need are kept and checked too.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import nbformat
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

from gpumemlab import tools
from gpumemlab.course.exercises import notebook_cells
from gpumemlab.course.inventory import LESSONS_USE
from gpumemlab.course.kernels import Kernels
from gpumemlab.course.notebooks import SHIPPED
from gpumemlab.gpu.probe import STAND_IN, probe
from gpumemlab.tools import recordings
from gpumemlab.views.saving import WIDGET_VIEW

FIRST_EDITION = Path(__file__).parents[1] / "tests" / "first_edition"


def with_current_exercises(path):
    notebook = nbformat.read(path, as_version=4)
    cells = [cell for cell in notebook.cells if "exercise" not in cell.metadata.get("tags", ())]
    for position, cell in enumerate(cells):
        if cell.source.startswith("## Exercises"):
            cells[position + 1 : position + 1] = notebook_cells(int(path.name[:2]))
            break
    notebook.cells = cells
    return notebook


class ThisPython(AsyncKernelManager):
    def __init__(self, **options):
        super().__init__(kernel_spec_manager=Kernels(), **options)


def execute(notebook, name):
    with tempfile.TemporaryDirectory() as scratch:
        options = {"record_timing": False, "store_widget_state": False, "coalesce_streams": True}
        NotebookClient(notebook, timeout=600, kernel_manager_class=ThisPython, **options).execute(cwd=scratch)
    # A saved widget has no kernel behind it. Without its view, readers get the still picture.
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            output.get("data", {}).pop(WIDGET_VIEW, None)
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    print(f"ran {name}")
    return notebook


def execute_all(named):
    """The notebooks to save, by path."""
    if not named:
        if not (older := sorted(FIRST_EDITION.glob("*.ipynb"))):
            sys.exit(f"{FIRST_EDITION} has no notebooks, so the recordings that they need would be lost.")
        for path in older:
            execute(nbformat.read(path, as_version=4), f"the first edition's {path.name}")
    paths = named or sorted(SHIPPED.glob("*.ipynb"))
    return {path: execute(with_current_exercises(path), path.name) for path in paths}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.json")}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("notebooks", nargs="*", type=Path)
    parser.add_argument("--check", action="store_true")
    options = parser.parse_args()
    if probe().device == STAND_IN:
        sys.exit("The stand-in's output must never be saved in a notebook. Run this without it.")
    missing = [f"{name} {version}" for name, version, _ in LESSONS_USE if not tools.find(name, version)]
    if missing := missing + ([] if probe().nvrtc else ["NVRTC"]):
        sys.exit(f"Recordings come from real compilers, and these are not installed: {', '.join(missing)}")
    with tempfile.TemporaryDirectory() as folder:
        # GPU cells replay what `scripts.card` took in, so that saved outputs are the same from any machine.
        os.environ.update(GPUMEMLAB_RECORD=folder, CUDA_VISIBLE_DEVICES="")
        executed = execute_all(options.notebooks)
        fresh, committed = contents(Path(folder)), contents(recordings.FOLDER)
        unused = set() if options.notebooks else committed.keys() - fresh.keys()
        if options.check:
            stale = sorted(unused | {name for name in fresh if fresh[name] != committed.get(name)})
            sys.exit(f"Stale recordings; run `make notebooks`: {', '.join(stale)}" if stale else 0)
    for name, content in fresh.items():
        (recordings.FOLDER / name).write_bytes(content)
    for name in unused:
        (recordings.FOLDER / name).unlink()
    for path, notebook in executed.items():
        nbformat.write(notebook, path)


if __name__ == "__main__":
    main()
