"""Inline PTX (PR 154358): how named operands become the numbered slots of an LLVM asm call."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from gpumemlab.errors import InputError
from gpumemlab.models.checks import checked, expect, sequence

LETTERS = {"i1": "b", "i16": "h", "i32": "r", "i64": "l", "f32": "f", "f64": "d", "ptr": "l", "ptr<3>": "r"}
IMMEDIATE = "imm"  # an integer constant, pasted into the text
PLACEHOLDER = re.compile(r"\{\$(rw|w|r)(\d+)\}")


def constraint_letter(type_: str) -> str:
    if type_ == IMMEDIATE:
        return "n"
    if not isinstance(type_, str) or type_ not in LETTERS:
        raise InputError(
            f"no PTX register holds the type {type_!r}; choose from {', '.join([*LETTERS, IMMEDIATE])}"
        )
    return LETTERS[type_]


@dataclass(frozen=True)
class InlinePtx:
    """An `nvvm.inline_ptx` op: its text, and the types of its read-write, written and read operands."""

    text: str
    rw: tuple[str, ...] = ()
    w: tuple[str, ...] = ()
    r: tuple[str, ...] = ()
    predicate: bool = False

    def __post_init__(self) -> None:
        expect(self.text, str, "the text")
        for role in ("rw", "w", "r"):
            if isinstance(getattr(self, role), str):
                raise InputError(f"{role} takes a sequence of types, such as ('i32',)")
            object.__setattr__(self, role, sequence(getattr(self, role), role))
        for type_ in self.types.values():
            constraint_letter(type_)
        if IMMEDIATE in (*self.rw, *self.w):
            raise InputError(f"a constant cannot be written: {IMMEDIATE} is for read operands only")
        for match in PLACEHOLDER.finditer(self.text):
            if _name(match) not in self.types:
                raise InputError(f"the text uses {match[0]}, but there is no such operand")

    def names(self, role: str) -> list[str]:
        return [f"{role}{number}" for number in range(len(getattr(self, role)))]

    @property
    def types(self) -> dict[str, str]:
        """Each operand's type, in slot order: outputs first, the predicate last."""
        names = self.names("rw") + self.names("w") + self.names("r")
        return dict(zip(names, self.rw + self.w + self.r, strict=True)) | (
            {"p": "i1"} if self.predicate else {}
        )


@dataclass(frozen=True)
class InlineAsm:
    """An `llvm.inline_asm` op. Arguments go, in order, to the constraints that are not outputs."""

    text: str
    constraints: tuple[str, ...]
    arguments: tuple[str, ...]
    result_type: str | None
    results: tuple[str | None, ...]  # the operand that takes each output; None where it is dropped

    def slots(self) -> dict[int, str]:
        """The operand whose value each slot holds on entry. A digit sends its argument to that slot."""
        inputs = [(slot, text) for slot, text in enumerate(self.constraints) if not text.startswith("=")]
        bound = zip(inputs, self.arguments, strict=True)
        return dict(sorted((int(text) if text.isdigit() else slot, name) for (slot, text), name in bound))

    def registers(self, values: Mapping[str, int]) -> dict[int, int]:
        return {slot: values[name] for slot, name in self.slots().items()}

    def __str__(self) -> str:
        call = f'asm "{self.text}", "{",".join(self.constraints)}" ({", ".join(self.arguments)})'
        return f"{call} -> {self.result_type}" if self.result_type else call


def constraints_for(read_write: Sequence[str], written: Sequence[str], read: Sequence[str]) -> list[str]:
    """From the operands' types: the outputs, then the inputs, then one tie for each read-write operand."""
    outputs = ["=" + constraint_letter(type_) for type_ in [*read_write, *written]]
    inputs = [constraint_letter(type_) for type_ in read]
    ties = [str(slot) for slot in range(len(read_write))]
    return outputs + inputs + ties


@checked(op=InlinePtx)
def lower(op: InlinePtx) -> InlineAsm:
    """LLVM has no "+": each read-write operand becomes an output, and an input tied to it at the very end."""
    slot = {name: number for number, name in enumerate(op.types)}
    outputs = op.names("rw") + op.names("w")
    inputs = [name for name in op.types if name not in outputs]
    constraints = tuple(constraints_for(op.rw, op.w, [op.types[name] for name in inputs]))
    guard = f"@${slot['p']} " if op.predicate else ""
    text = guard + PLACEHOLDER.sub(lambda match: f"${slot[_name(match)]}", op.text)
    return InlineAsm(text, constraints, (*inputs, *op.names("rw")), packed(op.rw + op.w), tuple(outputs))


def packed(types: tuple[str, ...]) -> str | None:
    """A call has one result, so several outputs travel in a struct."""
    return f"struct<({', '.join(types)})>" if len(types) > 1 else next(iter(types), None)


@checked(op=InlinePtx)
def lower_like_mlir22(op: InlinePtx) -> InlineAsm:
    """What MLIR 22 emits, faults included."""
    right = lower(op)
    # Fault: read-write values are passed first, though their tied constraints come last.
    arguments = tuple(name for name in op.types if name not in op.names("w"))
    # Fault: only the operands that the text mentions are counted.
    mentioned = {_name(match) for match in PLACEHOLDER.finditer(op.text)}
    counted = [name for name in op.types if name in mentioned]
    text = PLACEHOLDER.sub(lambda match: f"${counted.index(_name(match))}", op.text)
    # Fault: the guard's slot is counted among the arguments, which leaves out the results.
    guard = f"@${len(arguments) - 1} " if op.predicate else ""
    # Fault: a lone read-write's new value is never handed to its users.
    results = (None,) if len(op.rw) == 1 and not op.w else right.results
    # Fault: every % is taken for a placeholder, even the one in %tid.x.
    return replace(right, text=guard + text.replace("%", "$"), arguments=arguments, results=results)


def _name(placeholder: re.Match[str]) -> str:
    return f"{placeholder[1]}{int(placeholder[2])}"
