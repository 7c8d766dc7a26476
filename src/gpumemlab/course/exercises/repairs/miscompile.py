"""Exercise 4.6: a program whose result `--sroa` changes."""

import re
from dataclasses import replace

from gpumemlab.course.exercises.feedback import Status, Verdict
from gpumemlab.course.exercises.proving import MLIR, shown
from gpumemlab.course.exercises.repair import Repair, quoted, wrong
from gpumemlab.verifier import verify

PROGRAM = """\
!pair = !llvm.struct<(i32, i32)>
llvm.func @main() -> i32 {
  %one = llvm.mlir.constant(1 : i32) : i32
  %value = llvm.mlir.constant(42 : i32) : i32
  %slot = llvm.alloca %one x !pair : (i32) -> !llvm.ptr
  %field = llvm.getelementptr %slot[0, 1] : (!llvm.ptr) -> !llvm.ptr, !pair
  llvm.store %value, %field : i32, !llvm.ptr
  %byte = llvm.getelementptr %slot[4] : (!llvm.ptr) -> !llvm.ptr, i8
  %result = llvm.load %byte : !llvm.ptr -> i32
  llvm.return %result : i32
}
"""
_NOT_YET = {
    "proved": "The pass splits the struct, and the result stays the same.",
    "bounded": "The pass splits the struct, and the result stays the same on every shape that was tried.",
    "unchanged": "The pass leaves this alone. It gives up on an access that it cannot place in a field.",
    "unknown": "A program that is itself undefined, or that the verifier cannot follow, shows no fault.",
    "compiler-failed": "That is a fault too, but this exercise asks for a changed result.",
}


def trial(program: str) -> Verdict:
    # A module could carry a false layout, and a quoted name could hide one.
    if banned := re.search(r'\b(packed|module)\b|"', re.sub(r"//.*", "", program)):
        return wrong(f"Do without `{banned[0]}` here.")
    report = verify(program, passes="sroa", mlir=MLIR, target="nvptx64")
    if len(report.functions) > 1:
        return wrong("Keep to one function.")
    (function,) = report.functions
    if not function.counterexample:
        reason = {"reason": function.reason} if function.reason else {}
        return wrong(f"`{function.verdict}`. {_NOT_YET[function.verdict]}", **reason)
    if function.counterexample.partly_undefined:
        message = "Your program loads a byte that it has not stored."
        return replace(shown(function, Status.WRONG), message=message)
    return shown(function, Status.SOLVED)


MISCOMPILE = Repair(
    number="4.6",
    title="make `--sroa` change a result",
    task="""
        This program stores 42 in field 1, and loads it back by its byte offset, with a GEP over `i8`.
        `--sroa` handles it correctly. **Change it so that the pass changes its result on nvptx64**, with no
        packed struct. Your program must itself be right, so it may load only what it has stored. The kit's
        verifier runs the real pass, and compares.
    """,
    needs="`mlir-opt` 19 or newer",
    name="sroa_program",
    starter=quoted("sroa_program", PROGRAM),
    fix={"(i32, i32)": "(i32, i64)", "%slot[4]": "%slot[8]"},
    trial=trial,
    hints=(
        "The pass lays structs out by MLIR's default rules. For which type do those differ from nvptx64's?",
        "Choose a struct whose field 1 starts at different bytes in the two layouts. Load from the true one.",
    ),
    explanation="""
        On nvptx64 the `i64` starts at byte 8, so the load reads what was stored. MLIR's default layout starts
        it at byte 4, so the pass takes byte 8 for the field's upper half, which nothing has written.
    """,
)
