"""Runs the instructions that compute predicates, forking wherever the outcome depends on data.

Two comparisons of the same values share one choice of their order, so `lt` and `ge` come out complementary.
"""

import re
from collections.abc import Iterator, Mapping
from operator import and_, or_, xor
from typing import NamedTuple

from gpumemlab.ir.ptx import Argument, Instruction
from gpumemlab.ir.ptx_isa import form_of

# What a choice is about: one name, or two names and the type in which they are compared.
Unknown = tuple[str, ...]


class Truth(NamedTuple):
    value: bool
    # The choices that the value rests on; none for a constant.
    basis: frozenset[Unknown] = frozenset()


# A predicate's Truth, or the order chosen for a pair: "<", "=", ">", or "?" if one is NaN.
Facts = dict[Unknown, Truth | str]

_LOGIC = {"and": and_, "or": or_, "xor": xor}
_ORDERED = {"eq": "=", "ne": "<>", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_HOLDS_FOR = (
    _ORDERED
    | {f"{test}u": f"{orders}?" for test, orders in _ORDERED.items()}
    | {"lo": "<", "ls": "<=", "hi": ">", "hs": ">=", "num": "<=>", "nan": "?"}
)


def integer(text: str) -> int | None:
    """The value of a literal as C++ and PTX both spell it, if it is small enough to mean one thing."""
    literal = re.fullmatch(r"(0[xX][0-9a-fA-F]{1,3}|[1-9]\d{0,3}|0)[uUlL]*", text.strip())
    return int(literal[1], 0) if literal else {"true": 1, "false": 0}.get(text.strip())


def truths(argument: Argument, facts: Facts, constants: Mapping[str, int]) -> Iterator[tuple[Truth, Facts]]:
    """Each value that `p` or `!p` can have, with the facts that then hold."""
    name = argument.names[0] if argument.names else argument.text
    negated = argument.text.startswith("!")
    constant = constants.get(name, integer(name))
    known = facts.get((name,)) if constant is None else Truth(constant != 0)
    if isinstance(known, Truth):
        yield Truth(known.value != negated, known.basis), facts
        return
    for value in (False, True):
        chosen = Truth(value, frozenset({(name,)}))
        yield Truth(value != negated, chosen.basis), facts | {(name,): chosen}


def execute(
    instruction: Instruction, written: list[str], facts: Facts, constants: Mapping[str, int]
) -> Iterator[Facts]:
    """Each set of facts that can hold after the instruction has run."""
    for results, before in _results(instruction, facts, constants):
        after = {about: fact for about, fact in before.items() if not any(name in about for name in written)}
        yield after | {(name,): truth for name, truth in zip(written, results, strict=False)}


def is_modelled(instruction: Instruction) -> bool:
    form = form_of(instruction.opcode)
    count = len(instruction.arguments)
    if form.name == "setp":
        is_scalar = not form.suffixes & {"f16x2", "bf16x2"}
        return is_scalar and count >= 3 and not form.suffixes.isdisjoint(_HOLDS_FOR)
    return "pred" in form.suffixes and count == {"mov": 2, "not": 2, "and": 3, "or": 3, "xor": 3}.get(
        form.name
    )


def _results(
    instruction: Instruction, facts: Facts, constants: Mapping[str, int]
) -> Iterator[tuple[list[Truth], Facts]]:
    form = form_of(instruction.opcode)
    sources = instruction.arguments[1:]
    if not is_modelled(instruction):
        yield [], facts
    elif form.name == "setp":
        logic = next((name for name in _LOGIC if name in form.suffixes), None)
        for truth, chosen in _comparisons(instruction, facts, constants):
            pair = [truth, Truth(not truth.value, truth.basis)]
            if logic and len(sources) > 2:
                for other, after in truths(sources[2], chosen, constants):
                    yield [_combine(logic, one, other) for one in pair], after
            else:
                yield pair, chosen
    else:
        for truth, chosen in truths(sources[0], facts, constants):
            if form.name in _LOGIC:
                for other, after in truths(sources[1], chosen, constants):
                    yield [_combine(form.name, truth, other)], after
            else:
                yield [Truth(truth.value != (form.name == "not"), truth.basis)], chosen


def _combine(logic: str, left: Truth, right: Truth) -> Truth:
    return Truth(_LOGIC[logic](left.value, right.value), left.basis | right.basis)


def _comparisons(
    instruction: Instruction, facts: Facts, constants: Mapping[str, int]
) -> Iterator[tuple[Truth, Facts]]:
    form = form_of(instruction.opcode)
    holds_for = next(orders for test, orders in _HOLDS_FOR.items() if test in form.suffixes)
    left, right = (a.names[0] if a.shape == "register" else a.text for a in instruction.arguments[1:3])
    if left > right:
        left, right, holds_for = right, left, holds_for.translate(str.maketrans("<>", "><"))
    type_name = (form.types[1] or "").replace("b", "u")
    first, second = (constants.get(name, integer(name)) for name in (left, right))
    if "f" in type_name:
        orders = "<=>?"
    elif first is not None and second is not None:
        orders = "<" if first < second else ">" if first > second else "="
    elif left == right:
        orders = "="
    elif type_name.startswith("u") and 0 in (first, second):
        orders = "<=" if first == 0 else "=>"
    else:
        orders = "<=>"
    about = (left, right, f".{type_name}")
    known = facts.get(about)
    basis = frozenset({about} if len(orders) > 1 else ())
    for order in known if isinstance(known, str) else orders:
        yield Truth(order in holds_for, basis), facts | {about: order}
