"""Calls a generated program on its sample input, in LLVM IR."""

import random

from gpumemlab.ir.llvm_types import parse_type
from gpumemlab.models.types import PointerType, Type
from gpumemlab.tools.llvm_layout import llvm_spelling
from gpumemlab.verifier.hunt.grammars.aggregates import MOST_BYTES, layout_of
from gpumemlab.verifier.hunt.grammars.launches import LaunchProgram, LaunchText
from gpumemlab.verifier.hunt.grammars.slots import SlotProgram, SlotText
from gpumemlab.verifier.hunt.specimen import Specimen

_BUFFER = 4096  # where a memref's base lies; results go to the start of memory


def call(program: Specimen, name: str) -> str:
    """Instructions that call `@name` and leave all its results in `@memory`."""
    if isinstance(program, LaunchProgram):
        return f"call void @{name}({', '.join(_launch_arguments(program))})"
    assert isinstance(program, SlotProgram)
    printed = SlotText(program)
    arguments = ", ".join(
        _pointer((number + 1) * 2 * MOST_BYTES, type_)
        if isinstance(type_, PointerType)
        else _value(number, type_)
        for number, type_ in enumerate(printed.parameters.values())
    )
    if printed.result is None:
        return f"call void @{name}({arguments})"
    result = llvm_spelling(printed.result)
    return f"%result = call {result} @{name}({arguments})\nstore {result} %result, ptr @memory"


def _launch_arguments(program: LaunchProgram) -> list[str]:
    """A memref is passed as the fields of its descriptor."""
    printed, shape = LaunchText(program), program.shapes[0]
    axes = shape.axes.values()
    numbers = [shape.start, *(axis.size for axis in axes), *(axis.stride for axis in axes)]
    arguments = [_pointer(_BUFFER, PointerType(program.space))] * 2 + [f"i64 {n.value}" for n in numbers]
    arguments += [_value(0, parse_type(program.element))] * printed.stores
    arguments += ["ptr @memory", "ptr @memory", "i64 0"] * printed.loads
    return arguments + [f"i64 {value}" for value in printed.arguments.values()]


def _pointer(offset: int, type_: PointerType) -> str:
    pointer, spelled = f"ptr getelementptr (i8, ptr @memory, i64 {offset})", llvm_spelling(type_)
    return f"{spelled} addrspacecast ({pointer} to {spelled})" if type_.address_space else pointer


def _value(number: int, type_: Type) -> str:
    bits, spelled = 8 * layout_of(type_).store_size, llvm_spelling(type_)
    # With its second bit clear a float is no NaN, whose bits a processor may change in passing.
    pattern = random.Random(number).getrandbits(bits) & ~(1 << bits - 2)
    return f"{spelled} bitcast (i{bits} {pattern} to {spelled})"
