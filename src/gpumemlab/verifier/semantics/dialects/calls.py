"""Calls: of the library, of the file's own functions, and of code that is out of sight."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics.conventions import convention_between
from gpumemlab.verifier.semantics.dialects import allocator, copies, floats, nvvm
from gpumemlab.verifier.semantics.dialects.descriptors import check_widths, lower_results, raise_arguments
from gpumemlab.verifier.semantics.interpreter import MEANINGS, meaning
from gpumemlab.verifier.semantics.library import ALLOCATORS, INTRINSICS, library_function
from gpumemlab.verifier.semantics.promises import attributes_at, never_returns
from gpumemlab.verifier.semantics.symbol_table import Entry
from gpumemlab.verifier.semantics.values import Value, map_scalars, scalar
from gpumemlab.verifier.semantics.world import Opaque, Steps, Thread
from gpumemlab.verifier.smt.terms import FALSE

_UNSAID = {
    "CConv": "#llvm.cconv<ccc>",
    "TailCallKind": "#llvm.tailcallkind<none>",
    "fastmathFlags": "#llvm.fastmath<none>",
    "op_bundle_sizes": "array<i32>",
}
"""What llvm.call spells out, and func.call does not."""


@meaning("func.call llvm.call", any_type=True, any_attribute=True)
def call(thread: Thread, op: Op, *arguments: Value) -> Steps | list[Value]:
    if not (callee := thread.program.symbols.callee(op, thread.program.entry)):
        raise Opaque
    with suppress(Opaque):
        if name := library_function(op, callee):
            return _library_call(thread, op, name, arguments)
        if callee.has_final_body:
            return thread.world.call(thread, thread.program.of(callee), arguments)
    if not callee.has_final_body and never_returns(callee.op):
        thread.world.vouch(thread, FALSE)
    results = _unseen_call(thread, op, callee, arguments)
    if any("llvm.noundef" in each for each in attributes_at(op, "res_attrs")) and len(results) == 1:
        return [
            map_scalars(results[0], lambda leaf: scalar(leaf.bits))
        ]  # anything else is undefined behaviour
    return results


def _library_call(thread: Thread, op: Op, name: str, arguments: Sequence[Value]) -> Steps | list[Value]:
    if name == "memrefCopy":
        return copies.copy_at_run_time(thread, *arguments)  # type: ignore[arg-type]
    if name in INTRINSICS:
        return nvvm.run_intrinsic(thread, name, arguments)
    return (allocator.call if name in ALLOCATORS else floats.libdevice)(thread, op, name, arguments)


def _unseen_call(thread: Thread, op: Op, callee: Entry, arguments: Sequence[Value]) -> list[Value]:
    """If the callee was lowered, the call is shown as the one that it came from."""
    symbols = thread.program.symbols
    unknown: Callable[..., list[Value]] = MEANINGS[""].run
    linked = op
    if (name := thread.program.link_name(callee)) != callee.name:
        linked = replace(op, attributes={**op.attributes, "callee": f"@{name}"})
    original = thread.program.sides[-1].entries.get(symbols.keys[callee])
    lowered = original and (original.op.name, callee.op.name) == ("func.func", "llvm.func")
    if original and lowered and (convention := convention_between(original.signature, callee.signature)):
        types, results = original.signature
        said = {key: text for key, text in linked.attributes.items() if _UNSAID.get(key) != text}
        if said.keys() == {"callee", "operandSegmentSizes"}:
            with suppress(Opaque):
                raised = raise_arguments(thread, arguments, types, convention)
                attributes = {"callee": said["callee"]}
                source = replace(
                    op, name="func.call", attributes=attributes, operand_types=types, result_types=results
                )
                given = unknown(thread, source, *raised)
                return check_widths(
                    thread, lower_results(thread, given, convention, len(op.results)), op.result_types
                )
    return unknown(thread, linked, *arguments)
