"""What a function is run on: numbers for its arguments, and what memory holds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from math import prod
from random import Random

from gpumemlab.ir import Op
from gpumemlab.ir.types import MemRefType
from gpumemlab.models.layout import lay_out
from gpumemlab.models.memref import MemRef
from gpumemlab.models.targets import TARGETS
from gpumemlab.models.types import FloatType, IntType, PointerType, Type
from gpumemlab.verifier.hunt.execution.sandbox import calls, runnable, threads
from gpumemlab.verifier.hunt.execution.sandbox.calls import TARGET, WINDOW

MOST_ELEMENTS = 1 << 14
_BLOCKS = [(1, 1, 1), (4, 1, 1), (4, 2, 2), (32, 1, 1), (32, 1, 1), (64, 1, 1), (16, 16, 1), (256, 1, 1)]
_GRIDS = [(1, 1, 1), (2, 1, 1), (2, 1, 1), (2, 2, 1), (1, 1, 2)]


@dataclass(frozen=True)
class Shape:
    """What is not left to chance."""

    # By position: an integer, a memref's sizes, or its whole layout.
    arguments: Mapping[int, int | Sequence[int] | MemRef] = field(default_factory=dict)
    grid: Sequence[int] = ()
    noisy: bool = False  # the other integers are only data, so all their bits are random


@dataclass(frozen=True, eq=False)
class Input:
    leaves: Sequence[int]  # the numbers that the lowered function takes
    pattern: int = 0  # what memory holds, and in which order threads run; with 0, memory has only `cells`
    cells: Mapping[int, int] = field(default_factory=dict)
    views: Sequence[tuple[int, MemRef]] = ()  # the memref arguments, each with its base
    grid: Sequence[int] = (0,) * 6  # its sizes and a block's, if the function is for a device
    fill: int = 0xA5  # what a byte reads as if it was never written

    def __str__(self) -> str:
        grid = f", grid and block {list(self.grid)}" * any(self.grid)
        return f"{[hex(leaf) for leaf in self.leaves]}, pattern {self.pattern}{grid}"

    @cached_property
    def elements(self) -> frozenset[int]:
        """The bytes that the memref arguments show to exist."""
        return frozenset(byte for view in self.views for byte in bytes_of(*view))

    def fitted(self, written_for: Op, function: Op) -> Input | None:
        """For a lowering of the function, which may take bare pointers. None if it takes something else."""
        (taken, given), (lowered, returned) = calls.signature(written_for), calls.signature(function)
        if _count(given) != _count(returned):
            return None
        if _count(taken) == _count(lowered):
            return self
        leaves, bare = iter(self.leaves), list[int]()
        for type_ in taken:
            fields = [next(leaves) for _ in range(_count([type_]))]
            bare += fields[1:2] if isinstance(type_, MemRefType) else fields
        return replace(self, leaves=bare) if len(bare) == _count(lowered) else None


def _count(types: Sequence[Type | MemRefType]) -> int:
    scalars = IntType | FloatType | PointerType
    return sum(
        1 if isinstance(each, scalars) else _count(calls.members(each)) for each in calls.flattened(types)
    )


def bytes_of(base: int, view: MemRef) -> Iterator[int]:
    if prod(view.sizes) <= MOST_ELEMENTS and min(view.sizes, default=1) > 0:
        for indices in product(*map(range, view.sizes)):
            start = base + view.element_bytes * (view.offset + sum(map(int.__mul__, indices, view.strides)))
            yield from range(start, start + view.element_bytes)


def element_bytes(type_: MemRefType) -> int:
    return max(1, lay_out(type_.element, TARGETS[TARGET]).size)


def draw(module: Op, name: str, dice: Random, shape: Shape, *, wild: bool, aliased: bool) -> Input:
    """Mostly small numbers, on which programs are defined. A wild input has extreme ones too."""
    function, leaves, views = runnable.functions(module)[name], list[int](), list[tuple[int, MemRef]]()
    bases: dict[object, list[int]] = {}
    on_device, usual = runnable.is_for_a_device(module, name), dice.choice([4, 8, 8, 9, 37, None, None])

    def address(type_: object) -> int:
        earlier = bases.setdefault(type_, [])
        alias = aliased and earlier and dice.random() < 0.3
        earlier.append(
            dice.choice(earlier) + dice.choice([0, 0, 16]) if alias else (len(leaves) + 1) * WINDOW
        )
        return earlier[-1]

    def layout(type_: MemRefType, given: Sequence[int] | None) -> MemRef:
        sizes = given or [(usual or dice.choice([4, 8, 9])) if size is None else size for size in type_.sizes]
        strides = calls.strides_for(type_, sizes, lambda: dice.choice([1, 2]))
        return MemRef(
            tuple(sizes), tuple(strides), dice.randrange(9) if type_.offset is None else type_.offset
        )

    def add(type_: Type | MemRefType, given: int | Sequence[int] | MemRef | None = None) -> None:
        match type_:
            case MemRefType() if not isinstance(given, int):
                base = address((type_.element, type_.space))
                view = given if isinstance(given, MemRef) else layout(type_, given)
                # As after an aligned allocation, the pointer to free it by lies a little before the base.
                leaves.extend([base - 64, base, view.offset, *view.sizes, *view.strides])
                views.append((base, replace(view, element_bytes=element_bytes(type_))))
            case PointerType():
                leaves.append(address(type_))
            case IntType(bits):
                extremes = [-1, -2, 2 ** (bits - 1), 2 ** (bits - 1) - 1, 31, 40, dice.getrandbits(bits)]
                plain = [0, 1, 1, 2, 3, *([usual] * 5 if on_device and usual else ())]
                number = dice.choice(extremes if wild and dice.random() < 0.7 else plain)
                number = dice.getrandbits(bits) if shape.noisy else number
                leaves.append((given if isinstance(given, int) else number) % 2**bits)
            case FloatType():  # with its second bit clear it is no NaN, whose bits may change in passing
                near_one = (2**6 - 1 << type_.bits - 8) | dice.getrandbits(4) << max(type_.bits - 12, 0)
                leaves.append(dice.getrandbits(type_.bits) & ~(1 << type_.bits - 2) if wild else near_one)
            case _ if not isinstance(type_, MemRefType):
                for member in calls.members(type_):
                    add(member)

    for number, type_ in enumerate(calls.signature(function)[0]):
        add(type_, shape.arguments.get(number))
    block = function.integers("nvvm.maxntid") or dice.choice(_BLOCKS)
    sizes = dict(enumerate((*dice.choice(_GRIDS), *block, 1, 1)[:6])) | threads.known_sizes(function)
    grid = shape.grid or [size * on_device for size in sizes.values()]
    return Input(leaves, dice.randrange(1, 97), views=views, grid=grid)
