"""`gpumemlab grade`."""

import io
import os
import signal
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from gpumemlab.cli.failure import reported_errors
from gpumemlab.errors import InputError


def grade(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The handed-in notebooks and zips, at any depth.")
    ],
    csv: Annotated[
        Path | None,
        typer.Option(
            help="Where to write the CSV. A name that is taken gets a number.", show_default="grades.csv"
        ),
    ] = None,
    timeout: Annotated[float, typer.Option(min=1, help="Seconds that each notebook's cells may take.")] = 120,
    jobs: Annotated[int, typer.Option(min=1, help="How many notebooks run at once.")] = min(
        os.cpu_count() or 1, 4
    ),
) -> None:
    """Run handed-in notebooks, and report who solved what.

    This runs the learners' code. It can write only to a scratch folder, but can read whatever you can.
    """
    # Kernels do not get our signals, so these must unwind and clean up as Ctrl-C does.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    with reported_errors(), tempfile.TemporaryDirectory() as fonts:
        os.environ["MPLCONFIGDIR"] = fonts  # Importing matplotlib would otherwise write to the home folder.
        _grade(folder, csv, timeout, jobs)


def _grade(folder: Path, csv: Path | None, timeout: float, jobs: int) -> None:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from gpumemlab.course.grading import report
    from gpumemlab.course.grading.files import find_hand_ins
    from gpumemlab.course.grading.grades import grade_all
    from gpumemlab.course.grading.learners import by_learner

    hand_ins = find_hand_ins(folder)
    csv = _destination(csv, folder)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True)) as progress:
        task = progress.add_task("Grading", total=len(hand_ins))
        learners = by_learner(grade_all(hand_ins, timeout, jobs, lambda: progress.advance(task)))
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every terminal has the marks, or every name
        sys.stdout.reconfigure(errors="backslashreplace")
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 160
    try:
        written = report.write_csv(learners, csv)
    finally:
        console.print(report.table(learners), report.LEGEND, *report.totals(learners), sep="\n")
    console.print(f"Wrote {report.printable(str(written))}", soft_wrap=True)


def _destination(csv: Path | None, folder: Path) -> Path:
    """Checked before the long run. The default is never inside the handed-in folder."""
    if csv is None:
        inside = Path.cwd().is_relative_to(folder.resolve())
        csv = folder.resolve().parent / "grades.csv" if inside else Path("grades.csv")
    if csv.is_dir() or not csv.parent.is_dir() or not os.access(csv.parent, os.W_OK):
        raise InputError(f"cannot write {csv}: give --csv a file name in a folder that you can write to")
    return csv
