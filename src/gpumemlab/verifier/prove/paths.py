"""Simplifies what is read from a private block, given the branches that were taken to get there."""

from collections.abc import Iterator, Sequence

from gpumemlab.verifier.semantics.memory import Byte, byte_value
from gpumemlab.verifier.semantics.values import Scalar
from gpumemlab.verifier.smt.terms import FALSE, TRUE, Term, bitwise, concat, ite


def conjuncts(condition: Term) -> Iterator[Term]:
    pending, seen = [condition], set()
    while pending:
        if (term := pending.pop()) not in seen:
            seen.add(term)
            if term.op == "and":
                pending += term.args
            else:
                yield term


class Given:
    """Conditions that are known to hold."""

    def __init__(self, *conditions: Term) -> None:
        self._conditions = conditions
        self._simplified: dict[Term, Term] = {}
        for term in (term for condition in conditions for term in conjuncts(condition)):
            self._simplified |= {term.args[0]: FALSE} if term.op == "not" else {term: TRUE}
        self._known = dict(self._simplified)

    def truth(self, term: Term) -> Term:
        if term not in self._simplified:
            result = term
            if term.op == "not":
                result = ~self.truth(term.args[0])
            elif term.op in ("and", "or"):
                result = bitwise(term.op, *map(self.truth, term.args))
            self._simplified[term] = self._known.get(result, result)
        return self._simplified[term]

    def number(self, parts: Sequence[Term]) -> Term:
        """A guarded write leaves a choice in each byte. This makes it one choice between whole numbers."""
        choices = [part for part in parts if part.op == "ite"]
        if not choices:
            return concat(parts)
        guard = max(choices, key=lambda choice: choice.serial).args[0]
        then, otherwise = (
            [part.args[arm] if part.op == "ite" and part.args[0] is guard else part for part in parts]
            for arm in (1, 2)
        )
        if (condition := self.truth(guard)).value is not None:
            return self.number(then if condition is TRUE else otherwise)
        taken, skipped = (Given(*self._conditions, each) for each in (condition, ~condition))
        return ite(condition, taken.number(then), skipped.number(otherwise))

    def scalar(self, data: Sequence[Byte]) -> Scalar | None:
        """None if only some of the bytes may be poison."""
        parts = [byte_value(byte) for byte in data]
        poison, *others = {self.truth(part.poison) for part in parts}
        if others:
            return None
        return Scalar(self.number([p.bits for p in parts]), self.number([p.undefined for p in parts]), poison)
