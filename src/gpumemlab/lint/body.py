"""A statement with its PTX parsed, which is what the rules look at."""

import re
from dataclasses import dataclass

from gpumemlab.ir.ptx import Program, Unreadable, without_comments
from gpumemlab.lint.flow import Flow
from gpumemlab.lint.predicates import integer
from gpumemlab.lint.ptx import numbered, parse_program, with_semicolons
from gpumemlab.lint.statement import Operand, Statement


@dataclass(frozen=True)
class Body:
    statement: Statement
    code: str
    program: Program
    flow: Flow
    operands: dict[str, Operand]
    # The outputs to which an input such as "0"(x) gives a value.
    tied: frozenset[str]
    # The opcodes after which a semicolon had to be put.
    unterminated: list[str]


def read_body(statement: Statement) -> Body:
    # A name that is left here is reported as an operand that does not exist.
    code = re.sub(r"%\[(\w+)\]", r"\1", without_comments(numbered(statement)))
    modified = re.search(r"(?<!%)%[a-z]\d+\b", statement.template) if statement.is_extended else None
    if modified and modified[0] in code and not re.search(rf"\.reg[^;]*{modified[0][:2]}", code):
        raise Unreadable(f"{modified[0]} may be an operand with a modifier")
    operands = {f"%{number}": operand for number, operand in enumerate(statement.operands)}
    tied = {name: f"%{operand.letter}" for name, operand in operands.items() if operand.letter.isdigit()}
    if tied:
        code = re.sub(r"%\d+", lambda name: tied.get(name[0], name[0]), code)
        operands = {name: operand for name, operand in operands.items() if name not in tied}
    inputs = {name: operand for name, operand in operands.items() if not operand.is_output}
    constants = {
        name: n for name, operand in inputs.items() if (n := integer(operand.expression)) is not None
    }
    fixed = frozenset(name for name in inputs if inputs[name].letter == "n" and name not in constants)
    code, unterminated = with_semicolons(code)
    program = parse_program(code, statement)
    flow = Flow(program, constants, fixed)
    return Body(statement, code, program, flow, operands, frozenset(tied.values()), unterminated)
