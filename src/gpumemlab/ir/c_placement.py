"""Places the fields of a C++ struct. Where nvcc and NVRTC disagree there is no one answer, so it refuses."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpumemlab.errors import InputError
from gpumemlab.models.layout import Layout
from gpumemlab.models.numbers import round_up
from gpumemlab.models.targets import Target
from gpumemlab.models.types import StructType


@dataclass(frozen=True)
class Attributes:
    packed: bool = False
    alignment: int = 0  # what alignas, __align__ or `aligned` asks for


@dataclass(frozen=True)
class Field:
    name: str
    layout: Layout
    attributes: Attributes
    is_class: bool  # it has constructors or private parts, as __half has


def place(name: str, fields: Sequence[Field], attributes: Attributes, pack: int, target: Target) -> Layout:
    """`pack` is the limit that `#pragma pack` sets, or 0."""
    offsets, end, widest = [], 0, 1
    for field in fields:
        alignment = _alignment(field, attributes.packed, pack)
        offsets.append(round_up(end, alignment))
        end, widest = offsets[-1] + field.layout.size, max(widest, alignment)
    alignment = _raised(name, widest, attributes.alignment)
    size = round_up(max(end, 1), alignment)  # In C++ even an empty struct takes a byte.
    if size >= 2**63:
        raise InputError(f"{name} does not fit in a 64-bit address space")
    children, names = tuple(field.layout for field in fields), tuple(field.name for field in fields)
    type_ = StructType(tuple(child.type for child in children), attributes.packed or pack == 1)
    return Layout(type_, target, size, alignment, size, tuple(offsets), children, name, names)


def _alignment(field: Field, in_packed: bool, pack: int) -> int:
    natural, asked = field.layout.alignment, field.attributes.alignment
    if pack and asked > pack:
        raise _disagreement(f"{field.name} asks for more alignment than #pragma pack({pack}) allows")
    if in_packed or field.attributes.packed:
        if field.is_class and natural > 1:
            cause = (
                f"{field.name} is packed, but {field.layout.spelling} is a class with more than data in it"
            )
            raise _disagreement(cause, "use #pragma pack(1)")
        return asked or 1
    return min(_raised(field.name, natural, asked), pack or 2**63)


def _raised(name: str, natural: int, asked: int) -> int:
    if 0 < asked < natural:
        raise _disagreement(
            f"{name} asks for alignment {asked}, less than its own {natural}", "ask for no less"
        )
    return asked or natural


def _disagreement(cause: str, advice: str = "") -> InputError:
    return InputError(
        f"{cause}, and nvcc and NVRTC may lay that out differently" + f"; {advice}" * bool(advice)
    )
