"""What `llvm.noalias` and `--no-alias` tell a proof: that some arguments' bytes are nobody else's."""

from collections.abc import Iterator

from gpumemlab.verifier.semantics.parameters import parameters
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.smt.terms import Term, apply, eq, monomials

_ANYONE = -1


class Owners:
    """Memory that is only read may overlap all the same, but a function cannot tell that from a copy."""

    def __init__(self, program: Program) -> None:
        pointers = (each for each in parameters(program) if each.role == "address") if program.apart else ()
        self._by_root = {
            each.symbol: each.argument if each.argument in program.apart else _ANYONE for each in pointers
        }

    def add_global(self, address: Term) -> None:
        if self._by_root:
            self._by_root[address] = _ANYONE

    def of(self, address: Term, count: int) -> Iterator[Term]:
        """That these bytes belong to the one argument or global from which their address is computed."""
        parts = (part[0] for part, factor in monomials(address) if factor == 1 and len(part) == 1)
        owners = [self._by_root[part] for part in parts if part in self._by_root]
        for at in range(count) if len(owners) == 1 else ():
            yield eq(apply(Owners, [address + at], 32), owners[0])
