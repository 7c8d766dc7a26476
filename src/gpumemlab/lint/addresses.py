"""Whether an operand that is used as an address suits the state space that its instruction names."""

from collections.abc import Iterator

from gpumemlab.ir.ptx import Instruction
from gpumemlab.ir.ptx_isa import form_of
from gpumemlab.lint.body import Body
from gpumemlab.lint.context import address_kind
from gpumemlab.lint.report import Fault
from gpumemlab.lint.widths import BITS

_SPACES = ("shared", "global", "local", "const", "param")
_WIDE = ("generic", "global")
_NAME_THE_SPACE = "add .shared or .shared::cluster to the opcode"
# Their brackets hold a handle, or an address in tensor memory.
_NO_ADDRESS = ("tex", "tld4", "txq", "suld", "sust", "sured", "suq", "tcgen05")


def address_faults(body: Body) -> Iterator[Fault]:
    seen = set()
    for step in body.flow.steps:
        for name, space in _addresses(step.instruction):
            if name not in seen and name in body.operands and body.operands[name].letter in BITS:
                seen.add(name)
                yield from _faults(body, name, space, step.instruction.opcode)


def _addresses(instruction: Instruction) -> Iterator[tuple[str, str]]:
    """The opcode names the spaces in the order of the addresses. One more is a copy's mbarrier."""
    bases = [one.names[0] for one in instruction.arguments if one.text.startswith("[") and one.names]
    form = form_of(instruction.opcode)
    if not bases or (form.name in _NO_ADDRESS and form.suffixes.isdisjoint({"alloc", "commit"})):
        return
    named = [part.partition("::")[0] for part in instruction.opcode.split(".")]
    spaces = [part for part in named if part in _SPACES] or ["generic"]
    for position, base in enumerate(bases):
        yield base, spaces[position if position < len(spaces) else 0]


def _faults(body: Body, name: str, space: str, opcode: str) -> Iterator[Fault]:
    operand = body.operands[name]
    bits = BITS[operand.letter]
    if operand.letter in "fd":
        advice = f"use {operand.with_letter('l' if space in _WIDE else 'r')} with a C++ type to match"
        yield Fault(
            "type-mismatch", "warning", f"{name} is a float, but `{opcode}` needs an address: {advice}"
        )
        return
    # The statement may convert an output itself.
    kind = None if operand.is_output else address_kind(body.statement.keyword, operand.expression)
    takes = f"`{opcode}` takes a {space} address there"
    if space in _WIDE and kind == "shared":
        advice = _NAME_THE_SPACE if space == "generic" else "check the order of the operands"
        yield Fault(
            "address-space", "warning", f"{name} is an offset in shared memory, but {takes}: {advice}"
        )
    elif space == "shared" and kind in ("generic", "cast"):
        advice = f'use "l"(__cvta_generic_to_shared({operand.expression}))'
        if kind == "cast":
            advice = "convert the pointer with __cvta_generic_to_shared before any cast to an integer"
        yield Fault("address-space", "warning", f"{name} is a generic pointer, but {takes}: {advice}")
    elif space in _WIDE and bits < 64:
        # Right in a 32-bit build, which old code still provides for.
        advice = 'pass the whole pointer as "l"'
        if space == "generic":
            advice = f"{_NAME_THE_SPACE} if it is an offset in shared memory, or else {advice}"
        problem = f"{name} has {bits} bits, but {takes}, which has 64 in a 64-bit build"
        yield Fault("width-mismatch", "warning", f"{problem}: {advice}")
