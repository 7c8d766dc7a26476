"""Finds the values that AFTER computes with more often than BEFORE. Each use of `undef` may differ."""

from collections import Counter
from collections.abc import Hashable

from gpumemlab.ir import Op
from gpumemlab.verifier.prove.liveness import live_ops
from gpumemlab.verifier.prove.symbolic import Symbolic
from gpumemlab.verifier.semantics.symbol_table import CALLS
from gpumemlab.verifier.semantics.values import Descriptor, Scalar, leaves
from gpumemlab.verifier.smt.terms import FALSE, Term

_ONLY_MOVE = frozenset(
    {
        *CALLS,
        "llvm.load",
        "llvm.extractvalue",
        "llvm.insertvalue",
        "llvm.extractelement",
        "llvm.insertelement",
    }
)
_SELECTS = ("arith.select", "llvm.select")


def used_more(before: Symbolic, after: Symbolic) -> list[Scalar]:
    """Of those that may be undefined. Whatever a run forgets, it takes to be perhaps poison."""
    if not before.program.symbols.uses_llvm:
        return []
    theirs = _Uses(after)
    repeated = [value for value in theirs.values if theirs.counts[value.bits] > 1]
    if not repeated:
        return []
    ours = _Uses(before)
    if any(count > ours.behind.get(sink, count) for sink, count in theirs.behind.items()):
        return repeated
    return [value for value in repeated if theirs.counts[value.bits] > ours.counts[value.bits]]


class _Uses:
    def __init__(self, run: Symbolic) -> None:
        self._run = run
        self.values: list[Scalar] = []  # once for each use
        self.behind: dict[Hashable, int] = {}  # how many uses a store, call or return depends on
        by_name: dict[str, int] = {}
        stored: dict[tuple[Term, ...], int] = {}
        for op in live_ops(run.program.whole):
            bits = [tuple(part.bits for part in self._parts(name)) for name in op.operands]
            doubtful = [[part for part in self._parts(name) if _is_doubtful(part)] for name in op.operands]
            depths = [
                by_name.get(name, stored.get(key, 1)) if parts else 0
                for name, key, parts in zip(op.operands, bits, doubtful, strict=True)
            ]
            if _computes(op):
                self.values += (part for parts in doubtful for part in parts)
                by_name |= dict.fromkeys(op.results, 1 if op.name in _SELECTS else max(sum(depths), 1))
            else:
                stored.update(zip(bits, depths, strict=True))
                self.behind[op.name, *bits] = sum(depths)
        self.counts = Counter(value.bits for value in self.values)

    def _parts(self, name: str) -> list[Scalar]:
        value = self._run.values.get(name, ())
        return [] if isinstance(value, Descriptor) else list(leaves(value))


def _computes(op: Op) -> bool:
    return bool(op.results) and not op.regions and op.name not in _ONLY_MOVE


def _is_doubtful(value: Scalar) -> bool:
    return value.poison is not FALSE and value.bits.value is None
