"""Launches, thread ids and barriers."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, product
from math import prod
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.verifier.prove.symbolic import Counter, Symbolic
from gpumemlab.verifier.refute.concrete import Concrete
from gpumemlab.verifier.refute.races import ThreadId
from gpumemlab.verifier.semantics.dialects.memref import new_view
from gpumemlab.verifier.semantics.interpreter import Opaque, Steps, Thread, at_line, finish, meaning
from gpumemlab.verifier.semantics.values import Unsupported, Value, scalar
from gpumemlab.verifier.semantics.world import Breach
from gpumemlab.verifier.smt.terms import ONE, TRUE, ZERO, Term, all_of, const, less, resize, symbol, within

MAX_THREADS = 4096
"""Of a larger launch, a concrete run takes only the threads that the search points to."""

LARGEST_EXTENT = const(2**32 - 1)
"""Of a grid or a block. MLIR's range analysis relies on it."""

COORDINATES = [
    f"{name} {axis}" for name in ("block_id", "thread_id", "grid_dim", "block_dim") for axis in "xyz"
]
_REGISTERS = {"tid": "thread_id", "ctaid": "block_id", "ntid": "block_dim", "nctaid": "grid_dim"}
_EXTENTS = {"thread_id": "block_dim", "block_id": "grid_dim"}
_PROMISES = {
    **dict.fromkeys(("known_block_size", "gpu.known_block_size", "nvvm.reqntid"), "block_dim"),
    **dict.fromkeys(("known_grid_size", "gpu.known_grid_size"), "grid_dim"),
}


def id_symbol(launch: int, position: int) -> Term:
    """Positions 0 to 2 are the block's coordinates, and 3 to 5 the thread's."""
    return symbol(f"launch{launch}.{COORDINATES[position]}")


@meaning("gpu.launch", "workgroup_attributions module function kernelModule kernelFunc", any_type=True)
def launch(thread: Thread, op: Op, *operands: Any) -> list[Value]:
    world, first = thread.world, op.segments[1].start
    if thread.ids:
        raise Unsupported(f"a launch inside a launch{at_line(op)}")
    sizes = [thread.defined(size, "launch size") for size in operands[first : first + 6]]
    world.wish(thread, all_of(within(size - 1, LARGEST_EXTENT) for size in sizes))
    world.launches += 1
    if isinstance(world, Concrete):
        _run_all(thread, world, op, sizes)
        return thread.fresh(op.result_types, f"launch{world.launches}")
    assert isinstance(world, Symbolic)
    ids = [ZERO if size is ONE else id_symbol(world.launches, axis) for axis, size in enumerate(sizes)]
    world.counters += [
        Counter(id_, ZERO, size - 1) for id_, size in zip(ids, sizes, strict=True) if id_ is not ZERO
    ]
    exists = all_of(map(within, ids, sizes))
    if not world.inductive:
        finish(_start(replace(thread, path=thread.path & exists), op, ids, sizes, _workgroup(thread, op)))
        return thread.fresh(op.result_types, f"launch{world.launches}")
    signature = "a launch", op.integers("operandSegmentSizes"), op.result_types
    world.observe(thread, signature, operands, memory=True)
    inner, effects = thread.inside(op, exists), world.effects
    finish(_start(inner, op, ids, sizes, _workgroup(inner, op)))
    if world.effects > effects:
        world.may_not_return(thread)
    thread.op = op
    return thread.fresh(op.result_types, world.observe(thread, ("the end of a launch",), [], memory=True))


def _attributions(op: Op) -> list[tuple[str, str]]:
    entry = op.regions[0][0]
    return [pair for pair in zip(entry.arguments, entry.argument_types, strict=True) if pair[1] != "index"]


def _buffers(thread: Thread, op: Op, attributions: Sequence[tuple[str, str]], shared: bool) -> list[Value]:
    thread.op = op
    try:
        return [new_view(thread, name, type_, [], ("attribution",), shared) for name, type_ in attributions]
    except (Opaque, StopIteration):
        raise Unsupported(f"the type of an attribution of the launch{at_line(op)}") from None


def _workgroup(thread: Thread, op: Op) -> list[Value]:
    return _buffers(thread, op, _attributions(op)[: op.integer("workgroup_attributions")], True)


def _start(thread: Thread, op: Op, ids: list[Term], sizes: list[Term], workgroup: list[Value]) -> Steps:
    thread.concurrent, thread.ids = True, dict(zip(COORDINATES, ids + sizes, strict=True))
    private = _buffers(thread, op, _attributions(op)[len(workgroup) :], False)
    clusters = ["index"] * (op.regions[0][0].argument_types.count("index") - len(COORDINATES))
    cluster_ids = thread.fresh(clusters, f"launch{thread.world.launches}.cluster", poison=False)
    arguments = [*map(scalar, ids + sizes), *cluster_ids, *workgroup, *private]
    return (yield from thread.run_region(op.regions[0], arguments))


def _run_all(thread: Thread, world: Concrete, op: Op, sizes: list[Term]) -> None:
    """Block by block, and within a block each thread from one barrier to the next."""
    counts = [size.value for size in sizes if size.value is not None]
    if len(counts) < 6 or thread.path is not TRUE:
        raise Unsupported(f"the sizes of the launch{at_line(op)}")
    if prod(counts) <= MAX_THREADS:
        grid = product(*map(range, counts[2::-1]), *map(range, counts[:2:-1]))
        places = [ThreadId((bx, by, bz), (x, y, z)) for bz, by, bx, z, y, x in grid]
    else:
        world.sampled = True
        chosen = world.schedule.sample.get(world.launches, [ThreadId((0, 0, 0), (0, 0, 0))])
        places = [each for each in chosen if all(map(int.__lt__, each.block + each.thread, counts))]
    overwritten, world.racing, world.races.users = world.overwritten, len(places) > 1, {}
    for _, block in groupby(places[:: -1 if world.schedule.backwards else 1], lambda place: place.block):
        workgroup = _workgroup(thread, op)
        running = {
            place: _start(
                replace(thread, values=dict(thread.values)),
                op,
                [*map(const, place.block + place.thread)],
                sizes,
                workgroup,
            )
            for place in block
        }
        while running:
            world.races.phase += 1
            waiting = {}
            for world.place, steps in running.items():
                if next(steps, "done") is None:
                    waiting[world.place] = steps
            if waiting and len(waiting) < len(running):
                raise Unsupported("a barrier that only some threads reach")
            running = waiting
        world.place = None
    world.racing = False
    if world.overwritten > overwritten:  # unknown code may have run after any thread's last store
        world.forget()


@meaning("gpu.barrier", "address_spaces")
def barrier(thread: Thread, op: Op) -> Steps:
    world = thread.world
    if isinstance(world, Symbolic) and world.inductive:
        world.observe(thread, ("a barrier", op.attributes.get("address_spaces")), [], memory=True)
    elif isinstance(world, Concrete):
        if not thread.ids:
            world.effect(thread, ("a barrier",), [])
        elif thread.path is not TRUE or op.attributes:
            raise Unsupported(f"the barrier{at_line(op)}")
        else:
            yield
    return []


@meaning("gpu.thread_id gpu.block_id gpu.block_dim gpu.grid_dim", "dimension upper_bound")
def coordinate(thread: Thread, op: Op) -> list[Value]:
    name = op.name.removeprefix("gpu.")
    value = _coordinate(thread, name, op.attributes["dimension"][-2], 64)
    if "upper_bound" in op.attributes:
        bound = op.integer("upper_bound") + (name not in _EXTENTS)
        thread.require(less(value, bound), "states an upper bound that does not hold", Breach.EXCLUDED)
    return [scalar(value)]


@meaning(" ".join(f"nvvm.read.ptx.sreg.{name}.{axis}" for name in _REGISTERS for axis in "xyz"))
def special_register(thread: Thread, op: Op) -> list[Value]:
    if op.attributes and isinstance(thread.world, Concrete):
        raise Opaque
    name, axis = op.name.split(".")[-2:]
    return [scalar(_coordinate(thread, _REGISTERS[name], axis, int(op.result_types[0][1:])))]


def known_extents(function: Op) -> dict[str, tuple[int, ...]]:
    """The sizes that a device function says it is launched with."""
    return {name: function.integers(key) for key, name in _PROMISES.items() if key in function.attributes}


def _coordinate(thread: Thread, name: str, axis: str, width: int) -> Term:
    if thread.ids:
        return resize(thread.ids[f"{name} {axis}"], width)
    function, position = thread.world.program.function, "xyz".index(axis)
    if position < len(promised := known_extents(function).get(name, ())):
        return const(promised[position], width)
    value = thread.world.input(f"gpu.{name} {axis}", 64, int(name not in _EXTENTS))
    if name in _EXTENTS:
        extent = _coordinate(thread, _EXTENTS[name], axis, 64)
        if isinstance(thread.world, Symbolic):
            thread.world.extents[value] = extent
        real = usual = within(value, extent)
    else:
        caps = function.integers("nvvm.maxntid") if name == "block_dim" else ()
        most = (*caps, 1, 1)[position] if caps else 1024
        real, usual = within(value - 1, LARGEST_EXTENT), within(value - 1, const(most))
    thread.world.wish(thread, usual)
    if isinstance(thread.world, Symbolic):
        thread.world.facts.append(real)
    return resize(value, width)
