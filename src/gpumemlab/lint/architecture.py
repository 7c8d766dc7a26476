"""Tells PTX from the assembly of CPUs and other GPUs."""

import re

from gpumemlab.ir.ptx import without_comments
from gpumemlab.lint.context import is_device_code
from gpumemlab.lint.statement import Statement

_OPCODE = re.compile(r"(?:^|[;{}\n])\s*(?:[\w$%=]+\s*:(?!:)\s*)?(?:@\S+\s+)?([A-Za-z.][\w.:%]*)")
_PTX_WORD = re.compile(
    r"\.(?:reg|pragma|pred|sync|aligned|global|shared|local|param|async|uni|cta|cluster|gpu|gl|sys"
    r"|[bsuf](?:8|16|32|64|128)|b?f16(?:x2)?)\b|::|^(?:bra|brkpt|pmevent|griddepcontrol|wgmma|tcgen05)\b"
    r"|^(?:bar|barrier|membar)\."
)
# NEON has types too, as in vadd.f32 and vcvt.f32.s32. PTX's video instructions have three suffixes or more.
_NEON = re.compile(r"v(?!ote)\w+(?:\.\w+){1,2}")
# Hexagon writes `%0 = add(%1, %2)`. It, RISC-V and MIPS put an address in parentheses.
_FOREIGN = re.compile(r"[\w)]\s*[-+|&^]?=\s*[\w#%]|\(%\d+\)|fence\.(?:i|tso)\b")


def is_ptx(statement: Statement) -> bool:
    """In doubt it says yes, so that the statement is listed as not checked instead of being passed over."""
    code = without_comments(statement.template).strip()
    # PTX allows a space before a suffix, as in `xor .b32`.
    opcodes = _OPCODE.findall(re.sub(r"(?<=\w)[ \t]+(?=\.[a-z])", "", code))
    # `f() asm("llvm.amdgcn.is.shared")` only names a symbol.
    if code.startswith("llvm.") or any(_NEON.fullmatch(opcode) for opcode in opcodes):
        return False
    if any(_PTX_WORD.search(opcode) for opcode in opcodes):
        return True
    if not all(operand.may_be_ptx for operand in statement.operands):
        return False
    if _FOREIGN.search(code) and "call" not in opcodes:
        return False
    if not opcodes:
        return not code.startswith("#")
    if any(operand.letter == "C" for operand in statement.operands):
        return True
    if code in ("trap", "exit"):
        return is_device_code(statement.keyword)
    if ";" not in code or any(re.match(r"\.|[a-z]+_", opcode) for opcode in opcodes):
        # PTX ends each instruction with a semicolon; AMD's opcodes look like v_add_f32.
        return False
    has_suffix = any(re.search(r"\.\w{3}", opcode) for opcode in opcodes)
    return has_suffix or opcodes[-1] in ("trap", "exit") or is_device_code(statement.keyword)
