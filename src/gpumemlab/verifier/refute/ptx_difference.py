"""Says how the binding of an `llvm.inline_asm` departs from that of the `nvvm.inline_ptx` it replaces."""

from __future__ import annotations

from dataclasses import replace

from gpumemlab.ir.types import read_type
from gpumemlab.models.inline_ptx import InlineAsm
from gpumemlab.verifier.refute.counterexample import Counterexample, Kind, WrongWires
from gpumemlab.verifier.refute.describe import Describer
from gpumemlab.verifier.semantics.dialects.ptx import Binding
from gpumemlab.verifier.semantics.events import Event
from gpumemlab.verifier.semantics.values import leaves, refines
from gpumemlab.verifier.smt.terms import FALSE


def wrong_binding(expected: Event, actual: Event, words: Describer) -> Counterexample | None:
    right: Binding = expected.detail
    wrong: Binding = actual.detail

    def found(kind: Kind, summary: str, should: str, does: str) -> Counterexample:
        figure = _wires(expected, actual, words, kind)
        return Counterexample(kind, summary, should, does, expected.op.line, expected.place, figure)

    def held(event: Event, position: int) -> str:
        binding: Binding = event.detail
        slot = binding.slots[binding.uses[position]]
        value = words.value(event.values[position], slot.type) if slot.operand else "nothing"
        source = dict(zip(event.op.operands, event.op.operand_types, strict=True)).get(slot.operand or "")
        if source and read_type(source) != slot.type:  # tied to an output of another type
            value = f"the {source} {words.value(event.values[position], read_type(source))}"
        role = "an input" if not slot.output else "an output"
        return f"{binding.spellings[position]}, {role} of type {slot.type} that holds {value}"

    if right.pieces != wrong.pieces:
        return found("text", "the text of the PTX changed", repr(right.text), repr(wrong.text))
    for position, (should, does) in enumerate(zip(expected.values, actual.values, strict=True)):
        widths = [[leaf.bits.width for leaf in leaves(value)] for value in (should, does)]
        if (
            right.wiring[position] != wrong.wiring[position]
            or widths[0] != widths[1]
            or refines(should, does) is FALSE
        ):
            if right.is_guard(position):
                return found(
                    "guard", "the PTX has the wrong guard", held(expected, position), held(actual, position)
                )
            summary = f"the PTX gets the wrong operand for {right.spellings[position]}"
            return found("binding", summary, held(expected, position), held(actual, position))
    if wrong.fault:
        return found("constraint", "LLVM cannot compile the asm", "constraints that fit", wrong.fault)
    return None


def _wires(expected: Event, actual: Event, words: Describer, kind: Kind) -> WrongWires | None:
    """AFTER's call with the values that it passes, and the same call as it should be."""
    right: Binding = expected.detail
    wrong: Binding = actual.detail
    if actual.op.name != "llvm.inline_asm" or kind == "constraint":
        return None
    constraints = tuple(
        each for each in actual.op.string("constraints").split(",") if each and each[0] != "~"
    )
    targets = [
        int(each) if each.isdigit() else slot for slot, each in enumerate(constraints) if each[0] != "="
    ]
    outputs = len(constraints) - len(targets)
    if any(slot >= len(wrong.slots) for slot in targets) or any(
        each[0] == "=" for each in constraints[outputs:]
    ):
        return None

    def arguments(event: Event, binding: Binding) -> tuple[str, ...]:
        values = zip(binding.uses, event.values, strict=True)
        texts = {slot: words.value(value, binding.slots[slot].type) for slot, value in values}
        return tuple(texts.get(slot, "unused") for slot in targets)

    results = tuple(f"output {number}" for number in range(outputs))
    returned = next(iter(actual.op.result_types), None)
    asm = InlineAsm(wrong.text, constraints, arguments(actual, wrong), returned, results)
    text = replace(right, spellings=tuple(f"${slot}" for slot in right.uses)).text
    return WrongWires(
        asm,
        replace(asm, text=text) if text != asm.text else replace(asm, arguments=arguments(expected, right)),
    )
