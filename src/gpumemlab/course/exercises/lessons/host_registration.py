"""Lesson 1: the bytes and pages that a view needs registered."""

import math
from collections.abc import Iterator
from itertools import product
from random import Random

from gpumemlab.course.exercises.cases import Case, Cases
from gpumemlab.course.exercises.pictures import Results, style_of, with_bars
from gpumemlab.course.exercises.predict import Predict
from gpumemlab.course.exercises.repairs.descriptor_reader import DESCRIPTOR_READER
from gpumemlab.course.exercises.review import Patch, Review, require
from gpumemlab.course.exercises.write import Write
from gpumemlab.models.memref import MemRef, dense_strides
from gpumemlab.views.cells import draw_view
from gpumemlab.views.picture import Picture
from gpumemlab.views.ranges import Bar, add_bars
from gpumemlab.views.style import Style
from gpumemlab.views.wording import interval


def _shapes(ranks: range, sizes: range, strides: range) -> Iterator[Case]:
    for rank in ranks:
        yield from product(product(sizes, repeat=rank), product(strides, repeat=rank))


def _small_shapes() -> Iterator[Case]:
    yield from _shapes(range(3), range(5), range(-4, 5))
    yield from _shapes(range(3, 4), range(1, 3), range(-1, 5))
    # The hardest to tell from a dense view has as many indices as its span has elements.
    for sizes, strides in _shapes(range(2, 4), range(2, 5), range(8)):
        if math.prod(sizes) == 1 + sum(
            (size - 1) * stride for size, stride in zip(sizes, strides, strict=True)
        ):
            yield sizes, strides


def _large_shape(random: Random, scale: int) -> Case:
    """A dense array with its axes shuffled and flipped. More often than not, it is first disturbed."""
    rank = random.randint(1, 6)
    longest = max(round(scale ** (1 / rank)), 4)
    sizes = [random.choice([1, 2, *[random.randint(2, longest)] * 3]) for _ in range(rank)]
    strides = [
        int(stride) if size > 1 else random.randint(0, scale)
        for size, stride in zip(sizes, dense_strides(sizes), strict=True)
    ]
    one, other = random.choices(range(rank), k=2)
    match random.randrange(10):
        case 0 | 1:
            strides[one] += random.choice([1, -1])
        case 2:
            strides[one] = random.choice([0, strides[other], 2 * strides[one], random.randint(0, scale)])
        case 3 | 4:  # An overlap makes up for a gap, so the span keeps its length.
            strides[one] -= sizes[other] - 1
            strides[other] += sizes[one] - 1
        case 5:
            sizes[one] = random.choice([0, sizes[one] + 1])
    order = random.sample(range(rank), rank)
    return tuple(sizes[axis] for axis in order), tuple(
        random.choice([1, -1]) * strides[axis] for axis in order
    )


def _draw_lengths(view: MemRef, results: Results) -> list[Picture]:
    start = view.span().start
    return with_bars(draw_view(view), results, lambda nbytes: [range(start, start + nbytes)])


_FLIPPED = MemRef(sizes=(4, 3), strides=(-8, 2), offset=34, element_bytes=8)

PREDICT = Predict(
    number="1.1",
    title="how long is the span?",
    task="""
        `a` is a dense 6 × 8 array of `float64`. A kernel will use the view `a[4:0:-1, 2:7:2]`, and the driver
        registers one unbroken range. How many **bytes** long is the shortest range that will do?

        Work it out on paper, put the number in place of `...`, and run the cell. Hints open beneath it.
    """,
    name="span_length",
    model=lambda: len(_FLIPPED.span()),
    mistakes={
        29: "Elements for bytes. Each `float64` takes 8 bytes.",
        96: "Gaps forgotten. The range also covers what lies between the elements.",
        224: "Last element forgotten. The range ends where the highest element ends, not where it starts.",
        256: "Whole rows. The range can start and end in the middle of a row.",
        312: "Offset forgotten. That is where the range ends, but it does not start at byte 0.",
        116: "Four-byte elements. A `float64` takes 8.",
    },
    hints=(
        "List the rows and the columns that the view keeps. Their order makes no difference to the range.",
        "`a[i, j]` is element `8 * i + j`. Which of the view's elements is lowest, and which is highest?",
    ),
    explanation="""
        The view keeps rows 4, 3, 2, 1 and columns 2, 4, 6. Its lowest element is `a[1, 2]`, number 10, and
        its highest is `a[4, 6]`, number 38. That is 29 elements, both ends included, of 8 bytes each.
    """,
    draw=lambda expected, yours: _draw_lengths(_FLIPPED, {"expected": expected, "yours": yours}),
)


def pages_to_lock(
    base: int, size: int, stride: int, offset: int, element_bytes: int, page_bytes: int
) -> tuple[int, int] | None:
    """The numbers of the first and the last page of the view's span, or None if it has no element."""
    if size == 0:
        return None
    ends = offset, offset + (size - 1) * stride
    first_byte = base + min(ends) * element_bytes
    last_byte = base + (max(ends) + 1) * element_bytes - 1
    pages = first_byte // page_bytes, last_byte // page_bytes
    return pages


def _small_page_cases() -> Iterator[Case]:
    for case in product((0, 3, 8), range(4), range(-2, 3), range(5), (1, 4), (1, 4, 8)):
        _, size, stride, offset, *_ = case
        if offset + max(size - 1, 0) * stride >= 0:
            yield case


def _large_page_case(random: Random, scale: int) -> Case:
    size = random.choice([0, 1, 2, *[random.randint(0, scale)] * 5])
    longest = max(scale // max(size, 1), 9)
    stride = random.choice([0, 1, -1, *[random.randint(-longest, longest)] * 5])
    offset = random.randint(0, scale) + size * max(-stride, 0)
    element_bytes, page_bytes = random.choice([1, 2, 3, 4, 8, 12, 16]), 2 ** random.randint(0, 21)
    # Pages hide small errors, unless an end of the span is at the edge of one.
    edge = offset + random.choice([0, 1, (size - 1) * stride, (size - 1) * stride + 1])
    base = -edge * element_bytes % page_bytes + page_bytes * random.randint(0, min(scale, 2**25))
    return base + random.choice([0, 1, page_bytes - 1]), size, stride, offset, element_bytes, page_bytes


def _draw_pages(case: Case, results: Results) -> list[Picture]:
    base, size, stride, offset, element_bytes, page_bytes = case
    view = MemRef((size,), (stride,), offset, element_bytes)
    picture = draw_view(view)
    picture.note(f"The base is at address {base}, and the page size is {page_bytes}.")
    bars = [Bar("the span", [(view.span(), Style.USED)], interval(view.span()) if size else "empty")]
    for name, pages in results.items():
        first, last = pages or (0, -1)
        locked = range(first * page_bytes - base, (last + 1) * page_bytes - base)
        bars.append(
            Bar(name, [(locked, style_of(name, results))], f"pages {first} to {last}" if pages else "no page")
        )
    add_bars(picture, bars)
    return [picture]


PAGES = Write(
    number="1.2",
    title="which pages get locked?",
    task="""
        The operating system locks whole pages, and a real buffer seldom starts on a page boundary. A
        one-dimensional view lives in a buffer that starts at the byte address `base`. Its `stride` and
        `offset` count elements, and the stride may be zero or negative. Page 0 starts at address 0, and
        `page_bytes` is a power of two. Some views have billions of elements, so you cannot visit them all.
    """,
    function=pages_to_lock,
    cases=Cases(_small_page_cases, _large_page_case),
    mistakes={
        "Elements for bytes. `base` and `page_bytes` count bytes; `offset` and `stride` count elements.": {
            "    ends =": "    element_bytes = 1\n    ends ="
        },
        "Offset forgotten. The view starts `offset` elements into the buffer.": {
            "    ends =": "    offset = 0\n    ends ="
        },
        "Base forgotten. Pages are counted from address 0, not from the buffer.": {
            "    ends =": "    base = 0\n    ends ="
        },
        "One past the end. A span that ends on a page boundary does not touch the next page.": {
            "element_bytes - 1": "element_bytes"
        },
        "Last element cut short. It can start on one page and end on the next.": {
            "(max(ends) + 1) * element_bytes - 1": "max(ends) * element_bytes"
        },
        "A whole stride too far. The last element is `size - 1` strides on, and the span ends with it.": {
            "(size - 1) * stride": "size * stride - 1"
        },
        "A stride too many. From the first element to the last there are `size - 1` strides.": {
            "(size - 1)": "size"
        },
        "Stride forgotten. Neighbours in the view are `stride` elements apart.": {" * stride": ""},
        "Pair swapped. The first page comes first.": {"return pages": "return pages[::-1]"},
        "A stop for the last page. Give the number of the last page itself.": {
            "last_byte // page_bytes": "last_byte // page_bytes + 1"
        },
        "Reversed views forgotten. With a negative stride, index 0 is the highest element.": {
            "min(ends)": "ends[0]",
            "max(ends)": "ends[1]",
        },
        "Empty view forgotten. With no element there is no page to lock.": {"size == 0": "False"},
    },
    hints=(
        "Find the addresses of the first and the last byte. Only then think about pages.",
        "The two end elements are `offset` and `offset + (size - 1) * stride`, in either order.",
        "The byte at `address` is on page `address // page_bytes`. "
        "The last byte is one before the span's stop.",
    ),
    explanation="""
        Stay in elements until both ends are known, convert to bytes once, and divide last. Dividing the
        span's length by the page size cannot work: two bytes may lie on two pages.
    """,
    draw=_draw_pages,
)


def fills_its_span(sizes: tuple[int, ...], strides: tuple[int, ...]) -> bool:
    """Whether every element of the span is reached by exactly one index. True for an empty view."""
    if 0 in sizes:
        return True
    axes = [(abs(stride), size) for size, stride in zip(sizes, strides, strict=True) if size != 1]
    filled = 1
    for stride, size in sorted(axes):
        if stride != filled:
            return False
        filled *= size
    return True


def _draw_filling(case: Case, results: Results) -> list[Picture]:
    lowest = MemRef(case[0], case[1], 0, 1).span().start
    picture = draw_view(MemRef(case[0], case[1], -lowest))
    for name, fills in results.items():
        words = (
            "each element of the span is reached once" if fills else "there is a gap, or an element is shared"
        )
        picture.note(f"{name.capitalize()}: {words}.", "bold")
    return [picture]


FILLS = Write(
    number="1.3",
    title="a better assert",
    task="""
        MLIR's assert accepts only row-major strides, yet a transposed or reversed array also fills its span,
        with no gap and no overlap. Write the test that accepts all such views and no others.

        Build the view up one axis at a time, from the shortest stride to the longest. With sizes `(3, 2, 4)`
        and strides `(8, -1, 2)`:

        | Axis | Elements filled so far | Its stride, without the sign | Then filled |
        |---|---|---|---|
        | size 2, stride -1 | 1 | 1, which fits | 2 |
        | size 4, stride 2 | 2 | 2, which fits | 8 |
        | size 3, stride 8 | 8 | 8, which fits | 24 |

        A stride of 9 in the last row would leave a gap, and 7 would overlap. Get that working first, and
        then think about axes of size 1 and of size 0. The rank may be 0 or more, and a stride any integer.
        Some views have billions of elements, so you cannot visit them all.
    """,
    function=fills_its_span,
    cases=Cases(_small_shapes, _large_shape),
    mistakes={
        "Row-major only. The axes may come in any order.": {"sorted(axes)": "reversed(axes)"},
        "Reversed views forgotten. A stride of -1 leaves no more gaps than a stride of 1.": {
            "abs(stride)": "stride"
        },
        "Size-1 axes. Nothing steps along one, so its stride does not matter.": {" if size != 1": ""},
        "Empty view forgotten. With no element, the strides do not matter.": {"0 in sizes": "False"},
        "Gaps allowed. A stride longer than what is filled skips elements.": {"!= filled": "< filled"},
        "Overlaps allowed. A stride shorter than what is filled reaches elements twice.": {
            "!= filled": "> filled"
        },
        "Counting only. The span can be as long as the count when an overlap makes up for a gap.": {
            "        if stride != filled:\n            return False\n": "",
            "*= size\n    return True": "*= size\n    return filled == 1 + sum(s * (n - 1) for s, n in axes)",
        },
    },
    hints=(
        "Pair each `abs(stride)` with its size, and sort the pairs. That gives the rows of the table.",
        "Start with `filled = 1`. Each stride must equal `filled`, which its size then multiplies. "
        "Nothing ever steps along an axis of size 1, so does its stride matter?",
        "Drop the size-1 axes, sort the rest by `abs(stride)`, and keep a running product of their sizes.",
    ),
    explanation="""
        Flipping an axis, reordering axes and dropping a size-1 axis change neither gaps nor overlaps. After
        that, each axis must step over exactly the block that the smaller ones have filled: the review's
        running product, in sorted order. Comparing the span with the count is not enough: try sizes (2, 2)
        with strides (0, 3).
    """,
    draw=_draw_filling,
)


def bytes_to_register(sizes: tuple[int, ...], strides: tuple[int, ...]) -> int:
    from math import prod

    if prod(sizes) == 0:
        return 0
    reach = [(size - 1) * stride for size, stride in zip(sizes, strides, strict=True)]
    elements = sum(max(step, 0) for step in reach) - sum(min(step, 0) for step in reach) + 1
    return 4 * elements


def _validate(sizes: tuple[int, ...], strides: tuple[int, ...]) -> None:
    MemRef(sizes, strides)
    require(
        len(sizes) <= 8 and all(abs(n) < 2**63 for n in sizes + strides), "keep to rank 8 and 64-bit numbers"
    )


_BOTH_SUMS = "sum(max(step, 0) for step in reach) - sum(min(step, 0) for step in reach)"

REVIEW = Review(
    number="1.4",
    title="review three patches",
    task="This gives the length of the span of a view of 4-byte elements. Strides may be zero or negative.",
    name="registration_review",
    function=bytes_to_register,
    patches=(
        Patch(
            "One sum is enough.",
            {_BOTH_SUMS: "sum(map(abs, reach))"},
        ),
        Patch(
            "Most views are dense, so give them a fast path.",
            {
                "    reach =": "    if sizes and strides[-1] == 1 and strides[0] == prod(sizes[1:]):\n"
                "        return 4 * prod(sizes)\n    reach ="
            },
        ),
        Patch(
            "A size of 0 reaches backwards, so a clamp can replace the branch.",
            {
                "    if prod(sizes) == 0:\n        return 0\n": "",
                "(size - 1) * stride": "(size - 1) * abs(stride)",
                f"{_BOTH_SUMS} + 1": "max(sum(reach) + 1, 0)",
            },
        ),
    ),
    example=((2, 3), (3, 1)),
    validate=_validate,
    cases=Cases(lambda: _shapes(range(4), range(3), range(-1, 4)), _large_shape),
    hints=(
        "Try the lesson's corner cases on each: rank 0, empty, size-1 axes, tiles, reversed, broadcast.",
        "Which strides does the fast path look at? At what rank is that no longer all of them?",
        "An axis of size 0 takes away one stride. Is that always enough to cancel everything else?",
    ),
    explanation="""
        A is right: `max(x, 0) - min(x, 0)` is `abs(x)`. B checks the first and the last stride, which is all
        of them up to rank 2; at rank 3 the middle one can be anything. C works for dense views, where the
        empty axis cancels the others, but not when that axis has a small stride, such as a broadcast's 0.
    """,
    draw=lambda case, results: _draw_lengths(MemRef(*case), results),
)

EXERCISES = PREDICT, PAGES, FILLS, REVIEW, DESCRIPTOR_READER
