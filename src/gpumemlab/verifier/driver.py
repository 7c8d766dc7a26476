"""`verify`: from the user's text to a report."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from os import PathLike
from typing import get_args

from gpumemlab import tools
from gpumemlab.errors import InputError, ToolFailed, ToolMissing
from gpumemlab.ir import Op, parse_module
from gpumemlab.ir.printer import print_op
from gpumemlab.ir.reader import NotGenericForm
from gpumemlab.ir.text import inside, split
from gpumemlab.models.targets import LlvmTarget
from gpumemlab.tools.runner import install_command
from gpumemlab.verifier.compiler import Compiler, Outcome, excerpt, pass_list
from gpumemlab.verifier.notes import layout_entries
from gpumemlab.verifier.pairing import SOLVER_SECONDS, compare, real_target
from gpumemlab.verifier.report import FunctionReport, Report, Verdict
from gpumemlab.verifier.semantics.symbol_table import Key, Signature, entries
from gpumemlab.verifier.source import File, Source
from gpumemlab.verifier.steps import GLANCE, SETTLED, References, Step, needs_steps, step_by_step

Text = str | PathLike[str] | File
MAX_SECONDS = 24 * 3600
MOST_CURES = 5  # each costs a run of the compiler
CALLS_APART = "it never passes arguments that overlap to these"


def verify(
    before: Text,
    after: Text | None = None,
    *,
    passes: str | Sequence[str] | None = None,
    mlir: tools.Version | Sequence[tools.Version] = None,
    target: str | LlvmTarget | None = None,
    timeout: float = SOLVER_SECONDS,
    no_alias: bool = False,
) -> Report:
    """Check what `passes` make of some MLIR, or check a pair.

    `mlir` is a major version, a path, "all" or a list; by default the newest that is installed.
    `timeout` is the solver's time for each function, in seconds.
    With `no_alias`, it is assumed that no argument overlaps another, or a global.
    """
    if (after is None) == (passes is None):
        raise InputError("give either the passes to run or a second version to compare with, but not both")
    check_timeout(timeout)
    old = File.of(before, "input" if after is None else "before")
    new = None if after is None else File.of(after, "after")
    names, layout = () if passes is None else pass_list(passes), real_target(target)

    def with_version(version: tools.Version) -> Report:
        job = Job(old, new, names, Compiler(version), layout, timeout, no_alias)
        try:
            return job.report()
        except ToolFailed as failure:  # it could not even print the input back
            return job.failure(str(failure))

    if mlir == "all":
        mlir = [tool.path for tool in reversed(tools.installed("mlir-opt"))]
        if not mlir:
            raise ToolMissing(f"no mlir-opt is installed. To get one: {install_command('mlir-opt')}")
    if isinstance(mlir, str) or not isinstance(mlir, Sequence):
        return with_version(mlir)
    outcomes: dict[str, Report | str] = {}
    for version in mlir:
        tool = tools.find("mlir-opt", version)
        label = f"MLIR {tool.major if tool else version}"
        label = f"MLIR {tool.version}" if tool and label in outcomes else label
        try:
            outcomes[label] = with_version(version)
        except InputError as error:  # a version may lack the pass, or the syntax
            outcomes[label] = str(error)
    return _across_versions(outcomes)


def check_timeout(timeout: float) -> None:
    if not (isinstance(timeout, Real) and 0 < float(timeout) <= MAX_SECONDS):
        raise InputError(f"the timeout must be above 0 and at most {MAX_SECONDS} seconds")


def _across_versions(outcomes: dict[str, Report | str]) -> Report:
    """Each function as the version that does worst leaves it."""
    reports = {label: each for label, each in outcomes.items() if isinstance(each, Report)}
    if not reports:
        raise InputError(str([*outcomes.values(), "no version is named"][len(outcomes) - 1]))
    order = get_args(Verdict).index
    functions: dict[object, FunctionReport] = {}
    for label, report in reports.items():
        for each in report.functions:
            kept = functions.setdefault((each.title, each.line), each)
            if order(each.verdict) <= order(kept.verdict):
                shown = (f"this is the outcome with {label}",) if each.verdict != "unchanged" else ()
                functions[each.title, each.line] = replace(each, notes=(*each.notes, *shown))
    skipped = (
        f"{label}: {each.splitlines()[0]}" for label, each in outcomes.items() if isinstance(each, str)
    )
    worst = min(reversed(reports.values()), key=lambda report: order(report.verdict))
    provenance = "; ".join(report.provenance for report in reports.values())
    notes = (*worst.notes, *skipped)
    return replace(
        worst, functions=tuple(functions.values()), versions=outcomes, provenance=provenance, notes=notes
    )


@dataclass
class Job:
    """One file, or one pair, with one compiler."""

    before: File
    after: File | None
    passes: tuple[str, ...]
    compiler: Compiler
    target: LlvmTarget | None
    timeout: float
    no_alias: bool

    @cached_property
    def source(self) -> Source:
        return Source(self.before.text.split("\n"), shared=self.after is None)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        modules = self.compiler.read(self.before)
        if self.after:
            return list(self._pair(modules, self.after))
        return self.compiler.transform(self.passes, self.before, modules)

    def report(self, only: Collection[str] | None = None) -> Report:
        """`only` names the symbols to compare, and must hold all that they refer to."""
        parts = [self._followed(outcome, only) for outcome in self.outcomes]
        functions = [
            function
            for part in parts
            for function in (_with_calls_apart(part.functions) if self.no_alias else part.functions)
        ]
        if not functions and only is None:
            raise InputError(f"{self.before.name} has no function with a body, so there is nothing to verify")
        if self.passes:
            functions = self._with_cures(functions)
        assert self.compiler.last is not None
        return Report(
            tuple(replace(each, mlir=self.compiler.version) for each in functions),
            self.passes,
            "; ".join(dict.fromkeys(part.target for part in parts if part.target)),
            tuple(dict.fromkeys(note for part in parts for note in part.notes)),
            self.before.text,
            self.compiler.last.label,
            self.compiler.last.version,
            after=lambda: self.after.text if self.after else self.compiler.listing(self.passes, self.before),
            pipeline=self.compiler.pipeline(self.passes),
            no_alias=self.no_alias,
        )

    def failure(self, message: str) -> Report:
        last, failed = self.compiler.last, FunctionReport("", "compiler-failed", message)
        label, version = (last.label, last.version) if last else ("", "")
        return Report((failed,), self.passes, source=self.before.text, provenance=label, version=version)

    def _pair(self, befores: Sequence[Op], after: File) -> Iterator[Outcome]:
        modules = self.compiler.read(after)
        if len(modules) != len(befores):
            counts = f"{self.before.name} has {len(befores)} and {after.name} has {len(modules)}"
            raise InputError(f"the two sides need the same number of `// -----` sections, but {counts}")
        for number, (old, new) in enumerate(zip(befores, modules, strict=True)):
            yield Outcome(number, _with_resources(old, self.before), _with_resources(new, after))

    def _judge(
        self,
        outcome: Outcome,
        only: Collection[str] | None = None,
        share: float = 1,
        originals: Mapping[Key, Signature] | None = None,
    ) -> Report:
        if outcome.only is not None:
            only = [name for name in outcome.only if only is None or name in only]
        if outcome.after is not None:
            return compare(
                outcome.before,
                outcome.after,
                target=self.target,
                major=self.compiler.major,
                timeout=self.timeout * share,
                source=self.source,
                only=only,
                no_alias=self.no_alias,
                originals=originals,
            )
        failure = FunctionReport("", "compiler-failed", outcome.failure, modules=(outcome.before, None))
        failed = [
            replace(failure, name=entry.name, line=entry.op.line, scope=entry.scope)
            for entry in entries(outcome.before).values()
            if entry.has_body and (only is None or entry.name in only)
        ]
        return Report(tuple(failed or [failure] * (only is None or "" in only)))

    def _followed(self, outcome: Outcome, only: Collection[str] | None) -> Report:
        """The verdicts on an outcome, with the help of single passes if there are several."""
        passes = [single for each in self.passes for single in _flattened(each)]
        whole = self._judge(outcome, only, GLANCE if len(passes) > 1 else 1)
        if len(passes) < 2 or not any(outcome.after is None or needs_steps(each) for each in whole.functions):
            return whole
        stages = self.compiler.stages(passes, self.before, outcome)
        if outcome.after is None:
            blamed = _first_to_fail(passes, stages)
            return replace(
                whole, functions=tuple(replace(each, first_bad_pass=blamed) for each in whole.functions)
            )
        layouts, steps = [whole.target], _steps(passes, outcome.before, stages, outcome.after)
        originals = _first_signatures(steps) if self.no_alias else None

        def judge(step: Step, names: Collection[str], share: float) -> Sequence[FunctionReport]:
            found = self._judge(Outcome(outcome.section, step.before, step.after), names, share, originals)
            layouts.append(found.target)
            return found.functions

        functions = tuple(
            step_by_step(whole.functions, Step("", outcome.before, outcome.after), steps, judge)
        )
        return replace(whole, functions=functions, target="; ".join(dict.fromkeys(filter(None, layouts))))

    def _with_cures(self, functions: list[FunctionReport]) -> list[FunctionReport]:
        # What a single step was refuted on is not the user's text, and has been through passes already.
        starts = {id(outcome.before) for outcome in self.outcomes}
        refuted = [
            index
            for index, each in enumerate(functions)
            if each.counterexample and each.modules and id(each.modules[0]) in starts
        ]
        for index in refuted[:MOST_CURES]:
            if note := self._cure(functions[index]):
                functions[index] = replace(functions[index], notes=(*functions[index].notes, note))
        return functions

    def _cure(self, function: FunctionReport) -> str | None:
        """If the passes only lacked the target's alignments, say so, but only after trying it."""
        assert function.modules and function.counterexample and function.counterexample.runs
        program, module = (
            function.counterexample.runs[0].program,
            excerpt(function.modules[0], [function.name]),
        )
        if not (needed := layout_entries(program.function, program.target)):
            return None
        spec = f"#dlti.dl_spec<{', '.join(needed.values())}>"
        module = replace(module, attributes={**module.attributes, "dlti.dl_spec": spec})
        output = self.compiler.apply(self.passes, print_op(module, locations=True))
        after = None
        with suppress(NotGenericForm):
            after = None if output.failure else parse_module(output.stdout)
        if self._judge(Outcome(0, module, after, only=(function.name,))).verdict not in SETTLED:
            return None
        cause = f"the passes did not know the alignments of {program.target.name}"
        return f"layout mismatch: {cause}. This cures it: module attributes {{dlti.dl_spec = {spec}}}"


def _with_calls_apart(functions: Sequence[FunctionReport]) -> Iterator[FunctionReport]:
    """A callee was compared on arguments that are apart, and nothing checks that its callers pass such."""
    agreeing = [each for each in functions if each.verdict in ("proved", "bounded") and each.assumptions]
    references = References({module for each in agreeing for module in each.modules or () if module})
    names = {each.name for each in agreeing}
    for each in functions:
        callees = references.below([each.name]) & names - {each.name}
        if callees and each.assumptions:
            listed = ", ".join(f"@{name}" for name in sorted(callees))
            each = replace(each, assumptions=(*each.assumptions, f"{CALLS_APART}: {listed}"))
        yield each


def _first_to_fail(passes: Sequence[str], stages: Iterator[Op | None]) -> str | None:
    with suppress(ToolMissing):  # a recording may cover the whole and not its stages
        return next((name for name, stage in zip(passes, stages, strict=False) if not stage), passes[-1])
    return None


def _steps(passes: Sequence[str], first: Op, stages: Iterator[Op | None], last: Op) -> list[Step]:
    """Those that change the module. Where a stage cannot be had, the passes on either side are one step."""
    known: list[Op | None] = []
    with suppress(ToolMissing):
        known += stages
    known += [None] * (len(passes) - 1 - len(known))
    steps, names = [], []
    for name, stage in zip(passes, [*known, last], strict=True):
        names.append(name)
        if stage:
            if stage.structure != first.structure:
                steps.append(Step(",".join(names), first, stage))
            first, names = stage, []
    return steps


def _first_signatures(steps: Sequence[Step]) -> dict[Key, Signature]:
    found = (pair for step in reversed(steps) for pair in entries(step.before).items())
    return {key: entry.signature for key, entry in found if entry.has_body}


def _flattened(element: str) -> list[str]:
    """`func.func(a,b)` as `func.func(a)` and `func.func(b)`."""
    anchor, nested, _ = element.partition("(")
    if not nested or "{" in anchor:
        return [element]
    return [f"{anchor}({single})" for inner in split(inside(element)) for single in _flattened(inner)]


def _with_resources(module: Op, file: File) -> Op:
    """The generic form names a resource without its bytes, so make the name tell them."""
    _, found, resources = file.text.partition("{-#")
    if not found:
        return module
    digest = hashlib.sha256(resources.encode()).hexdigest()
    return parse_module(
        print_op(module, locations=True).replace("dense_resource<", f"dense_resource<r{digest}")
    )
