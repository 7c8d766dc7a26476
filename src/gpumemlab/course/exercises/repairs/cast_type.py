"""Exercise 5.6: the index and the type in a decomposed load."""

from itertools import accumulate

from gpumemlab.course.exercises.feedback import Verdict
from gpumemlab.course.exercises.proving import compared, must_be_proved
from gpumemlab.course.exercises.repair import Repair, filled, parts_of, quoted, wrong

_VIEW = "memref<?x?xf32, strided<[?, 2], offset: ?>>"
_PIECES = "memref<f32>, index, index, index, index, index"
ARGUMENTS = f"%m: {_VIEW}, %i: index, %j: index"

BEFORE = f"""\
func.func @f({ARGUMENTS}) -> f32 {{
  %value = memref.load %m[%i, %j] : {_VIEW}
  return %value : f32
}}
"""
FRAME = f"""\
#linear = affine_map<()[s0, s1, s2, s3] -> («index»)>
!element = «type»
func.func @f({ARGUMENTS}) -> f32 {{
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %m
      : {_VIEW} -> {_PIECES}
  %place = affine.apply #linear()[%offset, %i, %strides#0, %j]
  %one = memref.reinterpret_cast %base to offset: [%place], sizes: [], strides: [] : memref<f32> to !element
  %value = memref.load %one[] : !element
  return %value : f32
}}
"""
_GENERIC_BEFORE = f"""\
%value = "memref.load"(%m, %i, %j) : ({_VIEW}, index, index) -> f32
"func.return"(%value) : (f32) -> ()"""
_GENERIC_AFTER = f"""\
%0:6 = "memref.extract_strided_metadata"(%m) : ({_VIEW}) -> ({_PIECES})
%place = "affine.apply"(%0#1, %i, %0#4, %j) <{{map = affine_map<()[s0, s1, s2, s3] -> («index»)>}}> \
: (index, index, index, index) -> index
%one = "memref.reinterpret_cast"(%0#0, %place) <{{operandSegmentSizes = array<i32: 1, 1, 0, 0>, \
static_offsets = array<i64: {-(2**63)}>, static_sizes = array<i64>, static_strides = array<i64>}}> \
: (memref<f32>, index) -> «type»
%value = "memref.load"(%one) : («type») -> f32
"func.return"(%value) : (f32) -> ()"""
_TERM = r"(?:\( )*(?:s[0-3]|[0-9]{1,9})(?: \))*"
_PATTERNS = {
    "index": rf"{_TERM}(?: [-+*] {_TERM}){{0,20}}",
    "type": r"memref < f32 (?:, strided < \[ \] (?:, offset : (?:\?|[0-9]{1,9}) )?> )?>",
}


def trial(after: str) -> Verdict:
    rule = (
        "Change only the first two lines. The formula is made of `s0` to `s3`, numbers, `+`, `-` and `*`. "
        "The type is an `f32` memref of rank 0, with or without a `strided<...>` layout."
    )
    parts = parts_of(after, FRAME, _PATTERNS, rule)
    depths = [*accumulate((letter == "(") - (letter == ")") for letter in parts["index"])]
    if depths[-1] or min(depths) < 0:
        return wrong("The brackets in the formula do not match: each `(` needs a `)` after it.")
    parts["type"] = parts["type"].replace(" ", "").replace(",", ", ").replace(":", ": ")
    return must_be_proved(compared(ARGUMENTS, "f32", _GENERIC_BEFORE, filled(_GENERIC_AFTER, parts)))


CAST_TYPE = Repair(
    number="5.6",
    title="give the cast a true type",
    task=f"""\
This is BEFORE:

```
{BEFORE}```

The cell holds a decomposition of it, AFTER, with MLIR 19's fault and one more. **Correct its first two
lines**, until the kit's verifier proves the two the same for every view and index. Those lines give names to
the formula for the linear index, and to the type of the cast's result. In the formula, `s0` to `s3` stand for
the four values in the brackets of `affine.apply`, in order. Run the cell as it is, to see it go wrong.
""",
    name="decomposed_load",
    starter=quoted("decomposed_load", filled(FRAME, {"index": "s0 + s1 * s2 + s3", "type": "memref<f32>"})),
    fix={"s2 + s3)": "s2 + s3 * 2)", "= memref<f32>": "= memref<f32, strided<[], offset: ?>>"},
    trial=trial,
    hints=(
        "A memref type with no layout promises that its offset is 0. How does the type of `%m` avoid that?",
        "At rank 0 the list of strides is empty: `strided<[], offset: ...>`.",
        "`%strides#1` is not among the four values, since the type of `%m` gives it. Is it in the formula?",
    ),
    explanation="""
        The cast's offset is known only at run time, so its type must say `offset: ?`. Otherwise the load
        believes the type, and reads element 0. The last stride is static, so it is folded into the formula,
        but it is 2 and not 1.
    """,
)
