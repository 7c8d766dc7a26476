"""gpu.launch_func: a launch of a kernel that is a function of its own, before or after its lowering."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics.conventions import spread
from gpumemlab.verifier.semantics.dialects.functions import lowered_arguments, run_body
from gpumemlab.verifier.semantics.dialects.globals import allocate_shared
from gpumemlab.verifier.semantics.dialects.gpu import (
    attributed_buffers,
    attributions,
    enter_grid,
    launch_configuration,
)
from gpumemlab.verifier.semantics.grid import known_extents
from gpumemlab.verifier.semantics.interpreter import meaning
from gpumemlab.verifier.semantics.launches import ARGUMENTS, MERE_PROMISES, PROMISES_OF_USE, convention_of
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.promises import attributes_at
from gpumemlab.verifier.semantics.values import Value, leaves, scalar
from gpumemlab.verifier.semantics.world import Launch, Opaque, Steps, Thread
from gpumemlab.verifier.smt.terms import FALSE, ONE, Term, all_of, eq, less


@meaning("gpu.launch_func", any_type=True, any_attribute=True)
def launch_function(thread: Thread, op: Op, *operands: Any) -> list[Value]:
    if not (kernel := thread.program.kernels.get(op)):
        raise Opaque
    convention, passed = convention_of(op, kernel.entry), operands[op.segments[ARGUMENTS]]
    assert convention
    sizes, others, shared_size = launch_configuration(thread, op, operands)
    types = op.operand_types[op.segments[ARGUMENTS]]
    sources = [value for value, text in zip(passed, types, strict=True) for _ in spread(text, convention)]
    _keep_promises(thread, kernel, passed, sources)
    arguments = lowered_arguments(thread, kernel, passed, convention)
    launch = kernel_launch(thread, kernel, sizes, arguments, shared_size)
    return thread.world.launch(thread, replace(launch, operands=others))


def kernel_launch(
    thread: Thread,
    kernel: Program,
    sizes: Sequence[Term],
    arguments: Sequence[Value],
    shared_size: Term | None = None,
) -> Launch:
    """`arguments` are of the kernel's own types."""
    function, names = kernel.function, list[str]()
    _require_known_sizes(thread, function, sizes)
    shared, private = attributions(function, len(arguments))
    thread.world.next_launch()

    def workgroup(host: Thread) -> list[Value]:
        block = replace(host, program=kernel)
        buffers = attributed_buffers(block, function, shared, shared=True)
        named = allocate_shared(block, shared_size)
        names[:] = named
        return [*buffers, *map(scalar, named.values())]

    def start(one: Thread, ids: list[Term], block_memory: list[Value]) -> Steps:
        one.program, buffers = kernel, block_memory[: len(shared)]
        enter_grid(one, ids, sizes, names, block_memory[len(shared) :])
        buffers += attributed_buffers(one, function, private, shared=False)
        return run_body(one, arguments, buffers)

    return Launch(thread.op, [], sizes, workgroup, start)


def _require_known_sizes(thread: Thread, function: Op, sizes: Sequence[Term]) -> None:
    """A launch with no threads runs nothing that could rely on them."""
    empty, given = (
        ~all_of(less(size.like(0), size) for size in sizes),
        {"grid_dim": sizes[:3], "block_dim": sizes[3:]},
    )
    for name, promised in known_extents(function):
        kept = all_of(map(eq, given[name], (*promised, 1, 1)))
        thread.require(empty | kept, f"launches a kernel with another {name} than it states")
    if most := function.integers("nvvm.maxntid"):
        fits = (~less(size.like(prod(most)), size) for size in (*sizes[3:], prod(sizes[3:], start=ONE)))
        thread.require(empty | all_of(fits), "launches more threads than the kernel's nvvm.maxntid allows")


def _keep_promises(
    thread: Thread, kernel: Program, passed: Sequence[Value], sources: Sequence[Value]
) -> None:
    """`sources` has, for each of the kernel's arguments, the operand that it is made of."""
    for stated, source in zip(attributes_at(kernel.function), sources, strict=False):
        for key in sorted(stated.keys() & MERE_PROMISES):
            thread.world.vouch(thread, FALSE)
            subject = tuple(passed) if key in PROMISES_OF_USE else source  # any operand may steer an access
            about = [leaf.bits for leaf in leaves(subject) if not leaf.bits.locals]
            position = [each is source for each in sources].index(True)
            # Only a kernel of the same name has a verdict on which field promises it, and how that is used.
            what = thread.world.launches, kernel.symbols.keys[kernel.entry], position, key, stated[key]
            thread.require_as_before(what, about, f"launches a kernel whose argument promises {key}")
