"""How the lowering to LLVM spells a type, and passes a memref to a function."""

from collections.abc import Sequence
from enum import Enum
from functools import lru_cache

from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.models.types import StructType
from gpumemlab.verifier.semantics.blocks import space_number
from gpumemlab.verifier.semantics.symbol_table import Signature


class Convention(Enum):
    SAME = "a memref"
    DESCRIPTOR = "the fields of its descriptor"
    BARE = "a bare pointer"


def _pointer(memref: MemRefType) -> str:
    space = space_number(memref.space)
    return f"ptr<{space}>" if space else "ptr"


def _is_static(memref: MemRefType) -> bool:
    return None not in (*memref.sizes, *memref.strides, memref.offset)


def spread(text: str, convention: Convention) -> list[str]:
    """The arguments that stand for one of this type."""
    memref = read_type(text)
    if not isinstance(memref, MemRefType) or convention is Convention.SAME:
        return [text]
    if convention is Convention.BARE:
        return [_pointer(memref) if _is_static(memref) else text]
    return [_pointer(memref)] * 2 + ["i64"] * (1 + 2 * len(memref.sizes))


def pointers_to_free(abstract: Signature, lowered: Signature) -> frozenset[int]:
    """The positions of the lowered arguments that are a descriptor's first field."""
    if convention_between(abstract, lowered) is not Convention.DESCRIPTOR:
        return frozenset()
    counts = [len(spread(text, Convention.DESCRIPTOR)) for text in abstract.arguments]
    return frozenset(sum(counts[:at]) for at, count in enumerate(counts) if count > 1)


def packed(text: str, convention: Convention) -> str:
    """The one value that stands for one of this type."""
    memref = read_type(text)
    if not isinstance(memref, MemRefType) or convention is not Convention.DESCRIPTOR:
        return spread(text, convention)[0]
    arrays = f", array<{len(memref.sizes)} x i64>" * 2 * bool(memref.sizes)
    return f"struct<({_pointer(memref)}, {_pointer(memref)}, i64{arrays})>"


def alike(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Whether values of these types are held alike, as `index` and `i64` are."""

    def held_as(text: str) -> object:
        type_ = read_type(text)
        return text.removeprefix("!llvm.") if type_ is None or isinstance(type_, MemRefType) else type_

    return [*map(held_as, ours)] == [*map(held_as, theirs)]


@lru_cache(maxsize=1024)
def convention_between(abstract: Signature, lowered: Signature) -> Convention | None:
    """None if the one is no lowering of the other. Several results may come back as one struct."""
    for convention in Convention:
        arguments = [part for text in abstract.arguments for part in spread(text, convention)]
        results = [packed(text, convention) for text in abstract.results]
        if len(results) > 1 and len(lowered.results) == 1:
            results = [f"struct<({', '.join(results)})>"]
            if not isinstance(read_type(results[0]), StructType):
                continue
        if alike(arguments, lowered.arguments) and alike(results, lowered.results):
            return convention
    return None
