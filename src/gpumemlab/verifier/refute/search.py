"""Looks for the smallest input on which the two sides differ. Only a concrete run can confirm one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import tee

from gpumemlab.ir.text import dictionary, inside
from gpumemlab.verifier.prove.refinement import Comparison
from gpumemlab.verifier.prove.symbolic import Symbolic
from gpumemlab.verifier.prove.unrolled import Unrolled
from gpumemlab.verifier.prove.vacuity import at_corners, kindly
from gpumemlab.verifier.refute.callers import Callers
from gpumemlab.verifier.refute.candidates import Stage, smallest
from gpumemlab.verifier.refute.concrete import Concrete, run_concretely
from gpumemlab.verifier.refute.counterexample import Counterexample
from gpumemlab.verifier.refute.difference import difference
from gpumemlab.verifier.refute.sampling import AllThreads, leaves_threads_out, rule_out_others
from gpumemlab.verifier.semantics.alignment import as_arithmetic, has_claim
from gpumemlab.verifier.semantics.catalogue import is_foreign
from gpumemlab.verifier.semantics.grid import ThreadId, id_symbol
from gpumemlab.verifier.semantics.program import Program, attributes_at
from gpumemlab.verifier.semantics.promises import of_llvm, unknown_promises
from gpumemlab.verifier.semantics.symbol_table import CALLS
from gpumemlab.verifier.semantics.world import Breach
from gpumemlab.verifier.smt.clock import Clock, OutOfTime
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.solver import Model, solve
from gpumemlab.verifier.smt.terms import (
    TRUE,
    ZERO,
    Term,
    all_of,
    const,
    substitute,
)
from gpumemlab.verifier.source import Source

MOST_GOALS = 24
RETRIES = 12
MOST_REFITS = 3
_IMPLIES_ALIGNMENT = {"llvm.byval", "llvm.byref", "llvm.sret"}
_KEPT_BY_EVERY_INPUT = _IMPLIES_ALIGNMENT | {
    f"llvm.{name}"
    for name in """align dereferenceable dereferenceable_or_null inreg noalias nocapture nofree nonnull
    noundef readnone readonly signext writeonly zeroext""".split()  # noqa: SIM905
}
"""Attributes of arguments and results. Any other of LLVM's may rule out the input that the search finds."""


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
    callers: Callers | None  # if only they can call it
    strict: bool = True  # BEFORE must meet its preferences

    def run(self) -> Counterexample | None:
        promised = unknown_promises(self.before.function) - {"memory_effects"}
        if promised or of_llvm(self.before.argument_attributes) - _KEPT_BY_EVERY_INPUT:
            return None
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
        attempt, implied = self.attempt, self.before.argument_attributes & _IMPLIES_ALIGNMENT
        # Callers, callees and ops with no model may all vouch for a pointer.
        if not attempt or attempt.before.effects or implied or self.before.entry.is_private:
            return None
        new_claims = [goal.condition for goal in attempt.goals if has_claim(goal.condition)]
        if not new_claims:
            return None
        world = attempt.before
        broken = as_arithmetic(~all_of(new_claims) & all_of(world.conditions.assumptions()))
        formula = kindly(broken, world.hints.pins) & self._defined(world)
        return self._pursue(world, formula, Stage(12, skewed=True), self.clock, set())

    def _straying(self) -> Counterexample | None:
        """A right pass may rely on a preference, unless no input meets it. None may break a memref's type."""
        if not (self.attempt and self.attempt.before.hints.preferences):
            return None
        found = replace(self, strict=False)._in_stages()
        violation = found and found.runs and found.runs[1].ending.violation
        if not found or (violation and violation.breach is Breach.TYPE):
            return found
        return found if solve(self._defined(self.attempt.before), self.clock) is None else None

    def _comparisons(self) -> Iterator[tuple[Symbolic, Term]]:
        """The failed proof points at any iteration, but may point where no run goes. Unrolling is exact."""
        if self.attempt:
            yield self.attempt.before, self._differing(self.attempt)
            ops = self.before.ops[1:] + self.after.ops[1:]
            if not any(op.regions or op.name in CALLS for op in ops) and not self.attempt.mismatch:
                return
        try:
            unrolled = Comparison.of(self.before, self.after, Unrolled, self.clock.share(0.4))
            yield unrolled.before, self._differing(unrolled)
        except (OutOfTime, Unsupported):
            if not self.attempt:
                world = Unrolled(self.before, self.clock)
                yield world, TRUE

    def _preferences(self, world: Symbolic) -> list[Term]:
        return world.hints.preferences if self.strict else []

    def _defined(self, world: Symbolic) -> Term:
        needs = world.conditions.definedness(), *world.hints.wishes, *world.hints.safeguards
        wanted = all_of(dict.fromkeys([*needs, *self._preferences(world)]))
        first = dict.fromkeys(world.hints.extents, ZERO)
        last = {id_: extent - 1 for id_, extent in world.hints.extents.items()}
        wanted &= substitute(wanted, first) & substitute(wanted, last)
        occurs = self.callers.arguments_occur if self.callers else TRUE
        return kindly(at_corners(world, wanted), world.hints.pins) & occurs

    def _differing(self, comparison: Comparison) -> Term:
        before, after = comparison.before, comparison.after
        goals = [goal for goal in comparison.goals if goal.refutable]
        if len(goals) > MOST_GOALS:  # then the input is the smallest for the first fault, not for any
            goals = [goal for goal in comparison.suspects if goal.refutable][:2] or goals
        wishes = *before.hints.wishes, *after.hints.wishes, *self._preferences(before)
        wanted = all_of(dict.fromkeys([comparison.breaking(goals), *wishes]))
        return kindly(wanted, after.hints.pins | before.hints.pins, allocated=False) & self._defined(before)

    def _pursue(
        self, world: Symbolic, formula: Term, stage: Stage, clock: Clock, tried: set[object]
    ) -> Counterexample | None:
        for _ in range(RETRIES):
            if not (candidate := smallest(self.before, world, formula, stage, clock)):
                return None
            (given, schedule), clock = candidate, self.clock.share(0.5)
            if (key := repr((given.numbers, given.cells, schedule))) in tried:
                return None
            tried.add(key)
            expected = run_concretely(self.before, given, clock, schedule)
            # Numbers in memory may be indices, which the usual fill puts out of bounds.
            if expected.ending.violation and any(not touch.writes for touch in expected.touches):
                expected = run_concretely(self.before, replace(given, fill="alternating"), clock, schedule)
                if expected.ending.violation:
                    expected = run_concretely(self.before, replace(given, fill="zero"), clock, schedule)
            if expected.ending.violation:
                ids = _ids(expected.ending.violation.place, expected.launches)
            elif self.strict and expected.ending.strayed:
                return None
            elif (ids := _undefined_thread(expected, clock)) is None:
                return self._reached(expected, clock)
            if not ids:
                return None
            formula &= substitute(kindly(world.conditions.definedness(), world.hints.pins), ids)
        return None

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
