"""Asks a compiler: live where it is installed, from a recording where it is not."""

import os
from collections.abc import Sequence
from pathlib import Path

from gpumemlab.errors import ToolMissing
from gpumemlab.tools import recordings
from gpumemlab.tools.discovery import Tool, Version, find
from gpumemlab.tools.output import Output, scrub
from gpumemlab.tools.packages import install_commands
from gpumemlab.tools.process import run_process

TIME_LIMIT = 60.0


def run(
    name: str,
    arguments: Sequence[str],
    stdin: str = "",
    *,
    version: Version = None,
    timeout: float = TIME_LIMIT,
) -> Output:
    """Run a tool on standard input. A failure is returned, not raised: see `Output.failure`."""
    if tool := find(name, version):
        output = execute(tool, arguments, stdin, timeout=timeout)
        if folder := os.environ.get("GPUMEMLAB_RECORD"):
            recordings.record(output, stdin, Path(folder))
        return output
    if recorded := recordings.replay(name, arguments, stdin, version):
        return recorded
    wanted = name if version is None else f"{name} {version}"
    raise ToolMissing(
        f"{wanted} is not installed, and only the lessons' own inputs are recorded. "
        f"To run this input: {install_command(name, version)}"
    )


def execute(tool: Tool, arguments: Sequence[str], stdin: str = "", *, timeout: float = TIME_LIMIT) -> Output:
    """Run an installed tool. Nothing is recorded or replayed."""
    finished = run_process([str(tool.path), *arguments], stdin, timeout=timeout)
    stdout, stderr = scrub(finished.stdout, finished.stderr, str(tool.path), tool.name)
    return Output(tool.name, tool.version, tuple(arguments), finished.returncode, stdout, stderr)


def install_command(name: str, version: Version = None) -> str:
    return ", or ".join(install_commands([(name, version)]))
