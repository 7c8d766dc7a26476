"""A report as plain text, and as JSON."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, get_args

from gpumemlab.verifier.refute.counterexample import Counterexample
from gpumemlab.verifier.report import FunctionReport, Report, Verdict, as_text

MOST_UNCHANGED = 3  # more than this many unchanged functions are only counted
NO_ALIAS = "no argument overlaps another, or a global (--no-alias)"
NEEDS_ALIASING = "this needs arguments that overlap (if yours never do, use --no-alias)"
ONLY_THESE_SHAPES = "the same for all data on each of these shapes; nothing is claimed of other shapes"


def printable(text: str) -> str:
    """The user's text must not steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)


def headline(report: Report) -> str:
    counts = Counter(function.verdict for function in report.functions)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in get_args(Verdict) if counts[verdict])
    subject = ", ".join(report.passes) or "BEFORE against AFTER"
    return f"{subject} ({tally})" if len(report.functions) > 1 else subject


def shown_functions(report: Report) -> list[FunctionReport]:
    changed = [each for each in report.functions if each.verdict != "unchanged"]
    return changed if len(report.functions) - len(changed) > MOST_UNCHANGED else list(report.functions)


def source_line(source: str, line: int | None) -> str:
    lines = source.split("\n", line or 0)
    return lines[line - 1].strip()[:200] if line and line <= len(lines) else ""


def _labelled(label: str, texts: Iterable[str]) -> Iterator[tuple[str, str]]:
    return (("" if index else label, text) for index, text in enumerate(texts))


def counterexample_rows(example: Counterexample, source: str = "") -> Iterator[tuple[str, str]]:
    given = [f"{argument.name} = {argument.value}" for argument in example.arguments] + [*example.conditions]
    yield from _labelled("given", given)
    if example.thread:
        yield "in", str(example.thread)
    if example.line:
        yield f"line {example.line}", source_line(source, example.line)
    yield "expected", example.expected
    yield "actual", example.actual


def function_rows(function: FunctionReport, source: str = "") -> Iterator[tuple[str, str]]:
    if function.first_bad_pass:
        yield "first bad pass", function.first_bad_pass
    if function.counterexample:
        yield from counterexample_rows(function.counterexample, source)
    yield from _labelled("shapes", function.shapes)
    yield from _labelled("assuming", function.assumptions)
    yield from (("note", note) for note in function.notes)


def function_summary(function: FunctionReport) -> str:
    if example := function.counterexample:
        return f"{NEEDS_ALIASING}: {example.summary}" if example.needs_aliasing else example.summary
    return ONLY_THESE_SHAPES if function.verdict == "bounded" else function.reason


def report_assumptions(report: Report) -> list[str]:
    """What the user asked to be assumed of every function."""
    return [NO_ALIAS] * report.no_alias


def footer_rows(report: Report) -> Iterator[tuple[str, str]]:
    yield from (("assuming", text) for text in report_assumptions(report))
    if report.target:
        yield "layout", report.target
    yield from (("note", note) for note in report.notes)


@as_text.register
def function_text(function: FunctionReport, source: str = "") -> str:
    rows = list(function_rows(function, source))
    width = max((len(label) for label, _ in rows), default=0)
    heading = f"{function.title}: {function.verdict}" + f": {function_summary(function)}" * bool(
        function_summary(function)
    )
    return printable("\n".join([heading, *(f"  {label:{width}}  {text}".rstrip() for label, text in rows)]))


def version_table(report: Report) -> list[list[str]]:
    """A row for each function, and a column for each version."""

    def cell(outcome: Report | str, function: FunctionReport) -> str:
        if isinstance(outcome, str):
            return "n/a"
        same = (
            each for each in outcome.functions if (each.title, each.line) == (function.title, function.line)
        )
        return next((each.verdict for each in same), "n/a")

    rows = [
        [each.title, *(cell(outcome, each) for outcome in report.versions.values())]
        for each in report.functions
    ]
    return [["", *report.versions], *rows]


def columns(table: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)


@as_text.register
def report_text(report: Report) -> str:
    parts = [f"{report.verdict}: {headline(report)}"]
    if report.versions:
        parts.append(columns(version_table(report)))
    parts += (function_text(function, report.source) for function in shown_functions(report))
    footer = (f"{label}: {text}" for label, text in footer_rows(report))
    return printable("\n\n".join(filter(None, [*parts, "\n".join(footer)])))


def as_json(report: Report) -> dict[str, Any]:
    content: dict[str, Any] = {
        "verdict": report.verdict,
        "passes": report.passes,
        "mlir": report.version or None,
        "layout": report.target or None,
        "assumptions": report_assumptions(report),
        "notes": report.notes,
        "functions": [function_json(function) for function in report.functions],
    }
    if report.versions:
        content["versions"] = {
            name: {"error": each} if isinstance(each, str) else as_json(each)
            for name, each in report.versions.items()
        }
    return content


def function_json(function: FunctionReport) -> dict[str, Any]:
    keys = "name", "verdict", "scope", "line", "cause", "reason", "assumptions", "notes", "first_bad_pass"
    content = {key: getattr(function, key) for key in keys} | {
        "shapes": function.shapes,
        "counterexample": None,
    }
    if example := function.counterexample:
        keys_shown = "kind", "summary", "line", "expected", "actual", "conditions", "needs_aliasing"
        content["counterexample"] = {key: getattr(example, key) for key in keys_shown} | {
            "thread": example.thread and vars(example.thread),
            "arguments": [vars(each) | {"view": each.view and vars(each.view)} for each in example.arguments],
        }
    return content
