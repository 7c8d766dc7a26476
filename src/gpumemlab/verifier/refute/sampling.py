"""What one thread can show about the rest: of a launch that is too large to run, or of a device function."""

from __future__ import annotations

from gpumemlab.verifier.prove.lockstep import Lockstep
from gpumemlab.verifier.prove.vacuity import kindly
from gpumemlab.verifier.refute.concrete import Concrete, Touch
from gpumemlab.verifier.semantics.events import EventKind
from gpumemlab.verifier.semantics.grid import id_symbol, known_extents
from gpumemlab.verifier.semantics.parameters import parameters
from gpumemlab.verifier.semantics.unknowns import Coordinate
from gpumemlab.verifier.semantics.values import Scalar
from gpumemlab.verifier.smt.clock import Clock
from gpumemlab.verifier.smt.solver import Model, solve
from gpumemlab.verifier.smt.terms import TRUE, Term, all_of, any_of, const, eq, less, substitute, symbol

MOST_TOUCHES = 64


def has_company(run: Concrete) -> bool:
    """Whether this is one thread of a device function, and others run beside it."""
    read = {name: value for name, value in run.read_inputs.items() if isinstance(name, Coordinate)}
    others = any(value != name.is_extent for name, value in read.items())
    return others or bool(run.read_inputs and known_extents(run.program.function))


def leaves_threads_out(run: Concrete) -> bool:
    return run.threads.sampled or has_company(run)


class AllThreads:
    """Every thread of the program that `run` sampled, on the same input."""

    def __init__(self, run: Concrete, clock: Clock) -> None:
        self.run, self.clock = run, clock
        self.world = Lockstep.of(run.program, clock)
        numbers = run.given.numbers
        self.values = {
            each.symbol: each.symbol.like(numbers[each.symbol.data]) for each in parameters(run.program)
        }
        self.values |= {
            symbol(name): const(n)
            for name, n in run.read_inputs.items()
            if isinstance(name, Coordinate) and name.is_extent
        }

    def _here(self, formula: Term) -> Term:
        return substitute(kindly(formula, self.world.hints.pins), self.values)

    def undefined_one(self) -> Model | None:
        """If some thread is undefined, the ids that it reads as a device function."""
        undefined = self._here(all_of(self.world.conditions.facts) & ~self.world.conditions.definedness())
        return solve(undefined, self.clock, [*self.world.hints.extents])

    def may_disturb(self, touch: Touch) -> bool:
        """Whether a thread that did not run may write these bytes."""
        if touch.buffer.request or self.world.effects or not self.world.launches == self.run.launches == 1:
            return True
        (place,) = self.run.threads.schedule.sample[1]
        sampled = all_of(eq(id_symbol(1, axis), n) for axis, n in enumerate(place.block + place.thread))
        start, writes = const((touch.buffer.base.value or 0) + touch.offset), []
        for event in self.world.events:
            if event.signature.kind is EventKind.WRITE and isinstance(address := event.values[0], Scalar):
                length = len(event.values) - 1
                overlaps = less(
                    address.bits - start + (length - 1), touch.access.count + length - 1, signed=False
                )
                writes.append(event.guard & overlaps)
        # An axis of one thread has no symbol, and its id is 0.
        absent = {id_symbol(1, axis) for axis in range(6)} - {
            each.symbol for each in self.world.hints.counters
        }
        unused = all_of(eq(id_, 0) for id_ in sorted(absent, key=lambda id_: id_.data)) if absent else TRUE
        return solve(self._here(any_of(writes) & unused & ~sampled), self.clock) is not None


def rule_out_others(before: Concrete, after: Concrete, clock: Clock) -> None:
    """If no other thread writes what the sampled one reads, its own bytes are as in a full run.

    The runs are then marked complete, with all other bytes unknown.
    """
    touches = before.touches + after.touches
    if not (before.threads.sampled and after.threads.sampled) or len(touches) > MOST_TOUCHES:
        return
    sides = AllThreads(before, clock), AllThreads(after, clock)
    disturbed = [touch for touch in touches if any(side.may_disturb(touch) for side in sides)]
    if all(touch.writes for touch in disturbed):
        unknown = {(t.buffer.base, t.offset + at) for t in disturbed for at in range(t.access.count)}
        before.memory.blur(unknown)
        before.threads.count_as_complete()
        after.threads.count_as_complete()
