"""Launches, thread ids and barriers."""

from collections.abc import Sequence
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics.assumptions import Assumption
from gpumemlab.verifier.semantics.blocks import Storage
from gpumemlab.verifier.semantics.catalogue import may_change_threads
from gpumemlab.verifier.semantics.dialects.globals import allocate_dynamic_shared
from gpumemlab.verifier.semantics.dialects.memref import new_view
from gpumemlab.verifier.semantics.grid import COORDINATES, known_extents
from gpumemlab.verifier.semantics.interpreter import at_line, meaning, run_region
from gpumemlab.verifier.semantics.unknowns import Coordinate
from gpumemlab.verifier.semantics.values import Value, leaves, scalar
from gpumemlab.verifier.semantics.world import Breach, Launch, Opaque, Steps, Thread
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import ONE, ZERO, Term, all_of, const, extract, less, resize, within

LARGEST_EXTENT = const(2**32 - 1)
"""Of a grid or a block. MLIR's range analysis relies on it."""

LARGEST_REAL_EXTENT = const(2**31 - 1)
"""No device has more, and the lowering to NVVM relies on that."""

LANE_BITS = 5
_EXTENTS = {"thread_id": "block_dim", "block_id": "grid_dim"}
Attributions = Sequence[tuple[str, str]]


@meaning(
    "gpu.launch",
    "workgroup_attributions module function kernelModule kernelFunc SCFToGPU_visited",
    any_type=True,
)
def launch(thread: Thread, op: Op, *operands: Any) -> list[Value]:
    sizes, others, shared_size = launch_configuration(thread, op, operands)
    indices = op.regions[0][0].argument_types.count("index")
    clusters, (shared, private) = ["index"] * (indices - len(COORDINATES)), attributions(op, indices)
    number, names = thread.world.next_launch(), list[str]()

    def workgroup(host: Thread) -> list[Value]:
        buffers = attributed_buffers(host, op, shared, shared=True)
        named = allocate_dynamic_shared(host, shared_size)
        names[:] = named
        return [*buffers, *map(scalar, named.values())]

    def start(one: Thread, ids: list[Term], block_memory: list[Value]) -> Steps:
        enter_grid(one, ids, sizes, names, block_memory[len(shared) :])
        buffers = [*block_memory[: len(shared)], *attributed_buffers(one, op, private, shared=False)]
        cluster_ids = one.fresh(clusters, f"launch{number}.cluster", poison=False)
        return (
            yield from run_region(one, op.regions[0], [*map(scalar, ids + sizes), *cluster_ids, *buffers])
        )

    return thread.world.launch(thread, Launch(op, others, sizes, workgroup, start))


def launch_configuration(
    thread: Thread, op: Op, operands: Sequence[Any]
) -> tuple[list[Term], list[Value], Term | None]:
    """The six sizes, the other operands that both sides must share, and the dynamic shared bytes."""
    if thread.ids:
        raise Unsupported(f"a launch inside a launch{at_line(op)}")
    groups = [operands[group] for group in op.segments[:11]]
    sizes = [resize(thread.defined(size, "launch size"), 64) for (size,) in groups[1:7]]
    thread.world.wish(thread, all_of(within(size - 1, LARGEST_EXTENT) for size in sizes))
    for size in sizes if thread.program.widens_ids else ():
        if size.value is None:
            thread.world.assume(Assumption.SMALL_GRIDS)
        thread.require(~less(LARGEST_REAL_EXTENT, size), "launches more than any device can", Breach.EXCLUDED)
    tokens, clusters, shared = groups[0], [each for group in groups[7:10] for each in group], groups[10]
    shared_size = resize(thread.defined(shared[0], "size"), 64) if shared else None
    others = [each for group in (tokens, clusters, shared) for each in (scalar(const(len(group))), *group)]
    return sizes, others if tokens or clusters or shared else [], shared_size


def enter_grid(
    thread: Thread, ids: Sequence[Term], sizes: Sequence[Term], names: Sequence[str], shared: Sequence[Value]
) -> None:
    thread.concurrent, thread.ids = True, dict(zip(COORDINATES, [*ids, *sizes], strict=True))
    thread.shared = {name: leaf.bits for name, leaf in zip(names, leaves(tuple(shared)), strict=True)}


def attributions(op: Op, skipped: int) -> tuple[Attributions, Attributions]:
    """The block's and the thread's. They follow the other arguments of the entry block."""
    entry, shared = op.regions[0][0], op.integer("workgroup_attributions")
    own = list(zip(entry.arguments, entry.argument_types, strict=True))[skipped:]
    return own[:shared], own[shared:]


def attributed_buffers(thread: Thread, op: Op, buffers: Attributions, *, shared: bool) -> list[Value]:
    thread.op = op
    try:
        return [new_view(thread, name, type_, [], Storage.STACK, shared=shared) for name, type_ in buffers]
    except (Opaque, StopIteration):
        raise Unsupported(f"the type of an attribution of {op.name}{at_line(op)}") from None


@meaning("gpu.barrier", "address_spaces")
def barrier(thread: Thread, op: Op) -> Steps | list[Value]:
    return thread.world.barrier(thread)


@meaning("gpu.thread_id gpu.block_id gpu.block_dim gpu.grid_dim", "dimension upper_bound")
def id_or_extent(thread: Thread, op: Op) -> list[Value]:
    name = op.name.removeprefix("gpu.")
    return _bounded(
        thread, op, coordinate(thread, name, op.attributes["dimension"][-2]), name not in _EXTENTS
    )


@meaning("gpu.global_id", "dimension upper_bound")
def global_id(thread: Thread, op: Op) -> list[Value]:
    axis = op.attributes["dimension"][-2]
    block, size, own = (coordinate(thread, name, axis) for name in ("block_id", "block_dim", "thread_id"))
    return _bounded(thread, op, block * size + own)


@meaning("gpu.lane_id", "upper_bound")
def lane_id(thread: Thread, op: Op) -> list[Value]:
    return _bounded(thread, op, resize(lane(thread), 64))


def _bounded(thread: Thread, op: Op, value: Term, inclusive: bool = False) -> list[Value]:
    if "upper_bound" in op.attributes:
        bound = op.integer("upper_bound") + inclusive
        thread.require(less(value, bound), "states an upper bound that does not hold", Breach.EXCLUDED)
    return [scalar(value)]


def lane(thread: Thread) -> Term:
    x, y, z = (coordinate(thread, "thread_id", axis) for axis in "xyz")
    width, height = (coordinate(thread, "block_dim", axis) for axis in "xy")
    thread.world.assume(Assumption.WARPS)
    return extract(x + width * (y + height * z), 0, LANE_BITS)


def largest(thread: Thread, name: str, axis: str) -> int | None:
    """Of an id whose extent is a constant."""
    extent = coordinate(thread, _EXTENTS[name], axis).value if name in _EXTENTS else None
    return extent - 1 if extent else None


def coordinate(thread: Thread, name: str, axis: str) -> Term:
    if may_change_threads(thread.scopes):
        raise Opaque
    if thread.ids:
        return thread.ids[f"{name} {axis}"]
    world, position = thread.world, "xyz".index(axis)
    for stated, promised in known_extents(world.program.function):
        if stated == name and position < len(promised):
            return const(promised[position])
    if name in _EXTENTS and coordinate(thread, _EXTENTS[name], axis) is ONE:
        return ZERO
    value = world.input(Coordinate(name, axis), 64, int(name not in _EXTENTS))
    if name in _EXTENTS:
        extent = coordinate(thread, _EXTENTS[name], axis)
        world.limit_input(value, usual := within(value, extent), extent)
    else:
        caps = world.program.function.integers("nvvm.maxntid") if name == "block_dim" else ()
        usual = within(value - 1, const((*caps, 1, 1)[position] if caps else 1024))
        if small := world.program.widens_ids:
            world.assume(Assumption.SMALL_GRIDS)
        world.limit_input(value, within(value - 1, LARGEST_REAL_EXTENT if small else LARGEST_EXTENT), None)
    world.wish(thread, usual)
    return value
