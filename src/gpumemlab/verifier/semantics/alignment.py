"""What ops claim about the alignment of addresses.

In a proof a claim is uninterpreted, so that BEFORE's claims can never contradict each other: AFTER may claim
only what BEFORE does. A search reads claims as arithmetic, to find the pointer that breaks a new one.
"""

from collections.abc import Iterator

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics.promises import attributes_at
from gpumemlab.verifier.semantics.unknowns import Promise, Right, promise
from gpumemlab.verifier.smt.terms import (
    Term,
    eq,
    monomials,
    polynomial,
    rewrite,
    split_constant,
    subterms,
)


def claims(address: Term, alignment: int) -> Iterator[Term]:
    """One for each power of two, so that a larger alignment brings the smaller ones, at any offset."""
    anchor, offset = split_constant(address)
    for power in (1 << shift for shift in range(1, alignment.bit_length())):
        yield promise(Right.ALIGNMENT, power, [anchor + offset % power])


def stated_alignment(op: Op, position: int) -> int:
    """The `llvm.align` of a function's argument, or of an intrinsic's operand."""
    listed = attributes_at(op)
    stated = listed[position].get("llvm.align", "1") if position < len(listed) else "1"
    return int(stated.partition(" ")[0], 0)


def is_aligned(offset: Term, alignment: int) -> Term:
    rest = polynomial(((part, c % alignment) for part, c in monomials(offset)), offset.width)
    return eq(rest & rest.like(alignment - 1), 0)


def _is_claim(term: Term) -> bool:
    return isinstance(term.data, Promise) and term.data.right is Right.ALIGNMENT


def has_claim(formula: Term) -> bool:
    return any(map(_is_claim, subterms([formula])))


def as_arithmetic(formula: Term) -> Term:
    return rewrite(
        [formula], lambda term: is_aligned(term.args[0], term.data.detail) if _is_claim(term) else None
    )[0]
