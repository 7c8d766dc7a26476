"""Which restores of the stack nothing can notice."""

from collections.abc import Iterator, Sequence

from gpumemlab.ir import Op


def idle_stack_ops(ops: Sequence[Op]) -> Iterator[Op]:
    """Each save and restore, among all the ops of a function, whose allocas are out of reach afterwards."""
    for block in (block for op in ops for region in op.regions for block in region):
        saves: dict[str, int] = {}
        for at, op in enumerate(block.ops):
            if op.name == "llvm.intr.stacksave":
                saves[op.results[0]] = at
            elif op.name == "llvm.intr.stackrestore" and op.operands[0] in saves:
                save, *between = block.ops[saves[op.operands[0]] : at]
                held = _addresses_in(between)
                others = set(ops) - {op, *between}
                if held is not None and not any(held.union(save.results) & {*o.operands} for o in others):
                    yield from (save, op)


def _addresses_in(ops: Sequence[Op]) -> set[str] | None:
    """The values that hold the address of one of these allocas. None if an address may get elsewhere."""
    slots = {op.results[0] for op in ops if op.name == "llvm.alloca"}
    held = set(slots)
    for op in ops:
        if op.name == "llvm.store":
            harmless = op.operands[1] in slots
        elif op.name == "llvm.call":
            harmless = op.attributes.get("callee") == "@memrefCopy"
        else:
            harmless = op.name.startswith(_ONLY_COMPUTE) and not op.regions
        if not harmless:
            return None
        if held.intersection(op.operands):
            held.update(op.results)
    return held


_ONLY_COMPUTE = ("llvm.mlir.", "llvm.alloca", "llvm.insertvalue", "llvm.getelementptr", "llvm.ptrtoint")
