"""Compares two modules, function by function. No process is started here."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

from gpumemlab.errors import InputError
from gpumemlab.ir import Op, parse_module
from gpumemlab.models.targets import LAYOUT_STRINGS, TARGETS, LlvmTarget
from gpumemlab.verifier.decide import decide, guarded
from gpumemlab.verifier.interfaces import (
    changed_function_attributes,
    changed_surroundings,
    declares_the_same,
    is_c_wrapper,
    is_covered,
)
from gpumemlab.verifier.notes import dropped_attributes, mistyped_pointers, partly_guarded
from gpumemlab.verifier.prove.handover import Handovers
from gpumemlab.verifier.refute.plain import try_plain_inputs
from gpumemlab.verifier.report import Cause, FunctionReport, Report, worst
from gpumemlab.verifier.semantics.assumptions import Assumption, in_words
from gpumemlab.verifier.semantics.concurrency import concurrent_functions
from gpumemlab.verifier.semantics.conventions import Convention, convention_between, pointers_to_free
from gpumemlab.verifier.semantics.grid import known_extents
from gpumemlab.verifier.semantics.launches import followed_kernels, hosts_answer_for, hosts_of
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.symbol_table import (
    DEFAULT_TARGET,
    FUNCTIONS,
    Entry,
    Key,
    Signature,
    SymbolTable,
)
from gpumemlab.verifier.smt.clock import Clock, OutOfTime
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.source import Source

SOLVER_SECONDS = 20.0
"""For each function."""

_SECOND_LOOK = 0.1  # of the time, for a second look at a kernel by itself, or at a caller with its callees
_AGREE = ("bounded", "proved", "unchanged")
_ON_LAYOUT = ("llvm.alloca", "llvm.getelementptr", "llvm.load", "llvm.store")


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
    no_alias: bool = False,
    originals: Mapping[Key, Signature] | None = None,
) -> Report:
    """Compare two modules that mlir-opt has printed in generic form. `major` is its version.

    For a step of a pipeline, `originals` has the signatures that `no_alias` was said of.
    """
    old, new = (parse_module(side) if isinstance(side, str) else side for side in (before, after))
    return _Modules(old, new, real_target(target), major, timeout, source, no_alias, originals or {}).report(
        only
    )


@dataclass
class _Modules:
    before: Op
    after: Op
    target: LlvmTarget | None
    major: int | None
    timeout: float
    source: Source
    no_alias: bool
    originals: Mapping[Key, Signature]

    def __post_init__(self) -> None:
        self.symbols = SymbolTable(self.before), SymbolTable(self.after)
        self.old, self.new = (dict(side.entries) for side in self.symbols)
        self.handovers = Handovers()
        self._reports: dict[Key, FunctionReport | None] = {}
        bodies = [[key for key, entry in side.items() if entry.has_body] for side in (self.old, self.new)]
        if not self.source.shared and list(map(len, bodies)) == [1, 1] and bodies[0][0] not in self.new:
            self.new[bodies[0][0]] = self.new.pop(bodies[1][0])  # a pair may name its one function twice

    def report(self, only: Collection[str] | None) -> Report:
        functions: list[FunctionReport] = []
        layouts: dict[str, None] = {}
        for key in {**self.old, **self.new}:
            old = self.old.get(key)
            entry = old or self.new[key]
            wanted = entry.name and (only is None or entry.name in only)
            if wanted and (found := self._report_on(key)):
                line = entry.op.line if old or self.source.shared else None
                modules = self.before, self.after
                functions.append(replace(found, line=line, scope=entry.scope, modules=modules))
                if found.verdict != "unchanged" and any(op.name in _ON_LAYOUT for op in entry.op.walk()):
                    layouts[entry.target(self.target)[1]] = None
        if (only is None or "" in only) and _loose_ops(self.old) != _loose_ops(self.new):
            reason = "ops outside any function changed, and only functions are compared"
            loose = FunctionReport.unknown("", Cause.INTERFACE, reason)
            functions.append(replace(loose, modules=(self.before, self.after)))
        notes = [
            f"the module's attribute {key} changed"
            for key in sorted({*self.before.attributes, *self.after.attributes} - {"gpu.container_module"})
            if self.before.attributes.get(key) != self.after.attributes.get(key)
        ]
        notes += (
            f"the wrapper @{entry.name} is new and nothing in the file calls it, so it was not checked"
            for key, entry in self.new.items()
            if key not in self.old and is_c_wrapper(entry, *self.symbols)
        )
        return Report(tuple(self._with_callees(functions)), target="; ".join(layouts), notes=tuple(notes))

    def _report_on(self, key: Key) -> FunctionReport | None:
        if key not in self._reports:
            self._reports[key] = None  # a kernel may name its own host
            old, new = self.old.get(key), self.new.get(key)
            self._reports[key] = guarded((old or self.new[key]).name, partial(self._compare, old, new))
        return self._reports[key]

    def _compare(self, old: Entry | None, new: Entry | None) -> FunctionReport | None:
        if old is None or new is None:
            return self._unmatched(old, new)
        name = old.name
        if old.has_body and self._layout(old) != self._layout(new):
            return FunctionReport.unknown(name, Cause.INTERFACE, "the two sides have different data layouts")
        if self._all_that_runs(0, old) == self._all_that_runs(1, new):
            found = FunctionReport(name, "unchanged") if old.has_body else None
        elif not (old.has_body or new.has_body) and declares_the_same(old, new, self._target_of(old)):
            found = FunctionReport(name, "proved", "it declares the same")
        else:
            found = self._obstacle(old, new) or self._decide(old, new)
        if found and found.verdict in _AGREE and (change := changed_surroundings(old, new)):
            return FunctionReport.unknown(name, Cause.INTERFACE, change)
        return found

    def _all_that_runs(self, side: int, entry: Entry) -> list[object]:
        kernels = followed_kernels(self.symbols[side], entry).values()
        return [each.op.structure for each in (entry, *kernels)]

    def _target_of(self, entry: Entry) -> LlvmTarget:
        target = entry.target(self.target)[0] or real_target(DEFAULT_TARGET)
        assert target is not None
        return target

    def _layout(self, entry: Entry) -> tuple[str | None, int]:
        target = entry.target(self.target)[0]
        return target.layout_string if target else None, entry.index_width

    def _obstacle(self, old: Entry, new: Entry) -> FunctionReport | None:
        """What keeps the bodies from being compared at all."""
        target, origin = old.target(self.target)
        if not (old.has_body and new.has_body):
            cause, reason = Cause.INTERFACE, f"this {old.op.name} changed, and has no body to compare"
        elif not convention_between(old.signature, new.signature):
            cause, reason = Cause.INTERFACE, "its signature changed"
        elif known_extents(old.op) != known_extents(new.op):
            cause, reason = Cause.INTERFACE, "the sizes that it is launched with changed"
        elif old.index_width != 64:
            cause, reason = Cause.UNMODELLED, f"cannot model an `index` of {old.index_width} bits"
        elif target and re.search(r"\bp\d*:(\d+):\d+:\d+:(?!\1\b)", target.layout_string):
            cause, reason = Cause.UNMODELLED, "cannot model pointers that are indexed with fewer bits"
        elif target is None and any(op.name in _ON_LAYOUT for op in old.op.walk()):
            cause, reason = Cause.UNMODELLED, origin
        else:
            return None
        return FunctionReport.unknown(old.name, cause, reason)

    def _programs(self, old: Entry, new: Entry) -> tuple[Program, Program]:
        target, concurrent = self._target_of(old), old in self._concurrent
        to_free = pointers_to_free(
            self.originals.get(self.symbols[0].keys[old], old.signature), old.signature
        )
        before, after = (
            Program(
                entry,
                symbols,
                target,
                self.major,
                concurrent,
                no_alias=self.no_alias,
                to_free=to_free,
                counterpart=other,
            )
            for entry, symbols, other in zip((old, new), self.symbols, self.symbols[::-1], strict=True)
        )
        same_results = len(old.signature.results) == len(new.signature.results)
        if same_results and convention_between(old.signature, new.signature) is Convention.SAME:
            return before, after
        return before, replace(after, stands_for=old)

    def _decide(self, old: Entry, new: Entry) -> FunctionReport:
        convention = convention_between(old.signature, new.signature) or Convention.SAME
        hosts = self._hosts_reports(old, new) if hosts_answer_for(self.symbols[1], new) else []
        settled = hosts and all(host.verdict != "unknown" for host in hosts)
        seconds = self.timeout * (_SECOND_LOOK if settled else 1)
        found = decide(*self._programs(old, new), self.source, seconds, self.handovers)
        if settled and all(host.verdict in ("proved", "bounded") for host in hosts):
            found = _better(found, _as_launched(old.name, hosts))
        if found.verdict in _AGREE and (changed := changed_function_attributes(old, new, convention)):
            reason = f"the bodies agree, but its attribute {changed[0]} changed"
            found = FunctionReport.unknown(old.name, Cause.INTERFACE, reason)
        notes = (
            *dropped_attributes(old.op, new.op, self.source.shared),
            *mistyped_pointers(new.op, self.source.shared),
            *partly_guarded(old.op),
        )
        return replace(found, notes=tuple(dict.fromkeys(notes)))

    def _hosts_reports(self, old: Entry, new: Entry) -> list[FunctionReport]:
        """On the functions that launch a kernel, if they are the same on both sides and its only users."""
        ours, theirs = (
            [symbols.keys[host] for host in hosts_of(symbols, kernel)]
            for symbols, kernel in zip(self.symbols, (old, new), strict=True)
        )
        reports = [found for key in ours if set(ours) == set(theirs) and (found := self._report_on(key))]
        return reports if len(reports) == len(ours) else []

    def _unmatched(self, old: Entry | None, new: Entry | None) -> FunctionReport | None:
        if new is not None:
            return (
                None
                if is_covered(new, *self.symbols, self._target_of(new))
                else FunctionReport.unknown(new.name, Cause.INTERFACE, f"only AFTER has this {new.op.name}")
            )
        assert old is not None
        needed = self.symbols[1].users(old) or old.name in self.symbols[1].named_elsewhere
        if not needed and (old.is_private or (old.op.name in FUNCTIONS and not old.has_body)):
            return FunctionReport(old.name, "proved", "it was removed, and nothing can refer to it")
        return FunctionReport.unknown(old.name, Cause.INTERFACE, f"only BEFORE has this {old.op.name}")

    @cached_property
    def _concurrent(self) -> set[Entry]:
        return concurrent_functions(self.symbols[0])

    def _is_followed(self, function: FunctionReport) -> bool:
        """Whether it is a kernel whose hosts' verdicts come from running its very body."""
        sides = [side.get((*function.scope, function.name, 1)) for side in (self.old, self.new)]
        followed = (
            entry and hosts_answer_for(symbols, entry)
            for symbols, entry in zip(self.symbols, sides, strict=True)
        )
        return function.cause is not Cause.INTERFACE and all(followed)

    def _with_callees(self, functions: list[FunctionReport]) -> Iterator[FunctionReport]:
        """A proof takes calls and globals to be the same on both sides, so it stands only if they are."""
        doubted = {
            each.name: each
            for each in functions
            if each.verdict not in ("proved", "unchanged") and not self._is_followed(each)
        }
        referring = {entry.name for entry in self.new.values() if entry.references} if doubted else set()
        for function in functions:
            at_risk = function.name in referring and function.verdict in _AGREE
            used = self.symbols[1].reachable([function.name]) - {function.name} if at_risk else set()
            culprits = [doubted[name] for name in sorted(used & doubted.keys())]
            undecided = any(each.cause not in (None, Cause.INTERFACE) for each in culprits)
            if undecided and (found := guarded(function.name, partial(self._run_with_callees, function))):
                function = replace(found, line=function.line, scope=function.scope, modules=function.modules)
            elif culprits and function.verdict != "unchanged":
                other = culprits[0]
                reason = f"the bodies agree, but it uses {other.title}, whose verdict is {other.verdict}"
                function = replace(
                    function, verdict="unknown", reason=reason, assumptions=(), cause=Cause.DEPENDENCY
                )
            yield function

    def _run_with_callees(self, caller: FunctionReport) -> FunctionReport | None:
        """A callee's fault may show only beside what its caller does. A private caller may never run."""
        old, new = (side.get((*caller.scope, caller.name, 1)) for side in (self.old, self.new))
        if not (old and new) or old.is_private or self._obstacle(old, new):
            return None
        example, clock = None, Clock(self.timeout * _SECOND_LOOK)
        with suppress(OutOfTime, Unsupported, InputError), clock.enforced():
            example = try_plain_inputs(*self._programs(old, new), self.source, clock, None)
        return FunctionReport(caller.name, "refuted", counterexample=example) if example else None


def _as_launched(name: str, hosts: Sequence[FunctionReport]) -> FunctionReport:
    """A kernel's verdict if it runs only as the file launches it."""
    (only,) = in_words({(Assumption.ONLY_LAUNCHES, f"@{host.name}") for host in hosts})
    assumptions = dict.fromkeys([*(each for host in hosts for each in host.assumptions), only])
    shapes = tuple(shape for host in hosts for shape in host.shapes)
    verdict = worst(host.verdict for host in hosts)
    return FunctionReport(name, verdict, assumptions=tuple(assumptions), shapes=shapes)


def _better(alone: FunctionReport, launched: FunctionReport) -> FunctionReport:
    """A counterexample stands, since others may launch the kernel too."""
    gains = alone.verdict == "unknown" or (alone.verdict, launched.verdict) == ("bounded", "proved")
    return launched if gains else alone


def _loose_ops(side: Mapping[Key, Entry]) -> list[object]:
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
