"""The commands that install compilers."""

import re
import sys
from collections.abc import Iterable

from gpumemlab.tools.discovery import CONDA_HOME, Version

NEWEST_TESTED = 22


def install_commands(wanted: Iterable[tuple[str, Version]]) -> list[str]:
    """One command for apt, and one that does as much of the same as conda can. Each package is named once."""
    debian, conda = {}, {}
    for name, version in wanted:
        pinned = re.fullmatch("[0-9]+", str(version))
        major = version if pinned else NEWEST_TESTED
        family = "mlir-{}-tools" if name.startswith("mlir") else "clang-{}" if name == "clang" else "llvm-{}"
        debian[family.format(major)] = True
        if name != "polly":  # conda-forge builds opt without it
            conda[str(version) if pinned else ""] = True
    if len(conda) > 1:
        conda.pop("", None)
    commands = [f"sudo apt install {' '.join(debian)}"] if sys.platform == "linux" or not conda else []
    return [*commands, " && ".join(map(_conda_command, conda))] if conda else commands


def _conda_command(major: str) -> str:
    """A conda environment holds only one version, so each gets its own, where the kit looks."""
    pin, folder = (f"={major}", f"llvm-{major}") if major else ("", "llvm")
    return f"conda create -p {CONDA_HOME}/{folder} -c conda-forge mlir{pin} llvm-tools{pin} clang{pin}"
