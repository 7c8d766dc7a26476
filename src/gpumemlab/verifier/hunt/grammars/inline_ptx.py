"""Programs for `convert-nvvm-to-llvm`: one `nvvm.inline_ptx` with any mix of operands, and real PTX."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from gpumemlab.verifier.hunt.grammars import ptx_text
from gpumemlab.verifier.hunt.grammars.draws import Dice
from gpumemlab.verifier.hunt.specimen import Specimen, one_changed, one_dropped, plainer, rarest

TYPES = tuple(ptx_text.WIDTHS)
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
        return ptx_text.instructions(self)

    @cached_property
    def text(self) -> str:
        return ptx_text.module(self)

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
