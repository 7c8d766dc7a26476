"""Lesson 4: padding, GEPs and the fields that an access falls in."""

from collections.abc import Iterator
from itertools import product
from random import Random

from gpumemlab.api import layout
from gpumemlab.course.exercises.cases import Case, Cases
from gpumemlab.course.exercises.pictures import Results, style_of, with_bars
from gpumemlab.course.exercises.predict import Predict
from gpumemlab.course.exercises.repairs.local_struct import LOCAL_STRUCT
from gpumemlab.course.exercises.repairs.miscompile import MISCOMPILE
from gpumemlab.course.exercises.review import Patch, Review, require
from gpumemlab.course.exercises.write import Write
from gpumemlab.models.layout import Layout, lay_out
from gpumemlab.models.sroa import gep_offset
from gpumemlab.models.targets import TARGETS
from gpumemlab.models.types import ArrayType, IntType, StructType
from gpumemlab.views.bytemap import draw_layout
from gpumemlab.views.picture import Picture
from gpumemlab.views.ranges import Bar
from gpumemlab.views.style import Style
from gpumemlab.views.wording import interval

_ALIGNMENTS = 1, 2, 4, 8, 16
_PADDING_FORGOTTEN = "Padding forgotten. Each field starts at a multiple of its alignment."
_ALIGNED_TO_SIZE = "Size for alignment. An array of three `i16` has size 6, but alignment 2."
_ROUND_UP = "-(-end // alignment) * alignment"


def struct_of(fields: tuple[tuple[int, int], ...]) -> Layout:
    """A struct of integers, and arrays of them, with these sizes and alignments."""
    members = [
        IntType(8 * size) if size == alignment else ArrayType(size // alignment, IntType(8 * alignment))
        for size, alignment in fields
    ]
    return lay_out(StructType(tuple(members)), TARGETS["nvptx64"])


def _structs(most_fields: int, kinds: tuple[tuple[int, int], ...]) -> Iterator[tuple[tuple[int, int], ...]]:
    for count in range(1, most_fields + 1):
        yield from product(kinds, repeat=count)


def _small_accesses() -> Iterator[Case]:
    for fields in _structs(3, ((1, 1), (2, 2), (4, 4), (3, 1))):
        size = struct_of(fields).size
        yield from ((fields, start, stop - start) for stop in range(size + 1) for start in range(stop))


def _large_struct(random: Random, scale: int) -> tuple[tuple[int, int], ...]:
    """Of a size that real structs have, so an answer may go through it byte by byte."""
    alignments = random.choices(_ALIGNMENTS, k=random.randint(1, min(scale, 12)))
    return tuple((step * random.choice([1, random.randint(1, min(scale, 300))]), step) for step in alignments)


def _large_access(random: Random, scale: int) -> Case:
    struct = struct_of(fields := _large_struct(random, scale))
    start = min(max(random.choice(struct.offsets) + random.randint(-3, 3), 0), struct.size - 1)
    room = struct.size - start
    return fields, start, random.randint(1, random.choice([room, min(room, 8)]))


def _access_bar(start: int, nbytes: int) -> Bar:
    span = range(start, start + nbytes)
    return Bar("the access", [(span, Style.CHOSEN)], interval(span))


_NESTED = "!llvm.struct<(i8, array<3 x struct<(i32, i8)>>, i16, f64)>"


def _draw_gep(expected: int, yours: int) -> list[Picture]:
    results = {"expected": expected, "yours": yours}
    marks = {byte: (style_of(name, results), f"{name}: {byte}") for name, byte in results.items()}
    return [draw_layout(layout(f"!llvm.array<2 x {_NESTED}>"), marks=marks)]


PREDICT = Predict(
    number="4.1",
    title="follow a GEP",
    task=f"""
        On nvptx64, how many **bytes** past `%p` does `llvm.getelementptr %p[1, 1, 2, 1]` point, when its
        element type is `{_NESTED}`?

        Work it out on paper, put the number in place of `...`, and run the cell. Hints open beneath it.
    """,
    name="gep_bytes",
    model=lambda: gep_offset(layout(_NESTED), (1, 1, 2, 1)),
    mistakes={
        41: _PADDING_FORGOTTEN,
        24: "First index forgotten. It steps over whole objects, as `p[1]` does in C.",
        50: "Tail padding forgotten. `struct<(i32, i8)>` takes 8 bytes, so that the next `i32` is aligned.",
        5: "Elements for bytes. Each index is scaled by, or looked up in, the type that it steps into.",
        60: "Last index forgotten. That is the start of the inner struct, not of its field 1.",
    },
    hints=(
        "Work from the inside out. What are the size and the alignment of `struct<(i32, i8)>`?",
        "The first index steps over one whole outer struct, so you need that size too.",
        "Add four terms: one outer struct, the start of field 1, two array elements, and the "
        "start of the `i8`.",
    ),
    explanation="""
        The inner struct has size 8 and alignment 4. The outer fields start at 0, 4, 28 and 32, and the whole
        takes 40 bytes. The GEP adds 40 for the first index, 4 for the array, 2 × 8 for its element and 4 for
        the `i8`.
    """,
    draw=_draw_gep,
)


def holes(fields: tuple[tuple[int, int], ...]) -> list[tuple[int, int]]:
    """Each run of padding as (start, stop), in order. The stop is one past its last byte."""
    widest = max(alignment for _, alignment in fields)
    found, end = [], 0
    # The next struct in an array behaves like one more field.
    for size, alignment in [*fields, (0, widest)]:
        start = -(-end // alignment) * alignment
        if start > end:
            found.append((end, start))
        end = start + size
    return found


HOLES = Write(
    number="4.2",
    title="find the holes",
    task="""
        A struct that is not packed has one or more `fields`, each given as `(size, alignment)` in bytes. An
        alignment is 1, 2, 4, 8 or 16, and a size is a positive multiple of it. List the bytes of the struct
        that belong to no field. For `((1, 1), (4, 4))` that is `[(1, 4)]`.
    """,
    function=holes,
    cases=Cases(
        lambda: ((fields,) for fields in _structs(4, ((1, 1), (2, 2), (4, 4), (8, 8), (3, 1), (6, 2)))),
        lambda random, scale: (_large_struct(random, scale),),
    ),
    mistakes={
        _PADDING_FORGOTTEN: {_ROUND_UP: "end"},
        "Tail padding forgotten. A struct's size is a multiple of its largest alignment.": {
            ", (0, widest)": ""
        },
        _ALIGNED_TO_SIZE: {"    widest =": "    fields = [(size, size) for size, _ in fields]\n    widest ="},
        "Empty holes. A field that is already aligned has no padding before it.": {
            "start > end": "size or start > end"
        },
        "A length for the stop. Give the byte after the hole.": {"(end, start)": "(end, start - end)"},
        "The last byte for the stop. The stop is one past it.": {"(end, start)": "(end, start - 1)"},
        "Padding not carried along. A hole moves every later field.": {"end = start + size": "end += size"},
    },
    hints=(
        "Walk the fields, and keep the end of the last one. A hole is what rounding that end up skips.",
        "`-(-n // a) * a` rounds `n` up to a multiple of `a`.",
        "There may be one more hole after the last field. What must be true for an array of these structs?",
    ),
    explanation="""
        A hole opens wherever rounding up moves the running end. Tail padding is the same thing for the struct
        that would follow in an array, whose alignment is the largest of the fields'.
    """,
    draw=lambda case, results: with_bars(
        draw_layout(struct_of(*case)), results, lambda found: [range(*hole) for hole in found]
    ),
)


def split_copy(fields: tuple[tuple[int, int], ...], offset: int, nbytes: int) -> list[tuple[int, int, int]]:
    """One (field number, bytes into that field, length) for each field that the copy touches, in order."""
    pieces, end = [], 0
    for number, (size, alignment) in enumerate(fields):
        start = -(-end // alignment) * alignment
        end = start + size
        low, high = max(start, offset), min(end, offset + nbytes)
        if low < high:
            pieces.append((number, low - start, high - low))
    return pieces


def _draw_pieces(case: Case, results: Results) -> list[Picture]:
    struct = struct_of(case[0])

    def covered(pieces: list[tuple[int, int, int]]) -> Iterator[range]:
        for number, inside, length in pieces:
            if 0 <= number < len(struct.offsets):
                yield range(struct.offsets[number] + inside, struct.offsets[number] + inside + length)

    return with_bars(draw_layout(struct), results, covered, _access_bar(*case[1:]))


SPLIT = Write(
    number="4.3",
    title="split a copy",
    task="""
        The lesson's SROA gives up on an access that crosses a field. Go further: a `memcpy` writes `nbytes`
        bytes, at least one, starting `offset` bytes into a struct whose `fields` are as above. Turn
        it into one copy for each field that it touches. It stays inside the struct, and what falls on padding
        is dropped.
    """,
    function=split_copy,
    cases=Cases(_small_accesses, _large_access),
    mistakes={
        _PADDING_FORGOTTEN: {_ROUND_UP: "end"},
        _ALIGNED_TO_SIZE: {_ROUND_UP: "-(-end // size) * size"},
        "Offset forgotten. The copy need not start at byte 0.": {
            "    pieces, end =": "    offset = 0\n    pieces, end ="
        },
        "Counted from the struct. After the split each field is an object of its own, with its own byte 0.": {
            "low - start": "low"
        },
        "Empty pieces. A copy that ends where a field starts does not touch it.": {
            "low < high": "low <= high"
        },
        "A stop for the length. The third number counts the bytes of the piece.": {
            "high - low": "high - start"
        },
        "Fields counted from 1. The first is field 0.": {"enumerate(fields)": "enumerate(fields, 1)"},
        "Whole fields. The copy may start or stop in the middle of one.": {
            "low - start, high - low": "0, size"
        },
    },
    hints=(
        "Find each field's `[start, end)` as in the last exercise. The copy is a range too.",
        "Two ranges share the bytes from the larger start up to the smaller end, if there are any.",
    ),
    explanation="""
        Intersect the copy with each field, and count what remains from the field's own start. Dropping the
        padding is safe only if nothing reads those bytes later. A copy out of the same struct does read them,
        which is how MLIR's SROA loses data that passes through a struct temporary.
    """,
    draw=_draw_pieces,
)


def owning_field(fields: tuple[tuple[int, int], ...], offset: int, nbytes: int) -> int | None:
    end = 0
    for number, (size, alignment) in enumerate(fields):
        start = -(-end // alignment) * alignment
        end = start + size
        if start <= offset and offset + nbytes <= end:
            return number
    return None


def _validate(fields: tuple[tuple[int, int], ...], offset: int, nbytes: int) -> None:
    require(1 <= len(fields) <= 64, "a struct has 1 to 64 fields here")
    for size, alignment in fields:
        require(alignment in _ALIGNMENTS, f"an alignment is one of {_ALIGNMENTS}")
        require(size > 0 and size % alignment == 0, "a field's size is a positive multiple of its alignment")
    require(sum(size + alignment for size, alignment in fields) < 2**62, "the struct must fit in memory")
    require(offset >= 0 and nbytes >= 1, "the offset is at least 0, and the access has at least one byte")


def _draw_owner(case: Case, results: Results) -> list[Picture]:
    struct = struct_of(case[0])

    def field(number: int | None) -> list[range]:
        return (
            []
            if number is None
            else [range(struct.offsets[number], struct.offsets[number] + case[0][number][0])]
        )

    return with_bars(draw_layout(struct), results, field, _access_bar(*case[1:]))


REVIEW = Review(
    number="4.4",
    title="review three patches",
    task="""
        This finds the field that holds the whole of an access, which SROA needs before it may split.
        Alignments are 1, 2, 4, 8 or 16, and each size is a positive multiple of its alignment. `offset >= 0`
        and `nbytes >= 1`.
    """,
    name="sroa_review",
    function=owning_field,
    patches=(
        Patch(
            "The fields are in order, so the first that ends after the offset decides.",
            {
                "if start <= offset and offset + nbytes <= end:": "if offset < end:",
                "return number": "return number if nbytes <= min(size, end - offset) else None",
            },
        ),
        Patch("Round up without a division.", {_ROUND_UP: "(end + alignment - 1) & -alignment"}),
        Patch(
            "Stop as soon as we are past the offset, and compare lengths so that nothing can overflow.",
            {
                "        if start <= offset and offset + nbytes <= end:": "        if offset < start:\n"
                "            break\n        if nbytes <= size - (offset - start):"
            },
        ),
    ),
    example=(((4, 4), (4, 4)), 4, 2),
    validate=_validate,
    cases=Cases(_small_accesses, _large_access),
    hints=(
        "A byte is in a field, in padding, or past the end. Try each patch on all three.",
        "The bit trick needs a power of two. Is it ever given anything else?",
        "Take `((1, 1), (4, 4))` and a short access at byte 1. Which field is the first to end after it?",
    ),
    explanation="""
        A never compares the offset with the field's start, so a short access in the padding before a field is
        given to that field, at a negative offset. B is right, because alignments are powers of two. C is
        right: starts only grow, and its length test is the old one rearranged.
    """,
    draw=_draw_owner,
)

EXERCISES = PREDICT, HOLES, SPLIT, REVIEW, LOCAL_STRUCT, MISCOMPILE
