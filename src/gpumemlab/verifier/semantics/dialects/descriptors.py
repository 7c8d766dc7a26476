"""A memref as LLVM holds it: a struct, the fields of one, or a bare pointer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from gpumemlab.ir import Op
from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.verifier.semantics.conventions import Convention, alike, packed, spread
from gpumemlab.verifier.semantics.dialects.views import typed
from gpumemlab.verifier.semantics.interpreter import meaning
from gpumemlab.verifier.semantics.unknowns import Taint
from gpumemlab.verifier.semantics.values import Descriptor, Value, build_all, leaves, scalar
from gpumemlab.verifier.semantics.world import Opaque, Thread
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import TRUE, Term, any_of, apply, const, ite, rewrite


@dataclass(frozen=True)
class _Padding:
    """The bytes before an aligned pointer. The alignment is 0 if it is not known."""

    alignment: int


def padded(base: Term, alignment: int = 0) -> Term:
    return base - apply(Taint(_Padding(alignment)), [base], base.width)


def allocated_pointer(thread: Thread, base: Term) -> Term:
    """The one that must be freed. In a proof it is not the aligned one, unless that is known."""
    if base in thread.world.allocated:
        return thread.world.allocated[base]
    if base.op == "ite":
        return ite(base.args[0], *(allocated_pointer(thread, each) for each in base.args[1:]))
    return base if base.value is not None else padded(base)


def aligned_pointer(thread: Thread, allocated: Term) -> Term | None:
    """The inverse of `allocated_pointer`."""

    def unpadded(term: Term) -> Term | None:
        return (
            term.like(0) if isinstance(term.data, Taint) and isinstance(term.data.source, _Padding) else None
        )

    (base,) = rewrite([allocated], unpadded)
    return base if allocated_pointer(thread, base) is allocated else None


def may_belong_to(thread: Thread, allocated: Term, base: Term) -> bool:
    """A pairing holds on every path, so it must not change what an existing memref frees."""
    if allocated is allocated_pointer(thread, base):
        return True
    held = (each.base for each in thread.values.values() if isinstance(each, Descriptor))
    return base not in thread.world.allocated and not any(each is base for each in held)


def _pair_up(thread: Thread, allocated: Term, base: Term) -> None:
    """A memref holds only its aligned pointer, so the world must remember which one goes with it."""
    known = thread.world.allocated
    if not may_belong_to(thread, allocated, base):
        raise Opaque
    if allocated is not allocated_pointer(thread, base):
        shifted = any(known.get(term) is allocated for term in base.args if base.op == "sum")
        if not shifted:
            why = "makes a memref with another pointer to free"
            thread.require_as_before("descriptor", [allocated, base], why)
    known[base] = allocated


def pack(thread: Thread, value: Value, convention: Convention) -> Value:
    if not isinstance(value, Descriptor) or convention is Convention.SAME:
        return value
    base, offset, *rest = leaves(value)
    if convention is Convention.BARE:
        return base
    thread.world.allocated[value.base] = allocated_pointer(thread, value.base)
    allocated, rank = scalar(thread.world.allocated[value.base], value.poison), len(value.sizes)
    return allocated, base, offset, *((tuple(rest[:rank]), tuple(rest[rank:])) if rank else ())


def unpack(thread: Thread, value: Value, text: str, convention: Convention) -> Value:
    """Raises Opaque for a struct that no memref stands for."""
    type_ = read_type(text)
    if not isinstance(type_, MemRefType) or isinstance(value, Descriptor):
        return value
    parts = list(leaves(value))
    if any(part.undefined.value != 0 or part.bits.width != 64 for part in parts):
        raise Opaque
    if len({part.poison is TRUE for part in parts}) > 1:  # an access may not need the field that is missing
        raise Opaque
    fields, poison = [part.bits for part in parts], any_of(dict.fromkeys(part.poison for part in parts))
    if convention is Convention.BARE:
        fields += (const(number or 0) for number in (type_.offset, *type_.sizes, *type_.strides))
    else:
        _pair_up(thread, fields.pop(0), fields[0])
    base, offset, *rest = fields
    rank = len(type_.sizes)
    return typed(thread, Descriptor(base, offset, tuple(rest[:rank]), tuple(rest[rank:]), poison), text)


def check_widths(thread: Thread, values: list[Value], types: Sequence[str]) -> list[Value]:
    """A memref's address always has 64 bits here, but a layout may give some pointers fewer."""
    wanted = build_all(types, thread.target, lambda name, width: scalar(const(0, width)), "")
    ours, theirs = ([leaf.bits.width for leaf in leaves(tuple(each))] for each in (values, wanted))
    if ours != theirs:
        raise Unsupported("a memref whose pointers do not have 64 bits")
    return values


def lower_arguments(thread: Thread, values: Sequence[Value], convention: Convention) -> list[Value]:
    def fields(value: Value) -> Iterator[Value]:
        lowered = pack(thread, value, convention)
        return iter([value]) if lowered is value else leaves(lowered)

    return [field for value in values for field in fields(value)]


def raise_arguments(
    thread: Thread, values: Sequence[Value], types: Sequence[str], convention: Convention
) -> list[Value]:
    given = iter(values)
    groups = [tuple(islice(given, len(spread(text, convention)))) for text in types]
    return [
        unpack(thread, group if len(group) > 1 else group[0], text, convention)
        for group, text in zip(groups, types, strict=True)
    ]


def lower_results(thread: Thread, values: Sequence[Value], convention: Convention, count: int) -> list[Value]:
    lowered = [pack(thread, value, convention) for value in values]
    return lowered if len(lowered) == count else [tuple(lowered)]


def raise_results(
    thread: Thread, values: Sequence[Value], types: Sequence[str], convention: Convention
) -> list[Value]:
    if len(values) != len(types):
        assert isinstance(values[0], tuple)
        values = values[0]
    raised = [unpack(thread, value, text, convention) for value, text in zip(values, types, strict=True)]
    for each in raised if convention is Convention.BARE else ():
        if isinstance(each, Descriptor) and thread.world.allocated.get(each.base, each.base).op == "sum":
            raise Opaque  # the caller could not free a padded block
    return raised


@meaning("builtin.unrealized_conversion_cast")
def unrealized_cast(thread: Thread, op: Op, *operands: Value) -> list[Value]:
    if len(op.results) != 1:
        raise Opaque
    sources, (target,) = op.operand_types, op.result_types
    if alike(sources, [target]):
        return list(operands)
    convention = Convention.DESCRIPTOR
    if len(sources) == 1 and alike([packed(sources[0], convention)], [target]):
        return check_widths(thread, [pack(thread, operands[0], convention)], [target])
    if alike(sources, [packed(target, convention)]) or alike(sources, spread(target, convention)):
        return [unpack(thread, operands, target, convention)]
    if alike(sources, spread(target, Convention.BARE)):
        base = next(leaves(operands)).bits
        if thread.world.allocated.get(base, base) in (base, padded(base)):  # no descriptor has paired it
            return [unpack(thread, operands, target, Convention.BARE)]
    raise Opaque
