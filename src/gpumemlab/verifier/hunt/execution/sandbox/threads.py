"""Turns launches, parallel loops and what threads do together into calls to the runtime."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from math import prod

from gpumemlab.ir import Op
from gpumemlab.ir.text import inside, split
from gpumemlab.verifier.hunt.execution.sandbox import exchanges, trees
from gpumemlab.verifier.hunt.execution.sandbox.calls import spelled_signature
from gpumemlab.verifier.hunt.execution.sandbox.promises import memref
from gpumemlab.verifier.hunt.execution.sandbox.trees import (
    Value,
    ask,
    compare,
    constant,
    define,
    fresh,
    let,
    op,
    operands,
    results,
    tell,
)

OPS = re.compile(
    r"""gpu\.(barrier|shuffle|(all|subgroup)_reduce|(thread|block|global|lane)_id|(block|grid)_dim)
    | nvvm\.(barrier0?|shfl\.sync|read\.ptx\.sreg\.(n?(tid|ctaid)\.[xyz]|laneid|warpsize))
    | llvm\.nvvm\.(barrier0|barrier\.cta\.sync\.aligned\.all|shfl\.sync\.\w+\.[if]32)""",
    re.VERBOSE,
)
"""Those that only a thread can run, as `name_of` gives them."""

_IDS = ("block_id", "thread_id", "grid_dim", "block_dim")  # in the order of a launch's arguments
_REGISTERS = ("ctaid", "tid", "nctaid", "ntid")
_KNOWN_SIZES = {"known_grid_size": 0, "known_block_size": 3, "reqntid": 3}
_DYNAMIC_SHARED = 15  # the last number that the runtime has for an attribution
_SITES = count()


def name_of(old: Op) -> str:
    return old.string("intrin") if old.name == "llvm.call_intrinsic" else old.name


def known_sizes(function: Op) -> dict[int, int]:
    """Those of the grid's three sizes and the block's three that a function states."""
    return {
        first + axis: size
        for key in function.attributes
        if (first := _KNOWN_SIZES.get(key.rpartition(".")[2])) is not None
        for axis, size in enumerate((*function.integers(key), 1, 1)[:3])
    }


def enter_kernel(ops: list[Op], function: Op) -> None:
    """Appends the check that it is launched as it says."""
    for axis, size in known_sizes(function).items():
        tell(ops, "undefined", compare(ops, "ne", ask(ops, "id", 6 + axis), constant(ops, size)))
    if most := function.integers("nvvm.maxntid"):
        threads = constant(ops, 1)
        for axis in (9, 10, 11):
            threads = let(ops, "arith.muli", [threads, ask(ops, "id", axis)])
        tell(ops, "undefined", compare(ops, "ugt", threads, constant(ops, prod(most))))


def attributions(ops: list[Op], owner: Op, buffers: Sequence[Value]) -> None:
    for number, buffer in enumerate(buffers, 1):
        tell(ops, "attribution", number if number <= owner.integer("workgroup_attributions") else 0)
        ops.append(op("memref.alloc", (), [buffer], operandSegmentSizes="array<i32: 0, 0>"))


def dynamic_shared_memory(ops: list[Op], old: Op) -> None:
    size = ask(ops, "shared_bytes")
    tell(ops, "attribution", _DYNAMIC_SHARED)
    ops.append(op("memref.alloc", [size], results(old), operandSegmentSizes="array<i32: 1, 0>"))


def _start(ops: list[Op], launch: Op) -> None:
    given = operands(launch)
    tell(ops, "share", *given[launch.segments[10]] or [constant(ops, 0, "i32")])
    tell(ops, "launch", *given[:6])


def launch(ops: list[Op], old: Op) -> None:
    entry, *others = old.regions[0]
    named, start = trees.arguments(entry), list[Op]()
    _start(start, old)
    for number, name in enumerate(named[:12]):
        define(start, name, ask(start, "id", number))
    attributions(start, old, named[12:])
    body = replace(entry, arguments=(), argument_types=(), ops=(*start, *entry.ops))

    def ending(inner: Op) -> list[Op]:
        return [op("rt.join"), op("scf.yield")] if inner.name == "gpu.terminator" else [inner]

    ops.append(trees.rewritten(op("scf.execute_region", (), (), (body, *others)), ending))


def launch_function(ops: list[Op], old: Op, functions: Mapping[str, Op]) -> None:
    """A lowered kernel takes each memref as the fields of its descriptor, or else as a bare pointer."""
    name = old.attributes["kernel"].replace("@", "").replace("::", ".")
    kernel, given = functions[name], operands(old)[old.segments[11]]
    _start(ops, old)
    if kernel.name != "llvm.func":
        ops.append(op("func.call", given, callee=f"@{name}"))
    else:
        taken = spelled_signature(kernel)[0]
        fields = [field for value in given for field in _fields(ops, value, bare=len(taken) == len(given))]
        segments = f"array<i32: {len(fields)}, 0>"
        call = op("llvm.call", fields, callee=f"@{name}", operandSegmentSizes=segments)
        ops.append(trees.with_attributes(call, {"op_bundle_sizes": "array<i32>"}))
    tell(ops, "join")


def _fields(ops: list[Op], value: Value, *, bare: bool) -> list[Value]:
    if not value[1].startswith("memref<"):
        return [let(ops, "arith.index_cast", [value], "i64") if value[1] == "index" else value]
    rank = len(memref(value[1]).sizes)
    struct = f"!llvm.struct<(ptr, ptr, i64{f', array<{rank} x i64>' * 2 * bool(rank)})>"
    descriptor = let(ops, "builtin.unrealized_conversion_cast", [value], struct)
    places = ["1"] if bare else [*"012", *(f"{part}, {axis}" for part in (3, 4) for axis in range(rank))]
    return [
        let(ops, "llvm.extractvalue", [descriptor], type_, position=f"array<i64: {place}>")
        for place in places
        for type_ in ["!llvm.ptr" if place in ("0", "1") else "i64"]
    ]


def parallel(ops: list[Op], old: Op) -> None:
    """It stays a parallel loop, for MLIR to lower, but takes its iterations in the runtime's order."""
    ((body,),), loop, start = old.regions, ask(ops, "fork"), list[Op]()
    turns = [fresh("index") for _ in body.arguments]
    tell(start, "iterate", loop)
    for name, *bounds in zip(
        trees.arguments(body), turns, *(operands(old)[part] for part in old.segments[:3]), strict=True
    ):
        define(start, name, ask(start, "order", *bounds))
    for (reducer,) in body.ops[-1].regions:
        exchanges.note_order(ops, reducer)
    block = replace(body, arguments=tuple(name for name, _ in turns), ops=(*start, *body.ops))
    ops.append(replace(old, regions=((block,),)))
    tell(ops, "merge", loop)


def before_call(ops: list[Op]) -> None:
    """Threads wait at the same barrier only if they reach it through the same calls."""
    tell(ops, "call", next(_SITES))


def in_thread(ops: list[Op], old: Op) -> None:
    """One of OPS."""
    name = name_of(old)
    if "barrier" in name:
        tell(ops, "barrier", next(_SITES))
        for number in operands(old):  # a named barrier may wait for fewer threads
            tell(ops, "doubt", compare(ops, "ne", number, constant(ops, 0, number[1])))
    elif "shuffle" in name or "shfl" in name:
        exchanges.shuffle(ops, old, name, next(_SITES))
    elif name.endswith("_reduce"):
        exchanges.reduce(ops, old, next(_SITES))
    else:
        _id(ops, old)


def _id(ops: list[Op], old: Op) -> None:
    kind, _, axis = old.name.removeprefix("gpu.").removeprefix("nvvm.read.ptx.sreg.").partition(".")
    offset = "xyz".index(axis or old.attributes.get("dimension", "x>")[-2])
    if kind == "global_id":
        block, thread, size = (ask(ops, "id", first + offset) for first in (0, 3, 9))
        value = let(ops, "arith.addi", [let(ops, "arith.muli", [block, size]), thread])
    elif kind in _IDS + _REGISTERS:
        value = ask(ops, "id", (_IDS + _REGISTERS).index(kind) % 4 * 3 + offset)
    else:
        value = constant(ops, 32) if kind == "warpsize" else ask(ops, "lane")
    if "upper_bound" in old.attributes:
        bound = constant(ops, old.integer("upper_bound"))
        tell(ops, "undefined", compare(ops, "ugt" if kind.endswith("dim") else "uge", value, bound))
    if "range" in old.attributes:
        value = ask(ops, "ranged", value, *map(int, split(inside(old.attributes["range"]))[1:]))
    (result,) = results(old)
    define(ops, result, value if result[1] == "index" else let(ops, "arith.index_cast", [value], result[1]))
