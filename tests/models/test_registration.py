import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpumemlab import MemRef, layout
from gpumemlab.models import registration
from gpumemlab.tools.compile import mlir_opt

spans = st.builds(range, st.integers(-40, 40), st.integers(-40, 40))


@given(st.lists(st.integers(1, 5), min_size=1, max_size=5))
def test_both_methods_give_numpys_strides(sizes):
    expected = np.empty(sizes, np.uint8).strides
    assert registration.strides_before_review(sizes) == registration.strides_after_review(sizes) == expected


def test_only_the_old_method_stops_at_rank_0():
    with pytest.raises(AssertionError, match="front"):
        registration.strides_before_review(())
    assert registration.strides_after_review(()) == ()


@given(spans, st.integers(1, 16))
def test_pages_are_those_of_each_byte(span, page_bytes):
    assert set(registration.pages(span, page_bytes)) == {byte // page_bytes for byte in span}


@given(spans, spans)
def test_outside_is_set_difference(span, cover):
    assert [byte for part in registration.outside(span, cover) for byte in part] == sorted({*span} - {*cover})


@pytest.mark.parametrize(
    ("view", "registered", "fires"),
    [
        (MemRef((), ()), None, False),
        (MemRef((0, 5), (5, 1)), range(0), False),
        (MemRef((1, 5), (9, 1)), range(20), True),
        (MemRef((4,), (-1,), 3), range(12, 28), True),
        (MemRef((2, 3), (6, 1), 7), range(28, 52), True),
        (MemRef((3, 5), (0, 1)), range(60), True),
        (MemRef((3, 5), (5, 1), 2), range(8, 68), False),
    ],
)
def test_upstream_on_the_corner_cases(view, registered, fires):
    assert registration.upstream_registration(view) == registration.UpstreamRegistration(registered, fires)


@pytest.mark.needs("mlir-opt-22")
@pytest.mark.parametrize("rank", range(4))
def test_descriptor_is_the_struct_that_mlir_passes(rank):
    memref = f"memref<{'?x' * rank}f32>"
    program = f"func.func @f(%m: {memref}) -> {memref} {{ return %m : {memref} }}"
    lowered = mlir_opt(program, "convert-func-to-llvm", mlir=22).checked()
    assert f"-> {registration.descriptor_type(rank)} {{" in lowered.stdout
    assert layout(str(registration.descriptor_type(rank))).size == 24 + 16 * rank
