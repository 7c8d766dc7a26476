"""Instructions after which threads go elsewhere, or wait. The scheduler carries them out."""

from collections.abc import Callable
from dataclasses import dataclass

from gpumemlab.ir.ptx_module import Function, Variable
from gpumemlab.tracer.geometry import Array
from gpumemlab.tracer.numbers import U32, U64
from gpumemlab.tracer.operands import Operands, Reader
from gpumemlab.tracer.threads import Threads

PRINT, FAILED_ASSERT = "vprintf", "__assertfail"


@dataclass
class Jump:
    targets: list[int]  # instructions at first, and basic blocks once those are laid out
    choice: Reader | None = None


@dataclass
class Call:
    callee: Function | Reader | str  # by name, through a pointer, or PRINT
    arguments: list[Variable]
    results: list[Variable]


@dataclass
class Leave:
    ends_thread: bool
    results: list[Variable]


@dataclass
class Trap:
    deed: str


@dataclass
class Meeting:
    """Threads each offer a value, and wait. `finish` gets those that met, and all the offers in the wave."""

    offer: Reader | None
    finish: Callable[[Threads, Array, Array], None] | None


@dataclass
class BlockBarrier(Meeting):
    """The last argument of `finish` flags the threads of the wave that met."""

    number: Reader
    count: Reader | None
    is_aligned: bool  # all of its threads must be at the same instruction


@dataclass
class WarpMeeting(Meeting):
    """The last argument of `finish` has, for each thread, the mask of the lanes that it met."""

    opcode: str
    mask: Reader


Ending = Jump | Call | Leave | Trap | BlockBarrier | WarpMeeting


def _branch(operands: Operands) -> Jump:
    operands.ignore("uni|idx")
    *index, label = operands.expect(2 if operands.name == "brx" else 1)
    targets = operands.function.labels.get(operands.scoped(label)) or operands.refuse(
        f"there is no label {label}"
    )
    return Jump(list(targets), operands.reader(index[0], U32) if index else None)


def _call(operands: Operands) -> Call | Trap:
    operands.take("uni")
    texts = operands.expect(1, 2, 3, 4)
    results, name, arguments, *_ = [*([] if texts[0].startswith("(") else ["()"]), *texts, "()", "()"]

    def parameters(text: str) -> list[Variable]:
        found = [operands.variable(each) for each in operands.elements(text) if text.startswith("(")]
        if not all(each and each.space == "param" for each in found):
            operands.refuse("trace() passes arguments only in .param variables")
        return [each for each in found if each]

    callee: Function | Reader | str
    if name == FAILED_ASSERT:
        return Trap("fails an assert")
    if name in operands.module.functions:
        callee = operands.module.functions[name]
        operands.functions.append(callee)
    elif name == PRINT:
        callee = PRINT
    elif operands.variable(name):
        callee = operands.reader(name, U64)
        operands.functions += [each for each in operands.module.functions.values() if not each.is_kernel]
    else:
        operands.refuse(f"trace() cannot call {name}, which this PTX does not define")
    return Call(callee, parameters(arguments), parameters(results))


def _leave(operands: Operands) -> Leave:
    operands.take("uni")
    return Leave(operands.name == "exit" or operands.function.is_kernel, operands.function.results)


HANDLERS: dict[str, Callable[[Operands], Ending]] = {
    **dict.fromkeys(["bra", "brx"], _branch),
    **dict.fromkeys(["ret", "exit"], _leave),
    "call": _call,
    "trap": lambda operands: Trap("runs trap"),
}
