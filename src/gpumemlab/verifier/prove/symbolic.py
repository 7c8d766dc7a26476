"""Runs a function on every input at once, and keeps a trace of what others can see."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics.alignment import claims, stated_alignment
from gpumemlab.verifier.semantics.interpreter import Thread, finish
from gpumemlab.verifier.semantics.memory import INITIAL, POISONED, UNINITIALISED, Byte, Store, byte_value
from gpumemlab.verifier.semantics.values import Descriptor, Scalar, Value, build_all, scalar, terms_of
from gpumemlab.verifier.semantics.world import Access, Breach, Event, Program, Request, World, base_of
from gpumemlab.verifier.smt.solver import Clock
from gpumemlab.verifier.smt.terms import (
    TRUE,
    ZERO,
    Term,
    all_of,
    apply,
    const,
    eq,
    implies,
    ite,
    less,
    local,
    resize,
    symbol,
)

LOWEST_ADDRESS, HIGHEST_ADDRESS = 2**41, 2**60
Site = tuple[Op, str]


@dataclass(frozen=True)
class Requirement:
    condition: Term
    why: str
    breach: Breach
    op: Op


@dataclass(frozen=True)
class Counter:
    """A thread id or an induction variable: one symbol that stands for a whole range."""

    symbol: Term
    first: Term
    last: Term
    starts: Mapping[Term, Term] = field(default_factory=dict)  # what a loop carries into its first iteration


@dataclass
class _Allocation:
    site: Site
    size: Term
    scope: Op | None
    born: Term  # the path condition
    store: Store | None  # None when others can reach it, so that it lives in the shared memory
    alive: Term = TRUE


def run_symbolically(program: Program, clock: Clock, *, inductive: bool) -> Symbolic:
    """An allocation is private until a run shows that its address gets out. Then the run starts over."""
    exposed: set[Site] = set()
    while True:
        world = Symbolic(program, clock, inductive, frozenset(exposed))
        world.run()
        if not (found := {world.allocations[base].site for base in world.leaked}):
            return world
        exposed |= found


class Symbolic(World):
    def __init__(self, program: Program, clock: Clock, inductive: bool, exposed: frozenset[Site]) -> None:
        super().__init__(program, clock)
        self.inductive, self.exposed = inductive, exposed
        self.shared = Store(INITIAL)
        self.allocations: dict[Term, _Allocation] = {}
        self.leaked: set[Term] = set()
        self.requirements: list[Requirement] = []
        self.facts: list[Term] = []
        self.consequences: list[Term] = []  # of the requirements, so they cannot help to prove those
        self.wishes: list[Term] = []
        self.preferences: list[Term] = []
        self.counters: list[Counter] = []
        self.extents: dict[Term, Term] = {}  # of each thread or block id that a device function reads
        self.usual: dict[Term, int] = {}  # inputs other than arguments, with the values a search prefers
        self.pins: dict[Term, Term] = {}  # what a search may take for granted
        self.alignment = 1  # the largest that any access claims
        self.effects = 0
        self.freed = False
        self.alone = False  # some access to shared memory relies on no other thread running

    def run(self) -> None:
        function = self.program.function
        thread = Thread(self, function, concurrent=self.program.concurrent)
        types = function.regions[0][0].argument_types
        arguments = build_all(types, thread.target, lambda name, width: scalar(symbol(name, width)), "arg")
        views = [view for view in arguments if isinstance(view, Descriptor)]
        self.facts += [~less(size, 0) for view in views for size in view.sizes]
        for position, argument in enumerate(arguments if "arg_attrs" in function.attributes else ()):
            if isinstance(argument, Scalar):
                self.facts += claims(resize(argument.bits, 64), stated_alignment(function, position))
        results = finish(thread.run_region(function.regions[0], arguments))
        self.observe(thread, ("the return",), results, memory=True)
        for requirement in self.requirements:
            self.leaked |= requirement.condition.locals

    def input(self, name: str, width: int, usual: int | None = None) -> Term:
        term = symbol(name, width)
        if usual is not None:
            self.usual[term] = usual
        return term

    def anything(self, width: int) -> Term:
        # BEFORE may read undefined bits as anything, so it may as well read what AFTER does.
        self.choices += 1
        return symbol(f"undefined{self.choices}", width)

    def require(self, thread: Thread, condition: Term, why: str, breach: Breach = Breach.UNDEFINED) -> None:
        self.requirements.append(Requirement(implies(thread.reached, condition), why, breach, thread.op))

    def wish(self, thread: Thread, condition: Term) -> None:
        self.wishes.append(implies(thread.reached, condition))

    def prefer(self, thread: Thread, condition: Term) -> None:
        if condition is not TRUE:
            self.preferences.append(implies(thread.reached, condition))

    def claim_alignment(self, thread: Thread, address: Term, alignment: int, *, stated: bool) -> None:
        self.alignment = max(self.alignment, alignment)
        if self.inductive and not address.locals:
            for claim in claims(address, alignment):
                self.require(thread, claim, f"claims an alignment of {alignment}", Breach.UNMODELLED)

    def observe(
        self,
        thread: Thread,
        signature: tuple[object, ...],
        values: Sequence[Value],
        *,
        memory: bool = False,
        detail: Any = None,
    ) -> str:
        """Add an event to the trace. With `memory`, the sides must agree on it here, and then forget it."""
        name, guard = f"event{len(self.events)}", thread.reached
        self.events.append(
            Event(signature, guard, values, thread.op, self.shared if memory else None, detail)
        )
        self.leaked |= guard.locals.union(*(term.locals for value in values for term in terms_of(value)))
        if memory:
            self.shared = self.shared.forgotten(name, thread.path)
        return name

    def may_not_return(self, thread: Thread) -> None:
        """Undefined behaviour after a call excuses nothing before it, for the call may never come back."""
        returns = symbol(f"returns{len(self.events)}", 1)
        self.pins[returns] = TRUE
        self.returned &= implies(thread.context & thread.path, returns)

    def effect(
        self,
        thread: Thread,
        signature: tuple[object, ...],
        values: Sequence[Value],
        *,
        writes: bool = True,
        detail: Any = None,
    ) -> str:
        name = self.observe(thread, signature, values, memory=writes or self.inductive, detail=detail)
        self.effects += 1
        self.freed |= any(word in str(signature[0]) for word in ("dealloc", "realloc", "free", "lifetime"))
        self.may_not_return(thread)
        return name

    def allocate(self, thread: Thread, request: Request) -> Term:
        site, blank = (thread.op, request.name), POISONED if request.starts_as_poison else UNINITIALISED
        if request.shared or site in self.exposed:
            name = self.observe(thread, ("an allocation", *request.kind), [scalar(request.size)])
            base, store = symbol(f"{name}.base", request.width), None
            self.pins[base] = const(HIGHEST_ADDRESS // 2 + (len(self.events) << 24), request.width)
        else:
            base, store = local(f"local{len(self.allocations)}", request.width), Store(blank)
        self.allocations[base] = _Allocation(site, request.size, thread.scope, thread.path, store)
        return base

    def _locate(self, address: Term) -> tuple[_Allocation | None, Term]:
        base = base_of(address, self.allocations)
        if base is None or address.locals - {base}:
            self.leaked |= address.locals
            return None, address
        return self.allocations[base], address - base

    def set_lifetime(self, thread: Thread, address: Term, alive: bool | None) -> bool:
        found = self.allocations.get(address)
        if found is None or found.store is None or found.scope is not thread.scope:
            return False
        if alive is None:
            thread.require(
                found.alive & const(found.site[0].name == "memref.alloc", 1), "frees what it may not"
            )
        guard = TRUE if thread.path is found.born else thread.path
        found.store = found.store.replaced(UNINITIALISED, guard)
        found.alive = ite(guard, const(bool(alive), 1), found.alive)
        return True

    def same_allocation(self, start: Term, end: Term) -> Term:
        base = base_of(start, self.allocations)
        if base is not None and base is base_of(end, self.allocations):
            size = self.allocations[base].size
            return all_of(~less(size, address - base, signed=False) for address in (start, end))
        return eq(apply("allocation of", [start], 64), apply("allocation of", [end], 64))

    def _reach(self, thread: Thread, access: Access, verb: str) -> tuple[_Allocation | None, Term]:
        """Check that the bytes exist. Returns their private allocation, if any, and where they are in it."""
        found, offset = self._locate(access.address)
        if found is not None and (found.store is not None or not self.freed):
            last = found.size - access.count
            conditions = [found.alive & ~less(last, 0) & ~less(last, offset, signed=False)]
        else:
            # Nothing says how large the caller's allocations are, except what BEFORE touches.
            step = access.count if access.view else 1
            name = f"ok {self.effects} {step} {access.space}"
            conditions = [apply(name, [access.address + at], 1) for at in range(0, access.count, step)]
            if not access.view:
                self.wish(thread, less(access.address - LOWEST_ADDRESS, HIGHEST_ADDRESS, signed=False))
        for condition in conditions:
            if access.backed and not self.freed and (found is None or found.alive is TRUE):
                self.consequences.append(implies(thread.reached, condition))
            else:
                thread.require(condition, f"{verb} outside any allocation")
        if found is not None and found.store is not None:
            if self.inductive and (access.ordering or (verb == "writes" and found.scope is not thread.scope)):
                self.leaked |= access.address.locals
            return found, offset
        if not access.space:
            return None, access.address
        origin = symbol(f"space {access.space}")  # equal numbers in two spaces need not be one place
        self.pins[origin] = ZERO
        return None, access.address + origin

    def _is_event(self, thread: Thread, access: Access) -> bool:
        self.alone |= not (thread.concurrent or access.ordering)
        return self.inductive and (thread.concurrent or bool(access.ordering))

    def load(self, thread: Thread, access: Access) -> list[Byte]:
        private, address = self._reach(thread, access, "reads")
        if private and private.store:
            return private.store.read(address, access.count)
        if not self._is_event(thread, access):
            return self.shared.read(address, access.count)
        signature = "a read", access.count, access.ordering
        name = self.observe(thread, signature, [scalar(address)], memory=not thread.concurrent)
        seen = scalar(symbol(name, 8 * access.count), symbol(f"{name}.poison", 1))
        return [(seen, index) for index in range(access.count)]

    def store(self, thread: Thread, access: Access, data: Sequence[Byte]) -> None:
        private, address = self._reach(thread, access, "writes")
        if private and private.store:
            private.store.write(address, data, TRUE if thread.path is private.born else thread.path)
            return
        if self._is_event(thread, access):
            values = [scalar(address), *map(byte_value, data)]
            self.observe(
                thread, ("a write", access.count, access.ordering), values, memory=not thread.concurrent
            )
        else:
            self.shared.write(address, data, thread.path)
            self.leaked |= thread.path.locals.union(*(t.locals for byte in data for t in terms_of(byte[0])))

    def assumptions(self) -> list[Term]:
        return [
            *self.facts,
            *self.consequences,
            *(requirement.condition for requirement in self.requirements),
        ]

    def definedness(self) -> Term:
        """What a run must meet to be free of undefined behaviour."""
        kept = (each.condition for each in self.requirements if each.breach is not Breach.UNMODELLED)
        return all_of(dict.fromkeys([*self.facts, *kept]))
