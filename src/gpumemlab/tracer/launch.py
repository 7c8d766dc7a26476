"""Launches a kernel on raw parameter bytes and allocations, one wave of blocks after another."""

import re
from collections.abc import Sequence
from contextlib import suppress
from math import prod

import numpy as np

from gpumemlab.errors import InputError
from gpumemlab.ir.ptx_module import Module, Variable
from gpumemlab.tracer.blocks import Code
from gpumemlab.tracer.geometry import WARP, Array, Geometry, Triple, Wave
from gpumemlab.tracer.memory import Memory
from gpumemlab.tracer.numbers import TYPES
from gpumemlab.tracer.operands import function_address
from gpumemlab.tracer.ordering import Ordering
from gpumemlab.tracer.regions import Allocation, Region, Regions, plain_name
from gpumemlab.tracer.result import Faults, Trace
from gpumemlab.tracer.schedule import MOST_DEPTH, Scheduler, Trapped
from gpumemlab.tracer.source import Source
from gpumemlab.tracer.threads import Machine

WAVE_THREADS, WAVE_BYTES = 2**15, 2**28
MOST_WARPS = 2**21
# A card's limits, and last the tracer's own, in bytes.
MOST_BYTES = {"shared": 227 * 2**10, "local": 2**19, "const": 2**16, "param": 2**15, "global": 2**28}


class Kernel:
    def __init__(self, module: Module, name: str, source: Source | None = None) -> None:
        self.module, self.function = module, module.functions[name]
        self.code = Code(module, self.function, source or Source())
        named = {
            name
            for each in self.code.entries
            for step in each.instructions
            for part in step.arguments
            for name in part.names
        }
        self._variables = [variable for each in self.code.entries for variable in each.variables.values()]
        self._variables += [
            each for each in module.variables.values() if each.space != "shared" or each.name in named
        ]
        self.local_bytes = self._bytes_in("local")

    def launch(
        self,
        grid: Triple,
        block: Triple,
        parameters: Sequence[bytes],
        allocations: Sequence[Allocation],
        shared_mem: int = 0,
        blocks: Sequence[int] | None = None,
    ) -> Trace:
        """`blocks` picks some to run, by their numbers in the grid."""
        geometry = Geometry(grid, block, range(prod(grid)) if blocks is None else blocks)
        self._check(geometry, shared_mem)
        regions, faults = Regions(allocations, shared_mem), Faults(geometry)
        self._define_variables(regions, parameters)
        memory, printed = Memory(regions, Ordering(geometry), faults), list[str]()
        at_once = self._blocks_at_once(geometry, shared_mem)
        with np.errstate(all="ignore"), suppress(Trapped):
            for first in range(0, len(geometry.blocks), at_once):
                wave = Wave(geometry, first, min(at_once, len(geometry.blocks) - first))
                regions.begin(wave)
                memory.ordering.begin(wave)
                Scheduler(self.code, Machine(wave, memory), wave.slot < prod(block), printed).run()
        return Trace(
            plain_name(self.function.name),
            geometry,
            list(faults.found.values()),
            sorted(memory.accesses.values(), key=lambda access: access.ptx_line),
            self.local_bytes,
            "".join(printed),
            [region.extent for region in regions.sorted],
            {range(*np.lib.array_utils.byte_bounds(each.data)): each.touched for each in regions.arguments},
        )

    def _bytes_in(self, space: str) -> int:
        return sum(variable.size for variable in self._variables if variable.space == space)

    def _check(self, geometry: Geometry, shared_mem: int) -> None:
        grid, block, promises = geometry.grid, geometry.block, self.function.promises
        if min(block) < 1 or prod(block) > 1024 or block[2] > 64:
            raise InputError(
                f"a block has 1 to 1,024 threads, and at most 64 along z; {block} has {prod(block):,}"
            )
        if min(grid) < 1 or grid[0] >= 2**31 or max(grid[1:]) >= 2**16:
            raise InputError(
                f"a grid has 1 to 2^31 - 1 blocks along x, and 1 to 65,535 along y and z, not {grid}"
            )
        if (
            prod(block) > prod(promises.get("maxntid", block))
            or block != (*promises.get("reqntid", block), 1, 1)[:3]
        ):
            bound = promises.get("reqntid") or promises["maxntid"]
            raise InputError(
                f"the kernel was compiled for blocks of {prod(bound)} threads {bound}, not {block}"
            )
        if (warps := len(geometry.blocks) * geometry.slots // WARP) > MOST_WARPS:
            raise InputError(f"trace() runs at most {MOST_WARPS:,} warps, and this launch has {warps:,}")
        for space, most in MOST_BYTES.items():
            sizes = [each.size for each in self._variables if each.space == space]
            needed = (
                max(sizes, default=0) if space == "param" else sum(sizes) + shared_mem * (space == "shared")
            )
            if needed > most:
                raise InputError(
                    f"the kernel needs {needed:,} bytes of {space} memory, and the limit is {most:,}"
                )

    def _blocks_at_once(self, geometry: Geometry, shared_mem: int) -> int:
        frames = MOST_DEPTH if self.code.is_recursive else 1
        each_thread = frames * (self._bytes_in("reg") + 2 * self.local_bytes)
        each_block = geometry.slots * each_thread + 10 * (self._bytes_in("shared") + shared_mem)
        return max(min(WAVE_THREADS // geometry.slots, WAVE_BYTES // (each_block + 1)), 1)

    def _define_variables(self, regions: Regions, parameters: Sequence[bytes]) -> None:
        for parameter, value in zip(self.function.parameters, parameters, strict=True):
            regions.define(parameter, np.frombuffer(value, np.uint8))
        wide = [each for each in self._variables if each.space in ("global", "const")]
        defined = {each.name: regions.define(each, np.zeros(each.size, np.uint8)) for each in wide}
        for variable in wide:
            values = [self._initial(variable, text, defined) for text in variable.initial[: variable.count]]
            data = np.concatenate([np.zeros(0, np.uint8), *(each.view(np.uint8) for each in values)])
            defined[variable.name].data[: len(data)] = data

    def _initial(self, variable: Variable, text: str, defined: dict[str, Region]) -> Array:
        """A number, an address such as `generic(table)+8`, or one byte of that, as in `0xFF00(table)`."""
        type_ = TYPES.get(variable.type, TYPES["b64"])
        if (bits := type_.literal(text)) is not None:
            return bits
        parts = re.fullmatch(r"(?:(0[xX][fF]{2}0*)\()?(?:generic\()?([\w$]+)\)?(?:\+(\d+))?\)?", text)
        if parts is None or not (parts[2] in defined or parts[2] in self.module.functions):
            raise InputError(
                f"trace() cannot work out {text}, the first value of {plain_name(variable.name)}"
            )
        name = parts[2]
        address = defined[name].extent.start if name in defined else function_address(self.module, name)
        shift = 4 * (len(parts[1]) - 4) if parts[1] else 0
        return np.array([address + int(parts[3] or 0) >> shift]).astype(type_.storage)
