"""The types that an alloca can have, and paths into them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from gpumemlab.models.layout import Layout, lay_out
from gpumemlab.models.targets import TARGETS
from gpumemlab.models.types import ArrayType, FloatType, IntType, PointerType, StructType, Type, VectorType
from gpumemlab.verifier.hunt.grammars.draws import Dice
from gpumemlab.verifier.hunt.specimen import earlier, without

TARGET = "nvptx64"
MOST_BYTES = 256
BYTE = IntType(8)
# Types that are loaded and stored. Each fills its bytes, so what it leaves in memory is defined.
VALUE_TYPES: tuple[Type, ...] = (
    *map(IntType, (8, 16, 32, 64, 128)),
    *map(FloatType, ("f16", "f32", "f64")),
    *map(IntType, (24, 48)),
    VectorType(2, IntType(16)),
    VectorType(4, FloatType("f32")),
    VectorType(3, IntType(16)),
    VectorType(8, IntType(1)),
)
LEAF_TYPES = (*VALUE_TYPES, IntType(1), PointerType())

# How a pointer takes one step down.
WAYS = (
    "joined",  # as part of the GEP before it
    "typed",  # with a GEP of its own over the parent's type
    "bytes",  # with a GEP over bytes
    "elements",  # with a GEP over the array's element type
    "value",  # with an index that is an SSA value
    "neighbour",  # to the first member, and on from there in bytes
    "reloaded",  # the same, but the first member's address is stored and loaded again on the way
)


@dataclass(frozen=True)
class Hop:
    index: int
    way: str = "joined"


Path = tuple[Hop, ...]
Move = Callable[[Path], Path]
"""Where a path into a type leads after that type has been edited."""


@lru_cache(maxsize=4096)
def layout_of(type_: Type) -> Layout:
    return lay_out(type_, TARGETS[TARGET])


def members(type_: Type) -> tuple[Type, ...]:
    if isinstance(type_, ArrayType):
        return (type_.element,) * type_.count
    return type_.fields if isinstance(type_, StructType) else ()


def parts(type_: Type) -> Iterator[Type]:
    """The type and every type inside it."""
    yield type_
    for member in (type_.element,) if isinstance(type_, ArrayType) else members(type_):
        yield from parts(member)


def follow(type_: Type, path: Path) -> tuple[Type, int]:
    """The type at the end of a path, and its offset in bytes."""
    offset = 0
    for hop in path:
        offset += layout_of(type_).offsets[hop.index]
        type_ = members(type_)[hop.index]
    return type_, offset


def draw_aggregate(dice: Dice, depth: int) -> Type:
    def member() -> Type:
        if depth > 1 and dice.once_in(3):
            return draw_aggregate(dice, depth - 1)
        return dice.pick(LEAF_TYPES if dice.once_in(2) else LEAF_TYPES[:4])

    count = 0 if dice.once_in(20) else dice.pick((2, 3, 2, 4, 1))
    if dice.once_in(4):
        return ArrayType(count, member())
    return StructType(tuple(member() for _ in range(count)), packed=dice.once_in(3))


def draw_path(dice: Dice, type_: Type) -> Path:
    if not members(type_) or dice.once_in(12):
        return ()
    index = dice.pick(range(len(members(type_))))
    return (Hop(index), *draw_path(dice, members(type_)[index]))


def simpler_types(type_: Type) -> Iterator[tuple[Type, Move]]:
    if not isinstance(type_, ArrayType | StructType):
        yield from ((leaf, _stay) for leaf in earlier(type_, LEAF_TYPES))
        return
    inner = members(type_)
    yield BYTE, lambda path: ()
    if len(list(parts(type_))) > 3:
        yield StructType((BYTE, IntType(16))), _into_pair
    for member in dict.fromkeys(inner):
        yield member, partial(_lift, type_, member)
    if isinstance(type_, ArrayType):
        for position in reversed(range(type_.count)):
            yield replace(type_, count=type_.count - 1), partial(_close_up, position)
        for element, move in simpler_types(type_.element):
            yield replace(type_, element=element), partial(_within, None, move)
        yield StructType(inner), _stay
        return
    for position in reversed(range(len(inner))):
        yield replace(type_, fields=without(inner, position)), partial(_close_up, position)
    if type_.packed:
        yield replace(type_, packed=False), _stay
    for position, field in enumerate(inner):
        for changed, move in simpler_types(field):
            fields = (*inner[:position], changed, *inner[position + 1 :])
            yield replace(type_, fields=fields), partial(_within, position, move)


def _stay(path: Path) -> Path:
    return path


def _into_pair(path: Path) -> Path:
    return tuple(replace(hop, index=min(hop.index, 1)) for hop in path[:1])


def _lift(parent: Type, member: Type, path: Path) -> Path:
    return path[1:] if path and members(parent)[path[0].index] == member else ()


def _close_up(dropped: int, path: Path) -> Path:
    if not path or path[0].index < dropped:
        return path
    return () if path[0].index == dropped else (replace(path[0], index=path[0].index - 1), *path[1:])


def _within(position: int | None, move: Move, path: Path) -> Path:
    return (path[0], *move(path[1:])) if path and position in (None, path[0].index) else path
