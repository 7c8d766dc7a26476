"""Lesson 5: subviews, and the way from an index to an element and back."""

from collections.abc import Iterator, Sequence
from itertools import permutations, product
from random import Random

from gpumemlab.course.exercises.cases import Case, Cases
from gpumemlab.course.exercises.pictures import Results, with_marks
from gpumemlab.course.exercises.predict import Predict
from gpumemlab.course.exercises.repairs.bare_pointer import BARE_POINTER
from gpumemlab.course.exercises.repairs.cast_type import CAST_TYPE
from gpumemlab.course.exercises.review import Patch, Review, require
from gpumemlab.course.exercises.write import Write
from gpumemlab.models.decomposition import subview
from gpumemlab.models.memref import MemRef
from gpumemlab.views.picture import Picture

_TILE = subview(MemRef((8, 10), (12, 1), 5), (1, 2), (3, 4), (2, 2))
_ROW = subview(_TILE, (2, 1), (1, 3), drop=[0])

PREDICT = Predict(
    number="5.1",
    title="through two subviews",
    task="""
        `%a` is a `memref<8x10xf32, strided<[12, 1], offset: 5>>`. The brackets of a subview hold its offsets,
        sizes and steps. How many **bytes** past the base pointer does the load read?

        ```
        %tile = memref.subview %a[1, 2] [3, 4] [2, 2]
        %row  = memref.subview %tile[2, 1] [1, 3] [1, 1]    // drops axis 0
        %x    = memref.load %row[2]
        ```

        Work it out on paper, put the number in place of `...`, and run the cell. Hints open beneath it.
    """,
    name="load_byte",
    model=lambda: _ROW.index(2) * _ROW.element_bytes,
    mistakes={
        73: "Elements for bytes. An `f32` takes 4 bytes.",
        272: "Offset forgotten. `%a` itself starts 5 elements into the buffer.",
        184: "Steps forgotten. One step in `%tile` is two steps in `%a`.",
        252: "Size for stride. The rows of `%a` have 10 elements, but start 12 apart.",
        100: "Dropped axis forgotten. It vanishes from the type, but it still moves the offset.",
        276: "Index forgotten. That is where `%row` starts.",
    },
    hints=(
        "Give each view its offset and strides in turn. "
        "A subview's offset is the place of its first element.",
        "A subview's strides are its steps times its source's strides. `%tile` has strides [24, 2].",
    ),
    explanation="""
        `%tile` has offset 5 + 1 × 12 + 2 = 19 and strides [24, 2]. `%row` has offset 19 + 2 × 24 + 1 × 2 = 69
        and stride 2. Index 2 is element 73, and each element takes 4 bytes.
    """,
    draw=lambda expected, yours: with_marks(
        _ROW, {"expected": expected, "yours": yours}, lambda byte: byte // 4, (2,)
    ),
)


def source_indices(
    indices: tuple[int, ...], offsets: tuple[int, ...], steps: tuple[int, ...], dropped: tuple[int, ...]
) -> list[int]:
    """The indices into the source that reach the same element as `indices` does in the subview."""
    remaining = iter(indices)
    result = []
    for axis, (offset, step) in enumerate(zip(offsets, steps, strict=True)):
        index = 0 if axis in dropped else next(remaining)
        result.append(offset + index * step)
    return result


def _small_subviews() -> Iterator[Case]:
    for rank, values in ((1, range(3)), (2, range(3)), (3, range(2))):
        for drops in product((False, True), repeat=rank):
            dropped = tuple(axis for axis in range(rank) if drops[axis])
            indices = product(values, repeat=rank - len(dropped))
            yield from product(indices, product(values, repeat=rank), product((1, 2), repeat=rank), [dropped])


def _large_subview(random: Random, scale: int) -> Case:
    rank = random.randint(1, 7)
    dropped = tuple(axis for axis in range(rank) if random.random() < 0.4)
    most = max(round(scale ** (1 / rank)), 4)
    indices, offsets = (tuple(random.randint(0, most) for _ in range(n)) for n in (rank - len(dropped), rank))
    return indices, offsets, tuple(random.randint(1, min(most, 20)) for _ in range(rank)), dropped


def _draw_source(case: Case, results: Results) -> list[Picture]:
    rank = len(results["expected"])
    placed = [result for result in results.values() if len(result) == rank and min(result) >= 0]
    source = MemRef.dense([max(column) + 2 for column in zip(*placed, strict=True)])
    return with_marks(
        source,
        results,
        lambda index: int(source.index(*index)) if index in placed else None,
        tuple(placed[0]),
    )


SOURCE = Write(
    number="5.2",
    title="fold a subview into its load",
    task="""
        Decomposition goes down to one linear index. Another pass stops a level higher: it
        turns a load from a subview into a load from the subview's source. Do the same. `offsets` and `steps`
        have an entry for each axis of the source, and a step is at least 1. `dropped` lists, in order, the
        source's axes that the subview drops, and `indices` has an entry for each axis that is left.
    """,
    function=source_indices,
    cases=Cases(_small_subviews, _large_subview),
    mistakes={
        "Offset forgotten. Index 0 of the subview is index `offset` of the source.": {
            "offset + index": "index"
        },
        "Steps forgotten. One step in the subview is `step` steps in the source.": {"index * step": "index"},
        "Offset scaled. It already counts in the source's indices.": {"offset + index": "(offset + index)"},
        "Dropped axis forgotten. The source still has it, and it is read at its offset.": {
            "        index =": "        if axis in dropped:\n            continue\n        index ="
        },
        "Dropped axis read at 0. The subview fixes it at its offset.": {
            "offset + index * step": "0 if axis in dropped else offset + index * step"
        },
        "Leading axes assumed dropped. Any axis can be.": {"axis in dropped": "axis < len(dropped)"},
    },
    hints=(
        "Start with nothing dropped, and one axis. "
        "Where in the source are indices 0, 1 and 2 of the subview?",
        "A dropped axis had size 1, so its index can only have been 0. Put those zeros back first.",
    ),
    explanation="""
        Put a 0 back for each dropped axis; then every axis is `offset + index * step`. No stride is needed,
        so this works whatever the source's layout is, but the load still needs a memref. That is why it does
        not replace decomposition.
    """,
    draw=_draw_source,
)


def index_of(element: int, sizes: tuple[int, ...], strides: tuple[int, ...], offset: int) -> list[int] | None:
    """The index that reaches this element of the buffer, or None if none does."""
    rest = element - offset
    index = [0] * len(sizes)
    for axis in sorted(range(len(sizes)), key=lambda axis: -strides[axis]):
        index[axis], rest = divmod(rest, strides[axis])
        if not 0 <= index[axis] < sizes[axis]:
            return None
    return index if rest == 0 else None


def _tile_strides(sizes: Sequence[int], order: Sequence[int], spare: Sequence[int]) -> tuple[int, ...]:
    """`order` has the axes, innermost first. `spare` is how much longer the array is than the tile."""
    strides, stride, inner_size = [0] * len(sizes), 1, 1
    for axis, more in zip(order, spare, strict=True):
        strides[axis] = stride = stride * (inner_size + more)
        inner_size = sizes[axis]
    return tuple(strides)


def _small_lookups() -> Iterator[Case]:
    for rank, lengths, offsets in ((1, (2, 3), (0, 1, 2)), (2, (2, 3), (0, 2)), (3, (2,), (1,))):
        shapes = product(lengths, repeat=rank), permutations(range(rank)), product((0, 1), repeat=rank)
        for sizes, order, spare, offset in product(*shapes, offsets):
            strides = _tile_strides(sizes, order, spare)
            stop = MemRef(sizes, strides, offset, 1).span().stop
            yield from ((element, sizes, strides, offset) for element in range(stop + 2))


def _large_lookup(random: Random, scale: int) -> Case:
    rank, offset = random.randint(1, 7), random.randint(0, scale)
    sizes = tuple(random.randint(2, max(round(scale ** (1 / rank)), 4)) for _ in range(rank))
    strides = _tile_strides(sizes, random.sample(range(rank), rank), random.choices([0, 0, 1, 2, 7], k=rank))
    index = [random.choice([0, size - 1, random.randrange(size)]) for size in sizes]
    nudge = random.choice([0, 0, 1, -1]) * random.choice([1, *strides])
    return max(int(MemRef(sizes, strides, offset).index(*index)) + nudge, 0), sizes, strides, offset


def _draw_lookup(case: Case, results: Results) -> list[Picture]:
    view = MemRef(*case[1:])
    (picture,) = with_marks(
        view, results, lambda index: int(view.index(*index)) if index and len(index) == view.rank else None
    )
    picture.note(f"The element asked for is {case[0]}.")
    return [picture]


LOOKUP = Write(
    number="5.3",
    title="run it backwards",
    task="""
        A trace shows a bad access at some element of the buffer, and you want to know which index that was.
        Invert the linear index. The view is a tile of a dense array, perhaps transposed, and has at least one
        axis. Every size is at least 2. Taken from the smallest up, the first stride is 1 or more, and each
        other is a multiple of the one before, and at least that stride times its size. Some views are too
        large to search.
    """,
    function=index_of,
    cases=Cases(_small_lookups, _large_lookup),
    mistakes={
        "Offset forgotten. Index 0 is at element `offset`.": {"element - offset": "element"},
        "Row-major only. In a transposed view the largest stride is not the first.": {
            "-strides[axis]": "axis"
        },
        "Sizes not checked. An element before, after or beside the tile has no index.": {
            "not 0 <= index[axis] < sizes[axis]": "False"
        },
        "Negative index. An element before the offset has none.": {"0 <= index": "index"},
        "Gaps forgotten. If anything is left after the smallest stride, the element lies "
        "between two of the view's.": {" if rest == 0 else None": ""},
    },
    hints=(
        "It is like making change: take away the offset, then start with the largest coin.",
        "`divmod(rest, stride)` gives one axis's index, and what is left for the others.",
        "There are three ways to miss: an index below 0, an index past its size, and a remainder at the end.",
    ),
    explanation="""
        The smaller strides together cannot cover one step of a larger one, so dividing by the largest stride
        gives its index exactly, and so on down. With overlapping strides there can be many answers, and
        finding one is a knapsack problem.
    """,
    draw=_draw_lookup,
)


def byte_address(stride: int, windows: tuple[tuple[int, int], ...], index: int) -> int:
    offset, current = 0, stride
    for start, step in windows:
        offset += start * current
        current *= step
    return 4 * (offset + index * current)


def _validate(stride: int, windows: tuple[tuple[int, int], ...], index: int) -> None:
    require(len(windows) <= 8, "keep to 8 windows")
    require(min([stride, *(step for _, step in windows)]) >= 1, "the stride and the steps are at least 1")
    require(min([index, *(start for start, _ in windows)]) >= 0, "the index and the starts are at least 0")
    require(byte_address(stride, windows, index) < 4 * 2**31, "the buffer has fewer than 2**31 elements")


def _small_chains() -> Iterator[Case]:
    yield 1, (), 2**29  # the first element whose byte address needs 32 bits
    for depth in range(4):
        yield from product((1, 2), product(product(range(3), (1, 2)), repeat=depth), range(3))


def _large_chain(random: Random, scale: int) -> Case:
    windows = tuple(
        (random.randint(0, min(scale, 1000)), random.randint(1, 3)) for _ in range(random.randint(0, 2))
    )
    return random.randint(1, 2), windows, random.randint(0, min(scale, 10**8))


def _draw_chain(case: Case, results: Results) -> list[Picture]:
    stride, windows, index = case
    first, second = (byte_address(stride, windows, at) // 4 for at in (0, 1))
    return with_marks(
        MemRef((index + 1,), (second - first,), first), results, lambda byte: byte // 4, (index,)
    )


REVIEW = Review(
    number="5.4",
    title="review three patches",
    task="""
        This finds the byte that a load reads through a chain of subviews of a one-dimensional `f32` memref.
        Each window is a `(start, step)` on the view before it. Strides and steps are at least 1, starts and
        the index are at least 0, and the element that is read is below `2**31`.
    """,
    name="decomposition_review",
    function=byte_address,
    patches=(
        Patch(
            "A subview's stride is its step times the memref's stride.",
            {"current *= step": "current = stride * step"},
        ),
        Patch(
            "Every element number fits in an `i32`, and GPUs are faster at 32 bits. "
            "(This wraps as an `i32` does.)",
            {"4 * (offset + index * current)": "(4 * (offset + index * current) + 2**31) % 2**32 - 2**31"},
        ),
        Patch(
            "Fold the windows into the index, and apply the stride once.",
            {
                "    offset, current = 0, stride\n": "",
                "in windows": "in reversed(windows)",
                "offset += start * current\n        current *= step": "index = start + index * step",
                "(offset + index * current)": "index * stride",
            },
        ),
    ),
    example=(2, ((1, 3),), 4),
    validate=_validate,
    cases=Cases(_small_chains, _large_chain),
    hints=(
        "One window is too few to tell these apart. Try two, with steps above 1.",
        "The index belongs to the last window. Which window must be undone first?",
        "Not every counterexample is small. "
        "What exactly is promised to fit in 32 bits, and what is put there?",
    ),
    explanation="""
        A multiplies by the original stride, so it forgets every step but the last. B confuses elements with
        bytes: the element number fits in 32 bits, but from element `2**29` on, its byte address does not. C
        is right: it is exercise 5.2, applied from the last subview back to the first.
    """,
    draw=_draw_chain,
)

EXERCISES = PREDICT, SOURCE, LOOKUP, REVIEW, BARE_POINTER, CAST_TYPE
