"""What the GPU tools do before they reach for a device."""

import subprocess
import sys

import pytest

from gpumemlab.errors import GpuUnavailable, InputError
from gpumemlab.gpu import probe
from gpumemlab.gpu.pinning import pinned


def test_importing_does_not_import_cupy():
    code = "import sys, gpumemlab.gpu.pinning, gpumemlab.gpu.copy; sys.exit('cupy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_no_gpu_is_a_clear_error(monkeypatch, line):
    monkeypatch.setattr(probe, "probe", lambda: probe.GpuStatus(problem="CuPy is not installed"))
    with pytest.raises(GpuUnavailable, match="CuPy is not installed"), pinned(line):
        pass


def test_only_arrays_are_taken():
    with pytest.raises(InputError, match=r"not builtins\.list"), pinned([1, 2]):
        pass
