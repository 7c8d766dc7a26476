"""Memory and aggregates in the LLVM dialect, laid out as the real target does it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.models.types import ArrayType, IntType, PointerType, StructType, Type, VectorType
from gpumemlab.verifier.semantics.assumptions import Assumption
from gpumemlab.verifier.semantics.blocks import Access, Life, Request, Storage
from gpumemlab.verifier.semantics.dialects.descriptors import aligned_pointer
from gpumemlab.verifier.semantics.interpreter import meaning
from gpumemlab.verifier.semantics.memory import bit_range, byte_value, from_bytes, joined, to_bytes
from gpumemlab.verifier.semantics.unknowns import taint_of
from gpumemlab.verifier.semantics.values import (
    Descriptor,
    Scalar,
    Value,
    lane_type,
    layout_of,
    leaves,
    scalar,
)
from gpumemlab.verifier.semantics.world import Opaque, Thread
from gpumemlab.verifier.smt.terms import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Term,
    any_of,
    const,
    eq,
    extract,
    less,
    overflows,
    resize,
)

DYNAMIC_INDEX = -(2**31)
MAX_ACCESS = 2**16  # bytes
_IN_BOUNDS, _NO_SIGNED_WRAP, _NO_UNSIGNED_WRAP = 1, 2, 4
STRICT_FLAGS = _IN_BOUNDS | _NO_SIGNED_WRAP | _NO_UNSIGNED_WRAP
_PRIVATE_SPACES = 0, 5


def _type(text: str) -> Type:
    type_ = read_type(text)
    if type_ is None or isinstance(type_, MemRefType):
        raise Opaque
    return type_


@meaning("llvm.alloca", "elem_type alignment")
def alloca(thread: Thread, op: Op, count: Scalar) -> list[Value]:
    element, pointer = _type(op.attributes["elem_type"]), _type(op.result_types[0])
    assert isinstance(pointer, PointerType)
    layout = layout_of(element, thread.target)
    size = resize(thread.defined(count, "size"), 64) * layout.size
    stated, space = op.integer("alignment"), pointer.address_space
    request = Request(
        op.results[0],
        size,
        Storage.STACK,
        stated or layout.alignment,
        stated=bool(stated),
        space=str(space or ""),
        width=thread.target.bits(pointer),
        shared=space not in _PRIVATE_SPACES or thread.program.restores_stack,
        born_dead=op.results[0] in thread.program.born_dead,
        type=element,
    )
    thread.world.assume(Assumption.LAYOUT, thread.target.name)
    base = thread.world.allocate(thread, request)
    thread.world.allocated[base] = base
    return [scalar(base)]


@meaning("llvm.getelementptr", "elem_type rawConstantIndices inbounds noWrapFlags")
def element_pointer(thread: Thread, op: Op, *operands: Any) -> list[Value]:
    if not (count := max(len(each) if isinstance(each, tuple) else 0 for each in operands)):
        return [_pointer_to(thread, op, *operands)]
    lanes = zip(*(each if isinstance(each, tuple) else (each,) * count for each in operands), strict=True)
    return [tuple(_pointer_to(thread, op, *lane) for lane in lanes)]


def _pointer_to(thread: Thread, op: Op, base: Scalar, *operands: Scalar) -> Scalar:
    base, indices = thread.settle(base), [thread.settle(index) for index in operands]
    start, dynamic, result = base.bits, iter(indices), lane_type(_type(op.result_types[0]))
    if not isinstance(result, PointerType) or thread.target.bits(result) != start.width:
        raise Opaque
    type_: Type = ArrayType(0, _type(op.attributes["elem_type"]))
    steps: list[tuple[Term, int]] = []  # an index, and the bytes that it counts
    for number in op.integers("rawConstantIndices"):
        index = thread.world.conceal(next(dynamic).bits) if number == DYNAMIC_INDEX else const(number)
        if isinstance(type_, StructType) and index.value is not None:
            steps.append((ONE, layout_of(type_, thread.target).offsets[index.value]))
            type_ = type_.fields[index.value]
        elif isinstance(type_, ArrayType | VectorType):
            type_ = type_.element
            steps.append((index, layout_of(type_, thread.target).size))
        else:
            raise Opaque
    thread.world.assume(Assumption.LAYOUT, thread.target.name)
    flags = op.integer("noWrapFlags", (_IN_BOUNDS | _NO_SIGNED_WRAP) * ("inbounds" in op.attributes))
    address, strays = stepped(thread, start, steps, flags)
    return scalar(address, base.poison | any_of(index.poison for index in indices) | strays)


def stepped(thread: Thread, start: Term, steps: Sequence[tuple[Term, int]], flags: int) -> tuple[Term, Term]:
    """Where these indices, each times its bytes, lead; and whether that breaks the promise of a flag."""
    steps = [(index, size) for index, size in steps if size and index.value != 0]
    parts = [resize(index, start.width, signed=True) * size for index, size in steps]
    if not (flags and parts):
        return sum(parts, start), FALSE
    return sum(parts, start), _offset_wraps(steps, parts, flags) | _address_strays(
        thread, start, parts, flags
    )


def _offset_wraps(steps: Sequence[tuple[Term, int]], parts: Sequence[Term], flags: int) -> Term:
    """Whether an index times its size, or the sum of those so far, does not fit."""
    width, wraps = parts[0].width, []
    signs = [True] * bool(flags & (_IN_BOUNDS | _NO_SIGNED_WRAP)) + [False] * bool(flags & _NO_UNSIGNED_WRAP)
    for signed in signs:
        low = -(1 << width - 1) if signed else 0
        most = 0  # that the sum so far can be from zero
        for (index, size), part, so_far in zip(
            steps, parts, accumulate(parts, initial=const(0, width)), strict=False
        ):
            reach = size * (abs(index.signed) if index.signed is not None else 1 << index.width - 1)
            most += reach
            if signed and most < 1 << width - 1:
                continue
            wide = resize(index, max(width, index.width), signed=True)
            wraps.append(
                less(wide, -(-low // size), signed)
                | less(wide.like((low + (1 << width) - 1) // size), wide, signed)
            )
            wraps.append(overflows("add", signed, so_far, part))
    return any_of(wraps)


def _address_strays(thread: Thread, start: Term, parts: Sequence[Term], flags: int) -> Term:
    """Whether the address, at any step, leaves its allocation or wraps round, against the flags."""
    forwards = all(part.signed is not None and part.signed >= 0 for part in parts)
    strays = []
    for offset in list(accumulate(parts))[-1 if forwards else 0 :]:
        if flags & _IN_BOUNDS:
            strays.append(~thread.world.same_allocation(start, start + offset))
        if flags & _NO_UNSIGNED_WRAP or flags == _NO_SIGNED_WRAP:
            # A step forwards from a real address cannot wrap.
            doubtful = less(offset, 0) if start.locals or start.value is not None else TRUE
            strays.append(
                doubtful & taint_of(("wraps", flags), [offset] if start.locals else [start, offset])
            )
    return any_of(strays)


def pointer_access(thread: Thread, op: Op, position: int, pointer: Scalar, count: int) -> Access:
    name, text = op.operands[position], op.operand_types[position]
    # Translation gives a GEP its base's address space, whatever its result type says.
    while (source := thread.program.definitions.get(name)) and source.name == "llvm.getelementptr":
        name, text = source.operands[0], source.operand_types[0]
    type_ = lane_type(_type(text))
    assert isinstance(type_, PointerType)
    ordering = "volatile" if "volatile_" in op.attributes or op.integer("isVolatile") else ""
    if op.integer("ordering"):
        ordering += f" atomic {op.integer('ordering')} {op.string('syncscope')}"
    thread.defined(pointer, "pointer")
    return Access(resize(pointer.bits, 64), count, str(type_.address_space or ""), ordering)


def typed_access(thread: Thread, op: Op, position: int, pointer: Scalar, type_: Type) -> Access:
    layout = layout_of(type_, thread.target)
    if not 0 < layout.store_size <= MAX_ACCESS:
        raise Opaque
    access = pointer_access(thread, op, position, pointer, layout.store_size)
    stated = op.integer("alignment")
    thread.world.claim_alignment(thread, access.address, stated or layout.alignment, stated=bool(stated))
    return access


_ACCESS_ATTRIBUTES = "alignment ordering syncscope volatile_"


@meaning("llvm.load", _ACCESS_ATTRIBUTES)
def load(thread: Thread, op: Op, pointer: Scalar) -> list[Value]:
    type_ = _type(op.result_types[0])
    data = thread.world.load(thread, typed_access(thread, op, 0, pointer, type_))
    value = from_bytes(data, type_, thread.target)
    if isinstance(type_, IntType) and type_.bits % 8 and isinstance(value, Scalar):
        # The result is undefined unless it was stored as this type, which sets no spare bit.
        spare = byte_value(data[0 if thread.target.big_endian else -1]).bits
        foreign = ~eq(extract(spare, type_.bits % 8, -type_.bits % 8), 0) & taint_of("spare bits", [spare])
        value = replace(value, poison=value.poison | foreign)
    return [value]


@meaning("llvm.store", _ACCESS_ATTRIBUTES)
def store(thread: Thread, op: Op, value: Value, pointer: Scalar) -> list[Value]:
    type_ = _type(op.operand_types[0])
    thread.world.store(
        thread, typed_access(thread, op, 1, pointer, type_), to_bytes(value, type_, thread.target)
    )
    return []


@meaning("llvm.addrspacecast")
def cast_space(thread: Thread, op: Op, pointer: Value) -> list[Value]:
    """A pointer stands for its generic address, as long as nothing looks at the number that it really is."""
    result = _type(op.result_types[0])
    if not isinstance(pointer, Scalar) or not isinstance(result, PointerType) or pointer.bits.value == 0:
        raise Opaque
    if pointer.bits.width != thread.target.bits(result) or thread.program.exposes_addresses:
        raise Opaque
    if space := result.address_space:
        base = (
            aligned_pointer(thread, pointer.bits) or pointer.bits
        )  # both of a descriptor's pointers are cast
        thread.require_as_before(("space", str(space)), [base], f"casts a pointer to space {space}")
    return [pointer]


@meaning("llvm.intr.stacksave llvm.intr.stackrestore")
def save_or_restore(thread: Thread, op: Op, *saved: Scalar) -> list[Value]:
    if op not in thread.program.idle_stack_ops:
        raise Opaque
    return [scalar(ZERO) for _ in op.results]


@meaning("llvm.intr.lifetime.start llvm.intr.lifetime.end", "size")
def lifetime(thread: Thread, op: Op, pointer: Scalar) -> list[Value]:
    change = Life.START if op.name == "llvm.intr.lifetime.start" else Life.END
    thread.world.change_life(thread, pointer.bits, change)
    return []


@meaning(
    "llvm.intr.dbg.declare llvm.intr.dbg.value llvm.intr.dbg.label",
    "varInfo locationExpr label",
    any_type=True,
)
def debug_information(thread: Thread, op: Op, *operands: Value) -> list[Value]:
    return []


@meaning("llvm.intr.assume", "op_bundle_sizes op_bundle_tags")
def assume(thread: Thread, op: Op, condition: Scalar, *bundles: Any) -> list[Value]:
    if bundles:
        aligns = op.attributes["op_bundle_tags"] == '["align"]' and len(bundles) == 2
        if not aligns or not (alignment := bundles[1].bits.value) or alignment.bit_count() != 1:
            raise Opaque
        thread.defined(bundles[0], "pointer")
        thread.world.claim_alignment(thread, resize(bundles[0].bits, 64), alignment, stated=True)
    thread.require(thread.defined(condition, "assumption"), "breaks an llvm.intr.assume")
    return []


@meaning("llvm.extractvalue", "position")
def extract_value(thread: Thread, op: Op, aggregate: Any) -> list[Value]:
    for index in op.integers("position"):
        aggregate = aggregate[index]
    return [aggregate]


@meaning("llvm.insertvalue", "position")
def insert_value(thread: Thread, op: Op, aggregate: Value, value: Value) -> list[Value]:
    def inserted(into: Any, position: tuple[int, ...]) -> Value:
        if not position:
            return value
        index = position[0]
        return (*into[:index], inserted(into[index], position[1:]), *into[index + 1 :])

    return [inserted(aggregate, op.integers("position"))]


@meaning("llvm.bitcast arith.bitcast vector.bitcast")
def bitcast(thread: Thread, op: Op, value: Value) -> list[Value]:
    if isinstance(value, Descriptor):
        raise Opaque
    type_, order = _type(op.result_types[0]), -1 if thread.target.big_endian else 1
    if isinstance(type_, ArrayType):
        raise Opaque
    parts = list(leaves(value))[::order]
    if not isinstance(type_, VectorType):
        return [joined(parts)]
    # Poison spreads to the lanes that overlap it, and no further.
    old, new = parts[0].bits.width, thread.target.bits(type_.element)
    lanes = (
        bit_range(joined(parts[low // old : (low + new - 1) // old + 1]), low % old, new)
        for low in range(0, new * type_.count, new)
    )
    return [tuple(lanes)[::order]]
