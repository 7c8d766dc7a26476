"""Makes up a launch for a kernel that is taken without its host, so that all its threads can be run."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from math import inf, prod

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics.dialects.functions import own_arguments
from gpumemlab.verifier.semantics.dialects.kernels import kernel_launch
from gpumemlab.verifier.semantics.grid import known_extents
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.scheduler import WARP
from gpumemlab.verifier.semantics.shapes import LARGEST_LANDMARK, landmarks
from gpumemlab.verifier.semantics.values import Value
from gpumemlab.verifier.semantics.world import Thread
from gpumemlab.verifier.smt.terms import const

Extents = tuple[int, ...]
"""Of the grid, then of a block."""

BLOCKS, MOST_THREADS = 2, 256
_USES_LANES = re.compile(r"gpu\.(lane_id|shuffle)|nvvm\.(read\.ptx\.sreg\.laneid|shfl\.sync)")
_READS = re.compile(r"(?:gpu|sreg)\.(\w+)\W(?:#gpu<dim )?([xyz])")
_SPELLINGS = {"grid_dim": ("grid_dim", "nctaid"), "block_dim": ("block_dim", "ntid", "global_id")}


def stated_extents(kernel: Program) -> Extents | None:
    stated = dict(known_extents(kernel.function))
    return _padded(stated["grid_dim"]) + _padded(stated["block_dim"]) if len(stated) == 2 else None


def likely_extents(sides: Sequence[Program]) -> Extents:
    """An axis whose id is read gets several threads: as many as a number in the kernel suggests."""
    read = _reads(sides)
    in_grid = {axis for name, axis in read if name in ("block_id", "ctaid", "global_id")}
    in_block = {axis for name, axis in read if name in ("thread_id", "tid", "global_id")}
    in_block |= {"x"} if _uses_lanes(sides) else set()
    least = WARP if len(in_block) < 2 else 8 if _uses_lanes(sides) else 4
    fitting = (
        mark for mark in landmarks(sides) if mark % least == 0 and mark ** len(in_block) <= MOST_THREADS
    )
    side, stated = max(fitting, default=least), dict(known_extents(sides[0].function))
    grid = stated.get("grid_dim") or [BLOCKS if axis in in_grid else 1 for axis in "xyz"]
    if most := _most_threads(sides[0]):
        side = max(
            size for size in range(1, min(most, LARGEST_LANDMARK) + 1) if size ** len(in_block) <= most
        )
    largest = sides[0].function.integers("nvvm.maxntid")
    is_telling = largest and all(_padded(largest)["xyz".index(axis)] > 1 for axis in in_block)
    made_up = largest if is_telling else [side if axis in in_block else 1 for axis in "xyz"]
    return _padded(grid) + _padded(stated.get("block_dim") or made_up)


def _most_threads(kernel: Program) -> int | None:
    """It bounds only the product of a block's sizes."""
    sizes = kernel.function.integers("nvvm.maxntid")
    return max(prod(sizes), 1) if sizes else None


def other_extents(sides: Sequence[Program], likely: Extents) -> Iterator[Extents]:
    """Each changes one extent that the kernel does not state: those along x, and any other that is read."""
    function, read = sides[0].function, _reads(sides)
    stated = dict(known_extents(function))
    for at, (name, axis) in enumerate(product(("grid_dim", "block_dim"), "xyz")):
        is_read = not read.isdisjoint((each, axis) for each in _SPELLINGS[name])
        sizes = [likely[at] + 1] if name == "grid_dim" else [2 * likely[at]]
        if name == "block_dim" and 2 * prod(likely[3:]) > (_most_threads(sides[0]) or inf):
            sizes = []
        if is_read and likely[at] > 1 and (likely[at] > WARP or not _uses_lanes(sides)):
            sizes.append(WARP if likely[at] > WARP else likely[at] // 2)
        if name not in stated and (is_read or axis == "x"):
            yield from ((*likely[:at], size, *likely[at + 1 :]) for size in sizes)


def _reads(sides: Sequence[Program]) -> set[tuple[str, str]]:
    """What is read, and along which axis."""
    found = (_READS.search(f"{op.name} {op.attributes.get('dimension')}") for op in _ops(sides))
    return {(each[1], each[2]) for each in found if each}


def _uses_lanes(sides: Sequence[Program]) -> bool:
    return any(_USES_LANES.fullmatch(op.name) for op in _ops(sides))


def _ops(sides: Sequence[Program]) -> list[Op]:
    return [op for side in sides for op, _ in side.ops_run_by(side.function)]


def _padded(sizes: Sequence[int]) -> Extents:
    return (*sizes, 1, 1)[:3]


def run_launched(host: Thread, arguments: Sequence[Value], extents: Extents) -> list[Value]:
    """The host's program is the kernel, and `arguments` are the inputs that both sides share."""
    kernel = host.program
    launch = kernel_launch(host, kernel, [*map(const, extents)], own_arguments(host, kernel, arguments))
    return host.world.launch(host, launch)


def extents_in_words(extents: Extents) -> str:
    grid, block = ("x".join(map(str, each)) for each in (extents[:3], extents[3:]))
    return f"{grid} blocks of {block} threads"
