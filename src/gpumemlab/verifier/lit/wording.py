"""A report on lit tests as plain text, and as JSON."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, get_args

from gpumemlab.verifier.lit.results import Checked, Judged, LitReport
from gpumemlab.verifier.report import Verdict, as_text
from gpumemlab.verifier.steps import SETTLED, merged
from gpumemlab.verifier.wording import NO_ALIAS, columns, printable

MOST_LINES = 8  # of the places in one file that were skipped for one reason


@as_text.register
def report_text(report: LitReport) -> str:
    doubtful = [each for each in report.functions if each.result and each.result.verdict not in SETTLED]
    # The worst come last, next to the table, where a terminal leaves them in sight.
    doubtful.sort(key=lambda each: -get_args(Verdict).index(_verdict(each.result)))
    table = _differences(report) if report.baseline else _counts(report)
    parts = [
        "\n".join(_skipped(report)),
        *map(_details, doubtful),
        "\n".join(f"assuming: {text}" for text in _assumptions(report)),
        "\n".join(_summary(report)),
        columns(table) if len(table) > 1 else "",
    ]
    return printable("\n\n".join(filter(None, parts)))


def _verdict(judged: Judged | None) -> str:
    return judged.verdict if judged else "n/a"


def _details(function: Checked) -> str:
    assert function.result
    return f"{function.path}:{function.line}: {', '.join(function.passes)}\n{function.result.text}"


def _skipped(report: LitReport) -> Iterator[str]:
    lines: dict[tuple[bool, str, str], list[str]] = defaultdict(list)
    for each in report.skipped:
        lines[not each.by_design, each.path, each.reason].append(str(each.line))
    for (failed, path, reason), numbers in sorted(lines.items()):
        more = f" and {len(numbers) - MOST_LINES} more" * (len(numbers) > MOST_LINES)
        yield f"{'not run' if failed else 'skipped'}: {path}:{','.join(numbers[:MOST_LINES])}{more}: {reason}"


def _assumptions(report: LitReport) -> tuple[str, ...]:
    results = (each.result for each in report.functions if each.result)
    return merged([*[NO_ALIAS] * report.no_alias, *(text for each in results for text in each.assumptions)])


def _summary(report: LitReport) -> Iterator[str]:
    yield f"compiler: {report.compiler}"
    if report.baseline:
        yield f"baseline: {report.baseline}"
        differing = sum(bool(each.functions) for each in report.compared)
        yield f"The builds differ on {differing} of {len(report.compared)} sections."
        yield "The verdict and the exit status are this build's, on those differences alone."
    if report.interrupted:
        yield "It was interrupted, so not every section was verified."
    elif not report.compared:
        yield "Nothing could be verified."
    elif not report.is_complete:
        yield "Some sections could not be run, so the verdict is no better than unknown."
    yield f"verdict: {report.verdict}"


def _counts(report: LitReport) -> list[list[str]]:
    """Functions by verdict, and sections or RUN lines that were passed over, for each file."""
    counts: dict[str, Counter[str]] = {path: Counter() for path in report.files}
    for function in report.functions:
        counts[function.path][_verdict(function.result)] += 1
    for skipped in report.skipped:
        counts[skipped.path]["skipped" if skipped.by_design else "not run"] += 1
    header = [*get_args(Verdict), "skipped", "not run"]
    rows = [*counts.items(), ("total", sum(counts.values(), Counter[str]()))]
    return [["file", *header], *([name, *(str(row[key] or "-") for key in header)] for name, row in rows)]


def _differences(report: LitReport) -> list[list[str]]:
    rows = (
        [
            f"{each.path}:{each.line}",
            each.title,
            _verdict(each.baseline),
            _verdict(each.result),
            ", ".join(each.passes),
        ]
        for each in report.functions
    )
    return [["test", "function", "baseline", "this build", "passes"], *rows]


def as_json(report: LitReport) -> dict[str, Any]:
    def function(each: Checked) -> dict[str, Any]:
        known = each.result or each.baseline
        assert known
        own = each.result.json if each.result else {"name": known.json["name"], "verdict": None}
        baseline = {"baseline": each.baseline and each.baseline.json} if report.baseline else {}
        return {"file": each.path, "passes": each.passes, **own, "line": each.line, **baseline}

    return {
        "verdict": report.verdict,
        "compiler": report.compiler,
        "baseline": report.baseline,
        "assumptions": [NO_ALIAS] * report.no_alias,
        "interrupted": report.interrupted,
        "sections": len(report.compared),
        "functions": list(map(function, report.functions)),
        "skipped": [
            {"file": each.path, "line": each.line, "reason": each.reason, "by_design": each.by_design}
            for each in report.skipped
        ],
    }
