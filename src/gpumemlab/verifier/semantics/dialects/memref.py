"""The memref dialect's accesses and allocations, on strided layouts."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from math import prod
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.models.layout import Layout
from gpumemlab.models.targets import LlvmTarget
from gpumemlab.verifier.semantics.blocks import Access, Life, Request, Storage
from gpumemlab.verifier.semantics.dialects import floats, integers
from gpumemlab.verifier.semantics.interpreter import meaning, run_region
from gpumemlab.verifier.semantics.memory import from_bytes, to_bytes
from gpumemlab.verifier.semantics.values import Descriptor, Scalar, Value, layout_of, row_major
from gpumemlab.verifier.semantics.world import Opaque, Steps, Thread
from gpumemlab.verifier.smt.terms import (
    FALSE,
    ZERO,
    Term,
    any_of,
    const,
    eq,
    less,
    within,
)

_PRIVATE_SPACES = re.compile(
    r"|#gpu\.address_space<(private|global)>|#spirv\.storage_class<(Function|Private)>|[05]( : i\d+)?"
)
_NUMBERED_SPACE = re.compile(r"(?!3\b)\d+( : i\d+)?")  # 3 is a GPU's shared memory
_KINDS_TO_21 = "addf addi assign maximumf maxs maxu minimumf mins minu mulf muli ori andi maxnumf minnumf"
_KINDS_OF_22 = (
    "addf addi andi assign maximumf maxnumf maxs maxu minimumf minnumf mins minu mulf muli ori xori"
)
_INTEGER_KINDS = {"maxs": "smax", "maxu": "umax", "mins": "smin", "minu": "umin"} | {
    f"{word}i": word for word in ("add", "mul", "and", "or", "xor")
}
_NOT_ACCESSED = {
    f"{dialect}.{word}": slice(count)
    for dialect in ("memref", "affine")
    for count, word in enumerate(("load", "store"))
}
"""The operands of a load or a store that come before its memref."""


def memref_type(text: str) -> MemRefType:
    if not isinstance(type_ := read_type(text), MemRefType):
        raise Opaque
    return type_


def element_at(
    thread: Thread,
    text: str,
    view: Descriptor,
    indices: Sequence[Term],
    alignment: int = 0,
    ordering: str = "",
) -> Access:
    """The access to one element of a memref of this type, which must be in bounds."""
    space, layout = _space_and_layout(text, thread.target)
    root = check_bounds(thread, view, indices)
    address = view.base + linear(view, indices) * layout.size
    claim_element(thread, address, layout, alignment)
    return Access(address, layout.store_size, space, ordering, view, indices, root.backed)


def claim_element(thread: Thread, address: Term, layout: Layout, alignment: int) -> None:
    """Lowering claims the element's alignment, unless the op states one.

    The caller's memrefs have that, but an alloca may state less, and a view of bytes may start anywhere.
    """
    doubtful = address.locals or any(side.counts["memref.view"] for side in thread.program.sides)
    if (claimed := alignment or (layout.alignment if doubtful else 1)) > 1:
        thread.world.claim_alignment(thread, address, claimed, stated=bool(alignment or address.locals))


@lru_cache(maxsize=4096)
def _space_and_layout(text: str, target: LlvmTarget) -> tuple[str, Layout]:
    type_ = memref_type(text)
    return type_.space, layout_of(type_.element, target)


def check_bounds(thread: Thread, view: Descriptor, indices: Sequence[Term]) -> Descriptor:
    """Of the view, and of each memref that it was made from. Returns the first of those."""
    if view.poison is not FALSE:
        thread.require(~view.poison, "uses an undefined memref")
    while True:
        for axis, (index, size) in enumerate(zip(indices, view.sizes, strict=True)):
            if index.value is None or size.value is None:
                thread.require(within(index, size), f"goes out of bounds on axis {axis}")
            elif not index.value < size.value < 2**63:
                thread.require(FALSE, f"goes out of bounds on axis {axis} ({index.signed} of {size.signed})")
        if view.in_parent is None:
            return view
        view, indices, given = view.in_parent(indices)
        thread.require(given, "uses an element of a reshaped memref that its source lacks")


def linear(view: Descriptor, indices: Sequence[Term]) -> Term:
    """How many elements from the base these indices lead."""
    known, total = 0, view.offset
    for index, stride in zip(indices, view.strides, strict=True):
        if index.value is None or stride.value is None:
            total += index * stride
        else:
            known += index.value * stride.value
    return total + known if known else total


def _element(
    thread: Thread, op: Op, position: int, view: Descriptor, operands: Sequence[Scalar], ordering: str = ""
) -> Access:
    indices = [thread.defined(index, "index") for index in operands]
    return element_at(thread, op.operand_types[position], view, indices, op.integer("alignment"), ordering)


@meaning("memref.load", "alignment")
def load(thread: Thread, op: Op, view: Descriptor, *indices: Scalar) -> list[Value]:
    data = thread.world.load(thread, _element(thread, op, 0, view, indices))
    return [from_bytes(data, memref_type(op.operand_types[0]).element, thread.target)]


@meaning("memref.store", "alignment")
def store(thread: Thread, op: Op, value: Value, view: Descriptor, *indices: Scalar) -> list[Value]:
    data = to_bytes(value, memref_type(op.operand_types[1]).element, thread.target)
    thread.world.store(thread, _element(thread, op, 1, view, indices), data)
    return []


def atomic_kind(thread: Thread, number: int) -> str:
    major = thread.program.major
    kinds = (_KINDS_OF_22 if major == 22 else _KINDS_TO_21).split()[: None if major and major <= 22 else 2]
    if number >= len(kinds):
        raise Opaque
    return kinds[number]


def combine(thread: Thread, kind: str, element: str, old: Scalar, value: Scalar) -> Scalar:
    if kind in _INTEGER_KINDS:
        return integers.compute(thread, _INTEGER_KINDS[kind], old, value, set())
    return value if kind == "assign" else floats.compute(thread, kind.removesuffix("f"), element, old, value)


@meaning("memref.atomic_rmw", "kind")
def atomic(thread: Thread, op: Op, value: Value, view: Descriptor, *indices: Scalar) -> list[Value]:
    kind, element = atomic_kind(thread, op.integer("kind")), memref_type(op.operand_types[1]).element
    if not isinstance(value, Scalar):
        raise Opaque
    access = replace(
        _element(thread, op, 1, view, indices, f"atomic {kind}"), commutes=kind in _INTEGER_KINDS
    )
    old: Any = from_bytes(thread.world.load(thread, access), element, thread.target)
    new = combine(thread, kind, str(element), old, value)
    thread.world.store(thread, access, to_bytes(new, element, thread.target))
    return [old]


@meaning("memref.generic_atomic_rmw")
def generic_atomic(thread: Thread, op: Op, view: Descriptor, *indices: Scalar) -> Steps:
    element, access = (
        memref_type(op.operand_types[0]).element,
        _element(thread, op, 0, view, indices, "atomic"),
    )
    old = from_bytes(thread.world.load(thread, access), element, thread.target)
    (new,) = yield from run_region(thread, op.regions[0], [old])
    thread.op = op
    thread.world.store(thread, access, to_bytes(new, element, thread.target))
    return [old]


@meaning("memref.alloc memref.alloca", "alignment")
def allocate(thread: Thread, op: Op, *operands: Scalar) -> list[Value]:
    sizes = [thread.defined(size, "size") for size in operands]
    storage = Storage.HEAP if op.name == "memref.alloc" else Storage.STACK
    return [new_view(thread, op.results[0], op.result_types[0], sizes, storage, op.integer("alignment"))]


def new_view(
    thread: Thread,
    name: str,
    text: str,
    dynamic: Sequence[Term],
    storage: Storage,
    alignment: int = 0,
    *,
    shared: bool = False,
) -> Descriptor:
    type_, given = memref_type(text), iter(dynamic)
    sizes = tuple(next(given) if size is None else const(size) for size in type_.sizes)
    static = [const(stride) for stride in type_.strides if stride is not None and stride >= 0]
    if not type_.row_major and (len(static) < len(sizes) or type_.offset is None or type_.offset < 0):
        raise Opaque
    for size in dynamic:
        thread.require(~less(size, 0), "allocates a negative size")
    view = Descriptor(
        ZERO, const(type_.offset or 0), sizes, row_major(sizes) if type_.row_major else tuple(static)
    )
    elements = linear(view, [size - 1 for size in sizes]) + 1
    # A number may name some device's shared memory, but a lone thread has nobody to share it with.
    alone = not thread.concurrent and _NUMBERED_SPACE.fullmatch(type_.space)
    shared |= not (alone or _PRIVATE_SPACES.fullmatch(type_.space))
    layout = layout_of(type_.element, thread.target)
    if prod(size.signed or 1 for size in sizes) * layout.size >= 2**63:
        thread.require(any_of(eq(size, 0) for size in sizes), "allocates more than there are addresses")
    request = Request(
        name,
        elements * layout.size,
        storage,
        alignment or layout.alignment,
        bool(alignment),
        type_.space,
        shared=shared,
    )
    return replace(view, base=thread.world.allocate(thread, request), backed=True)


@meaning("memref.alloca_scope", any_type=True)
def alloca_scope(thread: Thread, op: Op) -> Steps:
    """Its allocas die at its end, which nobody can tell if they are only loaded from and stored to."""
    slots = {inner.results[0] for inner in op.walk() if inner.name.endswith(".alloca")}
    if any(
        slots.intersection(inner.operands[_NOT_ACCESSED.get(inner.name, slice(None))]) for inner in op.walk()
    ):
        raise Opaque
    return run_region(thread, op.regions[0], [])


@meaning("memref.dealloc")
def deallocate(thread: Thread, op: Op, view: Descriptor) -> list[Value]:
    thread.require(~view.poison, "frees an undefined memref")
    thread.world.change_life(thread, view.base, Life.FREE)
    return []
