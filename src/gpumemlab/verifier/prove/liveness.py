"""Which ops have no effect on anything. Passes delete such ops as they go."""

import re

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics.catalogue import is_pure, may_outlast
from gpumemlab.verifier.semantics.interpreter import TERMINATORS, added_attributes

_COMPUTES = re.compile(
    r"""affine\.(apply|min|max) | gpu\.((thread|block)_id|(block|grid)_dim)
    | llvm\.(add|sub|mul|and|x?or|shl|[al]shr|[su](div|rem)|icmp|[sz]ext|trunc|ptrtoint|inttoptr|freeze)""",
    re.VERBOSE,
)
_ONLY_READS = re.compile(
    r"""memref\.(load|alloca?) | affine\.((vector_)?load|for|if|parallel)
    | scf\.(for|if|parallel|reduce(\.return)?) | gpu\.launch | vector\.(load|transfer_read|maskedload|gather)
    | llvm\.(load|alloca|intr\.((invariant|lifetime)\.(start|end)|masked\.(load|gather)))""",
    re.VERBOSE,
)


def only_computes(op: Op) -> bool:
    return is_pure(op) or bool(_COMPUTES.fullmatch(op.name))


def dead_ops(function: Op) -> frozenset[Op]:
    """Leaving these out can only make a function more defined, so it is safe to do to BEFORE."""
    dead: set[Op] = set()
    used: set[str] = set()

    def idle(op: Op) -> bool:
        ordered = "volatile_" in op.attributes or op.attributes.get("ordering", "0")[0] != "0"
        return (
            not ordered
            and not may_outlast(op)
            and (is_pure(op) or not added_attributes(op))
            and (op.name in TERMINATORS or only_computes(op) or bool(_ONLY_READS.fullmatch(op.name)))
        )

    def sweep(parent: Op) -> None:
        for region in parent.regions:
            # A block may be written before the one that defines its operands.
            for block in region[1:]:
                used.update(name for op in block.ops for inner in op.walk() for name in inner.operands)
            last = {block.ops[-1] for block in region if block.ops}
            for op in (op for block in reversed(region) for op in reversed(block.ops)):
                if op not in last and used.isdisjoint(op.results) and all(map(idle, op.walk())):
                    dead.add(op)
                else:
                    sweep(op)
                    used.update(op.operands)

    sweep(function)
    return frozenset(dead)


def live_ops(function: Op) -> list[Op]:
    dead = {inner for op in dead_ops(function) for inner in op.walk()}
    return [op for op in function.walk() if op not in dead]
