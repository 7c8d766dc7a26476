"""The faults that the lint reports, how sure it is of each, and the correction."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gpumemlab.ir.ptx import Unreadable, without_comments
from gpumemlab.lint.body import Body
from gpumemlab.lint.context import holds_value, may_share_register
from gpumemlab.lint.flow import Flow
from gpumemlab.lint.ptx import is_opcode, numbered, references
from gpumemlab.lint.report import Fault, Severity
from gpumemlab.lint.statement import Operand, Statement
from gpumemlab.lint.widths import BITS, misfits


class _OperandFault(NamedTuple):
    """Operands that differ only in `name` and `operand` are reported together."""

    name: str
    operand: Operand
    rule: str
    severity: Severity
    problem: str
    # `{}` stands for the operand, spelled with `constraint`, and `@` for its number.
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


def missing_semicolons(body: Body, following: list[str]) -> Iterator[Fault]:
    """`following` is what the next asm of the file may say, which could complete this one."""
    for text in following:
        first = re.match(r"\s*(?:\Z|\}|\{(?!\s*%)|@|\.reg|\w+:(?!:)|([a-z][\w.:]*))", without_comments(text))
        if not first or (first[1] and not is_opcode(first[1])):
            raise Unreadable("its last instruction may continue in the next statement")
    for opcode in body.unterminated:
        yield Fault(
            "missing-semicolon", "error", f"`{opcode}` has no semicolon, so ptxas fails: end it with one"
        )


def operand_faults(body: Body) -> list[Fault]:
    flow, statement = body.flow, body.statement
    faults = [*_written_inputs(body), *_misfits(flow, body.operands), *_early_clobbers(body)]
    used = set(re.findall(r"%\d+", body.code))
    for name, operand in body.operands.items():
        # In Triton `pack` dictates the inputs, and a call that is made for its effect still needs a result.
        is_filler = statement.is_triton and (statement.is_volatile or not operand.is_output)
        if operand.letter == "m" or (is_filler and name not in used):
            continue
        if "=" in operand.constraint and name not in body.tied:
            faults += _unwritten_output(flow, name, operand, statement)
        elif flow.steps and name not in used:
            # An empty template only steers the compiler, so its operands are meant to be unused.
            advice = "use it, or remove {} and renumber"
            faults.append(
                _OperandFault(
                    name, operand, "unused-operand", "warning", "is unused", advice, operand.constraint
                )
            )
    return _grouped(faults)


def _written_inputs(body: Body) -> Iterator[_OperandFault]:
    for step in body.flow.steps:
        for name in step.written:
            if (operand := body.operands.get(name)) and not operand.is_output:
                problem = f"is an input, but `{step.instruction.opcode}` writes it"
                # As an output it would change the caller's variable, which may be a loop's counter.
                bits = BITS.get(operand.letter, 32)
                advice = f"work on a copy, made inside braces by `.reg .b{bits} copy; mov.b{bits} copy, @;`"
                advice += ", and give any result that later code needs an output of its own"
                yield _OperandFault(name, operand, "input-written", "error", problem, advice, "")


def _early_clobbers(body: Body) -> Iterator[_OperandFault]:
    if len(body.flow.steps) < 2 and not body.program.labels:
        return
    for name, output in body.operands.items():
        if not output.is_output or "&" in output.constraint or name in body.tied:
            continue
        for other, step in body.flow.read_after(name).items():
            source = body.operands.get(other)
            if source and not source.is_output and may_share_register(body.statement.keyword, output, source):
                problem = f"is written before `{step.instruction.opcode}` reads {other}, "
                problem += "and the two may be given one register"
                constraint = output.constraint.replace(output.letter, "&" + output.letter)
                yield _OperandFault(name, output, "early-clobber", "warning", problem, "use {}", constraint)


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


def _unwritten_output(
    flow: Flow, name: str, operand: Operand, statement: Statement
) -> Iterator[_OperandFault]:
    def fault(rule: str, is_certain: bool, problem: str, advice: str = "use {}") -> _OperandFault:
        severity: Severity = "error" if is_certain else "warning"
        if statement.is_triton:
            # LLVM has no "+".
            advice = "give it a value first, or use an input in its place"
        return _OperandFault(
            name, operand, rule, severity, problem, advice, operand.constraint.replace("=", "+")
        )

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
        is_lost = (
            unwritten.end
            and not flow.reports_guard(name)
            and holds_value(statement.keyword, operand.expression)
        )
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
    advice = first.advice.replace("@", first.name).format(first.operand.spelled(first.constraint))
    message = f"{first.name} {first.problem}: {advice}"
    names = [fault.name for fault in others]
    if len(names) > 3 and int(names[-1][1:]) - int(names[0][1:]) == len(names) - 1:
        return f"{message}; likewise {names[0]} to {names[-1]}"
    return f"{message}; likewise {', '.join(names)}" if names else message
