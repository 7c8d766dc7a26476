"""Where induction fails, every thread and iteration is run on symbolic data."""

import re

import pytest

from gpumemlab.verifier import verify
from tests.verifier.pairs import check, function, kernel

pytestmark = pytest.mark.needs("mlir-opt-22")

TILE, UNROLL = "affine-loop-tile{tile-size=4}", "affine-loop-unroll{unroll-factor=4}"


def transpose(rows, columns, attributes=""):
    source, target = f"memref<{rows}x{columns}xf32>", f"memref<{columns}x{rows}xf32>"
    return function(
        f"(%a: {source} {attributes}, %b: {target})",
        f"""%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %m = memref.dim %a, %c0 : {source}
        %n = memref.dim %a, %c1 : {source}
        affine.for %i = 0 to %m {{ affine.for %j = 0 to %n {{
          %x = affine.load %a[%i, %j] : {source}
          affine.store %x, %b[%j, %i] : {target} }} }}
        return""",
    )


def test_static_shapes_are_proved_in_any_order_of_arguments_that_are_apart():
    assert verify(transpose(6, 5), passes=TILE, no_alias=True).verdict == "proved"
    assert verify(transpose(6, 5, "{llvm.noalias}"), passes=TILE).verdict == "proved"


def test_arguments_that_may_overlap_need_the_same_order():
    assert verify(transpose(6, 5), passes=UNROLL).verdict == "proved"
    report = verify(transpose(6, 5), passes=TILE)
    assert report.verdict == "refuted"
    assert report.counterexample.needs_aliasing


def test_dynamic_shapes_are_bounded_and_cross_the_tile_along_each_axis():
    report = verify(transpose("?", "?"), passes=TILE, no_alias=True)
    assert (report.verdict, report.exit_code) == ("bounded", 3)
    shapes = {
        tuple(map(int, re.match(r"%a is (\d+)x(\d+)", each).groups())) for each in report.functions[0].shapes
    }
    assert {(0, 0), (1, 1), (4, 4), (5, 5)} <= shapes
    assert any(rows > 8 > columns > 1 for rows, columns in shapes)
    assert any(columns > 8 > rows > 1 for rows, columns in shapes)


def test_only_integers_that_steer_are_fixed():
    fill = "affine.for %i = 0 to %n { affine.store %x, %a[%i] : memref<64xi32> }\nreturn"
    report = verify(function("(%a: memref<64xi32>, %n: index, %x: i32)", fill), passes=TILE)
    assert report.verdict == "bounded"
    assert all(re.fullmatch(r"%n = -?\d+", shape) for shape in report.functions[0].shapes)


def test_work_may_be_dealt_to_other_threads():
    body = """%t = arith.muli %bx, %sx : index
    %i = arith.addi %t, %tx : index
    %x = memref.load %a[%i] : memref<8xf32>
    memref.store %x, %b[%i] : memref<8xf32>"""
    arguments = "%a: memref<8xf32>, %b: memref<8xf32>"
    report = verify(kernel(arguments, body), kernel(arguments, body, threads="%c2", blocks="%c4"))
    assert report.verdict == "proved"
    assert "BEFORE's threads do not race" in report.functions[0].assumptions


def test_a_stage_in_shared_memory_may_go():
    tile = "memref<8xf32, #gpu.address_space<workgroup>>"
    staged = f"""%x = memref.load %a[%tx] : memref<8xf32>
    memref.store %x, %s[%tx] : {tile}
    gpu.barrier
    %j = arith.subi %c7, %tx : index
    %y = memref.load %s[%j] : {tile}
    memref.store %y, %b[%tx] : memref<8xf32>"""
    before = kernel("%a: memref<8xf32>, %b: memref<8xf32>", staged, attributions=f"workgroup(%s : {tile})")
    direct = "gpu.barrier", "", f"%s[%j] : {tile}", "%a[%j] : memref<8xf32>"
    assert check(before, *direct, no_alias=True).verdict == "proved"
    assert check(before, "gpu.barrier", "", no_alias=True).verdict == "refuted"


def test_calls_in_an_unrolled_loop_are_compared_in_turn():
    loop = 'affine.for %i = 0 to 6 { "test.use"(%i, %a) : (index, memref<8xf32>) -> () }\nreturn'
    assert verify(function("(%a: memref<8xf32>)", loop), passes=UNROLL).verdict == "proved"


@pytest.mark.thorough
def test_a_vast_shape_is_given_up_and_says_so():
    report = verify(transpose(4096, 4096), passes=TILE, no_alias=True)
    assert report.verdict == "unknown"
    assert "a run of more than 4,000,000 steps" in report.functions[0].reason


LONE_KERNEL = """gpu.module @m {
  gpu.func @k(%a: memref<2x32x6xf32>, %x: f32) kernel ATTRIBUTES {
    %b = gpu.block_id x
    %t = gpu.thread_id x
    affine.for %i = 0 to 6 { memref.store %x, %a[%b, %t, %i] : memref<2x32x6xf32> }
    gpu.return } }"""


def test_a_kernel_with_no_launch_is_proved_only_if_it_states_its_sizes():
    passes = f"gpu.module(gpu.func({UNROLL}))"
    (unstated,) = verify(LONE_KERNEL.replace("ATTRIBUTES", ""), passes=passes).functions
    assert (unstated.verdict, unstated.shapes) == ("bounded", ("2x1x1 blocks of 32x1x1 threads",))
    sizes = "attributes {known_block_size = array<i32: 32, 1, 1>, known_grid_size = array<i32: 2, 1, 1>}"
    assert verify(LONE_KERNEL.replace("ATTRIBUTES", sizes), passes=passes).verdict == "proved"


def test_an_integer_is_fixed_if_two_places_in_one_argument_may_overlap():
    body = """affine.for %i = 0 to 4 {
      %x = affine.load %a[%i, symbol(%m)] : memref<4x4xi32>
      affine.store %x, %a[%i, 0] : memref<4x4xi32> }
    return"""
    report = verify(function("(%a: memref<4x4xi32>, %m: index)", body), passes="affine-parallelize")
    assert report.verdict == "bounded"
    assert {"%m = 0", "%m = 3"} <= set(report.functions[0].shapes)


def test_an_integer_that_decides_a_barrier_is_fixed():
    body = """%on = arith.cmpi sgt, %m, %c1 : index
    BARRIER
    memref.store %m, %a[%tx] : memref<8xindex>"""
    barriers = "scf.if %on { gpu.barrier }", ""
    sides = (kernel("%a: memref<8xindex>, %m: index", body.replace("BARRIER", each)) for each in barriers)
    assert verify(*sides).verdict == "bounded"
