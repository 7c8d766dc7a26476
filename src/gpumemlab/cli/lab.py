"""`gpumemlab lab`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from gpumemlab.cli.failure import reported_errors
from gpumemlab.errors import InputError

FIRST_NOTEBOOK = "00_start.ipynb"
_FOLDER_OPTIONS = ("notebook-dir", "ServerApp.root_dir", "ServerApp.notebook_dir", "NotebookApp.notebook_dir")


def lab(
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[DIR] [JUPYTER OPTIONS]",
            help="Where your notebooks live (default: the course that you are in, else gpumemlab-course), "
            "and options such as --port=8890.",
        ),
    ] = None,
    copy_only: Annotated[bool, typer.Option("--copy-only", help="Do not start JupyterLab.")] = False,
) -> None:
    """Copy the notebooks to DIR, never over a file that is there, and open JupyterLab."""
    from gpumemlab.course.notebooks import NOTICE, course_folder, hand_out, post_notice

    with reported_errors():
        named, options = _split(arguments or [])
        folder = course_folder(named)
        handout = hand_out(folder)
        has_news = not copy_only and post_notice(folder, handout.notes)
    kept = len(handout.current + handout.outdated + handout.foreign)
    typer.echo(f"{folder}: {len(handout.copied)} files copied, {kept} already there and left as they are.")
    for note in handout.notes:
        typer.echo(f"  {note}")
    if not copy_only:
        # With no page named, JupyterLab reopens whatever the learner had open.
        page = NOTICE if has_news else FIRST_NOTEBOOK if FIRST_NOTEBOOK in handout.copied else None
        _become_jupyterlab(folder, options, page)


def _split(arguments: list[str]) -> tuple[Path | None, list[str]]:
    """The folder may stand anywhere among Jupyter's options, or be the value of one of them."""
    folders, options, words = [], [], iter(arguments)
    for word in words:
        if not word.startswith("-"):
            folders.append(word)
            continue
        name, equals, value = word.lstrip("-").partition("=")
        if not equals and not _is_flag(name) and (value := next(words, "")):
            word = f"{word}={value}"
        if name in _FOLDER_OPTIONS:
            folders.append(value)
        else:
            options.append(word)
    if len(folders) > 1:
        raise InputError(f"name one folder, not {' and '.join(folders)}")
    if folders and folders[0].endswith(".ipynb"):
        raise InputError(f"name the course's folder, not the notebook {folders[0]}")
    return Path(folders[0]).expanduser() if folders else None, options


def _is_flag(name: str) -> bool:
    from jupyter_server import serverapp
    from jupyterlab.labapp import LabApp

    return name in serverapp.flags or name in LabApp.flags


def _become_jupyterlab(folder: Path, options: list[str], page: str | None) -> None:
    command = [sys.executable, "-m", "jupyterlab", f"--ServerApp.root_dir={folder.resolve()}"]
    command.append("--ServerApp.kernel_spec_manager_class=gpumemlab.course.kernels.Kernels")
    command.append("--ServerApp.jpserver_extensions=gpumemlab.views.saving=True")
    if page:
        command.append(f"--LabApp.default_url=/lab/tree/{page}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # containers often have no other user
        command.append("--allow-root")
    # Jupyter refuses an option that is given twice, so the learner's own replaces ours.
    theirs = {option.partition("=")[0] for option in options}
    sys.stdout.flush()
    os.execv(sys.executable, [*(word for word in command if word.partition("=")[0] not in theirs), *options])
