"""What a target says about scalars and vectors: how many bytes they hold, and how they are aligned."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from gpumemlab.errors import InputError
from gpumemlab.models.numbers import power_of_two_at_least, round_up
from gpumemlab.models.types import FloatType, IntType, PointerType, ScalarType, VectorType

LAYOUT_STRINGS = {
    "nvptx64": "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64",
    "x86-64": "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
}
# What LLVM assumes for anything that a layout string leaves out.
_LLVM_DEFAULTS = "p0:64:64-i1:8-i8:8-i16:16-i32:32-i64:32-f16:16-f32:32-f64:64-f128:128-v64:64-v128:128-a:0"


@dataclass(frozen=True)
class LlvmTarget:
    """The rules of an LLVM data layout string."""

    name: str
    layout_string: str
    big_endian: bool = field(compare=False, repr=False)
    pointers: dict[int, tuple[int, int]] = field(compare=False, repr=False)  # space: bits, alignment
    alignments: dict[tuple[str, int], int] = field(compare=False, repr=False)  # (i, f, v or a; bits)

    @classmethod
    def from_string(cls, layout_string: str, name: str | None = None) -> LlvmTarget:
        pointers, alignments = {}, {}
        entries = f"{_LLVM_DEFAULTS}-{layout_string}".split("-")
        for entry in entries:
            if match := re.fullmatch(r"p(?:[a-z]*)(\d*):(\d+):(\d+)(:\d+)*", entry):
                pointers[int(match[1] or 0)] = int(match[2]), max(int(match[3]) // 8, 1)
            elif match := re.fullmatch(r"([ifva])(\d*):(\d+)(:\d+)?", entry):
                alignments[match[1], int(match[2] or 0)] = max(int(match[3]) // 8, 1)
            elif not re.fullmatch(r"|[eE]|m:\w|[SPAG]\d+|F[in]\d+|ni?[\d:]+", entry):
                raise InputError(f"cannot read {entry!r} in the data layout {layout_string!r}")
        return cls(name or layout_string, layout_string, "E" in entries, pointers, alignments)

    @property
    def aggregate_alignment(self) -> int:
        return self.alignments["a", 0]

    def bits(self, type_: ScalarType | VectorType) -> int:
        match type_:
            case IntType() | FloatType():
                return type_.bits
            case PointerType(space):
                return self.pointers.get(space, self.pointers[0])[0]
            case VectorType(count, element):
                return count * self.bits(element)

    def store_size(self, type_: ScalarType | VectorType) -> int:
        return round_up(self.bits(type_), 8) // 8

    def alignment(self, type_: ScalarType | VectorType) -> int:
        match type_:
            case IntType(bits):
                widths = sorted(width for kind, width in self.alignments if kind == "i")
                return self.alignments["i", next((width for width in widths if width >= bits), widths[-1])]
            case PointerType(space):
                return self.pointers.get(space, self.pointers[0])[1]
            case FloatType() | VectorType():
                key = "f" if isinstance(type_, FloatType) else "v", self.bits(type_)
                return self.alignments.get(key, power_of_two_at_least(self.store_size(type_)))

    def size(self, type_: ScalarType | VectorType) -> int:
        """LLVM's allocation size: a value takes up a whole number of its alignments."""
        return round_up(self.store_size(type_), self.alignment(type_))


@dataclass(frozen=True)
class MlirDefaultTarget:
    """What MLIR's passes believe when the module has no `dlti.dl_spec`. No real machine works this way."""

    name: str = "mlir-default"
    aggregate_alignment: int = field(default=1, repr=False)

    def store_size(self, type_: ScalarType | VectorType) -> int:
        match type_:
            case IntType() | FloatType():
                return round_up(type_.bits, 8) // 8
            case PointerType():
                return 8
            case VectorType(count, element):
                return power_of_two_at_least(count) * self.store_size(element)

    def alignment(self, type_: ScalarType | VectorType) -> int:
        if isinstance(type_, IntType) and type_.bits >= 64:
            return 4
        return power_of_two_at_least(self.store_size(type_))

    def size(self, type_: ScalarType | VectorType) -> int:
        return self.store_size(type_)


Target = LlvmTarget | MlirDefaultTarget

TARGETS: dict[str, Target] = {
    **{name: LlvmTarget.from_string(string, name) for name, string in LAYOUT_STRINGS.items()},
    "mlir-default": MlirDefaultTarget(),
}


def target_named(name: str) -> Target:
    if not isinstance(name, str) or name not in TARGETS:
        raise InputError(f"unknown target {name!r}; choose from {', '.join(TARGETS)}")
    return TARGETS[name]
