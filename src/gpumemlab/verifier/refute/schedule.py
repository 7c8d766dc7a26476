"""Which threads and iterations a concrete run takes, and in which order."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf, prod
from typing import Literal

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics.grid import COORDINATES, ThreadId
from gpumemlab.verifier.semantics.lone_kernels import Extents
from gpumemlab.verifier.semantics.scheduler import Scheduler
from gpumemlab.verifier.semantics.world import MAX_STEPS
from gpumemlab.verifier.smt.limits import TooLarge

FEW_VISITS = 4
"""A launch or a loop that has no more is always run in full."""

LEAST_STEPS = 3  # of a visit that does anything

Visit = tuple[int, ...]
"""The six ids of a thread, or how many steps along each of its axes a loop has gone."""

Corner = Literal["inner", "early", "last", "first"]
"""Where a sample starts. An early thread is an inner one of the first block."""


@dataclass
class Sample:
    """The part of one side that is run when the whole is too large. It grows until it can stand alone."""

    corner: Corner = "inner"  # where it starts
    visits: dict[Op, set[Visit]] = field(default_factory=dict)  # of each op that is not run in full
    doubted: set[Hashable] = field(default_factory=set)  # buffers in which it reads what others write
    covered: set[Hashable] = field(default_factory=set)  # bytes of those that only it writes, block by block

    @property
    def is_narrow(self) -> bool:
        """Whether it takes single threads of a block. The first thread often sums up all the others."""
        return self.corner != "first"

    def doubts(self, site: Hashable, place: ThreadId | None, span: range) -> bool:
        return site in self.doubted and not (
            place and all((site, place.block, at) in self.covered for at in span)
        )

    @property
    def size(self) -> int:
        """How much was added to where it started."""
        return sum(len(visits) - 1 for visits in self.visits.values()) + len(self.doubted)

    def start(self, counts: Sequence[int]) -> Visit:
        """An inner visit differs along each axis, so that it shows ids that were swapped."""
        first = 1 + len(self.visits) * (len(counts) == 1)  # each loop of a nest is one more axis
        inner = range(first, first + len(counts))
        early = [0, 0, 0, *inner[:3]] if len(counts) == len(COORDINATES) // 2 else inner
        wanted = {"inner": inner, "early": early, "last": counts, "first": [0] * len(counts)}[self.corner]
        return tuple(min(at, count - 1) for at, count in zip(wanted, counts, strict=True))


@dataclass
class Budget:
    """The work that is left for a series of runs. Unlike time, it is the same on a busy machine."""

    steps: float = inf
    reserve: int = 0  # these are only for finishing a trial that has begun

    @property
    def spare(self) -> float:
        return self.steps - self.reserve

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise TooLarge("a search of this many steps")


@dataclass(frozen=True)
class Schedule:
    backwards: bool = False
    suspects: Mapping[int, ThreadId] = field(default_factory=dict)  # where the search points, in each launch
    grid: Extents = ()  # the six sizes to launch a kernel with; without them one thread of it is run
    sample: Sample | None = None
    most_steps: int = MAX_STEPS
    budget: Budget = field(default_factory=Budget)


class Sampler(Scheduler):
    def __init__(self, schedule: Schedule) -> None:
        super().__init__(backwards=schedule.backwards)
        self.schedule = schedule
        self.op: Op | None = None  # the launch or parallel loop that is about to start
        self.counts: dict[Op, Sequence[int]] = {}  # of each op that was not run in full

    def chosen(self, op: Op | None, counts: Sequence[int], first: Visit = ()) -> list[Visit] | None:
        """None if every visit is to be run."""
        sample = self.schedule.sample
        if sample is None and prod(counts) * LEAST_STEPS > self.schedule.most_steps:
            raise TooLarge(f"a run of more than {self.schedule.most_steps:,} steps")
        if sample is None or op is None or op.results:
            return None
        if op not in sample.visits:
            if prod(counts) <= FEW_VISITS:
                return None
            exists = first and all(map(int.__lt__, first, counts))
            sample.visits[op] = {first if exists else sample.start(counts)}
        self.counts[op] = counts
        return sorted(visit for visit in sample.visits[op] if all(map(int.__lt__, visit, counts)))

    def threads_of(self, counts: Sequence[int], number: int) -> Iterable[ThreadId]:
        suspect = self.schedule.suspects.get(number)
        visits = self.chosen(self.op, counts, suspect.block + suspect.thread if suspect else ())
        if visits is None:
            return super().threads_of(counts, number)
        return [ThreadId((bx, by, bz), (x, y, z)) for bx, by, bz, x, y, z in visits]

    def iterations_of(self, ranges: Sequence[range]) -> Iterable[tuple[int, ...]]:
        if (visits := self.chosen(self.op, [*map(length, ranges)])) is None:
            return super().iterations_of(ranges)
        return [tuple(map(range.__getitem__, ranges, visit)) for visit in visits]


def length(indices: range) -> int:
    """Unlike `len`, this has no upper limit."""
    return max(-((indices.start - indices.stop) // indices.step), 0)
