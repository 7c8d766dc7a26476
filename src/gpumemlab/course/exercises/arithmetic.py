"""Does mlir-opt's job for a function of `arith` ops on `i32`: checks it, and puts it in generic form."""

import re

from gpumemlab.course.exercises.isolation import BadAnswer

MAY_OVERFLOW = "addi", "subi", "muli", "shli"
BINARY = *MAY_OVERFLOW, "divsi", "andi", "ori", "xori", "shrsi", "shrui", "minsi", "maxsi"
PREDICATES = "eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"  # in MLIR's numbering
_VALUE = r"%(?:[0-9]+|[A-Za-z_][A-Za-z0-9_]*)"


def generic_body(text: str, arguments: str, result: str) -> str:
    lines = [code for line in text.splitlines() if (code := line.partition("//")[0].strip())]
    head = f"func.func @f({arguments}) -> {result} {{"
    if len(lines) < 3 or "".join(lines[0].split()) != "".join(head.split()) or lines[-1] != "}":
        raise BadAnswer(f"Keep `{head}` as the first line, and `}}` as the last.")
    types = dict.fromkeys(re.findall(_VALUE, arguments), "i32")
    ops = [_generic_op(line, types) for line in lines[1:-2]]
    last = re.fullmatch(rf"(?:func\.)?return +({_VALUE}) *: *{result}", lines[-2])
    if not last or types.get(last[1]) != result:
        raise BadAnswer(f"The function must end by returning an `{result}` that it has defined.")
    return "\n".join([*ops, f'"func.return"({last[1]}) : ({result}) -> ()'])


def _generic_op(line: str, types: dict[str, str]) -> str:
    """Adds the line's result to `types`."""
    parts = re.fullmatch(rf"({_VALUE}) *= *arith\.([a-z]+) ([^:]*): *i32", line)
    if not (parts and (form := _form(parts[2], re.findall(r"[%-]?\w+|\S", parts[3])))):
        raise BadAnswer(f"`{line[:200]}` is not one of the ops on `i32` that this exercise reads.")
    operands, takes, gives, properties = form
    if undefined := [operand for operand in operands if operand not in types]:
        raise BadAnswer(f"`{undefined[0]}` is no value defined above `{line}`. A number needs a constant.")
    if [types[operand] for operand in operands] != takes:
        raise BadAnswer(f"`{line}` needs operands of the types `{', '.join(takes)}`.")
    if parts[1] in types:
        raise BadAnswer(f"`{parts[1]}` is defined twice. In MLIR each value needs a name of its own.")
    types[parts[1]] = gives
    call = f'{parts[1]} = "arith.{parts[2]}"({", ".join(operands)})'
    return f"{call} <{{{properties}}}> : ({', '.join(takes)}) -> {gives}"


def _form(name: str, words: list[str]) -> tuple[list[str], list[str], str, str] | None:
    """The op's operands, their types, its result's type and its properties."""
    match name, words:
        case "constant", [digits] if re.fullmatch(r"-?([0-9]{1,20}|0x[0-9a-fA-F]{1,16})", digits):
            if -(2**31) <= (number := int(digits, 16 if "x" in digits else 10)) < 2**32:
                return [], [], "i32", f"value = {(number + 2**31) % 2**32 - 2**31} : i32"
        case "cmpi", [predicate, ",", left, ",", right] if predicate in PREDICATES:
            return [left, right], ["i32"] * 2, "i1", f"predicate = {PREDICATES.index(predicate)} : i64"
        case "select", [condition, ",", left, ",", right]:
            return [condition, left, right], ["i1", "i32", "i32"], "i32", ""
        case _, [left, ",", right] if name in BINARY:
            return [left, right], ["i32"] * 2, "i32", ""
        case _, [left, ",", right, "overflow", "<", "nsw", ">"] if name in MAY_OVERFLOW:
            return [left, right], ["i32"] * 2, "i32", "overflowFlags = #arith.overflow<nsw>"
    return None
