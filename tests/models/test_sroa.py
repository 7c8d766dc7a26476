import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpumemlab import InputError, layout
from gpumemlab.models import sroa
from gpumemlab.models.layout import lay_out
from gpumemlab.models.targets import TARGETS
from gpumemlab.models.types import ArrayType, IntType, StructType
from gpumemlab.tools.compile import mlir_opt
from tests.strategies import aggregates, paths_into

widths = st.lists(st.sampled_from([1, 2, 4]), min_size=2, max_size=4)


def struct_of(byte_widths):
    return layout(f"!llvm.struct<({', '.join(f'i{8 * width}' for width in byte_widths)})>")


@given(widths)
def test_subslot_agrees_with_a_numpy_record(byte_widths):
    record = np.zeros(
        1, np.dtype([(f"f{n}", f"<u{width}") for n, width in enumerate(byte_widths)], align=True)
    )
    for field, width in enumerate(byte_widths):
        record[f"f{field}"] = int.from_bytes(
            bytes(16 * (field + 1) + byte for byte in range(width)), "little"
        )
    tags = record.view(np.uint8).tolist()
    inside = [sroa.Subslot(tag // 16 - 1, tag % 16) if tag else sroa.NoSubslot.PADDING for tag in tags]
    found = [sroa.subslot(struct_of(byte_widths), offset) for offset in range(-1, len(tags) + 1)]
    assert found == [sroa.NoSubslot.OUT_OF_BOUNDS, *inside, sroa.NoSubslot.OUT_OF_BOUNDS]


@pytest.mark.needs("mlir-opt-22")
@settings(max_examples=60)
@given(widths, st.integers(0, 9), st.lists(st.integers(0, 2), max_size=2), st.sampled_from([1, 2, 4]))
def test_can_split_agrees_with_the_pass(byte_widths, first, rest, access):
    struct, chain = struct_of(byte_widths), [first, *rest]
    geps = [
        f"%p{n + 1} = llvm.getelementptr %p{n}[{step}] : (!llvm.ptr) -> !llvm.ptr, i8"
        for n, step in enumerate(chain)
    ]
    program = f"""llvm.func @f() -> i{8 * access} {{
      %one = llvm.mlir.constant(1 : i32) : i32
      %p0 = llvm.alloca %one x {struct.type} : (i32) -> !llvm.ptr
      {" ".join(geps)}
      %r = llvm.load %p{len(chain)} : !llvm.ptr -> i{8 * access}
      llvm.return %r : i{8 * access}
    }}"""
    split = "x !llvm.struct" not in mlir_opt(program, "sroa", mlir=22).checked().stdout
    assert sroa.can_split(struct, chain, access) == split


@pytest.mark.needs("mlir-opt-22")
@settings(max_examples=60)
@given(
    aggregates(
        st.recursive(st.sampled_from([8, 16, 24, 32]).map(IntType), lambda m: aggregates(m, 1), max_leaves=4),
        1,
    ),
    st.data(),
)
def test_the_faulty_offset_is_the_one_that_the_pass_computes(type_, data):
    """The slot is wrapped around a byte array, so the rewritten GEP shows the pass's own offset."""
    path = data.draw(paths_into(type_))
    slot = StructType((ArrayType(1, IntType(8 * 4096)), IntType(8)))
    program = f"""llvm.func @f() -> i8 {{
      %one = llvm.mlir.constant(1 : i32) : i32
      %s = llvm.alloca %one x {slot} : (i32) -> !llvm.ptr
      %p = llvm.getelementptr %s{path} : (!llvm.ptr) -> !llvm.ptr, {type_}
      %r = llvm.load %p : !llvm.ptr -> i8
      llvm.return %r : i8
    }}"""
    offsets = re.findall(
        r"getelementptr .*\[(\d+)\].*, i8$", mlir_opt(program, "sroa", mlir=22).checked().stdout, re.M
    )
    assert sroa.upstream_gep_offset(lay_out(type_, TARGETS["x86-64"]), path) == sum(map(int, offsets))


@given(st.lists(st.sampled_from([1, 2, 4, 8]), min_size=1, max_size=5), st.integers(0, 9))
def test_upstreams_rounding_is_right_in_a_struct_that_starts_aligned(byte_widths, multiple):
    struct = struct_of(byte_widths)
    start = multiple * struct.alignment
    assert sroa.upstream_field_start(start, struct.children, packed=False) == start + struct.offsets[-1]


def test_the_reviewers_question_matters():
    pair = struct_of([4, 4])
    assert (sroa.can_split(pair, [0, 2], 4), sroa.can_split_as_reviewed(pair, [0, 2], 4)) == (False, True)
    assert not sroa.can_split_as_reviewed(pair, [2], 4)


def test_leaf_sees_padding_at_every_depth():
    nested = layout("!llvm.struct<(struct<()>, struct<(i8, i16)>, array<2 x i24>)>")
    paths = [
        found[0] if isinstance(found, tuple) else str(found)
        for found in (sroa.leaf(nested, n) for n in range(9))
    ]
    assert paths == [(1, 0), "padding", (1, 1), (1, 1), (2, 0), (2, 0), (2, 0), "padding", (2, 1)]


def test_array_indices_may_leave_the_array():
    assert sroa.gep_offset(layout("!llvm.array<4 x i24>"), [-1, 5]) == 4


@pytest.mark.parametrize(
    ("indices", "cause"), [([], "at least one"), ([0, 2], "no field 2"), ([0, 0, 0], "too many")]
)
def test_bad_geps_name_their_cause(indices, cause):
    with pytest.raises(InputError, match=cause):
        sroa.gep_offset(struct_of([4, 4]), indices)
