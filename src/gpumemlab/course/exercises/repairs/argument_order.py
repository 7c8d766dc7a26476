"""Exercise 3.6: the arguments of the `llvm.inline_asm` that MLIR 22 makes."""

from gpumemlab.course.exercises.feedback import Verdict
from gpumemlab.course.exercises.proving import compared, must_be_proved
from gpumemlab.course.exercises.repair import Repair, filled, parts_of, quoted

ARGUMENTS = "%sum: i32, %left: i32, %x: i32, %y: i32"
_PTX = "mad.lo.s32 {$rw0}, {$r0}, {$r1}, {$rw0}; sub.s32 {$rw1}, {$rw1}, {$r0}; neg.s32 {$w0}, {$rw1};"
_ASM = "mad.lo.s32 $0, $3, $4, $0; sub.s32 $1, $1, $3; neg.s32 $2, $1;"
_CONSTRAINTS, _STRUCT = "=r,=r,=r,r,r,0,1", "!llvm.struct<(i32, i32, i32)>"

BEFORE = f"""\
func.func @f({ARGUMENTS}) -> (i32, i32, i32) {{
  %debt = nvvm.inline_ptx
      "{_PTX}"
      ro(%x, %y : i32, i32) rw(%sum, %left : i32, i32) -> i32
  return %sum, %left, %debt : i32, i32, i32
}}
"""
FRAME = f"""\
func.func @f({ARGUMENTS}) -> (i32, i32, i32) {{
  %all = llvm.inline_asm has_side_effects asm_dialect = att
      "{_ASM}", "{_CONSTRAINTS}"
      «order» : (i32, i32, i32, i32) -> {_STRUCT}
  %new_sum = llvm.extractvalue %all[0] : {_STRUCT}
  %new_left = llvm.extractvalue %all[1] : {_STRUCT}
  %debt = llvm.extractvalue %all[2] : {_STRUCT}
  return %new_sum, %new_left, %debt : i32, i32, i32
}}
"""
_GENERIC_BEFORE = f"""\
%debt = "nvvm.inline_ptx"(%x, %y, %sum, %left) \
<{{operandSegmentSizes = array<i32: 2, 2, 0>, ptxCode = "{_PTX}"}}> : (i32, i32, i32, i32) -> i32
"func.return"(%sum, %left, %debt) : (i32, i32, i32) -> ()"""
_GENERIC_AFTER = f"""\
%all = "llvm.inline_asm"(«order») <{{asm_dialect = 0 : i64, asm_string = "{_ASM}", \
constraints = "{_CONSTRAINTS}", has_side_effects}}> : (i32, i32, i32, i32) -> {_STRUCT}
%new_sum = "llvm.extractvalue"(%all) <{{position = array<i64: 0>}}> : ({_STRUCT}) -> i32
%new_left = "llvm.extractvalue"(%all) <{{position = array<i64: 1>}}> : ({_STRUCT}) -> i32
%debt = "llvm.extractvalue"(%all) <{{position = array<i64: 2>}}> : ({_STRUCT}) -> i32
"func.return"(%new_sum, %new_left, %debt) : (i32, i32, i32) -> ()"""


def trial(after: str) -> Verdict:
    rule = "Change only the four arguments of `llvm.inline_asm`. Each is `%sum`, `%left`, `%x` or `%y`."
    order = parts_of(after, FRAME, {"order": " , ".join(["%(?:sum|left|x|y)"] * 4)}, rule)["order"]
    generic = filled(_GENERIC_AFTER, {"order": order.replace(" ,", ",")})
    return must_be_proved(compared(ARGUMENTS, "i32, i32, i32", _GENERIC_BEFORE, generic))


ARGUMENT_ORDER = Repair(
    number="3.6",
    title="repair MLIR 22's output",
    task=f"""\
MLIR 22 was given this function, BEFORE:

```
{BEFORE}```

It made the function in the cell, AFTER. There the outputs come back as one struct, and `llvm.extractvalue`
takes them out. **Reorder the four arguments of `llvm.inline_asm`**, so that each value arrives in the right
register. The kit's verifier compares the two functions for every input. Run the cell as it is, to see where
the values go now.
""",
    name="lowered_call",
    starter=quoted("lowered_call", filled(FRAME, {"order": "%sum, %left, %x, %y"})),
    fix={"%sum, %left, %x, %y": "%x, %y, %sum, %left"},
    trial=trial,
    hints=(
        "Only the constraints that do not start with `=` take an argument, and they take them in order.",
        "Compare the two texts to see which operands are `$3` and `$4`. The digits name `$0` and `$1`.",
    ),
    explanation="""
        The inputs are `r,r,0,1`. The two `r`s are slots 3 and 4, so they take `%x` and `%y`. The tied inputs
        fill slots 0 and 1, so `%sum` and `%left` come last. This is the order that clang uses.
    """,
)
