"""Which kernel a gpu.launch_func runs, if a run may follow it there. Any other launch is an unknown op."""

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics.conventions import Convention, convention_between
from gpumemlab.verifier.semantics.promises import (
    UNDERSTOOD,
    attributes_at,
    has_plain_floats,
    of_llvm,
    unknown_promises,
)
from gpumemlab.verifier.semantics.symbol_table import CALLS, Entry, Signature, SymbolTable, references

ARGUMENTS = 11
"""The group of operands that the kernel gets."""

PROMISES_OF_USE = frozenset({"llvm.noalias", "llvm.readonly"})
"""They depend on which argument an access goes through, and a host's run sees only its address."""

MERE_PROMISES = PROMISES_OF_USE | {"llvm.align", "llvm.nonnull"}
"""Of arguments. They have no model at a launch, but change nothing where they hold."""

_NAME_SYMBOLS = (*CALLS, "llvm.mlir.addressof", "memref.get_global")


def convention_of(launch: Op, kernel: Entry) -> Convention | None:
    passed = Signature(launch.operand_types[launch.segments[ARGUMENTS]], ())
    return convention_between(passed, kernel.signature)


def followed_kernels(symbols: SymbolTable, host: Entry) -> dict[Op, Entry]:
    found = {}
    for launch in host.op.walk("gpu.launch_func") if symbols.counts["gpu.launch_func"] else ():
        kernel = symbols.named(launch.attributes["kernel"], host)
        if kernel and _is_plain(launch) and _runs_as_written(kernel, host) and convention_of(launch, kernel):
            found[launch] = kernel
    # The host and its kernels keep their values in one table.
    names = [name for entry in {host, *found.values()} for name in _value_names(entry.op)] if found else []
    return found if len(names) == len(set(names)) else {}


def hosts_of(symbols: SymbolTable, kernel: Entry) -> list[Entry]:
    """The functions that launch it, or none if the file has any use for it but launches that are followed."""
    hosts = []
    for user in (
        symbols.users(kernel) if kernel.is_kernel and kernel.name not in symbols.named_elsewhere else ()
    ):
        followed = followed_kernels(symbols, user)
        if kernel.name in references(op for op in user.op.walk() if op not in followed):
            return []
        if kernel in followed.values():
            hosts.append(user)
    return hosts


def hosts_answer_for(symbols: SymbolTable, kernel: Entry) -> bool:
    """Whether the verdicts of its hosts leave nothing to ask of the kernel's body."""
    stated = {name for each in attributes_at(kernel.op) for name in each}
    return bool(hosts_of(symbols, kernel)) and stated.isdisjoint({*PROMISES_OF_USE, "llvm.nocapture"})


def _is_plain(launch: Op) -> bool:
    """It is not put on a stream, and has no attribute but its own."""
    groups = launch.integers("operandSegmentSizes")
    known = launch.attributes.keys() <= {"kernel", "operandSegmentSizes"}
    return known and not any(groups[ARGUMENTS + 1 :])


def _runs_as_written(kernel: Entry, host: Entry) -> bool:
    stated = of_llvm(name for each in attributes_at(kernel.op) for name in each)
    layouts = {(target and target.layout_string) for target, _ in (kernel.target(None), host.target(None))}
    ops = (op for child in kernel.op.children for op in child.walk())
    return (
        kernel.has_final_body
        and kernel.is_kernel
        and not unknown_promises(kernel.op)
        and stated <= UNDERSTOOD | MERE_PROMISES
        and len(layouts) == 1
        and kernel.index_width == host.index_width
        and has_plain_floats(kernel)
        and not references(op for op in ops if op.name not in _NAME_SYMBOLS)
    )


def _value_names(function: Op) -> set[str]:
    blocks = (block for op in function.walk() for region in op.regions for block in region)
    return {
        name
        for block in blocks
        for names in (block.arguments, *(op.results for op in block.ops))
        for name in names
    }
