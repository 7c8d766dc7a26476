"""The `gpumemlab` command. Each subcommand has a module, which imports its machinery only when it runs."""

from typing import Annotated

import typer

from gpumemlab.cli.doctor import doctor
from gpumemlab.cli.grade import grade
from gpumemlab.cli.hunt import hunt
from gpumemlab.cli.lab import lab
from gpumemlab.cli.lint import lint
from gpumemlab.cli.verify import verify

app = typer.Typer(
    help="A course and a checker for how compilers handle GPU memory.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"gpumemlab {version('gpumemlab')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


app.command(context_settings={"ignore_unknown_options": True})(lab)
app.command()(doctor)
app.command()(verify)
app.command()(hunt)
app.command()(lint)
app.command()(grade)
