"""Entering a function, and calling one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics.dialects.gpu import attributed_buffers
from gpumemlab.verifier.semantics.interpreter import at_line, bind, meaning, run_region
from gpumemlab.verifier.semantics.program import Program, attributes_at
from gpumemlab.verifier.semantics.promises import never_returns, of_llvm, unknown_promises
from gpumemlab.verifier.semantics.values import Value, leaves
from gpumemlab.verifier.semantics.world import Opaque, Steps, Thread
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import FALSE

MAX_CALL_DEPTH = 16
_UNDERSTOOD = {"llvm.noundef", "llvm.signext", "llvm.zeroext", "llvm.nocapture"}


def run_function(thread: Thread, arguments: Sequence[Value]) -> Steps:
    """A kernel's attributions follow its arguments, but they are its own memory and no caller's."""
    function = thread.program.function
    entry, count = function.regions[0][0], len(arguments)
    own = list(zip(entry.arguments, entry.argument_types, strict=True))[count:]
    shared = function.integer("workgroup_attributions")
    buffers = attributed_buffers(thread, function, own[:shared], shared=True)
    buffers += attributed_buffers(thread, function, own[shared:], shared=False)
    bind(thread, entry.arguments, entry.argument_types, [*arguments, *buffers])
    _check_defined(thread, attributes_at(function), arguments)
    results = yield from run_region(thread, function.regions[0], [*arguments, *buffers])
    _check_defined(thread, promised := attributes_at(function, "res_attrs"), results)
    if any(of_llvm(each) - _UNDERSTOOD for each in promised):
        thread.world.vouch(thread, FALSE)
    return results


def _check_defined(thread: Thread, attributes: Sequence[Mapping[str, str]], values: Sequence[Value]) -> None:
    for stated, value in zip(attributes, values, strict=False):
        for part in leaves(value) if "llvm.noundef" in stated else ():
            thread.defined(part, "value as `noundef`")


@meaning("func.call llvm.call", any_type=True, any_attribute=True)
def call(thread: Thread, op: Op, *arguments: Value) -> Steps:
    callee = thread.program.symbols.callee(op, thread.program.entry)
    if callee and callee.has_final_body:
        return thread.world.call(thread, thread.program.of(callee), arguments)
    if callee and never_returns(callee.op):
        thread.world.vouch(thread, FALSE)
    raise Opaque


def follow(thread: Thread, callee: Program, arguments: Sequence[Value]) -> Steps:
    """Run the callee's body, unless the call or the callee promises something that has no model."""
    op = thread.op
    at_call = {name for key in ("arg_attrs", "res_attrs") for each in attributes_at(op, key) for name in each}
    stated = of_llvm(callee.argument_attributes | at_call)
    conventions = {each.attributes.get("CConv") for each in (op, callee.function)}
    promised = stated - _UNDERSTOOD or unknown_promises(op) or unknown_promises(callee.function)
    variadic = len(arguments) != len(callee.entry.argument_types)
    if promised or variadic or len(conventions) > 1:
        thread.world.vouch(thread, FALSE)
        raise Opaque
    if len(thread.calls) >= MAX_CALL_DEPTH:
        raise Unsupported(f"calls that nest more than {MAX_CALL_DEPTH} deep{at_line(op)}")
    _check_defined(thread, attributes_at(op), arguments)
    return run_function(replace(thread, program=callee, values={}, calls=(*thread.calls, op)), arguments)
