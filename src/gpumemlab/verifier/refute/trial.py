"""Runs both sides on one input, and says whether that refutes AFTER."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import get_args

from gpumemlab.ir.text import dictionary, inside
from gpumemlab.verifier.refute.callers import Callers
from gpumemlab.verifier.refute.concrete import Concrete, run_concretely
from gpumemlab.verifier.refute.counterexample import Counterexample
from gpumemlab.verifier.refute.device import has_company, undefined_companion
from gpumemlab.verifier.refute.difference import difference
from gpumemlab.verifier.refute.inputs import Fill, Input
from gpumemlab.verifier.refute.partial import PartialRuns
from gpumemlab.verifier.refute.schedule import Corner, Schedule
from gpumemlab.verifier.semantics.catalogue import is_foreign
from gpumemlab.verifier.semantics.grid import ThreadId, id_symbol
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.promises import attributes_at, of_llvm, unknown_promises
from gpumemlab.verifier.semantics.world import Breach
from gpumemlab.verifier.smt.clock import Clock
from gpumemlab.verifier.smt.limits import TooLarge, Unsupported
from gpumemlab.verifier.smt.solver import Model
from gpumemlab.verifier.smt.terms import (
    const,
)
from gpumemlab.verifier.source import Source

MOST_REFITS = 3
QUICK_STEPS = 3000
"""A run that takes more is first made on samples."""

_FILLS_FOR_INDICES: tuple[Fill, ...] = "alternating", "zero"
IMPLIES_ALIGNMENT = {"llvm.byval", "llvm.byref", "llvm.sret"}
_KEPT_BY_EVERY_INPUT = IMPLIES_ALIGNMENT | {
    f"llvm.{name}"
    for name in """align dereferenceable dereferenceable_or_null inreg noalias nocapture nofree nonnull
    noundef readnone readonly signext writeonly zeroext""".split()  # noqa: SIM905
}
"""Attributes of arguments and results. Any other of LLVM's may rule out the input that the search finds."""


def may_rule_out_inputs(program: Program) -> bool:
    """Whether the function makes a promise that no run can check."""
    promised = unknown_promises(program.function) - {"memory_effects"}
    return bool(promised or of_llvm(program.argument_attributes) - _KEPT_BY_EVERY_INPUT)


@dataclass(frozen=True)
class Undefined:
    """BEFORE is not defined on the input."""

    ids: Model | None = None  # of a thread in which it is not
    reads: bool = False  # so other data may help


Outcome = Counterexample | Undefined | None


@dataclass
class Trial:
    before: Program
    after: Program
    source: Source
    callers: Callers | None = None  # if only they can call it
    strict: bool = True  # BEFORE must meet its preferences

    def on(self, given: Input, schedule: Schedule, clock: Clock) -> Outcome:
        outcome = self._at_any_size(given, schedule, clock)
        # Numbers in memory may be indices, which the usual fill puts out of bounds.
        for fill in _FILLS_FOR_INDICES:
            if isinstance(outcome, Undefined) and outcome.reads:
                outcome = self._at_any_size(replace(given, fill=fill), schedule, clock)
        return self._reached(outcome, schedule, clock) if isinstance(outcome, Counterexample) else outcome

    def _reached(self, found: Counterexample, schedule: Schedule, clock: Clock) -> Counterexample | None:
        """A counterexample to a private function must also have the memory that a caller gives it."""
        for _ in range(MOST_REFITS):
            if not (found.runs and self.callers):
                return found
            if (given := self.callers.with_their_memory(found.runs, clock)) is found.runs[0].given:
                return found
            if not isinstance(other := given and self._at_any_size(given, schedule, clock), Counterexample):
                break
            found = other
        return None

    def _at_any_size(self, given: Input, schedule: Schedule, clock: Clock) -> Outcome:
        """In full if that is quick. Otherwise on samples, and only then in full, if the schedule allows."""
        with suppress(TooLarge):
            return self._in_full(given, replace(schedule, most_steps=QUICK_STEPS), clock)
        idle = True
        for corner in get_args(Corner)[: 1 if schedule.suspects else None]:
            if corner == "early" and not idle:  # small inputs leave most of a fixed grid with no work
                continue
            runs, settled = PartialRuns(self.before, self.after, given, schedule, corner, clock), False
            with suppress(Unsupported):
                settled = runs.settle()
            expected, actual, idle = runs.expected, runs.actual, not runs.expected.touches
            if settled and (undefined := self._undefined(expected, clock)):
                return undefined
            if settled and actual and (found := self._judge(expected, actual)):
                return found
            if schedule.budget.spare <= 0 or (actual and not (expected.sampled or actual.sampled)):
                return None
        whole = max(run.steps_in_full for run in (expected, actual) if run)
        return (
            self._in_full(given, schedule, clock)
            if whole <= min(schedule.most_steps, schedule.budget.spare / 2)
            else None
        )

    def _in_full(self, given: Input, schedule: Schedule, clock: Clock) -> Outcome:
        expected = run_concretely(self.before, given, clock, schedule)
        if (outcome := self._undefined(expected, clock)) or expected.ending.undecided:
            return outcome
        for order in (schedule, replace(schedule, backwards=True)):
            actual = run_concretely(self.after, given, clock, order, expected)
            if (found := self._judge(expected, actual)) or not actual.threads.races.racy:
                break
        return found

    def _undefined(self, run: Concrete, clock: Clock) -> Undefined | None:
        if violation := run.ending.violation:
            reads = any(not touch.writes for touch in run.touches)
            return Undefined(_ids(violation.place, run.launches), reads)
        if self.strict and run.ending.strayed:
            return Undefined()
        ids = undefined_companion(run, clock)
        return None if ids is None else Undefined(ids)

    def _judge(self, expected: Concrete, actual: Concrete) -> Counterexample | None:
        if self._rewrites_foreign_ops() or not _keeps_to_its_effects(expected):
            return None
        if self.callers and any(not each.constant for each in expected.given.globals.values()):
            return None  # the callers may decide what a global holds
        violation = actual.ending.violation
        if violation and violation.breach is Breach.BOUNDS and self._may_be_larger(expected, actual):
            return None
        return difference(expected, actual, self.source)

    def _may_be_larger(self, expected: Concrete, actual: Concrete) -> bool:
        """A caller, or a thread that did not run, may show that AFTER stayed inside the allocation."""
        if not (expected.sampled or actual.touches[-1].buffer.grows):
            return False
        unbounded = not all(touch.access.backed for touch in expected.touches)
        return self.callers is not None or (unbounded and has_company(expected))

    def _rewrites_foreign_ops(self) -> bool:
        """Then the pass knows what they mean, and so where they are undefined."""
        ours, theirs = ({op.name for op in side.ops if is_foreign(op)} for side in (self.before, self.after))
        return not ours <= theirs


def _keeps_to_its_effects(run: Concrete) -> bool:
    """Whether the run is known to use only the memory that the function and its arguments say it does."""
    function = run.program.function
    effects = dictionary(f"{{{inside(function.attributes.get('memory_effects', ''))}}}")
    if effects and run.events:
        return False
    stated = attributes_at(function)
    for touch in (each for each in run.touches if not (each.buffer.request or each.buffer.constant)):
        owner, verb = run.given.buffers.get(touch.buffer.base.value or 0), "write" if touch.writes else "read"
        if effects.get("argMem" if owner else "other", verb) not in (verb, "readwrite"):
            return False
        forbidding = "llvm.readnone", "llvm.readonly" if touch.writes else "llvm.writeonly"
        if owner and stated and not stated[owner.argument].keys().isdisjoint(forbidding):
            return False
    return True


def _ids(place: ThreadId | None, launch: int) -> Model | None:
    return (
        {id_symbol(launch, i): const(n) for i, n in enumerate(place.block + place.thread)} if place else None
    )
