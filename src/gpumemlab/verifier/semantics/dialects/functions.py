"""Entering a function, and following a call into one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gpumemlab.verifier.semantics.assumptions import Assumption
from gpumemlab.verifier.semantics.conventions import Convention, convention_between
from gpumemlab.verifier.semantics.dialects.descriptors import check_widths, lower_arguments, raise_results
from gpumemlab.verifier.semantics.dialects.globals import allocate_shared, any_dynamic_size
from gpumemlab.verifier.semantics.dialects.gpu import attributed_buffers, attributions
from gpumemlab.verifier.semantics.interpreter import at_line, bind, run_region
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.promises import UNDERSTOOD, attributes_at, of_llvm, unknown_promises
from gpumemlab.verifier.semantics.values import Descriptor, Value, leaves
from gpumemlab.verifier.semantics.world import Opaque, Steps, Thread
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import FALSE

MAX_CALL_DEPTH = 16


def run_function(thread: Thread, arguments: Sequence[Value]) -> Steps:
    """If the signature was lowered, the arguments and the results still have BEFORE's types."""
    program, function = thread.program, thread.program.function
    arguments = own_arguments(thread, program, arguments)
    shared, private = attributions(function, len(arguments))
    buffers = attributed_buffers(thread, function, shared, shared=True)
    if program.entry.is_kernel and not thread.calls:
        thread.shared = allocate_shared(thread, any_dynamic_size(thread))
    buffers += attributed_buffers(thread, function, private, shared=False)
    results = yield from run_body(thread, arguments, buffers)
    if not (original := program.stands_for) or not results:
        return results
    try:
        return raise_results(thread, results, original.signature.results, _convention(program))
    except Opaque:
        raise Unsupported(f"the descriptor that is returned{at_line(thread.op)}") from None


def _convention(program: Program) -> Convention:
    original = program.stands_for or program.entry
    return convention_between(original.signature, program.entry.signature) or Convention.SAME


def own_arguments(thread: Thread, program: Program, inputs: Sequence[Value]) -> Sequence[Value]:
    """The inputs that both sides share, as this side's function takes them."""
    if not program.stands_for:
        return inputs
    if (convention := _convention(program)) is Convention.BARE:  # there is no other pointer to free
        thread.world.allocated.update(
            (each.base, each.base) for each in inputs if isinstance(each, Descriptor)
        )
    return lowered_arguments(thread, program, inputs, convention)


def lowered_arguments(
    thread: Thread, callee: Program, values: Sequence[Value], convention: Convention
) -> Sequence[Value]:
    if convention is Convention.SAME:
        return values
    thread.world.assume(Assumption.CONVENTION, f"{convention.value} for @{callee.entry.name}")
    return check_widths(thread, lower_arguments(thread, values, convention), callee.entry.argument_types)


def run_body(thread: Thread, arguments: Sequence[Value], buffers: Sequence[Value]) -> Steps:
    """A kernel's attributions follow its arguments, but they are its own memory and no caller's."""
    function = thread.program.function
    entry = function.regions[0][0]
    bind(thread, entry.arguments, entry.argument_types, [*arguments, *buffers])
    _check_defined(thread, attributes_at(function), arguments)
    results = yield from run_region(thread, function.regions[0], [*arguments, *buffers])
    _check_defined(thread, promised := attributes_at(function, "res_attrs"), results)
    if any(of_llvm(each) - UNDERSTOOD for each in promised):
        thread.world.vouch(thread, FALSE)
    return results


def _check_defined(thread: Thread, attributes: Sequence[Mapping[str, str]], values: Sequence[Value]) -> None:
    for stated, value in zip(attributes, values, strict=False):
        for part in leaves(value) if "llvm.noundef" in stated else ():
            thread.defined(part, "value as `noundef`")


def follow(thread: Thread, callee: Program, arguments: Sequence[Value]) -> Steps:
    """Run the callee's body, unless the call or the callee promises something that has no model."""
    op = thread.op
    at_call = {name for key in ("arg_attrs", "res_attrs") for each in attributes_at(op, key) for name in each}
    stated = of_llvm(callee.argument_attributes | at_call)
    conventions = {each.attributes.get("CConv") for each in (op, callee.function)}
    promised = stated - UNDERSTOOD or unknown_promises(op) or unknown_promises(callee.function)
    variadic = len(arguments) != len(callee.entry.argument_types)
    if promised or variadic or len(conventions) > 1:
        thread.world.vouch(thread, FALSE)
        raise Opaque
    if len(thread.calls) >= MAX_CALL_DEPTH:
        raise Unsupported(f"calls that nest more than {MAX_CALL_DEPTH} deep{at_line(op)}")
    _check_defined(thread, attributes_at(op), arguments)
    return run_function(replace(thread, program=callee, values={}, calls=(*thread.calls, op)), arguments)
