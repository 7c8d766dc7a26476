"""What an access to a memref shows, that its lowered form states with flags and alignments."""

from collections.abc import Iterator

from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.verifier.semantics.alignment import claims
from gpumemlab.verifier.semantics.assumptions import Assumption
from gpumemlab.verifier.semantics.blocks import Access
from gpumemlab.verifier.semantics.dialects.llvm import STRICT_FLAGS, stepped
from gpumemlab.verifier.semantics.values import layout_of
from gpumemlab.verifier.semantics.world import Thread
from gpumemlab.verifier.smt.terms import ZERO, Term, monomials, overflows, to_signed


def lowering_relies_on(thread: Thread, access: Access) -> Iterator[Term]:
    """MLIR lets a lowering take it that the offset of an element in bounds does not overflow."""
    types = (type_ for type_ in map(read_type, thread.op.operand_types) if isinstance(type_, MemRefType))
    if not (view := access.view) or not (memref := next(types, None)):
        return
    layout = layout_of(memref.element, thread.target)
    if layout.alignment > 1 and not access.address.locals:
        thread.world.assume(Assumption.ALIGNED_ELEMENTS)
        yield from claims(access.address, layout.alignment)
    if not access.indices or any(map(_may_go_backwards, view.strides)):
        return
    thread.world.assume(Assumption.FORWARD_VIEWS)
    offset = ZERO
    for index, stride in zip(access.indices, view.strides, strict=True):
        for signed in (True, False):
            yield ~overflows("mul", signed, index, stride)
            yield ~overflows("add", signed, offset, index * stride)
        offset += index * stride
    yield ~stepped(thread, view.base + view.offset * layout.size, [(offset, layout.size)], STRICT_FLAGS)[1]


def _may_go_backwards(stride: Term) -> bool:
    """A stride that is negative by its very form is not assumed away."""
    return any(to_signed(coefficient, 64) < 0 for _, coefficient in monomials(stride))
