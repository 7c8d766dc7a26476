"""Plain runs, samples of large runs and races find wrong code, and blame no right code."""

import re
from functools import cache

import pytest

from gpumemlab import tools
from gpumemlab.ir import parse_module
from gpumemlab.models.targets import TARGETS
from gpumemlab.verifier import reproducer, verify
from gpumemlab.verifier.refute.plain import try_plain_inputs
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.symbol_table import SymbolTable
from gpumemlab.verifier.smt.clock import Clock
from gpumemlab.verifier.source import Source
from tests.verifier.kernels import KERNELS, pipeline
from tests.verifier.pairs import CONSTANTS, edited, function, kernel
from tests.verifier.test_cases import CASES, check

pytestmark = pytest.mark.needs("mlir-opt-22")
MARKER = "\n// -----\n"
PAIRS = {}


def pair(name, kind, before, *edits):
    """`kind` is that of the counterexample, or None if the plain runs must find nothing."""
    PAIRS[name] = kind, before, edited(before, *edits)


def generic(texts):
    arguments = ["--split-input-file", "--mlir-print-op-generic", "--mlir-print-local-scope"]
    printed = tools.run("mlir-opt", arguments, MARKER.join(texts), version=22).checked().stdout
    return [*map(parse_module, printed.split(MARKER))]


def first_function(module, **options):
    symbols = SymbolTable(module)
    entry = next(each for each in symbols.entries.values() if each.has_body)
    return Program(entry, symbols, TARGETS["nvptx64"], 22, **options)


@cache
def modules():
    parsed = iter(generic(side for _, *sides in PAIRS.values() for side in sides))
    return {name: (next(parsed), next(parsed)) for name in PAIRS}


def plainly(name, **options):
    sides = (first_function(module, **options) for module in modules()[name])
    return try_plain_inputs(*sides, Source(), Clock(600), None)


@cache
def lowered(name, version=22, steps=None):
    path = KERNELS / f"{name}.mlir"
    passes = f"--pass-pipeline=builtin.module({','.join(pipeline(path)[:steps])})"
    return tools.run("mlir-opt", [passes], path.read_text(), version=version).checked().stdout


# Large runs
BIG = "memref<1024x1024xi32>"
COPY = f"%v = memref.load %a[%bx, %tx] : {BIG}\nmemref.store %v, %b[%bx, %tx] : {BIG}"
LAUNCH = kernel(f"%a: {BIG}, %b: {BIG}", COPY, "%c1024", "%c1024")
PARALLEL = function(
    f"(%a: {BIG}, %b: {BIG})",
    f"""{CONSTANTS}scf.parallel (%bx, %tx) = (%c0, %c0) to (%c1024, %c1024) step (%c1, %c1) {{
    {COPY}
    }}
    return""",
)
NEST = function(
    f"(%a: {BIG}, %b: {BIG})",
    f"""{CONSTANTS}scf.for %bx = %c0 to %c1024 step %c1 {{ scf.for %tx = %c0 to %c1024 step %c1 {{
    {COPY}
    }} }}
    return""",
)
pair("ids swapped in one access", "address", LAUNCH, "%a[%bx, %tx]", "%a[%tx, %bx]")
pair("ids swapped in both", None, LAUNCH, "%a[%bx, %tx]", "%a[%tx, %bx]", "%b[%bx, %tx]", "%b[%tx, %bx]")
pair("indices swapped in a loop nest", "memory", NEST, "%a[%bx, %tx]", "%a[%tx, %bx]")
pair("a parallel loop stops short", "memory", PARALLEL, "(%c1024, %c1024)", "(%c1024, %c8)")
PAIRS["mapped to threads"] = None, PARALLEL, PAIRS["ids swapped in both"][2]
PAIRS["mapped to threads wrongly"] = "memory", PARALLEL, PAIRS["ids swapped in one access"][2]
FAR_OFF = (
    "%far = arith.constant 700 : index\n%is = arith.cmpi eq, %tx, %far : index\nscf.if %is { STRAY }\n%v ="
)
for name, before, stray in [
    ("a thread that is left out is undefined", LAUNCH, f"%w = memref.load %a[%c1024, %c0] : {BIG}"),
    ("iterations that are left out race", PARALLEL, f"%w = memref.load %b[%c8, %c8] : {BIG}"),
]:
    pair(name, None, edited(before, "%v =", FAR_OFF.replace("STRAY", stray)), "%a[%bx, %tx]", "%a[%tx, %bx]")
CLEARED = f"""%zero = arith.constant 0 : i32
scf.parallel (%i, %j) = (%c0, %c0) to (%c1024, %c1024) step (%c1, %c1) {{
  memref.store %zero, %b[%j, %i] : {BIG}
}}
return"""
pair("a later loop hides it", None, edited(LAUNCH, "return", CLEARED), "%a[%bx, %tx]", "%a[%tx, %bx]")

# Races
TILE = "memref<8xi32, #gpu.address_space<workgroup>>"
REVERSE = kernel(
    "%a: memref<8xi32>",
    f"""%v = memref.load %a[%tx] : memref<8xi32>
    memref.store %v, %tile[%tx] : {TILE}
    gpu.barrier
    %other = arith.subi %c7, %tx : index
    %w = memref.load %tile[%other] : {TILE}
    memref.store %w, %a[%tx] : memref<8xi32>""",
    attributions=f"workgroup(%tile : {TILE})",
)
pair("barrier dropped", "race", REVERSE, "gpu.barrier", "")
pair("an unused load races", None, REVERSE, "gpu.barrier", f"memref.load %tile[%c0] : {TILE}\ngpu.barrier")
SUM = function(
    "(%a: memref<8xi32>, %s: memref<i32>)",
    f"""{CONSTANTS}scf.for %i = %c0 to %c8 step %c1 {{
      %x = memref.load %a[%i] : memref<8xi32>
      %y = memref.load %s[] : memref<i32>
      %z = arith.addi %x, %y : i32
      memref.store %z, %s[] : memref<i32>
    }}
    return""",
)
AT_ONCE = "scf.for %i = %c0 to %c8 step %c1", "scf.parallel (%i) = (%c0) to (%c8) step (%c1)"
pair("a sum made parallel", "race", SUM, *AT_ONCE)
LONG_SUM = SUM.replace("8xi32", "1024xi32").replace("to %c8", "to %c1024")
pair("a long sum made parallel", "race", LONG_SUM, *(each.replace("%c8", "%c1024") for each in AT_ONCE))
pair(
    "BEFORE's iterations race",
    None,
    edited(SUM, *AT_ONCE),
    "return",
    "%k = arith.constant 0 : i32\nmemref.store %k, %a[%c0] : memref<8xi32>\nreturn",
)

# Overlap
LOAD, STORE = "%x = memref.load %a[%c1] : memref<8xi32>\n", "memref.store %y, %b[%c0] : memref<8xi32>\n"
TWO = function(
    "(%a: memref<8xi32>, %b: memref<8xi32>, %y: i32) -> i32", f"{CONSTANTS}{LOAD}{STORE}return %x : i32"
)
pair("a load sinks below a store", "result", TWO, LOAD + STORE, STORE + LOAD)
pair(
    "and the store is noalias",
    None,
    edited(TWO, "xi32>, %y", "xi32> {llvm.noalias}, %y"),
    LOAD + STORE,
    STORE + LOAD,
)

# Floats that are not known exactly
EXP = function(
    "(%x: f32, %y: f32) -> f32",
    """%s = arith.addf %x, %y fastmath<fast> : f32
    %r = math.exp %s : f32
    return %r : f32""",
)
pair("exp of something else", "result", EXP, "exp %s", "exp %x")
PRODUCT = "%p = math.exp %x : f32\n%q = math.exp %y : f32\n%r = arith.mulf %p, %q fastmath<fast> : f32"
pair("exp of a sum as a product", None, EXP, "%r = math.exp %s : f32", PRODUCT)
CANCELS = """%big = arith.constant 1.0e9 : f32
%t = arith.addf %x, %big fastmath<fast> : f32
%s = arith.subf %t, %big"""
pair(
    "a sum that cancels is regrouped",
    None,
    edited(EXP, "%s = arith.addf %x, %y", CANCELS),
    "exp %s",
    "exp %x",
)

# Globals
GLOBAL = "memref.global @g : memref<2xi32> = dense<[5, 5]>\n" + function(
    "() -> i32",
    f"""{CONSTANTS}%g = memref.get_global @g : memref<2xi32>
    %r = memref.load %g[%c0] : memref<2xi32>
    return %r : i32""",
)
PRIVATE = edited(GLOBAL, "global @g", 'global "private" @g')
pair("another element of a public global", "address", GLOBAL, "%g[%c0]", "%g[%c1]")
pair("an equal element of a private one", None, PRIVATE, "%g[%c0]", "%g[%c1]")
pair("an unequal one", "address", edited(PRIVATE, "5]", "6]"), "%g[%c0]", "%g[%c1]")


@pytest.mark.parametrize("name", PAIRS)
def test_plain_runs(name):
    found = plainly(name)
    assert (found and found.kind) == PAIRS[name][0], found


def test_a_race_names_its_element_and_both_iterations():
    found = plainly("a sum made parallel")
    assert found.summary == "AFTER has a race on element 0 of %arg1"
    assert re.match(r"iteration \(0\) writes it.*, and iteration \(1\) reads it", found.actual)


def test_overlap_is_reported_and_can_be_ruled_out():
    assert plainly("a load sinks below a store").needs_aliasing
    assert plainly("a load sinks below a store", no_alias=True) is None
    assert not plainly("barrier dropped").needs_aliasing


def test_the_contents_of_a_public_global_are_shown():
    assert plainly("another element of a public global").conditions[0].startswith("@g holds the bytes ")


@pytest.mark.parametrize("path", sorted(CASES.glob("miscompiles/*.mlir")), ids=lambda path: path.stem)
def test_a_miscompile_is_refuted_and_reproduced(path):
    (wrong,) = (each for each in check(path).functions if each.verdict != "unchanged")
    assert wrong.verdict == "refuted"
    assert not wrong.counterexample.needs_aliasing
    status = "not run" if wrong.counterexample.kind == "race" else "confirmed"
    assert reproducer.confirm(reproducer.reproducer(wrong), 22).status == status


@pytest.mark.needs("mlir-opt-19")
@pytest.mark.parametrize(
    ("name", "steps"), [("saxpy", 4), ("stencil", 4), ("matmul", 4), ("transpose_smem", 1)]
)
def test_the_offset_that_19_loses(name, steps):
    report = verify(lowered(name, 19, steps), passes="gpu-decompose-memrefs", mlir=19, timeout=120)
    assert (report.verdict, report.counterexample.kind) == ("refuted", "address")


@pytest.mark.parametrize(
    ("name", "old", "new", "kind"),
    [
        ("transpose_smem", "nvvm.barrier0", "", "race"),
        ("transpose_smem", "constant(64 : index)", "constant(63 : index)", "address"),
        ("cu_particles", '"sge"', '"sgt"', "undefined"),
    ],
)
def test_a_fault_planted_in_a_lowered_kernel(name, old, new, kind):
    right = lowered(name)
    host, marker, device = right.rpartition("gpu.module")
    sides = generic([right, host + marker + edited(device, old, new)])
    found = try_plain_inputs(*map(first_function, sides), Source(), Clock(600), None)
    assert found.kind == kind
    assert "kernel" in reproducer.pair_reproducer(tuple(sides), found.runs).obstacle


def test_a_fault_behind_a_lowered_signature_is_reproduced():
    before = function(
        "(%a: memref<?x?xf32>, %i: index) -> (f32, index)",
        f"{CONSTANTS}%x = memref.load %a[%c0, %c1] : memref<?x?xf32>\nreturn %x, %i : f32, index",
    )
    wrong = edited(before, "[%c0, %c1]", "[%c0, %c0]")
    after = tools.run("mlir-opt", ["--convert-to-llvm"], wrong, version=22).checked().stdout
    (report,) = verify(before, after).functions
    assert reproducer.confirm(reproducer.reproducer(report), 22).status == "confirmed"
