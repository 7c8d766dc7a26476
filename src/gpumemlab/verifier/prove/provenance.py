"""Keeps a proof from learning how two addresses relate.

A pointer is modelled by its address alone, but equal addresses may belong to different allocations. So a
number that is computed from an address gets an arbitrary error before it decides a branch or an offset.
"""

from collections.abc import Sequence

from gpumemlab.verifier.semantics.unknowns import Taint, taint_of
from gpumemlab.verifier.smt.terms import Term, apply


class Addresses:
    def __init__(self, known: frozenset[Term]) -> None:
        self.known = known
        self.late: set[Term] = set()  # taken for plain numbers, before they turned out to be pointers
        self._tells = dict.fromkeys(known, True)  # whether the term says something about an address

    def add(self, pointer: Term) -> None:
        if pointer.value is None:
            if self._tells.get(pointer) is False and pointer not in self.known:
                self.late.add(pointer)
            self._tells[pointer] = True

    def conceal(self, number: Term) -> Term:
        if not self._tells_of_one(number):
            return number
        match number.op, number.args:
            case "not", (inner,):
                return ~self.conceal(inner)
            case "eq", (a, b):
                hidden = number | taint_of("same address", [a - b]) | taint_of("same address", [b - a])
            case "less", operands:
                hidden = number ^ taint_of(("order of addresses", number.data), operands)
            case _:
                error = apply(Taint("from an address"), [number], number.width)
                hidden = number ^ error if number.width == 1 else number + error
        self._tells[hidden] = False
        return hidden

    def _tells_of_one(self, number: Term) -> bool:
        pending = [number]
        while pending:
            term = pending.pop()
            if term in self._tells:
                continue
            if unseen := [source for source in _sources(term) if source not in self._tells]:
                pending += [term, *unseen]
            else:
                self._tells[term] = any(self._tells[source] for source in _sources(term))
        return self._tells[number]


def _sources(term: Term) -> Sequence[Term]:
    """What the value is made from. The address of a byte is no part of that byte."""
    if term.op in ("select", "store"):
        return term.args[::2]
    return () if term.op == "apply" else term.args
