"""What LLVM's own tools show of a generated program, before and after the passes."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from gpumemlab.ir import Op, parse_module
from gpumemlab.models.memref import MemRef
from gpumemlab.verifier.hunt.execution import ptx_registers
from gpumemlab.verifier.hunt.execution.sandbox import inputs, runnable
from gpumemlab.verifier.hunt.execution.sandbox.oracle import Oracle
from gpumemlab.verifier.hunt.execution.sandbox.runs import Run, difference
from gpumemlab.verifier.hunt.execution.toolchain import Toolchain
from gpumemlab.verifier.hunt.grammars.inline_ptx import PtxProgram
from gpumemlab.verifier.hunt.grammars.launches import LaunchProgram, LaunchText
from gpumemlab.verifier.hunt.grammars.text import Sampled
from gpumemlab.verifier.hunt.grammars.views import Shape
from gpumemlab.verifier.hunt.judge import Judge
from gpumemlab.verifier.hunt.specimen import Specimen

NOT_RUN = "the program cannot be lowered and run cleanly"
_PATTERNS = (1, 5, 9)  # varied bytes, and each order of threads
_FILLS = (0x25, 0x5A)


def observe(programs: Sequence[Specimen], judge: Judge) -> list[str | None]:
    """How each program, all of one kind, behaves differently after the passes. None where it does not."""
    pairs = [sides(program, judge) for program in programs]
    if ptx := [
        (each, pair[1]) for each, pair in zip(programs, pairs, strict=True) if isinstance(each, PtxProgram)
    ]:
        return ptx_registers.differences(ptx, Toolchain(judge.tool))
    trials = [
        _inputs(program, pair[0], no_alias=judge.no_alias) if all(map(runnable.can_run, pair)) else []
        for program, pair in zip(programs, pairs, strict=True)
    ]
    jobs = [
        (side, "f", replace(given, fill=fill))
        for pair, some in zip(pairs, trials, strict=True)
        for given in some
        for side in pair
        for fill in _FILLS
    ]
    results = Oracle(judge.tool).run(jobs)
    runs = (
        one and other and one.merged(other) for one, other in zip(results[::2], results[1::2], strict=True)
    )
    return [_first_difference([(next(runs), next(runs), given) for given in some]) for some in trials]


def sides(program: Specimen, judge: Judge) -> tuple[Op, Op]:
    return parse_module(judge.before(program)), parse_module(judge.compiled(program).after)


def sample(program: Specimen) -> inputs.Shape:
    """Arguments on which the program is defined."""
    values: dict[int, Shape | int] = {}
    if isinstance(program, Sampled):
        values = {position: each.value for position, each in enumerate(program.arguments)}
    elif isinstance(program, LaunchProgram):
        text = LaunchText(program)
        values = {
            0: program.shapes[0],
            **dict(enumerate(text.arguments.values(), 1 + text.stores + text.loads)),
        }
    return inputs.Shape(
        {n: each if isinstance(each, int) else _view(each) for n, each in values.items()}, noisy=True
    )


def _view(shape: Shape) -> MemRef:
    sizes = tuple(axis.size.value for axis in shape.axes.values())
    return MemRef(sizes, tuple(axis.stride.value for axis in shape.axes.values()), shape.start.value)


def _inputs(program: Specimen, module: Op, *, no_alias: bool) -> list[inputs.Input]:

    dice, shape = Random(0), sample(program)
    return [
        replace(inputs.draw(module, "f", dice, shape, wild=True, aliased=aliased), pattern=pattern)
        for aliased in ([False] if no_alias or not isinstance(program, Sampled) else [False, True])
        for pattern in _PATTERNS
    ]


def _first_difference(seen: Sequence[tuple[Run | None, Run | None, inputs.Input]]) -> str | None:
    found = [
        difference(before, after, given)
        for before, after, given in seen
        if before and after and before.is_clean
    ]
    return next(filter(None, found), None) if found else NOT_RUN
