"""Which parts of a run are ordered, and which may overlap in time."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from gpumemlab.verifier.semantics.grid import ThreadId


@dataclass(eq=False, slots=True)
class Strand:
    """Code that runs in order: the host, an iteration of a parallel loop, or a thread between barriers.

    A strand forks into members that run beside each other, and goes on when all have ended. A launch forks
    into blocks, and a block forks into its threads once for each stretch between barriers.
    """

    parent: Strand | None = None
    path: tuple[Hashable, ...] = ()  # from the host down: the number of a fork, then which member of it
    thread: ThreadId | None = None
    iteration: tuple[int, ...] = ()  # of the parallel loops around it, outermost first
    forks: int = 0

    def fork(self) -> int:
        self.forks += 1
        return self.forks

    def member(self, fork: int, name: Hashable, thread: ThreadId | None, indices: tuple[int, ...]) -> Strand:
        return Strand(self, (*self.path, fork, name), thread, self.iteration + indices)

    def runs_beside(self, other: Strand) -> bool:
        if other is not self:
            for depth, (ours, theirs) in enumerate(zip(self.path, other.path, strict=False)):
                if ours != theirs:
                    return depth % 2 == 1
        return False

    def __str__(self) -> str:
        iteration = f"iteration ({', '.join(map(str, self.iteration))})" * bool(self.iteration)
        return " of ".join(filter(None, [iteration, str(self.thread or "")])) or "the host"
