"""Narrows a failure of the compiler down to the parts of its input that cause it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

Part = TypeVar("Part")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Failed:
    message: str
    cuts: Sequence[int] | None = (
        None  # where to divide the parts for the next tries; by default in the middle
    )
    owned: bool = False  # it counts only if a single part causes it


Attempt = Callable[[Sequence[Part]], Result | Failed]
Owned = tuple[Sequence[Part], Result | Failed]


def isolate(parts: Sequence[Part], attempt: Attempt[Part, Result]) -> Iterator[Owned[Part, Result]]:
    """Runs of parts, in order, each with what came of it. One attempt does it all unless that fails."""
    result = attempt(parts)
    if isinstance(result, Failed):
        yield from narrow(parts, result, attempt)
    else:
        yield parts, result


def narrow(
    parts: Sequence[Part], failed: Failed, attempt: Attempt[Part, Result]
) -> Iterator[Owned[Part, Result]]:
    """A failure that no smaller run repeats stays with all these parts, so it is never lost."""
    cuts = [len(parts) // 2] if failed.cuts is None else failed.cuts
    ends = sorted({0, *(min(cut, len(parts)) for cut in cuts), len(parts)})
    if len(ends) <= 2:
        yield parts, failed
        return
    smaller = (each for start, stop in pairwise(ends) for each in isolate(parts[start:stop], attempt))
    if failed.owned:
        yield from smaller
    else:
        found = list(smaller)
        yield from found if any(isinstance(result, Failed) for _, result in found) else [(parts, failed)]
