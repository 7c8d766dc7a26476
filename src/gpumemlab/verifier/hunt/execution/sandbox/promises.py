"""Checks what an op promises of its operands, since its lowering keeps no trace of that."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product
from math import prod

from gpumemlab.ir import Op
from gpumemlab.ir.text import split
from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.models.layout import lay_out
from gpumemlab.models.targets import TARGETS
from gpumemlab.verifier.hunt.execution.sandbox import trees
from gpumemlab.verifier.hunt.execution.sandbox.calls import TARGET
from gpumemlab.verifier.hunt.execution.sandbox.trees import (
    Value,
    compare,
    constant,
    doubt,
    let,
    op,
    operands,
    tell,
)

_DYNAMIC = -(2**63)


def check(ops: list[Op], old: Op) -> None:
    """Appends the checks that go before the op."""
    if checker := _CHECKERS.get(old.name):
        checker(ops, old)


def memref(text: str) -> MemRefType:
    type_ = read_type(text)
    assert isinstance(type_, MemRefType)
    return type_


def vector_shape(text: str) -> list[int]:
    return [int(size) for size in re.findall(r"(?<=[<x])(\d+)x", text)] if text.startswith("vector<") else []


def _size(ops: list[Op], view: Value, axis: int) -> Value:
    known = memref(view[1]).sizes[axis]
    return let(ops, "memref.dim", [view, constant(ops, axis)]) if known is None else constant(ops, known)


def _sizes(ops: list[Op], view: Value) -> list[Value]:
    return [_size(ops, view, axis) for axis in range(len(memref(view[1]).sizes))]


def _metadata(ops: list[Op], view: Value) -> list[Value]:
    """The offset, the sizes and the strides."""
    base = "memref<" + re.sub(r"^memref<([\d?]+x)*|, strided<[^>]*>", "", view[1])
    fields = trees.several([base] + ["index"] * (1 + 2 * len(memref(view[1]).sizes)))
    ops.append(op("memref.extract_strided_metadata", [view], fields))
    return fields[1:]


def _mixed(ops: list[Op], old: Op, key: str, dynamic: Iterator[Value]) -> list[Value]:
    return [next(dynamic) if number == _DYNAMIC else constant(ops, number) for number in old.integers(key)]


def _product(ops: list[Op], factors: Sequence[Value]) -> Value:
    total = constant(ops, 1)
    for factor in factors:
        tell(ops, "extent", factor)
        total = let(ops, "arith.muli", [total, factor])
    return total


def _groups(reshape: Op) -> list[list[int]]:
    return [list(map(int, split(group[1:-1]))) for group in split(reshape.attributes["reassociation"][1:-1])]


def _from_the_memref(access: Op) -> list[Value]:
    given = operands(access)
    return given[next(n for n, (_, type_) in enumerate(given) if type_.startswith("memref<")) :]


def _access(ops: list[Op], old: Op) -> None:
    view, *indices = _from_the_memref(old)
    for axis, index in enumerate(indices):
        tell(ops, "index", index, _size(ops, view, axis))


def _vector_access(ops: list[Op], old: Op) -> None:
    """What happens to a lane that is out of bounds is left open, unless a transfer pads or skips it."""
    view, *rest = _from_the_memref(old)
    sizes = _sizes(ops, view)
    indices, extras = rest[: len(sizes)], rest[len(sizes) :]
    vectors = [text for text in (*old.result_types, *old.operand_types[::-1]) if text.startswith("vector<")]
    is_write = old.name in ("vector.store", "vector.transfer_write")
    shape = vector_shape(old.operand_types[0] if is_write else vectors[0])
    if "xvector<" in view[1] or "<vector<" in view[1]:
        shape = shape[: len(shape) - len(vector_shape(view[1][view[1].index("vector<") :]))]
    along = [f"d{axis}" for axis in range(len(sizes) - len(shape), len(sizes))]
    if "permutation_map" in old.attributes:
        along = list(split(old.attributes["permutation_map"].rpartition("(")[2][:-2]))
    padded = [word == "false" for word in re.findall("true|false", old.attributes.get("in_bounds", ""))]
    widths = {int(name[1:]): width for name, width in zip(along, shape, strict=True) if name[0] == "d"}
    free = {int(name[1:]) for name, pads in zip(along, padded, strict=False) if pads and name[0] == "d"}
    mask = next((each for each in extras if re.search(r"xi1>$", each[1])), None)
    limits = []
    for axis, (index, size) in enumerate(zip(indices, sizes, strict=True)):
        if axis in widths and (mask or axis in free):
            tell(ops, "slice", index, 1, 1, 2**40)
            limits.append(
                constant(ops, widths[axis]) if axis in free else let(ops, "arith.subi", [size, index])
            )
        else:
            tell(ops, "slice", index, widths.get(axis, 1), 1, size)
    if mask and limits:
        within = let(ops, "vector.create_mask", limits, mask[1])
        stray = let(ops, "arith.xori", [let(ops, "arith.andi", [mask, within], mask[1]), mask], mask[1])
        flat = let(ops, "vector.shape_cast", [stray], f"vector<{prod(widths.values())}xi1>")
        tell(ops, "doubt", let(ops, "vector.reduction", [flat], "i1", kind="#vector.kind<or>"))


def _indexed_access(ops: list[Op], old: Op) -> None:
    """The start is in bounds, and so is each lane that is on, along the last axis."""
    view, *rest = _from_the_memref(old)
    sizes = _sizes(ops, view)
    (*_, first), (offsets, mask, _) = rest[: len(sizes)], rest[len(sizes) :]
    for index, size in zip(rest, sizes, strict=False):
        tell(ops, "slice", index, 1, 1, size)
    for lane in product(*map(range, vector_shape(mask[1]))):
        place = f"array<i64: {', '.join(map(str, lane))}>"
        on, offset = (
            let(
                ops, "vector.extract", [each], re.sub(r"vector<(\d+x)*|>", "", each[1]), static_position=place
            )
            for each in (mask, offsets)
        )
        offset = offset if offset[1] == "index" else let(ops, "arith.index_cast", [offset])
        reached = let(ops, "arith.select", [on, let(ops, "arith.addi", [first, offset]), first])
        tell(ops, "slice", reached, 1, 1, sizes[-1])


def _allocation(ops: list[Op], old: Op) -> None:
    for size in operands(old):
        tell(ops, "extent", size)


def _axis(ops: list[Op], old: Op) -> None:
    tell(ops, "index", operands(old)[1], len(memref(old.operand_types[0]).sizes))


def _subview(ops: list[Op], old: Op) -> None:
    source, *given = operands(old)
    dynamic = iter(given)
    columns = [_mixed(ops, old, f"static_{key}", dynamic) for key in ("offsets", "sizes", "strides")]
    for row in zip(*columns, _sizes(ops, source), strict=True):
        tell(ops, "slice", *row)


def _cast(ops: list[Op], old: Op) -> None:
    """The source, which may be a descriptor, agrees with the new type."""
    if not old.result_types[0].startswith("memref<"):
        return
    type_, (source,) = memref(old.result_types[0]), operands(old)
    rank = len(type_.sizes)
    if source[1].startswith("memref<"):
        fields = _metadata(ops, source)
    else:
        places = ["2", *(f"{part}, {axis}" for part in (3, 4) for axis in range(rank))]
        words = [
            let(ops, "llvm.extractvalue", [source], "i64", position=f"array<i64: {at}>") for at in places
        ]
        fields = [let(ops, "arith.index_cast", [word]) for word in words]
    for field, claim in zip(fields, [type_.offset, *type_.sizes, *type_.strides], strict=True):
        if claim is not None:
            tell(ops, "claim", field, claim)
    for axis in range(rank - 1) if type_.row_major else ():
        tell(ops, "claim", fields[1 + rank + axis], _product(ops, fields[2 + axis : 1 + rank]))


def _expansion(ops: list[Op], old: Op) -> None:
    source, *given = operands(old)
    sizes = _mixed(ops, old, "static_output_shape", iter(given))
    for group, whole in zip(_groups(old), _sizes(ops, source), strict=True):
        tell(ops, "claim", _product(ops, [sizes[axis] for axis in group]), whole)


def _collapse(ops: list[Op], old: Op) -> None:
    """Each group is contiguous."""
    _, *fields = _metadata(ops, operands(old)[0])
    sizes, strides = fields[: len(fields) // 2], fields[len(fields) // 2 :]
    written = memref(old.operand_types[0]).sizes
    for group in _groups(old):
        for outer, inner in pairwise(axis for axis in group if written[axis] != 1):
            tell(ops, "claim", strides[outer], let(ops, "arith.muli", [strides[inner], sizes[inner]]))


def _view(ops: list[Op], old: Op) -> None:
    source, shift, *given = operands(old)
    dynamic, type_ = iter(given), memref(old.result_types[0])
    sizes = [next(dynamic) if size is None else constant(ops, size) for size in type_.sizes]
    element = constant(ops, lay_out(type_.element, TARGETS[TARGET]).size)
    tell(ops, "slice", shift, _product(ops, [element, *sizes]), 1, _size(ops, source, 0))


def _copy(ops: list[Op], old: Op) -> None:
    for sizes in zip(*[_sizes(ops, side) for side in operands(old)], strict=True):
        tell(ops, "undefined", compare(ops, "ne", *sizes))


def _linear_index(ops: list[Op], old: Op) -> None:
    """The basis is positive. It bounds a linear index, and the parts of one that are said to be disjoint."""
    given = operands(old)
    joins = old.name == "affine.linearize_index"
    count = len(given[old.segments[0]]) if joins else 1
    basis = _mixed(ops, old, "static_basis", iter(given[count:]))
    for size in basis:
        tell(ops, "slice", 0, 1, 1, size)
    if not joins and len(basis) == len(old.results):
        tell(ops, "slice", given[0], 1, 1, _product(ops, basis))
    if old.attributes.get("disjoint", "false") != "false":
        for index, size in zip(given[:count][::-1], [*basis[::-1], constant(ops, 2**40)], strict=False):
            tell(ops, "slice", index, 1, 1, size)


def _positive_steps(ops: list[Op], old: Op) -> None:
    for step in operands(old)[slice(2, 3) if old.name == "scf.for" else old.segments[2]]:
        at_most = "ule" if "unsignedCmp" in old.attributes else "sle"
        tell(ops, "undefined", compare(ops, at_most, step, constant(ops, 0, step[1])))


def _alignment(ops: list[Op], old: Op) -> None:
    """Whether the promise is about the base or about the first element differs between releases."""
    if memref(old.operand_types[0]).offset != 0:
        doubt(ops)


_CHECKERS: dict[str, Callable[[list[Op], Op], None]] = {
    name: checker
    for names, checker in {
        "memref.load memref.store memref.atomic_rmw memref.generic_atomic_rmw": _access,
        "vector.load vector.store vector.maskedload vector.maskedstore": _vector_access,
        "vector.transfer_read vector.transfer_write": _vector_access,
        "vector.gather vector.scatter": _indexed_access,
        "memref.alloc memref.alloca": _allocation,
        "memref.dim": _axis,
        "memref.subview": _subview,
        "memref.cast builtin.unrealized_conversion_cast": _cast,
        "memref.expand_shape": _expansion,
        "memref.collapse_shape": _collapse,
        "memref.view": _view,
        "memref.copy": _copy,
        "memref.assume_alignment": _alignment,
        "affine.linearize_index affine.delinearize_index": _linear_index,
        "scf.for scf.parallel": _positive_steps,
    }.items()
    for name in names.split()
}
