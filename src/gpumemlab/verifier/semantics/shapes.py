"""Chooses sizes for a function's arguments that cross the tile sizes, widths and block sizes of a program."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import cycle
from operator import mul

from gpumemlab.ir import Op
from gpumemlab.ir.types import MemRefType
from gpumemlab.verifier.semantics.parameters import Parameter, parameters
from gpumemlab.verifier.semantics.program import Program

Shape = dict[Hashable, int]
"""A value for each dynamic size, stride and offset, and each integer argument, by the name of its symbol."""

LARGEST_LANDMARK = 1024
_NUMBER = re.compile(r"(?<![\w.])\d+(?![\w.])")
_VECTOR = re.compile(r"vector<((?:\d+x)+)")
_TELLS_A_SIZE = re.compile(r"value|step|map|condition|static\w+|\w+Maps?|steps|.*known_\w+|nvvm\.\w+ntid")


def landmarks(programs: Iterable[Program]) -> list[int]:
    """The numbers at which a program may change what it does, in rising order."""
    found: set[int] = set()
    for program in programs:
        named = program.symbols.reachable([program.entry.name])
        for entry in program.symbols.entries.values():
            if entry.name in named and entry.has_body:
                found.update(number for op in entry.op.walk() for number in _sizes_in(op))
                found.update(_threads_launched(entry.op))
    return sorted(number for number in found if 1 < number <= LARGEST_LANDMARK)


def _sizes_in(op: Op) -> Iterator[int]:
    for type_ in op.result_types + op.operand_types:
        yield from (int(size) for sizes in _VECTOR.findall(type_) for size in sizes.split("x")[:-1])
    for key, text in op.attributes.items():
        if _TELLS_A_SIZE.fullmatch(key) and not text.startswith("dense"):
            yield from map(int, _NUMBER.findall(text))


def _threads_launched(function: Op) -> Iterator[int]:
    """Along each axis whose grid and block are constants."""
    constants = {op.results[0]: op for op in function.walk() if op.name.endswith(".constant") and op.results}
    for launch in (op for op in function.walk() if op.name in ("gpu.launch", "gpu.launch_func")):
        sizes = [constants.get(launch.operands[group][0]) for group in launch.segments[1:7]]
        counts = [next(_sizes_in(size), 0) if size else 0 for size in sizes]
        yield from map(mul, counts[:3], counts[3:])


def shape_of(program: Program, sizes: Sequence[int], integers: Sequence[int], gap: int = 1) -> Shape:
    """Dynamic sizes and integers take these values in turn. Strides leave a `gap` between rows."""
    free, shape = parameters(program), Shape()
    supplies = {"size": cycle(sizes), "integer": cycle(integers), "offset": cycle([3 * gap])}
    for each in free:
        if supply := supplies.get(each.role):
            shape[each.symbol.data] = next(supply)
    return with_strides(free, shape, gap)


def with_strides(free: Sequence[Parameter], shape: Shape, gap: int = 1) -> Shape:
    """The shape with each dynamic stride large enough that no two elements overlap."""
    shape = dict(shape)
    for each in free:
        if each.role == "address" and isinstance(type_ := each.type, MemRefType) and not type_.row_major:
            name = each.symbol.data.removesuffix(".base")
            sizes = [shape.get(f"{name}.size{axis}", size or 0) for axis, size in enumerate(type_.sizes)]
            reach = 1 + sum(abs(step or 0) * size for step, size in zip(type_.strides, sizes, strict=True))
            for axis in reversed(range(len(sizes))):
                if type_.strides[axis] is None:
                    shape[f"{name}.stride{axis}"] = reach + gap
                    reach = (reach + gap) * max(sizes[axis], 1)
    return shape
