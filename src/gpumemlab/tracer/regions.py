"""The memory that a kernel may touch: its arguments and its variables, each with an address of its own.

Regions lie far apart, so an overrun never lands in a neighbour. Shared, local, constant and parameter
variables have 32-bit addresses, and a generic pointer to one is that address plus WINDOW.
"""

from __future__ import annotations

import re
from bisect import insort
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from gpumemlab.errors import InputError
from gpumemlab.ir.ptx_module import Variable
from gpumemlab.models.numbers import round_up
from gpumemlab.tracer.geometry import Array, Wave
from gpumemlab.tracer.races import History
from gpumemlab.tracer.result import Extent

WINDOW = 2**51
ARGUMENTS, GLOBALS = 2**48, 2**50  # both above any address of the host's
FAR, NEAR = 2**40, 2**20  # between global regions, and between the others
Owner = Literal["launch", "block", "thread"]


class Allocation(NamedTuple):
    name: str
    address: int  # as the kernel sees it
    data: Array  # of bytes
    writable: bool = True


@dataclass(eq=False)
class Region:
    extent: Extent
    space: str
    owner: Owner  # each has its own copy
    data: Array
    writable: bool = True
    written: Array | None = None  # 255 for each byte that was, where memory starts undefined
    history: History | None = None  # where threads can race
    _views: dict[tuple[bool, int], Array] = field(default_factory=dict)

    @property
    def stride(self) -> int:
        return round_up(self.extent.size, 32)

    def words(self, size: int, of_written: bool = False) -> Array:
        """The word of this size that starts at each byte."""
        if (of_written, size) not in self._views:
            buffer = self.written if of_written else self.data
            count = max(len(self.data) - size + 1, 0)
            self._views[of_written, size] = np.ndarray(count, f"u{size}", buffer, strides=(1,))
        return self._views[of_written, size]

    def touched(self) -> Array:
        assert self.history
        return self.history.touched() - self.extent.start % 32

    def renew(self, wave: Wave) -> None:
        """Give each block or thread of a new wave its copy."""
        size = self.stride * (wave.blocks if self.owner == "block" else wave.size)
        self.data, self._views = np.zeros(size, np.uint8), {}
        self.written = None if self.space == "param" else np.zeros(size, np.uint8)
        self.history = History(size) if self.owner == "block" else None


class Regions:
    def __init__(self, allocations: Sequence[Allocation], dynamic_shared: int) -> None:
        self.dynamic_shared = dynamic_shared
        self.sorted: list[Region] = []
        self._variables: dict[Hashable, Region] = {}
        self.arguments = [self._add(*allocation, "global") for allocation in allocations]

    def begin(self, wave: Wave) -> None:
        self._wave = wave
        for region in self._variables.values():
            if region.owner != "launch":
                region.renew(wave)

    def define(self, variable: Variable, data: Array) -> Region:
        """A variable that the whole launch shares."""
        region = self._variables[variable] = self._place(variable, data, variable.space == "global")
        return region

    def of(self, variable: Variable, depth: int) -> Region:
        """Where a variable lies for a function that is `depth` calls deep."""
        key: Hashable = variable
        if variable.space == "shared":
            key = variable if variable.count else "dynamic"
        elif variable not in self._variables:
            # One call's arguments are dead before the next call's are written.
            is_argument = variable.space == "param" and "#" in variable.name
            key = depth, (variable.name.partition("#")[0], variable.size) if is_argument else variable
        if key not in self._variables:
            region = self._variables[key] = self._place(variable, np.zeros(0, np.uint8), True)
            region.owner = "block" if variable.space == "shared" else "thread"
            region.renew(self._wave)
        return self._variables[key]

    def _place(self, variable: Variable, data: Array, writable: bool) -> Region:
        number = len(self._variables) + 1
        if number >= 2**32 // NEAR:
            raise InputError(f"trace() takes at most {2**32 // NEAR - 1:,} variables in memory")
        slot = int(f"{number:012b}"[::-1], 2)  # The first few get the most room.
        address = GLOBALS + number * FAR if variable.space == "global" else WINDOW + slot * NEAR
        size = variable.size if variable.count else self.dynamic_shared
        return self._add(plain_name(variable.name), address, data, writable, variable.space, size)

    def _add(
        self, name: str, address: int, data: Array, writable: bool, space: str, size: int | None = None
    ) -> Region:
        extent = Extent(name, address, len(data) if size is None else size)
        region = Region(extent, space, "launch", data, writable)
        if space == "global":
            region.history = History(len(data) + 32)
        insort(self.sorted, region, key=lambda each: each.extent.start)
        self.starts = np.array([each.extent.start for each in self.sorted], np.uint64)
        return region


def plain_name(symbol: str) -> str:
    """The name that a C++ programmer gave, from the mangled one."""
    if symbol.startswith("__local_depot"):
        return "the local variables"
    symbol, names = symbol.partition("#")[0], []
    rest = re.sub(r"^_ZZ?L?N?", "", symbol) if symbol.startswith("_Z") else ""
    if symbol.startswith("_ZZ"):  # A variable inside a function: its name follows the function's.
        found = (re.match(r"E(\d+)(\w+)", symbol[at:]) for at in range(len(symbol)))
        tails = (each for each in found if each and re.fullmatch(r"(?:_+\d+_?)*", each[2][int(each[1]) :]))
        return next((each[2][: int(each[1])] for each in tails if len(each[2]) >= int(each[1])), symbol)
    while length := re.match(r"\d+", rest):
        names.append(rest[length.end() :][: int(length[0])])
        rest = rest[length.end() + int(length[0]) :] if symbol.startswith("_ZN") else ""
    return names[-1] if names else symbol
