"""The faults that the lint reports, how sure it is of each, and the correction."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gpumemlab.ir.ptx import Unreadable, without_comments
from gpumemlab.lint.context import holds_value
from gpumemlab.lint.flow import Flow
from gpumemlab.lint.predicates import integer
from gpumemlab.lint.ptx import numbered, parse_program, references
from gpumemlab.lint.report import Severity
from gpumemlab.lint.sites import Site
from gpumemlab.lint.statement import Operand, Statement
from gpumemlab.lint.widths import BITS, misfits


class Fault(NamedTuple):
    rule: str
    severity: Severity
    message: str


class _OperandFault(NamedTuple):
    """Operands that differ only in `name` and `operand` are reported together."""

    name: str
    operand: Operand
    rule: str
    severity: Severity
    problem: str
    # `{}` stands for the operand, spelled with `constraint`.
    advice: str
    constraint: str


def missing_operands(statement: Statement) -> list[Fault]:
    """The compiler substitutes operands inside PTX comments too, so those count."""
    text = numbered(statement)
    count = len(statement.operands)
    if not statement.is_extended:
        # Nothing is substituted here, and %0 is a legal name for a register of PTX's own.
        text = "" if re.search(r"\.reg[^;]*%\d", text) else without_comments(text)
    missing = [f"%{number}" for number in sorted(references(text)) if number >= count]
    missing += re.findall(r"%\[\w+\]", text)
    has = {0: "no operands", 1: "only %0"}.get(count, f"only %0 to %{count - 1}")
    return [
        Fault(
            "no-such-operand", "error", f"{name} does not exist: the statement has {has}; renumber or add it"
        )
        for name in dict.fromkeys(missing)
    ]


def operand_faults(statement: Statement, site: Site, numbering_is_sound: bool) -> list[Fault]:
    code = without_comments(numbered(statement))
    if not numbering_is_sound:
        code = re.sub(r"%\[(\w+)\]", r"\1", code)
    modified = re.search(r"(?<!%)%[a-z]\d+\b", statement.template) if statement.is_extended else None
    if modified and modified[0] in code and not re.search(rf"\.reg[^;]*{modified[0][:2]}", code):
        raise Unreadable(f"{modified[0]} may be an operand with a modifier")
    operands = {f"%{number}": operand for number, operand in enumerate(statement.operands)}
    # An input such as "0"(x) is the same register as that output, and gives it a value.
    tied = {name: f"%{operand.letter}" for name, operand in operands.items() if operand.letter.isdigit()}
    if tied:
        code = re.sub(r"%\d+", lambda name: tied.get(name[0], name[0]), code)
        operands = {name: operand for name, operand in operands.items() if name not in tied}
    inputs = {name: operand for name, operand in operands.items() if not operand.is_output}
    constants = {
        name: n for name, operand in inputs.items() if (n := integer(operand.expression)) is not None
    }
    fixed = frozenset(name for name in inputs if inputs[name].letter == "n" and name not in constants)
    flow = Flow(parse_program(code, statement), constants, fixed)

    faults = [*_written_inputs(flow, inputs), *_misfits(flow, operands)]
    used = set(re.findall(r"%\d+", code))
    for name, operand in operands.items():
        if "=" in operand.constraint and name not in tied.values() and operand.letter != "m":
            faults += _unwritten_output(flow, name, operand, site)
        elif flow.steps and name not in used and operand.letter != "m":
            # An empty template only steers the compiler, so its operands are meant to be unused.
            advice = "use it, or remove {} and renumber"
            faults.append(
                _OperandFault(
                    name, operand, "unused-operand", "warning", "is unused", advice, operand.constraint
                )
            )
    return _grouped(faults)


def _written_inputs(flow: Flow, inputs: dict[str, Operand]) -> Iterator[_OperandFault]:
    for step in flow.steps:
        for name in step.written:
            if operand := inputs.get(name):
                unwritten = flow.unwritten(name)
                mode = "+" if unwritten.reads or unwritten.end is not None else "="
                letter = operand.letter if operand.letter in BITS else "r"
                problem = f"is an input, but `{step.instruction.opcode}` writes it"
                advice = "list it among the outputs as {}, or work in a local .reg"
                yield _OperandFault(name, operand, "input-written", "error", problem, advice, mode + letter)


def _misfits(flow: Flow, operands: dict[str, Operand]) -> Iterator[_OperandFault]:
    letters = {name: operand.letter for name, operand in operands.items() if operand.letter in BITS}
    for step in flow.steps:
        for name, rule, severity, needs, letter in misfits(step.instruction, letters):
            operand = operands[name]
            kind = " float" if rule == "type-mismatch" else ""
            problem = (
                f'is "{operand.letter}", a {BITS[operand.letter]}-bit{kind} register, '
                f"but `{step.instruction.opcode}` needs {needs} there"
            )
            advice = (
                "use {} with a C++ type to match" if letter else "pass {} through a local .reg of that type"
            )
            constraint = operand.constraint.replace(operand.letter, letter or operand.letter)
            yield _OperandFault(name, operand, rule, severity, problem, advice, constraint)


def _unwritten_output(flow: Flow, name: str, operand: Operand, site: Site) -> Iterator[_OperandFault]:
    def fault(rule: str, is_certain: bool, problem: str, advice: str = "use {}") -> _OperandFault:
        severity: Severity = "error" if is_certain else "warning"
        return _OperandFault(name, operand, rule, severity, problem, advice, "+" + operand.letter)

    unwritten = flow.unwritten(name)
    is_written = any(name in step.written for step in flow.steps)
    if unwritten.reads:
        certain = [index for index, is_certain in unwritten.reads.items() if is_certain]
        opcode = flow.steps[min(certain or unwritten.reads)].instruction.opcode
        verb = "is" if certain else "may be"
        problem = f'{verb} read by `{opcode}` before it is written, and "=" passes no value in'
        if is_written:
            yield fault("read-before-write", bool(certain), problem)
        else:
            problem = f'is read by `{opcode}` but never written, and "=" passes no value in'
            advice = f'use {{}}, or list it among the inputs as "{operand.letter}"'
            yield fault("read-before-write", True, problem, advice)
    elif unwritten.end is not None and not is_written:
        # An empty template with an output is the idiom for "any value will do".
        problem = "is never written, so it comes out undefined"
        yield fault("never-written", bool(flow.steps), problem, "write it, or keep its value with {}")
    elif unwritten.end is not None:
        # Fine if the caller ignores the result when the guard is off, as a fresh variable or a flag suggests.
        is_lost = unwritten.end and not flow.reports_guard(name) and holds_value(site, operand.expression)
        outcome = "its earlier value is lost" if is_lost else "it may come out undefined"
        yield fault("conditional-write", is_lost, f"is written only under a guard or branch, so {outcome}")


def _grouped(faults: list[_OperandFault]) -> list[Fault]:
    """One fault for each operand and rule, and one message for the many registers of a vector."""
    firsts: dict[tuple[str, str, Severity], _OperandFault] = {}
    for fault in faults:
        firsts.setdefault((fault.name, fault.rule, fault.severity), fault)
    groups: dict[tuple[object, ...], list[_OperandFault]] = {}
    for fault in sorted(firsts.values(), key=lambda fault: int(fault.name[1:])):
        groups.setdefault(fault[2:], []).append(fault)
    return [Fault(group[0].rule, group[0].severity, _message(group)) for group in groups.values()]


def _message(group: list[_OperandFault]) -> str:
    first, *others = group
    message = f"{first.name} {first.problem}: {first.advice.format(first.operand.spelled(first.constraint))}"
    names = [fault.name for fault in others]
    if len(names) > 3 and int(names[-1][1:]) - int(names[0][1:]) == len(names) - 1:
        return f"{message}; likewise {names[0]} to {names[-1]}"
    return f"{message}; likewise {', '.join(names)}" if names else message
