"""Programs for `convert-nvvm-to-llvm`: one `nvvm.inline_ptx` with any mix of operands, and real PTX."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from gpumemlab.verifier.hunt.grammars.draws import Dice
from gpumemlab.verifier.hunt.specimen import Specimen, one_changed, one_dropped, plainer, rarest

# The width of the PTX register that holds each type.
WIDTHS = {"i32": 32, "i64": 64, "i16": 16, "f32": 32, "f64": 64, "i1": 1, "!llvm.ptr": 64}
OUT = "!llvm.ptr<1>"
_ELSEWHERE = "pmevent 1;"  # an instruction with no operand

TYPES = tuple(WIDTHS)
ROLES = {"r": "read-only operand", "w": "result", "rw": "read-write operand"}
ORIGINS = ("argument", "computed", "constant")
# What else the text reads: nothing, a number, or a special register.
EXTRAS = ("", "7", "%laneid", "%ctaid.y")


@dataclass(frozen=True)
class Operand:
    role: str
    type: str = "i32"
    origin: str = "argument"
    mentioned: bool = True  # whether the text names it; a result always is
    used_before: bool = False

    def simpler(self) -> Iterator[Operand]:
        yield from plainer(
            self, type=TYPES, origin=ORIGINS, mentioned=(True, False), used_before=(False, True)
        )
        if self.role != "r":
            yield replace(self, role="r")
        if self.role == "rw":
            yield Operand("w", self.type)


@dataclass(frozen=True)
class PtxProgram(Specimen):
    operands: tuple[Operand, ...]
    predicate: str | None = None  # its origin
    extra: str = ""
    numbered: bool = False  # whether the text says $1 instead of {$r0}

    def named(self, *roles: str) -> dict[str, Operand]:
        """The operands of these roles, by the names that the text gives them."""
        groups = ([operand for operand in self.operands if operand.role == role] for role in roles)
        return {f"{operand.role}{n}": operand for group in groups for n, operand in enumerate(group)}

    @property
    def inputs(self) -> dict[str, Operand]:
        guard = {"p": Operand("r", "i1", self.predicate)} if self.predicate else {}
        return self.named("rw", "r") | guard

    @property
    def is_defined(self) -> bool:
        """Only numbers have constants, and a guard covers one instruction."""
        if any(operand.origin != "argument" and operand.type == "!llvm.ptr" for operand in self.operands):
            return False
        return self.instructions.count(";") == 1 or (self.predicate is None and bool(self.instructions))

    @cached_property
    def instructions(self) -> str:
        return instructions(self)

    @cached_property
    def text(self) -> str:
        return module(self)

    @property
    def traits(self) -> frozenset[str]:
        def having(field: str, value: object) -> list[Operand]:
            return [operand for operand in self.operands if getattr(operand, field) == value]

        return rarest(
            {
                "a special register": self.extra.startswith("%"),
                "an operand that the text leaves out": having("mentioned", False),
                "a use before the op": having("used_before", True),
                "numbered placeholders": self.numbered,
                "a constant": having("origin", "constant") or self.predicate == "constant",
            },
            {f"a {ROLES[role]}": having("role", role) for role in ROLES} | {"a predicate": self.predicate},
        )

    def simpler(self) -> Iterator[PtxProgram]:
        if len(self.operands) > 2:
            yield from (replace(self, operands=(operand,)) for operand in self.operands)
        yield from (replace(self, operands=operands) for operands in one_dropped(self.operands))
        yield from plainer(self, predicate=(None, *ORIGINS), extra=EXTRAS, numbered=(False, True))
        yield from (
            replace(self, operands=changed) for changed in one_changed(self.operands, Operand.simpler)
        )


def draw_program(dice: Dice) -> PtxProgram:
    predicate = dice.mostly_first(ORIGINS) if dice.once_in(4) else None
    program = PtxProgram((), predicate, dice.mostly_first(EXTRAS, 5), numbered=dice.once_in(8))
    for _ in range(dice.pick((1, 2, 3, 3, 4, 5))):
        operand = Operand(dice.pick([*ROLES]), dice.mostly_first(TYPES))
        if operand.role != "w":
            origin = dice.mostly_first(ORIGINS, 4)
            operand = replace(
                operand, origin=origin, mentioned=not dice.once_in(8), used_before=dice.once_in(8)
            )
        longer = replace(program, operands=(*program.operands, operand))
        program = longer if longer.is_defined else program
    return program


def instructions(program: PtxProgram) -> str:
    """Each output is computed from the inputs in turn. Any left over is moved to a scratch register."""
    operands = program.named("rw", "w", "r")

    def placeholder(name: str) -> tuple[str, int]:
        spelled = f"${list(operands).index(name)}" if program.numbered else f"{{${name}}}"
        return spelled, WIDTHS[operands[name].type]

    inputs = [placeholder(name) for name, operand in program.named("r").items() if operand.mentioned]
    inputs += [(program.extra, 32)] * bool(program.extra)
    lines = []
    for name, operand in program.named("rw", "w").items():
        if operand.mentioned:
            target, width = placeholder(name)
            sources = [target] * (operand.role == "rw")
            while inputs and inputs[0][1] == width and len(sources) < 2 and inputs[0][0][0] != "%":
                sources.append(inputs.pop(0)[0])
            if not sources and inputs and inputs[0][1] == width:
                sources.append(inputs.pop(0)[0])
            lines.append(_compute(target, width, sources or ["1"]))
    if len(inputs) == 1 and inputs[0][1] == 32 and inputs[0][0][0] != "%":
        return " ".join([*lines, f"nanosleep.u32 {inputs[0][0]};"])
    for source, width in inputs:
        kind = "pred" if width == 1 else f"b{width}"
        lines.append(f"{{ .reg .{kind} t; mov.{kind} t, {source}; }}")
    return " ".join(lines) or _ELSEWHERE


def _compute(target: str, width: int, sources: list[str]) -> str:
    bits = "pred" if width == 1 else f"b{width}"
    if len(sources) == 2:
        return f"xor.{bits} {target}, {', '.join(sources)};"
    return f"{'not' if sources == [target] else 'mov'}.{bits} {target}, {sources[0]};"


def constant_value(program: PtxProgram, name: str) -> int:
    """Each constant differs from the others, so a mix-up shows."""
    return 1 if program.inputs[name].type == "i1" else 10 + list(program.inputs).index(name)


def stores(program: PtxProgram) -> tuple[list[str], list[str]]:
    """The values that are stored before the op, and after it."""
    return [name for name, operand in program.inputs.items() if operand.used_before], [
        *program.named("rw", "w")
    ]


def parameters(program: PtxProgram) -> dict[str, str]:
    """The function's parameters and their types."""
    given = {
        name if operand.origin == "argument" else f"{name}_in": operand.type
        for name, operand in program.inputs.items()
        if operand.origin != "constant"
    }
    early, late = stores(program)
    return given | dict.fromkeys([f"old_{name}" for name in early] + [f"new_{name}" for name in late], OUT)


def module(program: PtxProgram) -> str:
    operands = program.inputs | program.named("w")
    lines = []
    for name, operand in program.inputs.items():
        if operand.origin == "constant":
            value = f"{constant_value(program, name)}{'.0' * (operand.type[0] == 'f')}"
            lines.append(f"%{name} = llvm.mlir.constant({value} : {operand.type}) : {operand.type}")
        elif operand.origin == "computed":
            lines.append(f"%{name} = llvm.freeze %{name}_in : {operand.type}")
    early, late = stores(program)
    lines += [f"llvm.store %{name}, %old_{name} : {operands[name].type}, {OUT}" for name in early]
    lines.append(_op(program))
    lines += [f"llvm.store %{name}, %new_{name} : {operands[name].type}, {OUT}" for name in late]
    signature = ", ".join(f"%{name}: {type_}" for name, type_ in parameters(program).items())
    return "\n".join(
        [f"llvm.func @f({signature}) {{", *(f"  {line}" for line in lines), "  llvm.return", "}\n"]
    )


def _op(program: PtxProgram) -> str:
    def listed(role: str) -> tuple[str, str]:
        operands = program.named(role)
        return ", ".join(f"%{name}" for name in operands), ", ".join(o.type for o in operands.values())

    op = f'nvvm.inline_ptx "{program.instructions}"'
    for role, keyword in (("r", "ro"), ("rw", "rw")):
        if program.named(role):
            op += " {}({} : {})".format(keyword, *listed(role))
    if program.predicate:
        op += ", predicate = %p"
    return "{} = {op} -> {}".format(*listed("w"), op=op) if program.named("w") else op
