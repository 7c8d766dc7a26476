"""The threads of a launch, and their names."""

from dataclasses import dataclass

from gpumemlab.ir import Op
from gpumemlab.verifier.smt.terms import Term, symbol

COORDINATES = [
    f"{name} {axis}" for name in ("block_id", "thread_id", "grid_dim", "block_dim") for axis in "xyz"
]
KNOWN_EXTENTS = {
    **dict.fromkeys(("known_block_size", "gpu.known_block_size", "nvvm.reqntid"), "block_dim"),
    **dict.fromkeys(("known_grid_size", "gpu.known_grid_size"), "grid_dim"),
}
Coordinates = tuple[int, int, int]


@dataclass(frozen=True)
class ThreadId:
    block: Coordinates
    thread: Coordinates

    def __str__(self) -> str:
        return f"thread {self.thread} of block {self.block}"


def id_symbol(launch: int, position: int) -> Term:
    """Positions 0 to 2 are the block's coordinates, and 3 to 5 the thread's."""
    return symbol(f"launch{launch}.{COORDINATES[position]}")


def known_extents(function: Op) -> list[tuple[str, tuple[int, ...]]]:
    """The sizes that a device function says it is launched with."""
    stated = ((name, key) for key, name in KNOWN_EXTENTS.items() if key in function.attributes)
    return sorted({(name, function.integers(key)) for name, key in stated})
