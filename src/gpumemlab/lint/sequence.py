"""Faults in what a statement expects of the compiler: to be kept, kept in order, and kept apart."""

import re
from collections.abc import Iterator

from gpumemlab.ir.ptx_isa import form_of
from gpumemlab.lint.body import Body
from gpumemlab.lint.context import adjoins_barrier, is_emitted_once
from gpumemlab.lint.flow import Step
from gpumemlab.lint.report import Fault

_TAKES_CARRY = ("addc", "subc", "madc")
_POLLS = {"acquire", "relaxed", "volatile", "mmio", "cv"}


def sequence_faults(bodies: list[Body]) -> Iterator[list[Fault]]:
    """For each statement of a file, in order: carries, scopes and names may pass from one to another."""
    carries = [[step for step in body.flow.steps if _has_carry(step)] for body in bodies]
    takes = [bool(steps) and steps[0].name in _TAKES_CARRY for steps in carries]
    is_ever_taken = any(takes)
    declared = [_outer_names(body) for body in bodies]
    borrowed = {name for body, own in zip(bodies, declared, strict=True) for name in _names(body) - set(own)}
    depth = 0
    for at, body in enumerate(bodies):
        faults = [*_unordered(body)]
        if carries[at] and not body.statement.is_volatile:
            # A lone instruction is a wrapper, whose carry may be taken anywhere.
            is_taken = any(takes[at + 1 : at + 2]) or (is_ever_taken and len(body.flow.steps) == 1)
            faults += _loose_carry(carries[at], is_taken)
        # Braces would hide the names from another statement that uses them.
        if declared[at] and not depth and borrowed.isdisjoint(declared[at]):
            faults += _unscoped(body, declared[at])
        depth = max(0, depth + body.code.count("{") - body.code.count("}"))
        yield faults


def _suffixes(step: Step) -> frozenset[str]:
    return form_of(step.instruction.opcode).suffixes


def _has_carry(step: Step) -> bool:
    return step.name in _TAKES_CARRY or "cc" in _suffixes(step)


def _loose_carry(steps: list[Step], is_taken: bool) -> Iterator[Fault]:
    if steps[0].name in _TAKES_CARRY:
        problem = f"`{steps[0].instruction.opcode}` takes its carry from another statement"
    elif is_taken and "cc" in _suffixes(steps[-1]):
        problem = f"`{steps[-1].instruction.opcode}` leaves a carry for another statement"
    else:
        return
    advice = "make every statement of the chain `asm volatile`"
    yield Fault("split-carry", "warning", f"{problem}, but the compiler may move or drop either: {advice}")


def _orders_memory(step: Step) -> bool:
    if step.name == "fence":
        # The other fences order no ordinary load or store.
        return _suffixes(step).isdisjoint({"proxy", "mbarrier_init"})
    if "relaxed" in _suffixes(step):
        return False
    is_named = not _suffixes(step).isdisjoint({"acquire", "release", "acq_rel"})
    # These acquire or release unless they are told not to. A producer's expect_tx guards no ordinary access.
    is_arrival = "arrive" in _suffixes(step) and "expect_tx" not in _suffixes(step)
    is_implied = is_arrival or not _suffixes(step).isdisjoint({"try_wait", "test_wait"})
    return is_named or step.name == "membar" or (step.name == "mbarrier" and is_implied)


def _must_run(step: Step) -> bool:
    is_poll = step.name == "ld" and not _suffixes(step).isdisjoint(_POLLS)
    is_barrier = step.name == "mbarrier" and "pending_count" not in _suffixes(step)
    return is_poll or is_barrier or step.name == "atom" or _orders_memory(step)


def _unordered(body: Body) -> Iterator[Fault]:
    statement = body.statement
    if statement.clobbers_memory:
        return
    ordering = [step.instruction.opcode for step in body.flow.steps if _orders_memory(step)]
    needed = [step.instruction.opcode for step in body.flow.steps if _must_run(step)]
    if needed and not statement.is_volatile:
        advice = "write `asm volatile`" + ' and add a "memory" clobber' * bool(ordering)
        problem = f"the compiler may drop `{needed[0]}`, or run it once for a whole loop"
        advice = "pass is_pure=False" if statement.is_triton else advice
        yield Fault("not-volatile", "warning", f"{problem}: {advice}")
    elif ordering and not _is_shielded(body):
        problem = f"`{ordering[0]}` orders memory, but the compiler may move loads and stores across it"
        yield Fault("no-memory-clobber", "warning", f'{problem}: add a "memory" clobber')


def _is_shielded(body: Body) -> bool:
    """An acquire needs a compiler barrier after it, a release one before it, and a full fence both."""
    for step in filter(_orders_memory, body.flow.steps):
        only_releases = not _suffixes(step).isdisjoint({"release", "arrive"})
        only_acquires = not _suffixes(step).isdisjoint({"acquire", "try_wait", "test_wait"})
        if not only_releases and not adjoins_barrier(body.statement.keyword, "next"):
            return False
        if not only_acquires and not adjoins_barrier(body.statement.keyword, "prev"):
            return False
    return True


def _outer_names(body: Body) -> list[str]:
    """The labels and variables that it declares outside its own braces. `%=` makes a name unique."""
    return [name for name in body.program.outer_names if "_unique" not in name]


def _names(body: Body) -> set[str]:
    """What it uses and does not declare in braces, spelled also as `r<` for a register of `r<3>`."""
    guards = [step.instruction.guard for step in body.flow.steps]
    names = {name for step in body.flow.steps for name in (*step.written, *step.read)}
    names.update(name for guard in guards if guard for name in guard.names)
    return names | {family for name in names if (family := re.sub(r"\d+$", "<", name)) not in ("%<", "<")}


def _unscoped(body: Body, names: list[str]) -> Iterator[Fault]:
    if body.flow.steps and not is_emitted_once(body.statement.keyword):
        problem = f"`{names[0].rstrip('<')}` is declared outside braces, so a second copy of it clashes"
        yield Fault("unscoped-name", "warning", f"{problem}: put the whole template between {{ and }}")
