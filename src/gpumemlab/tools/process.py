"""Runs a child process with a time limit, and leaves nothing behind."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Finished:
    returncode: int | None  # None when the time limit ended it
    stdout: str
    stderr: str


def run_process(command: Sequence[str], stdin: str = "", *, timeout: float) -> Finished:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, env=_environment(), encoding="utf-8", errors="replace"
    ) as process:
        try:
            stdout, stderr = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            return Finished(None, "", "")
        finally:
            if process.returncode is None:
                kill_tree(process.pid)
        return Finished(process.returncode, stdout, stderr)


def _environment() -> dict[str, str]:
    # Symbolising a crash's stack takes LLVM seconds, and the kit drops the dump anyway.
    # Debian's mlir-runner would leave a profiling dump of every run in JITDUMPDIR.
    environment = os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1", "JITDUMPDIR": os.devnull}
    # MLIR emits no PTX if one of these names a toolkit that is gone, or one with no libdevice, as pip's is.
    for name in ("CUDA_ROOT", "CUDA_HOME", "CUDA_PATH"):
        if not os.access(Path(environment.get(name, ""), "nvvm/libdevice/libdevice.10.bc"), os.R_OK):
            environment.pop(name, None)
    return environment


def kill_group(leader: int) -> None:
    """Kill a process that has a session of its own, and all that it started, at one stroke.

    So it cannot start another in between, and a descendant whose own parent has gone is killed too.
    """
    if sys.platform == "win32":
        kill_tree(leader)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS refuses to signal a zombie
            os.killpg(leader, signal.SIGKILL)


def kill_tree(pid: int) -> None:
    """Kill a process and its descendants: a compiler may be a wrapper script."""
    import psutil  # here, so that the tools import on a borrowed card's machine, which may lack it

    with contextlib.suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
