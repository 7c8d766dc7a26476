"""Follows poison and addresses through a function, since lowered code makes both and harms no one by it.

A descriptor starts as poison and is then filled in, and an aligned allocation rounds an address up. Any other
use of either puts the run in doubt.
"""

from collections.abc import Iterator, Sequence

from gpumemlab.ir import Op
from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.models.types import Type
from gpumemlab.verifier.hunt.execution.sandbox.calls import members

Place = tuple[int, ...]  # in an aggregate or a vector
_POISON = ("llvm.mlir.poison", "llvm.mlir.undef", "ub.poison")


def doubtful_uses(function: Op) -> set[Op]:
    flow = _Flow(function.regions[0][0].arguments if function.regions[0] else ())
    return {op for op in function.walk() if not flow.is_harmless(op)}


def _places(type_: Type | MemRefType | None) -> Iterator[Place]:
    parts = members(type_) if type_ and not isinstance(type_, MemRefType) else ()
    yield from ((n, *place) for n, part in enumerate(parts) for place in _places(part)) if parts else [()]


class _Flow:
    def __init__(self, arguments: Sequence[str]) -> None:
        self.arguments = arguments
        self.makers: dict[str, Op] = {}
        self.holes: dict[str, set[Place]] = {}
        self.addresses: set[str] = set()

    def is_harmless(self, op: Op) -> bool:
        for name in op.results:  # regions side by side use the same names
            self.makers[name], self.holes[name] = op, set()
            self.addresses.discard(name)
        return self._passes_holes_on(op) & self._passes_addresses_on(op)

    def _maker(self, name: str) -> str:
        return self.makers[name].name if name in self.makers else ""

    def _place(self, op: Op) -> Place | None:
        if not op.name.endswith("element"):
            place = op.integers("position") or op.integers("static_position")
            return place if min(place, default=0) >= 0 else None
        lane = op.operands[-1]
        return (self.makers[lane].integer("value"),) if self._maker(lane).endswith(".constant") else None

    def _passes_holes_on(self, op: Op) -> bool:
        given = [self.holes.get(name, set()) for name in op.operands]
        match op.name:
            case name if name in _POISON:
                made = set(_places(read_type(op.result_types[0])))
            case "llvm.insertvalue" | "llvm.insertelement" | "vector.insert" if at := self._place(op):
                whole, part = given[1::-1] if op.name == "vector.insert" else given[:2]
                made = {place for place in whole if place[: len(at)] != at} | {at + place for place in part}
            case "llvm.extractvalue" | "llvm.extractelement" | "vector.extract" if at := self._place(op):
                made = {place[len(at) :] for place in given[0] if place[: len(at)] == at}
            case "llvm.shufflevector" | "vector.shuffle" if op.operand_types[0].count("x") == 1:
                width = len(list(_places(read_type(op.operand_types[0]))))
                lanes = {-1, *(lane for (lane,) in given[0]), *(width + lane for (lane,) in given[1])}
                made = {(n,) for n, lane in enumerate(op.integers("mask")) if lane in lanes}
            case "builtin.unrealized_conversion_cast" if op.result_types[0].startswith(
                ("vector", "!llvm.array")
            ):
                made = given[0]
            case _:
                return not any(given) and -1 not in op.integers("static_position") + op.integers("mask")
        self.holes[op.results[0]] = made
        return True

    def _passes_addresses_on(self, op: Op) -> bool:
        computed = not self.addresses.isdisjoint(op.operands)
        match op.name:
            case "llvm.ptrtoint" if self._maker(op.operands[0]) == "llvm.getelementptr":  # the size of a type
                return self._maker(self.makers[op.operands[0]].operands[0]) == "llvm.mlir.zero"
            case "llvm.ptrtoint":
                self.addresses.add(op.results[0])
                maker = self.makers.get(op.operands[0])
                return maker is not None and maker.attributes.get("callee") == "@malloc"
            case "llvm.add" | "llvm.sub" | "llvm.urem" if computed:
                self.addresses.add(op.results[0])
                return True
            case "llvm.inttoptr":
                return computed or self._maker(op.operands[0]).endswith(".constant")
            case "memref.extract_aligned_pointer_as_index":
                return op.operands[0] in self.arguments
        return not computed
