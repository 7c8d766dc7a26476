"""The memref dialect, on strided layouts."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations
from math import prod
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.verifier.semantics.blocks import Access, Life, Request, Storage
from gpumemlab.verifier.semantics.dialects import floats, integers
from gpumemlab.verifier.semantics.interpreter import meaning, run_region
from gpumemlab.verifier.semantics.memory import from_bytes, to_bytes
from gpumemlab.verifier.semantics.unknowns import Taint
from gpumemlab.verifier.semantics.values import Descriptor, Scalar, Value, layout_of, row_major, scalar
from gpumemlab.verifier.semantics.world import Breach, Opaque, Steps, Thread
from gpumemlab.verifier.smt.terms import (
    ONE,
    TRUE,
    ZERO,
    Term,
    any_of,
    apply,
    const,
    eq,
    ite,
    less,
    within,
)

DYNAMIC = -(2**63)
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


def memref_type(text: str) -> MemRefType:
    if not isinstance(type_ := read_type(text), MemRefType):
        raise Opaque
    return type_


def _typed(thread: Thread, view: Descriptor, text: str) -> Descriptor:
    """Every memref agrees with its type. Lowering takes that on trust, and uses the type's numbers."""
    type_ = memref_type(text)

    def agreed(actual: Term, claim: Term | int | None, what: str, matters: Term = TRUE) -> Term:
        if claim is None or (claimed := actual.like(claim)) is actual:
            return actual
        why = f"makes a memref whose {what} is {actual.signed}, where its type says {claimed.signed}"
        if actual.value is None or claimed.value is None:
            why = f"makes a memref whose {what} may not be what its type says"
        thread.world.wish(thread, matters | eq(actual, claimed))
        thread.require(view.poison | eq(actual, claimed), why, Breach.TYPE)
        return claimed

    sizes = tuple(
        agreed(*pair, f"size {axis}") for axis, pair in enumerate(zip(view.sizes, type_.sizes, strict=True))
    )
    claims = zip(view.strides, row_major(sizes) if type_.row_major else type_.strides, sizes, strict=True)
    strides = tuple(
        agreed(stride, claimed, f"stride {axis}", less(ONE, size))
        for axis, (stride, claimed, size) in enumerate(claims)
    )
    return replace(view, offset=agreed(view.offset, type_.offset, "offset"), sizes=sizes, strides=strides)


def _element(
    thread: Thread, op: Op, position: int, view: Descriptor, operands: Sequence[Scalar], ordering: str = ""
) -> Access:
    type_ = memref_type(op.operand_types[position])
    layout = layout_of(type_.element, thread.target)
    thread.require(~view.poison, "uses an undefined memref")
    indices = [thread.defined(index, "index") for index in operands]
    root, inner = view, indices
    while True:
        for axis, (index, size) in enumerate(zip(inner, root.sizes, strict=True)):
            shown = f" ({index.signed} of {size.signed})" if None not in (index.value, size.value) else ""
            thread.require(within(index, size), f"goes out of bounds on axis {axis}{shown}")
        if root.in_parent is None:
            break
        root, inner = root.in_parent(inner)
    address = view.base + _linear(view, indices) * layout.size
    # Lowering claims the element's alignment. The caller's memrefs have that, but an alloca may state less.
    implied = layout.alignment if address.locals else 1
    thread.world.claim_alignment(thread, address, op.integer("alignment", implied), stated=True)
    return Access(address, layout.store_size, type_.space, ordering, view, indices, root.backed)


def _linear(view: Descriptor, indices: Sequence[Term]) -> Term:
    return reduce(Term.__add__, map(Term.__mul__, indices, view.strides), view.offset)


@meaning("memref.load", "alignment")
def load(thread: Thread, op: Op, view: Descriptor, *indices: Scalar) -> list[Value]:
    data = thread.world.load(thread, _element(thread, op, 0, view, indices))
    return [from_bytes(data, memref_type(op.operand_types[0]).element, thread.target)]


@meaning("memref.store", "alignment")
def store(thread: Thread, op: Op, value: Value, view: Descriptor, *indices: Scalar) -> list[Value]:
    data = to_bytes(value, memref_type(op.operand_types[1]).element, thread.target)
    thread.world.store(thread, _element(thread, op, 1, view, indices), data)
    return []


@meaning("memref.atomic_rmw", "kind")
def atomic(thread: Thread, op: Op, value: Value, view: Descriptor, *indices: Scalar) -> list[Value]:
    major, number = thread.program.major, op.integer("kind")
    kinds = (_KINDS_OF_22 if major == 22 else _KINDS_TO_21).split()[: None if major and major <= 22 else 2]
    if number >= len(kinds) or not isinstance(value, Scalar):
        raise Opaque
    kind, element = kinds[number], memref_type(op.operand_types[1]).element
    access = replace(
        _element(thread, op, 1, view, indices, f"atomic {kind}"), commutes=kind in _INTEGER_KINDS
    )
    old: Any = from_bytes(thread.world.load(thread, access), element, thread.target)
    if kind in _INTEGER_KINDS:
        value = integers.compute(thread, _INTEGER_KINDS[kind], old, value, set())
    elif kind != "assign":
        value = floats.compute(thread, kind.removesuffix("f"), str(element), old, value)
    thread.world.store(thread, access, to_bytes(value, element, thread.target))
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
    elements = _linear(view, [size - 1 for size in sizes]) + 1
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


@meaning("memref.dealloc")
def deallocate(thread: Thread, op: Op, view: Descriptor) -> list[Value]:
    thread.require(~view.poison, "frees an undefined memref")
    thread.world.change_life(thread, view.base, Life.FREE)
    return []


@meaning("memref.dim")
def dimension(thread: Thread, op: Op, view: Descriptor, operand: Scalar) -> list[Value]:
    axis, size = thread.defined(operand, "axis"), ZERO
    thread.require(within(axis, const(len(view.sizes))), "asks for an axis that the memref lacks")
    for number, candidate in enumerate(view.sizes):
        size = ite(eq(axis, number), candidate, size)
    return [scalar(size, view.poison)]


@meaning("memref.rank")
def rank(thread: Thread, op: Op, view: Descriptor) -> list[Value]:
    return [scalar(const(len(view.sizes)))]


@meaning("memref.cast")
def cast(thread: Thread, op: Op, view: Descriptor) -> list[Value]:
    return [_typed(thread, view, op.result_types[0])]


@meaning("memref.extract_strided_metadata")
def metadata(thread: Thread, op: Op, view: Descriptor) -> list[Value]:
    return [
        Descriptor(view.base, ZERO, (), (), view.poison),
        *(scalar(term, view.poison) for term in view.fields[1:]),
    ]


@meaning("memref.extract_aligned_pointer_as_index")
def pointer(thread: Thread, op: Op, view: Descriptor) -> list[Value]:
    # Equal numbers do not let one memref stand in for another, so a proof gets the address in disguise.
    disguise = ZERO if view.base.value is not None else apply(Taint("address"), [view.base], 64)
    return [scalar(view.base + disguise, view.poison)]


def _triples(
    thread: Thread, op: Op, view: Descriptor, operands: Sequence[Scalar]
) -> tuple[Term, list[list[Term]]]:
    """Whether any operand is poison, and the offsets, sizes and strides."""
    operands = [thread.settle(operand) for operand in operands]
    dynamic = (operand.bits for operand in operands)
    return view.poison | any_of(operand.poison for operand in operands), [
        [next(dynamic) if number == DYNAMIC else const(number) for number in op.integers(f"static_{name}")]
        for name in ("offsets", "sizes", "strides")
    ]


@meaning("memref.reinterpret_cast", "static_offsets static_sizes static_strides")
def reinterpret(thread: Thread, op: Op, view: Descriptor, *operands: Scalar) -> list[Value]:
    poison, ((offset,), sizes, strides) = _triples(thread, op, view, operands)
    thread.world.prefer(thread, poison | ~any_of(less(size, 0) for size in sizes))
    return [
        _typed(
            thread, Descriptor(view.base, offset, tuple(sizes), tuple(strides), poison), op.result_types[0]
        )
    ]


@meaning("memref.subview", "static_offsets static_sizes static_strides")
def subview(thread: Thread, op: Op, view: Descriptor, *operands: Scalar) -> list[Value]:
    poison, (offsets, sizes, steps) = _triples(thread, op, view, operands)
    kept = _kept_axes(op)
    if kept is None:
        raise Opaque

    for offset, size, step, whole in zip(offsets, sizes, steps, view.sizes, strict=True):
        ends = within(offset, whole) & within(offset + (size - 1) * step, whole)
        thread.world.prefer(thread, poison | eq(size, 0) | less(ZERO, size) & ends)

    def in_parent(indices: Sequence[Term]) -> tuple[Descriptor, list[Term]]:
        given = dict(zip(kept, indices, strict=True))
        return view, [offset + given.get(axis, ZERO) * steps[axis] for axis, offset in enumerate(offsets)]

    shape = tuple(sizes[axis] for axis in kept), tuple(view.strides[axis] * steps[axis] for axis in kept)
    part = Descriptor(view.base, _linear(view, offsets), *shape, poison, in_parent=in_parent)
    return [_typed(thread, part, op.result_types[0])]


def _kept_axes(op: Op) -> tuple[int, ...] | None:
    """A subview may drop axes of size 1. Which ones is told by the sizes and strides in its type."""
    source, result = memref_type(op.operand_types[0]), memref_type(op.result_types[0])
    sizes = [None if size == DYNAMIC else size for size in op.integers("static_sizes")]
    steps = zip(source.strides, op.integers("static_strides"), strict=True)
    strides = [None if stride is None or step == DYNAMIC else stride * step for stride, step in steps]
    units = [axis for axis, size in enumerate(sizes) if size == 1]
    choices = (
        tuple(axis for axis in range(len(sizes)) if axis not in dropped)
        for dropped in combinations(units[:16], len(sizes) - len(result.sizes))
    )

    def misfit(kept: tuple[int, ...]) -> list[bool]:
        """Where several fit, MLIR goes by the source's strides, whatever the steps are."""
        return [tuple(each[axis] for axis in kept) != result.strides for each in (strides, source.strides)]

    fitting = (kept for kept in choices if tuple(sizes[axis] for axis in kept) == result.sizes)
    return min(fitting, key=misfit, default=None)
