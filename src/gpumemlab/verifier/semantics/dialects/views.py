"""The memref ops that ask about a view, or make a new one of the same memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics.alignment import is_aligned
from gpumemlab.verifier.semantics.blocks import space_number
from gpumemlab.verifier.semantics.dialects.memref import linear, memref_type
from gpumemlab.verifier.semantics.interpreter import meaning
from gpumemlab.verifier.semantics.unknowns import Taint
from gpumemlab.verifier.semantics.values import Descriptor, Place, Scalar, Value, layout_of, row_major, scalar
from gpumemlab.verifier.semantics.world import Breach, Opaque, Thread
from gpumemlab.verifier.smt.terms import ONE, TRUE, ZERO, Term, any_of, apply, const, eq, ite, less, within

DYNAMIC = -(2**63)
_AS_INDEX = "memref.extract_aligned_pointer_as_index"


def typed(thread: Thread, view: Descriptor, text: str) -> Descriptor:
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
    checked = [
        agreed(stride, claimed, f"stride {axis}", less(ONE, size))
        for axis, (stride, claimed, size) in enumerate(claims)
    ]
    strides = tuple(
        actual if stated is None else claimed
        for actual, claimed, stated in zip(view.strides, checked, type_.strides, strict=True)
    )
    return replace(view, offset=agreed(view.offset, type_.offset, "offset"), sizes=sizes, strides=strides)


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
    return [typed(thread, view, op.result_types[0])]


@meaning("memref.memory_space_cast")
def cast_space(thread: Thread, op: Op, view: Descriptor) -> list[Value]:
    """A base stands for its generic address, as long as nothing looks at the number that it really is."""
    program, space = thread.program, space_number(memref_type(op.result_types[0]).space)
    if program.exposes_addresses or any(side.counts[_AS_INDEX] for side in program.sides):
        raise Opaque
    if space:
        thread.require_as_before(
            ("space", space), [view.base], "casts to a space that may not hold the memory"
        )
    return [view]


@meaning("memref.extract_strided_metadata")
def metadata(thread: Thread, op: Op, view: Descriptor) -> list[Value]:
    return [
        Descriptor(view.base, ZERO, (), (), view.poison),
        *(scalar(term, view.poison) for term in view.fields[1:]),
    ]


@meaning(_AS_INDEX)
def pointer(thread: Thread, op: Op, view: Descriptor) -> list[Value]:
    # Equal numbers do not let one memref stand in for another, so a proof gets the address in disguise.
    disguise = ZERO if view.base.value is not None else apply(Taint("address"), [view.base], 64)
    return [scalar(view.base + disguise, view.poison)]


@meaning("memref.assume_alignment", "alignment")
def assume_alignment(thread: Thread, op: Op, view: Descriptor) -> list[Value]:
    """Before MLIR 21 it has no result. With one, it is pure, so a pass may move it to where it is wrong."""
    size = layout_of(memref_type(op.operand_types[0]).element, thread.target).size
    address, alignment = view.base + view.offset * size, op.integer("alignment")
    if op.results and not address.locals:
        thread.world.wish(thread, is_aligned(address, alignment))
    thread.world.claim_alignment(thread, address, alignment, stated=True)
    return [view] * len(op.results)


def mixed(numbers: Sequence[int], dynamic: Iterator[Term]) -> list[Term]:
    """A list that an op keeps partly as an attribute, and partly as operands."""
    return [next(dynamic) if number == DYNAMIC else const(number) for number in numbers]


def _triples(
    thread: Thread, op: Op, view: Descriptor, operands: Sequence[Scalar]
) -> tuple[Term, list[list[Term]]]:
    """Whether any operand is poison, and the offsets, sizes and strides."""
    operands = [thread.settle(operand) for operand in operands]
    dynamic = (operand.bits for operand in operands)
    return view.poison | any_of(operand.poison for operand in operands), [
        mixed(op.integers(f"static_{name}"), dynamic) for name in ("offsets", "sizes", "strides")
    ]


@meaning("memref.reinterpret_cast", "static_offsets static_sizes static_strides")
def reinterpret(thread: Thread, op: Op, view: Descriptor, *operands: Scalar) -> list[Value]:
    poison, ((offset,), sizes, strides) = _triples(thread, op, view, operands)
    thread.world.prefer(thread, poison | ~any_of(less(size, 0) for size in sizes))
    return [
        typed(thread, Descriptor(view.base, offset, tuple(sizes), tuple(strides), poison), op.result_types[0])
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

    def in_parent(indices: Sequence[Term]) -> Place:
        given = dict(zip(kept, indices, strict=True))
        return Place(
            view, [offset + given.get(axis, ZERO) * steps[axis] for axis, offset in enumerate(offsets)]
        )

    shape = tuple(sizes[axis] for axis in kept), tuple(view.strides[axis] * steps[axis] for axis in kept)
    part = Descriptor(view.base, linear(view, offsets), *shape, poison, in_parent=in_parent)
    return [typed(thread, part, op.result_types[0])]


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
