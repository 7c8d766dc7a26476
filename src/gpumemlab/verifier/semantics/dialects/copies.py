"""Copies and fills of any length. A contiguous `memref.copy` is the `memcpy` that it is lowered to."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.models.types import ArrayType, IntType
from gpumemlab.verifier.semantics.alignment import stated_alignment
from gpumemlab.verifier.semantics.blocks import Access, space_number
from gpumemlab.verifier.semantics.dialects.llvm import pointer_access
from gpumemlab.verifier.semantics.dialects.memref import element_at, linear, memref_type
from gpumemlab.verifier.semantics.dialects.reshapes import product
from gpumemlab.verifier.semantics.dialects.vectors import indices_in
from gpumemlab.verifier.semantics.interpreter import meaning
from gpumemlab.verifier.semantics.memory import from_bytes
from gpumemlab.verifier.semantics.values import Descriptor, Scalar, Value, layout_of, row_major, scalar
from gpumemlab.verifier.semantics.world import Opaque, Thread
from gpumemlab.verifier.smt.terms import FALSE, ONE, TRUE, ZERO, Term, all_of, const, eq, less, resize

MAX_RANK = 64


def _copy(thread: Thread, to: Access, source: Access, count: Term, *, may_overlap: bool = False) -> None:
    spaces = {space_number(to.space), space_number(source.space)} - {""}  # a generic pointer reaches any
    if not may_overlap and len(spaces) < 2:
        thread.require(_apart(to.address, source.address, count), "copies between overlapping ranges")

    def run() -> None:
        data = thread.world.load(thread, replace(source, count=count.value or 0))
        thread.world.store(thread, replace(to, count=len(data)), data)

    operands = [scalar(to.address), scalar(source.address), scalar(count)]
    thread.world.copy(thread, f"bytes {_direction(to, source)}", operands, count, run)


def _direction(to: Access, source: Access) -> str:
    return f"to {space_number(to.space)} from {space_number(source.space)} {to.ordering}"


def _apart(a: Term, b: Term, count: Term) -> Term:
    """Whether two ranges are disjoint or the same, as memcpy needs."""
    if a.locals != b.locals:
        return TRUE
    return eq(a, b) | ~less(a - b, count, signed=False) & ~less(b - a, count, signed=False)


def _unless_empty(thread: Thread, empty: Term, act: Callable[[], None]) -> list[Value]:
    if thread.path & ~empty is not FALSE:
        with thread.branch(~empty):
            act()
    return []


def _length(thread: Thread, op: Op, operands: tuple[Scalar, ...]) -> Term:
    return resize(thread.defined(operands[0], "length"), 64) if operands else const(op.integer("len"))


def _start(thread: Thread, op: Op, position: int, pointer: Scalar) -> Access:
    access = pointer_access(thread, op, position, pointer, 0)
    thread.world.claim_alignment(thread, access.address, stated_alignment(op, position), stated=True)
    return access


@meaning("llvm.intr.memcpy llvm.intr.memcpy.inline llvm.intr.memmove", "isVolatile len")
def copy_bytes(thread: Thread, op: Op, target: Scalar, source: Scalar, *length: Scalar) -> list[Value]:
    count = _length(thread, op, length)

    def act() -> None:
        ends = _start(thread, op, 0, target), _start(thread, op, 1, source)
        _copy(thread, *ends, count, may_overlap="memmove" in op.name)

    return _unless_empty(thread, eq(count, 0), act)


@meaning("llvm.intr.memset llvm.intr.memset.inline", "isVolatile len")
def fill(thread: Thread, op: Op, target: Scalar, value: Scalar, *length: Scalar) -> list[Value]:
    count = _length(thread, op, length)

    def act() -> None:
        to = replace(_start(thread, op, 0, target), count=count.value or 0)
        form, operands = f"fill {to.space} {to.ordering}", [scalar(to.address), value, scalar(count)]
        thread.world.copy(
            thread, form, operands, count, lambda: thread.world.store(thread, to, [(value, 0)] * to.count)
        )

    return _unless_empty(thread, eq(count, 0), act)


def _is_contiguous(view: Descriptor) -> bool:
    axes = zip(view.sizes, view.strides, row_major(view.sizes), strict=True)
    return all(size is ONE or stride is dense for size, stride, dense in axes)


@meaning("memref.copy")
def copy_memref(thread: Thread, op: Op, source: Descriptor, target: Descriptor) -> list[Value]:
    size = layout_of(memref_type(op.operand_types[0]).element, thread.target).size
    thread.require(~source.poison & ~target.poison, "uses an undefined memref")

    def locate(position: int, indices: Sequence[Term]) -> Access:
        return element_at(thread, op.operand_types[position], (source, target)[position], indices)

    return _copy_elements(thread, source, target, size, locate)


def copy_at_run_time(thread: Thread, size: Scalar, *pointers: Scalar) -> list[Value]:
    """MLIR's `memrefCopy`, which takes the bytes of an element and then the source and the target."""
    views, step = [_read_memref(thread, pointer) for pointer in pointers], thread.defined(size, "size").signed
    if not step or step < 0 or len(views[0].sizes) != len(views[1].sizes):
        raise Opaque

    def locate(position: int, indices: Sequence[Term]) -> Access:
        return Access(views[position].base + linear(views[position], indices) * step, step)

    return _copy_elements(thread, views[0], views[1], step, locate)


def _read_memref(thread: Thread, pointer: Scalar) -> Descriptor:
    """It points to a rank and to the address of a descriptor."""

    def words(start: Scalar, count: int) -> Any:
        thread.defined(start, "pointer")
        data = thread.world.load(thread, Access(start.bits, 8 * count))
        return from_bytes(data, ArrayType(count, IntType(64)), thread.target)

    if pointer.bits.width != 64:
        raise Opaque
    stated, descriptor = words(pointer, 2)
    if (rank := thread.defined(stated, "rank").value) is None or rank > MAX_RANK:
        raise Opaque
    _, base, *fields = words(descriptor, 3 + 2 * rank)
    thread.defined(base, "pointer")
    offset, *rest = (thread.defined(field, "memref") for field in fields)
    return Descriptor(base.bits, offset, tuple(rest[:rank]), tuple(rest[rank:]))


def _copy_elements(
    thread: Thread,
    source: Descriptor,
    target: Descriptor,
    size: int,
    locate: Callable[[int, Sequence[Term]], Access],
) -> list[Value]:
    """`locate` finds an element of the source, given 0, or of the target, given 1."""
    thread.require(all_of(map(eq, source.sizes, target.sizes)), "copies between memrefs of different shapes")
    if prod(extent.value or 0 for extent in source.sizes) * size >= 2**63:  # the count would wrap round
        raise Opaque
    count = product(source.sizes) * size

    def one_by_one() -> None:
        """In the order of MLIR's runtime. Nothing promises that, so no counterexample may rest on it."""
        places = ([*map(const, index)] for index in indices_in([each.value or 0 for each in source.sizes]))
        moves = [(locate(1, at), locate(0, at)) for at in places]
        pairs = {(to.address, from_.address) for to, from_ in moves}
        written = {to for to, _ in pairs}
        overlap = len(written) < len(pairs) or any(from_ in written for to, from_ in pairs if from_ is not to)
        thread.world.wish(thread, const(not overlap, 1))
        for to, from_ in moves:
            thread.world.store(thread, to, thread.world.load(thread, from_))

    def copy() -> None:
        corners = [extent - 1 for extent in source.sizes], [ZERO] * len(source.sizes)
        _, (from_, to) = ([locate(position, corner) for position in (0, 1)] for corner in corners)
        if _is_contiguous(source) and _is_contiguous(target):
            return _copy(thread, to, from_, count)
        layout = [to.address, from_.address, *source.sizes, *target.strides, *source.strides]
        form = f"elements of {size} bytes {_direction(to, from_)}"
        thread.world.copy(thread, form, [*map(scalar, layout)], count, one_by_one)

    return _unless_empty(thread, eq(count, 0), copy)
