"""What ops claim about the alignment of addresses.

In a proof a claim is uninterpreted, so that BEFORE's claims can never contradict each other: AFTER may claim
only what BEFORE does. A search reads claims as arithmetic, to find the pointer that breaks a new one.
"""

from collections.abc import Iterator

from gpumemlab.ir import Op
from gpumemlab.ir.text import dictionary, inside, split
from gpumemlab.verifier.smt.terms import Term, apply, eq, rewrite, split_constant, subterms

_CLAIM = "ok aligned "


def claims(address: Term, alignment: int) -> Iterator[Term]:
    """One for each power of two, so that a larger alignment brings the smaller ones, at any offset."""
    anchor, offset = split_constant(address)
    for power in (1 << shift for shift in range(1, alignment.bit_length())):
        yield apply(f"{_CLAIM}{power}", [anchor + offset % power], 1)


def stated_alignment(op: Op, position: int) -> int:
    """The `llvm.align` of a function's argument, or of an intrinsic's operand."""
    listed = split(inside(op.attributes.get("arg_attrs", "")))
    stated = dictionary(listed[position]).get("llvm.align", "1") if position < len(listed) else "1"
    return int(stated.partition(" ")[0], 0)


def _is_claim(term: Term) -> bool:
    return term.op == "apply" and term.data.startswith(_CLAIM)


def has_claim(formula: Term) -> bool:
    return any(map(_is_claim, subterms([formula])))


def as_arithmetic(formula: Term) -> Term:
    def low_bits_clear(term: Term) -> Term | None:
        if not _is_claim(term):
            return None
        (address,) = term.args
        return eq(address & address.like(int(term.data.removeprefix(_CLAIM)) - 1), 0)

    return rewrite([formula], low_bits_clear)[0]
