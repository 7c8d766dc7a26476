"""The bytes of a bounded run. Every address is an anchor plus a constant, so no read needs a solver."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

from gpumemlab.verifier.semantics.blocks import Request
from gpumemlab.verifier.semantics.memory import POISON_BYTE, UNDEFINED_BYTE, Byte, byte_value
from gpumemlab.verifier.semantics.strands import Strand
from gpumemlab.verifier.semantics.unknowns import taint
from gpumemlab.verifier.semantics.values import Scalar, choose_scalar
from gpumemlab.verifier.smt.terms import FALSE, TRUE, Term, const, symbol


@dataclass(eq=False, slots=True)
class Cells:
    initial: Callable[[int], Byte]
    written: dict[int, Byte] = field(default_factory=dict)

    def read(self, offset: int, count: int) -> list[Byte]:
        written, initial = self.written.get, self.initial
        return [written(at) or initial(at) for at in range(offset, offset + count)]

    def write(self, offset: int, data: Sequence[Byte], guard: Term) -> None:
        if guard is not TRUE:
            data = _guarded(guard, data, self.read(offset, len(data)))
        self.written.update(enumerate(data, offset))


def _guarded(guard: Term, new: Sequence[Byte], old: Sequence[Byte]) -> list[Byte]:
    """Whole values are chosen between where they line up, so that they can be read back whole."""
    chosen: dict[tuple[int, int], Scalar] = {}
    merged = []
    for ours, theirs in zip(new, old, strict=True):
        if ours[1] != theirs[1] or ours[0].bits.width != theirs[0].bits.width:
            merged.append((choose_scalar(guard, byte_value(ours), byte_value(theirs)), 0))
            continue
        if (key := (id(ours[0]), id(theirs[0]))) not in chosen:
            chosen[key] = choose_scalar(guard, ours[0], theirs[0])
        merged.append((chosen[key], ours[1]))
    return merged


@dataclass(eq=False, slots=True)
class OwnBlock:
    request: Request
    size: int
    cells: Cells
    alive: bool
    maker: Strand


def fresh_cells(*, poison: bool) -> Cells:
    return Cells(lambda at: POISON_BYTE if poison else UNDEFINED_BYTE)


@dataclass(frozen=True)
class Unseen:
    """Memory that others wrote. Both sides get the same symbols for the same name."""

    word: int  # bytes that make one symbol
    big_endian: bool
    poison: bool = False
    undefined: bool = False

    def cells(self, name: Hashable) -> Cells:
        words: dict[int, Scalar] = {}

        def initial(at: int) -> Byte:
            index, place = divmod(at, self.word)
            if index not in words:
                words[index] = self._word((name, index))
            return words[index], self.word - 1 - place if self.big_endian else place

        return Cells(initial)

    def _word(self, name: Hashable) -> Scalar:
        bits = symbol(name, 8 * self.word)
        unset = taint((name, "bits"), bits.width) if self.undefined else const(0, bits.width)
        return Scalar(bits & ~unset if self.undefined else bits, unset, taint(name) if self.poison else FALSE)
