"""Tries a few ordinary inputs, which find most wrong code at once, and makes small the one that does."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product, takewhile
from math import lcm, prod

from gpumemlab.errors import InputError
from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.models.types import FloatType, IntType
from gpumemlab.verifier.prove.refinement import Comparison
from gpumemlab.verifier.refute.callers import has_only_known_callers
from gpumemlab.verifier.refute.candidates import overlapping_pairs
from gpumemlab.verifier.refute.counterexample import Counterexample
from gpumemlab.verifier.refute.device import made_up_launch
from gpumemlab.verifier.refute.inputs import Input
from gpumemlab.verifier.refute.schedule import Budget, Schedule
from gpumemlab.verifier.refute.search import Search
from gpumemlab.verifier.refute.trial import Outcome, Trial, Undefined, may_rule_out_inputs
from gpumemlab.verifier.semantics.floating import float_bits
from gpumemlab.verifier.semantics.memory import buffer_address
from gpumemlab.verifier.semantics.parameters import Parameter, parameters
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.scheduler import WARP
from gpumemlab.verifier.semantics.shapes import Shape, landmarks, shape_of, with_strides
from gpumemlab.verifier.semantics.values import Descriptor, lane_type, layout_of
from gpumemlab.verifier.smt.clock import Clock, OutOfTime
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.source import Source

STEPS_TO_FIND, STEPS_TO_OVERLAP, STEPS_TO_SHRINK = 15_000, 4_000, 20_000
STEPS_TO_FINISH = 45_000  # a trial that began in time
SMALL, MOST_SIZES = 3, 3
MOST_PAIRS = 6
POINTER_SHIFT = 16  # keeps any alignment that an access may claim


def try_plain_inputs(
    before: Program, after: Program, source: Source, clock: Clock, attempt: Comparison | None
) -> Counterexample | None:
    """`attempt` is the proof that failed. If its sides line up, it leads straight to the smallest input."""
    if may_rule_out_inputs(before) or has_only_known_callers(before):
        return None
    inputs, found = _PlainInputs(Trial(before, after, source), clock), None
    with suppress(OutOfTime):
        found = inputs.first_fault()
    if found:
        with suppress(OutOfTime, InputError, Unsupported):
            search = Search(before, after, source, clock.share(0.5), attempt, None)
            worthwhile = found.kind != "race" and not inputs.leave_no_choice(found)
            smallest = search.near_the_proof(apart=not found.needs_aliasing) if worthwhile else None
            return smallest or inputs.shrunk(found)
    return found


def try_shape(
    before: Program, after: Program, source: Source, clock: Clock, shape: Shape
) -> Counterexample | None:
    """For sizes on which the sides are thought to differ, however long they take to run."""
    if may_rule_out_inputs(before) or has_only_known_callers(before):
        return None
    with suppress(OutOfTime):
        inputs = _PlainInputs(Trial(before, after, source), clock)
        return (found := inputs.fault_on(shape)) and inputs.shrunk(found)
    return None


@dataclass
class _PlainInputs:
    trial: Trial
    clock: Clock

    def __post_init__(self) -> None:
        self.program = self.trial.before
        self.free, self.grid = parameters(self.program), made_up_launch([self.program, self.trial.after])

    def _try(self, given: Input, budget: Budget) -> Outcome:
        with suppress(Unsupported, InputError):
            return self.trial.on(given, Schedule(grid=self.grid, budget=budget), self.clock.share(0.7))
        return None

    def first_fault(self) -> Counterexample | None:
        budget, defined = Budget(STEPS_TO_FIND + STEPS_TO_FINISH, STEPS_TO_FINISH), None
        for shapes in self._shapes():
            for given in map(self._apart, takewhile(lambda _: budget.spare > 0, shapes)):
                if isinstance(outcome := self._try(given, budget), Counterexample):
                    return outcome
                if not isinstance(outcome, Undefined):
                    defined = defined or given
                    break
        return self._any_fault(self._overlapping(defined), Budget(STEPS_TO_OVERLAP)) if defined else None

    def fault_on(self, shape: Shape) -> Counterexample | None:
        apart = self._apart(shape_of(self.program, [SMALL], [SMALL, SMALL + 2]) | shape)
        return self._any_fault([apart, *self._overlapping(apart)], Budget())

    def _any_fault(self, inputs: Iterable[Input], budget: Budget) -> Counterexample | None:
        outcomes = (self._try(given, budget) for given in inputs if budget.spare > 0)
        found = (each for each in outcomes if isinstance(each, Counterexample))
        # A shift may break an alignment that something vouches for. Only the search can tell.
        return next((each for each in found if not (each.needs_aliasing and each.kind == "alignment")), None)

    def _shapes(self) -> Iterator[list[Shape]]:
        """For each of a few sizes, ways to choose the numbers. BEFORE is often defined on only some."""
        marks = landmarks([self.program, self.trial.after])
        new = sorted(set(marks) - set(landmarks([self.program])))
        seen: list[Shape] = []
        crossed = [*dict.fromkeys(new[::-1] + marks[::-1])][:MOST_SIZES]
        sizes = [SMALL, *(mark + SMALL for mark in crossed)]
        if self.grid:  # only the last thread is left with nothing to do
            sizes.insert(int(prod(self.grid[3:]) <= WARP), self.grid[0] * self.grid[3] - 1)
        for n in sizes:
            ways = [
                ([n], [n]),
                ([n + 2], [n]),
                ([2 * n + 2], [n, n - 1]),
                ([n], [1, 2]),
                ([n], [0]),
            ]
            if n == SMALL:
                yield self._unseen([shape_of(self.program, [n, n + 2, n + 1], [n - 2, n - 1, n])], seen)
            yield self._unseen([shape_of(self.program, *way) for way in ways], seen)

    @staticmethod
    def _unseen(shapes: list[Shape], seen: list[Shape]) -> list[Shape]:
        fresh = [shape for at, shape in enumerate(shapes) if shape not in seen + shapes[:at]]
        seen += fresh
        return fresh

    def _apart(self, shape: Shape) -> Input:
        numbers = dict(shape)
        for position, each in enumerate(each for each in self.free if each.role == "address"):
            numbers[each.symbol.data] = buffer_address(position)
        for position, each in enumerate(each for each in self.free if isinstance(each.type, FloatType)):
            numbers[each.symbol.data] = float_bits(position + 1.5, str(each.type)) or 1
        widths = {each.symbol.data: each.symbol.width for each in self.free}
        given = Input(self.program, {name: number % 2 ** widths[name] for name, number in numbers.items()})
        return _with_fitting_data(given)

    def _overlapping(self, given: Input) -> Iterator[Input]:
        """Two arguments in one buffer: at the same place, then each an element or a row past the other."""
        pairs = overlapping_pairs(self.program)[:MOST_PAIRS]
        for rows, shifts in [(False, (0, 0)), *product((False, True), ((0, 1), (1, 0)))]:
            for pair in pairs:
                start = given.numbers[pair[0].symbol.data]
                if step := lcm(*(self._step(given, each, rows) for each in pair)):
                    moved = {each.symbol.data: start + n * step for each, n in zip(pair, shifts, strict=True)}
                    yield replace(given, numbers={**given.numbers, **moved})

    def _step(self, given: Input, pointer: Parameter, rows: bool) -> int:
        """In bytes; 0 if it has no rows."""
        view = given.arguments[pointer.argument]
        if not (isinstance(pointer.type, MemRefType) and isinstance(view, Descriptor)):
            return 0 if rows else POINTER_SHIFT
        row = abs(view.strides[-2].signed or 0) if len(view.strides) > 1 else 0
        return layout_of(pointer.type.element, self.program.target).size * (row if rows else 1)

    def leave_no_choice(self, found: Counterexample) -> bool:
        """Whether the search could only arrive at the same input."""
        assert found.runs
        run, is_static = found.runs[0], all(each.role == "address" for each in self.free)
        return is_static and not (found.needs_aliasing or run.read_inputs or run.given.fill != "distinct")

    def shrunk(self, found: Counterexample) -> Counterexample:
        """Halve the range of each number in turn. Integers go first, since the sizes must hold them."""
        budget = Budget(STEPS_TO_SHRINK)
        with suppress(OutOfTime):
            for role, floor in (("integer", 0), ("offset", 0), ("size", 1)):
                for name in (each.symbol.data for each in self.free if each.role == role):
                    low = floor
                    while found.runs and budget.steps > 0:
                        run = found.runs[0]
                        if low >= (high := run.given.numbers[name]):
                            break
                        middle = low if low == floor else (low + high) // 2
                        numbers = with_strides(self.free, {**run.given.numbers, name: middle}, gap=0)
                        outcome = self._try(replace(run.given, numbers=numbers), budget)
                        if isinstance(outcome, Counterexample):
                            found = outcome
                        else:
                            low = middle + 1
        return found


def _with_fitting_data(given: Input) -> Input:
    """The usual fill knows nothing of what a plain pointer points to, and is too large for `exp`."""
    ops = [op for op, _ in given.program.ops_run_by(given.program.function)]
    loaded = [lane_type(read_type(op.result_types[0])) for op in ops if op.name == "llvm.load"]
    numbers = (type_ for kind in (FloatType, IntType) for type_ in loaded if isinstance(type_, kind))
    pointee = next((type_ for type_ in numbers if type_.bits >= 16 and given.has_pointers), None)
    if pointee or any(op.name.startswith("math.") for op in ops):
        return replace(given, fill="gentle", pointee=pointee)
    return given
