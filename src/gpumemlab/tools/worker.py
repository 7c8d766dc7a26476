"""A pool's worker process: reads tasks from standard input, and writes messages to standard output."""

import os
import pickle
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from queue import SimpleQueue

from gpumemlab.errors import GpumemlabError
from gpumemlab.tools.pool import Done
from gpumemlab.tools.process import kill_group


def main() -> None:
    tasks: SimpleQueue[tuple[Callable[[object], Iterable[object]], object]] = SimpleQueue()
    channel, sys.stdout = sys.stdout.buffer, sys.stderr

    def listen() -> None:
        while True:
            tasks.put(pickle.load(sys.stdin.buffer))

    def send(message: object) -> None:
        channel.write(pickle.dumps(message))
        channel.flush()

    def serve() -> None:
        while True:
            work, task = tasks.get()
            try:
                for message in work(task):
                    send(message)
            except GpumemlabError as error:
                send(error)
            send(Done)

    threading.Thread(target=_then_die, args=(listen,), daemon=True).start()
    _then_die(serve)


def _then_die(loop: Callable[[], None]) -> None:
    """When either loop ends, so do this process and its compilers."""
    try:
        loop()
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        pass  # the pool is gone, even if it was killed outright
    except Exception:
        traceback.print_exc()
    finally:
        kill_group(os.getpid())


if __name__ == "__main__":
    main()
