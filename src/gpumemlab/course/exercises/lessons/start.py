"""Lesson 0: from an index to a byte, and from a byte to a thread."""

from gpumemlab.course.exercises.pictures import with_marks
from gpumemlab.course.exercises.predict import Predict
from gpumemlab.models.memref import MemRef
from gpumemlab.views.picture import Picture

_SLICED = MemRef(sizes=(4, 4), strides=(7, -2), offset=13, element_bytes=8)
_TYPED = MemRef(sizes=(3, 4), strides=(10, 2), offset=5, element_bytes=2)
_THREADS, _BYTE = 8, 84


def _draw_byte(view: MemRef, index: tuple[int, ...], expected: int, yours: int) -> list[Picture]:
    results = {"expected": expected, "yours": yours}
    return with_marks(view, results, lambda byte: byte // view.element_bytes, index)


VIEW = Predict(
    number="0.1",
    title="find an element of a view",
    task="""
        `a` is a new 5 × 7 array of `float64`, and `v = a[1:, ::-2]`. How many **bytes** past the start of `a`
        does `v[2, 1]` lie?

        Work it out on paper, put the number in place of `...`, and run the cell. Hints open beneath it.
    """,
    name="element_byte",
    model=lambda: _SLICED.index(2, 1) * _SLICED.element_bytes,
    mistakes={
        25: "Elements for bytes. Each `float64` takes 8 bytes.",
        100: "Four-byte elements. A `float64` takes 8.",
        96: "Offset forgotten. That is the distance from `v[0, 0]`, which is not the start of `a`.",
        120: "The slices forgotten. That is where `a[2, 1]` lies.",
        184: "Columns taken forwards. A step of -2 starts at the last column.",
    },
    hints=(
        "Which row and which column of `a` is `v[2, 1]`?",
        "`a[i, j]` is element `7 * i + j`.",
    ),
    explanation="""
        `v` keeps rows 1, 2, 3, 4 and columns 6, 4, 2, 0, so `v[2, 1]` is `a[3, 4]`. That is element 25, and
        each element takes 8 bytes.
    """,
    draw=lambda expected, yours: _draw_byte(_SLICED, (2, 1), expected, yours),
)

TYPE = Predict(
    number="0.2",
    title="read a memref type",
    task="""
        How many **bytes** past the base pointer is element `[2, 3]` of a
        `memref<3x4xf16, strided<[10, 2], offset: 5>>`?
    """,
    name="memref_byte",
    model=lambda: _TYPED.index(2, 3) * _TYPED.element_bytes,
    mistakes={
        31: "Elements for bytes. The strides and the offset count elements, and an `f16` takes 2 bytes.",
        124: "Four-byte elements. An `f16` has 16 bits.",
        496: "Bits for bytes. An `f16` has 16 bits, which is 2 bytes.",
        52: "Offset forgotten. Element `[0, 0]` is already 5 elements in.",
        57: "Offset taken for bytes. It counts elements, as the strides do.",
    },
    hints=(
        "The sizes are 3 and 4, and the strides are 10 and 2. Only one of those pairs places an element.",
        "Add each index times its stride to the offset. Then turn elements into bytes.",
    ),
    explanation="The element is number 5 + 2 × 10 + 3 × 2 = 31, and an `f16` takes 2 bytes.",
    draw=lambda expected, yours: _draw_byte(_TYPED, (2, 3), expected, yours),
)

THREAD = Predict(
    number="0.3",
    title="whose byte is it?",
    task=f"""
        A kernel is launched with 4 blocks of {_THREADS} threads. Each thread writes the `float` at
        `data[blockIdx.x * blockDim.x + threadIdx.x]`. Who writes byte {_BYTE} of `data`? Give the tuple
        `(blockIdx.x, threadIdx.x)`.
    """,
    name="block_and_thread",
    parts=("the block", "the thread"),
    model=lambda: divmod(_BYTE // 4, _THREADS),
    mistakes={
        (10, 4): "Bytes for elements. A `float` takes 4 bytes.",
        (5, 2): "Pair swapped. The block comes first.",
        (5, 1): "Blocks for threads. `blockDim.x` is the number of threads in a block.",
        (3, 6): "Counting from 1. Blocks and threads are numbered from 0.",
    },
    hints=("Which element holds that byte?", "Each block takes as many elements as it has threads."),
    explanation="Byte 84 is the start of element 21. Blocks 0 and 1 take 16 elements, and 21 is 16 + 5.",
    draw=lambda expected, yours: with_marks(
        MemRef.dense((4, _THREADS)),
        {"expected": expected, "yours": yours},
        lambda who: who[0] * _THREADS + who[1],
        expected,
    ),
)

EXERCISES = VIEW, TYPE, THREAD
