"""Packs, runs and takes in a small project. Its CuPy only has a name, so the cells are plain Python.

scripts/rehearse_card.sh runs the real cells, tests and benchmarks, on the stand-in.
"""

import copy
import json
import os
import subprocess
import sys
import zipfile

import nbformat
import pytest

from gpumemlab.course import gpu_recordings
from gpumemlab.errors import InputError
from gpumemlab.gpu.probe import STAND_IN
from scripts.card import pack, take
from scripts.card.cells import gpu_cells

CUPY = """
import os
from unittest.mock import MagicMock
__version__, cuda, get_default_memory_pool, get_default_pinned_memory_pool = "0", *[MagicMock()] * 3
cuda.nvrtc.getVersion = lambda: (13, 0)
cuda.nvrtc.getSupportedArchs = lambda: (75, 90)
cuda.runtime.driverGetVersion = lambda: 13000
cuda.runtime.getDeviceProperties = lambda _: {"name": os.environ["DEVICE"].encode(), "major": 9, "minor": 0}
"""
CELLS = [
    "from gpumemlab import MemRef\nview = MemRef((64, 32), (1, 64))",
    "%%gpu\nimport os\nos.abort()",
    "%%gpu\nassert False",
    """%%gpu view
from gpumemlab import layout
from gpumemlab.gpu.sources import kernel_source
from gpumemlab.models.copy_plan import plan_copy
from gpumemlab.views.charts import bar_chart
kernel_source("scale"), plan_copy(view, "wide", address=4)
print(view.count, layout("i32").size)
display(bar_chart({"a": 1}, "ms"))
print("after")""",
]
FILES = {
    "benchmarks/toy.py": "print('7 GB/s, MISSED')\nraise SystemExit(1)",
    "tests/test_toy.py": "import pytest\npytestmark = pytest.mark.gpu\n"
    "def test_bad(): assert False\ndef test_good(): pass\ndef test_other(): pytest.skip('one card')",
    "tests/test_heavy.py": "import psutil, pytest\npytestmark = pytest.mark.gpu",
}
ABSENT = ("IPython", "islpy", "nbformat", "psutil", "rich", "typer", "z3")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    files = FILES | {"site/cupy.py": CUPY}
    files |= {f"site/{name}.py": f"raise ModuleNotFoundError(name={name!r})" for name in ABSENT}
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    for name in ("src", "scripts", "pyproject.toml"):
        (root / name).symlink_to(pack.ROOT / name)
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, CELLS)])
    nbformat.write(notebook, root / "09_toy.ipynb")
    cells = gpu_cells(root)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pack, "ROOT", root)
        patch.setattr(pack, "BENCHMARKS", {"toy": []})
        pack.pack(root / "card.pyz", cells)
    return root, cells


def run_archive(root, device, *options):
    environment = os.environ | {"PYTHONPATH": str(root / "site"), "DEVICE": device}
    command = [sys.executable, root / "card.pyz", root / f"{device}.json", *options]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 1, done.stdout + done.stderr
    return root / f"{device}.json"


@pytest.fixture(scope="module")
def result(project):
    return take.read_result(run_archive(project[0], "Test card"))


@pytest.fixture
def home(project, tmp_path, monkeypatch):
    monkeypatch.setattr(take, "ROOT", project[0])
    monkeypatch.setattr(take, "FIGURES", tmp_path / "figures")
    monkeypatch.setattr(gpu_recordings, "FOLDER", tmp_path / "recorded")
    return tmp_path


def test_it_keeps_going_and_what_finished_is_taken_in(project, result, home):
    statuses = [job["status"] for job in result["jobs"]]
    assert statuses == ["crashed", "crashed", "passed", "missed", "not run", "failed"]
    assert take.take(result, project[1]) == 1
    aborted, failed, recording = (gpu_recordings.replay(cell.key) for cell in project[1])
    assert aborted is failed is None and len(recording["kernels"]) == 2
    before, chart, after = (output["data"] for output in recording["outputs"])
    assert (before, after) == ({"text/plain": "2048 4"}, {"text/plain": "after"})
    assert chart["image/png"].startswith("iVBOR")
    figure, tests = ((home / "figures" / name).read_text() for name in ("toy.txt", "tests.txt"))
    assert figure.startswith("Test card, driver ") and result["machine"]["date"] in figure
    assert "7 GB/s, MISSED" in figure
    assert "1 failed, 1 passed, 1 skipped\n  failed: test_bad\n  skipped: one card" in tests
    assert "test_heavy.py: not run: psutil is not installed" in tests


@pytest.mark.parametrize("change", ["cell", "kernel"])
def test_stale_results_are_refused(project, result, home, capsys, change):
    result, cells = copy.deepcopy(result), project[1]
    if change == "cell":
        cells = cells[:2]
    else:
        result["jobs"][2]["kernels"][1]["digest"] = "another"
    for job in result["jobs"][3:]:
        job["files"]["src/gpumemlab/gpu/probe.py"] = "another"
    assert take.take(result, cells) == 1
    assert capsys.readouterr().out.count("REFUSED, stale") == 4
    assert not list(home.iterdir())


def test_the_stand_in_leaves_no_recording_or_figure(project):
    path = run_archive(project[0], STAND_IN, "--only", "09.3", "benchmark")
    jobs = json.loads(path.read_bytes())["jobs"]
    assert [job["status"] for job in jobs] == ["passed", "missed"]
    assert "GB/s" not in path.read_text() and "iVBOR" not in path.read_text()
    with pytest.raises(InputError, match="not a card"):
        take.read_result(path)


def test_time_runs_out_job_by_job(project):
    path = run_archive(project[0], "Slow card", "--seconds=0", "--only", "09.3", "benchmark")
    assert [job["status"] for job in take.read_result(path)["jobs"]] == ["out of time"] * 2


@pytest.mark.parametrize("content", [b"", b"[]", b'{"machine": {"card": "H', b"\xff"])
def test_another_file_is_no_result(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match="not a whole result"):
        take.read_result(tmp_path / "file")


def test_lark_travels_too(project):
    with zipfile.ZipFile(project[0] / "card.pyz") as archive:
        assert "src/lark/grammars/common.lark" in archive.namelist()
