"""A hunt in a notebook cell: live where a compiler is installed, and plainly not run where none is."""

import html
from collections.abc import Callable

from IPython.display import DisplayHandle

from gpumemlab import tools
from gpumemlab.course.exercises.base import Exercise
from gpumemlab.errors import InputError, ToolMissing
from gpumemlab.verifier.hunt import HuntReport, hunt
from gpumemlab.views.listing import Listing, badge
from gpumemlab.views.wording import count

REDRAW_SECONDS = 0.5


def watch_hunt(
    pass_name: str,
    *,
    seed: int | None = None,
    rounds: int = 4,
    seconds: float = 120,
    mlir: tools.Version = None,
) -> HuntReport | None:
    """Show a hunt as it goes, then its findings. Returns None if it did not run to its end.

    A hunt cannot be recorded, since another version of Hypothesis generates other programs. So all of
    this is shown as HTML alone, which nbval does not compare.
    """
    if Exercise.collector:  # No mark depends on a hunt, and it would use up the notebook's time.
        return None
    handle, drawn = DisplayHandle(), 0.0  # type: ignore[no-untyped-call]

    def show(page: str, *, first: bool = False) -> None:
        draw: Callable[..., None] = handle.display if first else handle.update
        draw({"text/html": page}, raw=True)

    def progress(report: HuntReport) -> None:
        nonlocal drawn
        if report.seconds > drawn + REDRAW_SECONDS:
            drawn = report.seconds
            show(Listing(progress_text(report), provenance="hunting")._repr_html_())

    show(badge("starting"), first=True)
    try:
        report = hunt(pass_name, mlir=mlir, seed=seed, rounds=rounds, seconds=seconds, progress=progress)
    except ToolMissing as missing:
        show(badge("not run") + html.escape(f"The hunt did not run, and is never replayed: {missing}"))
        return None
    except InputError:
        show(badge("not run"))
        raise
    show(_page(report))
    return None if report.interrupted else report


def progress_text(report: HuntReport) -> str:
    """A program that fails becomes a finding only once it has been shrunk, which takes a while."""
    failed = report.generated["refuted"] + report.generated["compiler-failed"]
    counts = f"{count(report.generated.total(), 'program')} tried in {report.seconds:.0f} s"
    lines = [
        f"{report.pass_name}, MLIR {report.version}, seed {report.seed}",
        f"{counts}, and {failed:,} failed.",
    ]
    if failed:
        lines.append("Each failure is being shrunk to a small example. The distinct ones appear here.")
    return "\n".join([*lines, *(f"  {finding.title}" for finding in report.findings)])


def _page(report: HuntReport) -> str:
    page = Listing(repr(report), provenance=f"live, MLIR {report.version}")._repr_html_()
    for finding in report.findings:
        why = finding.explanation
        words = "\n\n".join(filter(None, [why.report or why.actual, why.confirmation]))
        body = Listing(finding.text, "mlir")._repr_html_() + Listing(words)._repr_html_()
        page += f"<details><summary>{html.escape(finding.title)}</summary>{body}</details>"
    return page
