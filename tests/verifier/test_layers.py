"""The verifier's imports point one way, so that the trusted folders can be read on their own."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import gpumemlab.verifier

ROOT = Path(gpumemlab.verifier.__file__).parent
PACKAGE = "gpumemlab.verifier"
LAYERS = [
    {"smt", "source", "isolation"},
    {"semantics"},
    {"prove"},
    {"refute", "interfaces", "notes"},
    {"report", "survey"},
    {"decide", "wording"},
    {"pairing", "compiler", "steps"},
    {"driver"},
    {"__init__"},
    {"reproducer", "lit"},
    {"hunt"},
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}
FILES = {path.relative_to(ROOT).with_suffix("").parts: path for path in ROOT.rglob("*.py")}


def imports(path):
    """The verifier's modules that a file imports, even inside a function or only for its types."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for name in (prefix + alias.name for alias in node.names):
                if name.startswith(PACKAGE):
                    parts = tuple(name.split(".")[2:])
                    choices = parts, (*parts, "__init__"), parts[:-1], (*parts[:-1], "__init__")
                    yield next(choice for choice in choices if choice in FILES)


GRAPH = {module: set(imports(path)) for module, path in FILES.items()}


def test_imports_point_down_the_layers():
    upwards = [
        (module, imported)
        for module, others in GRAPH.items()
        for imported in others
        if imported[0] != module[0] and LEVEL[imported[0]] >= LEVEL[module[0]]
    ]
    assert not upwards


def test_there_is_no_cycle():
    assert set(TopologicalSorter(GRAPH).static_order()) == set(FILES)


def test_no_op_asks_which_world_it_is_in():
    for module, path in FILES.items():
        calls = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call))
        for text in map(ast.unparse, calls if module[0] == "semantics" else ()):
            assert not (text.startswith(("isinstance(", "type(")) and "world" in text), f"{path}: {text}"
