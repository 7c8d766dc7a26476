"""Finds the bytes whose value depends on the order in which a launch's threads run."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

Coordinates = tuple[int, int, int]


@dataclass(frozen=True)
class ThreadId:
    block: Coordinates
    thread: Coordinates

    def __str__(self) -> str:
        return f"thread {self.thread} of block {self.block}"


@dataclass
class _Users:
    """Enough about one kind of access to a byte to tell whether a new one is concurrent with any."""

    first_block: Coordinates
    phase: int
    threads: set[Coordinates]
    value: Hashable


class Races:
    """Blocks must run one after another, and within a block every thread from one barrier to the next."""

    def __init__(self) -> None:
        self.racy: set[Hashable] = set()
        self.users: dict[Hashable, dict[str, _Users]] = {}
        self.phase = 0

    def note(self, byte: Hashable, place: ThreadId, kind: str, value: Hashable = None) -> None:
        """Accesses of one kind and value commute: reads, equal writes, additions whose result is unused."""
        kinds = self.users.setdefault(byte, {})
        for other, users in kinds.items():
            neighbours = users.phase == self.phase and users.threads != {place.thread}
            if (neighbours or users.first_block != place.block) and (other, users.value) != (kind, value):
                self.racy.add(byte)
        users = kinds.setdefault(kind, _Users(place.block, self.phase, set(), value))
        if users.phase != self.phase:
            users.phase, users.threads = self.phase, set()
        if len(users.threads) < 2:
            users.threads.add(place.thread)
        if users.value != value:
            users.value = object()
