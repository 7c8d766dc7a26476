"""Operations, blocks and regions. Types and attributes stay as MLIR spelled them until someone asks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise

from gpumemlab.ir.text import inside, unquote


@lru_cache(maxsize=4096)
def _integers(text: str) -> tuple[int, ...]:
    numbers = text[1:-1] if text.startswith("[") else inside(text).partition(":")[2]
    return tuple(int(number.partition(":")[0]) for number in numbers.split(",")) if numbers else ()


@dataclass(frozen=True, eq=False)
class Block:
    label: str
    arguments: tuple[str, ...]
    argument_types: tuple[str, ...]
    ops: tuple[Op, ...]
    argument_places: tuple[tuple[int, int] | None, ...] = ()  # line and column in the user's file


Region = tuple[Block, ...]


@dataclass(frozen=True, eq=False)
class Op:
    name: str
    results: tuple[str, ...]  # such as "%3#0"
    operands: tuple[str, ...]
    successors: tuple[str, ...]
    regions: tuple[Region, ...]
    attributes: Mapping[str, str]  # properties included
    operand_types: tuple[str, ...]
    result_types: tuple[str, ...]
    line: int | None  # in the user's file, when locations were printed
    properties: frozenset[str] = frozenset()  # which of the attributes are the op's own

    @property
    def children(self) -> Iterator[Op]:
        return (op for region in self.regions for block in region for op in block.ops)

    def walk(self, name: str | None = None) -> Iterator[Op]:
        """This op and all inside it, in order; with a name, only those so called."""
        pending = [self]
        while pending:
            op = pending.pop()
            if name is None or op.name == name:
                yield op
            if op.regions:
                pending += reversed(list(op.children))

    def string(self, key: str) -> str:
        return unquote(self.attributes.get(key, ""))

    def integer(self, key: str, default: int = 0) -> int:
        if key not in self.attributes:
            return default
        word = self.attributes[key].partition(" ")[0]
        return int(word == "true") if word in ("true", "false") else int(word, 0)

    def integers(self, key: str) -> tuple[int, ...]:
        """The numbers of an `array<i64: 1, 2>`, or of a `[1, 2]`."""
        return _integers(self.attributes.get(key, ""))

    @property
    def symbol(self) -> str | None:
        return self.string("sym_name") if "sym_name" in self.attributes else None

    @property
    def segments(self) -> tuple[slice, ...]:
        """Which operands belong to each of the op's variadic groups."""
        ends = accumulate(self.integers("operandSegmentSizes"), initial=0)
        return tuple(slice(start, stop) for start, stop in pairwise(ends))

    @cached_property
    def structure(self) -> tuple[object, ...]:
        """Equal for two ops exactly when they differ at most in locations and the names of values."""
        numbers: dict[str, int] = {}

        def numbered(names: tuple[str, ...]) -> tuple[int, ...]:
            return tuple(numbers.setdefault(name, len(numbers)) for name in names)

        def describe(op: Op) -> tuple[object, ...]:
            regions = tuple(
                tuple((numbered(b.arguments), b.argument_types, tuple(map(describe, b.ops))) for b in region)
                for region in op.regions
            )
            values = numbered(op.operands), numbered(op.results)
            return op.name, values, op.successors, tuple(op.attributes.items()), op.result_types, regions

        return describe(self)
