import mmap

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

from gpumemlab import InputError, MemRef


@st.composite
def numpy_views(draw):
    """A view whose values are their own positions in the allocation."""
    shape = draw(npst.array_shapes(min_dims=0, max_dims=4, max_side=4))
    dtype = draw(st.sampled_from([np.uint16, np.int32, np.float64]))
    view = np.arange(np.prod(shape, dtype=int), dtype=dtype).reshape(shape)
    view = view[(*(draw(st.slices(size)) for size in shape), ...)]
    view = view.transpose(draw(st.permutations(range(view.ndim))))
    return np.broadcast_to(view, (2, *view.shape)) if draw(st.booleans()) else view


@given(numpy_views())
def test_agrees_with_numpy(array):
    view = MemRef.from_array(array)
    assert [view.index(*index) for index in np.ndindex(array.shape)] == array.ravel().tolist()
    assert view.is_dense == array.flags.c_contiguous
    if array.size:
        assert view.span() == range(
            int(array.min()) * array.itemsize, (int(array.max()) + 1) * array.itemsize
        )
    else:
        assert not view.span()


M, N, S, T, OFFSET = SYMBOLS = sympy.symbols("m n s t offset", integer=True)
BOUNDS = MemRef((M, N), (S, T), OFFSET).bounds()


@given(st.tuples(*[st.integers(0, 4)] * 2, *[st.integers(-6, 6)] * 3))
def test_symbolic_bounds_give_the_span(values):
    span = MemRef(values[:2], values[2:4], values[4]).span()
    assert [end.subs(dict(zip(SYMBOLS, values, strict=True))) for end in BOUNDS] == [span.start, span.stop]


def test_documented_example():
    tile = MemRef(sizes=(2, 3), strides=(6, 1), offset=7, element_bytes=4)
    assert (tile.span(), tile.bounds(), tile.is_dense) == (range(28, 64), (28, 64), False)


def test_density_with_symbols():
    assert MemRef((M, N + 1, 2), (2 * N + 2, 2, 1)).is_dense
    assert not MemRef((M, N), (S, 1)).is_dense


def test_numpy_integers_do_not_overflow():
    view = MemRef(
        np.array([2**20, 2**20], np.int32), np.array([2**20, 1], np.int32), element_bytes=np.int8(8)
    )
    assert view.span() == range(2**43)


def test_offset_counts_from_the_owner_however_the_view_was_made(tmp_path):
    owner = np.zeros(20, np.int32)
    assert MemRef.from_array(np.lib.stride_tricks.as_strided(owner[5:], (2,), (8,))).offset == 5
    assert MemRef.from_array(np.asarray(memoryview(owner)[3:])).offset == 3
    assert MemRef.from_array(np.frombuffer(bytes(40), np.int32, offset=8)[1:]).offset == 3
    with mmap.mmap(-1, 4096) as mapped:
        assert MemRef.from_array(np.ndarray((4,), np.int32, mapped, offset=16)).offset == 4


def test_an_odd_stride_that_is_never_used_is_no_error():
    one_record = np.zeros(1, [("x", "i4"), ("tag", "i1")])
    assert MemRef.from_array(one_record["x"]).span() == range(4)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: MemRef((2, 3), (1,)), "same length"),
        (lambda: MemRef((2, -3), (3, 1)), "axis 1 has the negative size -3"),
        (lambda: MemRef((2.5,), (1,)), "a size must be an integer"),
        (lambda: MemRef(4, 1), "sizes must be a sequence"),
        (lambda: MemRef((2,), (1,), element_bytes=0), "element_bytes"),
        (lambda: MemRef((M,), (1,)).span(), "use bounds"),
        (lambda: MemRef((2,), (1,)).index(0, 0), "takes 1 indices"),
        (lambda: MemRef.from_array([1, 2]), "DLPack or an array interface"),
        (
            lambda: MemRef.from_array(np.zeros(3, "i4,i1")["f0"]),
            "5 bytes, not a multiple of the element size 4",
        ),
    ],
)
def test_bad_input_names_its_cause(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


@pytest.mark.gpu
def test_cupy_views_match_numpy():
    import cupy

    host = np.zeros((4, 6), np.float32)
    assert MemRef.from_array(cupy.asarray(host)[::-1, 1:4]) == MemRef.from_array(host[::-1, 1:4])
