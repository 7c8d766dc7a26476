"""The verdict on one function: try induction, then a few plain inputs, every iteration, and the search."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from gpumemlab.errors import InputError
from gpumemlab.verifier.prove.handover import Handovers
from gpumemlab.verifier.prove.lockstep import Lockstep
from gpumemlab.verifier.prove.proof import Proof, assumed_by, prove, whole_before
from gpumemlab.verifier.prove.refinement import Comparison
from gpumemlab.verifier.prove.vacuity import is_ever_defined
from gpumemlab.verifier.refute.callers import Callers
from gpumemlab.verifier.refute.plain import try_plain_inputs
from gpumemlab.verifier.refute.search import Search
from gpumemlab.verifier.report import Cause, FunctionReport
from gpumemlab.verifier.semantics import dialects  # noqa: F401 (it registers the meanings)
from gpumemlab.verifier.semantics.assumptions import in_words
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.smt.clock import Clock, OutOfTime
from gpumemlab.verifier.smt.limits import TooLarge, Unsupported
from gpumemlab.verifier.source import Source
from gpumemlab.verifier.survey import Survey, shape_in_words

STRICT = "GPUMEMLAB_RAISE_FAULTS"
"""If this variable is set, as it is under test, a fault in the verifier is raised and not reported."""

LAST_LOOK = 1.0
"""The most seconds for the search when every shape that was run agrees."""

_GIVING_UP = Unsupported, InputError, OutOfTime


def decide(
    before: Program, after: Program, source: Source, seconds: float, handovers: Handovers
) -> FunctionReport:
    name, clock = before.entry.name, Clock(seconds)
    with clock.enforced():
        return replace(_decide(before, after, source, clock, handovers, seconds), name=name)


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
    before: Program, after: Program, source: Source, clock: Clock, handovers: Handovers, seconds: float
) -> FunctionReport:
    runs = None
    try:
        handover = handovers.to(before, clock.share(0.2))
        before, after = (replace(side, handover=handover) for side in (before, after))
        runs = _in_lockstep(before, after, clock.share(0.5))
        if not (proof := prove(runs, clock)).doubt:
            return _unless_empty(proof, runs, clock)
        found = FunctionReport.unknown("", Cause.STRUCTURE if runs.mismatch else Cause.UNPROVED, proof.doubt)
    except _GIVING_UP as error:
        found = _given_up(error, seconds)
    if example := try_plain_inputs(before, after, source, clock, runs):
        return FunctionReport("", "refuted", counterexample=example)
    with suppress(OutOfTime):
        found = _by_shapes(before, after, source, clock.share(0.7), runs, found)
        if found.verdict == "proved":
            return found
        clock = Clock(min(clock.left(), LAST_LOOK)) if found.verdict == "bounded" else clock
    return _refute(before, after, source, clock, runs) or found


def _given_up(error: Exception, seconds: float) -> FunctionReport:
    if isinstance(error, OutOfTime):
        return FunctionReport.unknown("", Cause.OUT_OF_TIME, f"the solver ran out of time ({seconds:g} s)")
    cause = Cause.TOO_LARGE if isinstance(error, TooLarge) else Cause.UNMODELLED
    return FunctionReport.unknown("", cause, f"cannot model {error}")


def _unless_empty(proof: Proof, runs: Comparison, clock: Clock) -> FunctionReport:
    try:
        if not is_ever_defined(whole := whole_before(runs, clock), clock):
            reason = "BEFORE has undefined behaviour on every input"
            return FunctionReport.unknown("", Cause.NEVER_DEFINED, reason)
    except _GIVING_UP as error:
        cause = Cause.OUT_OF_TIME if isinstance(error, OutOfTime) else Cause.TOO_LARGE
        return FunctionReport.unknown("", cause, "found no input on which BEFORE is defined")
    return FunctionReport("", "proved", assumptions=tuple(in_words(assumed_by(proof, runs, whole))))


def _by_shapes(
    before: Program,
    after: Program,
    source: Source,
    clock: Clock,
    runs: Comparison | None,
    so_far: FunctionReport,
) -> FunctionReport:
    """What running every thread and iteration adds to an induction that failed."""
    try:
        with clock.enforced():
            survey = Survey.of(before, after, runs.before if runs else None, clock)
    except OutOfTime:
        reason = f"{so_far.reason}; running every iteration took too long"
        return replace(so_far, cause=Cause.OUT_OF_TIME, reason=reason)
    except TooLarge as error:
        return replace(so_far, reason=f"{so_far.reason}; running every iteration needs {error}")
    except _GIVING_UP:
        return so_far
    if survey.failure and survey.failure.only_if_apart:
        reason = "cannot show that the sides agree when arguments overlap; if they never do, give --no-alias"
        return replace(so_far, cause=Cause.UNPROVED, reason=reason)
    if survey.failure or not survey.shapes:
        return so_far
    assumptions = tuple(in_words(survey.assumed))
    if not any(survey.shapes):
        return FunctionReport("", "proved", assumptions=assumptions)
    shapes = tuple(shape_in_words(shape, before, source) for shape in survey.shapes)
    return FunctionReport("", "bounded", assumptions=assumptions, shapes=shapes)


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
