"""What a concrete run leaves behind: each access, and how it ended."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from gpumemlab.ir import Op
from gpumemlab.verifier.refute.buffers import Buffer
from gpumemlab.verifier.semantics.blocks import Access
from gpumemlab.verifier.semantics.grid import ThreadId
from gpumemlab.verifier.semantics.memory import Byte
from gpumemlab.verifier.semantics.values import Value
from gpumemlab.verifier.semantics.world import Breach


@dataclass(frozen=True)
class Touch:
    writes: bool
    op: Op
    place: ThreadId | None
    buffer: Buffer
    offset: int
    access: Access
    data: Sequence[Byte]

    @property
    def span(self) -> range:
        return range(self.offset, self.offset + self.access.count)


@dataclass(frozen=True)
class Violation:
    why: str
    breach: Breach
    op: Op
    place: ThreadId | None
    events: int  # how many came before it
    touches: int


@dataclass
class Ending:
    """How a run went."""

    last_op: Op
    results: list[Value] | None = None
    violation: Violation | None = None
    undecided: bool = False  # it is not known whether the run was defined
    strayed: bool = False  # some preference was not met
    misaligned: bool = False  # BEFORE itself ignores the alignment of some type
    understated: Violation | None = None  # an access claims more alignment than the function's own block has
