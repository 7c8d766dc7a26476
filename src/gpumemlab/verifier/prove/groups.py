"""Guesses which variables of two loops are equal. The goals check the guess."""

from contextlib import suppress

from gpumemlab.verifier.prove.lockstep import Lockstep
from gpumemlab.verifier.prove.plan import LoopRun, Plan, Variable
from gpumemlab.verifier.semantics.values import terms_of
from gpumemlab.verifier.smt.clock import Clock, OutOfTime
from gpumemlab.verifier.smt.limits import TooLarge
from gpumemlab.verifier.smt.solver import solve
from gpumemlab.verifier.smt.terms import eq, subterms

Members = tuple[list[Variable], list[Variable]]
"""BEFORE's, and AFTER's."""


def set_unused_aside(run: Lockstep) -> None:
    """A variable that nothing depends on needs no partner, and must not take another's."""
    unused = [(loop.plan, each) for loop in run.conditions.loops for each in loop.variables]
    pending = run.conditions.visible_terms(run.events) if unused else []
    while pending:
        symbols = {term for term in subterms(pending) if term.op == "symbol"}
        pending, earlier, unused = [], unused, []
        for plan, each in earlier:
            if symbols.isdisjoint(subterms(terms_of(each.current))):
                unused.append((plan, each))
            else:
                pending += terms_of((each.first, each.following))
    for plan, each in unused:
        plan.unused.add(each.key)


def regroup(loops: tuple[LoopRun, LoopRun], plans: tuple[Plan, Plan], clock: Clock, *, anew: bool) -> bool:
    """Variables start in the largest groups that their first values allow, and split as they differ."""
    candidates: dict[object, Members] = {}
    for side, run in enumerate(loops):
        for each in run.variables:
            if each.key not in run.plan.unused:
                candidates.setdefault(each.first.bits.width if anew else each.group, ([], []))[side].append(
                    each
                )
    changed = False
    for members in candidates.values():
        parts = _split(members, loops[0], clock, shared=not anew)
        for old, new in parts if anew or len(parts) > 1 else ():
            group, changed = plans[not old].new_group(), True
            for each in old or new:
                group.admit(each.current if anew else each.first)
            for run, variables in zip(loops, (old, new), strict=True):
                run.plan.groups |= {each.key: group for each in variables}
    return changed


def _split(members: Members, loop: LoopRun, clock: Clock, *, shared: bool) -> list[Members]:
    """Until the sides have `shared` symbols, only constants can tell variables apart."""
    parts: dict[object, Members] = {}
    for side, variables in enumerate(members):
        for each in variables:
            first = each.first
            marks = (
                (first.bits, first.undefined, each.following.bits)
                if shared
                else (first.bits.value, first.undefined.value)
            )
            parts.setdefault(marks, ([], []))[side].append(each)
    kept = [part for part in parts.values() if part[0]]
    for _, strays in (part for part in parts.values() if not part[0]):
        stray = strays[0]
        partners = [part for part in kept if part[0] and not _plainly_differ(part[0][0], stray, shared)]
        partners.sort(key=lambda part: (part[0][0].first.bits is not stray.first.bits, bool(part[1])))
        agreeing = (part for part in partners if _may_agree(part[0][0], stray, loop, clock))
        if not partners:
            kept.append(([], strays))
        else:
            (next(agreeing, partners[0]) if shared and partners[1:] else partners[0])[1].extend(strays)
    return kept


def _plainly_differ(old: Variable, new: Variable, shared: bool) -> bool:
    pairs = [(old.first, new.first), (old.following, new.following)][: 1 + shared]
    return any((ours.bits - theirs.bits).value for ours, theirs in pairs if ours.undefined.value == 0)


def _may_agree(old: Variable, new: Variable, loop: LoopRun, clock: Clock) -> bool:
    differ = loop.entered & ~eq(old.first.bits, new.first.bits)
    differ |= loop.again & ~eq(old.following.bits, new.following.bits)
    with suppress(OutOfTime, TooLarge):
        return solve(differ, clock.share(0.1)) is None
    return True
