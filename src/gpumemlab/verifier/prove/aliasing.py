"""What `llvm.noalias` and `--no-alias` tell a proof: that some arguments' bytes are nobody else's."""

from gpumemlab.verifier.semantics.memory import Store
from gpumemlab.verifier.semantics.parameters import parameters
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.smt.terms import Term, monomials

_ANYONE = -1


class Owners:
    """An address belongs to the one argument or global that it is computed from."""

    def __init__(self, program: Program) -> None:
        pointers = (each for each in parameters(program) if each.role == "address") if program.apart else ()
        self._by_root = {
            each.symbol: each.argument if each.argument in program.apart else _ANYONE
            for each in pointers
            if each.argument not in program.to_free
        }

    def add_global(self, address: Term) -> None:
        if self._by_root:
            self._by_root[address] = _ANYONE

    def _of(self, address: Term) -> int | None:
        parts = (part[0] for part, factor in monomials(address) if factor == 1 and len(part) == 1)
        owners = [self._by_root[part] for part in parts if part in self._by_root]
        return owners[0] if len(owners) == 1 else None

    def as_seen_from(self, address: Term, memory: Store) -> Store:
        """The memory without its latest writes, as far as those went to the bytes of other owners."""
        owner = self._of(address) if self._by_root else None
        if owner is None or memory.anchor is None or self._of(memory.anchor) in (None, owner):
            return memory

        def earlier(array: Term) -> Term:
            while array.op == "store" and self._of(array.args[1]) not in (None, owner):
                array = array.args[0]
            return array

        bits, unset, poison = map(earlier, memory.arrays())
        return Store((bits, unset, poison))
