"""Finds the %%gpu cells, and runs each notebook far enough to learn their inputs."""

import contextlib
import io
import multiprocessing
import pickle
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import nbformat
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from gpumemlab.course.gpu_magic import named_inputs
from gpumemlab.course.gpu_recordings import key_of
from gpumemlab.course.notebooks import SHIPPED
from gpumemlab.errors import InputError

PICKLE_PROTOCOL = 4  # a later default might be unknown to the card's Python


@dataclass(frozen=True)
class GpuCell:
    name: str  # such as "cell 01.2", the second of lesson 1
    source: str
    inputs: bytes  # pickled
    key: str


def gpu_cells(folder=SHIPPED):
    # Each notebook gets a process of its own, as it would a kernel.
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        return [cell for cells in pool.map(_cells_of, sorted(folder.glob("*.ipynb"))) for cell in cells]


def _cells_of(path):
    config = Config(HistoryManager={"enabled": False}, InteractiveShell={"ast_node_interactivity": "none"})
    shell, found, waiting = InteractiveShell.instance(config=config), [], []
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for cell in nbformat.read(path, as_version=4).cells:
            if cell.cell_type != "code" or "exercise" in cell.metadata.get("tags", ()):
                continue
            if not cell.source.startswith("%%gpu"):
                waiting.append(cell)
                continue
            line, _, source = cell.source.removeprefix("%%gpu").partition("\n")
            while line.strip() and waiting:
                _run(shell, waiting.pop(0), path)
            found.append(_packed(f"cell {path.name[:2]}.{len(found) + 1}", source, named_inputs(line)))
    return found


def _run(shell, cell, path):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        result = shell.run_cell(cell.source)
    if not result.success and "raises-exception" not in cell.metadata.get("tags", ()):
        error = result.error_before_exec or result.error_in_exec
        raise InputError(f"{path.name} raised {error!r} in this cell:\n{cell.source}")


def _packed(name, source, inputs):
    key = key_of(source, inputs)
    with contextlib.suppress(pickle.PicklingError, AttributeError, TypeError):
        pickled = pickle.dumps(inputs, PICKLE_PROTOCOL)
        if key_of(source, pickle.loads(pickled)) == key:
            return GpuCell(name, source, pickled, key)
    raise InputError(f"the inputs of {name} cannot travel as they are: pass plain data and dense arrays")
