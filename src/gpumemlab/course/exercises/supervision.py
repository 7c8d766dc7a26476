"""Child processes that run learners' code, and that never outlive their use."""

import contextlib
from collections.abc import Iterator, Sequence
from subprocess import DEVNULL, Popen
from typing import Any

import psutil

from gpumemlab.tools.process import kill_group, kill_tree

POLL_SECONDS = 0.05


@contextlib.contextmanager
def supervised(command: Sequence[str], **options: Any) -> Iterator[Popen[bytes]]:
    with Popen(command, stderr=DEVNULL, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            if process.returncode is None:
                kill_tree(process.pid)
            kill_group(process.pid)
            process.wait()


def resident_bytes(process: Popen[bytes]) -> int:
    """Polled, because macOS does not enforce a memory rlimit."""
    try:
        return int(psutil.Process(process.pid).memory_info().rss)
    except psutil.Error:
        return 0
