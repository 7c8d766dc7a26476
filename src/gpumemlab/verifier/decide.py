"""The verdict on one function: try to prove it, then to refute it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from gpumemlab.errors import InputError
from gpumemlab.verifier.prove.refinement import Comparison
from gpumemlab.verifier.prove.symbolic import Symbolic, run_symbolically
from gpumemlab.verifier.prove.vacuity import is_ever_defined
from gpumemlab.verifier.refute.describe import Source
from gpumemlab.verifier.refute.search import Search
from gpumemlab.verifier.report import FunctionReport
from gpumemlab.verifier.semantics import dialects
from gpumemlab.verifier.semantics.interpreter import MEANINGS, TERMINATORS
from gpumemlab.verifier.semantics.values import Unsupported
from gpumemlab.verifier.semantics.world import Program
from gpumemlab.verifier.smt.solver import Clock, OutOfTime, impossible_without_overflow
from gpumemlab.verifier.smt.terms import DIVISIONS, subterms

NO_OVERFLOW = "no arithmetic on `index` overflows, on either side"
READ_ONCE = "an op that computes with undefined bits picks a value for them, as if they were frozen first"
_FLOAT_OP = re.compile(r"arith\.\w+f|llvm\.f(add|sub|mul|div|cmp)")


def decide(
    before: Program, after: Program, source: Source, seconds: float, fixed: Mapping[str, int] | None
) -> FunctionReport:
    """`fixed` holds the arguments that callers decide; None means that no input is known to occur."""
    name = before.function.symbol or ""
    try:
        return replace(_decide(before, after, source, seconds, fixed), name=name)
    except RecursionError:
        return FunctionReport(name, "unknown", "an expression is too deeply nested")
    except Exception as error:  # one function must not hide the others, nor exit as a refutation does
        return FunctionReport(name, "unknown", f"a fault in the verifier; please report it: {error!r:.200}")


def _decide(
    before: Program, after: Program, source: Source, seconds: float, fixed: Mapping[str, int] | None
) -> FunctionReport:
    clock, attempt, barring_overflow = Clock(seconds), None, False
    # Affine expressions are exact by definition. Elsewhere, an overflow that Z3 can exhibit counts.
    affine = any(op.name.startswith("affine.") for op in before.ops + after.ops)
    try:
        attempt = Comparison.of(before, after, clock.share(0.5), inductive=True)
        barring_overflow = _holds_without_overflow(attempt, affine, clock)
        doubt = attempt.doubt(clock.share(0.4 if not barring_overflow else 0.01 if affine else 0.15))
        barring_overflow &= affine
    except (Unsupported, InputError) as error:
        doubt = f"cannot model {error}"
    except OutOfTime:
        doubt = f"the solver ran out of time ({seconds:g} s)"
    if doubt and fixed is not None:
        with suppress(OutOfTime, InputError, Unsupported):
            time = clock.share(0.05 if barring_overflow else 1)
            if found := Search(before, after, source, time, attempt, fixed).run():
                return FunctionReport("", "refuted", counterexample=found)
    if attempt is None or (doubt and not barring_overflow):
        return FunctionReport("", "unknown", doubt or "")
    try:
        # Dead code is left out of some proofs, but it too can make a function undefined.
        whole = (
            run_symbolically(before, clock, inductive=True)
            if attempt.before.program.skipped
            else attempt.before
        )
        if not is_ever_defined(whole, clock):
            return FunctionReport("", "unknown", "BEFORE has undefined behaviour on every input")
    except (OutOfTime, Unsupported):
        return FunctionReport("", "unknown", "found no input on which BEFORE is defined")
    optional = {NO_OVERFLOW: barring_overflow, READ_ONCE: attempt.after.choices}
    assumptions = (*_assumptions(whole), *(words for words, needed in optional.items() if needed))
    return FunctionReport("", "proved", assumptions=assumptions)


def _holds_without_overflow(attempt: Comparison, affine: bool, clock: Clock) -> bool:
    """Only `index` gets this allowance, as an i64 is meant to wrap, and only where Z3 needs it."""
    ops = attempt.before.program.ops + attempt.after.program.ops
    if attempt.mismatch or any(
        "i64" in op.result_types and op.name in dialects.integers.OPERATIONS for op in ops
    ):
        return False
    wide = {term.op for term in subterms([attempt.failure]) if term.args and term.args[0].width == 64}
    if not attempt.goals or not (affine or (wide & DIVISIONS and "overflows" not in wide)):
        return False
    with suppress(OutOfTime):
        return impossible_without_overflow(attempt.failure, clock.share(0.2))
    return False


def _assumptions(run: Symbolic) -> Iterator[str]:
    program = run.program
    ops = program.ops[1:]
    types = [
        *program.function.regions[0][0].argument_types,
        *(text for op in ops for text in op.result_types),
    ]
    yield "BEFORE is free of undefined behaviour on the input, and the input holds no undefined bits"
    if any(text.startswith("memref") for text in types):
        yield "BEFORE's memrefs agree with their types; they may alias"
    if run.alone:
        yield "outside a launch, no other thread uses the memory meanwhile"
    if any(text == "index" for text in types):
        yield "`index` is 64 bits wide"
    if any(op.name in ("llvm.alloca", "llvm.getelementptr") for op in ops):
        yield f"types are laid out as on {program.target.name}, and allocas are aligned enough for their uses"
    if any(op.name in ("nvvm.inline_ptx", "llvm.inline_asm") for op in ops):
        yield "inline PTX does the same, given the same text, guard and operands"
    unknown = (op for op in ops if op.name not in MEANINGS and op.name not in TERMINATORS)
    names = sorted(
        {op.attributes.get("callee", op.name) for op in unknown}
        | {op.name for op in ops if _FLOAT_OP.fullmatch(op.name)}
    )
    if names:
        yield f"these do the same on both sides, given the same operands: {', '.join(names)}"
