"""What holds for the committed notebooks, beyond nbval's plain run."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from gpumemlab.course.notebooks import SHIPPED
from scripts.remake_notebooks import WIDGET_VIEW, with_current_exercises

ROOT = Path(__file__).parents[1]
each_notebook = pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.ipynb")), ids=lambda path: path.stem)


def nbval(path, *options, **environment):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--nbval",
        "--nbval-current-env",
        "-m",
        "not gpu",
        *options,
    ]
    environment = os.environ | {"GPUMEMLAB_PATH": ""} | environment
    return subprocess.run(
        [*command, path], cwd=ROOT, env=environment, capture_output=True, text=True, timeout=900
    )


@each_notebook
def test_passes_with_no_compiler(path, tmp_path):
    (tmp_path / "cupy.py").write_text("raise ModuleNotFoundError('cupy')")  # NVRTC is reached through CuPy
    result = nbval(path, PYTHONPATH=os.pathsep.join([str(tmp_path), str(ROOT / "src")]))
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    ("lesson", "model", "right", "wrong"),
    [
        ("01", "registration", "(span.stop - 1) // page_bytes + 1", "span.stop // page_bytes"),
        ("02", "sizing_history", "array.rank == 1 and array.is_empty else", "array.is_empty else"),
        ("03", "inline_ptx", '"f64": "d"', '"f64": "l"'),
        ("04", "targets", "type_.bits >= 64", "type_.bits > 64"),
        ("05", "memref", "sizes[axis + 1 :]", "sizes[:axis]"),
    ],
)
def test_a_wrong_model_fails_nbval(lesson, model, right, wrong, tmp_path):
    """No lesson prints these lines, so only a changed result can catch them."""
    path = shutil.copytree(ROOT / "src" / "gpumemlab", tmp_path / "gpumemlab") / "models" / f"{model}.py"
    assert right in path.read_text()
    path.write_text(path.read_text().replace(right, wrong))
    result = nbval(next(SHIPPED.glob(f"{lesson}_*.ipynb")), "-x", PYTHONPATH=str(tmp_path))
    assert result.returncode == 1 and "Notebook cell execution failed" in result.stdout, result.stdout


@each_notebook
def test_is_saved_executed_and_readable_without_a_kernel(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    # nbval does not compare a cell that has no execution count.
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert not any(tag.startswith("nbval") for cell in code for tag in cell.metadata.get("tags", ()))
    assert "widgets" not in notebook.metadata
    assert not any(WIDGET_VIEW in output.get("data", {}) for cell in code for output in cell.outputs)


@each_notebook
def test_exercises_match_their_source(path):
    saved, current = nbformat.read(path, as_version=4), with_current_exercises(path)
    assert [cell.source for cell in saved.cells] == [cell.source for cell in current.cells], (
        "run `make notebooks`"
    )


@each_notebook
def test_gpu_cells_name_their_inputs_and_assert(path):
    """ruff passes over cell magics, so each body is linted here as a function of its inputs."""
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.source.startswith("%%gpu"):
            line, body = cell.source.split("\n", 1)
            assert "assert " in body
            indented = "\n".join(f"    {row}" for row in body.splitlines())
            function = f"def cell({', '.join([*line.split()[1:], '_=None'])}):\n{indented}\n"
            rules = ["--isolated", "--select=F,B,ARG", "--config=builtins=['display']"]
            linted = subprocess.run(
                [sys.executable, "-m", "ruff", "check", *rules, "-"],
                input=function,
                capture_output=True,
                text=True,
            )
            assert linted.returncode == 0, linted.stdout
