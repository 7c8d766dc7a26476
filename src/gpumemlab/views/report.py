"""A verifier's report, for a notebook."""

import re
from dataclasses import replace
from html import escape

from gpumemlab.errors import GpumemlabError
from gpumemlab.verifier import FunctionReport, Report, Verdict, reproducer, wording
from gpumemlab.views.listing import badge, table
from gpumemlab.views.report_diff import side_by_side
from gpumemlab.views.report_figures import draw_counterexample

MOST_DRAWN = 3  # each also costs a run of its reproducer
_LOOKS: dict[Verdict, tuple[str, str]] = {
    "refuted": ("✗", "#B34700"),
    "compiler-failed": ("✗", "#B34700"),
    "unknown": ("?", "#7A5C00"),
    "bounded": ("≈", "#005A8C"),
    "proved": ("✓", "#00694C"),
    "unchanged": ("=", "#5F6368"),
}


def report_bundle(report: Report) -> dict[str, str]:
    """Results are in both forms. Which compiler ran, and whether a run confirmed it, is only in the HTML."""
    return {"text/html": report_html(report), "text/plain": repr(report)}


def report_html(report: Report) -> str:
    parts = [
        f"<p>{_verdict(report.verdict)} <b>{_text(wording.headline(report))}</b></p>",
        badge(report.provenance),
    ]
    if report.versions:
        header, *rows = wording.version_table(report)
        parts.append(table(header, rows)._repr_html_())
    drawn = [function for function in report.functions if function.counterexample][:MOST_DRAWN]
    shown = wording.shown_functions(report)
    parts += (_function(function, report, any(function is each for each in drawn)) for function in shown)
    listed = wording.report_assumptions(report) if any(each.assumptions for each in shown) else []
    parts.append(_rows([(label, text) for label, text in wording.footer_rows(report) if text not in listed]))
    if report.verdict != "unchanged":
        parts.append(_listing(report))
    # Without these classes, MathJax takes the text between two PTX placeholders for a formula.
    return f'<div class="mathjax_ignore tex2jax_ignore">{"".join(parts)}</div>'


def _text(text: str) -> str:
    return escape(wording.printable(text))


def _verdict(verdict: Verdict) -> str:
    sign, colour = _LOOKS[verdict]
    look = f"background:{colour};color:#fff;border-radius:.3em;padding:.15em .55em;white-space:nowrap"
    return f'<b style="{look}">{sign} {verdict}</b>'


def _function(function: FunctionReport, report: Report, in_full: bool) -> str:
    if function.assumptions:
        function = replace(function, assumptions=(*wording.report_assumptions(report), *function.assumptions))
    rows, picture = list(wording.function_rows(function, report.source)), None
    if in_full and function.counterexample:
        picture = draw_counterexample(function.counterexample.figure)
        outcome = reproducer.confirm(reproducer.reproducer(function), function.mlir)
        rows.append((outcome.status, outcome.account))
    verdict = _verdict(function.verdict) if len(report.functions) > 1 else ""
    heading = (
        f"<p>{verdict} <code>{_text(function.title)}</code> {_text(wording.function_summary(function))}</p>"
    )
    return f'<div style="margin-top:.8em">{heading}{_rows(rows)}{picture.html() if picture else ""}</div>'


def _rows(rows: list[tuple[str, str]]) -> str:
    look = "text-align:left;vertical-align:top;padding:.1em .8em .1em 0;max-width:none"
    cells = []
    for label, text in rows:
        content = re.sub(r"`([^`]*)`", r"<code>\1</code>", _text(text))
        content = f"<code>{_text(text)}</code>" if label.startswith("line") else content
        heading = f'<th style="{look};white-space:nowrap">{_text(label)}</th>'
        cells.append(f'<tr style="background:none">{heading}<td style="{look}">{content}</td></tr>')
    return (
        f'<table style="margin:.3em 0;table-layout:auto;font-size:inherit">{"".join(cells)}</table>'
        * bool(rows)
    )


def _listing(report: Report) -> str:
    try:
        after = report.after()
    except GpumemlabError as error:  # a recording may cover the verdict and not the listing
        after = f"// {error}"
    at_fault: tuple[list[int], list[int]] = [], []
    if example := report.counterexample:
        at_fault[0].extend([example.line] if example.line else [])
        # What a pass prints keeps the places of the source, so only a pair has lines of AFTER.
        at_fault[0 if report.passes else 1].extend(example.racing_lines)
    listing = side_by_side(report.source, after, at_fault, renamed=bool(report.passes))
    opened = " open" if report.exit_code else ""
    return f"<details{opened}><summary>The IR before and after</summary>{listing}</details>"
