"""Runs one job on the card, and writes a report of it: python -m scripts.card.job JOB REPORT"""

import contextlib
import dataclasses
import io
import json
import pickle
import runpy
import shutil
import subprocess
import sys
import traceback
from collections import Counter
from pathlib import Path

from gpumemlab.course.gpu_cell import compile_cell, run_cell
from gpumemlab.course.gpu_recordings import kernel_digest, key_of
from gpumemlab.gpu import sources
from gpumemlab.gpu.probe import probe, require_device
from gpumemlab.models import copy_plan
from scripts.card import ROOT, file_digest


def machine(_):
    gpu = probe()
    if gpu.problem:
        return {"status": "failed", "problem": gpu.problem}
    major, minor = divmod(require_device().cuda.runtime.driverGetVersion() // 10, 100)
    driver = f"CUDA {major}.{minor}"
    if gpu.is_card and shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
        if (asked := subprocess.run(query, capture_output=True, text=True)).returncode == 0:
            driver = f"{asked.stdout.split()[0]} ({driver})"
    found = {
        "card": gpu.device,
        "is_card": gpu.is_card,
        "driver": driver,
        "cupy": gpu.cupy,
        "nvrtc": gpu.nvrtc,
    }
    return {"status": "passed", "machine": found}


def cell(job):
    inputs = pickle.loads((ROOT / "inputs" / f"{job['key']}.pickle").read_bytes())
    if key_of(job["source"], inputs) != job["key"]:
        raise ValueError("the cell's inputs are not on this machine what they were when they were packed")
    recipes, screen = watch_kernels(), Screen()
    with contextlib.redirect_stdout(screen):
        run_cell(compile_cell(job["source"], job["key"]), inputs, screen.display)
    screen.display()
    distinct = {json.dumps(recipe): recipe for recipe in recipes}.values()
    kernels = [{"recipe": recipe, "digest": kernel_digest(recipe)} for recipe in distinct]
    return {"status": "passed", "kernels": kernels} | ({"outputs": screen.outputs} if probe().is_card else {})


def watch_kernels():
    """A list that gains a recipe for each kernel asked of the kit, by modules imported from now on."""
    recipes, read, plan = [], sources.kernel_source, copy_plan.plan_copy

    def kernel_source(name):
        source = read(name)
        recipes.append({"file": name})
        return source

    def plan_copy(view, *args, **kwargs):
        planned = plan(view, *args, **kwargs)
        recipes.append({"view": dataclasses.asdict(view), "args": args, "kwargs": kwargs})
        return planned

    sources.kernel_source, copy_plan.plan_copy = kernel_source, plan_copy
    return recipes


class Screen(io.StringIO):
    """Keeps what a cell prints and displays, in order and in a notebook's form."""

    def __init__(self):
        super().__init__()
        self.outputs = []

    def display(self, *values):
        if printed := self.getvalue().rstrip():
            self.outputs.append({"data": {"text/plain": printed}, "metadata": {}})
        self.seek(0)
        self.truncate()
        for value in values:
            bundle = value._repr_mimebundle_() if hasattr(value, "_repr_mimebundle_") else {}
            data, metadata = bundle if isinstance(bundle, tuple) else (bundle, {})
            page = {"text/html": value._repr_html_()} if hasattr(value, "_repr_html_") else {}
            self.outputs.append({"data": {"text/plain": repr(value), **page, **data}, "metadata": metadata})


def benchmark(job):
    """Exit status 1 is a missed target, which is a figure like any other."""
    sys.argv, printed, status = job["command"], io.StringIO(), None
    try:
        with contextlib.redirect_stdout(printed):
            runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as leaving:
        status = leaving.code
    if status not in (None, 0, 1):
        raise RuntimeError(f"the benchmark gave up: {status}")
    figures = {"output": printed.getvalue()} if probe().is_card else {}
    return {"status": "missed" if status else "passed", "files": files_used(sys.argv[0]), **figures}


def tests(job):
    import pytest

    tally = Tally()
    status = pytest.main(["-m", "gpu", "-v", "--tb=short", "-p", "no:cacheprovider", job["file"]], [tally])
    if tally.lacking:
        ending = {"status": "not run", "summary": f"not run: {tally.lacking} is not installed"}
    else:
        counts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(tally.counts.items()))
        passed = status in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
        ending = {"status": "passed" if passed else "failed", "summary": counts or "no test ran"}
    return ending | {"notes": list(dict.fromkeys(tally.notes)), "files": files_used(job["file"])}


class Tally:
    """A pytest plugin that counts outcomes, and names what failed and why anything was skipped."""

    # Packages of the kit's that a card's machine need not have.
    OPTIONAL = frozenset({"IPython", "islpy", "nbformat", "psutil", "rich", "typer", "z3"})

    def __init__(self):
        self.counts, self.notes, self.lacking = Counter(), [], None

    def pytest_exception_interact(self, call):
        cause = call.excinfo.value.__cause__
        if call.when == "collect" and isinstance(cause, ModuleNotFoundError) and cause.name in self.OPTIONAL:
            self.lacking = cause.name

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            self.counts[report.outcome] += 1
        if report.failed:
            self.notes.append(f"failed: {report.head_line}")
        elif report.skipped:
            reason = report.wasxfail if hasattr(report, "wasxfail") else report.longrepr[2]
            self.notes.append(f"skipped: {reason.removeprefix('Skipped: ')}")


def files_used(script):
    """What a figure rests on: the project's modules that were loaded, and its kernels."""
    loaded = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    paths = {ROOT / script, *sources.FOLDER.iterdir(), *(Path(file) for file in loaded if file)}
    ours = [ROOT / name for name in ("src/gpumemlab", "tests", "benchmarks")]
    return {
        path.relative_to(ROOT).as_posix(): file_digest(path)
        for path in sorted(paths)
        if any(map(path.is_relative_to, ours))
    }


def main(job_text, report):
    job = json.loads(job_text)
    try:
        found = {"machine": machine, "cell": cell, "benchmark": benchmark, "tests": tests}[job["kind"]](job)
    except Exception:
        traceback.print_exc()
        found = {"status": "crashed"}
    Path(report).write_text(json.dumps(found), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
