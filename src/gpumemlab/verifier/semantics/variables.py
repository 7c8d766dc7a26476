"""A module's globals, whichever dialect declares them."""

import re
from dataclasses import dataclass
from functools import lru_cache
from math import prod

from gpumemlab.ir.text import inside, split
from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.models.targets import LlvmTarget
from gpumemlab.models.types import ArrayType, PointerType, Type
from gpumemlab.verifier.semantics.blocks import SHARED_SPACE, space_number
from gpumemlab.verifier.semantics.symbol_table import Entry, SymbolTable
from gpumemlab.verifier.semantics.values import layout_of

UNINITIALISED, ELSEWHERE = "undefined", "defined elsewhere"
_KNOWN = frozenset(
    """sym_name sym_visibility type initial_value constant alignment global_type value addr_space linkage
    dso_local unnamed_addr visibility_""".split()  # noqa: SIM905
)
_ONE_DEFINITION = ("<external>", "<internal>", "<private>")


@dataclass(frozen=True)
class Variable:
    element: Type
    count: int
    alignment: int
    space: str
    width: int  # of its address
    constant: bool
    private: bool
    initial: str | None  # UNINITIALISED, ELSEWHERE or a literal; None if ops compute it

    @property
    def is_per_block(self) -> bool:
        """Shared memory of a fixed size, of which each block of threads has its own."""
        return self.space == SHARED_SPACE and self.initial == UNINITIALISED and self.count > 0

    @property
    def is_dynamic_shared(self) -> bool:
        """All such globals are names for the memory whose size the launch gives."""
        return self.space == SHARED_SPACE and self.count == 0


@lru_cache(maxsize=256)
def variable(entry: Entry, target: LlvmTarget) -> Variable | None:
    """None for anything but a global that has a model."""
    op, stated = entry.op, entry.op.attributes
    type_ = read_type(stated.get("type", stated.get("global_type", "")))
    if not stated.keys() <= _KNOWN or not stated.get("linkage", "<external>").endswith(_ONE_DEFINITION):
        return None
    if op.name == "memref.global" and isinstance(type_, MemRefType) and type_.row_major:
        element, count, space = type_.element, prod(size or 0 for size in type_.sizes), type_.space
        initial: str | None = stated.get("initial_value", ELSEWHERE)
    elif op.name == "llvm.mlir.global" and type_ and not isinstance(type_, MemRefType):
        element, count, space = type_, 1, stated.get("addr_space", "0")
        initial = stated.get("value", "unit" if entry.is_private else ELSEWHERE)
        if made_by := [inner.name for inner in op.children]:
            initial = "unit" if made_by == ["llvm.mlir.undef", "llvm.return"] else None
    else:
        return None
    while isinstance(element, ArrayType):
        count *= element.count
        element = element.element
    if not re.fullmatch(r"\d*", space := space_number(space)):
        return None
    alignment = op.integer("alignment") or layout_of(element, target).alignment
    width = target.bits(PointerType(int(space or 0)))
    return Variable(
        element, count, alignment, space, width, "constant" in stated, entry.is_private, _literal(initial)
    )


def _literal(initial: str | None) -> str | None:
    """A scalar is spelled as the array that holds only it."""
    if initial in (None, ELSEWHERE, "unit"):
        return UNINITIALISED if initial == "unit" else initial
    value = split(initial or "", " ")[0]
    return inside(value) if value.startswith("dense<") else f"{value} " if value[0] == '"' else value


def shared_variables(symbols: SymbolTable, kernel: Entry, target: LlvmTarget) -> list[tuple[Entry, Variable]]:
    """Those that each block of the kernel has for itself. Any made from attributions keep their order."""
    used, attribution = symbols.reachable(kernel.references), re.escape(f"__wg_{kernel.name}_") + r"\d+"
    found = [
        (entry, described)
        for entry in symbols.variables.get(kernel.modules[-1], ())
        if (entry.name in used or re.fullmatch(attribution, entry.name))
        and (described := variable(entry, target))
        and described.is_per_block
    ]
    return sorted(
        found, key=lambda pair: (not re.fullmatch(attribution, pair[0].name), len(pair[0].name), pair[0].name)
    )
