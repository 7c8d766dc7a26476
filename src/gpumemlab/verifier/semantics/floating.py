"""Floats as bits."""

import struct

FLOAT_FORMATS = {"f16": "<e", "f32": "<f", "f64": "<d"}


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
