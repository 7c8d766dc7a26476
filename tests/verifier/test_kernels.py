"""Ordinary kernels are proved at each step of their way down to NVVM."""

import pytest

from gpumemlab import verify
from tests.verifier.kernels import KERNELS, MLIR, steps


@pytest.mark.needs("mlir-opt-22")
@pytest.mark.parametrize("name", ["transpose_smem", "cu_reduce"])
def test_each_step_is_proved(name):
    reports = [verify(step.before, step.after, mlir=MLIR) for step in steps(KERNELS / f"{name}.mlir")]
    assert {report.verdict for report in reports} == {"proved"}, reports
