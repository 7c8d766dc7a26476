"""The NumPy dtype of a layout. Offsets are spelt out, since `align=True` knows nothing of vectors."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from gpumemlab.errors import InputError
from gpumemlab.models.layout import Layout
from gpumemlab.models.numbers import round_up
from gpumemlab.models.targets import LlvmTarget
from gpumemlab.models.types import ArrayType, PointerType, ScalarType, StructType, VectorType

Dtype: TypeAlias = np.dtype[Any]

_CODES = {"i1": "?", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8", "f16": "f2", "f32": "f4", "f64": "f8"}
_LARGEST = 2**31 - 1


def numpy_dtype(layout: Layout) -> Dtype:
    """One item is one value of the type, tail padding included. Fields with no name are f0, f1 and so on."""
    dtype = _unpadded(layout)
    # NumPy would turn a bare subarray into extra axes, and CuPy refuses one.
    return _record([dtype], [0], layout.size) if dtype.shape else _padded(dtype, layout.size)


def _unpadded(layout: Layout) -> Dtype:
    if layout.size > _LARGEST or len(layout.offsets) > _LARGEST:
        raise InputError(f"{layout.spelling} is too large for a NumPy dtype, which holds less than 2 GiB")
    match layout.type:
        case StructType():
            fields = [_unpadded(field) for field in layout.children]
            return _record(fields, layout.offsets, layout.size, layout.names)
        case ArrayType(count):
            element = layout.children[0]
            item = _padded(_unpadded(element), round_up(element.size, element.alignment))
            return np.dtype((item.base, (count, *item.shape)))
        case VectorType(count, lane):
            number = _number(lane, layout)
            if number is None or number.kind == "b":  # LLVM packs such lanes bit by bit
                return np.dtype((np.void, layout.store_size))
            return np.dtype((number, (count,)))
        case scalar:
            number = _number(scalar, layout)
            return np.dtype((np.void, layout.store_size)) if number is None else number


def _number(scalar: ScalarType, layout: Layout) -> Dtype | None:
    """None where NumPy has no such number: i24, i128, bf16, f80."""
    target = layout.target
    size = target.store_size(scalar)
    if layout.kind == "V":
        return None
    is_address = isinstance(scalar, PointerType) and size in (1, 2, 4, 8)
    kind = "u" if is_address else layout.kind
    code = f"{kind}{size}" if kind else _CODES.get(str(scalar))
    order = ">" if isinstance(target, LlvmTarget) and target.big_endian else "<"
    return None if code is None else np.dtype(order + code)


def _padded(dtype: Dtype, size: int) -> Dtype:
    return dtype if dtype.itemsize == size else _record([dtype], [0], size)


def _record(fields: list[Dtype], offsets: Sequence[int], size: int, names: Sequence[str] = ()) -> Dtype:
    names = list(names) or [f"f{index}" for index in range(len(fields))]
    return np.dtype({"names": names, "formats": fields, "offsets": list(offsets), "itemsize": size})
