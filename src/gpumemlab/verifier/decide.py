"""The verdict on one function: try to prove it, then to refute it."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from gpumemlab.errors import InputError
from gpumemlab.verifier.prove.handover import Handovers
from gpumemlab.verifier.prove.lockstep import Lockstep
from gpumemlab.verifier.prove.proof import assumed_by, prove, whole_before
from gpumemlab.verifier.prove.refinement import Comparison
from gpumemlab.verifier.prove.vacuity import is_ever_defined
from gpumemlab.verifier.refute.callers import Callers
from gpumemlab.verifier.refute.search import Search
from gpumemlab.verifier.report import Cause, FunctionReport
from gpumemlab.verifier.semantics import dialects  # noqa: F401 (it registers the meanings)
from gpumemlab.verifier.semantics.assumptions import in_words
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.smt.clock import Clock, OutOfTime
from gpumemlab.verifier.smt.limits import TooLarge, Unsupported
from gpumemlab.verifier.source import Source

STRICT = "GPUMEMLAB_RAISE_FAULTS"
"""If this variable is set, as it is under test, a fault in the verifier is raised and not reported."""


def decide(
    before: Program, after: Program, source: Source, seconds: float, handovers: Handovers
) -> FunctionReport:
    name, clock = before.entry.name, Clock(seconds)
    try:
        with clock.enforced():
            return replace(_decide(before, after, source, clock, handovers), name=name)
    except OutOfTime:
        return FunctionReport.unknown(name, Cause.OUT_OF_TIME, f"the solver ran out of time ({seconds:g} s)")
    except (Unsupported, InputError) as error:
        cause = Cause.TOO_LARGE if isinstance(error, TooLarge) else Cause.UNMODELLED
        return FunctionReport.unknown(name, cause, f"cannot model {error}")


def guarded(name: str, attempt: Callable[[], FunctionReport | None]) -> FunctionReport | None:
    """One function must not hide the others, and a fault of ours must not exit as a refutation does."""
    try:
        return attempt()
    except RecursionError:
        return FunctionReport.unknown(name, Cause.TOO_LARGE, "an expression is too deeply nested")
    except Exception as error:
        if os.environ.get(STRICT):
            raise
        reason = f"a fault in the verifier; please report it: {error!r:.200}"
        return FunctionReport.unknown(name, Cause.INTERNAL, reason)


def _decide(
    before: Program, after: Program, source: Source, clock: Clock, handovers: Handovers
) -> FunctionReport:
    runs = None
    try:
        handover = handovers.to(before, clock.share(0.2))
        before, after = (replace(side, handover=handover) for side in (before, after))
        runs = _in_lockstep(before, after, clock.share(0.5))
        proof = prove(runs, clock)
    except (Unsupported, InputError, OutOfTime):
        if refuted := _refute(before, after, source, clock, runs):
            return refuted
        raise
    if proof.doubt:
        cause = Cause.STRUCTURE if runs.mismatch else Cause.UNPROVED
        return _refute(before, after, source, clock, runs) or FunctionReport.unknown("", cause, proof.doubt)
    whole = whole_before(runs, clock)
    try:
        if not is_ever_defined(whole, clock):
            return FunctionReport.unknown(
                "", Cause.NEVER_DEFINED, "BEFORE has undefined behaviour on every input"
            )
    except (OutOfTime, Unsupported) as error:
        cause = Cause.OUT_OF_TIME if isinstance(error, OutOfTime) else Cause.TOO_LARGE
        return FunctionReport.unknown("", cause, "found no input on which BEFORE is defined")
    return FunctionReport("", "proved", assumptions=tuple(in_words(assumed_by(proof, runs, whole))))


def _in_lockstep(before: Program, after: Program, clock: Clock) -> Comparison:
    """Following undefined bits through loops, calls and memory costs proofs, so it is done only at need."""
    if not before.makes_undef and not (runs := Comparison.of(before, after, Lockstep, clock)).reused:
        return runs
    return Comparison.of(replace(before, keeps_undef=True), replace(after, keeps_undef=True), Lockstep, clock)


def _refute(
    before: Program, after: Program, source: Source, clock: Clock, attempt: Comparison | None
) -> FunctionReport | None:
    with suppress(OutOfTime, InputError, Unsupported):
        if found := Search(before, after, source, clock, attempt, Callers.of(before, after, clock)).run():
            return FunctionReport("", "refuted", counterexample=found)
    return None
