"""Looks for the smallest input on which the two sides differ. Only a concrete run can confirm one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, tee

from gpumemlab.verifier.prove.refinement import Comparison
from gpumemlab.verifier.prove.symbolic import Symbolic
from gpumemlab.verifier.prove.unrolled import Unrolled
from gpumemlab.verifier.prove.vacuity import at_corners, kindly
from gpumemlab.verifier.refute.callers import Callers
from gpumemlab.verifier.refute.candidates import Stage, smallest
from gpumemlab.verifier.refute.concrete import LOOPS
from gpumemlab.verifier.refute.counterexample import Counterexample
from gpumemlab.verifier.refute.trial import IMPLIES_ALIGNMENT, Trial, Undefined, may_rule_out_inputs
from gpumemlab.verifier.semantics.alignment import as_arithmetic, has_claim
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.symbol_table import CALLS
from gpumemlab.verifier.semantics.world import Breach
from gpumemlab.verifier.smt.clock import Clock, OutOfTime
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.solver import solve
from gpumemlab.verifier.smt.terms import (
    TRUE,
    ZERO,
    Term,
    all_of,
    substitute,
)
from gpumemlab.verifier.source import Source

MOST_GOALS = 24
RETRIES = 12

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
        if may_rule_out_inputs(self.before):
            return None
        return self._in_stages() or self._misaligned() or self._straying()

    def near_the_proof(self, *, apart: bool) -> Counterexample | None:
        """Only what is quick: the failed proof's own goals, or where there is no loop, its mismatch."""
        has_loop = any(op.name in LOOPS for op in self.before.ops + self.after.ops)
        if not self.attempt or (self.attempt.mismatch and has_loop):
            return None
        stages = [stage for stage in STAGES[:4] if stage.plain or not apart]
        return self._in_stages(stages, islice(self._comparisons(), 1))

    def _in_stages(
        self, stages: Sequence[Stage] = STAGES, targets: Iterator[tuple[Symbolic, Term]] | None = None
    ) -> Counterexample | None:
        tried: set[object] = set()
        spent: set[object] = set()  # more bits would give the same candidate, or only take longer
        # Each stage gets its own pass over comparisons that are made only once, and only when needed.
        for stage, comparisons in zip(stages, tee(targets or self._comparisons(), len(stages)), strict=True):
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
        attempt, implied = self.attempt, self.before.argument_attributes & IMPLIES_ALIGNMENT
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
            if (key := repr((given.numbers, given.cells, schedule.suspects))) in tried:
                return None
            tried.add(key)
            outcome = Trial(self.before, self.after, self.source, self.callers, self.strict).on(
                given, schedule, clock
            )
            if not isinstance(outcome, Undefined):
                return outcome
            if not outcome.ids:
                return None
            formula &= substitute(kindly(world.conditions.definedness(), world.hints.pins), outcome.ids)
        return None
