import ast
import subprocess
import sys
from pathlib import Path

import pytest

import gpumemlab

PACKAGE = Path(gpumemlab.__file__).parent
LAYERS = [
    {"errors"},
    {"models"},
    {"tools", "ir"},
    {"api"},
    {"gpu", "verifier", "lint"},
    {"tracer"},
    {"views"},
    {"course"},
    {"cli"},
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}


def test_importing_loads_nothing_heavy():
    code = "import sys, gpumemlab; gpumemlab.pinned; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "gpumemlab" in loaded and not {"cupy", "matplotlib", "z3", "sympy"} & set(loaded)


@pytest.mark.parametrize("layer", sorted(name for name in LEVEL if (PACKAGE / name).is_dir()))
def test_imports_point_one_way(layer):
    for path in (PACKAGE / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("gpumemlab."):
                assert LEVEL[node.module.split(".")[1]] <= LEVEL[layer], f"{path} imports {node.module}"
