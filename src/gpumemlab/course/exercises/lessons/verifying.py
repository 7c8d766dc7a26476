"""Lesson 6: a rewrite to prove, a proof's promises, a pipeline to cut down, and what `bounded` misses."""

from dataclasses import replace
from itertools import count

from gpumemlab.course.exercises.arithmetic import generic_body
from gpumemlab.course.exercises.feedback import Status, Verdict
from gpumemlab.course.exercises.predict import Predict
from gpumemlab.course.exercises.proving import MLIR, compared, must_be_proved, shown
from gpumemlab.course.exercises.repair import Repair, filled, parts_of, quoted, wrong
from gpumemlab.verifier import verify
from gpumemlab.verifier.compiler import pass_list
from gpumemlab.verifier.report import FunctionReport
from gpumemlab.views.picture import Picture
from gpumemlab.views.ranges import Bar, add_bars
from gpumemlab.views.style import Style

DIVISION = """\
func.func @f(%x: i32) -> i32 {
  %eight = arith.constant 8 : i32
  %result = arith.divsi %x, %eight : i32
  return %result : i32
}
"""
_SHIFT = """\
func.func @f(%x: i32) -> i32 {
  %three = arith.constant 3 : i32
  %result = arith.shrsi %x, %three : i32
  return %result : i32
}
"""


def _prove_rewrite(after: str) -> Verdict:
    old, new = (generic_body(side, "%x: i32", "i32") for side in (DIVISION, after))
    if '"arith.divsi"' in new:
        return wrong("The rewrite is there to get rid of the division.")
    return must_be_proved(compared("%x: i32", "i32", old, new))


REWRITE = Repair(
    number="6.1",
    title="repair a rewrite",
    task=f"""\
Division is slow on a GPU, so a pass wants to replace this function, BEFORE. As in C, `divsi` rounds towards
zero.

```
{DIVISION}```

Its AFTER is in the cell. Run it, and read the counterexample. Then **repair AFTER until it is `proved`**,
with no division. Write one op on each line, all on `i32`:

| Write | For |
|---|---|
| `%c = arith.constant 7 : i32` | a number |
| `%c = arith.addi %a, %b : i32` | `a + b`; likewise `subi`, `muli`, `andi`, `ori`, `xori` and `maxsi` |
| `%c = arith.shrsi %a, %b : i32` | `a >> b`, keeping the sign; `shrui` shifts in zeros, `shli` goes left |
| `%p = arith.cmpi slt, %a, %b : i32` | `a < b`; likewise `sle`, `sgt`, `sge`, `eq` and `ne` |
| `%c = arith.select %p, %a, %b : i32` | `a if p else b` |
""",
    name="divide_by_eight",
    starter=quoted("divide_by_eight", _SHIFT),
    fix={
        "  %result = arith.shrsi %x,": """\
  %zero = arith.constant 0 : i32
  %seven = arith.constant 7 : i32
  %negative = arith.cmpi slt, %x, %zero : i32
  %raised = arith.addi %x, %seven : i32
  %chosen = arith.select %negative, %raised, %x : i32
  %result = arith.shrsi %chosen,"""
    },
    trial=_prove_rewrite,
    hints=(
        "A shift rounds down, and the division rounds towards zero. For which `x` do those differ?",
        "To round up with a shift, first add one less than the divisor. Do that only where it is needed.",
    ),
    explanation="""
        For a negative `x`, towards zero means up, so add 7 before the shift. Negating, shifting and negating
        again looks as good, but with `shrsi` it fails on one input in four billion, the lowest `i32`. A test
        would hardly find that, and the verifier does at once.
    """,
)

PROMISES_FRAME = """\
func.func @f(%start: i32, %i: i32) -> i1 {
  %three = arith.constant 3 : i32
  %four = arith.constant 4 : i32
  %first = arith.addi %start, %i «first»: i32
  %last = arith.addi %first, %three «last»: i32
  %first_byte = arith.muli %first, %four «first_byte»: i32
  %last_byte = arith.muli %last, %four «last_byte»: i32
  %ordered = arith.cmpi slt, %first_byte, %last_byte : i32
  return %ordered : i1
}
"""
NO_PROMISES = dict.fromkeys(("first", "last", "first_byte", "last_byte"), "")
_ALWAYS_TRUE = '%true = "arith.constant"() <{value = true}> : () -> i1\n"func.return"(%true) : (i1) -> ()'


def _prove_with_promises(before: str) -> Verdict:
    def report(promises: dict[str, str]) -> FunctionReport:
        arguments = "%start: i32, %i: i32"
        body = generic_body(filled(PROMISES_FRAME, promises), arguments, "i1")
        return compared(arguments, "i1", body, _ALWAYS_TRUE)

    rule = "Change nothing, except to put `overflow<nsw>` before the `:` of an `addi` or a `muli`."
    promises = parts_of(before, PROMISES_FRAME, dict.fromkeys(NO_PROMISES, "(?:overflow < nsw >)?"), rule)
    verdict = must_be_proved(report(promises))
    spare = (
        name for name in promises if promises[name] and report(promises | {name: ""}).verdict == "proved"
    )
    if verdict.status is Status.SOLVED and any(spare):
        return wrong(
            "`proved`, but one of your promises is not needed: the proof holds without it. "
            "That promise rules out inputs for nothing, so find it and remove it."
        )
    return verdict


PROMISES = Repair(
    number="6.2",
    title="what does the proof assume?",
    task="""
        This BEFORE asks whether an element's byte offset is less than that of the element three further on. A
        pass replaces it all with `true`. Run the cell to see that refuted: `i32` arithmetic wraps round.

        A proof covers only the inputs on which BEFORE is defined. Writing `overflow<nsw>` on an op, as in
        `arith.addi %a, %b overflow<nsw> : i32`, promises "no signed wrap": where it would wrap, its result is
        undefined, and so AFTER may do anything. **Add the promises that make the pass right, and no others.**
    """,
    name="promised",
    starter=quoted("promised", filled(PROMISES_FRAME, NO_PROMISES)),
    fix={"%first, %four": "%first, %four overflow<nsw>", "%last, %four": "%last, %four overflow<nsw>"},
    trial=_prove_with_promises,
    hints=(
        "Work through the counterexample by hand. Which op wraps first? Promise that one, and run again.",
        "If `4 * first` fits in an `i32`, can `first + 3` wrap? Does it matter how `first` came about?",
    ),
    explanation="""
        Either product can wrap while the other does not, so both need the promise. `first + 3` cannot wrap
        once `4 * first` fits, and the comparison holds whether or not `start + i` wrapped. Each promise
        shrinks what `proved` covers, which is why a proof is worth only as much as BEFORE is defined.
    """,
)

PIPELINE = "symbol-dce", "mem2reg", "cse", "canonicalize", "loop-invariant-code-motion", "sroa", "sccp"
PROGRAM = """\
!pair = !llvm.struct<(i32, i64)>
llvm.func @main() -> i32 {
  %one = llvm.mlir.constant(1 : i32) : i32
  %eight = llvm.mlir.constant(8 : i32) : i32
  %value = llvm.mlir.constant(42 : i32) : i32
  %cell = llvm.alloca %one x i32 : (i32) -> !llvm.ptr
  llvm.store %eight, %cell : i32, !llvm.ptr
  %n = llvm.load %cell : !llvm.ptr -> i32
  %slot = llvm.alloca %one x !pair : (i32) -> !llvm.ptr
  %field = llvm.getelementptr %slot[0, 1] : (!llvm.ptr) -> !llvm.ptr, !pair
  llvm.store %value, %field : i32, !llvm.ptr
  %byte = llvm.getelementptr %slot[%n] : (!llvm.ptr, i32) -> !llvm.ptr, i8
  %result = llvm.load %byte : !llvm.ptr -> i32
  llvm.return %result : i32
}
"""


def _cut_down(pipeline: str) -> Verdict:
    def report(passes: tuple[str, ...]) -> FunctionReport:
        return verify(PROGRAM, passes=passes, mlir=MLIR).functions[0]

    passes = pass_list(pipeline)
    if passes != tuple(name for name in PIPELINE if name in passes):
        return wrong("Only delete passes, and keep the rest in their order.")
    if (function := report(passes)).verdict != "refuted":
        return wrong(f"`{function.verdict}`. These passes no longer show the fault.")
    shorter = (tuple(name for name in passes if name != dropped) for dropped in passes)
    if any(rest and report(rest).verdict == "refuted" for rest in shorter):
        message = "`refuted`, but another pass can go: the fault still shows with one pass fewer."
        return replace(shown(function, Status.WRONG), message=message)
    return shown(function, Status.SOLVED)


CUT_DOWN = Repair(
    number="6.3",
    title="cut a pipeline down",
    task=f"""\
The seven passes in the cell change what this program returns:

```
{PROGRAM}```

A good bug report names only the passes that matter. **Delete passes until none can go**, with the verdict
still `refuted`. To see what each pass does, paste the program into a cell that starts with `%%mlir` and the
passes. The first bad pass is a start, but it may need others to prepare its input.
""",
    needs="`mlir-opt` 19 or newer",
    name="short_pipeline",
    starter=f'short_pipeline = "{",".join(PIPELINE)}"',
    fix={",".join(PIPELINE): "mem2reg,canonicalize,sroa"},
    trial=_cut_down,
    hints=(
        "Whatever comes after the first bad pass can go.",
        "`sroa` gives up on a GEP whose index is not written in it as a number. Which passes make `%n` one?",
    ),
    explanation="""
        `mem2reg` replaces the load of `%n` with the constant 8, and `canonicalize` writes that into the GEP.
        Both are right. Only then can `sroa` split the struct, and it does so by the wrong layout, as in
        lesson 4.
    """,
)

COUNTED_TILES = """\
%raised = arith.addi %n, %c3 : index
%needed = arith.divui %raised, %c4 : index
%small = arith.index_cast %needed : index to i8
%tiles = arith.index_cast %small : i8 to index
scf.for %tile = %c0 to %tiles step %c1 {
  %first = arith.muli %tile, %c4 : index
  %next = arith.addi %first, %c4 : index
  %stop = arith.minsi %next, %n : index
  scf.for %i = %first to %stop step %c1 {
    memref.store %x, %m[%i] : !m
  }
}
"""


def _filled_by_tiles(size: int) -> int:
    """How many elements COUNTED_TILES stores to."""
    tiles = ((size + 3) // 4 + 128) % 256 - 128
    return max(min(4 * tiles, size), 0)


def _draw_fills(expected: int, yours: int) -> list[Picture]:
    bars = []
    for name, size in ("expected", expected), ("yours", yours):
        stored = _filled_by_tiles(size)
        parts = [(range(stored), Style.USED), (range(stored, size), Style.WRONG)]
        bars.append(Bar(f"{name}: {size}", parts, f"{stored} stored"))
    picture = Picture("how much of the array AFTER fills, at each of the two sizes")
    picture.heading("The elements that AFTER stores to, and those that it misses")
    add_bars(picture, bars, "element")
    return [picture]


BEYOND_THE_LIST = Predict(
    number="6.4",
    title="the shape that is not on the list",
    task=f"""\
BEFORE stores `%x` in each of the `%n` elements of `%m`, with one loop. This is AFTER, which works in tiles
of four. `%c0` to `%c4` are the numbers 0 to 4, `divui` divides and rounds down, and `minsi` takes the
smaller of two numbers. `index_cast` keeps the low bits when it narrows, and keeps the sign when it widens.
A loop whose end is not above its start makes no trips.

```
{COUNTED_TILES}```

With a dynamic size the verdict is `bounded`, and every size on its list is below 20. You want to check one
static size too. **What is the smallest size that would be `refuted`?**
""",
    name="first_wrong_size",
    model=lambda: next(size for size in count() if _filled_by_tiles(size) != size),
    mistakes={
        5: "A part of a tile is handled rightly. `minsi` stops the last tile at the end of the array.",
        128: "Elements for tiles. It is the number of tiles that is kept in 8 bits.",
        505: "One tile early. That size needs 127 tiles, and 127 fits in an `i8`.",
        508: "That is the last size that works. It needs exactly 127 tiles.",
        512: "Rounding forgotten. That size is wrong too, but a part of a tile already counts as a tile.",
        1021: "Sign forgotten. The cast back to `index` reads the top bit of the `i8` as a sign.",
    },
    hints=(
        "Which value passes through 8 bits, and what is the largest that comes back unchanged?",
        "An `i8` holds -128 to 127. What is the smallest array that needs one tile more than that?",
    ),
    explanation="""
        127 tiles hold 508 elements, so 509 need 128. As an `i8` that is -128, and the loop makes no trips at
        all. The verifier chose its sizes to cross the tile size, which is written in the program. This limit
        is hidden in a type, so it takes a reader to see it, and then one static size to confirm it.
    """,
    draw=_draw_fills,
)

EXERCISES = REWRITE, PROMISES, CUT_DOWN, BEYOND_THE_LIST
