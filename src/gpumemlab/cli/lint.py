"""`gpumemlab lint`: checks the inline PTX in CUDA sources."""

import json
import secrets
from pathlib import Path
from typing import Annotated

import typer

from gpumemlab.cli.failure import reported_errors


def lint(
    paths: Annotated[list[Path], typer.Argument(help="CUDA, C++ and Python files, or folders to search.")],
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Leave out these files or folders. Repeatable.")
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Also exit 1 for a warning, an unread file or an empty folder.")
    ] = False,
    github: Annotated[
        bool, typer.Option("--github", help="Also print annotations for GitHub Actions.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Check inline PTX. Exits 1 if it finds an error; warnings alone exit 0."""
    from gpumemlab.lint import lint_paths

    if github and as_json:
        raise typer.BadParameter("--github and --json both write to standard output; choose one.")
    with reported_errors():
        report = lint_paths(paths, exclude or ())
    lines = [json.dumps(report.as_json(), indent=2) if as_json else repr(report)]
    if github:
        # The report quotes names and code, which GitHub must not take for commands.
        token = secrets.token_hex(16)
        annotations = [finding.annotation() for finding in report.findings]
        lines = [*annotations, f"::stop-commands::{token}", *lines, f"::{token}::"]
    typer.echo("\n".join(lines))
    is_doubtful = report.warnings or report.unread_files or report.empty_folders
    raise typer.Exit(1 if report.errors or (strict and is_doubtful) else 0)
