"""What a worker does with one case: verify it, or only what two builds make differently of it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from gpumemlab.errors import GpumemlabError, InputError, ToolFailed
from gpumemlab.models.targets import LlvmTarget
from gpumemlab.verifier import wording
from gpumemlab.verifier.compiler import Compiler
from gpumemlab.verifier.driver import Job
from gpumemlab.verifier.lit.cases import EXPECTS_ERROR, Case
from gpumemlab.verifier.lit.results import Checked, Compared, Judged, Skipped
from gpumemlab.verifier.report import Report
from gpumemlab.verifier.semantics.symbol_table import entries
from gpumemlab.verifier.steps import References

Key = tuple[int, str, int]  # the line and the title, and how many before it had the same
Verdicts = dict[Key, Judged]


@dataclass(frozen=True)
class Options:
    compiler: Path
    baseline: Path | None
    target: LlvmTarget | None
    timeout: float
    no_alias: bool


def check(task: tuple[Case, Options]) -> Iterator[list[Compared | Skipped]]:
    try:
        yield list(_results(*task))
    except GpumemlabError as error:  # it must not end the other cases
        yield [task[0].skipped(str(error).partition("\n")[0])]


def _results(case: Case, options: Options) -> Iterator[Compared | Skipped]:
    job = _compiled(case, options.compiler, options)
    baseline = options.baseline and _compiled(case, options.baseline, options)
    if isinstance(job, Skipped):
        # What neither build can run is no difference between them.
        yield replace(job, by_design=True) if isinstance(baseline, Skipped) else job
        return
    if isinstance(job, Job) and isinstance(baseline, Report):
        baseline = case.skipped(baseline.functions[0].reason.partition("\n")[0])
    new: Verdicts = {}
    old: Verdicts = {}
    if isinstance(job, Job) and isinstance(baseline, Job):
        new, old = _differences(case, job, baseline)
    elif isinstance(baseline, Skipped):
        yield replace(baseline, reason=f"only for the baseline: {baseline.reason}", by_design=True)
        new = {key: each for key, each in _verdicts(case, job).items() if each.verdict != "unchanged"}
    elif not (isinstance(job, Report) and isinstance(baseline, Report)):
        new = _verdicts(case, job)
    checked = (
        Checked(case.path, *key[:2], case.run.passes, new.get(key), old.get(key)) for key in {**new, **old}
    )
    yield Compared(case.path, tuple(checked))


def _compiled(case: Case, compiler: Path, options: Options) -> Job | Report | Skipped:
    """A report if the compiler could not even print the section back."""
    job = Job(
        case.file,
        None,
        case.run.passes,
        Compiler(compiler),
        options.target,
        options.timeout,
        options.no_alias,
    )
    try:
        outcomes = job.outcomes
    except InputError as error:
        expected = case.skipped(EXPECTS_ERROR, by_design=True)
        return expected if case.expects_error else _unrunnable(case, str(error))
    except ToolFailed as error:
        return job.failure(str(error))
    if excuses := [case.excuse(each.failure) for each in outcomes if each.after is None]:
        return case.skipped(excuses[0], by_design=True) if excuses[0] and all(excuses) else job
    modules = (module for each in outcomes for module in (each.before, each.after) if module)
    if not any(entry.has_body for module in modules for entry in entries(module).values()):
        return case.skipped("the section has no function with a body", by_design=True)
    return job


def _unrunnable(case: Case, message: str) -> Skipped:
    first = message.partition("\n")[0]
    if lacking := re.search(r"'([^']*)' does not refer to a registered pass", first):
        return case.skipped(f"mlir-opt lacks the pass {lacking[1]}")
    if place := re.match(rf"{re.escape(case.path)}:(\d+):\d+: ", first):
        lacking = re.search(r"[Dd]ialect [`'](\w+)' not found", first)
        cause = f"lacks the dialect {lacking[1]}" if lacking else f"cannot read this: {first[place.end() :]}"
        return Skipped(case.path, int(place[1]), f"mlir-opt {cause}")
    return case.skipped(first)


def _verdicts(case: Case, job: Job | Report, only: Collection[str] | None = None) -> Verdicts:
    report = job.report(only) if isinstance(job, Job) else job
    found: Verdicts = {}
    seen: Counter[tuple[int, str]] = Counter()
    for each in report.functions:
        text = wording.function_text(each, report.source)
        judged = Judged(each.verdict, text, each.assumptions, wording.function_json(each))
        place = each.line or case.line, each.title
        found[*place, seen[place]] = judged
        seen[place] += 1
    return found


def _differences(case: Case, job: Job, baseline: Job) -> tuple[Verdicts, Verdicts]:
    """Nothing is proved of a function if both builds print the same for it, and for all that it uses."""
    ours, theirs = _printed(job), _printed(baseline)
    if not (different := {name for name in {*ours, *theirs} if ours.get(name) != theirs.get(name)}):
        return {}, {}
    outcomes = *job.outcomes, *baseline.outcomes
    references = References(module for each in outcomes for module in (each.before, each.after) if module)
    shown = references.above(different)
    new, old = (_verdicts(case, each, references.below(shown)) for each in (job, baseline))

    def is_shown(key: Key) -> bool:
        sides = [side[key] for side in (new, old) if key in side]
        # Two releases may spell one op differently, with no pass having touched it.
        return sides[0].json["name"] in shown and any(each.verdict != "unchanged" for each in sides)

    kept = set(filter(is_shown, {*new, *old}))
    return {key: new[key] for key in new if key in kept}, {key: old[key] for key in old if key in kept}


def _printed(job: Job) -> dict[str, list[object]]:
    """What a build made of each symbol, and of the modules around it."""
    found: dict[str, list[object]] = defaultdict(list)
    for outcome in job.outcomes:
        for entry in entries(outcome.after or outcome.before).values():
            if outcome.only is not None and entry.has_body and entry.name not in outcome.only:
                continue
            made = outcome.after and (entry.op.structure, [dict(each.attributes) for each in entry.modules])
            if made not in found[entry.name]:
                found[entry.name].append(made)
        if outcome.after is None and outcome.only is None:
            found[""].append(None)
    return found
