"""Launches, thread ids and barriers."""

from collections.abc import Sequence
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.ir.text import inside, split
from gpumemlab.verifier.semantics.blocks import Storage
from gpumemlab.verifier.semantics.catalogue import may_change_threads
from gpumemlab.verifier.semantics.dialects.memref import new_view
from gpumemlab.verifier.semantics.grid import COORDINATES, known_extents
from gpumemlab.verifier.semantics.interpreter import at_line, meaning, run_region
from gpumemlab.verifier.semantics.unknowns import Coordinate
from gpumemlab.verifier.semantics.values import Value, scalar
from gpumemlab.verifier.semantics.world import Breach, Launch, Opaque, Steps, Thread
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import Term, all_of, const, less, resize, within

LARGEST_EXTENT = const(2**32 - 1)
"""Of a grid or a block. MLIR's range analysis relies on it."""

_REGISTERS = {"tid": "thread_id", "ctaid": "block_id", "ntid": "block_dim", "nctaid": "grid_dim"}
_EXTENTS = {"thread_id": "block_dim", "block_id": "grid_dim"}


@meaning("gpu.launch", "workgroup_attributions module function kernelModule kernelFunc", any_type=True)
def launch(thread: Thread, op: Op, *operands: Any) -> list[Value]:
    if thread.ids:
        raise Unsupported(f"a launch inside a launch{at_line(op)}")
    first, entry = op.segments[1].start, op.regions[0][0]
    sizes = [thread.defined(size, "launch size") for size in operands[first : first + 6]]
    thread.world.wish(thread, all_of(within(size - 1, LARGEST_EXTENT) for size in sizes))
    own = [pair for pair in zip(entry.arguments, entry.argument_types, strict=True) if pair[1] != "index"]
    clusters = ["index"] * (len(entry.arguments) - len(own) - len(COORDINATES))
    shared, number = op.integer("workgroup_attributions"), thread.world.next_launch()

    def workgroup(host: Thread) -> list[Value]:
        return attributed_buffers(host, op, own[:shared], shared=True)

    def start(one: Thread, ids: list[Term], block_memory: list[Value]) -> Steps:
        one.concurrent, one.ids = True, dict(zip(COORDINATES, ids + sizes, strict=True))
        private = attributed_buffers(one, op, own[shared:], shared=False)
        cluster_ids = one.fresh(clusters, f"launch{number}.cluster", poison=False)
        arguments = [*map(scalar, ids + sizes), *cluster_ids, *block_memory, *private]
        return (yield from run_region(one, op.regions[0], arguments))

    return thread.world.launch(thread, Launch(op, operands, sizes, workgroup, start))


def attributed_buffers(
    thread: Thread, op: Op, attributions: Sequence[tuple[str, str]], *, shared: bool
) -> list[Value]:
    thread.op = op
    try:
        return [
            new_view(thread, name, type_, [], Storage.STACK, shared=shared) for name, type_ in attributions
        ]
    except (Opaque, StopIteration):
        raise Unsupported(f"the type of an attribution of {op.name}{at_line(op)}") from None


@meaning("gpu.barrier", "address_spaces")
def barrier(thread: Thread, op: Op) -> Steps | list[Value]:
    return thread.world.barrier(thread)


@meaning("gpu.thread_id gpu.block_id gpu.block_dim gpu.grid_dim", "dimension upper_bound")
def coordinate(thread: Thread, op: Op) -> list[Value]:
    name = op.name.removeprefix("gpu.")
    value = _coordinate(thread, name, op.attributes["dimension"][-2], 64)
    if "upper_bound" in op.attributes:
        bound = op.integer("upper_bound") + (name not in _EXTENTS)
        thread.require(less(value, bound), "states an upper bound that does not hold", Breach.EXCLUDED)
    return [scalar(value)]


@meaning(" ".join(f"nvvm.read.ptx.sreg.{name}.{axis}" for name in _REGISTERS for axis in "xyz"), "range")
def special_register(thread: Thread, op: Op) -> list[Value]:
    name, axis = op.name.split(".")[-2:]
    value = _coordinate(thread, _REGISTERS[name], axis, int(op.result_types[0][1:]))
    if "range" in op.attributes:
        low, high = map(int, split(inside(op.attributes["range"]))[1:])
        holds = less(value - low, high - low, signed=False)
        thread.require(holds, "states a range that does not hold", Breach.EXCLUDED)
    return [scalar(value)]


def _coordinate(thread: Thread, name: str, axis: str, width: int) -> Term:
    if may_change_threads(thread.scopes):
        raise Opaque
    if thread.ids:
        return resize(thread.ids[f"{name} {axis}"], width)
    world, position = thread.world, "xyz".index(axis)
    if position < len(promised := known_extents(world.program.function).get(name, ())):
        return const(promised[position], width)
    value = world.input(Coordinate(name, axis), 64, int(name not in _EXTENTS))
    if name in _EXTENTS:
        extent = _coordinate(thread, _EXTENTS[name], axis, 64)
        world.limit_input(value, usual := within(value, extent), extent)
    else:
        caps = world.program.function.integers("nvvm.maxntid") if name == "block_dim" else ()
        usual = within(value - 1, const((*caps, 1, 1)[position] if caps else 1024))
        world.limit_input(value, within(value - 1, LARGEST_EXTENT), None)
    world.wish(thread, usual)
    return resize(value, width)
