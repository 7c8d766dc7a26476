"""An input on which the two sides differ, ready to be shown."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from gpumemlab.models.inline_ptx import InlineAsm
from gpumemlab.models.layout import Layout
from gpumemlab.models.memref import MemRef
from gpumemlab.verifier.refute.concrete import Concrete
from gpumemlab.verifier.semantics.grid import ThreadId

Kind = Literal[
    "address",
    "type",
    "undefined",
    "alignment",
    "result",
    "memory",
    "text",
    "guard",
    "binding",
    "constraint",
    "use",
    "race",
]


@dataclass(frozen=True)
class Argument:
    name: str
    type: str
    value: str
    view: MemRef | None = None


@dataclass(frozen=True)
class WrongElement:
    view: MemRef
    index: tuple[int, ...]
    expected: int  # elements from the base pointer
    actual: int | None  # None when AFTER reaches the same element


@dataclass(frozen=True)
class WrongBytes:
    layout: Layout
    offsets: tuple[int, ...]


@dataclass(frozen=True)
class WrongWires:
    actual: InlineAsm
    expected: InlineAsm


Figure = WrongElement | WrongBytes | WrongWires


@dataclass(frozen=True)
class Counterexample:
    kind: Kind
    summary: str  # what AFTER does wrong
    expected: str
    actual: str
    line: int | None = None
    thread: ThreadId | None = None
    figure: Figure | None = None
    arguments: tuple[Argument, ...] = ()
    conditions: tuple[str, ...] = ()  # what else is chosen: bytes in memory, what PTX writes
    partly_undefined: bool = False  # some bits of what BEFORE returns are undefined
    needs_aliasing: bool = False  # arguments overlap, and no input was found on which they are apart
    racing_lines: tuple[int, ...] = ()  # of a race's two accesses: in AFTER for a pair, else in the source
    runs: tuple[Concrete, Concrete] | None = field(default=None, compare=False, repr=False)
