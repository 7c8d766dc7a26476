"""What a compiler printed, and where that came from."""

from __future__ import annotations

import re
import signal
from dataclasses import dataclass

from gpumemlab.errors import ToolFailed

_PROJECTS = {"mlir": "MLIR", "clang": "clang", "polly": "Polly", "nvrtc": "NVRTC"}


@dataclass(frozen=True)
class Output:
    tool: str
    version: str
    arguments: tuple[str, ...]
    returncode: int | None  # None when the time limit ended it
    stdout: str
    stderr: str
    recorded: bool = False

    @property
    def label(self) -> str:
        """Such as "recorded, MLIR 22.1.8"."""
        project = _PROJECTS.get(self.tool.partition("-")[0], "LLVM")
        return f"{'recorded' if self.recorded else 'live'}, {project} {self.version}"

    @property
    def failure(self) -> str | None:
        """Why the run failed, if it did. mlir-opt can print an error and still exit 0."""
        if self.returncode is None:
            return f"{self.tool} did not finish within its time limit"
        if self.returncode < 0:
            names = {member.value: member.name for member in signal.Signals}
            cause = names.get(-self.returncode, f"signal {-self.returncode}")
            return f"{self.tool} crashed ({cause})\n{self.stderr}".strip()
        if self.returncode or re.search(r"^(?:\S+: )?error: ", self.stderr, re.MULTILINE):
            return self.stderr.strip() or f"{self.tool} exited with status {self.returncode}"
        return None

    def checked(self) -> Output:
        if self.failure:
            raise ToolFailed(self.failure)
        return self


def scrub(stdout: str, stderr: str, executable: str, name: str) -> tuple[str, str]:
    """Drop what differs between two runs of one compiler: timings, its own path and stack dumps."""
    stdout = re.sub(r"\b(?:LLVMIRToISA|ISAToBinary)TimeInMs = \d+ : i64(?:, )?", "", stdout)
    dump = r"^(?:PLEASE submit a bug report|Stack dump(?::| without symbol names)).*"
    stderr = re.sub(dump, "", stderr, flags=re.MULTILINE | re.DOTALL)
    basename = re.escape(re.split(r"[\\/]", executable)[-1])
    return stdout, re.sub(rf"^{basename}:", f"{name}:", stderr.replace(executable, name), flags=re.MULTILINE)
