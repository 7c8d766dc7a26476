"""Words for the values and places of a concrete run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.models.types import ArrayType, FloatType, PointerType, StructType, VectorType
from gpumemlab.verifier.refute.buffers import Buffer, is_chosen
from gpumemlab.verifier.refute.concrete import Concrete
from gpumemlab.verifier.refute.counterexample import Argument
from gpumemlab.verifier.refute.estimates import estimate
from gpumemlab.verifier.refute.inputs import as_memref, buffer_start
from gpumemlab.verifier.refute.record import Touch
from gpumemlab.verifier.semantics.floating import float_value
from gpumemlab.verifier.semantics.memory import Byte, byte_value, whole
from gpumemlab.verifier.semantics.values import AnyType, Descriptor, Scalar, Value, layout_of, members
from gpumemlab.verifier.smt.terms import TRUE
from gpumemlab.verifier.source import Source

MOST_SHOWN = 16


@dataclass(frozen=True)
class Describer:
    run: Concrete
    source: Source

    def value(self, value: Value, type_: AnyType) -> str:
        match value:
            case Descriptor():
                element = type_.element if isinstance(type_, MemRefType) else None
                view = as_memref(value, layout_of(element, self.run.program.target).size if element else 1)
                if view is None:
                    return "a memref"
                if not view.sizes:
                    return f"one element at offset {view.offset}" if view.offset else "one element"
                return f"sizes {list(view.sizes)}, strides {list(view.strides)}, offset {view.offset}"
            case Scalar():
                return self._scalar(value, type_)
        if not isinstance(type_, StructType | ArrayType | VectorType) and len(value) == 1:
            return self.value(value[0], type_)  # an event holds each operand as a tuple of its scalars
        types = (
            members(type_) if isinstance(type_, StructType | ArrayType | VectorType) else [None] * len(value)
        )
        parts = [self.value(*pair) for pair in zip(value[:MOST_SHOWN], types, strict=False)]
        return f"({', '.join(parts)}{', ...' * (len(value) > MOST_SHOWN)})"

    def _scalar(self, value: Scalar, type_: AnyType) -> str:
        bits, unset, width = value.bits.value, value.undefined.value, value.bits.width
        if value.poison is TRUE:
            return "poison"
        if rough := estimate(value):
            return f"about {rough.middle:.4g}"
        if bits is None or unset is None:
            return "any value"
        if unset == (1 << width) - 1:
            return "undefined"
        if unset:
            digits = zip(f"{bits:0{-(-width // 4)}x}", f"{unset:0{-(-width // 4)}x}", strict=True)
            return f"0x{''.join(digit if mask == '0' else '?' for digit, mask in digits)} (? is undefined)"
        is_float = isinstance(type_, FloatType) and type_.bits == width
        if is_float and (number := float_value(bits, str(type_))) is not None:
            return f"{number:.17g}" if width > 32 else f"{number:.9g}"
        if isinstance(type_, PointerType):
            return self.address(bits)
        return (
            ("false", "true")[bits] if width == 1 else str(value.bits.signed) if width <= 1024 else hex(bits)
        )

    def owner(self, address: int) -> str | None:
        if variable := self.run.given.globals.get(buffer_start(address)):
            return f"@{variable.name}"
        found = self.run.given.buffers.get(buffer_start(address))
        return self.source.argument_name(self.run.program.function, found.argument) if found else None

    def address(self, address: int) -> str:
        owner, offset = self.owner(address), address - buffer_start(address)
        if owner is None:
            return hex(address) if address else "null"
        return f"{owner} {'-+'[offset > 0]} {abs(offset)} byte{'s' * (abs(offset) > 1)}" if offset else owner

    def buffer(self, buffer: Buffer) -> str:
        if buffer.base.value is None:
            return "workgroup memory" if buffer.request and buffer.request.shared else "a local allocation"
        return self.owner(buffer.base.value) or f"the memory at {buffer.base.value:#x}"

    def place(self, touch: Touch) -> str:
        name, element = self.buffer(touch.buffer), self.run.given.element_type(touch.buffer.base.value or 0)
        if element or touch.access.view:
            size = layout_of(element, self.run.program.target).size if element else touch.access.count
            return f"element {touch.offset // size} of {name}"
        return f"byte {touch.offset} of {name}"

    def arguments(self) -> Iterator[Argument]:
        given = self.run.given
        for index, (value, text) in enumerate(zip(given.arguments, given.types, strict=True)):
            name, type_, view = (
                self.source.argument_name(self.run.program.function, index),
                read_type(text),
                None,
            )
            words = self.value(value, type_)
            if isinstance(value, Descriptor) and isinstance(type_, MemRefType):
                view = as_memref(value, layout_of(type_.element, self.run.program.target).size)
                if (base := self.address(value.base.value or 0)) != name:
                    words += f", based at {base}"
            if words == name:
                words = "a buffer of its own"
            elif words.startswith(f"{name} + "):
                words = f"an aligned buffer of its own{words.removeprefix(name)}"
            yield Argument(name, text, words, view)

    def memory(self) -> Iterator[str]:
        """How memory starts out, where it is not simply all different."""
        given = self.run.given
        for start, variable in given.globals.items():
            if is_chosen(variable):
                data = " ".join(f"{given.byte(start + at):02x}" for at in range(variable.size)[:MOST_SHOWN])
                yield f"@{variable.name} holds the bytes {data}{' ...' * (variable.size > MOST_SHOWN)}"
        if given.fill == "gentle":
            behind = f"the pointers point to {given.pointee}s, and " * bool(
                given.pointee and given.has_pointers
            )
            yield f"{behind}the numbers in memory are small"
        elif given.fill != "distinct":
            yield "the integers in memory are " + ("all 0" if given.fill == "zero" else "1, 0, 1, 0, ...")
        runs = groupby(enumerate(sorted(given.cells)), lambda pair: pair[1] - pair[0])
        for _, run in runs:
            addresses = [address for _, address in run]
            data = " ".join(f"{given.cells[address]:02x}" for address in addresses)
            yield f"the bytes from {self.address(addresses[0])} are {data}"


def rough_type(sides: Iterable[Sequence[Byte]]) -> FloatType | None:
    """The bytes of a float that is only roughly known cannot be shown one by one."""
    return next((FloatType(rough.type) for data in sides if (rough := estimate(whole(data)))), None)


def hex_bytes(data: Sequence[Byte]) -> str:
    def one(byte: Scalar) -> str:
        known = byte.undefined.value == 0 and byte.poison.value == 0 and byte.bits.value is not None
        return f"{byte.bits.value:02x}" if known else "??"

    return " ".join(one(byte_value(byte)) for byte in data[:MOST_SHOWN]) + " ..." * (len(data) > MOST_SHOWN)
