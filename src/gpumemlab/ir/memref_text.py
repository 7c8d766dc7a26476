"""Reads a memref type as a person types it, for `MemRef.parse`."""

import re

from gpumemlab.errors import InputError
from gpumemlab.ir.text import check_nesting, split
from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.models.layout import lay_out
from gpumemlab.models.memref import dense_strides
from gpumemlab.models.numbers import Number
from gpumemlab.models.targets import TARGETS

EXAMPLE = "memref<2x?xf16, strided<[6, 1], offset: 7>>"
_NUMBER = r"(?:-?[0-9]{1,19}|\?)"
_SHAPE = re.compile(r"((?:(?:[0-9]{1,19}|\?) ?x ?)*)(.*)")
_STRIDED = re.compile(rf"strided<\[((?:{_NUMBER}(?:,{_NUMBER})*)?)\](?:,offset:({_NUMBER}))?>")
_SPACE = re.compile(r'[0-9]+(?: ?: ?\w+)?|"[^"]*"|#(?:gpu|spirv|nvvm|amdgpu)\..*|#\w+\.\w*space\b.*')
# Each becomes a type of the same size that LLVM has.
_SAME_SIZE = {
    r"[su]i(?=\d)": "i",
    r"f([468])E\w+": r"i\1",
    r"tf32\b": "f32",
    r"complex ?<(.*)>": r"array<2 x \1>",
}


def read_memref(text: str) -> tuple[tuple[Number, ...], tuple[Number, ...], Number, int]:
    """Sizes, strides, offset and element bytes."""
    check_nesting(text, "the type")
    whole = re.fullmatch(r"memref ?<(.+)>", " ".join(text.split()))
    if not whole or not (parts := split(whole[1])):
        raise InputError(f"cannot read {text[:200]!r} as a memref type, such as {EXAMPLE}")
    shape, element = _SHAPE.findall(parts[0])[0]
    if element.startswith("*"):
        raise InputError("an unranked memref has no sizes or strides")
    layouts = [_tidied(part) for part in parts[1:] if not _SPACE.fullmatch(part)]
    layouts = [each for each in layouts if not _is_identity(each, shape.count("x"))]
    found = read_type(f"memref<{', '.join([shape.replace(' ', '') + 'i8', *layouts])}>")
    if not isinstance(found, MemRefType) or len(layouts) > 1:
        raise InputError(f"the layout {', '.join(layouts)} is not one strided layout")
    sizes = tuple(_or_symbol(size, f"size{axis}") for axis, size in enumerate(found.sizes))
    strides = tuple(_or_symbol(stride, f"stride{axis}") for axis, stride in enumerate(found.strides))
    offset = _or_symbol(found.offset, "offset")
    return sizes, dense_strides(sizes) if found.row_major else strides, offset, _element_bytes(element)


def _tidied(layout: str) -> str:
    """As mlir-opt prints it."""
    if strided := _STRIDED.fullmatch(re.sub(r" ?([][<>,:]) ?", r"\1", layout)):
        return f"strided<[{strided[1]}], offset: {strided[2] or 0}>"
    if header := re.match(r"affine_map<(.*?)->", layout):
        inputs = zip("ds", header[1].split("["), strict=False)
        usual = {
            name: f"{kind}{n}" for kind, text in inputs for n, name in enumerate(re.findall(r"\w+", text))
        }
        # mlir-opt would refuse a name that is not declared, and a product of dimensions.
        renamed = re.sub(r"\w+", lambda word: usual.get(word[0], word[0]), layout)
        if set(re.findall(r"\b[ds]\d+", layout)) - set(usual) or re.search(r"d\d+\)* ?\* ?\(*d", renamed):
            raise InputError(f"{layout[:200]} is not an affine map")
        return renamed
    advice = "write out what the alias stands for" if layout.startswith("#") else f"an example is {EXAMPLE}"
    raise InputError(f"cannot read the layout {layout[:200]!r}; {advice}")


def _is_identity(layout: str, rank: int) -> bool:
    dimensions = ",".join(f"d{axis}" for axis in range(rank))
    return layout.replace(" ", "") == f"affine_map<({dimensions})->({dimensions})>"


def _element_bytes(text: str) -> int:
    plain = text
    for pattern, replacement in _SAME_SIZE.items():
        plain = re.sub(rf"(?:\b|(?<=x)){pattern}", replacement, plain)
    element = read_type(plain)
    if element is None or isinstance(element, MemRefType):
        raise InputError(f"the size of the element type {text[:200]!r} is not known")
    return lay_out(element, TARGETS["nvptx64"]).size


def _or_symbol(number: int | None, name: str) -> Number:
    if number is not None:
        return number
    import sympy

    return sympy.Symbol(name, integer=True)
