"""`gpumemlab hunt`: looks for programs that a pass gets wrong."""

import json
import signal
from pathlib import Path
from typing import Annotated

import typer

from gpumemlab.cli.failure import reported_errors


def hunt(
    programs: Annotated[
        str,
        typer.Argument(
            metavar="PROGRAMS",
            help="launches, slots, inline-ptx, nests, loops, reshapes or kernels. The names"
            " gpu-decompose-memrefs, sroa and convert-nvvm-to-llvm stand for the first three with that pass.",
        ),
    ],
    passes: Annotated[str | None, typer.Option(help="The pipeline to hunt in, as for verify.")] = None,
    no_alias: Annotated[
        bool, typer.Option("--no-alias", help="Assume that arguments do not overlap.")
    ] = False,
    mlir: Annotated[
        str | None, typer.Option(help="A major version, or the path of an mlir-opt. By default the newest.")
    ] = None,
    seconds: Annotated[float, typer.Option(help="When to stop.")] = 40,
    seed: Annotated[
        int | None, typer.Option(help="Repeats a hunt. By default a new one is chosen and shown.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for each finding's program and draft report.")] = Path(
        "findings"
    ),
    rounds: Annotated[
        int | None, typer.Option(help="Stop after this many batches, if there is time left.")
    ] = None,
    jobs: Annotated[int | None, typer.Option(help="Worker processes. By default one for each core.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Generate programs, verify what passes make of them, and shrink each failure. Exits 1 if any fails."""
    from gpumemlab.verifier import hunt as hunts
    from gpumemlab.verifier.hunt.progress import shown_progress

    previous = signal.signal(
        signal.SIGTERM, signal.default_int_handler
    )  # as for Ctrl-C, report what was found
    try:
        with reported_errors(), shown_progress(seconds) as progress:
            report = hunts.hunt(
                programs,
                passes=passes,
                no_alias=no_alias,
                mlir=mlir,
                seconds=seconds,
                seed=seed,
                out=out,
                rounds=rounds,
                jobs=jobs,
                progress=progress,
            )
    finally:
        signal.signal(signal.SIGTERM, previous)
    with reported_errors():
        typer.echo(json.dumps(report.as_json(), indent=2) if as_json else repr(report))
    raise typer.Exit(report.exit_code)
