"""The wheel, installed away from the checkout. Its dependencies come from the running environment."""

import os
import subprocess
import sys
from pathlib import Path

from gpumemlab.course.notebooks import SHIPPED

ROOT = Path(__file__).parents[1]


def test_the_wheel_carries_notebooks_kernels_and_recordings(tmp_path):
    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "GPUMEMLAB_PATH": ""}
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    python("-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", "site", ROOT)
    assert python("-c", "import gpumemlab; print(gpumemlab.__file__)").startswith(str(tmp_path.resolve()))
    assert "recorded" in python("site/bin/gpumemlab", "doctor")
    python("site/bin/gpumemlab", "lab", "mine", "--copy-only")
    assert {path.name for path in (tmp_path / "mine").iterdir()} == {p.name for p in SHIPPED.glob("[!.]*.*")}
    python("-m", "jupyter", "execute", "mine/03_inline_ptx.ipynb")
