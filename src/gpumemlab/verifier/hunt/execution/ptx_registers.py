"""Reads off llc's PTX which value each operand of an inline statement is given, and where its results go."""

import re
import struct
from collections.abc import Sequence

from gpumemlab import tools
from gpumemlab.ir.ops import Op
from gpumemlab.ir.printer import print_op
from gpumemlab.tools.compile import CHIP
from gpumemlab.verifier.hunt.execution.toolchain import Toolchain, function_of
from gpumemlab.verifier.hunt.grammars import inline_ptx
from gpumemlab.verifier.hunt.grammars.inline_ptx import PtxProgram

_PLACEHOLDER = re.compile(r"\{\$(\w+)\}|\$(\d+)")
# Around the statement, llc only moves values between registers, widths and predicates.
_MOVES = ("mov", "cvt", "and", "setp", "selp")
_ASM = re.compile(r'(asm [a-z ]*"[^"]*)(", "([^"]*)")')
_WIDTHS = {"%p": 1, "%rs": 16, "%r": 32, "%f": 32, "%rd": 64, "%fd": 64}


def differences(pairs: Sequence[tuple[PtxProgram, Op]], toolchain: Toolchain) -> list[str | None]:
    """How the PTX of each lowered module departs from its program, or None where it does not."""
    if not pairs:
        return []
    code = toolchain.to_llvm(
        "".join(print_op(function_of(module, f"f{n}")) for n, (_, module) in enumerate(pairs))
    )
    functions = re.findall(r"^define .*?^\}$", _ASM.sub(_with_outputs_listed, code), re.MULTILINE | re.DOTALL)
    found = []
    for (program, _), function in zip(pairs, functions, strict=True):
        ptx = tools.execute(
            toolchain.beside("llc"), ["-mtriple=nvptx64-nvidia-cuda", f"-mcpu={CHIP}"], function
        )
        cause = re.search("(?:error|ERROR): (.*)", ptx.stderr)
        found.append(
            f"it does not compile: {cause[1] if cause else ptx.failure}"
            if ptx.failure
            else difference(program, ptx.stdout)
        )
    return found


def _with_outputs_listed(asm: re.Match[str]) -> str:
    """A comment after the statement makes llc name the output registers, which PTX does not mark."""
    return f"{asm[1]} // outputs{''.join(f' ${slot}' for slot in range(asm[3].count('=')))}{asm[2]}"


def difference(program: PtxProgram, ptx: str) -> str | None:
    before, statement, outputs, after = re.split(r"// (?:begin inline asm|outputs|end inline asm)", ptx)
    names, operands = list(program.named("rw", "w", "r")), program.inputs | program.named("w")
    template = "@{$p} " * bool(program.predicate) + program.instructions
    mentions = [match[1] or names[int(match[2])] for match in _PLACEHOLDER.finditer(template)]
    pattern = r"([^\s,;]+)".join(map(re.escape, _PLACEHOLDER.split(template)[::3]))
    if not (found := re.fullmatch(pattern, statement.strip())):
        return f"the statement has become {statement.strip()!r}"
    state, written = _Registers(program), {}
    state.run(before)
    for name, register in zip(mentions, found.groups(), strict=True):
        width = inline_ptx.WIDTHS[operands[name].type]
        if name in program.inputs and state.read(register) != state.given(name):
            return f"{name} is {register}, which holds {state.read(register)}, not {state.given(name)}"
        if (register in outputs.split()) != (operands[name].role != "r"):
            return f"{name} is {register}, which is {'an' if register in outputs.split() else 'no'} output"
        if _WIDTHS.get(register.rstrip("0123456789"), None if name == "p" else width) != width:
            return f"{name} is {register}, which is no register of width {width}"
        if operands[name].role != "r":
            written[register] = f"the new {name}"
    state.values |= written
    state.run(after)
    early, late = inline_ptx.stores(program)
    expected = {f"old_{name}": state.given(name) for name in early}
    expected |= {f"new_{name}": f"the new {name}" if name in mentions else state.given(name) for name in late}
    for place, value in expected.items():
        if state.stored.get(place) != value:
            return f"%{place} is given {state.stored.get(place, 'nothing')}, not {value}"
    return None


class _Registers:
    """Follows the function's parameters and constants through straight-line PTX."""

    def __init__(self, program: PtxProgram) -> None:
        self.program = program
        self.values: dict[str, str] = {}
        self.stored: dict[str, str] = {}

    def given(self, name: str) -> str:
        if self.program.inputs[name].origin == "constant":
            return str(inline_ptx.constant_value(self.program, name))
        return name

    def read(self, operand: str) -> str:
        if operand.startswith("%"):
            return self.values.get(operand, "no value")
        if operand[:2] in ("0f", "0d", "0F", "0D"):
            return f"{struct.unpack('>' + operand[1].lower(), bytes.fromhex(operand[2:]))[0]:g}"
        return operand.replace("-1", "1")  # a true i1 is printed either way

    def run(self, code: str) -> None:
        parameters = list(inline_ptx.parameters(self.program))
        for opcode, listed in re.findall(r"^\s*(\w[\w.]*)\s+(.*);$", code, re.MULTILINE):
            target, *sources = (operand.strip(" []") for operand in listed.split(","))
            family = opcode.partition(".")[0]
            if opcode.startswith("ld.param"):
                self.values[target] = parameters[int(sources[0].rpartition("_")[2])].removesuffix("_in")
            elif family == "st":
                self.stored[self.read(target)] = self.read(sources[0])
            elif family in _MOVES:
                self.values[target] = self.read(sources[-1 if family == "selp" else 0])
            else:
                self.values[target] = f"the result of {opcode}"
