"""Worker processes that play rounds. Each is a fresh interpreter, which needs no `fork` and no `__main__`."""

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from queue import Empty, SimpleQueue

from gpumemlab.errors import ToolFailed
from gpumemlab.tools.process import kill_group
from gpumemlab.verifier.hunt.messages import Message, Round, RoundOver


class Pool:
    """Hands each idle worker the next round, and passes on what they say."""

    def __init__(self, rounds: Iterator[Round], size: int) -> None:
        self.rounds, self.size = rounds, size
        self.inbox: SimpleQueue[tuple[subprocess.Popen[bytes], Message | Exception]] = SimpleQueue()
        self.cleanup = contextlib.ExitStack()
        self.playing = 0

    def __enter__(self) -> "Pool":
        with self.cleanup as stack:
            # Hypothesis would keep caches in the working directory.
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="gpumemlab-hunt-"))
            environment = os.environ | {
                "HYPOTHESIS_STORAGE_DIRECTORY": scratch,
                "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            }
            environment.pop("GPUMEMLAB_RECORD", None)  # generated programs are no part of any lesson
            for _, round_ in zip(range(self.size), self.rounds, strict=False):
                self._give(self._start(environment), round_)
            self.cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def receive(self, timeout: float) -> Message | None:
        try:
            worker, message = self.inbox.get(timeout=max(timeout, 0))
        except Empty:
            return None
        if isinstance(message, Exception):
            raise message
        if isinstance(message, RoundOver):
            self.playing -= 1
            if round_ := next(self.rounds, None):
                self._give(worker, round_)
        return message

    def _start(self, environment: dict[str, str]) -> subprocess.Popen[bytes]:
        # In a session of its own, a worker is spared the terminal's Ctrl-C, and a compiler that the
        # signal killed cannot be mistaken for one that crashed.
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            start_new_session=True,
        )
        listener = threading.Thread(target=self._listen, args=(worker,), daemon=True)
        self.cleanup.enter_context(worker)
        listener.start()
        self.cleanup.callback(listener.join)
        self.cleanup.callback(kill_group, worker.pid)
        return worker

    def _give(self, worker: subprocess.Popen[bytes], round_: Round) -> None:
        assert worker.stdin
        self.playing += 1
        with contextlib.suppress(BrokenPipeError):  # its listener reports a worker that has died
            os.write(worker.stdin.fileno(), pickle.dumps(round_))

    def _listen(self, worker: subprocess.Popen[bytes]) -> None:
        assert worker.stdout
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                self.inbox.put((worker, pickle.load(worker.stdout)))
        self.inbox.put((worker, ToolFailed("a worker of the hunt ended unexpectedly")))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
