"""A rewrite that relies on what BEFORE promises is not refuted. Without the promise, it is."""

import pytest

from tests.verifier.pairs import CONSTANTS, check, edited, function, kernel, llvm_function

pytestmark = pytest.mark.needs("mlir-opt")


def test_a_subview_fits_its_source():
    def window(size):
        body = f"""{CONSTANTS}%s = memref.subview %m[%start] [{size}] [1] : memref<4xi32> to !part
        %r = memref.load %s[%c0] : !part
        return %r : i32"""
        text = function("(%m: memref<4xi32>, %start: index) -> i32", body)
        return check(text.replace("!part", "memref<?xi32, strided<[1], offset: ?>>"), "[%start] [", "[%c0] [")

    assert window("%c4").verdict == "unknown"  # a whole window can only start at 0
    assert window("%c3").verdict == "refuted"
    assert window("%c7").verdict == "refuted"  # it never fits, as in MLIR's own tests


def test_a_cast_does_not_excuse_a_subview_of_nothing():
    body = f"""{CONSTANTS}%s = memref.subview %m[0] [1] [1] : memref<?xi32> to !one
    %t = memref.reinterpret_cast %s to offset: [0], sizes: [1], strides: [1] : !one to !one
    memref.store %x, %t[%c0] : !one
    return"""
    text = function("(%m: memref<?xi32>, %x: i32)", body).replace("!one", "memref<1xi32, strided<[1]>>")
    assert check(text, "%x, %t", "%x, %s").verdict == "unknown"


def test_no_size_is_negative():
    body = f"""{CONSTANTS}%s = memref.reinterpret_cast %m to offset: [0], sizes: [%n], strides: [1]
      : memref<?xi32> to memref<?xi32>
    %d = memref.dim %s, %c0 : memref<?xi32>
    %r = arith.cmpi sge, %d, %c0 : index
    return %r : i1"""
    text = function("(%m: memref<?xi32>, %n: index) -> i1", body)
    assert check(text, "sge", "uge").verdict == "unknown"
    assert check(edited(text, "sge, %d", "sge, %n", "[%n]", "[%c1]"), "sge", "uge").verdict == "refuted"


@pytest.mark.parametrize(("limit", "verdict"), [(2**32, "bounded"), (2**20, "refuted")])
def test_a_block_id_has_32_bits(limit, verdict):
    body = f"""%limit = arith.constant {limit} : index
    %small = arith.cmpi ult, %bx, %limit : index
    memref.store %small, %m[%bx] : memref<?xi1>"""
    text = kernel("%m: memref<?xi1>, %n: index", body, threads="%c1", blocks="%n")
    assert check(text, "ult, %bx", "ult, %c0").verdict == verdict


@pytest.mark.parametrize(
    ("promise", "read"),
    [
        ("gpu.known_block_size", "%i = gpu.block_dim x"),
        ("gpu.known_grid_size", "%i = gpu.grid_dim x"),
        ("gpu.known_block_size", "%t = gpu.thread_id x\n%i = arith.remui %t, %c8 : index"),
    ],
)
def test_a_kernel_has_its_known_sizes(promise, read):
    body = f"{CONSTANTS}{read}\nmemref.store %x, %m[%i] : memref<?xi32>\nreturn"
    arguments = "(%m: memref<?xi32>, %x: i32)"
    promised = function(f"{arguments} attributes {{{promise} = array<i32: 8, 1, 1>}}", body)
    folded = "%m[%i]", "%m[%t]" if "%t" in read else "%m[%c8]"
    assert check(promised, *folded).verdict == "proved"
    assert check(function(arguments, body), *folded).verdict == "refuted"
    assert check(promised, "8, 1, 1", "4, 1, 1").verdict == "unknown"
    assert check(promised, promise, "my.note").verdict == "unknown"


def test_a_kernel_has_at_most_its_largest_block():
    body = """%t = nvvm.read.ptx.sreg.tid.x : i32
    %last = llvm.mlir.constant(7 : i32) : i32
    %i = llvm.and %t, %last : i32
    %z = llvm.icmp "eq" %t, %i : i32
    llvm.return"""
    assumed = "llvm.return", "llvm.intr.assume %z : i1\nllvm.return"
    assert check(llvm_function("()", body), *assumed).verdict == "refuted"
    capped = llvm_function("() attributes {nvvm.kernel, nvvm.maxntid = array<i32: 8>}", body)
    assert check(capped, *assumed).verdict == "bounded"


def test_assertions_hold():
    assertion = 'cf.assert %positive, "negative"\n'
    body = f"""{CONSTANTS}%positive = arith.cmpi sge, %x, %c0 : index
    {assertion}%r = arith.divsi %x, %c2 : index
    return %r : index"""
    text = function("(%x: index) -> index", body)
    assert check(text, "divsi", "divui").verdict == "unknown"
    assert check(edited(text, assertion, ""), "divsi", "divui").verdict == "refuted"
    assert check(text, "divsi", "remsi").verdict == "refuted"


def test_a_result_is_in_its_range():
    body = "%r = llvm.add %x, %one : i32\nllvm.return %r : i32"
    ranged = llvm_function("(%x: i32) -> (i32 {llvm.range = #llvm.constant_range<i32, 1, 2>})", body)
    assert check(ranged, "return %r", "return %one").verdict == "unknown"
    assert check(llvm_function("(%x: i32) -> i32", body), "return %r", "return %one").verdict == "refuted"


@pytest.mark.parametrize("promise", ["", "attributes {gpu.known_block_size = array<i32: 8, 1, 1>}"])
def test_every_thread_of_a_device_function_is_defined(promise):
    body = f"""{CONSTANTS}%t = gpu.thread_id x
    %n = gpu.block_dim x
    %past = arith.subi %n, %t : index
    %mirror = arith.subi %past, %c1 : index
    memref.store %x, %m[%t] : memref<?xi32>
    return"""
    text = function(f"(%m: memref<?xi32>, %x: i32) {promise}", body)
    assert check(text, "[%t]", "[%mirror]").verdict == "unknown"  # the threads only trade places
    assert check(text, "[%t]", "[%past]").verdict == "refuted"


def test_other_threads_may_show_that_a_buffer_is_larger():
    body = """%t = nvvm.read.ptx.sreg.tid.x : i32
    %other = llvm.xor %t, %one : i32
    %q = llvm.getelementptr %p[%t] : (!llvm.ptr, i32) -> !llvm.ptr, i32
    llvm.store %one, %q : i32, !llvm.ptr
    llvm.return"""
    text = llvm_function("(%p: !llvm.ptr) attributes {nvvm.kernel, nvvm.reqntid = array<i32: 2>}", body)
    assert check(text, "[%t]", "[%other]").verdict == "bounded"
