"""Turns an asm template into PTX text in which a C++ operand is always `%N`, and parses that."""

import re

from gpumemlab.ir.ptx import Program, Unreadable, parse_statements
from gpumemlab.ir.ptx_isa import form_of
from gpumemlab.lint.statement import Statement

_ESCAPE = re.compile(r"%(?:%\d?|[={}|]|\[\w+\]|0\d+)")
_REFERENCE = re.compile(r"%(\d{1,9})")
# An instruction or declaration that stops, with no semicolon, at the end, a closing brace or the next opcode.
_WORD = r"(?:(?:[%$\w.:]|(?<=[eE])[-+])++)"
_OPERAND = rf"(?:[-!]?{_WORD}(?:\s*\|\s*{_WORD})?|\{{[^{{}};]*+\}}|\[[^\[\];]*+\])"
_UNTERMINATED = re.compile(
    rf"""(?:^|(?<=[;{{}}:]))\s*+(?:@!?[%\w]++\s++)?
    (?P<opcode>\.reg(?:\s*\.\w++)++|[a-z]\w*+(?:\.[\w:]++)++|bra(?=\s)|trap\b|exit\b)
    (?:\s++{_OPERAND}(?:\s*+,\s*+{_OPERAND})*+)??
    (?=\s*+(?:\Z|\}})|\s++(?:@|\.reg\b|(?P<next>[a-z]\w++(?:\.[\w:]++)++)))""",
    re.VERBOSE,
)
_SPLICED = re.compile(r"%(?:(?<=[\w$]%)(\d+)|(\d+)[A-Za-z_$%])")


def numbered(statement: Statement) -> str:
    """The template with its escapes resolved and named operands numbered. An unknown name stays."""
    if not statement.is_extended:
        return statement.template

    def resolve(match: re.Match[str]) -> str:
        escape = match[0][1:]
        if escape[0] == "[":
            numbers = [n for n, operand in enumerate(statement.operands) if operand.name == escape[1:-1]]
            return f"%{numbers[0]}" if numbers else match[0]
        if escape[0] == "0":
            return f"%{escape.lstrip('0') or 0}"
        # "%%0" is a register of PTX's own, not operand 0.
        return {"=": "_unique", "%": "%"}.get(escape) or escape.replace("%", "%_")

    return _ESCAPE.sub(resolve, statement.template)


def references(text: str) -> set[int]:
    return set(map(int, _REFERENCE.findall(text)))


def with_semicolons(code: str) -> tuple[str, list[str]]:
    """The code with its missing semicolons put in, and the opcodes that lacked one."""
    opcodes = []
    position = 0
    while found := _UNTERMINATED.search(code, position):
        position = found.end()
        # `v.x` and `t.h0` are arguments.
        if all(is_opcode(word) for word in found.group("opcode", "next") if word and word[0] != "."):
            opcodes.append(found["opcode"].split()[0])
            code = f"{code[:position]};{code[position:]}"
    return code, opcodes


def is_opcode(word: str) -> bool:
    try:
        form_of(word)
    except Unreadable:
        return False
    return True


def parse_program(code: str, statement: Statement) -> Program:
    """`code` is the numbered template without its comments."""
    _refuse_pasted_operands(code, statement)
    return parse_statements(code)


def _refuse_pasted_operands(code: str, statement: Statement) -> None:
    """An integer may be pasted into a word, as in `.x%1`; anything else changes the text beyond knowing."""
    if any(operand.letter == "C" for operand in statement.operands):
        raise Unreadable('part of its text comes from a "C" operand')
    for pasted in _SPLICED.finditer(code):
        number = int(pasted[1] or pasted[2])
        is_pasted_register = number < len(statement.operands) and statement.operands[number].letter != "n"
        if is_pasted_register and not re.search(r"\.[a-z]+\d+$", code[: pasted.start()]):
            raise Unreadable(f"%{number} is pasted into a word")
