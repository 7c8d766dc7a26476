"""Worker processes that share out tasks. Each is a fresh interpreter, and needs no `fork` or `__main__`."""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any, Generic, Self, TypeVar

from gpumemlab.errors import InputError
from gpumemlab.tools.process import kill_group

MOST_JOBS = 256
Task = TypeVar("Task")
Message = TypeVar("Message")


class Done:
    """What a worker says at the end of each task."""


@dataclass(frozen=True)
class Lost(Generic[Task]):
    """The task during which a worker died."""

    task: Task


class Pool(Generic[Task, Message]):
    """Hands each idle worker the next task, and passes on what `work` yields. Leaving it ends them all.

    `work` must be a function that can be imported. An error of the kit that it raises is raised here.
    """

    def __init__(
        self,
        work: Callable[[Task], Iterable[Message]],
        tasks: Iterable[Task],
        size: int,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.work, self.tasks, self.size = work, iter(tasks), size
        path = os.pathsep.join(filter(None, sys.path))
        self.environment = {**os.environ, **(environment or {}), "PYTHONPATH": path}
        self.environment.pop("GPUMEMLAB_RECORD", None)  # what workers compile is no part of any lesson
        self.inbox: SimpleQueue[tuple[subprocess.Popen[bytes], Any]] = SimpleQueue()
        self.cleanup = contextlib.ExitStack()
        self.busy: dict[subprocess.Popen[bytes], Task] = {}

    def __enter__(self) -> Self:
        with self.cleanup as stack:
            for _ in range(self.size):
                self._give_next()
            self.cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def receive(self, timeout: float) -> Message | Lost[Task] | None:
        try:
            worker, message = self.inbox.get(timeout=max(timeout, 0))
        except Empty:
            return None
        if isinstance(message, Exception):
            raise message
        if message is Done:
            del self.busy[worker]
            self._give_next(worker)
        elif message is not Lost:
            return message  # type: ignore[no-any-return]
        elif worker in self.busy:
            lost = Lost(self.busy.pop(worker))
            self._give_next()
            return lost
        return None

    def _give_next(self, worker: subprocess.Popen[bytes] | None = None) -> None:
        if (task := next(self.tasks, None)) is None:
            return
        worker = worker or self._start()
        assert worker.stdin
        self.busy[worker] = task
        unsent = pickle.dumps((self.work, task))
        with contextlib.suppress(BrokenPipeError):  # its listener reports a worker that has died
            while unsent:
                unsent = unsent[os.write(worker.stdin.fileno(), unsent) :]

    def _start(self) -> subprocess.Popen[bytes]:
        # In a session of its own, a worker is spared the terminal's Ctrl-C, and a compiler that the
        # signal killed cannot be mistaken for one that crashed.
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self.environment,
            start_new_session=True,
        )
        listener = threading.Thread(target=self._listen, args=(worker,), daemon=True)
        self.cleanup.enter_context(worker)
        listener.start()
        self.cleanup.callback(listener.join)
        self.cleanup.callback(kill_group, worker.pid)
        return worker

    def _listen(self, worker: subprocess.Popen[bytes]) -> None:
        assert worker.stdout
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                self.inbox.put((worker, pickle.load(worker.stdout)))
        self.inbox.put((worker, Lost))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def pool_size(jobs: int | None) -> int:
    """As many workers as the user asked for, or else one for each core."""
    if jobs is not None and not 1 <= jobs <= MOST_JOBS:
        raise InputError(f"the number of jobs must be from 1 to {MOST_JOBS}")
    return jobs or cores()
