"""Lines up two symbolic runs, and states what must hold for AFTER to be right."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest

from gpumemlab.verifier.prove.liveness import dead_ops
from gpumemlab.verifier.prove.symbolic import Symbolic, run_symbolically
from gpumemlab.verifier.semantics.interpreter import at_line
from gpumemlab.verifier.semantics.values import refines
from gpumemlab.verifier.semantics.world import Breach, Event, Program
from gpumemlab.verifier.smt.solver import Clock, solve
from gpumemlab.verifier.smt.terms import FALSE, TRUE, Term, all_of, const, eq, implies, rewrite, subterms

GOALS_EXAMINED = 200  # when looking for the one that failed


@dataclass(frozen=True)
class Goal:
    condition: Term
    doubt: str  # what is left in doubt if it is not proved
    refutable: bool = True


@dataclass
class Comparison:
    before: Symbolic
    after: Symbolic
    suspects: list[Goal] = field(default_factory=list)

    @classmethod
    def of(cls, before: Program, after: Program, clock: Clock, *, inductive: bool) -> Comparison:
        old, new = (run_symbolically(program, clock, inductive=inductive) for program in (before, after))
        runs = cls(old, new)
        if runs.mismatch and (dead := dead_ops(before.function)):
            trimmed = cls(
                run_symbolically(replace(before, skipped=dead), clock, inductive=inductive), runs.after
            )
            return runs if trimmed.mismatch else trimmed
        return runs

    @cached_property
    def mismatch(self) -> tuple[Event, Event] | None:
        """The first place where the traces hold different kinds of event. Each ends with its return."""
        pairs = zip_longest(self.before.events, self.after.events)
        return next((pair for pair in pairs if pair[0].signature != pair[1].signature), None)

    @cached_property
    def goals(self) -> list[Goal]:
        """Those that do not hold by their very form."""
        known = {TRUE, *self.before.assumptions()}
        return [goal for goal in self._all_goals() if goal.condition not in known]

    def _all_goals(self) -> Iterator[Goal]:
        for expected, actual in zip(self.before.events, self.after.events, strict=False):
            if expected.signature != actual.signature:
                yield Goal(~(expected.guard | actual.guard), _mismatch_in_words(expected, actual))
                break
            where = f"{expected.signature[0]}{at_line(expected.op)}"
            yield Goal(eq(expected.guard, actual.guard), f"cannot show that both sides reach {where} alike")
            same_values = refines(tuple(expected.values), tuple(actual.values))
            yield Goal(
                implies(expected.guard, same_values), f"cannot show that {where} is the same on both sides"
            )
            if expected.memory and actual.memory:
                doubt = f"cannot show that memory is the same at {where}"
                for same in expected.memory.refined_by(actual.memory):
                    yield Goal(implies(expected.guard, same), doubt)
        for each in self.after.requirements:
            doubt = f"cannot rule out that AFTER {each.why}{at_line(each.op)}"
            yield Goal(each.condition, doubt, each.breach is not Breach.UNMODELLED)

    @cached_property
    def failure(self) -> Term:
        """Satisfiable unless AFTER is right."""
        return self.breaking(self.goals)

    def breaking(self, goals: Sequence[Goal]) -> Term:
        """That BEFORE is defined, and one of these goals fails."""
        broken = ~all_of(dict.fromkeys(goal.condition for goal in goals))
        if broken is FALSE:
            return FALSE
        # What BEFORE shows to be allocated or aligned matters only to goals that ask the same question.
        asked = {term.data for term in subterms([broken]) if _is_promise(term)}
        assumed = all_of(dict.fromkeys(self.before.assumptions()))
        return (
            rewrite([assumed], lambda term: TRUE if _is_promise(term) and term.data not in asked else None)[0]
            & broken
        )

    def doubt(self, clock: Clock) -> str | None:
        """Why the proof fails, if it does. The goals that were seen to fail become the `suspects`."""
        if self.mismatch:
            return _mismatch_in_words(*self.mismatch)
        examined = self.goals[:GOALS_EXAMINED]
        formulas = [self.failure, *(goal.condition for goal in examined)]
        # Most faults show on ordinary numbers, and finding others at 64 bits is slow.
        for failure, *conditions in (rewrite(formulas, _ordinary), formulas) if examined else ():
            if (model := solve(failure, clock, [*dict.fromkeys(conditions)])) is not None:
                pairs = zip(examined, conditions, strict=True)
                self.suspects += (goal for goal, condition in pairs if model[condition] is FALSE)
                return self.suspects[0].doubt if self.suspects else "cannot show that the two sides agree"
        return None


def _is_promise(term: Term) -> bool:
    return term.op == "apply" and term.data.startswith("ok ")


def _ordinary(term: Term) -> Term | None:
    """A value for each number that may be a factor in an address."""
    if _is_promise(term):
        return TRUE
    if term.op != "symbol" or term.width != 64 or term.data.endswith("base") or term.data == "any address":
        return None
    if ".size" in term.data or ".stride" in term.data:
        return const(2**20 + ord(term.data[-1]))
    return const(2 if term.data.startswith("arg") else 1)


def _mismatch_in_words(expected: Event, actual: Event) -> str:
    first, second = (f"{event.signature[0]}{at_line(event.op)}" for event in (expected, actual))
    if expected.signature[0] == actual.signature[0]:
        return f"{first} has another form in AFTER"
    return f"BEFORE has {first} where AFTER has {second}, and no concrete run tells them apart"
