"""Judges a pair of small MLIR functions with the verifier, and with no mlir-opt.

The verifier reads only MLIR's generic form, which is mlir-opt's job to print. So an exercise lets the
learner change only parts whose generic form can be written here.
"""

from gpumemlab.course.exercises.feedback import Evidence, Status, Verdict
from gpumemlab.ir.text import split
from gpumemlab.verifier.pairing import compare
from gpumemlab.verifier.report import FunctionReport
from gpumemlab.verifier.source import Source
from gpumemlab.verifier.wording import counterexample_rows, function_summary
from gpumemlab.views.report_figures import draw_counterexample

MLIR = "19+"  # for the exercises that run a pass: the first release with lesson 4's change


def compared(arguments: str, results: str, before: str, after: str) -> FunctionReport:
    """Two bodies in generic form, of a function with these arguments and result types."""
    types = ", ".join(argument.partition(": ")[2] for argument in split(arguments))
    # The verifier finds an argument's name by its location in the source.
    located = (f'{argument} loc("<stdin>":{line}:1)' for line, argument in enumerate(split(arguments), 1))
    head = f'"func.func"() <{{function_type = ({types}) -> ({results}), sym_name = "f"}}> ({{'
    opening = f'"builtin.module"() ({{\n{head}\n^bb0({", ".join(located)}):'
    old, new = ("\n".join([opening, body, *["}) : () -> ()"] * 2]) for body in (before, after))
    return compare(old, new, source=Source(split(arguments), shared=False)).functions[0]


def must_be_proved(function: FunctionReport) -> Verdict:
    if function.verdict == "proved":
        return Verdict(Status.SOLVED, "`proved`: AFTER agrees with BEFORE wherever BEFORE is defined.")
    return shown(function, Status.WRONG)


def shown(function: FunctionReport, status: Status) -> Verdict:
    message = f"`{function.verdict}`: {function_summary(function) or 'the two sides agree'}."
    if function.shapes:
        return Verdict(status, message, evidence=Evidence({"shapes": "\n".join(function.shapes)}))
    if not (example := function.counterexample):
        return Verdict(status, message)
    given = [text for label, text in counterexample_rows(example) if label in ("given", "")]
    facts = {"given": "\n".join(given)} if given else {}
    facts |= {"BEFORE": example.expected, "AFTER": example.actual}
    return Verdict(
        status,
        message,
        evidence=Evidence(facts, lambda: [*filter(None, [draw_counterexample(example.figure)])]),
    )
