"""A module's functions and globals, who refers to whom, and which layout applies to each."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from gpumemlab.ir import Op
from gpumemlab.ir.text import STRING, inside, split, unquote
from gpumemlab.models.targets import TARGETS, LlvmTarget

FUNCTIONS = ("func.func", "llvm.func", "gpu.func")
CALLS = ("func.call", "llvm.call")
MODULES = ("builtin.module", "gpu.module")
Key = tuple[object, ...]
DEFAULT_TARGET = "nvptx64"
_TRIPLES = {"nvptx64": "nvptx64", "x86_64": "x86-64", "amd64": "x86-64"}
_MARKS_A_KERNEL = frozenset({"gpu.kernel", "nvvm.kernel", "kernel"})
_ASSEMBLY = ("llvm.module_asm", "asm_string", "ptxCode")
_REFERENCE = re.compile(rf"{STRING}|@({STRING}|[\w$.-]+)")


class Signature(NamedTuple):
    """An llvm.func leaves `!llvm.` out of its types. A variadic function's last argument is `...`."""

    arguments: tuple[str, ...]
    results: tuple[str, ...]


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
    def has_final_body(self) -> bool:
        """The linker may replace a weak one."""
        linkage = inside(self.op.attributes.get("linkage", "<external>"))
        return self.has_body and linkage in ("external", "internal", "private", "linkonce_odr", "weak_odr")

    @cached_property
    def argument_types(self) -> tuple[str, ...]:
        """Without a kernel's attributions, which follow them in its entry block."""
        types = self.op.regions[0][0].argument_types
        if self.op.name != "gpu.func":
            return types
        return types[: len(split(inside(split(self.op.attributes["function_type"], " ")[0])))]

    @cached_property
    def signature(self) -> Signature:
        text = self.op.attributes["function_type"]
        if self.op.name == "llvm.func":
            result, listed = split(inside(text), " ")
            results = (result,) * (result != "void")
        else:
            listed, *_, last = split(text, " ")
            results = tuple(split(last[1:-1])) if last[0] == "(" else (last,)
        return Signature(tuple(split(listed[1:-1])), results)

    @property
    def is_kernel(self) -> bool:
        marked = not _MARKS_A_KERNEL.isdisjoint(self.op.attributes)
        return marked or self.op.attributes.get("CConv", "").endswith("<ptx_kernelcc>")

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


def entries(module: Op) -> dict[Key, Entry]:
    """Keyed so that the same function has the same key on both sides."""

    def walk(modules: tuple[Op, ...]) -> Iterator[Entry]:
        for op in modules[-1].children:
            if op.name in MODULES:
                yield from walk((*modules, op))
            elif op.name != "gpu.module_end":
                yield Entry(op, modules)

    seen: Counter[tuple[str, ...]] = Counter()
    found: dict[Key, Entry] = {}
    for entry in walk((module,)):
        key = (*entry.scope, entry.name)
        seen[key] += 1
        found[*key, seen[key]] = entry
    return found


class SymbolTable:
    def __init__(self, module: Op) -> None:
        self.module, self.entries = module, entries(module)
        self._by_place = {(entry.modules[-1], entry.name): entry for entry in self.entries.values()}
        self.keys = {entry: key for key, entry in self.entries.items()}

    @cached_property
    def counts(self) -> Counter[str]:
        """Of each kind of op."""
        return Counter(op.name for op in self.module.walk())

    @cached_property
    def variables(self) -> dict[Op, list[Entry]]:
        """The globals of each module."""
        found = defaultdict(list)
        for entry in self.entries.values():
            if entry.op.name in ("memref.global", "llvm.mlir.global"):
                found[entry.modules[-1]].append(entry)
        return dict(found)

    @cached_property
    def owners(self) -> dict[Op, Entry]:
        return {op: entry for entry in self.entries.values() for op in entry.op.walk()}

    @cached_property
    def _mentions(self) -> tuple[dict[str, set[str]], dict[str, list[Entry]]]:
        """By name: what it refers to, and who refers to it. Two modules' symbols of one name count as one."""
        uses: dict[str, set[str]] = defaultdict(set)
        users = defaultdict(list)
        for entry in self.entries.values():
            uses[entry.name] |= entry.references
            for name in entry.references:
                users[name].append(entry)
        return dict(uses), dict(users)

    @cached_property
    def globals(self) -> set[str]:
        return {entry.name for entry in self.entries.values() if entry.op.name not in FUNCTIONS}

    @cached_property
    def uses_llvm(self) -> bool:
        """Only that dialect has `undef`."""
        return any(name.startswith("llvm.") for name in self.counts)

    @cached_property
    def thread_locals(self) -> set[str]:
        return {entry.name for entry in self.entries.values() if "thread_local_" in entry.op.attributes}

    @cached_property
    def named_elsewhere(self) -> set[str]:
        """By a module's attributes, or by assembly, in which MLIR sees no reference."""
        texts = (op.attributes.get(key, "") for op in self.module.walk() for key in _ASSEMBLY)
        named = references(op for op in self.module.walk() if op.name in MODULES)
        return named | {word for text in texts for word in re.findall(r"[\w$.]+", re.sub(r"\\..", " ", text))}

    def users(self, entry: Entry) -> list[Entry]:
        return self._mentions[1].get(entry.name, [])

    def callee(self, op: Op, caller: Entry) -> Entry | None:
        """What a direct call names."""
        if op.name not in CALLS or "callee" not in op.attributes:
            return None
        return self.named(op.attributes["callee"], self.owners.get(op, caller))

    def named(self, reference: str, user: Entry) -> Entry | None:
        """What `@name` or `@module::@name` means inside `user`."""
        *path, name = (unquote(each) for each in _REFERENCE.findall(reference) or [""])
        module: Op | None = user.modules[-1]
        if path == [user.modules[-1].symbol] and user.modules[-1].name == "gpu.module":
            path = []  # it is qualified as `Program.link_name` does it
        for step in path:
            module = module and next((op for op in module.children if op.symbol == step), None)
        return self._by_place.get((module, name)) if module else None

    def original(self, entry: Entry) -> Entry | None:
        """Outlining copies what a kernel uses into its gpu.module. This is what the entry is a copy of."""
        if entry.modules[-1].name != "gpu.module":
            return None
        for name in self.reachable([entry.name]):
            inner, outer = (self._by_place.get((module, name)) for module in entry.modules[:-3:-1])
            if not (inner and outer and inner.op.structure == outer.op.structure):
                return None
        return self._by_place[entry.modules[-2], entry.name]

    def is_copy(self, entry: Entry) -> bool:
        """Whether, in a gpu.module, it stands for what has the same name outside."""
        outer = self._by_place.get((entry.modules[-2], entry.name))
        external = entry.op.name in FUNCTIONS and not (entry.has_body or (outer and outer.has_body))
        return external or bool(self.original(entry))

    def reachable(self, names: Iterable[str]) -> set[str]:
        """These symbols, and all that they refer to at any remove."""
        found, pending = set(), list(names)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += self._mentions[0].get(name, ())
        return found
