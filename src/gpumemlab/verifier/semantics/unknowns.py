"""The names of the symbols and uninterpreted functions that the prover and the search treat specially."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple

from gpumemlab.verifier.smt.terms import Term, apply, symbol


class Right(IntEnum):
    """Something that AFTER may do only if BEFORE does it too."""

    READ = auto()
    WRITE = auto()  # it brings the right to read
    ALIGNMENT = auto()  # to claim that an address is aligned
    UNMODELLED = auto()  # to run an op, or to carry an attribute, that may be undefined


class Promise(NamedTuple):
    """An uninterpreted predicate. BEFORE is assumed to have the right, and AFTER must be shown to."""

    right: Right
    detail: Hashable


class Taint(NamedTuple):
    """Whether a value from elsewhere is poison, or which of its bits are undefined. A search takes none."""

    source: Hashable


UNSTEADY = Taint("undefined bits")
"""Of what an op computes from undefined bits. Its operands are the bits, and which are undefined."""


@dataclass(frozen=True)
class AllocationOf:
    """The function from an address to the caller's allocation that holds it."""


@dataclass(frozen=True)
class Coordinate:
    """An id or an extent that a device function reads."""

    name: str
    axis: str

    @property
    def is_extent(self) -> bool:
        return self.name in ("block_dim", "grid_dim")

    def __str__(self) -> str:
        return f"gpu.{self.name} {self.axis}"


@dataclass(frozen=True)
class AsmOutput:
    """What an asm statement leaves in a register."""

    name: str
    width: int


def promise(right: Right, detail: Hashable, about: Iterable[Term] = ()) -> Term:
    return apply(Promise(right, detail), about, 1)


def promise_of(term: Term) -> Promise | None:
    return term.data if isinstance(term.data, Promise) else None


def taint(source: Hashable, width: int = 1) -> Term:
    return symbol(Taint(source), width)


def taint_of(source: Hashable, operands: Iterable[Term]) -> Term:
    return apply(Taint(source), operands, 1)
