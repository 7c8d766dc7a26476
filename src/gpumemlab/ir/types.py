"""The types of values that the verifier can look inside: LLVM's, `index`, and strided memrefs."""

import re
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Any

from gpumemlab.errors import InputError
from gpumemlab.ir.affine import linear_form, parse_map
from gpumemlab.ir.llvm_types import parse_type
from gpumemlab.ir.text import inside, split
from gpumemlab.models.types import ArrayType, Type


@dataclass(frozen=True)
class MemRefType:
    """None stands for MLIR's `?`."""

    sizes: tuple[int | None, ...]
    strides: tuple[int | None, ...]
    offset: int | None
    element: Type
    space: str
    row_major: bool  # no layout is given, so even the dynamic strides follow from the sizes


@lru_cache(maxsize=4096)
def read_type(text: str) -> Type | MemRefType | None:
    """None for any other type. `index` is read as i64, and a vector as the LLVM type that it becomes."""
    if rows := re.fullmatch(r"vector<(\d+)x(\d+x.*)", text):
        row: Any = read_type(f"vector<{rows[2]}")
        return row and ArrayType(int(rows[1]), row)
    try:
        if text.startswith("memref<"):
            return _read_memref(text)
        text = re.sub(r"^vector<(?=[a-z!])", "vector<1x", text)
        return parse_type(re.sub(r"(?:\b|(?<=x))index\b", "i64", text))
    except InputError:
        return None


def _read_memref(text: str) -> MemRefType | None:
    shape, *rest = split(inside(text))
    dimensions = re.findall(r"(\d+|\?)x", re.split(r"(?<![\d?])(?=[a-wyz!*])", shape, maxsplit=1)[0])
    sizes = tuple(map(_number, dimensions))
    element = read_type(shape[sum(len(dimension) + 1 for dimension in dimensions) :])
    if element is None or isinstance(element, MemRefType):
        return None
    layout = rest.pop(0) if rest and rest[0].startswith(("strided<", "affine_map<")) else ""
    space = ", ".join(rest)
    if space.startswith("#") and not space.startswith(("#gpu.", "#spirv.", "#nvvm.", "#amdgpu.")):
        return None  # another dialect's attribute, which may be a layout
    if layout.startswith("strided<"):
        strides, *offset = split(inside(layout))
        start = _number(offset[0].removeprefix("offset: ")) if offset else 0
        return MemRefType(sizes, tuple(map(_number, split(strides[1:-1]))), start, element, space, False)
    if layout:
        form = linear_form(parse_map(layout))
        return MemRefType(sizes, *form, element, space, False) if form else None
    inner = [sizes[axis + 1 :] for axis in range(len(sizes))]
    dense = tuple(None if None in part else prod(size or 0 for size in part) for part in inner)
    return MemRefType(sizes, dense, 0, element, space, True)


def _number(text: str) -> int | None:
    return None if text == "?" else int(text)
