"""The threads that run one instruction together, and their registers."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from gpumemlab.tracer.geometry import WARP, Array, Wave, coordinates
from gpumemlab.tracer.memory import Memory

_LANE_MASKS = {"eq": np.equal, "lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal}
SPECIAL_REGISTERS = frozenset(
    [f"%{name}.{axis}" for name in ("tid", "ntid", "ctaid", "nctaid") for axis in "xyz"]
    + [f"%lanemask_{name}" for name in _LANE_MASKS]
    + ["%laneid", "%warpid", "%dynamic_smem_size"]
)


@dataclass
class Machine:
    """The state of one wave. A thread has at most one call at each depth, so registers are filed by depth."""

    wave: Wave
    memory: Memory
    frames: defaultdict[int, dict[str, Array]] = field(default_factory=lambda: defaultdict(dict))
    polled: bool = False  # an atomic or volatile read has changed nothing, so its loop may be waiting

    def special(self, name: str) -> Array:
        if name not in self.frames[-1]:
            self.frames[-1][name] = np.broadcast_to(self._special(name), self.wave.size).astype(np.uint32)
        return self.frames[-1][name]

    def _special(self, name: str) -> Any:
        wave, geometry = self.wave, self.wave.geometry
        family, _, axis = name.partition(".")
        match family:
            case "%tid":
                return coordinates(wave.slot, geometry.block)["xyz".index(axis)]
            case "%ctaid":
                return coordinates(wave.block_in_grid, geometry.grid)["xyz".index(axis)]
            case "%ntid" | "%nctaid":
                return (geometry.block if family == "%ntid" else geometry.grid)["xyz".index(axis)]
            case "%laneid":
                return wave.slot % WARP
            case "%warpid":
                return wave.slot // WARP
            case "%dynamic_smem_size":
                return self.memory.regions.dynamic_shared
        return _lane_masks(name.removeprefix("%lanemask_"))[wave.slot % WARP]


@cache
def _lane_masks(relation: str) -> Array:
    lanes = np.arange(WARP)
    masks: Array = (_LANE_MASKS[relation](lanes, lanes[:, None]) << lanes).sum(axis=1)
    return masks


class Threads:
    def __init__(self, machine: Machine, ids: Array, depth: int) -> None:
        """`ids` is ascending, and not empty."""
        self.machine, self.ids, self.depth = machine, ids, depth
        self.registers = machine.frames[depth]
        is_unbroken = ids[-1] - ids[0] + 1 == len(ids)
        self.pick: slice | Array = slice(int(ids[0]), int(ids[-1]) + 1) if is_unbroken else ids

    def register(self, name: str, dtype: np.dtype[Any]) -> Array:
        """For every thread of the wave."""
        try:
            return self.registers[name]
        except KeyError:
            return self.registers.setdefault(name, np.zeros(self.machine.wave.size, dtype))

    def each(self, values: Array) -> Array:
        """A constant has one row, until it must have one for each thread."""
        return values if len(values) == len(self.ids) else np.repeat(values, len(self.ids), axis=0)

    def where(self, flags: Array) -> Threads | None:
        chosen = np.count_nonzero(flags)
        if chosen == len(flags):
            return self
        return Threads(self.machine, self.ids[flags], self.depth) if chosen else None
