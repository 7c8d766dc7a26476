"""Asks LLVM for sizes and offsets, by having it fold GEPs from a null pointer."""

import re
from collections.abc import Sequence

from gpumemlab.errors import InputError
from gpumemlab.models.targets import LlvmTarget
from gpumemlab.models.types import ArrayType, FloatType, IntType, PointerType, StructType, Type, VectorType
from gpumemlab.tools.output import Output
from gpumemlab.tools.runner import run

_FLOATS = {
    "f16": "half",
    "bf16": "bfloat",
    "f32": "float",
    "f64": "double",
    "f80": "x86_fp80",
    "f128": "fp128",
}


def llvm_spelling(type_: Type) -> str:
    match type_:
        case IntType(bits):
            return f"i{bits}"
        case FloatType(name):
            return _FLOATS[name]
        case PointerType(space):
            return f"ptr addrspace({space})"
        case VectorType(count, element):
            return f"<{count} x {llvm_spelling(element)}>"
        case ArrayType(count, element):
            return f"[{count} x {llvm_spelling(element)}]"
        case StructType(fields, packed):
            body = f"{{{', '.join(map(llvm_spelling, fields))}}}"
            return f"<{body}>" if packed else body


def fold_geps(type_: Type, target: LlvmTarget, geps: Sequence[Sequence[int]]) -> tuple[list[int], Output]:
    """The byte offset of each GEP. The GEP [1] gives the type's size."""
    if not isinstance(target, LlvmTarget):
        raise InputError(
            "mlir-default is only what MLIR assumes; LLVM has no such target. Choose nvptx64 or x86-64."
        )
    lines = [f'target datalayout = "{target.layout_string}"']
    for number, indices in enumerate(geps):
        steps = ", ".join(f"i32 {index}" for index in indices)
        lines += [
            f"define i64 @gep{number}() {{",
            f"  %pointer = getelementptr {llvm_spelling(type_)}, ptr null, {steps}",
            "  %offset = ptrtoint ptr %pointer to i64",
            "  ret i64 %offset",
            "}",
        ]
    output = run("opt", ["-S", "-passes=instsimplify"], "\n".join(lines), version="19+").checked()
    return [int(offset) for offset in re.findall(r"ret i64 (-?\d+)", output.stdout)], output
