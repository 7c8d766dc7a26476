"""A module's functions and globals, who refers to whom, and which layout applies to each."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from gpumemlab.ir import Op
from gpumemlab.ir.text import STRING, unquote
from gpumemlab.models.targets import TARGETS, LlvmTarget

FUNCTIONS = ("func.func", "llvm.func", "gpu.func")
MODULES = ("builtin.module", "gpu.module")
DEFAULT_TARGET = "nvptx64"
_TRIPLES = {"nvptx64": "nvptx64", "x86_64": "x86-64", "amd64": "x86-64"}
_REFERENCE = re.compile(rf"{STRING}|@({STRING}|[\w$.-]+)")


@dataclass(frozen=True, eq=False)
class Entry:
    """An op that stands directly in a module."""

    op: Op
    modules: tuple[Op, ...]  # outermost first

    @property
    def name(self) -> str:
        return self.op.symbol or ""

    @property
    def scope(self) -> tuple[str, ...]:
        return tuple(filter(None, (module.symbol for module in self.modules[1:])))

    @property
    def has_body(self) -> bool:
        return self.op.name in FUNCTIONS and bool(self.op.regions[0])

    @property
    def is_private(self) -> bool:
        linkage = self.op.attributes.get("linkage", "")
        return self.op.string("sym_visibility") == "private" or linkage.endswith(("<private>", "<internal>"))

    @cached_property
    def references(self) -> set[str]:
        return references(self.op.walk())

    def inherited(self, key: str) -> str:
        return next((module.string(key) for module in reversed(self.modules) if key in module.attributes), "")

    def target(self, chosen: LlvmTarget | None) -> tuple[LlvmTarget | None, str]:
        """The layout that applies, and where it comes from."""
        if chosen:
            return chosen, chosen.name
        if string := self.inherited("llvm.data_layout"):
            known = (each for each in TARGETS.values() if getattr(each, "layout_string", "") == string)
            target = LlvmTarget.from_string(string, next((each.name for each in known), f'"{string}"'))
            return target, f"{target.name}, from the module's layout string"
        triple = self.inherited("llvm.target_triple")
        name = _TRIPLES.get(triple.partition("-")[0]) if triple else DEFAULT_TARGET
        if name is None:
            return (
                None,
                f"the layout of {triple} is not known; give a target, or the module's llvm.data_layout",
            )
        named = TARGETS[name]
        assert isinstance(named, LlvmTarget)
        return (
            named,
            f"{name}, from the module's triple"
            if triple
            else f"{name}, by default: the module names no target",
        )

    @property
    def index_width(self) -> int:
        stated = re.search(r"\bindex(?: =|,) (\d+)", self.inherited("dlti.dl_spec"))
        return int(stated[1]) if stated else 64


def references(ops: Iterable[Op]) -> set[str]:
    texts = (text for op in ops for text in op.attributes.values() if "@" in text)
    return {unquote(name) for text in texts for name in _REFERENCE.findall(text) if name}


def entries(module: Op) -> dict[tuple[object, ...], Entry]:
    """Keyed so that the same function has the same key on both sides."""

    def walk(modules: tuple[Op, ...]) -> Iterator[Entry]:
        for op in modules[-1].children:
            if op.name in MODULES:
                yield from walk((*modules, op))
            elif op.name != "gpu.module_end":
                yield Entry(op, modules)

    seen: Counter[tuple[str, ...]] = Counter()
    found = {}
    for entry in walk((module,)):
        key = (*entry.scope, entry.name)
        seen[key] += 1
        found[*key, seen[key]] = entry
    return dict(found.items())


def reachable(names: Iterable[str], everything: Iterable[Entry]) -> set[str]:
    """These symbols, and all that they refer to at any remove."""
    by_name: dict[str, set[str]] = {}
    for entry in everything:
        by_name.setdefault(entry.name, set()).update(entry.references)
    found, pending = set(), list(names)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += by_name.get(name, ())
    return found
