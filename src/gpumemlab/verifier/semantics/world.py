"""A running thread, and the world that it acts on.

The ops speak only to this interface, and never ask which world they are in. One proves by induction, one
unrolls, and one runs a single input.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.models.targets import LlvmTarget
from gpumemlab.verifier.semantics.assumptions import Assumed, Assumption
from gpumemlab.verifier.semantics.blocks import Access, Global, Life, Request
from gpumemlab.verifier.semantics.events import Event, Signature
from gpumemlab.verifier.semantics.memory import Byte
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.unknowns import UNSTEADY, Right, promise, taint
from gpumemlab.verifier.semantics.values import Scalar, Value, build_all, map_scalars, scalar, unbacked
from gpumemlab.verifier.smt.clock import Clock
from gpumemlab.verifier.smt.limits import TooLarge
from gpumemlab.verifier.smt.terms import FALSE, TRUE, Term, apply, const, eq, symbol

MAX_STEPS = 500_000
MAX_COPY = 2**20  # bytes

Steps = Generator[None, None, list[Value]]
"""An op with regions runs as a generator, which pauses at each barrier."""


class Opaque(Exception):
    """This form of a known op has no model, so it is treated as an unknown op."""


class Breach(Enum):
    """What it means when a requirement fails."""

    UNDEFINED = auto()  # undefined behaviour
    BOUNDS = auto()  # undefined too: an access outside its allocation
    TYPE = auto()  # a memref disagrees with its type; lowering goes on, believing the type
    ALIGNMENT = auto()  # undefined too, but a CPU goes on, so the run does and may show what else is wrong
    UNMODELLED = auto()  # perhaps nothing: it can spoil a proof, but is no ground for a refutation
    EXCLUDED = auto()  # the input is outside what the ops define, so it is no counterexample


@dataclass(frozen=True)
class Loop:
    op: Op
    lower: Term
    upper: Term
    step: Term
    signed: bool = True


Edge = tuple[Term, str, list[Value]]
"""A branch: its condition, the label of its block, and that block's arguments."""


@dataclass(frozen=True)
class Turn:
    """How a loop's turn ended. Each condition is a whole path."""

    again: Term
    carried: list[Value]
    exits: list[Edge]


@dataclass(frozen=True)
class Cycle:
    """A loop that goes round for as long as each turn says so."""

    op: Op  # the loop, or else the branch that ends its first block
    ops: Sequence[Op]  # all that a turn may run
    types: Sequence[str]  # of the values that it carries
    turn: Callable[[Thread, list[Value]], Generator[None, None, Turn]]


@dataclass(frozen=True)
class Parallel:
    """A loop whose iterations may run in any order, or at once."""

    op: Op
    lowers: Sequence[Term]
    uppers: Sequence[Term]
    steps: Sequence[Term]
    body: Callable[[Thread, list[Term]], Steps]  # runs one iteration, and gives what it contributes
    reduce: Callable[[Thread, list[list[Value]]], Steps]  # the results, from every iteration's contribution
    starts: Sequence[Value]  # of the results
    fold: Callable[[Thread, list[Value], list[Value]], list[Value]]  # adds one contribution to them


@dataclass(frozen=True)
class Reduction:
    """Combines values in an order that is not specified."""

    combine: Callable[[Thread, Scalar, Scalar], Scalar]
    of_all: Callable[[Thread, Sequence[Scalar]], Scalar]  # it holds for every order


@dataclass(frozen=True)
class Launch:
    op: Op
    operands: Sequence[Value]
    sizes: Sequence[Term]  # of the grid, then of a block
    workgroup: Callable[[Thread], list[Value]]  # allocates the memory that one block shares
    start: Callable[
        [Thread, list[Term], list[Value]], Steps
    ]  # runs one thread, given its ids and that memory


@dataclass
class Thread:
    world: World
    program: Program  # the function that is running, which may be a callee
    op: Op  # the one that is running
    values: dict[str, Any] = field(default_factory=dict)
    path: Term = TRUE  # the branches taken since the innermost lockstep region began
    context: Term = TRUE  # what it took to enter that region
    scopes: tuple[Op, ...] = ()  # the ops that own the lockstep regions, outermost first
    calls: tuple[Op, ...] = ()  # those that it is in, outermost first
    concurrent: bool = False
    ids: dict[str, Term] = field(default_factory=dict)  # in a launch: "thread_id x" and so on
    shared: dict[str, Term] = field(default_factory=dict)  # in a kernel: its block's shared globals

    @property
    def target(self) -> LlvmTarget:
        return self.program.target

    @property
    def reached(self) -> Term:
        return self.world.returned & (self.context & self.path)

    def require(self, condition: Term, why: str, breach: Breach = Breach.UNDEFINED) -> None:
        if condition is not TRUE:
            self.world.require(self, condition, why, breach)

    def require_as_before(self, what: Hashable, about: Sequence[Term], why: str) -> None:
        """For something with no model: AFTER may do it only where BEFORE does."""
        self.require(promise(Right.UNMODELLED, what, about), why, Breach.UNMODELLED)

    def defined(self, value: Scalar, what: str) -> Term:
        """The bits of a value that decides an address or a branch."""
        if value.poison is not FALSE or value.undefined.value != 0:
            self.require(~value.poison & eq(value.undefined, 0), f"uses an undefined {what}")
        return self.world.conceal(value.bits)

    def settle(self, value: Scalar) -> Scalar:
        """Read undefined bits as something, for an op that cannot carry them along."""
        return value if value.undefined.value == 0 else self.world.read_undefined(self, value)

    def settled(self, values: Sequence[Value]) -> list[Value]:
        return [map_scalars(value, self.settle) for value in values]

    def arbitrary(self, name: str, width: int) -> Scalar:
        unset = taint(f"{name} bits", width) if self.program.keeps_undef else const(0, width)
        return Scalar(symbol(name, width) & ~unset, unset, taint(name))

    def fresh(self, types: Sequence[str], name: str, *, poison: bool = True) -> list[Value]:
        """Arbitrary values. The other side of the comparison gets the same ones for the same name."""

        def leaf(label: str, width: int) -> Scalar:
            return self.arbitrary(label, width) if poison else scalar(symbol(label, width))

        values = build_all(types, self.target, leaf, name)
        return unbacked(values) if poison else values

    @contextmanager
    def branch(self, condition: Term) -> Iterator[None]:
        outer = self.path
        self.path = outer & condition
        try:
            yield
        finally:
            self.path = outer

    def inside(self, op: Op, entered: Term, *, concurrent: bool = False) -> Thread:
        """This thread at an arbitrary visit to a region of `op`."""
        context, scopes = self.context & self.path & entered, (*self.scopes, op)
        return replace(
            self, path=TRUE, context=context, scopes=scopes, concurrent=self.concurrent or concurrent
        )


class World(ABC):
    most_steps = MAX_STEPS

    def __init__(self, program: Program, clock: Clock) -> None:
        self.program, self.clock = program, clock
        self.events: list[Event] = []
        self.assumed: Assumed = set()
        self.returned = TRUE  # every call so far has come back
        self.allocated: dict[Term, Term] = {}  # for an aligned pointer, the one to free, if that is known
        self._tags: dict[Term, set[str]] = {}
        self.steps = self.launches = self.asm_calls = 0

    def tick(self) -> None:
        self.steps += 1
        if self.steps % 64 == 0:
            self.clock.left()
            if self.steps > self.most_steps:
                raise TooLarge(f"a run of more than {self.most_steps:,} steps")

    def assume(self, assumption: Assumption, detail: str = "") -> None:
        self.assumed.add((assumption, detail))

    def tag(self, base: Term, attribute: str) -> list[frozenset[str]]:
        """Note an attribute of an access to a private block. Returns it paired with each other one there."""
        tags = self._tags.setdefault(base, set())
        tags.add(attribute)
        return [frozenset((attribute, other)) for other in sorted(tags - {attribute})]

    def next_launch(self) -> int:
        self.launches += 1
        return self.launches

    def next_asm(self) -> int:
        self.asm_calls += 1
        return self.asm_calls

    # Values that come from outside

    @abstractmethod
    def input(self, name: Hashable, width: int, usual: int) -> Term:
        """`usual` is what a concrete run takes if the search did not choose."""

    @abstractmethod
    def limit_input(self, value: Term, real: Term, extent: Term | None) -> None:
        """`real` holds on every machine. A thread's id has an `extent`, and takes each value below it."""

    @abstractmethod
    def anything(self, thread: Thread, width: int) -> Term:
        """What undefined bits read as, this time."""

    def read_undefined(self, thread: Thread, value: Scalar) -> Scalar:
        """What is computed from undefined bits may itself be undefined, so it is not to be relied on."""
        self.assume(Assumption.READ_ONCE)
        bits = value.bits | value.undefined & self.anything(thread, value.bits.width)
        unsteady = ~eq(value.undefined, 0) & apply(UNSTEADY, [value.bits, value.undefined], 1)
        return scalar(bits, value.poison | unsteady)

    def unmodelled_poison(self, flag: Term, *, expected: bool) -> Term:
        """Whether the result of an op with no model is poison, which for some ops is not `expected`."""
        return flag if expected else FALSE

    def note_pointer(self, address: Term) -> None:  # noqa: B027
        """The function holds a pointer with this address."""

    def conceal(self, number: Term) -> Term:
        """The number as it may steer the function. A proof must not learn about addresses from it."""
        return number

    def mark(self, thread: Thread, signature: Signature) -> None:  # noqa: B027
        """The running op has an attribute with no model, which a proof needs both sides to keep."""

    # Conditions

    @abstractmethod
    def require(self, thread: Thread, condition: Term, why: str, breach: Breach = Breach.UNDEFINED) -> None:
        """Assumed of BEFORE and proved of AFTER. `why` says what happens otherwise."""

    @abstractmethod
    def wish(self, thread: Thread, condition: Term) -> None:
        """Needed of both sides in a counterexample, but never assumed in a proof."""

    @abstractmethod
    def vouch(self, thread: Thread, condition: Term) -> None:
        """An op is known to be defined only if this holds, so a counterexample needs it of BEFORE."""

    @abstractmethod
    def prefer(self, thread: Thread, condition: Term) -> None:
        """MLIR demands it, but its own tests do not comply: a wish, unless BEFORE can never meet it."""

    @abstractmethod
    def take_as_exact(self, thread: Thread, operation: str, left: Term, right: Term) -> None:
        """This add, sub or mul is part of an affine expression, which means mathematical integers."""

    # Memory

    @abstractmethod
    def allocate(self, thread: Thread, request: Request) -> Term: ...

    @abstractmethod
    def change_life(self, thread: Thread, address: Term, change: Life) -> None:
        """Raises Opaque unless a block that this world can follow starts at the address."""

    @abstractmethod
    def claim_alignment(self, thread: Thread, address: Term, alignment: int, *, stated: bool) -> None:
        """One that is not `stated` is the type's own."""

    @abstractmethod
    def same_allocation(self, start: Term, end: Term) -> Term:
        """Whether pointer arithmetic stayed in bounds."""

    @abstractmethod
    def load(self, thread: Thread, access: Access) -> list[Byte]: ...

    @abstractmethod
    def store(self, thread: Thread, access: Access, data: Sequence[Byte]) -> None: ...

    def global_address(self, thread: Thread, variable: Global) -> Term:
        """Both sides get the same one for the same name."""
        raise Opaque

    def copy(
        self, thread: Thread, form: str, operands: Sequence[Value], count: Term, run: Callable[[], None]
    ) -> None:
        """A copy or fill of `count` bytes, described fully by `form` and `operands`. `run` makes it."""
        if count.value is None or count.value > MAX_COPY:
            raise Opaque
        run()

    # Control

    @abstractmethod
    def loop(self, thread: Thread, loop: Loop, carried: Sequence[Value]) -> Steps: ...

    def cycle(
        self, thread: Thread, cycle: Cycle, carried: Sequence[Value]
    ) -> Generator[None, None, list[Edge]]:
        """Gives the ways out. Raises Opaque to have it run turn by turn, while `follows_cycle` allows."""
        raise Opaque

    def parallel(self, thread: Thread, loop: Parallel) -> Steps:
        raise Opaque

    def follows_cycle(self, *, certain: bool) -> bool:
        """Whether to take a branch back to an earlier block. It is `certain` if constants decide it."""
        return certain

    @abstractmethod
    def launch(self, thread: Thread, launch: Launch) -> list[Value]: ...

    @abstractmethod
    def barrier(self, thread: Thread) -> Steps | list[Value]: ...

    def shuffle(self, thread: Thread, value: Scalar, source: Term, members: Term) -> Steps | list[Value]:
        """Gives the `value` of lane `source`, once the lanes in the mask `members` meet. Both are 32 bits."""
        raise Opaque

    def reduce(
        self, thread: Thread, value: Scalar, how: Reduction, members: Term | None
    ) -> Steps | list[Value]:
        """Combines the `value` of each lane in the mask `members`, or else of each thread of the block."""
        raise Opaque

    def times_reduced(self, bag: Hashable) -> int:
        """How often the run has reduced these values so far, where its results are compared as terms."""
        return 0

    @abstractmethod
    def call(self, thread: Thread, callee: Program, arguments: Sequence[Value]) -> Steps:
        """Of a function whose body is in the module. Raises Opaque if the call is not followed."""

    @abstractmethod
    def unmodelled_regions(
        self, thread: Thread, signature: Signature, operands: Sequence[Value]
    ) -> Steps: ...

    @abstractmethod
    def effect(
        self,
        thread: Thread,
        signature: Signature,
        values: Sequence[Value],
        *,
        writes: bool = True,
        detail: Any = None,
    ) -> str:
        """Hand values and memory to code that is not modelled. Returns a name for what comes back."""
