"""Runs one arbitrary turn of a loop.

The turn starts from symbols, which the two sides share where the plan takes their variables to be equal. What
follows the loop starts from the same symbols, which then stand for the last turn.
"""

from __future__ import annotations

from collections import Counter as Tally
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.verifier.prove.counters import note_counters, successor, wraps_on_some_inputs
from gpumemlab.verifier.prove.heap import Block
from gpumemlab.verifier.prove.paths import Given
from gpumemlab.verifier.prove.plan import LoopPlan, LoopRun, Plan, Variable
from gpumemlab.verifier.prove.slots import Slots
from gpumemlab.verifier.prove.symbolic import Symbolic
from gpumemlab.verifier.semantics import catalogue
from gpumemlab.verifier.semantics.assumptions import Assumption
from gpumemlab.verifier.semantics.blocks import Access, Request
from gpumemlab.verifier.semantics.events import EventKind, Signature
from gpumemlab.verifier.semantics.interpreter import at_line, bind
from gpumemlab.verifier.semantics.memory import Byte
from gpumemlab.verifier.semantics.unknowns import Right, taint
from gpumemlab.verifier.semantics.values import (
    Descriptor,
    Scalar,
    Value,
    build_all,
    leaves,
    scalar,
    terms_of,
    unbacked,
)
from gpumemlab.verifier.semantics.world import Cycle, Edge, Loop, Steps, Thread, Turn
from gpumemlab.verifier.smt.terms import (
    FALSE,
    TRUE,
    Term,
    any_of,
    const,
    eq,
    implies,
    less,
    symbol,
)

LOOP, TURN = Signature(EventKind.ENTRY, "a loop"), Signature(EventKind.EXIT, "the end of a turn")


class Induction(Symbolic):
    def __init__(self, *arguments: Any, plan: Plan, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.plan = plan
        self.fences: list[bool] = []  # each place where memory may change hands, and whether it may be freed
        self._visits = Tally[Op]()
        self._private: list[Block] = []
        self._open: dict[int, Slots] = {}  # the loops that the thread is in, by their places in its scopes

    def allocate(self, thread: Thread, request: Request) -> Term:
        base = super().allocate(thread, request)
        if (block := self.heap.locate(base)[0]) and block.store:
            self._private.append(block)
        return base

    def reach(self, thread: Thread, access: Access, right: Right) -> tuple[Block | None, Term]:
        block, offset = super().reach(thread, access, right)
        if block:
            if offset.signed is not None:
                self.plan.cuts[block.site] |= {offset.signed, offset.signed + access.count}
            forgotten = right is Right.WRITE and not self._carry(thread, block, offset, access.count)
            if self.heap.must_expose(thread, block, access, writes=forgotten):
                self.heap.leak([access.address])
        return block, offset

    def _carry(self, thread: Thread, block: Block, offset: Term, count: int) -> bool:
        """Whether each region that was entered since the block was made is a loop that carries the bytes."""
        depth = len(block.scopes)
        loops = [self._open.get(place) for place in range(depth, len(thread.scopes))]
        changes = [loop.admit(block, offset, count) if loop else None for loop in loops]
        self.plan.revised |= any(changes)
        return thread.scopes[:depth] == block.scopes and None not in changes

    def load(self, thread: Thread, access: Access) -> list[Byte]:
        data = super().load(thread, access)
        guarded = access.address.locals and any(part.bits.op == "ite" for part, _ in data)
        if guarded and (value := Given(thread.context, thread.path).scalar(data)):
            return [(value, index) for index in range(access.count)]
        return data

    def fence(self, *, may_free: bool) -> None:
        self.fences.append(may_free)
        self.heap.end_epoch(len(self.events), may_free=may_free)

    def oblige(self, condition: Term, claim: str, op: Op) -> None:
        self.conditions.obligations.append((condition, f"cannot show that {claim} the loop{at_line(op)}"))

    def enter(self, thread: Thread, signature: Signature, values: Sequence[Value], ops: Sequence[Op]) -> str:
        """What a later part of the region frees is gone for an earlier part, the next time round."""
        name = self.observe(thread, signature, values, memory=True)
        if any(catalogue.may_outlast(op) or catalogue.may_free(op, thread.program) for op in ops):
            self.fence(may_free=True)
        return name

    def leave(self, thread: Thread, entry: int, end: str) -> None:
        """A region changes memory as if on every path. Those that miss it keep what they had at its entry."""
        self.heap.forget(end, thread.path, self.events[entry].memory)

    @contextmanager
    def forked(self, thread: Thread) -> Iterator[None]:
        """What follows is reached only if every thread ends, and one is all that gets run."""
        op, returned, delays = thread.op, self.returned, (self.effects, len(self.conditions.loops))
        yield
        thread.op, self.returned = op, returned
        if (self.effects, len(self.conditions.loops)) != delays:
            self.may_not_return(thread, "fork")

    def counted(
        self,
        thread: Thread,
        loop: Loop,
        types: Sequence[str],
        carried: Sequence[Value],
        body: Callable[[Thread, Term, list[Value]], Steps],
    ) -> Steps:
        """As the loop of branches that it lowers to, except that its counter does not wrap round."""
        plan = self.plan.loops[loop.op, self._visits[loop.op]]

        def turn(inner: Thread, values: Any) -> Generator[None, None, Turn]:
            index = inner.defined(values[0], "loop counter")
            running = less(index, loop.upper, loop.signed)
            following, wraps = successor(loop, index)
            if plan.never_wraps:
                self.assume(Assumption.COUNTERS)
                self.conditions.invariants.append(implies(inner.reached & running, ~wraps))
                following = index + loop.step
            with inner.branch(running):
                yielded = (yield from body(inner, index, values[1:])) if running is not FALSE else values[1:]
            return Turn(running, [scalar(following), *yielded], [(~running, "", values[1:])])

        cycle = Cycle(loop.op, [loop.op], [f"i{loop.lower.width}", *types], turn)
        exits = yield from self._induct(thread, cycle, [scalar(loop.lower), *carried], loop)
        return exits[0][2]

    def cycle(
        self, thread: Thread, cycle: Cycle, carried: Sequence[Value]
    ) -> Generator[None, None, list[Edge]]:
        return self._induct(thread, cycle, carried, None)

    def _induct(
        self, thread: Thread, cycle: Cycle, carried: Sequence[Value], counts: Loop | None
    ) -> Generator[None, None, list[Edge]]:
        thread.op = op = cycle.op
        plan, name = self._enter_loop(thread, cycle)
        entered, returned, entry = thread.reached, self.returned, len(self.events) - 1
        fences, effects, inner = len(self.fences), self.effects, thread.inside(op, TRUE)

        slots, layout = Slots.of(self.plan, plan, self._private, thread), _Layout(thread, cycle.types)
        keys: list[Hashable] = [*layout.places, *slots.carried]
        first = [*layout.flatten(carried), *slots.read(thread.context, thread.path)]
        current = [self._any_value(plan, name, *each) for each in zip(keys, first, strict=True)]
        count = len(layout.places)
        values = layout.assemble(current[:count])
        bind(replace(inner, values={}), [""] * len(values), cycle.types, values)  # pointers must be known
        skipping = slots.contents()  # for the paths that miss the loop
        slots.write(current[count:])
        slots.lend_dead(inner)

        self._open[len(thread.scopes)] = slots
        turn = yield from cycle.turn(inner, values)
        del self._open[len(thread.scopes)]
        inner.op, inner.path = op, TRUE

        again, leaving = inner.reached & turn.again, any_of(path for path, _, _ in turn.exits)
        following = [*layout.flatten(turn.carried), *slots.read(inner.context, turn.again)]
        states = zip(keys, first, current, current if turn.again is FALSE else following, strict=True)
        variables = [Variable(key, plan.groups[key], *state) for key, *state in states]
        changing = [each for each in variables if self._changes(plan, each)]
        self.heap.leak(term for each in changing for term in terms_of((each.first, each.following)))
        for alive in (Given(turn.again).truth(block.alive) for block in slots.dead):
            self.oblige(implies(again, ~alive), "each life ends within a turn of", op)
        self._note_fences(plan, self.fences[fences:], self.effects > effects)
        may_wrap = wraps_on_some_inputs(counts) if counts else None
        self.conditions.loops.append(run := LoopRun(op, plan, entered, again, changing, may_wrap))

        self.leave(thread, entry, self.observe(inner, TURN, [scalar(turn.again)], memory=True))
        last = slots.read(inner.context, leaving, ~turn.again)
        slots.restore(skipping)
        slots.write(last, thread)
        slots.take_back_dead(thread, Given(leaving, ~turn.again))

        # Undefined behaviour after the loop excuses nothing in it or before it, for it may never end.
        ends = symbol(f"{name}.ends", 1)
        self.conditions.invariants.append(implies(entered & ends, self.returned & leaving))
        self.returned = returned & implies(thread.context & thread.path, ends)
        note_counters(self, run, turn.again, ends, counts)
        return turn.exits

    def _enter_loop(self, thread: Thread, cycle: Cycle) -> tuple[LoopPlan, str]:
        """Gives the loop's plan, and the name that the other side has for it too."""
        plan, name = self.plan.loops[cycle.op, self._visits[cycle.op]], f"loop{self._visits.total()}"
        self._visits[cycle.op] += 1
        fences = len(self.fences)
        self.enter(thread, LOOP, [], cycle.ops)
        plan.fenced |= len(self.fences) > fences
        if plan.fenced:
            self.fence(may_free=plan.frees)
        return plan, name

    def _any_value(self, plan: LoopPlan, loop: str, key: Hashable, first: Scalar) -> Scalar:
        if key not in plan.groups:
            plan.groups[key] = self.plan.new_group()
        if plan.fixed.get(key):
            return first
        group, width = plan.groups[key], first.bits.width
        if group.owner is self.plan:
            group.admit(first)
        name = f"{loop}.{group.name}"
        unset = taint(f"{name} bits", width) if group.undefined else const(0, width)
        return Scalar(symbol(name, width) & ~unset, unset, taint(name) if group.poison else FALSE)

    def _changes(self, plan: LoopPlan, variable: Variable) -> bool:
        """The plan is revised unless it agrees with the answer."""
        key, same = variable.key, variable.following == variable.current
        if plan.fixed.get(key) is (None if same else True):
            plan.fixed[key], self.plan.revised = same, True
        if plan.fixed.get(key):
            return False
        if variable.group.owner is self.plan:
            self.plan.revised |= variable.group.admit(variable.following)
        return True

    def _note_fences(self, plan: LoopPlan, fences: Sequence[bool], has_effects: bool) -> None:
        """A right from before the loop does not last into its second turn."""
        found = plan.fenced or bool(fences) or has_effects, plan.frees or any(fences)
        self.plan.revised |= found != (plan.fenced, plan.frees)
        plan.fenced, plan.frees = found


class _Layout:
    """The scalars of some values that their types do not settle."""

    def __init__(self, thread: Thread, types: Sequence[str]) -> None:
        self._target, self._types = thread.target, types
        sample = build_all(types, thread.target, lambda name, width: scalar(symbol(name, width)), "")
        self.places: dict[str, int] = {}
        for place, leaf in enumerate(leaves(tuple(sample))):
            if leaf.bits.op == "symbol":
                self.places.setdefault(leaf.bits.data, place)

    def flatten(self, values: Sequence[Value]) -> list[Scalar]:
        parts = list(leaves(tuple(values)))
        return [parts[place] for place in self.places.values()]

    def assemble(self, parts: Sequence[Scalar]) -> list[Value]:
        named = dict(zip(self.places, parts, strict=True))
        values = build_all(self._types, self._target, lambda name, _: named[name], "")
        for number, value in enumerate(values):
            if isinstance(value, Descriptor):
                fields = (part for name, part in named.items() if name.startswith(f".{number}."))
                value.poison = any_of(dict.fromkeys(part.poison | ~eq(part.undefined, 0) for part in fields))
        return unbacked(values)
