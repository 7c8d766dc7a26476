"""Runs a sample of each side, and grows the two until a difference between them holds of the whole."""

from __future__ import annotations

from dataclasses import replace

from gpumemlab.verifier.refute.buffers import promises_a_size
from gpumemlab.verifier.refute.concrete import Concrete, run_concretely
from gpumemlab.verifier.refute.inputs import Input
from gpumemlab.verifier.refute.outcome import (
    Witness,
    in_callers_memory,
    in_returned_memory,
    last_write,
    value_differs,
)
from gpumemlab.verifier.refute.races import NewRaces
from gpumemlab.verifier.refute.record import Violation
from gpumemlab.verifier.refute.sampling import Others
from gpumemlab.verifier.refute.schedule import Corner, Sample, Schedule
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.values import Value
from gpumemlab.verifier.semantics.world import Breach
from gpumemlab.verifier.smt.clock import Clock
from gpumemlab.verifier.smt.terms import TRUE

MOST_ROUNDS = 8


class PartialRuns:
    def __init__(
        self, before: Program, after: Program, given: Input, schedule: Schedule, corner: Corner, clock: Clock
    ) -> None:
        self._after, self._samples = after, (Sample(corner), Sample(corner))
        self._schedules = [replace(schedule, sample=sample) for sample in self._samples]
        self.expected = run_concretely(before, given, clock, self._schedules[0])
        self.actual: Concrete | None = None
        self._ours = Others(self.expected, self._samples[0])
        self._theirs: Others | None = None

    def settle(self) -> bool:
        """Whether the runs may now be compared. If BEFORE's ends in a violation, that is real."""
        for _ in range(MOST_ROUNDS):
            expected, sizes = self.expected, [sample.size for sample in self._samples]
            if expected.ending.violation or expected.ending.undecided:
                self._ours.add_sources(expected, expected.touches)
                promising = expected.ending.violation is not None
            else:
                if self.actual is None:
                    self.actual = self._run(self._after, self._schedules[1], expected)
                promising = self._grow(expected, self.actual)
            if sizes == [sample.size for sample in self._samples]:
                return promising and (not (self.actual and expected.sampled) or self._ours.are_defined)
            self.actual = None
            if sizes[0] != self._samples[0].size:
                self.expected = self._run(expected.program, self._schedules[0], None)
        return False

    def _run(self, program: Program, schedule: Schedule, reference: Concrete | None) -> Concrete:
        return run_concretely(program, self.expected.given, self.expected.clock, schedule, reference)

    def _grow(self, expected: Concrete, actual: Concrete) -> bool:
        """Add what the next difference rests on. Returns whether there is one to look at."""
        ours = self._ours
        theirs = self._theirs = self._theirs or Others(actual, self._samples[1])
        if not (expected.sampled or actual.sampled):
            return True
        actual.ending.violation = actual.ending.violation or self._overrun(expected, actual)
        if violation := actual.ending.violation:
            theirs.add_sources(actual, actual.touches[: violation.touches])
            return True
        found = [*in_callers_memory(expected, actual), *in_returned_memory(expected, actual)]
        if not (found or _may_hide_a_difference(expected, actual)):
            return False
        if ours.add_sources(expected, expected.touches) | theirs.add_sources(actual, actual.touches):
            return True
        if found:
            span = _element(expected, actual, witness := found[0])
            sides = (ours, expected, witness.expected), (theirs, actual, witness.actual)
            if (added := [others.add_writers(run, buffer, span) for others, run, buffer in sides]) == [0, 0]:
                expected.memory.trust_only({(witness.expected.base, at) for at in span})
                return True
            if any(added):
                return False
        # A race is real whatever else AFTER does, so only BEFORE's bytes need to be final.
        if raced := NewRaces(expected, actual).witness():
            span = _element(expected, actual, raced)
            if ours.add_writers(expected, raced.expected, span) == 0:
                expected.memory.trust_only({(raced.expected.base, at) for at in span})
                actual.memory.trust_only(())
                return True
        if not value_differs(*_results(expected, actual)):
            return False
        expected.memory.trust_only(())
        return True

    def _overrun(self, expected: Concrete, actual: Concrete) -> Violation | None:
        """AFTER's sample may go further into a buffer than BEFORE's, but not further than all of BEFORE."""
        if not expected.sampled or promises_a_size(expected.program) or actual.events:
            return None
        for start, buffer in actual.memory.outer.items():
            known = expected.memory.outer.get(start)
            if buffer.grows and known and buffer.extent.stop > known.extent.stop:
                touches = (each for each in enumerate(actual.touches) if each[1].buffer is buffer)
                number, touch = max(touches, key=lambda each: each[1].span.stop)
                if not self._ours.go_as_far(touch):
                    why = f"{'writes' if touch.writes else 'reads'} outside its allocation"
                    return Violation(why, Breach.BOUNDS, touch.op, touch.place, 0, number)
        return None


def _results(*runs: Concrete) -> list[Value]:
    return [tuple(run.ending.results or ()) for run in runs]


def _may_hide_a_difference(expected: Concrete, actual: Concrete) -> bool:
    """What a missing thread should have written reads as poison, which anything may stand for."""
    if not (
        expected.ending.results or any(not each.buffer.request for each in expected.touches if each.writes)
    ):
        return expected.shuffled
    reads = (touch for touch in expected.touches if not touch.writes and touch.buffer.request)
    return (
        expected.shuffled
        or bool(actual.threads.races.found)
        or value_differs(*_results(expected, actual))
        or any(part.poison is TRUE or part.undefined.value != 0 for each in reads for part, _ in each.data)
    )


def _element(expected: Concrete, actual: Concrete, witness: Witness) -> range:
    """The first wrong element. One that BEFORE writes comes first, since fewer threads tend to write it."""
    offset = min(witness.offsets, key=lambda at: at not in witness.expected.cells)
    write = last_write(expected, witness.expected, offset) or last_write(actual, witness.actual, offset)
    return write.span if write else range(offset, offset + 1)
