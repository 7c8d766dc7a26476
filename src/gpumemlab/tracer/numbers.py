"""PTX's types. Registers hold bits; instructions compute on integers, or on floats widened to float64."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gpumemlab.tracer.geometry import Array
from gpumemlab.tracer.rounding import round_to

_PRECISIONS = {("f", 16): (11, 15), ("bf", 16): (8, 127), ("f", 32): (24, 127)}  # digits, highest exponent


@dataclass(frozen=True)
class Type:
    kind: str  # pred, b, u, s, f or bf
    bits: int  # of one lane
    lanes: int = 1

    @property
    def is_float(self) -> bool:
        return self.kind in ("f", "bf")

    @cached_property
    def storage(self) -> np.dtype[Any]:
        return np.dtype(bool if self.kind == "pred" else f"u{self.bits * self.lanes // 8}")

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """Of one lane. NumPy has no bfloat16."""
        letter = {"s": "i", "f": "f"}.get(self.kind, "u")
        return np.dtype(bool if self.kind == "pred" else f"{letter}{self.bits // 8}")

    def decode(self, bits: Array) -> Array:
        values = (
            np.ascontiguousarray(bits)[:, None].view(self.dtype) if self.lanes > 1 else bits.view(self.dtype)
        )
        if self.kind == "bf":
            values = (values.astype(np.uint32) << 16).view(np.float32)
        return values.astype(np.float64, copy=False) if self.is_float else values

    def encode(self, values: Array, mode: str = "rn") -> Array:
        """Integers wrap, and floats are rounded."""
        if self.is_float and self.bits < 64:
            if self.kind == "bf" or mode != "rn":
                values = round_to(values, *_PRECISIONS[self.kind, self.bits], mode)
            narrow = values.astype(np.float32).view(np.uint32) >> 16 if self.kind == "bf" else values
            bits = narrow.astype(self.dtype).view(f"u{self.bits // 8}")
            bits[np.isnan(values)] = 2 ** (self.bits - 1) - 1  # the one NaN that a GPU makes
        else:
            bits = values.astype(self.dtype, copy=False)
        return (
            np.ascontiguousarray(bits).view(self.storage)[:, 0] if self.lanes > 1 else bits.view(self.storage)
        )

    def flush(self, values: Array) -> Array:
        """Subnormal numbers become zeros."""
        smallest = 2.0 ** (1 - _PRECISIONS.get((self.kind, self.bits), (53, 1023))[1])
        return np.where(np.abs(values) < smallest, values * 0, values)

    def literal(self, text: str) -> Array | None:
        """The bits of a number as PTX spells it."""
        if exact := re.fullmatch(r"(-?)0(?:[fF]([0-9a-fA-F]{8})|[dD]([0-9a-fA-F]{16}))", text):
            spelled = TYPES["f32" if exact[2] else "f64"]
            bits = np.array(
                [int(exact[2] or exact[3], 16) ^ bool(exact[1]) << spelled.bits - 1], spelled.storage
            )
            if spelled.storage == self.storage:
                return bits
            return self.encode(spelled.decode(bits)) if self.is_float and self.lanes == 1 else None
        if integer := re.fullmatch(r"([-+]?)(0[xX][0-9a-fA-F]+|0[bB][01]+|0[0-7]*|[1-9]\d{0,19})U?", text):
            value = int(integer[1] + re.sub(r"^0(?=\d)", "0o", integer[2]), 0)
            if self.kind == "f" and self.bits > 16:
                return self.encode(np.array([float(value)]))
            return np.array([value % 2**64], np.uint64).astype(self.storage)
        if re.fullmatch(r"[-+]?(?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][-+]?\d+)?", text) and self.lanes == 1:
            return self.encode(np.array([float(text)])) if self.is_float else None
        return None


TYPES = {
    "pred": Type("pred", 1),
    **{f"{kind}{bits}": Type(kind, bits) for kind in "bus" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": Type("f", bits) for bits in (16, 32, 64)},
    "bf16": Type("bf", 16),
    **{f"{kind}16x2": Type(kind, 16, 2) for kind in ("u", "s", "f", "bf")},
}
PRED, U32, U64 = TYPES["pred"], TYPES["u32"], TYPES["u64"]
