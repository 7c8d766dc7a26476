"""`gpumemlab verify`: checks what passes make of some MLIR, checks a pair, or checks lit tests."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpumemlab.cli.failure import reported_errors
from gpumemlab.errors import InputError, ToolFailed

if TYPE_CHECKING:
    from gpumemlab.verifier import Report

INTERRUPTED = 130  # as for any command that Ctrl-C ends


def verify(
    paths: Annotated[
        list[str],
        typer.Argument(
            help="An MLIR file, or - for standard input, and what it became if no passes are given. "
            "With --lit, test files and folders."
        ),
    ],
    passes: Annotated[str | None, typer.Option(help="Passes to run, such as sroa,mem2reg.")] = None,
    mlir: Annotated[str | None, typer.Option(help="A major version, a path to mlir-opt, or all.")] = None,
    target: Annotated[str | None, typer.Option(help="Whose layout applies: nvptx64 or x86-64.")] = None,
    emit: Annotated[Path | None, typer.Option(help="Write reproducers to this folder, and run them.")] = None,
    timeout: Annotated[float, typer.Option(help="The solver's seconds for each function.")] = 20,
    no_alias: Annotated[
        bool, typer.Option("--no-alias", help="Assume that arguments do not overlap.")
    ] = False,
    lit: Annotated[bool, typer.Option("--lit", help="Take the passes from each file's RUN lines.")] = False,
    baseline: Annotated[
        str | None, typer.Option(help="With --lit, another mlir-opt. Only what differs from it is shown.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(help="With --lit, workers. By default one for each core.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Prove a rewrite right for every shape, or show an input on which it is wrong.

    Exits 0 for proved or unchanged, 1 for refuted or compiler-failed, 3 for unknown or bounded, and 2 for
    bad input.
    """
    from gpumemlab import verifier
    from gpumemlab.verifier import wording
    from gpumemlab.verifier.source import File

    def read(name: str) -> File:
        return File.read(sys.stdin.buffer, "<stdin>") if name == "-" else File.of(Path(name))

    with reported_errors():
        if lit:
            if passes is not None or emit:
                raise InputError(
                    "--lit reads the passes from RUN lines, and takes neither --passes nor --emit"
                )
            options = {"mlir": mlir, "baseline": baseline, "target": target, "timeout": timeout, "jobs": jobs}
            raise typer.Exit(_verify_lit(paths, as_json, no_alias=no_alias, **options))
        if baseline is not None or jobs is not None or len(paths) > 2:
            raise InputError("--baseline, --jobs and more than two files all need --lit")
        if folder := next((path for path in paths if Path(path).is_dir()), None):
            raise InputError(f"{folder} is a folder; to verify the lit tests in it, add --lit")
        before, after = paths[0], paths[1] if len(paths) == 2 else None
        if before == after == "-":
            raise InputError("only one of the two files can be standard input")
        if emit and emit.exists() and not emit.is_dir():
            raise InputError(f"--emit needs a folder, and {emit} is a file")
        sides = read(before), None if after is None else read(after)
        if passes is None and after is None and "RUN:" in sides[0].text:
            raise InputError("give --passes or a second file, or --lit to take the passes from the RUN lines")
        report = verifier.verify(
            *sides, passes=passes, mlir=mlir, target=target, timeout=timeout, no_alias=no_alias
        )
        if not as_json:
            typer.echo(f"{report}\ncompiler: {report.provenance}")
        reproducers = _emit(report, emit) if emit else {}
        if as_json:
            content = wording.as_json(report)
            for index, (folder, outcome) in reproducers.items():
                content["functions"][index] |= {"reproducer": folder, "confirmation": outcome}
            typer.echo(json.dumps(content, indent=2))
        else:
            for index, (folder, outcome) in reproducers.items():
                typer.echo(wording.printable(f"{report.functions[index].title}: wrote {folder}; {outcome}"))
    raise typer.Exit(report.exit_code)


def _verify_lit(paths: list[str], as_json: bool, **options: Any) -> int:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from gpumemlab.verifier import lit

    # Rich would take a log for a terminal if a variable asked for colours.
    columns, console = (*Progress.get_default_columns()[:2], MofNCompleteColumn()), Console(stderr=True)
    with Progress(*columns, console=console, transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("sections", total=None)
        report = lit.verify_lit(
            paths, progress=lambda done, total: bar.update(task, completed=done, total=total), **options
        )
    typer.echo(json.dumps(lit.wording.as_json(report), indent=2) if as_json else repr(report))
    return INTERRUPTED if report.interrupted else report.exit_code


def _emit(report: Report, folder: Path) -> dict[int, tuple[str, str]]:
    """For each function that went wrong, where its reproducer is and what came of running it."""
    from gpumemlab.gpu.probe import probe
    from gpumemlab.verifier import reproducer

    written = {}
    for index, function in enumerate(report.functions):
        if function.verdict in ("refuted", "compiler-failed") and function.modules:
            place, files = reproducer.emit(report, function, folder)
            run_ptx = _run_ptx if files.needs_gpu and probe().problem is None else None
            written[index] = str(place), str(reproducer.confirm(files, function.mlir, run_ptx))
    return written


def _run_ptx(ptx: str, kernel: str, count: int) -> bytes:
    from gpumemlab.gpu.probe import require_device
    from gpumemlab.gpu.ptx import load_ptx

    try:
        out = require_device().zeros(count + 1, "uint8")
        load_ptx(ptx, kernel)((1,), (1,), (out,))
        return bytes(out.get()[:count])
    except RuntimeError as error:  # CuPy's driver and runtime errors
        raise ToolFailed(str(error)) from None
