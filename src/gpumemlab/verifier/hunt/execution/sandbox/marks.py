"""Marks a module as it was written: which blocks run, and what is in doubt from its form alone."""

from collections.abc import Iterator
from dataclasses import replace

from gpumemlab.ir import Block, Op
from gpumemlab.verifier.hunt.execution.sandbox import holes, promises, trees
from gpumemlab.verifier.hunt.execution.sandbox.runnable import functions, is_private, symbols
from gpumemlab.verifier.hunt.execution.sandbox.trees import (
    doubt,
    op,
)

# No call may stand in the regions of these, so their ops count as run when they themselves are.
_CLOSED = (
    "memref.generic_atomic_rmw",
    "vector.mask",
    "scf.forall.in_parallel",
    "scf.reduce",
    "gpu.all_reduce",
    "llvm.mlir.global",
)


def marked(module: Op) -> tuple[Op, list[set[str]]]:
    """Each block tells the runtime its number, from 1. The list has the names of the ops in each."""
    sites: list[set[str]] = [set()]
    doubtful = {use for function in functions(module).values() for use in holes.doubtful_uses(function)}
    doubtful.update(_uses_of_one_way_variables(module))

    def block(old: Block) -> Block:
        ops: list[Op] = []
        # The attribute keeps lowering from merging this block with one that looks alike.
        ops.append(op("rt.visit", [trees.constant(ops, len(sites))], site=f"{len(sites)} : i64"))
        sites.append(
            {inner.name for each in old.ops for inner in (each.walk() if each.name in _CLOSED else [each])}
        )
        for each in old.ops:
            if not doubtful.isdisjoint(each.walk() if each.name in _CLOSED else [each]):
                doubt(ops)
            if each.name.startswith("affine."):
                promises.check(ops, each)
            if not each.name.startswith("llvm.intr.dbg."):
                ops.append(_with_its_mask(each) if each.name == "vector.mask" else mark(each))
        return replace(old, ops=tuple(ops))

    def mark(old: Op) -> Op:
        regions = (
            tuple(tuple(map(block, region)) for region in old.regions) if old.name not in _CLOSED else ()
        )
        return replace(old, regions=regions) if regions else old

    def container(old: Op) -> Op:
        inner = (
            container(each)
            if each.name == "gpu.module"
            else mark(each)
            if each.name.endswith(".func")
            else each
            for each in old.children
        )
        return replace(old, regions=((replace(old.regions[0][0], ops=tuple(inner)),),))

    return container(module), sites


def _uses_of_one_way_variables(module: Op) -> Iterator[Op]:
    """A private variable that is never read may lose its stores, and one never written may be folded."""
    for variable in symbols(module).values():
        if (
            not (variable.name.endswith(".global") and is_private(variable))
            or "constant" in variable.attributes
        ):
            continue
        takers, users = [], set[str]()
        for function in functions(module).values():
            found = [each for each in function.walk() if f"@{variable.symbol}" in each.attributes.values()]
            names = {name for each in found for name in each.results}
            users.update(
                each.name.partition(".")[2] for each in function.walk() if names & set(each.operands)
            )
            takers += found
        yield from takers if users in ({"load"}, {"store"}) else ()


def _with_its_mask(masking: Op) -> Op:
    transfer = next(masking.children)
    sizes = ", ".join(map(str, (*transfer.integers("operandSegmentSizes")[:-1], 1)))
    return replace(
        trees.with_attributes(transfer, {"operandSegmentSizes": f"array<i32: {sizes}>"}),
        operands=transfer.operands + masking.operands,
        operand_types=transfer.operand_types + masking.operand_types,
        results=masking.results,
    )
