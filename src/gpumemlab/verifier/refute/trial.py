"""Runs both sides on one input, and says whether that refutes AFTER."""

from __future__ import annotations

from dataclasses import dataclass, replace

from gpumemlab.ir.text import dictionary, inside
from gpumemlab.verifier.refute.callers import Callers
from gpumemlab.verifier.refute.concrete import Concrete, run_concretely
from gpumemlab.verifier.refute.counterexample import Counterexample
from gpumemlab.verifier.refute.difference import difference
from gpumemlab.verifier.refute.inputs import Input
from gpumemlab.verifier.refute.sampling import AllThreads, leaves_threads_out, rule_out_others
from gpumemlab.verifier.refute.scheduler import Schedule
from gpumemlab.verifier.semantics.catalogue import is_foreign
from gpumemlab.verifier.semantics.grid import ThreadId, id_symbol
from gpumemlab.verifier.semantics.program import Program, attributes_at
from gpumemlab.verifier.semantics.promises import of_llvm, unknown_promises
from gpumemlab.verifier.semantics.world import Breach
from gpumemlab.verifier.smt.clock import Clock
from gpumemlab.verifier.smt.solver import Model
from gpumemlab.verifier.smt.terms import (
    const,
)
from gpumemlab.verifier.source import Source

MOST_REFITS = 3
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


@dataclass
class Trial:
    before: Program
    after: Program
    source: Source
    callers: Callers | None = None  # if only they can call it
    strict: bool = True  # BEFORE must meet its preferences

    def on(self, given: Input, schedule: Schedule, clock: Clock) -> Counterexample | Undefined | None:
        expected = run_concretely(self.before, given, clock, schedule)
        # Numbers in memory may be indices, which the usual fill puts out of bounds.
        if expected.ending.violation and any(not touch.writes for touch in expected.touches):
            expected = run_concretely(self.before, replace(given, fill="alternating"), clock, schedule)
            if expected.ending.violation:
                expected = run_concretely(self.before, replace(given, fill="zero"), clock, schedule)
        if expected.ending.violation:
            return Undefined(_ids(expected.ending.violation.place, expected.launches))
        if self.strict and expected.ending.strayed:
            return Undefined()
        if (ids := _undefined_thread(expected, clock)) is not None:
            return Undefined(ids)
        return self._reached(expected, clock)

    def _reached(self, expected: Concrete, clock: Clock) -> Counterexample | None:
        """A counterexample to a private function must also have the memory that a caller gives it."""
        for _ in range(MOST_REFITS):
            found = self._confirm(expected, clock)
            if not (found and found.runs and self.callers):
                return found
            if (given := self.callers.with_their_memory(found.runs, clock)) is expected.given:
                return found
            if given is None:
                break
            expected = run_concretely(self.before, given, clock, expected.threads.schedule)
            if expected.ending.violation or (self.strict and expected.ending.strayed):
                break
        return None

    def _confirm(self, expected: Concrete, clock: Clock) -> Counterexample | None:
        if expected.ending.undecided or self._rewrites_foreign_ops() or not _keeps_to_its_effects(expected):
            return None
        for backwards in (False, True)[: 1 + (expected.launches > 0 and not expected.threads.sampled)]:
            schedule = replace(expected.threads.schedule, backwards=backwards)
            actual = run_concretely(self.after, expected.given, clock, schedule, expected)
            if not actual.ending.violation:
                rule_out_others(expected, actual, clock)
            elif actual.ending.violation.breach is Breach.BOUNDS and self._may_be_larger(expected, actual):
                return None
            if found := difference(expected, actual, self.source):
                return found
        return None

    def _may_be_larger(self, expected: Concrete, actual: Concrete) -> bool:
        """A caller, or a thread that did not run, may show that AFTER stayed inside the allocation."""
        if actual.touches[-1].buffer.request:
            return False
        unbounded = not all(touch.access.backed for touch in expected.touches)
        return self.callers is not None or (unbounded and leaves_threads_out(expected))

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
    for touch in (each for each in run.touches if not each.buffer.request):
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


def _undefined_thread(run: Concrete, clock: Clock) -> Model | None:
    """Among the threads that this run left out."""
    return AllThreads(run, clock).undefined_one() if leaves_threads_out(run) else None
