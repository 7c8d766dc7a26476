"""Calls and ops with no model: an uninterpreted function of the operands, or else an uninterpreted effect."""

from collections.abc import Sequence

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics import catalogue
from gpumemlab.verifier.semantics.assumptions import Assumption
from gpumemlab.verifier.semantics.events import EventKind, Signature
from gpumemlab.verifier.semantics.interpreter import HINTS, meaning
from gpumemlab.verifier.semantics.symbol_table import CALLS, references
from gpumemlab.verifier.semantics.unknowns import taint_of
from gpumemlab.verifier.semantics.values import Descriptor, Scalar, Value, build_all, leaves, scalar, unbacked
from gpumemlab.verifier.semantics.world import Steps, Thread
from gpumemlab.verifier.smt.terms import FALSE, apply, const


def _signature(op: Op) -> Signature:
    attributes = sorted(
        item for item in op.attributes.items() if item[0] not in HINTS - {"operandSegmentSizes"}
    )
    words = f"the call of {op.attributes['callee']}" if "callee" in op.attributes else op.name
    return Signature(
        EventKind.UNMODELLED, words, (op.name, tuple(attributes), op.operand_types, op.result_types)
    )


@meaning("", any_type=True)
def unknown(thread: Thread, op: Op, *operands: Value) -> list[Value] | Steps:
    world, name = thread.world, op.attributes.get("callee", op.name)
    world.assume(Assumption.SAME_OPS, name)
    # Some external function is defined on any given arguments.
    world.vouch(
        thread, const(op.name in CALLS or catalogue.is_foreign(op) or catalogue.is_always_defined(op), 1)
    )
    if op.regions:
        return world.unmodelled_regions(thread, _signature(op), operands)
    elsewhere = catalogue.may_tell_threads_apart(op) and catalogue.may_change_threads(thread.scopes)
    if catalogue.is_pure(op) and not (elsewhere or references([op]) & thread.program.symbols.thread_locals):
        return _function(thread, op, operands)
    callee = thread.program.symbols.callee(op, thread.program.entry)
    external = catalogue.is_foreign(op) or bool(callee and not callee.has_body)
    if external and op.results:
        world.assume(Assumption.CLEAN_RESULTS, name)
    return thread.fresh(op.result_types, world.effect(thread, _signature(op), operands), poison=not external)


def _function(thread: Thread, op: Op, operands: Sequence[Value]) -> list[Value]:
    name = repr((_signature(op).form, catalogue.foreign_scopes(thread.scopes) if op.operands else ()))
    parts = [leaf for value in thread.settled(operands) for leaf in leaves(value)]
    terms = [leaf.bits for leaf in parts] + [leaf.poison for leaf in parts]
    if not catalogue.is_always_defined(op):
        thread.require_as_before(name, terms, "runs an op that is not modelled and may be undefined")
    # In a launch, an op without operands may give each thread something else.
    terms += thread.ids.values() if catalogue.may_tell_threads_apart(op) else ()
    expected = not catalogue.keeps_defined(op) or any(leaf.poison is not FALSE for leaf in parts)

    def result(label: str, width: int) -> Scalar:
        flag = FALSE if catalogue.is_never_poison(op) else taint_of(label, terms)
        return scalar(apply(label, terms, width), thread.world.unmodelled_poison(flag, expected=expected))

    results = build_all(op.result_types, thread.target, result, name)
    from_backed = all(each.backed for each in operands if isinstance(each, Descriptor))
    return results if from_backed and catalogue.stays_inside(op) else unbacked(results)
