"""How the lanes of a vector are read and written.

Lanes that lie side by side and are all accessed make one access, as in `llvm.load`. Any other lane makes its
own, if its mask is set. So an op and its lowering make the same accesses.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from gpumemlab.ir import Op
from gpumemlab.ir.types import read_type
from gpumemlab.models.types import VectorType
from gpumemlab.verifier.semantics.blocks import Access
from gpumemlab.verifier.semantics.dialects.memref import memref_type
from gpumemlab.verifier.semantics.dialects.vectors import Index
from gpumemlab.verifier.semantics.memory import from_bytes, to_bytes
from gpumemlab.verifier.semantics.values import (
    Value,
    choose,
    lane_type,
    layout_of,
    leaves,
    shaped,
)
from gpumemlab.verifier.semantics.world import Opaque, Thread
from gpumemlab.verifier.smt.terms import (
    FALSE,
    TRUE,
    Term,
)


class Run(NamedTuple):
    """Lanes that are accessed together."""

    guard: Term
    lanes: int
    locate: Callable[[], Access]  # called under the guard, since it requires the lanes to be in bounds


def runs_of(
    guards: Sequence[Term], locate: Callable[[int, int], Access], *, adjacent: bool = True
) -> list[Run]:
    """`locate` takes the first lane and the number of lanes."""
    if adjacent and all(guard is TRUE for guard in guards):
        return [Run(TRUE, len(guards), partial(locate, 0, len(guards)))]
    return [Run(guard, 1, partial(locate, lane, 1)) for lane, guard in enumerate(guards)]


def read_runs(thread: Thread, runs: Sequence[Run], element: Any, otherwise: Sequence[Value]) -> list[Value]:
    lanes: list[Value] = []
    for guard, count, locate in runs:
        got: Any = tuple(otherwise[len(lanes) : len(lanes) + count])
        if guard is TRUE or thread.path & guard is not FALSE:  # an unmasked load has nothing to fall back on
            with thread.branch(guard):
                data = thread.world.load(thread, locate())
            got = choose(guard, from_bytes(data, VectorType(count, element), thread.target), got)
        lanes += got
    return lanes


def write_runs(thread: Thread, runs: Sequence[Run], element: Any, lanes: Sequence[Value]) -> list[Value]:
    done = 0
    for guard, count, locate in runs:
        if thread.path & guard is not FALSE:
            data = to_bytes(tuple(lanes[done : done + count]), VectorType(count, element), thread.target)
            with thread.branch(guard):
                thread.world.store(thread, locate(), data)
        done += count
    return []


def lane_in_memory(thread: Thread, vector: str, memory: str = "") -> tuple[Any, int]:
    """Its type and bytes. Lanes that a vector packs more tightly than a memref does have no model."""
    element: Any = lane_type(read_type(vector))
    size = layout_of(element, thread.target).size
    if thread.target.bits(element) != 8 * size or (memory and memref_type(memory).element != element):
        raise Opaque
    return element, size


def move_runs(
    thread: Thread, op: Op, runs: Sequence[Run], element: Any, value: Value, shape: Index
) -> list[Value]:
    """An op with a result reads, and takes masked-off lanes from `value`. Any other writes `value`."""
    lanes = list(leaves(value))
    return (
        [shaped(read_runs(thread, runs, element, lanes), shape)]
        if op.results
        else write_runs(thread, runs, element, lanes)
    )
