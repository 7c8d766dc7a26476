"""A device function that no launch starts: one thread of it is run, or else a small launch is made up."""

from __future__ import annotations

import re
from collections.abc import Sequence
from math import prod

from gpumemlab.verifier.prove.lockstep import Lockstep
from gpumemlab.verifier.prove.vacuity import kindly
from gpumemlab.verifier.refute.concrete import Concrete
from gpumemlab.verifier.semantics.grid import known_extents
from gpumemlab.verifier.semantics.parameters import parameters
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.scheduler import WARP
from gpumemlab.verifier.semantics.shapes import landmarks
from gpumemlab.verifier.semantics.unknowns import Coordinate
from gpumemlab.verifier.smt.clock import Clock
from gpumemlab.verifier.smt.solver import Model, solve
from gpumemlab.verifier.smt.terms import all_of, const, substitute, symbol

SMALL_GRID, SMALL_BLOCK, LARGEST_BLOCK = (2, 3, 2), (4, 3, 2), 1024
_INLINE_PTX = ("nvvm.inline_ptx", "llvm.inline_asm")  # what it writes is chosen for one thread


def has_company(run: Concrete) -> bool:
    """Whether this is one thread of a device function, and others run beside it."""
    read = {name: value for name, value in run.read_inputs.items() if isinstance(name, Coordinate)}
    others = any(value != name.is_extent for name, value in read.items())
    return others or bool(run.read_inputs and known_extents(run.program.function))


def undefined_companion(run: Concrete, clock: Clock) -> Model | None:
    """The ids of a thread beside this one that may be undefined."""
    if not has_company(run):
        return None
    world, numbers = Lockstep.of(run.program, clock), run.given.numbers
    values = {each.symbol: each.symbol.like(numbers[each.symbol.data]) for each in parameters(run.program)}
    values |= {
        symbol(name): const(n)
        for name, n in run.read_inputs.items()
        if isinstance(name, Coordinate) and name.is_extent
    }
    undefined = all_of(world.conditions.facts) & ~world.conditions.definedness()
    return solve(substitute(kindly(undefined, world.hints.pins), values), clock, [*world.hints.extents])


def small_launches(programs: Sequence[Program]) -> list[tuple[int, ...]]:
    """Sizes for a grid and a block, which keep to what the kernel states. Anything else gets no launch."""
    kernel = programs[0]
    ops = [op for side in programs for op, _ in side.ops_run_by(side.function)]
    if not kernel.entry.is_kernel or any(op.name in _INLINE_PTX for op in ops):
        return [()]
    read = " ".join(f"{op.name} {op.attributes.get('dimension', '')}" for op in ops)
    used = [axis == "x" or bool(re.search(rf"id\.{axis} |<dim {axis}>", read)) for axis in "xyz"]
    # A kernel whose threads work together is often written for one size of block, which it then mentions.
    together = re.search("barrier|shfl|shuffle", " ".join(f"{op.name} {op.attributes}" for op in ops))
    marks = [
        n for n in landmarks(programs) if together and n.bit_count() == 1 and n ** sum(used) <= LARGEST_BLOCK
    ]
    edges = [*marks[-1:], *([WARP] if together and sum(used) == 1 else [])]
    blocks: list[Sequence[int]] = [*((edge,) * 3 for edge in edges), SMALL_BLOCK]
    stated = {name: (*sizes, 1, 1)[:3] for name, sizes in known_extents(kernel.function)}

    def along_used(sizes: Sequence[int]) -> tuple[int, ...]:
        return tuple(size if is_used else 1 for size, is_used in zip(sizes, used, strict=True))

    if most := kernel.function.integers("nvvm.maxntid"):
        blocks = [*(each for each in blocks if prod(along_used(each)) <= prod(most)), (*most, 1, 1)[:3]]
    grid = stated.get("grid_dim", along_used(SMALL_GRID))
    return [*dict.fromkeys(grid + stated.get("block_dim", along_used(block)) for block in blocks)]
