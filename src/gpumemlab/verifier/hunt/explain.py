"""Checks a shrunk program once more, on its own as a user would, and says what goes wrong."""

from gpumemlab.errors import GpumemlabError
from gpumemlab.verifier.compiler import compile_some
from gpumemlab.verifier.driver import verify
from gpumemlab.verifier.hunt.execution.observe import NOT_RUN, observe
from gpumemlab.verifier.hunt.grammars.aggregates import TARGET
from gpumemlab.verifier.hunt.grammars.inline_ptx import PtxProgram
from gpumemlab.verifier.hunt.judge import SOLVER_SECONDS, Judge, Ruling
from gpumemlab.verifier.hunt.messages import Explanation
from gpumemlab.verifier.hunt.specimen import Specimen
from gpumemlab.verifier.report import FunctionReport
from gpumemlab.verifier.reproducer import confirm, reproducer

VALID_OUTPUT = "valid IR that behaves as the input does"


def explain(program: Specimen, ruling: Ruling, judge: Judge) -> Explanation | None:
    """None if the failure needed the rest of its batch."""
    if ruling.verdict == "compiler-failed":
        (alone,) = compile_some(judge.tool, judge.pipeline, [program.text])
        summary = "the compiler fails on valid input"
        return Explanation(judge.pipeline, summary, VALID_OUTPUT, alone.failure) if alone.failure else None
    report = verify(
        program.text,
        passes=judge.passes,
        no_alias=judge.no_alias,
        mlir=judge.tool.path,
        target=TARGET,
        timeout=SOLVER_SECONDS,
    )
    for function in report.functions:
        if example := function.counterexample:
            confirmation = _confirmation(program, function, judge)
            return Explanation(
                judge.pipeline, example.summary, example.expected, example.actual, repr(report), confirmation
            )
    return None


def _confirmation(program: Specimen, function: FunctionReport, judge: Judge) -> str:
    """The counterexample's own run if that shows the fault, and otherwise the hunt's closer look."""
    reads_ptx = isinstance(program, PtxProgram)
    outcome = "not confirmed: llc's output looks right"
    if not reads_ptx:
        confirmation = confirm(reproducer(function), judge.tool.path)
        outcome = str(confirmation)
        if confirmation.status == "confirmed":
            return outcome
    try:
        # A judge of its own leaves the batch of the hunt's judge as it is.
        (difference,) = observe([program], Judge(judge.tool, judge.passes, judge.no_alias))
    except GpumemlabError as obstacle:
        return (
            f"not run: llc did not compile this program, to confirm the fault: {obstacle}"
            if reads_ptx
            else outcome
        )
    how = "in llc's output" if reads_ptx else "run on lli with every access checked"
    return outcome if difference in (None, NOT_RUN) else f"confirmed: {how}, {difference}"
