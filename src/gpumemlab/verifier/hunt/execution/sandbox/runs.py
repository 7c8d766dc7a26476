"""What a run shows, and what one may show that another does not."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from gpumemlab.verifier.hunt.execution.sandbox.calls import WINDOW
from gpumemlab.verifier.hunt.execution.sandbox.inputs import Input

_ESCAPED = range(2048, 4096)  # the windows in which runtime.c shows what a function allocates and hands over


@dataclass(frozen=True)
class Run:
    printed: Sequence[str]  # external calls and frees in order, then the results
    ending: str  # returned, stopped (by an assertion or exit), undefined, misaligned or unfinished
    ops: frozenset[str]  # the names of those in the blocks that it entered
    touched: frozenset[str]  # these three are of the caller's memory
    written: frozenset[str]
    changed: dict[str, str]
    strayed: bool = False  # it ended by reaching outside an allocation
    doubtful: bool = False  # it made poison, or a promise that is not checked
    unwritten: bool = False  # it read bits that were never written
    racy: bool = False
    mixed: bool = False  # some race was not between two plain writes
    scheduled: bool = False  # atomics or the parts of a reduction met, and could have come in another order
    sensitive: bool = False  # one of them would show that order
    sums: bool = False  # one of them adds floats
    inexact: bool = False  # a float was rounded

    @classmethod
    def parse(cls, line: str, sites: Sequence[Collection[str]]) -> Run:
        printed, (ending, *flags), visited, touched, written, changed = map(str.split, line.split("|"))
        ops = frozenset(name for site in visited for name in sites[int(site)])
        cells = dict(each.split("=") for each in changed)
        return cls(
            printed, ending, ops, frozenset(touched), frozenset(written), cells, **dict.fromkeys(flags, True)
        )

    def merged(self, other: Run) -> Run:
        """With a run that found another fill in unwritten memory. What differs is undefined."""
        printed = [
            "".join(a if a == b else "?" for a, b in zip(*words, strict=False))
            for words in zip(self.printed, other.printed, strict=False)
        ]
        places = {*self.changed, *other.changed}
        changed = {
            at: self.changed[at] if self.changed.get(at) == other.changed.get(at) else "?" for at in places
        }
        worse = self if other.ending == "returned" else other
        return replace(
            worse, printed=printed, changed=changed, unwritten=False, doubtful=self.doubtful or other.doubtful
        )

    @property
    def is_defined(self) -> bool:
        return self.ending in ("returned", "stopped") and not (self.doubtful or self.unwritten)

    @property
    def is_clean(self) -> bool:
        return self.ending == "returned" and self.is_defined


def depends_on_order(before: Run, after: Run) -> bool:
    rounded = before.sums and (before.inexact or after.inexact)
    return before.racy or (before.scheduled and (before.sensitive or rounded))


def difference(before: Run, after: Run, given: Input) -> str | None:
    """What AFTER does that a defined run of BEFORE does not allow."""
    if after.ending == "unfinished":
        return None
    if after.ending != before.ending:
        return f"AFTER's run is {after.ending}{', since it reaches outside an allocation' * after.strayed}"
    if after.ending == "stopped":  # what other threads had done by then is open
        return None
    if after.racy and not before.racy:
        return "AFTER has a race"
    if not depends_on_order(before, after) and (other := _other_value(before, after)):
        return other
    if stray := [place for place in after.touched - before.touched if int(place, 16) not in given.elements]:
        return f"AFTER touches {_byte(min(stray))}, which may not exist"
    if (more := after.written - before.written) and {*map(_buffer, more)} - {*map(_buffer, before.written)}:
        return "AFTER writes to a buffer that may be constant"
    return None


def _other_value(before: Run, after: Run) -> str | None:
    if not re.fullmatch(re.escape(" ".join(before.printed)).replace(r"\?", "."), " ".join(after.printed)):
        actual, expected = (
            re.sub(r"\b(0+\.)?0*(?=[\w?])", "", " ".join(run.printed)) for run in (after, before)
        )
        return f"in hexadecimal, AFTER calls, frees or returns [{actual}], not [{expected}]"
    for place in sorted({*before.changed, *after.changed}) if after.changed != before.changed else ():
        at_first = "?" if _buffer(place) in _ESCAPED else "unchanged"
        expected, actual = (run.changed.get(place, at_first) for run in (before, after))
        if expected not in ("?", actual):
            return f"in hexadecimal, {_byte(place)} is {actual}, not {expected}"
    return None


def _byte(place: str) -> str:
    return f"byte {int(place, 16) - _buffer(place) * WINDOW:#x} of a buffer"


def _buffer(place: str) -> int:
    return (int(place, 16) + WINDOW // 2) // WINDOW
