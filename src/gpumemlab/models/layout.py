"""Where a type's fields fall in memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from gpumemlab.errors import InputError
from gpumemlab.models.numbers import integer, round_up
from gpumemlab.models.targets import Target
from gpumemlab.models.types import ArrayType, StructType, Type, nested_spelling

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True)
class Layout:
    """All figures are bytes. `size` includes tail padding; `store_size` is what a store may write."""

    type: Type  # for a C++ type, the LLVM type with the same fields; it knows nothing of alignas
    target: Target
    size: int
    alignment: int
    store_size: int
    offsets: Sequence[int] = ()  # a tuple for a struct, a range for an array
    children: tuple[Layout, ...] = field(default=(), repr=False)  # a struct's fields, or an array's element
    # What only C++ says of a type:
    c_name: str = field(default="", repr=False)
    names: tuple[str, ...] = field(default=(), repr=False)  # of a struct's fields
    kind: str = field(default="", repr=False)  # of an integer, as in NumPy: u(nsigned), b(ool) or V (opaque)

    @property
    def spelling(self) -> str:
        return self.c_name or nested_spelling(self.type)

    def child(self, index: int | str) -> Layout:
        """A field, by number or by name, or an array's element. Negative numbers count from the end."""
        if isinstance(index, str) and index in self.names:
            return self.children[self.names.index(index)]
        if not isinstance(index, str):
            index = integer(index, "the index")
            if -len(self.offsets) <= index < len(self.offsets):
                return self.children[0 if isinstance(self.type, ArrayType) else index]
        part = "element" if isinstance(self.type, ArrayType) else "field"
        known = ", ".join(self.names) or len(self.offsets) or "none"
        raise InputError(f"{self.spelling} has no {part} {index!r}; it has {known}")

    def dtype(self) -> np.dtype[Any]:
        """The NumPy dtype with the same size and field offsets."""
        from gpumemlab.models.dtype import numpy_dtype

        return numpy_dtype(self)


def lay_out(type_: Type, target: Target) -> Layout:
    match type_:
        case StructType():
            return lay_out_struct(type_, target)
        case ArrayType(count, element_type):
            return lay_out_array(count, lay_out(element_type, target))
        case _:
            return Layout(
                type_, target, target.size(type_), target.alignment(type_), target.store_size(type_)
            )


def lay_out_array(count: int, element: Layout) -> Layout:
    type_, step = ArrayType(count, element.type), round_up(element.size, element.alignment)
    size = count * step
    if max(size, count) >= 2**63:
        raise InputError(f"{type_} does not fit in a 64-bit address space")
    offsets = range(0, size, step) if step else _Zeros(count)
    return Layout(type_, element.target, size, element.alignment, size, offsets, (element,))


def lay_out_struct(struct: StructType, target: Target) -> Layout:
    """Each field starts at the next multiple of its alignment, and so does whatever follows the struct."""
    fields = tuple(lay_out(field, target) for field in struct.fields)
    offsets, end = place_fields(fields, struct.packed)
    widest = 1 if struct.packed else max((member.alignment for member in fields), default=1)
    alignment = 1 if struct.packed else max(widest, target.aggregate_alignment)
    size = round_up(end, widest)
    return Layout(struct, target, round_up(size, alignment), alignment, size, tuple(offsets), fields)


def place_fields(fields: Sequence[Layout], packed: bool) -> tuple[list[int], int]:
    """Where each field starts, and where the last one ends."""
    offsets, end = [], 0
    for member in fields:
        start = end if packed else round_up(end, member.alignment)
        offsets.append(start)
        end = start + member.size
    return offsets, end


@dataclass(frozen=True)
class _Zeros(Sequence[int]):
    """The offsets in an array of empty elements, which a range cannot express."""

    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: Any) -> Any:
        picked = range(self.length)[index]
        return _Zeros(len(picked)) if isinstance(picked, range) else 0
