"""Writes the archive: the source, a list of jobs, and an entry point for `python card.pyz`."""

import ast
import json
import zipfile
from pathlib import Path

import lark

from gpumemlab.errors import InputError
from scripts.card import ROOT

MOST_BYTES = 10_000_000
CARRIED = ("src/gpumemlab", "tests", "benchmarks", "scripts/card", "conftest.py", "pyproject.toml")
BENCHMARKS = {"pinning": [], "strided_copy": ["--steps"]}


def jobs(cells):
    """In the order that they run. The tests come last, as they may use whatever time is left."""
    for cell in cells:
        yield {"kind": "cell", "name": cell.name, "source": cell.source, "key": cell.key}
    for name, arguments in BENCHMARKS.items():
        command = [f"benchmarks/{name}.py", *arguments]
        yield {"kind": "benchmark", "name": f"benchmark {name}", "command": command}
    for path in sorted(ROOT.glob("tests/**/test_*.py")):
        if _has_gpu_tests(path):
            file = path.relative_to(ROOT).as_posix()
            yield {"kind": "tests", "name": file, "file": file}


def pack(archive, cells):
    archive.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as packed:
        for name in CARRIED:
            _add(packed, ROOT / name, name)
        # The kit reads types with Lark, which is pure Python and which the card's machine may lack.
        _add(packed, Path(lark.__file__).parent, "src/lark")
        packed.write(Path(__file__).with_name("unpack.py"), "__main__.py")
        packed.writestr("jobs.json", json.dumps(list(jobs(cells)), indent=1))
        for cell in cells:
            packed.writestr(f"inputs/{cell.key}.pickle", cell.inputs)
    if (size := archive.stat().st_size) >= MOST_BYTES:
        archive.unlink()
        raise InputError(f"the archive would take {size:,} bytes, and the limit is {MOST_BYTES:,}")


def _has_gpu_tests(path):
    """The other files cannot even be collected on the card's machine, which lacks their packages."""
    nodes = ast.walk(ast.parse(path.read_bytes()))
    return any(isinstance(node, ast.Attribute) and ast.unparse(node).endswith("mark.gpu") for node in nodes)


def _add(packed, source, name):
    for path in [source, *sorted(source.rglob("*"))]:
        if path.is_file() and "__pycache__" not in path.parts:
            packed.write(path, Path(name, path.relative_to(source)))
