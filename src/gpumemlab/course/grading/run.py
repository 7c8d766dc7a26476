"""Runs a handed-in notebook's cells in a confined kernel of its own."""

import os
import signal
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty
from subprocess import Popen
from threading import Event

import zmq
from jupyter_client.blocking.client import BlockingKernelClient
from jupyter_client.connect import write_connection_file

from gpumemlab.course.exercises.supervision import POLL_SECONDS, resident_bytes
from gpumemlab.course.grading.scratch import confined

MOST_BYTES, START_SECONDS = 4 * 2**30, 60
_HELPER = "__import__('importlib').import_module('gpumemlab.course.grading.kernel')"


@dataclass
class Run:
    errors: dict[int, str] = field(default_factory=dict)  # by the cell's position
    ending: str = ""  # why the last cells did not run


class _Ended(Exception):
    """The kernel can run no more cells."""


def run_cells(cells: Mapping[int, str], scratch: Path, answers: Path, seconds: float, stop: Event) -> Run:
    """Runs each cell, even after an error. Every answer that is checked is saved in `answers`."""
    run, place = Run(), "while starting"
    with _kernel(scratch, stop) as kernel:
        try:
            setup = f"{_HELPER}.collect(get_ipython(), {str(answers)!r})"
            if error := kernel.execute(setup, time.monotonic() + START_SECONDS):
                raise _Ended(f"the grader's own code raised {error}")
            deadline = time.monotonic() + seconds
            for position, source in cells.items():
                place = f"in cell {position}"
                if error := kernel.execute(source, deadline, patience=seconds / 2):
                    run.errors[position] = error
            place = "after the last cell"
            kernel.execute(f"{_HELPER}.save_again()", deadline)
        except _Ended as reason:
            run.ending = f"{reason} {place}"
    return run


@dataclass
class _Kernel:
    process: Popen[bytes]
    client: BlockingKernelClient
    stop: Event

    def execute(self, source: str, deadline: float, patience: float = START_SECONDS) -> str:
        """The error that the cell raised, if any. A slow cell is interrupted, as its author would do."""
        self.client.execute(source, allow_stdin=False, stop_on_error=False)
        interrupt_at, interrupted = time.monotonic() + patience, False
        while not self.stop.is_set() and time.monotonic() < deadline:
            try:
                reply = self.client.shell_channel.get_msg(timeout=POLL_SECONDS)["content"]
            except Empty:
                if self.process.poll() is not None:
                    raise _Ended("the kernel died") from None
                if resident_bytes(self.process) > MOST_BYTES:
                    raise _Ended(f"stopped at {MOST_BYTES >> 20} MiB of memory") from None
                if not interrupted and time.monotonic() > interrupt_at:
                    os.killpg(self.process.pid, signal.SIGINT)
                    interrupted = True
            else:
                if interrupted:
                    return f"interrupted after {patience:g} seconds"
                error = f"{reply.get('ename', '')}: {reply.get('evalue', '')}"
                return error.partition("\n")[0].removesuffix(": ")[:120]
        raise _Ended("out of time")


@contextmanager
def _kernel(scratch: Path, stop: Event) -> Iterator[_Kernel]:
    """Socket files cannot clash as ports can."""
    file, _ = write_connection_file(
        str(scratch / "kernel.json"),
        transport="ipc",
        ip=str(scratch / "k"),
        key=os.urandom(16).hex().encode(),
    )
    with (
        confined(scratch, "ipykernel_launcher", "-f", file, "--HistoryManager.enabled=False") as process,
        zmq.Context() as context,
    ):
        client = BlockingKernelClient(connection_file=file, context=context)
        client.load_connection_file()
        # Nothing listens to the kernel's output, so no amount of it can fill the grader's memory.
        channel = client.shell_channel
        try:
            yield _Kernel(process, client, stop)
        finally:
            channel.socket.close(linger=0)
