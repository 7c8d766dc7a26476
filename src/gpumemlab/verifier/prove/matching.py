"""Runs both sides until the guesses about how their loops correspond have settled."""

from gpumemlab.verifier.prove.axes import pair_axes
from gpumemlab.verifier.prove.groups import regroup, set_unused_aside
from gpumemlab.verifier.prove.lockstep import Lockstep
from gpumemlab.verifier.prove.plan import LoopRun, Plan
from gpumemlab.verifier.prove.points import COUNTED_LOOPS
from gpumemlab.verifier.semantics.catalogue import PARALLEL_LOOPS
from gpumemlab.verifier.semantics.events import EventKind
from gpumemlab.verifier.semantics.flow import flow_of
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.smt.clock import Clock

MOST_ROUNDS = 8


def in_lockstep(before: Program, after: Program, clock: Clock) -> tuple[Lockstep, Lockstep]:
    ours, theirs = Plan("before"), Plan("after")
    _expect_lowering(before, after, ours)

    def run() -> tuple[Lockstep, Lockstep]:
        first = Lockstep.of(before, clock, plan=ours)
        theirs.nests = {nest.start: nest for nest in first.nests}
        return first, Lockstep.of(after, clock, plan=theirs)

    runs = run()
    if _reads(runs[0]) > _reads(runs[1]) and runs[0].rereads:
        ours.rereads = frozenset(runs[1].rereads)
        runs = run()
    if _kinds(runs[0]) != _kinds(runs[1]):
        return runs
    if pair_axes(*runs):
        runs = run()
    for side in runs:
        set_unused_aside(side)
    for number in range(MOST_ROUNDS):
        pairs = list(zip(runs[0].conditions.loops, runs[1].conditions.loops, strict=False))
        changes = [regroup(pair, (ours, theirs), clock, anew=not number) for pair in pairs]
        if not any(changes + [_agree(*pair) for pair in pairs]):
            break
        runs = run()
    return runs


def _agree(before: LoopRun, after: LoopRun) -> bool:
    """On what the plans of two loops must share. Returns whether they changed."""
    earlier = before.plan.never_wraps, before.plan.fenced, after.plan.fenced
    before.plan.never_wraps = bool(before.may_wrap) and after.may_wrap is None
    before.plan.fenced = after.plan.fenced = before.plan.fenced or after.plan.fenced
    return earlier != (before.plan.never_wraps, before.plan.fenced, after.plan.fenced)


def _expect_lowering(before: Program, after: Program, plan: Plan) -> None:
    def launches(program: Program) -> int:
        return sum(op.name in ("gpu.launch", "gpu.launch_func") for op in program.ops)

    def has_cycles(program: Program) -> bool:
        return any(len(region) > 1 and flow_of(region).loops for op in program.ops for region in op.regions)

    plan.serial, plan.launched = after.names.isdisjoint(PARALLEL_LOOPS), launches(after) > launches(before)
    plan.keeps_short = after.names.isdisjoint(COUNTED_LOOPS) and has_cycles(after) and not has_cycles(before)


def _reads(run: Lockstep) -> int:
    return _kinds(run).count(EventKind.READ)


def _kinds(run: Lockstep) -> list[EventKind]:
    return [event.signature.kind for event in run.events]
