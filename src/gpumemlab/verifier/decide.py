"""The verdict on one function: try induction, then a few plain inputs, every iteration, and the search."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf
from time import monotonic

from gpumemlab.errors import InputError
from gpumemlab.ir import Op
from gpumemlab.verifier.prove.handover import Handovers
from gpumemlab.verifier.prove.lockstep import Lockstep
from gpumemlab.verifier.prove.proof import Proof, assumed_by, prove, whole_before
from gpumemlab.verifier.prove.refinement import Comparison
from gpumemlab.verifier.prove.vacuity import is_ever_defined
from gpumemlab.verifier.refute.callers import Callers
from gpumemlab.verifier.refute.plain import try_plain_inputs, try_shape
from gpumemlab.verifier.refute.search import Search
from gpumemlab.verifier.report import Cause, FunctionReport
from gpumemlab.verifier.semantics import dialects  # noqa: F401 (it registers the meanings)
from gpumemlab.verifier.semantics.assumptions import in_words
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.shapes import Shape
from gpumemlab.verifier.smt.clock import Clock, OutOfTime
from gpumemlab.verifier.smt.limits import TooLarge, Unsupported
from gpumemlab.verifier.source import Source
from gpumemlab.verifier.survey import Survey

STRICT = "GPUMEMLAB_RAISE_FAULTS"
"""If this variable is set, as it is under test, a fault in the verifier is raised and not reported."""

FIRST_TRY = 0.4
"""The most seconds for one question to Z3 until plain inputs are tried, since Z3 is slow on wrong code."""

LAST_LOOK = 1.0
"""The most seconds for the search if the sides do not line up, and agree on every shape."""

_ONLY_IF_APART = "cannot show that the sides agree if accesses overlap; if no arguments do, try --no-alias"
_GIVING_UP = Unsupported, InputError, OutOfTime


def decide(
    before: Program, after: Program, source: Source, seconds: float, handovers: Handovers
) -> FunctionReport:
    name, clock = before.entry.name, Clock(seconds)
    with clock.enforced():
        return replace(_Decision(before, after, source, seconds, clock).report(handovers), name=name)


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


@dataclass
class _Decision:
    before: Program
    after: Program
    source: Source
    seconds: float
    clock: Clock
    runs: Comparison | None = None  # the induction's, once both sides have run

    def report(self, handovers: Handovers) -> FunctionReport:
        found, hurried = self._by_induction(lambda: self._line_up(handovers), FIRST_TRY)
        if found.verdict == "proved" or found.cause is Cause.NEVER_DEFINED:
            return found
        with suppress(*_GIVING_UP):
            if example := try_plain_inputs(self.before, self.after, self.source, self.clock, self.runs):
                return FunctionReport("", "refuted", counterexample=example)
        if hurried and (runs := self.runs):
            found, _ = self._by_induction(lambda: runs, inf)
        if found.verdict != "unknown" or found.cause is Cause.NEVER_DEFINED:
            return found
        failed = found.cause is Cause.UNPROVED  # then Z3 knows of a point at which the proof breaks
        if failed and not any(map(_may_repeat, self.before.ops[1:] + self.after.ops[1:])):
            return self._by_search(self.seconds * 0.7) or self._by_shapes(found)
        match (found := self._by_shapes(found)).verdict:
            case "unknown":
                return self._by_search(inf) or found
            case "bounded":
                return self._by_search(self.seconds / 4 if failed else LAST_LOOK) or found
        return found

    def _line_up(self, handovers: Handovers) -> Comparison:
        """Following undefined bits through loops, calls and memory costs proofs, so it is done at need."""
        handover = handovers.to(self.before, self.clock.share(0.2))
        self.before, self.after = (replace(side, handover=handover) for side in (self.before, self.after))
        clock = self.clock.share(0.5)
        if (
            self.before.makes_undef
            or (runs := Comparison.of(self.before, self.after, Lockstep, clock)).reused
        ):
            before, after = (replace(side, keeps_undef=True) for side in (self.before, self.after))
            runs = Comparison.of(before, after, Lockstep, clock)
        self.runs = runs
        return runs

    def _by_induction(
        self, line_up: Callable[[], Comparison], patience: float
    ) -> tuple[FunctionReport, bool]:
        """Each question to Z3 gets at most `patience` seconds. Also says whether one may have wanted more."""
        start = monotonic()
        try:
            runs = line_up()
            start = monotonic()
            if not (proof := prove(runs, Clock(self.clock.left(), patience))).doubt:
                return self._unless_empty(proof, runs), False
            cause = Cause.STRUCTURE if runs.mismatch else Cause.UNPROVED
            found = FunctionReport.unknown("", cause, proof.doubt)
        except OutOfTime:
            reason = f"the solver ran out of time ({self.seconds:g} s)"
            return FunctionReport.unknown("", Cause.OUT_OF_TIME, reason), True
        except _GIVING_UP as error:
            cause = Cause.TOO_LARGE if isinstance(error, TooLarge) else Cause.UNMODELLED
            found = FunctionReport.unknown("", cause, f"cannot model {error}")
        return found, monotonic() - start > patience / 4

    def _unless_empty(self, proof: Proof, runs: Comparison) -> FunctionReport:
        try:
            if not is_ever_defined(whole := whole_before(runs, self.clock), self.clock.share(0.6)):
                reason = "BEFORE has undefined behaviour on every input"
                return FunctionReport.unknown("", Cause.NEVER_DEFINED, reason)
        except _GIVING_UP as error:
            cause = Cause.OUT_OF_TIME if isinstance(error, OutOfTime) else Cause.TOO_LARGE
            return FunctionReport.unknown("", cause, "found no input on which BEFORE is defined")
        return FunctionReport("", "proved", assumptions=tuple(in_words(assumed_by(proof, runs, whole))))

    def _by_shapes(self, so_far: FunctionReport) -> FunctionReport:
        """What running every thread and iteration adds to an induction that failed."""
        try:
            with (clock := self.clock.share(0.8)).enforced():
                survey = Survey.of(self.before, self.after, self.runs.before if self.runs else None, clock)
        except _GIVING_UP as error:
            return self._refuted_on({}, 0.2) or _with_obstacle(so_far, error)
        if failure := survey.failure:
            if failure.only_if_apart and not self.before.no_alias:
                so_far = replace(so_far, cause=Cause.UNPROVED, reason=_ONLY_IF_APART)
            return self._refuted_on(survey.shapes[-1], 0.8) or so_far
        if not survey.shapes:
            return so_far
        assumptions = tuple(in_words(survey.assumed))
        shapes = (
            () if survey.is_proof else tuple(survey.in_words(each, self.source) for each in survey.shapes)
        )
        return FunctionReport("", "bounded" if shapes else "proved", assumptions=assumptions, shapes=shapes)

    def _refuted_on(self, shape: Shape, share: float) -> FunctionReport | None:
        with suppress(*_GIVING_UP):
            if found := try_shape(self.before, self.after, self.source, self.clock.share(share), shape):
                return FunctionReport("", "refuted", counterexample=found)
        return None

    def _by_search(self, seconds: float) -> FunctionReport | None:
        with suppress(*_GIVING_UP):
            clock = Clock(min(self.clock.left(), seconds))
            callers = Callers.of(self.before, self.after, clock)
            if found := Search(self.before, self.after, self.source, clock, self.runs, callers).run():
                return FunctionReport("", "refuted", counterexample=found)
        return None


def _may_repeat(op: Op) -> bool:
    return bool(op.regions or op.successors)


def _with_obstacle(so_far: FunctionReport, error: Exception) -> FunctionReport:
    """Adds why the bounded check gave up."""
    if isinstance(error, OutOfTime) and so_far.cause is not Cause.OUT_OF_TIME:
        reason = f"{so_far.reason}; running every iteration would take more time"
        return replace(so_far, cause=Cause.OUT_OF_TIME, reason=reason)
    if isinstance(error, TooLarge) and so_far.cause is not Cause.TOO_LARGE:
        return replace(so_far, reason=f"{so_far.reason}; running every iteration needs {error}")
    if isinstance(error, Unsupported) and so_far.cause is Cause.STRUCTURE:
        return replace(so_far, reason=f"{so_far.reason}; running every iteration stops at {error}")
    return so_far
