"""The time that is left for one function."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf


class OutOfTime(Exception):
    """The solver gave up, or the time for this function is spent."""


class Clock:
    def __init__(self, seconds: float, largest_share: float = inf) -> None:
        self.end, self._largest_share = time.monotonic() + seconds, largest_share

    def left(self) -> float:
        if (seconds := self.end - time.monotonic()) <= 0:
            raise OutOfTime
        return seconds

    def share(self, fraction: float) -> Clock:
        return Clock(min(self.left() * fraction, self._largest_share))

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Meanwhile, making terms looks at this clock too, for a single op can make a million of them."""
        token = _ENFORCED.set(self)
        try:
            yield
        finally:
            _ENFORCED.reset(token)


_ENFORCED: ContextVar[Clock | None] = ContextVar("enforced", default=None)


def check_enforced_clock() -> None:
    if clock := _ENFORCED.get():
        clock.left()
