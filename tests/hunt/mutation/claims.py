"""Holds what a verdict claims against runs of both sides."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from random import Random

from gpumemlab.ir import Op
from gpumemlab.ir.text import split
from gpumemlab.models.memref import MemRef
from gpumemlab.verifier.hunt.execution.sandbox import inputs, runnable
from gpumemlab.verifier.hunt.execution.sandbox.inputs import Input, Shape
from gpumemlab.verifier.hunt.execution.sandbox.oracle import Oracle
from gpumemlab.verifier.hunt.execution.sandbox.runs import Run, difference
from gpumemlab.verifier.report import FunctionReport, Report
from gpumemlab.verifier.semantics.assumptions import Assumption
from gpumemlab.verifier.semantics.interpreter import MEANINGS
from tests.hunt.mutation.counterexamples import of_counterexample

INPUTS = 16  # for each public function of a proved pair; each shape of a bounded one gets a quarter as many
# Such an op must not overflow, and lowering keeps no trace of that promise.
_EXACT = re.compile(r"affine\.(?!yield).*|scf\.(parallel|forall)")
_GRID = re.compile(r"[\dx]+ blocks of [\dx]+ threads")
_ARGUMENT = re.compile(
    r"%arg(\d+) (?:= (-?\d+)|(?:is|has) (.*?)(?: with strides \[(.*)\] and offset (-?\d+))?)"
)

Observation = tuple[Run, Run, Input]


@dataclass(frozen=True)
class Claim:
    before: Op
    after: Op
    report: Report
    sample: Shape | None = None  # arguments on which BEFORE is known to be defined
    no_alias: bool = False
    inputs: int = INPUTS


@dataclass(frozen=True)
class Finding:
    """What the runs say of a claim."""

    confirmed: bool
    objection: str | None = None
    given: Input | None = None  # on which a proof fails
    ops: frozenset[str] = frozenset()  # those that were run in confirming it


def hold(claims: Sequence[Claim], oracle: Oracle, dice: Random) -> list[Finding | None]:
    """None where a side cannot be run, or where the verdict is `unknown`, which claims nothing."""
    trials = [
        list(_trials(claim, dice)) if runnable.can_run(claim.before) and runnable.can_run(claim.after) else []
        for claim in claims
    ]
    jobs = [
        (side, name, each)
        for claim, some in zip(claims, trials, strict=True)
        for name, *given in some
        for side, each in zip((claim.before, claim.after), given, strict=True)
    ]
    runs, findings = iter(_run(oracle, jobs)), list[Finding | None]()
    for claim, some in zip(claims, trials, strict=True):
        tried = [(next(runs), next(runs), given) for _, given, _ in some]
        seen = [(before, after, given) for before, after, given in tried if before and after]
        judge = _on_refutation if claim.report.verdict == "refuted" else partial(_on_proof, claim.report)
        findings.append(judge(seen) if seen else None)
    return findings


def _run(oracle: Oracle, jobs: Sequence[tuple[Op, str, Input]]) -> list[Run | None]:
    """Most shuffles give some lane poison, so those runs are made again with another fill, to see where."""
    runs = list(oracle.run(jobs))
    again = [at for at, run in enumerate(runs) if run and run.unwritten and "gpu.shuffle" in run.ops]
    refilled = [(*jobs[at][:2], replace(jobs[at][2], fill=jobs[at][2].fill ^ 0xFF)) for at in again]
    for at, other in zip(again, oracle.run(refilled) if again else (), strict=True):
        runs[at] = other and runs[at].merged(other)
    return runs


def _trials(claim: Claim, dice: Random) -> Iterator[tuple[str, Input, Input]]:
    old, new = runnable.functions(claim.before), runnable.functions(claim.after)
    for name, given in _inputs(claim, dice):
        if name in new and new[name].regions[0] and (fitted := given.fitted(old[name], new[name])):
            yield name, given, fitted


def _inputs(claim: Claim, dice: Random) -> Iterator[tuple[str, Input]]:
    module, verdict = claim.before, claim.report.verdict
    reports = {".".join((*each.scope, each.name)): each for each in claim.report.functions}
    known = {name: op for name, op in runnable.functions(module).items() if op.regions[0]}
    if verdict == "refuted":
        name, example = next(
            (name, each.counterexample) for name, each in reports.items() if each.counterexample
        )
        if name in known and (given := of_counterexample(module, name, example)):
            yield name, given
    if verdict not in ("proved", "bounded"):
        return
    exact = any(_EXACT.fullmatch(op.name) for side in (module, claim.after) for op in side.walk())
    apart = claim.no_alias or any("tbaa" in op.attributes for op in module.walk())
    launched = {
        re.sub("@", "", op.attributes["kernel"]).replace("::", ".") for op in module.walk("gpu.launch_func")
    }
    for name, function in known.items():
        report = reports.get(name)
        # A kernel that the file launches may be right only as it is launched, so its host runs it.
        if runnable.is_private(function) or (
            name in launched and not (report and _GRID.match("".join(report.shapes)))
        ):
            continue
        for number, shape in enumerate(_shapes(claim, report)):
            wild, aliased = bool(number % 2) and not exact and shape is None, number > 0 and not apart
            yield name, inputs.draw(module, name, dice, shape or Shape(), wild=wild, aliased=aliased)


def _shapes(claim: Claim, report: FunctionReport | None) -> list[Shape | None]:
    """One for each run. None leaves everything to chance."""
    if report and report.verdict == "bounded":
        return [shape for text in report.shapes for shape in _read_shapes(text) * max(1, claim.inputs // 4)]
    if claim.report.verdict == "proved" or (report and report.verdict == "proved"):
        return [claim.sample if number < claim.inputs // 4 else None for number in range(claim.inputs)]
    return []


def _read_shapes(text: str) -> list[Shape]:
    """From the words that a user reads, such as `%arg0 is 3x5, %arg1 = 4`. One for each launch in them."""

    def numbers(words: str | None) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"-?\d+", words or "")))

    if re.search(r"%arg\d+\.", text):  # a field of a struct cannot be fixed
        return []
    arguments: dict[int, int | Sequence[int] | MemRef] = {}
    grids = _GRID.findall(text)
    for part in split(text)[bool(grids) :]:
        found = _ARGUMENT.fullmatch(part)
        assert found, text
        position, value, sizes, strides, offset = found.groups()
        view = MemRef(numbers(sizes), numbers(strides), int(offset)) if offset else numbers(sizes)
        arguments[int(position)] = int(value) if value else view
    return [Shape(arguments, numbers(grid)) for grid in grids or [""]]


def _on_proof(report: Report, seen: Sequence[Observation]) -> Finding:
    allows_equal_writes = any(Assumption.ALL_REDUCE.value in each.assumptions for each in report.functions)
    clean = [each for each in seen if each[0].is_defined and each[1].ending != "unfinished"]
    for before, after, given in clean:
        # MLIR's expansion of this op has several lanes store one value, and a proof prints that it allows it.
        if "gpu.all_reduce" in before.ops - after.ops:
            after = replace(after, racy=False)
        elif allows_equal_writes:  # unequal ones show, since the threads are run in several orders
            after = replace(after, racy=after.mixed)
        if how := difference(before, after, given):
            return Finding(False, how, given)
    return Finding(
        bool(clean), ops=frozenset(name for before, after, _ in clean for name in before.ops | after.ops)
    )


def _on_refutation(seen: Sequence[Observation]) -> Finding:
    ((before, after, given),) = seen
    if before.ending == "undefined" and not (before.doubtful or before.unwritten):
        return Finding(False, "BEFORE is undefined on that input")
    if before.is_clean and difference(before, after, given):
        return Finding(True, ops=before.ops | after.ops)
    alike = before.is_clean and after.is_clean and after.written <= before.written
    hidden = any(run.racy or run.scheduled for run in (before, after))
    return Finding(False, "both sides run alike on that input" if alike and not hidden else None)


def never_run(ops: set[str]) -> list[str]:
    """The ops with a meaning that are not among these."""
    return sorted(MEANINGS.keys() - ops - {""})
