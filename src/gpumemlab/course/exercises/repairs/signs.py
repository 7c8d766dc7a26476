"""Exercise 3.5: `=` or `+` for each output of some CUDA asm statements."""

from gpumemlab.course.exercises.feedback import Status, Verdict
from gpumemlab.course.exercises.repair import Repair, filled, parts_of, quoted, wrong
from gpumemlab.lint import lint_source

FRAME = """\
__device__ float step(float total, float best, float x, float limit) {
  float old = 0, square = 0, gap = 0;
  asm("mov.f32 %0, %1; add.f32 %1, %1, %2;"
      : "«old»f"(old), "«total»f"(total) : "f"(limit));
  asm("add.f32 %0, %1, %1; mul.f32 %0, %0, %0;"
      : "«square»f"(square) : "f"(x));
  asm("{ .reg .pred p; setp.gt.f32 p, %1, %2; @p mov.f32 %0, %1; }"
      : "«best»f"(best) : "f"(x), "f"(limit));
  asm("{ .reg .pred p; setp.gt.f32 p, %1, %2; @p sub.f32 %0, %1, %2; @!p sub.f32 %0, %2, %1; }"
      : "«gap»f"(gap) : "f"(x), "f"(limit));
  return old + total + square + best + gap;
}
"""
GIVEN = {"old": "=", "total": "=", "square": "+", "best": "=", "gap": "+"}


def trial(source: str) -> Verdict:
    rule = "Change only the signs of the five outputs, each to `=` or `+`."
    signs = parts_of(source, FRAME, dict.fromkeys(GIVEN, "[=+]"), rule)
    if findings := lint_source(filled(FRAME, signs)).findings:
        # The rest of a finding is the cure.
        facts = {f"line {one.line}": one.message.partition(": use ")[0] for one in findings}
        return wrong("The lint finds that an old value is lost.", **facts)
    for name, sign in signs.items():
        if sign == "+" and not lint_source(filled(FRAME, signs | {name: "="})).findings:
            return wrong("No value is lost, but at least one `+` passes in a value that is never used.")
    return Verdict(Status.SOLVED, "The lint finds nothing, and it objects to each `+` made into `=`.")


SIGNS = Repair(
    number="3.5",
    title="repair the asm statements",
    task="""
        Each of the five outputs below has a sign, and some have the wrong one. **Give `+` to each output
        whose old value matters, and `=` to the others.** Change nothing else. The kit's lint follows every
        path through the PTX to judge you.

        The destination comes first. `setp.gt.f32 p, a, b` sets the predicate `p` to `a > b`. An instruction
        after `@p` runs only if `p` is true, and one after `@!p` only if it is false.
    """,
    name="asm_statements",
    starter=quoted("asm_statements", filled(FRAME, GIVEN)),
    fix={
        '"=f"(total)': '"+f"(total)',
        '"+f"(square)': '"=f"(square)',
        '"=f"(best)': '"+f"(best)',
        '"+f"(gap)': '"=f"(gap)',
    },
    trial=trial,
    hints=(
        "For each output, go through the instructions in order. Is it read before anything has written it?",
        "An output that is not written on some path should keep its old value there. Can it, with `=`?",
    ),
    explanation="""
        `total` is read before it is written, so it needs `+`. So does `best`, which is never read, but must
        keep its value when the guard is false. `square` is read only after it has been written, `gap` is
        written on both paths, and `old` is only written, so `=` is right for those three.
    """,
)
