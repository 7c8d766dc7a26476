"""What a proof may take for granted. Each is recorded by the code that relies on it."""

from collections.abc import Iterator
from enum import Enum


class Assumption(Enum):
    """In the order of a report. The braces stand for the details that were recorded with it."""

    DEFINED = "BEFORE is free of undefined behaviour on the input, and the input holds no undefined bits"
    MEMREFS = "BEFORE's memrefs agree with their types"
    ALONE = "outside a launch, no other thread uses the memory meanwhile"
    INDEX = "`index` is 64 bits wide"
    LAYOUT = "types are laid out as on {}"
    SMALL_GRIDS = "BEFORE's grids and blocks have fewer than 2^31 blocks or threads along each axis"
    CONVENTION = "callers pass each memref as MLIR's lowering does, as {}"
    ONLY_LAUNCHES = "the kernel is launched only as the file launches it, from {}"
    ALIGNED_ELEMENTS = "the elements of BEFORE's memrefs are aligned as their type asks"
    FORWARD_VIEWS = "each memref that BEFORE uses lies in one allocation, and has no negative dynamic stride"
    ALLOCATOR = "these are the C library's, and never run out of memory: {}"
    LIBRARY = "these compute what MLIR's op of the same name does: {}"
    WARPS = "a warp is 32 threads with consecutive ids, and BEFORE's shuffles name lanes below 32"
    SHUFFLED_READS = "a load whose value is shuffled comes before what the lanes write afterwards"
    ALL_REDUCE = "gpu.all_reduce is also a barrier, and threads may make the same writes at once"
    NEUTRAL_START = "no float reduction that loses its initial value has only these to combine: {}"
    ALIGNED_ENOUGH = "allocas are aligned enough for their uses, since BEFORE's own do not state enough"
    VECTORS = "a vector access starts in bounds, and past the end of an axis reaches the memory that follows"
    NO_RACE = "BEFORE's threads do not race"
    PTX = "inline PTX does the same, given the same text, guard and operands"
    CLEAN_RESULTS = "these return no undefined bits: {}"
    SAME_OPS = "these do the same on both sides, given the same operands: {}"
    EXACT_AFFINE = "no affine expression overflows, on either side"
    COUNTERS = "no 64-bit counter of BEFORE's loops overflows when its step is added"
    SPANS = "the bounds of each of BEFORE's parallel loops are less than 2^63 apart"
    READ_ONCE = "an op that computes with undefined bits picks a value for them, as if they were frozen first"


Assumed = set[tuple[Assumption, str]]


def in_words(assumed: Assumed) -> Iterator[str]:
    for assumption in Assumption:
        if details := sorted(detail for each, detail in assumed if each is assumption):
            yield assumption.value.format(", ".join(details))
