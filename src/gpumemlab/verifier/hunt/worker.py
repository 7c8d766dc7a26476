"""A worker process: reads rounds from standard input, and writes messages to standard output."""

import contextlib
import os
import pickle
import sys
import threading
from queue import SimpleQueue

from gpumemlab.errors import GpumemlabError
from gpumemlab.tools.process import kill_group
from gpumemlab.verifier.hunt.judge import Judge
from gpumemlab.verifier.hunt.messages import Round
from gpumemlab.verifier.hunt.rounds import Player


def main() -> None:
    rounds: SimpleQueue[Round] = SimpleQueue()
    channel, sys.stdout = sys.stdout.buffer, sys.stderr

    def listen() -> None:
        with contextlib.suppress(EOFError):
            while True:
                rounds.put(pickle.load(sys.stdin.buffer))
        kill_group(os.getpid())  # the hunt is gone, even if it was killed outright

    def send(message: object) -> None:
        channel.write(pickle.dumps(message))
        channel.flush()

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    with contextlib.suppress(BrokenPipeError):
        try:
            round_ = rounds.get()
            player = Player(Judge(round_.tool, round_.passes, round_.no_alias))
            while True:
                for message in player.play(round_):
                    send(message)
                round_ = rounds.get()
        except GpumemlabError as error:
            send(error)
    listener.join()


if __name__ == "__main__":
    main()
