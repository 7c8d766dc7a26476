"""Whether a constraint letter's register fits the place where an instruction uses it."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from gpumemlab.ir.ptx import Argument, Instruction
from gpumemlab.ir.ptx_isa import Form, form_of
from gpumemlab.lint.report import Severity

BITS = {"h": 16, "r": 32, "f": 32, "l": 64, "d": 64, "q": 128}
_INTEGER_LETTER = {16: "h", 32: "r", 64: "l", 128: "q"}
_FLOAT_LETTER = {"f32": "f", "f64": "d"}
_FIRST_POLICY = {"atom": 3, "cp": 1}


class Misfit(NamedTuple):
    name: str
    rule: str
    severity: Severity
    needs: str
    # None where no constraint has the width needed.
    letter: str | None


def misfits(instruction: Instruction, letters: Mapping[str, str]) -> Iterator[Misfit]:
    """`letters` holds the letter of each operand that is a register, by its name in the PTX."""
    form = form_of(instruction.opcode)
    # A cache policy is the last argument of whatever instruction takes one.
    policy = len(instruction.arguments) - 1 if "L2::cache_hint" in form.suffixes else None
    for position, argument in enumerate(instruction.arguments):
        if argument.shape == "address":
            yield from _coordinate_misfits(form, argument, letters)
        elif type_name := _type_at(form, position, argument, is_policy=position == policy):
            names = argument.names[:1] if argument.shape == "pair" else argument.names
            takes_wider = form.takes_wider and position != policy
            for name in names:
                if name in letters and (problem := _problem(letters[name], type_name, takes_wider)):
                    yield Misfit(name, *problem)


def _type_at(form: Form, position: int, argument: Argument, is_policy: bool) -> str | None:
    if is_policy and argument.shape == "register" and position >= _FIRST_POLICY.get(form.name, 2):
        return "b64"
    if argument.shape == "other" or position >= len(form.types):
        return None
    if form.name == "wgmma" and position == 1:
        return "b32" if argument.shape == "vector" else "b64"
    type_name = form.types[position]
    is_packing = form.name == "mov" and argument.shape == "vector" and not form.suffixes & {"v2", "v4"}
    if type_name and is_packing:
        return f"b{_bits(type_name) // (argument.text.count(',') + 1)}"
    return type_name


def _bits(type_name: str) -> int:
    element, _, lanes = type_name.partition("x")
    if element == "e2m1":
        bits = 4
    elif re.fullmatch(r"u?e\dm\d|s2f6", element):
        bits = 8
    else:
        bits = int(re.sub(r"\D", "", element) or 1)
    return bits * int(lanes or 1)


@lru_cache(maxsize=1024)
def _problem(letter: str, type_name: str, takes_wider: bool) -> tuple[str, Severity, str, str | None] | None:
    bits = _bits(type_name)
    right = _FLOAT_LETTER.get(type_name) or _INTEGER_LETTER.get(bits)
    is_float = letter in "fd"
    if takes_wider:
        fits = BITS[letter] == bits if is_float and type_name[0] == "f" else BITS[letter] >= bits
        right = right or "h"
    else:
        fits = BITS[letter] == bits
    if not fits:
        return "width-mismatch", "error", "a predicate" if type_name == "pred" else f"{bits} bits", right
    if is_float and letter != right and re.fullmatch(r"[su]\d+|f16x2", type_name):
        # ptxas refuses this if the register is declared .f32, but some compilers declare it .b32.
        return "type-mismatch", "warning", f"a .{type_name}", right
    return None


def _coordinate_misfits(form: Form, argument: Argument, letters: Mapping[str, str]) -> Iterator[Misfit]:
    if "tensor" in form.suffixes and "{" in argument.text:
        # The tensor map is followed by its coordinates.
        for name in argument.names[1:]:
            if name in letters and (problem := _problem(letters[name], "s32", False)):
                yield Misfit(name, *problem)
