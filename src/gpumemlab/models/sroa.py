"""SROA offsets (PR 86950): from a GEP to a byte, and from a byte to the field that owns it."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from gpumemlab.errors import InputError
from gpumemlab.models.checks import checked, integers
from gpumemlab.models.layout import Layout
from gpumemlab.models.numbers import integer, round_up
from gpumemlab.models.types import ArrayType, StructType


@dataclass(frozen=True)
class Subslot:
    index: int  # which field or element
    offset: int  # bytes into it

    def __str__(self) -> str:
        return f"field {self.index}, byte {self.offset}"


class NoSubslot(Enum):
    PADDING = "padding"
    OUT_OF_BOUNDS = "out of bounds"

    def __str__(self) -> str:
        return self.value


def _indices(values: Sequence[int], what: str) -> tuple[int, ...]:
    if not (indices := integers(values, what)):
        raise InputError("a GEP needs at least one index")
    return indices


def _width(value: int, what: str) -> int:
    if (width := integer(value, what)) < 0:
        raise InputError(f"{what} is negative: {width}")
    return width


@checked(layout=Layout, indices=_indices)
def gep_offset(layout: Layout, indices: Sequence[int]) -> int:
    """The first index steps over whole objects; each later one steps inside."""
    offset = indices[0] * layout.size
    for index in indices[1:]:
        child = _step_into(layout, index)
        offset += layout.offsets[index] if isinstance(layout.type, StructType) else index * _stride(child)
        layout = child
    return offset


@checked(layout=Layout, offset=integer)
def subslot(layout: Layout, offset: int) -> Subslot | NoSubslot:
    """Which piece of a struct or array holds this byte."""
    if not isinstance(layout.type, StructType | ArrayType):
        raise InputError(f"{layout.spelling} has no fields: only structs and arrays are split")
    if not 0 <= offset < layout.size:
        return NoSubslot.OUT_OF_BOUNDS
    index = bisect_right(layout.offsets, offset) - 1
    inside = offset - layout.offsets[index]
    return Subslot(index, inside) if inside < layout.child(index).store_size else NoSubslot.PADDING


@checked(layout=Layout, offset=integer)
def leaf(layout: Layout, offset: int) -> tuple[tuple[int, ...], Layout, int] | NoSubslot:
    """Follow `subslot` down to a scalar or vector: its path, its layout, and the byte within it."""
    if not 0 <= offset < layout.size:
        return NoSubslot.OUT_OF_BOUNDS
    path: tuple[int, ...] = ()
    while isinstance(layout.type, StructType | ArrayType):
        found = subslot(layout, offset)
        if isinstance(found, NoSubslot):
            return found
        path, layout, offset = (*path, found.index), layout.child(found.index), found.offset
    return (path, layout, offset) if offset < layout.store_size else NoSubslot.PADDING


@checked(layout=Layout, chain=_indices, access_bytes=_width)
def can_split(layout: Layout, chain: Sequence[int], access_bytes: int) -> bool:
    """Whether an access through a chain of byte GEPs stays in the field that the first GEP points into."""
    found = subslot(layout, chain[0])
    if isinstance(found, NoSubslot):
        return False
    return fits(layout.child(found.index).store_size - found.offset, chain[1:], access_bytes)


def fits(room: int, steps: Sequence[int], access_bytes: int) -> bool:
    """Each GEP hands the room that is left to whatever uses its result. None may step backwards."""
    for step in steps:
        if not 0 <= step < room:
            return False
        room -= step
    return access_bytes <= room


@checked(layout=Layout, chain=_indices, access_bytes=_width)
def can_split_as_reviewed(layout: Layout, chain: Sequence[int], access_bytes: int) -> bool:
    """The draft looked at the second GEP's base again, so whatever used its result went unchecked."""
    return can_split(layout, chain[:2], access_bytes if len(chain) == 1 else 1)


@checked(layout=Layout, indices=_indices)
def upstream_gep_offset(layout: Layout, indices: Sequence[int]) -> int:
    """What MLIR 19 to 22 compute, faults included, given the target's alignments for scalars."""
    gep_offset(layout, indices)
    offset = indices[0] * mlir_size(layout)
    for index in indices[1:]:
        if isinstance(layout.type, StructType):
            offset = upstream_field_start(offset, layout.children[: index + 1], layout.type.packed)
        else:
            offset += index * mlir_size(layout.children[0])  # Fault: no rounding up to the alignment.
        layout = _step_into(layout, index)
    return offset


def upstream_field_start(total: int, fields: Sequence[Layout], packed: bool) -> int:
    """Where MLIR puts the last of these fields, in a struct that starts `total` bytes into the slot."""
    for member in fields:
        # Fault: this rounds up the running total, not the distance from this struct's own start.
        start = total if packed else round_up(total, member.alignment)
        total = start + mlir_size(member)
    return start


def mlir_size(layout: Layout) -> int:
    """MLIR sizes a scalar by the bytes it stores; LLVM rounds that up to its alignment."""
    match layout.type:
        case ArrayType(count):
            return count * round_up(mlir_size(layout.children[0]), layout.alignment)
        case StructType(_, packed):
            size = 0
            for member in layout.children:
                size = round_up(size, 1 if packed else member.alignment) + mlir_size(member)
            return round_up(size, layout.alignment)
        case _:
            return layout.store_size


def _stride(element: Layout) -> int:
    return round_up(element.size, element.alignment)


def _step_into(layout: Layout, index: int) -> Layout:
    if not isinstance(layout.type, StructType | ArrayType):
        raise InputError(f"too many indices: {layout.spelling} has no fields")
    if isinstance(layout.type, ArrayType):
        return layout.children[0]  # A GEP may step outside an array.
    if not 0 <= index < len(layout.children):
        raise InputError(f"{layout.spelling} has no field {index}")
    return layout.children[index]
