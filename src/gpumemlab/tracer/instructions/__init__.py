"""What each PTX instruction does. A handler reads its operands once, and returns what runs it."""

from collections.abc import Callable

from gpumemlab.tracer.instructions import accesses, control, conversions, floats, integers, warps
from gpumemlab.tracer.instructions.control import Ending
from gpumemlab.tracer.operands import Action, Operands
from gpumemlab.tracer.validity import check_spelling

Handler = Callable[[Operands], Action | Ending]

_ANY_TYPE: dict[str, Handler] = {
    **accesses.HANDLERS,
    **control.HANDLERS,
    **conversions.HANDLERS,
    **warps.HANDLERS,
}


def decode(operands: Operands) -> Action | Ending:
    is_float = any(type_.is_float for type_ in operands.types)
    arithmetic = floats.HANDLERS if is_float else integers.HANDLERS
    handler = _ANY_TYPE.get(operands.name) or arithmetic.get(operands.name) or operands.refuse()
    check_spelling(operands)
    decoded = handler(operands)
    if operands.modifiers:
        operands.refuse()
    return decoded
