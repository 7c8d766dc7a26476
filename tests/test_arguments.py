"""Every documented function gives the right value or an InputError, whatever it is passed."""

from contextlib import suppress

import numpy as np
import pytest

from gpumemlab import InputError, MemRef, allocation, layout
from gpumemlab.models import decomposition, inline_ptx, registration, sizing, sizing_history, sroa

N = 50_000  # Its square does not fit in 32 bits.
VIEW = MemRef((N, N), (N, 1))
STRUCT = layout("struct S { char a; int b[2000000000]; };")
RELATION = "[n] -> { S[i, j] -> A[i, j] : 1 <= i < n and 0 <= j < 3 }"
ROWS = allocation(RELATION, 4, (3,))


def at(n):
    return ROWS.at(n=n)


CALLS = [
    (MemRef, (N, N), (N, 1), N, 4),
    (MemRef.dense, (N, N, N), 4),
    (MemRef.parse, "memref<f32>"),
    (MemRef.from_array, np.zeros(2)),
    (VIEW.index, N - 1, 0),
    (allocation, RELATION, 4, (N,)),
    (at, 2_000_000_000),
    (layout, "i8", "nvptx64"),
    (STRUCT.child, 1),
    (sroa.gep_offset, STRUCT, (N, 1, 2_000_000_000)),
    (sroa.upstream_gep_offset, STRUCT, (N, 1, 2_000_000_000)),
    (sroa.subslot, STRUCT, 9),
    (sroa.leaf, STRUCT, 9),
    (sroa.can_split, STRUCT, (4, 4), 4),
    (sroa.can_split_as_reviewed, STRUCT, (4, 4), 4),
    (registration.descriptor_type, 2),
    (registration.pages, range(2**33), 4096),
    (registration.upstream_registration, VIEW),
    (registration.strides_before_review, (N, N, N)),
    (registration.strides_after_review, (N, N, N)),
    (sizing.Allocation, ROWS.accessed, 4, (N,)),
    (sizing_history.upstream_offset, ROWS),
    *((each, sizing_history.ArrayUse(ROWS, None, {"n": 3})) for each in sizing_history.STRATEGIES.values()),
    (inline_ptx.lower, inline_ptx.InlinePtx("exit;")),
    (inline_ptx.lower_like_mlir22, inline_ptx.InlinePtx("exit;")),
    (decomposition.subview, VIEW, (N - 1, 0), (1, 1), (N, 1), (0,)),
    (decomposition.decompose, VIEW, (N - 1, 1)),
    (decomposition.decompose_like_mlir19, VIEW, (N - 1, 1)),
    (decomposition.linear_index_parts, VIEW, (N - 1, 1)),
]
each_call = pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0].__name__)


@each_call
def test_numpy_integers_give_what_python_s_do(call):
    function, *arguments = call
    narrow = [np.int32(each) if isinstance(each, int | tuple) else each for each in arguments]
    assert repr(function(*narrow)) == repr(function(*arguments))


@each_call
def test_a_wrong_argument_is_an_input_error(call):
    function, *arguments = call
    for position in range(len(arguments)):
        before, after = arguments[:position], arguments[position + 1 :]
        for wrong in (1.5, "x", np.dtype("f4"), (None,), (1.5, 1.5), {0: 1}):
            with pytest.raises(InputError):
                function(*before, wrong, *after)
        for odd in (None, -1, 10**30, (), (-1, -1)):  # Each is right somewhere, but is never a crash.
            # Before the review, rank 0 ended in an assert, and the model keeps that fault.
            with suppress(InputError, *[AssertionError] * (function is registration.strides_before_review)):
                function(*before, odd, *after)


@pytest.mark.parametrize(
    ("text", "index", "cause"),
    [
        ("!llvm.struct<(i8, i8)>", 3, "no field 3; it has 2"),
        ("!llvm.array<2 x i8>", 2, "no element 2"),
        ("i8", 0, "it has none"),
        ("struct S { int a, b; };", "c", "no field 'c'; it has a, b"),
    ],
)
def test_a_child_that_is_not_there(text, index, cause):
    with pytest.raises(InputError, match=cause):
        layout(text).child(index)
