"""What others can see a function do. Both sides must do the same things in the same order."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics.grid import ThreadId
from gpumemlab.verifier.semantics.memory import Store
from gpumemlab.verifier.semantics.values import Value
from gpumemlab.verifier.smt.terms import Term


class EventKind(Enum):
    READ = auto()
    WRITE = auto()
    ALLOCATION = auto()
    BARRIER = auto()
    SHUFFLE = auto()
    ASM = auto()
    UNMODELLED = auto()  # a call, or an op with no model
    ENTRY = auto()  # of a loop, a launch or another op's region
    EXIT = auto()  # of one of those, or of the function


class Signature(NamedTuple):
    kind: EventKind
    words: str  # for the report
    form: Hashable = ()


@dataclass(frozen=True)
class Event:
    signature: Signature
    guard: Term
    values: Sequence[Value]
    op: Op
    memory: Store | None = None  # if the sides must agree on it here
    detail: Any = None  # the binding of an asm statement
    place: ThreadId | None = None  # in a concrete run
