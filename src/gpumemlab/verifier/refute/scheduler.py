"""Runs the threads of a launch: block by block, and within a block each from one barrier to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, product
from math import prod

from gpumemlab.ir import Op
from gpumemlab.verifier.refute.races import Races
from gpumemlab.verifier.semantics.grid import ThreadId
from gpumemlab.verifier.semantics.interpreter import at_line
from gpumemlab.verifier.semantics.world import Launch, Steps, Thread
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import TRUE, const

MAX_THREADS = 4096
"""If a launch has more, only the threads that the search points to are run."""


@dataclass(frozen=True)
class Schedule:
    backwards: bool = False
    sample: Mapping[int, Sequence[ThreadId]] = field(default_factory=dict)  # who runs in each large launch


class Scheduler:
    def __init__(self, schedule: Schedule) -> None:
        self.schedule, self.races = schedule, Races()
        self.place: ThreadId | None = None  # the thread that is running
        self.barriers: set[tuple[Op, ...]] = set()  # where threads wait, each with the calls that led there
        self.racing = False  # it has company
        self.sampled = False  # some launch was too large to run in full

    def run(self, host: Thread, launch: Launch, number: int) -> None:
        counts = [size.value for size in launch.sizes if size.value is not None]
        if len(counts) < 6 or host.path is not TRUE:
            raise Unsupported(f"the sizes of the launch{at_line(launch.op)}")
        places = self._places(counts, number)[:: -1 if self.schedule.backwards else 1]
        self.racing = len(places) > 1
        self.races.next_launch()
        for _, block in groupby(places, lambda place: place.block):
            memory = launch.workgroup(host)
            running = {}
            for place in block:
                ids = [*map(const, place.block + place.thread)]
                running[place] = launch.start(replace(host, values=dict(host.values)), ids, memory)
            self._run_block(running)
        self.racing = False

    def count_as_complete(self) -> None:
        """It has been shown that the threads that were left out cannot matter."""
        self.sampled = False

    def _places(self, counts: list[int], number: int) -> list[ThreadId]:
        if prod(counts) <= MAX_THREADS:
            grid = product(*map(range, counts[2::-1]), *map(range, counts[:2:-1]))
            return [ThreadId((bx, by, bz), (x, y, z)) for bz, by, bx, z, y, x in grid]
        self.sampled = True
        chosen = self.schedule.sample.get(number, [ThreadId((0, 0, 0), (0, 0, 0))])
        return [each for each in chosen if all(map(int.__lt__, each.block + each.thread, counts))]

    def _run_block(self, running: dict[ThreadId, Steps]) -> None:
        while running:
            self.races.next_phase()
            self.barriers.clear()
            waiting = {}
            for self.place, steps in running.items():
                if next(steps, "done") is None:
                    waiting[self.place] = steps
            if len(self.barriers) > 1 or 0 < len(waiting) < len(running):
                raise Unsupported("a barrier that only some threads reach")
            running = waiting
        self.place = None
