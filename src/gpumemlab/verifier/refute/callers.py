"""The inputs that a private function really gets. A pass may fit it to its calls, so no other refutes it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

from gpumemlab.verifier.prove.heap import Heap
from gpumemlab.verifier.prove.refinement import Comparison
from gpumemlab.verifier.prove.unrolled import Unrolled
from gpumemlab.verifier.prove.vacuity import kindly
from gpumemlab.verifier.refute.concrete import Concrete
from gpumemlab.verifier.refute.inputs import Input
from gpumemlab.verifier.semantics.memory import BUFFER_SPACING, byte_value
from gpumemlab.verifier.semantics.parameters import parameters, symbolic_arguments
from gpumemlab.verifier.semantics.program import Handover, Program
from gpumemlab.verifier.semantics.symbol_table import Entry
from gpumemlab.verifier.semantics.values import Value, leaves
from gpumemlab.verifier.semantics.world import Steps, Thread
from gpumemlab.verifier.smt.clock import Clock, OutOfTime
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.solver import solve
from gpumemlab.verifier.smt.terms import (
    FALSE,
    Term,
    all_of,
    any_of,
    eq,
    less,
    resize,
    rewrite,
    substitute,
    subterms,
    symbol,
)

MOST_ARRIVALS = 16
FAR_APART = 2**20  # no two pointers into one block of a counterexample are


@dataclass(frozen=True)
class _Call:
    entry: Entry
    condition: Term
    arguments: Sequence[Value]
    memory: Heap


class _Caller(Unrolled):
    """Notes each call that it follows."""

    @cached_property
    def calls(self) -> list[_Call]:
        return []

    def run(self) -> None:
        with suppress(Unsupported):  # the calls up to there were reached all the same
            super().run()

    def call(self, thread: Thread, callee: Program, arguments: Sequence[Value]) -> Steps:
        so_far = all_of(dict.fromkeys([thread.reached, *self.hints.wishes, *self.hints.safeguards]))
        self.calls.append(_Call(callee.entry, so_far, arguments, self.heap.snapshot()))
        return super().call(thread, callee, arguments)


@dataclass(frozen=True)
class _Arrival:
    """One call, in terms of the callee's parameters and of symbols that are the caller's own."""

    condition: Term
    pointers: dict[Term, Term]  # what the caller passes for each address
    memory: Heap
    pins: dict[Term, Term]


@dataclass(frozen=True)
class Callers:
    arrivals: Sequence[_Arrival]

    @classmethod
    def of(cls, before: Program, after: Program, clock: Clock) -> Callers | None:
        """None if the function may get any input."""
        symbols, entry = before.symbols, before.entry
        if not has_only_known_callers(before):
            return None
        arrivals: list[_Arrival] = []
        for key, root in symbols.entries.items():
            if root.has_body and not root.is_private and entry.name in symbols.reachable([root.name]):
                heir = after.symbols.entries.get(key)
                if heir and _hides_every_change(before.of(root), after.of(heir), clock.share(0.2)):
                    continue
                with suppress(OutOfTime):
                    world = _Caller.of(before.of(root), clock.share(0.25))
                    calls = [call for call in world.calls if call.entry is entry][:MOST_ARRIVALS]
                    arrivals += (_arrival(before, world, call) for call in calls)
        return cls([each for each in arrivals if each.condition is not FALSE][:MOST_ARRIVALS])

    @property
    def arguments_occur(self) -> Term:
        return any_of(each.condition for each in self.arrivals)

    def with_their_memory(self, runs: Sequence[Concrete], clock: Clock) -> Input | None:
        """The input of these runs if a caller passes it; else one with the memory that a caller does pass."""
        given = runs[0].given
        numbers = {
            each.symbol: each.symbol.like(given.numbers[each.symbol.data])
            for each in parameters(given.program)
        }
        other = None
        for arrival in self.arrivals:
            reached = substitute(arrival.condition, numbers)
            held: dict[int, Term] = {}
            same = []
            for address, pointer, offset, is_read in _first_touches(runs):
                byte = byte_value(arrival.memory.peek(resize(arrival.pointers[pointer], 64) + offset))
                bits, clean = _own([byte.bits, ~byte.poison & eq(byte.undefined, 0)], arrival.pins)
                if is_read:
                    reached &= clean if _is_exact(bits) else FALSE
                held[address] = bits
                same.append(~clean | eq(bits, given.byte(address)))
            if solve(reached & all_of(same), clock) is not None:
                return given
            if (
                other is None
                and (model := solve(reached, clock, [*dict.fromkeys(held.values())])) is not None
            ):
                cells = {address: model[bits].value or 0 for address, bits in held.items()}
                other = replace(given, cells={**given.cells, **cells})
        return other


def has_only_known_callers(program: Program) -> bool:
    """A private function that nothing uses, as in a test, may get any input."""
    return program.entry.is_private and bool(set(program.symbols.users(program.entry)) - {program.entry})


def _hides_every_change(before: Program, after: Program, clock: Clock) -> bool:
    """A pass may move work between a caller and its callee, or drop what the caller never reads."""
    if not after.entry.has_body or before.entry.argument_types != after.entry.argument_types:
        return False
    with suppress(Unsupported, OutOfTime):
        runs = Comparison.of(before, after, Unrolled, clock)
        return runs.doubt(clock) is None
    return False


def _own(terms: Sequence[Term], pins: dict[Term, Term]) -> list[Term]:
    """Renamed, so that none of the caller's symbols is taken for the callee's."""

    def renamed(term: Term) -> Term | None:
        return symbol(("caller", term.data), term.width) if term.op == "symbol" else None

    return rewrite([kindly(term, pins) for term in terms], renamed)


def _is_exact(term: Term) -> bool:
    """The solver could give an uninterpreted function a value that the real op never has."""
    return all(each.op != "apply" for each in subterms([term]))


def _arrival(program: Program, world: _Caller, call: _Call) -> _Arrival:
    pins, free = world.hints.pins, {each.symbol: each for each in parameters(program)}
    formal = leaves(tuple(symbolic_arguments(replace(program, handover=Handover()))))
    (condition,) = _own([call.condition & world.conditions.definedness()], pins)
    pointers: dict[Term, Term] = {}
    for ours, theirs in zip(formal, leaves(tuple(call.arguments)), strict=False):
        if ours.bits in free:
            bits, clean = _own([theirs.bits, ~theirs.poison & eq(theirs.undefined, 0)], pins)
            if free[ours.bits].role == "address":
                pointers[ours.bits] = theirs.bits
                condition &= clean if bits.value != 0 else FALSE
            else:
                condition &= clean & eq(ours.bits, bits)
    for first, second in combinations(pointers, 2):
        a, b = (resize(each, 64) for each in _own([pointers[first], pointers[second]], pins))
        gap = resize(second, 64) - resize(first, 64)
        own_block = a.locals != b.locals or (a.value is None) != (b.value is None) or not _is_exact(b - a)
        if own_block or abs((b - a).signed or 0) >= FAR_APART:
            condition &= ~less(gap + BUFFER_SPACING // 2, BUFFER_SPACING, signed=False)
        else:
            condition &= eq(gap, b - a)
    return _Arrival(condition if _is_exact(condition) else FALSE, pointers, call.memory, pins)


def _first_touches(runs: Sequence[Concrete]) -> Iterator[tuple[int, Term, int, bool]]:
    """Each of the caller's bytes that is used: its address, pointer and offset, and if it is read first."""
    for run in runs:
        seen = set()
        for touch in run.touches:
            if owner := run.given.buffers.get(start := touch.buffer.base.value or 0):
                for address in range(start + touch.offset, start + touch.offset + touch.access.count):
                    if address not in seen:
                        seen.add(address)
                        yield (
                            address,
                            owner.symbol,
                            address - run.given.numbers[owner.symbol.data],
                            not touch.writes,
                        )
