"""Nothing that runs on the stand-in can pass for a card's work."""

import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

from gpumemlab.course import gpu_magic, gpu_recordings
from gpumemlab.gpu.probe import probe

pytestmark = pytest.mark.stand_in("this is about the stand-in itself")


def test_the_device_says_what_it_is():
    assert (probe().device, probe().is_card) == ("Stand-in on a CPU", False)


def test_a_cell_is_labelled_and_never_recorded(monkeypatch, tmp_path, request):
    monkeypatch.setattr(gpu_recordings, "FOLDER", tmp_path)
    InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    request.addfinalizer(InteractiveShell.clear_instance)
    with capture_output() as captured:
        gpu_magic.gpu("", "import cupy\nprint(cupy.arange(5).sum())")
    (label,) = captured.outputs
    assert "not a card, Stand-in on a CPU" in label.data["text/html"]
    assert captured.stdout == "10\n"
    assert list(tmp_path.iterdir()) == []
