"""Lesson 2: from a loop's accesses to a device buffer."""

from itertools import product
from random import Random

from gpumemlab.api import allocation
from gpumemlab.course.exercises.cases import Case, Cases
from gpumemlab.course.exercises.pictures import Results, with_bars
from gpumemlab.course.exercises.predict import Predict
from gpumemlab.course.exercises.repairs.overrun import OVERRUN
from gpumemlab.course.exercises.review import Patch, Review, require
from gpumemlab.course.exercises.write import Write
from gpumemlab.models.sizing import Allocation
from gpumemlab.views.extent import draw_allocation
from gpumemlab.views.picture import Picture

_ELEMENT_BYTES = 1, 2, 3, 4, 8, 12, 16
_ELEMENTS_FOR_BYTES = "Elements for bytes. The offset counts elements, but the allocation counts bytes."
_OFFSET_FORGOTTEN = "Offset forgotten. Nothing before the first row touched is allocated."
_ONE_SHORT = "One short. The first and the last row touched are both needed."
_PAIR_SLIPS = {
    "Pair swapped. The offset comes first, and then the size.": {
        "return offset, nbytes": "return nbytes, offset"
    },
    "Offset negated. It numbers the buffer's first element, and the pointer moves back by that much.": {
        "    nbytes =": "    offset = -offset\n    nbytes ="
    },
    "Bytes for elements. The offset counts elements.": {"offset =": "offset = element_bytes *"},
}


def _draw_lengths(array: Allocation, results: Results) -> list[Picture]:
    start = int(array.offset) * array.element_bytes
    return with_bars(draw_allocation(array), results, lambda nbytes: [range(start, start + nbytes)])


def _draw_buffers(array: Allocation, results: Results) -> list[Picture]:
    def covered(buffer: tuple[int, int]) -> list[range]:
        start = buffer[0] * array.element_bytes
        return [range(start, start + buffer[1])]

    return with_bars(draw_allocation(array), results, covered)


def _stencil() -> Allocation:
    loop = "3 <= i < 9 and i mod 2 = 1 and 1 <= j < 4"
    return allocation(f"{{ S[i, j] -> A[row, j] : {loop} and (row = i + 1 or row = i - 1) }}", 8, (5,))


PREDICT = Predict(
    number="2.1",
    title="size a loop's buffer",
    task="""
        How many **bytes** does the lesson's rule allocate on the device for `double A[][5]`?

        ```c
        for (int i = 3; i < 9; i += 2)
          for (int j = 1; j < 4; j++)
            A[i + 1][j] = A[i - 1][j];
        ```

        Work it out on paper, put the number in place of `...`, and run the cell. Hints open beneath it.
    """,
    name="stencil_bytes",
    model=lambda: _stencil().nbytes,
    mistakes={
        35: _ELEMENTS_FOR_BYTES,
        360: _OFFSET_FORGOTTEN,
        140: "Four-byte elements. A `double` takes 8.",
        240: _ONE_SHORT,
        96: "Touched elements only. The kernel still indexes `A` as before, so the holes keep their place.",
        160: "Holes left out. The rows between those touched are allocated too.",
        168: "Partial rows. Only the first dimension is trimmed; every row keeps all 5 elements.",
        200: "One access only. The extent covers both the read and the write.",
        320: "The loop's limit taken for its last value. `i` never reaches 8.",
    },
    hints=(
        "Which values does `i` really take? Which rows are read, and which are written?",
        "The buffer runs from the lowest row touched to the highest, holes included, in whole rows.",
    ),
    explanation="""
        `i` is 3, 5 and 7, so rows 2, 4 and 6 are read and rows 4, 6 and 8 are written. Rows 2 to 8 are 7 rows
        of 5 elements of 8 bytes, though the loop touches only 12 of those 35 elements.
    """,
    draw=lambda expected, yours: _draw_lengths(_stencil(), {"expected": expected, "yours": yours}),
)


def affine_buffer(
    lo: int, hi: int, scale: int, shift: int, width: int, element_bytes: int
) -> tuple[int, int]:
    """The offset in elements and the size in bytes; (0, 0) if nothing is touched."""
    if hi <= lo:
        return 0, 0
    first, last = sorted([scale * lo + shift, scale * (hi - 1) + shift])
    offset = first * width
    nbytes = (last - first + 1) * width * element_bytes
    return offset, nbytes


def affine_model(lo: int, hi: int, scale: int, shift: int, width: int, element_bytes: int) -> Allocation:
    return allocation(
        f"{{ S[i] -> A[{scale} * i + {shift}, 0] : {lo} <= i < {hi} }}", element_bytes, (width,)
    )


def _large_affine_case(random: Random, scale: int) -> Case:
    lo, shift = random.randint(-scale, scale), random.randint(-scale, scale)
    hi = lo + random.randint(-scale // 4, scale)
    step, width = (random.randint(1, max(min(10**10 // scale, scale, 1000), 4)) for _ in range(2))
    return lo, hi, random.choice([0, 1, -1, step, -step]), shift, width, random.choice(_ELEMENT_BYTES)


AFFINE = Write(
    number="2.2",
    title="size the buffer for any loop",
    task="""
        Size the device buffer for this loop, in plain Python. The rows of `A` have `width` elements. `scale`
        may be zero or negative, and so may a row's number, since `A` can point into the middle of an array.
        Some loops are too long to run.

        ```c
        for (long i = lo; i < hi; i++)
          A[scale * i + shift][0] = 0;
        ```
    """,
    function=affine_buffer,
    cases=Cases(
        lambda: product(range(-1, 3), range(-1, 4), range(-2, 3), range(-1, 3), (1, 3), (1, 4)),
        _large_affine_case,
    ),
    mistakes={
        _ELEMENTS_FOR_BYTES: {" * element_bytes": ""},
        **_PAIR_SLIPS,
        _OFFSET_FORGOTTEN: {"])\n": "])\n    first = 0\n"},
        "Rows for elements. The offset skips whole rows of `width` elements.": {"first * width": "first"},
        _ONE_SHORT: {"last - first + 1": "last - first"},
        "The loop's limit taken for its last value. `i` stops at `hi - 1`.": {"(hi - 1)": "hi"},
        "Negative scale forgotten. The first iteration may touch the highest row.": {"sorted(": "("},
        "Empty loop forgotten. With `hi <= lo` nothing is touched.": {"hi <= lo": "False"},
    },
    hints=(
        "Deal with the loop that never runs first.",
        "The row is a straight-line function of `i`, so its extremes are at the first and the "
        "last iteration.",
        "The offset is the lowest row times `width`. "
        "The size counts rows from the lowest to the highest, inclusive.",
    ),
    explanation="""
        The row moves steadily, so its extremes are at the ends of the loop, in an order that depends on the
        sign of `scale`. The empty loop has no ends, so it needs its own case: this is the condition that isl
        attaches to each of its answers.
    """,
    draw=lambda case, results: _draw_buffers(affine_model(*case), results),
)


def triangle_buffer(lo: int, hi: int, n: int, element_bytes: int) -> tuple[int, int]:
    """The offset in elements and the size in bytes; (0, 0) if nothing is touched."""
    last_i = min(hi, n) - 1
    if last_i < lo:
        return 0, 0
    first, last = lo + lo, last_i + n - 1
    offset = first
    nbytes = (last - first + 1) * element_bytes
    return offset, nbytes


def triangle_model(lo: int, hi: int, n: int, element_bytes: int) -> Allocation:
    return allocation(f"{{ S[i, j] -> A[i + j] : {lo} <= i < {hi} and i <= j < {n} }}", element_bytes)


def _large_triangle_case(random: Random, scale: int) -> Case:
    lo = random.randint(-scale, scale)
    hi, n = (lo + random.randint(-scale // 4, scale) for _ in range(2))
    return lo, hi, random.choice([n, n, hi, hi + 1, hi - 1, lo + 1]), random.choice(_ELEMENT_BYTES)


TRIANGLE = Write(
    number="2.3",
    title="a triangular loop",
    task="""
        Now the inner loop depends on the outer one, and `A` has one dimension. Give the smallest buffer that
        holds every element touched, for any `lo`, `hi` and `n`. Some inputs are too large to run the loop.

        ```c
        for (long i = lo; i < hi; i++)
          for (long j = i; j < n; j++)
            A[i + j] += 1;
        ```
    """,
    function=triangle_buffer,
    cases=Cases(lambda: product(range(-2, 5), range(-2, 7), range(-2, 7), (1, 4)), _large_triangle_case),
    mistakes={
        _ELEMENTS_FOR_BYTES: {" * element_bytes": ""},
        **_PAIR_SLIPS,
        _OFFSET_FORGOTTEN: {"lo + lo": "0"},
        _ONE_SHORT: {"last - first + 1": "last - first"},
        "A box around the triangle. An `i` whose inner loop is empty touches nothing.": {
            "last_i + n": "hi - 1 + n"
        },
        "Inner loop assumed to run. It is empty once `i` reaches `n`.": {"min(hi, n)": "hi"},
        "Inner loop started at 0. `j` starts at `i`.": {"lo + lo": "lo"},
        "Empty loop forgotten. Either loop can leave nothing touched.": {"last_i < lo": "False"},
    },
    hints=(
        "Draw the points (i, j) for `lo, hi, n = 1, 6, 4`. Which values of `i` have any?",
        "The last `i` that does any work is limited by `hi` and by `n`.",
        "`i + j` is lowest at the first point of the triangle, and highest at the last.",
    ),
    explanation="""
        The statement runs only while `i < hi` and `i < n`. Taking each loop's bounds apart gives a box around
        the triangle, which allocates too much, and copies bytes that the host array may not have. That is why
        Polly keeps the iterations as one set.
    """,
    draw=lambda case, results: _draw_buffers(triangle_model(*case), results),
)


def strided_bytes(lo: int, hi: int, step: int) -> int:
    if hi <= lo:
        return 0
    last = lo + (hi - 1 - lo) // step * step
    return 4 * (last - lo + 1)


def strided_model(lo: int, hi: int, step: int) -> Allocation:
    return allocation(f"{{ S[k] -> A[{lo} + {step} * k] : k >= 0 and {lo} + {step} * k < {hi} }}")


def _validate(lo: int, hi: int, step: int) -> None:
    require(step >= 1, "the step is at least 1")
    require(max(abs(lo), abs(hi), step) < 2**63, "keep to 64-bit numbers")


REVIEW = Review(
    number="2.4",
    title="review three patches",
    task="""
        This sizes the buffer for `for (i = lo; i < hi; i += step) A[i] = 0` on `float A[]`, with `step >= 1`.
    """,
    name="sizing_review",
    function=strided_bytes,
    patches=(
        Patch(
            "Round the bound down with one remainder, and save a multiplication.",
            {"lo + (hi - 1 - lo) // step * step": "hi - 1 - (hi - 1) % step"},
        ),
        Patch(
            "The generated code needs no branch: clamp the size instead.",
            {"    if hi <= lo:\n        return 0\n": "", "(last - lo + 1)": "max(last - lo + 1, 0)"},
        ),
        Patch(
            "Clamp the trip count instead of branching. We need that count for the launch anyway.",
            {
                "    if hi <= lo:\n        return 0\n": "    trips = max((hi - lo + step - 1) // step, 0)\n",
                "(hi - 1 - lo) // step * step": "(trips - 1) * step",
            },
        ),
    ),
    example=(0, 10, 3),
    validate=_validate,
    cases=Cases(
        lambda: product(range(-4, 7), range(-4, 9), range(1, 5)),
        lambda random, scale: (
            random.randint(-scale, scale),
            random.randint(-scale, scale),
            random.randint(1, scale),
        ),
    ),
    hints=(
        "With `step = 1` all three are right. Try a larger step, and a loop that does not start at 0.",
        "Is `i` always a multiple of `step`?",
        "Work out `last` for a loop that never runs. Python's `//` rounds down, even below zero.",
    ),
    explanation="""
        A assumes that `i` is a multiple of `step`, which holds only when `lo` is. B is right: for an empty
        loop the quotient is at most -1, so the clamp gives 0. (In C, where division rounds towards zero, it
        would be wrong.) C clamps too early: zero trips put `last` a whole step before `lo`, and the size goes
        negative, which the driver would read as an enormous unsigned number.
    """,
    draw=lambda case, results: _draw_lengths(strided_model(*case), results),
)


def _left_in_the_loop() -> list[Allocation]:
    """The accesses to A, B and C, once the loads of B[0] and C[3] are hoisted."""
    accesses = "A[i] : 2 <= i < 6", "B[2i] : 2 <= i < 6", "C[3] : false"
    return [allocation(f"{{ S[i] -> {access} }}") for access in accesses]


HOISTED = Predict(
    number="2.5",
    title="who gets zero bytes?",
    task="""
        `A`, `B` and `C` are separate arrays of `float`. Polly hoists every load whose value cannot change
        during this loop:

        ```c
        for (int i = 2; i < 6; i++)
          A[i] = B[2 * i] * B[0] + C[3];
        ```

        Before the review, how many **bytes** did it ask the driver for? Give a tuple of three numbers, for
        `A`, `B` and `C`.
    """,
    name="bytes_asked_for",
    parts=("`A`", "`B`", "`C`"),
    model=lambda: tuple(int(array.nbytes) for array in _left_in_the_loop()),
    mistakes={
        (4, 7, 0): _ELEMENTS_FOR_BYTES,
        (24, 44, 0): _OFFSET_FORGOTTEN,
        (16, 16, 0): "Holes left out. The elements between those touched are allocated too.",
        (16, 44, 4): "Hoisted loads counted. That was the reviewer's proposal; Polly saw only what stayed.",
        (16, 28, 4): "One element for an array that the loop no longer touches. That came with the patch.",
        (16, 0, 0): "A whole array hoisted. Only a load is hoisted, and the array's other loads stay.",
    },
    hints=(
        "Cross out the loads that do not depend on `i`. Polly sized each array from what is left.",
        "Each buffer runs from the lowest element that is still touched to the highest.",
    ),
    explanation="""
        `B[0]` and `C[3]` are hoisted. That leaves elements 2 to 5 of `A`, elements 4 to 10 of `B`, and
        nothing of `C`. The request for 0 bytes is the one that the driver refuses.
    """,
    draw=lambda expected, yours: [draw_allocation(array) for array in _left_in_the_loop()[:2]],
)

EXERCISES = PREDICT, AFFINE, TRIANGLE, REVIEW, HOISTED, OVERRUN
