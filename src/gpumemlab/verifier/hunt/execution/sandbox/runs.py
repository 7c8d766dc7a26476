"""What a run shows, and what one may show that another does not."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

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
    doubtful: bool = (
        False  # it made poison, read what was never written, or made a promise that is not checked
    )
    racy: bool = False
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

    @property
    def is_defined(self) -> bool:
        return self.ending in ("returned", "stopped") and not self.doubtful

    @property
    def is_clean(self) -> bool:
        return self.ending == "returned" and not self.doubtful


def depends_on_order(before: Run, after: Run) -> bool:
    rounded = before.sums and (before.inexact or after.inexact)
    return before.racy or (before.scheduled and (before.sensitive or rounded))


def difference(before: Run, after: Run, given: Input) -> str | None:
    """What AFTER does that a defined run of BEFORE does not allow."""
    if after.ending == "unfinished":
        return None
    if after.ending != before.ending:
        return f"AFTER's run is {after.ending}"
    if after.ending == "stopped":  # what other threads had done by then is open
        return None
    if after.racy and not before.racy:
        return "AFTER has a race"
    if not depends_on_order(before, after) and (other := _other_value(before, after)):
        return other
    if stray := [place for place in after.touched - before.touched if int(place, 16) not in given.elements]:
        return f"AFTER touches byte {min(stray)}, which may not exist"
    if (more := after.written - before.written) and {*map(_buffer, more)} - {*map(_buffer, before.written)}:
        return "AFTER writes to a buffer that may be constant"
    return None


def _other_value(before: Run, after: Run) -> str | None:
    if after.printed != before.printed:
        return f"AFTER calls, frees or returns {after.printed}, not {before.printed}"
    for place in sorted({*before.changed, *after.changed}) if after.changed != before.changed else ():
        at_first = "?" if _buffer(place) in _ESCAPED else "unchanged"
        expected, actual = (run.changed.get(place, at_first) for run in (before, after))
        if expected not in ("?", actual):
            return f"byte {place} is {actual}, not {expected}"
    return None


def _buffer(place: str) -> int:
    return (int(place, 16) + WINDOW // 2) // WINDOW
