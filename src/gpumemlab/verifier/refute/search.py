"""Looks for the smallest input on which the two sides differ. Only a concrete run can confirm one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import tee

from gpumemlab.verifier.prove.refinement import Comparison
from gpumemlab.verifier.prove.symbolic import Symbolic
from gpumemlab.verifier.prove.vacuity import at_corners, kindly
from gpumemlab.verifier.refute.candidates import Stage, smallest
from gpumemlab.verifier.refute.concrete import Concrete, run_concretely
from gpumemlab.verifier.refute.describe import Source
from gpumemlab.verifier.refute.difference import difference
from gpumemlab.verifier.refute.races import ThreadId
from gpumemlab.verifier.refute.sampling import AllThreads, isolate, leaves_threads_out
from gpumemlab.verifier.report import Counterexample
from gpumemlab.verifier.semantics.alignment import as_arithmetic, has_claim
from gpumemlab.verifier.semantics.dialects.gpu import id_symbol
from gpumemlab.verifier.semantics.symbol_table import Entry
from gpumemlab.verifier.semantics.values import Unsupported
from gpumemlab.verifier.semantics.world import Breach, Program
from gpumemlab.verifier.smt.solver import Clock, Model, OutOfTime, solve
from gpumemlab.verifier.smt.terms import (
    TRUE,
    ZERO,
    Term,
    all_of,
    const,
    substitute,
)

MOST_GOALS = 24
RETRIES = 12
_IMPLIES_ALIGNMENT = ("llvm.byval", "llvm.byref", "llvm.sret")


STAGES = (
    Stage(4),
    Stage(12),
    Stage(24),
    Stage(5, plain=False),
    Stage(12, floor=2),
    Stage(12, floor=3, directed=False),
    Stage(34),
    Stage(64, plain=False),
    Stage(24, floor=9, directed=False),
)


@dataclass
class Search:
    before: Program
    after: Program
    source: Source
    clock: Clock
    attempt: Comparison | None  # the proof that failed
    fixed: Mapping[str, int]  # arguments that the function's callers decide
    strict: bool = True  # BEFORE must meet its preferences

    def run(self) -> Counterexample | None:
        return self._in_stages() or self._misaligned() or self._straying()

    def _in_stages(self) -> Counterexample | None:
        tried: set[object] = set()
        spent: set[object] = set()  # more bits would give the same candidate, or only take longer
        # Each stage gets its own pass over comparisons that are made only once, and only when needed.
        for stage, comparisons in zip(STAGES, tee(self._comparisons(), len(STAGES)), strict=True):
            for world, formula in comparisons:
                if (line := (world, replace(stage, bits=0))) in spent or (stage.directed and world in spent):
                    continue
                target, count = formula if stage.directed else self._defined(world), len(tried)
                try:
                    if found := self._pursue(world, target, stage, self.clock.share(0.25), tried):
                        return found
                except OutOfTime:
                    spent.add(world)
                except Unsupported:
                    pass
                if len(tried) > count and stage.plain:
                    spent.add(line)
                elif stage.plain and stage.floor == 1 and world not in spent:
                    break  # if the proof fails on nothing this small, unrolling will find nothing either
        return None

    def _misaligned(self) -> Counterexample | None:
        """A pointer that BEFORE takes, and that AFTER needs better aligned."""
        attempt, function = self.attempt, self.before.function
        implied = any(word in function.attributes.get("arg_attrs", "") for word in _IMPLIES_ALIGNMENT)
        # Callers, callees and ops with no model may all vouch for a pointer.
        if not attempt or attempt.before.effects or implied or Entry(function, ()).is_private:
            return None
        new_claims = [goal.condition for goal in attempt.goals if has_claim(goal.condition)]
        if not new_claims:
            return None
        world = attempt.before
        broken = as_arithmetic(~all_of(new_claims) & all_of(world.assumptions()))
        formula = kindly(broken, world.pins) & self._defined(world)
        return self._pursue(world, formula, Stage(12, skewed=True), self.clock, set())

    def _straying(self) -> Counterexample | None:
        """A right pass may rely on a preference, unless no input meets it. None may break a memref's type."""
        if not (self.attempt and self.attempt.before.preferences):
            return None
        found = replace(self, strict=False)._in_stages()
        violation = found and found.runs and found.runs[1].violation
        if not found or (violation and violation.breach is Breach.TYPE):
            return found
        return found if solve(self._defined(self.attempt.before), self.clock) is None else None

    def _comparisons(self) -> Iterator[tuple[Symbolic, Term]]:
        """The failed proof points at any iteration, but may point where no run goes. Unrolling is exact."""
        if self.attempt:
            yield self.attempt.before, self._differing(self.attempt)
            if (
                not any(op.regions for op in self.before.ops[1:] + self.after.ops[1:])
                and not self.attempt.mismatch
            ):
                return
        try:
            unrolled = Comparison.of(self.before, self.after, self.clock.share(0.4), inductive=False)
            yield unrolled.before, self._differing(unrolled)
        except (OutOfTime, Unsupported):
            if not self.attempt:
                world = Symbolic(self.before, self.clock, False, frozenset())
                yield world, TRUE

    def _preferences(self, world: Symbolic) -> list[Term]:
        return world.preferences if self.strict else []

    def _defined(self, world: Symbolic) -> Term:
        wanted = all_of(dict.fromkeys([world.definedness(), *world.wishes, *self._preferences(world)]))
        first = dict.fromkeys(world.extents, ZERO)
        last = {id_: extent - 1 for id_, extent in world.extents.items()}
        wanted &= substitute(wanted, first) & substitute(wanted, last)
        return kindly(at_corners(world, wanted), world.pins)

    def _differing(self, comparison: Comparison) -> Term:
        before, after = comparison.before, comparison.after
        goals = [goal for goal in comparison.goals if goal.refutable]
        if len(goals) > MOST_GOALS:  # then the input is the smallest for the first fault, not for any
            goals = [goal for goal in comparison.suspects if goal.refutable][:2] or goals
        wishes = *before.wishes, *after.wishes, *self._preferences(before)
        wanted = all_of(dict.fromkeys([comparison.breaking(goals), *wishes]))
        return kindly(wanted, after.pins | before.pins, allocated=False) & self._defined(before)

    def _pursue(
        self, world: Symbolic, formula: Term, stage: Stage, clock: Clock, tried: set[object]
    ) -> Counterexample | None:
        for _ in range(RETRIES):
            if not (candidate := smallest(self.before, self.fixed, world, formula, stage, clock)):
                return None
            (given, schedule), clock = candidate, self.clock.share(0.5)
            if (key := repr((given.numbers, given.cells, schedule))) in tried:
                return None
            tried.add(key)
            expected = run_concretely(self.before, given, clock, schedule)
            # Numbers in memory may be indices, which the usual fill puts out of bounds.
            if expected.violation and any(not touch.writes for touch in expected.touches):
                expected = run_concretely(self.before, replace(given, fill="alternating"), clock, schedule)
                if expected.violation:
                    expected = run_concretely(self.before, replace(given, fill="zero"), clock, schedule)
            if expected.violation:
                ids = _ids(expected.violation.place, expected.launches)
            elif self.strict and expected.strayed:
                return None
            elif (ids := _undefined_thread(expected, clock)) is None:
                return self._confirm(expected, clock)
            if not ids:
                return None
            formula &= substitute(kindly(world.definedness(), world.pins), ids)
        return None

    def _confirm(self, expected: Concrete, clock: Clock) -> Counterexample | None:
        if expected.undecided:
            return None
        for backwards in (False, True)[: 1 + (expected.launches > 0 and not expected.sampled)]:
            schedule = replace(expected.schedule, backwards=backwards)
            actual = run_concretely(self.after, expected.given, clock, schedule, expected)
            unbounded = not all(touch.access.backed for touch in expected.touches)
            if not actual.violation:
                isolate(expected, actual, clock)
            elif "allocation" in actual.violation.why and unbounded and leaves_threads_out(expected):
                return None  # a thread that did not run may show the allocation to be larger
            if found := difference(expected, actual, self.source):
                return found
        return None


def _ids(place: ThreadId | None, launch: int) -> Model | None:
    return (
        {id_symbol(launch, i): const(n) for i, n in enumerate(place.block + place.thread)} if place else None
    )


def _undefined_thread(run: Concrete, clock: Clock) -> Model | None:
    """Among the threads that this run left out."""
    return AllThreads(run, clock).undefined_one() if leaves_threads_out(run) else None
