"""What is known of the memory at an anchor: which argument or global it is part of, and what it holds."""

from collections.abc import Collection, Hashable
from itertools import product

from gpumemlab.ir.types import MemRefType
from gpumemlab.models.types import VectorType
from gpumemlab.verifier.prove.bounded.cells import Cells, Unseen
from gpumemlab.verifier.prove.bounded.outer import Anchor
from gpumemlab.verifier.semantics.blocks import Global
from gpumemlab.verifier.semantics.memory import POISON_BYTE
from gpumemlab.verifier.semantics.parameters import Parameter, parameters
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.values import layout_of
from gpumemlab.verifier.smt.terms import Term, monomials, symbol

USUAL_WORD = 4


class Origins:
    """Both sides share one."""

    def __init__(self, before: Program, after: Program) -> None:
        self._program = before
        self.roots: dict[Term, Parameter | Global] = {
            each.symbol: each for each in parameters(before) if each.role == "address"
        }
        self._has_undef = before.symbols.uses_llvm
        self._called = bool(before.symbols.users(before.entry))

    def address_of(self, variable: Global) -> Term:
        base = symbol(("global", variable.name), variable.width)
        self.roots[base] = variable
        return base

    def root(self, anchor: Anchor) -> Parameter | Global | None:
        parts = (part[0] for part, factor in monomials(anchor[0]) if factor == 1 and len(part) == 1)
        found = [self.roots[part] for part in parts if part in self.roots]
        return found[0] if len(found) == 1 else None

    def may_overlap(self, written: Collection[Anchor], used: Collection[Anchor]) -> bool:
        return any(a != b and not self._apart(self.root(a), self.root(b)) for a, b in product(written, used))

    def _apart(self, *roots: Parameter | Global | None) -> bool:
        if any(isinstance(root, Global) and root.constant for root in roots):
            return True
        owners = {root.argument if isinstance(root, Parameter) else root and root.name for root in roots}
        arguments = {owner for owner in owners if isinstance(owner, int)}
        if not arguments.isdisjoint(self._program.to_free):
            return False
        return len(owners - {None}) == 2 and not (arguments and arguments.isdisjoint(self._program.apart))

    def cells(self, anchor: Anchor, moment: Hashable, *, tainted: bool) -> Cells:
        """If the run has `tainted` it, any of this memory may hold poison or undefined bits."""
        root, target = self.root(anchor), self._program.target
        if isinstance(root, Global) and root.constant:
            moment, tainted = (), False
            if (contents := root.contents) is not None and anchor[0] in self.roots:
                return Cells(lambda at: contents[at] if 0 <= at < len(contents) else POISON_BYTE)
        word = USUAL_WORD
        if isinstance(root, Parameter) and isinstance(root.type, MemRefType):
            element = root.type.element
            while isinstance(element, VectorType):
                element = element.element
            word = min(layout_of(element, target).size, 8) or 1
        poison = tainted or self._program.handover.memory
        undefined = self._has_undef and (
            tainted or self._called or (poison and not isinstance(root, Parameter))
        )
        unseen = Unseen(word, target.big_endian, poison, undefined)
        return unseen.cells((anchor, moment))
