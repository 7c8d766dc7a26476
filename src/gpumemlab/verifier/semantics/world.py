"""What a running function acts on: memory, its observers, and the conditions for being defined.

The dialects speak only to this interface. One world is symbolic, and the other runs a single input.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING, Any

from gpumemlab.ir import Op
from gpumemlab.models.targets import LlvmTarget
from gpumemlab.models.types import Type
from gpumemlab.verifier.semantics.memory import Byte, Store
from gpumemlab.verifier.semantics.values import Descriptor, Unsupported, Value
from gpumemlab.verifier.smt.solver import Clock
from gpumemlab.verifier.smt.terms import TRUE, Term, monomials

if TYPE_CHECKING:
    from gpumemlab.verifier.semantics.interpreter import Thread

MAX_STEPS = 500_000


@dataclass(frozen=True, eq=False)
class Program:
    function: Op
    target: LlvmTarget
    major: int | None = None  # of the MLIR that printed it; some enumerations were renumbered
    concurrent: bool = False  # the whole body runs on a device, beside other threads
    skipped: frozenset[Op] = frozenset()

    @cached_property
    def ops(self) -> list[Op]:
        return list(self.function.walk())

    @cached_property
    def definitions(self) -> dict[str, Op]:
        return {result: op for op in self.ops for result in op.results}

    @cached_property
    def used(self) -> set[str]:
        return {operand for op in self.ops for operand in op.operands}


class Breach(Enum):
    """What it means when a requirement fails."""

    UNDEFINED = auto()  # undefined behaviour
    TYPE = auto()  # a memref disagrees with its type; lowering goes on, believing the type
    ALIGNMENT = auto()  # undefined too, but a CPU goes on, so the run does and may show what else is wrong
    UNMODELLED = auto()  # perhaps nothing: it can spoil a proof, but is no ground for a refutation
    EXCLUDED = auto()  # the input is outside what the ops define, so it is no counterexample


@dataclass(frozen=True)
class Access:
    address: Term
    count: int  # bytes
    space: str = ""
    ordering: str = ""  # such as "volatile" or "atomic"
    view: Descriptor | None = None
    indices: Sequence[Term] = ()
    backed: bool = False  # the bytes are known to be allocated, given that the indices are in bounds


@dataclass(frozen=True)
class Event:
    """Something that both sides must do, in the same order."""

    signature: tuple[object, ...]  # the first item says what it is, in words
    guard: Term
    values: Sequence[Value]
    op: Op
    memory: Store | None = None
    detail: Any = None


@dataclass(frozen=True)
class Request:
    """For an allocation."""

    name: str  # of the value that receives it
    size: Term
    width: int = 64  # of its address
    shared: bool = False  # other threads see it
    kind: tuple[object, ...] = ()
    type: Type | None = None  # for an llvm.alloca

    @property
    def starts_as_poison(self) -> bool:
        """LLVM's fresh bytes are undefined. A memref's are poison, which is what mem2reg puts for them."""
        return self.type is None


class World(ABC):
    inductive = False
    """Whether loops and launches are compared in lockstep, as a proof needs, rather than run."""

    def __init__(self, program: Program, clock: Clock) -> None:
        self.program, self.clock = program, clock
        self.events: list[Event] = []
        self.returned = TRUE  # every call so far has come back
        self.steps = self.choices = self.launches = self.asm_calls = 0

    def tick(self) -> None:
        self.steps += 1
        if self.steps % 64 == 0:
            self.clock.left()
            if self.steps > MAX_STEPS:
                raise Unsupported(f"a run of more than {MAX_STEPS:,} steps")

    @abstractmethod
    def input(self, name: str, width: int, usual: int | None = None) -> Term:
        """A value that comes from outside, with what a concrete run takes if the search did not choose."""

    @abstractmethod
    def anything(self, width: int) -> Term:
        """What undefined bits read as, this time."""

    @abstractmethod
    def require(self, thread: Thread, condition: Term, why: str, breach: Breach = Breach.UNDEFINED) -> None:
        """Assumed of BEFORE and proved of AFTER. `why` says what happens otherwise."""

    @abstractmethod
    def wish(self, thread: Thread, condition: Term) -> None:
        """Needed of a counterexample, but never assumed in a proof."""

    @abstractmethod
    def prefer(self, thread: Thread, condition: Term) -> None:
        """MLIR demands it, but its own tests do not comply: a wish, unless BEFORE can never meet it."""

    @abstractmethod
    def claim_alignment(self, thread: Thread, address: Term, alignment: int, *, stated: bool) -> None:
        """One that is not `stated` is the type's own. Local allocations are taken to be aligned enough."""

    @abstractmethod
    def allocate(self, thread: Thread, request: Request) -> Term: ...

    @abstractmethod
    def set_lifetime(self, thread: Thread, address: Term, alive: bool | None) -> bool:
        """Start or end a local allocation's life, or with None free it. False if none starts here."""

    @abstractmethod
    def same_allocation(self, start: Term, end: Term) -> Term:
        """Whether pointer arithmetic stayed in bounds."""

    @abstractmethod
    def load(self, thread: Thread, access: Access) -> list[Byte]: ...

    @abstractmethod
    def store(self, thread: Thread, access: Access, data: Sequence[Byte]) -> None: ...

    @abstractmethod
    def effect(
        self,
        thread: Thread,
        signature: tuple[object, ...],
        values: Sequence[Value],
        *,
        writes: bool = True,
        detail: Any = None,
    ) -> str:
        """Hand values and memory to code that is not modelled. Returns a name for what comes back."""


def base_of(address: Term, bases: dict[Term, Any]) -> Term | None:
    """The one base that the address is a plain offset from."""
    found = [part[0] for part, c in monomials(address) if c == 1 and len(part) == 1 and part[0] in bases]
    return found[0] if len(found) == 1 and not (address - found[0]).locals else None
