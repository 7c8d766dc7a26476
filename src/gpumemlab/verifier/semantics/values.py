"""What an SSA value holds while a function runs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.models.layout import Layout, lay_out
from gpumemlab.models.targets import LlvmTarget
from gpumemlab.models.types import ArrayType, PointerType, StructType, Type, VectorType
from gpumemlab.verifier.smt.limits import TooLarge
from gpumemlab.verifier.smt.terms import FALSE, ONE, TRUE, Term, all_of, const, eq, implies, ite

MAX_LEAVES = 2**16


@dataclass(slots=True)
class Scalar:
    """An integer, float or pointer; also a 64-bit handle for a value of a type that is not modelled."""

    bits: Term  # 0 wherever `undefined` is 1
    undefined: Term  # the bits that may read as anything, and differently each time
    poison: Term = FALSE


@dataclass(slots=True)
class Descriptor:
    """A memref. The offset and strides count elements from `base`, which is a byte address."""

    base: Term
    offset: Term
    sizes: tuple[Term, ...]
    strides: tuple[Term, ...]
    poison: Term = FALSE
    backed: bool = False  # every element is known to be allocated
    in_parent: Callable[[Sequence[Term]], Place] | None = None  # for a view of another memref's elements

    @property
    def fields(self) -> tuple[Term, ...]:
        return self.base, self.offset, *self.sizes, *self.strides


class Place(NamedTuple):
    """An element of the memref that a view was made from."""

    view: Descriptor
    indices: Sequence[Term]
    given: Term = TRUE  # what else holds if the element exists


Value = Scalar | Descriptor | tuple["Value", ...]
"""A tuple holds the fields of a struct, the elements of an array or the lanes of a vector.

A vector of several dimensions is an array of its rows."""

AnyType = Type | MemRefType | None


def scalar(bits: Term, poison: Term = FALSE) -> Scalar:
    return Scalar(bits, const(0, bits.width), poison)


def undefined(width: int) -> Scalar:
    return Scalar(const(0, width), const(-1, width))


@lru_cache(maxsize=4096)
def layout_of(type_: Type, target: LlvmTarget) -> Layout:
    return lay_out(type_, target)


def members(type_: StructType | ArrayType | VectorType) -> Sequence[Type]:
    if isinstance(type_, StructType):
        return type_.fields
    if _leaf_count(type_) > MAX_LEAVES:
        raise TooLarge(f"a value of more than {MAX_LEAVES} elements")
    return [type_.element] * type_.count


def lane_type(type_: AnyType) -> AnyType:
    """The scalar type of a vector's lanes. Any other type stands for itself."""
    while isinstance(type_, ArrayType | VectorType):
        type_ = type_.element
    return type_


def shape_of(type_: AnyType) -> tuple[int, ...]:
    if not isinstance(type_, ArrayType | VectorType):
        return ()
    return len(members(type_)), *shape_of(type_.element)


def shaped(lanes: Sequence[Value], shape: Sequence[int]) -> Value:
    """The vector with these lanes, in row-major order. Without a shape, it is the one lane."""
    for count in reversed(shape):
        lanes = [tuple(lanes[start : start + count]) for start in range(0, len(lanes), count)]
    (whole,) = lanes
    return whole


def _leaf_count(type_: Type) -> int:
    if isinstance(type_, StructType):
        return max(sum(map(_leaf_count, type_.fields)), 1)
    return (
        max(type_.count * _leaf_count(type_.element), 1) if isinstance(type_, ArrayType | VectorType) else 1
    )


def build(type_: AnyType, target: LlvmTarget, leaf: Callable[[str, int], Scalar], name: str = "") -> Value:
    """A value of this type. `leaf` makes each scalar from its name and width."""
    match type_:
        case None:
            return leaf(name, 64)
        case StructType() | ArrayType() | VectorType():
            return tuple(build(part, target, leaf, f"{name}.{i}") for i, part in enumerate(members(type_)))
        case MemRefType():

            def field(static: int | None, label: str) -> Term:
                return leaf(f"{name}.{label}", 64).bits if static is None else const(static)

            base = leaf(f"{name}.base", 64)
            sizes = tuple(field(size, f"size{axis}") for axis, size in enumerate(type_.sizes))
            strides = row_major(sizes)
            if not type_.row_major:
                strides = tuple(field(stride, f"stride{axis}") for axis, stride in enumerate(type_.strides))
            return Descriptor(
                base.bits, field(type_.offset, "offset"), sizes, strides, base.poison, backed=True
            )
    return leaf(name, target.bits(type_))


def build_all(
    types: Sequence[str], target: LlvmTarget, leaf: Callable[[str, int], Scalar], name: str
) -> list[Value]:
    return [build(read_type(type_), target, leaf, f"{name}.{index}") for index, type_ in enumerate(types)]


def unbacked(values: Sequence[Value]) -> list[Value]:
    """For memrefs that were made out of sight, and so may overrun their allocations."""
    return [replace(value, backed=False) if isinstance(value, Descriptor) else value for value in values]


def row_major(sizes: Sequence[Term]) -> tuple[Term, ...]:
    strides = [ONE]
    for size in reversed(sizes):
        strides.append(strides[-1] * size)
    return tuple(reversed(strides[:-1]))


def leaves(value: Value) -> Iterator[Scalar]:
    match value:
        case Scalar():
            yield value
        case Descriptor():
            yield from (scalar(field, value.poison) for field in value.fields)
        case _:
            for part in value:
                yield from leaves(part)


def pointers(value: Value, type_: AnyType) -> Iterator[Scalar]:
    if isinstance(value, Scalar) and isinstance(type_, PointerType):
        yield value
    elif isinstance(value, tuple) and isinstance(type_, StructType | ArrayType | VectorType):
        for part, part_type in zip(value, members(type_), strict=True):
            yield from pointers(part, part_type)


def terms_of(value: Value) -> Iterator[Term]:
    return (term for leaf in leaves(value) for term in (leaf.bits, leaf.undefined, leaf.poison))


def map_scalars(value: Value, change: Callable[[Scalar], Scalar]) -> Value:
    if isinstance(value, tuple):
        return tuple(map_scalars(part, change) for part in value)
    return change(value) if isinstance(value, Scalar) else value


def choose_scalar(condition: Term, then: Scalar, otherwise: Scalar) -> Scalar:
    return Scalar(
        ite(condition, then.bits, otherwise.bits),
        ite(condition, then.undefined, otherwise.undefined),
        ite(condition, then.poison, otherwise.poison),
    )


def choose(condition: Term, then: Value, otherwise: Value) -> Value:
    if condition is TRUE or then is otherwise:
        return then
    if condition is FALSE:
        return otherwise
    match then, otherwise:
        case Scalar() as a, Scalar() as b:
            return choose_scalar(condition, a, b)
        case Descriptor() as v, Descriptor() as w:
            base, offset, *rest = (ite(condition, *pair) for pair in zip(v.fields, w.fields, strict=True))
            sizes, strides = tuple(rest[: len(v.sizes)]), tuple(rest[len(v.sizes) :])
            return Descriptor(
                base, offset, sizes, strides, ite(condition, v.poison, w.poison), v.backed and w.backed
            )
    assert isinstance(then, tuple) and isinstance(otherwise, tuple)
    return tuple(choose(condition, *pair) for pair in zip(then, otherwise, strict=True))


def refines(expected: Value, actual: Value) -> Term:
    """Whether `actual` may stand for `expected`: the same, or more defined."""
    wanted, got = list(leaves(expected)), list(leaves(actual))
    if [leaf.bits.width for leaf in wanted] != [leaf.bits.width for leaf in got]:
        return FALSE
    return all_of(map(_scalar_refines, wanted, got))


def _scalar_refines(expected: Scalar, actual: Scalar) -> Term:
    if expected == actual:
        return TRUE
    fixed = ~expected.undefined
    same = eq(actual.undefined & fixed, 0) & eq(expected.bits & fixed, actual.bits & fixed)
    return implies(~expected.poison, ~actual.poison & same)
