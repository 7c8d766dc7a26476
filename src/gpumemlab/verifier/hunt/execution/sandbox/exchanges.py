"""Shuffles and reductions, in which threads pass values to each other."""

import re

from gpumemlab.ir import Block, Op
from gpumemlab.verifier.hunt.execution.sandbox import trees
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

_MODES = {"xor": 0, "bfly": 0, "up": 1, "down": 2, "idx": 3}
_COMMUTING = re.compile(r"arith\.((add|mul|and|or|xor)i|(min|max)([su]i|imumf|numf))")


def note_order(ops: list[Op], reducer: Block) -> None:
    """Tells the runtime whether a reduction shows its order: always (0), if it rounds (1), or never."""
    first, *rest = reducer.ops
    plain = (
        len(rest) == 1 and set(first.operands) == set(reducer.arguments) and rest[0].operands == first.results
    )
    tell(ops, "reduce", plain * (2 if _COMMUTING.fullmatch(first.name) else first.name == "arith.addf"))


def _integer(type_: str) -> str:
    return f"i{re.sub('[a-z]', '', type_)}"


def _to_bits(ops: list[Op], value: Value) -> Value:
    return let(ops, "arith.index_castui", [let(ops, "arith.bitcast", [value], _integer(value[1]))])


def _from_bits(ops: list[Op], bits: Value, type_: str) -> Value:
    return let(ops, "arith.bitcast", [let(ops, "arith.index_castui", [bits], _integer(type_))], type_)


def shuffle(ops: list[Op], old: Op, name: str, site: int) -> None:
    words = re.findall(r"\w+", " ".join([name, old.attributes.get("mode", old.attributes.get("kind", ""))]))
    mode = next(_MODES[word] for word in words if word in _MODES)
    if old.name == "gpu.shuffle":
        value, offset, width = operands(old)
        source, members = (
            ask(ops, "gpu_source", mode, offset, width),
            ask(ops, "first_lanes", width, type_="i32"),
        )
    else:
        members, value, offset, clamp = operands(old)
        source = ask(ops, "ptx_source", mode, offset, clamp)
    received = ask(ops, "shuffle", _to_bits(ops, value), source, members, site)
    if old.name == "gpu.shuffle":
        received = ask(ops, "or_poison", received, source)
    given = [_from_bits(ops, received, value[1]), compare(ops, "sge", source, constant(ops, 0))]
    if (type_ := old.result_types[0]).startswith("!llvm.struct"):
        pair = let(ops, "llvm.mlir.zero", (), type_)
        for number, part in enumerate(given):
            pair = let(ops, "llvm.insertvalue", [pair, part], type_, position=f"array<i64: {number}>")
        given = [pair]
    # The results of one op share a name, so one op must define them all.
    ops.append(
        op("scf.execute_region", (), results(old), trees.region([op("scf.yield", given[: len(old.results)])]))
    )


def reduce(ops: list[Op], old: Op, site: int) -> None:
    """Each thread goes through the values of its block, or of its cluster of lanes."""
    (value,), whole_block = operands(old), int(old.name == "gpu.all_reduce")
    reducer = old.regions[0][0] if old.regions and old.regions[0] else _reducer(old)
    note_order(ops, reducer)
    end = ask(ops, "gather", _to_bits(ops, value), whole_block, site)
    first, stride = constant(ops, 0), constant(ops, old.integer("cluster_stride", 1))
    if size := old.integer("cluster_size"):
        span = (size - 1) * old.integer("cluster_stride", 1)
        first = let(ops, "arith.andi", [ask(ops, "lane"), constant(ops, ~span)])
        end = let(ops, "arith.minui", [end, let(ops, "arith.addi", [first, constant(ops, span + 1)])])
    start = _from_bits(ops, ask(ops, "gathered", first, whole_block), value[1])
    number, (so_far, other), body = fresh("index"), trees.arguments(reducer), list[Op]()
    define(body, other, _from_bits(body, ask(body, "gathered", number, whole_block), value[1]))
    body += [*reducer.ops[:-1], op("scf.yield", operands(reducer.ops[-1]))]
    bounds = [let(ops, "arith.addi", [first, stride]), end, stride]
    ops.append(op("scf.for", [*bounds, start], results(old), trees.region(body, [number, so_far])))


def _reducer(old: Op) -> Block:
    kind, type_, ops = old.attributes["op"][:-1].rpartition(" ")[2], old.operand_types[0], list[Op]()
    parts = [fresh(type_), fresh(type_)]
    suffix = "" if kind[:3] in ("min", "max") else "i" if type_[0] == "i" else "f"
    ops.append(op("gpu.yield", [let(ops, f"arith.{kind}{suffix}", parts, type_)]))
    return trees.region(ops, parts)[0]
