"""A race that only AFTER has, and that reaches what the caller sees."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gpumemlab.verifier.refute.buffers import Raced
from gpumemlab.verifier.refute.concrete import Concrete
from gpumemlab.verifier.refute.counterexample import Counterexample
from gpumemlab.verifier.refute.describe import Describer
from gpumemlab.verifier.refute.outcome import Witness, in_callers_memory, in_returned_memory
from gpumemlab.verifier.semantics.blocks import Access
from gpumemlab.verifier.semantics.exhaustive import Undetermined
from gpumemlab.verifier.semantics.memory import Byte
from gpumemlab.verifier.semantics.races import Race, Use
from gpumemlab.verifier.semantics.values import Scalar, leaves
from gpumemlab.verifier.semantics.world import Thread
from gpumemlab.verifier.smt.terms import FALSE, subterms
from gpumemlab.verifier.source import Source


class _OpenRaces(Concrete):
    """Two writes leave a byte unknown. A write and a read leave unknown only what the read sees."""

    def __init__(self, run: Concrete, reference: Concrete, races: Sequence[Race]) -> None:
        writers = {race[:2]: [use for use in race[2:] if use.data is not None] for race in races}
        contested = frozenset(byte for byte, uses in writers.items() if len(uses) > 1)
        super().__init__(run.program, run.clock, run.given, run.threads.schedule, reference, contested)
        self._writers = {byte: uses[0].strand for byte, uses in writers.items() if uses}
        try:
            self.run()
        except Undetermined:
            self.ending.undecided = True

    def load(self, thread: Thread, access: Access) -> list[Byte]:
        data, (buffer, start) = super().load(thread, access), self.memory.locate(access.address)
        for index in range(len(data)) if buffer else ():
            writer = buffer and self._writers.get((buffer.base, start + index))
            if writer and writer.runs_beside(self.threads.strand):
                data[index] = self.memory.raced_byte()
        return data


@dataclass
class NewRaces:
    before: Concrete
    after: Concrete

    @cached_property
    def races(self) -> list[Race]:
        """None if atomics or unknown ops may order the threads."""
        ours, theirs = self.before.threads.races, self.after.threads.races
        if theirs.atomics_compete or self.before.events or self.after.events or self.after.ending.undecided:
            return []
        if not ours.found:
            return theirs.found
        shared = {buffer.base for buffer in self.before.memory.outer.values()}
        return [race for race in theirs.found if race.block in shared and race[:2] not in ours.racy]

    @property
    def _doubtful(self) -> Concrete | None:
        """AFTER with each value unknown that a race decides. None if they decide where it goes."""
        if (world := self.after.with_races_open) is None:
            world = self.after.with_races_open = _OpenRaces(self.after, self.before, self.races)
        return None if world.ending.undecided else world

    def witness(self) -> Witness | None:
        """Bytes that BEFORE decides, and that a race decides in AFTER."""
        if not (self.races and (after := self._doubtful)):
            return None
        found = (each(self.before, after, _raced_byte) for each in (in_callers_memory, in_returned_memory))
        return next((witness for some in found for witness in some), None)

    def _matter(self) -> bool:
        """A pass may add a load whose value is never used."""
        if (after := self._doubtful) is None:
            return not self.before.sampled
        results = (leaves(tuple(run.ending.results or ())) for run in (self.before, after))
        return any(map(_raced, *results)) or self.witness() is not None

    def counterexample(self, source: Source, *, differ: bool) -> Counterexample | None:
        """If the runs `differ` anyway, a race only explains why, unless BEFORE may have it out of sight."""
        if not self.races:
            return None
        explains = differ and (not self.before.sampled or self.races[0].block in self.after.memory.locals)
        if not (explains or self._matter()):
            return None
        race = self.races[0]
        touch = next(
            each
            for each in self.after.touches
            if each.op is race.second.op and each.buffer.base is race.block and race.offset in each.span
        )

        def account(use: Use) -> str:
            line = f" at line {use.op.line}{' of AFTER' * (not source.shared)}" if use.op.line else ""
            return f"{use.strand} {'reads' if use.data is None else 'writes'} it{line}"

        return Counterexample(
            "race",
            f"AFTER has a race on {Describer(self.before, source).place(touch)}",
            "no race",
            f"{account(race.first)}, and {account(race.second)}, in either order",
            race.second.op.line if source.shared else None,
            racing_lines=tuple(use.op.line for use in (race.first, race.second) if use.op.line),
        )


def _raced(expected: Scalar, actual: Scalar) -> bool:
    if expected.poison is not FALSE or expected.undefined.value != 0 or actual.poison.value is not None:
        return False
    return any(isinstance(term.data, Raced) for term in subterms([actual.bits]))


def _raced_byte(expected: Byte, actual: Byte) -> bool:
    return _raced(expected[0], actual[0])
