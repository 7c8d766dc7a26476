"""Compares two modules, function by function. No process is started here."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from gpumemlab.errors import InputError
from gpumemlab.ir import Op, parse_module
from gpumemlab.ir.text import inside, split
from gpumemlab.models.targets import LAYOUT_STRINGS, TARGETS, LlvmTarget
from gpumemlab.verifier.decide import decide
from gpumemlab.verifier.notes import dropped_attributes, mistyped_pointers, partly_guarded
from gpumemlab.verifier.refute.describe import Source
from gpumemlab.verifier.report import FunctionReport, Report
from gpumemlab.verifier.semantics.dialects.gpu import known_extents
from gpumemlab.verifier.semantics.symbol_table import (
    DEFAULT_TARGET,
    FUNCTIONS,
    Entry,
    entries,
    reachable,
    references,
)
from gpumemlab.verifier.semantics.world import Program

SOLVER_SECONDS = 20.0
"""For each function."""

_DEVICE_OPS = ("gpu.barrier", "gpu.thread_id", "gpu.block_id")
_ON_LAYOUT = ("llvm.alloca", "llvm.getelementptr", "llvm.load", "llvm.store")
_NARROWS = re.compile(r"llvm\.(range|nofpclass)")


def real_target(target: str | LlvmTarget | None) -> LlvmTarget | None:
    found = TARGETS.get(target) if isinstance(target, str) else target
    if target is not None and not isinstance(found, LlvmTarget):
        raise InputError(f"unknown target {target!r}; choose from {', '.join(LAYOUT_STRINGS)}")
    assert found is None or isinstance(found, LlvmTarget)
    return found


def compare(
    before: str | Op,
    after: str | Op,
    *,
    target: str | LlvmTarget | None = None,
    major: int | None = None,
    timeout: float = SOLVER_SECONDS,
    source: Source = Source(),  # noqa: B008 (frozen)
    only: Collection[str] | None = None,
) -> Report:
    """Compare two modules that mlir-opt has printed in generic form. `major` is its version."""
    old, new = (parse_module(side) if isinstance(side, str) else side for side in (before, after))
    return _Modules(old, new, real_target(target), major, timeout, source).report(only)


@dataclass
class _Modules:
    before: Op
    after: Op
    target: LlvmTarget | None
    major: int | None
    timeout: float
    source: Source

    def __post_init__(self) -> None:
        self.old, self.new = entries(self.before), entries(self.after)
        bodies = [[key for key, entry in side.items() if entry.has_body] for side in (self.old, self.new)]
        if not self.source.shared and list(map(len, bodies)) == [1, 1] and bodies[0][0] not in self.new:
            self.new[bodies[0][0]] = self.new.pop(bodies[1][0])  # a pair may name its one function twice

    def report(self, only: Collection[str] | None) -> Report:
        functions: list[FunctionReport] = []
        layouts: dict[str, None] = {}
        for key in {**self.old, **self.new}:
            old, new = self.old.get(key), self.new.get(key)
            entry = old or self.new[key]
            if entry.name and (only is None or entry.name in only) and (found := self._compare(old, new)):
                line = entry.op.line if old or self.source.shared else None
                modules = self.before, self.after
                functions.append(replace(found, line=line, scope=entry.scope, modules=modules))
                if found.verdict != "unchanged" and any(op.name in _ON_LAYOUT for op in entry.op.walk()):
                    layouts[entry.target(self.target)[1]] = None
        if (only is None or "" in only) and _loose_ops(self.old) != _loose_ops(self.new):
            reason = "ops outside any function changed, and only functions are compared"
            functions.append(FunctionReport("", "unknown", reason, modules=(self.before, self.after)))
        notes = [
            f"the module's attribute {key} changed"
            for key in sorted({*self.before.attributes, *self.after.attributes})
            if self.before.attributes.get(key) != self.after.attributes.get(key)
        ]
        return Report(tuple(self._with_callees(functions)), target="; ".join(layouts), notes=tuple(notes))

    def _compare(self, old: Entry | None, new: Entry | None) -> FunctionReport | None:
        if old is None or new is None:
            return self._unmatched(old, new)
        (target, origin), name = old.target(self.target), old.name
        layout = target and target.layout_string, old.index_width
        other = new.target(self.target)[0]
        if old.has_body and layout != (other and other.layout_string, new.index_width):
            return FunctionReport(name, "unknown", "the two sides have different data layouts")
        if old.op.structure == new.op.structure:
            return FunctionReport(name, "unchanged") if old.has_body else None
        if not (old.has_body and new.has_body):
            return FunctionReport(name, "unknown", f"this {old.op.name} changed, and has no body to compare")
        if _signature(old.op) != _signature(new.op):
            return FunctionReport(name, "unknown", "its signature changed")
        if known_extents(old.op) != known_extents(new.op):
            return FunctionReport(name, "unknown", "the sizes that it is launched with changed")
        if old.index_width != 64:
            return FunctionReport(name, "unknown", f"cannot model an `index` of {old.index_width} bits")
        if target is None and any(op.name in _ON_LAYOUT for op in old.op.walk()):
            return FunctionReport(name, "unknown", origin)
        target = target or real_target(DEFAULT_TARGET)
        assert target is not None
        concurrent = self._runs_on_device(old)
        programs = (Program(entry.op, target, self.major, concurrent) for entry in (old, new))
        found = decide(next(programs), next(programs), self.source, self.timeout, self._fixed_arguments(old))
        if found.verdict == "proved" and (changed := _changed_attributes(old.op, new.op)):
            found = FunctionReport(
                name, "unknown", f"the bodies agree, but its attribute {changed[0]} changed"
            )
        notes = (
            *dropped_attributes(old.op, new.op, self.source.shared),
            *mistyped_pointers(new.op, self.source.shared),
            *partly_guarded(old.op),
        )
        return replace(found, notes=tuple(dict.fromkeys(notes)))

    def _unmatched(self, old: Entry | None, new: Entry | None) -> FunctionReport | None:
        if new is not None:
            declared = new.op.name in FUNCTIONS and not new.has_body
            return (
                None
                if declared
                else FunctionReport(new.name, "unknown", f"only AFTER has this {new.op.name}")
            )
        assert old is not None
        needed = any(old.name in entry.references for entry in self.new.values())
        if not needed and (old.is_private or (old.op.name in FUNCTIONS and not old.has_body)):
            return FunctionReport(old.name, "proved", "it was removed, and nothing can refer to it")
        return FunctionReport(old.name, "unknown", f"only BEFORE has this {old.op.name}")

    @cached_property
    def _launched(self) -> set[str]:
        kernels = (
            op
            for entry in self.old.values()
            for op in entry.op.walk()
            if op.name in ("gpu.launch", "gpu.func")
        )
        return reachable(references(inner for op in kernels for inner in op.walk()), self.old.values())

    def _runs_on_device(self, entry: Entry) -> bool:
        """LLVM makes a race undefined, so its functions can be taken alone. MLIR's own make no such rule."""
        if entry.op.name == "llvm.func":
            return False
        if (
            entry.op.name == "gpu.func"
            or entry.modules[-1].name == "gpu.module"
            or entry.name in self._launched
        ):
            return True
        names = {op.name for op in entry.op.walk()}
        return "gpu.launch" not in names and not names.isdisjoint(_DEVICE_OPS)

    def _fixed_arguments(self, entry: Entry) -> dict[str, int] | None:
        """A pass may fit a private function to its calls, so a counterexample must be one of them."""
        if any(_NARROWS.search(entry.op.attributes.get(key, "")) for key in ("arg_attrs", "res_attrs")):
            return None
        callers = (
            [each for each in self.old.values() if entry.name in each.references] if entry.is_private else []
        )
        for caller in callers:
            sources = {result: op for op in caller.op.walk() for result in op.results}
            for call in caller.op.walk():
                if call.name not in ("func.call", "llvm.call") or entry.name not in references([call]):
                    continue
                fixed = {}
                for index, (operand, type_) in enumerate(zip(call.operands, call.operand_types, strict=True)):
                    origin = sources.get(operand)
                    if re.fullmatch(r"i\d+|index", type_) and origin and origin.name.endswith(".constant"):
                        fixed[f"arg.{index}"] = origin.integer("value")
                    elif not type_.startswith(("memref", "!llvm.ptr")) and (
                        caller.is_private or operand not in caller.op.regions[0][0].arguments
                    ):
                        break
                else:
                    return fixed
        return None if callers else {}

    def _with_callees(self, functions: list[FunctionReport]) -> Iterator[FunctionReport]:
        """A proof takes calls and globals to be the same on both sides, so it stands only if they are."""
        doubted = {each.name: each for each in functions if each.verdict not in ("proved", "unchanged")}
        referring = {entry.name for entry in self.new.values() if entry.references} if doubted else set()
        for function in functions:
            at_risk = function.name in referring and function.verdict == "proved"
            used = reachable([function.name], self.new.values()) - {function.name} if at_risk else set()
            if culprits := sorted(used & doubted.keys()):
                other = doubted[culprits[0]]
                reason = f"the bodies agree, but it uses {other.title}, whose verdict is {other.verdict}"
                function = replace(function, verdict="unknown", reason=reason, assumptions=())
            yield function


def _loose_ops(side: Mapping[tuple[object, ...], Entry]) -> list[object]:
    """The ops that have no name, module by module, since they pass values to each other."""
    loose: dict[tuple[Op, tuple[str, ...]], list[Op]] = defaultdict(list)
    for entry in side.values():
        if not entry.name:
            loose[entry.modules[-1], entry.scope].append(entry.op)
    found: list[object] = []
    for (module, scope), ops in loose.items():
        block = replace(module.regions[0][0], ops=tuple(ops))
        found.append((scope, replace(module, regions=((block,),), attributes={}).structure))
    return found


def _signature(function: Op) -> tuple[tuple[str, ...], tuple[str, ...], bool]:
    """The types of the arguments and results, whichever dialect spells them, and whether it is variadic."""
    text = function.attributes["function_type"]
    if function.name == "llvm.func":
        results = [type_ for type_ in split(inside(text), " ")[:1] if type_ != "void"]
    else:
        last = split(text, " ")[-1]
        results = [
            type_.removeprefix("!llvm.") for type_ in (split(last[1:-1]) if last[0] == "(" else [last])
        ]
    return function.regions[0][0].argument_types, tuple(results), text.endswith("...)>")


def _changed_attributes(old: Op, new: Op) -> list[str]:
    """Between two dialects, only what the user wrote can be compared."""
    keys = {*old.attributes, *new.attributes} - {"sym_name", "function_type"}
    if old.name != new.name:
        keys -= (old.properties | new.properties) - {"arg_attrs", "res_attrs"}
    return sorted(key for key in keys if old.attributes.get(key) != new.attributes.get(key))
