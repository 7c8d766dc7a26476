"""One input to a function: its arguments, and the memory that they point to."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from gpumemlab.ir.types import MemRefType
from gpumemlab.models.memref import MemRef
from gpumemlab.models.types import ArrayType, FloatType, IntType, Type, VectorType
from gpumemlab.verifier.semantics.blocks import Global
from gpumemlab.verifier.semantics.floating import float_bits
from gpumemlab.verifier.semantics.memory import BUFFER_SPACING, buffer_address
from gpumemlab.verifier.semantics.parameters import Parameter, parameters
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.values import (
    Descriptor,
    Scalar,
    Value,
    build_all,
    layout_of,
    scalar,
)
from gpumemlab.verifier.smt.terms import const, symbol, to_signed

Fill = Literal["distinct", "gentle", "alternating", "zero"]
"""A gentle one has floats from 1/32 to 4, of which neither `exp` nor a long product overflows."""

FIRST_GLOBAL = 2**17  # the number of its buffer


def buffer_start(address: int) -> int:
    """Each buffer has a window of its own, and a pointer may reach both ways from its middle."""
    return (address + BUFFER_SPACING // 2) // BUFFER_SPACING * BUFFER_SPACING


@dataclass(frozen=True, eq=False)
class Input:
    program: Program
    numbers: Mapping[Hashable, int]  # by the name of the symbol
    cells: Mapping[int, int] = field(default_factory=dict)  # bytes that depart from the fill
    fill: Fill = "distinct"
    pointee: FloatType | IntType | None = None  # what a gentle fill puts behind each plain pointer
    globals: dict[int, Global] = field(default_factory=dict)  # by address; a run adds those that it meets

    @cached_property
    def arguments(self) -> list[Value]:
        """A value of a type that is not modelled stays symbolic."""

        def leaf(name: str, width: int) -> Scalar:
            return scalar(const(self.numbers[name], width) if name in self.numbers else symbol(name, width))

        return build_all(self.types, self.program.target, leaf, "arg")

    @property
    def types(self) -> tuple[str, ...]:
        return self.program.entry.argument_types

    @cached_property
    def buffers(self) -> dict[int, Parameter]:
        """The first argument that points into each buffer, by the buffer's start."""
        pointers = [each for each in parameters(self.program) if each.role == "address"]
        return {buffer_start(self.numbers[each.symbol.data]): each for each in reversed(pointers)}

    @property
    def overlaps(self) -> bool:
        """Whether two arguments point into one buffer."""
        return sum(each.role == "address" for each in parameters(self.program)) > len(self.buffers)

    @property
    def has_pointers(self) -> bool:
        return any(not isinstance(each.type, MemRefType) for each in self.buffers.values())

    def place(self, variable: Global) -> int:
        """The address of a global, which is the same on both sides."""
        starts = (start for start, other in self.globals.items() if other.name == variable.name)
        start = next(starts, None) or buffer_address(FIRST_GLOBAL + len(self.globals))
        self.globals.setdefault(start, variable)
        return start

    def element_type(self, address: int) -> Type | None:
        owner = self.buffers.get(buffer_start(address))
        return owner.type.element if owner and isinstance(owner.type, MemRefType) else None

    def byte(self, address: int) -> int:
        """What memory holds on entry. By default no two elements that lie close are alike, and none is 0."""
        if address in self.cells:
            return self.cells[address]
        start, element = buffer_start(address), self.element_type(address)
        element = element or (self.pointee if self.fill == "gentle" else None)
        size = layout_of(element, self.program.target).size if element else 1
        index, place = divmod(address - start, size or 1)
        if self.fill in ("alternating", "zero") and not isinstance(element, FloatType):
            return (index + 1) % 2 if self.fill == "alternating" and place == 0 else 0
        number = start // BUFFER_SPACING
        if size == 1:
            return (index + 1) % 2 if element == IntType(1) else (16 * number + index) % 251 + 1
        while isinstance(element, VectorType | ArrayType):
            part = layout_of(element.element, self.program.target)
            lane, place = divmod(place, part.size if isinstance(element, ArrayType) else part.store_size)
            index, element = index * element.count + lane, element.element
        value = 100 * number + index
        real = (37 * value % 127 + 1) / 32 if self.fill == "gentle" else value
        bits = float_bits(real, element.name) if isinstance(element, FloatType) else None
        return (value if bits is None else bits) >> 8 * place & 0xFF


def as_memref(view: Descriptor, element_bytes: int) -> MemRef | None:
    numbers = [to_signed(term.value, 64) for term in view.fields[1:] if term.value is not None]
    rank = len(view.sizes)
    if len(numbers) <= 2 * rank or any(size < 0 for size in numbers[1 : rank + 1]):
        return None
    return MemRef(tuple(numbers[1 : rank + 1]), tuple(numbers[rank + 1 :]), numbers[0], element_bytes or 1)
