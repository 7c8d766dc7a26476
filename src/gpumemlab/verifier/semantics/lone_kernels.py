"""Makes up a launch for a kernel that is taken without its host, so that all its threads can be run."""

import re
from collections.abc import Iterator, Sequence

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics.dialects.functions import own_arguments
from gpumemlab.verifier.semantics.dialects.kernels import kernel_launch
from gpumemlab.verifier.semantics.grid import known_extents
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.scheduler import WARP
from gpumemlab.verifier.semantics.shapes import landmarks
from gpumemlab.verifier.semantics.values import Value
from gpumemlab.verifier.semantics.world import Thread
from gpumemlab.verifier.smt.terms import const

Extents = tuple[int, ...]
"""Of the grid, then of a block."""

BLOCKS, MOST_THREADS = 2, 256
_READS_BLOCK_SIZE = re.compile(r"gpu\.(block_dim|global_id)|nvvm\.read\.ptx\.sreg\.ntid\..")
_USES_LANES = re.compile(r"gpu\.(lane_id|shuffle)|nvvm\.(read\.ptx\.sreg\.laneid|shfl\.sync)")
_READS_AN_ID = re.compile(r"(?:gpu|sreg)\.(thread_id|block_id|global_id|tid|ctaid)\W(?:#gpu<dim )?([xyz])")


def stated_extents(kernel: Program) -> Extents | None:
    stated = dict(known_extents(kernel.function))
    return _padded(stated["grid_dim"]) + _padded(stated["block_dim"]) if len(stated) == 2 else None


def likely_extents(sides: Sequence[Program]) -> Extents:
    """An axis whose id is read gets several threads: as many as a number in the kernel suggests."""
    ops = _ops(sides)
    read = [
        found for op in ops if (found := _READS_AN_ID.search(f"{op.name} {op.attributes.get('dimension')}"))
    ]
    in_grid = {found[2] for found in read if found[1] not in ("thread_id", "tid")}
    in_block = {found[2] for found in read if found[1] not in ("block_id", "ctaid")}
    in_block |= {"x" for op in ops if _USES_LANES.fullmatch(op.name)}
    least = WARP if len(in_block) < 2 else 4
    fitting = (
        mark for mark in landmarks(sides) if mark % least == 0 and mark ** len(in_block) <= MOST_THREADS
    )
    side, stated = max(fitting, default=least), dict(known_extents(sides[0].function))
    grid = stated.get("grid_dim") or [BLOCKS if axis in in_grid else 1 for axis in "xyz"]
    block = stated.get("block_dim") or sides[0].function.integers("nvvm.maxntid")
    return _padded(grid) + _padded(block or [side if axis in in_block else 1 for axis in "xyz"])


def other_extents(sides: Sequence[Program], likely: Extents) -> Iterator[Extents]:
    """One more block, blocks twice as wide, and narrower ones, as far as the kernel allows."""
    function, (blocks, *grid, width, height, depth) = sides[0].function, likely
    stated = dict(known_extents(function))
    if "grid_dim" not in stated:
        yield blocks + 1, *grid, width, height, depth
    if "block_dim" not in stated:
        if not function.integers("nvvm.maxntid"):
            yield blocks, *grid, 2 * width, height, depth
        if width > WARP and any(_READS_BLOCK_SIZE.fullmatch(op.name) for op in _ops(sides)):
            yield blocks, *grid, WARP, height, depth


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
