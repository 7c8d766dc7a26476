"""One input, with a symbol for each thread and iteration: where each reads and writes, and what it needs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count

from gpumemlab.ir import Op
from gpumemlab.verifier.refute.buffers import Buffer
from gpumemlab.verifier.refute.concrete import Concrete
from gpumemlab.verifier.refute.inputs import buffer_start
from gpumemlab.verifier.refute.schedule import length
from gpumemlab.verifier.semantics.blocks import Access, Life, Request
from gpumemlab.verifier.semantics.exhaustive import known
from gpumemlab.verifier.semantics.interpreter import finish, run_region
from gpumemlab.verifier.semantics.memory import BUFFER_SPACING, LOWEST_ADDRESS, Byte
from gpumemlab.verifier.semantics.values import Scalar, Value, leaves, scalar
from gpumemlab.verifier.semantics.world import Breach, Launch, Loop, Parallel, Steps, Thread
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import (
    FALSE,
    TRUE,
    Term,
    all_of,
    const,
    eq,
    extract,
    implies,
    less,
    monomials,
    resize,
    split_constant,
    substitute,
    subterms,
    symbol,
    within,
)

MOST_STEPS = 20_000
MOST_UNROLLED = 64
MOST_UNSURE_TURNS = 256
ANY_LENGTH = 2**32  # of a loop whose bounds depend on the thread; no run would finish a longer one
WINDOW = BUFFER_SPACING // 4  # how far from its start one of the caller's buffers may reach


@dataclass(frozen=True)
class AnyVisit:
    op: Op
    ids: tuple[Term, ...]
    is_launch: bool = False
    is_parallel: bool = False
    since: int = 0  # how many symbols there were before a parallel loop began


@dataclass(frozen=True)
class Reach:
    """An access, as every thread and iteration makes it."""

    writes: bool
    buffer: Buffer
    guard: Term
    offset: Term
    count: int
    atomic: bool
    around: tuple[AnyVisit, ...]  # those that share the buffer, outermost first


class Footprint(Concrete):
    """Whatever is read from memory is arbitrary, so this covers every order in which the threads may run."""

    def __init__(self, run: Concrete) -> None:
        schedule = replace(run.threads.schedule, sample=None, most_steps=MOST_STEPS)
        super().__init__(run.program, run.clock, run.given, schedule, None, frozenset())
        self.reaches: dict[Reach, None] = {}
        self.needs: dict[Term, None] = {}  # for every thread to be defined
        self.exists = TRUE  # the ids of the threads are in range
        self.symbols: list[Term] = []
        self._around: tuple[AnyVisit, ...] = ()
        self._born: dict[Term, int] = {}  # inside how many visits each block was allocated
        self._uniform: set[Term] = set()  # the symbols that all threads of a block agree on
        self._unsure_turns = count()
        self.run()

    def _symbol(self, width: int) -> Term:
        self.symbols.append(symbol(f"any{len(self.symbols)}", width))
        return self.symbols[-1]

    def _below(self, counts: Sequence[int]) -> tuple[tuple[Term, ...], Term]:
        """An id for each axis, with no more bits than it needs, and the condition that all are in range."""
        ids = tuple(resize(self._symbol((n - 1).bit_length()), 64) if n > 1 else const(0) for n in counts)
        return ids, all_of(less(id_, n, signed=False) for id_, n in zip(ids, counts, strict=True))

    @contextmanager
    def _during(self, visit: AnyVisit) -> Iterator[None]:
        self._around += (visit,)
        yield
        self._around = self._around[:-1]

    def require(self, thread: Thread, condition: Term, why: str, breach: Breach = Breach.UNDEFINED) -> None:
        if breach is not Breach.UNMODELLED:
            self.vouch(thread, condition)

    def vouch(self, thread: Thread, condition: Term) -> None:
        self.needs[implies(thread.reached, condition)] = None

    def prefer(self, thread: Thread, condition: Term) -> None:
        self.vouch(thread, condition)

    def _locate(self, address: Term) -> tuple[Buffer, Term]:
        """An access that leaves the block which its address came from is undefined, wherever it lands."""
        atoms = [part[0] for part, factor in monomials(address) if factor == 1 and len(part) == 1]
        base = next((atom for atom in atoms if atom in self.memory.locals), None)
        start = buffer_start(split_constant(address)[1])
        buffer = self.memory.locate(base or const(start))[0]
        if buffer is None or (base is None and start < LOWEST_ADDRESS):
            raise Unsupported("an address that comes from no one block")
        return buffer, address - buffer.base

    def allocate(self, thread: Thread, request: Request) -> Term:
        base = super().allocate(thread, request)
        self._born[base] = len(self._around)
        return base

    def change_life(self, thread: Thread, address: Term, change: Life) -> None:
        if self._born.get(address, 0) != len(self._around):
            raise Unsupported("a block whose life one iteration changes for the next")
        super().change_life(thread, address, change)

    def claim_alignment(self, thread: Thread, address: Term, alignment: int, *, stated: bool) -> None:
        if alignment > 1:
            self.vouch(thread, eq(extract(self._locate(address)[1], 0, alignment.bit_length() - 1), 0))

    def same_allocation(self, start: Term, end: Term) -> Term:
        (buffer, first), (other, last) = self._locate(start), self._locate(end)
        return self._holds(buffer, first, 0) & self._holds(buffer, last, 0) if buffer is other else FALSE

    def _holds(self, buffer: Buffer, offset: Term, count: int) -> Term:
        if not buffer.grows:
            return within(offset, const(buffer.extent.stop - count + 1))
        low = 0 if self.given.element_type(buffer.base.value or 0) else -WINDOW
        return within(offset - low, const(WINDOW - low))

    def _reach(self, thread: Thread, access: Access, *, writes: bool) -> None:
        buffer, offset = self._locate(access.address)
        usable = buffer.alive and not (writes and buffer.constant)
        self.vouch(thread, self._holds(buffer, offset, access.count) if usable else FALSE)
        around, atomic = self._around[self._born.get(buffer.base, 0) :], "atomic" in access.ordering
        self.reaches[Reach(writes, buffer, thread.reached, offset, access.count, atomic, around)] = None

    def load(self, thread: Thread, access: Access) -> list[Byte]:
        self._reach(thread, access, writes=False)
        seen = scalar(self._symbol(8 * access.count))
        return [(seen, index) for index in range(access.count)]

    def store(self, thread: Thread, access: Access, data: Sequence[Byte]) -> None:
        self._reach(thread, access, writes=True)

    def _arbitrary(self, thread: Thread, op: Op) -> list[Value]:
        values = thread.fresh(op.result_types, f"{self._symbol(1).data}.result", poison=False)
        self.symbols += [leaf.bits for leaf in leaves(tuple(values)) if leaf.bits.op == "symbol"]
        return values

    def loop(self, thread: Thread, loop: Loop, carried: Sequence[Value]) -> Steps:
        op, turns = loop.op, _turns(loop.op, loop.lower, loop.upper, loop.step)
        carries_integers = not all(type_.startswith(("f", "bf", "vector")) for type_ in op.result_types)
        if carries_integers and loop.lower.value is not None and turns is not None and turns <= MOST_UNROLLED:
            return (yield from super().loop(thread, loop, carried))
        (turn,), exists = self._below([ANY_LENGTH if turns is None else turns])
        self._uniform.update(subterms([turn]))
        index = loop.lower + resize(turn, loop.lower.width) * loop.step
        inner = thread.inside(op, exists & less(index, loop.upper, loop.signed))
        with self._during(AnyVisit(op, (turn,))):
            yield from run_region(inner, op.regions[0], [scalar(index), *self._arbitrary(thread, op)])
        return self._arbitrary(thread, op)

    def follows_cycle(self, *, certain: bool) -> bool:
        return certain or next(self._unsure_turns) < MOST_UNSURE_TURNS

    def parallel(self, thread: Thread, loop: Parallel) -> Steps:
        axes, since = list(zip(loop.lowers, loop.uppers, loop.steps, strict=True)), len(self.symbols)
        counts = [_turns(loop.op, *axis) for axis in axes]
        turns, exists = self._below([ANY_LENGTH if n is None else n for n in counts])
        indices = [lower + turn * step for (lower, _, step), turn in zip(axes, turns, strict=True)]
        inner = thread.inside(loop.op, exists & all_of(map(less, indices, loop.uppers)), concurrent=True)
        with self._during(AnyVisit(loop.op, turns, is_parallel=True, since=since)):
            yield from loop.body(inner, indices)
        return self._arbitrary(thread, loop.op)

    def launch(self, thread: Thread, launch: Launch) -> list[Value]:
        ids, exists = self._below([known(size, "the sizes of", launch.op) for size in launch.sizes])
        self.exists &= exists
        self._uniform.update(subterms(ids[:3]))
        one = replace(thread, concurrent=True)
        memory = launch.workgroup(one)
        with self._during(AnyVisit(launch.op, ids, is_launch=True)):
            finish(launch.start(one, list(ids), memory))
        return self._arbitrary(thread, launch.op)

    def barrier(self, thread: Thread) -> Steps:
        """Every thread of a block must get here, or none."""
        own = (term for term in subterms([thread.reached]) if term.op == "symbol")
        twins = {term: symbol(("twin", term.data), term.width) for term in own if term not in self._uniform}
        alike = eq(thread.reached, substitute(thread.reached, twins))
        self.needs[alike if thread.ids else FALSE] = None
        yield from ()
        return []

    def shuffle(self, thread: Thread, value: Scalar, source: Term, members: Term) -> Steps:
        yield from self.barrier(thread)
        return [scalar(self._symbol(value.bits.width))]


def _turns(op: Op, lower: Term, upper: Term, step: Term) -> int | None:
    span = (upper - lower).signed
    if span is None or span < 0:  # it may only have wrapped round
        return None
    return length(range(0, span, max(known(step, "the step of", op), 1)))
