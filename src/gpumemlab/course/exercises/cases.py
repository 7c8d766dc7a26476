"""The inputs that an exercise tries, from the smallest up."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any

Case = tuple[Any, ...]
# The last scale is past 32 bits, and no larger than real memory, so floats and NumPy's integers stay exact.
SCALES, CASES_AT_A_SCALE = (4, 8, 30, 1000, 10**6, 10**10), 100


@dataclass(frozen=True)
class Cases:
    every_small: Callable[[], Iterable[Case]]
    one_large: Callable[[Random, int], Case]  # its numbers go up to about the scale that it is given

    @cached_property
    def small(self) -> list[Case]:
        return _ordered(self.every_small())

    @cached_property
    def large(self) -> list[Case]:
        random = Random(0)
        drawn = (self.one_large(random, scale) for scale in SCALES for _ in range(CASES_AT_A_SCALE))
        return sorted(dict.fromkeys(drawn), key=lambda case: _weight(case)[::-1])

    @property
    def all(self) -> list[Case]:
        return self.small + self.large


def _ordered(cases: Iterable[Case]) -> list[Case]:
    return sorted(dict.fromkeys(cases), key=_weight)


def _weight(value: Any) -> tuple[int, int]:
    """How many numbers it has, then how big they are. A negative number is harder to think about."""
    if isinstance(value, tuple):
        weights = [_weight(item) for item in value]
        return sum(weight[0] for weight in weights), sum(weight[1] for weight in weights)
    return 1, len(value) if isinstance(value, str) else abs(value) + 10 * (value < 0)
