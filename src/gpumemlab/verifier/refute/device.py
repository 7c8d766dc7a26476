"""A device function that no launch starts: one thread of it is run, or else a small launch is made up."""

from __future__ import annotations

from collections.abc import Sequence

from gpumemlab.verifier.prove.lockstep import Lockstep
from gpumemlab.verifier.prove.vacuity import kindly
from gpumemlab.verifier.refute.concrete import Concrete
from gpumemlab.verifier.semantics.grid import known_extents
from gpumemlab.verifier.semantics.lone_kernels import Extents, likely_extents
from gpumemlab.verifier.semantics.parameters import parameters
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.unknowns import Coordinate
from gpumemlab.verifier.smt.clock import Clock
from gpumemlab.verifier.smt.solver import Model, solve
from gpumemlab.verifier.smt.terms import all_of, const, substitute, symbol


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


def made_up_launch(sides: Sequence[Program]) -> Extents:
    """Only for a kernel. What inline PTX writes is chosen for one thread, so then only one is run."""
    ops = (op for side in sides for op, _ in side.ops_run_by(side.function))
    has_ptx = any(op.name in ("nvvm.inline_ptx", "llvm.inline_asm") for op in ops)
    return likely_extents(sides) if sides[0].entry.is_kernel and not has_ptx else ()
