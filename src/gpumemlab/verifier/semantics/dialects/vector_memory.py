"""The ops that load and store vectors, in the vector, affine and LLVM dialects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.ir.affine import parse_map
from gpumemlab.ir.text import inside, split
from gpumemlab.ir.types import read_type
from gpumemlab.models.types import ArrayType, VectorType
from gpumemlab.verifier.semantics.assumptions import Assumption
from gpumemlab.verifier.semantics.blocks import Access
from gpumemlab.verifier.semantics.dialects import memref
from gpumemlab.verifier.semantics.dialects.affine import evaluate
from gpumemlab.verifier.semantics.dialects.lanes import (
    Run,
    lane_in_memory,
    move_runs,
    read_runs,
    runs_of,
    write_runs,
)
from gpumemlab.verifier.semantics.dialects.llvm import pointer_access
from gpumemlab.verifier.semantics.dialects.memref import check_bounds, element_at, linear, memref_type
from gpumemlab.verifier.semantics.dialects.vectors import Index, indices_in, lane_at, shape_in
from gpumemlab.verifier.semantics.interpreter import meaning, operands_of, run_op
from gpumemlab.verifier.semantics.values import (
    Descriptor,
    Scalar,
    Value,
    layout_of,
    leaves,
    row_major,
    scalar,
    shape_of,
    shaped,
)
from gpumemlab.verifier.semantics.world import Opaque, Steps, Thread
from gpumemlab.verifier.smt.terms import (
    FALSE,
    TRUE,
    ZERO,
    Term,
    all_of,
    any_of,
    const,
    eq,
    less,
    resize,
    within,
)

_GROUPS = "operandSegmentSizes"


def _indices(thread: Thread, operands: Sequence[Scalar]) -> list[Term]:
    return [thread.defined(operand, "index") for operand in operands]


def _guards(thread: Thread, mask: Value) -> list[Term]:
    return [thread.defined(lane, "mask") for lane in leaves(mask)]


def _moved(start: Sequence[Term], axes: Sequence[int], steps: Sequence[int]) -> list[Term]:
    by_axis = dict(zip(axes, steps, strict=True))
    return [index + by_axis.get(axis, 0) for axis, index in enumerate(start)]


def _minor_axes(view: Descriptor, shape: Index) -> range:
    """Those along which a vector lies. If the memref has too few, the first are negative."""
    if any(size > 1 for size in shape[: max(len(shape) - len(view.sizes), 0)]):
        raise Opaque
    return range(len(view.sizes) - len(shape), len(view.sizes))


def _claim(thread: Thread, op: Op, address: Term, guard: Term) -> None:
    if op.integer("alignment") > 1 and thread.path & guard is not FALSE:
        with thread.branch(guard):
            thread.world.claim_alignment(thread, address, op.integer("alignment"), stated=True)


def _is_inside(view: Descriptor, indices: Sequence[Term]) -> Term:
    """Whether the indices are in bounds, in the view and in its sources."""
    here = all_of(map(within, indices, view.sizes))
    return here & _is_inside(*view.in_parent(indices)[:2]) if view.in_parent else here


def _whole_rows(
    thread: Thread, op: Op, text: str, view: Descriptor, operands: Sequence[Scalar], shape: Index, size: int
) -> list[Run]:
    """What lies past the end of an axis is left to the target, so no counterexample may rest on it."""
    axes = _minor_axes(view, shape)
    if shape[-1] > 1 and memref_type(text).strides[-1] != 1:
        raise Opaque
    start = _indices(thread, operands)
    first = element_at(thread, text, view, start, op.integer("alignment"))
    fits = _is_inside(view, _moved(start, axes, [count - 1 for count in shape]))
    thread.world.assume(Assumption.VECTORS)
    thread.world.vouch(thread, fits)

    def row(index: Index) -> Access:
        indices, backed = _moved(start, axes[:-1], index), first.backed and fits is TRUE
        address = view.base + linear(view, indices) * size
        return replace(first, address=address, count=shape[-1] * size, indices=indices, backed=backed)

    return [Run(TRUE, shape[-1], partial(row, index)) for index in indices_in(shape[:-1])]


@meaning("vector.load affine.vector_load", "alignment map")
def load(thread: Thread, op: Op, view: Descriptor, *operands: Scalar) -> list[Value]:
    text, vector = op.operand_types[0], op.result_types[0]
    indices = evaluate(thread, op.attributes["map"], operands) if "map" in op.properties else operands
    if memref_type(text).element == read_type(vector):
        return memref.load(thread, op, view, *indices)
    (element, size), shape = lane_in_memory(thread, vector, text), shape_in(vector)
    return [
        shaped(
            read_runs(thread, _whole_rows(thread, op, text, view, indices, shape, size), element, ()), shape
        )
    ]


@meaning("vector.store affine.vector_store", "alignment map")
def store(thread: Thread, op: Op, value: Value, view: Descriptor, *operands: Scalar) -> list[Value]:
    vector, text = op.operand_types[:2]
    indices = evaluate(thread, op.attributes["map"], operands) if "map" in op.properties else operands
    if memref_type(text).element == read_type(vector):
        return memref.store(thread, op, value, view, *indices)
    element, size = lane_in_memory(thread, vector, text)
    runs = _whole_rows(thread, op, text, view, indices, shape_in(vector), size)
    return write_runs(thread, runs, element, list(leaves(value)))


def _slice(
    thread: Thread,
    text: str,
    view: Descriptor,
    start: Sequence[Term],
    extents: dict[int, int],
    guards: Sequence[Term],
) -> Iterator[Run]:
    """The elements from `start` on, along these axes in order. Each whose guard holds must be in bounds."""
    *outer, width = extents.values()
    axes, strides = list(extents), memref_type(text).strides

    def locate(row: Index, lane: int, count: int) -> Access:
        first = element_at(thread, text, view, _moved(start, axes, (*row, lane)))
        if count > 1:
            check_bounds(thread, view, _moved(start, axes, (*row, lane + count - 1)))
        return replace(first, count=first.count * count)

    adjacent = width == 1 or strides[axes[-1]] == 1
    for number, row in enumerate(indices_in(outer)):
        yield from runs_of(
            guards[number * width : (number + 1) * width], partial(locate, row), adjacent=adjacent
        )


@meaning("vector.maskedload vector.maskedstore", "alignment")
def masked(thread: Thread, op: Op, view: Descriptor, *operands: Any) -> list[Value]:
    *indices, mask, value = operands
    text, vector = op.operand_types[0], op.operand_types[-1]
    (element, size), shape = lane_in_memory(thread, vector, text), shape_in(vector)
    extents = dict(zip(_minor_axes(view, shape), shape, strict=True))
    start, guards = _indices(thread, indices), _guards(thread, mask)
    _claim(thread, op, view.base + linear(view, start) * size, any_of(guards))
    return move_runs(
        thread, op, list(_slice(thread, text, view, start, extents, guards)), element, value, shape
    )


@meaning("vector.transfer_read vector.transfer_write", "permutation_map in_bounds")
def transfer(thread: Thread, op: Op, *operands: Any) -> list[Value]:
    reads = op.name == "vector.transfer_read"
    groups = [operands[segment] for segment in op.segments]
    (view,), indices, (value,), mask = groups if reads else (groups[1], groups[2], groups[0], groups[3])
    text, vector = (op.operand_types[0], op.result_types[0]) if reads else op.operand_types[1::-1]
    (element, _), shape = lane_in_memory(thread, vector, text), shape_in(vector)
    permutation = parse_map(op.attributes["permutation_map"])
    # For each axis of the memref that the vector runs along, in order, the vector's dimension.
    along = {
        axis: permutation.results.index(name)
        for axis, name in enumerate(permutation.inputs)
        if name in permutation.results
    }
    extents = {axis: shape[dimension] for axis, dimension in along.items()} or {-1: 1}
    places, start = list(indices_in([*extents.values()])), _indices(thread, indices)
    promised = split(inside(op.attributes.get("in_bounds", ""))) or ("false",) * len(shape)
    wanted = _guards(thread, mask) or [TRUE] * len(places)
    guards = list(wanted)
    for position, (axis, dimension) in enumerate(along.items()):
        for lane, place in enumerate(places if promised[dimension] == "false" else ()):
            # Only the end of an axis is padded.
            early = wanted[lane] & less(start[axis] + place[position], 0)
            thread.require(~early, f"goes out of bounds on axis {axis}")
            guards[lane] &= less(const(place[position]), view.sizes[axis] - start[axis])
    runs = list(_slice(thread, text, view, start, extents, guards))
    taken = {index: tuple(index[d] for d in along.values()) or (0,) for index in indices_in(shape)}
    if reads:
        lanes = dict(zip(places, read_runs(thread, runs, element, [value] * len(places)), strict=True))
        return [shaped([lanes[place] for place in taken.values()], shape)]
    return write_runs(
        thread, runs, element, [lane_at(value, index) for index in sorted(taken, key=taken.__getitem__)]
    )


@meaning("vector.mask")
def mask_transfer(thread: Thread, op: Op, *operands: Value) -> Steps:
    """The same as the transfer inside, with the mask as its last operand."""
    inner, last = op.regions[0][0].ops[0], op.regions[0][0].ops[-1]
    if not inner.name.startswith("vector.transfer_") or len(operands) > 1 or inner.integers(_GROUPS)[-1]:
        raise Opaque
    whole = replace(
        inner,
        operands=inner.operands + op.operands,
        operand_types=inner.operand_types + op.operand_types,
        attributes={**inner.attributes, _GROUPS: inner.attributes[_GROUPS].removesuffix("0>") + "1>"},
    )

    def steps() -> Steps:
        yield from run_op(thread, whole)
        return operands_of(thread, last)

    return steps()


@meaning("vector.gather vector.scatter", "alignment")
def scattered(thread: Thread, op: Op, view: Descriptor, *operands: Any) -> list[Value]:
    *indices, offsets, mask, value = operands
    text, vector = op.operand_types[0], op.operand_types[-1]
    element, size = lane_in_memory(thread, vector, text)
    if memref_type(text).strides[-1:] != (1,):
        raise Opaque
    start, guards, steps = _indices(thread, indices), _guards(thread, mask), list(leaves(offsets))

    def locate(lane: int, _count: int) -> Access:
        """An offset may lead past the last axis, as it does in MLIR's own examples."""
        at = [*start[:-1], start[-1] + resize(thread.defined(steps[lane], "index"), 64, signed=True)]
        if len(start) == 1:
            return element_at(thread, text, view, at, op.integer("alignment"))
        thread.require(~view.poison, "uses an undefined memref")
        thread.world.vouch(thread, _is_inside(view, at))
        address = view.base + linear(view, at) * size
        memref.claim_element(thread, address, layout_of(element, thread.target), op.integer("alignment"))
        return Access(address, size, memref_type(text).space, view=view, indices=at)

    if not op.results:
        twice = []
        for (g, a), (h, b) in combinations(zip(guards, steps, strict=True), 2):
            thread.world.tick()
            twice.append(g & h & eq(a.bits, b.bits))
        thread.require(~any_of(twice), "scatters two lanes to one element")
    return move_runs(thread, op, runs_of(guards, locate, adjacent=False), element, value, shape_in(vector))


@meaning(" ".join(f"llvm.intr.masked.{word}" for word in ("load", "store", "gather", "scatter")), "alignment")
def masked_intrinsic(thread: Thread, op: Op, *operands: Any) -> list[Value]:
    position = 0 if op.results else 1
    pointer, mask, *passed = operands[position:]
    element, size = lane_in_memory(thread, (op.result_types or op.operand_types)[0])
    guards, several = _guards(thread, mask), isinstance(pointer, tuple)
    poison = (scalar(const(0, 8 * size), TRUE),) * len(guards)

    def locate(lane: int, count: int) -> Access:
        access = pointer_access(thread, op, position, pointer[lane] if several else pointer, count * size)
        _claim(thread, op, access.address, TRUE)
        return access if several else replace(access, address=access.address + lane * size)

    value = (*operands[:position], *passed, poison)[0]
    return move_runs(
        thread, op, runs_of(guards, locate, adjacent=not several), element, value, (len(guards),)
    )


@meaning("vector.type_cast")
def type_cast(thread: Thread, op: Op, view: Descriptor) -> list[Value]:
    """Only between ways of grouping the same rows, as lowering to loops does it."""
    source, result = memref_type(op.operand_types[0]), memref_type(op.result_types[0])
    grouped = all(
        isinstance(each.element, ArrayType | VectorType) and each.row_major for each in (source, result)
    )
    if not grouped or len({shape_of(each.element)[-1] for each in (source, result)}) > 1:
        raise Opaque
    sizes = tuple(const(size or 0) for size in result.sizes)
    return [Descriptor(view.base, ZERO, sizes, row_major(sizes), view.poison)]
