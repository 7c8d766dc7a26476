"""Finds the bytes whose value depends on the order in which a launch's threads run."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from gpumemlab.verifier.semantics.grid import Coordinates, ThreadId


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
        self.users: dict[Hashable, dict[Hashable, _Users]] = {}
        self.phase = 0

    def next_launch(self) -> None:
        self.users = {}

    def next_phase(self) -> None:
        self.phase += 1

    def note(self, byte: Hashable, place: ThreadId, kind: Hashable, value: Hashable = None) -> None:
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
