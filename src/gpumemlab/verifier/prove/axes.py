"""Guesses which axes of two nests of parallel loops answer to each other. The goals check the guess."""

from collections.abc import Iterable, Sequence

from gpumemlab.verifier.prove.lockstep import Lockstep
from gpumemlab.verifier.prove.plan import Axis, Digit, NestRun
from gpumemlab.verifier.semantics.events import EventKind
from gpumemlab.verifier.semantics.values import leaves
from gpumemlab.verifier.smt.terms import Term, const, rewrite, symbol

TERMS_COMPARED = 48


def pair_axes(before: Lockstep, after: Lockstep) -> bool:
    """Returns whether the plans changed. Without them, the axes are paired in order."""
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
    """An axis is known by how the addresses that are accessed change along it."""

    def __init__(self, run: Lockstep, nest: NestRun) -> None:
        self.axes: Sequence[Axis] = nest.axes
        self.named = [axis.digits[0].name for axis in nest.axes if axis.digits]
        self.free = [number for number, axis in enumerate(nest.axes) if axis.digits]
        self.digits: list[list[Digit]] = [[] for _ in nest.axes]
        events = run.events[nest.start + 1 : nest.stop]
        addresses = (
            event.values[0] for event in events if event.values and event.signature.kind is not EventKind.EXIT
        )
        state = _zeros(each.current.bits for loop in run.conditions.loops for each in loop.variables)
        self.terms = rewrite([leaf.bits for leaf in leaves(tuple(addresses))][:TERMS_COMPARED], state.get)
        self._zeros = _zeros(map(symbol, self.named))

    def along(self, axis: int, stride: int = 1) -> list[Term]:
        moved = {symbol(self.axes[axis].digits[0].name): symbol("distance") * stride}
        return rewrite(self.terms, (self._zeros | moved).get)


def _zeros(terms: Iterable[Term]) -> dict[Term, Term]:
    return {term: const(0, term.width) for term in terms}


def _digits(ours: _Axes, theirs: _Axes, prefix: str) -> tuple[list[list[Digit]], list[list[Digit]]] | None:
    """Pair axes that step alike. One that is left may count the tiles of another."""
    pairs = []
    for same_length in (True, False):
        for old in list(ours.free):
            most, steps = ours.axes[old].most, ours.along(old)
            fitting = (new for new in theirs.free if not same_length or theirs.axes[new].most == most)
            if (new := next((new for new in fitting if theirs.along(new) == steps), None)) is not None:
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
