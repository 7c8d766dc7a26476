"""The memref ops that give the same elements another shape."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise

from gpumemlab.ir import Op
from gpumemlab.ir.affine import parse_map
from gpumemlab.verifier.semantics.dialects.memref import linear, memref_type
from gpumemlab.verifier.semantics.dialects.views import mixed, typed
from gpumemlab.verifier.semantics.interpreter import meaning
from gpumemlab.verifier.semantics.values import Descriptor, Place, Scalar, Value, layout_of, row_major
from gpumemlab.verifier.semantics.world import Opaque, Thread
from gpumemlab.verifier.smt.terms import (
    ONE,
    TRUE,
    ZERO,
    Term,
    all_of,
    any_of,
    binary,
    const,
    eq,
    ite,
    less,
    overflows,
)


def product(sizes: Sequence[Term]) -> Term:
    return reduce(Term.__mul__, sizes, ONE)


def _product_fits(sizes: Sequence[Term], *, signed: bool = True) -> Term:
    return ~any_of(overflows("mul", signed, *pair) for pair in zip(row_major(sizes), sizes, strict=True))


def digits(number: Term, basis: Sequence[Term]) -> tuple[list[Term], Term]:
    """One more than the basis has, most significant first; and that the basis's product does not overflow."""
    if not basis:
        return [number], TRUE
    strides = row_major([ONE, *basis])
    rest = (binary("sdiv", binary("mod", number, outer), inner) for outer, inner in pairwise(strides))
    # For a positive basis the first implies the others, which its lowering needs and Z3 is slow to find.
    fits = _product_fits(basis) & _product_fits(basis, signed=False) & all_of(less(ZERO, s) for s in strides)
    return [binary("floordiv", number, strides[0]), *rest], fits


def _groups(op: Op) -> list[slice]:
    """For each axis of the memref with fewer, the axes of the other."""
    try:
        return [slice(axes[0], axes[-1] + 1) for axes in json.loads(op.attributes["reassociation"])]
    except ValueError:
        raise Opaque from None


@meaning("memref.expand_shape", "reassociation static_output_shape")
def expand(thread: Thread, op: Op, view: Descriptor, *operands: Scalar) -> list[Value]:
    groups, type_ = _groups(op), memref_type(op.result_types[0])
    if "static_output_shape" not in op.attributes:
        raise Opaque
    operands = tuple(map(thread.settle, operands))
    poison = view.poison | any_of(operand.poison for operand in operands)
    sizes = mixed(op.integers("static_output_shape"), (operand.bits for operand in operands))
    strides = [] if groups else [const(stride or 1) for stride in type_.strides]
    for group, whole, stride in zip(groups, view.sizes, view.strides, strict=True):
        parts = sizes[group]
        if parts != [whole]:
            empty, signs = any_of(eq(size, 0) for size in parts), all_of(~less(size, 0) for size in parts)
            valid = eq(product(parts), whole) & signs & (empty | _product_fits(parts))
            inner = product(parts[1:])
            if parts[0].value is None and (inner.signed or 0) > 0:
                # Lowering finds the one dynamic size by a division, so the same term is used here.
                sizes[group.start] = outer = binary("floordiv", whole, inner)
                valid &= eq(parts[0], outer) & eq(outer * inner, whole)
            thread.require(poison | valid, "expands an axis into sizes that do not multiply up to it")
        strides += [stride * step for step in row_major(parts)]

    def in_parent(indices: Sequence[Term]) -> Place:
        parts = (map(Term.__mul__, indices[group], row_major(sizes[group])) for group in groups)
        return Place(view, [sum(part, ZERO) for part in parts])

    expanded = Descriptor(view.base, view.offset, tuple(sizes), tuple(strides), poison, in_parent=in_parent)
    return [typed(thread, expanded, op.result_types[0])]


@meaning("memref.collapse_shape", "reassociation")
def collapse(thread: Thread, op: Op, view: Descriptor) -> list[Value]:
    groups, type_ = _groups(op), memref_type(op.result_types[0])
    empty, strides = any_of(eq(size, 0) for size in view.sizes), []
    for group, stated in zip(groups, type_.strides, strict=True):
        sizes, steps = view.sizes[group], view.strides[group]
        lone = stated is not None and all(size is ONE for size in sizes)
        stride = const(stated or 0) if lone else _collapsed_stride(sizes, steps)
        axes = zip(sizes, steps, row_major(sizes), strict=True)
        contiguous = all_of(eq(size, 1) | eq(step, stride * inner) for size, step, inner in axes)
        thread.require(view.poison | empty | contiguous, "collapses axes that are not contiguous")
        strides.append(stride)
    collapsed = replace(view, sizes=tuple(product(view.sizes[g]) for g in groups), strides=tuple(strides))

    size = layout_of(type_.element, thread.target).size

    def in_parent(indices: Sequence[Term]) -> Place:
        inner, given = [] if groups else [ZERO] * len(view.sizes), TRUE
        for index, group in zip(indices, groups, strict=True):
            parts, fits = digits(index, view.sizes[group][1:])
            inner, given = inner + parts, given & fits & all_of(less(ZERO, n) for n in view.sizes[group])
        # That the two have one address follows from the rest, but only by arithmetic that is hard for Z3.
        ours, theirs = (view.base + linear(*place) * size for place in ((collapsed, indices), (view, inner)))
        return Place(view, inner, given & eq(ours, theirs))

    return [typed(thread, replace(collapsed, in_parent=in_parent), op.result_types[0])]


def _collapsed_stride(sizes: Sequence[Term], strides: Sequence[Term]) -> Term:
    """That of the innermost axis whose size is not 1."""
    axes = [axis for axis in zip(sizes, strides, strict=True) if axis[0] is not ONE]
    if not axes:
        return next((stride for stride in strides if stride.value is None), strides[0])
    chosen = axes[0][1]
    for size, stride in axes[1:]:
        chosen = stride if chosen is stride * size else ite(eq(size, 1), chosen, stride)
    return chosen


@meaning("memref.transpose", "permutation")
def transpose(thread: Thread, op: Op, view: Descriptor) -> list[Value]:
    permutation = parse_map(op.attributes["permutation"])
    order = [permutation.inputs.index(str(result)) for result in permutation.results]

    def in_parent(indices: Sequence[Term]) -> Place:
        return Place(view, [indices[order.index(axis)] for axis in range(len(order))])

    sizes, strides = (tuple(each[axis] for axis in order) for each in (view.sizes, view.strides))
    return [
        typed(thread, replace(view, sizes=sizes, strides=strides, in_parent=in_parent), op.result_types[0])
    ]


@meaning("memref.view")
def view_of_bytes(thread: Thread, op: Op, source: Descriptor, *operands: Scalar) -> list[Value]:
    type_, (shift, *dynamic) = memref_type(op.result_types[0]), map(thread.settle, operands)
    given, poison = iter(dynamic), source.poison | any_of(each.poison for each in (shift, *dynamic))
    sizes = tuple(next(given).bits if size is None else const(size) for size in type_.sizes)
    length = product(sizes) * layout_of(type_.element, thread.target).size
    signs = all_of(~less(number, 0) for number in (shift.bits, *sizes))
    thread.world.prefer(thread, poison | signs & ~less(source.sizes[0] - shift.bits, length))
    return [Descriptor(source.base + thread.world.conceal(shift.bits), ZERO, sizes, row_major(sizes), poison)]
