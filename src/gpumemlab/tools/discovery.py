"""Which compilers are installed, and in which versions."""

import os
import re
import shutil
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from gpumemlab.errors import InputError
from gpumemlab.tools.process import run_process

Version = int | str | Path | None
"""A major version (22 or "22"), a lower bound ("21+"), the path of an executable, or None for the newest."""

CONDA_HOME = "~/.gpumemlab"  # where the kit's advice puts an environment for each version of LLVM
_HOMEBREW = ("/opt/homebrew/opt/llvm/bin", "/usr/local/opt/llvm/bin")
_EXECUTABLES = {"polly": "opt", "mlir-runner": "mlir-(?:cpu-)?runner"}


@dataclass(frozen=True)
class Tool:
    name: str
    path: Path
    version: str

    @property
    def major(self) -> int:
        return version_numbers(self.version)[0]


def version_numbers(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version))


def accepts(wanted: Version, major: int) -> bool:
    if wanted is None:
        return True
    text = str(wanted)
    return major >= int(text[:-1]) if text.endswith("+") else major == int(text)


def find(name: str, version: Version = None) -> Tool | None:
    """The newest installed tool that fits `version`. A path that is no such tool is an error."""
    if version is None or (not isinstance(version, Path) and re.fullmatch(r"[0-9]+\+?", str(version))):
        return next((tool for tool in installed(name) if accepts(version, tool.major)), None)
    path = shutil.which(Path(str(version)).expanduser().absolute()) or shutil.which(str(version))
    if path is None:
        raise InputError(f"{str(version)!r} is neither a version number nor an executable {name}")
    if tool := _identify(name, Path(path)):
        return tool
    raise InputError(f"{path} does not look like {name}: --version printed no LLVM version")


def installed(name: str) -> tuple[Tool, ...]:
    """Every version of a tool, newest first."""
    return _search(name, search_path())


def search_path() -> str:
    """The folders that are searched. GPUMEMLAB_PATH, if set, replaces them."""
    conda = sorted(Path(CONDA_HOME).expanduser().glob("llvm*/bin"))
    usual = [os.environ.get("PATH", ""), Path(sys.prefix, "bin"), *conda, *_HOMEBREW]
    return os.environ.get("GPUMEMLAB_PATH", os.pathsep.join(map(str, usual)))


@cache
def _search(name: str, folders: str) -> tuple[Tool, ...]:
    executable = re.compile(rf"{_EXECUTABLES.get(name, re.escape(name))}(-\d+)?(\.exe)?")
    candidates: dict[Path, Path] = {}
    for folder in dict.fromkeys(filter(None, folders.split(os.pathsep))):
        for path in sorted(Path(folder).glob(f"{executable.pattern[:3]}*")):
            if executable.fullmatch(path.name) and shutil.which(path):
                candidates.setdefault(path.resolve(), path)
    by_version: dict[str, Tool] = {}
    for tool in filter(None, (_identify(name, path) for path in candidates.values())):
        by_version.setdefault(tool.version, tool)
    return tuple(sorted(by_version.values(), key=lambda tool: version_numbers(tool.version), reverse=True))


@cache
def _identify(name: str, path: Path) -> Tool | None:
    try:
        banner = run_process([str(path), "--version"], timeout=30).stdout
    except OSError:
        return None
    # Apple numbers its clang in its own way, and builds it without NVPTX.
    version = re.search(r"(?<!Apple )(?:LLVM|clang) version (\d+\.\d+\.\d+\w*)", banner)
    if version is None:
        return None
    if name == "polly" and "-polly-" not in run_process([str(path), "--help-hidden"], timeout=30).stdout:
        return None
    return Tool(name, path, version[1])
