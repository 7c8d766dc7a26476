"""Values as bytes, and a stretch of symbolic memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from gpumemlab.models.targets import LlvmTarget
from gpumemlab.models.types import ArrayType, ScalarType, StructType, Type, VectorType
from gpumemlab.verifier.semantics.unknowns import taint
from gpumemlab.verifier.semantics.values import (
    Scalar,
    Value,
    choose_scalar,
    layout_of,
    leaves,
    members,
    refines,
    scalar,
    undefined,
)
from gpumemlab.verifier.smt.terms import (
    FALSE,
    TRUE,
    Term,
    any_of,
    concat,
    const,
    extract,
    filled,
    ite,
    select,
    split_constant,
    store,
    symbol,
)

Byte = tuple[Scalar, int]
"""The nth least significant byte of a scalar. A value that is read back whole is never cut up."""

UNDEFINED_BYTE: Byte = undefined(8), 0
POISON_BYTE: Byte = scalar(const(0, 8), TRUE), 0


def bit_range(value: Scalar, low: int, width: int) -> Scalar:
    if width == value.bits.width:
        return value
    return Scalar(extract(value.bits, low, width), extract(value.undefined, low, width), value.poison)


def byte_value(byte: Byte) -> Scalar:
    return bit_range(byte[0], 8 * byte[1], 8)


def joined(parts: Sequence[Scalar]) -> Scalar:
    if len(parts) == 1:
        return parts[0]
    poison = any_of(dict.fromkeys(part.poison for part in parts))
    return Scalar(concat(part.bits for part in parts), concat(part.undefined for part in parts), poison)


def whole(data: Sequence[Byte]) -> Scalar:
    """The bytes as one scalar, least significant first."""
    first = data[0][0]
    if first.bits.width == 8 * len(data):
        for position, (value, index) in enumerate(data):
            if value is not first or index != position:
                break
        else:
            return first
    number = 0
    for value, index in reversed(data):
        if value.bits.value is None or value.undefined.value != 0 or value.poison is not FALSE:
            return joined([byte_value(byte) for byte in data])
        number = number << 8 | value.bits.value >> 8 * index & 0xFF
    return scalar(const(number, 8 * len(data)))


def _is_packed(type_: Type, target: LlvmTarget) -> bool:
    return isinstance(type_, VectorType) and target.bits(type_.element) % 8 != 0


def to_bytes(value: Value, type_: Type, target: LlvmTarget) -> list[Byte]:
    """What a store writes. Padding is undefined."""
    order = -1 if target.big_endian else 1
    if isinstance(value, Scalar) and not value.bits.width % 8:
        return [(value, index) for index in range(value.bits.width // 8)[::order]]
    layout = layout_of(type_, target)
    if isinstance(type_, StructType | ArrayType | VectorType) and not _is_packed(type_, target):
        assert isinstance(value, tuple)
        data = [UNDEFINED_BYTE] * layout.store_size
        for part, (part_type, span) in zip(value, _parts(type_, target), strict=True):
            data[span] = to_bytes(part, part_type, target)
        return data
    bits = joined(list(leaves(value))[::order])
    if spare := -bits.bits.width % 8:
        bits = joined([bits, undefined(spare)])
    return [(bits, index) for index in range(layout.store_size)][::order]


def from_bytes(data: Sequence[Byte], type_: Type, target: LlvmTarget) -> Value:
    order = -1 if target.big_endian else 1
    if isinstance(type_, ScalarType):
        return bit_range(whole(data[::order]), 0, target.bits(type_))
    if isinstance(type_, VectorType) and _is_packed(type_, target):
        bits, width = whole(data[::order]), target.bits(type_.element)
        return tuple(bit_range(bits, lane * width, width) for lane in range(type_.count))[::order]
    return tuple(from_bytes(data[span], part, target) for part, span in _parts(type_, target))


@lru_cache(maxsize=256)
def _parts(type_: StructType | ArrayType | VectorType, target: LlvmTarget) -> list[tuple[Type, slice]]:
    """Each member's type, and the bytes that hold it."""
    offsets = layout_of(type_, target).offsets
    if isinstance(type_, VectorType):
        offsets = range(0, target.store_size(type_), target.store_size(type_.element))
    pairs = zip(members(type_), offsets, strict=True)
    return [(part, slice(at, at + layout_of(part, target).store_size)) for part, at in pairs]


Arrays = tuple[Term, Term, Term]
"""The bits, undefined bits and poison flag of every byte."""

_CLEAN = filled(const(0, 8))
UNINITIALISED: Arrays = _CLEAN, filled(const(-1, 8)), filled(FALSE)
POISONED: Arrays = _CLEAN, _CLEAN, filled(TRUE)
INITIAL: Arrays = symbol("memory", -8), _CLEAN, filled(FALSE)
DOUBTFUL: Arrays = INITIAL[0], _CLEAN, taint("memory", -1)
ANY_ADDRESS = symbol("any address")
BUFFER_SPACING = 2**42
LOWEST_ADDRESS, HIGHEST_ADDRESS = 2**41, 2**60  # of the caller's blocks, in a counterexample


@dataclass
class Store:
    """Memory as Z3 arrays. The latest writes around one address are kept by offset, where order is moot."""

    floor: Arrays
    anchor: Term | None = None
    recent: dict[int, Byte] = field(default_factory=dict)
    _top: Arrays | None = None  # the floor with all but `_pending` written to it
    _pending: set[int] = field(default_factory=set)

    def arrays(self) -> Arrays:
        bits, unset, poison = self._top or self.floor
        for offset in sorted(self._pending):
            assert self.anchor is not None
            address, byte = self.anchor + offset, byte_value(self.recent[offset])
            bits = store(bits, address, byte.bits)
            unset = store(unset, address, byte.undefined)
            poison = store(poison, address, byte.poison)
        self._top, self._pending = (bits, unset, poison), set()
        return self._top

    def read(self, address: Term, count: int) -> list[Byte]:
        anchor, start = split_constant(address)
        recent, arrays = (self.recent, self.floor) if anchor is self.anchor else ({}, self.arrays())
        return [recent.get(at) or _select(arrays, anchor, at) for at in range(start, start + count)]

    def write(self, address: Term, data: Sequence[Byte], guard: Term) -> None:
        if guard is not TRUE:
            kept = self.read(address, len(data))
            pairs = zip(map(byte_value, data), map(byte_value, kept), strict=True)
            data = [(choose_scalar(guard, new, old), 0) for new, old in pairs]
        anchor, start = split_constant(address)
        if anchor is not self.anchor:
            self.floor, self.anchor, self.recent = self.arrays(), anchor, {}
        self.recent.update(enumerate(data, start))
        self._pending.update(range(start, start + len(data)))

    def replaced(self, arrays: Arrays, guard: Term) -> Store:
        if guard is TRUE:
            return Store(arrays)
        bits, unset, poison = (ite(guard, new, old) for new, old in zip(arrays, self.arrays(), strict=True))
        return Store((bits, unset, poison))

    def forgotten(self, name: str, guard: Term) -> Store:
        """The memory after code that may have written anything."""
        return self.replaced((symbol(f"{name}.memory", -8), _CLEAN, taint(f"{name}.memory", -1)), guard)

    def refined_by(self, other: Store) -> list[Term]:
        """Formulas that are valid when each byte of `other` may stand for the same byte here."""
        anchor = self.anchor or other.anchor
        if self.floor == other.floor and other.anchor in (anchor, None):
            addresses = [anchor + at for at in sorted({*self.recent, *other.recent})] if anchor else []
        elif self.arrays() == other.arrays():
            addresses = []
        else:
            addresses = [ANY_ADDRESS]
        pairs = ((self.read(address, 1)[0], other.read(address, 1)[0]) for address in addresses)
        return [refines(byte_value(expected), byte_value(actual)) for expected, actual in pairs]


def buffer_address(number: int) -> int:
    return (number + 1) * BUFFER_SPACING


def _select(arrays: Arrays, anchor: Term, offset: int) -> Byte:
    if arrays is UNINITIALISED:
        return UNDEFINED_BYTE
    address = anchor + offset
    return Scalar(select(arrays[0], address), select(arrays[1], address), select(arrays[2], address)), 0
