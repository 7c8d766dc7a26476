"""One input to a function: its arguments, and the memory that they point to."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.models.memref import MemRef
from gpumemlab.models.types import ArrayType, FloatType, IntType, PointerType, StructType, Type, VectorType
from gpumemlab.verifier.semantics.values import (
    AnyType,
    Descriptor,
    Scalar,
    Value,
    build_all,
    layout_of,
    members,
    scalar,
)
from gpumemlab.verifier.semantics.world import Program
from gpumemlab.verifier.smt.terms import Term, const, symbol, to_signed

BUFFER_SPACING = 2**42
FLOAT_FORMATS = {"f16": "<e", "f32": "<f", "f64": "<d"}
Role = Literal["size", "integer", "float", "stride", "offset", "address"]
Fill = Literal["distinct", "alternating", "zero"]


@dataclass(frozen=True)
class Parameter:
    symbol: Term
    role: Role
    type: AnyType  # for a memref's fields, the memref's
    argument: int


def parameters(program: Program) -> list[Parameter]:
    """Every number that a caller chooses, named as `values.build` names it."""

    def walk(type_: AnyType, name: str) -> Iterator[tuple[str, int, Role, AnyType]]:
        match type_:
            case MemRefType():
                yield f"{name}.base", 64, "address", type_
                yield from (
                    (f"{name}.size{i}", 64, "size", type_) for i, n in enumerate(type_.sizes) if n is None
                )
                for axis, stride in reversed(list(enumerate(() if type_.row_major else type_.strides))):
                    if stride is None:
                        yield f"{name}.stride{axis}", 64, "stride", type_
                if type_.offset is None:
                    yield f"{name}.offset", 64, "offset", type_
            case StructType() | ArrayType() | VectorType():
                for index, part in enumerate(members(type_)):
                    yield from walk(part, f"{name}.{index}")
            case IntType() | FloatType():
                yield name, type_.bits, "integer" if isinstance(type_, IntType) else "float", type_
            case PointerType():
                yield name, program.target.bits(type_), "address", type_

    return [
        Parameter(symbol(name, width), role, owner, index)
        for index, type_ in enumerate(program.function.regions[0][0].argument_types)
        for name, width, role, owner in walk(read_type(type_), f"arg.{index}")
    ]


def buffer_address(number: int) -> int:
    return (number + 1) * BUFFER_SPACING


def buffer_start(address: int) -> int:
    """Each buffer has a window of its own, and a pointer may reach both ways from its middle."""
    return (address + BUFFER_SPACING // 2) // BUFFER_SPACING * BUFFER_SPACING


def float_bits(number: float, name: str) -> int | None:
    if name == "bf16":
        single = float_bits(number, "f32") or 0
        return (single + 0x7FFF + (single >> 16 & 1)) >> 16
    try:
        return int.from_bytes(struct.pack(FLOAT_FORMATS[name], number), "little")
    except (KeyError, OverflowError):
        return None


def float_value(bits: int, name: str) -> float | None:
    if name == "bf16":
        return float_value(bits << 16, "f32")
    if name not in FLOAT_FORMATS:
        return None
    return float(struct.unpack(FLOAT_FORMATS[name], bits.to_bytes(int(name[1:]) // 8, "little"))[0])


@dataclass(frozen=True, eq=False)
class Input:
    program: Program
    numbers: Mapping[str, int]  # by the name of the symbol
    cells: Mapping[int, int] = field(default_factory=dict)  # bytes that depart from the fill
    fill: Fill = "distinct"

    @cached_property
    def arguments(self) -> list[Value]:
        """A value of a type that is not modelled stays symbolic."""

        def leaf(name: str, width: int) -> Scalar:
            return scalar(const(self.numbers[name], width) if name in self.numbers else symbol(name, width))

        return build_all(self.types, self.program.target, leaf, "arg")

    @property
    def types(self) -> tuple[str, ...]:
        return self.program.function.regions[0][0].argument_types

    @cached_property
    def buffers(self) -> dict[int, Parameter]:
        """The first argument that points into each buffer, by the buffer's start."""
        pointers = [each for each in parameters(self.program) if each.role == "address"]
        return {buffer_start(self.numbers[each.symbol.data]): each for each in reversed(pointers)}

    def element_type(self, address: int) -> Type | None:
        owner = self.buffers.get(buffer_start(address))
        return owner.type.element if owner and isinstance(owner.type, MemRefType) else None

    def byte(self, address: int) -> int:
        """What memory holds on entry. By default no two elements that lie close are alike, and none is 0."""
        if address in self.cells:
            return self.cells[address]
        start, element = buffer_start(address), self.element_type(address)
        size = layout_of(element, self.program.target).size if element else 1
        index, place = divmod(address - start, size or 1)
        if self.fill != "distinct" and not isinstance(element, FloatType):
            return (index + 1) % 2 if self.fill == "alternating" and place == 0 else 0
        number = start // BUFFER_SPACING
        if size == 1:
            return (index + 1) % 2 if element == IntType(1) else (16 * number + index) % 251 + 1
        value = 100 * number + index
        if isinstance(element, VectorType):
            lane, place = divmod(place, self.program.target.store_size(element.element))
            value, element = 100 * number + index * element.count + lane, element.element
        bits = float_bits(value, element.name) if isinstance(element, FloatType) else None
        return (value if bits is None else bits) >> 8 * place & 0xFF


def as_memref(view: Descriptor, element_bytes: int) -> MemRef | None:
    numbers = [to_signed(term.value, 64) for term in view.fields[1:] if term.value is not None]
    rank = len(view.sizes)
    if len(numbers) <= 2 * rank or any(size < 0 for size in numbers[1 : rank + 1]):
        return None
    return MemRef(tuple(numbers[1 : rank + 1]), tuple(numbers[rank + 1 :]), numbers[0], element_bytes or 1)
