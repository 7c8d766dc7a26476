"""Right rewrites are never refuted, and wrong ones never proved."""

import pytest

from gpumemlab.verifier import verify
from gpumemlab.verifier.semantics.assumptions import Assumption
from tests.verifier.pairs import CONSTANTS, edited, function, kernel, llvm_function

pytestmark = pytest.mark.needs("mlir-opt")
PAIRS = {}


def pair(name, verdict, before, *edits):
    PAIRS[name] = verdict, before, edited(before, *edits)


def integers(name, verdict, before, after, type_="i32"):
    constants = "".join(f"%k{n} = arith.constant {n} : T\n" for n in (0, 1, 2, 4, 100))
    text = function("(%x: T, %y: T) -> T", f"{constants}BODY\nreturn %r : T")
    PAIRS[name] = verdict, *(text.replace("BODY", body).replace("T", type_) for body in (before, after))


# Integers, poison and undefined behaviour
integers("double", "proved", "%r = arith.muli %x, %k2 : T", "%r = arith.shli %x, %k1 : T")
integers("halve", "refuted", "%r = arith.divsi %x, %k2 : T", "%r = arith.shrsi %x, %k1 : T")
integers("floor", "proved", "%r = arith.floordivsi %x, %k2 : T", "%r = arith.shrsi %x, %k1 : T")
integers("drop nsw", "proved", "%r = arith.addi %x, %y overflow<nsw> : T", "%r = arith.addi %y, %x : T")
integers("add nsw", "refuted", "%r = arith.addi %x, %y : T", "%r = arith.addi %x, %y overflow<nsw> : T")
THERE_AND_BACK = "%d = arith.muli %x, %k2 FLAG : T\n%r = arith.divsi %d, %k2 : T"
IDENTITY = "%r = arith.addi %x, %k0 : T"
integers("wraps", "refuted", THERE_AND_BACK.replace("FLAG", ""), IDENTITY)
integers("index wraps", "refuted", THERE_AND_BACK.replace("FLAG", ""), IDENTITY, "index")
integers("cannot wrap", "proved", THERE_AND_BACK.replace("FLAG", "overflow<nsw>"), IDENTITY)
integers("new division", "refuted", IDENTITY, f"%d = arith.divui %x, %y : T\n{IDENTITY}")
integers("divisor is not zero", "proved", "%r = arith.divui %x, %x : T", "%r = arith.addi %k0, %k1 : T", "i8")
integers("never defined", "unknown", "%r = arith.divui %x, %k0 : T", IDENTITY)
integers(
    "one value in four billion",
    "refuted",
    IDENTITY,
    """%m = arith.constant 123456789 : T
    %e = arith.cmpi eq, %x, %m : T
    %r = arith.select %e, %k0, %x : T""",
)
integers(
    "affine division",
    "proved",
    "%r = affine.apply affine_map<(d0) -> (d0 mod 3)>(%x)",
    """%q = affine.apply affine_map<(d0) -> (d0 floordiv 3)>(%x)
    %r = affine.apply affine_map<(d0, d1) -> (d0 - d1 * 3)>(%x, %q)""",
    "index",
)
integers(
    "affine mod is not remsi",
    "refuted",
    "%r = affine.apply affine_map<(d0) -> (d0 mod 4)>(%x)",
    "%r = arith.remsi %x, %k4 : T",
    "index",
)

integers(
    "add nsw to an index",
    "refuted",
    "%r = arith.muli %x, %y : T",
    "%r = arith.muli %x, %y overflow<nsw> : T",
    "index",
)

# Floats and calls
TOO_LARGE = "%big = arith.constant 1.0e30 : f32\n%r = arith.fptosi %big : f32 to i32\nreturn %r : i32"
pair(
    "an unknown op may give poison",
    "unknown",
    function("() -> i32", TOO_LARGE),
    "arith.fptosi %big : f32 to",
    "ub.poison :",
)
FLOATS = function("(%x: f32, %y: f32) -> f32", "%r = arith.addf %x, %y : f32\nreturn %r : f32")
pair("floats commute", "proved", FLOATS, "%x, %y :", "%y, %x :")
pair("another float op", "refuted", FLOATS, "addf", "subf")
pair(
    "right, by the laws of floats",
    "unknown",
    FLOATS,
    "%r = arith.addf %x, %y",
    "%n = arith.negf %y : f32\n%r = arith.subf %x, %n",
)
pair("new fast-math", "unknown", FLOATS, "%y : f32\n", "%y fastmath<fast> : f32\n")
CALLS = "func.func private @g(i32, memref<i32>) -> i32\n" + function(
    "(%x: i32, %y: i32, %m: memref<i32>) -> i32",
    """memref.store %x, %m[] : memref<i32>
    %s = arith.addi %x, %y : i32
    %r = call @g(%s, %m) : (i32, memref<i32>) -> i32
    %l = memref.load %m[] : memref<i32>
    return %l : i32""",
)
pair("same call", "proved", CALLS, "%x, %y :", "%y, %x :")
pair("other argument", "unknown", CALLS, "@g(%s", "@g(%x")
pair("store forwarded over a call", "unknown", CALLS, "return %l", "return %x")
pair("store before a call dropped", "unknown", CALLS, "memref.store %x, %m[] : memref<i32>", "")
EXITS = "func.func private @check(i32)\n" + function(
    "(%x: i32, %y: i32) -> i32",
    "call @check(%y) : (i32) -> ()\n%r = arith.divui %x, %y : i32\nreturn %r : i32",
)
pair(
    "division hoisted over a call",
    "unknown",
    EXITS,
    "call @check",
    "%e = arith.divui %x, %y : i32\ncall @check",
)

# Memory outside a launch
TWO = function(
    "(%a: memref<?xi32>, %b: memref<?xi32>, %i: index, %x: i32, %y: i32) -> i32",
    f"""{CONSTANTS}memref.store %x, %a[%c0] : memref<?xi32>
    memref.store %y, %b[%c0] : memref<?xi32>
    %r = memref.load %a[%c0] : memref<?xi32>
    return %r : i32""",
)
pair("arguments may alias", "refuted", TWO, "return %r", "return %x")
pair("the last store is seen", "proved", edited(TWO, "load %a", "load %b"), "return %r", "return %y")
pair("dropped store", "refuted", TWO, "memref.store %y, %b[%c0] : memref<?xi32>", "")
pair("extra load", "refuted", TWO, "return", "%d = memref.load %a[%i] : memref<?xi32>\nreturn")
pair(
    "index cut to 32 bits",
    "refuted",
    edited(TWO, "%b[%c0]", "%b[%i]"),
    "memref.store %y, %b[%i]",
    """%t = arith.index_cast %i : index to i32
    %w = arith.index_cast %t : i32 to index
    memref.store %y, %b[%w]""",
)
pair("index taken for zero", "refuted", edited(TWO, "%b[%c0]", "%b[%i]"), "%b[%i]", "%b[%c0]")
MIXED = function(
    "(%a: memref<i32>, %b: memref<i8>, %x: i32, %y: i8)",
    "memref.store %x, %a[] : memref<i32>\nmemref.store %y, %b[] : memref<i8>\nreturn",
)
pair(
    "element types may alias",
    "refuted",
    MIXED,
    "memref.store %x, %a[] : memref<i32>",
    "",
    "return",
    "memref.store %x, %a[] : memref<i32>\nreturn",
)
STRIDED = "memref<?x?xf32, strided<[?, ?], offset: ?>>"
VIEW = function(
    f"(%m: {STRIDED}, %i: index, %j: index) -> f32",
    f"%r = memref.load %m[%i, %j] : {STRIDED}\nreturn %r : f32",
)
FLAT = f"""%b, %o, %n:2, %s:2 = memref.extract_strided_metadata %m : {STRIDED} -> memref<f32>, index, index, index, index, index
    %at = affine.apply affine_map<()[a, b, c, d, e] -> (a + b * c + d * e)>()[%o, %i, %s#0, %j, %s#1]
    %p = memref.reinterpret_cast %b to offset: [%at], sizes: [], strides: [] : memref<f32> to memref<f32, strided<[], offset: ?>>
    %r = memref.load %p[] : memref<f32, strided<[], offset: ?>>"""  # noqa: E501
LOAD = f"%r = memref.load %m[%i, %j] : {STRIDED}"
pair("linearised", "proved", VIEW, LOAD, FLAT)
pair("offset lost", "refuted", VIEW, LOAD, FLAT, "(a + ", "(")
pair("inner stride taken for one", "refuted", VIEW, LOAD, FLAT, "d * e", "d")
pair("size taken for stride", "refuted", VIEW, LOAD, FLAT, "%i, %s#0", "%i, %n#1")
pair(
    "index cut to 8 bits",
    "refuted",
    VIEW,
    "%r = memref.load %m[%i",
    """%t = arith.index_cast %i : index to i8
    %w = arith.index_castui %t : i8 to index
    %r = memref.load %m[%w""",
)
pair(
    "always out of bounds",
    "unknown",
    function(
        "(%m: memref<4xi32>, %x: i32, %y: i32)",
        f"{CONSTANTS}memref.store %x, %m[%c7] : memref<4xi32>\nreturn",
    ),
    "store %x",
    "store %y",
)
HEAP = function(
    "(%x: i32) -> i32",
    """%m = memref.alloc() : memref<i32>
    memref.store %x, %m[] : memref<i32>
    %r = memref.load %m[] : memref<i32>
    memref.dealloc %m : memref<i32>
    return %r : i32""",
)
pair("allocation forwarded", "proved", HEAP, "return %r", "return %x")
pair("use after free", "refuted", HEAP, "return %r", "%l = memref.load %m[] : memref<i32>\nreturn %l")
RETURNED = function(
    "(%x: i32, %y: i32) -> memref<i32>",
    "%m = memref.alloc() : memref<i32>\nmemref.store %x, %m[] : memref<i32>\nreturn %m : memref<i32>",
)
pair("returned allocation", "refuted", RETURNED, "store %x", "store %y")

# Control flow
SUM = function(
    "(%m: memref<?xi32>, %n: index) -> i32",
    f"""{CONSTANTS}%z = arith.constant 0 : i32
    %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %z) -> i32 {{
      %x = memref.load %m[%i] : memref<?xi32>
      %t = arith.addi %s, %x : i32
      scf.yield %t : i32
    }}
    return %r : i32""",
)
pair("loop body", "proved", SUM, "%s, %x", "%x, %s")
pair("loop start", "refuted", SUM, "= %c0 to", "= %c1 to")
pair("loop step", "refuted", SUM, "step %c1", "step %c2")
pair(
    "wrong only in iteration 1024",
    "refuted",
    SUM,
    "scf.yield %t",
    "%e = arith.cmpi eq, %i, %c1024 : index\n%u = arith.select %e, %s, %t : i32\nscf.yield %u",
)
pair(
    "loop reversed",
    "bounded",
    SUM,
    "%x = memref.load %m[%i]",
    "%k = affine.apply affine_map<(d0)[s0] -> (s0 - d0 - 1)>(%i)[%n]\n%x = memref.load %m[%k]",
)
pair(
    "loop always overruns", "unknown", SUM.replace("?x", "4x").replace("to %n", "to %c8"), "%s, %x", "%x, %s"
)
COUNTER = function(
    "(%n: index, %x: i32) -> i32",
    f"""{CONSTANTS}%m = memref.alloca() : memref<i32>
    memref.store %x, %m[] : memref<i32>
    scf.for %i = %c0 to %n step %c1 {{
      %v = memref.load %m[] : memref<i32>
      %w = arith.addi %v, %x : i32
      memref.store %w, %m[] : memref<i32>
    }}
    %r = memref.load %m[] : memref<i32>
    return %r : i32""",
)
pair("local memory across a loop", "proved", COUNTER, "%v, %x", "%x, %v")
pair("loop's stores forgotten", "refuted", COUNTER, "return %r", "return %x")
pair("first iteration taken for all", "refuted", COUNTER, "addi %v", "addi %x")
BRANCHES = function(
    "(%c: i1, %x: i32, %y: i32) -> i32",
    "cf.cond_br %c, ^a, ^b(%y : i32)\n^a:\ncf.br ^b(%x : i32)\n^b(%r: i32):\nreturn %r : i32",
)
pair("branches as select", "proved", BRANCHES, "return %r", "%s = arith.select %c, %x, %y : i32\nreturn %s")
pair("branches swapped", "refuted", BRANCHES, "^a, ^b(%y : i32)", "^b(%y : i32), ^a")
CYCLE = function(
    "(%n: i32) -> i32",
    """%k0 = arith.constant 0 : i32
    %k1 = arith.constant 1 : i32
    cf.br ^head(%k0 : i32)
    ^head(%i: i32):
    %next = arith.addi %i, %k1 : i32
    %more = arith.cmpi slt, %next, %n : i32
    cf.cond_br %more, ^head(%next : i32), ^end
    ^end:
    return %i : i32""",
)
pair("cycle", "proved", CYCLE, "%i, %k1", "%k1, %i")
TANGLE = function(
    "(%x: i1, %y: i1)",
    """cf.cond_br %x, ^a, ^b
    ^a: cf.cond_br %x, ^b, ^out
    ^b: cf.cond_br %y, ^a, ^out
    ^out: return""",
)
pair("a cycle with two ways in", "unknown", TANGLE, "^out: return", "^out: cf.br ^end\n^end: return")
pair("cycle that runs differently", "refuted", CYCLE, "return %i", "return %next")
WHILE = function(
    "(%n: i32) -> i32",
    """%k1 = arith.constant 1 : i32
    %r = scf.while (%i = %k1) : (i32) -> i32 {
      %more = arith.cmpi slt, %i, %n : i32
      scf.condition(%more) %i : i32
    } do {
    ^bb0(%j: i32):
      %next = arith.addi %j, %k1 : i32
      scf.yield %next : i32
    }
    return %r : i32""",
)
pair("while", "proved", WHILE, "%j, %k1", "%k1, %j")
pair("while runs once more", "refuted", WHILE, "slt", "sle")

# Launches
COPY = kernel(
    "%a: memref<?xi32>, %b: memref<?xi32>",
    "%v = memref.load %a[%tx] : memref<?xi32>\nmemref.store %v, %b[%tx] : memref<?xi32>",
)
MIRROR = "%k = arith.subi %c7, %tx : index\n%v ="
pair(
    "thread id op",
    "proved",
    COPY,
    "%v = memref.load %a[%tx]",
    "%t = gpu.thread_id x\n%v = memref.load %a[%t]",
)
pair("threads permuted", "bounded", COPY, "%v =", MIRROR, "%a[%tx]", "%a[%k]", "%b[%tx]", "%b[%k]")
pair("one side mirrored", "refuted", COPY, "%v =", MIRROR, "%a[%tx]", "%a[%k]")
pair("fewer threads", "refuted", COPY, "%sx = %c8", "%sx = %c7")
pair("launch always overruns", "unknown", COPY.replace("?x", "4x"), "%v =", MIRROR)
REREAD = kernel(
    "%a: memref<?xi32>, %b: memref<?xi32>, %x: i32",
    """memref.store %x, %a[%tx] : memref<?xi32>
    %v = memref.load %a[%tx] : memref<?xi32>
    memref.store %v, %b[%tx] : memref<?xi32>""",
)
pair("another thread may write in between", "unknown", REREAD, "store %v", "store %x")
RACE = kernel("%a: memref<index>", "memref.store %tx, %a[] : memref<index>")
pair("one outcome of a race", "unknown", RACE, "store %tx", "store %c3")
SPOILED = kernel(
    "%a: memref<i32>, %x: i32",
    """%u = memref.alloca() : memref<i32>
    %v = memref.load %u[] : memref<i32>
    %last = arith.cmpi eq, %tx, %c7 : index
    %w = arith.select %last, %v, %x : i32
    memref.store %w, %a[] : memref<i32>""",
)
pair("a race that poison may win", "unknown", SPOILED, "store %w", "store %v")
SHARED = "memref<8xi32, #gpu.address_space<workgroup>>"
REVERSE = kernel(
    "%a: memref<8xi32>, %b: memref<8xi32>",
    f"""%v = memref.load %a[%tx] : memref<8xi32>
    memref.store %v, %tile[%tx] : {SHARED}
    gpu.barrier
    %k = arith.subi %c7, %tx : index
    %w = memref.load %tile[%k] : {SHARED}
    memref.store %w, %b[%tx] : memref<8xi32>""",
    attributions=f"workgroup(%tile: {SHARED})",
)
pair("workgroup memory", "proved", REVERSE, "arith.subi", "index.sub", "%tx : index", "%tx")
pair("dropped barrier", "refuted", REVERSE, "gpu.barrier", "")
pair("extra barrier", "unknown", REVERSE, "gpu.barrier", "gpu.barrier\ngpu.barrier")
pair("wrong neighbour", "refuted", REVERSE, "%tile[%k]", "%tile[%tx]")
pair(
    "workgroup memory made private",
    "refuted",
    REVERSE,
    "workgroup(",
    "private(",
    *["<workgroup>", "<private>"] * 3,
)
ATOMIC = kernel(
    "%a: memref<i32>, %x: i32", "%o = memref.atomic_rmw addi %x, %a[] : (i32, memref<i32>) -> i32"
)
pair("same atomic", "proved", ATOMIC, "%o =", "%u = arith.addi %x, %x : i32\n%o =")
pair("another atomic", "refuted", ATOMIC, "atomic_rmw addi", "atomic_rmw muli")
pair(
    "atomic made plain",
    "refuted",
    ATOMIC,
    "%o = memref.atomic_rmw addi %x, %a[] : (i32, memref<i32>) -> i32",
    "%o = memref.load %a[] : memref<i32>\n%s = arith.addi %o, %x : i32\nmemref.store %s, %a[] : memref<i32>",
)
LARGE = kernel(
    "%a: memref<?x?xi32>, %b: memref<?x?xi32>",
    "%v = memref.load %a[%bx, %tx] : memref<?x?xi32>\nmemref.store %v, %b[%bx, %tx] : memref<?x?xi32>",
    threads="%c1024",
    blocks="%c1024",
)
pair(
    "a million threads, one out of bounds",
    "refuted",
    LARGE,
    "%v = memref.load %a[%bx, %tx]",
    "%k = arith.addi %tx, %c1 : index\n%v = memref.load %a[%bx, %k]",
)
pair("a million threads, transposed", "refuted", LARGE, "%a[%bx, %tx]", "%a[%tx, %bx]")
pair(
    "a million threads, permuted",
    "unknown",
    LARGE.replace("?x", "1024x"),
    "%a[%bx, %tx]",
    "%a[%tx, %bx]",
    "%b[%bx, %tx]",
    "%b[%tx, %bx]",
)
GATHER = kernel(
    "%at: memref<8xindex>, %a: memref<?xf32>, %b: memref<8xf32>",
    """%k = memref.load %at[%tx] : memref<8xindex>
    %v = memref.load %a[%k] : memref<?xf32>
    %w = arith.mulf %v, %v : f32
    memref.store %w, %b[%tx] : memref<8xf32>""",
)
pair("gather", "refuted", GATHER, "%a[%k]", "%a[%c0]")

# The LLVM dialect
PAIR = "!llvm.struct<(i8, i32)>"
FIELDS = llvm_function(
    "(%x: i8, %y: i32, %out: !llvm.ptr) -> i8",
    f"""%s = llvm.alloca %one x {PAIR} : (i32) -> !llvm.ptr
    llvm.store %x, %s : i8, !llvm.ptr
    %p = llvm.getelementptr %s[0, 1] : (!llvm.ptr) -> !llvm.ptr, {PAIR}
    llvm.store %y, %p : i32, !llvm.ptr
    %w = llvm.load %s : !llvm.ptr -> i32
    %r = llvm.trunc %w : i32 to i8
    llvm.return %r : i8""",
)
pair("defined byte beside padding", "proved", FIELDS, "return %r", "return %x")
pair(
    "padding is no excuse",
    "refuted",
    FIELDS,
    "llvm.return %r",
    "%t = llvm.trunc %y : i32 to i8\nllvm.return %t",
)
UNSET = edited(FIELDS, "llvm.store %x, %s : i8, !llvm.ptr", "")
pair("undefined becomes defined", "proved", UNSET, "return %r", "return %x")
pair("defined becomes undefined", "refuted", FIELDS, "llvm.store %x, %s : i8, !llvm.ptr", "")
pair(
    "undefined becomes poison",
    "refuted",
    UNSET,
    "llvm.return %r",
    "%t = llvm.mlir.poison : i8\nllvm.return %t",
)
pair("allocation too small", "refuted", FIELDS, f"x {PAIR}", "x i32")
ESCAPES = "llvm.func @g(!llvm.ptr)\n" + edited(FIELDS, "%w =", "llvm.call @g(%s) : (!llvm.ptr) -> ()\n%w =")
pair(
    "escaping allocation",
    "proved",
    ESCAPES,
    f"[0, 1] : (!llvm.ptr) -> !llvm.ptr, {PAIR}",
    "[4] : (!llvm.ptr) -> !llvm.ptr, i8",
)
pair("the callee reads it", "unknown", ESCAPES, "llvm.store %y, %p : i32, !llvm.ptr", "")
pair("the callee writes it", "unknown", ESCAPES, "return %r", "return %x")
LEAKS = "llvm.func @g()\n" + edited(
    FIELDS, "%w =", "llvm.store %s, %out : !llvm.ptr, !llvm.ptr\nllvm.call @g() : () -> ()\n%w ="
)
pair("it escapes through memory", "unknown", LEAKS, "return %r", "return %x")
POINTERS = llvm_function(
    "(%p: !llvm.ptr, %q: !llvm.ptr, %x: i32) -> i32",
    """%n = llvm.mlir.constant(8 : i32) : i32
    "llvm.intr.memmove"(%p, %q, %n) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i32) -> ()
    %r = llvm.load %p {alignment = 1 : i64} : !llvm.ptr -> i32
    llvm.return %r : i32""",
)
pair("memmove as memcpy", "refuted", POINTERS, "memmove", "memcpy")
pair("memcpy as memmove", "proved", edited(POINTERS, "memmove", "memcpy"), "memcpy", "memmove")
pair("shorter copy", "refuted", POINTERS, "(8 :", "(7 :")
pair("longer copy", "refuted", POINTERS, "(8 :", "(9 :")
pair("alignment raised", "refuted", POINTERS, "alignment = 1", "alignment = 16")
pair("alignment left to the type", "refuted", POINTERS, " {alignment = 1 : i64}", "")
RAISED = "alignment = 1", "alignment = 16"
COPY_STATES = "<{isVolatile", "<{arg_attrs = [{llvm.align = 16 : i64}, {}, {}], isVolatile"
ARGUMENT_STATES = "%p: !llvm.ptr", "%p: !llvm.ptr {llvm.align = 16 : i64}"
for who, states in {"a copy": COPY_STATES, "the argument": ARGUMENT_STATES}.items():
    pair(f"alignment that {who} states", "proved", edited(POINTERS, *states), *RAISED)
    pair(f"more than {who} states", "refuted", edited(POINTERS, *states), "alignment = 1", "alignment = 32")
pair(
    "alignment of the other pointer", "refuted", edited(POINTERS, *COPY_STATES, "load %p", "load %q"), *RAISED
)
pair("a copy gains an alignment", "refuted", POINTERS, *COPY_STATES)
pair("callers may align it", "unknown", edited(POINTERS, "func @f", "func internal @f"), *RAISED)
pair(
    "a callee may vouch for it",
    "unknown",
    "llvm.func @g(!llvm.ptr)\n" + edited(POINTERS, "%n =", "llvm.call @g(%p) : (!llvm.ptr) -> ()\n%n ="),
    *RAISED,
)
pair(
    "a copy by value is aligned",
    "unknown",
    edited(POINTERS, "%p: !llvm.ptr", "%p: !llvm.ptr {llvm.byval = i128}"),
    *RAISED,
)
pair("alignment lowered", "proved", edited(POINTERS, "alignment = 1", "alignment = 16"), "= 16", "= 2")
pair("volatile dropped", "unknown", edited(POINTERS, "llvm.load", "llvm.load volatile"), "volatile %p", "%p")
pair("load made invariant", "unknown", POINTERS, "%p {align", "%p invariant {align")
pair("argument made noalias", "unknown", POINTERS, "%p: !llvm.ptr", "%p: !llvm.ptr {llvm.noalias}")
NO_ALIAS = llvm_function(
    "(%p: !llvm.ptr {llvm.noalias}, %q: !llvm.ptr, %x: i32) -> i32",
    """llvm.store %x, %p : i32, !llvm.ptr
    llvm.store %one, %q : i32, !llvm.ptr
    %r = llvm.load %p : !llvm.ptr -> i32
    llvm.return %r : i32""",
)
pair("right, given noalias", "proved", NO_ALIAS, "return %r", "return %x")
pair("wrong without it", "refuted", edited(NO_ALIAS, " {llvm.noalias}", ""), "return %r", "return %x")
STORES = "llvm.store %x, %p : i32, !llvm.ptr", "llvm.store %x, %q : i32, !llvm.ptr"
BOTH = llvm_function("(%p: !llvm.ptr, %q: !llvm.ptr, %x: i32)", "\n".join([*STORES, "llvm.return"]))
pair("right, given that both are aligned", "unknown", BOTH, "\n".join(STORES), "\n".join(STORES[::-1]))
AHEAD = (
    "%a = llvm.getelementptr %p[1] : (!llvm.ptr) -> !llvm.ptr, i32\n%l = llvm.load %a : !llvm.ptr -> i32\n"
)
pair("reads ahead", "refuted", BOTH, "llvm.return", AHEAD + "llvm.return")
PROMISED = edited(BOTH, "%p: !llvm.ptr", "%p: !llvm.ptr {llvm.dereferenceable = 8}")
pair("right, given dereferenceable", "unknown", PROMISED, "llvm.return", AHEAD + "llvm.return")
STEP = llvm_function(
    "(%p: !llvm.ptr, %i: i64) -> !llvm.ptr",
    """%r = llvm.getelementptr inbounds %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i32
    llvm.return %r : !llvm.ptr""",
)
pair("inbounds dropped", "proved", STEP, "inbounds ", "")
pair("inbounds added", "refuted", edited(STEP, "inbounds ", ""), "ptr %p", "ptr inbounds %p")
pair("wrong element size", "refuted", STEP, "!llvm.ptr, i32", "!llvm.ptr, i16")
AGGREGATE = llvm_function(
    "(%s: !llvm.struct<(i32, i32)>) -> i32",
    """%t = llvm.insertvalue %one, %s[0] : !llvm.struct<(i32, i32)>
    %r = llvm.extractvalue %t[1] : !llvm.struct<(i32, i32)>
    llvm.return %r : i32""",
)
pair("untouched field", "proved", AGGREGATE, "%t[1]", "%s[1]")
pair("other field", "refuted", AGGREGATE, "%t[1]", "%s[0]")
LANES = llvm_function(
    "(%x: i32, %y: i32) -> vector<2xi32>",
    """%u = llvm.mlir.poison : vector<2xi32>
    %r = llvm.insertelement %x, %u[%one : i32] : vector<2xi32>
    llvm.return %r : vector<2xi32>""",
)
pair("a poison lane is no excuse", "refuted", LANES, "element %x", "element %y")

# Modules
CALLER = function(
    "(%x: i32) -> i32", "%s = arith.addi %x, %x : i32\n%r = call @g(%s) : (i32) -> i32\nreturn %r : i32"
)
CALLEE = "func.func @g(%x: i32) -> i32 {\n%r = arith.muli %x, %x : i32\nreturn %r : i32\n}\n"
pair("callee changed", "refuted", CALLEE + CALLER, "muli", "subi")
pair("function lost", "unknown", CALLEE + FLOATS, CALLEE, "")
pair(
    "private function removed",
    "proved",
    CALLEE.replace("@g", "private @g") + FLOATS,
    CALLEE.replace("@g", "private @g"),
    "",
)
pair("function gained", "unknown", FLOATS, "func.func", CALLEE + "func.func")
pair("function renamed", "proved", FLOATS, "@f", "@h")
pair("signature changed", "unknown", FLOATS, "%y: f32", "%y: f32, %z: f32")
pair(
    "private function fitted to its call",
    "unknown",
    CALLEE.replace("@g", "private @g") + edited(CALLER, "arith.addi %x, %x", "arith.constant 3"),
    "arith.muli %x, %x",
    "arith.constant 9",
)
GLOBAL = 'memref.global "private" constant @table : memref<i32> = dense<5>\n' + function(
    "() -> i32",
    "%m = memref.get_global @table : memref<i32>\n%r = memref.load %m[] : memref<i32>\nreturn %r : i32",
)
pair("global changed", "unknown", GLOBAL, "dense<5>", "dense<6>")
pair("constant global folded", "proved", GLOBAL, "memref.load %m[] : memref<i32>", "arith.constant 5 : i32")
BLOB = (
    GLOBAL.replace("dense<5>", "dense_resource<blob>")
    + '{-# dialect_resources: {builtin: {blob: "0x0400000005000000"}} #-}'
)
pair("resource changed", "unknown", BLOB, "05000000", "06000000")
TWO_FIELDS = llvm_function(
    "(%p: i1, %x: i32) -> i32",
    """%s = llvm.alloca %one x !llvm.array<2 x i32> : (i32) -> !llvm.ptr
    %t = llvm.getelementptr %s[1] : (!llvm.ptr) -> !llvm.ptr, i32
    llvm.store %one, %t : i32, !llvm.ptr
    llvm.cond_br %p, ^first, ^second
    ^first: llvm.store %x, %s : i32, !llvm.ptr
    llvm.br ^end
    ^second: llvm.store %x, %t : i32, !llvm.ptr
    llvm.br ^end
    ^end: %r = llvm.load %t : !llvm.ptr -> i32
    llvm.return %r : i32""",
)
for verdict, fields in {"proved": ("%s", "%t"), "refuted": ("%t", "%s")}.items():
    pair(
        f"blocks merged over a chosen field, {verdict}",
        verdict,
        TWO_FIELDS,
        "^first, ^second",
        "^first({} : !llvm.ptr), ^first({} : !llvm.ptr)".format(*fields),
        "^first: llvm.store %x, %s",
        "^first(%field: !llvm.ptr): llvm.store %x, %field",
    )


@pytest.mark.parametrize("name", PAIRS)
def test_verdict(name):
    verdict, before, after = PAIRS[name]
    report = verify(before, after)
    assert report.verdict == verdict, report


@pytest.mark.parametrize(("high", "partly_undefined"), [("llvm.mlir.undef", True), ("llvm.mlir.zero", False)])
def test_a_counterexample_says_whether_the_right_result_has_undefined_bits(high, partly_undefined):
    body = f"""%u = {high} : !llvm.array<2 x i32>
    %r = llvm.insertvalue %one, %u[0] : !llvm.array<2 x i32>
    llvm.return %r : !llvm.array<2 x i32>"""
    before = llvm_function("() -> !llvm.array<2 x i32>", body)
    example = verify(before, edited(before, "%u[0]", "%u[1]")).counterexample
    assert example.partly_undefined is partly_undefined


def test_a_proof_says_when_it_reads_undefined_bits_once():
    body = """%u = llvm.mlir.undef : i32
    %y = llvm.add %u, %one : i32
    %r = llvm.sub %y, %y : i32
    llvm.return %r : i32"""
    undefined = llvm_function("() -> i32", body)
    defined = edited(undefined, "%u, %one", "%one, %one")
    commuted = edited(undefined, "%u, %one", "%one, %u")
    assert verify(defined, undefined).verdict == "unknown"
    assert Assumption.READ_ONCE.value in verify(undefined, commuted).functions[0].assumptions
    assert Assumption.READ_ONCE.value not in verify(undefined, defined).functions[0].assumptions
