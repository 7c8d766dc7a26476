"""Follows a pipeline one pass at a time: to find the pass at fault, or to prove the whole from its steps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gpumemlab.ir import Op
from gpumemlab.ir.text import split
from gpumemlab.verifier.report import Cause, FunctionReport
from gpumemlab.verifier.semantics.symbol_table import entries

SETTLED = ("proved", "unchanged")
GLANCE = 0.1  # the share of the time for the first look at a whole pipeline
HASTE = 0.25  # the share of the time for a step that can no longer lead to a proof


@dataclass(frozen=True)
class Step:
    passes: str  # one, unless what lies between several could not be had
    before: Op
    after: Op


Judge = Callable[[Step, Collection[str], float], Sequence[FunctionReport]]
"""Compares the named symbols across a step, in this share of the usual time."""


class References:
    """Which symbol refers to which, by name, in any of some modules."""

    def __init__(self, modules: Iterable[Op]) -> None:
        self._uses: dict[str, set[str]] = defaultdict(set)
        self._users: dict[str, set[str]] = defaultdict(set)
        for entry in (entry for module in modules for entry in entries(module).values()):
            self._uses[entry.name] |= entry.references
            for name in entry.references:
                self._users[name].add(entry.name)

    def below(self, names: Iterable[str]) -> set[str]:
        return _closure(names, self._uses)

    def above(self, names: Iterable[str]) -> set[str]:
        return _closure(names, self._users)

    def around(self, names: Iterable[str]) -> set[str]:
        """All that a verdict on these can rest on: what they use, and what decides their arguments."""
        return self.below(self.above(names))


def _closure(names: Iterable[str], edges: Mapping[str, set[str]]) -> set[str]:
    found, pending = set(), list(names)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += edges.get(name, ())
    return found


def needs_steps(function: FunctionReport) -> bool:
    hopeless = not function.name or function.cause is Cause.NEVER_DEFINED
    return function.verdict in ("refuted", "unknown", "bounded") and not hopeless


def step_by_step(
    functions: Sequence[FunctionReport], whole: Step, steps: Sequence[Step], judge: Judge
) -> list[FunctionReport]:
    """Settle what a glance at a whole pipeline left open. `steps` are the parts that change the module.

    Steps are mostly quick and the whole is often hopeless, so the whole gets its full time last.
    """
    references = References(module for step in (whole, *steps) for module in (step.before, step.after))
    chains = {
        index: _Chain(each, references.below([each.name]), references.around([each.name]))
        for index, each in enumerate(functions)
        if needs_steps(each)
    }
    for step in steps if len(steps) > 1 else ():
        going = [chain for chain in chains.values() if not chain.fault]
        hopeful = {name for chain in going if not chain.stuck for name in chain.around}
        others = {name for chain in going for name in chain.used} - hopeful
        asked = ((hopeful, 1.0), (others, HASTE))
        found = _by_name(each for names, share in asked if names for each in judge(step, names, share))
        for chain in going:
            chain.add(step, found)
    unproved = [chain for chain in chains.values() if chain.result().verdict != "proved"]
    names = {name for chain in unproved for name in chain.used}
    found = _by_name(judge(whole, names, 1.0) if names else ())
    for chain in unproved:
        chain.reconsider(found.get(chain.whole.name, []))
        if len(steps) == 1:  # which is the whole
            chain.add(steps[0], found)
    results = [chains[index].result() if index in chains else each for index, each in enumerate(functions)]
    outlined = {each.title: each for chain in chains.values() if (each := chain.outlined_fault())}
    return [*results, *outlined.values()]


def _by_name(reports: Iterable[FunctionReport]) -> dict[str, list[FunctionReport]]:
    found = defaultdict(list)
    for each in reports:
        found[each.name].append(each)
    return found


@dataclass
class _Chain:
    """What the steps do to one function, and to all that its verdict rests on."""

    whole: FunctionReport
    used: set[str]  # itself included, and what is outlined from it on the way
    around: set[str]
    links: list[tuple[Step, FunctionReport]] = field(default_factory=list)  # all that are not `unchanged`

    def add(self, step: Step, found: Mapping[str, list[FunctionReport]]) -> None:
        names = sorted(self.around, key=lambda name: (name != self.whole.name, name not in self.used, name))
        reports = [each for name in names for each in found.get(name, ()) if each.verdict != "unchanged"]
        if any(each.title == self.whole.title and each.verdict in ("proved", "bounded") for each in reports):
            reports = [each for each in reports if not self._is_covered(each)]
        # The cause of a doubt comes before the functions that only inherit it.
        self.links += ((step, each) for each in sorted(reports, key=lambda it: it.cause is Cause.DEPENDENCY))

    def _is_covered(self, report: FunctionReport) -> bool:
        """A host that agrees in spite of a doubt about its outlined kernel has run that kernel's body."""
        is_outlined = report.name != self.whole.name and self._is_own(report)
        return is_outlined and report.verdict in ("unknown", "bounded")

    def reconsider(self, namesakes: Sequence[FunctionReport]) -> None:
        """Take the verdict that the whole got in its full time, unless the glance saw more."""
        glance = self.whole
        same = [each for each in namesakes if (each.scope, each.line) == (glance.scope, glance.line)]
        lesser = {"refuted": ("unknown", "bounded", *SETTLED), "bounded": ("unknown",)}.get(
            glance.verdict, ()
        )
        if len(same) == 1 and same[0].verdict not in lesser:
            self.whole = same[0]

    @property
    def doubts(self) -> list[tuple[Step, FunctionReport]]:
        return [(step, each) for step, each in self.links if each.verdict not in SETTLED]

    @property
    def stuck(self) -> bool:
        return self.whole.verdict != "refuted" and bool(self.doubts) and not self.shapes

    @property
    def fault(self) -> tuple[Step, FunctionReport] | None:
        return next((link for link in self.links if link[1].counterexample and self._is_own(link[1])), None)

    def _is_own(self, report: FunctionReport) -> bool:
        """It answers for what appeared on the way. A callee that was there from the start has a report."""
        assert self.whole.modules
        if report.title == self.whole.title:
            return True
        return report.name in self.used and not _signatures(self.whole.modules[0], report)

    @property
    def shapes(self) -> tuple[str, ...]:
        """Those that all steps share. They mean the same only while the arguments stay the same."""
        assert self.whole.modules
        if not self.doubts or any(each.verdict != "bounded" for _, each in self.doubts):
            return ()
        signature = _signatures(self.whole.modules[0], self.whole)
        if len(signature) != 1 or any(
            each.title != self.whole.title or _signatures(step.before, each) != signature
            for step, each in self.doubts
        ):
            return ()
        first, *rest = (each.shapes for _, each in self.doubts)
        return tuple(shape for shape in first if all(shape in other for other in rest))

    def result(self) -> FunctionReport:
        whole, doubts = self.whole, self.doubts
        if whole.verdict in SETTLED:
            return whole
        if whole.verdict == "refuted":
            own = [step.passes for step, each in doubts if each.name in self.used]
            blamed = self.fault[0].passes if self.fault else own[0] if len(set(own)) == 1 else None
            return replace(whole, first_bad_pass=blamed) if blamed else self._noted()
        if self.fault and self.fault[1].title == whole.title:
            return replace(self._blamed(*self.fault), line=whole.line)
        if not self.links or (doubts and not (self.shapes and whole.verdict == "unknown")):
            return self._noted()
        count = len({id(step) for step, _ in self.links})
        note = (
            f"{'checked' if doubts else 'proved'} step by step ({count} of the passes changed it), "
            "so the assumptions are made of each step"
        )
        return replace(
            whole,
            verdict="bounded" if doubts else "proved",
            reason="",
            cause=None,
            shapes=self.shapes,
            assumptions=merged(text for _, each in self.links for text in each.assumptions),
            notes=(note, *whole.notes),
        )

    def outlined_fault(self) -> FunctionReport | None:
        """It has a report of its own, since the function may never launch it with that input."""
        if self.fault and self.result().verdict in ("unknown", "bounded"):
            return self._blamed(*self.fault)
        return None

    def _blamed(self, step: Step, found: FunctionReport) -> FunctionReport:
        note = (
            f"the whole pipeline is {self.whole.verdict}, so BEFORE and AFTER here are {found.title} "
            f"as it enters and leaves {step.passes}"
        )
        return replace(found, first_bad_pass=step.passes, notes=(note, *found.notes))

    def _noted(self) -> FunctionReport:
        if not self.doubts:
            return self.whole
        step, doubt = self.doubts[0]
        note = f"the first step that is not proved is {step.passes}, where {doubt.title} is {doubt.verdict}"
        note += f": {doubt.reason}" * (doubt.reason not in ("", self.whole.reason))
        return replace(self.whole, notes=(note, *self.whole.notes))


def _signatures(module: Op, function: FunctionReport) -> list[str | None]:
    same = (
        each
        for each in entries(module).values()
        if (each.scope, each.name) == (function.scope, function.name)
    )
    return [each.op.attributes.get("function_type") for each in same]


def merged(assumptions: Iterable[str]) -> tuple[str, ...]:
    """Each once. Those that differ only in the list after their colon become one."""
    lists: dict[str, set[str]] = defaultdict(set)
    for text in assumptions:
        head, _, listed = text.partition(": ")
        lists[head].update(split(listed))
    return tuple(head + f": {', '.join(sorted(items))}" * bool(items) for head, items in lists.items())
