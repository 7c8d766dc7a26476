"""Lines up two symbolic runs, and states what must hold for AFTER to be right."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest

from gpumemlab.ir import Op
from gpumemlab.verifier.prove.liveness import dead_ops, live_ops
from gpumemlab.verifier.prove.lockstep import Lockstep
from gpumemlab.verifier.prove.matching import in_lockstep
from gpumemlab.verifier.prove.plan import Group, Variable
from gpumemlab.verifier.prove.reuse import used_more
from gpumemlab.verifier.prove.symbolic import Symbolic
from gpumemlab.verifier.semantics.dialects.integers import OPERATIONS, flags_of
from gpumemlab.verifier.semantics.events import Event
from gpumemlab.verifier.semantics.interpreter import at_line
from gpumemlab.verifier.semantics.memory import ANY_ADDRESS
from gpumemlab.verifier.semantics.parameters import parameters
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.unknowns import UNSTEADY, Right, promise, promise_of
from gpumemlab.verifier.semantics.values import Scalar, leaves, refines, terms_of
from gpumemlab.verifier.semantics.world import Breach
from gpumemlab.verifier.smt.clock import Clock
from gpumemlab.verifier.smt.smtlib import Exact
from gpumemlab.verifier.smt.solver import solve
from gpumemlab.verifier.smt.terms import (
    FALSE,
    ONE,
    TRUE,
    Term,
    all_of,
    any_of,
    const,
    eq,
    implies,
    overflows,
    rewrite,
    subterms,
)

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
    def of(cls, before: Program, after: Program, world: type[Symbolic], clock: Clock) -> Comparison:
        def run(program: Program) -> Comparison:
            if world is Lockstep:
                return cls(*in_lockstep(program, after, clock))
            return cls(world.of(program, clock), world.of(after, clock))

        runs = run(before)
        if runs.mismatch and (dead := dead_ops(before.whole)):
            trimmed = run(replace(before, skipped=dead))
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
        known = {TRUE, *self.before.conditions.assumptions()}
        goals = (
            *self._same_events(),
            *self._same_state(),
            *self._defined(),
            *self._aligned(),
            *self._steady_choices(),
            *self._steady_reuse(),
            *self._still_wraps(),
            *self._still_made_from_integers(),
        )
        return [goal for goal in goals if goal.condition not in known]

    def _same_events(self) -> Iterator[Goal]:
        for expected, actual in zip(self.before.events, self.after.events, strict=False):
            if expected.signature != actual.signature:
                yield Goal(~(expected.guard | actual.guard), _mismatch_in_words(expected, actual))
                break
            where = f"{expected.signature.words}{at_line(expected.op)}"
            yield Goal(eq(expected.guard, actual.guard), f"cannot show that both sides reach {where} alike")
            same_values = refines(tuple(expected.values), tuple(actual.values))
            yield Goal(
                implies(expected.guard, same_values), f"cannot show that {where} is the same on both sides"
            )
            if expected.memory and actual.memory:
                doubt = f"cannot show that memory is the same at {where}"
                for same in expected.memory.refined_by(actual.memory):
                    yield Goal(implies(expected.guard, same), doubt)

    def _same_state(self) -> Iterator[Goal]:
        """The first variable of each group speaks for it: BEFORE's refine to it, and it to AFTER's."""
        for ours, theirs in zip(self.before.conditions.loops, self.after.conditions.loops, strict=False):
            doubt = f"cannot show that the loop{at_line(ours.op)} carries the same on both sides"
            leaders: dict[Group, Variable] = {}
            for run in (ours, theirs):
                for each in run.variables:
                    leader = leaders.setdefault(each.group, each)
                    if run is ours and replace(each.first, poison=leader.first.poison) != leader.first:
                        # What is assumed of BEFORE's turns rests on this, so it must not help to prove it.
                        yield Goal(FALSE, doubt, False)
                    wider, narrower = (each, leader) if run is ours else (leader, each)
                    yield Goal(implies(ours.entered, refines(wider.first, narrower.first)), doubt)
                    yield Goal(implies(ours.again, refines(wider.following, narrower.following)), doubt)
            for group, leader in leaders.items():
                yield Goal(
                    const(group.has_room(leader.first) and group.has_room(leader.following), 1), doubt, False
                )
        for condition, doubt in self.before.conditions.obligations + self.after.conditions.obligations:
            yield Goal(condition, doubt, False)

    def _defined(self) -> Iterator[Goal]:
        for each in self.after.conditions.requirements:
            doubt = f"cannot rule out that AFTER {each.why}{at_line(each.op)}"
            yield Goal(each.condition, doubt, each.breach is not Breach.UNMODELLED)

    @cached_property
    def before_is_aligned(self) -> Term:
        """Whether BEFORE's own blocks state enough for its accesses. IR written by hand often does not."""
        return all_of(dict.fromkeys(claim.as_stated for claim in self.before.conditions.local_claims))

    def _aligned(self) -> Iterator[Goal]:
        known = {claim.as_stated for claim in self.before.conditions.local_claims}
        for claim in self.after.conditions.local_claims:
            if claim.in_fact not in known:
                doubt = f"cannot show that the access{at_line(claim.op)} is as aligned as it claims"
                yield Goal(implies(self.before_is_aligned, claim.in_fact), doubt)

    def _steady_choices(self) -> Iterator[Goal]:
        """BEFORE can read undefined bits as AFTER does only if it gets to choose at least as often."""
        for ours, theirs in zip(self.before.conditions.choices, self.after.conditions.choices, strict=False):
            if ours[: len(theirs)] != theirs:
                yield Goal(
                    FALSE, "AFTER may pick new values for undefined bits where BEFORE keeps one", False
                )

    @cached_property
    def reused(self) -> list[Scalar]:
        return used_more(self.before, self.after)

    def _steady_reuse(self) -> Iterator[Goal]:
        """What is computed from undefined bits may differ at each use too."""
        for term in subterms(value.poison for value in self.reused):
            if term.data == UNSTEADY:
                doubt = "AFTER uses a value more often than BEFORE, and each use of `undef` may differ"
                yield Goal(eq(term.args[1], 0) | ~term, doubt, False)

    def _still_made_from_integers(self) -> Iterator[Goal]:
        """Such a pointer may reach any allocation, so no other with its address may stand for it."""
        ours = _made_from_integers(self.before)
        theirs = _made_from_integers(self.after) if ours else []
        for address in ours:
            kept = any_of(eq(address, other) for other in theirs if other.width == address.width)
            if kept is not TRUE and _matters(address, self.before):
                yield Goal(kept, "AFTER drops an llvm.inttoptr, whose result may reach any allocation", False)

    @cached_property
    def _wrapping(self) -> dict[str, Term]:
        """What BEFORE computes with adds, subs, muls and shifts that are defined to wrap round."""
        made_by, values = self.before.program.definitions, self.before.values
        names = (name for name, op in made_by.items() if _wraps(op))
        return {name: value.bits for name in names if isinstance(value := values.get(name), Scalar)}

    @cached_property
    def exact(self) -> list[Exact]:
        """The parts of affine expressions that a proof may take not to overflow.

        AFTER's count only as a rearrangement of BEFORE's, and none vouches for the same sum of ops that wrap.
        """
        ours, theirs = self.before.conditions.exact, self.after.conditions.exact
        wrapping = set(self._wrapping.values()) if ours else set()
        return [each for each in ours + theirs if each.result not in wrapping] if ours else []

    def _still_wraps(self) -> Iterator[Goal]:
        """A number that wraps in BEFORE may become an affine expression only if it is used as an index."""
        if not self.after.conditions.exact:
            return
        numbers = (name for op in self.before.program.ops if not _wraps(op) for name in _used_as_numbers(op))
        wrapping = {self._wrapping[name] for name in numbers if name in self._wrapping}
        known = {each.result for each in self.before.conditions.exact}
        for each in self.after.conditions.exact if wrapping else ():
            if (
                each.result in wrapping
                and each.result not in known
                and each.result not in (each.left, each.right)
            ):
                fits = implies(each.guard, ~overflows(each.operation, True, each.left, each.right))
                yield Goal(fits, "an affine expression of AFTER may overflow where BEFORE wraps round", False)

    @cached_property
    def failure(self) -> Term:
        """Satisfiable unless AFTER is right."""
        return self.breaking(self.goals)

    def breaking(self, goals: Sequence[Goal]) -> Term:
        """That BEFORE is defined, and one of these goals fails."""
        broken = ~all_of(dict.fromkeys(goal.condition for goal in goals))
        if broken is FALSE:
            return FALSE
        asked = {promised for term in subterms([broken]) if (promised := promise_of(term))}

        def as_needed(term: Term) -> Term | None:
            """A right that BEFORE shows matters only to goals that ask the same question."""
            if not (promised := promise_of(term)):
                return None
            kept = term if promised in asked else TRUE
            if promised.right is Right.WRITE and promised._replace(right=Right.READ) in asked:
                return kept & promise(Right.READ, promised.detail, term.args)
            return kept

        return rewrite([all_of(dict.fromkeys(self.before.conditions.assumptions()))], as_needed)[0] & broken

    def doubt(self, clock: Clock) -> str | None:
        """Why the proof fails, if it does. The goals that were seen to fail become the `suspects`."""
        if self.mismatch:
            return _mismatch_in_words(*self.mismatch)
        examined = self.goals[:GOALS_EXAMINED]
        formulas = [self.failure, *(goal.condition for goal in examined)]
        # Most faults show on ordinary numbers, and finding others at 64 bits is slow.
        for failure, *conditions in (self._on_ordinary_numbers(formulas), formulas) if examined else ():
            if (model := solve(failure, clock, [*dict.fromkeys(conditions)])) is not None:
                pairs = zip(examined, conditions, strict=True)
                self.suspects += (goal for goal, condition in pairs if model[condition] is FALSE)
                return self.suspects[0].doubt if self.suspects else "cannot show that the two sides agree"
        return None

    def _on_ordinary_numbers(self, formulas: Sequence[Term]) -> list[Term]:
        """With a value for each number that may be a factor in an address."""
        values = {term: term for term in (ANY_ADDRESS, *self.before.hints.pins)}
        for number, each in enumerate(parameters(self.before.program)):
            large = each.role in ("size", "stride")
            values[each.symbol] = (
                each.symbol if each.role == "address" else const(2**20 + number if large else 2)
            )

        def ordinary(term: Term) -> Term | None:
            if promise_of(term):
                return TRUE
            return values.get(term, ONE) if term.op == "symbol" and term.width == 64 else None

        return rewrite(formulas, ordinary)


def _made_from_integers(run: Symbolic) -> list[Term]:
    ops = live_ops(run.program.whole) if "llvm.inttoptr" in run.program.names else []
    results = tuple(run.values.get(op.results[0], ()) for op in ops if op.name == "llvm.inttoptr")
    return [pointer.bits for pointer in leaves(results)]


def _matters(address: Term, run: Symbolic) -> bool:
    """Whether the run may access it, or hand it to others."""
    seen = run.conditions.visible_terms(run.events)
    for each in (variable for loop in run.conditions.loops for variable in loop.variables):
        seen += terms_of((each.first, each.following))
    origins = {term for term in subterms([address]) if not term.args and term.value is None}
    return not origins or not origins.isdisjoint(subterms(seen))


def _wraps(op: Op) -> bool:
    return OPERATIONS.get(op.name) in ("add", "sub", "mul", "shl") and not flags_of(op)


def _used_as_numbers(op: Op) -> Sequence[str]:
    if op.name in ("memref.store", "affine.store", "memref.atomic_rmw"):
        return op.operands[:1]
    return () if op.name.startswith(("memref.", "affine.")) else op.operands


def _mismatch_in_words(expected: Event, actual: Event) -> str:
    first, second = (f"{event.signature.words}{at_line(event.op)}" for event in (expected, actual))
    if expected.signature.words == actual.signature.words:
        return f"{first} has another form in AFTER"
    return f"BEFORE has {first} where AFTER has {second}, and no concrete run tells them apart"
