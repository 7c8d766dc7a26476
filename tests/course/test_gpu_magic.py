"""The magic's own logic. A mock of CuPy lets it run plain Python; no GPU code is simulated."""

import json
import subprocess
import sys
import weakref
from unittest.mock import MagicMock

import numpy as np
import pytest
import sympy
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

from gpumemlab import MemRef
from gpumemlab.course import gpu_cell, gpu_magic, gpu_recordings
from gpumemlab.course.gpu_recordings import kernel_digest, key_of
from gpumemlab.errors import GpuUnavailable
from gpumemlab.gpu import sources
from gpumemlab.gpu.probe import STAND_IN, GpuStatus
from gpumemlab.models import copy_plan


@pytest.fixture
def cupy(monkeypatch):
    cupy = MagicMock()
    cupy.cuda.runtime.CUDARuntimeError = RuntimeError
    monkeypatch.setattr(gpu_cell, "require_device", lambda: cupy)
    return cupy


@pytest.fixture
def shell(monkeypatch, tmp_path, cupy):
    monkeypatch.setattr(gpu_recordings, "FOLDER", tmp_path)
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.user_ns.update(n=3, hidden=1)
    yield shell
    InteractiveShell.clear_instance()


@pytest.fixture
def run(shell, monkeypatch):
    def run_cell(line, cell, card):
        status = GpuStatus(device=card, problem=None if card else "no device")
        monkeypatch.setattr(gpu_magic, "probe", lambda: status)
        with capture_output() as captured:
            gpu_magic.gpu(line, cell)
        return " ".join([captured.stdout, *(str(output.data) for output in captured.outputs)])

    return run_cell


def record(cell, inputs, *recipes):
    recording = {
        "card": "Test card",
        "date": "2000-01-01",
        "kernels": [{"recipe": recipe, "digest": kernel_digest(recipe)} for recipe in recipes],
        "outputs": [{"data": {"text/plain": "as it was"}, "metadata": {}}],
    }
    (gpu_recordings.FOLDER / f"{key_of(cell, inputs)}.json").write_text(json.dumps(recording))


def test_a_recording_is_shown_only_for_the_same_cell_and_inputs(run, shell):
    cell = "print(n * 111)"
    assert "not run" in run("n", cell, card=None)
    record(cell, {"n": 3})
    assert "live, Test card" in (live := run("n", cell, card="Test card")) and "333" in live
    assert "recorded, Test card, 2000-01-01" in (shown := run("n", cell, card=None)) and "as it was" in shown
    assert "not run" in run("n", "print(n * 112)", card=None)
    shell.user_ns["n"] = 4
    assert "not run" in run("n", cell, card=None)


def test_a_recording_depends_on_its_own_kernels_and_no_others(run, monkeypatch, tmp_path):
    monkeypatch.setattr(sources, "FOLDER", tmp_path)
    used, other = tmp_path / "used.cu", tmp_path / "other.cu"
    used.write_bytes(b"one\n")
    record("pass", {}, {"file": "used"})
    other.write_text("new")
    used.write_bytes(b"one\r\n")
    assert "recorded" in run("", "pass", card=None)
    used.write_text("two")
    assert "not run" in run("", "pass", card=None)
    used.unlink()
    assert "not run" in run("", "pass", card=None)


def test_a_recording_of_a_copy_goes_stale_with_its_plan(run, monkeypatch):
    record("pass", {}, {"view": {"sizes": [512, 256], "strides": [1, 512]}, "args": [], "kwargs": {}})
    assert "recorded" in run("", "pass", card=None)
    planner = copy_plan.plan_copy
    monkeypatch.setattr(copy_plan, "plan_copy", lambda view: planner(view, "plain"))
    assert "not run" in run("", "pass", card=None)


def test_the_stand_in_is_never_live(run):
    shown = run("n", "print(n * 111)", card=STAND_IN)
    assert "333" in shown and "not a card" in shown and "live" not in shown


def test_a_cell_sees_only_its_inputs_and_leaves_nothing(run, shell):
    with pytest.raises(NameError, match="hidden"):
        run("n", "kept = n + hidden", card="Test card")
    run("n", "kept = n", card="Test card")
    assert "kept" not in shell.user_ns


@pytest.mark.parametrize(
    "cell",
    [
        "array = allocate()\n1 / 0",
        "def f():\n    array = allocate()\n    1 / 0\nf()",
        "def f(array):\n    def g():\n        return 1 / 0, array\n    g()\nf(allocate())",
        "def f(array=allocate()):\n    1 / 0\nf()",
        "def f(array):\n    1 / 0\ntry:\n    f(allocate())\nexcept Exception:\n    raise ValueError",
        "allocate().no_such_attribute",
        "assert False, allocate()",
        "raise ValueError('wrong', {'got': allocate()})",
        "error = ValueError()\nerror.array = allocate()\nraise error",
        "def f(array):\n    raise KeyboardInterrupt\nf(allocate())",
        "cycle = [allocate()]\ncycle.append(cycle)\n1 / 0",
    ],
)
def test_memory_is_free_when_the_pool_is_emptied_though_the_error_is_kept(run, shell, cupy, cell):
    arrays, alive = [], []

    def allocate():
        arrays.append(weakref.ref(array := np.zeros(1)))
        return array

    shell.user_ns["allocate"] = allocate
    cupy.get_default_memory_pool().free_all_blocks = lambda: alive.extend(a() is not None for a in arrays)
    with pytest.raises((ZeroDivisionError, ValueError, AttributeError, AssertionError, KeyboardInterrupt)):
        run("allocate", cell, card="Test card")
    assert alive == [False]


@pytest.mark.parametrize("cell", ["pass", "raise RuntimeError('cudaErrorIllegalAddress')"])
def test_after_a_fault_it_says_to_restart(run, cupy, cell):
    cupy.cuda.Device().synchronize.side_effect = RuntimeError("cudaErrorIllegalAddress")
    with pytest.raises(GpuUnavailable, match=r"cudaErrorIllegalAddress.*Restart"):
        run("", cell, card="Test card")


def test_mistakes_show_even_with_no_card(run):
    with pytest.raises(UsageError, match="needs absent"):
        run("absent", "pass", card=None)


def test_a_syntax_error_shows_its_line_and_nothing_of_the_magic(shell):
    shell.register_magic_function(gpu_magic.gpu, "cell")
    with capture_output():
        error = shell.run_cell("%%gpu\nfine = 1\nbroken = (").error_in_exec
    shown = "\n".join(error._render_traceback_())
    assert "line 3" in shown and "broken = (" in shown and "SyntaxError" in shown
    assert "fine" not in shown and len(shown.splitlines()) <= 5


def test_the_key_tells_inputs_apart():
    changed = np.zeros(10_000)
    changed[5_000] = 1
    square = np.zeros((2, 2))
    values = [np.zeros(10_000), changed, square, square.T, 1, 1.0, True, "1", [1], (1,), {1}, np.int32(1)]
    values += [MemRef((2,), (1,)), MemRef((2,), (1,), 0, 8), sympy.Symbol("n"), {"a": 1}, {"a": 2}]
    assert len({key_of("", {"a": value}) for value in values}) == len(values)


def test_the_key_is_the_same_in_every_process_and_version():
    code = (
        "import numpy as np; from gpumemlab import MemRef;"
        "from gpumemlab.course.gpu_recordings import key_of;"
        "padded = np.frombuffer(np.random.bytes(8), np.dtype('u1,<i4', align=True)).copy(); padded[0] = 1, 2;"
        "print(key_of('pass', {'a': [set('abcdef'), np.float32(2), padded, MemRef((2,), (1,)), 0.1]}))"
    )
    # Committed recordings are named by their keys, so a change to this one would lose them all.
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "caf230e1e4147f5a"
