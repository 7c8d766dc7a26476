"""Guesses how the loops of the two sides correspond. Nothing here is trusted: the goals check each guess."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress

from gpumemlab.verifier.prove.lockstep import Lockstep
from gpumemlab.verifier.prove.plan import Axis, Digit, LoopRun, NestRun, Plan, Variable
from gpumemlab.verifier.prove.points import COUNTED_LOOPS
from gpumemlab.verifier.semantics.catalogue import PARALLEL_LOOPS
from gpumemlab.verifier.semantics.events import EventKind
from gpumemlab.verifier.semantics.flow import flow_of
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.values import leaves, terms_of
from gpumemlab.verifier.smt.clock import Clock, OutOfTime
from gpumemlab.verifier.smt.limits import TooLarge
from gpumemlab.verifier.smt.solver import solve
from gpumemlab.verifier.smt.terms import Term, const, eq, rewrite, subterms, symbol

MOST_ROUNDS = 8
TERMS_COMPARED = 48


def in_lockstep(before: Program, after: Program, clock: Clock) -> tuple[Lockstep, Lockstep]:
    """Runs of both sides, repeated until the guesses about them settle."""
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
    if _pair_axes(*runs):
        runs = run()
    for side in runs:
        _mark_unused(side)
    for number in range(MOST_ROUNDS):
        pairs = zip(runs[0].conditions.loops, runs[1].conditions.loops, strict=False)
        if not sum(_regroup(*pair, ours, theirs, clock, anew=not number) for pair in pairs):
            break
        runs = run()
    return runs


def _expect_lowering(before: Program, after: Program, plan: Plan) -> None:
    def launches(program: Program) -> int:
        return sum(op.name == "gpu.launch" for op in program.ops)

    def has_cycles(program: Program) -> bool:
        return any(len(region) > 1 and flow_of(region).loops for op in program.ops for region in op.regions)

    plan.serial, plan.launched = after.names.isdisjoint(PARALLEL_LOOPS), launches(after) > launches(before)
    plan.keeps_short = after.names.isdisjoint(COUNTED_LOOPS) and has_cycles(after) and not has_cycles(before)


def _reads(run: Lockstep) -> int:
    return _kinds(run).count(EventKind.READ)


def _kinds(run: Lockstep) -> list[EventKind]:
    return [event.signature.kind for event in run.events]


# The variables of sequential loops


def _mark_unused(run: Lockstep) -> None:
    """Such a variable needs no partner, and must not take another's."""
    loops = run.conditions.loops
    pending = [each.condition for each in run.conditions.requirements] if loops else []
    for event in run.events if loops else ():
        pending += (
            event.guard,
            *terms_of(tuple(event.values)),
            *(event.memory.arrays() if event.memory else ()),
        )
    unused = [(loop.plan, each) for loop in loops for each in loop.variables]
    while pending:
        seen = set(subterms(pending))
        used = [
            each
            for _, each in unused
            if each.current.bits in seen or not seen.isdisjoint(each.current.bits.args)
        ]
        unused = [pair for pair in unused if not any(pair[1] is each for each in used)]
        pending = [term for each in used for term in terms_of((each.first, each.following))]
    for plan, each in unused:
        plan.unused.add(each.key)


def _regroup(before: LoopRun, after: LoopRun, ours: Plan, theirs: Plan, clock: Clock, *, anew: bool) -> bool:
    """Variables start in the largest groups that their first values allow, and split as they differ."""
    changed = False
    if before.may_wrap and after.may_wrap is None and anew:
        before.plan.never_wraps = changed = True
    if before.plan.fenced != after.plan.fenced:
        before.plan.fenced = after.plan.fenced = changed = True
    candidates: dict[object, tuple[list[Variable], list[Variable]]] = {}
    for side, run in enumerate((before, after)):
        for each in (each for each in run.variables if each.key not in run.plan.unused):
            candidates.setdefault(each.first.bits.width if anew else each.group, ([], []))[side].append(each)
    for olds, news in candidates.values():
        parts = _split(olds, news, before, clock, by_steps=not anew)
        if anew or len(parts) > 1:
            changed = True
            for old, new in parts:
                group = (ours if old else theirs).new_group()
                for each in old or new:
                    group.admit(each.current if anew else each.first)
                before.plan.groups |= {each.key: group for each in old}
                after.plan.groups |= {each.key: group for each in new}
    return changed


def _split(
    olds: Sequence[Variable], news: Sequence[Variable], loop: LoopRun, clock: Clock, *, by_steps: bool
) -> list[tuple[list[Variable], list[Variable]]]:
    """Until the sides share symbols, only constants can tell variables apart."""

    def marks(each: Variable) -> tuple[Term | None, ...]:
        if by_steps:
            return each.first.bits, each.following.bits, each.first.undefined
        return (each.first.bits if each.first.bits.value is not None else None), each.first.undefined.like(
            each.first.undefined.value or 0
        )

    parts: dict[object, tuple[list[Variable], list[Variable]]] = {}
    for side, variables in enumerate((olds, news)):
        for each in variables:
            parts.setdefault(marks(each), ([], []))[side].append(each)
    kept = [part for part in parts.values() if part[0]]
    for _, strays in (part for part in parts.values() if not part[0]):
        partners = [part for part in kept if not _plainly_differ(part[0][0], strays[0], by_steps)]
        partners.sort(key=lambda part: (part[0][0].first.bits is not strays[0].first.bits, bool(part[1])))
        if len(partners) > 1 and by_steps:
            partners = [
                part for part in partners if _may_agree(part[0][0], strays[0], loop, clock)
            ] or partners
        if partners:
            partners[0][1].extend(strays)
        else:
            kept.append(([], strays))
    return kept


def _plainly_differ(old: Variable, new: Variable, by_steps: bool) -> bool:
    pairs = [(old.first, new.first), (old.following, new.following)][: 1 + by_steps]
    return any((ours.bits - theirs.bits).value for ours, theirs in pairs if ours.undefined.value == 0)


def _may_agree(old: Variable, new: Variable, loop: LoopRun, clock: Clock) -> bool:
    differ = loop.entered & ~eq(old.first.bits, new.first.bits)
    differ |= loop.again & ~eq(old.following.bits, new.following.bits)
    with suppress(OutOfTime, TooLarge):
        return solve(differ, clock.share(0.03)) is None
    return True


# The axes of parallel loops


def _pair_axes(before: Lockstep, after: Lockstep) -> bool:
    changed = False
    for ours, theirs in zip(before.nests, after.nests, strict=False):
        sides = _Axes(before, ours), _Axes(after, theirs)
        if sides[0].terms == sides[1].terms and sides[0].named == sides[1].named:
            continue
        if digits := _digits(*sides, f"nest{ours.number}"):
            before.plan.digits[ours.number], after.plan.digits[theirs.number] = digits
            changed = True
    return changed


class _Axes:
    """An axis is known by how the addresses and values of the events change along it."""

    def __init__(self, run: Lockstep, nest: NestRun) -> None:
        self.axes: Sequence[Axis] = nest.axes
        self.named = [axis.digits[0].name for axis in nest.axes if axis.digits]
        self.free = [number for number, axis in enumerate(nest.axes) if axis.digits]
        self.digits: list[list[Digit]] = [[] for _ in nest.axes]
        events = run.events[nest.start + 1 : nest.stop]
        firsts = (
            event.values[0] for event in events if event.values and event.signature.kind is not EventKind.EXIT
        )
        state = (each.current.bits for loop in run.conditions.loops for each in loop.variables)
        self._zeros = _zeros([*state, *map(symbol, self.named)])
        self.terms = [leaf.bits for value in firsts for leaf in leaves(value)][:TERMS_COMPARED]
        self.terms = rewrite(
            self.terms, _zeros(term for term in self._zeros if term.data not in self.named).get
        )

    def along(self, axis: int, stride: int = 1) -> list[Term]:
        moved = {symbol(self.axes[axis].digits[0].name): symbol("distance") * stride}
        return rewrite(self.terms, (self._zeros | moved).get)


def _zeros(terms: Iterable[Term]) -> dict[Term, Term]:
    return {term: const(0, term.width) for term in terms}


def _digits(ours: _Axes, theirs: _Axes, prefix: str) -> tuple[list[list[Digit]], list[list[Digit]]] | None:
    """Pair axes that step alike. One that is left may count the tiles of another."""
    pairs = []
    for exactly in (True, False):
        for old in list(ours.free):
            alike = (new for new in theirs.free if ours.along(old) == theirs.along(new))
            fitting = (new for new in alike if not exactly or ours.axes[old].most == theirs.axes[new].most)
            if (new := max(fitting, default=None, key=lambda new: -new if exactly else new)) is not None:
                pairs.append((old, new))
                ours.free.remove(old)
                theirs.free.remove(new)
    for old, new in pairs:
        name = f"{prefix}.digit{old}"
        if not (_tile(ours, old, theirs, new, name) or _tile(theirs, new, ours, old, name)):
            ours.digits[old] = theirs.digits[new] = [Digit(name)]
    # What remains goes in order, and then with an axis that has one iteration.
    olds, news = (
        [*side.free, *(n for n, axis in enumerate(side.axes) if not axis.digits)] for side in (ours, theirs)
    )
    if (count := max(len(ours.free), len(theirs.free))) > min(len(olds), len(news)):
        return None
    for old, new in zip(olds[:count], news, strict=False):
        ours.digits[old] = theirs.digits[new] = [Digit(f"{prefix}.digit{old}")]
    return ours.digits, theirs.digits


def _tile(whole: _Axes, axis: int, tiled: _Axes, inner: int, name: str) -> bool:
    if not (size := tiled.axes[inner].most):
        return False
    outer = next((each for each in tiled.free if tiled.along(each) == whole.along(axis, size)), None)
    if outer is None:
        return False
    low, high = Digit(name, size), Digit(f"{name}.tile", -(-(2**63) // size))
    whole.digits[axis], tiled.digits[inner], tiled.digits[outer] = [low, high], [low], [high]
    tiled.free.remove(outer)
    return True
