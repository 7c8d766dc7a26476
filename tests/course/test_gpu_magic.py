"""The magic's own logic. A stand-in device lets it run plain Python; no CuPy code is simulated."""

from unittest.mock import MagicMock

import numpy as np
import pytest
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

from gpumemlab.course import gpu_magic
from gpumemlab.gpu import sources
from gpumemlab.gpu.probe import STAND_IN, GpuStatus


@pytest.fixture
def shell(monkeypatch, tmp_path):
    monkeypatch.setattr(gpu_magic, "FOLDER", tmp_path)
    monkeypatch.setattr(gpu_magic, "require_device", MagicMock())
    monkeypatch.setenv("GPUMEMLAB_RECORD_GPU", str(tmp_path))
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
        return " ".join(str(output.data) for output in captured.outputs)

    return run_cell


def test_a_recording_is_shown_only_for_the_same_cell_and_inputs(run, shell):
    cell = "print(n * 111)"
    assert "not run" in run("n", cell, card=None)
    assert "live, Test card" in (live := run("n", cell, card="Test card")) and "333" in live
    assert "recorded, Test card" in (replayed := run("n", cell, card=None)) and "333" in replayed
    assert "not run" in run("n", "print(n * 112)", card=None)
    shell.user_ns["n"] = 4
    assert "not run" in run("n", cell, card=None)


def test_the_stand_in_is_never_live_or_recorded(run, tmp_path):
    shown = run("n", "print(n * 111)", card=STAND_IN)
    assert "333" in shown and "not a card" in shown and "live" not in shown
    assert not list(tmp_path.iterdir())


def test_a_failed_cell_is_not_recorded(run, tmp_path):
    with pytest.raises(AssertionError):
        run("n", "assert n == 4", card="Test card")
    assert not list(tmp_path.iterdir())


def test_a_cell_sees_only_its_inputs_and_leaves_nothing(run, shell):
    with pytest.raises(NameError, match="hidden"):
        run("n", "kept = n + hidden", card="Test card")
    run("n", "kept = n", card="Test card")
    assert "kept" not in shell.user_ns


def test_mistakes_show_even_with_no_card(run):
    with pytest.raises(UsageError, match="needs absent"):
        run("absent", "pass", card=None)
    with pytest.raises(SyntaxError):
        run("", "def", card=None)


def test_the_fingerprint_covers_whole_arrays_and_kernels(monkeypatch, tmp_path):
    array = np.zeros(10_000)
    before = gpu_magic.fingerprint("", {"a": array})
    array[5_000] = 1
    changed = gpu_magic.fingerprint("", {"a": array})
    monkeypatch.setattr(sources, "FOLDER", tmp_path)
    assert len({before, changed, gpu_magic.fingerprint("", {"a": array})}) == 3


def test_a_chart_is_recorded_too(run, shell):
    shell.display_formatter.active_types = shell.display_formatter.format_types
    cell = "from gpumemlab.views.charts import bar_chart\ndisplay(bar_chart({'n': n}, 'ms'))"
    run("n", cell, card="Test card")
    assert "'image/png': 'iVBOR" in run("n", cell, card=None)
