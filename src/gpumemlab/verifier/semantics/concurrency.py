"""Which functions may run beside other threads. Only one that gives no sign of it is taken alone."""

from collections.abc import Iterator

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics import catalogue
from gpumemlab.verifier.semantics.symbol_table import Entry, SymbolTable, references

_DEVICE_DIALECTS = ("gpu.", "nvvm.", "rocdl.", "spirv.", "omp.", "acc.")


def concurrent_functions(symbols: SymbolTable) -> set[Entry]:
    bodies = [entry for entry in symbols.entries.values() if entry.has_body]
    outside = {entry: list(_outside_launches(entry.op)) for entry in bodies}
    detached = {entry for entry in bodies if any(map(catalogue.starts_work, outside[entry]))}
    found = detached | {entry for entry in bodies if _is_on_device(entry, outside[entry])}
    callees = {entry: {symbols.callee(op, entry) for op in outside[entry]} for entry in bodies}
    while callers := {entry for entry in bodies if entry not in found and callees[entry] & found}:
        found |= callers
    regions = (
        op
        for entry in bodies
        for op in outside[entry]
        if op.regions and not catalogue.runs_regions_in_turn(op)
    )
    started = references(inner for op in regions for inner in op.walk())
    names = symbols.reachable(started.union(*(entry.references for entry in found)))
    found |= {entry for entry in bodies if entry.name in names}
    # LLVM makes a race undefined, so its functions can be taken alone. MLIR's own make no such rule.
    return {entry for entry in found if entry.op.name != "llvm.func"} | detached


def _outside_launches(parent: Op) -> Iterator[Op]:
    for op in parent.children:
        yield op
        if op.regions and op.name != "gpu.launch":
            yield from _outside_launches(op)


def _is_on_device(entry: Entry, ops: list[Op]) -> bool:
    return (
        entry.op.name == "gpu.func"
        or any(module.name != "builtin.module" for module in entry.modules)
        or any(key.startswith(_DEVICE_DIALECTS) for key in entry.op.attributes)
        or any(map(catalogue.may_tell_threads_apart, ops))
    )
